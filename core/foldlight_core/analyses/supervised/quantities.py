"""The report on a calibration."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from foldlight_core.analyses.supervised.importance import add_importance
from foldlight_core.analyses.supervised.report import (
    Report,
    add_model,
    add_permutations,
    domain_check,
)
from foldlight_core.analyses.supervised.study import Study, Trained
from foldlight_core.analyses.supervised.suspects import adding_suspects
from foldlight_core.analyses.supervised.tuning import add_tuning
from foldlight_core.base.arrays import Floats
from foldlight_core.data.grouping import count
from foldlight_core.data.structure import Fractions
from foldlight_core.learning.serving.domain.skill import targets_without_skill
from foldlight_core.learning.serving.spectral import StoredCalibration
from foldlight_core.learning.validation.metrics import (
    Estimate,
    half_widths,
    pooled_sd,
    quantity_metrics,
    root_of_r2,
)
from foldlight_core.learning.validation.scheme import Validation
from foldlight_core.results.figures import Layer
from foldlight_core.results.panels import thinned

_MOST_DRAWN = 6
_MOST_TOLD = 4


def quantity_estimates(study: Study, recipe: int | None = None) -> dict[str, Estimate]:
    tested, baseline = study.tested_targets, study.training_means
    return quantity_metrics(
        tested.values, study.outputs(recipe), baseline, tested.groups, tested.seed
    )


def apparent_fit(trained: Trained) -> dict[str, Floats]:
    """`rmsec` and `rc`: the error and R on the training spectra themselves."""
    actual = trained.physical.targets.values
    mse, variance = ((trained.apparent - actual) ** 2).mean(axis=0), actual.var(axis=0)
    r2 = 1 - mse / np.where(variance > 0, variance, np.nan)
    return {"rmsec": np.sqrt(mse), "rc": root_of_r2(r2)}


def report_quantities(
    report: Report,
    study: Study,
    trained: Trained,
    validation: Validation,
    fractions: Fractions | None = None,
) -> None:
    tested, predicted, found = study.tested_targets, study.outputs(), quantity_estimates(study)
    names, apparent = tested.names, apparent_fit(trained)
    lines = _fitted_lines(tested.values, predicted)
    widths = half_widths(predicted - tested.values, tested.groups)

    report.sentences += _verdicts(names, found)
    headline = {name: found[name].value for name in ("rmse", "baseline_rmse", "r2")}
    headline["rmse_interval"] = np.column_stack(found["rmse"][1:])
    headline["apparent_rmse"] = apparent["rmsec"]
    report.summary |= {
        name: dict(zip(names, values.tolist(), strict=True)) for name, values in headline.items()
    }
    report.tables["metrics"] = pl.DataFrame(
        {
            "target": names,
            **found["rmse"].columns("rmsecv"),
            "baseline_rmse": found["baseline_rmse"].value,
            **found["r2"].columns("r2"),
            **found["r"].columns("rcv"),
            **found["bias"].columns("bias"),
            "pooled_sd": _replicate_spread(study, predicted),
            "interval_half_width": widths,
            **apparent,
            "slope": lines[0],
            "intercept": lines[1],
        }
    )
    _add_predictions(report, study, predicted, lines)
    _add_by_sample(report, study, predicted)

    def curve(sse: Floats) -> dict[str, Floats]:
        return {"rmse": np.sqrt(sse / len(predicted)).mean(axis=1)}

    with adding_suspects(report, study, trained):
        check = domain_check(study, trained)
        add_importance(report, study, trained)
        add_tuning(report, study, curve, "RMSE")
    add_permutations(report, study)
    own = {"targets": list(names), "half_widths": widths, "fractions": fractions}
    own["no_skill"] = targets_without_skill(
        names, predicted - tested.values, study.training_means - tested.values, found["gain"].low
    )
    add_model(report, study, trained, check, validation, StoredCalibration, **own)


def _replicate_spread(study: Study, predicted: Floats) -> Floats:
    """Within one fold, so that repeated hold-outs do not pass for replicates."""
    samples = study.tested_targets.replicates()
    return pooled_sd(predicted, samples * len(study.folds) + study.fold_of_tested)


def _verdicts(names: tuple[str, ...], found: dict[str, Estimate]) -> Iterator[str]:
    for index, name in enumerate(names[:_MOST_TOLD]):
        rmse, low, high = (each[index] for each in found["rmse"])
        spread = f" (95 % interval {low:.3g} to {high:.3g})" if np.isfinite(low) else ""
        yield (
            f"Held-out RMSE for {name} is {rmse:.3g}{spread}; guessing the mean gives "
            f"{found['baseline_rmse'].value[index]:.3g}."
        )
    others = list(zip(names, found["rmse"].value, strict=True))[_MOST_TOLD:]
    if others:
        yield f"It is {', '.join(f'{rmse:.3g} for {name}' for name, rmse in others)}."
    if weak := [name for name, low in zip(names, found["gain"].low, strict=True) if not low > 0]:
        yield f"These data do not show that the model beats guessing for {', '.join(weak)}."


def _fitted_lines(actual: Floats, predicted: Floats) -> Floats:
    """(2, targets): the slope and intercept of predicted on actual values, by least squares."""
    variance, centred = actual.var(axis=0), actual - actual.mean(axis=0)
    slopes = (centred * predicted).mean(axis=0) / np.where(variance > 0, variance, np.nan)
    return np.array([slopes, predicted.mean(axis=0) - slopes * actual.mean(axis=0)])


def _add_predictions(report: Report, study: Study, predicted: Floats, lines: Floats) -> None:
    tested, identities = study.tested_targets, study.identities()
    parts = []
    for index, name in enumerate(tested.names):
        part = identities.with_columns(
            target=pl.lit(name), actual=tested.values[:, index], predicted=predicted[:, index]
        )
        parts.append(part)
        if index < _MOST_DRAWN:
            table = f"held_out_{index + 1}"
            report.linked[table], title = thinned(part, f"Held-out predictions of {name}")
            points = Layer(mark="points", table=table, x="actual", y="predicted")
            ends = np.array([tested.values[:, index].min(), tested.values[:, index].max()])
            fitted = np.polyval(lines[:, index], ends)
            report.linked[f"{table}_line"] = pl.DataFrame({"actual": ends, "predicted": fitted})
            line = Layer(
                mark="line", table=f"{table}_line", x="actual", y="predicted", name="Fitted line"
            )
            report.draw(title, f"Actual {name}", f"Predicted {name}", points, line, diagonal=True)
    report.tables["predictions"] = pl.concat(parts).sort("row", "fold", maintain_order=True)


def _add_by_sample(report: Report, study: Study, predicted: Floats) -> None:
    """The mean and standard deviation over each sample's replicates, where there are any."""
    tested = study.tested_targets
    if count(study.targets.replicates()) == len(study.targets.values):
        return
    rows = study.identities().select("sample", code=pl.Series(tested.replicates()))
    parts = []
    for index, name in enumerate(tested.names):
        part = (
            rows.with_columns(actual=tested.values[:, index], predicted=predicted[:, index])
            .group_by("code", maintain_order=True)
            .agg(
                pl.first("sample", "actual"),
                n=pl.len(),
                mean=pl.mean("predicted"),
                sd=pl.std("predicted"),
            )
            .select("sample", pl.lit(name).alias("target"), "n", "actual", "mean", "sd")
        )
        parts.append(part)
        if index < _MOST_DRAWN:
            table, mean, sd = f"samples_{index + 1}", pl.col("mean"), pl.col("sd")
            report.linked[table], title = thinned(
                part.with_columns(low=mean - sd, high=mean + sd),
                f"Held-out {name} of each sample, as mean ± SD",
            )
            points = Layer(
                mark="points",
                table=table,
                x="actual",
                y="mean",
                low="low",
                high="high",
                text="sample",
            )
            report.draw(title, f"Actual {name}", f"Predicted {name}", points, diagonal=True)
    report.tables["samples"] = pl.concat(parts)
