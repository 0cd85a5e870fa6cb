"""How far, and where, a sample's structure changes over a condition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.analyses.structural_change import embedding
from foldlight_core.analyses.structural_change.curves import Course
from foldlight_core.analyses.structural_change.joining import Join, technique_names
from foldlight_core.analyses.structural_change.verdict import Verdict
from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.groups import Groups
from foldlight_core.data.labels import Scalar, label_key
from foldlight_core.data.rows import matching
from foldlight_core.data.spectra import Outline
from foldlight_core.numerics.transition import MIN_CONDITIONS, transition_table
from foldlight_core.results.panels import Panel, shown
from foldlight_core.results.result import Result
from foldlight_core.results.scores import scores_panel
from foldlight_core.results.trends import (
    condition_text,
    condition_units,
    curve_panel,
    embedding_panels,
)


class StructuralChange(Analysis):
    """Follow one or several techniques over a condition, and find where the structure changes."""

    analysis = "structural_change"
    takes_extra_inputs = True
    example: ClassVar[dict[str, Any]] = {
        "params": {"over": "temperature", "series": "system", "reference": "free"}
    }

    over: str = "temperature"
    """The column of the condition: temperature, pH, time or any number."""
    series: str | None = None
    """The column that tells samples apart. Without it, all spectra are one series."""
    reference: Scalar = None
    """The series whose last distance counts as 1. By default, the one that ends furthest."""
    start: Literal["lowest", "highest"] = "lowest"
    """The condition that distances are measured from."""
    round_to: float | None = Field(None, ge=1e-12, le=1e12)
    """Rounds conditions to a multiple of this, so that 22.03 in one technique meets 21.98."""
    min_height: float = Field(0.15, ge=0, le=1)
    """The least step that counts as a transition, as a share of its series' largest distance."""
    embed: bool = True
    """Whether to run t-SNE, which takes most of the time."""
    perplexity: float | None = Field(None, ge=1, le=200)
    """For t-SNE. By default, the one from 5 upward with the best silhouette."""

    def check(self, submission: Submission[Outline]) -> None:
        self._join([submission.outlined(index) for index in range(len(submission.inputs))])

    def _join(self, outlines: Sequence[Outline]) -> Join:
        join = Join.of(outlines, self.over, self.series, self.round_to)
        self._named_reference(outlines[0], list(join.series))
        if self.embed and self.perplexity and self.perplexity >= len(join.keys):
            raise InputError(f"perplexity must be less than the {len(join.keys)} conditions.")
        return join

    def _named_reference(self, outline: Outline, names: list[str]) -> str | None:
        if self.reference is None:
            return None
        if self.series is None:
            raise InputError("'reference' names a series, so 'series' must name their column.")
        labels = Groups.series(outline, self.series).labels
        meant = labels.filter(matching(outline, self.series, [self.reference])).head(1)
        wanted = {label_key(self.reference), *map(label_key, meant)}
        for name in names:
            if label_key(name) in wanted:
                return name
        raise InputError(f"No series {self.reference!r}; the series are {listing(names)}.")

    def run(self, job: Job) -> Result:
        techniques = [job.prepared(index) for index in range(len(job.inputs))]
        join = self._join(techniques)
        job.notes.extend(join.notes)
        keys = pl.DataFrame(join.keys, schema={"series": pl.String, "at": float}, orient="row")
        course = Course(join.series, keys["at"].to_numpy(), self.start == "highest")
        matrices = {}
        for name, spectra, matrix in zip(
            technique_names(techniques), techniques, join.matrices(techniques), strict=True
        ):
            lost = course.saturated(matrix)
            matrices[name] = matrix[:, ~lost] if lost.any() else matrix
            if lost.any():
                at = np.resize(spectra.axes[-1].values, spectra.n_points)[lost]
                job.notes.append(
                    f"In {name}, {len(at)} points from {at.min():g} to {at.max():g} hold little "
                    "but noise, as where a detector saturates, and were left out."
                )
        parts = list(matrices.values())
        vectors = np.hstack(parts) if len(parts) > 1 else parts[0]

        curve = course.distances(vectors, "wasserstein")
        reference = self._named_reference(techniques[0], list(course.series)) or max(
            course.series, key=lambda name: curve[course.last(name)]
        )
        distances, transitions = self._measured(course, keys, curve, reference)
        distances = distances.with_columns(
            pl.Series(metric, course.distances(vectors, metric))
            for metric in ("euclidean", "manhattan", "cosine")
        )
        job.progress(0.1)

        own = {
            name: self._measured(course, keys, course.distances(matrix, "wasserstein"), reference)
            if len(matrices) > 1
            else (distances.drop("euclidean", "manhattan", "cosine"), transitions)
            for name, matrix in matrices.items()
        }
        shares = course.weight_shares(vectors, [matrix.shape[1] for matrix in parts])
        tables = {"transitions": transitions, "distances": distances, **_by_technique(own, shares)}
        panels = [self._curve_panel("distance_plot", "Distance from the start", distances)]
        if len(own) > 1:
            panels += [
                self._curve_panel(f"technique_plot_{index}", f"By {name} alone", own[name][0])
                for index, name in enumerate(own, 1)
            ]
        job.notes.extend(_remarks(course, curve, reference, list(own), shares))
        job.progress(0.2)
        verdict = Verdict(course, vectors, self.over, named=self.series is not None)

        summary = {"reference": reference, "series": len(course.series), "points": vectors.shape[1]}
        summary |= dict.fromkeys(("perplexity", "clusters", "silhouette"))
        units = condition_units(self.over)
        result = Result(
            verdict=verdict.text(transitions, curve, reference),
            summary=summary,
            tables=tables,
            units=units,
            **shown(panels),
        )
        return self._embedded(result, vectors, keys, job) if self.embed else result

    def _measured(
        self, course: Course, keys: pl.DataFrame, curve: Floats, reference: str
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A curve's table, and that of its transitions."""
        found = course.transitions(curve, self.min_height)
        fitted = np.full(len(curve), np.nan)
        for rows, each in zip(course.series.values(), found, strict=True):
            fitted[rows] = each[0].fitted if each else np.nan
        normalized = course.normalized(curve, reference)
        distances = keys.with_columns(
            wasserstein=pl.Series(curve),
            normalized=pl.Series(normalized),
            fitted=pl.Series(fitted),
        )
        series = pl.DataFrame({"series": list(course.series)})
        transitions = series.hstack(transition_table(found, "transition")).with_columns(
            final=pl.Series(normalized[[course.last(name) for name in course.series]]),
            conditions=pl.Series([rows.stop - rows.start for rows in course.series.values()]),
        )
        return distances.fill_nan(None), transitions.fill_nan(None)

    def _curve_panel(self, name: str, title: str, distances: pl.DataFrame) -> Panel:
        if distances["normalized"].has_nulls():
            curves = distances.with_columns(y="wasserstein")
            return curve_panel(name, title, curves, self.over, "Wasserstein distance (points)")
        scale = pl.col("normalized").max() / pl.col("wasserstein").max()
        curves = distances.with_columns(y="normalized", fitted=pl.col("fitted") * scale)
        return curve_panel(name, title, curves, self.over, "Wasserstein distance (reference = 1)")

    def _embedded(self, result: Result, vectors: Floats, keys: pl.DataFrame, job: Job) -> Result:
        found = embedding.embed(
            vectors, self.perplexity, job.seed, lambda done: job.progress(0.2 + 0.8 * done)
        )
        if found is None:
            note = f"t-SNE needs at least {embedding.FEWEST_ROWS} conditions that differ."
            return replace(result, notes=[note])
        if len(found.rows) < len(vectors):
            job.notes.append(f"t-SNE and PCA show a random {len(found.rows)} of the conditions.")
        keys = keys[found.rows]
        several = keys["series"].n_unique() > 1
        names = [condition_text(self.over, at) for at in keys["at"]]
        if several:
            names = [f"{series}, {at}" for series, at in zip(keys["series"], names, strict=True)]
        places = pl.DataFrame(np.c_[found.points, found.scores], ["tsne1", "tsne2", "pc1", "pc2"])
        table = keys.hstack(places).with_columns(
            cluster=pl.Series(found.clusters), name=pl.Series(names)
        )
        title, series = "PCA of the standardised spectra", Groups.of(keys["series"])
        beside = scores_panel("score_plot", title, found.components, found.scores, names, series)
        drawn = shown(
            [*embedding_panels(self.over, several), beside], embedding_search=found.search
        )
        return replace(
            result,
            summary={
                **result.summary,
                "perplexity": found.perplexity,
                "clusters": int(found.clusters.max()) + 1,
                "silhouette": found.silhouette,
            },
            tables={**result.tables, "embedding": table},
            linked_tables={**result.linked_tables, **drawn["linked_tables"]},
            figures=[*result.figures, *drawn["figures"]],
        )


def _by_technique(
    own: dict[str, tuple[pl.DataFrame, pl.DataFrame]], shares: Floats
) -> dict[str, pl.DataFrame]:
    curves, findings = [], []
    for (name, (distances, transitions)), share in zip(own.items(), shares.T, strict=True):
        technique = pl.lit(name).alias("technique")
        curves.append(distances.select(technique, pl.all()))
        findings.append(transitions.select(technique, pl.all(), weight_share=pl.Series(share)))
    return {"techniques": pl.concat(findings), "technique_distances": pl.concat(curves)}


def _remarks(
    course: Course, curve: Floats, reference: str, techniques: list[str], shares: Floats
) -> list[str]:
    notes = []
    if not curve[course.last(reference)]:
        notes.append(f"{reference!r} ends where it started, so nothing is normalised to it.")
    short = [name for name, rows in course.series.items() if len(curve[rows]) < MIN_CONDITIONS]
    if short:
        notes.append(
            f"Telling a transition from a drift takes {MIN_CONDITIONS} conditions or more, "
            f"so {listing(short)} could not be tested."
        )
    if len(techniques) > 1 and (mean := shares.mean(axis=0)).max() > 0.9:
        notes.append(
            f"{techniques[mean.argmax()]} carries {100 * mean.max():.0f} % of the weight, so the "
            "joined curve is mostly its own. The table 'techniques' has each technique alone."
        )
    return notes
