"""Peaks of a melt's first derivative, found and measured without a model."""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask, compiled
from foldlight_core.data.spectra import Axis
from foldlight_core.melt.readings import MAX_POINTS, extent, filled, is_uneven, window_points
from foldlight_core.numerics.interpolation import interpolate
from foldlight_core.numerics.signal.savgol import savgol_filter

SMOOTHING = 7.0
"""°C. With this window, inflections match those of instrument software."""
_FEET = 25.0
"""°C on each side of a peak in which its feet are sought. A broader change is a drift."""
MINOR = 0.1
"""The least size of a lesser peak, as a share of the curve's largest."""
_LIKE_SIZE = 1 / 3
_RIPPLE = 4.0
"""SDs of prominence. A lower peak is noise on the flank of another, and does not divide it."""
_MOST_PEAKS = 6
_REWEIGHTINGS = 10
_TILT = 1.8
"""Set so that noise leaves about 95 % of simulated inflections within their interval."""
_SKEW = 0.35
"""°C by which smoothing moves the lopsided peak of a typical real melt."""


@dataclass(frozen=True)
class Peaks:
    """Each array is (curves, peaks), and NaN where a curve has fewer."""

    position: Floats
    sign: Floats
    """1 for a maximum of the derivative, and -1 for a minimum."""
    top: Floats
    """The slope there, in the direction of `sign`."""
    prominence: Floats
    """How far the top stands above the col that leads to a higher peak."""
    height: Floats
    """How far it stands above the baseline's slope."""
    area: Floats
    """The signal that the peak adds to the baseline."""
    rise: Floats
    """What the signal itself gains under the peak, in the direction of `sign`."""
    tail: Floats
    """The share of its height that it steadily gains over the far half of its shallower flank."""
    start: Floats
    end: Floats
    noise: Floats
    """The SD of the curve's derivative."""
    smoothing: Floats
    """°C over which it was taken."""

    @property
    def found(self) -> Mask:
        return np.asarray(np.isfinite(self.position))

    @property
    def first(self) -> Self:
        return type(self)(*(each[:, :1] for each in self._columns()))

    @property
    def width(self) -> Floats:
        """°C; that of a rectangle with the peak's height and area."""
        return self.area / self.height

    @property
    def significance(self) -> Floats:
        """Height over noise. A broad peak rests on several independent windows."""
        return np.asarray(self.height / self.noise * np.sqrt(self.width / self.smoothing))

    @property
    def separation(self) -> Floats:
        """The same of the prominence, which is less for a shoulder on a higher peak."""
        return self.significance * self.prominence / self.height

    @property
    def weight(self) -> Floats:
        """The area; but a peak that takes back an earlier one of like size ranks below that one.

        A protein unfolds first, and then aggregates or is quenched.
        """
        earlier = self.position[:, None] < self.position[:, :, None]
        undone = earlier & (self.sign[:, None] != self.sign[:, :, None])
        undone &= self.area[:, None] > _LIKE_SIZE * self.area[:, :, None]
        cap = np.where(undone, self.area[:, None] / 2, np.inf).min(axis=2)
        return np.asarray(np.minimum(self.area, cap))

    def margin(self, temperatures: Floats) -> Floats:
        """Half the 95 % interval of the position.

        Noise tilts a broad, low top the furthest, and sparse readings hide a narrow one.
        """
        tilt = _TILT * np.sqrt(self.width * self.smoothing) * self.noise / self.prominence
        gap = np.interp(self.position, temperatures[1:], np.diff(temperatures))
        sparse = gap**2 / np.maximum(self.width - gap / 2, gap)
        skew = _SKEW * (self.smoothing / SMOOTHING) ** 2
        return np.asarray(np.sqrt(tilt**2 + sparse**2 + skew**2))

    def _columns(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def only(self, keep: Mask) -> Self:
        return type(self)(*(np.where(keep, each, np.nan) for each in self._columns()))

    def sorted(self, keys: Floats, most: int) -> Self:
        """Each curve's `most` peaks with the lowest keys, in that order; NaN keys come last."""
        order = np.argsort(keys, axis=1, kind="stable")[:, :most]
        places = order + keys.shape[1] * np.arange(len(order))[:, None]
        columns = np.full((len(fields(self)), len(order), most), np.nan)
        for column, each in zip(columns, self._columns(), strict=True):
            column[:, : order.shape[1]] = each.take(places)
        return type(self)(*columns)

    def compact(self) -> Self:
        """Without the columns that no curve needs."""
        return self.sorted(
            np.where(self.found, 0.0, 1.0), int(self.found.sum(axis=1).max(initial=1))
        )

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(each[rows] for each in self._columns()))

    def adopt(self, rows: Ints, other: Self) -> None:
        """Take over other peaks, which are of the curves at `rows`."""
        for own, theirs in zip(self._columns(), other._columns(), strict=True):
            own[rows] = theirs

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.hstack, zip(self._columns(), other._columns(), strict=True)))


