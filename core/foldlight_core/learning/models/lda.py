"""Linear discriminant analysis, with the shrinkage of Ledoit and Wolf (2004)."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field

from foldlight_core.base.arrays import Floats
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.predictors.combined import AnyPredictor
from foldlight_core.numerics.predictors.linear import LinearPredictor

_LEAST_SHRINKAGE, _LEAST_WIDE_SHRINKAGE = 1e-11, 1e-6
"""These keep a singular covariance from being divided by."""
_LEAST_LEFT = 0.01


class Lda(Model):
    """Normal classes with one covariance. After the step `pca` or `pls`, PCA-LDA or PLS-LDA."""

    kind: Literal["lda"] = "lda"
    tasks = ("classes",)

    shrinkage: float | None = Field(None, ge=0, le=1)
    """Draws the covariance towards its diagonal. When left out, there is none unless the inputs
    outnumber the spectra; then it is the Ledoit-Wolf estimate."""
    priors: Literal["observed", "equal"] = "observed"
    """How likely each class is before the spectrum is seen."""

    def fit(self, x: Floats, targets: Targets) -> LinearPredictor:
        return self._predictor(_Classes.of_rows(x, targets))

    def share(self, matrix: Matrix) -> object:
        n_rows, n_inputs = matrix.values.shape
        return matrix.scatter if matrix.shared and n_inputs < n_rows else None

    def served(self, matrix: Matrix, targets: Targets) -> tuple[AnyPredictor, Floats]:
        predictor = self._predictor(
            _Classes.of_split(matrix, targets, Split.whole(len(matrix.values)))
        )
        return predictor, predictor.predict(matrix.values)

    @classmethod
    def tested(cls, models: Sequence[Self], matrix: Matrix, known: Targets, split: Split) -> Floats:
        classes, new = _Classes.of_split(matrix, known, split), matrix.values[split.test]
        return np.array([model._predictor(classes).predict(new) for model in models])

    def _predictor(self, classes: "_Classes") -> LinearPredictor:
        weights = classes.solved(self.shrinkage)
        levels = self._log_priors(classes) - (weights * classes.centres.T).sum(axis=0) / 2
        weights *= classes.factor[:, None]
        return LinearPredictor(weights=weights, intercept=levels - classes.mean @ weights)

    @classmethod
    def by_width(
        cls, models: Sequence[Self], widths: Sequence[int], x: Floats, targets: Targets, new: Floats
    ) -> Floats:
        """The Cholesky factor for the first inputs is a corner of that for all of them."""
        from scipy.linalg.lapack import dtrtrs

        if x.shape[1] > len(x) - targets.n_outputs:
            return super().by_width(models, widths, x, targets, new)
        classes, paths = _Classes.of_rows(x, targets), []
        for model in models:
            factor, _ = classes.cholesky(model.shrinkage)
            centres = dtrtrs(factor, classes.centres.T, lower=True)[0]
            whitened = dtrtrs(factor, ((new - classes.mean) * classes.factor).T, lower=True)[0]
            terms = (whitened[:, :, None] - centres[:, None] / 2) * centres[:, None]
            paths.append(terms.cumsum(axis=0)[np.array(widths) - 1] + model._log_priors(classes))
        return np.stack(paths, axis=1).reshape(-1, len(new), targets.n_outputs)

    def _log_priors(self, classes: "_Classes") -> Floats:
        shares: Floats = classes.sizes / classes.sizes.sum()
        return np.log(shares) if self.priors == "observed" else np.zeros_like(shares)


class _Classes:
    """Class centres and the covariance within classes, with each input scaled to variance 1."""

    def __init__(self, sizes: Floats, mean: Floats, centres: Floats, within: Floats) -> None:
        """`centres` is (classes, inputs) about the mean; `within` is each input's variance."""
        self.sizes, self.mean, self.n_inputs = sizes, mean, len(mean)
        self.dof = max(sizes.sum() - len(sizes), 1)
        between = sizes @ centres**2 / sizes.sum()
        varies = within + between > 1e-24 * mean**2
        self.factor = 1 / np.sqrt(np.where(varies, within + 1e-12 * between, np.inf))
        self.centres = centres * self.factor
        self.residuals: Floats
        """Needed only where the inputs outnumber the degrees of freedom."""
        self.covariance: Floats
        """Of the inputs or, where they outnumber the rows, the smaller matrix of rows by rows."""

    @classmethod
    def of_rows(cls, x: Floats, targets: Targets) -> Self:
        sizes, mean = targets.values.sum(axis=0), x.mean(axis=0)
        residuals = x - mean
        centres = targets.values.T @ residuals / sizes[:, None]
        residuals -= targets.values @ centres
        classes = cls(sizes, mean, centres, np.einsum("ij,ij->j", residuals, residuals) / len(x))
        residuals *= classes.factor
        products = residuals @ residuals.T if x.shape[1] > len(x) else residuals.T @ residuals
        classes.residuals, classes.covariance = residuals, products / len(x)
        return classes

    @classmethod
    def of_split(cls, matrix: Matrix, known: Targets, split: Split) -> Self:
        """From the scatter of all rows, less that of the other rows and of the class centres."""
        x, train, sizes = matrix.values, split.train, known.values.sum(axis=0)
        if not matrix.shared or max(x.shape[1] + len(sizes), len(x) / 2) > len(train):
            return cls.of_rows(x if len(train) == len(x) else x[train], known)
        members = np.zeros((len(x), len(sizes)))
        members[train] = known.values
        centres = members.T @ x / sizes[:, None] - matrix.mean
        removed = np.vstack(
            [x[~members.any(axis=1)] - matrix.mean, centres * sizes[:, None] ** 0.5]
        )
        scatter = removed.T @ removed
        np.subtract(matrix.scatter, scatter, out=scatter)
        # Where little is left of a difference, or of a sum beside its offset, digits are lost.
        whole = matrix.scatter.diagonal()
        if (scatter.diagonal() < _LEAST_LEFT * whole + 1e-6 * len(x) * matrix.mean**2).any():
            return cls.of_rows(x[train], known)
        shift = sizes @ centres / len(train)
        classes = cls(sizes, matrix.mean + shift, centres - shift, scatter.diagonal() / len(train))
        scatter *= classes.factor / len(train)
        scatter *= classes.factor[:, None]
        classes.covariance = scatter
        return classes

    def solved(self, shrinkage: float | None) -> Floats:
        """(inputs, classes): the centres, divided by the shrunken covariance."""
        from scipy.linalg.lapack import dpotrs

        factor, shrinkage = self.cholesky(shrinkage)
        if len(factor) == self.n_inputs:
            return np.asarray(dpotrs(factor, self.centres.T, lower=True)[0])
        # The Woodbury identity needs only the rows' products.
        by_row = dpotrs(factor, self.residuals @ self.centres.T, lower=True)[0]
        explained = self.residuals.T @ by_row * ((1 - shrinkage) / len(factor))
        return np.asarray((self.centres.T - explained) / shrinkage)

    def cholesky(self, shrinkage: float | None) -> tuple[Floats, float]:
        """The lower factor of the shrunken `covariance`, and the shrinkage that was used."""
        from scipy.linalg.lapack import dpotrf

        if shrinkage is None:
            shrinkage = self._ledoit_wolf() if self.n_inputs > self.dof else 0.0
        wide = len(self.covariance) < self.n_inputs
        shrinkage = max(shrinkage, _LEAST_WIDE_SHRINKAGE if wide else _LEAST_SHRINKAGE)
        covariance = self.covariance * (1 - shrinkage)
        covariance.flat[:: len(covariance) + 1] += shrinkage
        return dpotrf(covariance.T, lower=True, overwrite_a=True)[0], shrinkage

    def _ledoit_wolf(self) -> float:
        n_rows = len(self.residuals)
        size = (self.covariance**2).sum()
        noise = (((self.residuals**2).sum(axis=1) ** 2).mean() - size) / n_rows
        spread = size - self.covariance.trace() ** 2 / self.n_inputs
        return float(np.clip(noise / spread, 1e-3, 1)) if spread > 0 else 1.0
