"""The report on a classifier."""

import numpy as np
import polars as pl

from foldlight_core.analyses.supervised.discriminants import add_scores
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
from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.data.grouping import count
from foldlight_core.data.labels import label_texts
from foldlight_core.learning.serving.domain.skill import classes_without_skill
from foldlight_core.learning.serving.spectral import StoredClassifier
from foldlight_core.learning.validation.metrics import Estimate, class_metrics, roc
from foldlight_core.learning.validation.nested import loss
from foldlight_core.learning.validation.probabilities import (
    finite_scores,
    fit_inverse_temperature,
    probabilities,
)
from foldlight_core.learning.validation.scheme import Validation
from foldlight_core.results.figures import Layer

_ROC_POINTS = 200
_MOST_GROUPS = 24


def class_estimates(study: Study, recipe: int | None = None) -> dict[str, Estimate]:
    tested = study.tested_targets
    actual, predicted = tested.values.argmax(axis=1), study.outputs(recipe).argmax(axis=1)
    return class_metrics(actual, predicted, tested.n_outputs, tested.groups, tested.seed)


def apparent_accuracy(trained: Trained) -> float:
    return float((trained.apparent.argmax(axis=1) == trained.physical.targets.classes).mean())


def report_classes(report: Report, study: Study, trained: Trained, validation: Validation) -> None:
    tested, scores, found = study.tested_targets, study.outputs(), class_estimates(study)
    names = pl.Series(tested.names, dtype=pl.String)
    actual, predicted = tested.values.argmax(axis=1), scores.argmax(axis=1)
    inverse_temperature = fit_inverse_temperature(scores, actual, count(tested.groups))
    shares = probabilities(scores, inverse_temperature)

    report.sentences.append(_verdict(found, count(tested.groups)))
    headline = ("accuracy", "baseline_accuracy", "balanced_accuracy", "kappa")
    report.summary |= {name: float(found[name].value) for name in headline}
    report.summary["accuracy_interval"] = [float(end) for end in found["accuracy"][1:]]
    report.summary["apparent_accuracy"] = apparent_accuracy(trained)
    report.tables["metrics"] = _metrics(found)
    report.tables["predictions"] = study.identities().with_columns(
        actual=names.gather(actual),
        predicted=names.gather(predicted),
        probability=shares.max(axis=1),
    )
    _add_confusion(report, names, actual, predicted)
    _add_by_class(report, names, found, shares, tested.values)
    _add_by_group(report, study, actual == predicted)
    add_scores(report, study, names.gather(actual), finite_scores(scores))

    def curve(mistakes: Floats) -> dict[str, Floats]:
        return {
            "accuracy": 1 - mistakes.sum(axis=1) / len(actual),
            "balanced_error": loss(mistakes, tested.values, of_classes=True),
        }

    with adding_suspects(report, study, trained):
        check = domain_check(study, trained)
        add_importance(report, study, trained)
        add_tuning(report, study, curve, "Accuracy")
    add_permutations(report, study)
    add_model(
        report,
        study,
        trained,
        check,
        validation,
        StoredClassifier,
        classes=list(names),
        inverse_temperature=inverse_temperature,
        no_skill=classes_without_skill(
            tested.names, float(found["kappa"].value), float(found["kappa"].low), len(actual)
        ),
    )


def _verdict(found: dict[str, Estimate], n_groups: int) -> str:
    accuracy, baseline = found["accuracy"], found["baseline_accuracy"].value
    spread = f" (95 % interval {accuracy.low:.1%} to {accuracy.high:.1%})" if n_groups > 1 else ""
    text = (
        f"{accuracy.value:.1%} of held-out spectra were classified correctly{spread}; "
        f"always naming the commonest class scores {baseline:.1%}."
    )
    if accuracy.low > baseline and found["kappa"].low > 0:
        return text
    if found["balanced_accuracy"].low > found["baseline_balanced_accuracy"].high:
        return f"{text} It is clearly better than guessing only when all classes weigh the same."
    return f"{text} These data do not show that the model beats guessing."


