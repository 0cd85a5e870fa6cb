"""Distances between spectra. Each is a plain metric, given the right coordinates."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, compiled
from foldlight_core.base.threads import map_threads, row_blocks
from foldlight_core.numerics.latent.pca import principal_components

Metric = Literal["euclidean", "manhattan", "maximum", "cosine"]
Distance = Metric | Literal["wasserstein"]

_ROWS_IN_CACHE = 16
_ROWS_A_BLOCK = 256
_FEW_FEATURES = 10
_COMPONENTS_SURVEYED = 30


def as_weights(values: Floats) -> Floats:
    """Each row as weights that sum to 1. A negative minimum lifts all rows by twice its size."""
    weights = values - 2 * min(float(values.min()), 0)
    weights[~weights.any(axis=1)] = 1  # an empty spectrum favours no position
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def whitened(values: Floats) -> Floats:
    """Coordinates in which the Euclidean distance is the Mahalanobis distance.

    Whitening a whole spectrum would raise its noise to the size of its signal. So beyond a few
    features, only the components with several times the median variance are kept.
    """
    components = principal_components(values, _COMPONENTS_SURVEYED)
    variances = components.variances
    kept = len(variances)
    noiseless = kept < min(_COMPONENTS_SURVEYED, values.shape[1] - 2, len(values) // 2)
    # Whitening all the components of a few points would put every two equally far apart.
    exact = values.shape[1] <= min(_FEW_FEATURES, len(values) - 2)
    if kept and not exact and not noiseless:
        kept = max(1, int((variances > 4 * np.median(variances)).sum()))
    if not kept:
        return np.zeros((len(values), 1))
    return np.asarray(components.scores(values)[:, :kept] / np.sqrt(variances[:kept]))


@dataclass(frozen=True)
class Space:
    """Points, and how to measure between them."""

    points: Floats
    metric: Metric

    @classmethod
    def of(cls, values: Floats, distance: Distance) -> "Space":
        if distance == "wasserstein":
            # On shared positions, it is the Manhattan distance between cumulative weights.
            weights = as_weights(values)
            return cls(np.cumsum(weights, axis=1, out=weights), "manhattan")
        if distance == "cosine":
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
            return cls(values / np.where(lengths > 0, lengths, 1)[:, None], "cosine")
        return cls(values, distance)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Ints) -> "Space":
        return replace(self, points=self.points[rows])

    def from_first(self) -> Floats:
        """Each point's distance from the first."""
        origin, found = np.zeros((1, self.points.shape[1])), np.empty(len(self))
        for block in row_blocks(len(self), _ROWS_IN_CACHE):
            moved = np.subtract(self.points[block], self.points[0], order="C")
            found[block] = self._between(origin, moved)[0]
        return found

    def condensed(self) -> Floats:
        """All pairs, in the order of SciPy's `pdist`."""
        n = len(self)
        # A common offset would swamp small differences in a matrix product.
        points = self.points - self.points.mean(axis=0)
        pairs = np.empty(n * (n - 1) // 2)

        def fill(block: slice) -> None:
            found = self._between(points[block], points[block.start :])
            for offset, row in enumerate(range(block.start, block.stop)):
                start = row * (2 * n - row - 1) // 2
                pairs[start : start + n - row - 1] = found[offset, offset + 1 :]

        if self.metric in ("manhattan", "maximum"):
            map_threads(fill, row_blocks(n, _ROWS_IN_CACHE))
        else:  # BLAS brings its own threads
            for block in row_blocks(n, _ROWS_A_BLOCK):
                fill(block)
        return pairs

    def square(self) -> Floats:
        from scipy.spatial.distance import squareform

        return np.asarray(squareform(self.condensed()))

    def _between(self, rows: Floats, others: Floats) -> Floats:
        if self.metric in ("manhattan", "maximum"):
            found = np.empty((len(rows), len(others)))
            (_manhattan if self.metric == "manhattan" else _maximum)(rows, others, found)
            return found
        squared = rows @ others.T
        squared *= -2
        squared += np.einsum("ij,ij->i", rows, rows)[:, None]
        squared += np.einsum("ij,ij->i", others, others)
        np.maximum(squared, 0, out=squared)
        # Between unit vectors, half the squared distance is 1 - cos.
        return squared / 2 if self.metric == "cosine" else np.sqrt(squared, out=squared)


@compiled(fastmath=True)
def _manhattan(rows: Floats, others: Floats, found: Floats) -> None:
    for j in range(len(others)):
        for i in range(len(rows)):
            total = 0.0
            for point in range(rows.shape[1]):
                total += abs(rows[i, point] - others[j, point])
            found[i, j] = total


@compiled(fastmath=True)
def _maximum(rows: Floats, others: Floats, found: Floats) -> None:
    for j in range(len(others)):
        for i in range(len(rows)):
            largest = 0.0
            for point in range(rows.shape[1]):
                largest = max(largest, abs(rows[i, point] - others[j, point]))
            found[i, j] = largest
