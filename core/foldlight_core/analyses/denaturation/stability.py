"""One series' fit as the numbers that it fixes, and the reasons why it fixes no others."""

import math
from dataclasses import dataclass, field

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.data.concentrations import LEAST_CONCENTRATIONS
from foldlight_core.melt.linear_extrapolation import (
    Surface,
    Unfolding,
    fit_surface,
    fit_unfolding,
    free_energy,
    unfolded_at,
)
from foldlight_core.melt.plate import measure_melts
from foldlight_core.melt.readings import spread
from foldlight_core.numerics.intervals import is_streaky, streakiness, student

STANDARD_TEMPERATURE = 25.0
LEAST_POINTS = 8
"""A chemical denaturation curve has six parameters."""
_SIGNIFICANCE = 0.001
_EDGE = 0.1
"""A baseline was measured if the curve comes this near to it, as a share of the protein."""
_POOR_FIT, _FAILED_FIT = 0.05, 0.15
"""The systematic error of a fit, as a share of the transition's height."""
_STREAK = 0.005
"""The same for a curve at one temperature, whose baselines take up most of any misfit."""
_PIPETTING = 0.01
"""A share of Cm. Over temperature it rests on the few capillaries that melt near 25 °C, which are
too few to show their own error of concentration."""
_HYSTERESIS = 0.2
"""The share of the protein whose state may differ between the ramps. A lag of 2 °C can give it."""

REASONS = {
    "too_few_concentrations": "too few concentrations were measured",
    "no_transition": "no unfolding stands out from the noise and drift",
    "no_baseline": "the folded or the unfolded baseline was not reached",
    "reading_left_out": "one reading lay far off the curve, and was left out",
    "not_fixed": "the data do not fix every number",
    "poor_fit": "one protein with two states does not describe the curves",
    "not_at_equilibrium": "the refolding ramp does not retrace the heating one, so the protein "
    "is not at equilibrium and its numbers are only apparent",
}


@dataclass
class Stability:
    estimates: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """Each number that is fixed, with its 95 % interval."""
    flags: list[str] = field(default_factory=list)
    fitted: Floats | None = None
    """Shaped like the readings."""
    curve: Floats | None = None
    """(4, points): temperature or denaturant, then ΔG and its interval."""
    reversibility: float | None = None

    def offer(self, name: str, value: float, margin: float, most: float) -> None:
        """Take a number if half its interval is less than `most`."""
        if margin < most:
            self.estimates[name] = float(value), float(value - margin), float(value + margin)
        elif "not_fixed" not in self.flags:
            self.flags.append("not_fixed")


