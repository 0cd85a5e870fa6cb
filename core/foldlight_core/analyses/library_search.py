"""Turn reference spectra into a library that names new ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.axes import stretches
from foldlight_core.data.groups import Groups, row_table
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.data.splits import sample_rows
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.learning.serving.library import StoredLibrary
from foldlight_core.learning.serving.spectral import ExpectedSpectra
from foldlight_core.numerics.matching import (
    RIVALS,
    Singles,
    best_matches,
    close_rivals,
    derivative_window,
    fingerprints,
)
from foldlight_core.results.figures import Figure, Layer
from foldlight_core.results.overlay import overlay, sketch
from foldlight_core.results.panels import Panel, shown
from foldlight_core.results.result import Result

_LABEL_COLUMNS = ("label", "substance", "compound", "component", "name", "class", "sample")
_FEWEST_POINTS = 10
_MOST_CHECKED = 1000
_RIVALS_BELOW = 0.95
_SHIFT_IN_WINDOWS = 0.25
"""Stands for all that differs between two instruments: 8 cm⁻¹ on an axis 1,350 cm⁻¹ long."""
_PAIRS_DRAWN = 3


class _SelfSearch(NamedTuple):
    """Library spectra, each searched against the others. Scores are NaN where there is none."""

    entries: Ints
    rivals: Ints
    rival_scores: Floats
    """The best entry under another label, and its score."""
    clear: Mask
    """Whether that entry stands clear of the next ones."""
    own_scores: Floats
    """Of another spectrum with the same label."""


class LibrarySearch(Analysis):
    """Store reference spectra, one or more a substance, as a model that identifies new spectra."""

    analysis = "library_search"
    example: ClassVar[dict[str, Any]] = {"params": {"label": "substance"}}

    label: str | None = None
    """The column that names the substances. By default the first of `label`, `substance`,
    `compound`, `component`, `name`, `class` and `sample` that the dataset has."""
    matches: int = Field(5, ge=1, le=50)
    """How many substances each prediction lists."""
    min_score: float | None = Field(None, gt=0, le=1)
    """The score that a match must reach. By default it is set on the library itself."""

    def check(self, submission: Submission[Outline]) -> None:
        outline = submission.outlined()
        self._labels(outline)
        longest = max(each.stop - each.start for each in stretches(outline.axis))
        if longest < (needed := max(_FEWEST_POINTS, derivative_window(outline.n_points))):
            raise InputError(
                f"A search needs {needed} points in one unbroken range; there are {longest}."
            )

    def run(self, job: Job) -> Result:
        steps, spectra = job.fitted()
        axis, column = spectra.axis, self._labels(spectra)
        prints = fingerprints(spectra.complete("a library"), axis.values, stretches(axis))
        kept = _with_bands(spectra, prints, job.notes)
        substances = Groups.of(column.gather(kept))
        order = np.argsort(substances.codes, kind="stable")
        kept, labels = kept[order], substances.codes[order]
        library = prints.astype(np.float32)[kept]
        job.progress(0.5)

        checked = _search_itself(library, labels, sample_rows(len(kept), _MOST_CHECKED, job.seed))
        tried = spectra.take(kept[checked.entries])
        rival_scores = np.sort(checked.rival_scores[np.isfinite(checked.rival_scores)])
        raw = job.selected()
        # Raman intensities have no absolute scale, so counts and arbitrary units are alike.
        stated = replace(raw, y_unit=None) if raw.technique == "raman" and not steps else raw
        expects, steps = ExpectedSpectra.past_crops(stated, steps)
        model = StoredLibrary(
            expects=expects,
            steps=steps,
            names=substances.names,
            labels=labels,
            rows=spectra.rows[kept],
            fingerprints=library,
            sketches=sketch(spectra.values, axis)[kept],
            min_score=self.min_score or _limit(tried, library[checked.entries], checked),
            rival_scores=rival_scores,
            n_matches=self.matches,
        )
        table, summary = _table(model, checked, tried), _summary(model, checked, column.name)
        if len(tried) < len(kept):
            job.notes.append(f"The library was checked on a random {len(tried):,} of its spectra.")
        card = {"inputs": expects.describe(), "validation": summary}
        return Result(
            verdict=_verdict(summary),
            summary=summary,
            tables={"library": table},
            model=Artifact.of(model, card, raw[:2]),
            **shown([_scores_panel(model, table), *_closest_pairs(model, checked, tried)]),
        )

    def _labels(self, outline: Outline) -> pl.Series:
        usual = (name for name in _LABEL_COLUMNS if outline.find_column(name) is not None)
        name = self.label or next(usual, None)
        if name is None:
            raise InputError(
                "Name the column that holds the substances in 'label'; "
                f"the dataset has {listing(outline.meta.columns)}."
            )
        return outline.filled_column(name)


def _with_bands(spectra: Spectra, prints: Floats, notes: list[str]) -> Ints:
    banded = prints.any(axis=1)
    if not banded.any():
        raise InputError("No spectrum shows any bands, so there is nothing to match.")
    if not banded.all():
        names = listing(spectra.take(np.flatnonzero(~banded)).samples)
        notes.append(f"Spectra that show no bands were left out: {names}.")
    return np.flatnonzero(banded)


def _search_itself(library: Singles, labels: Ints, entries: Ints) -> _SelfSearch:
    queries = library[entries].astype(np.float64)
    rivals, rival_scores = np.zeros(len(entries), np.int64), np.full(len(entries), np.nan)
    clear = np.zeros(len(entries), bool)
    if labels[-1] > 0:
        found, scores = best_matches(queries, library, labels, 2 + RIVALS)
        # Its own label comes first, unless another has the very same spectrum.
        others = np.argsort(labels[found] == labels[entries, None], axis=1, kind="stable")[:, :-1]
        found, scores = np.take_along_axis(found, others, 1), np.take_along_axis(scores, others, 1)
        rivals, rival_scores = found[:, 0], scores[:, 0]
        clear = np.asarray(~close_rivals(library, found, scores).any(axis=1))
    own_scores = np.full(len(entries), np.nan)
    for index, entry in enumerate(entries.tolist()):
        start, stop = np.searchsorted(labels, [labels[entry], labels[entry] + 1])
        if stop - start > 1:
            cosines = library[start:stop] @ library[entry]
            own_scores[index] = min(np.delete(cosines, entry - start).max(), 1)
    return _SelfSearch(entries, rivals, rival_scores, clear, own_scores)


def _limit(spectra: Spectra, prints: Singles, checked: _SelfSearch) -> float:
    """Midway between what a wrong substance scores and what the right one must be allowed.

    The second is a library spectrum's score against itself, shifted a little, so it is high where
    bands are broad. Where substances are so alike that wrong ones pass it, it is the limit,
    unless repeats in the library show that right ones score higher than wrong ones do.
    """
    axis = spectra.axis
    shift = max(round(_SHIFT_IN_WINDOWS * derivative_window(len(axis))), 1)
    shifted = np.concatenate(
        [np.maximum(np.arange(own.start, own.stop) - shift, own.start) for own in stretches(axis)]
    )
    moved = fingerprints(spectra.values[:, shifted], axis.values, stretches(axis))
    right = float(np.median(np.vecdot(moved, prints)))
    rivals, own = (each[np.isfinite(each)] for each in (checked.rival_scores, checked.own_scores))
    wrong = float(np.quantile(rivals, _RIVALS_BELOW)) if len(rivals) else right
    if 2 * len(own) > len(checked.entries) and np.quantile(own, 1 - _RIVALS_BELOW) > wrong:
        right = max(right, wrong)
    return min(right, (right + wrong) / 2)


def _table(model: StoredLibrary, checked: _SelfSearch, tried: Spectra) -> pl.DataFrame:
    names = pl.Series(model.names)
    table = row_table(tried).with_columns(
        label=names.gather(model.labels[checked.entries]),
        own_score=pl.Series(checked.own_scores, nan_to_null=True),
        nearest_other=names.gather(model.labels[checked.rivals]) if len(names) > 1 else None,
        other_score=pl.Series(checked.rival_scores, nan_to_null=True),
    )
    return table.sort("row")


def _summary(model: StoredLibrary, checked: _SelfSearch, column: str) -> dict[str, Any]:
    repeated = np.isfinite(checked.own_scores)
    right = (checked.own_scores >= model.min_score) & ~(checked.rival_scores >= checked.own_scores)
    mistaken = (checked.rival_scores >= model.min_score) & checked.clear
    return {
        "label": column,
        "n_substances": len(model.names),
        "n_spectra": len(model.labels),
        "min_score": model.min_score,
        "false_match_rate": float(mistaken.mean()) if len(model.rival_scores) else None,
        "accuracy": float(right[repeated].mean()) if repeated.any() else None,
    }


def _verdict(summary: dict[str, Any]) -> str:
    substances = "one substance" if (n := summary["n_substances"]) == 1 else f"{n:,} substances"
    verdict = (
        f"The library holds {substances}, named by {summary['label']!r}. "
        f"A match must score {summary['min_score']:.3f}."
    )
    if summary["accuracy"] is not None:
        verdict += (
            f" Where a substance has several spectra, {100 * summary['accuracy']:.0f} % of them "
            "get the right label when left out."
        )
    if rate := summary["false_match_rate"]:
        verdict += (
            f" {100 * rate:.3g} % of its spectra would be taken for another substance if their own "
            "were missing, so a close relative of an entry can pass for that entry."
        )
    return verdict


def _scores_panel(model: StoredLibrary, table: pl.DataFrame) -> Panel:
    limit = pl.DataFrame({"row": table["row"].gather([0, -1]), "score": [model.min_score] * 2})
    kinds = {"other_score": "Another substance", "own_score": "The same substance"}
    layers = [
        Layer(mark="points", table="library", x="row", y=column, name=name, text="label")
        for column, name in kinds.items()
        if table[column].count()
    ]
    figure = Figure(
        title="Each library spectrum's best score against the others",
        x_label="Row",
        y_label="Score",
        layers=[*layers, Layer(mark="dashed", table="limit", x="row", y="score", name="Limit")],
    )
    return Panel(figure, {"limit": limit})


def _closest_pairs(model: StoredLibrary, checked: _SelfSearch, tried: Spectra) -> Iterator[Panel]:
    """The substances that are most easily confused, each pair once."""
    drawn: list[set[int]] = []
    for index in np.argsort(-checked.rival_scores, kind="stable")[: len(model.rival_scores)]:
        own, rival = model.labels[[checked.entries[index], checked.rivals[index]]].tolist()
        if {own, rival} not in drawn and len(drawn) < _PAIRS_DRAWN:
            drawn.append({own, rival})
            title = f"A close pair: {model.names[own]} and {model.names[rival]}"
            best = checked.rivals[[index]], checked.rival_scores[[index]]
            yield overlay(f"pair_{len(drawn)}", title, tried[int(index)], model, *best)
