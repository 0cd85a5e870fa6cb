"""Puts a measured plate into a result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.analyses.melt_fit import figures as fit_figures
from foldlight_core.analyses.melt_fit import tables as fit_tables
from foldlight_core.analyses.melt_fit.flags import find_flags, flag_columns
from foldlight_core.analyses.melt_fit.verdict import verdict
from foldlight_core.base.arrays import Mask
from foldlight_core.data.spectra import Spectra
from foldlight_core.data.splits import evenly
from foldlight_core.melt import replicates
from foldlight_core.melt.controls import find_blanks
from foldlight_core.melt.plate import Plate
from foldlight_core.results.figures import Figure
from foldlight_core.results.result import Result

MAX_LISTED = 1536
"""Curves in the table `points`."""
_MAX_DRAWN = 96
_DIRECTIONS = {1: "up", -1: "down", 0: "both"}


@dataclass(frozen=True)
class Layout:
    """What the wells of a plate hold."""

    controls: Mask
    conditions: pl.Series | None = None
    reference: str | None = None


def build_result(
    curves: Spectra, plate: Plate, layout: Layout, wavelengths: pl.DataFrame | None = None
) -> Result:
    fits = fit_tables.fits_table(curves, plate, layout.controls)
    flags = find_flags(plate, layout.controls, find_blanks(curves, layout.controls))
    if layout.conditions is not None:
        fits = fits.insert_column(2, layout.conditions)
        flags["replicate_outlier"] = replicates.find_outliers(_comparable(fits, plate))
    codes, reasons = flag_columns(flags)
    fits = fits.with_columns(reasons).insert_column(fits.get_column_index("midpoint") + 1, codes)
    tables = {"fits": fits, "transitions": fit_tables.transitions_table(fits, plate)}
    summary: dict[str, Any] = {
        "n_curves": len(fits),
        "n_with_tm": fits["tm"].count(),
        "n_controls": int(layout.controls.sum()),
        "model": plate.family,
        "tm_from": plate.tm_from,
        "direction": _DIRECTIONS[int(plate.protocol.assay.direction)],
        "smoothing": plate.protocol.smoothing,
        "signal": curves.channel,
        "tm_median": fits.filter(~pl.col("control"))["tm"].median(),
        "most_stable": None,
        "flags": {name: int(rows.sum()) for name, rows in flags.items() if rows.any()},
    }
    if layout.conditions is not None:
        doubtful = plate.doubtful | flags["replicate_outlier"]
        _compare(tables, summary, plate, doubtful, layout.reference)
    linked, figures = _drawings(curves, plate, tables["fits"], tables["transitions"])
    if "groups" in tables and tables["groups"]["rank"].count():
        known = layout.reference if summary.get("reference_tm") is not None else None
        linked["ranking"], figure = fit_figures.ranking(tables["groups"], known)
        figures.insert(0, figure)
    if wavelengths is not None:
        tables["wavelengths"] = wavelengths
        figures.append(fit_figures.BY_WAVELENGTH)
    return Result(
        verdict=verdict(fits, tables.get("groups"), plate),
        summary=summary,
        tables=tables,
        linked_tables=linked,
        figures=figures,
        notes=[*curves.notes, *_notes(curves, plate, summary)],
    )


def _comparable(fits: pl.DataFrame, plate: Plate) -> pl.DataFrame:
    """Without the Tm of samples that lack the plate's main transition."""
    return fits.with_columns(tm=pl.when(pl.col("control") | pl.Series(plate.has_main)).then("tm"))


