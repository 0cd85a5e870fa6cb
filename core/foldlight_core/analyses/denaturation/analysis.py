"""ΔG, m and Cm from chemical denaturation, and the stability curve from melts in denaturant."""

from typing import Any, ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.denaturation import series as layouts
from foldlight_core.analyses.denaturation.figures import isotherm_panels, melt_panels
from foldlight_core.analyses.denaturation.stability import (
    REASONS,
    STANDARD_TEMPERATURE,
    Stability,
    from_isotherm,
    from_melts,
)
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.results.panels import shown, signal_label
from foldlight_core.results.result import Result

_AT_ONE_TEMPERATURE = ("dg", "m", "cm")
_OVER_TEMPERATURE = (*_AT_ONE_TEMPERATURE, "tm", "dh", "dcp")
_WORDING = {
    "dg": "ΔG is {:.1f} kJ/mol ({:.1f} to {:.1f})",
    "m": "m is {:.3g} kJ/mol/M ({:.3g} to {:.3g})",
    "cm": "Cm is {:.2f} M ({:.2f} to {:.2f})",
    "tm": "Tm is {:.1f} °C ({:.1f} to {:.1f})",
}


class Denaturation(Analysis):
    """ΔG, m and Cm from chemical denaturation curves. From melts at several concentrations of
    denaturant, one global fit also gives Tm, ΔH, ΔCp and the stability curve."""

    analysis = "denaturation"
    example: ClassVar[dict[str, Any]] = {"params": {"denaturant": "urea", "series": "protein"}}

    denaturant: str | None = None
    """The column of its concentration, in mol/L unless the header or the cells give a unit. By
    default the axis, if that is a concentration, or a column such as `denaturant` or `urea`."""
    series: str | None = None
    """The column that tells proteins or conditions apart. Each gets a fit of its own."""
    temperature: float | None = Field(None, ge=-20, le=130)
    """°C, for curves at one temperature: by default the column `temperature`, or else 25."""

    def check(self, submission: Submission[Outline]) -> None:
        outline = submission.outlined()
        if self.series is not None:
            outline.column(self.series)
        if not layouts.is_axis(outline, self.denaturant):
            layouts.denaturant_of(outline, self.denaturant)

    def run(self, job: Job) -> Result:
        spectra = job.prepared()
        if not np.isfinite(spectra.values).any():
            raise InputError("The spectra have no readings.")
        if layouts.is_axis(spectra, self.denaturant):
            return self._isotherms(job, spectra, layouts.along_axis(spectra, self.series))
        denaturant = layouts.denaturant_of(spectra, self.denaturant)
        if (unstated := np.isnan(denaturant)).any():
            names = listing(spectra.take(np.flatnonzero(unstated)).samples)
            job.notes.append(f"Left out, as they have no concentration: {names}.")
            spectra, denaturant = spectra.take(np.flatnonzero(~unstated)), denaturant[~unstated]
        members = layouts.titrations(spectra, denaturant, self.series, job.notes)
        parts = [(name, denaturant[rows], spectra.take(rows)) for name, rows in members]
        if not parts:
            raise InputError(f"Column {self.series!r} is empty.")
        if any(layouts.over_temperature(part) for _, _, part in parts):
            return self._melts(job, spectra, [layouts.from_curves(*each) for each in parts])
        return self._isotherms(job, spectra, [layouts.from_spectra(*each) for each in parts])

    def _isotherms(self, job: Job, spectra: Spectra, series: list[layouts.Isotherms]) -> Result:
        found = []
        stated = [
            each.temperature if self.temperature is None else self.temperature for each in series
        ]
        temperatures = [STANDARD_TEMPERATURE if each is None else each for each in stated]
        for each, temperature in zip(series, temperatures, strict=True):
            found.append(from_isotherm(each.denaturant, each.curves, temperature))
            job.progress(len(found) / len(series))
        table = _table([each.name for each in series], found, _AT_ONE_TEMPERATURE, temperatures)
        panels = isotherm_panels(series, found, signal_label(spectra))
        notes = [_RATIO_NOTE] if spectra.channel == "ratio" else []
        if None in stated:
            notes.append("No temperature was given, so 25 °C was assumed. Set it in 'temperature'.")
        return _result(table, found, notes, shown(panels))

    def _melts(self, job: Job, spectra: Spectra, series: list[layouts.MeltSeries]) -> Result:
        found = []
        for each in series:
            found.append(from_melts(each.temperatures, each.denaturant, each.melts, each.refolding))
            job.progress(len(found) / len(series))
        names, at = [each.name for each in series], [STANDARD_TEMPERATURE] * len(series)
        table = _table(names, found, _OVER_TEMPERATURE, at).with_columns(
            reversibility=pl.Series([each.reversibility for each in found], dtype=pl.Float64)
        )
        notes = []
        if empty := [name for each in series for name in each.empty]:
            notes.append(f"Left out, as they show no protein: {listing(empty)}.")
        if series[0].channels == ["ratio"]:
            notes.append(_RATIO_NOTE)
        elif spectra.channel == "ratio":
            notes.append("The 330 and 350 nm channels were fitted, in place of their ratio.")
        if all(each.refolding is None for each in series):
            notes.append("There is no refolding ramp, so equilibrium is assumed and not shown.")
        return _result(
            table, found, notes, shown(melt_panels(series, found, signal_label(spectra)))
        )


