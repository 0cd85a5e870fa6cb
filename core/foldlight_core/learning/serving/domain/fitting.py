"""Sets a domain check's limits, on training spectra that are held out a group at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.threads import blas_threads
from foldlight_core.data.spectra import Axis
from foldlight_core.data.splits import inner_splits, sample_rows
from foldlight_core.learning.serving.domain.bands import Bins
from foldlight_core.learning.serving.domain.check import (
    FOREIGN_Q,
    MOSTLY_UNEXPLAINED,
    TWOFOLD,
    DomainCheck,
    Doubt,
    Limits,
)
from foldlight_core.learning.serving.domain.harm import lead
from foldlight_core.learning.serving.domain.limits import (
    FEWEST_SPECTRA,
    ROUNDING,
    chi_squared_limit,
    deviation_limit,
    distance_limit,
)
from foldlight_core.learning.serving.domain.reference import Differences, Reference

_MOST_ROWS = 600
_MOST_COMPONENTS = 20
_PASSES = 0.995
"""The share of valid spectra within each limit, so that about 99 % pass T² and Q together."""
_TYPICAL = 0.9
"""Each limit of `Doubt` passes this share, so that about 1 % of valid spectra are past both."""
_USUAL, _SURE = 0.99, 0.9995
"""The same for size, shift and background. Past these a spectrum is only tested for harm."""
_ORDINARY = 0.98
"""Being remote or upside down counts against a spectrum unless over 2 % of valid ones are."""


def fit_check(
    x: Floats,
    axes: Sequence[Axis],
    groups: Ints,
    classes: Ints | None = None,
    n_classes: int = 1,
    seed: int = 0,
    class_scores: Sequence[Floats] = (),
) -> DomainCheck:
    """x is (rows, points). Rows of one group are held out together; each class has its limits.

    `class_scores` are a classifier's outputs, each (any rows, classes): held out, and as served.
    """
    classes = np.zeros(len(x), int) if classes is None else classes
    bins, rows = Bins.of(axes), _sample(classes, seed)
    # The matrices are small, and NumPy's and SciPy's threads would only wait for each other.
    with blas_threads(1):
        parts = bins.parts(x[rows])
        # A flat line among the training spectra has no shape or size to teach.
        shaped = np.flatnonzero(parts.shape.any(axis=1))
        if has_bands := len(shaped) > 1:
            parts, rows = parts.take(shaped), rows[shaped]
        groups, classes = groups[rows], classes[rows]
        reference = Reference.fit(parts, classes, n_classes, bins, _MOST_COMPONENTS)
        n_components, found = len(reference.variances), []
        splits = inner_splits(groups, classes, seed) or inner_splits(np.arange(len(rows)))
        for train, test, _ in splits:
            fold = Reference.fit(parts.take(train), classes[train], n_classes, bins, n_components)
            found.append(fold.differences(parts.take(test), bins))
    if len(x) < FEWEST_SPECTRA:
        limits = _extremes(_joined([*found, reference.differences(parts, bins)]), n_classes)
    else:
        limits = _limits(_joined(found), n_classes, n_components, class_scores)
    return DomainCheck(
        bins=bins, reference=reference, limits=limits, n_spectra=len(x), has_bands=has_bands
    )


def _sample(classes: Ints, seed: int) -> Ints:
    """Rows enough to set limits, with no class left short."""
    each = max(_MOST_ROWS // (int(classes.max()) + 1), FEWEST_SPECTRA)
    if len(classes) <= _MOST_ROWS:
        return np.arange(len(classes))
    members = [np.flatnonzero(classes == code) for code in range(classes.max() + 1)]
    return np.concatenate([rows[sample_rows(len(rows), each, seed)] for rows in members])


def _joined(found: Sequence[Differences]) -> Differences:
    return Differences(*map(np.concatenate, zip(*found, strict=True)))


def _limits(
    held: Differences, n_classes: int, n_components: int, class_scores: Sequence[Floats]
) -> Limits:
    from scipy.special import chdtri

    members = _members(held.nearest_class, n_classes)

    def t2(rule: Callable[[Floats, float], float], share: float) -> Floats:
        # Held-out scores shrink where rows are few, so the limit of normal scores is a floor.
        normal = chdtri(max(n_components, 1), 1 - share)
        return np.array([max(rule(held.t2[own], share), normal) for own in members])

    doubt = None
    if class_scores:
        # The served model's scores are on another scale than the folds', so the lower limit holds.
        leads = np.fmin.reduce([_low_leads(scores) for scores in class_scores])
        apart = chi_squared_limit(held.discriminant_t2, _SURE)
        doubt = Doubt(t2=t2(chi_squared_limit, _TYPICAL), leads=leads, discriminant_t2=apart)
    return Limits(
        t2=t2(distance_limit, _PASSES),
        doubt=doubt,
        q=np.array(
            [distance_limit(held.q[own], _PASSES, _ceiling(held.q[own])) for own in members]
        ),
        remoteness=max(MOSTLY_UNEXPLAINED, float(np.quantile(held.remoteness, _ORDINARY))),
        inversion=max(1.0, float(np.quantile(held.inversion, _ORDINARY))),
        shift=deviation_limit(held.shift, _USUAL),
        size=np.array([_size_limit(each) for each in held.size.T]),
        background=distance_limit(held.background, _USUAL),
    )


def _members(codes: Ints, n_classes: int) -> list[Mask]:
    """The rows that set each class's limits: its own or, where those are too few, all."""
    members = [codes == code for code in range(n_classes)]
    return [own if own.sum() >= FEWEST_SPECTRA else np.ones_like(own) for own in members]


def _low_leads(scores: Floats) -> Floats:
    leads, members = lead(scores, scores), _members(scores.argmax(axis=1), scores.shape[1])
    return np.array([np.quantile(leads[own], 1 - _TYPICAL, method="lower") for own in members])


def _size_limit(sizes: Floats) -> float:
    """Size alters most answers, so this limit is wider, unless it would pass a twofold dilution."""
    return float(np.clip(TWOFOLD, deviation_limit(sizes, _USUAL), deviation_limit(sizes, _SURE)))


def _ceiling(q: Floats) -> float:
    """Q is a share, and a log-normal tail knows no bound to that.

    Past a tenth, where foreign spectra begin, a residual may be only twice the usual length; past
    a half, no longer than that of a valid spectrum was.
    """
    return min(max(FOREIGN_Q, 2**2 * float(np.median(q))), max(MOSTLY_UNEXPLAINED, float(q.max())))


def _extremes(seen: Differences, n_classes: int) -> Limits:
    def most(values: Floats) -> Floats:
        return np.asarray(np.abs(values).max(axis=0) * (1 + ROUNDING) + ROUNDING)

    return Limits(
        t2=np.full(n_classes, most(seen.t2)),
        q=np.full(n_classes, most(seen.q)),
        remoteness=max(MOSTLY_UNEXPLAINED, float(most(seen.remoteness))),
        inversion=max(1.0, float(most(seen.inversion))),
        shift=float(most(seen.shift)),
        size=most(seen.size),
        background=float(most(seen.background)),
    )
