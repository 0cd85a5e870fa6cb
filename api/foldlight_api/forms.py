"""Writes a multipart form to disk as it arrives, so that memory does not grow with its size."""

import hashlib
from typing import Any, BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import Request

from foldlight_core.base.errors import InputError, LimitError
from foldlight_services.blobs import BlobFile

_OTHER_FIELDS = 2
_LONGEST_NAME = 500


class ArrivingFile:
    """Hashed while it is written to the end of `spool`."""

    def __init__(self, spool: BinaryIO, role: str, name: str) -> None:
        self._spool, self._role, self._name = spool, role, name
        self._offset = spool.tell()
        self._digest = hashlib.sha256()

    def write(self, chunk: bytes | memoryview) -> None:
        self._spool.write(chunk)
        self._digest.update(chunk)

    def finish(self) -> BlobFile:
        return BlobFile(
            role=self._role,
            name=self._name,
            sha256=self._digest.hexdigest(),
            path=self._spool.name,
            offset=self._offset,
            size=self._spool.tell() - self._offset,
        )


class _Form:
    """The parser's callbacks."""

    def __init__(self, spool: BinaryIO, max_files: int) -> None:
        self._spool, self._max_files = spool, max_files
        self._header, self._disposition = b"", b""
        self.arriving: ArrivingFile | None = None
        self.parts: list[BlobFile] = []
        self.ended = False

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition += data[start:end]

    def on_header_end(self) -> None:
        self._header = b""

    def on_headers_finished(self) -> None:
        if len(self.parts) >= self._max_files + _OTHER_FIELDS:
            raise LimitError(f"The limit is {self._max_files:,} files a request.")
        _, given = parse_options_header(self._disposition)
        field, name = (
            given.get(key, b"").decode(errors="replace") for key in (b"name", b"filename")
        )
        self.arriving = ArrivingFile(self._spool, field, name[-_LONGEST_NAME:])
        self._disposition = b""

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        assert self.arriving is not None
        self.arriving.write(memoryview(data)[start:end])

    def on_part_end(self) -> None:
        assert self.arriving is not None
        self.parts.append(self.arriving.finish())

    def on_end(self) -> None:
        self.ended = True


async def receive_parts(request: Request, spool: BinaryIO, max_files: int) -> list[BlobFile]:
    """Writes the parts end to end. A role is a field's name. A part that is no file has no name."""
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    if not boundary:
        raise InputError("The form's Content-Type names no boundary.")
    form = _Form(spool, max_files)
    callbacks: Any = {name: getattr(form, name) for name in dir(form) if name.startswith("on_")}
    try:
        parser = MultipartParser(boundary, callbacks)
        async for chunk in request.stream():
            parser.write(chunk)
    except FormParserError as error:
        raise InputError(f"The form cannot be read: {error}") from error
    if not form.ended:
        raise InputError("The form ends before its last boundary.")
    return form.parts
