"""Kd from the unfolded fraction at one temperature, over the concentration of a ligand.

The isothermal method of Bai, Roder, Dickson and Karanicolas, Sci. Rep. 9:2650, 2019: one ligand
binds the folded protein only, so the unfolded fraction is 1 / (1 + (1 + L / Kd) / Ku), where L is
the free ligand. Concentrations are in mol/L.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.melt.model import Fit, Shape, fit_from, fraction_unfolded, transition_width
from foldlight_core.melt.plate import MIN_READINGS, Plate
from foldlight_core.melt.search import STRAIGHT
from foldlight_core.numerics.intervals import inverse, jackknife, student
from foldlight_core.numerics.least_squares import SeparableModel, Solution, fit

_TM_REACH = 8.0
_BASELINE_REACH = 15.0
"""°C beyond a titration's melts, over which baselines count as straight."""
_PAST_THE_TOP = 0.3
"""A dye's curve is fitted this far past its top, as a share of the distance from Tm. Its decay
bends away from any baseline after that."""
_DECADES = 4
"""Kd is sought so far below the lowest concentration, and above the highest."""
_GRID_POINTS = 30
_LEAST_ERROR = 1e-3
"""Of an unfolded fraction; it keeps curves without noise from giving intervals of no width."""


def melting_points(plate: Plate, rows: Ints) -> Floats:
    """Where each of a titration's wells melts; NaN for one that does not.

    The wells hold one protein, so one that the plate's search passed over still counts if a fit
    near the others' Tm finds a step like theirs.
    """
    tm = plate.melts.tm[rows, 0]
    known = np.isfinite(tm)
    if known.all() or not known.any():
        return np.asarray(tm)
    start = np.where(known, tm, np.median(tm[known]))
    wells = fit_wells(plate, rows, start)
    height, count = wells.heights()[:, 0], wells.used.sum(axis=1)
    alike = height * np.median(height[known]) > np.median(height[known]) ** 2 / 4
    alike &= wells.dh[:, 0] > np.median(wells.dh[known]) / 3
    alike &= (height**2 * count > 100 * wells.rss) & (count > MIN_READINGS)
    alike &= np.abs(wells.tm[:, 0] - start) < _TM_REACH
    return np.where(known, tm, np.where(alike, wells.tm[:, 0], np.nan))


def fit_wells(plate: Plate, rows: Ints, tm: Floats, shape: Shape = STRAIGHT) -> Fit:
    """Two-state fits of `rows`, which melt near `tm`, over one range of temperatures."""
    temperatures = plate.temperatures
    low, high = np.quantile(tm, [0.05, 0.95], method="nearest")
    first, last = np.minimum(tm, low) - _BASELINE_REACH, np.maximum(tm, high) + _BASELINE_REACH
    used = (temperatures >= first[:, None]) & (temperatures <= last[:, None])
    # The plate's own fit leaves out spikes, and a dye's decay.
    fitted = np.isfinite(plate.melts.fitted[rows])
    used &= fitted | ~fitted.any(axis=1, keepdims=True)
    if plate.family == "dye":
        top = temperatures[
            np.where(used, np.nan_to_num(plate.values[rows]), -np.inf).argmax(axis=1)
        ]
        used &= temperatures <= (top + _PAST_THE_TOP * (top - tm))[:, None]
    start = np.column_stack([tm, np.full(len(tm), np.log(400))])
    bounds = shape.bounds(tm[:, None] - _TM_REACH, tm[:, None] + _TM_REACH)
    return fit_from(shape, temperatures, np.where(used, plate.values[rows], np.nan), start, bounds)


def unfolded_fractions(wells: Fit, temperatures: ArrayLike) -> Floats:
    """(temperatures, wells): the fitted fractions, corrected by the residuals there.

    A ligand that runs out skews a melt, and two states then only give the baselines.
    """
    at = np.reshape(temperatures, (-1, 1))
    width = np.maximum(transition_width(wells.tm, wells.dh) / 6, np.diff(wells.temperatures).min())
    weights = np.exp(-0.5 * ((wells.temperatures - at[:, None]) / width) ** 2) * wells.used
    residual = np.vecdot(weights, wells.residuals) / (weights.sum(axis=2) + 0.1)
    fraction = fraction_unfolded(at, wells.tm[:, 0], wells.dh[:, 0])
    return np.asarray(fraction + residual / wells.heights()[:, 0])


