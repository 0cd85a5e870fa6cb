"""What was tried, and what was chosen."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.analyses.supervised.report import Report
from foldlight_core.analyses.supervised.search import RecipeAverage
from foldlight_core.analyses.supervised.study import Study
from foldlight_core.base.arrays import Floats
from foldlight_core.data.packing import to_json
from foldlight_core.results.figures import Layer
from foldlight_core.steps.base import Step
from foldlight_core.steps.savgol import Savgol

Scores = Callable[[Floats], Mapping[str, Floats]]
"""Figures of merit from (pipelines, outputs) tallies. The first is drawn."""

_NEAR_THE_LIMIT = 0.9
_LEAST_LIMIT = 10
"""A shorter list of components is a choice among a few, rather than a range to search."""
_MOST_TOLD = 4
_NO_STEPS = "no preprocessing"


def add_tuning(report: Report, study: Study, scores: Scores, label: str) -> None:
    """The leading recipes' candidates on the outer folds."""
    report.summary["recipe"] = {key: study.recipe()[key] for key in ("steps", "model")}
    parts = [_candidates(study, recipe, scores) for recipe in study.leading]
    report.tables["tuning"] = table = pl.concat(parts)
    tuned = list(study.chosen(study.winner))
    if isinstance(study, RecipeAverage):
        _add_average(report, study, scores)
    if len(parts[0]) == 1:
        return
    report.summary["chosen"] = study.chosen(study.winner)
    report.notes += filter(None, (_binding_limit(study, recipe) for recipe in study.leading))
    x = max(tuned, key=lambda name: table[name].n_unique())
    others = [pl.format("{} {}", pl.lit(name), pl.col(name)) for name in tuned if name != x]
    if len(parts) > 1:
        others.append(pl.col("target"))
    # Values that span decades read best evenly spaced, as text is.
    evenly = not table[x].dtype.is_integer()
    report.linked["tuning_curve"] = table.select(
        x=pl.col(x).cast(pl.String) if evenly else pl.col(x),
        y=next(iter(scores(study.results[study.winner].tallies))),
        others=pl.concat_str(others or [pl.lit("each candidate")], separator=", "),
    )
    report.draw(
        "Each candidate on the outer folds (the choice was made without them)",
        x.capitalize() if len(x) > 1 else x,
        label,
        *(
            Layer(mark=mark, table="tuning_curve", x="x", y="y", color="others")
            for mark in ("line", "points")
        ),
    )


def _candidates(study: Study, recipe: int, scores: Scores) -> pl.DataFrame:
    settings, result = study.recipes[recipe].settings(), study.results[recipe]
    columns = {name: _column([each[name] for each in settings]) for name in settings[0]}
    table = pl.DataFrame({**columns, **scores(result.tallies)}).with_columns(
        folds_chosen=np.bincount([pick.pipeline for pick in result.picks], minlength=len(settings)),
        served=np.arange(len(settings)) == result.final.pipeline,
    )
    if study.recipes[recipe].target is None:
        return table
    return table.with_columns(target=pl.lit(study.target_of(recipe)))


def _column(values: list[Any]) -> pl.Series:
    if all(isinstance(each, int | float) for each in values):
        whole = all(isinstance(each, int) and abs(each) < 2**63 for each in values)
        return pl.Series(values, dtype=None if whole else pl.Float64, strict=False)
    return pl.Series([each if isinstance(each, str) else to_json(each).decode() for each in values])


def _binding_limit(study: Study, recipe: int) -> str | None:
    model = study.recipes[recipe].model
    most = max(filter(None, model.tuned.get("components", [])), default=0)
    _, chosen = study.recipes[recipe].grid.pipeline(study.results[recipe].final.pipeline)
    components = chosen.model_dump().get("components") or 0
    if most < _LEAST_LIMIT or components <= _NEAR_THE_LIMIT * most:
        return None
    target = study.target_of(recipe)
    return (
        f"The model{f' for {target}' if target else ''} has {components} components, "
        f"and the limit was {most}. More may do better: tune 'components' in 'model' further."
    )


def _add_average(report: Report, study: RecipeAverage, scores: Scores) -> None:
    rows = []
    for recipe, result in enumerate(study.results):
        found = scores(study.tallies(recipe))
        rows.append(
            {
                "target": study.target_of(recipe),
                "steps": _in_words(study, recipe),
                "components": study.recipes[recipe].spec(result.final.pipeline)["model"][
                    "components"
                ],
                "weight": study.weights[-1, recipe],
                **{name: values[0] for name, values in found.items()},
            }
        )
    report.tables["recipes"] = pl.DataFrame(rows, schema_overrides={"target": pl.String})
    leading = [rows[recipe] for recipe in study.leading]
    method = "PLS" if study.targets.classes is None else "PLS-LDA"
    told = [
        f"{method} with {row['components']} component{'s' if row['components'] > 1 else ''}"
        + ("" if study.own_steps else _after(str(row["steps"])))
        + (f" for {row['target']}" if len(leading) > 1 else "")
        for row in leading
    ]
    if len(told) > _MOST_TOLD:
        report.sentences.append("Each target has its own recipes, listed in the table 'recipes'.")
    elif len(study.members) > len(leading):
        report.sentences.append(
            f"The model averages {len(study.members)} of {len(rows)} recipes, led by "
            f"{'; '.join(told)}."
        )
    else:
        report.sentences.append(f"The model is {'; '.join(told)}.")


def _after(steps: str) -> str:
    return f" and {steps}" if steps == _NO_STEPS else f" after {steps}"


def _in_words(study: Study, recipe: int) -> str:
    steps, _ = study.recipes[recipe].grid.pipeline(study.results[recipe].final.pipeline)
    return " + ".join(map(_step_in_words, steps)) or _NO_STEPS


def _step_in_words(step: Step) -> str:
    if isinstance(step, Savgol) and step.derivative:
        return f"derivative {step.derivative} over {step.window} points"
    return step.step