def derivative(temperatures: Floats, values: Floats, smoothing: float = SMOOTHING) -> Floats:
    """Savitzky-Golay slopes per °C of (curves, points), from each first reading to the last."""
    slopes, bridged = np.full(values.shape, np.nan), filled(temperatures, values)
    first, last = np.searchsorted(temperatures, extent(temperatures, values))
    spans = first * len(temperatures) + last
    for span in np.unique(spans[last - first >= 4]).tolist():
        rows, own = spans == span, slice(span // len(temperatures), span % len(temperatures) + 1)
        slopes[rows, own] = _slopes(temperatures[own], bridged[rows, own], smoothing)
    return slopes


def _slopes(temperatures: Floats, values: Floats, smoothing: float) -> Floats:
    """Uneven readings are joined by straight lines, so that the window is as wide everywhere."""
    if is_uneven(temperatures):
        even = np.linspace(temperatures[0], temperatures[-1], MAX_POINTS)
        slopes = _slopes(even, interpolate(values, Axis(temperatures), even), smoothing)
        return interpolate(slopes, Axis(even), temperatures)
    window = window_points(temperatures, smoothing, least=3)
    return savgol_filter(values, temperatures, window, 2, 1)


def drift(temperatures: Floats, slopes: Floats) -> Floats:
    """The parabola that most of each curve's `slopes` follow, by least absolute deviations."""
    powers = np.vander((temperatures - temperatures.mean()) / np.ptp(temperatures), 3)
    read = np.isfinite(slopes)
    slopes, weights = np.nan_to_num(slopes), read.astype(float)
    products = (powers[:, :, None] * powers[:, None]).reshape(-1, 9)
    for _ in range(_REWEIGHTINGS):
        inverse = np.linalg.pinv((weights @ products).reshape(-1, 3, 3), hermitian=True)
        trend = (inverse @ ((weights * slopes) @ powers)[:, :, None])[:, :, 0] @ powers.T
        misses = np.abs(slopes - trend) * read
        weights = read / np.maximum(misses, 1e-3 * misses.max(axis=1, keepdims=True) + 1e-100)
    return np.asarray(trend)


def find_peaks(
    temperatures: Floats, slopes: Floats, noise: Floats, smoothing: float, sign: Floats | float
) -> Peaks:
    """The most prominent maxima of `sign * slopes` (curves, points). An end can be one too.

    Prominence is the topographic one, as in `scipy.signal.peak_prominences`.
    """
    found = np.full((len(slopes), _MOST_PEAKS, 9), np.nan)
    _measure_peaks(np.array(temperatures), sign * slopes, noise, found)
    position, *measures = np.moveaxis(found, -1, 0)
    present = np.where(np.isnan(position), np.nan, 1.0)
    return Peaks(
        *[position, sign * present, *measures, noise[:, None] * present, smoothing * present]
    )


@compiled()
def _measure_peaks(temperatures: Floats, slopes: Floats, noise: Floats, found: Floats) -> None:
    for row in range(len(slopes)):
        read = np.flatnonzero(~np.isnan(slopes[row]))
        if not len(read):
            continue
        t, slope = temperatures[read], slopes[row][read]
        prominence = _prominences(t, slope)
        tops = np.flatnonzero(prominence > max(_RIPPLE * noise[row], MINOR * prominence.max()))
        while len(tops) > _MOST_PEAKS:
            tops = np.delete(tops, prominence[tops].argmin())
        for k in range(len(tops)):
            top = int(tops[k])
            low = 0 if k == 0 else tops[k - 1] + slope[tops[k - 1] : top].argmin()
            high = len(t) - 1 if k == len(tops) - 1 else top + slope[top : tops[k + 1]].argmin()
            floor, tail = _floor(t, slope, top)
            area, _, start, end = _above(t, slope, top, low, high, floor)
            rise = _above(t, slope, top, low, high, max(floor, 0.0))[0]
            position = t[top]
            if 0 < top < len(t) - 1:
                # The centroid of the crest: of the points that noise cannot tell from the top.
                level = min(slope[top] - noise[row], slope[top - 1], slope[top + 1])
                position = _above(t, slope, top, low, high, level)[1]
            height = slope[top] - floor
            found[row, k, :4] = position, slope[top], prominence[top], height
            found[row, k, 4:] = area, rise, tail / height, start, end


@compiled()
def _prominences(t: Floats, slope: Floats) -> Floats:
    """At each maximum, the lesser of the two descents that lead to a higher point."""
    prominence = np.zeros(len(t))
    for top in range(len(t)):
        col = -math.inf
        for step in (-1, 1):
            at, lowest = top + step, slope[top]
            if not 0 <= at < len(t):
                continue
            while 0 <= at < len(t) and abs(t[at] - t[top]) <= _FEET:
                # Of two equal tops, the first counts as the higher.
                if slope[at] > slope[top] or (slope[at] == slope[top] and step < 0):
                    break
                at, lowest = at + step, min(lowest, slope[at])
            col = max(col, lowest)
            if col == slope[top]:
                break
        prominence[top] = slope[top] - col
    return prominence


@compiled()
def _floor(t: Floats, slope: Floats, top: int) -> tuple[float, float]:
    """The higher of the lowest slopes on a peak's two sides, and the rise of that side's tail."""
    floor, tail = -math.inf, 0.0
    for step in (-1, 1):
        at, lowest, rebound = top, slope[top], 0.0
        while 0 <= at + step < len(t) and abs(t[at + step] - t[top]) <= _FEET:
            at += step
            lowest, rebound = min(lowest, slope[at]), max(rebound, slope[at] - lowest)
        if at != top and lowest > floor:
            floor, tail = lowest, slope[(top + at) // 2] - slope[at] - rebound
    return floor, tail


@compiled()
def _above(
    t: Floats, slope: Floats, top: int, low: int, high: int, level: float
) -> tuple[float, float, float, float]:
    """The area, centroid, start and end of the part of a peak that lies above `level`."""
    area = moment = 0.0
    start = end = t[top]
    for step in (-1, 1):
        at, edge = top, t[top]
        while low <= at + step <= high and slope[at] > level:
            near, far = slope[at] - level, slope[at + step] - level
            span = (t[at + step] - t[at]) * (near / (near - far) if far < 0 else 1.0)
            far = max(far, 0.0)
            area += abs(span) * (near + far) / 2
            moment += abs(span) * (t[at] * (near + far) / 2 + span * (near + 2 * far) / 6)
            edge = t[at] + span
            at += step
        start, end = min(start, edge), max(end, edge)
    return area, moment / area if area > 0 else t[top], start, end
