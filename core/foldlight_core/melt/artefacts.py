"""Changes that make a clear peak in the derivative, but may be no melt."""

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.melt.detection import LEAST_RISE, LEVELS_OFF, Curves
from foldlight_core.melt.peaks import MINOR, SMOOTHING, Peaks
from foldlight_core.melt.readings import filled, row_maxima, running_median, window_points

_JUMP = 0.75
"""Of a step, within 1 °C. Even a melt with a ΔH of 2,500 kJ/mol makes only about half."""
_SHARP = 12.0
"""°C of width, as of a two-state melt with a ΔH of 300 kJ/mol. A dye fades more slowly."""
_DEEP = 0.05
"""Of the signal's level. A blank's falls can be sharp, but they are shallower."""


def is_jump(temperatures: Floats, values: Floats, peaks: Peaks) -> Mask:
    """Whether each curve makes its first peak's change within 1 °C, as at a change of gain.

    `values` are not cleaned, since the readings beside a jump pass for spikes.
    """
    jump = peaks.width[:, 0] < peaks.smoothing[:, 0]
    if not len(rows := np.flatnonzero(jump)):
        return jump
    first, size = peaks[rows].first, window_points(temperatures, SMOOTHING)
    smooth = running_median(filled(temperatures, values[rows]), size)
    later = np.searchsorted(temperatures, temperatures + 1.01, "right") - 1
    near = np.abs(temperatures - first.position) < SMOOTHING / 2
    changes = (smooth[:, later] - smooth) * first.sign * near
    jump[rows] = (row_maxima(changes) > _JUMP * first.area)[:, 0]
    return jump


def could_be_dye_fading(curves: Curves, peaks: Peaks) -> Mask:
    """Whether each first peak is neither a true rise nor a sharp fall from a level baseline.

    A dye's signal falls and pauses like that in a well with no melt, and after a melt.
    """
    first, level = peaks.first, curves.level
    rises = (first.sign > 0) & (first.rise > np.minimum(first.area / 2, LEAST_RISE * level))
    gain = curves.values - np.fmin.accumulate(curves.values, axis=1)
    climb = row_maxima(np.where(curves.temperatures < first.position, gain, np.nan))
    sharp = (first.sign < 0) & (first.width < _SHARP) & (first.tail < LEVELS_OFF)
    sharp &= (climb < MINOR * first.area) & (first.area > _DEEP * level)
    positive = np.fmin.reduce(curves.values, axis=1) > 0
    return np.asarray(positive & (first.found & ~rises & ~sharp)[:, 0])
