"""Tables whose header is an axis: a spectrum a row, or one 2D spectrum."""

import re
from bisect import bisect
from collections.abc import Sequence

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError
from foldlight_core.data import units
from foldlight_core.data.spectra import Axis, Spectra, column_key
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.instrument import runs_one_way
from foldlight_core.readers.tables.cells import (
    Mark,
    any_number,
    is_missing,
    is_name_column,
    is_number,
    typed_column,
    unguarded,
)
from foldlight_core.readers.tables.curves import tidy
from foldlight_core.readers.tables.grid import ParsedRows
from foldlight_core.readers.tables.headers import (
    Positions,
    header_numbers,
    is_counting,
    is_even,
)
from foldlight_core.readers.tables.located import LocatedTable

_PUMP_AND_PROBE = re.compile(r"(-?\d+\.?\d*)/(-?\d+\.?\d*) ?(\S*)")
_LIKE_A_NUMBER = re.compile(r"[lI]?\d[\dOolI]*(?:[.,][\dOolI]+)?")
NOT_A_POINT = " (column)"
"""Ends the header of metadata whose name is like a position, in Foldlight's own CSV."""
AS_TEXT = " (text)"
"""Likewise, for text that would otherwise be read as numbers."""
_FEWEST_POINTS = 8
"""On a shorter axis, a spectrum may equal the positions by chance."""
_LOOKALIKES = str.maketrans("OolI", "0011")


def read_rows(
    table: LocatedTable, positions: Positions, options: ReadOptions, limits: Limits
) -> Spectra:
    others = _other_columns(table, positions)
    parsed = table.read(others, options, limits, by_row=True)
    axis = _axis(table, positions, parsed)
    _refuse_second_header(table, parsed, axis)
    values = parsed.numbers
    if options.layout is None:
        _refuse_readings_as_header(table, axis.values, values[0])
    names = _names_above(table, positions) or table.header
    if names is not table.header:
        axis = Axis(axis.values, axis.unit or table.label(positions.columns[0] - 1).unit)
    columns = {column: parsed.texts[column].alias(names[column]) for column in others}
    corner = units.corner_label(table.name(0))
    if 0 in columns and corner.is_axis and (table.holds_text(0) or corner.is_spectral):
        # A table that was transposed keeps its axis's name in the corner.
        axis = Axis(axis.values, axis.unit or units.temperature_unit(corner, axis.values))
        if "sample" not in map(column_key, table.header):
            columns[0] = columns[0].alias("sample")
    notes: tuple[str, ...] = ()
    steps = np.diff(axis.values)
    if 0 < 2 * np.count_nonzero(steps == 0) < len(steps) and (
        (steps >= 0).all() or (steps <= 0).all()
    ):
        line = table.grid.line(int(table.rows[0]) - 1)
        curve = tidy(axis.values, values, None, lambda point: line)
        axis, values, notes = Axis(curve.positions, axis.unit), curve.values, curve.notes
    meta = _row_metadata(table, list(columns.values()), parsed)
    return Spectra.build(values, axis, meta=meta, y_unit=positions.y_unit, notes=notes)


def _names_above(table: LocatedTable, positions: Positions) -> list[str] | None:
    """A plate reader names its first columns in one row, and gives the axis in the next.

    That row has only the axis's name before its positions.
    """
    first = positions.columns[0]
    if first < 2 or any(table.header[: first - 1]) or not table.label(first - 1).is_axis:
        return None
    return next((row for row in table.other_headers if all(row[:first])), None)


def read_flattened(table: LocatedTable, options: ReadOptions, limits: Limits) -> Spectra | None:
    """2D spectra a row, under headers such as `1600/1610 cm-1`; None for any other table."""
    pairs = {
        column: match
        for column, name in enumerate(table.header)
        if "/" in name
        and not name.endswith((NOT_A_POINT, AS_TEXT))
        and (match := _PUMP_AND_PROBE.fullmatch(name))
    }
    points = np.array([(float(match[1]), float(match[2])) for match in pairs.values()])
    axes = [np.unique(each) for each in points.T]
    if len(pairs) < 4 or not len(axes[0]) * len(axes[1]) == len(np.unique(points, axis=0)) == len(
        pairs
    ):
        return None
    others = [column for column in range(table.width) if column not in pairs]
    parsed = table.read(others, options, limits, by_row=True)
    unit = units.x_unit(next(iter(pairs.values()))[3])
    columns = [parsed.texts[column].alias(table.name(column)) for column in others]
    return Spectra.build(
        parsed.numbers[:, np.lexsort(points.T[::-1])],
        *(Axis(values, unit) for values in axes),
        meta=_row_metadata(table, columns, parsed),
        technique="2dir",
    )


