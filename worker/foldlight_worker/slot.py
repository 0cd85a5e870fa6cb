"""One place for a job to run."""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy import bindparam, select

from foldlight_services import blobs, datasets, logs, models, queue
from foldlight_services.database import OUTAGES, Database
from foldlight_services.objects import Actor, Document
from foldlight_services.problems import ProblemError, storage_full
from foldlight_services.queue import Claim, LeaseLostError
from foldlight_services.settings import Settings
from foldlight_services.supervisor import StoppedError, Supervisor
from foldlight_services.tables import job_inputs
from foldlight_services.workspace import Workspace
from foldlight_worker.lease import Lease

_log = logging.getLogger(__name__)
_Answer = TypeVar("_Answer")
_RETRY_SECONDS = 0.5
_PATIENCE_SECONDS = 600
_ROLES = ("artifact", *datasets.CONTENT_ROLES)
_INPUTS = select(job_inputs).filter_by(job=bindparam("job")).order_by(job_inputs.c.ref)


class Slot:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        workspace: Workspace,
        worker: str,
        stopping: Callable[[], bool],
    ) -> None:
        self._settings = settings
        self._database = database
        self._workspace = workspace
        self._worker = worker
        self._stopping = stopping
        self.runner = Supervisor(
            "foldlight_worker.runner",
            settings.data_dir,
            seconds=settings.job_seconds,
            memory_mb=settings.job_memory_mb,
            warm=False,
        )

    def run_waiting_jobs(self) -> None:
        try:
            while not self._stopping() and self.run_job():
                pass
        except OUTAGES as error:
            # The sweeper requeues what was held, and wakes a worker for what waits.
            _log.warning("the database does not answer: %s", error)

    def run_job(self) -> bool:
        """Claim the job whose turn it is, and see it to an end. False if none is waiting."""
        settings = self._settings
        held = queue.claim(
            self._database, self._worker, settings.lease_seconds, settings.concurrency
        )
        if held is None:
            return False
        began = time.monotonic()
        with logs.context(job_id=held.id, attempt=held.attempt):
            try:
                with Lease(self._database, held, settings, self.runner) as lease:
                    outcome = self._attempt(held, lease)
            except LeaseLostError:
                outcome = "left"
            seconds = round(time.monotonic() - began, 4)
            _log.info("job %s", outcome, extra={"fields": {"seconds": seconds}})
        return True

    def _attempt(self, held: Claim, lease: Lease) -> str:
        try:
            self._run_and_store(held, lease)
        except StoppedError:
            queue.hand_back(self._database, held)
            return "handed back"
        except LeaseLostError:
            raise
        except Exception as error:
            return self._patiently(partial(self._record_failure, held, _as_problem(error)))
        return "successful"

    def _run_and_store(self, held: Claim, lease: Lease) -> None:
        with self._workspace.scratch() as folder:
            request = {
                "spec": held.spec,
                "inputs": self._patiently(partial(self._fetch_inputs, held, folder)),
                "folder": str(folder),
                "log": logs.current(),
            }
            output = self.runner.call(request, lease.report, lambda: lease.lost or self._stopping())
            lease.report(1)
            self._patiently(partial(self._store, held, output))
            if output["model"]:
                self._workspace.keep([output["model"]["file"]])
            if output["dataset"]:
                self._workspace.keep(output["dataset"]["files"])

    def _fetch_inputs(self, held: Claim, folder: Path) -> list[Document]:
        with self._database.read() as connection:
            inputs = connection.execute(_INPUTS, {"job": held.id}).all()
            parts = [blobs.of(connection, each.model or each.dataset, *_ROLES) for each in inputs]
        return [
            {
                "ref": source.ref,
                "id": source.model or source.dataset,
                "is_model": source.model is not None,
                "files": [self._workspace.fetch(blob, folder) for blob in own],
            }
            for source, own in zip(inputs, parts, strict=True)
        ]

    def _store(self, held: Claim, output: Document) -> None:
        actor = Actor(held.key, held.project)
        origin = {"job": held.id, "dataset": held.spec["dataset"]}
        made: Document = {"model": None, "dataset": None}
        with self._database.write() as connection:
            if output["model"]:
                made["model"] = models.insert(connection, actor, output["model"], origin)
            if output["dataset"]:
                recipe = origin | {"spec": output["head"]["provenance"]["spec"]}
                made["dataset"] = datasets.insert(connection, actor, output["dataset"], recipe)
            queue.succeed(connection, held, output["head"] | made)
            # Only now, since another attempt may have stored the job's tables already.
            blobs.attach(connection, held.id, output["tables"])

    def _record_failure(self, held: Claim, problem: ProblemError) -> str:
        if problem.kind == "crashed":
            with self._database.write() as connection:
                queue.lose(connection, held, problem.detail)
            return "crashed"
        queue.fail(self._database, held, problem)
        return "failed"

    def _patiently(self, call: Callable[[], _Answer]) -> _Answer:
        """Wait out a database that is down, so that finished work is not thrown away."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return call()
            except OUTAGES as error:
                if storage_full(error) or self._stopping() or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)


def _as_problem(error: Exception) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if full := storage_full(error):
        return full
    if isinstance(error, OUTAGES):
        return ProblemError("crashed", "The database did not answer.")
    _log.error("unexpected error", exc_info=error)
    return ProblemError("crashed", f"The worker met a fault ({type(error).__name__}); see its log.")