def _metrics(found: dict[str, Estimate]) -> pl.DataFrame:
    even = float(found["baseline_balanced_accuracy"].value)
    baselines = {
        "accuracy": float(found["baseline_accuracy"].value),
        "balanced_accuracy": even,
        "balanced_error": 1 - even,
        "kappa": 0.0,
    }
    rows = [(name, *map(float, found[name]), baseline) for name, baseline in baselines.items()]
    return pl.DataFrame(rows, ["metric", "value", "low", "high", "baseline"], orient="row")


def _add_confusion(report: Report, names: pl.Series, actual: Ints, predicted: Ints) -> None:
    size = len(names)
    rows, columns = np.divmod(np.arange(size * size), size)
    counts = np.bincount(actual * size + predicted, minlength=size * size)
    report.tables["confusion"] = pl.DataFrame(
        {"actual": names.gather(rows), "predicted": names.gather(columns), "count": counts}
    )
    layer = Layer(mark="cells", table="confusion", x="predicted", y="actual", value="count")
    title = "Held-out spectra by class"
    report.draw(title, "Predicted", "Actual", layer, value_label="Spectra", y_reversed=True)


def _add_by_class(
    report: Report, names: pl.Series, found: dict[str, Estimate], shares: Floats, members: Floats
) -> None:
    sizes = members.sum(axis=0).astype(int)
    areas, curves = np.full(len(names), np.nan), []
    for index in np.flatnonzero((sizes > 0) & (sizes < len(members))).tolist():
        false, true = roc(members[:, index], shares[:, index])
        areas[index] = np.trapezoid(true, false)
        kept = np.unique(np.linspace(0, len(true) - 1, _ROC_POINTS).astype(int))
        curve = {"false_positive_rate": false[kept], "true_positive_rate": true[kept]}
        curves.append(pl.DataFrame({"class": [names[index]] * len(kept), **curve}))
    columns: dict[str, Floats] = {}
    for name in ("precision", "recall", "f1"):
        columns |= found[name].columns(name)
    report.tables["classes"] = pl.DataFrame({"class": names, "n": sizes, **columns, "auc": areas})
    bars = Layer(
        mark="bars", table="classes", x="class", y="recall", low="recall_low", high="recall_high"
    )
    report.draw("Share of each class found, with 95 % intervals", "Class", "Recall", bars)
    if curves:
        report.linked["roc"] = pl.concat(curves)
        lines = Layer(
            mark="line", table="roc", x="false_positive_rate", y="true_positive_rate", color="class"
        )
        title = "ROC of each class against the rest, held out"
        report.draw(title, "False positive rate", "True positive rate", lines, diagonal=True)


def _add_by_group(report: Report, study: Study, right: Mask) -> None:
    groups, spectra = study.tested_targets.groups, study.engine.data.spectra
    column = spectra.find_column(study.group) if study.group else None
    if column is None or count(study.targets.groups) == len(column):
        return
    names = label_texts(column).fill_null("unnamed").gather(study.tested)
    table = (
        pl.DataFrame({"code": groups, "group": names, "right": right})
        .group_by("code", maintain_order=True)
        .agg(pl.first("group"), n=pl.len(), accuracy=pl.mean("right"))
        .drop("code")
    )
    report.tables["groups"] = table
    report.linked["worst_groups"] = table.sort("accuracy", maintain_order=True).head(_MOST_GROUPS)
    shown = f" (the worst {_MOST_GROUPS} of {len(table):,})" if len(table) > _MOST_GROUPS else ""
    # Points, since the worst groups' bars would have no length.
    points = Layer(mark="points", table="worst_groups", x="group", y="accuracy")
    report.draw(f"Held-out accuracy by group{shown}", column.name, "Accuracy", points)
