"""What a job asks to be learnt, checked and then validated."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldlight_core.analyses.job import Job, Submission
from foldlight_core.analyses.supervised.candidates import despiking, searched_model
from foldlight_core.analyses.supervised.recipe import Recipe, default_model, outline_after
from foldlight_core.analyses.supervised.references import with_references
from foldlight_core.analyses.supervised.search import RecipeAverage, search
from foldlight_core.analyses.supervised.study import Study
from foldlight_core.base.choices import Choice
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data import grouping
from foldlight_core.data.labels import label_text, name_codes
from foldlight_core.data.spectra import Outline, column_key
from foldlight_core.data.splits import Folds, Split
from foldlight_core.data.targets import Targets
from foldlight_core.learning.models.base import Model, Task
from foldlight_core.learning.validation.chain import Chained
from foldlight_core.learning.validation.held_out import Prepared, with_targets
from foldlight_core.learning.validation.nested import Engine, Finish, Grid, within
from foldlight_core.learning.validation.permutation import shuffled
from foldlight_core.learning.validation.scheme import FEWEST_GROUPS, Validation
from foldlight_core.steps.base import Step, Training
from foldlight_core.steps.pipeline import fit_steps

_SHARE_FOR_FOLDS = 0.95


@dataclass(frozen=True)
class Question:
    task: Task
    columns: Sequence[str]
    """The one column of classes, or the columns of quantities."""
    recipes: Sequence[Recipe]
    validation: Validation
    chain: bool | Sequence[str] = False
    finish: Finish = lambda outputs: outputs
    searches: bool = False
    """Whether the one recipe is only the start of a search."""

    @classmethod
    def of(
        cls,
        task: Task,
        columns: Sequence[str],
        steps: Sequence[Choice[Step]],
        model: Choice[Model] | None,
        validation: Validation,
        chain: bool | Sequence[str] = False,
    ) -> Self:
        """Without a model it searches, unless a chain ties the targets together."""
        searches = model is None and not chain
        model = searched_model(task, steps) if searches else model or default_model(task)
        return cls(task, columns, [Recipe.of(steps, model)], validation, chain, searches=searches)

    def check(self, submission: Submission[Outline]) -> Targets:
        """Refuse what the axes and metadata rule out."""
        submission, _ = with_references(submission, self.task, self.columns)
        for recipe in self.recipes:
            recipe.check(self.task, submission)
        outline = outline_after(self._common_steps(), submission)
        targets = self._targets(outline)
        self._chain_order()
        self._served(self.validation.split(outline, targets.groups, targets.strata), targets)
        return targets

    def study(self, job: Job) -> Study:
        excluded = job.inputs[0].exclude
        job, notes = with_references(job, self.task, self.columns)
        raw, common = job.selected(), self._common_steps()
        training = Training(references=job.datasets, seed=job.seed)
        fitted, spectra = fit_steps([each.candidates[0] for each in common], raw, training)
        named = replace(self._targets(spectra), seed=job.seed)
        group = "sample" if self.validation.group == "auto" else self.validation.group
        if by_subject := self._by_subject(spectra, named):
            group, named = by_subject
            notes.append(
                f"All samples of one {group!r} were held out together, since they share a target "
                'value. If they are independent, validate with "group": "sample".'
            )
        # A step may round two copies of a spectrum differently, so look before the steps.
        compared = raw if raw.n_spectra == spectra.n_spectra else spectra
        duplicates = grouping.duplicate_codes(compared.values)
        grids = [self._grid(recipe, len(common)) for recipe in self.recipes]
        given, first = spectra, self.recipes[0]
        own_steps = bool(first.steps)
        if self.searches and not own_steps:
            fitted, spectra = fit_steps(despiking(given), given, training)
            first = Recipe.of([Choice(candidates=(each.step,)) for each in fitted], first.model)

        def validated(targets: Targets, progress: Callable[[float], None]) -> Study:
            folds = self.validation.split(
                spectra, named.groups, targets.strata, job.seed, duplicates
            )
            targets = replace(targets, groups=folds.groups)
            data = Prepared(spectra, targets, with_targets(training, targets), fitted)
            served = self._served(folds, named)
            engine = Engine(data, folds, served, sum(map(len, grids)) > 1, self.finish)
            if self.searches:
                found = search(engine, first, grids[0], own_steps=own_steps, progress=progress)
                notes.extend(found.notes)
                return RecipeAverage(raw, given, engine, *found[:3], own_steps=own_steps)
            results = [
                engine.run(grid, within(progress, number, len(grids)))
                for number, grid in enumerate(grids)
            ]
            return Study(raw, given, engine, self.recipes, grids, results)

        rounds = (1 + self.validation.permutations) / _SHARE_FOR_FOLDS
        study = validated(named, within(job.progress, 0, rounds))
        rng = np.random.default_rng(job.seed)
        losses = [
            validated(shuffled(study.targets, rng), within(job.progress, 1 + number, rounds)).loss()
            for number in range(self.validation.permutations)
        ]
        job.notes.extend([*notes, *study.folds.notes, *self._cautions(spectra, study.targets)])
        return replace(
            study,
            shuffled_losses=np.array(losses),
            excluded=excluded,
            column=self.columns[0],
            group=group,
        )

    def _served(self, folds: Folds, targets: Targets) -> Split:
        """A given test set vouches for the very model that was trained without it."""
        if self.validation.test is None:
            return folds.everything
        _, kept = targets.take(folds[0].train).present()
        if unseen := [name for index, name in enumerate(targets.names) if index not in kept]:
            raise InputError(
                f"The class {listing(unseen)} is only in the test set, so it cannot be learnt. "
                "Leave it out with 'where', and use 'predict' to see it turned away."
            )
        return folds[0]._replace(test=folds.everything.test)

    def _common_steps(self) -> list[Choice[Step]]:
        """The leading steps that all pipelines share and that learn nothing: computed once."""
        common = []
        for first, *others in zip(*(recipe.steps for recipe in self.recipes), strict=False):
            if first.tuned or first.candidates[0].learns or any(each != first for each in others):
                break
            common.append(first)
        return common

    def _grid(self, recipe: Recipe, n_common: int) -> Grid:
        models, order = recipe.grid.models, self._chain_order()
        if order:
            models = [Chained(link=model, order=order) for model in models]
        return Grid(recipe.grid.stages[n_common:], models)

    def _chain_order(self) -> tuple[int, ...]:
        keys = [column_key(name) for name in self.columns]
        if isinstance(self.chain, bool):
            return tuple(range(len(keys))) if self.chain and len(keys) > 1 else ()
        if sorted(map(column_key, self.chain)) != sorted(keys):
            raise InputError(f"'chain' must name each of the targets {listing(self.columns)} once.")
        return tuple(keys.index(column_key(name)) for name in self.chain)

    def _targets(self, outline: Outline) -> Targets:
        if self.task == "classes":
            targets = Targets.of_classes(outline, self.columns[0])
        else:
            targets = Targets.of_quantities(outline, self.columns)
        groups = self.validation.groups(outline, targets.values, self.columns)
        targets = replace(targets, groups=groups)
        # A named group may be a batch or an instrument, and a class may well lie within one.
        if self.validation.group in ("auto", None) and (lone := _lone_classes(targets)):
            raise InputError(
                f"The class {listing(lone)} has only one sample, so it cannot be both learnt and "
                "tested. Add samples of it, or leave it out with 'where' or 'exclude'."
            )
        return targets

    def _by_subject(self, outline: Outline, targets: Targets) -> tuple[str, Targets] | None:
        """A column of patients or the like that joins samples, and the targets grouped by it.

        A model could score by recognising the patient, just as it could the sample.
        """
        if self.validation.column:
            return None
        for name in filter(grouping.names_subjects, self._coarser_ids(outline, targets)):
            groups = grouping.merged(targets.groups, name_codes(outline.column(name)))
            joined = replace(targets, groups=groups)
            if grouping.count(groups) >= FEWEST_GROUPS and not _lone_classes(joined):
                return name, joined
        return None

    def _coarser_ids(self, outline: Outline, targets: Targets) -> Iterator[str]:
        """The columns whose values each join several groups, and have one target value."""
        # Where no rows are grouped, such a column was refused already.
        if self.validation.group != "auto" or grouping.count(targets.groups) == outline.n_spectra:
            return
        ignored = [*self.columns, self.validation.column or ""]
        for name in grouping.replicate_ids(outline, targets.values, ignored):
            if len(grouping.straddling(name_codes(outline.column(name)), targets.groups)):
                yield name

    def _cautions(self, outline: Outline, targets: Targets) -> Iterator[str]:
        if lone := _lone_classes(targets):
            yield (
                f"The class {listing(lone)} lies within one group, so it was never trained on "
                "while it was tested, and all its held-out spectra count as wrong."
            )
        if targets.classes is not None:
            if "NA" in targets.names:
                yield "'NA' was learnt as a class. If it marks a missing label, use 'exclude'."
            written = sorted(
                set(map(label_text, outline.column(self.columns[0]).unique())), key=str
            )
            if others := [label for label in written if label not in targets.names]:
                yield f"Labels that differ only in capitals are one class: {listing(others)}."
        for name in self._coarser_ids(outline, targets):
            yield (
                f"Column {name!r} joins several samples that share a target value. If they are "
                f'not independent, the figures are too good: validate with "group": "{name}".'
            )


def _lone_classes(targets: Targets) -> list[str]:
    if targets.classes is None:
        return []
    counts = grouping.groups_by_class(targets.classes, targets.groups, targets.n_outputs)
    return [targets.names[index] for index in np.flatnonzero(counts == 1)]
