"""Jobs."""

from functools import partial
from typing import Annotated

import orjson
from fastapi import Body, Header, Request, Response
from fastapi.openapi.models import Example

from foldlight_api.finding import RENAMED, Searched, renamed
from foldlight_api.guard import Access, Granted, IdempotencyKey, PageWanted, guarded_router
from foldlight_api.responses import Json
from foldlight_api.service import SMALL_MODEL_BYTES
from foldlight_api.shapes import JobInfo, Page, Row, Status
from foldlight_api.waiting import preferred_wait
from foldlight_core.base.errors import InputError
from foldlight_core.spec import AnySpec, JobSpec, catalogue
from foldlight_services import formats, jobs, submission, tables
from foldlight_services.blobs import StoredBlob
from foldlight_services.naming import Naming
from foldlight_services.objects import Document
from foldlight_services.problems import ProblemError
from foldlight_services.uploads import Upload

router = guarded_router("Jobs")

Prefer = Annotated[
    str | None, Header(description="`wait=N` holds the answer until the job ends, 30 s at most.")
]
_WITHHELD = "The job cannot run on these data. A key with the scope 'read' is told why."
"""The reason may quote a column's values."""
_EXAMPLES = {each["name"]: Example(value=each["example"]) for each in catalogue()["analyses"]}


@router.post("/v1/jobs", status_code=202, response_model=JobInfo)
async def submit_job(
    request: Request,
    access: Granted,
    spec: Annotated[AnySpec, Body(openapi_examples=_EXAMPLES)],
    idempotency_key: IdempotencyKey = None,
    prefer: Prefer = None,
) -> Response:
    """Start an analysis. What can be checked now is refused now, with 422."""
    service, as_written = access.service, orjson.loads(await request.body())

    def submit() -> Document:
        limit = service.settings.max_waiting_jobs
        job = submission.submit(
            service.database,
            access.caller,
            spec,
            as_written,
            idempotency_key,
            limit,
            partial(_check, access, spec, as_written),
        )
        service.dispatcher.wake()
        return job

    job = await service.writing(submit)
    request.state.log["job_id"] = job["id"]
    return Json(
        _shown(access, await _awaited(access, job, prefer)),
        202,
        {"Location": f"/v1/jobs/{job['id']}"},
    )


@router.get("/v1/jobs/{job_id}", response_model=JobInfo)
async def get_job(access: Granted, job_id: str, prefer: Prefer = None) -> Response:
    return Json(await _awaited(access, await _fetch(access, job_id), prefer))


@router.get("/v1/jobs", response_model=Page[JobInfo])
def list_jobs(
    access: Granted,
    paging: PageWanted,
    search: Searched,
    status: Status | None = None,
    analysis: str | None = None,
    dataset: str | None = None,
) -> Response:
    """Newest first."""
    filters = {"status": status, "analysis": analysis, "dataset": dataset}
    return Json(
        jobs.page(access.service.database, access.caller.project, paging, search, **filters)
    )


@router.patch("/v1/jobs/{job_id}", response_model=JobInfo, responses=RENAMED)
def rename_job(access: Granted, job_id: str, change: Naming) -> Response:
    """Change a job's name or tags."""
    return renamed(access, tables.jobs, job_id, change, jobs.get)


@router.get("/v1/jobs/{job_id}/spec", response_model=Row)
def get_spec(access: Granted, job_id: str) -> Response:
    """The spec as it was submitted, to change and submit again."""
    return Json(jobs.spec(access.service.database, access.caller.project, job_id))


@router.post("/v1/jobs/{job_id}/cancel", response_model=JobInfo)
def cancel_job(access: Granted, job_id: str) -> Response:
    """A job that has ended stays as it is."""
    return Json(_shown(access, jobs.cancel(access.service.database, access.caller, job_id)))


@router.delete("/v1/jobs/{job_id}", status_code=204)
def delete_job(access: Granted, job_id: str) -> None:
    """Delete an ended job with its result. A model or dataset that it made stays."""
    access.delete(tables.jobs, job_id)


def _check(access: Access, spec: JobSpec, as_written: Document, inputs: list[StoredBlob]) -> None:
    service = access.service
    models = [blob for blob in inputs if blob["role"] == "artifact"]
    try:
        outlines = formats.read_if_small(service.database, [b for b in inputs if b not in models])
        if outlines is not None and sum(model["size"] for model in models) <= SMALL_MODEL_BYTES:
            spec.check(
                {part.name: part.outline() for part in outlines},
                {model["name"]: service.load_model(model) for model in models},
            )
        else:
            with service.workspace.scratch() as folder:
                files = [service.workspace.fetch(blob, folder) for blob in inputs]
                service.parsers.check_job(as_written, Upload(folder, files))
    except (InputError, ProblemError) as error:
        problem = ProblemError.from_input(error) if isinstance(error, InputError) else error
        if "read" in access.caller.scopes or problem.status != 422:
            raise
        raise ProblemError(problem.kind, _WITHHELD) from None


def _shown(access: Access, job: Document) -> Document:
    if "read" in access.caller.scopes:
        return job
    error = job["error"] and job["error"] | {"detail": _WITHHELD}
    return job | {"error": error, "verdict": None, "dataset_name": None}


async def _fetch(access: Access, job_id: str) -> Document:
    service = access.service
    return await service.lookup(partial(jobs.get, service.database, access.caller.project, job_id))


async def _awaited(access: Access, job: Document, prefer: str | None) -> Document:
    seconds = preferred_wait(prefer)
    if job["finished_at"] or not seconds:
        return job
    await access.service.job_waiter.wait(job["id"], seconds)
    return await _fetch(access, job["id"])
