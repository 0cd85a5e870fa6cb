"""Separable least squares: a few nonlinear parameters, `theta`, over linear coefficients.

The coefficients are solved exactly wherever `theta` is tried (variable projection: Golub and
Pereyra, SIAM J. Numer. Anal. 10:413, 1973, with the Jacobian of Kaufman, BIT 15:49, 1975). `scan`
tries a grid, and `fit` runs Levenberg-Marquardt from a start. A model only gives its basis.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldlight_core.base.arrays import Floats, Ints, compiled

Fill = Callable[[Floats, Floats, Ints, Floats, Floats], None]
"""Takes `theta`, one curve's `x`, the model's `layout`, the coefficients, and `rows` to fill."""

_TOLERANCE = 1e-7
"""A fit ends when a step promises less than this share of the rss."""
_FAST = {"reassoc", "contract", "arcp"}


@dataclass(frozen=True)
class SeparableModel:
    """Its two functions are compiled, so they keep to numba's subset of Python."""

    basis: Fill
    """Fills the first `terms` of `rows` (terms + parameters + 1, points).
    It may leave values for `jacobian` in any other row but the last."""
    jacobian: Fill
    """Fills the next rows with the curve's derivative by each of `theta`. It may read the basis.
    A part of the curve that has no coefficient is subtracted here, from the last row."""
    terms: int
    max_step: ArrayLike
    """For each of `theta`. Far steps leap to another minimum, which is another start's business."""
    layout: ArrayLike = ()
    """Whole numbers that the functions need."""
    nonnegative: int = 0
    """So many of the first coefficients are held at zero where they would fall below it."""


class Solution(NamedTuple):
    theta: Floats
    """(fits, parameters)"""
    coefficients: Floats
    """(fits, curves, terms)"""
    rows: Floats
    """(fits, curves, terms + parameters + 1, points): the derivatives by each coefficient and each
    of `theta`, and last the residuals. All are zero at a missing reading."""

    @property
    def residuals(self) -> Floats:
        return self.rows[:, :, -1]

    @property
    def rss(self) -> Floats:
        return np.asarray(np.vecdot(self.residuals, self.residuals).sum(axis=1))


def fit(
    model: SeparableModel, x: Floats, y: Floats, start: Floats, bounds: Floats, steps: int = 60
) -> Solution:
    """The minimum nearest to each `start` (fits, parameters), in `bounds` (fits, 2, parameters).

    `y` is (fits, curves, points), with NaN for a missing reading. The curves of one fit share
    `theta`, and each has its own coefficients. `x` is (curves or 1, inputs, points).
    """
    theta, (fits, curves, points) = np.array(start, np.float64, order="C"), y.shape
    rows = np.empty((fits, curves, model.terms + theta.shape[1] + 1, points))
    found = Solution(theta, np.empty((fits, curves, model.terms)), rows)
    x, y, bounds, max_step = (
        np.require(each, np.float64, ["C", "W"]) for each in (x, y, bounds, model.max_step)
    )
    basis, jacobian = _callback(model.basis), _callback(model.jacobian)
    layout = np.array(model.layout, np.int64)
    _levenberg_marquardt(
        basis, jacobian, layout, x, y, bounds, max_step, steps, model.nonnegative, *found
    )
    return found


def scan(trend: Floats, candidates: Floats, y: Floats) -> Floats:
    """The rss of `y` (…, points) on `trend` (points, terms) and each candidate, as (…, candidates).

    `candidates` is (candidates, terms, points): the rest of the basis, at each `theta` of a grid.
    """
    rest, directions = detrend(trend, y), detrend(trend, candidates)
    rss = np.repeat(np.vecdot(rest, rest)[..., None], len(candidates), axis=-1)
    for term, direction in enumerate(directions.swapaxes(0, 1)):
        direction /= np.sqrt(np.vecdot(direction, direction) + 1e-12)[:, None]
        later = directions[:, term + 1 :]
        later -= np.matvec(later, direction)[..., None] * direction[:, None]
        rss -= np.square(rest @ direction.T)
    return rss


def detrend(trend: Floats, rows: Floats) -> Floats:
    """What the columns of `trend` (points, terms) cannot explain of `rows` (…, points)."""
    basis, flat = np.linalg.qr(trend).Q, rows.reshape(-1, len(trend))
    return np.asarray(flat - (flat @ basis) @ basis.T).reshape(rows.shape)


@cache
def _callback(function: Fill) -> Any:
    """Callbacks of one signature have one type, so one cached kernel serves every model."""
    from numba import cfunc

    signature = "void(f8[::1], f8[:, ::1], i8[::1], f8[::1], f8[:, ::1])"
    return cfunc(signature, cache=True, error_model="numpy", fastmath=_FAST)(function)


@compiled(fastmath=_FAST, inline="always")
def _correlate(rows: Floats, weights: Floats, gram: Floats, first: int, last: int) -> None:
    """Weigh rows `first` to `last`, and fill theirs of the lower triangle of rows · rowsᵀ."""
    for i in range(first, last):
        for point in range(len(weights)):
            rows[i, point] *= weights[point]
        for j in range(i + 1):
            total = 0.0
            for point in range(rows.shape[1]):
                total += rows[i, point] * rows[j, point]
            gram[i, j] = total


