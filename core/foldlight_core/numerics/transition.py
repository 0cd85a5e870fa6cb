"""Tell a transition, where a curve's rate of change peaks, from a gradual drift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.numerics.least_squares import detrend
from foldlight_core.numerics.robust import MAD_TO_SD
from foldlight_core.numerics.sigmoid import (
    StepFit,
    StepGrid,
    fit_step,
    logistic,
    polynomial,
    quantiles,
)

MIN_CONDITIONS = 6
_FEW_CONDITIONS = 9
_CONDITIONS_FOR_TWO_STEPS = 14
_MOST_CONDITIONS = 2000
_MOST_STRAYS = 10
_WIDEST_STEP = 0.5
_GAIN = 7.0
"""Variances by which a second step must lower the rss: about the 99 % point of an F test."""
_SLOW_BENDS = StepGrid(np.linspace(0.1, 0.9, 17), np.array([0.8, 1.2, 2.0]))


@dataclass(frozen=True)
class Transition:
    """In the units of the condition and of the curve."""

    midpoint: float
    low: float
    high: float
    """With `low`, the midpoint's 95 % interval."""
    width: float
    """From 10 % to 90 % of the step."""
    height: float
    fitted: Floats
    """The whole model, at each condition."""


def find_transitions(
    conditions: Floats, curve: Floats, min_height: float, *, broad: bool = False
) -> list[Transition]:
    """No, one or two transitions, the taller first. `conditions` ascend without repeats.

    `min_height` is a share of the curve's span. With `broad`, an S shape counts even where it takes
    the whole range of conditions.
    """
    if len(curve) < MIN_CONDITIONS:
        return []
    at, y = _without_strays(_pooled(conditions), _pooled(curve))
    start, reach, floor, span = float(at[0]), float(np.ptp(at)), y.min(), float(np.ptp(y))
    if span <= 1e-9 * np.abs(y).max():
        return []
    search = _Search((at - start) / reach, (y - floor) / span, min_height, broad)
    return [
        Transition(
            midpoint=start + reach * step.centre,
            low=start + reach * step.low,
            high=start + reach * step.high,
            width=reach * step.width,
            height=span * step.height,
            fitted=floor + span * np.interp(conditions, at, step.fitted),
        )
        for step in search.two_steps() or search.one_step()
    ]


def transition_table(found: Sequence[Sequence[Transition]], name: str) -> pl.DataFrame:
    """A row for each curve: its main transition, under `name`, and where a second one lies."""
    fields = {name: "midpoint", f"{name}_low": "low", f"{name}_high": "high"}
    fields |= {"width": "width", "height": "height"}
    columns = {
        column: [getattr(each[0], field) if each else None for each in found]
        for column, field in fields.items()
    }
    columns[f"second_{name}"] = [each[1].midpoint if len(each) > 1 else None for each in found]
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.Float64))


def _pooled(values: Floats) -> Floats:
    """Means of neighbours, where there are more conditions than the search can use."""
    bins = np.arange(len(values)) * min(len(values), _MOST_CONDITIONS) // len(values)
    return np.bincount(bins, values) / np.bincount(bins)


