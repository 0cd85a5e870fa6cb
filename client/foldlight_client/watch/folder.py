"""Tells when a file is complete. It polls, because network shares announce no changes."""

import re
import stat
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from foldlight_client.files import walk

_SHARING_VIOLATION = 32


class Stamp(NamedTuple):
    """Changes whenever a file does."""

    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        return cls(size, status.st_mtime_ns, status.st_ctime_ns)


class Folder:
    def __init__(
        self, path: Path, *, settle: float, patterns: Sequence[str], leave_out: Sequence[Path]
    ) -> None:
        self.path = path.resolve()
        self._settle = settle
        self._patterns = re.compile("|".join(translate(each.lower()) for each in patterns or ["*"]))
        self._leave_out = {each.resolve() for each in leave_out}
        self._unchanged_since: dict[tuple[Path, Stamp], float] = {}

    @property
    def pending(self) -> int:
        """How many files were unhandled at the last look."""
        return len(self._unchanged_since)

    def complete_files(self, handled: Callable[[Path, Stamp], bool]) -> list[tuple[Path, Stamp]]:
        """Unhandled files that have stopped changing and that no program here is writing."""
        unhandled = [each for each in self._stamps() if not handled(*each)]
        # By our own clock: a share's may be far off.
        now = time.monotonic()
        self._unchanged_since = {each: self._unchanged_since.get(each, now) for each in unhandled}
        settled = [each for each in unhandled if now - self._unchanged_since[each] >= self._settle]
        busy = _being_written([path for path, _ in settled]) if settled else set()
        oldest_first = sorted(settled, key=lambda each: each[1].modified)
        return [(path, stamp) for path, stamp in oldest_first if path not in busy]

    def postpone(self, path: Path, stamp: Stamp, seconds: float) -> None:
        self._unchanged_since[path, stamp] = time.monotonic() + seconds

    def _stamps(self) -> list[tuple[Path, Stamp]]:
        found = []
        for path in walk(self.path, self._leave_out):
            if self._patterns.match(path.name.lower()):
                with suppress(OSError):  # It has just gone.
                    found.append((path, Stamp.of(path)))
        # Instruments often make the file when a run starts, and fill it when the run ends.
        return [(path, stamp) for path, stamp in found if stamp.size]


def _being_written(paths: list[Path]) -> set[Path]:
    busy = set()
    if sys.platform == "win32":
        for path in paths:
            try:
                path.rename(path)
            except OSError as error:
                if error.winerror == _SHARING_VIOLATION:
                    busy.add(path)
        return busy
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # The process has ended, or is another user's.
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & stat.S_IWUSR:
                        busy.add(link.readlink())
    return busy