@compiled(fastmath=_FAST, inline="always")
def _solve(gram: Floats, damping: Floats, right: Floats, factor: Floats) -> None:
    """Solve the leading block in place, by Cholesky. A dependent unknown comes out zero."""
    for i in range(len(right)):
        for j in range(i + 1):
            rest = gram[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = rest * factor[j, j]
            elif rest > 1e-12 * gram[i, i] and damping[i] < np.inf:
                factor[i, i] = 1 / math.sqrt(rest * (1 + damping[i]))
            else:
                factor[i, i] = 0.0
        for k in range(i):
            right[i] -= factor[i, k] * right[k]
        right[i] *= factor[i, i]
    for i in range(len(right) - 1, -1, -1):
        for k in range(i + 1, len(right)):
            right[i] -= factor[k, i] * right[k]
        right[i] *= factor[i, i]


@compiled(inline="always")
def _most_negative(values: Floats, count: int) -> int:
    """Among the first `count`, or -1. A loop, since array methods are slow to compile."""
    found, least = -1, 0.0
    for index in range(count):
        if values[index] < least:
            found, least = index, values[index]
    return found


@compiled(inline="always")
def _mark_missing(y: Floats, signal: Floats, present: Floats) -> bool:
    """Fill `signal` with `y` and `present` with 1, but both with 0 at a NaN. True if any is."""
    gaps = False
    for curve in range(y.shape[0]):
        for point in range(y.shape[1]):
            present[curve, point], signal[curve, point] = 1.0, y[curve, point]
            if math.isnan(y[curve, point]):
                present[curve, point], signal[curve, point], gaps = 0.0, 0.0, True
    return gaps


@compiled(inline="always")
def _fill_bases(
    basis: Fill, layout: Ints, theta: Floats, x: Floats, linear: Floats, rows: Floats
) -> None:
    """Each curve's basis. Curves that share their `x` get copies of the first one's rows."""
    for curve in range(len(x)):
        basis(theta, x[curve], layout, linear[curve], rows[curve])
    for curve in range(len(x), len(rows)):
        for row in range(rows.shape[1] - 1):
            for point in range(rows.shape[2]):
                rows[curve, row, point] = rows[0, row, point]


@compiled(fastmath=_FAST, inline="always")
def _project(
    jacobian: Fill, layout: Ints, theta: Floats, x: Floats, y: Floats,
    present: Floats, linear: Floats, rows: Floats, gram: Floats, factor: Floats,
    held: Floats, nonnegative: int, normal: Floats,
) -> float:  # fmt: skip
    """One curve's rss, from its basis in `rows`. Adds its equations for `theta` to `normal`."""
    terms, last = len(linear), len(rows) - 1
    _correlate(rows, present, gram, 0, terms)
    held[:] = 0.0
    while True:
        for term in range(terms):
            total = 0.0
            for point in range(len(y)):
                total += rows[term, point] * y[point]
            linear[term] = total
        _solve(gram, held, linear, factor)
        lowest = _most_negative(linear, nonnegative)
        if lowest < 0:
            break
        held[lowest] = np.inf
    for point in range(len(y)):
        rows[last, point] = y[point]
    for term in range(terms):
        for point in range(len(y)):
            rows[last, point] -= linear[term] * rows[term, point]
    jacobian(theta, x, layout, linear, rows)
    _correlate(rows, present, gram, terms, last + 1)
    # The Schur complement of the basis.
    for i in range(terms, last + 1):
        for j in range(i + 1):
            rest = gram[i, j]
            for k in range(min(j, terms)):
                rest -= factor[i, k] * factor[j, k]
            if j < terms:
                factor[i, j] = rest * factor[j, j]
            elif j < i or rest > 1e-12 * gram[i, i]:
                normal[i - terms, j - terms] += rest
    return float(gram[last, last])


@compiled(fastmath=_FAST)
def _levenberg_marquardt(
    basis: Fill, jacobian: Fill, layout: Ints, x: Floats, y: Floats, bounds: Floats,
    max_step: Floats, steps: int, nonnegative: int, thetas: Floats, coefficients: Floats,
    rows: Floats,
) -> None:  # fmt: skip
    (_, curves, size, points), terms, free = rows.shape, coefficients.shape[2], thetas.shape[1]
    gram, factor, held = np.empty((size, size)), np.empty((size, size)), np.empty(terms)
    normal, kept = np.empty((free + 1, free + 1)), np.empty((free + 1, free + 1))
    dampings, step, trial = np.empty(free), np.empty(free), np.empty(free)
    signal, present = np.empty((curves, points)), np.empty((curves, points))
    for n in range(len(y)):
        theta, low, high = thetas[n], bounds[n, 0], bounds[n, 1]
        weighed = points if _mark_missing(y[n], signal, present) else 0
        for i in range(free):
            trial[i] = min(max(theta[i], low[i]), high[i])
        best, damping, finished = np.inf, 0.01, False
        for attempt in range(steps + 1):
            normal[:], rss = 0.0, 0.0
            _fill_bases(basis, layout, trial, x, coefficients[n], rows[n])
            for curve in range(curves):
                rss += _project(
                    jacobian, layout, trial, x[curve % len(x)], signal[curve],
                    present[curve, :weighed], coefficients[n, curve], rows[n, curve], gram,
                    factor, held, nonnegative, normal,
                )  # fmt: skip
            if finished:
                break
            improved = rss < best or attempt == 0
            if improved:
                best, damping, normal, kept = rss, damping / 5, kept, normal
                for i in range(free):
                    theta[i] = trial[i]
            else:
                damping = max(8 * damping, 0.5)
            for i in range(free):
                step[i] = kept[free, i]
                blocked = theta[i] <= low[i] if step[i] < 0 else theta[i] >= high[i]
                dampings[i] = np.inf if blocked else damping
            _solve(kept, dampings, step, factor)
            gain = 0.0
            for i in range(free):
                gain += step[i] * kept[free, i]
            finished = not gain > _TOLERANCE * best or attempt == steps - 1
            if finished and improved:
                break
            # After a failed last step, one more pass puts the best fit's rows back.
            for i in range(free):
                move = 0.0 if finished else min(max(step[i], -max_step[i]), max_step[i])
                trial[i] = min(max(theta[i] + move, low[i]), high[i])
