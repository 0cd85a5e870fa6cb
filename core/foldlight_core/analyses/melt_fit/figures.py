"""The figures of a melt fit."""

from typing import Literal

import polars as pl

from foldlight_core.data.spectra import Outline
from foldlight_core.results.figures import Figure, Layer, spectrum_figure
from foldlight_core.results.panels import Panel

_TEMPERATURE = "Temperature (°C)"
_MOST_DOTS = 4000
_MOST_COLOURS = 24
_MOST_RANKED = 96
_AS_EXPECTED = pl.col("control") & (pl.col("flags") == ["no_transition"])
_FLAGGED = (pl.col("flags").list.len() > 0) & ~_AS_EXPECTED
_WELL = r"^\s*([A-Pa-p])0?(\d{1,2})\s*$"


def curve_figures(drawn: pl.DataFrame, shown: int, total: int, signal: str) -> list[Figure]:
    """Over the table `drawn`, which has `shown` of the `total` curves."""
    scope = "" if shown == total else f" ({shown} of {total:,} curves)"
    names = drawn["group" if "group" in drawn.columns else "sample"]
    by_tm = names.n_unique() > _MOST_COLOURS and drawn["tm"].count() > 0
    color, value = (None, "tm") if by_tm else (names.name, None)

    def layer(mark: Literal["line", "dashed", "points"], y: str) -> Layer:
        return Layer(
            mark=mark, table="drawn", x="temperature", y=y, series="row", color=color, value=value
        )

    with_fits = [layer("points", "signal"), layer("line", "fitted")]
    if len(drawn) > _MOST_DOTS:
        with_fits = [layer("line", "signal"), layer("dashed", "fitted")]
    panels = [
        (
            "Melt curves and their fits",
            signal,
            with_fits,
        ),
        ("Residuals", f"{signal}, less the fit", [layer("line", "residual")]),
        ("First derivatives", "Slope (per °C)", [layer("line", "derivative")]),
        ("The main transition", "Fraction unfolded", [layer("line", "fraction_unfolded")]),
    ]
    return [
        Figure(
            title=title + scope,
            x_label=_TEMPERATURE,
            y_label=label,
            value_label="Tm (°C)" if by_tm else None,
            layers=layers,
        )
        for title, label, layers in panels
        if drawn[layers[0].columns["y"]].count()
    ]


def each_curve(
    fits: pl.DataFrame, transitions: pl.DataFrame, wells: pl.Series | None, signal: str
) -> Panel:
    """One of `fits` at a time, over the table `points`, so that a flag can be judged by eye."""
    parts = [pl.col(name) for name in ("sample", "group") if name in fits.columns]
    if wells is not None:
        parts.insert(0, pl.lit(wells).cast(pl.String))
    name = pl.concat_list(parts).list.drop_nulls().list.unique(maintain_order=True).list.join(", ")
    tm, low, high = pl.col("tm").round(1), pl.col("tm_low").round(2), pl.col("tm_high").round(2)
    sentences = [
        pl.when("control").then(pl.lit("A control.")),
        pl.coalesce(pl.format("Tm {} °C ({} to {}).", tm, low, high), pl.format("Tm {} °C.", tm)),
        pl.col("reason"),
    ]
    caption = pl.concat_str(sentences, separator=" ", ignore_nulls=True)
    tables = {
        "curve_choices": fits.select(key="row", name=name, caption=caption, flag=_FLAGGED),
        "curve_marks": transitions.select("row", "tm", text=pl.format("{} °C", tm)),
    }

    def layer(mark: Literal["line", "points"], y: str, name: str, lower: bool = False) -> Layer:
        return Layer(
            mark=mark, table="points", x="temperature", y=y, key="row", name=name, lower=lower
        )

    figure = Figure(
        title="Curve, fit and derivative",
        x_label=_TEMPERATURE,
        y_label=signal,
        lower_label="Slope (per °C)",
        picker="curve_choices",
        layers=[
            layer("points", "signal", "Measured"),
            layer("line", "fitted", "Fit"),
            layer("line", "derivative", "First derivative", lower=True),
            Layer(mark="rules", table="curve_marks", x="tm", text="text", key="row"),
        ],
    )
    return Panel(figure, tables)


