"""Rows without a usable reference value take no part in a job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from foldlight_core.analyses.job import Submission
from foldlight_core.base.arrays import Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.labels import blanks, label_keys, label_numbers
from foldlight_core.data.spectra import Outline
from foldlight_core.learning.models.base import Task

_Submission = TypeVar("_Submission", bound=Submission[Outline])
_KEPT_ROWS = ""
"""No dataset has this id."""
_NO_LABEL = ["n/a", "#n/a", "<na>", "?"]
"""What programs and people write for a missing label. `NA` may also be a protein or an ion."""


def with_references(
    submission: _Submission, task: Task, columns: Sequence[str]
) -> tuple[_Submission, list[str]]:
    """The submission without rows whose target is blank or no number, as `<7` is; and notes."""
    outline, notes = submission.selected(), []
    lacking = np.zeros(outline.n_spectra, bool)
    for column in map(outline.find_column, columns):
        if column is None:
            continue  # A step may add it.
        own = _unlabelled(column) if task == "classes" else _not_numbers(outline, column)
        if own.any():
            rows = outline.take(np.flatnonzero(own))
            found = (each or "blank" for each in column.filter(own).cast(pl.String))
            notes.append(
                f"Rows left out for having no value of {column.name!r}: {own.sum()}. They are "
                f"{listing(rows.samples)}, with {listing(dict.fromkeys(found))}."
            )
        lacking |= own
    if not lacking.any():
        return submission, notes
    if lacking.all():
        raise InputError(f"No row has a value for {listing(columns)}.")
    source, *others = submission.inputs
    kept = source.model_copy(update={"dataset": _KEPT_ROWS, "where": {}, "exclude": {}})
    datasets = {**submission.datasets, _KEPT_ROWS: outline.take(np.flatnonzero(~lacking))}
    return replace(submission, inputs=[kept, *others], datasets=datasets), notes


def _unlabelled(column: pl.Series) -> Mask:
    return (blanks(column) | label_keys(column).is_in(_NO_LABEL).fill_null(False)).to_numpy()


def _not_numbers(outline: Outline, column: pl.Series) -> Mask:
    """Refuses a column that is mostly words, or numbers with a unit: it is no quantity as it is."""
    lacking = ~np.isfinite(label_numbers(column))
    bounds = column.cast(pl.String).str.contains(r"^\s*[<>≤≥]").fill_null(False).to_numpy()
    words = lacking & ~bounds & ~blanks(column).to_numpy()
    if words.sum() > (~lacking).sum():
        outline.take(np.flatnonzero(words)).numbers(column.name)
    return np.asarray(lacking)
