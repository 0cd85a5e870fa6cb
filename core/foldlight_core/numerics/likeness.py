"""How far spectra lie from the mean of some reference lots, and how far a like lot may.

The measures are the weighted spectral difference (Dinh and colleagues, 2014), the area of overlap
(Kendrick and colleagues, 1996), Pearson's correlation and the 1-Wasserstein distance. A noisy
stretch, such as the far UV of a CD scan, blinds all four, so a fifth counts each point in units of
the lots' own scatter there. A sixth sets aside the way in which the lots vary most, as SIMCA's Q
does. Each is a distance that grows in proportion to a small change, so one rule sets every limit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.params import Array, Params
from foldlight_core.numerics.signal.spacing import unit_interval

FALSE_ALARMS = 0.005
"""The share of like lots that each measure may call different."""

_MOST_WAYS = 30
_TINY = 1e-150
"""Keeps a flat spectrum from dividing by zero."""


class Comparison(Params):
    """What lots are held against. Each array has a value for each point."""

    axis: Array
    mean: Array
    scatter: Array
    main_way: Array
    """The lots' first principal component, as `broad` sees them, times its singular value."""
    baseline: int | None
    """The degree of a polynomial that may differ freely."""
    normalize: bool

    def aligned(self, spectra: Floats) -> tuple[Floats, Floats]:
        """(lots, points) on the mean's baseline and scale, and each lot's own scale.

        This is extended multiplicative scatter correction (Martens and Stark, 1991), weighted by
        the scatter, but a spectrum that is upside down stays so.
        """
        along = unit_interval(self.axis)
        trend = np.vander(along, 0 if self.baseline is None else self.baseline + 1)
        size = np.abs(self.mean).max() + _TINY
        solved = self._solve(np.column_stack([self.mean / size, trend]), spectra)
        scales = solved[:, 0] / size
        if not self.normalize:
            return spectra - self._solve(trend, spectra - self.mean) @ trend.T, scales
        # A blank has no scale to divide by; with this floor it stays far from the mean.
        divisors = np.maximum(np.abs(scales), 1e-3)[:, None]
        return (spectra - solved[:, 1:] @ trend.T) / divisors, scales

    def _solve(self, design: Floats, spectra: Floats) -> Floats:
        return np.asarray(
            spectra @ (np.linalg.pinv(design / self.scatter[:, None]) / self.scatter).T
        )


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    view: Callable[[Floats, Comparison], Floats]
    """What is compared, of (lots, points) spectra."""
    order: int = 2
    """Of the norm between two views."""
    shown: Callable[[Floats], Floats] = np.asarray
    """Turns a distance into the figure that people quote."""

    def differences(self, spectra: Floats, others: Floats, comparison: Comparison) -> Floats:
        """(lots, points). `others` is one spectrum, or one for each lot."""
        return self.view(spectra, comparison) - self.view(np.atleast_2d(others), comparison)

    def distances(self, spectra: Floats, others: Floats, comparison: Comparison) -> Floats:
        return self.sizes(self.differences(spectra, others, comparison))

    def sizes(self, differences: Floats) -> Floats:
        return np.asarray(np.linalg.norm(differences, self.order, axis=1))

    def held_out(self, lots: Floats, comparison: Comparison) -> Floats:
        """(lots, points): each reference lot's difference from the others."""
        return self.differences(lots, without_each(lots), comparison)


def _shares(spectra: Floats) -> Floats:
    return np.asarray(spectra / (np.abs(spectra).sum(axis=-1, keepdims=True) + _TINY))


def _weighted(spectra: Floats, comparison: Comparison) -> Floats:
    return np.asarray(spectra * np.sqrt(np.abs(_shares(comparison.mean))))


def _unit_area(spectra: Floats, comparison: Comparison) -> Floats:
    return _shares(spectra)


def _standardised(spectra: Floats, comparison: Comparison) -> Floats:
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + _TINY))


