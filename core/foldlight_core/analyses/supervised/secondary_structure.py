"""Helix and sheet content, from a library of proteins with known structure."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field, TypeAdapter

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.analyses.supervised import cd_estimates, cd_scans
from foldlight_core.analyses.supervised.fractions import (
    checked_fractions,
    find_structure,
    structure_columns,
)
from foldlight_core.analyses.supervised.quantities import report_quantities
from foldlight_core.analyses.supervised.question import Question
from foldlight_core.analyses.supervised.recipe import ModelChoice, Recipe, model_choice
from foldlight_core.analyses.supervised.references import with_references
from foldlight_core.analyses.supervised.report import Report
from foldlight_core.analyses.supervised.study import Study
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.spectra import Outline
from foldlight_core.data.structure import Fractions
from foldlight_core.learning.validation.scheme import Validation
from foldlight_core.results.figures import Layer
from foldlight_core.results.result import Result
from foldlight_core.steps.pipeline import StepChoice

Preset = Literal["2dir", "2dir_diagonal", "cd", "ftir"]

_STEPS: dict[Preset, list[dict[str, Any]]] = {
    "2dir": [{"step": "standardize"}, {"step": "anova_f", "k": {"tune": [20, 40, 80]}}],
    "2dir_diagonal": [
        {"step": "diagonal"},
        {"step": "standardize"},
        {"step": "pca", "components": {"tune": [3, 5, 10]}},
    ],
    "cd": [{"step": "standardize"}],
    "ftir": [],
}
# Hundreds of replicates of a protein cost libsvm minutes, and teach it no more than a few.
_SVR = {"kind": "svr", "replicates": 18}
_STEP_LIST = TypeAdapter(list[StepChoice])
_MOST_LEFT_OUT_SINGLY = 200


class SecondaryStructure(Analysis):
    """Estimate secondary structure from CD scans, or learn it from your own reference proteins.

    With no columns of helix and sheet, CD scans are compared with the IDP175 library.
    """

    analysis = "secondary_structure"
    tunes = True
    example: ClassVar[dict[str, Any]] = {"params": {"helix": "helix", "sheet": "sheet"}}

    helix: str | None = None
    """The column with the fraction of helix, from 0 to 1. By default it is found by its name."""
    sheet: str | None = None
    """The same for sheet."""
    targets: list[str] | None = Field(None, min_length=1, max_length=20)
    """All the columns of fractions to learn. By default, helix and sheet."""
    preset: Literal["auto"] | Preset = "auto"
    """The recipe, whose steps follow the job's own. `auto` goes by the spectra's axes.

    `2dir` is ANOVA-F and a chain of SVRs, sheet first. `2dir_diagonal` is PCA of the diagonal and
    the same chain. `cd` and `ftir` are a Gaussian process on the whole spectrum, which
    `cd` first autoscales.
    """
    model: ModelChoice | None = None
    """Replaces the preset's model."""
    validation: Validation | None = None
    """By default one protein is left out at a time; past 200 spectra, there are ten folds."""

    def check(self, submission: Submission[Outline]) -> None:
        if self._uses_library(submission):
            cd_scans.check_scans(submission.outlined())
        else:
            self._question(submission)

    def _uses_library(self, submission: Submission[Outline]) -> bool:
        outline = submission.outlined()
        if self.helix or self.sheet or self.targets:
            return False
        if any(find_structure(kind, outline.meta.columns) for kind in ("helix", "sheet")):
            return False
        if self._preset(outline) != "cd" or self.model or self.validation:
            raise InputError(
                "To learn from these spectra, the dataset needs columns of helix and sheet; it has "
                f"{listing(outline.meta.columns)}. Only CD scans can be estimated without them, "
                "and then with no 'model' or 'validation'."
            )
        if changed := [
            step.step
            for choice in submission.inputs[0].steps
            for step in choice.candidates
            if choice.tuned or step.learns or step.step in ("normalize", "snv")
        ]:
            raise InputError(
                f"The library needs the scans' own size, which the step {listing(changed)} changes."
            )
        return True

    def run(self, job: Job) -> Result:
        if self._uses_library(job):
            return cd_estimates.estimate(job.prepared())
        question, preset, fractions = self._question(job)
        study, report = question.study(job), Report()
        report_quantities(report, study, study.trained(0), question.validation, fractions)
        report.summary["preset"] = preset
        if fractions.helix_and_sheet:
            _add_structural_classes(report, study, fractions)
        return report.result()

    def _question(self, submission: Submission[Outline]) -> tuple[Question, Preset, Fractions]:
        outline, own_steps = submission.outlined(), submission.inputs[0].steps
        preset = self._preset(outline)
        two_dimensional = preset.startswith("2dir")
        model = self.model or model_choice(**(_SVR if two_dimensional else {"kind": "gp"}))
        recipe = Recipe.of([*own_steps, *_STEP_LIST.validate_python(_STEPS[preset])], model)
        few = outline.n_spectra <= _MOST_LEFT_OUT_SINGLY
        validation = self.validation or Validation(kind="leave_one_out" if few else "kfold")
        names, pair = structure_columns(outline, self.targets, self.helix, self.sheet)
        sheet = names[pair[1] if pair else 0]
        chain = two_dimensional and [sheet, *(name for name in names if name != sheet)]
        question = Question("quantities", names, [recipe], validation, chain)
        samples = with_references(submission, "quantities", names)[0].outlined().samples
        fractions = checked_fractions(question.check(submission), pair, samples)
        return replace(question, finish=fractions.bounded), preset, fractions

    def _preset(self, outline: Outline) -> Preset:
        flat = len(outline.axes) == 1
        if self.preset == "auto":
            if not flat:
                return "2dir"
            is_cd = outline.axis.unit == "nm" or outline.axis.values[-1] < 400
            return (
                "cd" if outline.technique == "cd" or (not outline.technique and is_cd) else "ftir"
            )
        if flat == self.preset.startswith("2dir"):
            needs, have = ("two axes", "one") if flat else ("one axis", "two")
            raise InputError(f"The preset {self.preset!r} needs {needs}; the spectra have {have}.")
        return self.preset


def _add_structural_classes(report: Report, study: Study, fractions: Fractions) -> None:
    tested, predicted = study.tested_targets, study.outputs()
    helix, sheet = predicted[:, list(fractions.helix_and_sheet or ())].T
    table = study.identities().with_columns(
        helix=helix,
        sheet=sheet,
        actual=pl.Series(fractions.structural_classes(tested.values)),
        predicted=pl.Series(fractions.structural_classes(predicted)),
    )
    report.tables["structural_classes"] = table
    right = float(np.mean((table["actual"] == table["predicted"]).to_numpy()))
    report.summary["structural_class_accuracy"] = right
    commonest = table["actual"].unique_counts().to_numpy().max() / len(table)
    report.summary["structural_class_baseline"] = float(commonest)
    report.sentences.append(f"The structural class is right for {right:.0%} of held-out spectra.")
    points = Layer(mark="points", table="structural_classes", x="helix", y="sheet", color="actual")
    title = "Held-out predictions, by true structural class"
    report.draw(title, "Predicted helix", "Predicted sheet", points)
