"""Peaks, and the areas of named regions."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from foldlight_core.analyses.bands import trends
from foldlight_core.analyses.bands.areas import Region
from foldlight_core.analyses.bands.peaks import FEWEST_POINTS, Peak, second_derivative, signed_peaks
from foldlight_core.analyses.bands.pointing import Direction, derivative_order, usual_direction
from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import InputError, LimitError
from foldlight_core.base.params import Range
from foldlight_core.data.assignments import BandTable, likely_bands, usual_table
from foldlight_core.data.groups import Groups, conditions_of, row_table
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.numerics.transition import MIN_CONDITIONS
from foldlight_core.results.figures import Layer
from foldlight_core.results.panels import (
    MOST_LINES,
    Panel,
    map_panel,
    shown,
    signal_label,
    spectra_panel,
)
from foldlight_core.results.result import Result
from foldlight_core.results.trends import condition_text, condition_units

MOST_REGIONS = 50
MOST_SERIES = 400
_MOST_MAPS = 4
_MOST_LABELS = 20
_FITS_IN_A_VERDICT = 4


class Bands(Analysis):
    """Find and assign peaks, and follow the areas of regions over a condition or across classes."""

    analysis = "bands"
    example: ClassVar[dict[str, Any]] = {
        "params": {"regions": {"amide I": [1600, 1700]}, "over": "temperature"}
    }

    regions: (
        Annotated[dict[str, Range], Field(max_length=MOST_REGIONS)]
        | Annotated[list[Range], Field(max_length=MOST_REGIONS)]
    ) = Field(default_factory=dict)
    """The ranges to integrate, by name. Those in a plain list are named after their ends."""
    baseline: Literal["none", "linear"] = "none"
    """`linear` counts only the area above the straight line between a region's ends."""
    over: str | None = None
    """The column of a condition, against which each area gets a sigmoid fit."""
    series: str | None = None
    """With `over`: the column that tells samples apart."""
    labels: str | None = None
    """Without `over`: a column of classes. By default `class`, if there is one."""
    peaks_from: Literal["spectrum", "second_derivative"] = "spectrum"
    """The second derivative resolves overlapping bands. Each class or series' mean is searched."""
    direction: Direction | None = None
    """Which way bands point; `both` takes maxima above zero and minima below it. By default `both`
    for CD, `down` for transmittance and reflectance, and else `up`. A derivative changes that."""
    prominence: float = Field(0.01, ge=0, le=1)
    """The least prominence, as a share of the curve's span. Peaks must also clear the noise."""
    window: int = Field(11, ge=FEWEST_POINTS, le=501)
    """Points in the Savitzky-Golay window of the second derivative; odd."""
    assignments: BandTable | Literal["auto", "none"] = "auto"
    """The table of likely assignments. `auto` goes by the dataset's technique."""

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.window % 2 == 0:
            raise ValueError("window must be odd")
        if self.over is None and self.series is not None:
            raise ValueError("series goes with over; for classes, use labels")
        if self.over is not None and self.labels is not None:
            raise ValueError("labels goes without over; to tell samples apart over it, use series")
        return self

    def check(self, submission: Submission[Outline]) -> None:
        outline = submission.outlined()
        self._regions(outline)
        self._groups(outline)
        self._table(outline)
        if self.over is not None:
            outline.numbers(self.over)

    def _regions(self, outline: Outline) -> dict[str, Region]:
        axis, named = outline.axis, self.regions
        if isinstance(named, list):
            named = {f"{low:g}-{high:g}": (low, high) for low, high in named}
        chord = self.baseline == "linear"
        return {name: Region.on(axis, name, bounds, chord) for name, bounds in named.items()}

    def _groups(self, outline: Outline) -> Groups:
        classes = Groups.classes(outline, self.labels) if self.over is None else None
        groups = classes or Groups.series(outline, self.series)
        if len(groups.names) > MOST_SERIES:
            raise LimitError(f"There are {len(groups.names)} series; the limit is {MOST_SERIES}.")
        return groups

    def _table(self, outline: Outline) -> BandTable | None:
        unit = outline.axis.unit
        if self.assignments == "auto":
            return usual_table(outline.technique, unit)
        if self.assignments == "none":
            return None
        if unit not in ("cm-1", None):
            raise InputError(f"Assignments are in cm-1, but the axis is in {unit}.")
        return self.assignments

    def run(self, job: Job) -> Result:
        fitted, spectra = job.fitted()
        groups = self._groups(spectra)
        spectra.complete("bands")
        means = groups.means(spectra.values)
        raw, steps = job.selected(), [each.step for each in fitted]
        table = self._table(spectra)
        if derivative_order(raw, steps) % 2:
            table = None
            job.notes.append(
                "The peaks of an odd derivative lie beside the bands, so none is assigned."
            )
        elif self.assignments == "auto" and not spectra.technique and spectra.axis.unit != "nm":
            job.notes.append("The technique is unknown, so set 'assignments' to name the peaks.")
        if self.over is not None and not self.regions:
            job.notes.append(f"Nothing was followed over {self.over!r}, as no 'regions' are named.")
        direction = self.direction or usual_direction(raw, steps)
        peaks = self._peaks(spectra, groups, means, direction, table)
        job.progress(0.5)

        areas = self._areas(spectra, groups)
        tables = {"peaks": peaks, "areas": areas}
        panels: list[Panel | None] = [*self._peak_panels(spectra, groups, means, peaks)]
        count = len(groups.names)
        verdict = f"Found {peaks.height} {'peak' if peaks.height == 1 else 'peaks'} in " + (
            "the mean spectrum." if count == 1 else f"{count} mean spectra."
        )
        if self.regions:
            key = "class_areas" if self.over is None else "fits"
            tables[key], drawn = (
                trends.by_class(areas, groups)
                if self.over is None
                else trends.against_condition(areas, self.over)
            )
            panels += [*drawn, *_maps(spectra, areas)]
        if self.regions and self.over is not None:
            verdict += _fits_verdict(tables["fits"], self.over, areas["at"].to_numpy())
            if self.series is None and areas["at"].n_unique() < spectra.n_spectra:
                job.notes.append(
                    "Spectra that share a condition were averaged for the fit. "
                    "If they are different samples, name their 'series' column."
                )
        summary = {"peaks": peaks.height, "regions": len(self.regions)}
        units = condition_units(self.over)
        return Result(verdict=verdict, summary=summary, tables=tables, units=units, **shown(panels))

    def _peaks(
        self,
        spectra: Spectra,
        groups: Groups,
        means: Floats,
        direction: Direction,
        table: BandTable | None,
    ) -> pl.DataFrame:
        window = self.window if self.peaks_from == "second_derivative" else None
        rows = []
        for name, mean in zip(groups.names, means, strict=True):
            for peak in signed_peaks(mean, spectra.axis, self.prominence, window, direction):
                likely = likely_bands(table, peak.position) if table else []
                best = (likely[0].assignment, likely[0].source) if likely else (None, None)
                others = "; ".join(band.assignment for band in likely[1:]) or None
                rows.append((name, *peak, *best, others))
        schema = {"group": str, **dict.fromkeys(Peak._fields, float)}
        schema |= dict.fromkeys(("assignment", "source", "alternatives"), str)
        return pl.DataFrame(rows, schema=schema, orient="row")

    def _areas(self, spectra: Spectra, groups: Groups) -> pl.DataFrame:
        rows = row_table(spectra)
        if self.over is None:
            rows = rows.with_columns(label=groups.labels)
        else:
            at = pl.Series(conditions_of(spectra, self.over))
            rows = rows.with_columns(series=groups.labels, at=at)
        regions = self._regions(spectra)
        areas = np.ravel([region.areas(spectra.values) for region in regions.values()])
        names = pl.Series("region", list(regions), pl.String).to_frame()
        pairs = names.join(rows, how="cross", maintain_order="left_right")
        return pairs.with_columns(area=pl.Series(areas))

    def _peak_panels(
        self, spectra: Spectra, groups: Groups, means: Floats, peaks: pl.DataFrame
    ) -> list[Panel]:
        label = signal_label(spectra)
        lines = spectra_panel("mean_plot", "Peaks of the mean", spectra, means, groups.names, label)
        # Writing a position beside every peak would bury the spectra.
        slot = pl.col("position") // (np.ptp(spectra.axis.values) / _MOST_LABELS)
        highest = pl.col("prominence").rank("ordinal", descending=True).over(slot) == 1
        place = pl.col("position").round_sig_figs(4)
        marks = peaks.filter(pl.col("group").is_in(groups.names[:MOST_LINES])).select(
            "position",
            "height",
            spectrum="group",
            text=pl.when(highest).then(place.cast(str).str.strip_suffix(".0")),
        )
        dots = Layer(
            mark="points",
            table="peak_plot",
            x="position",
            y="height",
            color="spectrum",
            text="text",
        )
        figure = lines.figure.model_copy(update={"layers": [*lines.figure.layers, dots]})
        panels = [replace(lines, figure=figure, tables=lines.tables | {"peak_plot": marks})]
        if self.peaks_from == "second_derivative":
            title = "Second derivative"
            bends = np.array([second_derivative(mean, spectra.axis, self.window) for mean in means])
            panels.append(spectra_panel("bend_plot", title, spectra, bends, groups.names, title))
        return panels


