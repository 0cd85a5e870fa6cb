"""A spectrum drawn over its best matches in a library."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.axes import stretches
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.learning.serving.library import StoredLibrary
from foldlight_core.results.figures import Layer, spectrum_figure
from foldlight_core.results.panels import Panel

MOST_OVERLAYS = 8

_SKETCH_POINTS = 500
_MATCHES_DRAWN = 2
_TOP = np.iinfo(np.uint8).max
_BLOCK_ROWS = 256


def sketch(values: Floats, axis: Axis) -> NDArray[np.uint8]:
    """(spectra, points): some 500 points of each, scaled to its own range, at a byte a point."""
    points = _sketch_points(axis)
    sketches = np.empty((len(values), len(points)), np.uint8)
    for rows in row_blocks(len(values), _BLOCK_ROWS):
        block = values[rows].take(points, axis=1)
        block -= block.min(axis=1, keepdims=True)
        block *= _TOP / (block.max(axis=1, keepdims=True) + np.finfo(float).tiny * _TOP)
        sketches[rows] = block.round()
    return sketches


def _sketch_points(axis: Axis) -> Ints:
    return np.arange(0, len(axis), -(-len(axis) // _SKETCH_POINTS))


def match_panels(library: StoredLibrary, spectra: Spectra) -> Iterator[Panel]:
    """An overlay for each of the first few raw `spectra` that can be compared."""
    queries = library.prepared(spectra.take(np.arange(min(len(spectra), MOST_OVERLAYS))))
    entries, scores = library.search(queries)
    for index in np.flatnonzero(np.isfinite(scores[:, 0])).tolist():
        best = entries[index, :_MATCHES_DRAWN], scores[index, :_MATCHES_DRAWN]
        name = library.names[library.labels[best[0][0]]]
        found = f"is most like {name}" if best[1][0] >= library.min_score else "has no match"
        title = f"{queries.samples[index]} {found}"
        yield overlay(f"overlay_{index + 1}", title, queries[index], library, *best)


def overlay(
    name: str, title: str, query: Spectra, library: StoredLibrary, entries: Ints, scores: Floats
) -> Panel:
    """One prepared spectrum, with the library's `entries`."""
    axis, points = query.axis, _sketch_points(query.axis)
    names: Sequence[str] = [
        query.samples[0],
        *(
            f"{rank}. {library.names[library.labels[entry]]} (score {score:.2f})"
            for rank, (entry, score) in enumerate(zip(entries, scores, strict=True), start=1)
        ),
    ]
    lines = np.vstack([sketch(query.values, axis), library.sketches[entries]]) / _TOP
    stretch = np.searchsorted([each.start for each in stretches(axis)], points, side="right")
    table = pl.DataFrame(
        {
            "spectrum": np.repeat(names, len(points)),
            "stretch": np.tile(stretch, len(names)),
            "x": np.tile(axis.values[points], len(names)),
            "y": lines.ravel(),
        }
    )
    layer = Layer(mark="line", table=name, x="x", y="y", color="spectrum", series="stretch")
    return Panel(
        spectrum_figure(title, query, "Signal, scaled from 0 to 1", [layer]), {name: table}
    )
