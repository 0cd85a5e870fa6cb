"""Choosing rows: `where`, `exclude`, and every other parameter that picks some."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, model_validator

from foldlight_core.base.arrays import Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.base.params import Params
from foldlight_core.data.labels import (
    Scalar,
    label_key,
    label_keys,
    label_numbers,
    label_text,
    non_numbers,
    refuse_genotypes,
)

if TYPE_CHECKING:
    from foldlight_core.data.spectra import Outline

ROW, ALWAYS_ROW = "row", "#row"
"""Both name the row's number; the second does so even where the user has a column `row`."""
MAX_VALUES = 500_000

_TOKEN = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+|\+|(?<!\w)-|-$")
_SHORTEST_MISTYPED_WORD = 5
"""Letters. One letter tells shorter words apart, as in NaCl and NaBr, or lot A and lot B."""
_MOST_SPELLCHECKED = 20
"""Absent values, since each is compared with every label."""

_Data = TypeVar("_Data", bound="Outline")


class Between(Params):
    """Numbers from `min` to `max`, ends included; either may be left out."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range needs 'min', 'max' or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"'min' is {self.min:g}, which is above 'max', {self.max:g}")
        return self


def _read_condition(value: object) -> list[Scalar] | Between:
    if isinstance(value, Mapping | Between):
        return Between.model_validate(value)
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) > MAX_VALUES:
        raise ValueError(f"it lists {len(values):,} values; the limit is {MAX_VALUES:,}")
    if not all(isinstance(each, Scalar) for each in values):
        raise ValueError('give a list of values, or a range such as {"min": 6, "max": 8}')
    return _VALUES.validate_python(values)


_VALUES = TypeAdapter(list[Scalar], config={"allow_inf_nan": False})

Condition = Annotated[
    list[Scalar] | Between,
    PlainValidator(_read_condition, json_schema_input_type=list[Scalar] | Between | Scalar),
]
Conditions = dict[str, Condition]


class Rows(Params):
    """Some of a dataset's rows. Each entry gives a column, or `row`, and its values or range."""

    where: Conditions = Field(default_factory=dict)
    """Keeps the rows that match every entry. `null` matches a blank."""
    exclude: Conditions = Field(default_factory=dict)
    """Then drops the rows that match any entry."""

    def mask(self, outline: "Outline") -> Mask:
        """Whether each row is chosen. None may be, and absent values are passed over."""
        chosen = np.ones(outline.n_spectra, bool)
        for name, condition in self.where.items():
            chosen &= matching(outline, name, condition)
        for name, condition in self.exclude.items():
            chosen &= ~matching(outline, name, condition)
        return chosen

    def notes(self, outline: "Outline") -> list[str]:
        """Name the values that no row has, and text that a range passes over; refuse slips."""
        notes = []
        for name, condition in [*self.where.items(), *self.exclude.items()]:
            column = _column(outline, name, condition)
            if isinstance(condition, Between):
                if words := non_numbers(column):
                    notes.append(f"No range matches {listing(words)} in column {column.name!r}.")
            elif absent := _absent(column, condition):
                notes.append(f"No row has {listing(absent)} in column {column.name!r}.")
        return notes

    def checked_mask(self, outline: "Outline", parameter: str = "where") -> Mask:
        """`mask`, refusing slips and an empty choice in the name of `parameter`."""
        self.notes(outline)
        chosen = self.mask(outline)
        if chosen.any():
            return chosen
        if Rows(where=self.where).mask(outline).any():
            raise InputError("'exclude' drops every spectrum that is left.")
        present = "; ".join(
            f"{name!r} has {_present(_column(outline, name, each))}"
            for name, each in self.where.items()
        )
        raise InputError(f"No spectrum matches {parameter!r}: {present}.")

    def select(self, outline: _Data) -> _Data:
        if not self.where and not self.exclude:
            return outline
        chosen = self.checked_mask(outline)
        return outline if chosen.all() else outline.take(np.flatnonzero(chosen))


