"""Columns of concentrations as people type them, and the titrations that they form."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.groups import Groups
from foldlight_core.data.labels import label_codes, label_key, label_texts
from foldlight_core.data.spectra import Outline
from foldlight_core.data.units import MOLAR, x_unit

_AMOUNT = re.compile(r"(\d+[.,]?\d*(?:[eE][+-]?\d+)?|[.,]\d+) ?(\D.*)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_HEADER = re.compile(r"(.+?) ?[(\[] ?([^()\[\]]+?) ?[)\]]|(.+?)(?: in |[ _.,/-]+)(\w+(?:/\w+)?)")
_NOT_MOLAR = re.compile(r"(?i).*(g ?/|%|ppm|ppb|equiv|\beq\b|\blog).*|[mμunp]?g_?per.*")
_NOTHING = {None, "-", "–", "apo", "none", "na", "n/a", "control", "dmso", "vehicle", "no ligand"}
_NOTHING |= {"blank", "buffer", "empty", "no protein"}
_NUMBERED = re.compile(r"(.+?)[-_ #]+\d+")
CONDITIONS = "protein", "target", "variant", "construct", "mutant", "buffer", "ph", "condition"
LEAST_CONCENTRATIONS = 4


def read_molar(text: str) -> float | None:
    """`10 µM` in mol/L; None if it is no number with a molar unit."""
    amount = _amount(text)
    return amount[0] * amount[1] if amount and amount[1] else None


def find_concentration(outline: Outline, name: str | None, *usual: str) -> pl.Series | None:
    """The column `name`, whose header may go on with a unit.

    Without a name, it is the column of concentrations whose header fits the first pattern of
    `usual` that any fits.
    """
    if name is not None:
        named = [each for each in outline.columns if _split(each.name)[0] == _split(name)[0]]
        exact = outline.find_column(name) is not None
        return named[0] if len(named) == 1 and not exact else outline.column(name)
    for pattern in usual:
        found = [each for each in outline.columns if re.search(pattern, _split(each.name)[0])]
        found = [each for each in found if _holds_amounts(each)]
        if len(found) > 1:
            names = listing(each.name for each in found)
            raise InputError(f"The columns {names} could each be the concentration. Name one.")
        if found:
            return found[0]
    return None


def molar(outline: Outline, column: pl.Series, most: float, *, blank_is_zero: bool) -> Floats:
    """Each row's concentration in mol/L. A unit is its cell's, a unit column's or the header's.

    Numbers with no unit are mol/L, and are refused above `most`, as their unit must be another.
    """
    bare, spelling = _split(column.name)
    header = _scale(spelling or "")
    if not header and _NOT_MOLAR.fullmatch(column.name):
        raise InputError(f"Column {column.name!r} is not in a molar unit. Give it in M, mM or µM.")
    unit_names = {f"{each} unit{s}".strip() for each in (bare, "", "conc") for s in ("", "s")}
    units = next((each for each in outline.columns if _split(each.name)[0] in unit_names), None)
    found, stated = np.zeros(len(column)), np.zeros(len(column), bool)
    for index, cell in enumerate(column.to_list()):
        if blank_is_zero and label_key(cell) in _NOTHING:
            continue
        unit = "" if units is None or header else str(units[index] or "")
        amount = _amount(str(cell))
        if amount and not amount[1] and unit:
            amount = _amount(f"{cell} {unit}")
        if amount is None:
            shown = "nothing" if cell is None else repr(f"{cell} {unit}".strip())
            raise InputError(
                f"Column {column.name!r} must hold concentrations such as 0.5 or '20 µM', but "
                f"sample {outline.samples[index]!r} (row {outline.rows[index]}) has {shown}."
            )
        stated[index] = bool(amount[1] or header)
        found[index] = float(f"{amount[0] * (amount[1] or header or 1):.12g}")
    unstated = found[~stated].max(initial=0)
    if unstated > most or (unstated > 0 and found[stated].any()):
        raise InputError(
            f"Column {column.name!r} has {unstated:g} with no unit, which is unlikely to be mol/L. "
            f"Put the unit in each cell, or in the header, as in '{column.name} (mM)'."
        )
    return found


class Titrations(NamedTuple):
    groups: Groups
    conditions: Ints
    """A number for each row's protein and buffer, which a titration's controls must share."""
    note: str | None
    """Says which columns were used, unless `series` named the only one."""


def find_titrations(
    outline: Outline, series: str | None, usual: Sequence[str], concentrations: Floats
) -> Titrations:
    """Each row's series.

    By default it is the first of the `usual` columns that parts the rows into titrations, or else
    the stem that numbered samples share, as `P6` in `P6-1` to `P6-9`. Any series that holds whole
    titrations of several proteins or buffers is parted by those columns too.
    """
    first: Groups | None
    if series is None:
        candidates = map(Groups.of, _series_columns(outline, usual, concentrations))
        first = next((each for each in candidates if 0 < len(each.names) < len(outline)), None)
    else:
        first = Groups.of(outline.column(series))
    groups, conditions = first or Groups.series(outline, None), np.zeros(len(outline), np.int64)
    used = [str(groups.column)] if len(groups.names) > 1 else []
    for column in (each for each in outline.columns if label_key(each.name) in CONDITIONS):
        labels, codes = label_texts(column).fill_null("none"), label_codes(column)
        finer = Groups.of(groups.labels + ", " + labels if first or used else labels)
        before, after = (_levels(each, concentrations) for each in (groups, finer))
        if len(after) > len(before) and np.median(after) >= LEAST_CONCENTRATIONS:
            groups = finer
            used.append(column.name)
        elif len(after) > len(before) or not _labels_controls(codes, concentrations):
            continue
        conditions = np.unique(conditions * (len(outline) + 1) + codes, return_inverse=True)[1]
    if not used or (series is not None and groups is first):
        return Titrations(groups, conditions, None)
    return Titrations(groups, conditions, f"The series were told apart by {listing(used)}.")


def _labels_controls(codes: Ints, concentrations: Floats) -> bool:
    """Whether a column is filled in for rows without ligand as it is for the others."""
    return bool(np.isin(codes[concentrations == 0], codes[concentrations > 0]).any())


def _levels(groups: Groups, concentrations: Floats) -> Ints:
    """The number of concentrations in each group that has any above zero."""
    dosed = np.isin(groups.codes, groups.codes[concentrations > 0]) & (groups.codes >= 0)
    pairs = np.unique(np.column_stack([groups.codes, concentrations])[dosed], axis=0)
    return np.unique(pairs[:, 0], return_counts=True)[1]


def _series_columns(
    outline: Outline, usual: Sequence[str], concentrations: Floats
) -> Iterator[pl.Series]:
    for column in map(outline.find_column, usual):
        if column is not None and not _holds_dose(column):
            yield column
    stems = [_NUMBERED.fullmatch(name) for name in outline.samples]
    if all(stem or amount == 0 for stem, amount in zip(stems, concentrations, strict=True)):
        names = pl.Series("sample", [stem and stem[1] for stem in stems], pl.String)
        levels = _levels(Groups.of(names), concentrations)
        if len(levels) > 1 and np.median(levels) >= LEAST_CONCENTRATIONS:
            yield names


def molar_text(concentration: float) -> str:
    """Such as `12 µM`."""
    rounded = float(f"{concentration:.2g}")
    unit = next((unit for unit, size in MOLAR.items() if rounded >= size), "pM")
    return f"{rounded / MOLAR[unit]:.3g} {unit.replace('u', 'µ')}"


def _scale(spelling: str) -> float | None:
    """In a concentration, nm and um can only be nM and µM."""
    return MOLAR.get(x_unit(spelling) or "") or MOLAR.get(
        x_unit(spelling[:-1].lower() + spelling[-1:].upper()) or ""
    )


def _amount(text: str) -> tuple[float, float | None] | None:
    """The number in a cell, and the size of its unit if it has one."""
    match = _AMOUNT.fullmatch(" ".join(unicodedata.normalize("NFKC", text[:100]).split()))
    if not match or _THOUSANDS.fullmatch(match[1]) or (match[2] and not _scale(match[2])):
        return None
    number = float(match[1].replace(",", "."))
    return (number, _scale(match[2] or "")) if np.isfinite(number) else None


def _split(header: str) -> tuple[str, str | None]:
    """A header's words, and its molar unit."""
    match = _HEADER.fullmatch(header.strip()[:200])
    name, unit = (match[1] or match[3], match[2] or match[4]) if match else (header, None)
    if not unit or not _scale(unit):
        name, unit = header, None
    return " ".join(re.findall(r"[^\W_]+", name.casefold())), unit


def _holds_amounts(column: pl.Series) -> bool:
    cells = [each for each in set(column.to_list()) if label_key(each) not in _NOTHING]
    return 2 * sum(_AMOUNT.fullmatch(str(each).strip()) is not None for each in cells) > len(cells)


def _holds_dose(column: pl.Series) -> bool:
    """A column `ligand` may name the compound, or give its concentration."""
    return label_key(column.name) == "ligand" and _holds_amounts(column)