@dataclass(frozen=True)
class Isotherm:
    kd: float
    error: float
    """The standard error of ln Kd."""
    dof: int
    ku: float
    """The constant of unfolding without ligand."""
    p_value: float
    """Of so good a fit, were the fraction the same at every concentration."""
    residuals: Floats

    @property
    def margin(self) -> float:
        """Half the 95 % interval of ln Kd; also that of Kd or 1 / Kd, as a share of its value."""
        return student(self.dof) * self.error

    @property
    def low(self) -> float:
        return self.kd * math.exp(-self.margin)

    @property
    def high(self) -> float:
        return self.kd * math.exp(self.margin)

    def at(self, ligand: Floats, protein: float) -> Floats:
        """The fitted fraction at other total concentrations."""
        theta = np.log([[self.ku, self.kd]])
        return np.asarray(-_fit(ligand, 0 * ligand[None], protein, theta, 0).residuals[0, 0])


def fit_isotherms(ligand: Floats, unfolded: Floats, protein: float) -> list[Isotherm]:
    """One for each row of `unfolded` (isotherms, wells). `ligand` is each well's total."""
    from scipy.special import fdtrc

    apo = np.clip(unfolded[:, ligand == ligand.min()].mean(axis=1, keepdims=True), 0.02, 0.98)
    reach = _DECADES * np.log(10)
    limits = np.log(ligand[ligand > 0].min()) - reach, np.log(ligand.max()) + reach
    grid = np.linspace(*limits, _GRID_POINTS)
    starts = np.stack(np.broadcast_arrays(np.log(apo / (1 - apo)), grid), axis=2)
    tried = _fit(ligand, unfolded.repeat(len(grid), axis=0), protein, starts.reshape(-1, 2), 0)
    nearest = tried.rss.reshape(-1, len(grid)).argmin(axis=1)
    best = _fit(ligand, unfolded, protein, starts[np.arange(len(starts)), nearest], 8)
    jacobian, residuals, dof = best.rows[:, 0, :2], best.residuals[:, 0], len(ligand) - 2
    variance = best.rss / dof + _LEAST_ERROR**2
    # An error in Tm moves a fraction near a half the most, and those wells also fix Kd.
    pooled = inverse(jacobian @ jacobian.mT)[:, 1, 1] * variance
    by_well = jackknife(jacobian.mT[..., None], residuals[..., None])[:, 1, 1]
    errors = np.sqrt(np.maximum(by_well, pooled / 2))
    gain = np.maximum(unfolded.var(axis=1) * len(ligand) - best.rss, 0) / variance
    numbers = np.column_stack([np.exp(best.theta), errors, fdtrc(1, dof, gain)]).tolist()
    return [
        Isotherm(kd, error, dof, ku, p_value, misses)
        for (ku, kd, error, p_value), misses in zip(numbers, residuals, strict=True)
    ]


def _fit(ligand: Floats, unfolded: Floats, protein: float, start: Floats, reach: float) -> Solution:
    """Each row of `unfolded` from its `start`, where ln Ku and ln Kd may move by `reach`."""
    model = SeparableModel(_no_basis, _isotherm, 0, [1.5, 1.5])
    x = np.array([[ligand, np.full(len(ligand), protein)]])
    return fit(model, x, unfolded[:, None], start, np.stack([start - reach, start + reach], axis=1))


def _no_basis(theta: Floats, x: Floats, layout: Ints, linear: Floats, rows: Floats) -> None:
    """A fraction has no scale to fit."""


def _isotherm(theta: Floats, x: Floats, _: Ints, __: Floats, rows: Floats) -> None:
    """`x` is the total ligand and protein. Unfolding competes with binding, and so weakens it."""
    ku = math.exp(theta[0])
    apo, apparent = ku / (1 + ku), math.exp(theta[1]) * (1 + ku)
    for point in range(x.shape[1]):
        ligand, protein = x[0, point], x[1, point]
        root = math.sqrt((protein - ligand) ** 2 + apparent * (apparent + 2 * (protein + ligand)))
        bound = 2 * ligand / (protein + ligand + apparent + root)
        rows[1, point] = apo * bound * apparent / root
        rows[0, point] = apo * (rows[1, point] + (1 - bound) * (1 - apo))
        rows[2, point] -= apo * (1 - bound)
