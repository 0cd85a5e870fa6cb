"""The `validation` parameter: how rows are held out, and the rules that keep it from leaking."""

from collections.abc import Collection
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import InputError, LimitError, listing
from foldlight_core.base.params import Params
from foldlight_core.data import grouping
from foldlight_core.data.labels import Scalar, name_codes
from foldlight_core.data.rows import matching
from foldlight_core.data.spectra import Outline
from foldlight_core.data.splits import Folds, dealt_groups, fold_numbers

MAX_FOLDS = 5000
FEWEST_GROUPS = 3
"""With a named `group`, two will do: one batch can be tested on the other."""
_OWN_FIELDS = {"kfold": ["folds"], "holdout": ["fraction", "repeats"], "column": ["column", "test"]}


class Validation(Params):
    """How spectra are held out to test a model. No split parts a group."""

    kind: Literal["kfold", "leave_one_out", "holdout", "column"] = "kfold"
    """`leave_one_out` leaves out one group at a time; `column` takes the folds from a column."""
    group: str | None = "auto"
    """The column whose rows are held out together. Null says that all rows are independent.

    `auto` keeps each `sample` together, and also the samples of a patient, donor or animal that has
    one target value. Exact duplicates stay together too, unless this is null.
    """
    folds: int = Field(10, ge=2, le=MAX_FOLDS)
    """For `kfold`; at most one fold a group is made."""
    fraction: float = Field(0.2, gt=0, lt=1)
    """For `holdout`: the share of the groups to test on."""
    repeats: int = Field(1, ge=1, le=200)
    """For `holdout`."""
    column: str | None = None
    """For `column`: the column that holds the folds."""
    test: Scalar = None
    """For `column`: the value that marks the one test set."""
    permutations: int = Field(0, ge=0, le=2000)
    """Repeats the whole validation so often with the targets shuffled by group, for a p-value."""

    @model_validator(mode="after")
    def _fields_fit_the_kind(self) -> Self:
        for kind, names in _OWN_FIELDS.items():
            for name in names:
                if (
                    kind != self.kind
                    and getattr(self, name) != type(self).model_fields[name].default
                ):
                    raise ValueError(f"{name!r} goes with the kind {kind!r}, not {self.kind!r}")
        if self.kind == "column" and self.column is None:
            raise ValueError("the kind 'column' needs 'column', the column that holds the folds")
        return self

    def groups(
        self, outline: Outline, targets: Floats | None = None, ignored: Collection[str] = ()
    ) -> Ints:
        """Each row's group by the metadata; refuses a grouping that is in doubt.

        With `targets` (rows, outputs), looks for replicate ids outside the `ignored` columns.
        """
        if self.group is None:
            return np.arange(outline.n_spectra)
        if self.group != "auto":
            return name_codes(outline.filled_column(self.group))
        groups = grouping.sample_codes(outline)
        if targets is not None and grouping.count(groups) == len(groups):
            skipped = [*ignored, self.column or ""]
            if suspects := list(grouping.replicate_ids(outline, targets, skipped)):
                raise InputError(
                    f"The values of {listing(suspects)} repeat, each with one target value, so "
                    "those rows look like replicates, which must not be split between training "
                    f'and testing. Name their column in validation, as "group": "{suspects[0]}", '
                    'or say "group": null if the rows are independent.'
                )
        return groups

    def split(
        self,
        outline: Outline,
        groups: Ints,
        strata: Floats | Ints | None = None,
        seed: int = 0,
        duplicates: Ints | None = None,
    ) -> Folds:
        """The outer folds. `duplicates`, from `duplicate_codes`, are unknown at submission."""
        named = groups = grouping.renumbered(groups)
        notes = []
        if duplicates is not None and self.group is not None:
            groups = grouping.merged(named, duplicates)
            if grouping.count(groups) < grouping.count(named):
                copies = len(duplicates) - grouping.count(duplicates)
                notes.append(
                    f"Exact duplicates of other spectra: {copies}. None was trained on while its "
                    "twin was tested."
                )
        n_groups = grouping.count(groups)
        if n_groups < (FEWEST_GROUPS if self.group in ("auto", None) else 2):
            raise InputError(
                f"Validation needs more independent samples than {n_groups}. Spectra of one "
                "sample or group, and exact duplicates, count as one."
            )
        if self.kind == "kfold" and n_groups < self.folds:
            notes.append(f"There are only {n_groups} groups, so each is a fold.")
        tests = self._given(outline, named) if self.column else self._drawn(groups, strata, seed)
        leaks = self._leaks(outline, tests, duplicates)
        folds = Folds(tests, groups, strata, seed, (*notes, *leaks), bool(leaks))
        for index in {0, int(np.argmax([len(test) for test in tests]))}:
            if len(folds[index].train) < 2:
                raise InputError("A fold leaves fewer than two spectra to train on.")
        return folds

    def _drawn(self, groups: Ints, strata: Floats | Ints | None, seed: int) -> list[Ints]:
        if self.kind == "leave_one_out":
            return _rows_by_fold(groups)
        if self.kind == "kfold":
            return _rows_by_fold(fold_numbers(groups, self.folds, strata, seed))
        rng = np.random.default_rng(seed)
        n_groups = grouping.count(groups)
        size = min(max(round(self.fraction * n_groups), 1), n_groups - 1)
        tests = []
        for _ in range(self.repeats):
            # One group from each stretch of the sorted groups keeps the strata's shares.
            edges = np.arange(size + 1) * n_groups // size
            chosen = dealt_groups(groups, strata, rng)[rng.integers(edges[:-1], edges[1:])]
            tests.append(np.flatnonzero(np.isin(groups, chosen)))
        return tests

    def given_folds(self, outline: Outline) -> Ints:
        """Each row's fold by `column`, however it was capitalised; with `test`, 1 for that set."""
        name = str(self.column)
        if self.test is None:
            return name_codes(outline.filled_column(name))
        return matching(outline, name, [self.test]).astype(np.int64)

    def _given(self, outline: Outline, groups: Ints) -> list[Ints]:
        name, folds = str(self.column), self.given_folds(outline)
        if grouping.count(folds) < 2:
            values = listing(outline.column(name).unique(maintain_order=True))
            wanted = "two folds" if self.test is None else f"{self.test!r} and another value"
            raise InputError(f"Column {name!r} must hold {wanted}; it has {values}.")
        for row in grouping.straddling(groups, folds)[:1].tolist():
            group = "sample" if self.group == "auto" else str(self.group)
            raise InputError(
                f"Column {name!r} puts spectra of {group} {outline.column(group)[row]!r} in "
                'different folds, which leaks. Mend the folds, or say "group": null to use them '
                "as they are."
            )
        return _rows_by_fold(folds) if self.test is None else [np.flatnonzero(folds)]

    def _leaks(self, outline: Outline, tests: list[Ints], duplicates: Ints | None) -> list[str]:
        """Notes on the replicates that the user's own choice of group has parted."""
        kinds = {}
        if self.group != "auto":
            kinds["Spectra of one sample"] = grouping.sample_codes(outline)
        if self.group is None and duplicates is not None:
            kinds["Exact duplicates"] = duplicates
        last_fold = np.full(outline.n_spectra, -1)
        for fold, test in enumerate(tests):
            last_fold[test] = fold
        return [
            f"{kind} are on both sides of a split. That leaks, so the figures may be far too good."
            for kind, codes in kinds.items()
            if len(grouping.straddling(codes, last_fold))
        ]


def _rows_by_fold(folds: Ints) -> list[Ints]:
    sizes = np.bincount(folds)
    if len(sizes) > MAX_FOLDS:
        raise LimitError(f"That makes {len(sizes)} folds; the limit is {MAX_FOLDS}. Use 'kfold'.")
    return np.split(np.argsort(folds, kind="stable"), np.cumsum(sizes)[:-1])
