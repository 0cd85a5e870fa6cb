"""Nested validation: each outer fold picks its pipeline by an inner loop, and is then tested.

Varma and Simon (2006), BMC Bioinformatics 7:91.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.grouping import sample_codes
from foldlight_core.data.splits import INNER_FOLDS, Folds, Split, inner_splits, run_folds
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.learning.validation.held_out import Prepared, Stages, held_out, selection_first
from foldlight_core.numerics.latent.matrix import Matrix
from foldlight_core.steps.base import Step
from foldlight_core.steps.linear_map import FeatureStep

_BATCH_CELLS = 1 << 21
_WORKING_BYTES = 150e6
_FOLD_BYTES = 16e6


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of a step from each stage, and a model; the model changes fastest."""

    stages: Stages
    models: Sequence[Model]

    def __len__(self) -> int:
        return math.prod(map(len, self.stages)) * len(self.models)

    def pipeline(self, index: int) -> tuple[list[Step], Model]:
        shape = [*map(len, self.stages), len(self.models)]
        *places, last = map(int, np.unravel_index(index, shape))
        return [stage[at] for stage, at in zip(self.stages, places, strict=True)], self.models[last]

    def parts(self) -> Iterator[tuple[Sequence[Step], "Grid"]]:
        """Each leading run of steps that learn nothing, with the grid that follows it."""
        fixed = list(itertools.takewhile(lambda each: not any(s.learns for s in each), self.stages))
        rest = Grid(self.stages[len(fixed) :], self.models)
        return ((steps, rest) for steps in itertools.product(*fixed))


class Pick(NamedTuple):
    """The pipeline that an inner loop chose, and its outputs on the outer test rows."""

    loss: float
    pipeline: int
    outputs: Floats


class Nested(NamedTuple):
    picks: list[Pick]
    """One for each outer fold."""
    final: Pick
    """What the same inner loop chooses on the rows that the served model is trained on."""
    tallies: Floats
    """(pipelines, outputs) on the outer folds: the validation curve, which chooses nothing."""


Finish = Callable[[Floats], Floats]


def tally(outputs: Floats, targets: Targets, rows: Ints) -> Floats:
    """(pipelines, outputs): squared errors by target, or mistakes by true class."""
    if targets.classes is None:
        errors = outputs - targets.values[rows]
        return np.asarray(np.einsum("prk,prk->pk", errors, errors))
    return np.asarray((outputs.argmax(axis=2) != targets.classes[rows]) @ targets.values[rows])


def loss(tallies: Floats, values: Floats, of_classes: bool) -> Floats:
    """The balanced error, or the mean over targets of RMSE in standard deviations."""
    if of_classes:
        sizes = values.sum(axis=0)
        return np.asarray((tallies[:, sizes > 0] / sizes[sizes > 0]).mean(axis=1))
    total_ss = ((values - values.mean(axis=0)) ** 2).sum(axis=0)
    return np.asarray(np.sqrt(tallies / np.where(total_ss > 0, total_ss, np.inf)).mean(axis=1))


