"""What the routes work with."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

from anyio import CapacityLimiter, Semaphore, to_thread

from foldlight_api.waiting import Waiter, lookup
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_services import blobs, events, jobs
from foldlight_services.blobs import StoredBlob
from foldlight_services.broker import Dispatcher
from foldlight_services.database import Database
from foldlight_services.loaded_models import LoadedModels
from foldlight_services.pool import Pool
from foldlight_services.settings import MIB, Settings
from foldlight_services.uploads import Parsers, Upload
from foldlight_services.workspace import Workspace

_Answer = TypeVar("_Answer")
SMALL_MODEL_BYTES = 32 * MIB
"""The largest model that the gateway loads itself."""
_LOADED_MODEL_BYTES = 256 * MIB
_LARGE_UPLOAD_BYTES = 16 * MIB
_FILE_OVERHEAD = 50_000
"""Opening one more file takes about as long as reading this many bytes."""


class Service:
    def __init__(
        self, settings: Settings, database: Database, workspace: Workspace, dispatcher: Dispatcher
    ) -> None:
        self.settings = settings
        self.database = database
        self.workspace = workspace
        self.dispatcher = dispatcher
        self.parsers = Parsers(settings)
        self.renderers = Pool("foldlight_api.renderer", settings, warm=False)
        self.stopping = threading.Event()
        self.job_waiter = Waiter(database, jobs.unfinished, self.stopping)
        self.event_waiter = Waiter(database, events.quiet, self.stopping)
        self._models = LoadedModels(_LOADED_MODEL_BYTES)
        # Each kind of slow work waits its turn apart, so none can take every thread or connection.
        self._heavy = CapacityLimiter(2)
        self._rendering = CapacityLimiter(settings.parsers)
        self._writing = CapacityLimiter(4)
        self._parsing = CapacityLimiter(settings.parsers + 2)
        self._large_uploads = Semaphore(max(1, settings.parsers - 1))

    def close(self) -> None:
        self.parsers.close()
        self.renderers.close()

    async def lookup(self, work: Callable[[], _Answer]) -> _Answer:
        return await lookup(self.database, work)

    async def heavy(self, work: Callable[[], _Answer]) -> _Answer:
        return await to_thread.run_sync(work, limiter=self._heavy)

    async def rendering(self, work: Callable[[], _Answer]) -> _Answer:
        return await to_thread.run_sync(work, limiter=self._rendering)

    async def writing(self, work: Callable[[], _Answer]) -> _Answer:
        return await to_thread.run_sync(work, limiter=self._writing)

    async def parsing(
        self, upload: Upload, work: Callable[[], _Answer], *, large: bool = False
    ) -> _Answer:
        """Large uploads leave one parser for small ones."""
        large |= sum(file["size"] + _FILE_OVERHEAD for file in upload.files) > _LARGE_UPLOAD_BYTES
        async with self._large_uploads if large else nullcontext():
            return await to_thread.run_sync(work, limiter=self._parsing)

    def load_model(self, file: StoredBlob) -> Artifact:
        return self._models.get(file, partial(blobs.read, self.database, file["sha256"]))
