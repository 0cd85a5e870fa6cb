"""Stored models that take a spectrum through steps to a class or to quantities."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import AliasChoices, Field

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.errors import InputError
from foldlight_core.base.params import Array, Params
from foldlight_core.data.spectra import Axis, Outline, Spectra, Technique
from foldlight_core.data.structure import Fractions
from foldlight_core.learning.serving.base import Predictions, StoredModel
from foldlight_core.learning.serving.branch import Branch
from foldlight_core.learning.serving.domain import reasons
from foldlight_core.learning.serving.domain.check import DomainCheck, Judgement
from foldlight_core.learning.serving.domain.distances import DistanceLimits, check_classes
from foldlight_core.learning.serving.domain.harm import Answers
from foldlight_core.learning.serving.domain.ranges import CalibratedRange
from foldlight_core.learning.validation.probabilities import probabilities
from foldlight_core.numerics.interpolation import onto_axes
from foldlight_core.numerics.predictors.combined import AnyPredictor
from foldlight_core.steps.crop import Crop
from foldlight_core.steps.pipeline import FittedStep, apply_steps


def require_same(what: str, own: str | None, wanted: str | None) -> None:
    """What either side leaves unstated is taken to agree."""
    if own and wanted and own.casefold() != wanted.casefold():
        raise InputError(f"The {what} is {own!r}, but the model was trained on {wanted!r}.")


class StoredAxis(Params):
    values: Array
    unit: str | None
    breaks: tuple[int, ...]


class ExpectedSpectra(Params):
    """What a model was trained on, and so what it may be asked about."""

    axes: list[StoredAxis]
    technique: Technique | None
    y_unit: str | None

    @classmethod
    def past_crops(
        cls, raw: Outline, steps: Sequence[FittedStep]
    ) -> tuple["ExpectedSpectra", list[FittedStep]]:
        """New spectra need not cover what the first steps crop away. Also gives the other steps."""
        while steps and isinstance(steps[0].step, Crop):
            raw, steps = steps[0].step.outline_after(raw), steps[1:]
        axes = [StoredAxis(**vars(axis)) for axis in raw.axes]
        return cls(axes=axes, technique=raw.technique, y_unit=raw.y_unit), list(steps)

    def conform(self, spectra: Spectra) -> Spectra:
        """On the model's axes."""
        require_same("technique", spectra.technique, self.technique)
        require_same("y unit", spectra.y_unit, self.y_unit)
        unstated: dict[str, Any] = {"technique": self.technique, "y_unit": self.y_unit, "notes": ()}
        return onto_axes(replace(spectra, **unstated), self._axes, "the model")

    def check(self, outline: Outline) -> None:
        stated: dict[str, Any] = {"technique": outline.technique, "y_unit": outline.y_unit}
        self.conform(Spectra.build(np.zeros(outline.n_points), *outline.axes, **stated))

    def describe(self) -> dict[str, Any]:
        axes = [
            {"unit": a.unit, "low": a.values[0], "high": a.values[-1], "points": len(a)}
            for a in self._axes
        ]
        return {"technique": self.technique, "y_unit": self.y_unit, "axes": axes}

    @cached_property
    def _axes(self) -> list[Axis]:
        return [Axis(each.values, each.unit, each.breaks) for each in self.axes]


