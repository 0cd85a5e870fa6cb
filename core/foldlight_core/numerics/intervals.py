"""How far the parameters of a least-squares fit can be trusted, from its Jacobian."""

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.numerics.least_squares import Solution


def inverse(gram: Floats) -> Floats:
    """Of normal matrices (…, n, n). An undetermined parameter gets a vast variance."""
    ridge = 1e-12 * np.diagonal(gram, axis1=-2, axis2=-1) + 1e-100
    return np.asarray(np.linalg.inv(gram + ridge[..., None] * np.eye(gram.shape[-1])))


def reduced_jacobian(solution: Solution) -> Floats:
    """(fits, curves, parameters, points): what each of `theta` does that no coefficient can."""
    terms = solution.coefficients.shape[2]
    basis, jacobian = solution.rows[:, :, :terms], solution.rows[:, :, terms:-1]
    return np.asarray(jacobian - jacobian @ basis.mT @ inverse(basis @ basis.mT) @ basis)


def jackknife(jacobian: Floats, residuals: Floats) -> Floats:
    """The covariance (…, parameters, parameters) from leaving out each group of readings in turn.

    `jacobian` is (…, groups, parameters, points) and `residuals` (…, groups, points). Errors may
    differ between groups and be correlated within one. Each refit is one Gauss-Newton step
    (MacKinnon and White, J. Econometrics 29:305, 1985).
    """
    each = jacobian @ jacobian.mT
    others = each.sum(axis=-3, keepdims=True) - each
    moves = np.matvec(inverse(others), np.matvec(jacobian, residuals))
    moves -= moves.mean(axis=-2, keepdims=True)
    return np.asarray(moves.mT @ moves * (1 - 1 / moves.shape[-2]))


def student(dof: float, level: float = 0.95) -> float:
    """The standard errors in half an interval."""
    from scipy.special import stdtrit

    return float(stdtrit(max(dof, 1), (1 + level) / 2))


def streakiness(residuals: Floats) -> float:
    """The factor on a variance, as residuals in streaks hold less evidence than their number."""
    lagged = np.vdot(residuals[..., 1:], residuals[..., :-1])
    correlation = np.clip(lagged / (np.vdot(residuals, residuals) + 1e-14), 0, 0.95)
    return float((1 + correlation) / (1 - correlation))


def is_streaky(residuals: Floats, deviations: float) -> bool:
    """Whether neighbours are more alike than chance, by so many SD. NaN is left out."""
    products = residuals[..., 1:] * residuals[..., :-1]
    chance = np.nansum(residuals**2) / np.sqrt(max(np.isfinite(products).sum(), 1))
    return bool(np.nansum(products) > deviations * chance)
