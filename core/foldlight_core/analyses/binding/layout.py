"""Finds a dataset's wells, their ligand and the titrations that they form."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.concentrations import (
    CONDITIONS,
    find_concentration,
    find_titrations,
    molar,
)
from foldlight_core.data.labels import label_codes, label_texts
from foldlight_core.data.spectra import Outline, column_key
from foldlight_core.melt.plate import MIN_READINGS

MOST_PROTEIN, _MOST_LIGAND = 0.01, 1.0
"""mol/L. A bare number above these is in some other unit."""
_USUAL_LIGAND = (
    r"^ligand$|(ligand|compound) conc",
    r"^(?!.*(protein|dye|salt|dmso)).*\bconc",
    r"ligand|compound|dose",
)
_USUAL_SERIES = "series", "titration", "compound", "ligand"
_USUAL_WELLS = "sample", "well", "capillary", "cell", "replicate", *CONDITIONS


@dataclass(frozen=True)
class Layout:
    ligand: Floats
    """Each well's total concentration."""
    wells: dict[str, Ints]
    """Of each titration, with those that have no ligand."""
    protein: dict[str, float]
    note: str | None

    @classmethod
    def of(
        cls, wells: Outline, ligand: str | None, series: str | None, protein: float | None
    ) -> "Layout":
        """`wells` has a row for each melt. The rest are the job's parameters."""
        column = _ligand_column(wells, ligand)
        doses = molar(wells, column, _MOST_LIGAND, blank_is_zero=True)
        if not doses.any():
            raise InputError(f"Column {column.name!r} has no concentration above zero.")
        groups, conditions, note = find_titrations(wells, series, _USUAL_SERIES, doses)
        dosed = np.unique(groups.codes[doses > 0])
        if dosed[0] < 0:
            stray = wells.take(np.flatnonzero((groups.codes < 0) & (doses > 0)))
            raise InputError(f"Samples with ligand are in no series: {listing(stray.samples)}.")
        shared, members, proteins = ~np.isin(groups.codes, dosed), {}, {}
        for code in dosed:
            name, own = groups.names[code], groups.codes == code
            apo = shared & (conditions == conditions[own][0])
            members[name] = np.flatnonzero(own if (doses[own] == 0).any() else own | apo)
            proteins[name] = protein or _protein(wells.take(np.flatnonzero(own)))
        return cls(doses, members, proteins, note)


def with_well_names(spectra: Outline, ligand: str | None, series: str | None) -> pl.DataFrame:
    """The columns of spectra over temperature, where `sample` is the same throughout each melt.

    A column that differs on nearly every row only names the files, and so tells no wells apart.
    """
    names = *_USUAL_WELLS, *(_USUAL_SERIES if series is None else [series])
    found = [*map(spectra.find_column, names), _ligand_column(spectra, ligand)]
    parts, wells = [], np.zeros(len(spectra), np.int64)
    for column in (each for each in found if each is not None):
        codes = label_codes(column)
        finer = np.unique(wells * len(spectra) + codes, return_inverse=True)[1]
        if finer.max() > wells.max() and codes.max() < len(spectra) / MIN_READINGS:
            parts.append(label_texts(column).fill_null("none"))
            wells = finer
    sample = pl.concat_str(parts, separator=", ") if parts else pl.lit("melt")
    others = [each for each in spectra.meta.columns if column_key(each) != "sample"]
    return spectra.meta.select(others).with_columns(sample=sample)


def _ligand_column(outline: Outline, name: str | None) -> pl.Series:
    column = find_concentration(outline, name, *_USUAL_LIGAND)
    if column is None:
        raise InputError(
            "Name the column of the ligand's concentration in 'ligand'; the dataset has "
            f"{listing(outline.meta.columns)}."
        )
    return column


def _protein(wells: Outline) -> float:
    column = find_concentration(wells, None, r"^protein( conc\w*)?$")
    amounts = np.zeros(1)
    if column is not None:
        amounts = molar(wells, column, MOST_PROTEIN, blank_is_zero=True)
    if len(set(amounts) - {0}) != 1:
        raise InputError(
            "Give the protein's concentration in 'protein', in mol/L or as '5 µM'. The protein "
            "uses up ligand, so Kd depends on it, and a titration must have only one."
        )
    return float(amounts.max())
