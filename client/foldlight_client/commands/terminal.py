"""Answers go to standard output; progress, notes and errors go to standard error."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich.cells import cell_len, set_cell_size

from foldlight_client.predictions import flat_rows
from foldlight_client.shapes import Dataset, Predictions, Result

PREVIEW_ROWS = 12
_MAIN_TABLES = 3
_LONGEST_LIST = 12
_SHORTEST_PROSE = 15
_UNLIMITED_WIDTH = 10_000
_GAP = "  "
_TOO_WIDE = ("probabilities", "meta", "curve")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Users' text stays text: it carries none of a terminal's escape codes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str, style: str = "") -> None:
    _write(sys.stdout, plain(text), style)


def tell(text: str, style: str = "") -> None:
    _write(sys.stderr, plain(text), style)


def _write(stream: TextIO, text: str, style: str = "") -> None:
    # On Windows, output that goes to a file has a code page without Δ or ⁻¹.
    encoding = stream.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    if style and stream.isatty():
        from rich.console import Console
        from rich.text import Text

        Console(file=stream).print(Text(text, style), soft_wrap=True)
    else:
        print(text, file=stream, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def cell(value: Any) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:#.4g}"
        case list() if len(value) > _LONGEST_LIST:
            return f"({len(value):,} values)"
        case list():
            return ", ".join(map(cell, value))
        case dict():
            return "; ".join(f"{name}: {cell(each)}" for name, each in value.items())
    return str(value)


def print_table(rows: Sequence[Mapping[str, Any]], prose: str | None = None) -> None:
    """A value is never cut short: the last columns are left out where a terminal is too narrow.

    Only the column that holds `prose` is cut to fit. Rich's tables take seconds for a thousand
    rows, so the cells are padded here.
    """
    if not rows:
        tell("Nothing to list.", style="dim")
        return
    room = _width()
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns: list[list[str]] = []
    for name in names:
        texts = [plain(name), *(plain(cell(row.get(name))) for row in rows)]
        if name == prose and room > _SHORTEST_PROSE:
            texts = [_cut(text, room) for text in texts]
        widths = list(map(cell_len, texts))
        widest = max(widths)
        if widest > room and columns:
            break
        room -= widest + len(_GAP)
        numeric = any(type(row.get(name)) in (int, float) for row in rows)
        gaps = (" " * (widest - width) for width in widths)
        columns.append([b + a if numeric else a + b for a, b in zip(texts, gaps, strict=True)])
    header, *lines = (_GAP.join(texts) for texts in zip(*columns, strict=True))
    _write(sys.stdout, header.rstrip(), style="bold")
    _write(sys.stdout, "\n".join(["-" * cell_len(header), *map(str.rstrip, lines)]))
    if hidden := names[len(columns) :]:
        tell(f"No room for {', '.join(hidden)}; --json has every column.", style="dim")


def print_definitions(definitions: Mapping[str, str]) -> None:
    indent = max(map(len, definitions)) + len(_GAP)
    for name, text in definitions.items():
        line = name.ljust(indent) + text
        for part in textwrap.wrap(line, max(_width(), 2 * indent), subsequent_indent=" " * indent):
            say(part)


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED_WIDTH


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        tell(f"Note: {note}", style="yellow")


def describe_axes(dataset: Dataset) -> str:
    return " × ".join(
        f"{axis['min']:g} to {axis['max']:g} {axis['unit'] or ''}".strip()
        for axis in dataset["axes"]
    )


def describe_dataset(dataset: Dataset) -> str:
    count = "1 spectrum" if dataset["n_spectra"] == 1 else f"{dataset['n_spectra']:,} spectra"
    return f"{count} of {dataset['n_points']:,} points, {describe_axes(dataset)}"


def describe_changes(dataset: Dataset) -> Iterator[str]:
    origin = dataset["origin"] or {}
    for change in origin.get("changes", []):
        rows = "1 row" if change["n_rows"] == 1 else f"{change['n_rows']:,} rows"
        yield f"{'Added' if change['added'] else 'Changed'} {change['column']} in {rows}."
        for each in change["cells"]:
            ends = ("blank" if each[end] is None else each[end] for end in ("before", "after"))
            yield "  {}: {} → {}".format(each["sample"], *ends)
    if origin.get("n_dropped"):
        yield f"Dropped {origin['n_dropped']:,} of the spectra."


def warn_if_corrected(dataset: Dataset) -> None:
    if newer := dataset["corrected_by"]:
        print_notes([f"Dataset {dataset['id']} has been corrected; see {newer[-1]}."])


def print_result(result: Result) -> None:
    say(result["verdict"], style="bold")
    print_notes(result["notes"])
    for name, value in result["summary"].items():
        say(f"  {name}: {cell(value) or cell(None)}")
    filled = [(name, rows) for name, rows in result["tables"].items() if rows]
    for name, rows in filled[:_MAIN_TABLES]:
        print()
        cut = f" (the first {PREVIEW_ROWS} of {len(rows):,} rows)"
        say(name + (cut if len(rows) > PREVIEW_ROWS else ""), style="bold")
        head = rows[:PREVIEW_ROWS]
        is_predicted = name == "predictions" and "in_domain" in head[0]
        print_table(flat_rows(head, _TOO_WIDE) if is_predicted else head)
    print()
    if names := [name for name, link in result["links"].items() if not link.get("internal")]:
        tell(f"--tables DIR saves every table in full: {', '.join(names)}.", style="dim")
    if result["model"]:
        say(f"Model {result['model']}")
    if result["dataset"]:
        say(f"New dataset {result['dataset']}")


def print_predictions(answer: Predictions) -> None:
    print_table(flat_rows(answer["predictions"], _TOO_WIDE))
    print_notes(answer["notes"])
    rows = answer["predictions"]
    if outside := sum(not row["in_domain"] for row in rows):
        count = f"{outside:,} of {len(rows):,}"
        tell(f"Outside the model's domain, and not to be trusted: {count}.", style="yellow")
