"""A job's spec, and how to check and run one."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from foldlight_core.analyses.base import ANALYSES, Analysis
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.choices import bounded_grid
from foldlight_core.base.errors import InputError, describe_invalid
from foldlight_core.base.params import DatasetRef, ModelRef, derive, find_all
from foldlight_core.base.registry import tagged_union
from foldlight_core.base.threads import blas_threads
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.learning.models.base import MODELS
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.readers.adjust import standard_units
from foldlight_core.readers.base import READERS, ReadOptions
from foldlight_core.results.glossary import title_of
from foldlight_core.results.result import Result
from foldlight_core.steps.base import STEPS
from foldlight_core.steps.pipeline import Input

_SMALL_ROWS, _SMALL_VALUES = 500, 1_000_000


class JobSpec(Input):
    """The same spec and seed give the same result."""

    analysis: str
    params: Analysis
    seed: int = Field(0, ge=0, lt=2**31)
    extra_inputs: list[Input] = Field(default_factory=list, max_length=20)
    """Further techniques, for an analysis that joins several."""

    _grid_is_bounded = model_validator(mode="before")(bounded_grid)

    @model_validator(mode="after")
    def _fits_the_analysis(self) -> Self:
        if self.extra_inputs and not self.params.takes_extra_inputs:
            raise ValueError(f"{self.analysis} takes no extra_inputs")
        tuned = any(choice.tuned for source in self.inputs for choice in source.steps)
        if tuned and not self.params.tunes:
            raise ValueError(f"{self.analysis} has no inner loop, so its steps cannot use 'tune'")
        return self

    @property
    def inputs(self) -> list[Input]:
        return [self, *self.extra_inputs]

    @property
    def dataset_ids(self) -> list[str]:
        return list(dict.fromkeys(map(str, find_all(self, DatasetRef))))

    @property
    def model_refs(self) -> list[str]:
        return list(dict.fromkeys(map(str, find_all(self, ModelRef))))

    def check(self, datasets: Mapping[str, Outline], models: Mapping[str, Artifact]) -> None:
        submission = Submission(
            inputs=self.inputs, datasets=datasets, models=models, seed=self.seed
        )
        for index in range(len(self.inputs)):
            submission.outlined(index)
        self.params.check(submission)

    def run(
        self,
        datasets: Mapping[str, Spectra],
        models: Mapping[str, Artifact],
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> Result:
        self.check(datasets, models)
        job = Job(
            inputs=self.inputs,
            # Remarks on reading a file stay with its dataset.
            datasets={name: replace(each, notes=()) for name, each in datasets.items()},
            models=models,
            seed=self.seed,
            progress=progress,
            notes=[note for each in self.inputs for note in each.notes(datasets[each.dataset])],
        )
        main = datasets[self.dataset]
        # On small matrices, BLAS's threads only spin, and take the cores from the folds.
        small = main.n_spectra <= _SMALL_ROWS and main.values.size <= _SMALL_VALUES
        with blas_threads(1) if small else nullcontext():
            result = self.params.run(job)
        outline = job.outlined()
        units = {"axis": outline.axes[-1].unit, "signal": outline.y_unit, **result.units}
        return replace(
            result,
            notes=list(dict.fromkeys([*job.notes, *result.notes])),
            units={name: unit for name, unit in units.items() if unit},
            analysis=self.analysis,
        )


def _spec_class(name: str, analysis: type[Analysis]) -> type[JobSpec]:
    required = any(field.is_required() for field in analysis.model_fields.values())
    fields: dict[str, Any] = {
        "analysis": (Literal[name], ...),
        "params": (analysis, ... if required else Field(default_factory=analysis)),
    }
    return derive(f"{analysis.__name__}Job", JobSpec, analysis.__doc__, fields)


SPEC_CLASSES = {name: _spec_class(name, analysis) for name, analysis in ANALYSES.members.items()}

if TYPE_CHECKING:
    AnySpec = JobSpec
else:
    AnySpec = tagged_union(list(SPEC_CLASSES.values()), "analysis")

_ADAPTER: TypeAdapter[JobSpec] = TypeAdapter(AnySpec)


def parse_spec(spec: object) -> JobSpec:
    try:
        return _ADAPTER.validate_python(spec)
    except ValidationError as error:
        # Each location opens with the analysis, which the user knows.
        errors = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
        raise InputError(describe_invalid(errors)) from error


def analyse(
    analysis: str,
    spectra: Spectra,
    *,
    datasets: Mapping[str, Spectra] | None = None,
    models: Mapping[str, Artifact] | None = None,
    **spec: Any,
) -> Result:
    """Run an analysis in this process. `datasets` and `models` hold others that the spec names."""
    given = {"main": spectra, **(datasets or {})}
    if not all(isinstance(each, Spectra) for each in given.values()):
        raise TypeError("Analyses take Spectra: use `read` for files, `Spectra.build` for arrays.")
    parsed = parse_spec({"analysis": analysis, "dataset": "main", **_without_numpy(spec)})
    # Spectra that were built by hand may be in kelvin, or spell a unit in another way.
    return parsed.run({name: standard_units(each) for name, each in given.items()}, models or {})


def _without_numpy(value: Any) -> Any:
    """Arrays and their numbers as JSON would hold them."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _without_numpy(each) for name, each in value.items()}
    return list(map(_without_numpy, value)) if isinstance(value, list | tuple | range) else value


@cache
def catalogue() -> dict[str, list[dict[str, Any]]]:
    """An analysis's `schema` is that of its `params`, and its `example` is a whole job."""
    options = ReadOptions.model_json_schema()
    return {
        "analyses": [
            _entry(name, each, {"analysis": name, "dataset": "ds_…"}) | {"title": title_of(name)}
            for name, each in ANALYSES.members.items()
        ],
        "steps": [_entry(name, each, {"step": name}) for name, each in STEPS.members.items()],
        "models": [_entry(name, each, {"kind": name}) for name, each in MODELS.members.items()],
        "readers": [
            {"name": name, "description": inspect.getdoc(each), "schema": options, "example": {}}
            for name, each in READERS.members.items()
        ],
    }


def _entry(name: str, member: Any, opening: dict[str, str]) -> dict[str, Any]:
    return {
        "name": name,
        "description": inspect.getdoc(member),
        "schema": member.model_json_schema(),
        "example": opening | member.example,
    }
