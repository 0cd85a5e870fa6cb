"""Support vector machines, trained by libsvm (Chang and Lin, 2011)."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.rbf import Gamma, RbfModel, gamma_values, on_points
from foldlight_core.numerics.predictors.combined import AnyPredictor, VotingPredictor
from foldlight_core.numerics.predictors.linear import LinearPredictor

_MOST_PRECOMPUTED = 8000
_MOST_ITERATIONS = 2_000_000


class SupportVectors(RbfModel):
    most_rows = 50_000

    kernel: Literal["rbf", "linear"] = "rbf"
    """A radial basis function, or the plain product of two spectra."""
    gamma: Gamma = "scale"
    """The kernel is exp(−gamma · distance²). `scale` is 1 / (inputs × the variance of all values);
    `spread` is 1 / the mean squared distance between spectra."""

    replicates: int | None = Field(None, ge=1)
    """Train on at most this many random replicates of each sample. All are still tested."""

    @abstractmethod
    def _solve(self, inputs: Floats, targets: Targets, **kernel: Any) -> LinearPredictor:
        """libsvm's answer, with a weight for each training row and output."""

    @property
    def _needs_all_distances(self) -> bool:
        return self.kernel == "rbf" and not self.replicates

    @classmethod
    def fit_many(cls, models: Sequence[Self], x: Floats, targets: Targets) -> list[AnyPredictor]:
        if len({(model.replicates, model.kernel) for model in models}) > 1:
            return [model.fit(x, targets) for model in models]
        if most := models[0].replicates:
            rows = _few_of_each(targets.replicates(), most, targets.seed)
            x, targets = x[rows], targets.take(rows)
        if models[0].kernel == "linear":
            margins: Sequence[AnyPredictor] = cls._linear(models, x, targets)
        elif len(x) <= _MOST_PRECOMPUTED:
            return super().fit_many(models, x, targets)
        else:
            gammas = gamma_values([model.gamma for model in models], x)
            margins = [
                on_points(x, model._solved(x, targets, kernel="rbf", gamma=gamma), gamma)
                for model, gamma in zip(models, gammas, strict=True)
            ]
        return [model._finished(each, targets) for model, each in zip(models, margins, strict=True)]

    @classmethod
    def _linear(cls, models: Sequence[Self], x: Floats, targets: Targets) -> list[LinearPredictor]:
        mean = x.mean(axis=0)
        centred = x - mean
        if len(x) <= _MOST_PRECOMPUTED:
            products = centred @ centred.T
            duals = [model._dual(products, targets) for model in models]
        else:
            duals = [model._solved(centred, targets, kernel="linear") for model in models]
        weights = [centred.T @ dual.weights for dual in duals]
        return [
            LinearPredictor(weights=own, intercept=dual.intercept - mean @ own)
            for dual, own in zip(duals, weights, strict=True)
        ]

    def _dual(self, kernel: Floats, targets: Targets) -> LinearPredictor:
        return self._solved(kernel, targets, kernel="precomputed", gamma=1.0)

    def _solved(self, inputs: Floats, targets: Targets, **kernel: Any) -> LinearPredictor:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

        # A fit that stops early is judged on held-out spectra like any other.
        warnings.filterwarnings("ignore", "Solver terminated early", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return self._solve(inputs, targets, **kernel)


def _few_of_each(samples: Ints, most: int, seed: int) -> Ints:
    order = np.lexsort((np.random.default_rng(seed).random(len(samples)), samples))
    turn = np.arange(len(order)) - np.searchsorted(samples[order], samples[order])
    return np.sort(order[turn < most])


class Svc(SupportVectors):
    """A support vector classifier for each pair of classes; the class with most votes wins."""

    kind: Literal["svc"] = "svc"
    example: ClassVar[dict[str, object]] = {"c": 10}
    tasks = ("classes",)

    c: float = Field(1.0, gt=0, le=1e6)
    """The cost of a spectrum on the wrong side of the margin."""

    def _solve(self, inputs: Floats, targets: Targets, **kernel: Any) -> LinearPredictor:
        from sklearn.svm import SVC

        machine = SVC(C=self.c, max_iter=_MOST_ITERATIONS, random_state=0, **kernel)
        machine.fit(inputs, targets.classes)
        first, second = np.triu_indices(targets.n_outputs, 1)
        pairs = np.zeros((targets.n_outputs, targets.n_outputs), int)
        pairs[first, second] = pairs[second, first] = np.arange(len(first))
        own = np.repeat(np.arange(targets.n_outputs), machine.n_support_)
        # libsvm lists a vector's coefficients by the other class, skipping its own.
        places = np.arange(targets.n_outputs - 1)[:, None]
        coefficients = np.zeros((len(inputs), len(first)))
        coefficients[machine.support_, pairs[own, places + (places >= own)]] = machine.dual_coef_
        # For two classes alone, scikit-learn turns the sign to favour the second.
        sign = -1 if len(first) == 1 else 1
        return LinearPredictor(weights=sign * coefficients, intercept=sign * machine.intercept_)

    def _finished(self, predictor: AnyPredictor, targets: Targets) -> AnyPredictor:
        return VotingPredictor(margins=predictor, n_classes=targets.n_outputs)


class Svr(SupportVectors):
    """Support vector regression, one machine a target."""

    kind: Literal["svr"] = "svr"
    tasks = ("quantities",)

    c: float | None = Field(None, gt=0, le=1e6)
    """The cost of an error, in the target's unit. By default, the target's standard deviation."""
    epsilon: float | None = Field(None, ge=0)
    """Errors below this cost nothing. By default, a tenth of the target's standard deviation."""

    def _solve(self, inputs: Floats, targets: Targets, **kernel: Any) -> LinearPredictor:
        from sklearn.svm import SVR

        coefficients, intercept = np.zeros(targets.values.shape), np.zeros(targets.n_outputs)
        for index, target in enumerate(targets.values.T):
            spread = target.std() or 1.0
            machine = SVR(
                C=self.c or spread,
                epsilon=spread / 10 if self.epsilon is None else self.epsilon,
                # The tolerance is in the target's unit, and must not swallow a small target.
                tol=min(1e-3, spread / 100),
                max_iter=_MOST_ITERATIONS,
                **kernel,
            ).fit(inputs, target)
            coefficients[machine.support_, index] = machine.dual_coef_[0]
            intercept[index] = machine.intercept_[0]
        return LinearPredictor(weights=coefficients, intercept=intercept)
