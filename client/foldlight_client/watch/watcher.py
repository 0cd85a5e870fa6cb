"""One thread copies each complete file aside, while another sends the copies in order.

A copy is dropped only once its outcome is saved, so no file is lost to an outage or a long job.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from foldlight_client.client import Client
from foldlight_client.errors import FoldlightError, JobError, RefusedError
from foldlight_client.watch.folder import Folder, Stamp
from foldlight_client.watch.journal import Entry, Journal, second_copy_path
from foldlight_client.watch.results import Results
from foldlight_client.watch.sender import Recipe, Sender
from foldlight_client.watch.spool import Copy, Spool

JOURNAL_FILE = "journal.jsonl"
SPOOL_FOLDER = ".waiting"
_RETRY_SECONDS = 5
_TRIES_OF_A_JOB = 3


class Watcher:
    def __init__(
        self,
        client: Client,
        folder: Folder,
        results: Path,
        recipe: Recipe,
        on_outcome: Callable[[Entry], None],
        on_trouble: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._on_outcome = on_outcome
        self._on_trouble = on_trouble
        self._journal = Journal(results / JOURNAL_FILE, second_copy_path(folder.path, client.url))
        self._spool = Spool(results / SPOOL_FOLDER)
        self._sender = Sender(client, recipe, folder.path, self._journal, Results(results))
        self._tried: set[tuple[str, Stamp]] = set()
        self._failed_jobs: Counter[Copy] = Counter()
        self._not_before: dict[str, float] = {}
        self._left_over: dict[str, OSError] = {}
        """With `once`, the files that could not be read, or whose results could not be saved."""
        self._stopping = threading.Event()
        self._look_now, self._send_now = threading.Event(), threading.Event()

    def run(self, interval: float, once: bool = False) -> None:
        """Go on for ever or, with `once`, until no file is left."""
        with ThreadPoolExecutor(1) as pool:
            collecting = pool.submit(self._collect, interval, once)
            collecting.add_done_callback(lambda _: self._send_now.set())
            try:
                while not collecting.done():
                    if self._waiting():
                        self._send_round(once)
                        if once:
                            self._look_now.set()
                    _pause(self._send_now, min(interval, 1))
                collecting.result()
            finally:
                self._stopping.set()
                self._look_now.set()
        self._spool.tidy()
        if self._left_over:
            raise FoldlightError(" ".join(f"{f}: {e}." for f, e in self._left_over.items()))

    def _collect(self, interval: float, once: bool) -> None:
        reachable = True
        while not self._stopping.is_set():
            was_reachable, reachable = reachable, self._folder.path.is_dir()
            if was_reachable and not reachable:
                self._on_trouble(f"{self._folder.path} is out of reach; waiting for it.")
            sent_all = not self._waiting()
            files = self._folder.complete_files(self._handled)
            if once and reachable and sent_all and not self._folder.pending:
                return
            for path, stamp in files:
                if self._stopping.is_set():
                    return
                self._copy_aside(path, stamp, once)
                self._send_now.set()
            _pause(self._look_now, interval)

    def _copy_aside(self, path: Path, stamp: Stamp, once: bool) -> None:
        name = self._name(path)
        try:
            self._spool.add(path, name, stamp)
        except OSError as error:
            # While copies wait, their going may make room.
            if once and not self._waiting():
                self._left_over[name] = error
                return
            self._on_trouble(f"{name} will be tried again: {error}")
            self._folder.postpone(path, stamp, _RETRY_SECONDS)

    def _name(self, path: Path) -> str:
        # Many times as fast as `relative_to`, and each look needs it for every file.
        return "/".join(path.parts[len(self._folder.path.parts) :])

    def _handled(self, path: Path, stamp: Stamp) -> bool:
        name = self._name(path)
        # The spool is asked first, since a file leaves it only after it is in the journal.
        if self._spool.holds(name, stamp) or name in self._left_over:
            return True
        earlier = self._journal.of_file(name)
        if not earlier or earlier[-1].stamp != stamp:
            return False
        # Each start gives a refused file one more chance, since the options may have been mended.
        return earlier[-1].status == "done" or (name, stamp) in self._tried

    def _waiting(self) -> list[Copy]:
        return [copy for copy in self._spool.waiting() if copy.file not in self._left_over]

    def _send_round(self, once: bool) -> None:
        # A file's versions keep their order: when one must wait, so do the later ones.
        began = time.monotonic()
        for copy in self._waiting():
            if self._not_before.get(copy.file, began) > began or copy.file in self._left_over:
                continue
            try:
                self._send(copy, once)
            except OSError as error:
                if once:
                    self._left_over[copy.file] = error
                else:
                    self._postpone(copy, error)
            except FoldlightError as error:
                if once or (isinstance(error, RefusedError) and error.about_the_key):
                    raise
                if isinstance(error, JobError):
                    self._failed_jobs[copy] += 1
                self._postpone(copy, error)

    def _send(self, copy: Copy, once: bool) -> None:
        if not copy.too_large and not copy.path.exists() and self._folder.path.is_dir():
            # Someone has cleared the results. The file is copied again if it is still there.
            self._spool.remove(copy)
            return
        last_try = once or self._failed_jobs[copy] + 1 >= _TRIES_OF_A_JOB
        entry = self._sender.take(copy, last_try)
        if entry and entry.status != "done":
            self._tried.add((copy.file, copy.stamp))
        self._spool.remove(copy)
        if entry:
            self._on_outcome(entry)

    def _postpone(self, copy: Copy, error: Exception) -> None:
        self._on_trouble(f"{copy.file} will be tried again: {error}")
        self._not_before[copy.file] = time.monotonic() + _RETRY_SECONDS


def _pause(until: threading.Event, seconds: float) -> None:
    until.wait(seconds)
    until.clear()
