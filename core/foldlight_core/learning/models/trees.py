"""Decision trees, alone and in ensembles."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import free_threads, map_threads
from foldlight_core.data.splits import Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.numerics.predictors.combined import AnyPredictor
from foldlight_core.numerics.predictors.trees import MAX_DEPTH, TreesPredictor
from foldlight_core.numerics.tree_growing import SortedInputs, Tree, grow_tree


class TreeModel(Model):
    tasks = ("classes",)

    @abstractmethod
    def _grow(self, inputs: SortedInputs, members: Floats, seed: int) -> list[Tree]:
        """Trees whose `shares` add up to the classes' scores; `members` is as for `grow_tree`."""

    def fit(self, x: Floats, targets: Targets) -> AnyPredictor:
        return _joined(self._grow(SortedInputs(x), targets.values, targets.seed))

    def share(self, matrix: Matrix) -> object:
        return matrix.sorted

    def copies(self, matrix: Matrix) -> float:
        return 0.2

    def served(self, matrix: Matrix, targets: Targets) -> tuple[AnyPredictor, Floats]:
        predictor = _joined(self._grow(matrix.sorted, targets.values, targets.seed))
        return predictor, predictor.predict(matrix.values)

    @classmethod
    def tested(cls, models: Sequence[Self], matrix: Matrix, known: Targets, split: Split) -> Floats:
        members = np.zeros((len(matrix.values), known.n_outputs))
        members[split.train] = known.values
        grown = (model._grow(matrix.sorted, members, known.seed) for model in models)
        return np.array([_joined(trees).predict(matrix.values[split.test]) for trees in grown])


def _joined(trees: Sequence[Tree]) -> TreesPredictor:
    roots = np.cumsum([0, *(len(tree.feature) for tree in trees[:-1])])
    return TreesPredictor(
        roots=roots,
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=np.vstack([tree.children + root for tree, root in zip(trees, roots, strict=True)]),
        answers=np.vstack([tree.shares for tree in trees]),
        depth=max(tree.depth for tree in trees),
    )


class DecisionTree(TreeModel):
    """One decision tree, split by Gini impurity."""

    kind: Literal["tree"] = "tree"

    max_depth: int = Field(MAX_DEPTH, ge=1, le=MAX_DEPTH)
    """The most splits from the root to a leaf."""
    min_leaf: int = Field(1, ge=1, le=100_000)
    """The fewest training spectra in a leaf."""

    def _grow(self, inputs: SortedInputs, members: Floats, seed: int) -> list[Tree]:
        rng = np.random.default_rng(seed)
        return [grow_tree(inputs, members, rng, self.max_depth, self.min_leaf)[0]]


class RandomForest(TreeModel):
    """The mean of trees that are grown on resampled spectra (Breiman, 2001).

    Each split is the best among a few random inputs: the square root of their number.
    """

    kind: Literal["random_forest"] = "random_forest"
    example: ClassVar[dict[str, object]] = {"trees": 20}

    trees: int = Field(100, ge=1, le=2000)
    """How many trees are averaged."""
    max_depth: int = Field(MAX_DEPTH, ge=1, le=MAX_DEPTH)
    """The most splits from the root to a leaf."""
    min_leaf: int = Field(1, ge=1, le=100_000)
    """The fewest training spectra in a leaf."""

    def _grow(self, inputs: SortedInputs, members: Floats, seed: int) -> list[Tree]:
        rows, tried = np.flatnonzero(members.any(axis=1)), math.isqrt(inputs.values.shape[1])

        def grow(number: int) -> Tree:
            rng = np.random.default_rng([seed, number])
            drawn = np.bincount(rng.choice(rows, len(rows)), minlength=len(members))
            resampled = members * drawn[:, None]
            tree, _ = grow_tree(inputs, resampled, rng, self.max_depth, self.min_leaf, tried)
            return tree._replace(shares=tree.shares / self.trees)

        numbers = range(self.trees)
        return map_threads(grow, numbers) if free_threads() > 1 else list(map(grow, numbers))


class AdaBoost(TreeModel):
    """Shallow trees in turn, each weighted towards the spectra that the earlier ones got wrong.

    This is SAMME (Zhu, Zou, Rosset and Hastie, 2009).
    """

    kind: Literal["adaboost"] = "adaboost"
    example: ClassVar[dict[str, object]] = {"trees": 20}

    trees: int = Field(50, ge=1, le=2000)
    """The most trees. Boosting ends early at a tree that is perfect, or no better than chance."""
    max_depth: int = Field(1, ge=1, le=20)
    """The most splits from the root to a leaf."""
    learning_rate: float = Field(1.0, gt=0, le=2)
    """Multiplies each tree's vote, and so how fast the spectra's weights change."""

    def _grow(self, inputs: SortedInputs, members: Floats, seed: int) -> list[Tree]:
        rng, n_classes = np.random.default_rng(seed), members.shape[1]
        classes, weights = members.argmax(axis=1), members.sum(axis=1)
        voters: list[tuple[Tree, Ints, float]] = []
        for _ in range(self.trees):
            weights /= weights.sum()
            tree, leaves = grow_tree(inputs, members * weights[:, None], rng, self.max_depth)
            winners = tree.shares.argmax(axis=1)
            wrong = winners[leaves] != classes
            error = weights[wrong].sum()
            if not 0 < error < 1 - 1 / n_classes:
                if error == 0 or not voters:
                    voters.append((tree, winners, 1.0))
                break
            vote = self.learning_rate * (np.log(1 - error) - np.log(error) + np.log(n_classes - 1))
            voters.append((tree, winners, vote))
            # Lowering the others' weights, in place of raising these, cannot overflow.
            weights[~wrong] *= np.exp(-vote)
        votes = np.eye(n_classes) / (sum(vote for *_, vote in voters) or 1)
        return [tree._replace(shares=vote * votes[winners]) for tree, winners, vote in voters]
