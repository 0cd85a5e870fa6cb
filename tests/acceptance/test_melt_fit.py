"""`melt_fit` through HTTP, with defaults: real plates, then simulated ones of known truth."""

import itertools

import numpy as np
import polars as pl
import pytest

from tests.support.melts import DENSITIES, NOISES, plate, varied_blanks, varied_melts
from tests.support.real_melts import CONDITION, hard_figures, screen_figures, table

PLATES = list(enumerate(itertools.product(DENSITIES, NOISES)))


@pytest.fixture
def melts(shared_data):
    return shared_data / "melt"


def test_the_96_well_plate_agrees_with_its_reference(api, melts):
    dataset = api.upload(melts / "moltenprot-demo/Ratio96.csv")["id"]
    reference = pl.read_csv(melts / "moltenprot-demo/reference.csv")
    fits = table(api.run("melt_fit", dataset, params={"model": "two_state"}))
    assert fits["sample"].to_list() == reference["well"].to_list()
    difference = (fits["tm"] - reference["moltenprot_tm_C"]).abs()
    assert difference.count() == 96
    assert (difference < 1).sum() >= 92
    assert difference.median() <= 0.35
    auto = table(api.run("melt_fit", dataset))
    assert auto["tm"].count() == 96
    assert (auto["tm"] - auto["inflection"]).abs().median() < 0.6


def test_dfrb1_matches_the_vendor_and_q67c_has_a_second_transition(api, melts):
    folder = melts / "prometheus-dfrb1"
    result = api.run("melt_fit", api.upload(*folder.glob("*.xlsx"))["id"])
    vendor = pl.read_csv(folder / "reference.csv")
    first = vendor["vendor_inflection1_C"].to_list()
    assert table(result)["inflection"].to_list() == pytest.approx(first, abs=0.75)
    second = table(result, "transitions").filter(pl.col("row") < 6, main=False)
    assert second["row"].to_list() == [3, 4, 5]
    expected = vendor["vendor_inflection2_C"][3:6].to_list()
    assert second["inflection"].to_list() == pytest.approx(expected, abs=1.5)


def test_dfrb1_at_350_nm_agrees_with_its_ratio(api, melts):
    folder = melts / "prometheus-dfrb1"
    fits = table(api.run("melt_fit", api.upload(*folder.glob("*.xlsx"), channel="350nm")["id"]))
    vendor = pl.read_csv(folder / "reference.csv")["vendor_inflection1_C"]
    assert fits["tm"].to_list() == pytest.approx(vendor.to_list(), abs=2.2)


def test_every_ntf2_well_has_a_tm(api, melts):
    result = api.run("melt_fit", api.upload(melts / "prometheus-ntf2/titrations.csv")["id"])
    assert result["summary"]["n_with_tm"] == 72


def test_a_row_of_a_poor_dye_plate_in_a_plain_table_has_no_unflagged_tm_on_a_fall(api, melts):
    raw = np.genfromtxt(melts / "dsf-csiro-screens/ds2.txt", delimiter="\t", skip_header=1)
    t, *curves = raw[:, ~np.isnan(raw).all(axis=0)].T
    for row in np.split(np.array(curves), 8):
        for tm, reason, curve in zip(*fitted(api, t, row)["tm", "reason"], row, strict=True):
            assert reason or np.interp(tm + 1, t, curve) > np.interp(tm - 1, t, curve)


@pytest.mark.parametrize("alone", [False, True])
def test_acbp_at_330_nm_matches_the_vendor(api, melts, alone):
    folder = melts / "prometheus-acbp"
    dataset = api.upload(*folder.glob("*.xlsx"), channel="330nm")["id"]
    vendor = pl.read_csv(folder / "reference.csv")[8:]
    where = {"sample": vendor["sample"].to_list()} if alone else {}
    fits = table(api.run("melt_fit", dataset, where=where))
    expected = vendor["vendor_330nm_inflection1_C"].to_list()
    assert fits["inflection"][-8:].to_list() == pytest.approx(expected, abs=0.75)
    assert fits["tm"][-8:].to_list() == pytest.approx(expected, abs=2)
    assert alone or fits["tm"][:6].count() == 0


