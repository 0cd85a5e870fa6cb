"""The gateway's loop that mends what faults leave behind."""

import logging
import threading
import time

from sqlalchemy import func, select

from foldlight_services import blobs, queue
from foldlight_services.broker import Dispatcher
from foldlight_services.database import Database
from foldlight_services.settings import Settings

_log = logging.getLogger(__name__)
_SWEEP_LOCK = 0x466F6C6402
_SWEEP_SECONDS = 1
_STALL_SECONDS = 3
_WAKE_UPS_A_SWEEP = 8


def requeue_expired(database: Database, *, every_lease: bool = False) -> None:
    asked = time.monotonic()
    with database.write() as connection:
        if not every_lease and time.monotonic() - asked > _STALL_SECONDS:
            raise TimeoutError("the database was too busy for leases to be renewed")
        lock = select(func.pg_try_advisory_xact_lock(_SWEEP_LOCK))
        if database.embedded or connection.scalar(lock):
            for held in queue.expired(connection, every_lease=every_lease):
                _log.warning("lease expired", extra={"fields": {"job_id": held.id}})
                queue.lose(connection, held, "Its worker stopped answering.")


class Sweeper:
    def __init__(self, database: Database, dispatcher: Dispatcher, settings: Settings) -> None:
        self._database = database
        self._dispatcher = dispatcher
        self._settings = settings
        self._stop = threading.Event()
        self._trust_leases_at = 0.0
        self._collect_at = time.monotonic() + settings.collect_seconds
        threading.Thread(target=self._loop, name="sweeper", daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def _loop(self) -> None:
        while True:
            rested_at = time.time()
            if self._stop.wait(_SWEEP_SECONDS):
                return
            if time.time() - rested_at > _SWEEP_SECONDS + _STALL_SECONDS:
                # The machine slept, or its clock was put forward: no worker is to blame.
                self._distrust_leases()
            try:
                self._sweep()
            except Exception as error:
                self._distrust_leases()
                _log.warning("the sweep failed: %s", error)

    def _distrust_leases(self) -> None:
        """Workers could not renew their leases either, so give them time to."""
        self._trust_leases_at = time.monotonic() + self._settings.lease_seconds

    def _sweep(self) -> None:
        if time.monotonic() >= self._trust_leases_at:
            requeue_expired(self._database)
        with self._database.read() as connection:
            waiting = queue.backlog(connection, _WAKE_UPS_A_SWEEP)
        if waiting and self._dispatcher.pending() == 0:
            for _ in range(waiting):
                self._dispatcher.wake()
        self._database.tidy()
        if time.monotonic() >= self._collect_at:
            self._collect_at = time.monotonic() + self._settings.collect_seconds
            blobs.collect(self._database)
