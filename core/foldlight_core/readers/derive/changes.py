"""Changes to a dataset's columns, and an account of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Ints, Mask
from foldlight_core.base.errors import InputError
from foldlight_core.data.labels import label_text
from foldlight_core.data.spectra import Outline, column_key
from foldlight_core.readers.adjust import with_temperature
from foldlight_core.readers.base import Limits, ReadOptions, Source
from foldlight_core.readers.derive.parents import Parent
from foldlight_core.readers.derive.partial_sheet import sheet_values
from foldlight_core.readers.derive.request import Correction, SheetReading
from foldlight_core.readers.sheets.sheet import read_sheet
from foldlight_core.readers.tables.cells import typed_column

_Data = TypeVar("_Data", bound=Outline)
_MOST_LISTED, _MOST_COLUMNS_LISTED = 20, 25
"""Changed cells of a column, and such columns; the request and the sheet hold the rest."""
_MOST_CELLS = 50_000_000


def with_sheet(
    outline: _Data, parents: Sequence[Parent], source: Source, reading: SheetReading, limits: Limits
) -> _Data:
    """The sheet's values replace the old. A cell that it leaves empty changes nothing."""
    options = ReadOptions(decimal=reading.decimal, encoding=reading.encoding)
    positions, columns, notes = sheet_values(outline, parents, read_sheet(source, options, limits))
    outline, columns = _with_celsius(outline, columns)
    for column in columns:
        values = column.alias("")
        filled = np.flatnonzero(values.is_not_null().to_numpy())
        outline = _with_values(outline, column.name, positions[filled], values.gather(filled))
    return outline.noting(*notes)


def corrected(outline: _Data, correction: Correction) -> _Data:
    positions = np.flatnonzero(correction.checked_mask(outline))
    outline = outline.noting(*correction.notes(outline))
    given = [
        pl.Series(name, [value.strip() or None if isinstance(value, str) else value])
        for name, value in correction.values.items()
    ]
    outline, columns = _with_celsius(outline, given)
    for column in columns:
        values = column.alias("").gather(np.zeros(len(positions), int))
        outline = _with_values(outline, column.name, positions, values)
    return outline


def account(before: Outline, after: Outline) -> list[tuple[dict[str, Any], Mask]]:
    """For each column that differs: what changed in it, and in which rows."""
    found, itemised = [], 0
    for column in after.meta:
        new, old = column.alias(""), before.find_column(column.name)
        added = old is None
        old = new.clear(len(new)) if old is None else old.alias("")
        if old.dtype == new.dtype or (old.dtype.is_numeric() and new.dtype.is_numeric()):
            differs = old.ne_missing(new).to_numpy()
        else:
            differs = np.array([a != b for a, b in zip(_texts(old), _texts(new), strict=True)])
        if not differs.any():
            continue
        itemised += not added
        most = 0 if added or itemised > _MOST_COLUMNS_LISTED else _MOST_LISTED
        listed = np.flatnonzero(differs)[:most]
        samples = before.take(listed).samples if most else []
        cells = [
            {"row": row, "sample": sample, "before": old[row], "after": new[row]}
            for row, sample in zip(listed.tolist(), samples, strict=True)
        ]
        change = {"column": column.name, "added": added, "n_rows": int(differs.sum())}
        found.append((change | {"cells": cells}, differs))
    return found


def _with_celsius(outline: _Data, columns: list[pl.Series]) -> tuple[_Data, list[pl.Series]]:
    """As in an upload, a column such as `Temp (K)` gives `temperature` too."""
    if len({column_key(each.name) for each in columns}) < len(columns):
        raise InputError("Two of the columns to set have the same name.")
    table, notes = with_temperature(pl.DataFrame(columns))
    return outline.noting(*notes), table.get_columns()


def _with_values(outline: _Data, name: str, positions: Ints, new: pl.Series) -> _Data:
    """The work is done on unnamed series, since polars takes a name like ^y$ for a pattern."""
    columns = {column_key(each.name): each for each in outline.meta}
    key = column_key(name)
    if key not in columns:
        if (len(columns) + 1) * outline.n_spectra > _MOST_CELLS:
            raise InputError(f"The metadata would have over {_MOST_CELLS:,} cells, the limit.")
        columns[key] = new.clear(outline.n_spectra).alias(name)
    name, old = columns[key].name, columns[key].alias("")
    places = np.arange(outline.n_spectra)
    places[positions] = outline.n_spectra + np.arange(len(positions))
    columns[key] = _merged(name, old, new, places).alias(name)
    return replace(outline, meta=pl.DataFrame(list(columns.values())))


def _merged(name: str, old: pl.Series, new: pl.Series, places: Ints) -> pl.Series:
    """Old and new, end to end, at `places`."""
    if new.dtype == pl.String and (old.dtype.is_numeric() or not old.count()):
        new = typed_column(name, new.fill_null(""), ".")
    if column_key(name) == "sample" or old.dtype == new.dtype == pl.Null:
        kind: pl.DataType = pl.String()
    elif new.dtype in (old.dtype, pl.Null):
        kind = old.dtype
    elif _fits_floats(old) and _fits_floats(new):
        kind = pl.Float64()
    else:
        return _mixed(name, old, new, places)
    return pl.concat([old.cast(kind), new.cast(kind)]).gather(places)


def _fits_floats(column: pl.Series) -> bool:
    return column.dtype.is_float() or (
        column.dtype.is_integer() and column.is_between(-(2**53), 2**53).all()
    )


def _mixed(name: str, old: pl.Series, new: pl.Series, places: Ints) -> pl.Series:
    """Typed as a file's cells would be, unless that respells a cell that was not to change."""
    texts = pl.Series([*_texts(old), *_texts(new)], dtype=pl.String).gather(places)
    typed, kept = typed_column(name, texts.fill_null(""), "."), places < len(old)
    return typed if _texts(typed.filter(kept)) == texts.filter(kept).to_list() else texts


def _texts(column: pl.Series) -> list[str | None]:
    return column.to_list() if column.dtype == pl.String else list(map(label_text, column))
