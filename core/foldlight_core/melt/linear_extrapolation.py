"""Two-state stability, where ΔG falls in a straight line with the denaturant's concentration.

Energies are in kJ/mol, concentrations in mol/L and temperatures in °C.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.melt.model import DH_LIMITS, GAS_CONSTANT, KELVIN
from foldlight_core.melt.readings import filled, scatter
from foldlight_core.numerics.intervals import inverse, is_streaky, jackknife, reduced_jacobian
from foldlight_core.numerics.least_squares import SeparableModel, Solution, fit, scan

_STEEPEST = 150.0
"""kJ/mol/M, far above the m of known proteins."""
_DH_PER_DCP = 60.0
"""K. Typical of globular proteins, and only a start."""
_SCAN_POINTS, _SCAN_CURVES, _STARTS = 16, 16, 3
_Baselines = tuple[list[tuple[int, int]], list[tuple[int, int]]]
"""The powers of T and D in each term of the native baseline, and of its step to the unfolded."""
_PLANE = [(0, 0), (1, 0), (0, 1)]
_PLAIN: _Baselines = _PLANE, [*_PLANE, (2, 0)]
_BENDS = [(2, 0), (1, 1), (3, 0)]
_CURVED: _Baselines = _PLANE + _BENDS, [*_PLANE, *_BENDS, (0, 2), (2, 1)]
_STILL_BENT = 0.1
"""The error that curved baselines leave, as a share of what they changed."""
_AT_NOISE = 1.2
_SLIGHT_MISFIT = 0.003
"""As a share of the signal. Pipetting alone leaves this much, however low the noise."""
_ON_A_BASELINE = 0.02
"""A protein is on a baseline where less than this share of it is in the other state."""


def free_energy(temperatures: ArrayLike, tm: float, dh: float, dcp: float) -> Floats:
    """ΔG of unfolding without denaturant, by the Gibbs-Helmholtz equation."""
    kelvin, melting = np.add(temperatures, KELVIN), tm + KELVIN
    curvature = kelvin - melting - kelvin * np.log(kelvin / melting)
    return np.asarray(dh * (1 - kelvin / melting) + dcp * curvature)


def unfolded_at(dg: ArrayLike, temperatures: ArrayLike) -> Floats:
    """The unfolded fraction where unfolding costs `dg`."""
    return np.asarray(
        0.5 - 0.5 * np.tanh(np.asarray(dg) / (2 * GAS_CONSTANT * np.add(temperatures, KELVIN)))
    )


@dataclass(frozen=True)
class Unfolding:
    cm: float
    m: float
    covariance: Floats
    """Of Cm and ln m."""
    rss: float
    dof: int
    fitted: Floats


def fit_unfolding(denaturant: Floats, curves: Floats, temperature: float) -> Unfolding:
    """One Cm and m for `curves` (curves, points), each between straight baselines of its own.

    Santoro and Bolen, Biochemistry 27:8063, 1988. `denaturant` ascends, and may repeat.
    """
    rt, low, span = GAS_CONSTANT * (temperature + KELVIN), denaturant[0], np.ptp(denaturant)
    middles, slopes = low + span * np.linspace(0.05, 0.95, 19), rt / span * np.array([8, 20, 50])
    cm, m = (each.reshape(-1, 1) for each in np.meshgrid(middles, slopes))
    line = np.vander(denaturant, 2)
    steps = unfolded_at(m * (cm - denaturant), temperature)[:, None] * line.T
    best = scan(line, steps, filled(denaturant, curves)).sum(axis=0).argsort()[:_STARTS]
    bounds = np.array([[low, np.log(rt / span)], [low + span, np.log(1000 * rt / span)]])
    found = fit(
        SeparableModel(_isotherm_basis, _isotherm_jacobian, 4, [span / 8, 0.7]),
        np.array([[denaturant, np.full(len(denaturant), rt)]]),
        np.tile(curves, (_STARTS, 1, 1)),
        np.hstack([cm, np.log(m)])[best],
        np.tile(bounds, (_STARTS, 1, 1)),
    )
    k = found.rss.argmin()
    jacobian, dof = reduced_jacobian(found)[k], np.isfinite(curves).sum() - 4 * len(curves) - 2
    covariance = inverse((jacobian @ jacobian.mT).sum(axis=0)) * found.rss[k] / max(dof, 1)
    # An error of pipetting shows only on the slope, so the readings that matter are the noisiest.
    by_point = jackknife(jacobian.T, found.residuals[k].T)
    wider = np.sqrt(np.maximum(np.diag(by_point) / (np.diag(covariance) + 1e-300), 1))
    return Unfolding(
        cm=float(found.theta[k, 0]),
        m=math.exp(found.theta[k, 1]),
        covariance=covariance * np.outer(wider, wider),
        rss=float(found.rss[k]),
        dof=int(dof),
        fitted=curves - found.residuals[k],
    )


def _isotherm_basis(theta: Floats, x: Floats, _: Ints, __: Floats, rows: Floats) -> None:
    """`theta` is Cm and ln m, and `x` the denaturant and RT."""
    for point in range(x.shape[1]):
        log_odds = math.exp(theta[1]) * (x[0, point] - theta[0]) / x[1, point]
        unfolded = 0.5 + 0.5 * math.tanh(log_odds / 2)
        rows[0, point], rows[1, point] = 1.0, x[0, point]
        rows[2, point], rows[3, point] = unfolded, unfolded * x[0, point]


def _isotherm_jacobian(theta: Floats, x: Floats, _: Ints, linear: Floats, rows: Floats) -> None:
    for point in range(x.shape[1]):
        change = (linear[2] * rows[2, point] + linear[3] * rows[3, point]) * (1 - rows[2, point])
        change *= math.exp(theta[1]) / x[1, point]
        rows[4, point], rows[5, point] = -change, change * (x[0, point] - theta[0])


@dataclass(frozen=True)
class Surface:
    """A fit over temperature and denaturant. Curves are (capillaries, channels, points)."""

    theta: Floats
    """Tm, ΔH, ΔCp and m."""
    covariance: Floats
    """Of `theta`, with the capillary as the unit: its errors are shared by all its readings."""
    fitted: Floats
    height: Floats
    """The unfolded baseline less the native one."""
    unfolded: Floats
    """(capillaries, points)"""

    def as_fraction(self, differences: Floats) -> Floats:
        """(capillaries, points): differences in signal, as differences in the unfolded fraction."""
        squares = np.square(self.height).sum(axis=1) + 1e-300
        return np.asarray((differences * self.height).sum(axis=1) / squares)


def fit_surface(temperatures: Floats, denaturant: Floats, melts: Floats) -> Surface:
    """One Tm, ΔH, ΔCp and m for `melts` (capillaries, channels, points), with NaN left out.

    Hamborg and colleagues, Anal. Biochem. 605:113863, 2020. Each channel has baselines that are
    linear in denaturant and temperature, the unfolded one quadratic in temperature.

    Fluorescence decays with temperature, so where those baselines miss the readings, curved ones
    are tried. Each capillary's brightness is fitted. But where even they miss, a free brightness
    trades against that misfit, so it is read from the unfolded end, as the paper does. The
    covariance then includes the distance to the other answers.
    """
    points, scale = len(temperatures), np.sqrt(np.nanmean(melts**2, axis=(0, 2)))[:, None]
    whole = filled(temperatures, (melts / scale).reshape(-1, points)).reshape(melts.shape)
    level = _brightness(whole[..., -max(points // 10, 1) :])
    starts = _surface_starts(temperatures, denaturant, whole if level is None else whole / level)

    def off_baselines(surface: Surface) -> Floats:
        on_baseline = np.abs(surface.unfolded - 0.5)[:, None] > 0.5 - _ON_A_BASELINE
        return np.where(on_baseline, (melts - surface.fitted) / scale, np.nan)

    def misses(surface: Surface, noises: float, share: float) -> bool:
        """Whether the baselines are off by over so many times the noise, and a share of signal."""
        noise = np.nanmedian(scatter(((melts - surface.fitted) / scale).reshape(-1, points)))
        return bool(np.nansum(off_baselines(surface) ** 2 - (noises * noise) ** 2 - share**2) > 0)

    best = free = _fit_surface(temperatures, denaturant, melts, scale, starts, _PLAIN)
    if not is_streaky(off_baselines(free), 3):
        return free
    start = _with_baselines(temperatures, denaturant, whole, free.theta, _CURVED)
    curved = _fit_surface(temperatures, denaturant, melts, scale, start[None], _CURVED)
    if not misses(curved, _AT_NOISE, _SLIGHT_MISFIT / 3):
        apart = (curved.theta - free.theta) * _STILL_BENT
        return replace(curved, covariance=curved.covariance + np.outer(apart, apart))
    hot = free.unfolded.min(axis=0) > 1 - _ON_A_BASELINE
    level = _brightness(whole[..., hot]) if hot.sum() >= 3 else None
    if level is not None and misses(free, 2, _SLIGHT_MISFIT):
        best = _fit_surface(
            temperatures, denaturant, melts, level * scale, starts, _PLAIN, as_one=True
        )
    apart = (best.theta - np.array([free.theta, curved.theta])) / 2
    return replace(best, covariance=best.covariance + apart.T @ apart)


def _brightness(unfolded: Floats) -> Floats | None:
    """Each capillary's level, of readings scaled to about 1. None if near zero, as CD may end."""
    level: Floats = np.sqrt(np.square(unfolded).mean(axis=(1, 2), keepdims=True))
    return level if level.min() > max(level.max() / 4, 0.2) else None


