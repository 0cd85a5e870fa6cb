from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq, curve_fit

from foldlight_core import Axis, Spectra, analyse
from foldlight_core.base.errors import InputError
from foldlight_core.melt.isothermal import fit_isotherms
from foldlight_core.simulate.titrations import COMPOUNDS, simulate_binding


def run(spectra, **params):
    return analyse("binding", spectra, params={"protein": 5e-6} | params)


def rows(spectra, **params):
    return {row["series"]: row for row in run(spectra, **params).tables["binding"].to_dicts()}


def one(kd=1e-5, **more):
    return simulate_binding(1, {"a": kd}, **more)


def test_the_isotherm_is_that_of_the_mass_balance():
    ligand, protein = np.r_[0, np.geomspace(1e-7, 1e-3, 15)], 2e-5

    def unfolded(totals, ku, micromolar):
        kd = micromolar * 1e-6

        def excess(free, total):
            return free + protein * (free / kd) / (1 + ku + free / kd) - total

        free = np.array([brentq(excess, 0, 1, (total,), xtol=1e-18) for total in totals])
        return 1 / (1 + (1 + free / kd) / ku)

    y = unfolded(ligand, 1.5, 3) + np.random.default_rng(0).normal(0, 0.01, len(ligand))
    (fit,) = fit_isotherms(ligand, y[None], protein)
    peer, _ = curve_fit(unfolded, ligand, y, [1, 2])
    assert [fit.ku, fit.kd * 1e6] == pytest.approx(peer, rel=1e-3)


def test_a_plate_is_ranked_and_each_missing_kd_has_its_reason():
    result = run(simulate_binding(0, COMPOUNDS | {"tight": 1e-9}))
    table = result.tables["binding"]
    assert [(name, flags[-1:]) for name, flags in table.select("series", "flags").rows()] == [
        ("tight", ["too_tight"]),
        ("strong", []),
        ("medium", []),
        ("weak", ["no_saturation"]),
        ("inactive", ["no_binding"]),
        ("destabiliser", ["destabilises"]),
    ]
    assert table["kd"].drop_nulls().to_list() == pytest.approx([2e-6, 2e-5], rel=0.2)
    assert (table["kd"].is_null() == table["reason"].is_not_null()).all()
    assert table["kd_below"][0] > 1e-9
    assert table["kd_above"][3] < 5e-3
    assert result.summary["tightest"] == "tight"


def test_intervals_cover_the_truth():
    covered = []
    for seed in range(6):
        truth = dict(zip("abcdefghij", np.geomspace(5e-7, 1e-4, 10), strict=True))
        found = rows(simulate_binding(seed, truth))
        covered += [
            found[name]["kd_low"] < kd < found[name]["kd_high"] for name, kd in truth.items()
        ]
    assert 0.88 <= np.mean(covered) < 1


@pytest.mark.parametrize("kind", ["dye", "falling", "single wells", "no apo", "stray well"])
def test_other_experiments_give_the_same_kd(kind):
    spectra = one(
        signal="dye" if kind == "dye" else "ratio", replicates=1 if kind == "single wells" else 2
    )
    if kind == "falling":
        spectra = replace(spectra, values=2 - spectra.values)
    if kind == "no apo":
        spectra = spectra[2:]
    if kind == "stray well":
        spectra.values[5] = spectra.values[-1]
    assert rows(spectra)["a"]["kd"] == pytest.approx(1e-5, rel=0.2)


def test_blank_apo_wells_serve_every_compound_and_units_are_read():
    plate = simulate_binding(2, {"a": 4e-6, "b": 4e-5})
    plate = plate[np.r_[0:24, 26:48]]
    dosed = pl.col("ligand") > 0
    typed = plate.meta.select(
        pl.when(dosed).then("compound").alias("Compound"),
        pl.when(dosed).then(pl.col("ligand") * 1e6).alias("Conc. (µM)"),
        pl.lit("5 µM").alias("Protein"),
    )
    found = rows(replace(plate, meta=typed), protein=None)
    assert [found[name]["kd"] for name in "ab"] == pytest.approx([4e-6, 4e-5], rel=0.2)
    assert found["a"]["tm_apo"] == pytest.approx(found["b"]["tm_apo"], abs=0.05)


def test_kd_is_found_at_other_temperatures_but_not_far_from_the_melt():
    result = run(one())
    scan, tm = result.tables["by_temperature"], result.tables["binding"]["tm_apo"][0]
    assert scan["kd"].to_list() == pytest.approx([1e-5] * 5, rel=0.4)
    assert rows(one(), at=round(tm + 2))["a"]["kd"] == pytest.approx(1e-5, rel=0.2)
    for at in 25, 85:
        assert rows(one(), at=at)["a"]["flags"] == ["outside_transition"]