_RATIO_NOTE = (
    "A ratio is not linear in the unfolded fraction, which shifts every number. Upload the 330 and "
    "350 nm readings too if you have them."
)


def _table(
    names: list[str], found: list[Stability], numbers: tuple[str, ...], at: list[float]
) -> pl.DataFrame:
    columns = [pl.Series("series", names, pl.String)]
    for number in numbers:
        triples = [each.estimates.get(number, (None, None, None)) for each in found]
        for suffix, values in zip(("", "_low", "_high"), zip(*triples, strict=True), strict=True):
            columns.append(pl.Series(number + suffix, values, pl.Float64))
    reasons = ["; ".join(REASONS[flag] for flag in each.flags) or None for each in found]
    columns.append(pl.Series("at", at, pl.Float64))
    columns.append(pl.Series("flags", [each.flags for each in found], pl.List(pl.String)))
    return pl.DataFrame([*columns, pl.Series("reason", reasons, pl.String)])


def _result(
    table: pl.DataFrame, found: list[Stability], notes: list[str], drawn: dict[str, Any]
) -> Result:
    fixed = table.with_row_index().drop_nulls("dg").sort("dg", descending=True, maintain_order=True)
    best = fixed["index"][0] if len(fixed) else 0
    row, estimates = table.row(best, named=True), found[best].estimates
    said = ", ".join(
        text.format(*estimates[key]) for key, text in _WORDING.items() if key in estimates
    )
    verdict = f"At {row['at']:.3g} °C, {said}, with 95 % intervals." if said else ""
    if row["reason"]:
        opening = "But" if "dg" in estimates else "There is no ΔG:"
        verdict = f"{verdict} {opening} {row['reason']}.".strip()
    leads = len(fixed) > 1 and fixed["dg_low"][0] > fixed["dg_high"][1:].to_numpy().max()
    if len(table) > 1:
        which = f"The {'most stable is' if len(fixed) else 'first is'} {row['series']}"
        if len(fixed) > 1 and not leads:
            which += ", though its interval overlaps another's"
        verdict = f"{len(fixed)} of {len(table)} series have a ΔG. {which}. {verdict}"
        if others := sum(bool(each.flags) for each in found) - bool(row["reason"]):
            verdict += f" Other series with flags: {others}."
    summary = {
        "n_series": len(table),
        "n_with_dg": len(fixed),
        "most_stable": row["series"] if leads else None,
    }
    return Result(
        verdict=verdict, summary=summary, tables={"stability": table}, notes=notes, **drawn
    )