def _fit_surface(
    temperatures: Floats, denaturant: Floats, melts: Floats, scale: Floats, starts: Floats,
    powers: _Baselines, *, as_one: bool = False,
) -> Surface:  # fmt: skip
    """The brightness is the one linear coefficient: of each capillary, or of all as one curve."""
    count, channels, points = melts.shape
    planes, native = _planes(temperatures, denaturant, powers), len(powers[0])
    kelvin = np.tile(temperatures + KELVIN, (count, 1))
    inputs = np.stack([kelvin, np.log(kelvin), denaturant[:, None].repeat(points, axis=1)], axis=1)
    x, y = np.concatenate([inputs, planes], axis=1), melts / scale
    if as_one:
        x, y = np.hstack(list(x))[None], np.hstack(list(y))[None]
    x, y = np.tile(x, channels), y.reshape(1, len(y), -1)
    bounds = np.full((2, starts.shape[1]), np.inf) * [[-1], [1]]
    reach = temperatures[0] - 20, temperatures[-1] + 80
    bounds[:, :4] = np.transpose([reach, DH_LIMITS, (-20, 100), (-_STEEPEST, _STEEPEST)])
    max_step = np.r_[6, 150, 4, 4, np.full(planes.shape[1] * channels, np.inf)]
    model = SeparableModel(_surface_basis, _surface_jacobian, 1, max_step, [channels, native])

    def refined(start: Floats, steps: int) -> Solution:
        # The brightness sets the scale, so the largest baseline coefficient is held.
        held, limits = 4 + np.abs(start[4:]).argmax(), bounds.copy()
        limits[:, held] = start[held]
        return fit(model, x, y, start[None], limits[None], steps)

    if len(starts) > 1:
        starts = min((refined(start, 6) for start in starts), key=lambda each: each.rss[0]).theta
    found = refined(starts[0], 200)
    theta, baselines = found.theta[0, :4], found.theta[0, 4:].reshape(channels, -1)
    rows = np.concatenate([reduced_jacobian(found)[0], found.residuals[0, :, None]], axis=1)
    rows = np.delete(rows, 4 + np.abs(baselines).argmax(), axis=1)
    if as_one:
        rows = rows.reshape(-1, channels, count, points).transpose(2, 0, 1, 3)
        rows = rows.reshape(count, -1, channels * points)
    brightness = found.coefficients[0, :, :, None] * scale
    unfolded = _unfolded(temperatures, denaturant, theta)
    height = brightness * (baselines[:, native:] @ planes[:, native:])
    fitted = brightness * (baselines[:, :native] @ planes[:, :native]) + height * unfolded[:, None]
    return Surface(theta, jackknife(rows[:, :-1], rows[:, -1])[:4, :4], fitted, height, unfolded)


