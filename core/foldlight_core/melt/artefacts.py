"""Changes that make a clear peak in the derivative, but may be no melt."""

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.melt.detection import LEAST_RISE, LEVELS_OFF, Curves
from foldlight_core.melt.peaks import SMOOTHING, Peaks, derivative
from foldlight_core.melt.readings import (
    filled,
    row_maxima,
    row_medians,
    running_median,
    spread,
    window_points,
)

_JUMP = 0.75
"""Of a step, within 1 °C. Even a melt with a ΔH of 2,500 kJ/mol makes only about half."""
_SHARP = 12.0
"""°C of width, as of a two-state melt with a ΔH of 300 kJ/mol. A dye fades more slowly."""
_DEEP = 0.05
"""Of the signal's level. A blank's falls can be sharp, but are shallower and part of a long one."""
_CLIMB = 1 / 4
"""Of a fall. A dye fades after a hump; a sloping native baseline climbs less."""


def is_jump(temperatures: Floats, values: Floats, peaks: Peaks) -> Mask:
    """Whether each curve makes its first peak's change within 1 °C, as at a change of gain.

    `values` are not cleaned, since the readings beside a jump pass for spikes.
    """
    jump = peaks.width[:, 0] < peaks.smoothing[:, 0]
    if not len(rows := np.flatnonzero(jump)):
        return jump
    first, size = peaks[rows].first, window_points(temperatures, SMOOTHING)
    # A running median would lose part of a jump that goes against the slope.
    slope = row_medians(derivative(temperatures, values[rows]))[:, None]
    smooth = running_median(filled(temperatures, values[rows]) - slope * temperatures, size)
    near = np.abs(temperatures - first.position) < SMOOTHING / 2
    ends = (
        np.searchsorted(temperatures, temperatures + span, "right") - 1 for span in (1.01, 3.01)
    )
    within_one, within_three = (
        row_maxima((smooth[:, end] - smooth) * first.sign * near) for end in ends
    )
    # The area alone is too small where the ramp ends before the peak has come down.
    jump[rows] = (within_one > _JUMP * np.maximum(first.area, within_three))[:, 0]
    return jump


def could_be_dye_fading(curves: Curves, peaks: Peaks) -> Mask:
    """Whether each first peak is neither a true rise nor a sharp fall from a level baseline.

    A dye's signal falls and pauses like that in a well with no melt, and after a melt.
    """
    first, level = peaks.first, curves.level
    rises = (first.sign > 0) & (first.rise > np.minimum(first.area / 2, LEAST_RISE * level))
    positive = np.fmin.reduce(curves.values, axis=1) > 0
    return np.asarray(positive & (first.found & ~rises)[:, 0] & ~is_sharp_fall(curves, peaks))


def is_sharp_fall(curves: Curves, peaks: Peaks) -> Mask:
    """Whether each first peak is a fall from a level baseline that no dye makes by fading."""
    first = peaks.first
    gain = curves.values - np.fmin.accumulate(curves.values, axis=1)
    climb = row_maxima(np.where(curves.temperatures < first.position, gain, np.nan))
    deep = first.area > np.minimum(_DEEP * curves.level, spread(curves.values)[:, None] / 2)
    sharp = (first.sign < 0) & (first.width < _SHARP) & (first.tail < LEVELS_OFF)
    return np.asarray(sharp & deep & (climb < _CLIMB * first.area))[:, 0]
