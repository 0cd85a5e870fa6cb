"""Whether a melt, and a plate as a whole, are like those that a forecast was trained on."""

from typing import Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.params import Array, Params
from foldlight_core.data.splits import inner_splits
from foldlight_core.learning.forecast.features import (
    SHAPE_TERMS,
    beside_the_rest,
    cubic_term,
    roughness,
    shape_terms,
)
from foldlight_core.learning.forecast.reading import ForecastInputs

TRAITS = (*SHAPE_TERMS, "change of curvature", "roughness")
RANGED_TRAITS = (*SHAPE_TERMS, "roughness")
"""Those whose ranges a model of the first release holds."""

_HELD_OUT_PASSES = 0.95
_NORMAL_LIMIT = 3.884
"""The distance within which 99 % of melts lie, if their five traits are normally distributed."""
_WILD = 2 * _NORMAL_LIMIT
_CORE, _CONCENTRATIONS, _FEWEST_TO_TRIM = 0.9, 3, 30
_MARGIN = 0.15
"""Of a condition's range in training, to either side."""
_ROUNDING = 1e-9


class NativeDomain(Params):
    """The training melts' `TRAITS`, taken together by their Mahalanobis distance."""

    mean: Array
    sd: Array
    """(wavelengths, traits)"""
    precision: Array
    """(wavelengths, traits, traits): the inverse of their correlation."""
    typical: float = 1.0
    """The median distance of held-out melts."""
    limit: float = 1.0

    @classmethod
    def fit(cls, native: Floats, groups: Ints, seed: int) -> Self:
        """`native` is (melts, wavelengths, bins). Melts of groups left out set the limit."""
        held_out = np.empty(len(native))
        for train, test, _ in inner_splits(groups, seed=seed) or inner_splits(
            np.arange(len(groups))
        ):
            others = cls._around_most(native[train])
            held_out[test] = others.distances(others.deviations(native[test]))
        # A few melts cannot show a tail, so the limit for normal traits is a floor.
        limit = max(np.quantile(held_out, _HELD_OUT_PASSES), _NORMAL_LIMIT)
        limits = {
            "typical": max(float(np.median(held_out)), _ROUNDING),
            "limit": float(limit),
        }
        return cls._around_most(native).model_copy(update=limits)

    @classmethod
    def _around_most(cls, native: Floats) -> Self:
        """Without the wild melts, which would widen the domain until it hid others like them.

        They are found by concentration steps (Rousseeuw and Van Driessen, Technometrics 41, 1999).
        """
        core = cls.around(native)
        if len(native) < _FEWEST_TO_TRIM:
            return core
        for _ in range(_CONCENTRATIONS):
            distances = core.distances(core.deviations(native))
            core = cls.around(native[distances <= np.quantile(distances, _CORE)])
        distances = core.distances(core.deviations(native))
        return cls.around(native[distances <= max(_WILD, np.quantile(distances, _CORE))])

    @classmethod
    def around(cls, native: Floats) -> Self:
        traits = _traits(native)
        mean = traits.mean(axis=0)
        sd = traits.std(axis=0) + _ROUNDING * np.abs(mean).max(axis=1, keepdims=True)
        scores = (traits - mean) / sd
        correlation = np.einsum("mwi,mwj->wij", scores, scores) / len(scores)
        precision = np.linalg.inv(correlation + np.sqrt(_ROUNDING) * np.eye(len(TRAITS)))
        return cls(mean=mean, sd=sd, precision=precision)

    def deviations(self, native: Floats) -> Floats:
        """(melts, wavelengths, traits), in standard deviations. A smoother curve is no worse."""
        deviations: Floats = (_traits(native) - self.mean) / self.sd
        deviations[..., -1] = np.maximum(deviations[..., -1], 0)
        return deviations

    def distances(self, deviations: Floats) -> Floats:
        """(melts,): the median over each melt's wavelengths."""
        squared = np.einsum("mwi,wij,mwj->mw", deviations, self.precision, deviations)
        return np.asarray(np.sqrt(np.median(np.abs(squared), axis=1)))

    def widening(self, distances: Floats) -> Floats:
        """The factor on each melt's interval, which is 1 at the typical distance.

        Errors are divided by it before their quantile is taken, as in locally weighted conformal
        prediction (Lei and co-authors, J. Am. Stat. Assoc. 113, 1094, 2018).
        """
        return np.sqrt((1 + distances / self.typical) / 2)


class ForecastDomain(Params):
    """The native curve is judged as a whole; the wavelength and each condition, by their ranges."""

    low: Array
    high: Array
    """(wavelengths, inputs): the wavelength, then the conditions."""
    native: NativeDomain | None = None
    """A model of the first release has none; its ranges begin with the `RANGED_TRAITS`."""
    plate: NativeDomain | None = None
    """Around all the training melts, wild or not: a like plate may have more of the wild ones."""

    @classmethod
    def fit(cls, native: Floats, inputs: ForecastInputs, groups: Ints, seed: int) -> Self:
        given = beside_the_rest(native[..., :0], inputs)
        low, high = given.min(axis=0), given.max(axis=0)
        margin = _MARGIN * (high - low) + _ROUNDING * np.abs(high)
        return cls(
            low=low - margin,
            high=high + margin,
            native=NativeDomain.fit(native, groups, seed),
            plate=NativeDomain.around(native),
        )

    def out_of_range(self, native: Floats, inputs: ForecastInputs) -> Mask:
        """(melts, inputs): where a melt is out of range at most of its wavelengths."""
        traits = native[..., :0]
        if self.native is None:
            traits = np.concatenate([shape_terms(native), roughness(native)], axis=2)
        given = beside_the_rest(traits, inputs)
        return np.asarray(((given < self.low) | (given > self.high)).mean(axis=1) > 0.5)

    def judge(self, native: Floats, inputs: ForecastInputs) -> tuple[Mask, Floats]:
        """Whether each melt is in the domain, and the factor on its interval."""
        inside = np.asarray(~self.out_of_range(native, inputs).any(axis=1))
        if self.native is None:
            return inside, np.ones(len(native))
        distances = self.native.distances(self.native.deviations(native))
        return inside & (distances <= self.native.limit), self.native.widening(distances)


def _traits(native: Floats) -> Floats:
    """Roughness is a size, so it is taken as a logarithm."""
    least = _ROUNDING * np.abs(native).max(axis=2, keepdims=True) + np.finfo(float).tiny
    traits = [shape_terms(native), cubic_term(native), np.log(roughness(native) + least)]
    return np.concatenate(traits, axis=2)
