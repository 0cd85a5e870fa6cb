"""Gaps, spikes and dense sampling in melt curves."""

import math

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask, compiled
from foldlight_core.base.threads import row_blocks
from foldlight_core.numerics.robust import MAD_TO_SD

MAX_POINTS = 200
_BINS = 160
_FEWEST_TO_BIN = 12
_COARSEST = 4.0
"""°C. A longer step is a gap, which is no reason to blur the readings beside it."""
_UNEVEN = 1.5
"""The ratio of steps from which a window can no longer be counted in points."""
_FINEST = 1 / 4
"""Of a ramp's coarse step. Closer readings are averaged, so that noise is alike along the ramp."""


def coarse_step(temperatures: Floats) -> float:
    """The step that a quarter of the range reaches or exceeds."""
    steps = np.diff(temperatures)
    return float(np.quantile(steps, 0.75, weights=steps, method="inverted_cdf"))


def is_uneven(temperatures: Floats) -> bool:
    """Whether much of the ramp has far longer steps than another part."""
    steps = np.diff(temperatures)
    if steps.max() <= _UNEVEN * steps.min():
        return False
    return coarse_step(temperatures) > _UNEVEN * float(np.quantile(steps, 0.2))


def window_points(temperatures: Floats, width: float, least: int = 5) -> int:
    """The odd number of points that spans `width` °C, or as many as there are."""
    half = round(width / 2 / float(np.median(np.diff(temperatures))) + 1e-6)
    return min(max(2 * half + 1, least), (len(temperatures) - 1) // 2 * 2 + 1)


def running_median(values: Floats, size: int) -> Floats:
    from scipy.ndimage import median_filter

    # SciPy's fast filter is for one dimension, so the padded curves are laid end to end.
    half = size // 2
    padded = np.pad(values, ((0, 0), (half, half)), "reflect")
    medians: Floats = median_filter(padded.ravel(), size).reshape(padded.shape)
    return medians[:, half : half + values.shape[1]]


def binned(temperatures: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Dense curves, or their dense parts, as means over equal bins."""
    first = _bin_starts(temperatures)
    if len(first) == len(temperatures):
        return temperatures, values
    count = np.diff(first, append=len(temperatures))
    means = np.empty((len(values), len(first)))
    for rows in row_blocks(len(values), 1 + 2**20 // len(temperatures)):
        means[rows] = np.add.reduceat(filled(temperatures, values[rows]), first, axis=1) / count
        means[rows][np.logical_and.reduceat(np.isnan(values[rows]), first, axis=1)] = np.nan
    return np.add.reduceat(temperatures, first) / count, means


def _bin_starts(temperatures: Floats) -> Ints:
    starts = np.arange(len(temperatures))
    if len(temperatures) > MAX_POINTS:
        edges = np.linspace(temperatures[0], temperatures[-1], _BINS, endpoint=False)
        starts = np.unique(np.searchsorted(temperatures, edges))
    if len(starts) <= _FEWEST_TO_BIN or not is_uneven(temperatures[starts]):
        return starts
    width, kept = _FINEST * min(coarse_step(temperatures[starts]), _COARSEST), [0]
    for start in starts[1:].tolist():
        if temperatures[start] - temperatures[kept[-1]] > 0.99 * width:
            kept.append(start)
    return np.array(kept) if len(kept) >= _FEWEST_TO_BIN else starts


def spread(values: Floats) -> Floats:
    """Each curve's highest reading less its lowest."""
    return np.asarray(np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1))


def row_medians(values: Floats) -> Floats:
    """The middle value of each row, without its NaN."""
    middle = (~np.isnan(values)).sum(axis=1, keepdims=True) // 2
    return np.take_along_axis(np.sort(values, axis=1), middle, axis=1)[:, 0]


def row_maxima(sizes: Floats) -> Floats:
    """(rows, 1): the largest of each row without its NaN, and at least 0."""
    return np.asarray(np.fmax.reduce(sizes, axis=1, keepdims=True, initial=0.0))


def root_mean_square(values: Floats) -> Floats:
    """Of each row, without its NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sqrt(np.nansum(values**2, axis=1) / np.isfinite(values).sum(axis=1)))


def scatter(values: Floats) -> Floats:
    """The SD of point-to-point noise, by third differences, which smooth curves barely touch."""
    return MAD_TO_SD * row_medians(np.abs(np.diff(values, 3, axis=1))) / math.sqrt(20)


def resolution(values: Floats) -> Floats:
    """The step of a curve that is rounded so coarsely that it often stands still; otherwise 0."""
    gaps = np.diff(np.sort(values, axis=1), axis=1)
    least = np.min(gaps, axis=1, where=gaps > 0, initial=np.inf)
    still = (np.diff(values, axis=1) == 0).mean(axis=1) > 0.25
    return np.where(still & np.isfinite(least), least, 0.0)


def extent(temperatures: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The temperature of each curve's first reading, and of its last."""
    present = ~np.isnan(values)
    return temperatures[present.argmax(axis=1)], temperatures[::-1][present[:, ::-1].argmax(axis=1)]


def holes(values: Floats) -> Mask:
    """The missing readings that have readings on both sides."""
    present = ~np.isnan(values)
    before = np.logical_or.accumulate(present, axis=1)
    return np.asarray(
        ~present & before & np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
    )


def widest_gap(temperatures: Floats, missing: Mask) -> Floats:
    """The °C of each row's longest run of `missing` readings."""
    total = np.cumsum(missing * np.gradient(temperatures), axis=1)
    return np.asarray((total - np.maximum.accumulate(total * ~missing, axis=1)).max(axis=1))


def filled(temperatures: Floats, values: Floats) -> Floats:
    """Gaps bridged by straight lines and ends held level. A curve with no reading is zero."""
    if not math.isnan(values.sum()):
        return values
    bridged = np.array(values, order="C")
    _bridge(np.array(temperatures), bridged)
    return bridged


@compiled()
def _bridge(temperatures: Floats, values: Floats) -> None:
    points = len(temperatures)
    for curve in values:
        last = -1
        for point in range(points):
            if math.isnan(curve[point]):
                continue
            for gap in range(last + 1, point):
                curve[gap] = curve[point]
                if last >= 0:
                    slope = (curve[point] - curve[last]) / (
                        temperatures[point] - temperatures[last]
                    )
                    curve[gap] -= slope * (temperatures[point] - temperatures[gap])
            last = point
        for gap in range(last + 1, points):
            curve[gap] = curve[last] if last >= 0 else 0.0
