"""What the reference lots say of how much like lots vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import listing
from foldlight_core.data.groups import Groups
from foldlight_core.learning.serving.comparability import FEWEST_LOTS, LotLimits
from foldlight_core.numerics.likeness import (
    MEASURES,
    WSD,
    Comparison,
    broad,
    limit_factor,
    scatter_of,
)
from foldlight_core.steps.shared import ROUNDING

_Z_FOR_90_PERCENT = 1.2816
_ODD = 3
"""A lot is odd if its squared distance is so many times that of all the others together."""
_MOST_ODD = 5


@dataclass(frozen=True, eq=False)
class ReferenceLots:
    comparison: Comparison
    spectra: Floats
    """(lots, points): each lot's mean, on one baseline and scale."""
    scales: Floats
    limits: LotLimits | None
    doubt: str | None
    """Why there are no limits, or why a lot within them may still differ."""

    @classmethod
    def of(
        cls, values: Floats, lots: Groups, axis: Floats, baseline: int | None, normalize: bool
    ) -> Self:
        means = lots.means(values)
        comparison = Comparison(
            axis=axis,
            mean=means.mean(axis=0),
            scatter=np.ones(len(axis)),
            main_way=np.zeros(len(axis)),
            baseline=baseline,
            normalize=normalize,
        )
        # The first pass finds the noisy stretches, and the second gives them less say.
        for _ in range(2):
            spectra, scales = comparison.aligned(means)
            scatter = scatter_of(spectra) if len(means) >= FEWEST_LOTS else comparison.scatter
            found = {"mean": spectra.mean(axis=0), "scatter": scatter}
            comparison = comparison.model_copy(update=found)
        _, sizes, ways = np.linalg.svd(broad(spectra - comparison.mean, comparison), False)
        comparison = comparison.model_copy(update={"main_way": sizes[0] * ways[0]})
        doubt = None
        if len(means) < FEWEST_LOTS:
            doubt = f"A limit needs {FEWEST_LOTS} reference lots, and there are {len(means)}."
        elif np.ptp(spectra, axis=0).max() <= np.sqrt(ROUNDING) * np.abs(spectra).max():
            doubt = "The reference lots are all the same, so they do not show how lots vary."
        limits = None if doubt else _limits(comparison, spectra, values, lots)
        doubt = doubt or _odd_lots(comparison, spectra, lots)
        return cls(comparison, spectra, scales, limits, doubt)

    def held_out(self) -> dict[str, Floats]:
        """Each lot's measures against the mean of the others."""
        return {
            each.name: each.shown(each.sizes(each.held_out(self.spectra, self.comparison)))
            for each in MEASURES
        }

    def smallest_change(self, limits: LotLimits) -> float:
        """As a share of the signal, the weighted difference that is seen nine times in ten.

        That holds for a change of the worst kind: one along which the lots already vary most.
        """
        differences = WSD.held_out(self.spectra, self.comparison)
        widest = np.linalg.norm(differences, 2) / np.sqrt(len(differences))
        limit = np.sqrt(limits.between * limits.factors)[MEASURES.index(WSD)]
        return float(limit + _Z_FOR_90_PERCENT * widest) / self._distance(2 * self.comparison.mean)

    def smallest_shift(self, limits: LotLimits) -> float:
        """The shift along the axis, such as one of Tm, that makes that smallest change."""
        mean, axis = self.comparison.mean, self.comparison.axis
        nudge = float(np.ptp(axis)) / 1000
        moved = self.comparison.aligned((mean + nudge * np.gradient(mean, axis))[None])[0]
        return (
            nudge * self.smallest_change(limits) * self._distance(2 * mean) / self._distance(moved)
        )

    def _distance(self, spectrum: Floats) -> float:
        distances = WSD.distances(np.atleast_2d(spectrum), self.comparison.mean, self.comparison)
        return max(float(distances[0]), np.finfo(float).tiny)


def prediction_band(lots: Floats) -> Floats:
    """At each point, how far from the mean of (lots, points) 99 % of like lots lie."""
    from scipy.special import stdtrit

    factor = stdtrit(len(lots) - 1, 0.995) * np.sqrt(1 + 1 / len(lots))
    return np.asarray(factor * lots.std(axis=0, ddof=1))


def _odd_lots(comparison: Comparison, spectra: Floats, lots: Groups) -> str | None:
    """An odd lot, such as a blank, widens every limit until nearly anything passes.

    Two odd lots hide each other, so the furthest are set aside in turn, up to a quarter of all.
    """
    kept, furthest, n_odd = np.arange(len(spectra)), [], 0
    for _ in range(min(len(spectra) // 4, _MOST_ODD)):
        squares = WSD.sizes(WSD.held_out(spectra[kept], comparison)) ** 2
        furthest.append(lots.names[kept[squares.argmax()]])
        kept = np.delete(kept, squares.argmax())
        if squares.max() > _ODD * (squares.sum() - squares.max()):
            n_odd = len(furthest)
    if not n_odd:
        return None
    lot, verb, them = ("lot", "is", "it") if n_odd == 1 else ("lots", "are", "them")
    return (
        f"The reference {lot} {listing(furthest[:n_odd])} {verb} unlike the others, which widens "
        f"the limits. Leave {them} out of 'reference', or add more lots like {them}."
    )


def _limits(comparison: Comparison, spectra: Floats, values: Floats, lots: Groups) -> LotLimits:
    singles = comparison.aligned(values)[0]
    held_out = [each.held_out(spectra, comparison) for each in MEASURES]
    own_means, dof = lots.means(singles)[lots.codes], max(len(values) - len(spectra), 1)
    between = [np.mean(each.sizes(own) ** 2) for each, own in zip(MEASURES, held_out, strict=True)]
    within = [np.sum(each.distances(singles, own_means, comparison) ** 2) for each in MEASURES]
    factors = [limit_factor(each) for each in held_out]
    return LotLimits(
        between=np.array(between),
        within=np.array(within) / dof,
        noise_share=float(np.mean(1 / lots.sizes)),
        factors=np.array(factors),
    )
