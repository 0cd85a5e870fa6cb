"""Puts the parts of an upload onto one axis, and stacks them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError, listing
from foldlight_core.data import units
from foldlight_core.data.spectra import Axis, Spectra, column_key
from foldlight_core.numerics.interpolation import covered, describe_axes, neighbours, onto_axes
from foldlight_core.readers.base import Limits
from foldlight_core.readers.tables.curves import spanning

_Value = TypeVar("_Value")


def join(
    parts: Sequence[Spectra],
    resample: bool,
    limits: Limits,
    chooser: str = "the option 'part'",
    meta: pl.DataFrame | None = None,
) -> Spectra:
    """One dataset, in the order given. Each part's `name` stands for it in messages.

    `chooser` is how the user picks among the parts. `meta` takes the place of their own.
    """
    if meta is None:
        meta = stacked_meta([part.meta for part in parts])
    if len(parts) == 1:
        return replace(parts[0], meta=meta)
    axes, notes = _shared_axes(parts, resample, chooser)
    names = list(dict.fromkeys(name for part in parts for name in part.channels))
    n_spectra = sum(part.n_spectra for part in parts)
    limits.check_values(n_spectra * int(np.prod([len(a) for a in axes])) * (1 + len(names)))
    if len(kinds := _reading_kinds(parts)) > 1:
        if not resample:
            raise FileError(
                f"The readings differ in kind: {listing(kinds)}. Choose with {chooser}, or set "
                "'resample' to keep them together, told apart by a column 'y_unit'."
            )
        counts = [part.n_spectra for part in parts]
        each = np.repeat([part.y_unit or "" for part in parts], counts)
        meta = meta.with_columns(y_unit=pl.Series(each).replace("", None))
        notes.append(f"The readings differ in kind ({listing(kinds)}); see the column 'y_unit'.")
    else:
        _refuse_other_main_channels(parts, names)
    moved = [_moved(part, axes) for part in parts]
    return Spectra(
        values=np.concatenate([part.values for part in moved]),
        channels={name: np.concatenate([_channel(p, name) for p in moved]) for name in names},
        axes=axes,
        meta=meta,
        rows=np.arange(n_spectra),
        technique=_agreed([part.technique for part in parts]),
        y_unit=_agreed([part.y_unit for part in parts]),
        channel=_agreed([part.channel for part in parts]),
        acquisition=_shared_settings(parts),
    ).noting(*(note for part in parts for note in part.notes), *notes)


def _refuse_other_main_channels(parts: Sequence[Spectra], others: Sequence[str]) -> None:
    """Makers name one signal differently, but what is another channel here is another signal."""
    odd = next((part for part in parts if part.channel in others), None)
    if odd is not None:
        model = next(part for part in parts if odd.channel in part.channels)
        raise FileError(
            f"The main channel of {model.name!r} is {model.channel!r}, but that of {odd.name!r} is "
            f"{odd.channel!r}. Read both with the option 'channel' set to {odd.channel!r}, or keep "
            "them apart."
        )


def _moved(part: Spectra, axes: tuple[Axis, ...]) -> Spectra:
    if _on(part, axes):
        return part
    if len(axes) > 1 or covered(part.axis, axes[0].values).all():
        return onto_axes(part, axes, "joining")
    plan = neighbours(part.axis, axes[0].values)
    channels = {name: plan.blend(values, 1) for name, values in part.channels.items()}
    return replace(part, values=plan.blend(part.values, 1), channels=channels)


def _shared_axes(
    parts: Sequence[Spectra], resample: bool, chooser: str
) -> tuple[tuple[Axis, ...], list[str]]:
    axes = _with_agreed_units(parts, chooser)
    others = [part for part in parts if not _on(part, axes)]
    if not others:
        return axes, []
    moved = listing((part.name for part in others), most=3)
    far = next((part for part in others if not all(map(_is_near, part.axes, axes))), None)
    if far is None:
        return axes, [
            f"The axes differ by less than half a step, so {moved} "
            f"went onto the axis of {parts[0].name!r} by linear interpolation."
        ]
    shared = tuple(
        Axis(_overlap([part.axes[index] for part in parts]), axis.unit)
        for index, axis in enumerate(axes)
    )
    possible = all(len(axis) > 1 for axis in shared)
    if possible and not resample and [axis.unit for axis in axes] == ["C"]:
        whole = (Axis(spanning([part.axis.values for part in parts]), axes[0].unit),)
        return whole, [
            f"The runs differ in their axes; all went onto {describe_axes(whole)}, linearly "
            "where the points differ. Each is missing where it was not measured."
        ]
    if resample and possible:
        return shared, [
            f"Resampled linearly onto the range that all share: {describe_axes(shared)}."
        ]
    remedy = (
        "Set the option 'resample' to interpolate onto the range that all share, or choose"
        if possible
        else "No range is common to all, so choose"
    )
    raise FileError(
        f"The axes differ: {parts[0].name!r} has {describe_axes(parts[0].axes)}, but "
        f"{far.name!r} has {describe_axes(far.axes)}. {remedy} with {chooser} among "
        f"{listing((part.name for part in parts), most=12 if len(parts) <= 12 else 4)}."
    )


def _with_agreed_units(parts: Sequence[Spectra], chooser: str) -> tuple[Axis, ...]:
    """The first part's axes, with the units of any part that states them."""
    model = next((part for part in parts if part.axes[0].unit), parts[0])
    for part in parts:
        if len(part.axes) != len(model.axes) or any(
            own.unit not in (None, other.unit)
            for own, other in zip(part.axes, model.axes, strict=True)
        ):
            raise FileError(
                f"{model.name!r} has {describe_axes(model.axes)}, but {part.name!r} has "
                f"{describe_axes(part.axes)}. Upload them apart, or choose with {chooser}."
            )
    return tuple(replace(a, unit=b.unit) for a, b in zip(parts[0].axes, model.axes, strict=True))


