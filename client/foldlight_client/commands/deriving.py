"""Commands that make a dataset from stored ones."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from foldlight_client.commands.options import (
    AsJson,
    Connection,
    Exclude,
    Reading,
    Tags,
    Where,
    add_conditions,
    load_spec,
    pairs,
)
from foldlight_client.errors import FoldlightError
from foldlight_client.shapes import SUPERSEDED, Dataset

if TYPE_CHECKING:
    from foldlight_client.client import Client

Reason = Annotated[str | None, Option(help="Why, for whoever finds the dataset later.")]


@dataclass(frozen=True)
class Changes:
    set_: Annotated[
        list[str] | None,
        Option("--set", help="COLUMN=VALUE, for the rows of --on or else for all. Repeatable."),
    ] = None
    on: Annotated[
        list[str] | None, Option(help="The rows that --set changes, written as for --where.")
    ] = None
    where: Where = None
    exclude: Exclude = None
    spec: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A request, as JSON or TOML; options add to it."),
    ] = None
    resample: Annotated[
        bool, Option("--resample", help="Interpolate datasets whose axes differ.")
    ] = False

    def build(self) -> dict[str, Any]:
        request = load_spec(self.spec) if self.spec else {}
        if self.on and not self.set_:
            raise FoldlightError("--on picks the rows for --set. To keep rows, use --where.")
        if self.set_ and self.where and not self.on:
            raise FoldlightError(
                "--where drops the other rows. Say which rows --set changes with --on."
            )
        if self.set_:
            values = {column: _cell(text) for column, text in pairs("--set", self.set_)}
            rows = add_conditions({}, "--on", self.on or [])
            request["set"] = [*request.get("set", []), {"where": rows, "values": values}]
        for name, given in (("where", self.where), ("exclude", self.exclude)):
            if given:
                request[name] = add_conditions(request.get(name, {}), f"--{name}", given)
        return request | {"resample": True} if self.resample else request


def derive(
    changes: Changes,
    connection: Connection,
    parents: Annotated[
        list[str] | None, Argument(metavar="DATASET...", help="The datasets to join, in order.")
    ] = None,
    from_tag: Annotated[
        str | None, Option(help="Also join every dataset with this tag, oldest first.")
    ] = None,
    sheet: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Values for some rows or for all.")
    ] = None,
    name: Annotated[str | None, Option(help="A name for the new dataset.")] = None,
    tag: Tags = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Join datasets, correct values or drop rows, and print the new dataset's id."""
    request = changes.build()
    labels = {"name": name, "tags": tag, "reason": reason}
    request |= {key: value for key, value in labels.items() if value is not None}
    with connection.open() as client:
        named = [*request.pop("from", []), *(parents or [])]
        tagged = _tagged(client, from_tag, named) if from_tag else []
        if not (ids := named + [each for each in tagged if each not in named]):
            raise FoldlightError("Name the datasets to derive from, or give --from-tag.")
        _print(client.derive(*ids, sheet=sheet, **request), as_json)


def reread(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A dataset's id.")],
    reading: Reading,
    connection: Connection,
    tag: Tags = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Read a dataset's stored files again, with other options or another sheet."""
    with connection.open() as client:
        _print(client.reread(dataset, reason=reason, tags=tag, **reading.arguments()), as_json)


def _tagged(client: "Client", tag: str, named: list[str]) -> list[str]:
    """Oldest first. A correction that has the tag takes the place of what it corrects."""
    from foldlight_client.commands import terminal

    tagged = client.datasets(tags=[tag])
    found = {each["id"]: each for each in tagged if SUPERSEDED not in each["tags"]}
    if not found:
        raise FoldlightError(f"No dataset has the tag {tag!r}.")
    fetch = cache(client.dataset)
    kept = []
    for ref, dataset in reversed(found.items()):
        # A join may correct its parts too, but it cannot stand in for one of them.
        corrections = [each for each in dataset["corrected_by"] if fetch(each)["parents"] == [ref]]
        children = [each for each in dataset["children"] if each in found]
        if len(children) == 1 and children[0] in corrections:
            terminal.tell(f"Left out {ref}, which {children[0]} corrects.")
            continue
        if children:
            raise FoldlightError(
                f"Both {ref} and {children[0]}, which was made from it, have the tag {tag!r}, so "
                "spectra would count twice. Take it off one with `edit --untag`."
            )
        if corrections and ref not in named:
            raise FoldlightError(
                f"{ref} has been corrected, but its correction {corrections[-1]} lacks the tag "
                f"{tag!r}. Give it the tag with `edit --tag`, or name {ref} to join it as it is."
            )
        terminal.warn_if_corrected(dataset)
        kept.append(ref)
    return kept


def _cell(text: str) -> Any:
    """A number only if that keeps its spelling, so that 007 and 1.10 stay as they were typed."""
    try:
        value = json.loads(text)
        same = json.dumps(value, allow_nan=False) == text
    except ValueError:
        return text or None
    return value if same and isinstance(value, int | float) else text


def _print(dataset: Dataset, as_json: bool) -> None:
    from foldlight_client.commands import terminal

    if as_json:
        terminal.print_json(dataset)
        return
    terminal.tell(f"{terminal.describe_dataset(dataset)}; columns: {', '.join(dataset['columns'])}")
    for line in terminal.describe_changes(dataset):
        terminal.tell(line)
    terminal.print_notes(dataset["notes"])
    terminal.say(dataset["id"])
