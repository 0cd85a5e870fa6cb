"""Commands that list what the service holds."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

from typer import Option

from foldlight_client.commands.options import AsJson, Connection
from foldlight_client.errors import FoldlightError
from foldlight_client.shapes import Row, Search

Limit = Annotated[int, Option(min=0, help="The newest so many; 0 lists them all.")]
_DEFAULT_LIMIT = 50


@dataclass(frozen=True)
class Finding:
    search: Annotated[
        str | None, Option("--search", "-q", help="Part of a name, tag, file name or sample.")
    ] = None
    tag: Annotated[list[str] | None, Option(help="Only those with this tag. Repeatable.")] = None
    since: Annotated[
        str | None, Option(metavar="DATE", help="Made on or after 2027-01-31, say.")
    ] = None
    before: Annotated[str | None, Option(metavar="DATE", help="Made before this date.")] = None

    def arguments(self) -> Search:
        return Search(
            q=self.search,
            tags=self.tag,
            created_after=_zoned(self.since),
            created_before=_zoned(self.before),
        )


def datasets(
    finding: Finding,
    connection: Connection,
    name: Annotated[str | None, Option(help="Only those of this name.")] = None,
    limit: Limit = _DEFAULT_LIMIT,
    as_json: AsJson = False,
) -> None:
    """List datasets."""
    from foldlight_client.commands.terminal import describe_axes

    def columns(dataset: Any) -> Row:
        sizes = _pick(dataset, "name", "n_spectra", "n_points") | {"axis": describe_axes(dataset)}
        return sizes | _pick(dataset, "tags", "corrected_by")

    with connection.open() as client:
        _print(client.datasets(name, **finding.arguments()), columns, limit, as_json)


def jobs(
    finding: Finding,
    connection: Connection,
    status: Annotated[
        str | None, Option(help="accepted, running, successful, failed or dismissed.")
    ] = None,
    analysis: Annotated[str | None, Option(help="Only those of this analysis.")] = None,
    dataset: Annotated[str | None, Option(help="Only those on this dataset.")] = None,
    limit: Limit = _DEFAULT_LIMIT,
    as_json: AsJson = False,
) -> None:
    """List jobs."""
    with connection.open() as client:
        found = client.jobs(status, analysis, dataset, **finding.arguments())
        shown = ("name", "analysis", "status", "dataset_name", "tags", "verdict")
        _print(found, lambda job: _pick(job, *shown), limit, as_json)


def models(
    finding: Finding, connection: Connection, limit: Limit = _DEFAULT_LIMIT, as_json: AsJson = False
) -> None:
    """List stored models."""

    def columns(model: Any) -> Row:
        score = model["score"] and f"{model['score']['metric']} {model['score']['value']:.3g}"
        return (
            _pick(model, "name", "kind", "aliases", "target")
            | {"held out": score}
            | _pick(model, "tags")
        )

    with connection.open() as client:
        _print(client.models(**finding.arguments()), columns, limit, as_json)


def aliases(connection: Connection, as_json: AsJson = False) -> None:
    """List aliases, and where they point."""
    from foldlight_client.commands import terminal

    with connection.open() as client:
        found: list[Any] = list(client.aliases())
    if as_json:
        terminal.print_json(found)
        return
    moved = [_local_time(each["history"][0]["at"]) for each in found]
    terminal.print_table(
        [_pick(a, "name", "model") | {"since": b} for a, b in zip(found, moved, strict=True)]
    )


def events(
    connection: Connection,
    after: Annotated[
        str | None, Option(help="An event's id, or 'now'. Default: the start.")
    ] = None,
    type_: Annotated[
        list[str] | None, Option("--type", help="Only these, such as job.ended. Repeatable.")
    ] = None,
    follow: Annotated[bool, Option("--follow", help="Go on, and wait for more.")] = False,
) -> None:
    """Print what has happened in the project, oldest first, as a line of JSON each."""
    with connection.open() as client:
        for event in client.events(after, types=type_ or (), follow=follow):
            print(json.dumps(event), flush=True)


def analyses(connection: Connection, as_json: AsJson = False) -> None:
    """List what a job can run. With --json: every step, model and schema too."""
    from foldlight_client.commands import terminal

    with connection.open() as client:
        catalogue = client.catalogue()
    if as_json:
        terminal.print_json(catalogue)
        return
    terminal.print_definitions(
        {
            each["name"]: " ".join(each["description"].split("\n\n")[0].split())
            for each in catalogue["analyses"]
        }
    )


def _pick(item: Row, *names: str) -> Row:
    return {name: item[name] for name in names}


def _print(items: Iterable[Any], columns: Callable[[Any], Row], limit: int, as_json: bool) -> None:
    from foldlight_client.commands import terminal

    found = list(islice(items, limit + 1 if limit else None))
    shown = found[: limit or None]
    if as_json:
        terminal.print_json(shown)
    else:
        rows = [{"id": each["id"], **columns(each)} for each in shown]
        # A verdict is long, and a narrow terminal leaves out the last columns.
        for row, each in zip(rows, shown, strict=True):
            row |= {"created": _local_time(each["created_at"])}
            row["verdict"] = row.pop("verdict", None)
        filled = {name for row in rows for name, value in row.items() if value not in (None, [])}
        terminal.print_table(
            [{k: v for k, v in row.items() if k in filled} for row in rows], prose="verdict"
        )
    if len(found) > len(shown):
        terminal.tell(f"These are the newest {limit}; --limit 0 lists them all.", style="dim")


def _local_time(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def _zoned(text: str | None) -> str | None:
    """A date means the day as it is here, which is how the lists show it."""
    try:
        return text and datetime.fromisoformat(text).astimezone().isoformat()
    except ValueError as error:
        raise FoldlightError(f"{text!r} is not a date such as 2027-01-31.") from error
