"""Finding spectra among named arrays, as MATLAB and NumPy save them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldlight_core.base.errors import FileError, listing
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.data.units import read_label, temperature_unit
from foldlight_core.readers.base import ReadOptions
from foldlight_core.readers.instrument import NUMBERED, runs_one_way

Variables = Mapping[str, NDArray[Any]]

MAP = "The cube was read as a map: a spectrum for each place, in the columns 'x' and 'y'."
_MOST_REFERENCES = 30
AXIS_NAME = re.compile(r"wave|axis|shift|lambda|freq|(^|[._])(x|wn|wl|nm|cm)s?$", re.IGNORECASE)
_STAGE = re.compile(r"(^|[._])[xy]s?$", re.IGNORECASE)


def part_names(options: ReadOptions, names: list[str]) -> list[str]:
    """The variables that `part` names: the matrix, and perhaps its axis."""
    part = options.part
    wanted = [] if part is None else part if isinstance(part, list) else [part]
    if len(wanted) > 2:
        raise FileError("For this format, 'part' is a matrix's name, or [matrix, axis].")
    known: dict[int | str, str] = {**dict(enumerate(names)), **{name: name for name in names}}
    for each in wanted:
        if each not in known:
            raise FileError(f"It has no variable {each!r}; it has {listing(names, 20)}.")
    return [known[each] for each in wanted]


def from_variables(variables: Variables, named: list[str], layout: str | None) -> Spectra:
    """A matrix as spectra. Vectors with a value to each spectrum become metadata."""
    arrays = {name: np.atleast_1d(array.squeeze()) for name, array in variables.items()}
    numeric = {name: each for name, each in arrays.items() if each.dtype.kind in "fiu"}
    for name in named:
        if name not in numeric:
            raise FileError(f"The variable {name!r} is not an array of real numbers.")
    name = named[0] if named else _only_matrix(numeric)
    matrix = np.atleast_2d(numeric.pop(name))
    if matrix.ndim > 3:
        raise FileError(f"{name!r} has {matrix.ndim} dimensions; unfold it to a spectrum a row.")
    places: dict[str, NDArray[Any]] = {}
    if matrix.ndim == 3:
        numeric = _without_stage(numeric, matrix)
        axes = {each: arrays[each] for each in named[1:]} or _cube_axes(
            name, matrix, numeric, layout
        )
        lengths = {each.size for each in axes.values()}
        first = layout == "columns" or (len(matrix) in lengths and matrix.shape[2] not in lengths)
        matrix, places = unfolded(np.moveaxis(matrix, 0, -1) if first else matrix)
        layout = "rows"
    matrix = matrix.T if layout == "columns" else matrix
    axis_name = named[1] if len(named) == 2 else _only_axis(name, matrix, numeric, layout)
    notes: tuple[str, ...] = (MAP,) if places else ()
    if axis_name is not None:
        positions = arrays[axis_name]
        if positions.ndim > 1 or len(positions) not in matrix.shape:
            described = _describe(axis_name, positions)
            raise FileError(f"{described} cannot be the axis of {_describe(name, matrix)}.")
        matrix = matrix if len(positions) == matrix.shape[1] else matrix.T
    elif matrix.shape[1] == 2 < len(matrix) and runs_one_way(matrix[:, 0]):
        positions, matrix = matrix[:, 0], matrix[None, :, 1]
    else:
        positions = np.arange(1, matrix.shape[1] + 1)
        notes += (NUMBERED,)
    meta = {
        other: column if column.dtype.kind in "Ub" else column.astype(_widest(column))
        for other, column in arrays.items()
        if other not in (name, axis_name, *places)
        and column.shape == (len(matrix),)
        and column.dtype.kind in "fiubU"
    }
    for other, table in numeric.items():
        if describes(table, matrix):
            meta |= {f"{other} {n}": column for n, column in enumerate(table.T.astype(float), 1)}
    label = read_label((axis_name or "").rpartition(".")[2])
    axis = Axis(positions, temperature_unit(label, positions))
    return Spectra.build(matrix, axis, meta=places | meta, notes=notes)


def _without_stage(numeric: Variables, cube: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Where vectors `x` and `y` fit two sides of a cube, they are places, and `x` is no axis."""
    stage = [name for name in numeric if _STAGE.search(name) and numeric[name].ndim == 1]
    sides = sorted(numeric[name].size for name in stage)
    fits = sides in (sorted(cube.shape[:2]), sorted(cube.shape[1:]))
    return {name: each for name, each in numeric.items() if not (fits and name in stage)}


