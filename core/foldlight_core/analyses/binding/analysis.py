"""Kd from melts over the concentration of a ligand, for one compound or a plate of them."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.binding.figures import binding_panels
from foldlight_core.analyses.binding.layout import MOST_PROTEIN, Layout, with_well_names
from foldlight_core.analyses.binding.titration import Titration, titrate
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.concentrations import (
    molar_text,
    read_molar,
)
from foldlight_core.data.groups import row_table
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.melt.curves import as_curves, find_series
from foldlight_core.melt.plate import MIN_READINGS, Plate, known_dye, measure_melts
from foldlight_core.melt.signals import AnySignal, default_signal
from foldlight_core.melt.spectral import SpectralMelts, sort_by_wavelength
from foldlight_core.results.panels import shown
from foldlight_core.results.result import Result

_Data = TypeVar("_Data", bound=Outline)


def _read_protein(value: object) -> object:
    value = (read_molar(value) or value) if isinstance(value, str) else value
    if isinstance(value, int | float) and value > MOST_PROTEIN:
        raise ValueError("give it in mol/L, as 5e-6, or with its unit, as '5 µM'")
    return value


class Binding(Analysis):
    """Kd from melts over the concentration of a ligand, by the isothermal method. A plate of
    compounds is ranked."""

    analysis = "binding"
    example: ClassVar[dict[str, Any]] = {
        "params": {"ligand": "ligand", "protein": 5e-6, "series": "compound"}
    }

    ligand: str | None = None
    """The column of its total concentration, in mol/L unless the header or the cells give a unit.
    A blank is no ligand. By default a column such as `ligand` or `concentration`."""
    protein: Annotated[
        Annotated[float, Field(gt=0)] | None,
        BeforeValidator(_read_protein, json_schema_input_type=float | str | None),
    ] = None
    """The concentration of binding sites, in mol/L or as `5 µM`. Needed unless a column has it."""
    series: str | None = None
    """The column that tells titrations apart; by default one such as `compound`."""
    at: float | None = Field(None, ge=-20, le=130)
    """The temperature of Kd, in °C; by default each titration's ligand-free Tm."""

    signal: AnySignal | None = None
    """How spectra over temperature become a melt, as in `melt_fit`; `svd` by default."""

    def check(self, submission: Submission[Outline]) -> None:
        self._layout(submission.outlined())

    def run(self, job: Job) -> Result:
        spectra = job.prepared()
        layout = self._layout(spectra)
        spectra, plate = self._measure(spectra)
        job.notes.extend(spectra.notes)
        found = []
        for name, rows in layout.wells.items():
            ligand, protein = layout.ligand[rows], layout.protein[name]
            found.append(titrate(name, plate, rows, ligand, protein, self.at))
            job.progress(len(found) / len(layout.wells))
        found.sort(key=_rank)
        notes = [layout.note] if layout.note else []
        tried = np.concatenate(list(layout.wells.values()))
        if len(silent := np.setdiff1d(tried, np.concatenate([each.rows for each in found]))):
            notes.append(f"Left out, as they do not melt: {listing(spectra.take(silent).samples)}.")
        if any(len(each.ligand) and each.ligand[0] > 0 for each in found):
            notes.append("Without ligand-free wells, tm_apo is the Tm at the two lowest doses.")
        table, wells = _binding_table(found), _well_table(spectra, found)
        scans = _scan_table(found)
        panels = binding_panels(found, layout.protein, wells, scans, plate, spectra)
        return Result(
            verdict=_verdict(found),
            summary={
                "n_series": len(found),
                "n_with_kd": table["kd"].count(),
                "tightest": _tightest(found),
            },
            tables={"binding": table, "by_temperature": scans},
            notes=notes,
            **shown(panels, wells=wells),
        )

    def _layout(self, outline: Outline) -> Layout:
        wells, temperatures = outline, outline.axes[-1]
        if samples := find_series(self._named(outline), "sample"):
            wells = replace(outline, meta=samples.meta, rows=samples.first_rows(outline))
            temperatures = samples.temperatures
            if self.signal:
                self.signal.check(outline.axes[-1])
        elif self.signal:
            raise InputError("'signal' makes a melt from spectra, but these are melts already.")
        if len(temperatures) < MIN_READINGS:
            raise InputError(f"A melt needs at least {MIN_READINGS} temperatures.")
        return Layout.of(wells, self.ligand, self.series, self.protein)

    def _named(self, outline: _Data) -> _Data:
        if outline.axes[-1].unit == "C" or outline.find_column("temperature") is None:
            return outline
        return replace(outline, meta=with_well_names(outline, self.ligand, self.series))

    def _measure(self, spectra: Spectra) -> tuple[Spectra, Plate]:
        """One melt for each well, and their fits."""
        named, dye = self._named(spectra), known_dye(spectra)
        if find_series(named, "sample") is None:
            return spectra, measure_melts(spectra.axis.values, spectra.values, dye=dye)
        curves = as_curves(named, "sample")
        return SpectralMelts(curves, sort_by_wavelength(curves)).measure(
            self.signal or default_signal(spectra),
            lambda each: measure_melts(each.axis.values, each.values, dye=bool(dye)),
        )


