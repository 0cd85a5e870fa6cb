"""Compare lots with reference lots, by limits that those lots set."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.comparability import report
from foldlight_core.analyses.comparability.reference import ReferenceLots
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.arrays import Ints, Mask
from foldlight_core.base.errors import InputError, LimitError, listing
from foldlight_core.data.rows import Selection
from foldlight_core.data.spectra import Axis, Outline, Spectra
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.learning.serving.comparability import StoredComparability, lots_of
from foldlight_core.learning.serving.spectral import ExpectedSpectra
from foldlight_core.results.glossary import symbol
from foldlight_core.results.panels import shown
from foldlight_core.results.result import Result
from foldlight_core.steps.shared import sample_at

MAX_REFERENCE_LOTS = 2000
_LOT_COLUMNS = ("lot", "batch")
_RAMAN_BASELINE = 4
"""Fluorescence bends the baseline of a Raman spectrum; those of others mostly tilt."""
_FEWEST_POINTS = 10
_MOST_LEFT_OUT = 0.05
"""Of the axis, at its ends: about the width of a band."""


class Comparability(Analysis):
    """Tell whether each lot is like the reference lots, and store a model that judges new lots."""

    analysis = "comparability"
    example: ClassVar[dict[str, Any]] = {"params": {"reference": {"role": ["reference"]}}}

    reference: Selection
    """The rows of the reference lots, picked as by `where`."""
    lot: str | None = None
    """The column that names each spectrum's lot. By default `lot`, `batch` or else `sample`."""
    normalize: bool = True
    """Compare shapes, whatever the concentration. If false, the signal's size counts too."""
    baseline: Literal["auto"] | Annotated[int, Field(ge=0, le=8)] | None = "auto"
    """The degree of a baseline that may differ freely: `auto` is 4 for Raman, and else 1."""

    def check(self, submission: Submission[Outline]) -> None:
        outline = submission.outlined()
        if len(outline.axis) < _FEWEST_POINTS:
            raise InputError(f"Comparing spectra needs {_FEWEST_POINTS} points or more.")
        self._reference_rows(outline)

    def _lot_column(self, outline: Outline) -> str | None:
        if self.lot is not None:
            return outline.filled_column(self.lot).name
        return next((name for name in _LOT_COLUMNS if outline.find_column(name) is not None), None)

    def _reference_rows(self, outline: Outline) -> Mask:
        chosen = self.reference.checked_mask(outline, "reference")
        lots = lots_of(outline, self._lot_column(outline))
        among = np.unique(lots.codes[chosen])
        if len(split := np.intersect1d(among, lots.codes[~chosen])):
            raise InputError(
                f"Only some spectra of the lot {listing(lots.names[code] for code in split)} are "
                "in 'reference'. Name a column that tells them apart as 'lot', or exclude the rest."
            )
        if len(among) > MAX_REFERENCE_LOTS:
            raise LimitError(f"There are {len(among):,} reference lots; the limit is 2,000.")
        return chosen

    def run(self, job: Job) -> Result:
        steps, spectra = job.fitted()
        job.notes.extend(self.reference.notes(spectra))
        chosen, column = self._reference_rows(spectra), self._lot_column(spectra)
        points = _shared_points(spectra, job.notes)
        compared = _at(spectra, points)
        baseline = self.baseline
        if baseline == "auto":
            baseline = _RAMAN_BASELINE if spectra.technique == "raman" else 1
        known = compared.take(np.flatnonzero(chosen))
        known_lots = lots_of(known, column)
        reference = ReferenceLots.of(
            known.complete("comparability"), known_lots, known.axis.values, baseline, self.normalize
        )
        raw = job.selected()
        expects, steps = ExpectedSpectra.past_crops(raw, steps)
        model = StoredComparability(
            expects=expects,
            steps=steps,
            lot=column,
            points=points,
            comparison=reference.comparison,
            limits=reference.limits,
            doubt=reference.doubt,
        )

        every = lots_of(spectra, column)
        table, means = model.judge(spectra, every)
        others = np.unique(every.codes[~chosen])
        lots, means = table[others], means[others]
        different = (lots["verdict"] == "different").to_numpy()
        names = lots["lot"].filter(different).to_list()
        regions = report.differing_regions(compared, reference, names, means[different])
        own = pl.DataFrame({"lot": known_lots.names, "n_spectra": known_lots.sizes})
        if len(own) > 1:
            own = own.hstack(pl.DataFrame(reference.held_out() | {"scale": reference.scales}))
        summary = _summary(reference, lots)
        job.notes.extend(_cautions(own, lots, self.normalize))
        # Different lots first, as a figure has room for only a few.
        first = np.argsort(~different, kind="stable")
        panels = [
            *report.panels(compared, reference, lots["lot"].gather(first).to_list(), means[first]),
            *report.measure_panels(lots, own),
        ]
        card = {"inputs": expects.describe(), "validation": summary}
        return Result(
            verdict=_verdict(lots, regions, summary, reference.doubt, spectra.axis),
            summary=summary,
            tables={"lots": lots, "regions": regions, "reference_lots": own},
            model=Artifact.of(model, card, raw.take(np.arange(min(len(raw), 2)))),
            **shown(panels),
        )


