"""`python -m benchmarks.fit_rates`: how often `binding`, `denaturation` and `band_fit` are right.

Every job goes through HTTP, with defaults. The data are simulated, but for the protein films.
"""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.service import embedded
from foldlight_core.melt.linear_extrapolation import free_energy
from foldlight_core.simulate.amide import simulate_amide
from foldlight_core.simulate.titrations import (
    simulate_binding,
    simulate_denaturant_melts,
    simulate_denaturation,
)

FILMS = Path(__file__).resolve().parents[2] / "shared/data/labelled/ftir-protein-films-50"


def table(api, analysis, spectra, name, **params):
    result = api.run(analysis, api.upload_spectra(spectra)["id"], params=params)
    return pl.DataFrame(result["tables"][name], infer_schema_length=None)


def covered(found, name, truth):
    """A number that is null counts as missed."""
    low, high = (found[f"{name}_{end}"].cast(pl.Float64).to_numpy() for end in ("low", "high"))
    return f"{name} {np.mean((low <= truth) & (truth <= high)):.1%}"


def binding(api, random):
    for signal in "ratio", "330nm", "dye":
        plates = []
        for seed in range(100, 120):
            truth = {f"c{k}": 10 ** random.uniform(-6.3, -4) for k in range(10)}
            plate = simulate_binding(
                seed, truth | {f"n{k}": np.inf for k in range(5)}, signal=signal
            )
            found = table(api, "binding", plate, "binding", protein=5e-6)
            true_kd = pl.Series([truth.get(name) for name in found["series"]], dtype=pl.Float64)
            plates.append(found.select("kd", "kd_low", "kd_high", truth=true_kd))
        found = pl.concat(plates)
        binders, others = found.drop_nulls("truth"), found.filter(pl.col("truth").is_null())
        near = (binders["kd"] / binders["truth"]).is_between(1 / 1.5, 1.5).fill_null(False).mean()
        print(
            f"binding, {signal}: {near:.1%} of {len(binders)} within 1.5×; "
            f"covered: {covered(binders, 'kd', binders['truth'].to_numpy())}; "
            f"{others['kd'].count()} of {len(others)} non-binders have a Kd"
        )


def denaturation(api, random):
    dg = random.uniform(14, 32, 200)
    found = table(api, "denaturation", simulate_denaturation(100, dg), "stability")
    found = found.sort(pl.col("series").str.extract(r"(\d+)").cast(pl.Int64))
    truths = {"dg": dg, "m": 6, "cm": dg / 6}
    print("denaturation, 200 curves, covered:", *(covered(found, *each) for each in truths.items()))
    tm, dh, dcp, m = truth = random.uniform([48, 300, 5, 6], [66, 550, 10, 14], (200, 4)).T
    melts = (simulate_denaturant_melts(200 + k, *each) for k, each in enumerate(truth.T))
    found = pl.concat(
        [table(api, "denaturation", each, "stability") for each in melts], how="vertical_relaxed"
    )
    dg = free_energy(25, tm, dh, dcp)
    truths = {"tm": tm, "dh": dh, "dcp": dcp, "m": m, "dg": dg, "cm": dg / m}
    print("200 global fits, covered:", *(covered(found, *each) for each in truths.items()))


def share_errors(api, spectra):
    found = table(api, "band_fit", spectra, "structure").filter(pl.col("structure") != "disorder")
    truth = spectra.meta.select("true_helix", "true_sheet", "true_turn").to_numpy().ravel()
    return found, truth


def band_fit(api):
    for series in True, False:
        for noise in 0.001, 0.003, 0.01:
            sets = [
                simulate_amide(seed, 10, noise=noise, eta=0.4 * (seed % 2), series=series)
                for seed in range(100, 106)
            ]
            tables, truths = zip(*(share_errors(api, each) for each in sets), strict=True)
            found, truth = pl.concat(tables), np.concatenate(truths)
            near = np.mean(np.abs(found["fraction"].to_numpy() - truth) < 0.03)
            print(
                f"band_fit, {'series' if series else 'single spectra'}, noise {noise:.1%}: "
                f"{found['fraction'].is_null().mean():.1%} null; {near:.1%} of all within 0.03; "
                f"covered: {covered(found, 'fraction', truth)}"
            )
    if FILMS.exists():
        dataset, known = api.upload(FILMS / "spectra.csv")["id"], pl.read_csv(FILMS / "spectra.csv")
        tables = api.run("band_fit", dataset)["tables"]
        found, areas = (
            pl.DataFrame(tables[name], infer_schema_length=None) for name in ("structure", "bands")
        )
        for name in "helix", "sheet":
            own, truth = found.filter(structure=name), known[name].to_numpy()
            bands = areas.filter(assignment=name).group_by("row").agg(pl.col("fraction").sum())
            summed = np.bincount(bands["row"], bands["fraction"], len(truth))
            print(
                f"50 films, {name}: {own['fraction'].count()} have a share; covered: "
                f"{covered(own, 'fraction', truth)}. Summed bands have an RMSE of "
                f"{np.sqrt(np.mean((summed - truth) ** 2)):.2f}; the mean has {truth.std():.2f}"
            )


if __name__ == "__main__":
    with embedded() as service:
        binding(service, np.random.default_rng(1))
        denaturation(service, np.random.default_rng(2))
        band_fit(service)
