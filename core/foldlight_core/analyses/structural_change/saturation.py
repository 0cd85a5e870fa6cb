"""Finds the stretch of a spectrum that holds only noise, as where a detector saturates."""

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.numerics.transition import MIN_CONDITIONS

_CORE, _FRINGE = 10, 3
"""The noise of a saturated stretch at its worst and at its edge, in multiples of the median."""
_OF_SIGNAL = 0.2
"""A strong band is noisier than the rest too, but by less than this share of its own height."""
_CROSSINGS = 2.5
"""Over a series, a step crosses a point's range of values once, and a passing band twice."""
_JUMPS_OF_A_SPIKE = 3


def saturated(run: Floats) -> Mask:
    """The points of one series (conditions, points) that jump at random between conditions."""
    from scipy.ndimage import label, maximum

    if len(run) < MIN_CONDITIONS:
        return np.zeros(run.shape[1], bool)
    noise = _noise(run)
    usual = np.median(noise)
    lost = noise > _CORE * usual
    # A spectrum that is brighter as a whole has kept its shape, so that counts as no noise.
    shapes = run[:, lost] / (np.abs(run).sum(axis=1, keepdims=True) + 1e-300)
    erratic = np.abs(np.diff(shapes, axis=0)).sum(axis=0) > _CROSSINGS * np.ptp(shapes, axis=0)
    lost[lost] = erratic & (_noise(shapes) > _OF_SIGNAL * np.abs(shapes.mean(axis=0)))
    # Saturation sets in by degrees, so a noisy stretch goes whole if its noisiest point is lost.
    # A band of counted photons stays: it is noisiest at its top, and lost only at its feet.
    stretches, count = label(noise > _FRINGE * usual)
    noisiest = noise == maximum(noise, stretches, np.arange(count + 1))[stretches]
    return np.isin(stretches, stretches[lost & noisiest])


def _noise(run: Floats) -> Floats:
    """Each point's SD, from its second differences without the few that a step or a spike makes.

    A median would miss a detector that saturates only at the hot end of a ramp.
    """
    squares = np.diff(run, 2, axis=0)
    np.square(squares, out=squares).sort(axis=0)
    kept = max(len(squares) - _JUMPS_OF_A_SPIKE, len(squares) // 2)
    return np.asarray(np.sqrt(squares[:kept].mean(axis=0) / 6))
