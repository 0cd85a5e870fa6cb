"""Gaussian process regression."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import LimitError
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model, Task
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.predictors.combined import AnyPredictor, JoinedPredictor

MAX_LENGTH_SCALES = 50


class GaussianProcessModel(Model):
    """A Gaussian process for each target. Marginal likelihood sets its length scale and noise."""

    kind: Literal["gp"] = "gp"
    length_scales: Literal["one", "each"] = "one"
    """`each` gives every input its own, which suits a few components or band areas."""
    tasks: ClassVar[tuple[Task, ...]] = ("quantities",)
    most_rows: ClassVar[int | None] = 10_000
    kernels = 1

    def fit(self, x: Floats, targets: Targets) -> JoinedPredictor:
        return self._fit(Matrix(x), targets, np.arange(len(x)))

    def share(self, matrix: Matrix) -> object:
        return matrix.distances if self.length_scales == "one" else None

    def served(self, matrix: Matrix, targets: Targets) -> tuple[AnyPredictor, Floats]:
        predictor = self._fit(matrix, targets, np.arange(len(matrix.values)))
        return predictor, predictor.predict(matrix.values)

    @classmethod
    def tested(cls, models: Sequence[Self], matrix: Matrix, known: Targets, split: Split) -> Floats:
        new = matrix.values[split.test]
        return np.array([model._fit(matrix, known, split.train).predict(new) for model in models])

    def _fit(self, matrix: Matrix, targets: Targets, train: Ints) -> JoinedPredictor:
        from foldlight_core.numerics.gaussian_process import fit_gaussian_process

        x = matrix.values if len(train) == len(matrix.values) else matrix.values[train]
        if self.length_scales == "each" and x.shape[1] > MAX_LENGTH_SCALES:
            raise LimitError(
                f"A length scale for each input takes at most {MAX_LENGTH_SCALES} inputs, not "
                f"{x.shape[1]}. Reduce them with the step 'pca'."
            )
        # A group may be a whole batch; only its rows with the same targets are one sample.
        labelled = np.column_stack([targets.groups, targets.values])
        repeats = np.unique(labelled, axis=0, return_inverse=True)[1]
        shared = matrix.distances if self.length_scales == "one" else None
        among = None if shared is None else lambda rows: shared[train[rows]].take(train[rows], 1)
        processes = (
            fit_gaussian_process(
                x,
                column[:, None],
                length_for_each=self.length_scales == "each",
                repeats=repeats,
                distances=among,
                seed=targets.seed,
            )
            for column in targets.values.T
        )
        return JoinedPredictor(parts=[each.predictor for each in processes])
