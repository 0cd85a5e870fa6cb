"""Parts two transitions that share one peak of the derivative, by fitting a step to each."""

from dataclasses import replace

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.melt.fitting import fit_near
from foldlight_core.melt.model import Fit, Shape, enthalpy_width
from foldlight_core.melt.peaks import Peaks

_GAIN = 3.0
"""By this factor, two steps must leave less squared error than one step on curved baselines."""
_APART = 2 / 3
"""Of the broader step's width. Two steps also fit one lopsided melt, but closer together."""
_READINGS_A_PARAMETER = 3
_LEAST_SHARE = 1 / 5
"""Of the larger step."""


def with_shoulders(temperatures: Floats, values: Floats, peaks: Peaks) -> tuple[Peaks, Mask]:
    """`peaks`, with each first one as two where the curve demands it; and the curves where it does.

    Each of the two is the peak that its step would make alone.
    """
    peaks, counts = peaks[np.arange(len(values))], peaks.found.sum(axis=1)
    parted = np.zeros(len(values), bool)
    for count in 1, 2:
        if not len(rows := np.flatnonzero(counts == count)):
            continue
        fit, distinct = _two_steps(temperatures, values[rows], peaks[rows], count)
        rows, tm, area = rows[distinct], fit.tm[distinct, :2], np.abs(fit.heights()[distinct, :2])
        width = enthalpy_width(tm, fit.dh[distinct, :2])
        top, first = area / width, peaks[rows].first
        pair = replace(
            first.joined(first),
            position=tm,
            area=area,
            top=top,
            height=top,
            prominence=top,
            start=tm - width,
            end=tm + width,
        )
        both = pair.joined(peaks[rows].only(np.arange(peaks.position.shape[1]) > 0))
        peaks.adopt(rows, both.sorted(-both.weight, peaks.position.shape[1]))
        parted[rows] = True
    return peaks, parted


def _two_steps(temperatures: Floats, values: Floats, peaks: Peaks, count: int) -> tuple[Fit, Mask]:
    """The fit with two steps, which come first, for the first of `count` peaks; and if it holds."""
    position, width = peaks.position[:, :count], peaks.width[:, :count]
    plain = fit_near(Shape((2, 2) + (0,) * (count - 1)), temperatures, values, position, width)
    shape = Shape((1, 1) + (0,) * count)
    widths = np.hstack([width[:, [0, 0]] * 2 / 3, width[:, 1:]])
    fit, rival = (
        fit_near(
            shape,
            temperatures,
            values,
            np.hstack([position[:, :1] + width[:, :1] * shifts, position[:, 1:]]),
            widths,
        )
        for shifts in (np.array([0.1, -0.6]), np.array([-0.1, 0.6]))
    )
    fit.adopt(np.arange(len(values)), rival, rival.rss < fit.rss)
    tm, heights = fit.tm[:, :2], fit.heights()[:, :2] * peaks.sign[:, :1]
    widths = enthalpy_width(tm, fit.dh[:, :2])
    distinct = (np.ptp(tm, axis=1) > _APART * widths.max(axis=1)) & (plain.rss > _GAIN * fit.rss)
    distinct &= heights.min(axis=1) > _LEAST_SHARE * np.abs(heights).max(axis=1)
    distinct &= fit.used.sum(axis=1) >= _READINGS_A_PARAMETER * (fit.rows.shape[1] - 1)
    # A far broader step is a bend of the baseline.
    return fit, np.asarray(distinct & (widths.max(axis=1) < 1.5 * width[:, 0]))
