"""How noisy a melt's derivative is, judged before any transition is known."""

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.melt.peaks import derivative
from foldlight_core.melt.readings import is_uneven, resolution, row_medians, window_points
from foldlight_core.melt.search import fit_two_state

_LAG, _SCALE = 0.3, 0.7
"""The lag as a share of the window, and the SD per median difference in simulated noise."""
_STRETCH = 7
"""The fewest differences whose median is a fair measure."""
_PARAMETERS = 6


def slope_noise(temperatures: Floats, values: Floats, slopes: Floats, smoothing: float) -> Floats:
    """About the SD of each curve's `slopes`, which were smoothed over `smoothing` °C.

    It comes from their median third difference. The differences span part of the window, and not
    one reading, so they also see noise that drifts or that the instrument has smoothed.
    Transitions can fill most of a curve, so the noise is at most twice that of its quietest part.
    A curve that is too short to tell has infinite noise.
    """
    sizes = _differences(temperatures, slopes, smoothing)
    noise = _median(sizes)
    if (count := min(4, sizes.shape[1] // _STRETCH)) > 1:
        quietest = np.min([_median(part) for part in np.array_split(sizes, count, axis=1)], axis=0)
        noise = np.minimum(noise, 2 * quietest)
    return np.maximum(noise, _floor(values, smoothing))


def residual_noise(temperatures: Floats, values: Floats, smoothing: float) -> Floats:
    """An upper limit of `slope_noise`, from what a two-state fit leaves.

    That is twice the noise of the residuals, unless they are white: then their variance tells it.
    """
    from scipy.special import stdtrit

    residuals = values - fit_two_state(temperatures, values).fitted
    slopes = derivative(temperatures, residuals, smoothing)
    noise = 2 * _median(_differences(temperatures, slopes, smoothing))

    count, rss = np.isfinite(values).sum(axis=1), np.nansum(residuals**2, axis=1)
    dof, window = np.maximum(count - _PARAMETERS, 1), window_points(temperatures, smoothing, 3)
    gain = np.sqrt(12 / (window**3 - window)) / np.median(np.diff(temperatures))
    plain = gain * np.sqrt(rss / dof) * stdtrit(dof, 0.975)
    white = np.nansum(residuals[:, 1:] * residuals[:, :-1], axis=1) * np.sqrt(count) < rss
    # Few readings cannot show that they are white, so they keep the factor of two.
    noise = np.where(count < 3 * _STRETCH, plain, np.where(white, plain / 2, noise))
    return np.maximum(noise, _floor(values, smoothing))


def _differences(temperatures: Floats, slopes: Floats, smoothing: float) -> Floats:
    points, lag = np.arange(len(temperatures)), _LAG * smoothing
    steps = (
        np.gradient(temperatures) if is_uneven(temperatures) else np.median(np.diff(temperatures))
    )
    later = points + np.maximum(1, np.rint(lag / steps)).astype(int)
    for _ in range(3):
        count = int(np.argmin(np.append(later < slopes.shape[1], False)))
        slopes = slopes.take(later[:count], axis=1) - slopes[:, :count]
    return _SCALE * np.abs(slopes)


def _median(sizes: Floats) -> Floats:
    if sizes.shape[1] < _STRETCH:
        return np.full(len(sizes), np.inf)
    return np.where(np.isfinite(sizes).sum(axis=1) < _STRETCH, np.inf, row_medians(sizes))


def _floor(values: Floats, smoothing: float) -> Floats:
    """What rounding and the arithmetic leave, where a curve seems to have no noise at all."""
    least = np.maximum(resolution(values), 1e-9 * np.fmax.reduce(np.abs(values), axis=1))
    return np.asarray(least / (4 * smoothing))
