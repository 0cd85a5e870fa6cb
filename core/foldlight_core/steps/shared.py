"""Helpers that several steps use."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.axes import stretches
from foldlight_core.data.spectra import Axis, Outline, Spectra
from foldlight_core.numerics.signal.blocks import CACHED_VALUES, each_block

Filter = Callable[[Floats, Floats], object]
"""Takes a (spectra, points) matrix and its positions, and changes the matrix in place."""

ROUNDING = 1e-12
"""A quantity below this share of the readings that made it is zero."""


def sample_at(spectra: Outline, index: int) -> str:
    return f"Sample {spectra.samples[index]!r} (row {spectra.rows[index]})"


def refuse_first(spectra: Outline, faulty: Mask, fault: str) -> None:
    """Name the first spectrum that has the fault, if any has."""
    if faulty.any():
        raise InputError(f"{sample_at(spectra, int(faulty.argmax()))} {fault}.")


def require_points(axis: Axis, least: int, purpose: str) -> None:
    for stretch in stretches(axis):
        x = axis.values[stretch]
        if len(x) < least:
            raise InputError(
                f"{purpose} needs {least} points in a row, "
                f"but the stretch from {x[0]:g} to {x[-1]:g} has {len(x)}."
            )


def filtered(spectra: Spectra, purpose: str, work: Filter, size: int = CACHED_VALUES) -> Spectra:
    """Run a filter over each unbroken stretch of the last axis: the probe axis, in 2D.

    The filter gets a copy of about `size` values at a time.
    """
    axis = spectra.axes[-1]
    lines = spectra.values.reshape(-1, len(axis))
    parts = [(stretch, axis.values[stretch].copy()) for stretch in stretches(axis)]
    out = np.empty(lines.shape)

    def run(rows: slice) -> None:
        out[rows] = lines[rows]
        if np.isnan(out[rows].max()):
            spectra.complete(purpose)
        for stretch, x in parts:
            block = np.ascontiguousarray(out[rows, stretch])
            work(block, x)
            out[rows, stretch] = block

    each_block(lines, run, size)
    return replace(spectra, values=out.reshape(spectra.values.shape))


def each_channel(spectra: Spectra, change: Callable[[Floats], Floats]) -> Spectra:
    """Change the main matrix and every further channel alike."""
    channels = {name: change(other) for name, other in spectra.channels.items()}
    return replace(spectra, values=change(spectra.values), channels=channels)


def some_samples(spectra: Outline, chosen: Mask) -> str:
    """Such as `samples 'a', 'b' and 3 more`."""
    names = list(compress(spectra.samples, chosen))
    return f"{'samples' if len(names) > 1 else 'sample'} {listing(names)}"
