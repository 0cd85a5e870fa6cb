"""Tables of spectra: tells the layouts apart."""

import re
from dataclasses import replace

import numpy as np

from foldlight_core.base.errors import FileError, listing
from foldlight_core.data.spectra import Spectra, column_key
from foldlight_core.data.units import MOLAR, TEMPERATURE_UNITS, Label, corner_label
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.instrument import runs_one_way
from foldlight_core.readers.tables.bare import is_axis, lacks_axis, read_bare, with_bare_header
from foldlight_core.readers.tables.blocks import find_blocks
from foldlight_core.readers.tables.by_column import axis_column, read_columns
from foldlight_core.readers.tables.by_row import read_flattened, read_matrix, read_rows
from foldlight_core.readers.tables.cells import count_numbers, is_name_column, is_number
from foldlight_core.readers.tables.channels import fold_rows, read_heading
from foldlight_core.readers.tables.corner import SHORTEST_WAVELENGTH, with_plain_corner
from foldlight_core.readers.tables.curves import TurnsBackError
from foldlight_core.readers.tables.grid import CellGrid, ParsedRows
from foldlight_core.readers.tables.headers import (
    Positions,
    are_in_order,
    find_positions,
    header_numbers,
    is_counting,
    is_even,
)
from foldlight_core.readers.tables.locate import locate
from foldlight_core.readers.tables.located import LocatedTable, NoTableError
from foldlight_core.readers.tables.long_form import read_long
from foldlight_core.readers.tables.preamble import with_stated_units
from foldlight_core.readers.tables.ramps import read_heating_and_cooling

_RAMAN_SHIFT = re.compile(r"(?i)raman[ _.]?shift")
_MOST_WELLS = 384
_MOST_DOSES = 50


