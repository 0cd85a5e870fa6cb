"""What the text in a cell means: a number, a missing reading or a name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain, filterfalse
from typing import Literal

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.errors import FileError
from foldlight_core.data.spectra import column_key

Mark = Literal[".", ","]

_ENOUGH_VOTES = 50
_GROUPERS = " '’\xa0\u202f\u2009"
_SIGN = "'?[-+−–]?"
_EXPONENT = r"(?:[eEdD][-+−]?\d+)?"
_WITH_POINT = rf"{_SIGN}(?:\d+\.?\d*|\.\d+|[1-9]\d{{0,2}}(?:[,{_GROUPERS}]\d{{3}})+(?:\.\d*)?)"
_WITH_COMMA = rf"{_SIGN}(?:\d+(?:,\d*)?|[1-9]\d{{0,2}}(?:[.{_GROUPERS}]\d{{3}})+(?:,\d*)?)"
_NOTATIONS = {".": re.compile(_WITH_POINT + _EXPONENT), ",": re.compile(_WITH_COMMA + _EXPONENT)}
_NUMBER = re.compile(f"(?:{_WITH_POINT}|{_WITH_COMMA}){_EXPONENT}")
_SIGNS = {"−": "-", "–": "-", "d": "e", "D": "e"} | dict.fromkeys(_GROUPERS, "")
_PLAIN = {
    ".": str.maketrans(_SIGNS | {",": ""}),
    ",": str.maketrans(_SIGNS | {".": "", ",": "."}),
}
_MISSING = re.compile(
    r"(?i)|[-+]?nan(\(ind\))?|n/?a|n\.?[ad]\.?|<na>|null|none|missing|[-–—?*.]+|#[a-z/0]+[!?]?|#+"
    r"|[-+]?(inf|infinity|∞)|-?1[.,]#\w+|over|overflow|ovrflw|sat|saturated|range\?|path\?"
)
_NAME_COLUMN = re.compile(
    r"(sample|well|capillary|cap|spectrum|curve|file|specimen)"
    r"[ _.]?(id|name|position|pos|number|no\.?|#)?|name|id"
)
_INVISIBLE = str.maketrans({"\xa0": " ", "\u200b": "", "\ufeff": ""})
# The apostrophe that keeps a spreadsheet from running `+ligand` as a formula.
_GUARD = re.compile(r"^'(?='*(\s*[=+\-@]|[\t\r\n]))")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_CODE = re.compile(r"0\d+|\d{19,}|\d+[dD]\d+")
_NUMBERED_THINGS = ("lot", "batch", "plate", "version")
_RESPELLED = re.compile(r"\d+\.\d*[1-9]0+")


def is_number(cell: str) -> bool:
    """In any usual notation, whichever its decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def count_numbers(cells: Iterable[str]) -> int:
    return len(list(filter(_NUMBER.fullmatch, cells)))


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def is_name_column(header: str) -> bool:
    """Whether a column of this name identifies samples."""
    return _NAME_COLUMN.fullmatch(column_key(header)) is not None


def number(cell: str, mark: Mark) -> float | None:
    """None unless the cell is a number in the notation of this decimal mark."""
    return float(cell.translate(_PLAIN[mark])) if _NOTATIONS[mark].fullmatch(cell) else None


def any_number(cell: str, mark: Mark = ".") -> float:
    """The number by this mark, else by the other, else NaN."""
    found = (number(cell, each) for each in (mark, ".", ","))
    return next((each for each in found if each is not None), math.nan)


