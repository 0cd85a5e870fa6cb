"""PLS regression, and PLS discriminant analysis (Barker and Rayens, 2003)."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.latent.pls import PlsFit, fit_pls, fit_pls_stack
from foldlight_core.numerics.predictors.linear import LinearPredictor

_MOST_TUNED = 20
_STACKED_CELLS = 1 << 16
_LEAST_WITHIN = 1e-7
"""The share of a score's variance that is taken to lie within classes, at least."""


class _Readout(NamedTuple):
    """Outputs are `base` plus, for each component, its score times `slopes`, plus `shifts`.

    Like the fit that it is read from, it may be stacked by split.
    """

    base: Floats
    slopes: Floats
    shifts: Floats | None = None
    whitening: Floats | None = None
    """Turns the scores first. It is lower triangular, so no score depends on a later one."""


class PlsModel(Model):
    example: ClassVar[dict[str, object]] = {"components": 3}
    batches_splits = True

    components: int | None = Field(None, ge=1, le=200)
    """Tuned from 1 to 20 when left out. Those past the rank of the training spectra add nothing."""

    @property
    def size(self) -> int:
        return self.components or _MOST_TUNED

    def open_grid(self) -> dict[str, list[Any]]:
        return {} if self.components else {"components": list(range(1, _MOST_TUNED + 1))}

    @property
    def _rule(self) -> str:
        return "max"

    @abstractmethod
    def _readout(self, fit: PlsFit, n_rows: int | Ints) -> _Readout: ...

    def fit(self, x: Floats, targets: Targets) -> LinearPredictor:
        fit = fit_pls(x, targets.values, self.size)
        base, slopes, shifts, whitening = self._readout(fit, len(x))
        weights = fit.rotations.T @ (slopes if whitening is None else whitening.T @ slopes)
        intercept = base - fit.x_mean @ weights + (0 if shifts is None else shifts.sum(axis=0))
        return LinearPredictor(weights=weights, intercept=intercept)

    def share(self, matrix: Matrix) -> object:
        return matrix.compact

    def copies(self, matrix: Matrix) -> float:
        return 0.2

    @classmethod
    def held_out(
        cls,
        models: Sequence[Self],
        matrix: Matrix,
        targets: Targets,
        splits: Sequence[Split],
        widths: Sequence[int] | None = None,
    ) -> list[Floats]:
        if widths:
            narrowed = (Matrix(matrix.values[:, :width]) for width in widths)
            parts = [cls.held_out(models, each, targets, splits) for each in narrowed]
            return [np.concatenate(each) for each in zip(*parts, strict=True)]
        matrix = matrix.compact
        by_rule = {model._rule: model for model in models}
        rules = np.array([list(by_rule).index(model._rule) for model in models])
        last = np.array([model.size - 1 for model in models])
        fits = fit_pls_stack(matrix, targets.values, splits, last.max() + 1)
        n_trained = np.array([len(split.train) for split in splits])
        answers: dict[int, Floats] = {}
        for alike in _stacks(splits, matrix.values.shape[1] + fits.y_loadings[0].size):
            fit, tests = fits.take(alike), np.array([splits[index].test for index in alike])
            scores, sizes = fit.scores(matrix.values[tests]).mT, n_trained[alike, None, None]
            paths = [_path(scores, each._readout(fit, sizes)) for each in by_rule.values()]
            answers.update(zip(alike, np.stack(paths, axis=1)[:, rules, last], strict=True))
        return [answers[index] for index in range(len(splits))]


def _stacks(splits: Sequence[Split], cells_per_row: int) -> Iterator[Ints]:
    """Sets of splits with equally many test rows, few enough to stay in the cache."""
    sizes = np.array([len(split.test) for split in splits])
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        most = max(1, _STACKED_CELLS // max(size * cells_per_row, 1))
        yield from (alike[block] for block in row_blocks(len(alike), most))


def _path(scores: Floats, readout: _Readout) -> Floats:
    """(splits, components, rows, outputs): the outputs as each component is added."""
    if readout.whitening is not None:
        scores = readout.whitening @ scores
    terms = scores[..., None] * readout.slopes[:, :, None]
    if readout.shifts is not None:
        terms += readout.shifts[:, :, None]
    terms[:, 0] += readout.base[:, None]
    outputs: Floats = terms.cumsum(axis=1)
    return outputs


class Pls(PlsModel):
    """Partial least squares regression, centred and not scaled; one model for all targets."""

    kind: Literal["pls"] = "pls"
    tasks = ("quantities",)

    def _readout(self, fit: PlsFit, n_rows: int | Ints) -> _Readout:
        return _Readout(fit.y_mean, fit.y_loadings)


class PlsDa(PlsModel):
    """PLS on a column of 0 and 1 for each class."""

    kind: Literal["pls_da"] = "pls_da"
    tasks = ("classes",)

    rule: Literal["max", "centroid", "mahalanobis", "lda"] = "max"
    """The class with the largest output wins, or the one whose mean scores are nearest: by plain
    distance, or with each component scaled to unit variance. `lda` is PLS-LDA, which scales by the
    covariance within classes."""

    @property
    def _rule(self) -> str:
        return self.rule

    def _readout(self, fit: PlsFit, n_rows: int | Ints) -> _Readout:
        trained = fit.y_mean > 0
        if self.rule == "max":
            return _Readout(np.where(trained, fit.y_mean, -np.inf), fit.y_loadings)
        sums, shares = fit.sums[..., None], fit.y_mean[..., None, :]
        centroids = fit.y_loadings * sums / np.where(shares > 0, shares * n_rows, 1)
        if self.rule == "lda":
            return _discriminants(fit, centroids, np.where(sums > 0, sums / n_rows, 1))
        # Of minus half the squared distance, the part that differs between classes is linear.
        variances = sums if self.rule == "mahalanobis" else sums[..., :1, :]
        slopes = centroids * n_rows / np.where(variances > 0, variances, 1)
        return _Readout(np.where(trained, 0.0, -np.inf), slopes, -slopes * centroids / 2)


def _discriminants(fit: PlsFit, centroids: Floats, variances: Floats) -> _Readout:
    """LDA on the scores, from (components, classes) centroids, without a pass over the rows.

    Scores are uncorrelated, so their covariance within classes is a diagonal less that between.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    size = variances.shape[-2]
    between = (centroids * fit.y_mean[..., None, :]) @ centroids.mT
    within = np.eye(size) * variances * (1 + _LEAST_WITHIN) - between
    factors = [dpotrf(each, lower=True)[0] for each in within.reshape(-1, size, size)]
    whitening = np.reshape([dtrtri(each, lower=True)[0] for each in factors], within.shape)
    centres = whitening @ centroids
    with np.errstate(divide="ignore"):
        return _Readout(np.log(fit.y_mean), centres, -(centres**2) / 2, whitening)