def _cumulative(spectra: Floats, comparison: Comparison) -> Floats:
    return np.asarray(np.abs(_shares(spectra)).cumsum(axis=1)[:, :-1] * np.diff(comparison.axis))


def _over_scatter(spectra: Floats, comparison: Comparison) -> Floats:
    return np.asarray(spectra / comparison.scatter / np.sqrt(spectra.shape[1]))


def broad(spectra: Floats, comparison: Comparison) -> Floats:
    """In units of the scatter, and smoothed: a change of structure is broad, and noise is not."""
    return smoothed(smoothed(smoothed(_over_scatter(spectra, comparison))))


def _beside(seen: Floats, main_way: Floats) -> Floats:
    """What `seen` has beside the main way, whose own error grows with the distance along it."""
    along = (np.vecdot(seen, main_way) / (np.vecdot(main_way, main_way) + _TINY))[:, None]
    return np.asarray((seen - along * main_way) / np.sqrt(1 + along**2))


class _Residual(Measure):
    def differences(self, spectra: Floats, others: Floats, comparison: Comparison) -> Floats:
        return _beside(super().differences(spectra, others, comparison), comparison.main_way)

    def held_out(self, lots: Floats, comparison: Comparison) -> Floats:
        """The main way is found without the lot too, or it would flatter that lot."""
        seen = broad(lots - without_each(lots), comparison)
        ways = np.linalg.svd(seen, full_matrices=False).Vh[:_MOST_WAYS]
        scores = seen @ ways.T
        own = scores[:, :, None] * scores[:, None] * len(lots) / (len(lots) - 1)
        squares, vectors = np.linalg.eigh(scores.T @ scores - own)
        return _beside(seen, np.sqrt(np.abs(squares[:, -1:])) * vectors[..., -1] @ ways)


WSD = Measure("wsd", "Weighted spectral difference", _weighted)
MEASURES = (
    WSD,
    Measure("overlap", "Area of overlap", _unit_area, 1, lambda each: 1 - each / 2),
    Measure("correlation", "Correlation", _standardised, 2, lambda each: 1 - each**2 / 2),
    Measure("wasserstein", "Wasserstein distance", _cumulative, 1),
    Measure("rms_z", "Difference in units of the lots' scatter", _over_scatter),
    _Residual("q_residual", "Broad difference of a kind that the lots lack", broad),
)


def smoothed(spectra: Floats) -> Floats:
    """A running mean over a twentieth of the axis, which is the last dimension."""
    from scipy.ndimage import uniform_filter1d

    return np.asarray(uniform_filter1d(spectra, spectra.shape[-1] // 40 * 2 + 1))


def scatter_of(lots: Floats) -> Floats:
    """The SD at each point. A few lots agree somewhere by chance, so the median is its floor."""
    variances = smoothed(lots.var(axis=0, ddof=1))
    return np.sqrt(np.maximum(variances, max(np.median(variances), variances.mean() / 1e4, _TINY)))


def without_each(lots: Floats) -> Floats:
    """(lots, points): the mean of the other lots."""
    return np.asarray((lots.sum(axis=0) - lots) / (len(lots) - 1))


def limit_factor(differences: Floats) -> float:
    """How many times the lots' mean squared distance that of a like lot may be.

    `differences` is (lots, points), each lot from the mean of the others. The ratio is taken as F,
    with Satterthwaite's (1946) degrees of freedom for the number of ways in which lots vary.
    """
    from scipy.special import fdtri

    gram, dof = differences @ differences.T, len(differences) - 1
    # Few lots show too few ways, by 1 / dof in this sum. Half of that stays, as a margin for the
    # F distribution's tail, which is too light where one way stands out from the noise.
    ways = 1 / max(np.sum((gram / (gram.trace() + _TINY)) ** 2) - 0.5 / dof, 0.5 / dof)
    return float(fdtri(ways, ways * dof, 1 - FALSE_ALARMS))
