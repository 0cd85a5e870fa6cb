"""The choices that are made once a plate, so that all its wells are measured alike."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from foldlight_core.base.arrays import Mask
from foldlight_core.data.splits import evenly
from foldlight_core.melt.artefacts import is_sharp_fall
from foldlight_core.melt.confirmation import find_transitions
from foldlight_core.melt.detection import Assay, Curves
from foldlight_core.melt.fitting import Fits, fit_transitions
from foldlight_core.melt.matching import COMMON, MAX_TRANSITIONS, Pattern
from foldlight_core.melt.model import Shape
from foldlight_core.melt.peaks import MINOR, SMOOTHING, Peaks, derivative
from foldlight_core.melt.readings import root_mean_square, row_maxima, row_medians
from foldlight_core.melt.search import STRAIGHT
from foldlight_core.melt.shoulders import with_shoulders

FamilyName = Literal["two_state", "curved_unfolded", "curved", "dye"]
Direction = Literal["auto", "up", "down"]
TmFrom = Literal["midpoint", "inflection"]

FAMILIES: dict[FamilyName, Shape | None] = {
    "two_state": STRAIGHT,
    "curved_unfolded": Shape((1, 2)),
    "curved": Shape((2, 2)),
    "dye": None,
}
"""The baselines of the whole curve. No polynomial follows a dye, so its fit is local."""

_FADE = 0.15
"""The share of its rise that a dye's signal loses again, or has lost before it."""
_CAPPED_VOTE = 5.0
"""SDs of curvature, so that no one curve decides."""
_FEWEST_FOR_CURVATURE = 16
"""Readings: two for each parameter of the richest model."""
_NEARLY_ALL = 0.95
_TRIED_FOR_SHOULDERS = 32
_MISFIT = 1.5
"""The residuals' slope, in SDs of the noise, at which two states no longer describe a curve."""
_NEGLIGIBLE = 0.003
"""The same as a share of the transition's slope, for curves with next to no noise."""
_VAGUE = 1.5
"""°C. A midpoint whose interval reaches further from the peak owes too much to its baselines."""


@dataclass(frozen=True)
class Protocol:
    smoothing: float
    """°C of the derivative's window."""
    assay: Assay
    pattern: Pattern
    family: FamilyName
    tm_from: TmFrom
    sparse: bool
    """Most wells have no transition, so that a marginal one is likelier to be drift."""
    typical_size: float
    """The median area of a well's largest transition, relative to its level."""
    levelled: bool = False
    """Peaks are sought once the slope of a curved drift is taken out."""
    shoulders: bool = False
    """Two transitions share a peak of the derivative, and are parted by fitting them."""
    maybe_dye: bool = False
    """Nothing rules out a dye whose wells only fade."""
    local: bool = False
    """Fit only the stretch around the transitions, with straight baselines."""

    @property
    def baselines(self) -> Shape | None:
        return None if self.local else FAMILIES[self.family]


