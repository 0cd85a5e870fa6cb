from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import curve_fit

from foldlight_core import Axis, Spectra, analyse
from foldlight_core.base.errors import InputError
from foldlight_core.simulate.amide import CENTRES, simulate_amide

X = np.arange(900.0, 1100.0, 0.5)


def run(spectra, **params):
    return analyse("band_fit", spectra, params=params)


def lorentzians(x, *p):
    bands = np.reshape(p[2:], (-1, 3))
    return p[0] + p[1] * x + sum(h / (1 + (2 * (x - c) / w) ** 2) for c, w, h in bands)


def raman(sign=1, **details):
    y = lorentzians(X, 5, 0.01, 940, 30, 20, 1003, 6, 100, 1032, 10, 35)
    y += np.random.default_rng(0).normal(0, 0.3, len(X))
    return Spectra.build(sign * y, Axis(X, "cm-1"), **{"technique": "raman"} | details)


def test_bands_are_found_and_are_those_that_scipy_fits():
    spectra = raman()
    peer, _ = curve_fit(
        lorentzians, X, spectra.values[0], [5, 0, 940, 25, 20, 1003, 5, 90, 1032, 9, 30]
    )
    bands, peer = run(spectra, shape="lorentzian").tables["bands"], peer[2:].reshape(-1, 3)
    assert bands.select("center", "width", "height").to_numpy() == pytest.approx(peer, rel=0.01)
    assert bands["area"].to_numpy() == pytest.approx(np.pi / 2 * peer[:, 1] * peer[:, 2], rel=0.01)
    assert "Phenylalanine" in bands["assignment"][1]
    assert run(spectra).tables["fits"]["eta"][0] > 0.95


@pytest.mark.parametrize("centers", [None, CENTRES])
@pytest.mark.parametrize(("series", "eta"), [(True, 0.0), (False, 0.0), (False, 0.5)])
def test_amide_shares_are_right_and_only_a_series_shares_its_bands(series, eta, centers):
    spectra = simulate_amide(3, 4, series=series, eta=eta)
    result = run(spectra, centers=centers)
    assert result.summary["shared"] == series
    for name in "helix", "sheet", "turn":
        shares = result.tables["structure"].filter(structure=name)["fraction"].to_numpy()
        assert shares == pytest.approx(spectra.numbers(f"true_{name}"), abs=0.03)


def test_intervals_cover_the_truth():
    spectra = simulate_amide(0, 60, noise=0.003, series=False)
    helix = run(spectra, centers=CENTRES).tables["structure"].filter(structure="helix")
    low, high, truth = helix["fraction_low"], helix["fraction_high"], spectra.meta["true_helix"]
    assert ((low < truth) & (truth < high)).mean() >= 0.88
    assert (high - low).median() < 0.1


def test_a_band_that_is_not_there_has_no_negative_area():
    bands = run(simulate_amide(), centers=[1608, *CENTRES]).tables["bands"]
    assert bands["area"].min() >= 0
    assert bands.filter(band=1)["fraction"].max() < 0.02


def test_gaps_blanks_and_bands_that_point_down():
    spectra = simulate_amide()
    spectra.values[0, 40:45] = np.nan
    spectra.values[1] = np.random.default_rng(0).normal(0, 1e-3, spectra.n_points)
    tables = run(spectra).tables
    assert tables["fits"]["flags"].to_list() == [[], ["no_bands"], [], [], [], []]
    assert tables["structure"]["fraction"][0] == pytest.approx(
        spectra.meta["true_helix"][0], abs=0.01
    )
    up, down = (run(raman(sign, technique=None)).tables["bands"]["area"] for sign in (1, -1))
    assert down.to_list() == pytest.approx((-up).to_list())


@pytest.mark.parametrize(
    ("change", "params", "message"),
    [
        ({"y_unit": "%transmittance"}, {}, "absorbance"),
        ({}, {"centers": [1550]}, "outside the range"),
        ({}, {"centers": [1650, 1650]}, "twice"),
        ({}, {"range": [1650, 1655]}, "at least 12 points"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, params, message):
    with pytest.raises(InputError, match=message):
        run(replace(simulate_amide(), **change), **params)


def test_a_band_that_the_range_cuts_is_flagged():
    assert "cut_off" in run(simulate_amide(), range=[1600, 1648]).tables["fits"]["flags"][0]


def test_one_narrow_band_in_a_long_noisy_range_is_fitted():
    x = np.arange(600.0, 1400)
    noise = np.random.default_rng(0).normal(0, 0.08, (2, len(x)))
    values = noise + np.outer([1, 0], np.exp(-4 * np.log(2) * ((x - 1004) / 8) ** 2))
    tables = analyse("band_fit", Spectra.build(values, Axis(x, "cm-1"))).tables
    assert tables["bands"]["center"].to_list() == pytest.approx([1004], abs=0.5)
    assert tables["fits"]["flags"][1].to_list() == ["no_bands"]


def test_a_band_as_wide_as_three_structures_gives_no_shares():
    x = np.arange(1600.0, 1701)
    bands = np.exp(-4 * np.log(2) * ((x - [[1652], [1628]]) / [[45], [16]]) ** 2)
    values = [1, 0.3] @ bands + np.random.default_rng(0).normal(0, 1e-3, len(x))
    spectrum = Spectra.build(values, Axis(x, "cm-1"), technique="ftir")
    result = run(spectrum)
    assert result.tables["bands"]["width"].to_list() == pytest.approx([16, 45], rel=0.02)
    helix = result.tables["structure"].row(0, named=True)
    assert helix["fraction"] is None
    assert helix["fraction_low"] < 0.4 < 0.85 < helix["fraction_high"]
    assert "do not fix" in result.verdict
    chosen = run(spectrum, centers=[1628, 1652]).tables["structure"]
    assert chosen["fraction"][0] == pytest.approx(45 / (45 + 0.3 * 16), abs=0.01)
