"""Name the training rows that are probably wrong. None is dropped."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import polars as pl

from foldlight_core.analyses.supervised.report import Report
from foldlight_core.analyses.supervised.study import Study, Trained
from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import listing
from foldlight_core.data.rows import Between, row_key
from foldlight_core.data.splits import meanwhile
from foldlight_core.learning.validation.outliers import (
    discriminant_scores,
    wild_spectra,
    wild_targets,
    wrong_labels,
)
from foldlight_core.numerics.predictors.linear import LinearPredictor
from foldlight_core.results.panels import axis_table

_MOST_TOLD, _MOST_LISTED = 3, 30
_RARE = 0.02
"""Small spikes in a greater share of the spectra come with the instrument."""


@contextmanager
def adding_suspects(report: Report, study: Study, trained: Trained) -> Iterator[None]:
    """Looks for them while the block runs, and adds them to the report after it."""
    part = Report()
    with meanwhile(partial(_add_suspects, part, study, trained)) as finish:
        yield
        finish()
    report.sentences += part.sentences
    report.notes += part.notes
    report.summary |= part.summary
    report.tables |= part.tables


def _add_suspects(report: Report, study: Study, trained: Trained) -> None:
    spectra, classes = study.given, study.targets.classes
    of_targets = _of_quantities(study) if classes is None else _of_labels(study, trained, classes)
    # A bad spectrum also explains a bad prediction, so its reason comes last, and stands.
    reasons = dict([*of_targets, *_of_spectra(report, study)])
    places = sorted(reasons)
    samples = spectra.take(np.array(places, np.int64)).samples
    columns = [spectra.rows[places], samples, [reasons[place] for place in places]]
    schema = {"row": pl.Int64, "sample": pl.String, "reason": pl.String}
    report.tables["suspects"] = table = pl.DataFrame(columns, schema, orient="col")
    if table.is_empty():
        return
    # A row that was merged from several stands for its whole sample.
    merged = len(spectra) < len(study.raw) and study.raw.find_column("sample") is not None
    by_sample = merged and set(samples) <= set(study.raw.samples)
    key, values = ("sample", samples) if by_sample else (row_key(study.raw), table["row"].to_list())
    exclude = {
        name: each.model_dump(exclude_none=True) if isinstance(each, Between) else each
        for name, each in study.excluded.items()
    }
    earlier = exclude.get(key, [])
    if isinstance(earlier, dict):
        key, earlier = "#row", []
        values = table["row"].to_list()
    exclude[key] = [*earlier, *values]
    report.summary["exclude"] = exclude

    told = [
        f"Row {row} ({sample}): {reason}." if sample != f"row {row}" else f"Row {row}: {reason}."
        for row, sample, reason in table.head(_MOST_TOLD).rows()
    ]
    many = len(table) > 1
    given = f'"exclude": {json.dumps(exclude, ensure_ascii=False)}'
    report.sentences += [
        f"{len(table)} rows look wrong, and were kept."
        if many
        else "One row looks wrong, and was kept.",
        *told,
        f"To leave {'them' if many else 'it'} out, run again with "
        + (f"{given}." if len(table) <= _MOST_LISTED else "the summary's 'exclude'."),
    ]


def _of_labels(study: Study, trained: Trained, classes: Ints) -> Iterator[tuple[int, str]]:
    targets, scores = study.targets, study.outputs_by_row()
    rows = wrong_labels(scores, classes)
    # Votes do not tell a narrow miss from a clear one, so a discriminant has to agree.
    if len(rows) and not isinstance(trained.predictor, LinearPredictor):
        second = discriminant_scores(_filled(study.engine.data.spectra.values), targets)
        rows = np.intersect1d(rows, wrong_labels(second, classes))
    for row in rows.tolist():
        own, rival = targets.names[classes[row]], targets.names[scores[row].argmax()]
        yield row, f"it is labelled {own!r}, but its spectrum is typical of {rival!r}"


def _of_quantities(study: Study) -> Iterator[tuple[int, str]]:
    targets, outputs = study.targets, study.outputs_by_row()
    wild = wild_targets(outputs, targets)
    for row in np.flatnonzero(wild.any(axis=1)).tolist():
        each = (
            f"{targets.names[at]} is {targets.values[row, at]:g}, but its spectrum gives "
            f"{outputs[row, at]:.3g}"
            for at in np.flatnonzero(wild[row])
        )
        yield row, "; ".join(each)


def _of_spectra(report: Report, study: Study) -> Iterator[tuple[int, str]]:
    spectra = study.given
    found = list(wild_spectra(_filled(spectra.values), study.targets))
    small = [row for row, fault, _ in found if fault == "small spike"]
    if len(small) > max(2, _RARE * len(spectra)):
        report.notes.append(
            f"{len(small)} spectra have small spikes, too many to leave out: rows "
            f"{listing(spectra.rows[small])}. The step 'despike' removes spikes up to its 'width'."
        )
        found = [each for each in found if each[1] != "small spike"]
    for row, fault, point in found:
        if fault in ("spike", "small spike"):
            place = ", ".join(f"{each:.5g}" for each in axis_table(spectra).row(point))
            yield row, f"its spectrum has a spike at {place}"
        elif fault == "size":
            yield row, "its spectrum is far weaker or stronger than the others"
        else:
            yield row, "its spectrum is unlike the others"


def _filled(values: Floats) -> Floats:
    """A step that comes later may yet crop missing readings away."""
    return np.nan_to_num(values) if np.isnan(values.max()) else values
