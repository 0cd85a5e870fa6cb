from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import curve_fit

from foldlight_core import Axis, Spectra, analyse
from foldlight_core.base.errors import InputError
from foldlight_core.simulate.titrations import simulate_denaturant_melts, simulate_denaturation

RT = 8.314462618e-3 * 298.15
DG = 420 * (1 - 298.15 / 331.15) + 8 * (-33 - 298.15 * np.log(298.15 / 331.15))
TRUTH = {"tm": 58, "dh": 420, "dcp": 8, "m": 9, "dg": DG, "cm": DG / 9}


def table(spectra, **params):
    return analyse("denaturation", spectra, params=params).tables["stability"]


def first(spectra, **params):
    return table(spectra, **params).row(0, named=True)


def test_a_curve_gets_the_fit_that_scipy_finds():
    def signal(d, dg, m, a, b, c, e):
        k = np.exp((m * d - dg) / RT)
        return (a + b * d + k * (c + e * d)) / (1 + k)

    curves = simulate_denaturation()
    peer, _ = curve_fit(signal, curves.axis.values, curves.values[0], [18, 5, 1.5, 0, 0.4, 0])
    row = first(curves)
    assert [row["dg"], row["m"], row["cm"]] == pytest.approx(
        [*peer[:2], peer[0] / peer[1]], rel=1e-3
    )
    assert first(curves, temperature=5)["dg"] == pytest.approx(
        row["dg"] * 278.15 / 298.15, rel=1e-3
    )


def test_intervals_of_curves_cover_the_truth():
    found = table(simulate_denaturation(0, np.full(200, 22.0)))
    for name, truth in {"dg": 22, "m": 6, "cm": 22 / 6}.items():
        assert (
            0.88
            <= ((found[f"{name}_low"] < truth) & (found[f"{name}_high"] > truth)).mean()
            <= 0.99
        )


def test_intervals_of_the_global_fit_cover_the_truth():
    found = pl.concat(table(simulate_denaturant_melts(seed)) for seed in range(60))
    covered = [(found[f"{k}_low"] < v) & (found[f"{k}_high"] > v) for k, v in TRUTH.items()]
    assert 0.88 <= np.mean(covered) <= 0.99
    assert {name: found[name].mean() for name in TRUTH} == pytest.approx(TRUTH, rel=0.02)
    assert found["reason"].is_null().all()


def test_what_a_curve_cannot_fix_is_null():
    curves = simulate_denaturation(0, [2.0, 200.0, 47.0])
    found = table(curves)
    assert found["dg"].is_null().all()
    assert found["reason"].is_not_null().all()
    steep = first(simulate_denaturation(0, 350.0, m=100))
    assert (steep["dg"], steep["m"]) == (None, None)
    assert steep["cm_low"] < 3.5 < steep["cm_high"]


def test_spectra_at_each_concentration_are_one_curve():
    curve, nm = simulate_denaturation(0, 20.0, noise=0.003), np.arange(300.0, 400)
    native, unfolded = np.exp(-(((nm - [[330], [350]]) / 25) ** 2))
    values = unfolded + np.outer(curve.values[0] - 0.4, native - unfolded)
    meta = {"Urea (mM)": 1000 * curve.axis.values}
    found = first(Spectra.build(values, Axis(nm, "nm"), meta=meta)[::-1])
    assert found["dg"] == pytest.approx(first(curve)["dg"], rel=1e-3)