def read_matrix(
    table: LocatedTable, probe: Positions, options: ReadOptions, limits: Limits
) -> Spectra:
    """Pump runs down and probe across, unless the corner names probe first."""
    if probe.columns[:1] == [0]:
        probe = Positions(probe.columns[1:], probe.texts[1:], probe.unit)
    if _other_columns(table, probe) != [0]:
        raise FileError("A matrix needs one axis in its first row and one in its first column.")
    parsed = table.read((), options, limits)
    across = _axis(table, probe, parsed)
    curve = tidy(
        parsed.numbers[:, 0],
        parsed.numbers[:, 1:].T,
        quantity=None,
        place=lambda row: table.grid.line(int(parsed.rows[row])),
    )
    unit = across.unit or "cm-1"
    axes, values = [Axis(curve.positions, unit), Axis(across.values, unit)], curve.values.T
    corner = table.name(0).casefold()
    if re.match(r"\W*(probe|[ωwν]_?3)", corner):
        axes, values = axes[::-1], values.T
    note = "The matrix was read with pump down its first column and probe along its first row."
    notes = () if re.search("pump|probe|[13]", corner.replace("-1", "")) else (note,)
    return Spectra.build(values.ravel(), *axes, technique="2dir", notes=notes)


def metadata(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """The columns, with `sample` copied from one such as `Well` if there is none."""
    seen: dict[str, str] = {}
    for column in columns:
        if column_key(column.name) in seen:
            raise FileError(f"Two columns are called {column.name!r}.")
        seen[column_key(column.name)] = column.name
    if "well" not in seen and {"well row", "well col"} <= seen.keys():
        by_key = {column_key(each.name): each.cast(pl.String) for each in columns}
        # Rows that are numbered would give the wells 1/11 and 11/1 one name.
        if by_key["well row"].str.contains(r"^[A-Za-z]+$").all():
            columns = [*columns, (by_key["well row"] + by_key["well col"]).alias("well")]
    naming = [
        each for each in columns if is_name_column(each.name) and column_key(each.name) != "id"
    ]
    if "sample" in seen or not naming:
        return pl.DataFrame(list(columns))
    best = max(
        naming, key=lambda each: ("sample" in column_key(each.name), each.dtype == pl.String)
    )
    return pl.DataFrame([best.cast(pl.String).alias("sample"), *columns])


def _row_metadata(
    table: LocatedTable, columns: list[pl.Series], parsed: ParsedRows
) -> pl.DataFrame:
    named = _named_blanks([each for each in columns if not each.name], table)
    named += [each for each in columns if each.name]
    names = [unguarded(each.name).removesuffix(NOT_A_POINT) for each in named]
    return metadata([_typed(n, each, parsed.mark) for n, each in zip(names, named, strict=True)])


def _typed(name: str, cells: pl.Series, mark: Mark) -> pl.Series:
    column = typed_column(name.removesuffix(AS_TEXT), cells.to_list(), mark)
    if not name.endswith(AS_TEXT):
        return column
    if column.dtype == pl.String or cells.name.endswith(NOT_A_POINT):
        return typed_column(name, cells.to_list(), mark)
    return typed_column("sample", cells.to_list(), mark).alias(column.name)


def _other_columns(table: LocatedTable, positions: Positions) -> list[int]:
    if not positions.columns:
        raise FileError(
            "A spectrum a row needs a header that gives the axis as numbers. Add one, or leave "
            "the option 'layout' out."
        )
    others = sorted(set(range(table.width)).difference(positions.columns))
    for column in others:
        name, first, last = table.name(column), positions.columns[0], positions.columns[-1]
        if name.endswith((NOT_A_POINT, AS_TEXT)):
            continue
        mistyped = first < column < last and name[:1].isdigit()
        mistyped |= first - 1 <= column <= last + 1 and _fits_axis(name, column, positions)
        lacking = (
            first - 1 <= column <= last + 1 and is_missing(name) and any(table.header[:column])
        )
        if (mistyped or lacking) and any(is_number(row[column]) for row in table.preview):
            raise FileError(
                f"In the header above {table.grid.line(int(table.rows[0]))}, column {column + 1} "
                f"holds {name[:40]!r} where a position on the axis should be."
            )
    return others


def _fits_axis(name: str, column: int, positions: Positions) -> bool:
    """Whether a column fills a gap in the axis, or carries it on, as `about 400` or `4O2` may."""
    if len(positions.columns) < 3 or units.read_label(name).quantity:
        return False
    after = min(max(bisect(positions.columns, column), 1), len(positions.columns) - 1)
    left, right = positions.columns[after - 1 : after + 1]
    low, high = header_numbers(positions.texts[after - 1 : after + 1]).tolist()
    step = (high - low) / (right - left)
    if left < column < right:
        near = header_numbers(positions.texts[max(after - 2, 0) : after + 2])
        usual = np.abs(np.diff(near)).min()
        return bool(abs(abs(step) - usual) < usual / 10)
    if positions.unit and not units.x_unit(name.rpartition(" ")[2]) and name[:1].isalpha():
        return False  # `Tm 279` before `280 nm`
    written, due = _LIKE_A_NUMBER.search(name), low + step * (column - left)
    return (
        written is not None
        and abs(any_number(written[0].translate(_LOOKALIKES)) - due) < abs(step) / 2
    )


def _axis(table: LocatedTable, positions: Positions, parsed: ParsedRows) -> Axis:
    cells = (cell for row in table.other_headers for cell in row[positions.columns[0] :][:1])
    labelled = (units.x_unit(cell) or units.read_label(cell).unit for cell in cells if cell)
    return Axis(
        header_numbers(positions.texts, parsed.mark),
        positions.unit or next(filter(None, labelled), None),
    )


def _refuse_second_header(table: LocatedTable, parsed: ParsedRows, axis: Axis) -> None:
    """The positions of a second table, pasted below, would pass for a spectrum."""
    if not parsed.texts:
        return
    column, cells = next(iter(parsed.texts.items()))
    named = (cells == table.name(column)).arg_true().to_list() if table.name(column) else []
    rows = [row for row in named[:20] if runs_one_way(parsed.numbers[row])]
    if len(axis) >= _FEWEST_POINTS:
        starts_alike = np.flatnonzero(parsed.numbers[:, 0] == axis.values[0])
        rows += starts_alike[(parsed.numbers[starts_alike] == axis.values).all(axis=1)].tolist()
    if rows := [row for row in rows if row]:
        raise FileError(
            f"On {table.grid.line(int(parsed.rows[min(rows)]))} a second table begins, with "
            "another header. Give each table its own file."
        )


def _refuse_readings_as_header(table: LocatedTable, positions: Floats, first: Floats) -> None:
    """Without a header, the first spectrum would pass for the axis."""
    known = first[np.isfinite(first)]
    if len(known) < 3 or is_even(positions):
        return
    in_order = runs_one_way(positions)
    shared = min(known.max(), positions.max()) - max(known.min(), positions.min())
    alike = shared > (0.5 if in_order else 0.1) * max(np.ptp(known), np.ptp(positions))
    if alike and not is_name_column(table.name(0)):
        raise FileError(
            f"The first row, {table.grid.line(int(table.rows[0]) - 1)}, looks like readings, not "
            "like an axis. Add a header of positions, or set 'layout' to 'rows' if it is one, "
            "or to 'bare' to number the points from 1."
        )


def _named_blanks(blanks: list[pl.Series], table: LocatedTable) -> list[pl.Series]:
    """Names for columns that have no header. Row numbers and empty columns are dropped."""
    kept = [each for each in blanks if (each.str.strip_chars() != "").any()]
    if len(kept) == 2 and not any(table.header[:2]) and not table.holds_text(0):
        return [kept[0].alias("x"), kept[1].alias("y")]
    kept = [each for each in kept if not is_counting(each.to_list())]
    names = [f"column {number + 1}" for number in range(len(kept))]
    has_sample = "sample" in map(column_key, table.header)
    if kept and not table.name(0) and table.holds_text(0) and not has_sample:
        names[0] = "sample"
    return [each.alias(name) for each, name in zip(kept, names, strict=True)]
