"""Decides which peaks of the derivative are transitions, by one rule for the whole plate.

A fit that fails is no evidence that a curve has no melt.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.melt.peaks import MINOR, SMOOTHING, Peaks, derivative, drift, find_peaks
from foldlight_core.melt.readings import extent, filled, resolution, row_maxima, row_medians, spread
from foldlight_core.melt.slope_noise import residual_noise, slope_noise

_MOST_CANDIDATES = 5
SIGNIFICANCE = 12.0
"""Of a peak's height. Noise alone reaches it in under 1 % of simulated curves."""
LEAST_RISE = 0.02
"""Of a dye's level. Blanks have bumps far above their noise, but of about 1 % of their level."""
_LEAST_STEP = 0.025
"""Of the range of any other signal, whose zero may mean nothing; for each 7 °C of width."""
BROADEST = 28.0
"""°C of width, as of a two-state melt with a ΔH of 100 kJ/mol."""
LEVELS_OFF = 1 / 3
"""A straight flank has a tail of 1/2, and a melt's has next to none."""


@dataclass(frozen=True)
class Assay:
    """What counts as a transition on one plate."""

    direction: float
    """1 if the plate's melts mostly rise, -1 if they fall, and 0 if neither prevails."""
    one_way: bool = False
    """No transition goes the other way."""
    dye: bool = False
    """The signal itself must move in `direction`, and not merely fade more slowly."""


