"""The one data type. A melt curve is a spectrum whose axis is temperature."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.labels import label_numbers, labels_of
from foldlight_core.data.rows import Rows

Technique = Literal["raman", "ftir", "nir", "2dir", "cd", "uv", "fluorescence"]

_AXIS_LABELS = {
    "cm-1": "Wavenumber (cm⁻¹)",
    "nm": "Wavelength (nm)",
    "C": "Temperature (°C)",
    "M": "Concentration (M)",
}


def column_key(name: str) -> str:
    """Column names match regardless of case and outer spaces."""
    return name.strip().casefold()


@dataclass(frozen=True, eq=False)
class Axis:
    """Ascending positions. `breaks` indexes each point that follows a gap left by cropping."""

    values: Floats
    unit: str | None = None
    breaks: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def label(self) -> str:
        return _AXIS_LABELS.get(self.unit or "", f"x ({self.unit})" if self.unit else "x")

    @property
    def segments(self) -> list[slice]:
        """The unbroken stretches; a filter must stay inside one."""
        edges = (0, *self.breaks, len(self))
        return [slice(edges[i], edges[i + 1]) for i in range(len(edges) - 1)]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Outline:
    """A dataset without its numbers: enough to check a job at submission."""

    axes: tuple[Axis, ...]
    meta: pl.DataFrame
    rows: Ints
    """Each spectrum's row in the dataset that it came from."""
    technique: Technique | None = None
    y_unit: str | None = None
    channel: str | None = None
    """The name of the main channel, where the file named it."""
    name: str | None = None
    acquisition: Mapping[str, Any] = field(default_factory=dict)
    """The instrument's own settings, as JSON values."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.n_spectra

    def __getitem__(self, rows: int | slice | Sequence[int] | Ints | Mask) -> Self:
        """Some spectra, by position, as a NumPy array's rows are picked."""
        return self.take(np.atleast_1d(np.arange(self.n_spectra)[rows]))

    def __repr__(self) -> str:
        spans = " × ".join(
            f"{axis.values[0]:g} to {axis.values[-1]:g} {axis.unit or ''}".rstrip()
            for axis in self.axes
        )
        name = f" {self.name[:80]!r}" if self.name else ""
        return (
            f"<{type(self).__name__}{name}: {self.n_spectra:,} × {self.n_points:,} points, "
            f"{spans}; columns: {listing(self.meta.columns)}>"
        )

    @property
    def n_spectra(self) -> int:
        return len(self.rows)

    @property
    def n_points(self) -> int:
        return math.prod(len(axis) for axis in self.axes)

    @property
    def axis(self) -> Axis:
        """The only axis; work that needs one refuses 2D spectra here."""
        if len(self.axes) != 1:
            raise InputError("This needs spectra with one axis; the step 'diagonal' makes them.")
        return self.axes[0]

    @property
    def samples(self) -> list[str]:
        """A name for each spectrum: its `sample`, or else "row 3", which is no one's id."""
        column = self.find_column("sample")
        names = [None] * self.n_spectra if column is None else column.cast(pl.String).to_list()
        rows = self.rows.tolist()
        return [
            f"row {row}" if name is None else name for row, name in zip(rows, names, strict=True)
        ]

    def find_column(self, name: str) -> pl.Series | None:
        key = column_key(name)
        return next((_inert(own) for own in self.meta if column_key(own.name) == key), None)

    @property
    def columns(self) -> list[pl.Series]:
        """The metadata's columns, safe to compute with whatever their names."""
        return [_inert(column) for column in self.meta]

    def column(self, name: str) -> pl.Series:
        column = self.find_column(name)
        if column is None:
            raise InputError(f"No column {name!r}; the dataset has {listing(self.meta.columns)}.")
        return column

    def numbers(self, name: str) -> Floats:
        """A column that must hold a number in every row."""
        column = self.column(name)
        numbers = (
            label_numbers(column)
            if column.dtype == pl.String
            else column.cast(pl.Float64).to_numpy()
        )
        if not np.isfinite(numbers).all():
            index = int(np.isfinite(numbers).argmin())
            found = "nothing" if column[index] is None else repr(column[index])
            raise InputError(
                f"Column {column.name!r} must hold numbers, but sample {self.samples[index]!r} "
                f"(row {self.rows[index]}) has {found}."
            )
        return numbers

    def where(
        self, where: Mapping[str, Any] | None = None, exclude: Mapping[str, Any] | None = None
    ) -> Self:
        """The rows that a job with this `where` and `exclude` would take."""
        return Rows.model_validate({"where": where or {}, "exclude": exclude or {}}).select(self)

    def filled_column(self, name: str) -> pl.Series:
        """The labels of a column that must have one in every row."""
        column = labels_of(self.column(name))
        if column.has_nulls():
            index = column.is_null().arg_true()[0]
            raise InputError(
                f"Column {column.name!r} is empty for sample {self.samples[index]!r} "
                f"(row {self.rows[index]}). Fill it in, or leave that row out with 'exclude'."
            )
        return column

    def take(self, positions: Ints) -> Self:
        meta = self.meta[positions] if self.meta.width else self.meta
        return replace(self, meta=meta, rows=self.rows[positions])

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Spectra(Outline):
    """`values` is (spectra, points), NaN where a reading is missing, and may be read-only.

    2D-IR has two axes, pump then probe, and each spectrum is flattened pump by pump.
    """

    values: Floats
    channels: Mapping[str, Floats] = field(default_factory=dict)
    """Further readings, each shaped like `values`."""

    @classmethod
    def build(
        cls,
        values: ArrayLike,
        *axes: Axis,
        meta: pl.DataFrame | Mapping[str, Any] | None = None,
        channels: Mapping[str, ArrayLike] | None = None,
        **details: Any,
    ) -> Self:
        """Check new data and turn its axes ascending. This is the one place that does so."""
        axes = tuple(replace(axis, values=np.asarray(axis.values, np.float64)) for axis in axes)
        orders = [_ascending_order(axis.values) for axis in axes]
        matrix = _arranged(values, orders)
        others = {name: _arranged(each, orders) for name, each in (channels or {}).items()}
        for name, other in others.items():
            if len(other) != len(matrix):
                raise InputError(f"Channel {name!r} has {len(other)} spectra, not {len(matrix)}.")
        return cls(
            values=matrix,
            axes=tuple(
                replace(axis, values=axis.values[order])
                for axis, order in zip(axes, orders, strict=True)
            ),
            meta=_checked_meta(meta, len(matrix)),
            rows=np.arange(len(matrix)),
            channels=others,
            **details,
        )

    def take(self, positions: Ints) -> Self:
        channels = {name: other[positions] for name, other in self.channels.items()}
        return replace(super().take(positions), values=self.values[positions], channels=channels)

    def complete(self, purpose: str) -> Floats:
        """The values, for work that cannot do with a missing reading."""
        if math.isfinite(np.vdot(self.values, self.values)):
            return self.values
        # NaN counts as the largest.
        row, point = divmod(int(np.abs(self.values).argmax()), self.n_points)
        found = "no reading" if np.isnan(self.values[row, point]) else "too large a reading"
        indexes = np.unravel_index(point, [len(axis) for axis in self.axes])
        place = ", ".join(f"{a.values[i]:g}" for a, i in zip(self.axes, indexes, strict=True))
        raise InputError(
            f"Sample {self.samples[row]!r} (row {self.rows[row]}) has {found} at {place}, so "
            f"{purpose} cannot use it. Crop that range away, or leave it out with 'exclude'."
        )


