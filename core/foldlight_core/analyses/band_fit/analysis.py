"""Bands fitted to a range of each spectrum, and the shares of structure in amide I."""

from dataclasses import replace
from itertools import compress
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field

from foldlight_core.analyses.band_fit import structure, tables
from foldlight_core.analyses.band_fit.decomposition import Decomposer
from foldlight_core.analyses.band_fit.search import MOST_BANDS
from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.base.errors import InputError, LimitError, listing
from foldlight_core.base.params import Range
from foldlight_core.data.assignments import usual_table
from foldlight_core.data.axes import describe_span, inside
from foldlight_core.data.groups import Groups, row_table
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.melt.readings import filled, running_median, scatter, spread
from foldlight_core.numerics.band_shapes import BandModel
from foldlight_core.numerics.interpolation import subset
from foldlight_core.numerics.least_squares import detrend
from foldlight_core.results.glossary import symbol
from foldlight_core.results.panels import Panel, shown
from foldlight_core.results.result import Result
from foldlight_core.steps.absorbance import bands_dip

_AMIDE_I = (1600.0, 1700.0)
_AMIDE_WIDTHS = (6.0, 60.0)
"""cm⁻¹, the FWHM that a component of amide I may have."""
_LEAST_POINTS, _MOST_POINTS = 12, 5000
_POINTS_A_BAND = 5
_MOST_FOUND, _MOST_IN_AMIDE_I = 12, 9
_POOR_FIT = 0.02
"""The error beyond noise, as a share of the spectrum's height."""
_MOST_AT_EDGE = 0.05
"""The share of the area that may lie in bands whose centres stopped at an end of the range."""
_LEAST_SIGNAL, _LEAST_PEAK = 2.0, 6.0
"""A spectrum has bands if its SD about a line, or one peak, is this many times its noise."""
_ETAS = {"gaussian": (0.0, 0.0), "lorentzian": (1.0, 1.0), "pseudo_voigt": (0.0, 1.0)}
_BASELINE_TERMS = {"none": 0, "constant": 1, "linear": 2, "quadratic": 3}


