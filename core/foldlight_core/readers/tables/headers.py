"""What a header's cells stand for: positions on an axis, units or names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.data import units
from foldlight_core.data.spectra import column_key
from foldlight_core.readers.instrument import runs_one_way
from foldlight_core.readers.tables.cells import (
    Mark,
    any_number,
    is_missing,
    is_name_column,
    is_number,
)

_OTHER_UNITS = re.compile(
    r"(?i)[(\[].*[)\]]|a\.? ?u\.?|arb\.? ?(u\.?|units?)?|units?|r?fu|cps|m?v|%|-|[mµμun]m|mg/ml"
    r"|((cps|counts) ?/ ?)?microamps"
)
# Leading zeros and a bare exponent mark names: 007, 1E5.
_NAME_LIKE = re.compile(r"0\d+|\d+[eEdD]\d+")
_DECORATED = re.compile(
    r"(?i)(?:(x|wl|wn|nm|λ|(?:spc|spectra|[nm]?ir|raman|abs|wave[a-z]*)(?=[ _.]?\d{3}))[ _.]?)?"
    r"([-−]?\d+(?:[.,]\d+)*(?:e[-+]\d+)?)[ _.]?(.*)"
)
_OTHER_AXIS = re.compile(r"\[(.+)\]")
"""A unit that we do not know, as in `7.5 [pH]` in Foldlight's own CSV."""
_NUMBERED = re.compile(r"(?i)(wl|wn|wave[a-z]*|λ|lambda|band|pixel|x|v|var|feature)[ _.]?(\d+)")
_ABSORBANCE_AT = re.compile(r"(?i)(A|OD|Abs) ?(\d{3}(?:[.,]\d+)?)( ?\(?\d+ ?[mc]m\)?)?")
_CONDITION = re.compile(r"(?i)(path ?length|mrw|mg/ml|buffer|replicate|condition)( ?[(\[].*)?")
_FEWEST_POINTS = 5
# Samples are called X1, X2, … too, but seldom so many.
_FEWEST_VARIABLES = 30


@dataclass(frozen=True)
class Positions:
    """The columns whose headers are numbers, such as `280`, `280 nm` or R's `X280`."""

    columns: list[int]
    texts: list[str]
    unit: str | None
    y_unit: str | None = None

    @property
    def are_counting(self) -> bool:
        return is_counting(self.texts)


def find_positions(header: Sequence[str]) -> Positions:
    found: dict[int, str] = {}
    prefixed: dict[int, str] = {}
    stated = set()
    # `0.5 M` names a sample, where the first column is an axis.
    beside_axis = not header or not header[0] or units.corner_label(header[0]).quantity
    own = header and header[0].casefold() in ("x", "t")
    molar = set() if beside_axis or own else {"M"}
    # Elsewhere, `280 [mAU]` or `5 [mg/ml]` names a column.
    as_exported = not (beside_axis or own or any(map(is_number, header))) and "sample" in map(
        column_key, header
    )
    for column, cell in enumerate(header):
        if is_number(cell):
            if not _NAME_LIKE.fullmatch(cell):
                found[column] = cell
        elif (match := _DECORATED.fullmatch(cell)) and is_number(match[2]):
            unit = units.x_unit(match[3])
            if as_exported and not unit and (other := _OTHER_AXIS.fullmatch(match[3])):
                unit = other[1]
            # 1C and 2F are wells or clones; a temperature has a degree sign or a space.
            clone = len(match[3]) == 1 and cell == match[2] + match[3] and len(match[2]) == 1
            if unit and (unit not in units.MOLAR or unit in molar) and not clone:
                found[column] = match[2]
                stated.add(unit)
            elif match[1] and not match[3]:
                prefixed[column] = match[2]
    are_samples = is_counting(list(prefixed.values())) or any(
        units.read_label(cell).is_spectral for cell in header[:2]
    )
    if len(prefixed) > 2 + 2 * len(found) and not are_samples:
        found = prefixed
    if len(stated) > 1:
        found = {}
    if len(found) < 3 and (named := _named_positions(header)):
        return named
    return Positions(list(found), list(found.values()), stated.pop() if stated else None)


