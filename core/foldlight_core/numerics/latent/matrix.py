"""A matrix that many splits read, with the work that they can share."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.data.splits import Split
from foldlight_core.numerics.latent.pca import scatter
from foldlight_core.numerics.predictors.kernel import squared_distances
from foldlight_core.numerics.tree_growing import SortedInputs

_MOST_SHARED_DISTANCES = 4000
"""Rows, whose distances then take 128 MB."""


class Matrix:
    """What is cached here is computed from all rows, yet leaks nothing.

    It is only ever a change of origin or of basis, which no result depends on, a distance or an
    order between two rows, or a total from which each split takes its test rows away again.
    """

    def __init__(self, values: Floats, *, shared: bool = False) -> None:
        self.values = values
        self.shared = shared
        """Whether enough splits will read it to repay work on all its rows."""
        self.pools: dict[int, tuple[Ints, Floats, Floats]] = {}
        """By a pool's id: the pool, its eigenvalues, and every row's scores."""

    @cached_property
    def mean(self) -> Floats:
        mean: Floats = self.values.mean(axis=0)
        return mean

    @cached_property
    def scatter(self) -> Floats:
        return scatter(self.values, self.mean, np.arange(len(self.values)))

    @cached_property
    def distances(self) -> Floats | None:
        """(rows, rows) squared distances; None where each split had better compute its own."""
        if not self.shared or len(self.values) > _MOST_SHARED_DISTANCES:
            return None
        return squared_distances(self.values)

    @cached_property
    def sorted(self) -> SortedInputs:
        return SortedInputs(self.values)

    @property
    def compact(self) -> "Matrix":
        """Wide rows, shifted and turned so that they need no more columns than there are rows.

        It has the same Gram matrix as the centred rows, so PCA and PLS give the same scores.
        """
        n_rows, n_points = self.values.shape
        # Not cached, since a matrix that held itself would stay in memory after its job.
        return self._turned if self.shared and n_points >= 1.5 * n_rows else self

    @cached_property
    def _turned(self) -> "Matrix":
        from scipy.linalg.lapack import dgeqrt

        # This QR is recursive, and several times as fast as NumPy's on a long, thin matrix.
        n_rows = len(self.values)
        factored = dgeqrt(min(32, n_rows), (self.values - self.mean).T, overwrite_a=True)[0]
        return Matrix(np.ascontiguousarray(np.triu(factored[:n_rows]).T), shared=True)


def membership(splits: Sequence[Split], n_rows: int) -> Floats:
    """(splits, rows): 1 for a training row, else 0."""
    member = np.zeros((len(splits), n_rows))
    for row, split in zip(member, splits, strict=True):
        row[split.train] = 1
    return member


def centred_targets(member: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Each split's target means, and (splits, outputs, rows) deviations: 0 outside training."""
    means = member @ targets / member.sum(axis=1, keepdims=True)
    return means, (targets.T - means[:, :, None]) * member[:, None]