def _compare(
    tables: dict[str, pl.DataFrame],
    summary: dict[str, Any],
    plate: Plate,
    doubtful: Mask,
    reference: str | None,
) -> None:
    """Add the conditions, and each ΔTm against the reference's same transition."""
    wells = _comparable(tables["fits"], plate).with_columns(doubtful=pl.Series(doubtful))
    if reference is not None:
        unlike = (pl.col("group") == reference) & ~pl.Series(plate.has_main)
        wells = wells.with_columns(tm=pl.when(~unlike.fill_null(False)).then("tm"))
    conditions = replicates.summarise(wells, reference)
    tables["groups"] = groups = conditions.filter(~pl.col("control")).drop("control", "melts")
    if conditions["control"].any():
        tables["controls"] = conditions.filter("control").drop(
            "control", "melts", "rank", "could_be_best"
        )
    summary["pooled_sd"] = replicates.pooled_sd(groups.drop_nulls("rank"))
    summary["most_stable"] = groups.drop_nulls("rank")["group"].first()
    if reference is None:
        return
    own = conditions.row(replicates.reference_row(conditions, reference), named=True)
    summary["reference_tm"] = own["tm_mean"]
    shift = pl.col("tm") - pl.lit(own["tm_mean"], pl.Float64)
    tables["fits"] = tables["fits"].with_columns(
        delta_tm=pl.when(pl.Series(plate.has_main)).then(shift)
    )
    members = wells.filter(group=reference, control=own["control"])
    if len(sound := members.drop_nulls("tm").filter(~pl.col("doubtful"))):
        members = sound
    theirs = pl.col("tm").filter(pl.col("row").is_in(members["row"].implode())).mean().over("index")
    tables["transitions"] = tables["transitions"].with_columns(
        delta_tm=pl.when(pl.col("index").is_not_null()).then(pl.col("tm") - theirs)
    )


def _drawings(
    curves: Spectra, plate: Plate, fits: pl.DataFrame, transitions: pl.DataFrame
) -> tuple[dict[str, pl.DataFrame], list[Figure]]:
    """Controls have a figure of their own, so that they set no scale in the others."""
    listed, wells = evenly(len(fits), MAX_LISTED), curves.find_column("well")
    signal = curves.channel or (f"Signal ({curves.y_unit})" if curves.y_unit else "Signal")
    viewer = fit_figures.each_curve(
        fits[listed], transitions, None if wells is None else wells[listed], signal
    )
    linked = {"points": fit_tables.points_table(fits, plate, listed), **viewer.tables}
    controls, figures = fits["control"].to_numpy(), [viewer.figure]
    if len(rows := np.flatnonzero(~controls)):
        shown = rows[evenly(len(rows), _MAX_DRAWN)]
        linked["drawn"] = fit_tables.points_table(fits, plate, shown)
        figures += fit_figures.curve_figures(linked["drawn"], len(shown), len(rows), signal)
    if len(rows := np.flatnonzero(controls)):
        drawn = fit_tables.points_table(fits, plate, rows[evenly(len(rows), _MAX_DRAWN)])
        linked["drawn_controls"] = drawn
        figures.append(fit_figures.control_figure(drawn, signal))
    samples = fits.with_columns(tm=pl.when(~pl.col("control")).then("tm"))
    places = fit_figures.plate_map(samples, fits["sample"] if wells is None else wells)
    if places is not None and samples["tm"].count():
        linked["plate"] = places
        figures.insert(0, fit_figures.PLATE_MAP)
    return linked, figures


def _notes(curves: Spectra, plate: Plate, summary: dict[str, Any]) -> list[str]:
    notes = []
    if plate.protocol.assay.dye and summary["direction"] == "up":
        notes.append(
            "The signal was read as a dye's, so only a true rise counts as a transition. "
            "If it falls as the sample melts, set 'direction' to 'down'."
        )
    elif plate.protocol.assay.dye:
        notes.append(
            "The signal was read as that of a dye that is released, as when DNA melts, so only a "
            "fall counts as a transition. If it rises as the sample melts, set 'direction' to 'up'."
        )
    if len(plate.temperatures) < curves.n_points:
        notes.append(
            f"Each curve's {curves.n_points:,} readings were averaged into "
            f"{len(plate.temperatures)} temperature bins before fitting."
        )
    if curves.n_spectra > MAX_LISTED:
        notes.append(f"The table 'points' has {MAX_LISTED:,} curves, spread evenly over the rows.")
    if summary.get("reference_tm", 0) is None:
        notes.append("The reference has no Tm, so there is no ΔTm.")
    return notes
