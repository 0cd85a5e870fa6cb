"""Gaussian process regression with a squared-exponential kernel, fitted by marginal likelihood.

Each target has a constant mean and an amplitude of its own, both solved in closed form. That
leaves the length scales and the ratio of noise to signal, which the targets share.

Rasmussen and Williams, Gaussian Processes for Machine Learning (MIT Press, 2006), chapters 2 and 5.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.numerics.predictors.kernel import KernelPredictor, squared_distances

_BLOCK_ROWS = 200
_MAX_BLOCKS = 4
# Broad log-normal priors, as (centre, width) of the logarithm, settle what few rows leave open.
_LENGTH_PRIOR = (1.0, 3.0)
_NOISE_PRIOR = (-3.0, 3.0)
# Length scales below this are penalised steeply: they would only trace a few outliers.
_SHORT_LENGTH = 2.0
# From long length scales, a target that wiggles is taken for noise; so one start is short.
_LENGTH_STARTS = (-1.0, 1.0)
_LENGTH_BOUNDS = (-3.0, 7.0)
_NOISE_BOUNDS = (-14.0, 5.0)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    predictor: KernelPredictor
    noise: float
    """The variance of the noise, as a share of the signal's."""
    rows: Ints
    """The training rows that the predictor rests on."""
    factor: Floats
    """The Cholesky factor of their covariance."""

    def left_out_errors(self, groups: Ints) -> Floats:
        """(`rows`, targets): each one's error if its group were left out, at these length scales.

        The closed form of Rasmussen and Williams, section 5.4.2, with a block for each group.
        """
        inverse = _inverse(self.factor)
        # The mean is estimated anew without each group, too.
        sums = inverse.sum(axis=1)
        inverse -= np.outer(sums, sums / sums.sum())
        errors = np.empty_like(self.predictor.coefficients)
        for group in np.unique(groups[self.rows]):
            own = np.flatnonzero(groups[self.rows] == group)
            block = inverse[np.ix_(own, own)]
            errors[own] = -np.linalg.solve(block, self.predictor.coefficients[own])
        return errors


def fit_gaussian_process(
    inputs: Floats,
    targets: Floats,
    *,
    length_for_each: bool,
    repeats: Ints | None = None,
    most_rows: int | None = None,
    distances: Callable[[Ints], Floats] | None = None,
    seed: int = 0,
) -> GaussianProcess:
    """`inputs` is (rows, inputs) and `targets` is (rows, targets).

    `length_for_each` gives each input its own length scale (automatic relevance determination).
    Rows that share a number in `repeats` measure one sample, and count as one observation between
    them. Taken as independent, they would look free of noise, and the process would learn each
    sample by heart. `most_rows` thins them evenly. With one length scale, `distances` may give the
    squared distances among some of the rows, as a new array, where those are known already.
    """
    repeats = np.arange(len(inputs)) if repeats is None else repeats
    order, turn = _one_from_each_in_turn(repeats, np.random.default_rng(seed))
    spread = _spread(inputs, length_for_each)
    blocks = [
        _BlockLikelihood(inputs[rows] / spread, targets[rows], length_for_each)
        for rows in _blocks(order, turn)
    ]
    # Blocks that repeat the same samples add no evidence to weigh against the priors.
    evidence = min(1.0, (turn == 0).sum() / sum(len(each.targets) for each in blocks))
    logs = _maximum_a_posteriori(blocks, evidence, len(spread))
    lengths, noise = spread * np.exp(logs[:-1]), float(np.exp(logs[-1]))

    kept = np.sort(order[:most_rows])
    _, sample, counts = np.unique(repeats[kept], return_inverse=True, return_counts=True)
    points = inputs[kept]
    gamma = 0.5 if length_for_each else 0.5 / lengths[0] ** 2
    if length_for_each:
        kernel = squared_distances(points / lengths)
    else:
        kernel = distances(kept) if distances else squared_distances(points)
    kernel *= -gamma
    noises = noise * counts[sample].astype(np.float64)
    factor = _cholesky(np.exp(kernel, out=kernel), noises)
    weights, mean = _solve(factor, targets[kept])
    predictor = KernelPredictor(
        points=points,
        coefficients=weights,
        intercept=mean,
        gamma=gamma,
        length_scales=lengths if length_for_each else None,
    )
    return GaussianProcess(predictor, noise, kept, factor)