def _unfolded(temperatures: Floats, denaturant: Floats, theta: Floats) -> Floats:
    dg = free_energy(temperatures, *theta[:3]) - theta[3] * denaturant[:, None]
    return unfolded_at(dg, temperatures)


def _planes(temperatures: Floats, denaturant: Floats, powers: _Baselines) -> Floats:
    """(capillaries, terms, points): those of the native baseline, then those of its step."""
    t, d = ((each - each.mean()) / np.ptp(each) for each in (temperatures, denaturant))
    of_t, of_d = np.transpose(powers[0] + powers[1])
    return np.asarray(t ** of_t[:, None] * (d[:, None] ** of_d)[:, :, None])


def _with_baselines(
    temperatures: Floats, denaturant: Floats, y: Floats, theta: Floats, powers: _Baselines
) -> Floats:
    """A start: `theta`, and each channel's baselines that suit it."""
    design = _planes(temperatures, denaturant, powers)
    design[:, len(powers[0]) :] *= _unfolded(temperatures, denaturant, theta)[:, None]
    solved = np.linalg.lstsq(np.vstack(list(design.mT)), np.vstack(list(y.mT)), rcond=1e-6)[0]
    return np.concatenate([theta, solved.T.ravel()])


def _surface_starts(temperatures: Floats, denaturant: Floats, y: Floats) -> Floats:
    """The best of a grid, on a few readings."""
    count, _, points = y.shape
    rows = denaturant.argsort()[:: -(-count // _SCAN_CURVES)]
    thin = np.s_[:: max(points // _SCAN_POINTS, 1)]
    t, d = temperatures[thin], denaturant[rows]
    terms = np.hstack(list(_planes(t, d, _PLAIN)))
    few = np.hstack(list(y[rows][..., thin]))
    # m is tried by how far the whole range of denaturant lowers Tm, in °C.
    middles = np.linspace(t[0], t[-1] + 15, 12)[1:]
    tm, dh, drop = (each.ravel() for each in np.meshgrid(middles, [250, 550], [8, 20, 45, 100]))
    grid = np.column_stack([tm, dh, dh / _DH_PER_DCP, dh * drop / (tm + KELVIN) / np.ptp(d)])
    tm, dh, dcp, m = grid.T[:, :, None, None]
    unfolded = unfolded_at(free_energy(t, tm, dh, dcp) - m * d[:, None], t).reshape(
        len(grid), 1, -1
    )
    best = scan(terms[:3].T, unfolded * terms[3:], few).sum(axis=0).argsort()[:_STARTS]
    return np.array([_with_baselines(temperatures, denaturant, y, grid[k], _PLAIN) for k in best])


def _surface_basis(theta: Floats, x: Floats, layout: Ints, _: Floats, rows: Floats) -> None:
    """The one term is a capillary's channels, end to end. `x` is T, ln T, D and the planes.
    `layout` is the number of channels, and of the native baseline's terms.

    It leaves the unfolded fraction and the baselines' distance in the next rows, for the Jacobian.
    """
    melting, points = theta[0] + KELVIN, x.shape[1] // layout[0]
    log_melting, terms = math.log(melting), len(x) - 3
    for point in range(points):
        kelvin = x[0, point]
        curvature = kelvin - melting - kelvin * (x[1, point] - log_melting)
        dg = theta[1] * (1 - kelvin / melting) + theta[2] * curvature - theta[3] * x[2, point]
        unfolded = 1 / (1 + math.exp(min(dg / (GAS_CONSTANT * kelvin), 100.0)))
        for channel in range(layout[0]):
            at, first, native, height = channel * points + point, 4 + terms * channel, 0.0, 0.0
            for term in range(layout[1]):
                native += theta[first + term] * x[3 + term, at]
            for term in range(layout[1], terms):
                height += theta[first + term] * x[3 + term, at]
            rows[0, at], rows[1, at], rows[2, at] = native + height * unfolded, unfolded, height


def _surface_jacobian(theta: Floats, x: Floats, layout: Ints, linear: Floats, rows: Floats) -> None:
    melting, points = theta[0] + KELVIN, x.shape[1] // layout[0]
    log_melting, terms = math.log(melting), len(x) - 3
    rows[5:-1] = 0.0
    for channel, term in np.ndindex(layout[0], terms):
        for at in range(channel * points, (channel + 1) * points):
            share = rows[1, at] if term >= layout[1] else 1.0
            rows[5 + terms * channel + term, at] = linear[0] * share * x[3 + term, at]
    for at in range(x.shape[1]):
        kelvin, unfolded = x[0, at], rows[1, at]
        by_dg = -linear[0] * rows[2, at] * unfolded * (1 - unfolded) / (GAS_CONSTANT * kelvin)
        rows[1, at] = by_dg * (theta[1] * kelvin / melting**2 + theta[2] * (kelvin / melting - 1))
        rows[2, at] = by_dg * (1 - kelvin / melting)
        rows[3, at] = by_dg * (kelvin - melting - kelvin * (x[1, at] - log_melting))
        rows[4, at] = -by_dg * x[2, at]
