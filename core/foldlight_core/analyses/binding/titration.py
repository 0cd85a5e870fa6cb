"""One titration's Kd, or the reason why its melts fix none."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.data.concentrations import LEAST_CONCENTRATIONS, molar_text
from foldlight_core.melt.isothermal import (
    Isotherm,
    fit_isotherms,
    fit_wells,
    melting_points,
    unfolded_fractions,
)
from foldlight_core.melt.model import Fit, Shape, temperature_at
from foldlight_core.melt.plate import Plate
from foldlight_core.numerics.intervals import is_streaky
from foldlight_core.numerics.robust import MAD_TO_SD

_SIGNIFICANCE = 0.002
"""Low, since a plate may hold many compounds."""
_LEAST_SHIFT = 0.3
"""°C. A plate's gradient or a solvent moves Tm as much."""
_TIGHTEST = 20
"""Where the protein exceeds the apparent Kd this many times, an error of 10 % in its concentration
explains the whole bend of the isotherm."""
_WIDEST_MARGIN = math.log(10)
"""A Kd is not fixed if its interval reaches ten times further, or less far."""
_CURVED = Shape((2, 2))
_POOR_FIT = 0.1
"""The RMS error of the fractions, as a share of the fraction without ligand."""
_STRAY = 0.25
"""A well is left out if its fraction is off by this much, and by six times the others' scatter."""
_SCANNED_FRACTIONS = (0.25, 0.5, 0.75, 0.9, 0.97)
"""Kd is also found at the temperatures where this much of the ligand-free protein is unfolded."""


@dataclass
class Titration:
    name: str
    rows: Ints
    """The wells that melt, by rising concentration."""
    ligand: Floats
    flags: dict[str, str] = field(default_factory=dict)
    """Each with its reason in words."""
    tm: Floats = field(default_factory=lambda: np.empty(0))
    unfolded: Floats = field(default_factory=lambda: np.empty(0))
    used: Mask = field(default_factory=lambda: np.empty(0, bool))
    tm_apo: float | None = None
    delta_tm: float | None = None
    """At the highest concentration."""
    at: float | None = None
    isotherm: Isotherm | None = None
    fixed: bool = False
    """Whether the isotherm's Kd may be reported."""
    kd_below: float | None = None
    kd_above: float | None = None
    scan: list[tuple[float, Isotherm]] = field(default_factory=list)


def titrate(
    name: str, plate: Plate, rows: Ints, ligand: Floats, protein: float, at: float | None
) -> Titration:
    """`rows` are the titration's wells on the plate, and `ligand` their concentrations."""
    tm = melting_points(plate, rows)
    melting = np.flatnonzero(np.isfinite(tm))
    order = melting[ligand[melting].argsort(kind="stable")]
    found = Titration(name, rows[order], ligand[order])
    if not len(order):
        found.flags["no_transition"] = "no well melts"
        return found
    wells, rival = _fit_baselines(plate, found.rows, tm[order])
    found.tm, apo = wells.tm[:, 0], _nearly_apo(found.ligand)
    found.tm_apo, dh = float(np.median(found.tm[apo])), np.asarray(np.median(wells.dh[apo]))
    found.delta_tm = float(np.median(found.tm[found.ligand == found.ligand[-1]]) - found.tm_apo)
    found.at = round(found.tm_apo, 1) if at is None else at
    found.unfolded, found.used = unfolded_fractions(wells, found.at)[0], np.ones(len(order), bool)
    if len(set(found.ligand)) < LEAST_CONCENTRATIONS:
        found.flags["too_few_concentrations"] = (
            f"a Kd needs melts at {LEAST_CONCENTRATIONS} concentrations or more"
        )
        return found
    if not _stabilises(found, wells, protein):
        return found
    if not 0.1 < np.median(found.unfolded[apo]) < 1.1 or found.unfolded.min() > 0.9:
        found.flags["outside_transition"] = (
            f"{found.at:g} °C is too far from the ligand-free Tm, {found.tm_apo:.1f} °C"
        )
        return found
    scanned = [temperature_at(each, np.array(found.tm_apo), dh) for each in _SCANNED_FRACTIONS]
    temperatures = [found.at, *np.round(scanned, 1).tolist()]
    found.isotherm, *others = _isotherms(found, wells, rival, temperatures, protein)
    _judge(found, found.isotherm, protein)
    if found.fixed:
        scan = zip(temperatures[1:], others, strict=True)
        found.scan = [(each, fit) for each, fit in scan if fit.margin < _WIDEST_MARGIN]
    return found