def _maps(spectra: Spectra, areas: pl.DataFrame) -> list[Panel | None]:
    regions = list(areas.group_by("region", maintain_order=True))[:_MOST_MAPS]
    return [
        map_panel(f"map_{index}", f"Map of {region}", spectra, rows["area"].alias("Area"))
        for index, ((region,), rows) in enumerate(regions, 1)
    ]


def _fits_verdict(fits: pl.DataFrame, over: str, conditions: Floats) -> str:
    stepping = fits.drop_nulls("midpoint")
    if (fits["conditions"] < MIN_CONDITIONS).all():
        return f" A sigmoid fit needs {MIN_CONDITIONS} values of {over!r} or more."
    if not 0 < stepping.height <= _FITS_IN_A_VERDICT:
        return f" {stepping.height} of {fits.height} area curves are sigmoid in {over}."
    spacing = np.diff(np.unique(conditions)).max()
    several = fits["series"].n_unique() > 1
    sentences = []
    for fit in stepping.iter_rows(named=True):
        area = f"{fit['region']!r} in {fit['series']!r}" if several else repr(fit["region"])
        way = "rises" if fit["height"] > 0 else "falls"
        at, low, high = (
            condition_text(over, fit[name])
            for name in ("midpoint", "midpoint_low", "midpoint_high")
        )
        # An interval that dwarfs both the step and the conditions' spacing does not locate it.
        if fit["midpoint_high"] - fit["midpoint_low"] > 2 * max(fit["width"], spacing):
            place = f", but the data do not fix where: from {low} to {high}"
        else:
            place = f" with a midpoint at {at} (95 % interval {low} to {high})"
        sentences.append(f" The area of {area} {way}{place}.")
    return "".join(sentences)