def read_table(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """The spectra of one table or, where the grid is no one table, of several in turn."""
    try:
        return read_located(locate(grid), options, limits)
    except FileError:
        if parts := _read_stacked(grid, options, limits):
            return parts
        raise


def _read_stacked(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """Tables that each start the axis again, named by the first line in which they differ."""
    blocks = find_blocks(grid, limits)
    if len(blocks) < 2 or options.layout not in (None, "columns"):
        return []
    leads = [[next(filter(None, grid.row(int(b.rows[n])))) for n in (0, -1)] for b in blocks]
    ends = np.array([header_numbers(each) for each in leads])
    if not ends.min(axis=1).max() < ends.max(axis=1).min():
        return []
    depth = min(len(block.above) for block in blocks[1:])
    above = [[" ".join(grid.row(row)) for row in block.above[-depth:]] for block in blocks]
    titles = next((each for each in zip(*above, strict=False) if len(set(each)) > 1), None)
    between = (grid.row(row) for block in blocks[1:] for row in block.above)
    if len(above[0]) < depth or any(count_numbers(row) > 1 for row in between):
        return []
    parts = []
    for number, block in enumerate(blocks):
        own = grid.only(np.arange(block.above[-depth], block.rows[-1] + 1))
        name = titles[number].strip("# ") if titles else f"scan {number + 1}"
        for part in read_located(locate(own), options, limits):
            meta = part.meta.drop("sample", strict=False) if part.n_spectra == 1 else part.meta
            parts.append(replace(part, name=name, meta=meta))
    note = f"It holds {len(blocks)} tables, one below another; each was read as a part."
    return [part.noting(note) for part in parts]


def read_located(table: LocatedTable, options: ReadOptions, limits: Limits) -> list[Spectra]:
    if lacks_axis(table, options):
        return [read_bare(table, options, limits)]
    table = _without_second_axis(with_bare_header(table, options))
    if flattened := read_flattened(table, options, limits):
        return [flattened.noting(*table.notes)]
    table, positions = with_plain_corner(table, find_positions(table.header))
    layout = options.layout or _layout(table, positions, options)
    if layout == "matrix":
        parts = [read_matrix(table, positions, options, limits)]
    elif layout in ("rows", "bare"):
        parts = [read_rows(table, positions, options, limits)]
    else:
        parts = _read_downward(table, options, limits)
    if any(_RAMAN_SHIFT.search(cell) for cell in table.header[:4]):
        parts = [replace(part, technique=part.technique or "raman") for part in parts]
    parts = with_stated_units(parts, table)
    return [part.noting(*table.notes) for part in parts]


def _read_downward(table: LocatedTable, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """The axis runs down a column: once for all spectra, or again for each in long form."""
    axis = axis_column(table)
    text_columns = [
        column
        for column in range(table.width)
        if column != axis and (table.holds_text(column) or _holds_names(table, column, axis))
    ]
    parsed = table.read(text_columns, options, limits)
    if options.layout is None and not table.label(axis).quantity:
        _refuse_results(table, parsed, axis, long_form=True)
    if options.layout != "columns" and (parts := read_long(table, parsed, axis, options, limits)):
        return parts if options.layout else [fold_rows(part) for part in parts]
    if options.layout == "long":
        raise FileError("Long form needs a column that names the sample or well of each reading.")
    if options.layout is None:
        _refuse_results(table, parsed, axis, long_form=False)
    try:
        return read_columns(table, parsed, axis, options, limits)
    except TurnsBackError as error:
        if parts := read_heating_and_cooling(table, parsed, axis, options, limits):
            return parts
        if table.header or table.width < 3:
            raise
        advice = "If it has no axis, upload that with it, as a file of one column."
        raise FileError(f"{error} {advice}") from error


def _refuse_results(table: LocatedTable, parsed: ParsedRows, axis: int, long_form: bool) -> None:
    """In a table with a row for each sample, a column of numbers is no spectrum.

    While it may yet be `long_form`, only a name that never repeats shows that.
    """
    label = table.label(axis)
    titrates = label.quantity == "concentration" and runs_one_way(parsed.numbers[:, axis])
    if label.is_spectral or titrates or (axis == 0 and label.is_physical):
        return
    names = {
        column: cells
        for column, cells in parsed.texts.items()
        if is_name_column(table.name(column)) and column_key(table.name(column)) != "id"
    }
    distinct = any(2 * cells.n_unique() > len(cells) for cells in names.values())
    if distinct or (not long_form and not label.is_axis and min(parsed.texts, default=axis) < axis):
        raise NoTableError(
            "It seems to have a row for each sample, with the columns "
            f"{listing(filter(None, table.header), most=5)}, but no axis and no spectra. "
            "Export the spectra themselves; if it describes samples, send it as 'sheet'. If its "
            "first column is the axis, head it with a name such as 'Wavelength'."
        )


def _without_second_axis(table: LocatedTable) -> LocatedTable:
    """The axis may be given twice, as wavelengths above wavenumbers or pixels above either."""
    if not table.header or len(table.rows) < 2 or table.width < 4:
        return table
    top, second = table.header, table.preview[0]
    label = corner_label(second[0])
    if not (label.is_spectral or label.quantity == "counter"):
        return table
    if not all(map(is_number, top[-3:] + second[-3:])) or not are_in_order(second[-3:]):
        return table
    if label.is_spectral and not corner_label(top[0]).is_spectral:
        top, second = second, top
    note = f"The row {second[0]!r} is a second axis, and was left out."
    return replace(table, header=top, rows=table.rows[1:], notes=(*table.notes, note))


def _holds_names(table: LocatedTable, column: int, axis: int) -> bool:
    """Names may be numbers; but in `Temperature,Sample,Buffer`, Sample holds readings."""
    if not is_name_column(table.name(column)):
        return False
    if table.width == 2 and column > axis and table.label(axis).is_physical:
        return False
    varies = len({row[column] for row in table.preview}) > len(table.preview) // 2 or any(
        not row[column].isdigit() for row in table.preview
    )
    is_curve = column_key(table.name(column)) in ("sample", "spectrum") and varies
    return not (is_curve and column > axis and are_in_order([row[axis] for row in table.preview]))


def _layout(table: LocatedTable, positions: Positions, options: ReadOptions) -> str | None:
    """None where the axis runs down a column."""
    if not positions.columns:
        return None
    only_a_corner = positions.columns[0] == 1 and len(positions.columns) == table.width - 1 > 1
    if only_a_corner and _is_matrix(table, positions, options):
        return "matrix"
    others = set(range(table.width)).difference(positions.columns)
    if any(table.holds_text(column) for column in others):
        return "rows"
    axis = axis_column(table)
    if any(_holds_names(table, column, axis) for column in others):
        return "rows"
    if axis not in others:
        return None if positions.are_counting and table.width == 2 else "rows"
    side = [row[axis] for row in table.preview]
    label = table.label(axis)
    if not all(map(is_number, side)):
        return "rows"
    if label.quantity == "concentration" and axis == 0:
        return None if _are_doses(table, positions) else "rows"
    # Whatever the corner says, two or three low numbers are no axis beside a long, even column.
    steady = len(positions.texts) <= 3 and len(side) > 4 and is_axis(side) and not is_counting(side)
    runs_down = steady or (label.quantity == "time" and are_in_order(side))
    if runs_down and _are_doses(table, positions):
        return None
    two_signals = label.quantity == "temperature" and sorted(positions.texts) == ["330", "350"]
    if two_signals and any(read_heading(cell).channel == "ratio" for cell in table.header):
        return None
    if label.is_spectral and _runs_down(table, side, positions):
        return None
    prefixed = table.name(positions.columns[0])[:1] in ("x", "X", "v", "V")
    if prefixed and positions.are_counting and is_axis(side) and not is_counting(side):
        return None
    along = label.quantity == "time" or table.name(axis).casefold() in ("", "x", "t")
    if not label.is_physical and (is_counting(side) or not are_in_order(side)):
        return "rows"
    if len(positions.columns) == 1 or (positions.are_counting and (label.is_physical or along)):
        return None if len(positions.columns) <= _MOST_WELLS or label.is_spectral else "rows"
    return None if _are_sample_names(table, positions, label) else "rows"


def _are_doses(table: LocatedTable, positions: Positions) -> bool:
    """Whether the headers are too few, or too low, to be an axis themselves."""
    numbers = header_numbers(positions.texts)
    few = len(numbers) <= min(_MOST_DOSES, len(table.rows))
    spectral = len(numbers) > 3 and numbers.min() >= SHORTEST_WAVELENGTH
    if table.label(0).unit not in MOLAR:
        spectral = numbers.max() >= SHORTEST_WAVELENGTH or (len(numbers) > 3 and is_even(numbers))
    return few and not spectral and not positions.unit


def _runs_down(table: LocatedTable, side: list[str], positions: Positions) -> bool:
    """A corner names the column below it, unless only the header could be that axis."""
    down = header_numbers(side)
    steps = np.diff(down)
    in_order = (steps >= 0).all() or (steps <= 0).all()
    if header_numbers(positions.texts).max() < SHORTEST_WAVELENGTH:
        return down.max() >= SHORTEST_WAVELENGTH or len(positions.texts) <= _MOST_DOSES
    # Samples may be numbered 201, 202, …, but are then fewer than the points.
    numbered = (steps == 1).all() and len(table.rows) < len(positions.texts)
    high = np.abs(down).max() >= SHORTEST_WAVELENGTH
    return bool(len(down) > 2 and in_order and high and not numbered)


def _are_sample_names(table: LocatedTable, positions: Positions, label: Label) -> bool:
    """Samples may be called by numbers, but seldom by numbers that would make an axis."""
    first, last, count = positions.columns[0], positions.columns[-1], len(positions.columns)
    numbers = header_numbers(positions.texts)
    scattered = last - first >= count
    over_a_series = positions.unit in (*TEMPERATURE_UNITS, "s", "min") or numbers[0] == 0
    if label.is_spectral and over_a_series:
        return True
    if positions.unit or not label.is_physical:
        return scattered and 2 * count < table.width
    # Micrometres are low too, but have fractions and are many.
    few = count < min(len(table.rows), _MOST_DOSES)
    whole = all(map(str.isdigit, positions.texts))
    too_low = (
        numbers.min() < SHORTEST_WAVELENGTH
        if few
        else whole and numbers.max() < SHORTEST_WAVELENGTH
    )
    if too_low and label.quantity == "temperature":
        return True
    if 2 * count < table.width and (scattered or last < table.width - 1):
        return True
    return not runs_one_way(numbers) and not is_even(numbers)


def _is_matrix(table: LocatedTable, positions: Positions, options: ReadOptions) -> bool:
    """A 2D-IR matrix says so in its corner, or has two axes over the same wavenumbers."""
    if table.holds_text(0):
        return False
    if options.technique == "2dir" or re.search(r"(?i)pump|probe|[ωwν]_?[13τt]\b", table.name(0)):
        return True
    if table.name(0) and table.label(0).quantity != "wavenumber":
        return False
    ends = [table.preview[0][0], table.grid.row(int(table.rows[-1]))[0]]
    down, across = np.sort(header_numbers(ends)), header_numbers(positions.texts)
    shared = min(down[1], across.max()) - max(down[0], across.min())
    return bool(down[0] > 500 and shared > 0.5 * min(np.ptp(down), np.ptp(across)) > 0)
