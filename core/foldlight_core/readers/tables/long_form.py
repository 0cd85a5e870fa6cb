"""Tables with one reading a row: sample or well, position, value, and perhaps temperature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import FileError, listing
from foldlight_core.data import units
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.instrument import runs_one_way
from foldlight_core.readers.tables.by_row import metadata
from foldlight_core.readers.tables.cells import is_name_column, number_column, typed_column
from foldlight_core.readers.tables.channels import is_auxiliary, read_heading
from foldlight_core.readers.tables.curves import Curve, onto_one_axis, tidy
from foldlight_core.readers.tables.grid import ParsedRows
from foldlight_core.readers.tables.located import LocatedTable

_MOST_COLUMNS = 64
_FEWEST_POINTS = 8
# Below this share of filled cells, the curves are not on one grid with gaps but each on its own.
_SHARED_GRID = 0.6
_MAIN_CHANNELS = (
    r"cd\b|circular|ellipticity|mdeg|mre\b",
    r"abs",
    r"ratio|.*350.*330",
    r"fluorescence|intensity|signal|value|rfu|y$",
)


@dataclass(frozen=True)
class _CurveIndex:
    """Each row's curve, numbered in order of appearance, and each curve's first row."""

    codes: Ints
    firsts: Ints


def read_long(
    table: LocatedTable, parsed: ParsedRows, axis: int, options: ReadOptions, limits: Limits
) -> list[Spectra]:
    """No parts, if no column tells curves apart."""
    if table.width < 3 or table.width > _MOST_COLUMNS:
        return []
    axes = _two_axes(table) or [axis]
    if not parsed.texts and len(axes) == 1 and runs_one_way(parsed.numbers[:, axis]):
        return []
    columns = {
        column: parsed.texts[column].str.strip_chars()
        if column in parsed.texts
        else pl.Series(parsed.numbers[:, column])
        for column in range(table.width)
        if column not in axes
    }
    grids, points = _grid_points(table, parsed, axes)
    keys, groups = _curve_keys(table, parsed, columns, points, axis)
    if not keys and len(axes) == 1:
        return []
    if not (placed := np.isfinite(parsed.numbers[:, axes]).all(axis=1)).all():
        line = table.grid.line(int(parsed.rows[placed.argmin()]))
        raise FileError(f"On {line} the axis has no value.")
    described, measured = _split_columns(table, parsed, columns, keys, groups)
    meta = metadata([_described(table, parsed, column, groups) for column in described])
    label = table.label(axis)
    unit = "cm-1" if len(axes) == 2 else units.temperature_unit(label, grids[0])
    if label.quantity == "counter" and options.x_offset:
        unit = "C"
    n_curves, size = len(groups.firsts), int(np.prod([len(grid) for grid in grids]))
    readings = parsed.numbers[:, measured].T
    longest = np.bincount(groups.codes).max()
    on_one_grid = longest == size or len(points) >= _SHARED_GRID * n_curves * size
    places = groups.codes * size + points
    # A thermometer reads the same now and then; replicates without a name repeat every point.
    stutters = len(points) > pl.Series(places).n_unique() > len(points) / 2
    if (on_one_grid and not (stutters and label.quantity == "temperature")) or len(axes) == 2:
        limits.check_values(n_curves * size * len(measured))
        cube = _pivoted(table, parsed, places, readings, n_curves * size)
        own_axes = [Axis(grid, unit) for grid in grids]
        return [_spectra(table, measured, cube.reshape(-1, n_curves, size), own_axes, meta)]
    if not label.quantity and longest < _FEWEST_POINTS and options.layout is None:
        return []  # replicates of a result, rather than curves
    curves = _curves(table, parsed, axis, readings, groups)
    if label.is_spectral:
        return [
            _spectra(table, measured, c.values[:, None], [Axis(c.positions, unit)], meta[n])
            for n, c in enumerate(curves)
        ]
    limits.check_values(n_curves * int(longest) * len(measured))
    run = onto_one_axis(curves)
    cube = run.values.reshape(n_curves, len(measured), -1).swapaxes(0, 1)
    spectra = _spectra(table, measured, cube, [Axis(run.positions, unit)], meta)
    return [spectra.noting(*run.notes)]


def _two_axes(table: LocatedTable) -> list[int]:
    found = [
        column
        for word in ("pump", "probe")
        for column in range(table.width)
        if word in table.name(column).casefold() and not table.holds_text(column)
    ]
    return found if len(set(found)) == len(found) == 2 else []


def _grid_points(
    table: LocatedTable, parsed: ParsedRows, axes: Sequence[int]
) -> tuple[list[Floats], Ints]:
    """The distinct positions on each axis, and each row's place among their combinations."""
    grids, points = [], np.zeros(len(parsed.rows), np.int64)
    for column in axes:
        positions = parsed.numbers[:, column]
        grids.append(pl.Series(positions).unique().sort().to_numpy())
        points = points * len(grids[-1]) + np.searchsorted(grids[-1], positions)
    return grids, points


def _groups(keys: Sequence[pl.Series], n_rows: int) -> _CurveIndex:
    if not keys:
        return _CurveIndex(np.zeros(n_rows, np.int64), np.zeros(1, np.int64))
    frame = pl.DataFrame({str(number): key for number, key in enumerate(keys)})
    first = frame.with_row_index().select(pl.col("index").min().over(frame.columns))
    rows = first.to_series().to_numpy().astype(np.int64)
    is_first = rows == np.arange(n_rows)
    return _CurveIndex((np.cumsum(is_first) - 1)[rows], np.flatnonzero(is_first))


