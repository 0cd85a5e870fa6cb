"""The parts of a result that classes and quantities have in common."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import polars as pl

from foldlight_core.analyses.supervised.study import Study, Trained
from foldlight_core.data.grouping import count
from foldlight_core.data.packing import to_json
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.learning.serving.domain.check import MOSTLY_UNEXPLAINED, DomainCheck
from foldlight_core.learning.serving.domain.fitting import fit_check
from foldlight_core.learning.serving.domain.ranges import CalibratedRange
from foldlight_core.learning.serving.spectral import ExpectedSpectra, SpectralModel
from foldlight_core.learning.validation.scheme import Validation
from foldlight_core.results.figures import Figure, Layer
from foldlight_core.results.panels import Panel
from foldlight_core.results.result import Result


@dataclass
class Report:
    """A result while it is put together."""

    sentences: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    linked: dict[str, pl.DataFrame] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    model: Artifact | None = None

    def draw(self, title: str, x_label: str, y_label: str, *layers: Layer, **options: Any) -> None:
        self.figures.append(
            Figure(title=title, x_label=x_label, y_label=y_label, layers=list(layers), **options)
        )

    def add(self, panel: Panel) -> None:
        self.figures.append(panel.figure)
        self.linked |= panel.tables

    def result(self) -> Result:
        return Result(
            verdict=" ".join(self.sentences),
            summary=_plain(self.summary),
            tables=self.tables,
            linked_tables=self.linked,
            figures=self.figures,
            notes=self.notes,
            model=self.model,
        )


def add_permutations(report: Report, study: Study) -> None:
    shuffled = study.shuffled_losses
    if not len(shuffled):
        return
    real = study.loss()
    as_good = int((shuffled <= real + 1e-12).sum())
    report.summary["permutation_p"] = p = (as_good + 1) / (len(shuffled) + 1)
    report.sentences.append(
        f"{as_good} of {len(shuffled)} runs with shuffled targets did as well (p = {p:.2g})."
    )
    losses = np.sort(np.append(shuffled, real))
    is_real = np.arange(len(losses)) == np.searchsorted(losses, real, side="right") - 1
    report.linked["permutations"] = pl.DataFrame(
        {
            "rank": np.arange(1, len(losses) + 1),
            "loss": losses,
            "targets": np.where(is_real, "real", "shuffled"),
        }
    )
    label = "RMSE / standard deviation" if study.targets.classes is None else "Balanced error"
    layer = Layer(mark="points", table="permutations", x="rank", y="loss", color="targets")
    report.draw("Real targets among shuffled ones", "Rank", label, layer)


def domain_check(study: Study, trained: Trained) -> DomainCheck:
    spectra, targets = trained.physical.spectra, trained.physical.targets
    n_classes = 1 if targets.classes is None else targets.n_outputs
    scores = () if targets.classes is None else (study.outputs(), trained.apparent)
    return fit_check(
        spectra.values,
        spectra.axes,
        targets.groups,
        targets.classes,
        n_classes,
        targets.seed,
        scores,
    )


def add_model(
    report: Report,
    study: Study,
    trained: Trained,
    check: DomainCheck,
    validation: Validation,
    kind: type[SpectralModel],
    **own: Any,
) -> None:
    """Stores the served pipeline, with the summary so far on its card."""
    if study.folds.leaky:
        report.sentences.append("Replicates lie on both sides of a split, so do not rely on this.")
    physical = trained.physical
    expects, first_steps = ExpectedSpectra.past_crops(study.raw, physical.fitted)
    targets = physical.targets
    sizes = {"n_spectra": len(targets.groups), "n_groups": count(targets.groups)}
    report.sentences += check.notes
    if targets.classes is None:
        own["calibrated"] = CalibratedRange.fit(targets.values, trained.apparent, sizes["n_groups"])
        particular = {"range": own["calibrated"].describe(targets.names)}
    else:
        particular = {"target": study.column}
    model = kind(
        expects=expects,
        steps=first_steps,
        domain_check=check,
        later_steps=list(trained.later_steps),
        predictor=trained.predictor,
        branches=list(trained.branches),
        **own,
    )
    if len(model.no_skill) == targets.n_outputs:
        report.sentences.append(
            "All of this model's predictions will be marked as outside the domain."
        )
    card = {
        "inputs": model.expects.describe(),
        "outputs": targets.names,
        **particular,
        **study.recipe(),
        "training": sizes,
        "limits": check.describe(),
        "validation": report.summary | {"scheme": validation.model_dump(mode="json")},
        "verdict": " ".join(report.sentences),
    }
    probe = study.raw.take(np.flatnonzero(np.isin(study.raw.rows, physical.spectra.rows[[0, -1]])))
    report.model = Artifact.of(model, _plain(card), probe)
    report.summary["n_groups"] = count(study.targets.groups)
    report.notes += physical.spectra.notes
    if check.has_limits and check.limits.q.max() > MOSTLY_UNEXPLAINED:
        report.notes.append(
            "The training spectra differ so much among themselves that the domain check will turn "
            "few foreign spectra away. More samples of each kind would tighten it."
        )
    if validation.test is not None:
        report.notes.append("The stored model was trained without the test set.")


def _plain(document: Any) -> Any:
    """Plain JSON values, with null for NaN."""
    return orjson.loads(to_json(document))