def test_spectra_over_temperature_get_the_global_fit():
    melts = simulate_denaturant_melts()
    values = np.column_stack([melts.channels[name].ravel() for name in ("330nm", "350nm")])
    meta = {
        "temperature": np.tile(melts.axis.values, len(melts)),
        "GuHCl": melts.numbers("denaturant").repeat(melts.n_points),
    }
    row = first(Spectra.build(values, Axis(np.array([330, 350]), "nm"), meta=meta))
    assert {name: row[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.15)


def test_the_raw_channels_are_nearer_the_truth_than_their_ratio():
    melts = simulate_denaturant_melts()
    ratio = analyse("denaturation", replace(melts, channels={}))
    assert "not linear" in ratio.notes[0]
    assert abs(first(melts)["tm"] - 58) < 0.2 < abs(ratio.tables["stability"]["tm"][0] - 58)


@pytest.mark.parametrize(("refolds", "flags"), [(1, []), (0.5, ["not_at_equilibrium"])])
def test_a_refolding_ramp_shows_whether_there_is_an_equilibrium(refolds, flags):
    row = first(simulate_denaturant_melts(refolds=refolds))
    assert (row["flags"], row["reversibility"]) == (flags, pytest.approx(refolds, abs=0.05))


def test_two_proteins_are_parted_by_their_names_and_fail_as_one():
    a, b = simulate_denaturant_melts(), simulate_denaturant_melts(1, tm=42)
    meta = pl.concat([a.meta, b.meta]).with_columns(
        sample=pl.Series([f"{name}-{k}" for name in ("WT", "L9A") for k in range(12)]), one=1
    )
    values = np.vstack([each.channels["350nm"] for each in (a, b)])
    both = Spectra.build(values, a.axis, meta=meta)
    assert dict(table(both)["series", "tm"].rows()) == pytest.approx({"WT": 58, "L9A": 42}, abs=1)
    assert "poor_fit" in first(both, series="one")["flags"]


def test_curves_at_two_temperatures_are_never_pooled():
    curves = simulate_denaturation()
    curves = replace(curves, meta=pl.DataFrame({"sample": ["a", "a"], "temperature": [10, 30]}))
    with pytest.raises(InputError, match="from 10 to 30 °C"):
        table(curves)
    assert table(curves, series="temperature")["at"].to_list() == [10, 30]


def decaying_melts(seed=0):
    """One channel, whose states lose 1.2 and 1.8 % of their light a degree, as tryptophan does."""
    random, d = np.random.default_rng(seed), np.linspace(0, 3, 10)[:, None]
    t = np.arange(15, 95, 0.5)
    kelvin = t + 273.15
    dg = 420 * (1 - kelvin / 331.15) + 8 * (kelvin - 331.15 - kelvin * np.log(kelvin / 331.15))
    k = np.exp((9 * d - dg) / (RT / 298.15 * kelvin))
    native, unfolded = np.exp(np.outer([-0.012, -0.018], t - 20))
    light = (100 * native + k * (70 + 2 * d) * unfolded) / (1 + k)
    values = light * random.normal(1, 0.03, d.shape) + random.normal(0, 0.1, light.shape)
    return Spectra.build(values, Axis(t, "C"), meta={"urea": d.ravel()})


def test_baselines_that_decay_do_not_bias_the_global_fit():
    found = pl.concat(table(decaying_melts(seed)) for seed in range(10))
    assert {name: found[name].mean() for name in TRUTH} == pytest.approx(TRUTH, rel=0.025)
    covered = [(found[f"{k}_low"] < v) & (found[f"{k}_high"] > v) for k, v in TRUTH.items()]
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize(("level", "noise", "urea"), [(2, 0.1, 1.0), (60, 20, 1.0), (60, 0, None)])
def test_an_empty_capillary_is_left_out_by_name(level, noise, urea):
    melts = decaying_melts()
    melts.values[3] = np.random.default_rng(0).normal(level, noise, melts.n_points)
    melts = replace(melts, meta=melts.meta.with_columns(melts.column("urea").scatter(3, urea)))
    result = analyse("denaturation", melts)
    assert result.tables["stability"]["dg"][0] == pytest.approx(DG, rel=0.03)
    assert any("'row 3'" in note for note in result.notes)


def two_steps(first_share):
    d = np.linspace(0, 8, 25)
    steps = 1 / (1 + np.exp(np.array([30 - 10 * d, 36 - 7.5 * d]) / RT))
    signal = [first_share, 1 - first_share] @ steps + np.random.default_rng(0).normal(0, 0.004, 25)
    return Spectra.build(signal[None], Axis(d, "M"))


def test_an_intermediate_state_is_a_poor_fit():
    assert "poor_fit" in first(two_steps(0.5))["flags"]
    assert first(two_steps(1))["flags"] == []


@pytest.mark.parametrize("place", range(25))
def test_a_stray_reading_gives_no_wrong_number(place):
    curve = two_steps(1)
    curve.values[0, place] += 0.4
    row = first(curve)
    assert row["dg"] is None or row["dg_low"] < 30 < row["dg_high"]
    if not 6 <= place <= 12:
        assert (row["flags"], row["dg"]) == (["reading_left_out"], pytest.approx(30, rel=0.06))


def test_a_bubble_does_not_spoil_the_global_fit():
    melts = decaying_melts()
    melts.values[2, 40:42] *= 4
    row = first(melts)
    assert (row["flags"], row["dg"]) == ([], pytest.approx(DG, rel=0.03))


def test_the_denaturant_may_name_a_header_that_became_the_axis():
    curve = replace(two_steps(1), axes=(Axis(np.linspace(0, 8, 25)),))
    assert first(curve, denaturant="urea")["cm"] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("far_uv", ["noise", "missing"])
@pytest.mark.parametrize("nm", [np.arange(195.0, 251), np.array([205.0, 222, 230])])
def test_wavelengths_that_the_denaturant_blacks_out_do_not_count(far_uv, nm):
    random, urea = np.random.default_rng(0), np.linspace(0, 8, 25)
    unfolded = 1 / (1 + np.exp((24 - 6 * urea[:, None]) / RT))
    helix, coil = -20 * np.exp(-(((nm - [[218], [198]]) / 14) ** 2))
    values = helix + unfolded * (coil - helix) + random.normal(0, 0.1, (25, len(nm)))
    dark = nm < 197 + 2 * urea[:, None]
    values[dark] = random.normal(0, 100, dark.sum()) if far_uv == "noise" else np.nan
    row = first(Spectra.build(values, Axis(nm, "nm"), meta={"urea": urea}))
    assert [row["dg"], row["cm"]] == pytest.approx([24, 4], rel=0.03)
    assert row["flags"] == []


@pytest.mark.parametrize("cell", ["10 °C", "10C", "10,0", "283.15"])
def test_a_temperature_is_read_as_people_type_it(cell):
    curves = replace(simulate_denaturation(0, 20.0), meta=pl.DataFrame({"temperature": [cell]}))
    assert first(curves)["at"] == pytest.approx(10)


def test_a_temperature_that_is_no_number_is_not_taken_for_25():
    curves = replace(simulate_denaturation(0, 20.0), meta=pl.DataFrame({"temperature": ["on ice"]}))
    with pytest.raises(InputError, match="'on ice'"):
        table(curves)
    assert first(curves, temperature=0)["at"] == 0


def test_unnamed_curves_take_the_names_of_their_variants():
    curves = replace(simulate_denaturation(), meta=pl.DataFrame({"Variant": ["WT", "L9A"]}))
    assert dict(table(curves)["series", "dg"].rows()) == pytest.approx({"WT": 20, "L9A": 26}, 0.1)


def test_one_protein_in_two_buffers_gets_two_fits():
    a, b = simulate_denaturant_melts(), simulate_denaturant_melts(1, tm=52)
    meta = {"urea": np.tile(a.numbers("denaturant"), 2), "pH": np.repeat([7, 5], 12)}
    both = Spectra.build(np.vstack([each.channels["350nm"] for each in (a, b)]), a.axis, meta=meta)
    assert dict(table(both)["series", "tm"].rows()) == pytest.approx({"7": 58, "5": 52}, abs=1)


def test_a_band_that_changes_is_not_taken_for_noise_beside_a_long_empty_stretch():
    random, nm, urea = np.random.default_rng(0), np.arange(300.0, 600), np.linspace(0, 7, 12)
    unfolded = 1 / (1 + np.exp((21 - 6 * urea[:, None]) / RT))
    native, open_chain = [[100], [60]] * np.exp(-(((nm - [[330], [352]]) / 25) ** 2))
    values = native + unfolded * (open_chain - native) + random.normal(0, 0.3, (12, len(nm)))
    row = first(Spectra.build(values, Axis(nm, "nm"), meta={"urea": urea}))
    assert [row["dg_low"], row["dg_high"]] == pytest.approx([21, 21], abs=0.4)
