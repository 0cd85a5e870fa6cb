"""What the models with a radial basis function kernel share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from pydantic import Field

from foldlight_core.base.arrays import Floats, Ints, scratch
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.predictors.base import in_blocks
from foldlight_core.numerics.predictors.combined import AnyPredictor
from foldlight_core.numerics.predictors.kernel import Distances, KernelPredictor
from foldlight_core.numerics.predictors.linear import LinearPredictor

Gamma = Annotated[float, Field(gt=0)] | Literal["scale", "spread"]

Exponents = Callable[[slice, float, Floats], object]
"""Takes a block of training rows, a factor and `out`. Fills `out` with the factor times those rows'
squared distances to the rows up to the block's end."""

_ROWS_IN_CACHE, _ROWS_IN_A_PRODUCT = 32, 64

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


class RbfModel(Model):
    """Its folds and its served fit take their kernels from one matrix of distances."""

    kernels = 1

    gamma: Gamma

    @abstractmethod
    def _dual(self, kernel: Floats, targets: Targets) -> LinearPredictor:
        """The outputs as a linear function of a spectrum's kernel with each training row."""

    def _finished(self, predictor: AnyPredictor, targets: Targets) -> AnyPredictor:
        return predictor

    @property
    def _needs_all_distances(self) -> bool:
        return True

    def fit(self, x: Floats, targets: Targets) -> AnyPredictor:
        return self.fit_many([self], x, targets)[0]

    @classmethod
    def fit_many(cls, models: Sequence[Self], x: Floats, targets: Targets) -> list[AnyPredictor]:
        gammas = gamma_values([model.gamma for model in models], x)
        duals = with_kernels(x, gammas, models, lambda model, kernel: model._dual(kernel, targets))
        return [
            model._finished(on_points(x, dual, gamma), targets)
            for model, dual, gamma in zip(models, duals, gammas, strict=True)
        ]

    def share(self, matrix: Matrix) -> object:
        return matrix.distances if self._needs_all_distances else None

    def copies(self, matrix: Matrix) -> float:
        return super().copies(matrix) if self.share(matrix) is None else 1

    def served(self, matrix: Matrix, targets: Targets) -> tuple[AnyPredictor, Floats]:
        if not self._needs_all_distances or (distances := matrix.distances) is None:
            return super().served(matrix, targets)
        x, rows = matrix.values, np.arange(len(distances))
        (gamma,) = gamma_values([self.gamma], x)
        (dual,) = with_kernels(
            x,
            [gamma],
            [self],
            lambda model, kernel: model._dual(kernel, targets),
            lambda block, factor, out: np.multiply(distances[block, : block.stop], factor, out=out),
        )
        predictor = self._finished(on_points(x, dual, gamma), targets)
        return predictor, self._outputs(dual, gamma, targets, distances, rows)

    @classmethod
    def tested(cls, models: Sequence[Self], matrix: Matrix, known: Targets, split: Split) -> Floats:
        whole = all(model._needs_all_distances for model in models)
        if not whole or (distances := matrix.distances) is None:
            return super().tested(models, matrix, known, split)
        x, train = matrix.values[split.train], split.train
        gammas = gamma_values([model.gamma for model in models], x)
        duals = with_kernels(
            x,
            gammas,
            models,
            lambda model, kernel: model._dual(kernel, known),
            lambda rows, factor, out: np.multiply(
                distances[train[rows]].take(train[: rows.stop], axis=1), factor, out=out
            ),
        )
        new = distances[split.test]
        return np.array(
            [
                model._outputs(dual, gamma, known, new, train)
                for model, dual, gamma in zip(models, duals, gammas, strict=True)
            ]
        )

    def _outputs(
        self, dual: LinearPredictor, gamma: float, targets: Targets, distances: Floats, train: Ints
    ) -> Floats:
        """For the rows of `distances`, whose columns `train` are the training rows."""
        used = dual.weights.any(axis=1)
        sparse = LinearPredictor(weights=dual.weights[used], intercept=dual.intercept)
        predictor, columns = self._finished(sparse, targets), train[used]
        return in_blocks(
            lambda rows: predictor.predict(np.exp(-gamma * rows.take(columns, axis=1))),
            distances,
            len(columns),
        )


def on_points(x: Floats, dual: LinearPredictor, gamma: float) -> KernelPredictor:
    """Keeps only the training rows that have a weight."""
    used = dual.weights.any(axis=1)
    points = np.ascontiguousarray(x) if used.all() else x[used]
    return KernelPredictor(
        points=points, coefficients=dual.weights[used], intercept=dual.intercept, gamma=gamma
    )


def gamma_values(gammas: Sequence[Gamma], x: Floats) -> list[float]:
    """Each gamma as a number."""
    spreads = _spreads(x) if any(isinstance(gamma, str) for gamma in gammas) else {}
    return [1 / (spreads[gamma] or 1) if isinstance(gamma, str) else gamma for gamma in gammas]


def _spreads(x: Floats) -> dict[str, float]:
    mean, squares = x.mean(axis=0), 0.0
    for rows in row_blocks(len(x), _ROWS_IN_CACHE):
        centred = x[rows] - mean
        squares += float(np.vdot(centred, centred))
    within = squares / len(x)
    return {"scale": within + len(mean) * float(mean.var()), "spread": 2 * within}


def with_kernels(
    x: Floats,
    gammas: Sequence[float],
    items: Sequence[_Item],
    work: Callable[[_Item, Floats], _Answer],
    known: Exponents | None = None,
) -> list[_Answer]:
    """`work(item, kernel)` for each item. Items with one gamma share one kernel matrix."""
    exponents = known or _exponents(x)
    kernel, answers = scratch((len(x), len(x))), {}
    for gamma in set(gammas):
        for rows in row_blocks(len(x), _ROWS_IN_A_PRODUCT):
            # The kernel is symmetric, so only its lower half is computed.
            half = kernel[rows, : rows.stop]
            exponents(rows, -gamma, half)
            kernel[: rows.start, rows] = np.exp(half, out=half)[:, : rows.start].T
        np.fill_diagonal(kernel, 1)
        for index in np.flatnonzero(np.equal(gammas, gamma)).tolist():
            answers[index] = work(items[index], kernel)
    return [answers[index] for index in range(len(items))]


def _exponents(x: Floats) -> Exponents:
    distances = Distances(x)
    return lambda rows, factor, out: distances.squared(x[rows], factor, out)
