"""Files as the service takes them."""

import io
import itertools
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import translate
from pathlib import Path
from typing import Any

from foldlight_client.errors import FoldlightError
from foldlight_client.local import RESULTS_FOLDER

File = str | os.PathLike[str] | tuple[str, bytes]
"""A file or folder, or a name with its content."""

_UNFINISHED = ["*.tmp", "*.part", "*.partial", "*.filepart", "*.crdownload"]
_OF_SYSTEMS = [".*", "~*", "*~", "thumbs.db", "desktop.ini", "__macosx"]
_CLUTTER = re.compile("|".join(map(translate, [*_OF_SYSTEMS, *_UNFINISHED, RESULTS_FOLDER])))


def _is_clutter(name: str) -> bool:
    """Hidden files, and those that systems, editors and the watcher make for themselves."""
    return _CLUTTER.match(name.lower()) is not None


def walk(folder: Path, leave_out: Collection[Path] = ()) -> Iterator[Path]:
    """Every file below a folder, clutter aside."""
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        unwanted = {each.name for each in leave_out if each.parent == here}
        for found in (folders, names):
            found[:] = sorted(name for name in found if not (_is_clutter(name) or name in unwanted))
        yield from (here / name for name in names)


def sendable_name(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def save(path: Path, content: bytes) -> None:
    """Whoever reads the file sees all of it or none of it."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        # A link, a pipe or /dev/stdout is written through, and not replaced.
        path.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.part")
    draft.write_bytes(content)
    draft.replace(path)


def unused(path: Path) -> Path:
    """The path itself or, if that is taken, `name-2.csv` and so on."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not each.exists())


def inside(folder: Path, name: str) -> Path:
    """Where a file of an uploader's naming goes. No name leads out of the folder."""
    parts = (re.sub(r'[\x00-\x1f:*?"<>|]', "_", part) for part in re.split(r"[/\\]", name))
    return folder.joinpath(*[part for part in parts if part.strip(". ")] or ["unnamed"])


def with_sheet(request: Mapping[str, Any], sheet: File | None) -> dict[str, Any]:
    """Arguments for httpx: a request as JSON, or in a form beside its sheet."""
    if sheet is None:
        return {"json": request}
    name, content = _read([sheet])[0]
    return {"data": {"request": json.dumps(request)}, "files": {"sheet": (name, content)}}


def multipart(
    files: Sequence[File], sheet: File | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Arguments for httpx. Contents are read once, so that a retry sends the very same request."""
    sheets = [] if sheet is None else _read([sheet])
    spectra = _read(files, leave_out=sheet)
    if not spectra:
        raise FoldlightError("There are no files to send.")
    given = {name: value for name, value in options.items() if value is not None}
    return {
        "data": {"options": json.dumps(given)},
        "files": [
            (field, (name, io.BytesIO(content)))
            for field, members in (("files", spectra), ("sheet", sheets))
            for name, content in members
        ],
    }


def _read(files: Sequence[File], leave_out: File | None = None) -> list[tuple[str, bytes]]:
    paths: list[Path] = []
    for given in (Path(each).absolute() for each in files if not isinstance(each, tuple)):
        paths.extend(walk(given) if given.is_dir() else [given])
    # A folder often holds its own sample sheet, and so does a shell's `*.csv`.
    if isinstance(leave_out, str | os.PathLike):
        paths = [path for path in paths if not path.samefile(leave_out)]
    paths = list(dict.fromkeys(paths))
    named = [each for each in files if isinstance(each, tuple)]
    if not paths:
        return named
    # Names keep the folders that tell them apart.
    common = os.path.commonpath([path.parent for path in paths])
    return named + [
        (sendable_name(path.relative_to(common).as_posix()), path.read_bytes()) for path in paths
    ]
