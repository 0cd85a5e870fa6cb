"""Classification trees by Gini impurity, on inputs that are sorted once for all trees and folds.

Breiman, Friedman, Olshen and Stone, Classification and Regression Trees (1984).
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from foldlight_core.base.arrays import Floats, Ints, compiled
from foldlight_core.base.errors import InputError
from foldlight_core.base.threads import row_blocks

Places = NDArray[np.uint32]

_SORTED_AT_ONCE = 32
_LIGHTEST = 1e-9
"""The least share of a node's weight on either side. Below it, the impurity is only rounding."""
_BETTER = 1 + 1e-12
"""Splits that differ only by rounding tie, and the one that was found first stays."""


class SortedInputs:
    """The order of the rows by each input. Any subset of the rows keeps that order."""

    def __init__(self, x: Floats) -> None:
        if max(x.max(), -x.min()) > np.finfo(np.float32).max:
            raise InputError("The spectra have readings too large for a tree to compute with.")
        self.values = np.ascontiguousarray(x).view()
        self.values.flags.writeable = False
        self.order, self.ranks = np.empty((2, x.shape[1], len(x)), np.uint32)
        """(inputs, rows): the row at each rank, and the rank of each row."""
        for block in row_blocks(x.shape[1], _SORTED_AT_ONCE):
            self.order[block] = order = np.ascontiguousarray(x[:, block].T).argsort(axis=1)
            np.put_along_axis(self.ranks[block], order, np.arange(len(x)), axis=1)


class Tree(NamedTuple):
    """Each array has an entry for each node, from the root. A leaf's children are itself."""

    feature: Ints
    threshold: Floats
    children: Ints
    shares: Floats
    """(nodes, classes): how the node's weight is divided."""
    depth: int


def grow_tree(
    inputs: SortedInputs,
    members: Floats,
    rng: np.random.Generator,
    max_depth: int,
    min_leaf: int = 1,
    inputs_tried: int | None = None,
) -> tuple[Tree, Ints]:
    """A tree, and the leaf of each row that it was grown on.

    `members` is (rows, classes): each row's weight under its class. A row of zeros is left out.
    Each split is the best among `inputs_tried` random inputs that can split the node, or among all.
    """
    weights, classes = members.sum(axis=1), members.argmax(axis=1)
    rows = np.flatnonzero(weights).astype(np.uint32)
    most = min(2 * len(rows), 2 << min(max_depth, 40))
    feature, children = np.zeros(most, np.int64), np.empty((most, 2), np.int64)
    threshold, totals = np.zeros(most), np.zeros((most, members.shape[1]))
    leaves = np.zeros(len(members), np.int64)
    n_inputs = len(inputs.order)
    tried = min(inputs_tried or n_inputs, n_inputs)
    # Each node takes the inputs in one random order, from a random place if it tries only some.
    offsets = rng.integers(n_inputs if tried < n_inputs else 1, size=most)
    size, depth = _grow(
        (inputs.values, inputs.order, inputs.ranks, rng.permutation(n_inputs)),
        (rows, classes.astype(np.uint32), weights, leaves),
        (feature, threshold, children, totals, offsets),
        (max_depth, min_leaf, tried),
    )
    shares = totals[:size] / totals[:size].sum(axis=1, keepdims=True)
    tree = Tree(
        feature[:size].copy(), threshold[:size].copy(), children[:size].copy(), shares, depth
    )
    return tree, leaves


