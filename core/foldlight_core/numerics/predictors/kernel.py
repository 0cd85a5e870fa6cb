"""A weighted sum of likenesses to stored points."""

from functools import cached_property
from typing import Literal

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.params import Array
from foldlight_core.numerics.predictors.base import Predictor, in_blocks


class Distances:
    """Squared Euclidean distances to fixed points, by one matrix product."""

    def __init__(self, points: Floats) -> None:
        # Centring keeps a large common offset from swamping the differences.
        self._centre = points.mean(axis=0) if len(points) else np.zeros(points.shape[1])
        self._points = self._extended(points)
        self._points[:, :-2] *= -2
        self._points[:, -2:] = self._points[:, :-3:-1].copy()

    def squared(self, x: Floats, factor: float = 1.0, out: Floats | None = None) -> Floats:
        """(rows of x, points), times `factor`. Rounding may leave a zero a hair to either side.

        A narrower `out` gets the distances to the first points alone.
        """
        points = self._points if out is None else self._points[: out.shape[1]]
        return np.asarray(np.matmul(factor * self._extended(x), points.T, out=out))

    def _extended(self, x: Floats) -> Floats:
        """Centred rows, then their squared lengths, then ones."""
        extended = np.ones((len(x), x.shape[1] + 2))
        centred = np.subtract(x, self._centre, out=extended[:, :-2])
        extended[:, -2] = np.einsum("ij,ij->i", centred, centred)
        return extended


def squared_distances(x: Floats) -> Floats:
    """(rows, rows). The product is symmetric, which halves the work."""
    centred = x - x.mean(axis=0)
    squared: Floats = centred @ centred.T
    lengths = squared.diagonal().copy()
    squared *= -2
    squared += lengths
    squared += lengths[:, None]
    return squared


def rbf(distances: Distances, x: Floats, gamma: float) -> Floats:
    """exp(−gamma · distance²) from each row of x to each of the points."""
    exponents = distances.squared(x, -gamma)
    return np.exp(exponents, out=exponents)


class KernelPredictor(Predictor):
    """Σ coefficient · exp(−gamma · |(x − point) / length_scales|²) + intercept."""

    kind: Literal["kernel"] = "kernel"
    points: Array
    """(points, inputs), not divided by the length scales."""
    coefficients: Array
    """(points, outputs)"""
    intercept: Array
    gamma: float
    length_scales: Array | None = None
    """One for each input."""

    def predict(self, x: Floats) -> Floats:
        def outputs(rows: Floats) -> Floats:
            sums: Floats = rbf(self._distances, self._scaled(rows), self.gamma) @ self.coefficients
            return sums + self.intercept

        return in_blocks(outputs, x, len(self.points))

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self._scaled(self.points))

    def _scaled(self, x: Floats) -> Floats:
        return x if self.length_scales is None else x / self.length_scales
