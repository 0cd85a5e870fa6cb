"""The result of a forecast job."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.analyses.melt_forecast import tables
from foldlight_core.analyses.melt_forecast.evaluation import (
    LEVEL,
    MIN_TESTED_GROUPS,
    HeldOutForecasts,
)
from foldlight_core.analyses.melt_forecast.melts import TrainingMelts, WindowView
from foldlight_core.analyses.melt_forecast.training import TrainedForecaster
from foldlight_core.data.grouping import count
from foldlight_core.data.spectra import Spectra
from foldlight_core.data.splits import evenly
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.learning.serving.melt_forecast import StoredForecast
from foldlight_core.melt.model import temperature_at
from foldlight_core.results.figures import Figure, Layer
from foldlight_core.results.result import Result

_SHOWN_POINTS = 600
_SHOWN_CONDITIONS = 54
_BEGUN = 0.1
"""The unfolded fraction from which a melt is no longer native."""
_HEADLINES = (
    "usable", "rmse", "baseline_rmse", "conditions_rmse", "interval_half_width", "coverage",
    "curve_rmse_percent", "method", "window", "tm_from", "n_melts", "n_groups",
)  # fmt: skip
"""The job's summary. The model's card has the other figures too."""
_TM = "Measured Tm (°C)"


def forecast_result(
    plate: TrainingMelts,
    tested: Sequence[tuple[WindowView, HeldOutForecasts]],
    trained: TrainedForecaster,
    method: str,
    conditions: pl.Series,
    probe: Spectra,
) -> Result:
    """The first of `tested` is the model's own window. `conditions` names each melt's."""
    view, held_out = tested[0]
    windows = pl.DataFrame([_window_row(*each) for each in tested])
    methods = tables.methods_table(held_out, method)
    summary = tables.scores(held_out, view) | {
        "conditions_rmse": dict(methods.select("method", "rmse").rows()).get("conditions"),
        "interval_half_width": held_out.half_width,
        "method": trained.forecaster.method,
        "network_share": trained.forecaster.network_share,
        "epochs": max((len(each) - 1 for each in trained.losses), default=None),
        "window": [view.reader.window.low, view.reader.window.high],
        "melt_model": plate.family,
        "tm_from": plate.tm_from,
        "n_melts": len(plate.tm),
        "n_groups": count(held_out.known.groups),
    }
    predictions = tables.predictions_table(held_out, plate)
    by_tm = tables.error_by_tm(held_out)
    by_condition = pl.concat(
        tables.error_by_condition(each, own, conditions).select(
            pl.lit(name).alias("inputs"), pl.all()
        )
        for name, (own, each) in zip(windows["inputs"], tested, strict=True)
    )
    names = by_condition["condition"].unique(maintain_order=True)
    shown_names = names.gather(evenly(len(names), _SHOWN_CONDITIONS))
    linked = {
        "shown_conditions": by_condition.filter(pl.col("condition").is_in(shown_names.to_list())),
        "shown_predictions": predictions[evenly(len(predictions), _SHOWN_POINTS)],
        "parity_line": tables.parity_line(held_out),
        "shown_curves": tables.curves_table(held_out, plate),
    }
    signal = probe.y_unit or probe.channel or "signal"
    figures = _figures(summary, len(predictions), signal)
    figures.append(_conditions_figure(len(names)))
    if trained.losses:
        linked["loss"] = tables.loss_table(trained.losses)
        figures.append(_LOSS_FIGURE)
    if len(tested) > 1:
        figures.append(_WINDOWS_FIGURE)
    verdict = _verdict(summary, view.reader.window.label)
    least_stable = by_tm.row(0, named=True)
    caveat = _least_stable_note(least_stable)
    if missed := least_stable["bias"] > held_out.half_width:
        caveat += _unseen_note(predictions.filter(pl.col("actual") <= least_stable["tm_high"]))
    model = StoredForecast(
        reader=view.reader,
        forecaster=trained.forecaster,
        later_edges=view.later_edges,
        clearest=plate.clearest,
        half_width=held_out.half_width,
        refusal=None if held_out.usable else verdict,
        caveat=caveat if missed else None,
    )
    return Result(
        verdict=f"{verdict} {caveat}" if missed and held_out.usable else verdict,
        summary={name: summary[name] for name in _HEADLINES},
        tables={
            "predictions": predictions,
            "methods": methods,
            "windows": windows,
            "error_by_tm": by_tm,
            "error_by_condition": by_condition,
        },
        linked_tables=linked,
        figures=figures,
        notes=[*_notes(plate, summary), caveat],
        model=Artifact.of(model, _card(view, summary, probe), probe),
    )


def _window_row(view: WindowView, held_out: HeldOutForecasts) -> dict[str, Any]:
    window, with_conditions = view.reader.window, bool(held_out.known.inputs.conditions.size)
    return {
        "inputs": window.label + (" and conditions" if with_conditions else ""),
        "low": window.low,
        "high": window.high,
        "conditions": with_conditions,
        **tables.scores(held_out, view),
    }


def _card(view: WindowView, summary: Mapping[str, Any], probe: Spectra) -> dict[str, Any]:
    reader = view.reader
    inputs = {
        "window": summary["window"],
        "conditions": [each.name for each in reader.conditions],
        "wavelengths": None if reader.wavelengths is None else reader.wavelengths.tolist(),
        "channel": probe.channel,
    }
    return {"inputs": inputs, "targets": ["tm"], "validation": dict(summary)}


def _verdict(summary: Mapping[str, Any], window: str) -> str:
    scored = (
        f"From {window}, held-out Tm is forecast with an RMSE of {summary['rmse']:.2f} °C; "
        f"the mean gives {summary['baseline_rmse']:.2f} °C"
    )
    if summary["conditions_rmse"] is not None:
        scored += f", and the conditions alone {summary['conditions_rmse']:.2f} °C"
    if summary["usable"]:
        width = summary["interval_half_width"]
        return f"{scored}. The {LEVEL * 100:.0f} % interval is ±{width:.1f} °C for a typical melt."
    if summary["n_groups"] < MIN_TESTED_GROUPS:
        few = f"{summary['n_groups']} groups were tested, where {MIN_TESTED_GROUPS} are needed"
        return f"{scored}. Only {few}, so the model is not usable."
    return f"{scored}. That does not clearly beat the mean, so the model is not usable."


def _least_stable_note(band: Mapping[str, Any]) -> str:
    return (
        f"Held out, the least stable 5 % of the training melts (Tm up to {band['tm_high']:.1f} °C) "
        f"were forecast {abs(band['bias']):.1f} °C too {'high' if band['bias'] > 0 else 'low'} "
        "on average."
    )


def _unseen_note(least_stable: pl.DataFrame) -> str:
    unseen = least_stable.filter(pl.col("in_domain") & (pl.col("actual") < pl.col("low")))
    if unseen.is_empty():
        return ""
    return (
        f" {unseen['row'].n_unique()} of them melted below their intervals and still passed as in "
        "the domain, so this window cannot rule out an unstable sample. Try one that ends hotter."
    )


def _notes(plate: TrainingMelts, summary: Mapping[str, Any]) -> list[str]:
    notes = []
    for view in plate.views:
        window = view.reader.window
        if begun := np.count_nonzero(temperature_at(_BEGUN, plate.tm, plate.dh) < window.high):
            notes.append(
                f"{begun} of {len(plate.tm)} melts begin to unfold within {window.label}, so their "
                "Tm is partly seen there, not forecast."
            )
    if summary["conditions_rmse"] is not None and summary["conditions_rmse"] <= summary["rmse"]:
        notes.append("The conditions alone predict Tm as well, so the native curve adds nothing.")
    return notes


def _figures(summary: Mapping[str, Any], n_points: int, signal: str) -> list[Figure]:
    thinned = f" ({_SHOWN_POINTS} of {n_points} melts)" if n_points > _SHOWN_POINTS else ""
    line = ""
    if summary["parity_r2"] is not None:
        line = f": slope {summary['slope']:.2f}, R² {summary['parity_r2']:.2f}"

    def points(x: str, y: str, name: str | None = None) -> Layer:
        return Layer(mark="points", table="shown_predictions", x=x, y=y, text="sample", name=name)

    def curves(mark: Any, y: str) -> Layer:
        return Layer(
            mark=mark, table="shown_curves", x="temperature", y=y, series="row", color="sample"
        )

    return [
        Figure(
            title=f"Held-out forecasts against measured Tm{thinned}{line}",
            x_label=_TM,
            y_label="Forecast Tm (°C)",
            layers=[
                points("actual", "predicted", "Melts"),
                Layer(mark="line", table="parity_line", x="actual", y="predicted", name="Fit"),
            ],
            diagonal=True,
        ),
        Figure(
            title=f"Held-out error against measured Tm{thinned}",
            x_label=_TM,
            y_label="Forecast less measured Tm (°C)",
            layers=[points("actual", "error")],
        ),
        Figure(
            title="Melts across the range of Tm, with their held-out forecasts (dashed)",
            x_label="Temperature (°C)",
            y_label=f"Signal ({signal})" if signal != "signal" else "Signal",
            layers=[curves("line", "measured"), curves("dashed", "forecast")],
        ),
        *(
            Figure(
                title=f"Tm against the native {trait}{thinned}",
                x_label=f"Native {trait} ({unit})",
                y_label=_TM,
                layers=[points(f"native_{trait}", "actual")],
            )
            for trait, unit in (("level", signal), ("slope", f"{signal} per °C"))
        ),
    ]


def _conditions_figure(n_conditions: int) -> Figure:
    title = "Held-out error of the curve, by condition and window"
    if n_conditions > _SHOWN_CONDITIONS:
        title += f" ({_SHOWN_CONDITIONS} of {n_conditions} conditions)"
    bars = Layer(
        mark="bars", table="shown_conditions", x="condition", y="curve_rmse_percent", color="inputs"
    )
    y_label = "RMSE (% of the signal at Tm)"
    return Figure(title=title, x_label="Condition", y_label=y_label, layers=[bars])


_LOSS_FIGURE = Figure(
    title="Loss by epoch, for each network of the final committee",
    x_label="Epoch",
    y_label="Mean squared error (standard units)",
    layers=[Layer(mark="line", table="loss", x="epoch", y="loss", series="network", color="rows")],
    y_log=True,
)
_WINDOWS_FIGURE = Figure(
    title="Held-out error by window, with 95 % intervals",
    x_label="Inputs",
    y_label="RMSE of Tm (°C)",
    layers=[
        Layer(mark="bars", table="windows", x="inputs", y="rmse", low="rmse_low", high="rmse_high")
    ],
)
