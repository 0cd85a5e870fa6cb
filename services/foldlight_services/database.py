"""Connections to Postgres, or to SQLite when embedded."""

import errno
import math
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import orjson
import psycopg
from filelock import FileLock
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import ConnectionPoolEntry

from foldlight_services import appending
from foldlight_services.problems import SetupError, storage_full
from foldlight_services.settings import MIB, Settings

SQLITE_FILE = "foldlight.sqlite"
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""What a call raises when the database is down, frozen, full or has cut the session."""

_START_SECONDS = 20
_TRUSTED_SECONDS = 0.2
_USUAL_LOG_BYTES = 16 * MIB
_CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)"
_INCREMENTAL = 2
_PAGE_BYTES = 16384
_PAGES_A_STEP = 128
_UNWRITTEN_BYTES = 4 * MIB
"""The most that a commit may still add to the log, from SQLite's cache."""
_ENGINE_OPTIONS: dict[str, Any] = {
    # Stored objects never change, so a read needs no transaction; `write` opens its own.
    "isolation_level": "AUTOCOMMIT",
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
    "hide_parameters": True,
    "pool_size": 10,
    "pool_use_lifo": True,
}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.embedded = settings.database_url is None
        self._file = settings.data_dir / SQLITE_FILE
        self._log = settings.data_dir / f"{SQLITE_FILE}-wal"
        self._checkpointer = threading.Lock()
        self.serving = FileLock(settings.data_dir / "serve.lock", timeout=0)
        """Held by the one service, of any version, that uses an embedded database."""
        if settings.database_url is None:
            self.engine = _sqlite_engine(self._file)
            self._begin = "BEGIN IMMEDIATE"
        else:
            self.engine = _postgres_engine(settings.database_url.get_secret_value())
            # A frozen process must not keep its row locks for longer than its lease. This is set in
            # each transaction, because behind PgBouncer nothing outlasts one.
            timeout = f"idle_in_transaction_session_timeout = {settings.lease_seconds * 1000:.0f}"
            self._begin = f"BEGIN; SET LOCAL {timeout}"
        # SQLite's own wait for its one writer sleeps and retries, which is slow and unfair.
        self._writer: AbstractContextManager[object] = (
            threading.Lock() if self.embedded else nullcontext()
        )
        self.after_commit: list[Callable[[], None]] = []
        """Each is called, on the writer's thread, after this process has committed a `write`."""

    def wait(self) -> None:
        """Give a server that is starting at the same time a moment to come up."""
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            with suppress(*OUTAGES), self.read():
                return
            time.sleep(0.5)

    def read(self) -> Connection:
        return self.engine.connect()

    def tidy(self) -> None:
        """Move what SQLite has committed from its log into its main file.

        Up to SQLite 3.51.2, a checkpoint can lose a write that starts the log afresh meanwhile (the
        WAL-reset bug). So these are the only checkpoints, and each rules that out: the last by
        keeping every process's writers out, and the others by an open snapshot.
        """
        if not self.embedded:
            return
        with self._checkpointer, self.read() as connection:
            if self._log.exists() and self._log.stat().st_size > _USUAL_LOG_BYTES:
                # SQLite syncs only when it has caught up, which the second, short pass usually has.
                for _ in range(2):
                    with self._snapshot():
                        connection.exec_driver_sql(_CHECKPOINT)
            with self.write():
                connection.exec_driver_sql(_CHECKPOINT)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        """While it is open, either the log cannot start afresh or no checkpoint copies anything."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar()
            yield

    def shrink(self) -> None:
        """Give SQLite's free pages back to the disk, in steps that need little room themselves."""
        if not self.embedded or self._pragma("auto_vacuum") != _INCREMENTAL:
            return
        try:
            for _ in range(0, self._pragma("freelist_count"), _PAGES_A_STEP):
                self.tidy()
                with self._writer, self.read() as connection:
                    _driver(connection).executescript(f"PRAGMA incremental_vacuum({_PAGES_A_STEP})")
            self.tidy()
        except (exc.OperationalError, sqlite3.OperationalError) as error:
            # What is left over is used again, or given back by the next call.
            if not storage_full(error):
                raise

    def make_shrinkable(self) -> None:
        """Rewrite a file from before `shrink`. Without room for that, the next start tries."""
        if self.embedded and self._pragma("auto_vacuum") != _INCREMENTAL:
            with suppress(sqlite3.OperationalError), self._writer, self.read() as connection:
                _driver(connection).executescript(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")

    def _pragma(self, name: str) -> int:
        with self.read() as connection:
            return _pragma(connection, name)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        with self._writer, self.engine.begin() as connection:
            connection.exec_driver_sql(self._begin)
            with (
                self._growing_within_the_disk(connection) if self.embedded else nullcontext(),
                appending.collecting(connection),
            ):
                yield connection
        for tell in self.after_commit:
            tell()

    def write_once(self) -> AbstractContextManager[Connection]:
        """For one statement, which Postgres commits without two more round trips."""
        return self.write() if self.embedded else self.read()

    @contextmanager
    def _growing_within_the_disk(self, connection: Connection) -> Iterator[None]:
        """A log that fits the disk but not the main file too could never be emptied again."""
        before = _pragma(connection, "page_count")
        yield
        if (pages := _pragma(connection, "page_count")) > before:
            needed = pages * _PAGE_BYTES - self._file.stat().st_size
            if shutil.disk_usage(self._file.parent).free < needed + min(needed, _UNWRITTEN_BYTES):
                raise OSError(errno.ENOSPC, "The database's file has no room to grow")


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that can take `on_conflict_…`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def _pragma(connection: Connection, name: str) -> int:
    return int(_driver(connection).execute(f"PRAGMA {name}").fetchone()[0])


def _sqlite_engine(path: Path) -> Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1, **_ENGINE_OPTIONS)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES};"
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            f"PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = {_USUAL_LOG_BYTES};"
            # Only `tidy` may checkpoint.
            "PRAGMA wal_autocheckpoint = 0;"
            # Zeroing what is deleted would need as much room in the log; `shrink` removes it.
            "PRAGMA secure_delete = FAST"
        )

    return engine