@dataclass(frozen=True)
class Curves:
    """Clean curves as (curves, points), and what they show without a model."""

    temperatures: Floats
    values: Floats
    smoothing: float = SMOOTHING
    """°C of the derivative's window."""
    levelled: bool = False
    """The slope of a curved drift is taken out of the derivative."""

    def __getitem__(self, rows: Ints) -> "Curves":
        part = replace(self, values=self.values[rows])
        # The noise can cost a fit of each curve, so it is handed on.
        vars(part)["noise"] = self.noise[rows]
        return part

    @cached_property
    def slopes(self) -> Floats:
        return derivative(self.temperatures, self.values, self.smoothing) - self._drift

    @cached_property
    def _drift(self) -> Floats | float:
        if not self.levelled:
            return 0.0
        return drift(self.temperatures, derivative(self.temperatures, self.values, self.smoothing))

    @cached_property
    def level(self) -> Floats:
        """(curves, 1): the size of the signal."""
        level = np.fmax(row_medians(np.abs(self.values)), spread(self.values))
        return np.where(level > 0, level, 1.0)[:, None]

    @cached_property
    def noise(self) -> Floats:
        noise = slope_noise(self.temperatures, self.values, self.slopes, self.smoothing)
        # In a short ramp, a melt leaves no quiet part, and seems to be noise until it is taken out.
        if len(rows := np.flatnonzero(spread(self.slopes) < 4 * SIGNIFICANCE * noise)):
            limit = residual_noise(self.temperatures, self.values[rows], self.smoothing)
            noise[rows] = np.fmin(noise[rows], limit)
        return noise

    @cached_property
    def _significant(self) -> Peaks:
        up, down = (
            find_peaks(self.temperatures, self.slopes, self.noise, self.smoothing, s)
            for s in (1.0, -1.0)
        )
        peaks = up.joined(down)
        peaks = peaks.only(peaks.significance > SIGNIFICANCE).compact()
        return peaks.only(~self.is_fading(peaks))

    @cached_property
    def peaks(self) -> Peaks:
        """The significant peaks of either sign."""
        return self._resolved(self._leading(self._significant), 2 * MINOR)

    def could_be_drift(self, peaks: Peaks, strict: bool = False) -> Mask:
        """A random walk can pass for each curve's first peak, but hardly at twice the limit."""
        own = _overlaps(peaks, self._significant)[:, 0] * self._significant.significance
        limit = (3 if strict else 2) * SIGNIFICANCE
        return np.asarray(peaks.found[:, 0] & (row_maxima(own)[:, 0] < limit))

    @cached_property
    def _steps(self) -> Peaks:
        """The peaks that are no broad hump, and no pause between two transitions.

        An end counts if it turns sharply from the usual slope; any curved drift is steepest there.
        """
        peaks = self.peaks
        unusual = peaks.top - peaks.sign * row_medians(self.slopes)[:, None] > peaks.height / 2
        turns = unusual & (peaks.width < self.smoothing)
        peaks = peaks.only(np.where(self._inside(peaks), peaks.width < BROADEST, turns))
        leading = peaks.sign == self._leading(peaks)
        first, last = (
            pick.reduce(peaks.only(leading).position, axis=1, keepdims=True)
            for pick in (np.fmin, np.fmax)
        )
        return peaks.only(leading | ~((first < peaks.position) & (peaks.position < last)))

    def is_fading(self, peaks: Peaks) -> Mask:
        """The peaks that stand out only because a fading signal has ever less to lose.

        Heat quenches fluorescence by a steady share a degree, so its fall keeps slowing. Beside a
        melt, that makes a peak in the slope, but none in the slope over the signal.
        """
        low, high = (each[:, None] for each in extent(self.temperatures, self.values))
        top, foot = (
            np.searchsorted(self.temperatures, np.fmax(np.fmin(at, high), low))
            for at in (peaks.position, peaks.position - peaks.sign * peaks.width)
        )
        rows, slopes = np.arange(len(low))[:, None], self.slopes + self._drift
        values = filled(self.temperatures, self.values)
        bright = (values[rows, top] > 0) & (values[rows, top] < 4 * values[rows, foot])
        ratio = values[rows, top] / np.where(bright, values[rows, foot], np.nan)
        plain, relative = (
            peaks.sign * (slopes[rows, top] - slopes[rows, foot] * scale) for scale in (1, ratio)
        )
        return np.asarray(
            (slopes[rows, top] < 0) & (plain > peaks.height / 3) & (relative < plain / 3)
        )

    @cached_property
    def least_step(self) -> Floats:
        """(curves, 1): the least area of a transition 7 °C wide, if its peak is beyond doubt."""
        return np.maximum(_LEAST_STEP * spread(self.values), 3 * resolution(self.values))[:, None]

    def transitions(self, assay: Assay) -> tuple[Peaks, Mask]:
        """Each curve's transitions, largest first, and whether an end cuts off a larger one."""
        peaks = self._resolved(assay.direction, 1 / 2) if assay.dye else self._steps
        along = peaks.sign != -assay.direction
        if assay.dye:
            peaks = self.true_rises(peaks)
            real = peaks.found
        else:
            # Where a curved drift meets a melt, it makes a peak whose flank never levels off. So
            # does a melt on a steep decay, but that goes the way of its curve and of its plate.
            real = (peaks.tail < LEVELS_OFF) | (along & (peaks.sign == self._leading(peaks)))
        peaks = peaks.only(real & along if assay.one_way else real)
        largest = row_maxima(peaks.area)
        peaks = peaks.only(peaks.area > MINOR * largest)
        least = self.least_step * np.maximum(peaks.width / SMOOTHING, 1)
        if not self.levelled:
            # A ripple on a curved drift borrows the drift's area, but has little prominence.
            least = np.where(peaks.separation > 2 * SIGNIFICANCE, least, 2 * least)
        large, inside = peaks.found if assay.dye else peaks.area > least, self._inside(peaks)
        cut_off = (large & ~inside & (peaks.area == largest)).any(axis=1)
        peaks = peaks.only(inside & (large & inside).any(axis=1, keepdims=True))
        return peaks.sorted(-peaks.weight, _MOST_CANDIDATES), np.asarray(cut_off)

    def true_rises(self, peaks: Peaks) -> Peaks:
        """The peaks under which a dye's signal itself gains enough, measured by that gain."""
        peaks = replace(peaks, area=peaks.rise, height=np.fmin(peaks.height, peaks.top))
        return peaks.only(peaks.area > LEAST_RISE * self.level)

    def ends_in_a_melt(self, assay: Assay) -> Mask:
        """Whether the last window is far steeper than the stretch two windows before it."""
        excess = self.slopes - row_medians(self.slopes)[:, None]
        left = extent(self.temperatures, self.values)[1][:, None] - self.temperatures
        windows = np.floor(left / SMOOTHING)
        change = np.abs(excess)
        if assay.one_way:
            change = np.minimum(excess * assay.direction, self.slopes * assay.direction)
        last = row_maxima(np.where(windows == 0, change, np.nan))
        before = row_maxima(np.where(windows == 2, np.abs(excess), np.nan))
        least = LEAST_RISE * self.level if assay.dye else self.least_step
        steep = (last > 4 * before) & (last > SIGNIFICANCE * self.noise[:, None])
        return np.asarray(steep & (last * SMOOTHING / 2 > least))[:, 0]

    @property
    def level_peaks(self) -> Peaks:
        """The peaks that stand on a level baseline, whichever way the plate goes."""
        return self._steps.only(self._inside(self._steps) & (self._steps.tail < LEVELS_OFF))

    def covers(self, at: Floats) -> Mask:
        """For each curve, whether `at` is half a window from its ends, which are extrapolated."""
        low, high = (each[:, None] for each in extent(self.temperatures, self.values))
        return np.asarray(np.minimum(at - low, high - at) > self.smoothing / 2)

    def _inside(self, peaks: Peaks) -> Mask:
        return self.covers(peaks.position)

    def _leading(self, peaks: Peaks) -> Floats:
        """(curves, 1): the sign of the most prominent peak."""
        prominence = peaks.prominence * peaks.sign * self._inside(peaks)
        return np.where(row_maxima(prominence) >= row_maxima(-prominence), 1.0, -1.0)

    def _resolved(self, sign: Floats | float, lowest: float) -> Peaks:
        """Neighbours that a narrower window tells apart, in place of the peak that merges them.

        `lowest` is their least share of the highest one's height. A dye's lumps need a large one.
        """
        window = self.smoothing / 3
        peaks = self._significant
        slopes = derivative(self.temperatures, self.values, window) - self._drift
        noise = slope_noise(self.temperatures, self.values, slopes, window)
        fine = find_peaks(self.temperatures, slopes, noise, window, sign).compact()
        # Within a peak that is already significant, noise has far fewer chances to make another.
        clear = self._inside(fine) & (fine.separation > SIGNIFICANCE / 2)
        fine = fine.only(clear & _overlaps(fine, peaks).any(axis=2))
        # A low neighbour, as an antibody's CH2 is to its Fab, needs a dip that is beyond doubt.
        share = np.where(fine.separation > SIGNIFICANCE, lowest, 1 / 2)
        fine = fine.only(fine.height > share * row_maxima(fine.height))
        apart = np.abs(fine.position[:, :, None] - fine.position[:, None])
        under = _overlaps(fine, peaks)
        close = (apart > self.smoothing / 2) & ((apart < self.smoothing) | (under @ under.mT))
        fine = fine.only(np.asarray(close.any(axis=2)))
        return peaks.only(np.asarray(~_overlaps(peaks, fine).any(axis=2))).joined(fine)


def _overlaps(peaks: Peaks, others: Peaks) -> Mask:
    """(curves, peaks, others): whether a peak's top lies under another of its sign."""
    at, alike = peaks.position[:, :, None], peaks.sign[:, :, None] == others.sign[:, None]
    return np.asarray(alike & (others.start[:, None] <= at) & (at <= others.end[:, None]))