def _fit_baselines(plate: Plate, rows: Ints, tm: Floats) -> tuple[Fit, Fit]:
    """The wells' fit between straight or curved baselines, and then that between the other kind.

    Fluorescence decays with temperature, so curved baselines are taken where they leave only noise
    and straight ones do not. Where both miss, the curves would only follow the misfit. A dye's
    fit ends too soon after the melt to fix a curve.
    """
    straight, curved = fit_wells(plate, rows, tm), fit_wells(plate, rows, tm, _CURVED)
    bends = is_streaky(straight.residuals, 3) and not is_streaky(curved.residuals, 3)
    return (curved, straight) if bends and plate.family != "dye" else (straight, curved)


def _isotherms(
    found: Titration, wells: Fit, rival: Fit, temperatures: list[float], protein: float
) -> list[Isotherm]:
    """An error of the baselines is the same in every well, so only the `rival` fit shows it."""
    fractions = np.vstack([unfolded_fractions(each, temperatures) for each in (wells, rival)])
    fits = fit_isotherms(found.ligand[found.used], fractions[:, found.used], protein)
    widened = []
    for own, other in zip(fits[: len(temperatures)], fits[len(temperatures) :], strict=True):
        # As a share of the larger, since a logarithm has no limit where either is near zero.
        doubt = abs(own.kd - other.kd) / max(own.kd, other.kd) / 2
        widened.append(replace(own, error=math.hypot(own.error, doubt)))
    return widened


def _nearly_apo(ligand: Floats) -> Mask:
    """The wells without ligand, or else those at the two lowest concentrations."""
    return np.asarray(ligand <= (np.unique(ligand)[:2].max() if ligand[0] else 0))


def _stabilises(found: Titration, wells: Fit, protein: float) -> bool:
    """Whether the ligand raises Tm. It is asked at the ligand-free Tm, whatever `at` is."""
    assert found.tm_apo is not None
    unfolded, ligand = unfolded_fractions(wells, found.tm_apo)[0], found.ligand

    def both_ways(used: Mask) -> list[Isotherm]:
        # A ligand of the unfolded protein gives the same isotherm, of the folded fraction.
        return fit_isotherms(ligand[used], np.array([unfolded, 1 - unfolded])[:, used], protein)

    up, down = both_ways(found.used)
    misses = np.abs(min(up, down, key=lambda fit: fit.p_value).residuals)
    strays = misses > max(_STRAY, 6 * MAD_TO_SD * np.median(misses))
    # The highest concentration may be the only one that acts, or where the compound precipitates.
    if strays.any() and len(set(ligand[~strays])) > LEAST_CONCENTRATIONS:
        found.used = ~strays
        found.flags["wells_left_out"] = f"wells far off the isotherm were left out ({strays.sum()})"
        up, down = both_ways(found.used)
    top = ligand[found.used][-1]
    shift = np.median(found.tm[found.used & (ligand == top)]) - found.tm_apo
    if up.p_value < _SIGNIFICANCE and shift > _LEAST_SHIFT:
        return True
    if down.p_value < _SIGNIFICANCE and shift < -_LEAST_SHIFT:
        found.flags["destabilises"] = (
            f"the ligand lowers Tm, by {-shift:.1f} °C at {molar_text(top)}"
        )
    elif np.ptp(np.quantile(unfolded[found.used], [0.1, 0.9])) > _STRAY:
        found.flags["poor_fit"] = "Tm varies between the wells, but not as binding would make it"
    else:
        found.flags["no_binding"] = f"Tm does not rise beyond its scatter, up to {molar_text(top)}"
    return False


def _judge(found: Titration, fit: Isotherm, protein: float) -> None:
    top, tightest = found.ligand[found.used][-1], protein / _TIGHTEST / (1 + fit.ku)
    if np.sqrt(np.mean(fit.residuals**2)) > _POOR_FIT * fit.ku / (1 + fit.ku):
        found.flags["poor_fit"] = "the wells lie far from the isotherm of one binding site"
    vague = not fit.margin < _WIDEST_MARGIN
    if fit.kd > top:
        found.kd_above = min(fit.kd / (1 + fit.margin), top)
        found.flags["no_saturation"] = (
            f"less than half of the protein is bound at {molar_text(top)}, too little to measure Kd"
        )
    elif fit.kd < tightest or (vague and fit.kd * (1 + fit.margin) < protein):
        found.kd_below = min(max(fit.kd * (1 + fit.margin), tightest), protein)
        found.flags.pop("poor_fit", None)
        found.flags["too_tight"] = (
            f"Kd is below {molar_text(found.kd_below)}, too tight to measure with "
            f"{molar_text(protein)} of protein"
        )
    elif vague:
        found.flags["not_fixed"] = "Tm rises, but the wells scatter too much to fix Kd"
    else:
        found.fixed = True
        if top < 3 * fit.kd + protein:
            found.flags["no_saturation"] = (
                f"the protein is not saturated at {molar_text(top)}, so Kd is extrapolated"
            )
