"""Lets a fit speak for a peak that the derivative alone leaves in doubt.

A fit uses every reading, so it sees a melt in few or noisy readings, or in a short ramp, where the
derivative does not. It can only add a transition or vouch for one, and never takes one away.
"""

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.melt.detection import BROADEST, SIGNIFICANCE, Assay, Curves
from foldlight_core.melt.fitting import REACH, fit_near
from foldlight_core.melt.model import Fit, Shape, enthalpy_width
from foldlight_core.melt.noise import estimate_noise, pseudo_inverse
from foldlight_core.melt.peaks import Peaks, find_peaks
from foldlight_core.melt.readings import row_maxima

_USUAL_WIDTH = 10.0
"""°C, at which a fit starts: a doubtful peak's own width says little."""
_FEW_READINGS = 25
"""With no more than these, a drift with as many terms as the model would follow a melt too."""


def find_transitions(curves: Curves, assay: Assay) -> tuple[Peaks, Mask]:
    """`Curves.transitions`, and in a curve with none, the faint peak that a fit confirms."""
    peaks, cut_off = curves.transitions(assay)
    if not len(rows := np.flatnonzero(~peaks.found[:, 0])):
        return peaks, cut_off
    quiet, best = curves[rows], np.full(len(rows), SIGNIFICANCE / 2)
    cut_off[rows] |= quiet.ends_in_a_melt(assay)
    for sign in (assay.direction,) if assay.one_way else (1.0, -1.0):
        faint = find_peaks(quiet.temperatures, quiet.slopes, quiet.noise / 2, quiet.smoothing, sign)
        faint = faint.only(quiet.covers(faint.position) & ~quiet.is_fading(faint))
        faint = faint.only(faint.significance > SIGNIFICANCE / 2)
        if assay.dye:
            faint = quiet.true_rises(faint)
        faint = faint.sorted(-faint.prominence, peaks.position.shape[1])
        evidence = _evidence(quiet, faint)
        better = np.flatnonzero(evidence > best)
        faint.noise[:] *= 2
        peaks.adopt(rows[better], faint.only(np.arange(faint.position.shape[1]) == 0)[better])
        best[better] = evidence[better]
    return peaks, cut_off


def could_be_drift(curves: Curves, peaks: Peaks, assay: Assay, *, strict: bool) -> Mask:
    """`Curves.could_be_drift`, but for the curves whose fit no random walk would match."""
    doubtful = curves.could_be_drift(peaks, strict)
    if assay.dye:
        return doubtful
    # A ripple on a curved drift borrows the drift's height, but has little prominence.
    doubtful |= peaks.found[:, 0] & (row_maxima(peaks.separation)[:, 0] < SIGNIFICANCE)
    if len(rows := np.flatnonzero(doubtful)):
        doubtful[rows] = _evidence(curves[rows], peaks[rows]) < SIGNIFICANCE
    return doubtful


def _evidence(curves: Curves, peaks: Peaks) -> Floats:
    """The SDs by which a two-state step at each first peak stands out from any smooth drift."""
    evidence, rows = np.zeros(len(curves.values)), np.flatnonzero(peaks.found[:, 0])
    if not len(rows):
        return evidence
    position, values = peaks.position[rows, :1], curves.values[rows]
    width = np.full_like(position, _USUAL_WIDTH)
    for degree in 1, 2:
        shape = Shape((degree, degree))
        fit = fit_near(shape, curves.temperatures, values, position, width)
        noise = estimate_noise(fit)
        margin = noise.margin(noise.influence[:, len(shape.owners)])[:, None]
        sound = (np.abs(fit.tm - position) + margin < REACH) & (
            enthalpy_width(fit.tm, fit.dh) < BROADEST
        )
        sound &= fit.heights() * peaks.sign[rows, :1] > curves.least_step[rows]
        step = _beyond_drift(fit, degree + 1 + (values.shape[1] > _FEW_READINGS))
        # The margin is two SDs where readings are many, and allows for their number where few.
        size = 2 * np.vecdot(step, step) / noise.margin(step)
        evidence[rows] = np.fmax(evidence[rows], np.where(sound[:, 0], size, 0))
    return evidence


def _beyond_drift(fit: Fit, degree: int) -> Floats:
    """What is left of the fitted curves once a polynomial of that degree has been taken out."""
    powers = Shape((degree,)).basis(fit.temperatures, fit.temperatures).T * fit.used[:, None]
    fitted = fit.curves(fit.temperatures) * fit.used
    return np.asarray(fitted - np.vecmat(np.matvec(pseudo_inverse(powers), fitted), powers))
