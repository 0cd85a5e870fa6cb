"""What the lists of datasets, jobs and models share: a search, and names and tags."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic import BeforeValidator
from sqlalchemy import Table

from foldlight_api.guard import Access
from foldlight_api.responses import Json
from foldlight_services import naming
from foldlight_services.database import Database
from foldlight_services.naming import Naming, Tag
from foldlight_services.objects import Document
from foldlight_services.search import Search

_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$")


def _iso(text: str) -> datetime:
    """Pydantic by itself would take 2027 for seconds since 1970."""
    try:
        # In a URL that is typed by hand, the zone's plus arrives as a space.
        moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+\2", text))
    except ValueError:
        raise ValueError("give a date such as 2027-01-31, or 2027-01-31T08:00:00Z") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


Moment = Annotated[
    Annotated[datetime, BeforeValidator(_iso)] | None,
    Query(description="A date or a time, in UTC unless it names a zone."),
]


async def _search(
    q: Annotated[
        str | None, Query(max_length=500, description="Part of a name, tag, file name or sample.")
    ] = None,
    tag: Annotated[list[Tag] | None, Query(max_length=20, description="All of these.")] = None,
    created_after: Moment = None,
    created_before: Moment = None,
) -> Search:
    after, before = (
        None if each is None else each.timestamp() for each in (created_after, created_before)
    )
    return Search(q, tag or (), after, before)


Searched = Annotated[Search, Depends(_search)]


def renamed(
    access: Access,
    table: Table,
    object_id: str,
    change: Naming,
    get: Callable[[Database, str, str], Document],
) -> Response:
    """Answers with the object, or with no content to a key that may not read."""
    database = access.service.database
    naming.change(database, access.caller, table, object_id, change)
    if "read" not in access.caller.scopes:
        return Response(status_code=204)
    return Json(get(database, access.caller.project, object_id))


RENAMED: dict[int | str, Document] = {204: {"description": "Done, by a key that may not read."}}
