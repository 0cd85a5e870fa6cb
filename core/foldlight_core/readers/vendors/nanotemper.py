"""NanoTemper's exports: Prometheus, Prometheus Panta and Tycho.

All have a column for each capillary, signal and ramp, after a temperature column that several may
share. They differ in where they name these: in the worksheet's name, the header, or rows above it.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError
from foldlight_core.data import units
from foldlight_core.data.spectra import Spectra, column_key
from foldlight_core.readers.adjust import choose_parts, name_key, wanted_parts
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables import channels
from foldlight_core.readers.tables.by_row import metadata
from foldlight_core.readers.tables.cells import clean_text, is_text, to_numbers, typed_column
from foldlight_core.readers.tables.channels import Heading, filled_forward, read_heading
from foldlight_core.readers.tables.curves import Curve, tidy
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.located import padded
from foldlight_core.readers.tables.worksheets import Rows, Workbook, cell_text

_CHANNELS = ("ratio", "330nm", "350nm", "scattering")
_SIGNAL_SHEET = re.compile(rf"({'|'.join(_CHANNELS)})(?:\((unfolding|refolding)\))?")
_ALL_SIGNALS_SHEET = re.compile(r"dataexport|melting-?scan|profiles_raw")
_CAPILLARY = re.compile(r"(?i)\bcap(?:illary)?\.? ?#? ?(\d+)(?: ?[(（](.*)[)）])?")
_MOST_HEADER_ROWS = 12

_Column = tuple[Heading, Curve, str]
"""A curve, with its capillary as the heading's sample, and the name that the user gave that."""


def is_export(book: Workbook) -> bool:
    sheets = _signal_sheets(book)
    if not sheets or (_SIGNAL_SHEET.fullmatch(name_key(sheets[0])) and _overview_sheet(book)):
        return bool(sheets)
    top = (str(cell) for row in book.rows(sheets[0])[:_MOST_HEADER_ROWS] for cell in row)
    return any(re.search(r"(?i)capillary|for cap\b", cell) for cell in top)


def read_workbook(book: Workbook, options: ReadOptions, limits: Limits) -> list[Spectra]:
    sheets = _signal_sheets(book)
    if set(wanted_parts(options)) <= set(sheets):
        options = options.model_copy(update={"part": None})
    columns = [column for sheet in sheets for column in _sheet_columns(book.rows(sheet), sheet)]
    overview = _overview_sheet(book)
    rows = book.rows(overview) if overview else []
    parts = _ramps(columns, [[cell_text(c).strip() for c in row] for row in rows], options, limits)
    return [parts[index] for index in choose_parts([part.name for part in parts], options)]


