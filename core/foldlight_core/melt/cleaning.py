"""Takes out the readings that are not the sample's: a detector's limit, and spikes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.melt.readings import (
    filled,
    row_medians,
    running_median,
    scatter,
    spread,
    window_points,
)
from foldlight_core.melt.search import fit_two_state
from foldlight_core.numerics.robust import MAD_TO_SD

_SPIKE_SHARE = 0.04
"""The least height of a spike, as a share of its curve's range."""
_SPIKE_SDS = 6.0
_SPIKE_WIDTH = 5.0
"""°C. A running median this wide ignores a bubble, and leaves any one-way change as it is."""
_FEWEST_HOLDS = 8
_RUN = 3
"""Steps in a row without any change, which noise does not make."""


def without_repeats(values: Floats) -> Floats:
    """NaN for the copies in a signal that was read less often than the temperature, and held."""
    repeats = values[:, 1:] == values[:, :-1]
    held = 2 * repeats.sum(axis=1) >= repeats.shape[1] - 1
    for row in np.flatnonzero(held):
        holds = np.diff(np.flatnonzero(~repeats[row]))
        # Rounding and a detector's limit make runs too, but of very unequal lengths.
        held[row] = len(holds) >= _FEWEST_HOLDS and np.ptp(holds) <= 1 < holds.min()
    if not held.any():
        return values
    return np.where(np.pad(repeats & held[:, None], ((0, 0), (1, 0))), np.nan, values)


def cleaned(temperatures: Floats, values: Floats) -> tuple[Floats, Mask]:
    """(curves, points) with NaN for false readings, and which curves were saturated."""
    lost = _saturation(temperatures, values)
    values = np.where(lost, np.nan, values)
    jagged = spread(np.diff(filled(temperatures, values), 2)) > 2 * _least_spike(values)
    if len(rows := np.flatnonzero(jagged)):
        values[rows] = _without_spikes(temperatures, values[rows])
    return values, np.asarray(lost.any(axis=1))


def _least_spike(values: Floats) -> Floats:
    return np.asarray(np.fmax(_SPIKE_SHARE * spread(values), _SPIKE_SDS * scatter(values)))


def _without_spikes(temperatures: Floats, values: Floats) -> Floats:
    """A spike on a steep stretch, or at an end, only shows against a fit."""
    values[_spikes(temperatures, values, _least_spike(values), may_turn=True)] = np.nan
    residuals = values - fit_two_state(temperatures, values).fitted
    least = np.maximum(
        _least_spike(values), _SPIKE_SDS * MAD_TO_SD * row_medians(np.abs(residuals))
    )
    values[_spikes(temperatures, residuals, least, may_turn=False)] = np.nan
    return values


def _spikes(temperatures: Floats, values: Floats, least: Floats, *, may_turn: bool) -> Mask:
    """Readings further from their running median than each curve's `least`.

    `may_turn` spares the sharp turns that a melt can make between widely spaced readings.
    """
    size, bridged = window_points(temperatures, _SPIKE_WIDTH), filled(temperatures, values)
    half, points = size // 2, np.arange(len(temperatures))
    # Mirroring would count a spike near an end twice, so the nearest whole window serves there.
    centres = points.clip(half, points[-1] - half)
    left, right = (np.clip(centres + shift, half, points[-1] - half) for shift in (-half, half))
    left, right = np.where(points < half, right, left), np.where(points > centres, left, right)
    medians = running_median(bridged, size)
    median = medians[:, centres]
    # The median also misses a real, narrow peak or a sloping end, but by less than the flanks fall.
    limit = np.abs(median - medians[:, left]) + np.abs(median - medians[:, right])
    if may_turn:
        steps = running_median(np.abs(np.diff(bridged, axis=1)), size)
        coarseness = np.minimum(np.gradient(temperatures) / 2, 1) ** 2
        turn = 4 * coarseness * (1 + np.abs(points - centres))
        limit = np.maximum(limit, turn * steps[:, centres.clip(max=points[-2] - half)])
    limit = np.maximum(limit, least[:, None])
    return np.asarray(np.abs(values - median) > limit)


def _saturation(temperatures: Floats, values: Floats) -> Mask:
    """Readings at a detector's limit, and those after them if the curve ran into it.

    A limit is a run of one value near an extreme: an instrument that smooths overshoots it a
    little. What follows is left out too, since the curve's course in between is unknown.
    """
    lost, span = np.zeros(values.shape, bool), spread(values)
    steps = np.abs(np.diff(values, axis=1))
    level = steps <= 1e-10 * span[:, None]
    runs = np.asarray(sliding_window_view(level, _RUN, axis=1).all(axis=2))
    reach = window_points(temperatures, _SPIKE_WIDTH)
    for row in np.flatnonzero(runs.any(axis=1) & (span > 0)):
        curve, starts = values[row], np.flatnonzero(runs[row])
        inside = np.minimum(np.nanmax(curve) - curve[starts], curve[starts] - np.nanmin(curve))
        least = np.min(steps[row], where=steps[row] > 1e-10 * span[row], initial=np.inf)
        last_digit = np.isclose(steps[row], least)
        opens = np.diff(starts, prepend=-2) > 1
        for first in starts[opens & (inside < _SPIKE_SHARE * span[row])]:
            last = first + np.argmin(np.append(level[row, first:], False))
            # A rounded baseline leaves its run by the last digit, and a smooth one hardly at all.
            rounded = last_digit.sum() > 2 and last_digit[max(first - 1, 0) : last + 1].any()
            beside = curve[max(first - reach, 0) : last + reach + 1]
            if not rounded and np.nanmax(np.abs(beside - curve[first])) > 0.01 * span[row]:
                lost[row, slice(first, None) if first > _RUN else slice(last + 1)] = True
    return lost
