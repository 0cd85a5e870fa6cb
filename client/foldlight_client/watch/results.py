"""The folder of results, in which no result is ever overwritten."""

import hashlib
import json
import os
from pathlib import Path, PurePosixPath

from foldlight_client.files import save, sendable_name, unused
from foldlight_client.watch.journal import Entry

_LONGEST_STEM_BYTES = 225
"""File systems allow a name 255 bytes; the rest is for endings such as `.v12.earlier-2.json`."""
_ENDINGS = ("json", "html")


class Results:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def free_version(self, entry: Entry) -> int:
        """The first version, from the entry's own, under which no other answer is saved.

        The files decide, since the journal may have been lost.
        """
        version = entry.version
        while any(
            path.exists() and not _is_answer_to(entry, path)
            for path in (self._path(entry.file, version, ending) for ending in _ENDINGS)
        ):
            version += 1
        return version

    def holds(self, entry: Entry) -> bool:
        path = self._path(entry.file, entry.version, "json")
        return entry.status == "done" and _is_answer_to(entry, path)

    def save_answer(self, entry: Entry, answer: object, report: bytes | None) -> None:
        page, document = (self._path(entry.file, entry.version, end) for end in ("html", "json"))
        if report is not None:
            save(page, report)
        if not document.exists():
            save(document, json.dumps(answer, indent=2).encode())
        self._path(entry.file, entry.version, "error.txt").unlink(missing_ok=True)

    def save_error(self, entry: Entry) -> None:
        save(self._path(entry.file, entry.version, "error.txt"), f"{entry.message}\n".encode())

    def keep_refused(self, entry: Entry, content: bytes) -> None:
        """Keep a measurement that reached no dataset, and whose file no longer holds it."""
        save(self._folder / "refused" / entry.sha256[:12] / entry.file, content)

    def set_aside(self, part: Entry, *, superseded: bool) -> None:
        """Free the name under which the answer to a file's first part was saved."""
        for ending in _ENDINGS:
            path = self._path(part.file, part.version, ending)
            if not _is_answer_to(part, path):
                continue
            if superseded:
                target = self._folder / "superseded" / path.relative_to(self._folder)
            else:
                target = path.with_suffix(f".earlier.{ending}")
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(unused(target))

    def _path(self, file: str, version: int, ending: str) -> Path:
        name = PurePosixPath(file)
        numbered = "" if version == 1 else f".v{version}"
        return self._folder / name.parent / f"{_shortened(name.name)}{numbered}.{ending}"


def _is_answer_to(entry: Entry, path: Path) -> bool:
    made = entry.job or entry.dataset
    return made is not None and path.is_file() and made.encode() in path.read_bytes()


def _shortened(name: str) -> str:
    if len(os.fsencode(name)) <= _LONGEST_STEM_BYTES:
        return name
    encoded = sendable_name(name).encode()
    mark = f"~{hashlib.sha256(encoded).hexdigest()[:12]}"
    return encoded[: _LONGEST_STEM_BYTES - len(mark)].decode(errors="ignore") + mark
