"""Apply a stored model to a dataset."""

from collections.abc import Iterator
from typing import Any, ClassVar

import polars as pl
from pydantic import Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.analyses.predict.batches import column_to_follow
from foldlight_core.analyses.predict.references import references
from foldlight_core.analyses.predict.watching import MOST_TARGETS_SHOWN, watch
from foldlight_core.base.errors import InputError, listing
from foldlight_core.base.params import ModelId
from foldlight_core.data.packing import to_json
from foldlight_core.data.spectra import Outline, column_key
from foldlight_core.learning.serving.cards import targets_of
from foldlight_core.learning.serving.library import StoredLibrary
from foldlight_core.results.figures import Figure, Layer
from foldlight_core.results.overlay import match_panels
from foldlight_core.results.panels import Panel, shown, thinned
from foldlight_core.results.result import Result


class Predict(Analysis):
    """Apply a stored model to a dataset, and score it where the data have reference values.

    The model carries its own steps, so give it spectra as raw as those it was trained on.
    With a date or batch column, the result says whether and when the model has drifted.
    """

    analysis = "predict"
    example: ClassVar[dict[str, Any]] = {"params": {"model": "release"}}

    model: ModelId
    """The model's id or alias."""
    reference: dict[str, str] = Field(default_factory=dict)
    """By target, the column of its reference values, where that has another name."""
    along: str | None = None
    """The column to follow the model along. By default, one named for a date, batch or lot."""

    def check(self, submission: Submission[Outline]) -> None:
        artifact, outline = submission.models[self.model], submission.outlined()
        artifact.model.check(outline)
        for column in filter(None, [*self.reference.values(), self.along]):
            outline.column(column)
        targets = targets_of(artifact.card)
        for name in self.reference:
            if column_key(name) not in map(column_key, targets):
                raise InputError(f"The model has no target {name!r}; it has {listing(targets)}.")

    def run(self, job: Job) -> Result:
        spectra, artifact = job.prepared(), job.models[self.model]
        rows, notes = artifact.predict(spectra)
        scorers, remarks = references(rows, artifact, self.reference)
        along = self.along
        # Unknowns that match nothing, and lots that differ, are answers and not drift.
        if along is None and not isinstance(artifact.model, StoredLibrary) and "lot" not in rows[0]:
            along = column_to_follow(spectra, targets_of(artifact.card))
        watched = watch(rows, artifact.card, scorers, along)
        # Polars builds nested columns twice as fast from JSON as from Python's objects.
        table = pl.read_json(to_json(rows), infer_schema_length=None)
        if not rows[0]["meta"]:
            table = table.drop("meta")  # Arrow cannot hold a struct with no fields.
        # A model that merges spectra, as into a melt curve, has no answer for each row.
        if len(table) == spectra.n_spectra and "row" not in table.columns:
            table = table.insert_column(0, pl.Series("row", spectra.rows))
        outside = sum(row["in_domain"] is False for row in rows)
        made = f"Made {len(rows):,} prediction{'s' if len(rows) > 1 else ''}."
        model = artifact.model
        matches = match_panels(model, spectra) if isinstance(model, StoredLibrary) else []
        return Result(
            verdict=" ".join([made, *_about_outside(rows), *_about_lots(rows), *watched.sentences]),
            summary={"n_predictions": len(rows), "n_outside_domain": outside, **watched.summary},
            tables={"predictions": table, **watched.tables},
            notes=[*notes, *remarks],
            **shown([*watched.panels, *_panels(table), *matches]),
        )


def _about_outside(rows: list[dict[str, Any]]) -> list[str]:
    outside = [row for row in rows if row["in_domain"] is False]
    if not outside:
        return []
    first, verb = outside[0], "lies" if len(outside) == 1 else "lie"
    count = f"{len(outside):,} {verb} outside the model's domain, and cannot be relied on."
    sentences = [count, f"For {first['sample']!r}: {' '.join(first['outside'])}"]
    if tied := [row["sample"] for row in outside if row.get("matches") and row["label"]]:
        sentences.append(
            f"The label is in doubt for {listing(tied)}, where other entries match about as well."
        )
    return sentences


def _about_lots(rows: list[dict[str, Any]]) -> list[str]:
    """A comparability model gives each spectrum the verdict on its lot."""
    lots: dict[str, dict[str, None]] = {}
    for row in rows:
        if "lot" in row and row.get("verdict"):
            lots.setdefault(row["verdict"], {})[row["lot"]] = None
    counts = [
        f"{len(names):,} {verdict}" + ("" if verdict == "comparable" else f" ({listing(names)})")
        for verdict, names in sorted(lots.items())
    ]
    return [f"Lots: {', '.join(counts)}."] if counts else []


def _panels(table: pl.DataFrame) -> Iterator[Panel]:
    if "label" in table.columns:
        labels = table["label"].cast(pl.String).set(~table["in_domain"], None)
        labels = labels.fill_null("none (outside the domain)")
        bars = Layer(mark="bars", table="labels", x="label", y="count")
        figure = Figure(title="Spectra by label", x_label="Label", y_label="Spectra", layers=[bars])
        yield Panel(figure, {"labels": labels.value_counts().sort("label")})
    if isinstance(table.schema.get("intervals"), pl.Struct):
        for number, target in enumerate(table["intervals"].struct.fields[:MOST_TARGETS_SHOWN], 1):
            yield _values_panel(f"values_{number}", table, target)


def _values_panel(name: str, table: pl.DataFrame, target: str) -> Panel:
    # Under its own name, a target such as `^y$` would be taken for a pattern.
    values, ends = (
        table[own].struct.unnest()[target].alias(own) for own in ("values", "intervals")
    )
    ends = ends.cast(pl.List(pl.Float64))
    drawn = table.select(
        "sample",
        at=pl.col("row") if "row" in table.columns else pl.int_range(pl.len()),
        value=values.cast(pl.Float64),
        low=ends.list.first(),
        high=ends.list.last(),
        domain=pl.when("in_domain").then(pl.lit("inside the domain")).otherwise(pl.lit("outside")),
    )
    drawn, title = thinned(drawn, f"Predicted {target}, with intervals")
    points = Layer(
        mark="points", table=name, x="at", y="value", low="low", high="high", color="domain"
    )
    figure = Figure(title=title, x_label="Row", y_label=target, layers=[points])
    return Panel(figure, {name: drawn})
