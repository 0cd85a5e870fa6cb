import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from filelock import FileLock
from sqlalchemy import inspect, text
from sqlalchemy.exc import DBAPIError

from foldlight_services import objects, tables
from foldlight_services.database import SQLITE_FILE
from foldlight_services.objects import Actor
from tests.support.server import foldlight

RELEASED = Path(__file__).parents[1] / "release" / "c7e7665" / "sqlite.xz"


def test_the_migrations_make_the_schema(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        # Alembic does not compare these.
        for table in tables.metadata.tables.values():
            made = {each["name"] for each in inspect(connection).get_check_constraints(table.name)}
            assert made == {each.name for each in table.constraints if hasattr(each, "sqltext")}


def test_a_newer_database_is_refused_with_the_reason(database, settings):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    url = settings.database_url and settings.database_url.get_secret_value()
    for command in ("serve", "migrate"):
        done = foldlight(command, data_dir=settings.data_dir, database_url=url)
        assert done.returncode == 1
        assert "9999, from a newer Foldlight" in done.stderr


def test_an_embedded_database_is_not_migrated_under_an_older_service(tmp_path):
    def revision():
        with closing(sqlite3.connect(tmp_path / SQLITE_FILE)) as connection:
            return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]

    (tmp_path / SQLITE_FILE).write_bytes(lzma.decompress(RELEASED.read_bytes()))
    with FileLock(tmp_path / "serve.lock"):
        for command in (["keys", "list"], ["migrate"]):
            done = foldlight(*command, data_dir=tmp_path)
            assert (done.returncode, revision()) == (1, "0001")
            assert "Stop that service first" in done.stderr
    assert "key_0" in foldlight("keys", "list", data_dir=tmp_path).stdout
    assert revision() != "0001"
    with FileLock(tmp_path / "serve.lock"):
        assert "key_0" in foldlight("keys", "list", data_dir=tmp_path).stdout


@pytest.mark.parametrize("change", ["DELETE FROM audit", "UPDATE audit SET action = 'none'"])
def test_the_audit_log_is_append_only(database, change):
    with database.write() as connection:
        objects.record(connection, Actor("key", "project"), "dataset.created", "ds_1")
    with pytest.raises(DBAPIError, match="append-only"), database.write() as connection:
        connection.execute(text(change))
