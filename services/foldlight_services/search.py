"""Finds datasets, jobs and models.

Each has one row of folded text in a narrow table, which a search reads through. So both databases
match alike, and neither needs an extension.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    Connection,
    Exists,
    Table,
    bindparam,
    exists,
    func,
    literal,
    or_,
    select,
)

from foldlight_services.appending import append
from foldlight_services.folding import fold, lines
from foldlight_services.tables import (
    Position,
    UserText,
    aliases,
    jobs,
    models,
    search_texts,
)


@dataclass(frozen=True)
class Search:
    """Times are seconds since 1970."""

    words: str | None = None
    tags: Sequence[str] = ()
    created_after: float | None = None
    created_before: float | None = None


_UPDATE = search_texts.update().where(search_texts.c.object == bindparam("own"))
_EXTEND = _UPDATE.values(contents=search_texts.c.contents.concat(bindparam("more", type_=UserText)))


def add(
    connection: Connection,
    table: Table,
    project: str,
    object_id: str,
    contents: str,
    name: str | None = None,
    tags: Sequence[str] = (),
) -> None:
    """`contents` are the `lines` that never change, such as file names and samples."""
    texts = {"name": lines([name]), "tags": lines(tags), "contents": contents}
    own = {"object": object_id, "kind": table.name, "project": project}
    append(connection, search_texts, own | texts)


def extend(connection: Connection, object_id: str, text: str) -> None:
    connection.execute(_EXTEND, {"own": object_id, "more": lines([text])})


def rename(connection: Connection, object_id: str, name: str | None, tags: Sequence[str]) -> None:
    connection.execute(_UPDATE, {"own": object_id, "name": lines([name]), "tags": lines(tags)})


def remove(connection: Connection, object_id: str) -> None:
    connection.execute(search_texts.delete().where(search_texts.c.object == object_id))


def conditions(table: Table, project: str, search: Search) -> list[ColumnElement[bool]]:
    """What a row of `table` must meet."""
    wanted = []
    if search.created_after is not None:
        wanted.append(table.c.created_at >= search.created_after)
    if search.created_before is not None:
        wanted.append(table.c.created_at < search.created_before)
    if search.tags:
        tagged = [_has(search_texts.c.tags, lines([tag])) for tag in search.tags]
        wanted.append(_texts_of(table.c.id).where(*tagged))
    if words := fold(search.words or ""):
        wanted.append(_matches(table, project, words))
    return wanted


def _matches(table: Table, project: str, words: str) -> ColumnElement[bool]:
    """A job or model is also found by its dataset, and a model by its aliases."""
    texts = (search_texts.c.name, search_texts.c.tags, search_texts.c.contents)
    holds = or_(search_texts.c.object == words, *(_has(each, words) for each in texts))
    ways: list[ColumnElement[bool]] = [_texts_of(table.c.id).where(holds)]
    if table in (jobs, models):
        ways.append(_texts_of(table.c.dataset).where(holds))
    if table is models:
        named = select(aliases.c.model).where(aliases.c.project == project)
        ways.append(table.c.id.in_(named.where(_has(func.lower(aliases.c.name), words))))
    return or_(*ways)


def _texts_of(object_id: ColumnElement[str]) -> Exists:
    """Asked row by row, newest first, so that a search ends as soon as its page is full."""
    return exists().where(search_texts.c.object == object_id)


def _has(column: ColumnElement[str], part: str) -> ColumnElement[bool]:
    return Position(column, literal(part, UserText)) > 0