def read_grid(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """One worksheet, saved as text."""
    heads = _heads(
        [list(map(clean_text, grid.row(row))) for row in range(min(len(grid), _MOST_HEADER_ROWS))]
    )
    rows = np.arange(len(heads), len(grid))
    first = padded(grid.row(len(heads)) if len(rows) else [], len(heads[-1]))
    names = [" ".join(cells) for cells in zip(*heads, strict=True)]
    remarks = [
        column
        for column, name in enumerate(names)
        if is_text(first[column]) and not re.search(r"(?i)cap|\[|temp|\d", name)
    ]
    numbers = grid.read(rows, len(names), limits, remarks, options.decimal, heads[-1]).numbers
    heads = [["" if n in remarks else cell for n, cell in enumerate(row)] for row in heads]
    columns = _columns(heads, None, lambda c: numbers[:, c], lambda n: grid.line(int(rows[n])))
    return _ramps(list(columns), [], options, limits)


def _overview_sheet(book: Workbook) -> str | None:
    return next((name for name in book.names if column_key(name) in ("overview", "results")), None)


def _signal_sheets(book: Workbook) -> list[str]:
    """Derivatives and smoothed curves hold nothing that the signals do not."""
    single = {name: m for name in book.names if (m := _SIGNAL_SHEET.fullmatch(name_key(name)))}
    ordered = sorted(single, key=lambda name: _CHANNELS.index(single[name][1]))
    named = [name for name in book.names if _ALL_SIGNALS_SHEET.fullmatch(name_key(name))]
    # Beside an overview, the only other worksheet may have been renamed.
    others = [name for name in book.names if column_key(name) != "overview"]
    if ordered or named or not len(others) == 1 < len(book.names):
        return ordered or named
    header = (str(cell) for row in book.rows(others[0])[:1] for cell in row)
    return others if any("for Cap" in cell for cell in header) else []


def _heads(rows: Sequence[list[str]]) -> list[list[str]]:
    """The rows down to the one that names the temperature, all as wide as that one."""
    for index, row in enumerate(rows):
        if any(units.read_label(cell).quantity == "temperature" for cell in row):
            width = max(map(len, rows[: index + 2]))
            return [padded(each, width) for each in rows[: index + 1]]
    raise FileError("It lacks the header that names its temperatures and signals.")


def _sheet_columns(rows: Rows, sheet: str) -> list[_Column]:
    try:
        heads = _heads([[cell_text(c).strip() for c in row] for row in rows[:_MOST_HEADER_ROWS]])
        start, cells = len(heads), list(zip(*rows[len(heads) :], strict=True))
        if not cells:
            raise FileError("It has no readings.")
        match = _SIGNAL_SHEET.fullmatch(name_key(sheet))
        stated = Heading("", match[1], match[2] == "refolding") if match else None
        return list(
            _columns(
                heads,
                stated,
                lambda column: _numbers(cells[column], start, column),
                lambda point: f"row {start + point + 1}",
            )
        )
    except FileError as error:
        raise FileError(f"Worksheet {sheet!r}: {error}") from error


def _labelled_row(heads: list[list[str]], label: str) -> list[str] | None:
    """The row above the header that begins with a label such as `Capillary:`."""
    starts = (row for row in heads[:-1] if label in (column_key(c).rstrip(":") for c in row[:4]))
    return next(starts, None)


def _columns(
    heads: list[list[str]],
    stated: Heading | None,
    numbers: Callable[[int], Floats],
    place: Callable[[int], str],
) -> Iterator[_Column]:
    header = heads[-1]
    numbered, named = _labelled_row(heads, "capillary"), _labelled_row(heads, "sample id")
    signals = filled_forward(_labelled_row(heads, "signal") or [])
    above = next((row for row in heads[:-1] if any(map(_CAPILLARY.match, row))), None)
    tops = numbered or filled_forward(above or header)
    # Tycho's header has the names that were typed, which may be `Temp` or `Urea (M)`.
    labels = [
        units.Label() if signals and top.isdigit() else units.read_label(cell)
        for top, cell in zip(tops, header, strict=True)
    ]
    readings = [
        column
        for column, label in enumerate(labels)
        if not label.quantity and (numbered or header)[column]
    ]
    # A merged cell has its text in one column only, so such columns cannot be moved.
    movable = not signals and all(above[column] for column in readings if above)
    thermometers = _thermometers(labels, readings, tops, movable)
    temperatures = {
        column: units.to_celsius(numbers(column), labels[column].unit)
        for column in set(thermometers.values())
    }
    for column in readings:
        cell, match = header[column], _CAPILLARY.search(tops[column])
        signal = stated or read_heading(signals[column] if signals else cell)
        if column not in thermometers:
            if signal.channel and (match or above):
                raise FileError(
                    f"Column {column + 1} ({cell!r}) has no temperatures before it. Keep the "
                    "columns in the order that the instrument wrote them."
                )
            continue
        at = temperatures[thermometers[column]]
        if signal.channel.endswith("derivative") or np.isnan(at).all():
            continue
        # Tycho has the signal above the header, and the names in it.
        name = named[column] if named else cell if signals else match[2] if match and above else ""
        channel = signal.channel or _CAPILLARY.sub("", signal.sample).strip().casefold()
        cooling = signal.cooling or bool(channels.COOLING.search(header[thermometers[column]]))
        heading = Heading(match[1] if match else tops[column], channel, cooling)
        yield heading, tidy(at, numbers(column)[None], "temperature", place), name or ""


def _thermometers(
    labels: list[units.Label], readings: list[int], tops: list[str], movable: bool
) -> dict[int, int]:
    """Each reading's column of temperatures: the last before it, as the instrument writes them.

    If the columns are `movable`, it is one of the same capillary, and may follow the reading.
    """

    def capillary(column: int) -> str | None:
        return match[1] if movable and (match := _CAPILLARY.search(tops[column])) else None

    every = [column for column, label in enumerate(labels) if label.quantity == "temperature"]
    own: dict[str | None, list[int]] = {}
    for column in every:
        own.setdefault(capillary(column), []).append(column)
    if not every or not readings:
        return {}
    reversed_order = movable and readings[0] < every[0] and readings[-1] < every[-1]
    found = {}
    for column in readings:
        candidates = own.get(capillary(column), every)
        index = bisect(candidates, column) - (0 if reversed_order else 1)
        if len(candidates) == 1 and capillary(column):
            found[column] = candidates[0]
        elif 0 <= index < len(candidates):
            found[column] = candidates[index]
    return found


def _numbers(cells: tuple[object, ...], start: int, column: int) -> Floats:
    numbers = np.array([cell if type(cell) is float else np.nan for cell in cells])
    typed = np.array([n for n in np.flatnonzero(np.isnan(numbers)) if cells[n] != ""], np.int64)
    if len(typed):
        numbers[typed], words = to_numbers(pl.Series([cell_text(cells[n]) for n in typed]), ".")
        if len(words):
            row = int(typed[words[0]])
            raise FileError(
                f"On row {start + row + 1}, column {column + 1} holds "
                f"{cell_text(cells[row])[:40]!r}, which is not a number."
            )
    return numbers


def _ramps(
    columns: list[_Column], overview: list[list[str]], options: ReadOptions, limits: Limits
) -> list[Spectra]:
    """The run with its cooling as channels; or, for `part` to choose from, each ramp alone."""
    if not columns:
        raise FileError("It has no readings.")
    if options.part is None:
        return [_run(columns, overview, limits)]
    ramps = {
        name: [column for column in columns if column[0].cooling == (name == "refolding")]
        for name in ("unfolding", "refolding")
    }
    return [replace(_run(own, overview, limits), name=name) for name, own in ramps.items() if own]


def _run(columns: list[_Column], overview: list[list[str]], limits: Limits) -> Spectra:
    in_order = sorted(columns, key=lambda column: (len(column[0].sample), column[0].sample))
    curves = [(heading, curve) for heading, curve, _ in in_order]
    run = channels.assemble(curves, "C", limits, technique="fluorescence")
    readings = {run.channel or "": run.values, **run.channels}
    for ramp in ("", " refolding"):
        if f"ratio{ramp}" not in readings and {f"330nm{ramp}", f"350nm{ramp}"} <= readings.keys():
            with np.errstate(all="ignore"):
                ratio = readings[f"350nm{ramp}"] / readings[f"330nm{ramp}"]
            readings[f"ratio{ramp}"] = np.where(np.isinf(ratio), np.nan, ratio)
    main = channels.main_channel(list(readings))
    names = {heading.sample: name for heading, _, name in columns if name}
    return replace(
        run,
        values=readings.pop(main),
        channel=main,
        channels=readings,
        meta=_described({each: names.get(each, "") for each in run.samples}, overview),
        acquisition={"instrument": "NanoTemper", "assay": "intrinsic"},
    )


def _described(samples: dict[str, str], rows: list[list[str]]) -> pl.DataFrame:
    """The capillaries' names, with the instrument's results and any columns that a user added."""
    keys = (
        (top, column)
        for top, row in enumerate(rows)
        for column, cell in enumerate(row)
        if column_key(cell) in ("capillary", "#")
    )
    columns: dict[str, list[str]] = {}
    if found := next(keys, None):
        top, key = found
        listed = {row[key]: row for row in reversed(rows[top + 1 :])}
        for column, name in enumerate(rows[top]):
            if name and column != key:
                columns[name] = [listed[each][column] if each in listed else "" for each in samples]
    naming = ("sample id", "sample", "capillary label")
    ids = next((name for name in columns if column_key(name) in naming), "")
    listed_names = columns.pop(ids, [""] * len(samples))
    names = [a or b or each for a, (each, b) in zip(listed_names, samples.items(), strict=True)]
    columns = {"sample": names, "capillary": list(samples), **columns}
    return metadata([typed_column(name, cells, ".") for name, cells in columns.items()])