def from_isotherm(denaturant: Floats, curves: Floats, temperature: float) -> Stability:
    """`curves` is (curves, points), over ascending concentrations that may repeat."""
    from scipy.special import fdtrc

    present = np.isfinite(curves)
    if len(set(denaturant[present.any(axis=0)])) < LEAST_POINTS:
        return Stability(flags=["too_few_concentrations"])
    if not (spread(curves) > 0).any():
        return Stability(flags=["no_transition"])
    fit, curves = _without_a_stray(denaturant, curves, temperature)
    found, drift = Stability(fitted=fit.fitted), 0.0
    if (present != np.isfinite(curves)).any():
        found.flags.append("reading_left_out")
        present = np.isfinite(curves)
    # An intermediate state leaves streaks. The fit itself makes chance ones rare.
    shares = (curves - fit.fitted) / (spread(curves)[:, None] + 1e-300)
    if is_streaky(shares, 1.5) and np.nanmean(shares**2) > _STREAK**2:
        found.flags.append("poor_fit")
    for curve, kept in zip(curves, present, strict=True):
        powers = np.vander(denaturant[kept] / denaturant[-1], 3)
        drift += np.square(curve[kept] - powers @ np.linalg.lstsq(powers, curve[kept])[0]).sum()
    more, floor = len(curves) + 2, 1e-12 * np.nansum(curves**2)
    gain = max(drift - fit.rss - floor, 0) / more / (fit.rss + floor) * fit.dof
    # With few readings the test has little power, and the intervals stand guard instead.
    if not fdtrc(more, fit.dof, gain) < (_SIGNIFICANCE if fit.dof > 4 else 0.05):
        return Stability(flags=["poor_fit" if "poor_fit" in found.flags else "no_transition"])
    measured = denaturant[present.any(axis=0)]
    unfolded = unfolded_at(fit.m * (fit.cm - measured), temperature)
    if unfolded[0] > _EDGE or unfolded[-1] < 1 - _EDGE:
        found.flags.append("no_baseline")
        return found
    # Readings that miss the curve in streaks hold less evidence than their number.
    streaks = streakiness(np.nan_to_num(shares)) if "poor_fit" in found.flags else 1.0
    t = student(fit.dof) * math.sqrt(streaks)

    def margin(gradient: Floats) -> Floats:
        return np.asarray(t * np.sqrt(np.vecdot(gradient @ fit.covariance, gradient)))

    during = measured[np.abs(unfolded - 0.5) < 0.47]
    if len(set(during)) < 2:
        # Any steeper step between the same two readings fits as well.
        below, above = measured[unfolded < 0.03].max(), measured[unfolded > 0.97].min()
        found.estimates["cm"] = float(below + above) / 2, float(below), float(above)
        found.flags.append("not_fixed")
        return found
    found.offer("cm", fit.cm, float(margin(np.array([1.0, 0]))), fit.cm / 2)
    for name, value, by_cm in ("m", fit.m, 0.0), ("dg", fit.m * fit.cm, 1 / fit.cm):
        found.offer(name, np.log(value), float(margin(np.array([by_cm, 1]))), np.log(3))
        if name in found.estimates:
            _, low, high = np.exp(found.estimates[name]).tolist()
            found.estimates[name] = value, low, high
    if "dg" in found.estimates:
        at = np.linspace(0, measured[-1], 50)
        dg = fit.m * (fit.cm - at)
        half = margin(np.column_stack([np.full(len(at), fit.m), dg]))
        found.curve = np.array([at, dg, dg - half, dg + half])
    return found


def _without_a_stray(
    denaturant: Floats, curves: Floats, temperature: float
) -> tuple[Unfolding, Floats]:
    """The fit and its readings. A stray one bends the fit, so its neighbours may look worse."""
    from scipy.special import fdtrc

    fit = fit_unfolding(denaturant, curves, temperature)
    misses = np.nan_to_num(np.abs(curves - fit.fitted)).ravel()
    if fit.dof <= 4 or misses.max() < _POOR_FIT * np.nanmax(spread(curves)):
        return fit, curves
    trials, first = [], misses.argmax()
    beside = np.clip([first - 1, first + 1], 0, len(misses) - 1)
    for worst in np.union1d(np.argsort(-misses)[:3], beside):
        rest = curves.copy()
        rest.flat[worst] = np.nan
        trials.append((fit_unfolding(denaturant, rest, temperature), rest))
    (best, rest), (rival, _), *_ = sorted(trials, key=lambda each: each[0].rss)
    # On the slope, either of two readings may be the stray. Both then stay, and widen the interval.
    chance = fdtrc(1, best.dof, (rival.rss - best.rss) / (best.rss + 1e-300) * best.dof) * fit.dof
    return (best, rest) if chance < _SIGNIFICANCE else (fit, curves)


