"""Rows that wait for the end of their transaction, such as those of the audit log and of events.

Nothing reads them before the commit, so Postgres can take them all in one statement.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import Connection, Insert, Table, TextClause, bindparam, text

_Rows = dict[Table, list[Mapping[str, Any]]]
_KEY = "appended"
_MOST_IN_ONE_STATEMENT = 20


def append(connection: Connection, table: Table, *rows: Mapping[str, Any]) -> None:
    """Insert the rows just before `Database.write` commits. A table's rows all have one shape."""
    waiting: _Rows = connection.info[_KEY]
    for row in rows:
        waiting.setdefault(table, []).append(row)


@contextmanager
def collecting(connection: Connection) -> Iterator[None]:
    info = connection.info
    waiting: _Rows = {}
    info[_KEY] = waiting
    try:
        yield
    finally:
        info.pop(_KEY, None)
    count = sum(map(len, waiting.values()))
    if connection.dialect.name == "postgresql" and 1 < count <= _MOST_IN_ONE_STATEMENT:
        _insert_together(connection, waiting)
    else:
        for table, rows in waiting.items():
            connection.execute(_insert(table), rows)


def _insert_together(connection: Connection, waiting: _Rows) -> None:
    shapes = tuple((table, tuple(rows[0]), len(rows)) for table, rows in waiting.items())
    values = {
        _parameter(table, name, place): row[name]
        for table, rows in waiting.items()
        for place, row in enumerate(rows)
        for name in rows[0]
    }
    connection.execute(_joined_inserts(shapes), values)


@cache
def _insert(table: Table) -> Insert:
    return table.insert()


@lru_cache(maxsize=256)
def _joined_inserts(shapes: tuple[tuple[Table, tuple[str, ...], int], ...]) -> TextClause:
    """As text, because SQLAlchemy would compile an insert of several rows anew each time."""
    inserts, parameters = [], []
    for table, names, count in shapes:
        rows = [
            {
                name: bindparam(_parameter(table, name, place), type_=table.c[name].type)
                for name in names
            }
            for place in range(count)
        ]
        inserts.append(table.insert().values(rows))
        parameters += [parameter for row in rows for parameter in row.values()]
    joined = inserts[0].add_cte(*(insert.cte() for insert in inserts[1:]))
    return text(str(joined)).bindparams(*parameters)


def _parameter(table: Table, column: str, place: int) -> str:
    return f"{table.name}_{column}_{place}"