def control_figure(drawn: pl.DataFrame, signal: str) -> Figure:
    """Over the table `drawn_controls`."""
    named = "group" in drawn.columns and not drawn["group"].has_nulls()
    layer = Layer(
        mark="line", table="drawn_controls", x="temperature", y="signal", series="row",
        color="group" if named else "sample",
    )  # fmt: skip
    return Figure(title="Controls", x_label=_TEMPERATURE, y_label=signal, layers=[layer])


def plate_map(fits: pl.DataFrame, wells: pl.Series) -> pl.DataFrame | None:
    """Each well's place, where every curve has a well of its own such as `B7`."""
    places = pl.DataFrame(
        {
            "plate_row": wells.cast(pl.String).str.extract(_WELL, 1).str.to_uppercase(),
            "plate_column": wells.cast(pl.String).str.extract(_WELL, 2).cast(pl.Int64),
        }
    )
    if len(places) < 2 or places["plate_row"].has_nulls() or places.is_duplicated().any():
        return None
    text = pl.when("control").then(pl.lit("control"))
    wells_shown = fits.select("row", "sample", "tm", flag=_FLAGGED, text=text)
    return places.hstack(wells_shown).sort("plate_row", "plate_column")


PLATE_MAP = Figure(
    title="Tm across the plate, with flagged wells framed in red",
    x_label="Column",
    y_label="Row",
    value_label="Tm (°C)",
    y_reversed=True,
    layers=[
        Layer(
            mark="cells", table="plate", x="plate_column", y="plate_row", value="tm",
            series="sample", flag="flag", key="row", text="text",
        )
    ],
)  # fmt: skip
BY_WAVELENGTH = Figure(
    title="Tm at each wavelength, with one ΔH a sample",
    x_label="Wavelength",
    y_label="Tm (°C)",
    layers=[
        Layer(
            mark="line", table="wavelengths", x="wavelength", y="tm", color="sample",
            low="tm_low", high="tm_high",
        )
    ],
)  # fmt: skip


def spectra_figure(spectra: Outline, sample: str) -> Figure:
    """Over the table `spectra`."""
    layer = Layer(
        mark="line",
        table="spectra",
        x="position",
        y="signal",
        series="temperature",
        value="temperature",
    )
    figure = spectrum_figure(
        f"Spectra of {sample} on heating", spectra, spectra.y_unit or "Signal", [layer]
    )
    return figure.model_copy(update={"value_label": _TEMPERATURE})


def ranking(groups: pl.DataFrame, reference: str | None) -> tuple[pl.DataFrame, Figure]:
    """The leading conditions: ΔTm with its interval, or else the mean Tm with its SD."""
    fitted = groups.drop_nulls("rank")
    top = fitted.head(_MOST_RANKED)
    if reference is None:
        mean, sd = pl.col("tm_mean"), pl.col("tm_sd")
        top = top.select("group", value=mean, low=mean - sd, high=mean + sd)
        title, label = "Conditions by Tm, mean ± SD", "Tm (°C)"
    else:
        top = top.select("group", value="delta_tm", low="delta_tm_low", high="delta_tm_high")
        title, label = f"ΔTm against {reference}, with 95 % intervals", "ΔTm (°C)"
    if len(top) < len(fitted):
        title += f" (the first {len(top)} of {len(fitted):,})"
    mark: Literal["points", "bars"] = "points" if reference is None else "bars"
    layer = Layer(mark=mark, table="ranking", x="group", y="value", low="low", high="high")
    return top, Figure(title=title, x_label="Condition", y_label=label, layers=[layer])