class BandFit(Analysis):
    """Gaussian, Lorentzian or pseudo-Voigt bands on a baseline: centres, widths and areas, and for
    infrared amide I the shares of each structure."""

    analysis = "band_fit"
    example: ClassVar[dict[str, Any]] = {"params": {"range": [1600, 1700]}}

    range: Range | None = None
    """The stretch to fit. By default amide I, 1600 to 1700 cm⁻¹, if the axis and any `centers`
    allow it, and otherwise the whole axis."""
    centers: Annotated[list[float], Field(min_length=1, max_length=MOST_BANDS)] | None = None
    """Where the bands start. By default they are found from the second derivative and residuals."""
    shape: Literal["auto", "gaussian", "lorentzian", "pseudo_voigt"] = "auto"
    """`auto` takes Gaussians unless a Lorentzian share fits clearly better."""
    baseline: Literal["none", "constant", "linear", "quadratic"] = "linear"
    """It is fitted together with the bands."""
    series: str | None = None
    """A column. Spectra with the same value share their bands' centres and widths."""
    shared: bool | None = None
    """Whether the spectra share centres and widths. By default they do within a `series`, and
    without one, if that fits as well."""

    def check(self, submission: Submission[Outline]) -> None:
        outline = submission.outlined()
        self._kept(outline)
        Groups.series(outline, self.series)

    def run(self, job: Job) -> Result:
        spectra = job.prepared()
        keep = self._kept(spectra)
        if bands_dip(spectra.y_unit):
            raise InputError(
                f"Bands add up in absorbance, not in {spectra.y_unit}. Add the step 'absorbance'."
            )
        axis = subset(spectra.axis, keep)
        spectra = replace(spectra, values=spectra.values[:, keep], axes=(axis,), channels={})
        scales, amide = _scales(spectra), _is_amide_i(spectra)
        if not scales.any():
            raise InputError(f"No spectrum has a band above its noise from {describe_span(axis)}.")
        y = spectra.values / np.where(scales == 0, 1, scales)[:, None]
        decomposer, groups = (
            self._decomposer(axis.values, amide),
            Groups.series(spectra, self.series),
        )
        shared = True if self.series is not None and self.shared is None else self.shared
        table = usual_table(spectra.technique, axis.unit)
        bands, fits, shares, panels, done = [], [], [], list[Panel](), 0
        for code in np.unique(groups.codes[scales != 0]):
            rows = np.flatnonzero((groups.codes == code) & (scales != 0))
            for part in decomposer.decompose(y, rows, shared):
                bands.append(tables.band_rows(part, scales, amide, table))
                fits.append(tables.fit_rows(part, scales))
                if amide:
                    shares.append(structure.structure_rows(part, chosen=self.centers is not None))
                panels += tables.fit_panels(part, spectra, scales, len(panels))
                done += len(part.rows)
                job.progress(done / len(spectra))
        found = {"bands": _named(spectra, bands), "fits": _flagged(spectra, _named(spectra, fits))}
        if amide:
            found["structure"] = _named(spectra, shares)
        return _result(spectra, found, panels, scales)

    def _kept(self, outline: Outline) -> Mask:
        axis, centres = outline.axis, np.array(self.centers or [])
        span = self.range or (axis.values[0], axis.values[-1])
        covers = span[0] < _AMIDE_I[0] + 10 and span[1] > _AMIDE_I[1] - 10
        allowed = ((centres >= _AMIDE_I[0]) & (centres <= _AMIDE_I[1])).all()
        wavenumbers = axis.unit == "cm-1" or outline.technique == "ftir" or _is_amide_i(outline)
        if self.range is None and wavenumbers and covers and allowed:
            span = _AMIDE_I
        keep = inside(axis, [span], "'range'")
        x, least = axis.values[keep], max(_LEAST_POINTS, 3 * len(centres) + 5)
        if len(x) < least:
            raise InputError(
                f"This fit needs at least {least} points, but there are {len(x)} from "
                f"{x[0]:g} to {x[-1]:g}."
            )
        if len(x) > _MOST_POINTS:
            raise LimitError(
                f"A band fit takes up to {_MOST_POINTS:,} points, not {len(x):,}. Give a narrower "
                "'range', or add the step 'resample'."
            )
        if outside := [f"{each:g}" for each in centres if not x[0] <= each <= x[-1]]:
            raise InputError(
                f"'centers' has {listing(outside)}, outside the range {x[0]:g} to {x[-1]:g}."
            )
        if len(set(centres)) < len(centres):
            raise InputError("'centers' has the same position twice.")
        return keep

    def _decomposer(self, x: Floats, amide: bool) -> Decomposer:
        step = float(np.median(np.diff(x)))
        widths = _AMIDE_WIDTHS if amide else (1.5 * step, float(x[-1] - x[0]))
        shapes = ["gaussian", "pseudo_voigt"] if self.shape == "auto" else [self.shape]
        terms = _BASELINE_TERMS[self.baseline]
        return Decomposer(
            models=[BandModel(x, terms, widths, _ETAS[each], noise=0) for each in shapes],
            centres=None if self.centers is None else np.sort(self.centers),
            most=min(_MOST_IN_AMIDE_I if amide else _MOST_FOUND, len(x) // _POINTS_A_BAND),
            with_rivals=amide,
        )


def _scales(spectra: Spectra) -> Floats:
    """Each spectrum's height: negative where the bands point down, and zero where it has none."""
    x, values = spectra.axis.values, filled(spectra.axis.values, spectra.values)
    level = detrend(np.vander(x - x.mean(), 2), values)
    noise = np.fmax(scatter(spectra.values), 1e-12 * np.abs(values).max(axis=1))
    tallest = np.abs(running_median(level, 3)).max(axis=1)
    real = (level.std(axis=1) > _LEAST_SIGNAL * noise) | (tallest > _LEAST_PEAK * noise)
    real &= np.isfinite(spectra.values).sum(axis=1) >= max(_LEAST_POINTS, len(x) / 2)
    chords = values[:, :1] + (values[:, -1:] - values[:, :1]) * (x - x[0]) / (x[-1] - x[0])
    # Only a signal with a sign can point down: a background may sag as it likes.
    signed = spectra.technique == "cd" or _is_derivative(spectra)
    below = (values - chords).sum(axis=1) < 0
    down = below & (signed | (-values.min(axis=1) > values.max(axis=1)))
    return np.asarray(real * np.where(down, -1, 1) * spread(level))


def _is_derivative(outline: Outline) -> bool:
    return "/(" in (outline.y_unit or "")


def _is_amide_i(outline: Outline) -> bool:
    """Whether the range is infrared amide I: most of it, and little else."""
    x = outline.axis.values
    infrared = outline.axis.unit in ("cm-1", None) and outline.technique in ("ftir", None)
    return bool(infrared and 1470 <= x[0] <= 1620 and 1685 <= x[-1] <= 1800)


def _named(outline: Outline, parts: list[dict[str, Any]]) -> pl.DataFrame:
    """The parts' rows in the spectra's order, with `row` and `sample` in place of `position`."""
    table = pl.concat([pl.DataFrame(each, nan_to_null=True) for each in parts], rechunk=True)
    positions = table.drop_in_place("position").to_numpy()
    order = positions.argsort(kind="stable")
    return row_table(outline)[positions[order]].hstack(table[order])


def _flagged(outline: Outline, fits: pl.DataFrame) -> pl.DataFrame:
    """A row for every spectrum, fitted or not."""
    fits = row_table(outline).join(fits.drop("sample"), on="row", how="left", maintain_order="left")
    found = {
        "no_bands": fits["misfit"].is_null(),
        "poor_fit": fits["misfit"] > _POOR_FIT,
        "cut_off": fits["at_edge"] > _MOST_AT_EDGE,
    }
    flags = [list(compress(found, each)) for each in zip(*found.values(), strict=True)]
    return fits.drop("misfit", "at_edge").with_columns(
        flags=pl.Series(flags, dtype=pl.List(pl.String))
    )


def _spectra(count: int) -> str:
    return "one spectrum" if count == 1 else f"{count} spectra"


def _result(
    spectra: Spectra, found: dict[str, pl.DataFrame], panels: list[Panel], scales: Floats
) -> Result:
    fits, bands, notes = found["fits"].drop_nulls("n_bands"), found["bands"], []
    counts = sorted({fits["n_bands"].to_numpy().min(), fits["n_bands"].to_numpy().max()})
    shared = len(fits) > 1 and bands["center"].n_unique() <= counts[-1]
    verdict = (
        f"{' to '.join(map(str, counts))} {'band fits' if counts == [1] else 'bands fit'} "
        f"{_spectra(len(fits))} from {describe_span(spectra.axis).replace('cm-1', symbol('cm-1'))}"
    )
    if shared or len(fits) == 1:
        verdict += f", at {', '.join(f'{each:.5g}' for each in bands['center'][: counts[0]])}"
    verdict += "."
    summary: dict[str, Any] = {"n_spectra": len(spectra), "n_fitted": len(fits), "shared": shared}
    drawn: list[Panel | None] = [*panels]
    if "structure" in found:
        verdict += structure.structure_verdict(found["structure"])
        drawn.append(structure.structure_panel(found["structure"]))
        summary["band_count_effect"] = structure.band_count_effect(found["structure"])
        notes.append(
            "Bands are assigned by the usual ranges in H₂O. Their shares are of the amide I area, "
            "and are not the shares of the protein's residues."
        )
        if spectra.technique is None:
            notes.append("The dataset names no 'technique', so infrared was assumed.")
    if poor := int(fits["flags"].list.contains("poor_fit").sum()):
        verdict += (
            f" The fit is poor for {_spectra(poor)}: try a narrower 'range', or other 'centers'."
        )
    if cut := int(fits["flags"].list.contains("cut_off").sum()):
        verdict += f" In {_spectra(cut)}, the range cuts off a large band: widen the 'range'."
    if len(fits) < len(spectra):
        verdict += f" No band stands above the noise in {_spectra(len(spectra) - len(fits))}."
    if (scales < 0).any():
        notes.append("Bands that point down have negative heights and areas.")
    if _is_derivative(spectra):
        notes.append("These are derivatives, in which narrow bands count for more than their area.")
    return Result(verdict=verdict, summary=summary, tables=found, notes=notes, **shown(drawn))
