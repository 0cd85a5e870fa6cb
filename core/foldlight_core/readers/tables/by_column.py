"""Tables with a spectrum a column: beside one axis, or each beside its own."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.base.errors import listing
from foldlight_core.data import units
from foldlight_core.data.spectra import Axis, Spectra, column_key
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.instrument import ratio_unit
from foldlight_core.readers.tables import channels
from foldlight_core.readers.tables.cells import (
    any_number,
    is_name_column,
    is_number,
    to_numbers,
    typed_column,
)
from foldlight_core.readers.tables.curves import Curve, onto_one_axis, tidy
from foldlight_core.readers.tables.grid import ParsedRows, as_slice
from foldlight_core.readers.tables.headers import (
    are_in_order,
    could_be_a_ramp,
    describes_samples,
    find_positions,
    header_numbers,
    is_counting,
    is_unit,
    is_unit_row,
)
from foldlight_core.readers.tables.located import LocatedTable, NoTableError

_REPEAT = re.compile(r"[._ ]\d+$")
_READING = re.compile(
    r"(?i)(y|y[- ]axis|intensity|int|signal|value|fluorescence|cd|data|1)( ?[(\[].*)?"
)


def axis_column(table: LocatedTable) -> int:
    """The first column of wavelengths, else of temperatures, else of time or any numbers."""
    if not table.header:
        side = [row[0] for row in table.preview]
        return 1 if table.holds_text(0) and table.width == 3 and len(side) > 1 else 0
    labels = {column: table.label(column) for column in _ends(table.width)}
    named = [c for c, label in labels.items() if label.quantity and not table.holds_text(c)]
    ranks = {"temperature": 1, "time": 2, "concentration": 3, "counter": 4}
    if not any(labels[column].is_physical for column in named):
        x = [column for column in labels if table.name(column).casefold() == "x"]
        named = x or named
    if named:
        return min(named, key=lambda column: ranks.get(labels[column].quantity or "", 0))
    numeric = [column for column in labels if not table.holds_text(column)]
    unnamed = [column for column in numeric if not _numbers_the_rows(table, column)]
    if table.width > 2 and unnamed:
        return unnamed[0]
    if not numeric:
        raise NoTableError("It has no axis: neither its header nor a column holds numbers.")
    return numeric[0]


def _ends(width: int) -> list[int]:
    """An axis is not sought in the middle of thousands of samples."""
    return [column for column in range(width) if column < 400 or column >= width - 4]


def _numbers_the_rows(table: LocatedTable, column: int) -> bool:
    if is_name_column(table.name(column)):
        return True
    return not table.name(column) and is_counting([row[column] for row in table.preview])


def read_columns(
    table: LocatedTable, parsed: ParsedRows, axis: int, options: ReadOptions, limits: Limits
) -> list[Spectra]:
    label = table.label(axis)
    readings, notes = _reading_columns(table, parsed, axis)
    groups: dict[int, list[int]] = {axis: []}
    current = axis
    for column in range(table.width):
        if column > axis and _repeats_axis(table, parsed, column, axis):
            current = column
            groups[current] = []
        elif column in readings:
            groups[current].append(column)
    groups = {own: columns for own, columns in groups.items() if columns}
    if not groups:
        raise NoTableError("It has an axis but no column of readings.")
    if axis and table.holds_text(0) and not label.quantity:
        raise NoTableError(
            "It has no axis: give the positions as numbers in the header, or in the first column. "
            "If it describes samples, send it as 'sheet'."
        )
    if options.layout is None and table.header:
        if spectra := _read_channels(table, parsed, groups, limits):
            return [spectra.noting(*notes)]
        groups, left_out = _without_other_quantities(table, groups)
        notes += left_out
    curves = [_curve(table, parsed, own, columns) for own, columns in groups.items()]
    columns = [column for each in groups.values() for column in each]
    names = _sample_names(table, columns, list(groups))
    if len(curves) == 1 or label.quantity == "temperature":
        return [_spectra(table, label, onto_one_axis(curves), columns, names).noting(*notes)]
    return [
        _spectra(table, table.label(own), curve, each, names).noting(*notes)
        for (own, each), curve in zip(groups.items(), curves, strict=True)
    ]


def _read_channels(
    table: LocatedTable, parsed: ParsedRows, groups: dict[int, list[int]], limits: Limits
) -> Spectra | None:
    """Nothing, unless the header gives samples several quantities or ramps."""
    pairs = [(axis, column) for axis, columns in groups.items() for column in columns]
    if len(pairs) < 2:
        return None
    header = [
        f"{table.name(column)} (cooling)"
        if channels.COOLING.search(table.name(axis))
        else table.name(column)
        for axis, column in pairs
    ]
    others = [channels.filled_forward(row) for row in table.other_headers]
    headings = channels.find_headings([header, *([row[c] for _, c in pairs] for row in others)])
    if headings is None:
        return None
    # A spectrum has no ramp: `after cooling` is the name of a sample.
    if table.label(pairs[0][0]).is_spectral and len({each.channel for each in headings}) == 1:
        return None
    curves = [_curve(table, parsed, axis, [column]) for axis, column in pairs]
    keys = [heading.key for heading in headings]
    main = keys.index(channels.main_channel(keys))
    said = [row[pairs[main][1]] for row in (table.header, *table.other_headers)]
    spectra = channels.assemble(
        list(zip(headings, curves, strict=True)),
        units.temperature_unit(table.label(pairs[0][0]), curves[0].positions),
        limits,
        y_unit=channels.reading_unit(said, curves[main].values) or units.y_unit(keys[main]),
    )
    advice = "If each column is a sample, set the option 'layout' to 'columns'."
    return spectra.noting(f"{channels.channels_note(spectra)} {advice}")


def _without_other_quantities(
    table: LocatedTable, groups: dict[int, list[int]]
) -> tuple[dict[int, list[int]], list[str]]:
    columns = [column for each in groups.values() for column in each]
    foreign = {columns[n] for n in channels.foreign_columns([table.name(c) for c in columns])}
    if not foreign:
        return groups, []
    kept = {axis: [c for c in each if c not in foreign] for axis, each in groups.items()}
    note = (
        f"These columns are other quantities than the samples', and were left out: "
        f"{listing(map(table.name, sorted(foreign)))}. The 'layout' 'columns' keeps them."
    )
    return {axis: each for axis, each in kept.items() if each}, [note]


def _repeats_axis(table: LocatedTable, parsed: ParsedRows, column: int, axis: int) -> bool:
    """Whether a column starts another pair of axis and readings."""
    if column == table.width - 1:
        return False
    if not table.header:
        return table.width % 2 == column % 2 == 0 and np.array_equal(
            parsed.numbers[:, column], parsed.numbers[:, axis], equal_nan=True
        )
    # pandas tells repeated headers apart as `Temperature.1`.
    name = _REPEAT.sub("", table.name(column))
    label = table.label(axis)
    if label.is_physical:
        return units.read_label(name).quantity == label.quantity or name == table.name(axis) != ""
    return bool(name) and name == table.name(axis)


def _reading_columns(
    table: LocatedTable, parsed: ParsedRows, axis: int
) -> tuple[set[int], list[str]]:
    """All but the axis, clocks, counters, remarks and unnamed empty columns."""
    empty = np.isnan(np.fmax.reduce(parsed.numbers))
    readings, spare = set(), []
    for column in range(table.width):
        if column == axis or (empty[column] and not table.name(column)):
            continue
        if column < axis and not table.name(column):
            continue
        if _is_bookkeeping(table, column) or (column in parsed.texts and empty[column]):
            if not _repeats_axis(table, parsed, column, axis):
                spare.append(table.name(column))
        elif column in parsed.texts and column < axis:
            spare.append(table.name(column))
        else:
            readings.add(column)
    if faulty := [column for column in parsed.texts if column in readings]:
        _refuse_text(table, parsed, faulty)
    note = f"These columns are not spectra, and were left out: {listing(dict.fromkeys(spare))}."
    return readings, [note] if spare else []


def _is_bookkeeping(table: LocatedTable, column: int) -> bool:
    """A clock, counter, thermometer or second axis, rather than a sample with such a name."""
    quantity = table.label(column).quantity
    if table.width == 2 or (quantity in (None, "concentration") and column):
        return False
    cells = [row[column] for row in table.preview]
    if quantity is None:
        return is_counting(cells)
    if quantity == "time" and table.label(column).stated_unit:
        return True
    return quantity == "temperature" or len(set(cells)) == 1 or are_in_order(cells)


def _refuse_text(table: LocatedTable, parsed: ParsedRows, columns: Sequence[int]) -> None:
    for column in columns:
        _, words = to_numbers(parsed.texts[column], parsed.mark)
        if len(words):
            raise table.grid.not_a_number(int(parsed.rows[words[0]]), column, table.header)


def _curve(table: LocatedTable, parsed: ParsedRows, axis: int, columns: list[int]) -> Curve:
    return tidy(
        parsed.numbers[:, axis],
        parsed.numbers[:, as_slice(columns)].T,
        quantity=table.label(axis).quantity,
        place=lambda row: table.grid.line(int(parsed.rows[row])),
    )


def _is_quantity(header: str) -> bool:
    return bool(_READING.fullmatch(header)) or (len(header) > 1 and is_unit(header))


def _sample_names(table: LocatedTable, columns: list[int], axes: list[int]) -> dict[int, str]:
    """From the header or, where that only says what was measured, from the row beside it."""
    names = [table.name(column) for column in columns]
    if len(columns) == 1:
        # Above two columns, a line such as `Operator,Kim` is no header.
        if names[0] == "A" and table.label(axes[0]).is_spectral:
            return {}
        is_header = table.width > 2 or table.label(axes[0]).quantity or len(table.name(axes[0])) < 2
        return (
            {columns[0]: names[0]} if names[0] and is_header and not _is_quantity(names[0]) else {}
        )
    if not any(names):
        levels = [row for row in reversed(table.other_headers) if not is_unit_row(row)]
        names = [" ".join(row[column] for row in levels).strip() for column in columns]
    elif len(set(names)) < len(names) or all(map(_is_quantity, names)):
        for row in (row for row in table.other_headers if not is_unit_row(row)):
            above = [row[column] for column in columns]
            if len(axes) == len(columns):
                above = [own or row[axis] for own, axis in zip(above, axes, strict=True)]
            if all(above) and len(set(above)) >= len(set(names)):
                names = above
                break
    return {c: name or f"column {c + 1}" for c, name in zip(columns, names, strict=True)}


def _spectra(
    table: LocatedTable, label: units.Label, curve: Curve, columns: list[int], names: dict[int, str]
) -> Spectra:
    meta: dict[str, Any] = {"sample": [names[column] for column in columns]} if names else {}
    notes = list(curve.notes)
    headers = find_positions([table.name(column) for column in columns])
    if len(headers.columns) == len(columns):
        numbers = header_numbers(headers.texts)
        if headers.unit in units.TEMPERATURE_UNITS:
            meta["temperature"] = units.to_celsius(numbers, headers.unit)
        elif label.is_spectral and not headers.unit and could_be_a_ramp(headers.texts):
            meta["temperature"] = numbers
            notes.append("The headers may be °C, so they are also the column 'temperature'.")
    elif doses := _molarities([table.name(column) for column in columns]):
        meta["concentration (M)"] = doses
    for name, column in _described(table, columns).items():
        if column_key(name) == "sample" or column_key(name) not in meta:
            meta["sample" if column_key(name) == "sample" else name] = column
    rows = [row for row in (table.header, *table.other_headers) if row]
    said = {tuple(row[column] for row in rows if not is_number(row[column])) for column in columns}
    kinds = {kind for cells in said if (kind := channels.stated_unit(cells))}
    if len(columns) == 1 and table.name(columns[0]) == "A" and label.is_spectral:
        kinds = {"absorbance"}
    if len(kinds) > 1:
        notes.append(
            f"The columns differ in unit ({listing(sorted(kinds))}), but each is a sample."
        )
    axis_name = next(
        (table.name(c) for c in range(min(3, table.width)) if table.label(c) == label), ""
    )
    return Spectra.build(
        curve.values,
        Axis(curve.positions, units.temperature_unit(label, curve.positions)),
        meta=meta,
        acquisition={"x_label": axis_name} if label.quantity == "concentration" else {},
        y_unit=ratio_unit(kinds.pop(), curve.values) if len(kinds) == 1 else None,
        name=names.get(columns[0]) if len(columns) == 1 else None,
        notes=tuple(notes),
    )


def _molarities(headers: list[str]) -> list[float]:
    """Each header in mol/L, if all are such as `0.5 M` or `20 µM`."""
    doses = []
    for header in headers:
        match = re.fullmatch(r"([\d.,]+) ?(\D+)", header)
        if (
            not match
            or not is_number(match[1])
            or (unit := units.x_unit(match[2])) not in units.MOLAR
        ):
            return []
        doses.append(any_number(match[1]) * units.MOLAR[unit])
    return doses


def _described(table: LocatedTable, columns: list[int]) -> dict[str, pl.Series]:
    """The header's further rows that say what they give of each column, as `pH,6,7` does."""
    transposed = any(column_key(row[0]) == "sample" for row in table.other_headers)
    named = (row for row in table.other_headers if row[0] and not units.x_unit(row[0]))
    rows = (row for row in named if transposed or describes_samples(row[0]))
    return {
        row[0]: typed_column(row[0], [row[column] for column in columns], ".")
        for row in rows
        if len(columns) > 1 and 0 not in columns and all(row[column] for column in columns)
    }
