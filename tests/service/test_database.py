"""What Foldlight asks of SQLite and of Postgres."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import event, text

from foldlight_services import blobs, formats, keys, schema
from foldlight_services.database import SQLITE_FILE, Database
from foldlight_services.keys import OPERATOR, KeyWanted
from foldlight_services.problems import SetupError, storage_full
from foldlight_services.settings import MIB, Settings
from tests.support.backends import program
from tests.support.server import Process, free_port


@contextmanager
def opened(folder, url=None):
    database = Database(Settings(data_dir=folder, database_url=url, broker_url=None))
    try:
        schema.migrate(database)
        yield database
    finally:
        database.engine.dispose()


def assert_stores_and_reads(database):
    # Often enough for psycopg to prepare the statements, if it were allowed to.
    for _ in range(8):
        made = keys.create(database, OPERATOR, KeyWanted(name="Δε of µ-Probe"))
        assert made["name"] == "Δε of µ-Probe"
        assert keys.authenticate(database, made["key"]).key == made["id"]


def test_no_process_can_write_during_a_checkpoint(tmp_path):
    refusals = []

    def write_from_outside(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(tmp_path / SQLITE_FILE, timeout=0)) as other:
                with pytest.raises(sqlite3.OperationalError, match="locked") as refusal:
                    other.execute("BEGIN IMMEDIATE")
                refusals.append(refusal)

    with opened(tmp_path) as database:
        event.listen(database.engine, "before_cursor_execute", write_from_outside)
        before = (tmp_path / SQLITE_FILE).stat().st_size
        database.tidy()
        assert len(refusals) == 1
        assert (tmp_path / SQLITE_FILE).stat().st_size > before
        with database.read() as connection:
            assert connection.scalar(text("PRAGMA wal_autocheckpoint")) == 0


def test_a_large_log_is_copied_while_others_write_and_none_can_start_it_afresh(tmp_path):
    file, written = tmp_path / SQLITE_FILE, []

    def log_salt():
        with (tmp_path / f"{SQLITE_FILE}-wal").open("rb") as log:
            return log.read(24)[16:]

    def write_from_outside(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            salt = log_salt()
            other = sqlite3.connect(file, timeout=0, isolation_level=None)
            with closing(other), suppress(sqlite3.OperationalError):
                other.execute("PRAGMA wal_autocheckpoint = 0")
                other.execute("INSERT INTO blobs VALUES (?, 0)", [str(len(written))])
                written.append(file.stat().st_size)
            assert log_salt() == salt

    with opened(tmp_path) as database:
        large = formats.write_bytes(os.urandom(20 * MIB), tmp_path, "file")
        with database.write() as connection:
            blobs.attach(connection, "owner", [large])
        event.listen(database.engine, "before_cursor_execute", write_from_outside)
        database.tidy()
        assert written[0] < MIB < 20 * MIB < written[1]
        assert len(blobs.read(database, large["sha256"])) == 20 * MIB
        assert not blobs.absent(database, ["0", "1"])


def test_a_connection_that_the_server_has_cut_is_replaced(postgres, tmp_path):
    with opened(tmp_path, postgres.new_database()) as database:
        with database.read() as connection, psycopg.connect(postgres.url()) as other:
            own = connection.scalar(text("SELECT pg_backend_pid()"))
            other.execute("SELECT pg_terminate_backend(%s)", [own])
        time.sleep(0.3)
        assert_stores_and_reads(database)


def test_nothing_is_committed_that_the_main_file_has_no_room_for(tmp_path, monkeypatch):
    def store(size):
        with database.write() as connection:
            blobs.attach(connection, "owner", [formats.write_bytes(bytes(size), tmp_path, "file")])

    with opened(tmp_path) as database:
        database.tidy()
        nearly_full = shutil.disk_usage(tmp_path)._replace(free=MIB)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
        with pytest.raises(OSError, match="no room") as refusal:
            store(2 * MIB)
        assert storage_full(refusal.value).status == 507
        store(100_000)
        with database.read() as connection:
            assert [blob["size"] for blob in blobs.of(connection, "owner", "file")] == [100_000]


class PgBouncer(Process):
    """Pools by transaction, and wipes the session after each, so that no state can be relied on."""

    def __init__(self, postgres, folder):
        self.port = free_port()
        (folder / "users").write_text('"foldlight" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        user = {}
        if os.geteuid() == 0:
            user["user"] = "postgres"
            shutil.chown(folder, "postgres")
        command = [program("pgbouncer"), "pgbouncer.ini"]
        super().__init__(command, folder / "log", cwd=folder, **user)

    def ready(self):
        url = f"postgresql://foldlight@127.0.0.1:{self.port}/postgres"
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True


def test_it_works_through_pgbouncer(postgres, tmp_path):
    with tempfile.TemporaryDirectory() as folder, PgBouncer(postgres, Path(folder)) as pooler:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{pooler.port}/")
        with opened(tmp_path, url) as database:
            assert_stores_and_reads(database)
            with database.write() as connection:
                assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "20s"


def test_it_works_on_an_sql_ascii_database(postgres, tmp_path):
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute("CREATE DATABASE plain ENCODING 'SQL_ASCII' TEMPLATE template0")
    with opened(tmp_path, postgres.url("plain")) as database:
        assert_stores_and_reads(database)
        with database.read() as connection:
            assert connection.scalar(text("SELECT count(*) FROM pg_prepared_statements")) > 0


def test_of_several_hosts_the_one_that_answers_is_used(postgres, tmp_path):
    url = postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},")
    with opened(tmp_path, url) as database:
        assert_stores_and_reads(database)


def test_a_malformed_url_is_refused_without_its_password(tmp_path):
    url = "postgresql://me:s3cret@127.0.0.1:1,127.0.0.1:2/db?nonsense"
    with pytest.raises(SetupError, match="not a URL") as refusal, opened(tmp_path, url):
        pass
    assert "s3cret" not in str(refusal.value)
