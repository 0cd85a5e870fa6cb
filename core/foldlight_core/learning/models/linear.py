"""Least squares, plain and penalised."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from foldlight_core.base.arrays import Floats
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.latent.pca import principal_components
from foldlight_core.numerics.predictors.combined import AnyPredictor
from foldlight_core.numerics.predictors.linear import LinearPredictor


class LeastSquares(Model):
    """Turning the spectra changes no prediction, so the folds of wide ones use fewer columns."""

    tasks = ("quantities",)

    def share(self, matrix: Matrix) -> object:
        return matrix.compact

    def copies(self, matrix: Matrix) -> float:
        return super().copies(matrix) * matrix.compact.values.size / matrix.values.size

    @classmethod
    def tested(cls, models: Sequence[Self], matrix: Matrix, known: Targets, split: Split) -> Floats:
        return super().tested(models, matrix.compact, known, split)


class Linear(LeastSquares):
    """Ordinary least squares; after the step `pca`, principal component regression."""

    kind: Literal["linear"] = "linear"

    def fit(self, x: Floats, targets: Targets) -> LinearPredictor:
        mean, level = x.mean(axis=0), targets.values.mean(axis=0)
        weights = np.linalg.lstsq(x - mean, targets.values - level, rcond=1e-10)[0]
        return LinearPredictor(weights=weights, intercept=level - mean @ weights)


class Ridge(LeastSquares):
    """Least squares with a penalty on the squared weights. Tuned when no penalty is given."""

    kind: Literal["ridge"] = "ridge"
    example: ClassVar[dict[str, object]] = {"alpha": 0.01}

    alpha: float | None = Field(None, gt=0)
    """The penalty, in the squared units of the spectra."""
    relative_alpha: float | None = Field(None, gt=0, le=1e6)
    """The penalty as a share of the spectra's total sum of squares, whatever their unit."""

    @model_validator(mode="after")
    def _one_penalty(self) -> Self:
        if self.alpha and self.relative_alpha:
            raise ValueError("give 'alpha' or 'relative_alpha', not both")
        return self

    def open_grid(self) -> dict[str, list[Any]]:
        if self.alpha or self.relative_alpha:
            return {}
        return {"relative_alpha": [float(f"{10 ** (-half / 2):.1g}") for half in range(19)]}

    def fit(self, x: Floats, targets: Targets) -> AnyPredictor:
        return self.fit_many([self], x, targets)[0]

    @classmethod
    def fit_many(cls, models: Sequence[Self], x: Floats, targets: Targets) -> list[AnyPredictor]:
        found = principal_components(x, min(x.shape))
        sums, level = found.variances[:, None] * (len(x) - 1), targets.values.mean(axis=0)
        cross = found.loadings @ (x.T @ (targets.values - level))
        predictors: list[AnyPredictor] = []
        for model in models:
            alpha = model.alpha or (model.relative_alpha or 1e-3) * sums.sum()
            weights = found.loadings.T @ (cross / (sums + alpha))
            predictors.append(
                LinearPredictor(weights=weights, intercept=level - found.mean @ weights)
            )
        return predictors
