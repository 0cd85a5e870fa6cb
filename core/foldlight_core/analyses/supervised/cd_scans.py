"""CD scans as the library needs them: in Δε, on a zero baseline, and with light enough."""

from dataclasses import replace

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.base.errors import InputError
from foldlight_core.data import units
from foldlight_core.data.groups import group_means
from foldlight_core.data.spectra import Axis, Outline, Spectra
from foldlight_core.steps.cd_units import MRE_PER_DELTA_EPSILON
from foldlight_core.steps.shared import refuse_first, some_samples

NEEDED = (200.0, 230.0)
"""nm that a scan must cover: the bands of helix, sheet and disorder."""

_LARGEST_DELTA_EPSILON = 300.0
"""Ten times that of pure helix, and a tenth of the weakest protein's mean residue ellipticity."""
_NO_SIGNAL = (255.0, 270.0)
"""nm. The peptide bond's bands have ended, and the side chains' are a hundred times weaker."""
_WIDEST_GAP = 5.5
"""nm. A straight line across more would cut off a band."""
_MOST_ABSORBANCE, _MOST_VOLTS = 2.5, 800.0
"""Past these, too little light reaches the detector, and bands come out flattened."""
_CLEAR_VOLTS = (150.0, 600.0)
"""A photomultiplier's voltage where the sample is clear. Synchrotrons record other units."""


def check_scans(outline: Outline) -> None:
    axis = outline.axis
    if axis.unit not in ("nm", None):
        raise InputError(f"A CD scan's axis is in nm, but this one is in {axis.unit}.")
    require_range("The spectra cover", axis.values[0], axis.values[-1])
    unit = units.y_unit(outline.y_unit or "") or outline.y_unit
    if unit not in ("delta_epsilon", "mre", None):
        raise InputError(
            f"The readings are in {unit}, and the library needs Δε per residue. Millidegrees need "
            'the concentration and the path length: add the step {"step": "cd_units", '
            '"concentration_mg_ml": 0.2, "path_cm": 0.1}, with your own values.'
        )


def require_range(subject: str, low: float, high: float) -> None:
    if round(low) > NEEDED[0] or round(high) < NEEDED[1]:
        raise InputError(
            f"{subject} {low:g} to {high:g} nm, but an estimate of secondary structure needs "
            f"{NEEDED[0]:g} to {NEEDED[1]:g} nm at least."
        )


def prepared(spectra: Spectra) -> tuple[Spectra, list[list[str]]]:
    """Readings that cannot be trusted become missing. Also gives the doubts about each scan."""
    refuse_first(spectra, np.asarray(np.isnan(spectra.values).all(axis=1)), "has no readings")
    spectra, shared = _in_delta_epsilon(spectra)
    spectra, x, dark = _zeroed(spectra), spectra.axis.values, _dark(spectra)
    spare = x < x[x <= NEEDED[0]].max(initial=x[0])
    if (trimmed := np.asarray((dark & spare).any(axis=1))).any():
        spectra = replace(spectra, values=np.where(dark & spare, np.nan, spectra.values)).noting(
            "Short wavelengths at which too little light reached the detector were left out of "
            f"{some_samples(spectra, trimmed)}; see 'from_nm'."
        )
    doubts = [list(shared) for _ in range(len(spectra))]
    for row in np.flatnonzero((dark & (x >= NEEDED[0])).any(axis=1)):
        doubts[row].append(
            f"Too little light reached the detector up to {x[dark[row]].max():g} nm. Measure again "
            "with less protein, a shorter cell or a more transparent buffer."
        )
    return spectra, doubts


def _in_delta_epsilon(spectra: Spectra) -> tuple[Spectra, list[str]]:
    """And the doubt, if the unit had to be assumed: millidegrees can pass for Δε."""
    unit, doubts = units.y_unit(spectra.y_unit or ""), []
    if unit is None and (np.abs(spectra.values) > _LARGEST_DELTA_EPSILON).mean() > 0.1:
        unit = "mre"
        spectra = spectra.noting("By their size, the readings are mean residue ellipticity.")
    if unit is None:
        doubts.append(
            "The file gives no unit, so the readings were taken as Δε per residue. If they are, "
            "upload them with the y_unit 'delta_epsilon'. Millidegrees need the concentration and "
            "the path length, in the step 'cd_units'."
        )
    if unit == "mre":
        spectra = replace(spectra, values=spectra.values / MRE_PER_DELTA_EPSILON)
    return spectra, doubts


def _zeroed(spectra: Spectra) -> Spectra:
    """An offset, as a drifting lamp or a turned cell leaves, shows where proteins have no CD."""
    x = spectra.axis.values
    tails = spectra.values[:, (x >= _NO_SIGNAL[0]) & (x <= _NO_SIGNAL[1])]
    counts = np.count_nonzero(~np.isnan(tails), axis=1)
    if not counts.any():
        return spectra
    offsets = np.nansum(tails, axis=1) / np.maximum(counts, 1)
    return replace(spectra, values=spectra.values - offsets[:, None]).noting(
        f"The baseline was set to zero by the readings from {_NO_SIGNAL[0]:g} to "
        f"{_NO_SIGNAL[1]:g} nm."
    )


def _dark(spectra: Spectra) -> Mask:
    """(scans, points): the longest far-UV wavelength with too little light, and all below it."""
    dark = np.zeros(spectra.values.shape, bool)
    if (absorbance := spectra.channels.get("absorbance")) is not None:
        dark = absorbance > _MOST_ABSORBANCE
    elif (volts := spectra.channels.get("HT voltage")) is not None:
        least = np.fmin.reduce(volts, axis=1, keepdims=True)
        dark = (volts > _MOST_VOLTS) & (least > _CLEAR_VOLTS[0]) & (least < _CLEAR_VOLTS[1])
    dark &= spectra.axis.values <= NEEDED[1]
    return np.asarray(np.logical_or.accumulate(dark[:, ::-1], axis=1)[:, ::-1])


def resampled(scans: Spectra, axis: Axis) -> Floats:
    """Where a scan is finer than the library, the readings of each nanometre are averaged."""
    x = scans.axis.values
    _, bins = np.unique(np.floor(x + 0.5), return_inverse=True)
    readings = np.where(np.isnan(scans.values), np.nan, x), scans.values
    positions, means = (group_means(each.T, bins).T for each in readings)
    found = np.empty((len(scans), len(axis)))
    for row, read in enumerate(~np.isnan(means)):
        own = positions[row, read]
        gaps = np.diff(own.clip(*axis.values[[0, -1]]))
        if gaps.max() > _WIDEST_GAP:
            low, high = own[gaps.argmax() :][:2]
            raise InputError(
                f"Sample {scans.samples[row]!r} has no readings between {low:.0f} and {high:.0f} "
                f"nm. An estimate needs one every {int(_WIDEST_GAP)} nm at least."
            )
        found[row] = np.interp(axis.values, own, means[row, read])
    return found
