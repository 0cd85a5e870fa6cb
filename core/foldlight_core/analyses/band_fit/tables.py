"""The tables and figures of a band fit."""

import numpy as np
import polars as pl

from foldlight_core.analyses.band_fit.decomposition import Decomposition
from foldlight_core.analyses.band_fit.structure import structures_at
from foldlight_core.base.arrays import Floats
from foldlight_core.data.assignments import BandTable, likely_bands
from foldlight_core.data.spectra import Spectra
from foldlight_core.melt.readings import scatter
from foldlight_core.numerics.band_shapes import profiles
from foldlight_core.results.figures import Layer, spectrum_figure
from foldlight_core.results.panels import Panel, signal_label

_MOST_DRAWN = 4


def band_rows(
    part: Decomposition, scales: Floats, amide: bool, table: BandTable | None
) -> dict[str, object]:
    """A row for each band of each spectrum. `scales` turn heights back into the spectra's unit."""
    bands, spectra, scale = part.fit.bands, len(part.rows), scales[part.rows, None]
    names: list[str | None] = [None] * len(bands)
    if amide:
        names = list(structures_at(bands.centres))
    elif table is not None:
        names = [
            next((b.assignment for b in likely_bands(table, at)), None) for at in bands.centres
        ]
    shift, share = (
        part.centre_margins(),
        part.share_margins(np.eye(len(bands)), np.ones(len(bands))),
    )
    columns = {
        "position": part.rows[:, None],
        "band": np.arange(len(bands)) + 1,
        "center": bands.centres,
        "center_low": np.maximum(bands.centres - shift, part.model.x[0]),
        "center_high": np.minimum(bands.centres + shift, part.model.x[-1]),
        "width": bands.widths,
        "height": part.fit.heights * scale,
        "area": part.fit.areas * scale,
        "fraction": part.fractions,
        "fraction_low": np.maximum(part.fractions - share, 0),
        "fraction_high": np.minimum(part.fractions + share, 1),
    }
    whole = {name: np.broadcast_to(each, shift.shape).ravel() for name, each in columns.items()}
    return whole | {"assignment": pl.Series(names * spectra, dtype=pl.String)}


def fit_rows(part: Decomposition, scales: Floats) -> dict[str, object]:
    residuals = part.fit.residuals
    rmse = np.sqrt(np.vecdot(residuals, residuals) / np.maximum((residuals != 0).sum(axis=1), 1))
    return {
        "position": part.rows,
        "n_bands": np.full(len(rmse), len(part.fit.bands)),
        "eta": np.full(len(rmse), part.fit.bands.eta),
        "rmse": rmse * np.abs(scales[part.rows]),
        "at_edge": part.fractions[:, np.isin(part.fit.bands.centres, part.model.x[[0, -1]])].sum(1),
        "misfit": np.sqrt(np.maximum(rmse**2 - scatter(residuals) ** 2, 0)),
    }


def fit_panels(part: Decomposition, spectra: Spectra, scales: Floats, drawn: int) -> list[Panel]:
    """The first spectra with their bands, until `_MOST_DRAWN` are drawn. `spectra` is the range."""
    x, bands, panels = part.model.x, part.fit.bands, []
    shapes = profiles(x, bands.centres, bands.widths, bands.eta)
    for k, row in enumerate(part.rows[: max(_MOST_DRAWN - drawn, 0)]):
        name, each = f"fit_{drawn + k + 1}", scales[row] * part.fit.heights[k, :, None] * shapes
        residual = scales[row] * part.fit.residuals[k]
        fitted = spectra.values[row] - residual
        baseline = fitted - each.sum(axis=0)
        whole = {"x": x, "signal": spectra.values[row], "fitted": fitted, "baseline": baseline}
        parts = {
            "x": np.tile(x, len(bands)),
            "y": (each + baseline).ravel(),
            "band": np.repeat([f"{centre:.5g}" for centre in bands.centres], len(x)),
            "number": np.arange(1, len(bands) + 1).repeat(len(x)),
        }
        layers = [
            Layer(mark="points", table=name, x="x", y="signal", name="Measured"),
            Layer(mark="line", table=name, x="x", y="fitted", name="Fit"),
            Layer(mark="dashed", table=name, x="x", y="baseline", name="Baseline"),
            Layer(mark="line", table=name, x="x", y="residual", name="Residual"),
            Layer(mark="line", table=f"{name}_bands", x="x", y="y", color="band", series="number"),
        ]
        tables = {
            name: pl.DataFrame(whole | {"residual": residual}, nan_to_null=True),
            f"{name}_bands": pl.DataFrame(parts, nan_to_null=True),
        }
        title = f"The bands of {spectra.samples[row]}"
        panels.append(Panel(spectrum_figure(title, spectra, signal_label(spectra), layers), tables))
    return panels