def _postgres_engine(address: str) -> Engine:
    scheme, _, rest = address.partition("://")
    if scheme not in ("postgresql", "postgresql+psycopg", "postgres"):
        raise SetupError("FOLDLIGHT_DATABASE_URL must start with postgresql://")
    arguments: dict[str, Any] = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "tcp_user_timeout": 30_000,
        # An SQL_ASCII database would answer in bytes.
        "client_encoding": "utf8",
    }
    try:
        url = make_url(f"postgresql+psycopg://{rest}")
    except ValueError:
        url, arguments = make_url("postgresql+psycopg://"), arguments | _several_hosts(rest)
    engine = create_engine(url, connect_args=arguments, **_ENGINE_OPTIONS)

    @event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection, _: object) -> None:
        # A pooler makes up the process id. Behind one, the next statement may meet another session,
        # so none can be prepared.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (
            connection.info.backend_pid,
        ):
            connection.prepare_threshold = None

    @event.listens_for(engine, "checkin")
    def note_the_time(_: object, entry: ConnectionPoolEntry) -> None:
        entry.info["used_at"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping_if_rested(
        connection: psycopg.Connection, entry: ConnectionPoolEntry, _: object
    ) -> None:
        """As `pool_pre_ping` does, but a connection that has only just answered is trusted."""
        if time.monotonic() - entry.info.get("used_at", math.inf) > _TRUSTED_SECONDS:
            try:
                connection.execute("SELECT 1")
            except psycopg.Error as error:
                raise exc.InvalidatePoolError from error

    return engine


def _several_hosts(address: str) -> dict[str, Any]:
    """libpq's `one:5432,two:5432`, which SQLAlchemy cannot read. Standbys are passed over."""
    try:
        given = conninfo_to_dict(f"postgresql://{address}")
    except psycopg.ProgrammingError:
        # The cause may quote the password.
        raise SetupError("FOLDLIGHT_DATABASE_URL is not a URL that Postgres reads.") from None
    return {"target_session_attrs": "read-write"} | given