def test_the_protein_must_be_known_and_in_a_sound_unit():
    with pytest.raises(InputError, match="protein's concentration"):
        run(one(), protein=None)
    with pytest.raises(ValueError, match="with its unit"):
        run(one(), protein=5)
    assert rows(one(), protein="5 uM")["a"]["kd"] == pytest.approx(rows(one())["a"]["kd"])


def test_a_well_called_blank_is_left_out():
    plate = simulate_binding(0, {"a": 1e-5})
    plate.values[0] = 0.1
    cells = ["Blank", *(f"{each:g} M" for each in plate.numbers("ligand")[1:])]
    plate = replace(plate, meta=plate.meta.with_columns(ligand=pl.Series(cells)))
    result = analyse("binding", plate, params={"protein": 5e-6})
    assert result.tables["binding"]["kd"][0] == pytest.approx(1e-5, rel=0.3)
    assert "do not melt" in result.notes[0]


def unfolded_fractions(plate):
    """The simulated ratio without its baselines."""
    warming = plate.axis.values - 25
    return (plate.values - 0.6 - 5e-4 * warming) / (0.16 - 2e-4 * warming)


def spectra_over_temperature(plate):
    """A CD spectrum of each well at every 2 °C, in order of temperature, as a turret takes them."""
    nm, unfolded = np.arange(200.0, 251, 2), unfolded_fractions(plate)[:, ::4].T.reshape(-1, 1)
    helix, coil = -np.exp(-(((nm - [[218], [200]]) / 14) ** 2))
    values = helix + unfolded * (coil - helix)
    values += np.random.default_rng(0).normal(0, 0.003, values.shape)
    meta = pl.DataFrame({"Temperature": plate.axis.values[::4]}).join(
        plate.meta, how="cross", maintain_order="left_right"
    )
    return Spectra.build(values, Axis(nm, "nm"), meta=meta, technique="cd")


@pytest.mark.parametrize("signal", [None, 222])
@pytest.mark.parametrize("names", ["wells", "files", "none"])
def test_spectra_over_temperature_give_the_kd_of_their_melts(names, signal):
    spectra = spectra_over_temperature(simulate_binding(3, {"a": 4e-6, "b": 4e-5}, replicates=1))
    meta = {
        "wells": spectra.meta,
        "files": spectra.meta.with_columns(sample=pl.format("scan{}", pl.int_range(pl.len()))),
        "none": spectra.meta.drop("sample"),
    }
    result = run(replace(spectra, meta=meta[names]), signal=signal)
    assert result.tables["binding"]["kd"].to_list() == pytest.approx([4e-6, 4e-5], rel=0.25)
    assert len(result.linked_tables["wells"]) == 24


def test_baselines_that_decay_do_not_bias_kd():
    truth = dict(zip("abcdefghij", np.geomspace(5e-7, 1e-4, 10), strict=True))
    plates = (rows(simulate_binding(seed, truth, signal="330nm")) for seed in range(8))
    kd, low, high = np.transpose(
        [
            [row[column] / truth[name] for column in ("kd", "kd_low", "kd_high")]
            for plate in plates
            for name, row in plate.items()
        ]
    )
    assert kd.mean() == pytest.approx(1, abs=0.05)
    assert np.mean((low < 1) & (high > 1)) >= 0.88


def test_one_compound_on_two_proteins_is_two_titrations_with_their_own_apo_wells():
    found = rows(two_proteins({"WT": "ATP", "L9A": "ATP"}))
    assert {name: row["kd"] for name, row in found.items()} == pytest.approx(
        {"ATP, WT": 4e-6, "ATP, L9A": 6e-5}, rel=0.2
    )


def two_proteins(compounds):
    a, b = simulate_binding(1, {"WT": 4e-6}), simulate_binding(4, {"L9A": 6e-5})
    names = pl.col("compound").replace(compounds)
    meta = pl.concat([a.meta, b.meta]).select(
        "ligand",
        variant="compound",
        compound=pl.when(pl.col("ligand") > 0).then(names).otherwise(pl.lit("DMSO")),
    )
    return Spectra.build(np.vstack([a.values, b.values]), a.axis, meta=meta)


@pytest.mark.parametrize("series", [None, "compound"])
@pytest.mark.parametrize("second", ["ATP", "ADP"])
def test_proteins_share_neither_titrations_nor_apo_wells(second, series):
    plate = two_proteins({"WT": "ATP", "L9A": second})
    result = run(plate, series=series)
    assert result.tables["binding"]["kd"].to_list() == pytest.approx([4e-6, 6e-5], rel=0.2)
    assert len(result.linked_tables["wells"]) == len(plate)


def test_spectra_of_two_variants_are_told_apart():
    plate = two_proteins({"WT": "ATP", "L9A": "ATP"})[::2]
    found = run(spectra_over_temperature(plate)).tables["binding"]
    assert found["kd"].to_list() == pytest.approx([4e-6, 6e-5], rel=0.25)
