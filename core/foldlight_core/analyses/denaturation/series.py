"""Finds the denaturation series in a dataset, whichever way it is laid out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.concentrations import find_concentration, find_titrations, molar
from foldlight_core.data.groups import Groups
from foldlight_core.data.labels import blanks, label_numbers, non_numbers
from foldlight_core.data.spectra import Axis, Outline, Spectra
from foldlight_core.data.units import Label, temperature_unit, to_celsius
from foldlight_core.melt.cleaning import cleaned
from foldlight_core.melt.curves import as_curves
from foldlight_core.melt.plate import MIN_READINGS
from foldlight_core.melt.readings import binned, filled, root_mean_square, scatter
from foldlight_core.melt.signals import wavelength_noise
from foldlight_core.numerics.latent.pca import principal_components

_USUAL_COLUMNS = r"denat|urea|gu\w*cl|gd\w*cl|guanidin|gdm|gdn|scn", r"^conc(entration)?$"
_USUAL_SERIES = "series", "protein", "variant", "construct", "mutant"
_MOST_MOLAR = 12.0
"""Urea, the most soluble of the usual denaturants, stays below this."""
_HOTTEST = 160.0
_THERMOSTAT = 3.0
"""°C by which readings at one temperature may differ."""
_UNLIKE = 10
"""A capillary is empty if it is so many times dimmer or noisier than the median one."""
_RAW_CHANNELS = ("330nm", "350nm")


@dataclass(frozen=True)
class Isotherms:
    """One series' curves (curves, points), over ascending concentrations."""

    name: str
    denaturant: Floats
    curves: Floats
    rows: Outline
    """The spectra that they were made of."""

    @property
    def temperature(self) -> float | None:
        """°C, if a column states it."""
        column = self.rows.find_column("temperature")
        if column is None or blanks(column).all():
            return None
        bare = column.cast(pl.String).str.replace(r"(?i)\s*[°º]?\s*C\s*$", "")
        if words := non_numbers(bare):
            raise InputError(
                f"Column {column.name!r} has {listing(map(str, words))}, where a temperature is "
                "needed. Give it in °C there, or in the parameter 'temperature'."
            )
        stated = label_numbers(bare)
        stated = to_celsius(stated, temperature_unit(Label("temperature"), stated))
        low, high = np.nanmin(stated), np.nanmax(stated)
        if high - low > _THERMOSTAT:
            raise InputError(
                f"One series has curves from {low:g} to {high:g} °C. Name a column that tells them "
                "apart, such as 'temperature', in 'series'."
            )
        return float(np.nanmean(stated))


@dataclass(frozen=True)
class MeltSeries:
    """One series' melts, as (capillaries, channels, points)."""

    name: str
    temperatures: Floats
    denaturant: Floats
    channels: list[str]
    melts: Floats
    refolding: Floats | None
    empty: list[str]
    """The samples that were left out, as they hold no protein."""


def denaturant_of(outline: Outline, name: str | None) -> Floats:
    """Each row's concentration; NaN for an empty cell, as a blank has."""
    column = find_concentration(outline, name, *_USUAL_COLUMNS)
    if column is None:
        raise InputError(
            "Name the column of the denaturant's concentration in 'denaturant'; the dataset has "
            f"{listing(outline.meta.columns)}. If it is the axis, upload with the x_unit 'M'."
        )
    found, stated = np.full(len(outline), np.nan), np.flatnonzero(~blanks(column))
    if not len(stated):
        raise InputError(f"Column {column.name!r} is empty.")
    found[stated] = molar(outline.take(stated), column[stated], _MOST_MOLAR, blank_is_zero=False)
    return found


def is_axis(outline: Outline, name: str | None) -> bool:
    """Whether the curves run along the denaturant. A header that became the axis is no column."""
    axis = outline.axis
    unnamed = axis.unit is None and 0 <= axis.values[0] < axis.values[-1] <= _MOST_MOLAR
    if axis.unit == "M" or not unnamed:
        return axis.unit == "M"
    named = name is not None and outline.find_column(name) is not None
    return not named and find_concentration(outline, None, *_USUAL_COLUMNS) is None


def over_temperature(outline: Outline) -> bool:
    unit, values = outline.axis.unit, outline.axis.values
    unnamed = unit is None and len(values) >= MIN_READINGS and values[-1] < _HOTTEST
    return unit == "C" or unnamed or _are_spectra(outline)


def _are_spectra(outline: Outline) -> bool:
    """Whether each row is one temperature of a melt."""
    column = outline.find_column("temperature")
    if outline.axis.unit == "C" or column is None or column.n_unique() < MIN_READINGS:
        return False
    return bool(np.ptp(outline.numbers("temperature")) > _THERMOSTAT)


def along_axis(spectra: Spectra, series: str | None) -> list[Isotherms]:
    """A series for each sample, unless a column names replicates."""
    if series is None and spectra.find_column("sample") is None:
        named = (each for each in map(spectra.find_column, _USUAL_SERIES) if each is not None)
        distinct = (each for each in named if len(Groups.of(each).names) == len(spectra))
        series = next((each.name for each in distinct), None)
    column = pl.Series(spectra.samples) if series is None else spectra.filled_column(series)
    return [
        Isotherms(name, spectra.axis.values, spectra.values[rows], spectra.take(rows))
        for name, rows in _members(Groups.of(column))
    ]


