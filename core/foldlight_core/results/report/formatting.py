"""A result's summary and tables as the text that a page shows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.results.glossary import Glossary, Term, in_words

MAX_ROWS = 400
MAX_COLUMNS = 40
UNBROKEN = 20
"""On paper, a text of up to this many letters keeps to one line."""
_MAX_LISTED = 12
_MISSING = "–"
_MOLAR = {"M": 1.0, "mM": 1e-3, "µM": 1e-6, "nM": 1e-9, "pM": 1e-12}


@dataclass(frozen=True)
class Column:
    name: str
    """As in the JSON and the CSV."""
    term: Term
    numeric: bool
    texts: list[str]

    @property
    def letters(self) -> int:
        """The least width at which no word breaks."""
        longest_word = max(map(len, " ".join([str(self.term), *self.texts]).split()), default=0)
        if self.numeric:
            # An interval's first line ends in " to".
            return longest_word + (3 if any(" " in text for text in self.texts) else 0)
        return max(longest_word, min(max(map(len, self.texts)), UNBROKEN))


@dataclass(frozen=True)
class Table:
    title: str
    height: int
    width: int
    columns: list[Column]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.texts for column in self.columns), strict=True))


def summary_items(summary: Mapping[str, Any], glossary: Glossary) -> list[dict[str, Any]]:
    """Each has a `term`, and `lines` of (part, text); a plain value is one line with no part."""
    items = []
    for name, value in summary.items():
        term = glossary.term(name) or Term(in_words(name))
        write = _span if name.endswith(("_interval", "window")) else shown
        parts = value if isinstance(value, Mapping) and len(value) <= _MAX_LISTED else {"": value}
        lines = [(part, write(each, term.unit)) for part, each in parts.items() if _holds(each)]
        if lines:
            items.append({"term": term, "lines": lines})
    return items


def table_of(name: str, table: pl.DataFrame, glossary: Glossary) -> Table:
    """Empty columns are left out, and the two ends of an interval share a column."""
    head = table.head(MAX_ROWS)
    filled = glossary.arranged(name, [column.name for column in table if _filled(column)])
    floats = {each for each in filled if table.schema[each].is_float()}
    stems = [each for each in floats if {f"{each}_low", f"{each}_high"} <= floats]
    ends = {f"{stem}_{end}" for stem in stems for end in ("low", "high")}
    columns = []
    for each in filled:
        if each in ends:
            continue
        values = head.get_column(each)
        term, scale = _in_handy_unit(glossary.term(each, name) or Term(each), values)
        if values.dtype == pl.Struct:
            for part in filter(_filled, values.struct.unnest()):
                words = part.name if each == "meta" else f"{term.words}: {part.name}"
                columns.append(_column(f"{each}.{part.name}", Term(words), part))
            continue
        values = values if scale == 1 else values / scale
        columns.append(_column(each, term, values))
        if each in stems:
            low, high = (head.get_column(f"{each}_{end}") / scale for end in ("low", "high"))
            spans = _spans(low, high, _places(values, term.unit))
            columns.append(Column(f"{each}_low, {each}_high", Term("Interval"), True, spans))
    return Table(glossary.title(name), table.height, len(columns), columns[:MAX_COLUMNS])


def _holds(value: object) -> bool:
    return value is not None and shown(value) not in ("", _MISSING)


def _filled(column: pl.Series) -> bool:
    # Polars would take a name such as ^y$ for a pattern.
    column = column.alias("")
    if column.dtype == pl.List:
        return bool(column.list.len().sum())
    return (column.fill_nan(None) if column.dtype.is_float() else column).count() > 0


def _in_handy_unit(term: Term, values: pl.Series) -> tuple[Term, float]:
    """7.3e-07 mol/L reads better as 730 nM."""
    if term.unit != "mol/L" or not values.dtype.is_float() or not _filled(values):
        return term, 1
    typical = np.nanmedian(values.to_numpy())
    unit = next((unit for unit, size in _MOLAR.items() if typical >= size), "pM")
    return Term(term.words, unit), _MOLAR[unit]


def _column(name: str, term: Term, values: pl.Series) -> Column:
    if values.dtype == pl.List(pl.Float64) and name.startswith("intervals."):
        return Column(name, term, True, [_span(each) for each in values.to_list()])
    places = _places(values, term.unit)
    return Column(name, term, values.dtype.is_numeric(), _texts(values, places))


def _places(values: pl.Series, unit: str | None) -> int | None:
    """Numbers of like size share their decimal places, so that they line up."""
    if not values.dtype.is_float():
        return None
    sizes = np.abs(values.to_numpy())
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return None
    # Shares and probabilities need no more digits for being mostly small.
    typical = max(np.median(sizes), sizes.max() / 5 if sizes.max() <= 1 else 0)
    if not 1e-3 <= typical <= sizes.max() < 1e7:
        return None
    if (sizes == sizes.round()).all():
        return 0
    if unit == "°C":
        return 2
    if 0.99 < typical < 1:
        # Correlations differ only in how far they fall short of one.
        return min(1 - math.floor(math.log10(1 - typical)), 8)
    places = max(3 - math.floor(math.log10(typical)), 1)
    # Refractive indices, or the positions of one band, agree in their first four digits.
    spread = np.ptp(sizes)
    return max(places, 1 - math.floor(math.log10(spread))) if spread > 1e-6 * typical else places


def _texts(values: pl.Series, places: int | None) -> list[str]:
    if places is None:
        return [shown(value) for value in values.to_list()]
    return [_fixed(value, places) for value in values.to_list()]


def _fixed(value: float | None, places: int) -> str:
    """A value too small for those places keeps one digit, so that it is not taken for zero."""
    if value is None or not math.isfinite(value):
        return shown(value)
    return f"{value:.1g}" if 0 < abs(value) < 10**-places / 2 else f"{value:.{places}f}"


def _spans(low: pl.Series, high: pl.Series, places: int | None) -> list[str]:
    pairs = zip(_texts(low, places), _texts(high, places), strict=True)
    return [_MISSING if a == b == _MISSING else f"{a} to {b}" for a, b in pairs]


def _span(ends: object, unit: str | None = None) -> str:
    if isinstance(ends, list | tuple) and len(ends) == 2:
        return " to ".join(shown(end, unit) for end in ends)
    return shown(ends, unit)


def shown(value: object, unit: str | None = None) -> str:
    match value:
        case None:
            return _MISSING
        case np.generic() | np.ndarray():
            return shown(value.tolist(), unit)
        case bool():
            return "yes" if value else "no"
        case float() if math.isnan(value):
            return _MISSING
        case float() if unit == "°C":
            return f"{round(value, 2):g}"
        case float():
            return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
        case Mapping():
            texts = {name: shown(each) for name, each in value.items() if each is not None}
            # A step, a model or a match goes by its name alone.
            named = [texts.pop(key) for key in ("step", "kind", "label") if key in texts]
            return ", ".join([*named, *(f"{name} {text}" for name, text in texts.items() if text)])
        case list() | tuple():
            more = f" and {len(value) - _MAX_LISTED} more" if len(value) > _MAX_LISTED else ""
            between = "; " if any(isinstance(each, Mapping) for each in value) else ", "
            return between.join(map(shown, value[:_MAX_LISTED])) + more
    return str(value)
