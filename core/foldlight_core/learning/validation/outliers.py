"""Training rows that are probably wrong: their spectrum, their reference value or their label.

Every scale here is a median or a quantile, so that the wrong rows cannot set it.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Literal

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.grouping import count
from foldlight_core.data.splits import fold_numbers, inner_splits, sample_rows
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.pls import PlsDa
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.latent.pca import principal_components
from foldlight_core.numerics.robust import MAD_TO_SD

Fault = Literal["spike", "small spike", "shape", "size"]

_FEWEST_GROUPS = 8
_WILD = 5.0
"""Standard deviations; for spectra, also the least factor beyond the usual."""
_BULK = 0.8
"""The quantile of the errors that gives their scale. It follows a heavy tail; the MAD does not."""
_GROSS = 10.0
"""Standard deviations of the target itself."""
_TRIVIAL = 0.1
"""An error below this share of the target's own spread harms nothing."""
_COMPONENTS, _FITTED_ROWS, _BLOCK_CELLS = 10, 100, 1 << 16
_SPIKE_SHARE = 0.15
"""The least share of a residual's roughness that lies in one step, if it is a spike."""
_APART = 4.0
"""Standard deviations of its stated class, by which a wrongly labelled row lies from that class."""
_RELIABLE = 0.8
"""The share of each of two classes that the model must tell from the other, to doubt a label."""


def wild_spectra(x: Floats, targets: Targets) -> Iterator[tuple[int, Fault, int]]:
    """The row of x (rows, points), its fault, and the point where it strays most abruptly.

    Each half of the groups is compared with the principal components of the other half. A spike
    is small if it rises by less than the standard deviation of its whole spectrum.
    """
    if count(targets.groups) < _FEWEST_GROUPS or x.shape[1] <= 2 * _COMPONENTS:
        return
    halves = fold_numbers(targets.groups, 2, targets.strata, targets.seed)
    size, residual, jump, abrupt, point = measures = np.zeros((5, len(x)))
    for half in (0, 1):
        others, rows = np.flatnonzero(halves != half), np.flatnonzero(halves == half)
        others = others[sample_rows(len(others), _FITTED_ROWS, targets.seed)]
        most = min(_COMPONENTS, count(targets.groups[others]) // 2)
        mean, loadings, *_ = principal_components(x[others], most)
        for block in row_blocks(len(rows), max(1, _BLOCK_CELLS // x.shape[1])):
            measures[:, rows[block]] = _measures(x[rows[block]], mean, loadings)
    # A residual that is only rounding says nothing, and noise may grow with the signal.
    floor = 1e-6 * np.median(size) or 1.0
    gain = np.maximum(size / (np.median(size) or 1), 1)
    spiked = _far_above(jump / gain + floor, halves) & (abrupt > 0)
    unlike = _far_above(residual / gain + floor, halves)
    # What every replicate of a sample shows is that sample's nature, and no failed measurement.
    samples = targets.replicates()
    unlike &= (np.bincount(samples, ~unlike) > 0)[samples] | (np.bincount(samples) == 1)[samples]
    faults: dict[Fault, Mask] = {
        "spike": spiked & (jump > size),
        "size": _far_above(size + floor, halves) | _far_above(1 / (size + floor), halves),
        "small spike": spiked,
        "shape": unlike,
    }
    wild = np.logical_or.reduce(list(faults.values()))
    if targets.classes is not None:
        # What most of a class shows is what sets that class apart.
        wild &= (wild @ targets.values / targets.values.sum(axis=0))[targets.classes] < 0.5
    for row in np.flatnonzero(wild).tolist():
        yield row, next(fault for fault, has in faults.items() if has[row]), int(point[row])


def _measures(x: Floats, mean: Floats, loadings: Floats) -> list[Floats | Ints | Mask]:
    """Each row's spread; its residual's RMS and largest step; whether and where that is a spike."""
    size, residuals = x.std(axis=1), x - mean
    residuals -= residuals @ loadings.T @ loadings
    steps = np.diff(residuals, axis=1)
    at, rows = np.abs(steps).argmax(axis=1), np.arange(len(x))
    jump, own = np.abs(steps[rows, at]), np.abs(x[rows, at + 1] - x[rows, at])
    abrupt = jump**2 > _SPIKE_SHARE * np.vecdot(steps, steps)
    # A step that every spectrum has also shows in the residual of a weak or strong one.
    abrupt &= own * mean.std() > 2 * np.abs(np.diff(mean))[at] * size
    point = at + (np.abs(residuals[rows, at + 1]) > np.abs(residuals[rows, at]))
    return [size, np.sqrt(np.vecdot(residuals, residuals) / x.shape[1]), jump, abrupt, point]


def _far_above(values: Floats, halves: Ints) -> Mask:
    logs = np.log(values)
    logs -= np.array([np.median(logs[halves == half]) for half in (0, 1)])[halves]
    return np.asarray(logs > max(np.log(_WILD), _WILD * MAD_TO_SD * np.median(np.abs(logs))))


def wild_targets(predicted: Floats, targets: Targets) -> Mask:
    """(rows, targets): where a held-out prediction is far from the reference. NaN is not."""
    errors = np.abs(predicted - targets.values)
    if count(targets.groups) < _FEWEST_GROUPS:
        return np.zeros(errors.shape, bool)
    wild = errors > np.maximum(_WILD * _scale(errors), _TRIVIAL * targets.values.std(axis=0))
    # Among few samples, a gross value spoils the others' predictions enough to hide among them.
    offsets = np.abs(targets.values - np.median(targets.values, axis=0))
    spread = _scale(offsets)
    gross = (offsets > _GROSS * spread) & (spread > 0) & (errors > offsets / 2)
    return np.asarray(wild | gross)


def _scale(sizes: Floats) -> Floats:
    """The standard deviation of normal values that have these absolute values."""
    return np.asarray(np.nanquantile(sizes, _BULK, axis=0) / NormalDist().inv_cdf((1 + _BULK) / 2))


def wrong_labels(scores: Floats, classes: Ints) -> Ints:
    """The rows whose held-out (rows, classes) scores are unlike their class, and like another."""
    known = np.isfinite(scores).all(axis=1)
    rivals, wrong = scores.argmax(axis=1), np.zeros(len(scores), bool)
    for own, rival in np.unique(np.c_[classes, rivals][known & (rivals != classes)], axis=0):
        with np.errstate(invalid="ignore"):
            margins = scores[:, rival] - scores[:, own]
        ours, theirs = (margins[known & (classes == each)] for each in (own, rival))
        if not len(theirs) or min((ours < 0).mean(), (theirs > 0).mean()) < _RELIABLE:
            continue
        usual = np.median(ours)
        apart = usual + _APART * MAD_TO_SD * np.median(np.abs(ours - usual))
        like = margins > max(apart, np.median(theirs) / 2)
        wrong |= known & (classes == own) & (rivals == rival) & like
    return np.flatnonzero(wrong)


def discriminant_scores(x: Floats, targets: Targets) -> Floats:
    """Held-out (rows, classes) scores of an untuned PLS-LDA, as a second opinion on labels."""
    splits = inner_splits(targets.groups, targets.strata, targets.seed)
    model = PlsDa(rule="lda", components=_COMPONENTS)
    scores = np.empty(targets.values.shape)
    for split, found in zip(
        splits, PlsDa.held_out([model], Matrix(x), targets, splits), strict=True
    ):
        scores[split.test] = found[0]
    return scores
