"""Training and test rows that never part a group, and running them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import blas_threads, map_threads, thread_count
from foldlight_core.data.grouping import count, renumbered

INNER_FOLDS = 5

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


class Split(NamedTuple):
    """Positions among the rows, ascending."""

    train: Ints
    test: Ints
    pool: Ints | None = None
    """Rows that include `train` and that many splits share, so that work on them can be reused."""

    @classmethod
    def whole(cls, n_rows: int) -> "Split":
        """All rows for training, and none to test."""
        return cls(np.arange(n_rows), np.arange(0))


def dealt_groups(groups: Ints, strata: Floats | Ints | None, rng: np.random.Generator) -> Ints:
    """The groups (numbered from 0) in random order, but sorted by class or by mean quantity."""
    order = rng.permutation(int(groups.max()) + 1)
    if strata is None:
        return order
    if strata.dtype.kind == "f":
        keys = np.bincount(groups, strata) / np.bincount(groups)
    else:
        members = np.zeros((len(order), int(strata.max()) + 1), np.int32)
        np.add.at(members, (groups, strata.astype(int)), 1)
        keys = members.argmax(axis=1)
    return order[np.argsort(keys[order], kind="stable")]


def fold_numbers(groups: Ints, folds: int, strata: Floats | Ints | None, seed: int) -> Ints:
    """Each row's fold. Integer `strata` are classes; either kind is shared out evenly."""
    groups = renumbered(groups)
    rng = np.random.default_rng(seed)
    order = dealt_groups(groups, strata, rng)
    folds = min(folds, len(order))
    hands = np.tile(np.arange(folds), (-(-len(order) // folds), 1))
    if strata is not None and strata.dtype.kind == "f":
        # Quantities sort one way only, so the seed has to act on the deal.
        hands = rng.permuted(hands, axis=1)
    of_group = np.empty(len(order), np.int64)
    of_group[order] = hands.ravel()[: len(order)]
    return of_group[groups]


def inner_splits(
    groups: Ints, strata: Floats | Ints | None = None, seed: int = 0, rows: Ints | None = None
) -> list[Split]:
    """Five grouped folds of `rows` (or of all rows); none where there is only one group."""
    rows = np.arange(len(groups)) if rows is None else rows
    if count(groups[rows]) < 2:
        return []
    folds = fold_numbers(groups[rows], INNER_FOLDS, None if strata is None else strata[rows], seed)
    return [Split(rows[folds != fold], rows[folds == fold]) for fold in range(folds.max() + 1)]


@dataclass(frozen=True, eq=False)
class Folds:
    """The outer splits. Each trains on every group that has no row in its test set."""

    tests: Sequence[Ints]
    groups: Ints
    strata: Floats | Ints | None = None
    seed: int = 0
    notes: tuple[str, ...] = ()
    leaky: bool = False
    """Whether the user's own choice of group parts replicates."""

    def __len__(self) -> int:
        return len(self.tests)

    def __getitem__(self, index: int) -> Split:
        test = self.tests[index]
        free = np.ones(len(self.groups), bool)
        free[self.groups[test]] = False
        return Split(np.flatnonzero(free[self.groups]), test, self.everything.train)

    def __iter__(self) -> Iterator[Split]:
        return (self[index] for index in range(len(self)))

    @cached_property
    def everything(self) -> Split:
        return Split.whole(len(self.groups))

    def inner(self, outer: Split) -> list[Split]:
        """Splits of an outer fold's training rows, for choices that must not see its test rows."""
        if len(outer.train) < len(self.groups) - 1 or len(outer.train) < 4 * INNER_FOLDS:
            return inner_splits(self.groups, self.strata, self.seed, outer.train)
        # One row fewer leaves a deal of all rows as good as a new one, and lets work be shared.
        kept = np.zeros(len(self.groups), bool)
        kept[outer.train] = True
        splits = (Split(a[kept[a]], b[kept[b]], a) for a, b, _ in self._inner_of_all)
        return [split for split in splits if len(split.train) and len(split.test)]

    @cached_property
    def _inner_of_all(self) -> list[Split]:
        return inner_splits(self.groups, self.strata, self.seed)


def run_folds(
    work: Callable[[_Item], _Answer],
    items: Sequence[_Item] | Folds,
    progress: Callable[[float], None] = lambda fraction: None,
    most_at_once: int | None = None,
) -> list[_Answer]:
    """`work` on each item, on threads, with the answers in order."""
    at_once = min(most_at_once or len(items), len(items), thread_count())
    places, lock = threading.Semaphore(at_once), threading.Lock()
    done = 0

    def run(index: int) -> _Answer:
        nonlocal done
        item: Any = items[index]
        with places:
            answer = work(item)
        with lock:
            done += 1
            progress(done / len(items))
        return answer

    if at_once <= 1:
        return [run(index) for index in range(len(items))]
    # Folds that each start a BLAS thread for every core would only slow one another down.
    with blas_threads(thread_count() // at_once):
        return map_threads(run, range(len(items)))


@contextmanager
def meanwhile(work: Callable[[], _Answer]) -> Iterator[Callable[[], _Answer]]:
    """Runs `work` beside the block, if a core is free, and gives a call that awaits its answer."""
    if thread_count() < 2:
        yield work
        return
    with blas_threads(1), ThreadPoolExecutor(1) as pool:
        yield pool.submit(work).result


def sample_rows(n_rows: int, most: int, seed: int = 0) -> Ints:
    """All rows, or a random `most` of them, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


def evenly(count: int, most: int) -> Ints:
    """At most `most` positions, spread over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