def _as_rows(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    whole = set(value) <= {"where", "exclude"} and all(
        isinstance(each, Mapping) for each in value.values()
    )
    return value if whole else {"where": value}


Selection = Annotated[Rows, BeforeValidator(_as_rows, json_schema_input_type=Conditions | Rows)]
"""A parameter that picks rows: the entries of a `where`, or a whole `{where, exclude}`."""


def row_key(outline: "Outline") -> str:
    """The name by which `where` and `exclude` take row numbers in this dataset."""
    return ROW if outline.find_column(ROW) is None else ALWAYS_ROW


def names_known(outline: "Outline", conditions: Conditions) -> bool:
    """Whether other data than they were written for has these columns; row numbers never carry."""
    return all(outline.find_column(name) is not None for name in conditions)


def matching(outline: "Outline", name: str, condition: Sequence[Scalar] | Between) -> Mask:
    """The rows whose column has one of the values, or lies in the range."""
    column = _column(outline, name, condition)
    if isinstance(condition, Between):
        numbers = label_numbers(column)
        if np.isnan(numbers).all():
            raise InputError(f"Column {column.name!r} holds no numbers, so it takes no range.")
        low = -np.inf if condition.min is None else condition.min
        high = np.inf if condition.max is None else condition.max
        return (low <= numbers) & (numbers <= high)
    keys, wanted = label_keys(column), set(_keys_in(column, condition))
    found = keys.is_in([*(wanted - {None})]).fill_null(None in wanted)
    if column.dtype == pl.String:
        _refuse_unlisted_genotypes(column.filter(found), condition)
    return found.to_numpy()


def _column(outline: "Outline", name: str, condition: Sequence[Scalar] | Between) -> pl.Series:
    own = outline.find_column(name)
    if own is None and label_key(name) in (ROW, ALWAYS_ROW):
        return pl.Series(ROW, outline.rows)
    # A plate's rows are letters, so numbers cannot mean them.
    numbered = isinstance(condition, Between) or all(type(each) is int for each in condition)
    if own is not None and label_key(name) == ROW and numbered:
        lettered = own.cast(pl.Float64, strict=False).is_null().all()
        return pl.Series(ROW, outline.rows) if lettered else own
    return outline.column(name)


def _present(column: pl.Series) -> str:
    labels = dict.fromkeys(map(label_text, column.unique(maintain_order=True)))
    if None not in labels:
        return listing(labels)
    del labels[None]
    return f"{listing(labels)} and blanks" if labels else "only blanks"


def _keys_in(column: pl.Series, values: Sequence[Scalar]) -> list[str | None]:
    """The values' keys. Beside a column of numbers, "7.50", "7,5" and "1e3" are numbers too."""
    keys = [label_key(each) for each in values]
    if not column.dtype.is_numeric():
        return keys
    kind = pl.Float64 if column.dtype.is_float() else pl.Int64
    texts = pl.Series(keys, dtype=pl.String)
    exact, rounded = texts.cast(kind, strict=False), label_numbers(texts).tolist()
    return [
        label_key(first) or label_key(second) or key
        for first, second, key in zip(exact, rounded, keys, strict=True)
    ]


def _refuse_unlisted_genotypes(matched: pl.Series, values: Sequence[Scalar]) -> None:
    listed = set(map(label_text, values))
    spellings: dict[str | None, list[Scalar]] = {}
    for label in matched.unique():
        spellings.setdefault(label_key(label), []).append(label)
    for same in spellings.values():
        if not listed.issuperset(map(label_text, same)):
            refuse_genotypes(matched.name, same)


def _absent(column: pl.Series, values: Sequence[Scalar]) -> list[str]:
    keys, wanted = label_keys(column), dict(zip(_keys_in(column, values), values, strict=True))
    found = set(keys.filter(keys.is_in([*(wanted.keys() - {None})])).unique())
    absent = [str(each) for key, each in wanted.items() if key and key not in found]
    if absent:
        _refuse_lists_and_ranges(column, absent[:_MOST_SPELLCHECKED])
    if not absent or column.dtype.is_numeric():
        return absent
    present = dict(zip(keys, column, strict=True))
    unlisted = {_tokens(key): each for key, each in present.items() if key and key not in wanted}
    joined = {"".join(tokens): each for tokens, each in unlisted.items() if tokens}
    for index, value in enumerate(absent):
        tokens = _tokens(value.casefold())
        meant = joined.get("".join(tokens))
        if meant is None and index < _MOST_SPELLCHECKED:
            meant = next((each for own, each in unlisted.items() if _mistyped(tokens, own)), None)
        if meant is not None:
            raise InputError(
                f"No row has {value!r} in column {column.name!r}. Did you mean {meant!r}?"
            )
    return absent


def _refuse_lists_and_ranges(column: pl.Series, absent: Sequence[str]) -> None:
    """`A1,A2` or `6-8` typed as one value would exclude nothing, and the job would go on."""
    for value in absent:
        unknown = f"No row has {value!r} in column {column.name!r}."
        if column.dtype.is_numeric():
            if non_numbers(pl.Series([value])) and re.search(r"\d", value):
                raise InputError(f"{unknown} Give each number by itself, or a range.")
        elif len(parts := re.split(r"[,;]", value)) > 1:
            keys = [*filter(None, map(label_key, parts))]
            if keys and set(keys) <= set(label_keys(column).unique()):
                raise InputError(f"{unknown} If these are several values, give each by itself.")


def _tokens(key: str) -> tuple[str, ...]:
    """Words, signs and numbers, without what parts them or pads them: `B-07` is `b7`."""
    return tuple(
        f"<{float(each.replace(',', '.'))!r}>" if each[0].isdecimal() else each
        for each in _TOKEN.findall(key)
    )


def _mistyped(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether only one word differs, and by a letter dropped, added, changed or moved."""
    if len(first) != len(second):
        return False
    differing = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1 or not all(word.isalpha() for word in differing[0]):
        return False
    longest = max(map(len, differing[0]))
    shared = sum(block.size for block in SequenceMatcher(None, *differing[0]).get_matching_blocks())
    return longest >= _SHORTEST_MISTYPED_WORD and shared >= longest - 1
