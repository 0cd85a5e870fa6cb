"""What has happened in a project, in an order that a follower can rely on.

Transactions commit in any order, so a number given on writing could turn up behind a follower's
cursor. An event is therefore written with no `position`. Readers number the committed ones, one
reader at a time, and so a position is never seen before all lower ones are.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, bindparam, exists, func, select

from foldlight_services import objects
from foldlight_services.database import Database
from foldlight_services.objects import Document
from foldlight_services.problems import ProblemError
from foldlight_services.tables import events

_Project = str | ColumnElement[str]
START, NOW = "start", "now"
_NUMBERING_LOCK = 0x466F6C64
_NUMBERED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Place:
    """Just after an event. Its id is the cursor, so a restored database knows a stale one."""

    project: str
    position: int
    cursor: str


def locate(database: Database, project: str, cursor: str | None) -> Place:
    if cursor in (None, "", START):
        return Place(project, 0, START)
    if cursor == NOW:
        while _number(database, project):
            pass
    query = _numbered(project)
    query = _newest(query) if cursor == NOW else query.where(events.c.id == cursor)
    with database.read() as connection:
        row = connection.execute(query).first()
    if row is not None:
        return Place(project, row.position, row.id)
    if cursor == NOW:
        return Place(project, 0, START)
    raise ProblemError(
        "invalid-input",
        "'after' is no cursor of this project. If the database was restored from a backup, "
        "follow from the start again, and pass over the events whose ids you know.",
    )


def after(
    database: Database, place: Place, types: Collection[str], most: int
) -> tuple[list[Document], Place]:
    """The next events, oldest first, and the place to go on from."""
    while True:
        more = _number(database, place.project) == _NUMBERED_AT_ONCE
        with database.read() as connection:
            rows, place = _read(connection, place, types, most)
        if rows or not more:
            return [_view(row) for row in rows], place


def quiet(database: Database, places: Collection[Place]) -> set[Place]:
    """The places after which nothing has happened yet."""
    found: set[Place] = set()
    with database.read() as connection:
        for project in {place.project for place in places}:
            unnumbered, last = connection.execute(_STATE, {"owner": project}).one()
            if not unnumbered:
                found |= {p for p in places if p.project == project and p.position >= last}
    return found


def _read(
    connection: Connection, place: Place, types: Collection[str], most: int
) -> tuple[list[Row[Any]], Place]:
    later = _numbered(place.project).where(events.c.position > place.position)
    newest = connection.execute(_newest(later)).first()
    if newest is None:
        return [], place
    wanted = later.where(events.c.position <= newest.position)
    if types:
        wanted = wanted.where(events.c.type.in_(types))
    rows = list(connection.execute(wanted.order_by(events.c.position).limit(most)))
    last = rows[-1] if len(rows) == most else newest
    return rows, Place(place.project, last.position, last.id)


def _number(database: Database, project: str) -> int:
    """Give positions to committed events that have none, and say to how many."""
    waiting = select(events.c.id, events.c.created_at).where(_unnumbered(project))
    with database.read() as connection:
        if connection.execute(waiting.limit(1)).first() is None:
            return 0
    oldest = waiting.order_by(events.c.created_at, events.c.id).limit(_NUMBERED_AT_ONCE).subquery()
    rank = func.row_number().over(order_by=(oldest.c.created_at, oldest.c.id))
    ranked = select(oldest.c.id, rank.label("rank")).subquery()
    with database.write() as connection:
        if not database.embedded:
            lock = func.pg_advisory_xact_lock(_NUMBERING_LOCK, func.hashtext(project))
            connection.execute(select(lock))
        last = connection.scalar(_last(project))
        update = events.update().where(events.c.id == ranked.c.id)
        return connection.execute(update.values(position=ranked.c.rank + last)).rowcount


def _unnumbered(project: _Project) -> ColumnElement[bool]:
    return and_(events.c.project == project, events.c.position.is_(None))


def _numbered(project: str) -> Select[Any]:
    return select(events).where(events.c.project == project, events.c.position.is_not(None))


def _newest(query: Select[Any]) -> Select[Any]:
    return query.order_by(events.c.position.desc()).limit(1)


def _last(project: _Project) -> Select[Any]:
    return select(func.coalesce(func.max(events.c.position), 0)).where(events.c.project == project)


_STATE = select(
    exists().where(_unnumbered(bindparam("owner"))), _last(bindparam("owner")).scalar_subquery()
)


def _view(row: Row[Any]) -> Document:
    plain = {"id": row.id, "type": row.type, "object": row.object, "status": row.status}
    return plain | {"at": objects.timestamp(row.created_at)}