@dataclass(frozen=True)
class Engine:
    data: Prepared
    folds: Folds
    served: Split
    """Its training rows are those of the served model; it has no test rows."""
    chooses: bool
    """Whether there is more than one pipeline, in this grid or beside it."""
    finish: Finish
    """Applied to all outputs before they are judged."""
    tolerance: float = 0.0
    """The first pipeline whose loss is within this share of the least one is chosen."""

    def run(self, grid: Grid, progress: Callable[[float], None]) -> Nested:
        parts = list(grid.parts())
        best: list[Pick] = []
        tallies = []
        for number, (steps, rest) in enumerate(parts):
            picks, part_tallies = self._run_part(
                self.data.through(steps), rest, within(progress, number, len(parts))
            )
            picks = [pick._replace(pipeline=pick.pipeline + number * len(rest)) for pick in picks]
            best = [
                min(pair, key=lambda p: p.loss) for pair in zip(best or picks, picks, strict=True)
            ]
            tallies.append(part_tallies)
        return Nested(best[:-1], best[-1], np.concatenate(tallies))

    def _run_part(
        self, data: Prepared, grid: Grid, progress: Callable[[float], None]
    ) -> tuple[list[Pick], Floats]:
        per_fold = 1 + INNER_FOLDS * self.chooses
        matrix = data.matrix(shared=len(self.folds) * per_fold >= 5)
        if not grid.stages:
            grid.models[0].share(matrix)

        def work(batch: slice) -> tuple[list[Pick], Floats]:
            outers = [self._outer(index) for index in range(batch.start, batch.stop)]
            inners = [self._inner(outer) if self.chooses else [] for outer in outers]
            splits = [
                split
                for outer, inner in zip(outers, inners, strict=True)
                for split in (*inner, outer)
                if len(split.test)
            ]
            found = held_out(grid.stages, grid.models, data, matrix, splits) if splits else []
            return self._judged(len(grid), outers, inners, map(self.finish, found))

        batches = row_blocks(len(self.folds) + 1, self._batch_size(grid, matrix.values, per_fold))
        at_once = _most_at_once(grid, matrix, len(self.folds[0].train))
        answers = run_folds(work, batches, progress, at_once)
        picks, tallies = zip(*answers, strict=True)
        return list(itertools.chain(*picks)), np.sum(tallies, axis=0)

    def _outer(self, index: int) -> Split:
        return self.folds[index] if index < len(self.folds) else self.served

    def _inner(self, outer: Split) -> list[Split]:
        """Where one group, such as a batch, is all there is to train on, its samples are dealt."""
        if splits := self.folds.inner(outer):
            return splits
        targets = self.data.targets
        samples = (
            targets.replicates() if targets.classes is None else sample_codes(self.data.spectra)
        )
        return inner_splits(samples, targets.strata, targets.seed, outer.train)

    def _judged(
        self, size: int, outers: list[Split], inners: list[list[Split]], found: Iterator[Floats]
    ) -> tuple[list[Pick], Floats]:
        targets = self.data.targets
        picks, outer_tallies = [], np.zeros((size, targets.n_outputs))
        for outer, inner in zip(outers, inners, strict=True):
            losses = np.zeros(size)
            if inner:
                tested = np.concatenate([each.test for each in inner])
                tallies = tally(
                    np.concatenate([next(found) for _ in inner], axis=1), targets, tested
                )
                losses = loss(tallies, targets.values[outer.train], targets.classes is not None)
            # Differences that are only rounding go to the earlier pipeline.
            losses = np.where(np.isnan(losses), np.inf, losses).round(10)
            chosen = int(np.argmax(losses <= losses.min() * (1 + self.tolerance)))
            outputs = next(found) if len(outer.test) else np.empty((size, 0, targets.n_outputs))
            outer_tallies += tally(outputs, targets, outer.test)
            picks.append(Pick(float(losses[chosen]), chosen, outputs[chosen].copy()))
        return picks, outer_tallies

    def _batch_size(self, grid: Grid, x: Floats, per_fold: int) -> int:
        """How many outer folds advance together."""
        if grid.stages or not grid.models[0].batches_splits:
            return 1
        n_rows, n_outputs = self.data.targets.values.shape
        per_split = n_rows * (n_outputs + 1) + 60 * min(x.shape[1], 1.5 * n_rows)
        per_outputs = len(grid) * n_outputs * n_rows * (1 if self.chooses else 1 / len(self.folds))
        return max(1, int(_BATCH_CELLS // (per_fold * per_split + per_outputs)))


def _most_at_once(grid: Grid, matrix: Matrix, n_trained: int) -> int:
    """As many folds as the working memory holds, beside the one kernel that the method needs."""
    stages, model, size = selection_first(grid.stages), grid.models[0], matrix.values.nbytes
    if stages:
        copies = 0.2 if isinstance(stages[0][0], FeatureStep) else 2.5
    else:
        copies = model.copies(matrix)
    kernel = getattr(model, "link", model).kernels * 8 * n_trained**2
    room = max(_WORKING_BYTES, 3 * size) + kernel
    return max(1, int(room / (copies * size + kernel + _FOLD_BYTES)))


def within(progress: Callable[[float], None], done: float, of: float) -> Callable[[float], None]:
    """Progress for one of `of` equal parts, after `done` others."""
    return lambda fraction: progress((done + fraction) / of)
