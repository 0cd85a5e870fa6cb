"""Long polls. However many are open, one loop serves them all."""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

from anyio import to_thread

from foldlight_services.database import OUTAGES, Database

_Awaited = TypeVar("_Awaited")
_Answer = TypeVar("_Answer")
MAX_WAIT_SECONDS = 30
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1
_BACKOFF = 0.05
_REST_TO_WORK = 5


def preferred_wait(header: str | None) -> float:
    """The seconds that `Prefer: wait=N` asks for (RFC 7240)."""
    found = re.search(r'\bwait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', header or "", re.IGNORECASE)
    return min(float(found[1]), MAX_WAIT_SECONDS) if found else 0


class Waiter(Generic[_Awaited]):
    """`pending` takes all that is waited for, and gives what has yet to come.

    It is asked after each of this process's commits. If other processes write too, it is also
    asked at pauses that are a small share of the shortest wait so far.
    """

    def __init__(
        self,
        database: Database,
        pending: Callable[[Database, set[_Awaited]], set[_Awaited]],
        stopping: threading.Event,
    ) -> None:
        self._database = database
        self._pending = pending
        self._stopping = stopping
        self._waits: dict[asyncio.Event, _Awaited] = {}
        self._newest = 0.0
        self._changed = asyncio.Event()
        self._poller: asyncio.Task[None] | None = None
        database.after_commit.append(self._nudge)

    async def wait(self, awaited: _Awaited, seconds: float) -> None:
        come = asyncio.Event()
        self._waits[come] = awaited
        self._newest = time.monotonic()
        self._changed.set()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await _until(come, seconds)
        finally:
            del self._waits[come]

    def _nudge(self) -> None:
        if self._waits and self._poller:
            # The loop may have closed, as the service stops.
            with suppress(RuntimeError):
                self._poller.get_loop().call_soon_threadsafe(self._changed.set)

    async def _poll(self) -> None:
        while self._waits:
            self._changed.clear()
            began = time.thread_time()
            waits = dict(self._waits)
            pending = set(waits.values())
            with suppress(*OUTAGES):
                ask = partial(self._pending, self._database, pending)
                pending = await lookup(self._database, ask)
            for come, awaited in waits.items():
                if awaited not in pending or self._stopping.is_set():
                    come.set()
            # Under a stream of commits, a thousand waits must leave the loop to other requests.
            rest = (time.thread_time() - began) * _REST_TO_WORK
            await asyncio.sleep(min(max(rest, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            pause = min((time.monotonic() - self._newest) * _BACKOFF, _LONGEST_PAUSE)
            await _until(self._changed, _LONGEST_PAUSE if self._database.embedded else pause)


async def lookup(database: Database, work: Callable[[], _Answer]) -> _Answer:
    """SQLite finds one row sooner than a thread can wake, and a reader there never waits."""
    return work() if database.embedded else await to_thread.run_sync(work)


async def _until(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