def _named_positions(header: Sequence[str]) -> Positions | None:
    """Points that are numbered, as `wl1, wl2, …`, or absorbances, as `A230 (10mm), …`."""
    if len(header) < _FEWEST_POINTS or any(units.read_label(c).is_physical for c in header[:2]):
        return None
    titrates = units.corner_label(header[0]).unit in units.MOLAR
    for form in (_NUMBERED, _ABSORBANCE_AT):
        series: dict[str, dict[int, str]] = {}
        for column, match in enumerate(map(form.fullmatch, header)):
            if match:
                series.setdefault(match[0].replace(match[2], "", 1), {})[column] = match[2]
        affix, found = max(series.items(), key=lambda each: len(each[1]), default=("", {}))
        texts = list(found.values())
        vague = affix.strip(" _.").casefold() in ("x", "v", "var", "feature")
        if vague and titrates:
            continue
        if len(texts) >= (_FEWEST_VARIABLES if vague else _FEWEST_POINTS) and are_in_order(texts):
            if form is _NUMBERED:
                return Positions(list(found), texts, None)
            if is_even(header_numbers(texts)):
                return Positions(list(found), texts, "nm", "absorbance")
    return None


def is_counting(cells: Sequence[str]) -> bool:
    """0, 1, 2, … or 1, 2, 3, …"""
    first = 0 if cells and cells[0] == "0" else 1
    return all(cell == str(number) for number, cell in enumerate(cells, start=first))


def header_numbers(cells: Sequence[str], mark: Mark = ".") -> Floats:
    """A header may have been typed with the other decimal mark than its readings."""
    if mark == ".":
        with suppress(ValueError):
            return np.array(cells, np.float64)
    return np.array([any_number(cell, mark) for cell in cells], np.float64)


def are_in_order(cells: Sequence[str]) -> bool:
    return runs_one_way(header_numbers(cells))


def is_even(positions: Floats) -> bool:
    """Whether, once sorted, the steps are as regular as an instrument's."""
    steps = np.diff(np.sort(positions))
    if not len(steps) or not (steps > 0).all():
        return False
    return bool(np.abs(np.diff(np.log(steps))).mean() < 0.1) if len(steps) > 1 else True


def could_be_a_ramp(headers: list[str]) -> bool:
    """Whether bare numbers could be the °C of a melt."""
    numbers = header_numbers(headers)
    liquid = numbers.min() >= -20 and numbers.max() <= 130
    wide = len(numbers) >= 5 and np.ptp(numbers) >= 20
    return bool(liquid and wide and runs_one_way(numbers) and not is_counting(headers))


def is_unit(cell: str) -> bool:
    # Samples are called C, F and K too, which is why a whole row is judged.
    return bool(units.x_unit(cell) or units.y_unit(cell) or _OTHER_UNITS.fullmatch(cell))


def is_unit_row(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if not is_missing(cell)]
    if not filled or any(map(is_number, filled[:50])):
        return False
    if units.read_label(filled[0]).quantity and not is_unit(filled[0]):
        return False
    kinds = set(filled)
    return 2 * sum(map(is_unit, kinds)) > len(kinds) or (
        is_unit(filled[-1]) and 2 * filled.count(filled[-1]) > len(filled) > 2
    )


def describes_samples(lead: str) -> bool:
    """Whether a header's row that begins so gives a name or condition for each column."""
    quantity = units.corner_label(lead).quantity
    named = is_name_column(lead) or _CONDITION.fullmatch(lead) is not None
    return named or quantity in ("temperature", "time", "concentration")


def declares_types(row: Sequence[str]) -> bool:
    """Orange's second line, which calls each column of numbers continuous."""
    return 2 * sum(cell in ("c", "continuous") for cell in row) > len(row)


def regroup(words: list[str], width: int) -> list[str]:
    """Rejoin a header that spaces cut up: `Raman shift (cm-1) Intensity` is two cells."""
    if len(words) <= width:
        return words
    cells = words[:1]
    for word in words[1:]:
        joined = f"{cells[-1]} {word}"
        is_label = units.read_label(joined).quantity is not None
        if word[:1] in "([" or units.x_unit(word) or is_label:
            cells[-1] = joined
        else:
            cells.append(word)
    if width == 2 and len(cells) > 2 and units.read_label(cells[0]).quantity:
        return [cells[0], " ".join(cells[1:])]
    # With two columns, a line that is no header is a title, and nothing hangs on it.
    return [" ".join(words)] if width == 2 and len(cells) > 2 else cells
