"""Penalised least squares on a kernel, for quantities and for classes."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from foldlight_core.base.arrays import Floats
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.lda import Lda
from foldlight_core.learning.models.rbf import Gamma, RbfModel
from foldlight_core.numerics.predictors.linear import LinearPredictor


class KernelLeastSquares(RbfModel):
    example: ClassVar[dict[str, object]] = {"alpha": 0.01}
    most_rows = 8000
    kernels = 2

    alpha: float | None = Field(None, ge=1e-9, le=1e6)
    """The penalty. Tuned from 1 down to 0.00001 when left out."""
    gamma: Gamma = "spread"
    """The kernel is exp(−gamma · distance²). `spread` is 1 / the mean squared distance between
    spectra; `scale` is 1 / (inputs × the variance of all values)."""

    def open_grid(self) -> dict[str, list[Any]]:
        return {} if self.alpha else {"alpha": [1, 0.1, 0.01, 1e-3, 1e-4, 1e-5]}

    def _dual(self, kernel: Floats, targets: Targets) -> LinearPredictor:
        from scipy.linalg import cho_factor, cho_solve

        level, penalised = targets.values.mean(axis=0), kernel.copy()
        penalised.flat[:: len(kernel) + 1] += self.alpha or 0.01
        factor = cho_factor(penalised.T, lower=True, overwrite_a=True, check_finite=False)
        weights = cho_solve(factor, targets.values - level, check_finite=False)
        return LinearPredictor(weights=weights, intercept=level)


class KernelRidge(KernelLeastSquares):
    """Kernel ridge regression on the centred targets."""

    kind: Literal["kernel_ridge"] = "kernel_ridge"
    tasks = ("quantities",)


class KernelLda(KernelLeastSquares):
    """Kernel Fisher discriminants: LDA on a kernel ridge fit to the classes' indicators."""

    kind: Literal["kernel_lda"] = "kernel_lda"
    tasks = ("classes",)

    def _dual(self, kernel: Floats, targets: Targets) -> LinearPredictor:
        # The indicators sum to 1, so the last one's fit adds nothing.
        weights = super()._dual(kernel, targets).weights[:, :-1]
        rule = Lda().fit(kernel @ weights, targets)
        return LinearPredictor(weights=weights @ rule.weights, intercept=rule.intercept)
