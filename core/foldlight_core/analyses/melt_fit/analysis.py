"""Melting temperatures from thermal melts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.analyses.melt_fit.figures import spectra_figure
from foldlight_core.analyses.melt_fit.result import Layout, build_result
from foldlight_core.base.arrays import Mask
from foldlight_core.base.errors import InputError
from foldlight_core.base.params import Range
from foldlight_core.data.axes import describe_span, inside
from foldlight_core.data.labels import Scalar
from foldlight_core.data.rows import Selection
from foldlight_core.data.spectra import Axis, Outline, Spectra, column_key
from foldlight_core.melt.controls import find_controls
from foldlight_core.melt.curves import as_curves, find_series
from foldlight_core.melt.matching import MAX_TRANSITIONS
from foldlight_core.melt.plate import MIN_READINGS, Plate, known_dye, measure_melts
from foldlight_core.melt.protocol import Direction, FamilyName
from foldlight_core.melt.replicates import condition_names, find_reference
from foldlight_core.melt.signals import AnySignal, GlobalSignal, default_signal
from foldlight_core.melt.spectral import SpectralMelts, sort_by_wavelength
from foldlight_core.numerics.interpolation import subset
from foldlight_core.results.result import Result
from foldlight_core.steps.shared import each_channel


class MeltFit(Analysis):
    """Tm with its interval, ΔH, onset and inflection, from melt curves or from spectra over
    temperature."""

    analysis = "melt_fit"
    example: ClassVar[dict[str, Any]] = {"params": {"model": "auto", "range": [25, 90]}}

    model: Literal["auto", FamilyName] = "auto"
    """`two_state` has straight baselines, and `curved_unfolded` and `curved` have one or two
    quadratic ones; with these, Tm is the fitted midpoint. With `dye` it is the inflection of a
    rise. `auto` picks one model for the plate, and gives the midpoint only if it fits well."""
    direction: Direction = "auto"
    """Whether the signal goes `up` or `down` on melting. By default, the curves decide."""
    max_transitions: Literal[1, 2, 3] | None = None
    """The most that a curve may have: by default 3 with `auto`, and otherwise 1."""
    signal: AnySignal | None = None
    """How spectra over temperature become a curve; `svd` by default. Curves with a `wavelength`
    column are fitted one by one, unless a signal is given."""
    range: Range | None = None
    """The temperatures to fit, in °C."""
    series: str | None = None
    """For spectra of several samples, the column that tells them apart; by default `sample`."""
    group: str | Annotated[list[str], Field(min_length=1, max_length=10)] | None = None
    """The column, or columns, whose values replicates share."""
    reference: Scalar | Annotated[list[Scalar], Field(min_length=1, max_length=10)] = None
    """The group, or without `group` the sample, that ΔTm is measured from."""
    controls: Selection | None = None
    """The wells that are reported apart and never ranked; by default those marked in a column
    `control` or `role`. `{}` chooses none."""

    def check(self, submission: Submission[Outline]) -> None:
        self._check(submission.outlined())

    def run(self, job: Job) -> Result:
        spectra = job.prepared()
        self._check(spectra)
        if self.controls is not None:
            spectra = spectra.noting(*self.controls.notes(spectra))
        curves = self._in_range(as_curves(spectra, self.series))
        over_temperature = find_series(spectra, self.series) is not None
        signal = self.signal or (default_signal(spectra) if over_temperature else None)
        if signal is None:
            layout = self._layout(curves)
            plate = self._measure(curves, known_dye(curves), layout.controls, job.progress)
            return build_result(curves, plate, layout)
        spectral, wavelengths = SpectralMelts(curves, sort_by_wavelength(curves)), None
        # A signal made of spectra has no brightness to vote with.
        dye = bool(known_dye(spectra))
        curves, plate = spectral.measure(
            signal, lambda each: self._measure(each, dye, self._layout(each).controls)
        )
        layout = self._layout(curves)
        if isinstance(signal, GlobalSignal):
            plate, wavelengths = spectral.refit_globally(signal, plate, job.progress)
        result = build_result(curves, plate, layout, wavelengths)
        if not over_temperature:
            return result
        return replace(
            result,
            linked_tables={**result.linked_tables, "spectra": spectral.first_spectra()},
            figures=[spectra_figure(spectra, curves.samples[0]), *result.figures],
        )

    def _measure(
        self,
        curves: Spectra,
        dye: bool | None,
        controls: Mask,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Plate:
        return measure_melts(
            curves.axis.values,
            curves.values,
            self.model,
            most=self.max_transitions or (MAX_TRANSITIONS if self.model == "auto" else 1),
            direction=self.direction,
            dye=dye,
            controls=controls,
            progress=progress,
        )

    def _check(self, outline: Outline) -> None:
        samples = find_series(outline, self.series)
        self._kept(samples.temperatures if samples else outline.axis)
        if samples and self.signal:
            self.signal.check(outline.axes[-1])
        elif self.signal:
            if outline.find_column("wavelength") is None:
                raise InputError(
                    "'signal' makes a curve from spectra, but these are melt curves already. To "
                    "fit another channel of the file, upload it with the option 'channel'."
                )
            samples = sort_by_wavelength(outline)
            for rows in samples.members:
                self.signal.check(Axis(samples.positions[rows]))
        if samples:
            for name in self._group_columns():
                own = outline.column(name).name
                if own not in samples.meta.columns and column_key(own) != "sample":
                    raise InputError(f"Column {own!r} changes within a melt, so it is no 'group'.")
            outline = replace(outline, meta=samples.meta, rows=samples.first_rows(outline))
        self._layout(outline)

    def _kept(self, axis: Axis) -> Mask:
        keep = inside(axis, [self.range], "'range'") if self.range else np.ones(len(axis), bool)
        if keep.sum() < MIN_READINGS:
            raise InputError(
                f"A melt fit needs at least {MIN_READINGS} temperatures, but there are "
                f"{keep.sum()}, from {describe_span(subset(axis, keep))}."
            )
        return keep

    def _in_range(self, curves: Spectra) -> Spectra:
        keep = self._kept(curves.axis)
        if keep.all():
            return curves
        cropped = each_channel(curves, lambda values: values[:, keep])
        return replace(cropped, axes=(subset(curves.axis, keep),))

    def _group_columns(self) -> list[str]:
        return [self.group] if isinstance(self.group, str) else self.group or []

    def _layout(self, curves: Outline) -> Layout:
        controls = find_controls(curves, self.controls)
        if self.group is None and self.reference is None:
            return Layout(controls)
        names = condition_names(curves, self._group_columns())
        # A map often leaves its controls' conditions empty.
        names = names.zip_with(
            names.is_not_null() | pl.Series(~controls), pl.Series(curves.samples)
        )
        reference = None if self.reference is None else find_reference(names, self.reference)
        return Layout(controls, names, reference)