def _on(part: Spectra, axes: Sequence[Axis]) -> bool:
    pairs = zip(part.axes, axes, strict=True)
    return all(a.values is b.values or np.array_equal(a.values, b.values) for a, b in pairs)


def _is_near(own: Axis, wanted: Axis) -> bool:
    if len(own) != len(wanted) or len(own) < 2:
        return np.array_equal(own.values, wanted.values)
    close = np.abs(own.values - wanted.values) < np.gradient(wanted.values) / 2
    return bool(close.all() and covered(own, wanted.values).all())


def _overlap(axes: Sequence[Axis]) -> Floats:
    """The points of the finest axis that all the others reach."""
    low, high = max(axis.values[0] for axis in axes), min(axis.values[-1] for axis in axes)
    inside = (axis.values[(axis.values >= low) & (axis.values <= high)] for axis in axes)
    positions: Floats = max(inside, key=len)
    for axis in {axis.values.tobytes(): axis for axis in axes}.values():
        positions = positions[covered(axis, positions)]
    return positions


def _reading_kinds(parts: Sequence[Spectra]) -> list[str]:
    """Only units that we know can be told apart; makers have many words for intensity."""
    kinds = (units.y_unit(part.y_unit or "") for part in parts)
    return list(dict.fromkeys(kind for kind in kinds if kind))


def _channel(part: Spectra, name: str) -> Floats:
    return part.channels[name] if name in part.channels else np.full_like(part.values, np.nan)


def _agreed(values: Sequence[_Value | None]) -> _Value | None:
    stated = {value for value in values if value is not None}
    return stated.pop() if len(stated) == 1 else None


def _shared_settings(parts: Sequence[Spectra]) -> dict[str, Any]:
    return {
        key: value
        for key, value in parts[0].acquisition.items()
        if all(part.acquisition.get(key) == value for part in parts)
    }


def stacked_meta(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Columns match regardless of case; one that a part lacks is null there."""
    if len(tables) == 1:
        return tables[0]
    spellings: dict[str, str] = {}
    frames = []
    for schema, alike in groupby(tables, key=lambda meta: meta.schema):
        names = {name: spellings.setdefault(column_key(name), name) for name in schema}
        frames.append(pl.concat(alike, rechunk=True).rename(names))
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)