def choose_protocol(
    curves: Curves,
    controls: Mask,
    model: FamilyName | Literal["auto"],
    most: int,
    direction: Direction,
    dye: bool | None,
) -> Protocol:
    """Let the curves vote on whatever the user and the file leave open.

    `controls` show what the assay is, but may hold another protein, so they have no further say.
    """
    curves = _with_best_window(curves)
    as_dye = Assay(-1.0 if direction == "down" else 1.0, one_way=True, dye=True)
    assay = _plain_assay(curves, direction)
    if model == "dye" or dye:
        releases = direction == "auto" and model != "dye" and _releases_dye(curves, as_dye)
        assay = replace(as_dye, direction=-1.0) if releases else as_dye
    elif dye is None and direction != "down" and _vote_dye(curves):
        # Intrinsic fluorescence can rise and fade too, but two states then describe it.
        assay = assay if _is_two_state(curves, as_dye) else as_dye
    if not assay.dye and _shows_more(levelled := replace(curves, levelled=True), curves):
        # A drift that is no parabola leaves bumps too, but two states do not describe those.
        trial = _plain_assay(levelled, direction)
        if _is_two_state(levelled, trial):
            curves, assay = levelled, trial

    peaks = find_transitions(curves, assay)[0].only(~controls[:, None])
    protocol = _protocol(curves, assay, peaks, controls)
    if model == "dye" or (model == "auto" and assay.dye):
        return protocol
    if model != "auto":
        return replace(protocol, family=model, tm_from="midpoint")
    family, described = _choose_family(curves, protocol.pattern.arrange(peaks, most)[0])
    if most > 1 and _has_shoulders(curves, peaks):
        peaks = with_shoulders(curves.temperatures, curves.values, peaks)[0]
        protocol = replace(_protocol(curves, assay, peaks, controls), shoulders=True)
        family, described = (
            _choose_family(curves, protocol.pattern.arrange(peaks, most)[0])[0],
            True,
        )
    if described:
        return replace(protocol, family=family, tm_from="midpoint")
    # A plate has one kind of signal, so its sharp falls vouch for its broad ones.
    falls = is_sharp_fall(curves, peaks).sum() > COMMON * peaks.found[:, 0].sum()
    maybe_dye = dye is None and direction == "auto" and not falls
    return replace(protocol, family=family, maybe_dye=maybe_dye)


def _protocol(curves: Curves, assay: Assay, peaks: Peaks, controls: Mask) -> Protocol:
    """For measuring the plate by its inflections."""
    pattern, sizes = Pattern.of(peaks), (peaks.area / curves.level)[peaks.found[:, 0], 0]
    sparse = 2 * len(sizes) < int(np.sum(~controls))
    typical = float(np.median(sizes)) if len(sizes) else 0.0
    return Protocol(
        curves.smoothing, assay, pattern, "dye", "inflection", sparse, typical, curves.levelled
    )


def _has_shoulders(curves: Curves, peaks: Peaks) -> bool:
    melting = np.flatnonzero(peaks.found[:, 0])
    tried = melting[evenly(len(melting), _TRIED_FOR_SHOULDERS)]
    parted = with_shoulders(curves.temperatures, curves.values[tried], peaks[tried])[1]
    return bool(parted.sum() > COMMON * len(tried))


def _with_best_window(curves: Curves) -> Curves:
    """Twice the window, if that shows melts in most wells which noise hid: broad ones, as by CD."""
    peaks = curves.transitions(Assay(0.0))[0]
    if np.mean(peaks.found[:, 0] & ~curves.could_be_drift(peaks)) >= 0.5:
        return curves
    wider = replace(curves, smoothing=2 * curves.smoothing)
    return wider if _shows_more(wider, curves) else curves


def _shows_more(other: Curves, curves: Curves) -> bool:
    """Whether another view of the curves finds a melt in most of those that seemed to have none."""
    missed = np.sum(~curves.transitions(Assay(0.0))[0].found[:, 0])
    return bool(missed and np.sum(~other.transitions(Assay(0.0))[0].found[:, 0]) < missed / 2)


def _plain_assay(curves: Curves, direction: Direction) -> Assay:
    if direction == "auto":
        return Assay(_vote_direction(curves))
    return Assay(1.0 if direction == "up" else -1.0, one_way=True)


def _vote_direction(curves: Curves) -> float:
    """Each curve votes with its most prominent peak each way, relative to its level."""
    peaks = curves.level_peaks
    up, down = (row_maxima(way * peaks.sign * peaks.prominence / curves.level) for way in (1, -1))
    return float(up.sum() > 2 * down.sum()) - float(down.sum() > 2 * up.sum())


