"""Find the bands of one spectrum."""

from typing import NamedTuple

import numpy as np

from foldlight_core.analyses.bands.pointing import Direction
from foldlight_core.base.arrays import Floats
from foldlight_core.data.axes import stretches
from foldlight_core.data.spectra import Axis
from foldlight_core.numerics.robust import MAD_TO_SD
from foldlight_core.numerics.signal.savgol import savgol_filter

FEWEST_POINTS = 5
_NOISE_MULTIPLE = 8
"""White noise over a few thousand points spans about seven standard deviations."""
_WIDER_THAN_A_SPIKE = 1.4
_DERIVATIVE_ORDER = 3


class Peak(NamedTuple):
    position: float
    height: float
    """The spectrum's own value there."""
    prominence: float
    """As a share of the span of the curve that was searched."""
    width: float
    """At half the prominence, in the axis' unit."""


def second_derivative(spectrum: Floats, axis: Axis, window: int) -> Floats:
    """Zero where a stretch is too short to have one."""
    derivative = np.zeros(len(spectrum))
    for part in stretches(axis):
        if (size := part.stop - part.start) >= FEWEST_POINTS:
            fitting = min(window, size - 1 + size % 2)
            row, x = spectrum[None, part], axis.values[part]
            derivative[part] = savgol_filter(row, x, fitting, _DERIVATIVE_ORDER, 2)[0]
    return derivative


def signed_peaks(
    spectrum: Floats, axis: Axis, prominence: float, window: int | None, direction: Direction
) -> list[Peak]:
    """The bands that point this way, in order. A saddle between two negative bands is no band."""
    return sorted(
        peak._replace(height=sign * peak.height)
        for sign in {"up": [1], "down": [-1], "both": [1, -1]}[direction]
        for peak in find_peaks(sign * spectrum, axis, prominence, window)
        if direction != "both" or peak.height > 0
    )


def find_peaks(spectrum: Floats, axis: Axis, prominence: float, window: int | None) -> list[Peak]:
    """Maxima of the spectrum or, given a `window`, minima of its second derivative."""
    from scipy import signal

    curve, noise = spectrum, _noise(spectrum)
    if window is not None:
        curve = -second_derivative(spectrum, axis, window)
        white = np.random.default_rng(0).normal(size=len(spectrum))
        noise *= MAD_TO_SD * np.median(np.abs(second_derivative(white, axis, window)))
    span = float(np.ptp(curve))
    peaks = []
    for part in stretches(axis):
        x, y = axis.values[part], curve[part]
        tops, found = signal.find_peaks(
            y,
            # Between two bands the second derivative has a crest that belongs to neither.
            height=None if window is None else _NOISE_MULTIPLE / 2 * noise[part],
            prominence=np.maximum(prominence * span, _NOISE_MULTIPLE * noise[part]),
            width=_WIDER_THAN_A_SPIKE,
        )
        sides = np.interp([found["left_ips"], found["right_ips"]], np.arange(len(x)), x)
        reaches = np.abs(np.array(signal.peak_widths(y, tops, 0.25)[2:]) - tops).min(axis=0)
        for index, top in enumerate(tops):
            position = _vertex(x, y, top, reaches[index])
            height = float(np.interp(position, x, spectrum[part]))
            width = float(sides[1, index] - sides[0, index])
            peaks.append(Peak(position, height, found["prominences"][index] / span, width))
    return peaks


def _noise(spectrum: Floats) -> Floats:
    """Each point's standard deviation, from fourth differences, in which bands all but vanish."""
    from scipy.ndimage import median_filter

    rounding = np.full(len(spectrum), 1e-12 * np.abs(spectrum).max())
    if len(spectrum) < 4 * FEWEST_POINTS:
        return rounding
    deviations = MAD_TO_SD * np.abs(np.diff(spectrum, 4)) / np.sqrt(70)
    # Shot noise is larger on top of a strong band.
    nearby = np.pad(median_filter(deviations, min(101, len(deviations))), 2, mode="edge")
    return np.asarray(np.maximum(nearby, max(np.median(deviations), rounding[0])))


def _vertex(x: Floats, y: Floats, top: int, reach: float) -> float:
    """The top of a parabola through a peak's cap, which noise moves less than its highest point."""
    cap = slice(top - max(1, int(reach)), top + max(1, int(reach)) + 1)
    offsets = x[cap] - x[top]
    _, slope, bend = np.polynomial.polynomial.polyfit(offsets, y[cap], 2)
    return float(x[top] + (np.clip(-slope / (2 * bend), *offsets[[0, -1]]) if bend < 0 else 0))