def _cube_axes(name: str, cube: NDArray[Any], numeric: Variables, layout: str | None) -> Variables:
    """The vectors that may be its axis. Two without such a name may be those of 2D spectra."""
    ordered = _ordered(numeric, cube.shape)
    by_name = {other: each for other, each in ordered.items() if AXIS_NAME.search(other)}
    if len(ordered) > 1 and not by_name and not layout:
        raise _ambiguous("the axis (for none, set 'layout')", {name: cube, **ordered})
    return by_name or ordered


def unfolded(cube: NDArray[Any]) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """A map (rows, columns, points) as a spectrum a row, with each one's place."""
    y, x = np.indices(cube.shape[:2]).reshape(2, -1)
    return cube.reshape(len(x), cube.shape[2]), {"x": x, "y": y}


def describes(table: NDArray[Any], matrix: NDArray[Any]) -> bool:
    """Whether a table holds reference values: a row for each spectrum, but only a few columns."""
    if table.ndim != 2 or matrix.ndim != 2 or len(table) != len(matrix):
        return False
    return bool(table.shape[1] <= min(_MOST_REFERENCES, matrix.shape[1] // 4))


def _widest(column: NDArray[Any]) -> type[np.generic]:
    return np.float64 if column.dtype.kind == "f" else np.int64


def _only_matrix(numeric: Variables) -> str:
    matrices = [name for name, each in numeric.items() if each.ndim > 1 and each.size]
    # Rows that are the points of an axis hold further spectra, and no reference values.
    points = {each.shape for name, each in numeric.items() if AXIS_NAME.search(name)}
    matrices = [
        name
        for name in matrices
        if numeric[name].shape[:1] in points
        or not any(describes(numeric[name], numeric[other]) for other in matrices)
    ]
    vectors = [name for name, each in numeric.items() if each.size > 1]
    candidates = matrices or [name for name in vectors if not AXIS_NAME.search(name)] or vectors
    if not candidates:
        raise FileError("It holds no matrix of real numbers.")
    if len(candidates) > 1:
        raise _ambiguous("the spectra", {name: numeric[name] for name in vectors})
    return candidates[0]


def _only_axis(
    name: str, matrix: NDArray[Any], numeric: Variables, layout: str | None
) -> str | None:
    """Sample numbers and dilution series also run one way, so order alone does not make an axis."""
    ordered = _ordered(numeric, matrix.shape[1:] if layout else matrix.shape)
    by_name = [other for other in ordered if AXIS_NAME.search(other)]
    if not ordered:
        return None
    if len(by_name) == 1:
        return by_name[0]
    first, *others = ordered
    if not others and (layout or len(ordered[first]) == matrix.shape[1] > len(matrix)):
        return first
    raise _ambiguous("the axis (for none, set 'layout')", {name: matrix, **ordered})


def _ordered(numeric: Variables, sizes: tuple[int, ...]) -> Variables:
    return {
        name: each
        for name, each in numeric.items()
        if each.ndim == 1 and len(each) > 1 and len(each) in sizes and runs_one_way(each)
    }


def _describe(name: str, array: NDArray[Any]) -> str:
    return f"{name} ({' × '.join(map(str, array.shape))})"


def _ambiguous(what: str, arrays: Variables) -> FileError:
    described = listing((_describe(*each) for each in arrays.items()), 20)
    return FileError(
        f"It is unclear which variable holds {what}: it has {described}. "
        "Name them with the option 'part', as [matrix, axis]."
    )