def _vote_dye(curves: Curves) -> bool:
    """Whether curves that rise and also fade outweigh those with any other transition."""
    rise = row_maxima(curves.transitions(Assay(1.0, one_way=True, dye=True))[0].area)
    peaks = curves.transitions(Assay(0.0))[0]
    other = row_maxima(peaks.area)
    smooth = np.nancumsum(curves.slopes * np.gradient(curves.temperatures), axis=1)
    fall = row_maxima(np.maximum.accumulate(smooth, axis=1) - smooth)
    like_dye = (row_medians(curves.values)[:, None] > 0) & (rise > 0) & (fall > _FADE * rise)
    # After a falling melt, the unfolded baseline may well rise.
    like_dye &= ~is_sharp_fall(curves, peaks.sorted(-peaks.area, 1))[:, None]
    return bool(np.sum(np.where(like_dye, np.maximum(rise, other), -other) / curves.level) > 0)


def _releases_dye(curves: Curves, rising: Assay) -> bool:
    """Whether sharp falls outnumber rises, as when DNA melts. No protein's dye fades so fast."""
    rises = curves.transitions(rising)[0].found[:, 0]
    falls = curves.transitions(replace(rising, direction=-1.0))[0].first
    sharp = (falls.width < SMOOTHING) & (falls.area > MINOR * curves.level)
    return bool(np.sum(sharp[:, 0] & ~rises) > rises.sum())


def _is_two_state(curves: Curves, assay: Assay) -> bool:
    peaks = find_transitions(curves, assay)[0]
    return _choose_family(curves, peaks.sorted(-peaks.area, MAX_TRANSITIONS))[1]


def _choose_family(curves: Curves, peaks: Peaks) -> tuple[FamilyName, bool]:
    """The richest baselines that the plate supports, and whether they describe it."""
    straight, unfolded, curved = (
        fit_transitions(FAMILIES[name], curves.temperatures, curves.values, peaks)
        for name in ("two_state", "curved_unfolded", "curved")
    )
    least = _NEARLY_ALL * max(_whole(straight).sum(), _whole(unfolded).sum())
    if len(curves.temperatures) < _FEWEST_FOR_CURVATURE:
        return "two_state", _describes(curves, peaks, straight)
    if _supports(curved, 0, least):
        return "curved", _describes(curves, peaks, curved)
    if _supports(unfolded, 1, least):
        return "curved_unfolded", _describes(curves, peaks, unfolded)
    return "two_state", _describes(curves, peaks, straight)


def _whole(fits: Fits) -> Mask:
    return np.asarray(np.isfinite(fits.midpoint[:, 0]) & ~fits.local)


def _supports(richer: Fits, part: int, least: float) -> bool:
    """Whether a curvature stands above correlated noise, in a model that fits `least` wells."""
    votes = np.minimum(richer.curvature[_whole(richer), part], _CAPPED_VOTE) ** 2
    if not len(votes) or len(votes) < least:
        return False
    # With straight baselines, the mean vote is about 1 with a variance of 2 / n.
    return bool(votes.mean() > 1.2 + 4 * np.sqrt(2 / len(votes)))


def _describes(curves: Curves, peaks: Peaks, fits: Fits) -> bool:
    """Nearly every melt has its fit, and the typical one leaves little but noise."""
    whole = _whole(fits)
    if not whole.any() or whole.sum() < _NEARLY_ALL * peaks.found[:, 0].sum():
        return not peaks.found.any()
    slopes = derivative(curves.temperatures, curves.values - fits.fitted, curves.smoothing)
    misfit = root_mean_square(np.where(curves.covers(curves.temperatures), slopes, np.nan))[whole]
    allowed = np.maximum(_MISFIT * curves.noise, _NEGLIGIBLE * peaks.height[:, 0])[whole]

    # Even in a perfect melt, the two part with the square of its width.
    breadth = np.maximum(peaks.width / (2 * SMOOTHING), 1) ** 2
    doubt = np.abs(fits.midpoint - peaks.position) + fits.margin
    # In few or noisy readings, the inflection is no surer than the midpoint.
    vague = np.maximum(_VAGUE * breadth, peaks.margin(curves.temperatures))
    return bool(np.median(misfit / allowed) < 1 and np.median((doubt / vague)[whole, 0]) < 1)