def titrations(
    outline: Outline, denaturant: Floats, series: str | None, notes: list[str]
) -> list[tuple[str, Ints]]:
    """Each series' name, and its rows by rising concentration."""
    groups, _, note = find_titrations(outline, series, _USUAL_SERIES, denaturant)
    if note:
        notes.append(note)
    if (groups.codes < 0).any():
        notes.append(f"Spectra in no series were left out: {(groups.codes < 0).sum()}.")
    return [
        (name, rows[denaturant[rows].argsort(kind="stable")]) for name, rows in _members(groups)
    ]


def from_spectra(name: str, denaturant: Floats, spectra: Spectra) -> Isotherms:
    return Isotherms(name, denaturant, _main_change(spectra).T, spectra)


def from_curves(name: str, denaturant: Floats, spectra: Spectra) -> MeltSeries:
    """The raw channels where there are any: a ratio is not linear in the unfolded fraction."""
    if _are_spectra(spectra):
        spectra, denaturant = _scores_over_temperature(spectra, denaturant)
    every = {**spectra.channels, spectra.channel or "signal": spectra.values}
    names = [spectra.channel or "signal"]
    if spectra.channel == "ratio" and all(each in every for each in _RAW_CHANNELS):
        names = list(_RAW_CHANNELS)
    kept = _hold_protein(every[names[0]])
    axis, measured = spectra.axis.values, np.isfinite(every[names[0]]).any(axis=0)
    measured |= not measured.any()
    if measured.sum() < MIN_READINGS:
        raise InputError(
            f"A melt needs at least {MIN_READINGS} temperatures, not {measured.sum()}."
        )

    cooling = [f"{each} refolding" for each in names]
    ramps = [names, cooling] if all(each in every for each in cooling) else [names]
    curves = np.vstack([every[each][np.ix_(kept, measured)] for ramp in ramps for each in ramp])
    temperatures, curves = binned(axis[measured], curves)
    curves = cleaned(temperatures, curves)[0]
    by_ramp = curves.reshape(len(ramps), len(names), -1, len(temperatures)).swapaxes(1, 2)
    melts, refolding = by_ramp[0], by_ramp[1] if len(ramps) > 1 else None
    empty = [each for each, holds in zip(spectra.samples, kept, strict=True) if not holds]
    return MeltSeries(name, temperatures, denaturant[kept], names, melts, refolding, empty)


def _hold_protein(melts: Floats) -> Mask:
    """An empty capillary has next to no signal, and the ratio of two such is mostly noise."""
    level, noise = root_mean_square(melts), scatter(melts)
    read = np.isfinite(level)
    if not read.any():
        return np.asarray(read)
    noisy = noise > _UNLIKE * np.median(np.nan_to_num(noise[read])) + level / 100
    return np.asarray((level >= np.median(level[read]) / _UNLIKE) & ~noisy)


def _scores_over_temperature(spectra: Spectra, denaturant: Floats) -> tuple[Spectra, Floats]:
    """Spectra at each temperature as one melt for each concentration."""
    order = np.lexsort((spectra.numbers("temperature"), denaturant))
    spectra, denaturant = spectra.take(order), denaturant[order]
    meta = pl.DataFrame({"temperature": spectra.numbers("temperature"), "level": denaturant})
    scores = replace(
        spectra,
        values=_main_change(spectra),
        axes=(Axis(np.zeros(1), "nm"),),
        meta=meta,
        channels={},
    )
    curves = as_curves(scores, "level")
    return curves, curves.numbers("level")


def _main_change(spectra: Spectra) -> Floats:
    """(spectra, 1): the readings summed with the weights of their first principal component.

    The sum is linear in the unfolded fraction, as a peak's position or a ratio is not. Denaturants
    absorb in the far UV, so a wavelength counts for less if it jumps between neighbouring spectra.
    One with gaps is left out, unless nearly all have some.
    """
    if spectra.n_points == 1:
        return spectra.values
    read = np.isfinite(spectra.values).any(axis=1)
    values = spectra.values[read]
    whole = np.isfinite(values).all(axis=0)
    values = values[:, whole] if whole.mean() > 0.25 else filled(spectra.axis.values, values)
    scores = np.full((len(spectra), 1), np.nan)
    if len(values) >= MIN_READINGS:
        roughness = values
        # Unfolding is a jump too. It cancels along a spectrum, but not among a few wavelengths.
        if values.shape[1] >= MIN_READINGS:
            roughness = np.diff(np.pad(values, ((0, 0), (1, 1)), "reflect"), 2, axis=1)
        values = values / wavelength_noise(roughness.T) ** 2
        weights = principal_components(values, 1).loadings.sum(axis=0)
        scores[read, 0] = values @ weights * np.sign(weights.sum() or 1)
    return scores


def _members(groups: Groups) -> list[tuple[str, Ints]]:
    return [(name, np.flatnonzero(groups.codes == k)) for k, name in enumerate(groups.names)]