@compiled()
def _grow(
    inputs: tuple[Floats, Places, Places, Ints],
    training: tuple[Places, Places, Floats, Ints],
    nodes: tuple[Ints, Floats, Ints, Floats, Ints],
    limits: tuple[int, int, int],
) -> tuple[int, int]:
    """Fills `nodes`, and gives their number and the depth. Each node owns a run of `rows`.

    All the nodes of a level try an input together, so that it is fetched from memory once.
    """
    (x, order, ranks, shuffled), (rows, classes, weights, leaves) = inputs, training
    (feature, threshold, children, totals, offsets), (max_depth, min_leaf, most_tried) = (
        nodes,
        limits,
    )
    starts, stops = np.zeros(len(feature), np.int64), np.zeros(len(feature), np.int64)
    tried, searching = np.zeros(len(feature), np.int64), np.zeros(len(feature), np.int64)
    best, weight, below = np.zeros(len(feature)), np.zeros(len(feature)), np.zeros(totals.shape[1])
    marks, ascending = np.zeros(len(x) // 64 + 1, np.uint64), np.zeros(len(rows), np.uint32)
    stops[0], first, size, depth = len(rows), 0, 1, -1
    while first < size:
        level, first, depth, n_searching = range(first, size), size, depth + 1, 0
        for node in level:
            mixed = False
            for row in rows[starts[node] : stops[node]]:
                totals[node, classes[row]] += weights[row]
                weight[node] += weights[row]
                mixed |= classes[row] != classes[rows[starts[node]]]
                leaves[row] = node
            searching[n_searching] = children[node, 0] = children[node, 1] = node
            n_searching += mixed and depth < max_depth

        for turn in range(len(order)):
            unfinished, n_searching = searching[:n_searching], 0
            for node in unfinished:
                column = shuffled[(offsets[node] + turn) % len(order)]
                values, ordered = x[:, column], ascending[starts[node] : stops[node]]
                _sort(
                    rows[starts[node] : stops[node]], order[column], ranks[column], marks, ordered
                )
                purity, cut = _best_cut(
                    values, ordered, classes, weights, totals[node], below, min_leaf, best[node]
                )
                if purity > best[node]:
                    best[node], feature[node], threshold[node] = purity, column, cut
                if most_tried < len(order):
                    tried[node] += np.float32(values[ordered[0]]) < np.float32(values[ordered[-1]])
                # No split beats one that leaves both sides pure.
                searching[n_searching] = node
                n_searching += tried[node] < most_tried and best[node] * _BETTER < weight[node]
            if not n_searching:
                break

        for node in level:
            if best[node] > 0:
                own = rows[starts[node] : stops[node]]
                middle = starts[node] + _partition(own, x[:, feature[node]], threshold[node])
                children[node, 0], starts[size], stops[size] = size, starts[node], middle
                children[node, 1], starts[size + 1], stops[size + 1] = size + 1, middle, stops[node]
                size += 2
    return size, depth


@compiled()
def _sort(
    rows: Places, order: Places, ranks: Places, marks: NDArray[np.uint64], out: Places
) -> None:
    """The rows in the order of one input, by marking a bit for each rank. Leaves `marks` clear."""
    if len(rows) ** 2 < len(marks):
        # For so few rows, counting the lower ranks is less work than reading all the marks.
        for row in rows:
            lower = 0
            for other in rows:
                lower += ranks[other] < ranks[row]
            out[lower] = row
        return
    one, at = np.uint64(1), np.uint64(0)
    for row in rows:
        rank = np.uint64(ranks[row])
        marks[rank >> np.uint64(6)] |= one << (rank & np.uint64(63))
    for word in range(len(marks)):
        bits, marks[word] = marks[word], 0
        while bits:
            out[at] = order[np.uint64(64 * word) + trailing_zeros(bits)]
            bits &= bits - one
            at += one


@compiled()
def _best_cut(
    values: Floats,
    ordered: Places,
    classes: Places,
    weights: Floats,
    total: Floats,
    below: Floats,
    min_leaf: int,
    to_beat: float,
) -> tuple[float, float]:
    """The best purity above `to_beat`, or else 0, and the threshold that gives it.

    Purity is the sum over both sides of Σ (class weight)² / weight. It is the node's weight times
    1 − Gini impurity.
    """
    weight = squares = 0.0
    for each in range(len(total)):
        weight, squares, below[each] = weight + total[each], squares + total[each] ** 2, 0
    best, cut, bar = 0.0, 0.0, to_beat * _BETTER
    left = left_squares = overlap = 0.0
    for at in range(len(ordered) - min_leaf):
        row = ordered[at]
        own, added = classes[row], weights[row]
        left_squares += added * (2 * below[own] + added)
        overlap += added * total[own]
        below[own] += added
        left += added
        right, right_squares = weight - left, squares - 2 * overlap + left_squares
        scaled = left_squares * right + right_squares * left
        if scaled > bar * left * right and at >= min_leaf - 1:
            # Stored trees compare values in single precision.
            low, high = np.float32(values[row]), np.float32(values[ordered[at + 1]])
            if low < high and min(left, right) > _LIGHTEST * weight:
                best, cut = scaled / (left * right), (np.float64(low) + np.float64(high)) / 2
                bar = best * _BETTER
    return best, cut


@compiled()
def _partition(rows: Places, values: Floats, threshold: float) -> int:
    """Moves the rows at or below the threshold to the front, and counts them."""
    front = 0
    for at in range(len(rows)):
        if np.float32(values[rows[at]]) <= threshold:
            rows[front], rows[at] = rows[at], rows[front]
            front += 1
    return front
