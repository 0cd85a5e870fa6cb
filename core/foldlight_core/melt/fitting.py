"""Fits the two-state model at transitions that have already been found."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.melt.model import DH_LIMITS, Fit, Shape, enthalpy_width, fit_from
from foldlight_core.melt.noise import estimate_noise
from foldlight_core.melt.peaks import SMOOTHING, Peaks
from foldlight_core.melt.readings import holes, spread
from foldlight_core.melt.search import STRAIGHT

REACH = 8.0
"""°C by which a midpoint's interval may reach from its peak. Beyond that, the fit has failed."""
_WINDOW = 1.5
"""Peak widths on each side of a transition that a local fit covers."""


@dataclass(frozen=True)
class Fits:
    """The fields up to `height` are (curves, transitions), and NaN where a fit failed."""

    midpoint: Floats
    margin: Floats
    """Half the 95 % interval of the midpoint."""
    dh: Floats
    dh_margin: Floats
    """The same, of ln ΔH."""
    height: Floats
    """The signal that the transition adds, at its midpoint."""
    curvature: Floats
    """(curves, 2): the SDs by which the native baseline and the main step are not straight."""
    fitted: Floats
    """(curves, points); NaN outside the readings that were fitted."""
    mended: Floats
    """The readings, with the fit in place of those that are missing or were spikes."""
    local: Mask
    """Only the stretch around the transitions was fitted."""

    @classmethod
    def none(cls, peaks: Peaks, values: Floats) -> Self:
        midpoint, margin, dh, dh_margin, height = np.full((5, *peaks.position.shape), np.nan)
        fitted, local = np.full(values.shape, np.nan), np.zeros(len(values), bool)
        curvature = np.zeros((len(values), 2))
        return cls(midpoint, margin, dh, dh_margin, height, curvature, fitted, values.copy(), local)

    def adopt(self, rows: Ints, other: Self) -> None:
        """Take over other fits, which are of the curves at `rows`."""
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)


def fit_transitions(
    baselines: Shape | None, temperatures: Floats, values: Floats, peaks: Peaks
) -> Fits:
    """One step at each of a curve's peaks, fitted together, for `values` as (curves, points).

    With no `baselines`, or where they fail on the whole curve, straight ones are fitted to the
    stretch around the peaks.
    """
    fits, counts = Fits.none(peaks, values), peaks.found.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        rows = np.flatnonzero(counts == count)
        if baselines is not None:
            fits.adopt(rows, _fit(baselines, count, temperatures, values[rows], peaks[rows]))
        if len(rows := rows[np.isnan(fits.midpoint[rows, 0])]):
            stretch = np.where(_around(temperatures, peaks[rows]), values[rows], np.nan)
            fits.adopt(rows, _fit(STRAIGHT, count, temperatures, stretch, peaks[rows]))
            fits.local[rows] = True
    return fits


def fit_near(shape: Shape, temperatures: Floats, values: Floats, at: Floats, width: Floats) -> Fit:
    """Steps that start from peaks, whose positions and widths are (curves, transitions)."""
    dh = enthalpy_width(at, width).clip(*DH_LIMITS)
    start = np.stack([at, np.log(dh)], axis=2).reshape(len(values), -1)
    return fit_from(shape, temperatures, values, start, shape.bounds(at - REACH, at + REACH))


def _around(temperatures: Floats, peaks: Peaks) -> Mask:
    reach = _WINDOW * np.maximum(peaks.width, max(SMOOTHING, 3 * np.median(np.diff(temperatures))))
    low = np.fmin.reduce(peaks.position - reach, axis=1, keepdims=True)
    high = np.fmax.reduce(peaks.position + reach, axis=1, keepdims=True)
    return np.asarray((low <= temperatures) & (temperatures <= high))


def _fit(baselines: Shape, count: int, temperatures: Floats, values: Floats, peaks: Peaks) -> Fits:
    shape, position = Shape(baselines.degrees + (0,) * (count - 1)), peaks.position[:, :count]
    fit = fit_near(shape, temperatures, values, position, peaks.width[:, :count])

    noise, terms = estimate_noise(fit), len(shape.owners)
    margins = np.column_stack(
        [noise.margin(noise.influence[:, terms + k]) for k in range(2 * count)]
    )
    # A step that falls between two readings could be anywhere between them.
    gap = np.interp(fit.tm, temperatures[1:], np.diff(temperatures))
    jump = enthalpy_width(fit.tm, fit.dh) < gap
    margin = np.where(jump, np.maximum(margins[:, ::2], gap / 2), margins[:, ::2])
    heights = fit.heights()
    sound = (np.abs(fit.tm - position) + margin < REACH) & (fit.dh > 1.01 * DH_LIMITS[0])
    sound &= heights * peaks.sign[:, :count] > 0

    fits = Fits.none(peaks, values)
    numbers = np.where(sound, [fit.tm, margin, fit.dh, margins[:, 1::2], heights], np.nan)
    for field, each in zip(fields(fits), numbers, strict=False):
        getattr(fits, field.name)[:, :count] = each
    fits.fitted[:] = np.where(sound[:, :1], values - fit.residuals, np.nan)
    if (gaps := holes(fits.fitted)).any():
        fits.mended[gaps] = fit.curves(temperatures)[gaps]
    for owner in np.flatnonzero(np.equal(baselines.degrees, 2)):
        term = np.flatnonzero(shape.owners == owner)[-1]
        # Without noise, the error is that of the arithmetic.
        error = noise.sd(noise.influence[:, term]) + 1e-6 * spread(values)
        fits.curvature[:, owner] = np.abs(fit.coefficients[:, term]) / error
    return fits
