"""Checks a job and puts it in the queue."""

import math
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from foldlight_core.base.choices import Choice
from foldlight_core.base.params import find_all
from foldlight_core.spec import JobSpec
from foldlight_services import datasets, jobs, models, objects, queue
from foldlight_services.appending import append
from foldlight_services.database import Database
from foldlight_services.handover import StoredBlob
from foldlight_services.idempotency import Repeatable
from foldlight_services.objects import Actor, Document
from foldlight_services.problems import ProblemError
from foldlight_services.tables import job_inputs


def submit(
    database: Database,
    actor: Actor,
    spec: JobSpec,
    as_written: Document,
    idempotency_key: str | None,
    max_waiting: int,
    check_against: Callable[[list[StoredBlob]], None],
) -> Document:
    """Aliases are resolved now, so moving one later does not change the job.

    `check_against` gets the outlines and models, each named as the spec names it.
    """

    def prepare() -> Callable[[Connection], str]:
        inputs: list[Document] = []
        stored: list[StoredBlob] = []
        described: dict[str, Document] = {}
        for ref in spec.dataset_ids:
            inputs.append({"ref": ref, "dataset": ref, "model": None})
            outline, described[ref] = datasets.outlined(database, actor.project, ref)
            stored.append(outline | {"name": ref})
        for ref in spec.model_refs:
            model_id = models.resolve(database, actor.project, ref)
            inputs.append({"ref": ref, "dataset": None, "model": model_id})
            stored.append(models.artifact(database, model_id) | {"name": ref})
        check_against(stored)
        return partial(enqueue, inputs, _lane(spec, described[spec.dataset]))

    def enqueue(inputs: list[Document], lane: str, connection: Connection) -> str:
        if queue.count_waiting(connection, actor.project) >= max_waiting:
            raise ProblemError(
                "too-many-jobs",
                f"This project already has {max_waiting:,} jobs waiting, the limit.",
            )
        job_id = queue.enqueue(connection, actor, as_written, lane)
        append(connection, job_inputs, *(each | {"job": job_id} for each in inputs))
        objects.record(connection, actor, "job.created", job_id)
        return job_id

    request = Repeatable(actor.project, idempotency_key, ["job", as_written])
    return jobs.get(database, actor.project, request.once(database, prepare))


def _lane(spec: JobSpec, dataset: Document) -> str:
    """A lane is an analysis at an order of size."""
    grid = math.prod(len(choice.candidates) for choice in find_all(spec, Choice))
    return f"{spec.analysis}/{int(math.log10(dataset['n_spectra'] * dataset['n_points'] * grid))}"
