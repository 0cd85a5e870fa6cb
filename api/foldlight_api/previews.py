"""A look at a dataset before a job runs: its columns' values, and its spectra after some steps."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from foldlight_core.analyses.job import Job
from foldlight_core.base.arrays import Ints
from foldlight_core.base.choices import bounded_grid
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data import packing
from foldlight_core.data.labels import labels_of
from foldlight_core.data.rows import Rows
from foldlight_core.data.spectra import Spectra
from foldlight_core.results.figures import Figure, Layer, spectrum_figure
from foldlight_core.results.thinning import MAX_LINES, drawable
from foldlight_core.steps.pipeline import Input, StepChoice
from foldlight_services import formats
from foldlight_services.formats import Part
from foldlight_services.objects import Document

MAX_VALUES = 1000
MAX_ROWS = 2000
"""Room for a plate of 1,536 wells."""
_MAX_POINTS = 2_000_000
"""Fewer lines are drawn of very long spectra."""


class PreviewRequest(Rows):
    """Rows and steps, as in a job. A tuned step takes its first value."""

    steps: list[StepChoice] = Field(default_factory=list, max_length=50)
    channel: str | None = Field(None, max_length=200)
    """The channel to show; by default the main one."""

    _grid_is_bounded = model_validator(mode="before")(bounded_grid)


def on_channel(spectra: Spectra, channel: str | None) -> Spectra:
    """With one of the further channels in place of the main one."""
    if channel is None or channel == spectra.channel:
        return spectra
    if channel not in spectra.channels:
        known = [name for name in (spectra.channel, *spectra.channels) if name]
        raise InputError(f"No channel {channel!r}; the dataset has {listing(known)}.")
    values = spectra.channels[channel]
    return replace(spectra, values=values, channel=channel, channels={}, y_unit=None)


def columns(parts: list[Part]) -> Iterator[bytes]:
    meta = parts[0].outline().meta
    yield packing.to_json({"columns": [_described(column) for column in meta]})


def _described(column: pl.Series) -> Document:
    numeric, labels = column.dtype.is_numeric(), column.alias("value")
    if not numeric:
        # Labels that a job would refuse as ambiguous are listed as they are, to be corrected.
        with suppress(InputError):
            labels = labels_of(labels)
    values = labels.drop_nulls().unique(maintain_order=True)
    return {
        "name": column.name,
        "numeric": numeric,
        "n_values": len(values),
        "n_blanks": labels.null_count(),
        "values": values.head(MAX_VALUES).to_list(),
    }


def preview(parts: list[Part], owners: list[str], asked: Document) -> Iterator[bytes]:
    """`owners` names each part's dataset; the first is the one to show."""
    datasets = {
        name: formats.dataset_of([p for p, own in zip(parts, owners, strict=True) if own == name])
        for name in set(owners)
    }
    main, written = owners[0], dict(asked)
    datasets[main] = replace(on_channel(datasets[main], written.pop("channel", None)), notes=())
    job = Job(inputs=[Input.model_validate(written | {"dataset": main})], datasets=datasets)
    job.outlined()
    spectra = job.prepared()
    listed = _some(len(spectra), MAX_ROWS)
    answer = {
        "n_spectra": len(spectra),
        "rows": spectra.rows[listed].tolist(),
        "meta": {column.name: column.gather(listed).to_list() for column in spectra.meta},
        "figure": _map(spectra) if len(spectra.axes) > 1 else _lines(spectra, listed),
        "notes": job.notes,
    }
    yield packing.to_json(answer)


def _some(count: int, most: int) -> Ints:
    """At random, since every nth well of a plate would be the same few columns."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def _lines(spectra: Spectra, listed: Ints) -> dict[str, Any]:
    """`series` is a line's place among the `listed` spectra."""
    axis = spectra.axis
    places = _some(len(listed), min(MAX_LINES, _MAX_POINTS // len(axis) + 1))
    x = np.insert(axis.values, axis.breaks, axis.values[list(axis.breaks)])
    y = np.insert(spectra.values[listed[places]], axis.breaks, np.nan, axis=1)
    table = {"x": np.tile(x, len(places)), "y": y.ravel(), "place": np.repeat(places, len(x))}
    layer = Layer(mark="line", table="spectra", x="x", y="y", series="place")
    title = "Curves" if axis.unit in ("C", "M") else "Spectra"
    figure = spectrum_figure(title, spectra, _signal(spectra), [layer])
    return drawable(figure, {"spectra": pl.DataFrame(table)})


def _map(spectra: Spectra) -> dict[str, Any]:
    pump, probe = spectra.axes
    table = {
        "x": np.tile(probe.values, len(pump)),
        "y": np.repeat(pump.values, len(probe)),
        "signal": spectra.values[0],
    }
    figure = Figure(
        title=spectra[0].samples[0],
        x_label=f"Probe: {probe.label}",
        y_label=f"Pump: {pump.label}",
        value_label=_signal(spectra),
        same_scale=True,
        layers=[Layer(mark="cells", table="map", x="x", y="y", value="signal")],
    )
    return drawable(figure, {"map": pl.DataFrame(table)})


def _signal(spectra: Spectra) -> str:
    name, unit = spectra.channel or "Signal", spectra.y_unit
    return f"{name} ({unit})" if unit and unit != name else name
