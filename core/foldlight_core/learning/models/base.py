"""The shape of a model: frozen parameters, and a `fit` that gives a NumPy predictor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.params import Params
from foldlight_core.base.registry import Registry
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.predictors.combined import AnyPredictor

Task = Literal["classes", "quantities"]


class Model(Params, ABC):
    """A subclass narrows `kind` to its own name: `kind: Literal["ridge"] = "ridge"`.

    It needs only `fit`. The other methods say what validation asks for, and a model overrides
    one where candidates, widths or splits can share work.
    """

    kind: str
    example: ClassVar[dict[str, object]] = {}
    """Parameters for the docs and the contract tests."""
    tasks: ClassVar[tuple[Task, ...]]
    most_rows: ClassVar[int | None] = None
    """The most spectra that it can be trained on."""
    kernels: ClassVar[int] = 0
    """How many matrices of rows by rows a fit holds, which limits the folds that run at once."""
    batches_splits: ClassVar[bool] = False
    """Whether `held_out` gains from many splits at a time."""

    def open_grid(self) -> dict[str, list[Any]]:
        """Values to tune over, for each parameter that was left out and has no sound default."""
        return {}

    @abstractmethod
    def fit(self, x: Floats, targets: Targets) -> AnyPredictor:
        """x is (rows, inputs), complete, unscaled and maybe read-only. Every class has a row.

        The predictor has one output for each column of `targets.values`.
        """

    def share(self, matrix: Matrix) -> object:
        """Have `matrix` compute what all folds will read, once and with all the cores."""
        return None

    def copies(self, matrix: Matrix) -> float:
        """About how many copies of `matrix` a running fold holds, after `share`."""
        return 2.5

    def served(self, matrix: Matrix, targets: Targets) -> tuple[AnyPredictor, Floats]:
        """The fit to all rows, which comes after the folds, and its outputs on those rows."""
        predictor = self.fit(matrix.values, targets)
        return predictor, predictor.predict(matrix.values)

    @classmethod
    def fit_many(cls, models: Sequence[Self], x: Floats, targets: Targets) -> list[AnyPredictor]:
        return [model.fit(x, targets) for model in models]

    @classmethod
    def by_width(
        cls, models: Sequence[Self], widths: Sequence[int], x: Floats, targets: Targets, new: Floats
    ) -> Floats:
        """(widths × models, new rows, outputs), from fits to the first `width` inputs."""
        outputs = [
            predictor.predict(new[:, :width])
            for width in widths
            for predictor in cls.fit_many(models, x[:, :width], targets)
        ]
        return np.array(outputs)

    @classmethod
    def tested(cls, models: Sequence[Self], matrix: Matrix, known: Targets, split: Split) -> Floats:
        """(models, test rows, outputs); `known` are the targets of the split's training rows."""
        x = matrix.values
        return cls.by_width(models, [x.shape[1]], x[split.train], known, x[split.test])

    @classmethod
    def held_out(
        cls,
        models: Sequence[Self],
        matrix: Matrix,
        targets: Targets,
        splits: Sequence[Split],
        widths: Sequence[int] | None = None,
    ) -> list[Floats]:
        """By split: (widths × models, test rows, outputs). An untrained class scores −inf."""
        x, answers = matrix.values, []
        sizes = widths or [x.shape[1]]
        for split in splits:
            train, test, _ = split
            known, columns = targets.take(train).present()
            outputs = np.full((len(sizes) * len(models), len(test), targets.n_outputs), -np.inf)
            if known.classes is not None and len(columns) == 1:
                outputs[:, :, columns] = 0
            elif widths:
                outputs[:, :, columns] = cls.by_width(models, widths, x[train], known, x[test])
            else:
                outputs[:, :, columns] = cls.tested(models, matrix, known, split)
            answers.append(outputs)
        return answers


MODELS: Registry[Model] = Registry(Model, "foldlight_core.learning.models", "kind")