def test_the_csiro_plate_has_clean_blanks_and_close_replicates(api, melts):
    folder = melts / "dsf-meltdown-buffers"
    dataset = api.upload(
        folder / "Sample DSF Results.txt", sheet=folder / "Sample Contents Map.txt"
    )
    result = api.run("melt_fit", dataset["id"], params={"group": CONDITION})
    assert result["summary"]["most_stable"] == "ADA, 50mM NaCl"
    assert result["summary"]["tm_from"] == "inflection"
    fits = table(result)
    blanks = pl.col("sample").str.contains("^[AH]1[012]$")
    assert fits.filter(blanks)["flags"].to_list() == [["no_transition"]] * 6
    assert fits.filter(blanks)["tm"].count() == 0
    assert fits["inflection"][:3].to_list() == pytest.approx([71] * 3, abs=1)
    samples = fits.filter(~blanks, ~pl.col("sample").str.contains("^[AH][123]$"))
    assert samples["tm"].count() == 84
    assert np.sqrt(samples.group_by("group").agg(pl.col("tm").var())["tm"].mean()) <= 0.7


def test_the_five_screens_have_close_triplicates_and_no_false_melts(api, melts):
    """The limits are 0.05 °C above the scatter of the derivative peaks in the plates' own notes."""
    limits = {"ds4": 0.15, "dhdps": 0.26, "mnk2": 0.6, "mnk1": 0.86, "ds2": 2.69}
    found = {name: screen_figures(api, melts, name) for name in limits}
    for name, figures in found.items():
        assert figures["median_sd"] <= limits[name]
        assert figures["on_a_fall"] == 0
        assert figures["lysozyme"] == (None if name == "mnk2" else pytest.approx(70.3, abs=1))
    assert sum(figures["blanks_unflagged"] for figures in found.values()) <= 1


def test_hard_dye_curves_get_a_tm_near_their_reference(api, melts):
    for half in hard_figures(api, melts):
        assert half["with_tm"] >= 0.96
        assert half["near"] >= 0.84
        assert half["clipped_flagged"] >= 0.9


def test_shallow_melts_match_the_vendor(api, melts):
    fits = table(api.run("melt_fit", api.upload(melts / "prometheus-ntf2/shallow.csv")["id"]))
    assert fits["tm"].to_list() == pytest.approx([43.9, 44.3], abs=1)


def test_a_panta_run_says_which_protein_refolds(api, melts):
    fits = table(api.run("melt_fit", api.upload(*melts.glob("panta-denaturant/*.xlsx"))["id"]))
    assert len(fits) == 36
    # With no denaturant, the cooling ratio of P006 retraces its melt, and that of P001 stays high.
    assert fits["reversibility"][18] > 0.75
    assert fits["reversibility"][0] < 0.1


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("pH-noMg", 67.4, 67.7),
        ("pH-Mg", 83.5, 84.6),
        ("salt-noMg", 66.1, 66.2),
        ("salt-Mg", 83.7, 83.8),
    ],
)
def test_glucose_isomerase_in_water(api, melts, name, low, high):
    path = melts / f"dsf-glucose-isomerase/glucoseisomerase-{name}.csv"
    fits = table(api.run("melt_fit", api.upload(path, channel="Filter B", x_offset=23)["id"]))
    water = [0, *range(60, 72)] if name.startswith("pH") else [0, 1, 2]
    assert fits["inflection"][water].is_between(low - 1, high + 1).sum() == len(water)


@pytest.mark.parametrize(
    ("path", "other_signal"),
    [
        ("chirascan-cd-melt/sample_1.csv", 222),
        ("moltenprot-demo/CD_spectrum.csv", 222),
        ("moltenprot-demo/FL_spectrum.csv", "barycentric"),
    ],
)
def test_spectral_series_fit_as_they_are(api, melts, path, other_signal):
    dataset = api.upload(melts / path)["id"]
    tm = table(api.run("melt_fit", dataset))["tm"].item()
    for signal in other_signal, "global":
        other = table(api.run("melt_fit", dataset, params={"signal": signal}))
        assert other["tm"].item() == pytest.approx(tm, abs=2)
    assert not path.startswith("chirascan") or 43 < tm < 47


def fitted(api, t, values):
    return table(api.run("melt_fit", api.upload_spectra(plate(values, t))["id"]))


def test_intervals_cover_the_truth_of_2000_simulated_curves(api):
    covered = []
    for seed, (points, kind) in PLATES:
        t, values, truth = varied_melts(seed, points, kind, 100, curved=(seed + seed // 4) % 2)
        fits = fitted(api, t, values)
        covered.extend(
            (
                (fits["tm_low"] <= pl.Series(truth)) & (fits["tm_high"] >= pl.Series(truth))
            ).fill_null(False)
        )
    assert len(covered) == 2000
    assert 0.91 <= np.mean(covered) <= 0.98


def test_1000_simulated_curves_with_no_transition_rarely_get_a_tm(api):
    counts = [
        fitted(api, *varied_blanks(seed, points, kind, 50))["tm"].count()
        for seed, (points, kind) in PLATES
    ]
    assert sum(counts) <= 10
