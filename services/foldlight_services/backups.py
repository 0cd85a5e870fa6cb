"""Backup and restore of the embedded database. Postgres has its own tools for this."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from foldlight_services.database import SQLITE_FILE
from foldlight_services.problems import SetupError
from foldlight_services.settings import Settings


def save(settings: Settings, backup: Path) -> None:
    if not backup.parent.is_dir():
        raise SetupError(f"There is no folder {backup.parent}.")
    _copy(_database_file(settings), backup)


def restore(settings: Settings, backup: Path) -> None:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite would make a log beside the backup, whose disk may be read-only.
    _copy(backup, _database_file(settings), immutable=not _log_of(backup).exists())


def _database_file(settings: Settings) -> Path:
    if settings.database_url is not None:
        raise SetupError("With FOLDLIGHT_DATABASE_URL set, use pg_dump and pg_restore.")
    return settings.data_dir / SQLITE_FILE


def _log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def _copy(source: Path, target: Path, *, immutable: bool = False) -> None:
    """One consistent snapshot, which appears under its name only when it is whole."""
    if not source.is_file():
        raise SetupError(f"There is no {source}.")
    # SQLite would replay another database's log into the copy.
    for existing in (target, _log_of(target)):
        if existing.exists():
            raise SetupError(f"{existing} exists, and is left as it is.")
    partial = target.with_name(f"{target.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600)
    # Not `as_uri`, which makes a Windows share's server the URI's host; SQLite refuses a host.
    address = f"file:{quote(bytes(source.resolve()))}?immutable={immutable:d}"
    try:
        with (
            closing(sqlite3.connect(address, uri=True)) as old,
            closing(sqlite3.connect(partial)) as new,
        ):
            old.execute("SELECT version_num FROM alembic_version")
            old.backup(new)
            if (verdict := new.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
        partial.rename(target)
    except sqlite3.DatabaseError as error:
        raise SetupError(f"{source} cannot be copied as a Foldlight database: {error}") from error
    finally:
        partial.unlink(missing_ok=True)