def _curve_keys(
    table: LocatedTable, parsed: ParsedRows, columns: dict[int, pl.Series], points: Ints, axis: int
) -> tuple[list[int], _CurveIndex]:
    """The columns that tell curves apart: those that name samples, and more until they suffice."""
    n_rows, size = len(points), int(points.max()) + 1

    def grouping(keys: list[int]) -> tuple[_CurveIndex, int]:
        groups = _groups([columns[key] for key in keys], n_rows)
        return groups, pl.Series(groups.codes * size + points).n_unique()

    def repeats(column: int) -> bool:
        return 2 * columns[column].n_unique() <= n_rows

    def names_curves(column: int) -> bool:
        over_temperature = table.label(column).quantity == "temperature"
        named = column in parsed.texts and is_name_column(table.name(column))
        return named or (over_temperature and spectral)

    spectral = table.label(axis).is_spectral
    keys = [column for column in columns if names_curves(column) and repeats(column)]
    groups, distinct = grouping(keys)
    last_number = max((column for column in columns if column not in parsed.texts), default=None)
    spare = [column for column in columns if column not in keys and column != last_number]
    for column in sorted(spare, key=lambda column: column not in parsed.texts):
        is_text = column in parsed.texts
        # Curves at their own temperatures never collide, so there only a name parts them.
        first_name = is_text and not keys and column < (last_number or 0)
        if (distinct == n_rows and not first_name) or not repeats(column):
            continue
        finer, more = grouping([*keys, column])
        # A column of readings parts duplicates too, but leaves each curve only a few points.
        fills_grid = n_rows >= _SHARED_GRID * len(finer.firsts) * size
        if (more > distinct and (is_text or fills_grid)) or (first_name and len(finer.firsts) > 1):
            keys, groups, distinct = [*keys, column], finer, more
    return keys, groups


def _split_columns(
    table: LocatedTable,
    parsed: ParsedRows,
    columns: dict[int, pl.Series],
    keys: list[int],
    groups: _CurveIndex,
) -> tuple[list[int], list[int]]:
    """Columns that keep one value along each curve describe it; the other numbers are readings."""
    model = groups.firsts[groups.codes]
    described, measured = [], []
    for column, values in columns.items():
        empty = column not in parsed.texts and np.isnan(parsed.numbers[:, column]).all()
        row_numbers = column == 0 and bool(table.header) and not table.name(0)
        if empty and not table.name(column):
            continue
        if column in keys or values.equals(values.gather(model)):
            described.append(column)
        elif column not in parsed.texts and not table.label(column).quantity and not row_numbers:
            measured.append(column)
    if not measured:
        flat = [c for c in described if c not in keys and c not in parsed.texts]
        if not flat:
            raise FileError("It looks like long form, but has no column of readings.")
        measured.append(described.pop(described.index(flat[-1])))
    return described, measured


def _described(
    table: LocatedTable, parsed: ParsedRows, column: int, groups: _CurveIndex
) -> pl.Series:
    name = table.name(column) or ("sample" if column == 0 else f"column {column + 1}")
    if column in parsed.texts:
        values = parsed.texts[column].gather(groups.firsts).alias(name)
        if is_name_column(name) and (blank := (values.str.strip_chars() == "").arg_true()).len():
            line = table.grid.line(int(parsed.rows[groups.firsts[blank[0]]]))
            if len(parsed.texts) == 1:
                raise FileError(f"On {line} a reading has nothing in the column {name!r}.")
        return typed_column(name, values.to_list(), parsed.mark)
    return number_column(name, parsed.numbers[groups.firsts, column])


def _pivoted(
    table: LocatedTable, parsed: ParsedRows, places: Ints, readings: Floats, size: int
) -> Floats:
    cube = np.full((len(readings), size), np.nan)
    cube[:, places] = readings
    kept = cube[:, places]
    overwritten = ((kept != readings) & ~np.isnan(readings)).any(axis=0)
    if overwritten.any():
        row = int(overwritten.argmax())
        again = int(np.flatnonzero(places == places[row])[-1])
        first, second = (table.grid.line(int(parsed.rows[each])) for each in (row, again))
        raise FileError(
            f"On {first} and {second} one sample has two readings at the same position. "
            "Add a column that tells replicates or sweeps apart."
        )
    return cube


def _curves(
    table: LocatedTable, parsed: ParsedRows, axis: int, readings: Floats, groups: _CurveIndex
) -> list[Curve]:
    order = np.argsort(groups.codes, kind="stable")

    def curve(rows: Ints) -> Curve:
        return tidy(
            parsed.numbers[rows, axis],
            readings[:, rows],
            quantity=table.label(axis).quantity,
            place=lambda point: table.grid.line(int(parsed.rows[rows[point]])),
        )

    return [curve(rows) for rows in np.split(order, np.cumsum(np.bincount(groups.codes))[:-1])]


def _spectra(
    table: LocatedTable,
    measured: list[int],
    cube: Floats,
    axes: list[Axis],
    meta: pl.DataFrame,
) -> Spectra:
    names = [table.name(column) or f"column {column + 1}" for column in measured]
    if len(set(names)) < len(names):
        raise FileError(f"The columns of readings need names of their own: {listing(names)}.")
    signals = [name for name in names if not is_auxiliary(read_heading(name).key)] or names
    preferred = (n for form in _MAIN_CHANNELS for n in signals if re.match(form, n.casefold()))
    main = next(preferred, signals[0])
    channels: dict[str, Any] = dict(zip(names, cube, strict=True))
    note = f"The main channel is {main!r}; the option 'channel' chooses among {listing(names)}."
    return Spectra.build(
        channels.pop(main),
        *axes,
        meta=meta,
        channels=channels,
        channel=main if table.header else None,
        y_unit=units.y_unit(main),
        technique="2dir" if len(axes) == 2 else None,
        notes=(note,) if channels else (),
    )
