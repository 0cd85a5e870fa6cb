"""The tree grower, with scikit-learn as the oracle."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from foldlight_core.base.errors import InputError
from foldlight_core.numerics.tree_growing import SortedInputs, grow_tree


def impurity(*sides):
    return sum(side.sum() - (side.sum(axis=0) ** 2).sum() / side.sum() for side in sides)


@pytest.mark.parametrize("seed", range(8))
def test_every_node_is_split_as_well_as_scikit_learn_splits_it(seed):
    """Equally good splits are common in small nodes, so whole trees need not be the same."""
    rng = np.random.default_rng(seed)
    n_rows, min_leaf = (40, 700)[seed % 2], (1, 1, 4)[seed % 3]
    x = rng.normal(size=(n_rows, 5)).round(seed % 4).astype(np.float32).astype(float)
    x[:, 3] = 2.5
    classes = (x[:, 0] + x[:, 1] + rng.normal(0, 0.3, n_rows)).clip(-1, 2).astype(int) + 1
    weights = rng.poisson(1, n_rows) * (rng.lognormal(0, 2, n_rows) if seed > 3 else 1.0)
    members = np.eye(4)[classes] * weights[:, None]
    tree, leaves = grow_tree(SortedInputs(x), members, rng, 1000, min_leaf)

    rows_of = {0: np.flatnonzero(weights)}
    for node, (left, right) in enumerate(tree.children):
        rows = rows_of[node]
        np.testing.assert_allclose(tree.shares[node], members[rows].sum(0) / weights[rows].sum())
        peer = DecisionTreeClassifier(max_depth=1, min_samples_leaf=min_leaf, random_state=0)
        peer.fit(x[rows], classes[rows], weights[rows])
        if left == node:
            assert (leaves[rows] == node).all()
            assert peer.tree_.node_count == 1 or len(set(classes[rows])) == 1
            continue
        below = x[rows, tree.feature[node]] <= tree.threshold[node]
        rows_of[left], rows_of[right] = rows[below], rows[~below]
        theirs = peer.apply(x[rows]) == 1
        assert min(below.sum(), (~below).sum()) >= min_leaf
        assert impurity(members[rows[below]], members[rows[~below]]) == pytest.approx(
            impurity(members[rows[theirs]], members[rows[~theirs]]), abs=1e-8
        )


def test_a_split_tries_so_many_random_inputs_and_passes_over_constant_ones():
    classes = np.arange(40) % 2
    x = np.c_[np.random.default_rng(0).normal(size=(40, 9)), classes, np.zeros((40, 30))]
    inputs, members = SortedInputs(x), np.eye(2)[classes]
    stumps = [grow_tree(inputs, members, np.random.default_rng(n), 1, 1, 3)[0] for n in range(1000)]
    assert all(stump.depth == 1 for stump in stumps)
    assert np.mean([stump.feature[0] == 9 for stump in stumps]) == pytest.approx(0.3, abs=0.04)


def test_readings_beyond_single_precision_are_refused():
    with pytest.raises(InputError, match="too large"):
        SortedInputs(np.array([[1.0], [-1e39]]))