def decimal_mark(rows: Iterable[Iterable[str]], semicolons: bool) -> Mark:
    """The mark that most cells bear out. `1,234` and `1.234` bear out neither."""
    votes: Counter[Mark] = Counter()
    unclear: dict[str, dict[int, str]] = {".": {}, ",": {}, "": {}}
    for column, cell in chain.from_iterable(map(enumerate, rows)):
        point, comma = (notation.fullmatch(cell) for notation in _NOTATIONS.values())
        if point and comma:
            unclear["." if "." in cell else "," if "," in cell else ""][column] = cell
        elif point or comma:
            votes["." if point else ","] += 1
            if votes.total() == _ENOUGH_VOTES:
                break
    if votes:
        return "." if votes["."] >= votes[","] else ","
    if semicolons and unclear[","] and not unclear["."]:
        return ","
    # Where semicolons part the cells, 1.234 in a column with 987 may well be a thousand and more.
    grouped = [
        cell for column, cell in unclear["."].items() if semicolons and column in unclear[""]
    ]
    if doubtful := [*unclear[","].values(), *grouped]:
        raise FileError(
            f"The number {doubtful[0]!r} may have a decimal mark or a thousands separator, and no "
            "other settles it. Set the option 'decimal' to ',' or '.'."
        )
    return "."


def to_numbers(cells: pl.Series, mark: Mark, wanted: Mask | bool = True) -> tuple[Floats, Ints]:
    """The numbers, NaN where a cell holds none, and the indexes of `wanted` cells with text."""
    numbers = _cast(cells, mark)
    odd = np.flatnonzero(np.isnan(numbers) & wanted)
    if len(odd):
        trimmed = cells.gather(odd).str.strip_chars()
        numbers[odd] = _cast(trimmed, mark)
        left = np.isnan(numbers[odd])
        odd, texts = odd[left], trimmed.filter(left).to_list()
        # What is left is missing, or spelled for people: 1,234.5 or −7.
        spelled = {text: number(text, mark) for text in set(texts)}
        words = {text for text, found in spelled.items() if found is None and not is_missing(text)}
        numbers[odd] = np.array(list(map(spelled.get, texts)), np.float64)
        odd = odd[np.fromiter(map(words.__contains__, texts), bool, len(texts))]
    return numbers, odd


def _cast(cells: pl.Series, mark: Mark) -> Floats:
    if mark == ",":
        cells = cells.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)


def clean_text(cell: str) -> str:
    """Trimmed, and with accents in one form, so that the same name is the same text."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE).strip())


def unguarded(cell: str) -> str:
    return _GUARD.sub("", cell) if cell.startswith("'") else cell


def typed_column(name: str, cells: Iterable[str], mark: Mark) -> pl.Series:
    """Numbers if all the cells are numbers, unless that would respell a name such as `007`."""
    cells = list(cells)
    whole = "".join(cells)
    is_ascii = whole.isascii()
    trimmed = map(str.strip if is_ascii else clean_text, cells)
    texts = [text or None for text in (map(unguarded, trimmed) if "'" in whole else trimmed)]
    if column_key(name) == "sample" or not any(texts):
        return pl.Series(name, texts, pl.String)
    distinct = set(filter(None, texts))
    if all(map(_WHOLE.fullmatch, distinct)):
        return pl.Series(name, texts, pl.String).cast(pl.Int64)
    # Lot 1.10 is not lot 1.1.
    numbered = column_key(name) in _NUMBERED_THINGS and any(map(_RESPELLED.fullmatch, distinct))
    if not (is_name_column(name) or numbered or any(map(_CODE.fullmatch, distinct))):
        written = pl.Series(texts, dtype=pl.String).fill_null("")
        if not is_ascii:
            written = written.str.normalize("NFKC")
        spellings = written.unique().to_list()
        for each in (mark, ".", ","):
            others = filterfalse(_NOTATIONS[each].fullmatch, spellings)
            if all(map(is_missing, others)) and not all(map(is_missing, spellings)):
                return number_column(name, to_numbers(written, each)[0])
    return pl.Series(name, texts, pl.String)


def number_column(name: str, numbers: Floats) -> pl.Series:
    """Whole numbers are integers however they were written, so that `1.0` is the class `1`."""
    finite = np.isfinite(numbers)
    whole = (numbers[finite] % 1 == 0).all() and (np.abs(numbers[finite]) < 2**53).all()
    column = pl.Series(name, np.where(finite, numbers, np.nan), nan_to_null=True)
    return column.cast(pl.Int64) if whole else column
