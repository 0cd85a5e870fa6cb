"""Reads files on disk as the service reads an upload."""

from collections.abc import Iterable, Iterator
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foldlight_core.base.errors import InputError, describe_invalid
from foldlight_core.data.spectra import Spectra
from foldlight_core.readers.archive import is_clutter
from foldlight_core.readers.base import ReadOptions, Source
from foldlight_core.readers.upload import read_upload

Place = str | PathLike[str]


def read(files: Place | Iterable[Place], sheet: Place | None = None, **options: Any) -> Spectra:
    """One dataset from a file, a folder or a list of them. `options` are those of an upload."""
    try:
        parsed = ReadOptions.model_validate(options)
    except ValidationError as error:
        raise InputError(describe_invalid(error.errors())) from error
    places = [files] if isinstance(files, str | PathLike) else files
    labels = None if sheet is None else Path(sheet).expanduser().resolve()
    found = (path for place in places for path in _files(Path(place).expanduser().absolute()))
    paths = [path for path in dict.fromkeys(found) if path.resolve() != labels]
    if not paths:
        raise InputError("There are no files to read.")
    # As in the client, names keep the folders that tell them apart.
    common = commonpath([path.parent for path in paths])
    sources = [Source(path.relative_to(common).as_posix(), path.read_bytes()) for path in paths]
    return read_upload(
        sources, Source(labels.name, labels.read_bytes()) if labels else None, parsed
    )


def _files(place: Path) -> Iterator[Path]:
    """The file, or all below the folder that are neither hidden nor clutter."""
    if not place.is_dir():
        yield place
        return
    for path in sorted(place.rglob("*")):
        inner = path.relative_to(place)
        hidden = any(part.startswith(".") for part in inner.parts)
        if path.is_file() and not hidden and not is_clutter(inner):
            yield path
