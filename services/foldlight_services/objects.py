"""What all stored objects share: ids, a project, paging, an audit trail and events."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    RowMapping,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy.sql.elements import NamedColumn

from foldlight_services import tables
from foldlight_services.appending import append
from foldlight_services.handover import Document as Document
from foldlight_services.problems import ProblemError

Columns = Sequence[NamedColumn[Any]]

_PAGE_CHARACTERS = 8_000_000
"""Of JSON in one page, which takes up to twenty times as much memory once it is parsed."""


@dataclass(frozen=True)
class Actor:
    """The key on whose behalf something is done."""

    key: str
    project: str


@dataclass(frozen=True)
class Paging:
    size: int = 100
    token: str | None = None


def new_id(prefix: str) -> str:
    """Ids sort by age, so the last id of a page is the token for the next."""
    return f"{prefix}_{time.time_ns() // 1000:013x}{secrets.token_hex(6)}"


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def not_found(noun: str, name: str) -> ProblemError:
    return ProblemError("not-found", f"There is no {noun} {name[:200]!r}.")


@cache
def _by_id(table: Table, names: tuple[str, ...]) -> Select[Any]:
    columns = [table.c[name] for name in names] or table.c
    return select(*columns).filter_by(id=bindparam("id"), project=bindparam("owner"))


def fetch(
    connection: Connection, table: Table, project: str, object_id: str, columns: Columns = ()
) -> RowMapping:
    """All its columns, or some. Another project's object is as absent as one that never was."""
    query = _by_id(table, tuple(column.name for column in columns))
    found = connection.execute(query, {"id": object_id, "owner": project})
    row = found.mappings().first()
    if row is None:
        raise not_found(table.name.removesuffix("s"), object_id)
    return row


def page(
    connection: Connection,
    table: Table,
    paging: Paging,
    filters: Mapping[str, str | None],
    columns: Columns = (),
    conditions: Sequence[ColumnElement[bool]] = (),
) -> tuple[Sequence[RowMapping], str | None]:
    """Rows, newest first, and the next page's token. A filter of None lets every row pass.

    A page of very large rows ends early.
    """
    columns = columns or list(table.c)
    wanted = [table.c[name] == value for name, value in filters.items() if value is not None]
    wanted += conditions
    if paging.token:
        wanted.append(table.c.id < paging.token)
    documents = [cast(each, Text) for each in columns if isinstance(each.type, JSON)]
    length = sum((func.coalesce(func.length(each), 0) for each in documents), literal(0))
    newest = select(table.c.id, length).where(*wanted).order_by(table.c.id.desc())
    found = connection.execute(newest.limit(paging.size + 1)).all()
    before = accumulate((size for _, size in found), initial=0)
    ids = [
        row.id
        for row, used in zip(found[: paging.size], before, strict=False)
        if used < _PAGE_CHARACTERS
    ]
    query = select(*columns).where(table.c.id.in_(ids)).order_by(table.c.id.desc())
    return connection.execute(query).mappings().all(), ids[-1] if len(found) > len(ids) else None


def record(connection: Connection, actor: Actor, action: str, target: str, **detail: Any) -> None:
    """Write to the audit log, in the transaction that makes the change."""
    entry = {"id": new_id("event"), "action": action, "object": target, "detail": detail}
    append(connection, tables.audit, entry | {"key": actor.key, "project": actor.project})
    # A cancelled job is announced as ended, and keys are no follower's business.
    if action != "job.cancelled" and not action.startswith("key."):
        status = "accepted" if action == "job.created" else None
        announce(connection, actor.project, action, target, status)


def announce(
    connection: Connection, project: str, kind: str, target: str, status: str | None = None
) -> None:
    """Write an event, in the transaction that makes the change."""
    entry = {"id": new_id("event"), "type": kind, "object": target, "status": status}
    append(connection, tables.events, entry | {"project": project})
