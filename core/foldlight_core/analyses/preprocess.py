"""Run steps and keep what they give."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job
from foldlight_core.data.axes import stretches
from foldlight_core.data.spectra import Spectra
from foldlight_core.data.splits import evenly
from foldlight_core.numerics.interpolation import describe_axes
from foldlight_core.results.figures import Figure, Layer, spectrum_figure
from foldlight_core.results.panels import signal_label, spectra_panel, thinned_lines
from foldlight_core.results.result import Result

_MOST_SPECTRA = 8


class Preprocess(Analysis):
    """Make a new dataset from the job's `where` and `steps`."""

    analysis = "preprocess"
    example: ClassVar[dict[str, Any]] = {
        "steps": [
            {"step": "crop", "ranges": [[400, 1800]]},
            {"step": "baseline", "method": "arpls"},
            {"step": "normalize", "method": "vector"},
        ]
    }

    def run(self, job: Job) -> Result:
        fitted, after = job.fitted()
        job.progress(0.9)
        names = [each.step.step for each in fitted]
        if learning := [each.step.step for each in fitted if each.step.learns]:
            job.notes.append(
                f"Fitted to all the rows: {', '.join(learning)}. To validate a model, give it "
                "the raw dataset and such steps, so that each fold fits its own."
            )
        shown = evenly(after.n_spectra, _MOST_SPECTRA if len(after.axes) == 1 else 1)
        before = job.datasets[job.inputs[0].dataset]
        before = before.take(np.searchsorted(before.rows, after.rows[shown]))
        scope = f" ({len(shown)} of {len(after)} spectra)" if len(shown) < len(after) else ""
        views = {
            "before": _view("before", f"Before preprocessing{scope}", before),
            "after": _view("after", f"After preprocessing{scope}", after.take(shown)),
        }
        count = f"{after.n_spectra} {'spectrum' if after.n_spectra == 1 else 'spectra'}"
        made_by = f", by {' → '.join(names)}" if names else ""
        return Result(
            verdict=f"Made a dataset of {count} with {describe_axes(after.axes)}{made_by}.",
            summary={
                "n_spectra": after.n_spectra,
                "n_points": after.n_points,
                "y_unit": after.y_unit,
                "steps": names,
            },
            linked_tables={name: table for name, (table, _) in views.items()},
            figures=[figure for _, figure in views.values()],
            dataset=replace(after, rows=np.arange(after.n_spectra)),
        )


def _view(table: str, title: str, spectra: Spectra) -> tuple[pl.DataFrame, Figure]:
    y_label = signal_label(spectra)
    if len(spectra.axes) == 2:
        panel = spectra_panel(table, title, spectra, spectra.values, spectra.samples, y_label)
        return panel.tables[table], panel.figure
    resumes = np.array([stretch.start for stretch in stretches(spectra.axis)[1:]], np.int64)
    # No reading in each gap, so that the line breaks there.
    at = spectra.axis.values
    x = np.insert(at, resumes, (at[resumes - 1] + at[resumes]) / 2)
    owners = np.repeat(np.arange(spectra.n_spectra), len(x))
    columns = {
        "row": spectra.rows[owners],
        "sample": pl.Series(spectra.samples).gather(owners),
        "x": np.tile(x, spectra.n_spectra),
        "y": np.insert(spectra.values, resumes, np.nan, axis=1).ravel(),
    }
    lines, title = thinned_lines(pl.DataFrame(columns, nan_to_null=True), title, "row")
    layer = Layer(mark="line", table=table, x="x", y="y", series="row", color="sample")
    return lines, spectrum_figure(title, spectra, y_label, [layer])
