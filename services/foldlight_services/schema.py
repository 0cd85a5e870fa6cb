"""Keeps the database's schema and the code in step."""

from contextlib import ExitStack

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import Timeout
from sqlalchemy import func, select

from foldlight_services.database import Database
from foldlight_services.problems import SetupError

_MIGRATION_LOCK = 0x466F6C6401


def migrate(database: Database, *, upgrade_shared: bool = True) -> str:
    """Bring the schema up to date, in one transaction, and give its revision.

    Without `upgrade_shared`, a Postgres that holds an older schema is refused: older workers may
    still be using it. So is an embedded database that an older Foldlight is serving.
    """
    config = Config()
    config.set_main_option("script_location", "foldlight_migrations:")
    revisions = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    with ExitStack() as until_committed, database.write() as connection:
        if not database.embedded:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        current = MigrationContext.configure(connection).get_current_revision()
        if current == revisions[0]:
            return current
        if current is not None and current not in revisions:
            raise SetupError(
                f"The database has schema {current}, from a newer Foldlight; this one knows up to "
                f"{revisions[0]}. Upgrade Foldlight. The database was left as it is."
            )
        if current is not None and not (upgrade_shared or database.embedded):
            raise SetupError(
                f"The database has schema {current}, and this Foldlight needs {revisions[0]}. "
                "Back it up, then run: foldlight migrate"
            )
        if current is not None and database.embedded:
            try:
                until_committed.enter_context(database.serving)
            except Timeout as error:
                raise SetupError(
                    f"An older Foldlight is serving this database, which has schema {current}. "
                    "Stop that service first. The database was left as it is."
                ) from error
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    return revisions[0]
