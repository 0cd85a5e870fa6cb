"""What became of each file: a line of JSON for each event, which a restart reads back.

People clear out the results folder, and the journal with it. So a second copy is kept in the
user's own folder, from which a file that was renamed or has grown is still recognised.
"""

import hashlib
import json
import os
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from foldlight_client.watch.folder import Stamp

_RECENT = 100


@dataclass(frozen=True)
class Entry:
    file: str
    stamp: Stamp
    sha256: str
    version: int
    """Counts the different measurements that have been saved under this name."""
    status: Literal["sending", "done", "refused", "failed", "lost"] = "sending"
    """`lost` was done, but is only in the journal's second copy, so its result may be gone."""
    dataset: str | None = None
    job: str | None = None
    message: str = ""
    upload_key: str | None = None
    """The idempotency key under which the dataset was made."""

    @property
    def was_done(self) -> bool:
        return self.status in ("done", "lost")


def second_copy_path(watched: Path, url: str) -> Path:
    # Unlike pathlib's, this does not raise for a user with no home folder.
    usual = os.path.expanduser("~/.local/state")  # noqa: PTH111
    state = os.environ.get("XDG_STATE_HOME") or usual
    digest = hashlib.sha256(json.dumps([str(watched), url]).encode()).hexdigest()
    return Path(state, "foldlight", "journals", f"{digest[:32]}.jsonl")


class Journal:
    def __init__(self, path: Path, second_copy: Path) -> None:
        self._path, self._second_copy = path, second_copy
        self._by_file: dict[str, list[Entry]] = defaultdict(list)
        self._by_content: dict[str, list[Entry]] = defaultdict(list)
        self.recent: deque[Entry] = deque(maxlen=_RECENT)
        lines, copied = _lines(path), []
        # The watcher also works for a user who has no folder of their own.
        with suppress(OSError):
            copied = _lines(second_copy)
            _append(second_copy, _without(lines, copied), sync=False)
        for entry in _entries(_without(copied, lines)):
            if entry.status == "done":
                self._index(replace(entry, status="lost"))
        for entry in _entries(lines):
            self._index(entry)

    def of_file(self, file: str) -> list[Entry]:
        return self._by_file.get(file, [])

    def of_content(self, sha256: str) -> list[Entry]:
        return self._by_content.get(sha256, [])

    def record(self, entry: Entry) -> None:
        line = json.dumps(asdict(entry)).encode()
        _append(self._path, [line], sync=True)
        with suppress(OSError):
            _append(self._second_copy, [line], sync=False)
        self._index(entry)

    def _index(self, entry: Entry) -> None:
        self.recent.append(entry)
        self._by_file[entry.file].append(entry)
        self._by_content[entry.sha256].append(entry)


def _lines(path: Path) -> list[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        text = file.read()
        # A power cut can leave half a line, which must not spoil the next one.
        if text and not text.endswith(b"\n"):
            file.write(b"\n")
    return text.splitlines()


def _without(lines: list[bytes], others: list[bytes]) -> list[bytes]:
    known = set(others)
    return [line for line in lines if line not in known]


def _entries(lines: list[bytes]) -> list[Entry]:
    entries = []
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):
            fields = json.loads(line)
            entries.append(Entry(**fields | {"stamp": Stamp(*fields["stamp"])}))
    return entries


def _append(path: Path, lines: list[bytes], *, sync: bool) -> None:
    with path.open("ab") as file:
        file.write(b"".join(line + b"\n" for line in lines))
        if sync:
            file.flush()
            os.fsync(file.fileno())