def _spread(inputs: Floats, length_for_each: bool) -> Floats:
    """The unit of each length scale, in which rows lie about 1 from their mean."""
    # The variance of a constant column is not zero but rounding, which must not be magnified.
    variances = np.where(np.ptp(inputs, axis=0) > 0, inputs.var(axis=0), 0)
    squares = variances * len(variances) if length_for_each else variances.sum(keepdims=True)
    return np.sqrt(np.where(squares > 0, squares, 1))


class _BlockLikelihood:
    """The likelihood of a few rows, taken as independent of all others."""

    def __init__(self, inputs: Floats, targets: Floats, length_for_each: bool) -> None:
        parts = inputs.T[:, :, None] if length_for_each else [inputs]
        self.distances = np.array([squared_distances(part).ravel() for part in parts])
        self.targets = targets[:, np.ptp(targets, axis=0) > 0]

    def negative_log(self, logs: Floats) -> tuple[float, Floats]:
        """Minus the log likelihood for each target, up to a constant, and its gradient."""
        size, n_targets = self.targets.shape
        if not n_targets:
            return 0.0, np.zeros_like(logs)
        precisions, noise = np.exp(-2 * logs[:-1]), np.exp(logs[-1])
        kernel = np.exp(-0.5 * precisions @ self.distances).reshape(size, size)
        factor = _cholesky(kernel.copy(), noise)
        weights, mean = _solve(factor, self.targets)
        amplitudes = (weights * (self.targets - mean)).mean(axis=0)
        cost = size / 2 * np.log(amplitudes).mean() + np.log(factor.diagonal()).sum()

        by_covariance = _inverse(factor) - (weights / amplitudes / n_targets) @ weights.T
        by_lengths = precisions * (self.distances @ (by_covariance * kernel).ravel())
        return float(cost), np.append(by_lengths, noise * by_covariance.trace()) / 2


def _maximum_a_posteriori(
    blocks: list[_BlockLikelihood], evidence: float, n_lengths: int
) -> Floats:
    """The logarithms of the length scales, then of the noise."""
    centres, widths = np.array([_LENGTH_PRIOR] * n_lengths + [_NOISE_PRIOR]).T

    def negative_log_posterior(logs: Floats) -> tuple[float, Floats]:
        costs, gradients = zip(*(block.negative_log(logs) for block in blocks), strict=True)
        away = (logs - centres) / widths
        shortness = np.append(_SHORT_LENGTH * np.exp(-logs[:-1]), 0)
        prior = away @ away / 2 + shortness.sum()
        return evidence * sum(costs) + prior, evidence * sum(gradients) + away / widths - shortness

    bounds = [_LENGTH_BOUNDS] * n_lengths + [_NOISE_BOUNDS]
    options = {"ftol": 1e-6, "gtol": 1e-3, "maxiter": 100}
    starts = (np.append(np.full(n_lengths, each), centres[-1]) for each in _LENGTH_STARTS)
    optima = [
        minimize(
            negative_log_posterior,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options=options,
        )
        for start in starts
    ]
    return np.asarray(min(optima, key=lambda optimum: optimum.fun).x)


def _one_from_each_in_turn(repeats: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """A random order with every sample's first row ahead of any second, and each row's turn."""
    shuffled = rng.permutation(len(repeats))
    by_sample = shuffled[np.argsort(repeats[shuffled], kind="stable")]
    samples = repeats[by_sample]
    turn = np.arange(len(samples)) - np.searchsorted(samples, samples)
    order = np.lexsort((rng.random(len(turn)), turn))
    return by_sample[order], turn[order]


def _blocks(order: Ints, turn: Ints) -> list[Ints]:
    """A few small sets of rows, none of which holds a sample twice."""
    blocks: list[Ints] = []
    for each in range(min(turn[-1] + 1, _MAX_BLOCKS)):
        rows = order[turn == each]
        blocks += np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))
    return blocks[:_MAX_BLOCKS]


def _cholesky(kernel: Floats, noise: float | Floats) -> Floats:
    """Overwrites `kernel`. The floor on the noise keeps it positive definite."""
    kernel[np.diag_indices_from(kernel)] += noise
    factor: Floats = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)[0]
    return factor


def _inverse(factor: Floats) -> Floats:
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse: Floats = lower + np.tril(lower, -1).T
    return inverse


def _solve(factor: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Each target's weights, about its generalised least-squares mean, and that mean."""
    offset = targets.mean(axis=0)
    right = np.column_stack([targets - offset, np.ones(len(targets))])
    solved = lapack.dpotrs(factor, right, lower=True)[0]
    shift = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return solved[:, :-1] - solved[:, -1:] * shift, offset + shift
