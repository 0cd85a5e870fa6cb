"""The Tm that a forecast learns, measured on the whole melts."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.data.splits import evenly
from foldlight_core.melt.curves import as_curves
from foldlight_core.melt.plate import FamilyName, Plate, known_dye, measure_melts
from foldlight_core.melt.signals import default_signal

MAX_WAVELENGTHS = 48

_CANDIDATE_WAVELENGTHS = 128
_TRIAL_CURVES = 96

MeltModel = FamilyName | Literal["auto"] | None


@dataclass(frozen=True, eq=False)
class MeasuredMelts:
    """`tm` and `dh` are (melts,). Both are NaN with no transition, and `dh` with no fit."""

    tm: Floats
    dh: Floats
    family: FamilyName
    tm_from: str
    doubtful: Mask
    """The melts whose transition is weak, or not the plate's main one."""
    points: Ints | None = None
    """The wavelengths of spectra over temperature that show the transition clearly."""
    clearest: int = 0
    """Among `points`."""


def measure_curves(curves: Spectra, controls: Mask, model: MeltModel) -> MeasuredMelts:
    """`controls` have no say in how the plate is measured."""
    dye = known_dye(curves)
    if model is None:
        tried = np.flatnonzero(~controls)[evenly(int((~controls).sum()), _TRIAL_CURVES)]
        trial = measure_melts(curves.axis.values, curves.values[tried], "two_state", dye=dye)
        model = "dye" if trial.protocol.assay.dye else "two_state"
    plate = measure_melts(curves.axis.values, curves.values, model, dye=dye, controls=controls)
    tm, dh = plate.melts.tm[:, 0], plate.melts.dh[:, 0]
    return MeasuredMelts(tm, dh, plate.family, plate.tm_from, plate.doubtful)


def measure_spectra(
    spectra: Spectra, series: str | None, controls: Mask, model: MeltModel
) -> MeasuredMelts:
    """A sample's Tm is the median over the wavelengths at least half as clear as the best."""
    points = _candidates(spectra)
    axis = Axis(spectra.axis.values[points], spectra.axis.unit)
    curves = as_curves(replace(spectra, axes=(axis,), values=spectra.values[:, points]), series)
    plate = measure_melts(
        curves.axis.values,
        curves.values,
        model or "two_state",
        dye=known_dye(curves),
        controls=controls.repeat(len(points)),
    )
    clarity = np.quantile(_clarity(plate, len(points))[~controls], 0.75, axis=0)
    clear = np.flatnonzero(clarity >= clarity.max() / 2)
    clear = clear[evenly(len(clear), MAX_WAVELENGTHS)]
    tm, dh = (
        _median_of_most(each[:, 0].reshape(-1, len(points))[:, clear])
        for each in (plate.melts.tm, plate.melts.dh)
    )
    doubtful = plate.doubtful.reshape(-1, len(points))[:, clear].mean(axis=1) > 0.5
    clearest = int(clarity[clear].argmax())
    return MeasuredMelts(tm, dh, plate.family, plate.tm_from, doubtful, points[clear], clearest)


def _candidates(spectra: Spectra) -> Ints:
    points = np.flatnonzero(default_signal(spectra).band(spectra.axis))
    return points[evenly(len(points), _CANDIDATE_WAVELENGTHS)]


def _clarity(plate: Plate, n_wavelengths: int) -> Floats:
    """(samples, wavelengths): the transition's height over the noise."""
    height, noise = (
        each.reshape(-1, n_wavelengths) for each in (plate.melts.height[:, 0], plate.rmse)
    )
    # One noise level for all wavelengths, so that a faint but quiet tail does not count as clear.
    noise = np.fmax(noise, np.median(np.nan_to_num(noise), axis=1, keepdims=True)) + 1e-300
    return np.asarray(np.nan_to_num(np.abs(height) / noise))


def _median_of_most(values: Floats) -> Floats:
    """Each row's median; NaN where most of the row is."""
    medians, most = np.full(len(values), np.nan), np.isfinite(values).mean(axis=1) >= 0.5
    medians[most] = np.nanmedian(values[most], axis=1)
    return medians
