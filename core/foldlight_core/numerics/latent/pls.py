"""Partial least squares by the improved kernel algorithm, with all splits advancing together."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, compiled
from foldlight_core.data.splits import Split
from foldlight_core.numerics.latent.matrix import Matrix, centred_targets, membership

_SPENT = 1e-13


class PlsFit(NamedTuple):
    """One fit serves every number of components. Those past the data's rank are zero.

    The fits to several splits can be stacked: each array then has a first axis of splits.
    """

    x_mean: Floats
    y_mean: Floats
    weights: Floats
    """(components, points), of unit length."""
    rotations: Floats
    """(components, points): what turns centred rows into scores."""
    y_loadings: Floats
    """(components, outputs)"""
    sums: Floats
    """Each component's sum of squared training scores."""

    def scores(self, x: Floats) -> Floats:
        rotations = self.rotations.mT
        return x @ rotations - self.x_mean[..., None, :] @ rotations

    def take(self, splits: int | Ints) -> "PlsFit":
        return PlsFit(*(each[splits] for each in self))

    def vip(self) -> Floats:
        """Each point's importance in projection (Wold's VIP); their mean square is 1."""
        explained = self.sums * (self.y_loadings**2).sum(axis=1)
        shares = explained / (explained.sum() or 1)
        return np.asarray(np.sqrt(len(self.x_mean) * shares @ self.weights**2))


def fit_pls(x: Floats, y: Floats, components: int) -> PlsFit:
    return fit_pls_splits(Matrix(x), y, [Split.whole(len(x))], components)[0]


def fit_pls_splits(
    matrix: Matrix, y: Floats, splits: Sequence[Split], components: int
) -> list[PlsFit]:
    stack = fit_pls_stack(matrix, y, splits, components)
    return list(map(stack.take, range(len(splits))))


def fit_pls_stack(matrix: Matrix, y: Floats, splits: Sequence[Split], components: int) -> PlsFit:
    """A fit of y (rows, outputs) to each split's training rows, centred and not scaled.

    Dayal and MacGregor (1997), J. Chemometrics 11:73. Only YᵀX is deflated.
    """
    x = matrix.values
    member = membership(splits, len(x))
    x_means = member @ x / member.sum(axis=1, keepdims=True)
    y_means, deviations = centred_targets(member, y)
    cross = (deviations.reshape(-1, len(x)) @ x).reshape(len(splits), y.shape[1], -1)
    rank = min(components, x.shape[1], max(len(split.train) for split in splits) - 1)
    times_scatter = _scatter_operator(matrix, member, x_means, rank)

    weights, rotations, loadings = np.zeros((3, len(splits), components, x.shape[1]))
    y_loadings = np.zeros((len(splits), components, y.shape[1]))
    sums = np.zeros((len(splits), components))
    floor = _SPENT * np.sqrt(np.einsum("sop,sop->s", cross, cross))
    for a in range(rank):
        weights[:, a] = weight = _strongest_direction(cross, floor)
        overlaps = loadings[:, :a] @ weight[:, :, None]
        rotation = weight - (overlaps.transpose(0, 2, 1) @ rotations[:, :a])[:, 0]
        product = times_scatter(rotation)
        score_ss = np.einsum("sp,sp->s", rotation, product)
        alive = score_ss > _SPENT * sums.max(axis=1) * np.einsum("sp,sp->s", rotation, rotation)
        sums[:, a] = score_ss * alive
        inverse = (alive / np.where(alive, score_ss, 1))[:, None]
        rotations[:, a] = rotation * alive[:, None]
        loadings[:, a] = product * inverse
        y_loadings[:, a] = (cross @ rotation[:, :, None])[:, :, 0] * inverse
        cross -= y_loadings[:, a, :, None] * product[:, None]
    return PlsFit(x_means, y_means, weights, rotations, y_loadings, sums)


def _strongest_direction(cross: Floats, floor: Floats) -> Floats:
    """Each split's first singular vector of YᵀX, or zero once nothing is left to explain."""
    direction = cross[:, 0]
    if cross.shape[1] > 1:
        mix = np.linalg.eigh(cross @ cross.transpose(0, 2, 1))[1][:, None, :, -1]
        direction = (mix @ cross)[:, 0]
    lengths = np.sqrt(np.einsum("sp,sp->s", direction, direction))
    unit: Floats = direction / np.where(lengths > floor, lengths, np.inf)[:, None]
    return unit


def _scatter_operator(
    matrix: Matrix, member: Floats, means: Floats, uses: int
) -> Callable[[Floats], Floats]:
    """Multiplies each split's vector by the scatter matrix of that split's training rows.

    It sums over those rows or, where that is less work, takes the others from the whole scatter.
    """
    n_rows, n_points = matrix.values.shape
    sizes = member.sum(axis=1, keepdims=True)
    # A row costs about as much in the loop below as fifteen do in a matrix product.
    saved = 15 * uses * (2 * sizes - n_rows).sum()
    from_whole = n_points <= 2 * n_rows and saved > n_points * (n_rows + 3 * uses * len(member))
    # Row by row, so that a row is fetched from memory once for all the splits that need it.
    rows, splits = np.nonzero(from_whole != member.T)
    rows, splits = np.ascontiguousarray(rows), np.ascontiguousarray(splits)
    x = np.ascontiguousarray(matrix.values).view()
    x.flags.writeable = False
    shifts = means - matrix.mean

    def times_scatter(vectors: Floats) -> Floats:
        products = vectors @ matrix.scatter if from_whole else np.zeros_like(vectors)
        _add_rows(x, matrix.mean, rows, splits, vectors, -1.0 if from_whole else 1.0, products)
        products -= shifts * (sizes * np.einsum("sp,sp->s", shifts, vectors)[:, None])
        return products

    return times_scatter


@compiled(fastmath={"reassoc", "contract"})
def _add_rows(
    x: Floats, centre: Floats, rows: Ints, splits: Ints, vectors: Floats, sign: float, sums: Floats
) -> None:
    """Adds sign · (row − centre)ᵀ(row − centre) · vector to the sum of each row's split."""
    n_points = x.shape[1]
    offsets, score_sums = vectors @ centre, np.zeros(len(vectors))
    for entry in range(len(rows)):
        row, split = rows[entry], splits[entry]
        score = 0.0
        for point in range(n_points):
            score += x[row, point] * vectors[split, point]
        score = sign * (score - offsets[split])
        score_sums[split] += score
        for point in range(n_points):
            sums[split, point] += score * x[row, point]
    for split in range(len(vectors)):
        for point in range(n_points):
            sums[split, point] -= score_sums[split] * centre[point]
