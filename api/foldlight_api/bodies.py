"""Reads request bodies, within the limits."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import orjson
from anyio import to_thread
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message

from foldlight_api.forms import ArrivingFile, receive_parts
from foldlight_core.base.errors import InputError, LimitError, describe_invalid, listing
from foldlight_core.base.params import Params
from foldlight_core.readers.base import ReadOptions
from foldlight_services import handover
from foldlight_services.blobs import BlobFile
from foldlight_services.problems import ProblemError
from foldlight_services.settings import MIB, Settings
from foldlight_services.uploads import Upload

_Request = TypeVar("_Request", bound=Params)
_ROLE_OF_FIELD = {"files": "file", "sheet": "sheet"}
_SPOOL_BUFFER = 1 << 16
_MOST_FIELDS = 30_000
"""Each may be wrong, and an error takes kilobytes while a request is validated."""


def bounded(request: Request, megabytes: int) -> Request:
    """The request, refused as soon as its body claims or proves to be too long."""
    too_large = ProblemError("too-large", f"The request is over the limit of {megabytes} MB.")
    if declared_size(request) > megabytes * MIB:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > megabytes * MIB:
            raise too_large
        return message

    return Request(request.scope, receive)


def declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def checked_json(request: Request, settings: Settings) -> Request:
    """The request, with a body that is known to be JSON of a bounded size and depth."""
    # `curl -d` calls its body a form unless told otherwise.
    MutableHeaders(scope=request.scope)["content-type"] = "application/json"
    request = bounded(request, settings.max_json_mb)
    try:
        document = orjson.loads(await request.body())
    except orjson.JSONDecodeError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from error
    _check_shape(document, settings)
    return request


def _check_shape(document: object, settings: Settings) -> None:
    level, fields = [document], 0
    for _ in range(settings.max_json_depth):
        fields += sum(len(value) for value in level if isinstance(value, dict))
        if fields > _MOST_FIELDS:
            raise LimitError(f"The JSON has over {_MOST_FIELDS:,} named fields, the limit.")
        level = [child for value in level for child in _children(value)]
    if level:
        raise LimitError(f"The JSON nests deeper than the limit of {settings.max_json_depth}.")


def _children(value: object) -> Iterator[object]:
    return iter(
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    )


async def receive_spectra(request: Request, settings: Settings, folder: Path) -> Upload:
    """Files in a form, the JSON form, or one file as the whole body."""
    role = "json" if media_type(request) == "application/json" else "files"
    parts = await _receive(request, settings, folder, role)
    if media_type(request) == "application/json":
        return Upload(folder, parts)
    counts = Counter(part["role"] for part in parts)
    if unknown := counts.keys() - {*_ROLE_OF_FIELD, "options"}:
        raise InputError(f"Unknown field {listing(unknown)}; there are files, sheet and options.")
    if not counts["files"] or counts["sheet"] > 1 or counts["options"] > 1:
        raise InputError("Send one or more 'files', with at most one 'sheet' and one 'options'.")
    files, options = [], ReadOptions()
    for part in parts:
        if part["role"] == "options":
            options = _options(part)
        elif part["name"]:
            files.append(part | {"role": _ROLE_OF_FIELD[part["role"]]})
        else:
            raise InputError(
                "'{role}' must be a file; with curl, write {role}=@NAME.".format(**part)
            )
    return Upload(folder, files, options)


async def receive_artifact(request: Request, settings: Settings, folder: Path) -> Upload:
    """The whole body, or the one file of a form."""
    parts = await _receive(request, settings, folder, "artifact")
    if len(parts) != 1:
        raise InputError("Send one model, as the whole body or as a form's only field.")
    return Upload(folder, [parts[0] | {"role": "artifact"}])


async def receive_request(
    request: Request, settings: Settings, folder: Path, shape: type[_Request]
) -> tuple[_Request, Upload]:
    """A request as JSON, or as a form that may have a `sheet` too."""
    sheets: list[BlobFile] = []
    if media_type(request) == "multipart/form-data":
        parts = await _receive(request, settings, folder, "")
        sheets = [part for part in parts if part["role"] == "sheet"]
        if len(sheets) > 1 or not all(part["name"] for part in sheets):
            raise InputError("'sheet' must be one file; with curl, write sheet=@NAME.")
        fields = [part for part in parts if part["role"] != "sheet"]
        if sum(part["size"] for part in fields) > settings.max_json_mb * MIB:
            raise LimitError(f"The fields are over the limit of {settings.max_json_mb} MB.")
        document = _form_document(fields, shape)
        _check_shape(document, settings)
    elif not declared_size(request) and "transfer-encoding" not in request.headers:
        document = {}
    else:
        document = orjson.loads(await (await checked_json(request, settings)).body())
    try:
        return await to_thread.run_sync(shape.model_validate, document), Upload(folder, sheets)
    except ValidationError as error:
        raise InputError(describe_invalid(error.errors(include_input=False))) from error


def _form_document(fields: list[BlobFile], shape: type[Params]) -> dict[str, Any]:
    """The whole request is in `request` (or `options`, as in an upload), or spread over fields."""
    whole = {"request", "options"} - shape.model_fields.keys()
    document: dict[str, Any] = {}
    for part in fields:
        name, text = part["role"], handover.content(part).decode(errors="replace")
        if name in ("name", "reason", "decimal", "encoding"):
            document[name] = text
        elif name in ("from", "tags") and not text.startswith("["):
            earlier = document.get(name)
            document[name] = [*earlier, text] if isinstance(earlier, list) else [text]
        else:
            try:
                value = orjson.loads(text)
            except orjson.JSONDecodeError as error:
                raise InputError(f"The field {name[:80]!r} is not valid JSON: {error}.") from error
            document |= value if name in whole and isinstance(value, dict) else {name: value}
    return document


async def _receive(request: Request, settings: Settings, folder: Path, role: str) -> list[BlobFile]:
    request = bounded(request, settings.max_upload_mb)
    with (folder / "body").open("wb", _SPOOL_BUFFER) as spool:
        if media_type(request) == "multipart/form-data":
            return await receive_parts(request, spool, settings.max_files)
        body = ArrivingFile(spool, role, "upload")
        async for chunk in request.stream():
            body.write(chunk)
        return [body.finish()]


def _options(part: BlobFile) -> ReadOptions:
    if part["size"] > MIB:
        raise LimitError("The field 'options' is over the limit of 1 MB.")
    try:
        return ReadOptions.model_validate_json(handover.content(part) or b"{}")
    except ValidationError as error:
        raise InputError(f"options: {describe_invalid(error.errors())}") from error
