"""Datasets as JSON, in both directions."""

import re
from typing import Annotated, Any

import numpy as np
import orjson
import polars as pl
from pydantic import ConfigDict, Field, SkipValidation, ValidationError

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import InputError, describe_invalid
from foldlight_core.base.params import Params
from foldlight_core.data import units
from foldlight_core.data.labels import Scalar
from foldlight_core.data.spectra import Axis, Spectra, Technique
from foldlight_core.readers.adjust import standard_units
from foldlight_core.readers.arrays.json_matrices import MatrixJson
from foldlight_core.readers.base import Limits, Reader, ReadOptions, Source

# Pydantic describes the bulky fields; NumPy checks them, many times faster.
_Matrix = SkipValidation[list[list[float | None]]]
_Name = Annotated[str, Field(max_length=200)]
_READING_TYPES = {float, int, type(None)}


class AxisForm(Params):
    """The positions at which every spectrum was measured."""

    values: SkipValidation[list[float]]
    """In any order; they are stored ascending."""
    unit: _Name | None = None
    """`cm-1`, `nm`, `C` or `M`. Kelvin is converted to °C, and mM or µM to M."""
    breaks: tuple[int, ...] = ()
    """The index of each point that follows a gap left by cropping."""


class DatasetForm(Params):
    """Spectra that share an axis. A melt curve is a spectrum whose axis is temperature."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "lot 7",
                    "technique": "raman",
                    "axes": [{"values": [400, 402, 404], "unit": "cm-1"}],
                    "spectra": [[1.0, 1.2, 1.1], [0.9, 1.3, 1.0]],
                    "meta": {"sample": ["a", "b"], "temperature": [20, 22]},
                }
            ]
        }
    )

    name: _Name | None = None
    technique: Technique | None = None
    y_unit: _Name | None = None
    axes: list[AxisForm] = Field(min_length=1, max_length=2)
    """One axis, or pump then probe for 2D-IR."""
    spectra: _Matrix
    """A spectrum a row; null is a missing reading. 2D-IR is flattened pump by pump."""
    meta: dict[str, SkipValidation[list[Scalar]]] | None = None
    """Columns with a value for each spectrum: all text, all numbers or all true and false."""
    channel: _Name | None = None
    """The name of the channel that `spectra` holds."""
    channels: dict[_Name, _Matrix] | None = None
    """Further readings by name, each shaped like `spectra`."""


def read_json(content: bytes, limits: Limits) -> Spectra:
    return standard_units(_parse(content, limits))


def to_json_form(spectra: Spectra) -> dict[str, Any]:
    """The inverse of `read_json`, for orjson's NumPy mode, which writes NaN as null."""
    form: dict[str, Any] = {
        "name": spectra.name,
        "technique": spectra.technique,
        "y_unit": spectra.y_unit,
        "axes": [
            {"values": np.ascontiguousarray(axis.values), "unit": axis.unit}
            | ({"breaks": list(axis.breaks)} if axis.breaks else {})
            for axis in spectra.axes
        ],
        "spectra": np.ascontiguousarray(spectra.values),
        "meta": spectra.meta.to_dict(as_series=False),
    }
    if spectra.channel:
        form["channel"] = spectra.channel
    if spectra.channels:
        form["channels"] = {
            name: np.ascontiguousarray(other) for name, other in spectra.channels.items()
        }
    return form


class JsonReader(Reader):
    """Foldlight's own JSON form, saved as a file."""

    format = "json"
    is_text = True
    names_dataset = True

    def recognises(self, source: Source) -> bool:
        return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', source.content))

    def read(self, source: Source, options: ReadOptions, limits: Limits) -> list[Spectra]:
        return [_parse(source.content, limits)]


def _parse(content: bytes, limits: Limits) -> Spectra:
    try:
        parsed = MatrixJson.parse(content)
        form = DatasetForm.model_validate(parsed.document)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"The JSON is malformed at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except ValidationError as error:
        raise InputError(describe_invalid(error.errors(include_input=False))) from None
    axes = [_axis(axis, f"axes.{index}") for index, axis in enumerate(form.axes)]
    width = len(axes[0]) * (len(axes[1]) if len(axes) == 2 else 1)
    return Spectra.build(
        _matrix(parsed.resolve(form.spectra), "spectra", width, limits),
        *axes,
        meta={name: _column(name, values) for name, values in (form.meta or {}).items()},
        channels={
            name: _matrix(parsed.resolve(rows), f"channels.{name}", width, limits)
            for name, rows in (form.channels or {}).items()
        },
        name=form.name,
        technique=form.technique,
        y_unit=form.y_unit,
        channel=form.channel,
    )


def _axis(form: AxisForm, field: str) -> Axis:
    if not isinstance(form.values, list) or not set(map(type, form.values)) <= {float, int}:
        raise InputError(f"{field}.values must be a list of numbers.")
    values = np.array(form.values, np.float64)
    breaks = tuple(sorted(set(form.breaks)))
    if breaks and (breaks[0] < 1 or breaks[-1] >= len(values) or (np.diff(values) < 0).any()):
        raise InputError(f"{field}.breaks must index points of an ascending axis, after its first.")
    return Axis(values, (units.x_unit(form.unit) or form.unit) if form.unit else None, breaks)


def _matrix(rows: object, field: str, width: int, limits: Limits) -> Floats:
    # The rows of an array are alike, so the first stands for all.
    if fault := _fault(rows[:1].tolist() if isinstance(rows, np.ndarray) else rows, field, width):
        raise InputError(fault)
    matrix = np.asarray(rows, np.float64)
    limits.check_values(matrix.size)
    return matrix


def _fault(rows: object, field: str, width: int) -> str | None:
    """Why this is no matrix of numbers with that width, if it is none."""
    if not isinstance(rows, list) or not rows:
        return f"{field} must be a list of at least one spectrum."
    for index, row in enumerate(rows):
        if not isinstance(row, list):
            return f"{field}: row {index} must be a list of numbers, as in [[1, 2]]."
        if len(row) != width:
            return f"{field}: row {index} has {len(row)} values; its axes have {width}."
        if not set(map(type, row)) <= _READING_TYPES:
            column = next(i for i, value in enumerate(row) if type(value) not in _READING_TYPES)
            return (
                f"{field}: row {index}, column {column} is {_shown(row[column])}, "
                "which is neither a number nor null."
            )
    return None


def _column(name: str, values: object) -> pl.Series:
    if not isinstance(values, list):
        raise InputError(f"meta: column {name!r} must be a list with a value for each spectrum.")
    kinds = {str: "text", bool: "true or false", int: "a number", float: "a number"}
    expected = next((kinds.get(type(value)) for value in values if value is not None), None)
    for row, value in enumerate(values):
        if value is not None and kinds.get(type(value), "nested") != expected:
            raise InputError(
                f"meta: column {name!r}, row {row} is {_shown(value)}, but must be "
                f"{expected + ' like the rows before it' if expected else 'a single value'}."
            )
    if expected == "a number":
        whole = all(value is None or (type(value) is int and value < 2**63) for value in values)
        return pl.Series(name, values, pl.Int64 if whole else pl.Float64, strict=False)
    return pl.Series(name, values, pl.Boolean if expected == "true or false" else pl.String)


def _shown(value: object) -> str:
    return "nested" if isinstance(value, list | dict) else orjson.dumps(value).decode()[:40]
