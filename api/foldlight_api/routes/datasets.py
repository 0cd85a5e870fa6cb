"""Datasets."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from foldlight_api import bodies, openapi, renderer
from foldlight_api.downloads import download
from foldlight_api.finding import RENAMED, Searched, renamed
from foldlight_api.guard import Access, Granted, IdempotencyKey, PageWanted, guarded_router
from foldlight_api.responses import Json, attachment
from foldlight_api.shapes import DatasetInfo, Page
from foldlight_services import blobs, datasets, objects, tables
from foldlight_services.handover import BlobFile
from foldlight_services.naming import Naming, Tag
from foldlight_services.uploads import Upload

router = guarded_router("Datasets")
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "npz": "application/octet-stream"}
_BYTES = {"application/octet-stream": {"schema": openapi.BINARY}}


@router.post(
    "/v1/datasets", status_code=201, response_model=DatasetInfo, openapi_extra=openapi.SPECTRA_BODY
)
async def create_dataset(
    request: Request,
    access: Granted,
    dry_run: bool = False,
    tag: Annotated[list[Tag] | None, Query(max_length=50, description="Tags to give it.")] = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Upload instrument files, tables or JSON. A dry run answers alike, and stores nothing."""
    service, tags = access.service, tag or []
    with service.workspace.scratch() as folder:
        upload = await bodies.receive_spectra(request, service.settings, folder)
        if dry_run:
            new = await service.parsing(upload, partial(service.parsers.dataset, upload))
            return Json(datasets.preview(new, tags), 201)
        return await service.parsing(upload, partial(_store, access, upload, tags, idempotency_key))


def _store(
    access: Access, upload: Upload, tags: list[str], idempotency_key: str | None
) -> Response:
    service, caller = access.service, access.caller
    made: list[BlobFile] = []

    def prepare() -> Callable[[Connection], str]:
        new = service.parsers.dataset(upload)
        made.extend(file for file in new["files"] if file["role"] in datasets.CONTENT_ROLES)
        return partial(datasets.insert, actor=caller, new=new, tags=tags)

    dataset_id = access.create(idempotency_key, ["dataset", upload.identity, *tags], prepare)
    if service.settings.broker_url is None:
        # Jobs run on this machine, and the first need not read the matrix back from the database.
        service.workspace.keep(made)
    dataset = datasets.get(service.database, caller.project, dataset_id)
    return Json(dataset, 201, {"Location": f"/v1/datasets/{dataset_id}"})


@router.get("/v1/datasets", response_model=Page[DatasetInfo])
def list_datasets(
    access: Granted,
    paging: PageWanted,
    search: Searched,
    name: str | None = None,
    parent: Annotated[str | None, Query(description="Only this dataset's children.")] = None,
) -> Response:
    """Newest first."""
    database, project = access.service.database, access.caller.project
    return Json(datasets.page(database, project, paging, search, name, parent))


@router.get("/v1/datasets/{dataset_id}", response_model=DatasetInfo)
def get_dataset(access: Granted, dataset_id: str) -> Response:
    return Json(datasets.get(access.service.database, access.caller.project, dataset_id))


@router.patch("/v1/datasets/{dataset_id}", response_model=DatasetInfo, responses=RENAMED)
def rename_dataset(access: Granted, dataset_id: str, change: Naming) -> Response:
    """Change a dataset's name or tags. No job reads them."""
    return renamed(access, tables.datasets, dataset_id, change, datasets.get)


@router.delete("/v1/datasets/{dataset_id}", status_code=204)
def delete_dataset(access: Granted, dataset_id: str) -> None:
    """Refused with 409 while a job or a model rests on it."""
    access.delete(tables.datasets, dataset_id)


@router.get(
    "/v1/datasets/{dataset_id}/spectra",
    responses={
        200: {
            "content": {
                "application/json": {"schema": openapi.DATASET_FORM},
                "text/csv": {},
                **_BYTES,
            }
        }
    },
)
async def get_spectra(
    access: Granted,
    dataset_id: str,
    format: Literal["json", "csv", "npz"] = "json",
    start: Annotated[int, Query(ge=0, le=2**40, description="The first row.")] = 0,
    stop: Annotated[
        int | None, Query(ge=1, le=2**40, description="The row after the last.")
    ] = None,
    channel: Annotated[
        str | None, Query(max_length=200, description="A further channel, in place of the main.")
    ] = None,
) -> Response:
    """The numbers, in a form that can be uploaded again."""
    service, project = access.service, access.caller.project
    parts = await service.lookup(
        partial(datasets.parts, service.database, project, dataset_id, *datasets.CONTENT_ROLES)
    )
    headers = None if format == "json" else attachment(f"{dataset_id}.{format}")
    wanted: dict[str, Any] = {"format": format, "start": start, "stop": stop, "channel": channel}
    return await download(service, renderer.spectra, parts, _MEDIA_TYPES[format], headers, **wanted)


@router.get(
    "/v1/datasets/{dataset_id}/files/{name:path}",
    response_class=Response,
    responses={200: {"content": _BYTES}},
)
def get_file(access: Granted, dataset_id: str, name: str) -> Response:
    """A file as it was uploaded. Where two have one name, its SHA-256 tells them apart."""
    database = access.service.database
    for file in datasets.parts(database, access.caller.project, dataset_id, *datasets.UPLOAD_ROLES):
        if name in (file["name"], file["sha256"]):
            content = blobs.chunks(database, file["sha256"])
            return StreamingResponse(
                content, 200, attachment(file["name"]), "application/octet-stream"
            )
    raise objects.not_found("file", name)