def from_melts(
    temperatures: Floats, denaturant: Floats, melts: Floats, refolding: Floats | None
) -> Stability:
    """`melts` and `refolding` are (capillaries, channels, points)."""
    if len(set(denaturant)) < LEAST_CONCENTRATIONS:
        return Stability(flags=["too_few_concentrations"])
    if not all((spread(channel) > 0).any() for channel in melts.swapaxes(0, 1)):
        return Stability(flags=["no_transition"])
    fit = fit_surface(temperatures, denaturant, melts)
    found, read = Stability(fitted=fit.fitted), np.isfinite(melts).any(axis=1)
    unfolded = np.where(read, fit.unfolded, np.nan)
    error = _misfit(fit, melts)
    if not error < _FAILED_FIT:
        found.flags.append("poor_fit" if _has_steps(temperatures, melts) else "no_transition")
        return found
    if np.nanmin(unfolded) > _EDGE or np.nanmax(unfolded) < 1 - _EDGE:
        found.flags.append("no_baseline" if _has_steps(temperatures, melts) else "no_transition")
        return found
    if error > _POOR_FIT:
        found.flags.append("poor_fit")
    (tm, dh, dcp, m), t = fit.theta, student(len(melts) - 1)

    def margin(gradient: Floats) -> Floats:
        return np.asarray(t * np.sqrt(np.vecdot(gradient @ fit.covariance, gradient)))

    def stability(at: Floats) -> tuple[Floats, Floats]:
        """ΔG, and its derivatives by `theta`."""
        dg = free_energy(at, tm, dh, dcp)
        by_tm = (free_energy(at, tm + 1e-4, dh, dcp) - dg) / 1e-4
        return dg, np.stack(
            [by_tm, free_energy(at, tm, 1, 0), free_energy(at, tm, 0, 1), 0 * dg], -1
        )

    margins = margin(np.eye(4))
    found.offer("tm", tm, margins[0], 10)
    for name, value, half in zip(("dh", "dcp", "m"), (dh, dcp, m), margins[1:], strict=True):
        found.offer(name, value, half, value)
    dg, gradient = stability(np.array(STANDARD_TEMPERATURE))
    # A protein that is barely stable has a ΔG near zero, which may still be well known.
    found.offer("dg", float(dg), float(margin(gradient)), max(abs(float(dg)), 5))
    if "dg" in found.estimates and "m" in found.estimates and dg > 0:
        cm = float(dg / m)
        found.offer(
            "cm", cm, math.hypot(margin((gradient - [0, 0, 0, cm]) / m), _PIPETTING * cm), cm
        )
    if "dg" in found.estimates:
        at = np.linspace(min(0, temperatures[0]), tm + 10, 80)
        dg, gradient = stability(at)
        found.curve = np.array([at, dg, dg - margin(gradient), dg + margin(gradient)])
    if refolding is not None:
        _compare_ramps(found, fit, fit.as_fraction(refolding - melts))
    return found


def _misfit(fit: Surface, melts: Floats) -> float:
    """The fit's error, with little of its noise, as a share of the transition's height."""
    level = np.sqrt(np.nanmean(melts**2, axis=(0, 2), keepdims=True))
    residuals, during = np.nan_to_num(melts - fit.fitted) / level, fit.unfolded * (1 - fit.unfolded)
    # Noise is independent between neighbours, so it drops out of their product.
    error = np.mean(residuals[..., 1:] * residuals[..., :-1]) + np.mean(residuals**2) / 25
    height = np.average(np.square(fit.height / level).mean(axis=1), weights=during + 1e-300)
    return float(np.sqrt(max(error, 0) / (height + 1e-300)))


def _has_steps(temperatures: Floats, melts: Floats) -> bool:
    """Whether any capillary melts when taken alone."""
    return bool(measure_melts(temperatures, melts[:, -1], "two_state").melts.count.any())


def _compare_ramps(found: Stability, fit: Surface, gaps: Floats) -> None:
    """`gaps` (capillaries, points) is the unfolded fraction on cooling less that on heating."""
    from scipy.ndimage import uniform_filter1d

    recovered, widest = [], []
    for gap, unfolded in zip(gaps, fit.unfolded, strict=True):
        # Far above the transition, the baselines' distance is only an extrapolation.
        kept = np.isfinite(gap) & (unfolded < 0.9)
        if kept.sum() >= LEAST_POINTS and unfolded[kept][0] < _EDGE and unfolded[-1] > 0.5:
            smooth = uniform_filter1d(gap[kept], max(len(gap) // 20, 1))
            recovered.append(1 - smooth[0] / (1 - unfolded[kept][0]))
            widest.append(np.abs(smooth).max())
    if recovered:
        found.reversibility = float(np.clip(np.median(recovered), 0, 1))
        if np.median(widest) > _HYSTERESIS:
            found.flags.append("not_at_equilibrium")
