"""The outcome of validating one recipe or several, and the model that is then served."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from foldlight_core.analyses.supervised.recipe import Recipe
from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.data.rows import Conditions
from foldlight_core.data.spectra import Spectra
from foldlight_core.data.splits import Folds
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model
from foldlight_core.learning.serving.branch import Branch
from foldlight_core.learning.validation.held_out import Prepared, held_out, selection_first
from foldlight_core.learning.validation.nested import Engine, Grid, Nested, Pick, loss, tally
from foldlight_core.numerics.predictors.combined import AnyPredictor
from foldlight_core.steps.linear_map import LinearStep
from foldlight_core.steps.pipeline import FittedStep


class Trained(NamedTuple):
    """A pipeline fitted to all the rows that it may learn from."""

    physical: Prepared
    """Those rows while still spectra: before any standardising, selection or projection."""
    later_steps: Sequence[FittedStep]
    inputs: Floats
    model: Model
    predictor: AnyPredictor
    apparent: Floats
    """Its outputs on its own training rows."""
    branches: Sequence[Branch] = ()
    """Further recipes, whose outputs add to the predictor's."""


@dataclass(frozen=True, eq=False)
class Study:
    raw: Spectra
    given: Spectra
    """The spectra after the job's own leading steps, and before any that a search added."""
    engine: Engine
    recipes: Sequence[Recipe]
    grids: Sequence[Grid]
    results: Sequence[Nested]
    shuffled_losses: Floats = field(default_factory=lambda: np.empty(0))
    excluded: Conditions = field(default_factory=dict)
    """The job's own `exclude`."""
    column: str | None = None
    """The column of classes, or of the first quantity."""
    group: str | None = None
    """The column whose rows were held out together."""

    @property
    def targets(self) -> Targets:
        return self.engine.data.targets

    @property
    def folds(self) -> Folds:
        return self.engine.folds

    @cached_property
    def tested(self) -> Ints:
        """The position of each held-out prediction, by row; repeated hold-outs repeat rows."""
        return np.concatenate(self.folds.tests)[self._by_row]

    @cached_property
    def tested_targets(self) -> Targets:
        return self.targets.take(self.tested)

    @cached_property
    def _by_row(self) -> Ints:
        return np.argsort(np.concatenate(self.folds.tests), kind="stable")

    @cached_property
    def fold_of_tested(self) -> Ints:
        sizes = [len(test) for test in self.folds.tests]
        return np.repeat(np.arange(len(sizes)), sizes)[self._by_row]

    @cached_property
    def winners(self) -> Ints:
        """The recipe that each outer fold chose, then the one chosen to be served."""
        losses = [[pick.loss for pick in (*each.picks, each.final)] for each in self.results]
        return np.asarray(np.argmin(losses, axis=0))

    @property
    def winner(self) -> int:
        return int(self.winners[-1])

    @property
    def leading(self) -> list[int]:
        """The served recipe; or, of those that are averaged, the heaviest for each target."""
        return [self.winner]

    @property
    def members(self) -> list[int]:
        """The recipes in the served model."""
        return [self.winner]

    def picks(self, recipe: int | None = None) -> list[Pick]:
        """By fold: that recipe's pick or, without one, the pick among all recipes."""
        chosen = self.winners[:-1] if recipe is None else [recipe] * len(self.folds)
        return [self.results[each].picks[fold] for fold, each in enumerate(chosen)]

    def outputs(self, recipe: int | None = None) -> Floats:
        """Held-out outputs, in the order of `tested`."""
        return np.concatenate([pick.outputs for pick in self.picks(recipe)])[self._by_row]

    def loss(self, recipe: int | None = None) -> float:
        of_classes = self.targets.classes is not None
        return float(loss(self.tallies(recipe), self.tested_targets.values, of_classes)[0])

    def tallies(self, recipe: int | None = None) -> Floats:
        """(1, outputs), of the held-out outputs."""
        target = None if recipe is None else self.recipes[recipe].target
        targets = self.engine.data.of_target(target).targets
        return tally(self.outputs(recipe)[None], targets, self.tested)

    @cached_property
    def training_means(self) -> Floats:
        """For each held-out prediction, the mean of its fold's training targets."""
        means = np.array([self.targets.values[split.train].mean(axis=0) for split in self.folds])
        return np.asarray(means[self.fold_of_tested])

    def chosen(self, recipe: int) -> dict[str, Any]:
        return self.recipes[recipe].settings()[self.results[recipe].final.pipeline]

    def identities(self) -> pl.DataFrame:
        """`row`, `sample` and `fold` for each held-out prediction."""
        spectra = self.engine.data.spectra
        samples = pl.Series(spectra.samples, dtype=pl.String).gather(self.tested)
        rows = spectra.rows[self.tested]
        return pl.DataFrame({"row": rows, "sample": samples, "fold": self.fold_of_tested})

    def trained(self, recipe: int) -> Trained:
        steps, model = self.grids[recipe].pipeline(self.results[recipe].final.pipeline)
        early = list(itertools.takewhile(lambda step: not isinstance(step, LinearStep), steps))
        late = [each[0] for each in selection_first([[step] for step in steps[len(early) :]])]
        known = self.engine.data.take(self.engine.served.train)
        physical = known.of_target(self.recipes[recipe].target).through(early)
        data = physical.through(late)
        matrix = data.matrix(shared=True)
        predictor, outputs = model.served(matrix, data.targets)
        later_steps = data.fitted[len(physical.fitted) :]
        apparent = self.engine.finish(outputs)
        return Trained(physical, later_steps, matrix.values, model, predictor, apparent)

    def served(self) -> Trained:
        return self.trained(self.winner)

    def explained(self, served: Trained) -> Iterator[Trained]:
        """The `leading` recipes, trained."""
        yield served

    def recipe(self) -> dict[str, Any]:
        """The steps and model that are served."""
        return self.recipes[self.winner].spec(self.results[self.winner].final.pipeline)

    def outputs_by_row(self) -> Floats:
        """(rows, outputs), held out. A row that no fold tested gets them from the inner folds.

        It is NaN where there are none of those either.
        """
        outputs = np.full(self.targets.values.shape, np.nan)
        untested = np.setdiff1d(self.engine.served.train, self.tested)
        splits = self.folds.inner(self.engine.served) if len(untested) else []
        for recipe in self.leading if splits else ():
            steps, model = self.grids[recipe].pipeline(self.results[recipe].final.pipeline)
            ((fixed, rest),) = Grid([[step] for step in steps], [model]).parts()
            data = self.engine.data.of_target(self.recipes[recipe].target).through(fixed)
            found = held_out(rest.stages, rest.models, data, data.matrix(), splits)
            for split, each in zip(splits, found, strict=True):
                outputs[split.test, self.columns(recipe)] = self.engine.finish(each[0])
        outputs[self.tested] = self.outputs()
        return outputs

    def columns(self, recipe: int) -> slice:
        """The outputs that a recipe gives."""
        target = self.recipes[recipe].target
        return slice(None) if target is None else slice(target, target + 1)

    def target_of(self, recipe: int) -> str | None:
        """The name of the one quantity that a recipe gives; None for classes, or for several."""
        names = self.targets.names[self.columns(recipe)]
        return names[0] if len(names) == 1 else None