def _without_strays(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Drop the odd point that lies far outside its neighbours, as a bubble or a spike leaves it.

    A point on a step lies between its neighbours, and stays.
    """
    for _ in range(min(len(y) // _FEW_CONDITIONS, _MOST_STRAYS)):
        # Tukey's rule supplies each end's missing neighbour.
        padded = np.r_[3 * y[1] - 2 * y[2], y, 3 * y[-2] - 2 * y[-3]]
        outside = np.abs(y - np.median([padded[:-2], y, padded[2:]], axis=0))
        noise = MAD_TO_SD * np.median(np.abs(np.diff(y, 2))) / np.sqrt(6)
        if outside.max() <= max(6 * noise, 0.1 * np.ptp(y)):
            break
        x, y = np.delete(x, outside.argmax()), np.delete(y, outside.argmax())
    return x, y


@dataclass(frozen=True)
class _Search:
    """Both `x` and `y` run from 0 to 1."""

    x: Floats
    y: Floats
    min_height: float
    broad: bool

    def one_step(self) -> list[StepFit]:
        x, y = self.x, self.y
        grid = StepGrid.over(x, 1.0 if self.broad else _WIDEST_STEP)
        degrees = range(3 if len(x) > MIN_CONDITIONS else 2)
        fits = [fit_step(x, y, polynomial(x, degree), grid) for degree in degrees]
        # The trend gets a further term only where that pays for itself (Schwarz's criterion).
        degree = min(degrees, key=lambda each: fits[each].rss * len(x) ** (each / len(x)))
        if not self._is_real(fits[degree], np.empty((len(x), 0))):
            return []
        # The terms that were dropped may be small and not absent: the interval allows for them.
        low, high = min(fit.low for fit in fits[degree:]), max(fit.high for fit in fits[degree:])
        return [replace(fits[degree], low=low, high=high)]

    def two_steps(self) -> list[StepFit]:
        """Two separate steps, each real beside the other. One step would fall between them."""
        x, y = self.x, self.y
        if len(x) < _CONDITIONS_FOR_TWO_STEPS:
            return []
        trend, grid = polynomial(x, 2), StepGrid.over(x, _WIDEST_STEP / 2)
        other, steps = self._one_of_the_best_pair(trend), []
        for _ in range(2):
            step = fit_step(x, y, np.column_stack([trend, other]), grid)
            if not self._is_real(step, other[:, None]):
                return []
            other = logistic(x, step.centre, step.width)
            steps.append(step)
        first, second = sorted(steps, key=lambda step: step.centre)
        before = x < first.centre - first.width / 2
        between = (x > first.centre + first.width / 2) & (x < second.centre - second.width / 2)
        after = x > second.centre + second.width / 2
        # Half a step at an end of the range is no different from a baseline with its own slope.
        if min(before.sum(), between.sum(), after.sum()) < 2:
            return []
        sides = x <= x[between][-1], x >= x[between][0]
        if not all(map(self._turns_both_ways, (first, second), sides)):
            return []
        return sorted(steps, key=lambda step: -abs(step.height))

    def _turns_both_ways(self, step: StepFit, side: Mask) -> bool:
        """Whether a step fits its own side of the other step better than a slow tail would."""
        x, y = self.x[side], self.y[side]
        rss = np.square(y - step.fitted[side]).sum()
        # The side's own scatter counts, since an unfolded protein often gives noisier spectra.
        return bool(_one_way_bend(x, y, polynomial(x, 1)) - rss > _GAIN * rss / len(x))

    def _one_of_the_best_pair(self, trend: Floats) -> Floats:
        centres, widths = StepGrid.over(self.x, _WIDEST_STEP / 2, per_gap=2, n_widths=5).pairs
        steps = detrend(trend, logistic(self.x, centres, widths))
        steps /= np.linalg.norm(steps, axis=1, keepdims=True) + 1e-12
        overlap, share = steps @ steps.T, steps @ self.y
        added = (share - overlap * share[:, None]) ** 2 / np.maximum(1 - overlap**2, 1e-6)
        best = (share**2 + added.max(axis=1)).argmax()
        return logistic(self.x, centres[best], widths[best])

    def _is_real(self, step: StepFit, known: Floats) -> bool:
        """Whether the step is tall, and fits better than any drift does beside `known` columns."""
        from scipy.special import fdtri

        x, y = self.x, self.y
        before, after = np.searchsorted(x, [step.centre - step.width, step.centre + step.width])
        across = step.fitted[min(after, len(x) - 1)] - step.fitted[max(before - 1, 0)]
        # A pause in a drift fits as a step against the trend, across which little changes.
        if abs(step.height) < self.min_height or across / step.height < 0.5:
            return False
        # A bend passes through most of a few points, which guards against false alarms by itself.
        few = len(x) <= _FEW_CONDITIONS
        margin = step.noise * fdtri(1, step.dof, 0.95 if few or self.broad else 0.99)
        if _one_way_bend(x, y, np.column_stack([polynomial(x, 1), known])) - step.rss < margin:
            return False
        if self.broad:
            return True
        degree = 1 if few else 2
        slow = _SLOW_BENDS.rss(x, y, np.column_stack([polynomial(x, degree), known]))
        return bool(slow.min() - step.rss > (8 if few else 3) * step.noise)


def _one_way_bend(x: Floats, y: Floats, trend: Floats) -> float:
    """The rss of the best convex or concave curve: any parabola, power, decay or kink."""
    from scipy.optimize import nnls

    knots = quantiles(x[1:-1], min(len(x) - 2, 60))
    hinges = detrend(trend, np.maximum(x - knots[:, None], 0)).T
    left = detrend(trend, y)
    return float(min(nnls(hinges, sign * left, maxiter=10_000)[1] for sign in (1, -1)) ** 2)