def _summary(reference: ReferenceLots, lots: pl.DataFrame) -> dict[str, Any]:
    limits, verdicts = reference.limits, lots["verdict"].to_list()
    kinds = ("comparable", "different", "inconclusive")
    return {
        "n_reference_lots": len(reference.spectra),
        **{f"n_{kind}": verdicts.count(kind) for kind in kinds},
        "smallest_change": limits and reference.smallest_change(limits),
        "smallest_shift": limits and reference.smallest_shift(limits),
    }


def _shared_points(spectra: Spectra, notes: list[str]) -> Ints:
    """Melts often start or end a reading apart. A gap further in is refused later, by name."""
    missing, x = np.isnan(spectra.values), spectra.axis.values
    whole = np.flatnonzero(~missing.any(axis=0))
    if len(whole) < _FEWEST_POINTS:
        spectra.complete("comparability")
    points = np.arange(whole[0], whole[-1] + 1)
    if len(points) < (1 - _MOST_LEFT_OUT) * np.count_nonzero(~missing.all(axis=0)):
        raise InputError(
            f"{sample_at(spectra, int(missing.sum(axis=1).argmax()))} covers less than the others, "
            f"and all have readings only from {x[whole[0]]:g} to {x[whole[-1]]:g}. A lot could "
            "differ outside that range. Exclude the short spectra, or add a 'crop' step to compare "
            "only that range."
        )
    if len(points) < spectra.n_points:
        low, high = x[points[[0, -1]]]
        notes.append(f"Compared from {low:g} to {high:g}, where every spectrum has readings.")
    return points


def _at(spectra: Spectra, points: Ints) -> Spectra:
    axis = spectra.axis
    breaks = tuple(int(each - points[0]) for each in axis.breaks if points[0] < each <= points[-1])
    within = Axis(axis.values[points], axis.unit, breaks)
    return replace(spectra, values=spectra.values[:, points], axes=(within,), channels={})


def _cautions(reference: pl.DataFrame, lots: pl.DataFrame, normalized: bool) -> list[str]:
    if reference.height < 3:
        return []
    notes = []
    scales = reference["scale"].to_numpy()
    beyond = np.abs(lots["scale"].to_numpy() - 1) > 2 * np.ptp(scales)
    if normalized and beyond.any():
        notes.append(
            f"The signal of {listing(lots['lot'].filter(beyond))} is larger or smaller than the "
            "reference lots' (see 'scale'). Only shapes were compared; with \"normalize\": false, "
            "size counts too."
        )
    return notes


def _verdict(
    lots: pl.DataFrame,
    regions: pl.DataFrame,
    summary: dict[str, Any],
    doubt: str | None,
    axis: Axis,
) -> str:
    different = lots.filter(verdict="different")["lot"]
    if doubt:
        beyond = f" Different even so: {listing(different)}." if len(different) else ""
        return f"The comparison is inconclusive. {doubt}{beyond}"
    count, unit = summary["n_reference_lots"], f" {symbol(axis.unit)}" if axis.unit else ""
    if lots.is_empty():
        said = f"{count} reference lots set the limits for new lots."
    elif different.is_empty():
        which = f"Lot {lots['lot'][0]!r} is" if len(lots) == 1 else f"All {len(lots):,} lots are"
        said = f"{which} comparable with the {count} reference lots."
    else:
        said = (
            f"Different from the {count} reference lots: {listing(different)} "
            f"({len(different):,} of {len(lots):,})."
        )
    if not regions.is_empty():
        first = regions.filter(lot=regions["lot"][0])
        places = ", and ".join(
            f"{way} at {low:.4g}–{high:.4g}{unit}"
            for way, low, high in first["direction", "low", "high"].rows()
        )
        said += f" {first['lot'][0]!r} is {places}."
    return (
        f"{said} A change of {100 * summary['smallest_change']:.2g} % of the signal, or a shift of "
        f"{summary['smallest_shift']:.2g}{unit}, would be detected nine times in ten."
    )