def _rank(each: Titration) -> tuple[int, float]:
    """By Kd or its upper limit; then weak binders, and the rest, by their shift."""
    kd = each.isotherm.kd if each.isotherm and each.fixed else each.kd_below
    return (0, kd) if kd else (1 if each.isotherm else 2, -(each.delta_tm or 0))


def _tightest(found: list[Titration]) -> str | None:
    """The first, if no other's interval reaches its own."""
    first, *others = found
    if first.isotherm is None or not (first.fixed or first.kd_below):
        return None
    rivals = [
        each.isotherm.low if each.fixed else each.kd_above or 0 for each in others if each.isotherm
    ]
    return (
        first.name
        if (first.kd_below or first.isotherm.high) < min(rivals, default=np.inf)
        else None
    )


def _binding_table(found: list[Titration]) -> pl.DataFrame:
    rows = []
    for rank, each in enumerate(found, start=1):
        fit, scanned = each.isotherm if each.fixed else None, _scanned(each)
        rows.append(
            (
                each.name,
                *((fit.kd, fit.low, fit.high) if fit else (None, None, None)),
                each.at, each.tm_apo, each.delta_tm, each.kd_below, each.kd_above,
                min(scanned, default=None), max(scanned, default=None),
                rank if fit or each.kd_below else None,
                list(each.flags),
                "; ".join(each.flags.values()) or None,
            )
        )  # fmt: skip
    numbers = "kd kd_low kd_high at tm_apo delta_tm kd_below kd_above kd_least kd_most"
    schema = {"series": pl.String(), **dict.fromkeys(numbers.split(), pl.Float64())}
    schema |= {"rank": pl.Int64(), "flags": pl.List(pl.String), "reason": pl.String()}
    return pl.DataFrame(rows, schema, orient="row")


def _scanned(each: Titration) -> list[float]:
    """Kd at `at`, and at the other temperatures."""
    return (
        [each.isotherm.kd, *(fit.kd for _, fit in each.scan)]
        if each.isotherm and each.fixed
        else []
    )


def _scan_table(found: list[Titration]) -> pl.DataFrame:
    rows = [(each.name, at, fit.kd, fit.low, fit.high) for each in found for at, fit in each.scan]
    numbers = dict.fromkeys(["at", "kd", "kd_low", "kd_high"], pl.Float64())
    return pl.DataFrame(rows, {"series": pl.String(), **numbers}, orient="row")


def _well_table(outline: Outline, found: list[Titration]) -> pl.DataFrame:
    def joined(name: str) -> Any:
        return np.concatenate([getattr(each, name) for each in found])

    counts = [len(each.rows) for each in found]
    return row_table(outline.take(joined("rows"))).with_columns(
        series=pl.Series(np.repeat([each.name for each in found], counts), dtype=pl.String),
        ligand=joined("ligand"),
        tm=joined("tm"),
        delta_tm=joined("tm") - np.repeat([each.tm_apo or 0 for each in found], counts),
        unfolded=joined("unfolded"),
        used=joined("used"),
    )


def _verdict(found: list[Titration]) -> str:
    first, reasons = found[0], "; ".join(found[0].flags.values())
    if first.isotherm and first.fixed:
        fit, scanned = first.isotherm, _scanned(first)
        said = (
            f"Kd is {molar_text(fit.kd)} at {first.at:g} °C (95 % interval {molar_text(fit.low)} "
            f"to {molar_text(fit.high)})."
        )
        if len(first.scan) > 1:
            said += (
                f" Between {first.scan[0][0]:g} and {first.scan[-1][0]:g} °C it ranges from "
                f"{molar_text(min(scanned))} to {molar_text(max(scanned))}."
            )
        if reasons:
            said += f" But {reasons}."
    else:
        said = f"There is no Kd: {reasons}."
    if len(found) == 1:
        return said
    flags = Counter(list(each.flags)[-1].replace("_", " ") for each in found if not each.fixed)
    without = ", ".join(f"{flag}: {count}" for flag, count in flags.most_common())
    verdict = f"{sum(each.fixed for each in found)} of {len(found)} titrations have a Kd"
    verdict += f" ({without})." if without else "."
    if not (first.fixed or first.kd_below):
        return verdict
    doubt = "" if _tightest(found) else ", though another's interval reaches its own"
    return f"{verdict} {first.name} binds most tightly{doubt}. {said}"