class SpectralModel(StoredModel):
    expects: ExpectedSpectra
    steps: list[FittedStep]
    domain_check: DomainCheck | None = None
    """It judges the spectra as `steps` leave them."""
    domains: list[DistanceLimits] = Field(default_factory=list)
    """In its place, a model of the first release has one of these, or one for each class."""
    later_steps: list[FittedStep]
    predictor: AnyPredictor
    branches: list[Branch] = Field(default_factory=list)
    """Recipes that a search chose. Each starts where `steps` end, and adds to the outputs."""
    no_skill: list[str] = Field(default_factory=list)
    """The outputs for which it did hardly better than a guess. If all, every answer is outside."""

    def outputs(self, physical: Spectra) -> tuple[Floats, Mask]:
        """(rows, outputs) for spectra that have been through `steps`, and which rows have them.

        A step that the user did not ask for must not refuse a whole batch for one blank spectrum.
        """
        own = self.predictor.predict(apply_steps(self.later_steps, physical).values)
        added = sum(
            (each.outputs_where_possible(physical, own.shape[1]) for each in self.branches),
            np.zeros_like(own),
        )
        answered = ~np.isnan(added.sum(axis=1))
        return own + np.where(answered[:, None], added, 0), answered

    @abstractmethod
    def _half_widths(self) -> Floats | None: ...

    @abstractmethod
    def _answers(self, outputs: Floats, judged: Judgement) -> Iterable[dict[str, Any]]: ...

    def check(self, outline: Outline) -> None:
        self.expects.check(outline)

    def predict(self, spectra: Spectra) -> Predictions:
        physical = apply_steps(self.steps, self.expects.conform(spectra))
        physical.complete("the model")
        outputs, answered = self.outputs(physical)
        require_finite(physical, outputs.sum(axis=1))
        judged = self._judge(physical, outputs)
        require_finite(physical, judged.t2 + judged.q)
        for at in np.flatnonzero(~answered):
            judged.outside[at] = [reasons.NO_BANDS]
        notes = physical.notes + (self.domain_check.notes if self.domain_check else ())
        if len(self.no_skill) == outputs.shape[1]:
            for each in judged.outside:
                each.append(reasons.NO_SKILL)
        elif self.no_skill:
            notes += (reasons.no_skill_for(self.no_skill),)
        rows = prediction_rows(physical, judged, self._answers(outputs, judged))
        return Predictions(rows, notes)

    def _judge(self, physical: Spectra, outputs: Floats) -> Judgement:
        def again(rows: Ints, values: Floats) -> Floats:
            return self.outputs(replace(physical.take(rows), values=values))[0]

        widths = self._half_widths()
        if self.domain_check:
            answers = Answers(outputs, again, widths)
            return self.domain_check.judge(physical.values, answers)
        found = check_classes(self.domains, physical.values, outputs.argmax(axis=1))
        as_stored = np.zeros_like(outputs) + (0 if widths is None else widths)
        return Judgement(found.t2, found.q, found.reasons(), as_stored)


def require_finite(spectra: Spectra, figures: Floats) -> None:
    if not (usable := np.isfinite(figures)).all():
        sample = spectra.samples[int(usable.argmin())]
        raise InputError(f"Sample {sample!r} has readings too large to compute with.")


def prediction_rows(
    spectra: Spectra, judged: Judgement, answers: Iterable[dict[str, Any]]
) -> list[dict[str, Any]]:
    columns = spectra.samples, list(answers), judged.outside, judged.t2.tolist(), judged.q.tolist()
    return [
        {"sample": sample, "in_domain": not outside, "outside": outside, **answer, "t2": t2, "q": q}
        for sample, answer, outside, t2, q in zip(*columns, strict=True)
    ]


class StoredClassifier(SpectralModel):
    kind: Literal["classifier"] = "classifier"
    classes: list[str]
    inverse_temperature: float = Field(
        validation_alias=AliasChoices("inverse_temperature", "sharpness")
    )
    """Turns class scores into probabilities that matched the held-out spectra.

    The first release stored it as `sharpness`.
    """

    def _half_widths(self) -> None:
        return None

    def _answers(self, outputs: Floats, judged: Judgement) -> Iterable[dict[str, Any]]:
        shares = probabilities(outputs, self.inverse_temperature).tolist()
        for best, each, outside in zip(outputs.argmax(axis=1), shares, judged.outside, strict=True):
            yield {
                "label": None if outside else self.classes[best],
                "probabilities": dict(zip(self.classes, each, strict=True)),
            }


class StoredCalibration(SpectralModel):
    kind: Literal["calibration"] = "calibration"
    targets: list[str]
    half_widths: Array
    """Of each target's 95 % prediction interval."""
    fractions: Fractions | None = None
    """Set where the targets are shares of a protein's structure."""
    calibrated: CalibratedRange | None = None
    """The first release stored none."""

    def _half_widths(self) -> Floats:
        return self.half_widths

    def _judge(self, physical: Spectra, outputs: Floats) -> Judgement:
        judged = super()._judge(physical, outputs)
        if self.calibrated is None:
            return judged
        values = self._values(outputs)
        self.calibrated.add_reasons(judged.outside, values, self.targets)
        return judged._replace(half_widths=judged.half_widths + self.calibrated.overshoot(values))

    def _values(self, outputs: Floats) -> Floats:
        return self.fractions.bounded(outputs) if self.fractions else outputs

    def _answers(self, outputs: Floats, judged: Judgement) -> Iterable[dict[str, Any]]:
        values = self._values(outputs)
        bounds = np.stack([values - judged.half_widths, values + judged.half_widths], axis=2)
        bounds = bounds.clip(0, 1) if self.fractions else bounds
        answers: list[dict[str, Any]] = [
            {
                "values": dict(zip(self.targets, row, strict=True)),
                "intervals": dict(zip(self.targets, ends, strict=True)),
            }
            for row, ends in zip(values.tolist(), bounds.tolist(), strict=True)
        ]
        if self.fractions and self.fractions.helix_and_sheet:
            names = self.fractions.structural_classes(values)
            for answer, name, outside in zip(answers, names, judged.outside, strict=True):
                answer["structural_class"] = None if outside else name
        return answers
