"""Spectra as sums of bands on a polynomial baseline.

A band is a pseudo-Voigt: a Lorentzian and a Gaussian of one width (FWHM), mixed in the ratio η to
1 − η. The spectra of one fit share the centres, widths and η. No height falls below zero.

Overlapping bands trade width against each other almost freely. So a weak prior draws the widths
together, which matters only where the readings leave them open. It enters as one further reading
for each band.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.numerics.least_squares import SeparableModel, Solution, fit

_GAUSS = 4 * math.log(2)
_WIDTH_SCATTER = 0.25
"""The prior SD of ln FWHM among the bands of one fit."""


def profiles(x: Floats, centres: Floats, widths: Floats, eta: float) -> Floats:
    """(bands, points), each of height 1."""
    squared = np.square((x - centres[:, None]) / widths[:, None])
    return np.asarray(eta / (1 + 4 * squared) + (1 - eta) * np.exp(-_GAUSS * squared))


def unit_area(eta: float) -> float:
    """The whole area of a band whose height and width are 1."""
    return eta * math.pi / 2 + (1 - eta) * math.sqrt(math.pi / _GAUSS)


@dataclass(frozen=True)
class BandSet:
    """Each band's numbers, and the limits that its centre keeps to."""

    centres: Floats
    widths: Floats
    eta: float
    limits: Floats
    """(2, bands)"""

    def __len__(self) -> int:
        return len(self.centres)

    def take(self, kept: Ints) -> "BandSet":
        return BandSet(self.centres[kept], self.widths[kept], self.eta, self.limits[:, kept])


@dataclass(frozen=True)
class FittedBands:
    bands: BandSet
    solution: Solution
    """One fit. `theta` is the centres, the logarithms of the widths, and η."""

    @property
    def heights(self) -> Floats:
        """(spectra, bands)"""
        return self.solution.coefficients[0, :, : len(self.bands)]

    @property
    def areas(self) -> Floats:
        return self.heights * self.bands.widths * unit_area(self.bands.eta)

    @property
    def residuals(self) -> Floats:
        return self.solution.residuals[0, :, : -len(self.bands)]


@dataclass(frozen=True)
class BandModel:
    """What is the same in every fit of some spectra."""

    x: Floats
    baseline_terms: int
    widths: tuple[float, float]
    """The narrowest and the widest that a band may be."""
    eta: tuple[float, float]
    """Its limits, which are equal for a Gaussian or a Lorentzian."""
    noise: float
    """The SD of a reading, which sets the weight of the prior."""

    def fit(self, y: Floats, start: BandSet, steps: int = 100) -> FittedBands:
        """The minimum nearest to `start`, for `y` (spectra, points) with NaN left out."""
        count, span = len(start), self.x[-1] - self.x[0]
        powers = np.vander((self.x - self.x.mean()) / span, self.baseline_terms).T
        theta = np.concatenate([start.centres, np.log(start.widths), [start.eta]])
        widths = np.log(self.widths)[:, None].repeat(count, axis=1)
        bounds = np.column_stack([start.limits, widths, self.eta])
        max_step = np.concatenate([start.widths / 3, np.full(count, 0.4), [0.3]])
        model = SeparableModel(_basis, _jacobian, count + len(powers), max_step, nonnegative=count)
        x = np.zeros((1 + len(powers), len(self.x) + count))
        x[0, :-count], x[1:, :-count] = self.x, powers
        x[0, -count:] = self.noise / _WIDTH_SCATTER / math.sqrt(len(y))
        y = np.hstack([y, np.zeros((len(y), count))])
        found = fit(model, x[None], y[None], theta[None], bounds[None], steps)
        theta = found.theta[0]
        bands = replace(start, centres=theta[:count], widths=np.exp(theta[count:-1]), eta=theta[-1])
        return FittedBands(bands, found)


def _basis(theta: Floats, x: Floats, _: Ints, linear: Floats, rows: Floats) -> None:
    """The bands, then the baseline. Each Gaussian is left in its centre's row for `_jacobian`."""
    count, terms, eta, axis = len(theta) // 2, len(linear), theta[-1], x[0]
    for band in range(count):
        centre, sharpness = theta[band], math.exp(-theta[count + band])
        profile, gaussian = rows[band], rows[terms + band]
        # The exponential has a loop of its own, so that the other can use vector instructions.
        for point in range(len(axis)):
            squared = ((axis[point] - centre) * sharpness) ** 2
            gaussian[point] = math.exp(-_GAUSS * squared) if squared < 12 else 0.0
        for point in range(len(axis)):
            squared = ((axis[point] - centre) * sharpness) ** 2
            profile[point] = eta / (1 + 4 * squared) + (1 - eta) * gaussian[point]
        profile[len(axis) - count :] = 0.0
    for term in range(terms - count):
        for point in range(len(axis)):
            rows[count + term, point] = x[1 + term, point]


def _jacobian(theta: Floats, x: Floats, _: Ints, linear: Floats, rows: Floats) -> None:
    count, terms, eta, axis = len(theta) // 2, len(linear), theta[-1], x[0]
    by_eta = rows[-2]
    by_eta[:] = 0.0
    for band in range(count):
        centre, sharpness, height = theta[band], math.exp(-theta[count + band]), linear[band]
        by_centre, by_width = rows[terms + band], rows[terms + count + band]
        for point in range(len(axis)):
            offset, gaussian = (axis[point] - centre) * sharpness, by_centre[point]
            lorentzian = 1 / (1 + 4 * offset**2)
            fall = height * offset * (8 * eta * lorentzian**2 + 2 * _GAUSS * (1 - eta) * gaussian)
            by_centre[point], by_width[point] = fall * sharpness, fall * offset
            by_eta[point] += height * (lorentzian - gaussian)
    rows[terms:-1, -count:], mean = 0.0, theta[count:-1].mean()
    for band in range(count):
        point = x.shape[1] - count + band
        rows[terms + count : -2, point] = -x[0, point] / count
        rows[terms + count + band, point] += x[0, point]
        rows[-1, point] = -x[0, point] * (theta[count + band] - mean)
