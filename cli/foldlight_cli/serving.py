"""Wires the gateway to its database and to whatever runs its jobs."""

import gc
import logging
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from types import FrameType

import uvicorn
from filelock import Timeout

from foldlight_client.local import KEY_FILE
from foldlight_services import keys, schema, sweeper
from foldlight_services.broker import CeleryDispatcher, Dispatcher
from foldlight_services.database import Database
from foldlight_services.problems import SetupError
from foldlight_services.settings import Settings
from foldlight_services.workspace import Workspace
from foldlight_worker.local_pool import LocalPool

KEY_ELSEWHERE = (
    "the first key is the one that this database was made with, and FOLDLIGHT_ADMIN_KEY replaces it"
)

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 20


def serve(
    settings: Settings, host: str, port: int, on_listening: Callable[[uvicorn.Server], None]
) -> None:
    with ExitStack() as running:
        database = _open_database(settings, running)
        workspace = Workspace(settings, database)
        dispatcher: Dispatcher
        if settings.broker_url is None:
            dispatcher = running.enter_context(closing(LocalPool(settings, database, workspace)))
        else:
            dispatcher = CeleryDispatcher(settings.broker_url.get_secret_value())
        running.enter_context(closing(sweeper.Sweeper(database, dispatcher, settings)))

        # Imported only now, while the runners warm up.
        from foldlight_api.app import create_app
        from foldlight_api.service import Service

        service = Service(settings, database, workspace, dispatcher)
        running.callback(service.close)

        @asynccontextmanager
        async def lifespan(_: object) -> AsyncIterator[None]:
            yield
            # Uvicorn raises the signal again once it has stopped, so this cannot wait.
            running.close()

        app = create_app(service, lifespan)
        # The libraries' objects live for ever, and walking them would pause every request.
        gc.freeze()
        config = uvicorn.Config(
            app,
            host,
            port,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        _Server(config, on_listening, service.stopping).run()


def announce(settings: Settings, server: uvicorn.Server) -> None:
    url = f"http://{server.config.host}:{server.config.port}"
    place = first_key_place(settings)
    _log.info("serving on %s; %s", url, f"the first key is in {place}" if place else KEY_ELSEWHERE)


def first_key_place(settings: Settings) -> str | None:
    """None after a restore, or on a second gateway: the database holds only the key's hash."""
    if settings.admin_key:
        return "FOLDLIGHT_ADMIN_KEY"
    file = settings.data_dir / KEY_FILE
    return str(file) if file.exists() else None


class _Server(uvicorn.Server):
    def __init__(
        self,
        config: uvicorn.Config,
        on_listening: Callable[[uvicorn.Server], None],
        stopping: threading.Event,
    ) -> None:
        super().__init__(config)
        self._on_listening = on_listening
        self._stopping = stopping

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_listening(self)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Long polls answer now, so that they do not hold up the stop.
        self._stopping.set()
        super().handle_exit(sig, frame)


def _open_database(settings: Settings, running: ExitStack) -> Database:
    database = Database(settings)
    running.callback(database.engine.dispose)
    if database.embedded:
        try:
            running.enter_context(database.serving)
        except Timeout as error:
            raise SetupError(f"Another Foldlight is serving {settings.data_dir}.") from error
    database.wait()
    schema.migrate(database, upgrade_shared=False)
    keys.ensure_first(database, settings, settings.data_dir / KEY_FILE)
    if database.embedded:
        # No other process can hold a lease here, so none need be waited out.
        sweeper.requeue_expired(database, every_lease=True)
        database.make_shrinkable()
    return database
