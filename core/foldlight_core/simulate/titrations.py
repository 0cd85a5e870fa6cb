"""Simulated titrations with a ligand or a denaturant, with known truth."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from foldlight_core.base.arrays import Floats
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.melt.linear_extrapolation import free_energy, unfolded_at
from foldlight_core.melt.model import GAS_CONSTANT, KELVIN

COMPOUNDS = {
    "strong": 2e-6,
    "medium": 2e-5,
    "weak": 5e-3,
    "inactive": np.inf,
    "destabiliser": -5e-5,
}
_PIPETTING = 0.01
"""The relative SD of a concentration."""


def simulate_binding(
    seed: int = 0,
    compounds: Mapping[str, float] = COMPOUNDS,
    *,
    protein: float = 5e-6,
    top: float = 1e-3,
    signal: Literal["ratio", "330nm", "dye"] = "ratio",
    replicates: int = 2,
) -> Spectra:
    """Melts at 11 concentrations of each compound, in steps of 2.5 from `top`, and without it.

    `compounds` gives each Kd in mol/L, the same at every temperature; a negative one binds the
    unfolded protein. Free ligand is solved at each temperature, so depletion skews the melts. Each
    well has errors of pipetting (3 %) and temperature (0.1 °C), and a brightness of its own.
    """
    random = np.random.default_rng(seed)
    doses = np.repeat(np.r_[0, top / 2.5 ** np.arange(10, -1, -1)], replicates)
    ligand = np.tile(doses, len(compounds))
    kd = np.repeat(list(compounds.values()), len(doses))[:, None]
    temperatures, wells = np.arange(25, 90.1, 0.5), (len(ligand), 1)
    true = temperatures + random.normal(0, 0.1, wells)
    dg = free_energy(true, random.uniform(48, 56), random.uniform(380, 520), 6.0)
    odds = np.exp(-np.sign(kd) * dg / (GAS_CONSTANT * (true + KELVIN)))
    total = ligand[:, None] * random.normal(1, 3 * _PIPETTING, wells)
    apparent = np.minimum(np.abs(kd), 1e6) * (1 + odds)
    both = protein + total + apparent
    bound = 2 * total / (both + np.sqrt(both**2 - 4 * protein * total))
    other = (1 - bound) * odds / (1 + odds)
    unfolded, warming = np.where(kd > 0, other, 1 - other), temperatures - 25
    if signal == "dye":
        # The dye is quenched on heating, and leaves as the unfolded protein aggregates.
        aged = np.cumsum(unfolded > 0.97, axis=1) * 0.5
        clean = 900 - 4 * warming + 6000 * unfolded * np.exp(-0.01 * warming - (aged / 18) ** 2)
        values = clean * random.lognormal(0, 0.1, wells) + random.normal(0, 12, clean.shape)
    elif signal == "330nm":
        # Tryptophan loses 1 to 2 % of its light with each degree, and more as it leaves the core.
        rates = random.uniform(0.01, 0.02, (2, 1))
        native, denatured = np.exp(-rates * (temperatures - 50)) * [[1000], [600]]
        clean = native + unfolded * (denatured - native)
        values = clean * random.lognormal(0, 0.05, wells) + random.normal(0, 3, clean.shape)
    else:
        clean = 0.6 + 5e-4 * warming + unfolded * (0.16 - 2e-4 * warming)
        values = clean + random.normal(0, 0.004, wells) + random.normal(0, 1e-3, clean.shape)
    names = np.repeat(list(compounds), len(doses))
    meta = {
        "sample": [f"{name} {index % len(doses) + 1}" for index, name in enumerate(names)],
        "compound": names,
        "ligand": ligand,
        "true_kd": np.where((kd > 0) & np.isfinite(kd), kd, np.nan)[:, 0],
    }
    return Spectra.build(
        values,
        Axis(temperatures, "C"),
        meta=meta,
        technique="fluorescence",
        channel=None if signal == "dye" else signal,
        name="Simulated titrations",
    )


def simulate_denaturation(
    seed: int = 0, dg: ArrayLike = (20.0, 26.0), m: float = 6.0, *, noise: float = 0.01
) -> Spectra:
    """A falling signal at 25 °C over 0 to 8 M urea, for each of `dg` (kJ/mol)."""
    random, stability = np.random.default_rng(seed), np.reshape(dg, (-1, 1))
    urea = np.linspace(0, 8, 25)
    true = urea * random.normal(1, _PIPETTING / 2, (len(stability), len(urea)))
    unfolded = unfolded_at(stability - m * true, 25.0)
    clean = 1.5 - 0.01 * true + unfolded * (0.025 * true - 1.1)
    meta = {
        "sample": [f"variant {index + 1}" for index in range(len(stability))],
        "true_dg": stability[:, 0],
        "true_m": np.full(len(stability), m),
    }
    values = clean + random.normal(0, noise, clean.shape)
    return Spectra.build(values, Axis(urea, "M"), meta=meta, name="Simulated denaturation")


def simulate_denaturant_melts(
    seed: int = 0,
    tm: float = 58.0,
    dh: float = 420.0,
    dcp: float = 8.0,
    m: float = 9.0,
    *,
    refolds: float = 1.0,
    step: float = 0.5,
) -> Spectra:
    """nanoDSF melts of 12 capillaries in 0 to 4.4 M denaturant: 330 nm, 350 nm and their ratio.

    On the refolding ramp, the share `refolds` of the protein folds again. Each capillary has errors
    of pipetting (1 %) and temperature (0.1 °C), and a brightness of its own.
    """
    random = np.random.default_rng(seed)
    denaturant, temperatures = np.round(0.4 * np.arange(12), 1), np.arange(20, 85 + step / 2, step)
    capillaries, warming = (len(denaturant), 1), temperatures - 20
    d = denaturant[:, None] * random.normal(1, _PIPETTING, capillaries)
    true = temperatures + random.normal(0, 0.1, capillaries)
    heating = unfolded_at(free_energy(true, tm, dh, dcp) - m * d, true)
    brightness = 1000 * random.lognormal(0, 0.05, capillaries)

    def emission(unfolded: Floats, folded_level: float, unfolded_level: float) -> Floats:
        native = folded_level * (1 - 0.007 * warming + 0.01 * d)
        denatured = unfolded_level * (1 - 0.014 * warming + 7e-5 * warming**2 + 0.02 * d)
        clean = brightness * (native + unfolded * (denatured - native))
        return np.asarray(clean + random.normal(0, 8, clean.shape))

    channels: dict[str, Floats] = {}
    for ramp, unfolded in ("", heating), (" refolding", 1 - refolds * (1 - heating)):
        blue, red = emission(unfolded, 3.0, 5.0), emission(unfolded, 2.0, 6.0)
        channels |= {f"330nm{ramp}": blue, f"350nm{ramp}": red, f"ratio{ramp}": red / blue}
    return Spectra.build(
        channels.pop("ratio"),
        Axis(temperatures, "C"),
        meta={"sample": [f"{each:g} M" for each in denaturant], "denaturant": denaturant},
        channels=channels,
        technique="fluorescence",
        channel="ratio",
        name="Simulated melts in denaturant",
    )
