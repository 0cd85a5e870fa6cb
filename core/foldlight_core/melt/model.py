"""Melt models, and their least-squares fits to many curves at once."""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.numerics import least_squares

GAS_CONSTANT = 8.314462618e-3
"""kJ/mol/K"""
KELVIN = 273.15
DH_LIMITS = (40.0, 4000.0)
"""kJ/mol. A broader change is a drift, and a sharper one a jump."""


def fraction_unfolded(temperatures: ArrayLike, tm: ArrayLike, dh: ArrayLike) -> Floats:
    """K / (1 + K) by van 't Hoff, for °C and kJ/mol. The arguments broadcast."""
    distance = 1 / np.add(tm, KELVIN) - 1 / np.add(temperatures, KELVIN)
    return np.asarray(0.5 + 0.5 * np.tanh(np.multiply(dh, distance) / (2 * GAS_CONSTANT)))


def transition_width(tm: Floats, dh: Floats) -> Floats:
    """The °C from a quarter to three quarters unfolded."""
    return temperature_at(0.75, tm, dh) - temperature_at(0.25, tm, dh)


def enthalpy_width(tm: Floats, dh: Floats) -> Floats:
    """A step's height over its steepest slope, 4RT²/ΔH in °C. Given that width, it returns ΔH."""
    return np.asarray(4 * GAS_CONSTANT * (tm + KELVIN) ** 2 / dh)


def temperature_at(fraction: float, tm: Floats, dh: Floats) -> Floats:
    """Where the unfolded fraction reaches `fraction`."""
    log_odds = np.log(fraction / (1 - fraction))
    return np.asarray(1 / (1 / (tm + KELVIN) - log_odds * GAS_CONSTANT / dh) - KELVIN)


@dataclass(frozen=True)
class Shape:
    """Polynomial degrees: of the native baseline, then of what each transition adds to it."""

    degrees: tuple[int, ...]

    @property
    def transitions(self) -> int:
        return len(self.degrees) - 1

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.degrees)), np.add(self.degrees, 1))

    def basis(self, axis: Floats, at: Floats) -> Floats:
        """Each term's power of temperature, along a new last dimension."""
        scaled = (2 * at - axis[0] - axis[-1]) / (axis[-1] - axis[0])
        powers = [np.ones_like(scaled)]
        for _ in range(max(self.degrees)):
            powers.append(powers[-1] * scaled)
        return np.stack([each for degree in self.degrees for each in powers[: degree + 1]], axis=-1)

    def bounds(self, low: Floats, high: Floats) -> Floats:
        """(curves, 2, parameters), from the limits of each Tm as (curves, transitions)."""
        bounds = np.empty((len(low), 2, 2 * self.transitions))
        bounds[:, 0, ::2], bounds[:, 1, ::2] = low, high
        bounds[:, :, 1::2] = np.log(DH_LIMITS)[:, None]
        return bounds


@dataclass(frozen=True)
class Fit:
    """One shape fitted to several curves. Each array has a row a curve."""

    shape: Shape
    temperatures: Floats
    theta: Floats
    """Tm and ln ΔH of each transition in turn."""
    coefficients: Floats
    rows: Floats
    """The derivatives by each coefficient and each of `theta`, and last the residuals."""

    @property
    def tm(self) -> Floats:
        return self.theta[:, ::2]

    @property
    def dh(self) -> Floats:
        return np.exp(self.theta[:, 1::2])

    @property
    def residuals(self) -> Floats:
        return self.rows[:, -1]

    @property
    def rss(self) -> Floats:
        return np.asarray(np.vecdot(self.residuals, self.residuals))

    @property
    def used(self) -> Mask:
        return self.rows[:, 0] > 0

    def part(self, owner: int, at: Floats) -> Floats:
        """The native baseline (0) or a transition's height, at (points) or (curves, points)."""
        terms = self.shape.owners == owner
        basis = self.shape.basis(self.temperatures, at)[..., terms]
        return np.asarray(np.matvec(basis, self.coefficients[:, terms]))

    def curves(self, at: Floats) -> Floats:
        total = self.part(0, at)
        for k in range(self.shape.transitions):
            total += self.part(k + 1, at) * fraction_unfolded(at, self.tm[:, [k]], self.dh[:, [k]])
        return total

    def heights(self) -> Floats:
        """The distance between each transition's baselines at its Tm."""
        steps = [self.part(k + 1, self.tm[:, [k]]) for k in range(self.shape.transitions)]
        return np.hstack(steps)

    def adopt(self, positions: Ints, other: Self, better: Mask) -> None:
        """Take over the `better` rows of another fit, which was made of `positions`."""
        for field in fields(self)[2:]:
            getattr(self, field.name)[positions[better]] = getattr(other, field.name)[better]


def fit_from(
    shape: Shape, temperatures: Floats, values: Floats, start: Floats, bounds: Floats
) -> Fit:
    """The nearest minimum to each `start`, for `values` (curves, points) with NaN left out.

    With `values` as (fits, curves, points), the curves of a fit share one `start` and its minimum.
    """
    values = values[:, None] if values.ndim == 2 else values
    owners, max_step = shape.owners, [6.0, 0.7] * shape.transitions
    model = least_squares.SeparableModel(_basis, _jacobian, len(owners), max_step, owners)
    x = np.vstack([shape.basis(temperatures, temperatures).T, 1 / (temperatures + KELVIN)])
    theta, coefficients, rows = least_squares.fit(model, x[None], values, start, bounds)
    theta = theta.repeat(values.shape[1], axis=0)
    coefficients, rows = coefficients.reshape(-1, len(owners)), rows.reshape(-1, *rows.shape[2:])
    return Fit(shape, temperatures, theta, coefficients, rows)


def _basis(theta: Floats, x: Floats, owners: Ints, _: Floats, rows: Floats) -> None:
    """Each term's power of temperature, times its owner's unfolded fraction. `x` ends with 1/T."""
    first = 0
    for term in range(len(owners)):
        k = 2 * owners[term] - 2
        if owners[term] == owners[first]:
            for point in range(x.shape[1]):
                rows[term, point] = x[term, point] * (rows[first, point] if k >= 0 else 1.0)
            continue
        first, middle = term, 1 / (theta[k] + KELVIN)
        steepness = math.exp(theta[k + 1]) / GAS_CONSTANT
        for point in range(x.shape[1]):
            rows[term, point] = 1 / (1 + math.exp(min(steepness * (x[-1, point] - middle), 100.0)))


def _jacobian(theta: Floats, x: Floats, owners: Ints, linear: Floats, rows: Floats) -> None:
    """By Tm and ln ΔH. A transition's first term is its unfolded fraction."""
    terms, first = len(owners), 0
    rows[terms:-1] = 0.0
    for term in range(terms):
        first, k = first if owners[term] == owners[first] else term, 2 * owners[term] - 2
        if k >= 0:
            middle, steepness = 1 / (theta[k] + KELVIN), math.exp(theta[k + 1]) / GAS_CONSTANT
            for point in range(x.shape[1]):
                change = steepness * linear[term] * rows[term, point] * (1 - rows[first, point])
                rows[terms + k, point] -= change * middle * middle
                rows[terms + k + 1, point] += change * (middle - x[-1, point])
