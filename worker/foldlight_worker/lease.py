"""Keeps a job's lease while it runs."""

import math
import threading
import time
from contextlib import suppress
from typing import Self

from foldlight_core.base.compiling import COMPILING
from foldlight_services import queue
from foldlight_services.database import OUTAGES, Database
from foldlight_services.queue import Claim, LeaseLostError
from foldlight_services.settings import Settings
from foldlight_services.supervisor import Supervisor

_BEAT_SECONDS = 0.5


class Lease:
    """Renews from a thread, which cannot starve: the numerical code is in another process."""

    def __init__(
        self, database: Database, held: Claim, settings: Settings, runner: Supervisor
    ) -> None:
        self._database = database
        self._held = held
        self._settings = settings
        self._runner = runner
        self._done = threading.Event()
        self._progress = 0.0
        self._began = math.inf
        self._is_long = False
        self.lost = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep, name="lease", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()

    def report(self, progress: float) -> None:
        """The runner reports once as it takes the job, so its own start-up does not count."""
        self._began = min(self._began, time.monotonic())
        self._progress = max(self._progress, progress)

    def _keep(self) -> None:
        while not self.lost and not self._done.wait(_BEAT_SECONDS):
            try:
                # A full disk must not end the renewals for good.
                with suppress(OSError, *OUTAGES):
                    seconds = self._settings.lease_seconds
                    message = COMPILING if self._runner.compiling else None
                    queue.renew(self._database, self._held, seconds, self._progress, message)
                    self._leave_room_for_short_jobs()
            except LeaseLostError:
                self.lost = True

    def _leave_room_for_short_jobs(self) -> None:
        """This is decided once, and early, so that no job loses more than its first seconds."""
        age = time.monotonic() - self._began
        if self._is_long or age < self._settings.long_job_seconds or self._progress == 1:
            return
        self.lost = not queue.mark_long(self._database, self._held, self._settings.concurrency)
        self._is_long = True
