"""A spectrum taken apart: a smooth background, the size and shape of its bands, and noise."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.params import Array, Params
from foldlight_core.data.spectra import Axis
from foldlight_core.learning.serving.domain.limits import ROUNDING
from foldlight_core.numerics.robust import MAD_TO_SD
from foldlight_core.numerics.signal.spacing import unit_interval

_MOST_BINS = {1: 256, 2: 20}
"""Along each axis, by the number of axes. Bins keep the check quick, and average noise away."""
_BINS_A_DEGREE, _MOST_DEGREE = 20, 10
"""A polynomial of this degree follows fluorescence and scatter, but no band. The first 40 bins
add no degree, since in so short a spectrum a curve is a band."""
_NOISE_STENCIL = np.array([1, -4, 6, -4, 1]) / np.sqrt(70)
"""Fourth differences leave little of a band, and at this scale keep the SD of white noise."""
_NOISE_POINTS = 200
_SMALLEST = 1e-100


class Parts(NamedTuple):
    shape: Floats
    """(rows, bins): the bands, at unit length; zero where there are none."""
    background: Floats
    """(rows, terms), like `noise` relative to the bands' size."""
    sizes: Floats
    """(rows, 2): the length of the bands, and of the whole spectrum."""
    noise: Floats
    """(rows,): the variance of white noise at a point."""

    def take(self, rows: Ints) -> "Parts":
        return Parts(*(each[rows] for each in self))


class Bins(Params):
    axes: list[Array]
    unit: str | None

    @classmethod
    def of(cls, axes: Sequence[Axis]) -> Self:
        return cls(axes=[axis.values for axis in axes], unit=axes[0].unit)

    @cached_property
    def widths(self) -> list[Ints]:
        """For each axis, the points in each of its bins."""
        steps = [-(-len(axis) // _MOST_BINS[len(self.axes)]) for axis in self.axes]
        return [
            np.bincount(np.arange(len(axis)) // step)
            for axis, step in zip(self.axes, steps, strict=True)
        ]

    @cached_property
    def points_in_a_bin(self) -> int:
        return int(np.prod([each[0] for each in self.widths]))

    @cached_property
    def is_curve(self) -> bool:
        """Otherwise a map, or a few measurements side by side, with no background and no shift."""
        return len(self.axes) == 1 and len(self.axes[0]) >= _BINS_A_DEGREE

    @cached_property
    def centres(self) -> Floats:
        return self._binned(self.axes[0][None]).ravel()

    @cached_property
    def polynomials(self) -> Floats:
        """(bins, terms), orthonormal, from the constant up."""
        count = int(np.prod([len(each) for each in self.widths]))
        if not self.is_curve:
            return np.zeros((count, 0))
        along = unit_interval(self.centres)
        degree = min(max(count // _BINS_A_DEGREE - 2, 0), _MOST_DEGREE)
        return np.asarray(np.linalg.qr(np.polynomial.legendre.legvander(along, degree))[0])

    def parts(self, x: Floats) -> Parts:
        """x is (rows, points)."""
        binned = self._binned(x)
        background = binned @ self.polynomials
        bands = binned - background @ self.polynomials.T
        size = np.sqrt(np.vecdot(bands, bands))
        least = ROUNDING * np.sqrt(np.vecdot(binned, binned)) + _SMALLEST
        bands[size < least] = 0
        size = np.maximum(size, least)
        background /= size[:, None]
        whole = size * np.sqrt(1 + np.vecdot(background, background))
        noise = (self._noise(x) / size) ** 2
        return Parts(bands / size[:, None], background, np.column_stack([size, whole]), noise)

    def slopes(self, shapes: Floats) -> Floats:
        """What moving (rows, bins) down the axis by one unit adds to them."""
        if not self.is_curve:
            return np.zeros_like(shapes)
        slopes = np.zeros_like(shapes)
        slopes[:, 1:-1] = (shapes[:, 2:] - shapes[:, :-2]) / (self.centres[2:] - self.centres[:-2])
        slopes[:, 0], slopes[:, -1] = slopes[:, 1], slopes[:, -2]
        return np.asarray(slopes - slopes @ self.polynomials @ self.polynomials.T)

    def spread(self, binned: Floats) -> Floats:
        """(rows, bins) back on the points."""
        if self.is_curve:
            return np.array([np.interp(self.axes[0], self.centres, row) for row in binned])
        grid = binned.reshape(len(binned), *map(len, self.widths))
        for dimension, widths in enumerate(self.widths, start=1):
            grid = grid.repeat(widths, axis=dimension)
        return grid.reshape(len(binned), -1)

    def shifted_back(self, x: Floats, shifts: Floats) -> Floats:
        """By a parabola about the nearest point, since a straight line would flatten the bands."""
        (axis,) = self.axes
        wanted = (axis + shifts[:, None]).clip(2 * axis[0] - axis[1], 2 * axis[-1] - axis[-2])
        at = np.searchsorted((axis[1:] + axis[:-1]) / 2, wanted).clip(1, len(axis) - 2)
        left, middle, right = (np.take_along_axis(x, at + step, axis=1) for step in (-1, 0, 1))
        before, after = axis[at] - axis[at - 1], axis[at + 1] - axis[at]
        slope = (middle - left) / before
        bend = ((right - middle) / after - slope) / (before + after)
        return np.asarray(middle + (wanted - axis[at]) * (slope + bend * (wanted - axis[at - 1])))

    def _binned(self, x: Floats) -> Floats:
        if self.points_in_a_bin == 1:
            return x
        grid = x.reshape(len(x), *map(len, self.axes))
        for dimension, widths in enumerate(self.widths, start=1):
            sums = np.add.reduceat(grid, widths.cumsum() - widths, axis=dimension)
            grid = sums / widths.reshape(-1, *[1] * (grid.ndim - dimension - 1))
        return grid.reshape(len(x), -1)

    def _noise(self, x: Floats) -> Floats:
        if len(self.axes[-1]) < _BINS_A_DEGREE:
            return np.zeros(len(x))
        end, step = x.shape[1] - len(_NOISE_STENCIL) + 1, -(-x.shape[1] // _NOISE_POINTS)
        rough = sum(w * x[:, at : end + at : step] for at, w in enumerate(_NOISE_STENCIL))
        ordered = np.sort(np.abs(rough), axis=1)
        return np.asarray(MAD_TO_SD * ordered[:, ordered.shape[1] // 2])
