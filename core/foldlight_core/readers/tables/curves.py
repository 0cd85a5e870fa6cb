"""Curves whose positions were measured, not set: tidied, and put onto one axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError
from foldlight_core.data.spectra import Axis
from foldlight_core.numerics.interpolation import interpolate
from foldlight_core.readers.tables.headers import is_even

# Shares of the range: a thermostat's wobble, and the spread of the wells' first and last readings.
_WOBBLE = 0.02
_RAGGED_END = 0.02


class TurnsBackError(FileError):
    """The positions are not those of one sweep."""


@dataclass(frozen=True)
class Curve:
    """`values` is (series, points) at ascending `positions`."""

    positions: Floats
    values: Floats
    notes: tuple[str, ...] = ()


def tidy(
    positions: Floats, values: Floats, quantity: str | None, place: Callable[[int], str]
) -> Curve:
    """Sort one sweep. `place` says where a point is in the file, for a fault."""
    steps = np.diff(positions)
    if (steps > 0).all() and np.isfinite(positions).all():
        return Curve(positions, values)
    if (steps < 0).all() and np.isfinite(positions).all():
        return Curve(positions[::-1], values[:, ::-1])
    placed = np.isfinite(positions)
    if (stray := ~placed & ~np.isnan(values).all(axis=0)).any():
        line = place(int(stray.argmax()))
        raise FileError(f"On {line} there are readings but no value for the axis.")
    points = np.flatnonzero(placed)
    if not len(points):
        raise FileError("A curve has no readings.")
    positions, values = positions[points], values[:, points]
    unique, first, inverse = np.unique(positions, return_index=True, return_inverse=True)
    earlier = values[:, first[inverse]]
    differs = ((values != earlier) & ~(np.isnan(values) & np.isnan(earlier))).any(axis=0)
    # Rows that were sorted by something else, or pasted twice, still make one even sweep.
    # A titration may be listed in any order, and have replicates.
    turn = None if quantity == "concentration" else turning_point(positions)
    if turn is not None and (differs.any() or not is_even(unique)):
        raise TurnsBackError(
            f"The axis turns back on {place(int(points[turn]))}, at {positions[turn]:g}. Give each "
            "sweep its own file or column, or name the sweeps in a column 'sample'."
        )
    if not differs.any():
        return Curve(unique, values[:, first])
    # A rounded axis repeats a position here and there; several samples repeat them all.
    steps = np.diff(positions)
    stutters = ((steps >= 0).all() or (steps <= 0).all()) and 2 * len(unique) > len(positions)
    if not stutters and quantity not in ("temperature", "concentration"):
        point = int(differs.argmax())
        raise FileError(
            f"On {place(int(points[point]))} the axis has the value {positions[point]:g} again, "
            "with other readings. If these are several spectra, name them in a column 'sample'."
        )
    note = f"Readings that were taken at the same {quantity or 'position'} were averaged."
    return Curve(unique, _averaged(values, inverse), (note,))


def turning_point(positions: Floats) -> int | None:
    """The first point that goes back by more than a wobble."""
    wobble, moved = _WOBBLE * np.ptp(positions), positions - positions[0]
    onward = moved * np.sign(moved[(np.abs(moved) > wobble).argmax()])
    behind = np.maximum.accumulate(onward) - onward > wobble
    return int(behind.argmax()) if behind.any() else None


def _averaged(values: Floats, groups: np.ndarray) -> Floats:
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    ordered = values[:, order]
    sums = np.add.reduceat(np.nan_to_num(ordered), starts, axis=1)
    counts = np.add.reduceat(~np.isnan(ordered), starts, axis=1, dtype=np.int64)
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def onto_one_axis(curves: Sequence[Curve]) -> Curve:
    """The curves of one run, stacked at the positions of the longest.

    A curve that stops early is missing from there on, and does not shorten the others.
    """
    notes = tuple(dict.fromkeys(note for curve in curves for note in curve.notes))
    positions = max((curve.positions for curve in curves), key=len)
    if all(np.array_equal(curve.positions, positions) for curve in curves):
        return Curve(positions, np.concatenate([curve.values for curve in curves]), notes)
    starts, ends = np.array([curve.positions[[0, -1]] for curve in curves]).T
    slack = max(_RAGGED_END * np.ptp(positions), np.ptp(positions) / len(positions))
    if starts.min() < positions[0] - slack or ends.max() > positions[-1] + slack:
        positions = spanning([curve.positions for curve in curves])
    low = starts[starts <= starts.min() + slack].max()
    high = ends[ends >= ends.max() - slack].min()
    moved = np.concatenate([interpolate(c.values, Axis(c.positions), positions) for c in curves])
    kept = ((positions >= low) & (positions <= high)) | ~np.isnan(moved).any(axis=0)
    if kept.sum() > 1:
        positions, moved = positions[kept], moved[:, kept]
    note = (
        "Each curve was measured at its own positions; all went onto one axis "
        f"({len(positions)} points, {positions[0]:g} to {positions[-1]:g}) by linear interpolation."
    )
    return Curve(positions, moved, (*notes, note))


def spanning(axes: Sequence[Floats]) -> Floats:
    """The longest axis, carried on by those that start lowest and end highest."""
    longest = max(axes, key=len)
    lowest, highest = min(axes, key=lambda own: own[0]), max(axes, key=lambda own: own[-1])
    return np.concatenate([lowest[lowest < longest[0]], longest, highest[highest > longest[-1]]])
