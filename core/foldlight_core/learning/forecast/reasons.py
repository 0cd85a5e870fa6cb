"""Says in words why melts, or a whole plate, lie outside a forecast's domain."""

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.learning.forecast.conditions import WAVELENGTH, MeltCondition
from foldlight_core.learning.forecast.domain import (
    RANGED_TRAITS,
    TRAITS,
    ForecastDomain,
    NativeDomain,
)
from foldlight_core.learning.forecast.reading import ForecastInputs

_NAMED_DEVIATION = 2.0
"""Standard deviations from which a trait is named."""
_FEWEST_FOR_A_NOTE = 12
_FEWEST_FOR_A_PLATE = 24
"""Melts. One row of triplicates is only four conditions, which may well lie to one side."""
_MOST_OUTSIDE = 0.2
"""Four times the share of held-out melts that are."""
_MOST_SHIFT = 1.5
"""A Mahalanobis distance. The median of a dozen like melts lies further once in 200 times."""
_FOREIGN_SHIFT = 2.5
"""Even a single like melt lies further only about one time in four."""
_ANOTHER_PLATE = "The plate as a whole is unlike the training plate"


def explain(
    domain: ForecastDomain, conditions: list[MeltCondition], native: Floats, inputs: ForecastInputs
) -> tuple[list[list[str]], list[str]]:
    """Each melt's reasons, of which one in the domain has none; and notes on the plate."""
    names = _out_of_range(domain, conditions, native, inputs)
    if domain.native is None or domain.plate is None:
        return names, []
    reasons = [[f"Its {name} was not covered in training." for name in each] for each in names]
    deviations = domain.native.deviations(native)
    unlike = domain.native.distances(deviations) > domain.native.limit
    for index in np.flatnonzero(unlike):
        how = _describe(np.median(deviations[index], axis=0))
        reasons[index].insert(0, f"Its native curve is unlike those in training: {how}.")
    notes, foreign = _judge_plate(domain.plate, domain.plate.deviations(native), unlike)
    if foreign:
        reasons = [[*each, f"{_ANOTHER_PLATE}."] for each in reasons]
    return reasons, notes


def _out_of_range(
    domain: ForecastDomain, conditions: list[MeltCondition], native: Floats, inputs: ForecastInputs
) -> list[list[str]]:
    """For each melt, the names of the inputs that training did not cover."""
    beyond = domain.out_of_range(native, inputs)
    names = [] if domain.native else list(RANGED_TRAITS)
    if inputs.wavelengths.shape[2]:
        names.append(WAVELENGTH)
    flags, beyond = list(beyond[:, : len(names)].T), beyond[:, len(names) :]
    start = 0
    for condition in conditions:
        own = slice(start, start := start + condition.n_inputs)
        unknown = inputs.conditions[:, own].sum(axis=1) == 0 if condition.levels else False
        flags.append(beyond[:, own].any(axis=1) | unknown)
        names.append(condition.name)
    return [
        [name for name, flag in zip(names, row, strict=True) if flag]
        for row in np.reshape(flags, (len(names), len(native))).T.tolist()
    ]


def _describe(deviations: Floats) -> str:
    named = [
        f"the {trait} is {'high' if deviation > 0 else 'low'}"
        for trait, deviation in zip(TRAITS, deviations, strict=True)
        if abs(deviation) >= _NAMED_DEVIATION
    ]
    return " and ".join(named) or "the level, slope and curvature do not go together as theirs do"


def _judge_plate(domain: NativeDomain, deviations: Floats, unlike: Mask) -> tuple[list[str], bool]:
    """Notes, and whether even the melts that pass alone should not be trusted.

    Empty wells put many melts outside, and a narrow screen moves the plate's median. Another
    protein or instrument does both, or moves the median far.
    """
    if len(unlike) < _FEWEST_FOR_A_NOTE:
        return [], False
    many, shift = unlike.mean() > _MOST_OUTSIDE, np.inf
    if not unlike.all():
        shift = domain.distances(np.median(deviations[~unlike], axis=0)[None])[0]
    counted = f"{unlike.sum()} of {len(unlike)} native curves are unlike those in training"
    aside = "its native curves lie to one side of those in training"
    if len(unlike) >= _FEWEST_FOR_A_PLATE and shift > (_MOST_SHIFT if many else _FOREIGN_SHIFT):
        return [
            f"{_ANOTHER_PLATE}: {counted if many else aside}. It may hold another protein, or come "
            "from another instrument or dye, so none of its forecasts should be relied on."
        ], True
    if many:
        return [f"{counted}. Check that the plate holds the protein of the training plate."], False
    if shift > _MOST_SHIFT:
        return [
            "The native curves lie to one side of the training plate's. Unless the plate holds "
            "only a few of its conditions, check that the protein and instrument are the same."
        ], False
    return [], False