def _inert(column: pl.Series) -> pl.Series:
    """polars takes the name ^y$ for a pattern. A space stops that, and names ignore it."""
    pattern = column.name.startswith("^") and column.name.endswith("$")
    return column.alias(f"{column.name} ") if pattern else column


def _ascending_order(positions: Floats) -> Ints:
    if positions.ndim != 1 or not len(positions) or not np.isfinite(positions).all():
        raise InputError("An axis needs at least one value, and a number at every point.")
    order = np.argsort(positions, kind="stable")
    ascending = positions[order]
    repeated = ascending[1:][ascending[1:] == ascending[:-1]]
    if len(repeated):
        raise InputError(f"The axis has the value {repeated[0]:g} more than once.")
    return order


def _arranged(values: ArrayLike, orders: Sequence[Ints]) -> Floats:
    matrix = np.atleast_2d(np.asarray(values, np.float64))
    shape = [len(order) for order in orders]
    if not matrix.size:
        raise InputError("There are no spectra.")
    if matrix.ndim != 2 or matrix.shape[1] != math.prod(shape):
        raise InputError(
            f"Each spectrum needs {math.prod(shape)} values for its axes, not {matrix.shape[-1]}."
        )
    grid = matrix.reshape(len(matrix), *shape)
    for dimension, order in enumerate(orders, start=1):
        if (order[1:] < order[:-1]).any():
            grid = grid.take(order, axis=dimension)
    matrix = np.ascontiguousarray(grid.reshape(matrix.shape))
    # An infinite reading is a detector out of range, which is no reading.
    infinite = np.isinf(matrix)
    return np.where(infinite, np.nan, matrix) if infinite.any() else matrix


def _cells(column: Any) -> Any:
    """polars needs pyarrow to take a pandas column, so that goes by way of a list."""
    if hasattr(column, "notna"):
        return column.astype(object).where(column.notna(), None).tolist()
    return column


def _checked_meta(meta: pl.DataFrame | Mapping[str, Any] | None, n_spectra: int) -> pl.DataFrame:
    given = meta.to_dict() if isinstance(meta, pl.DataFrame) else {} if meta is None else meta
    columns = {str(name): _cells(column) for name, column in given.items()}
    seen: dict[str, str] = {}
    for name, column in columns.items():
        if len(column) != n_spectra:
            raise InputError(f"Column {name!r} has {len(column)} values for {n_spectra} spectra.")
        if seen.setdefault(column_key(name), name) != name:
            raise InputError(f"Columns {seen[column_key(name)]!r} and {name!r} have the same name.")
    return pl.DataFrame(columns, strict=False, nan_to_null=True)
