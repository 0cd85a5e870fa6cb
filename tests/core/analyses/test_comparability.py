from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import pearsonr, wasserstein_distance

from foldlight_core import Artifact, Axis, Spectra, analyse
from foldlight_core.base.errors import InputError
from foldlight_core.simulate.lots import simulate_lots

REFERENCE = {"reference": {"role": ["reference"]}}


def compared(spectra, **params):
    return analyse("comparability", spectra, params=REFERENCE | params)


def verdicts(spectra, **params):
    return compared(spectra, **params).tables["lots"]["verdict"].to_list()


def test_the_measures_equal_their_definitions():
    lots = simulate_lots(converted=[0.2], technique="ftir", replicates=1)
    lots = replace(lots, values=lots.values + 0.2)
    found = compared(lots, normalize=False, baseline=None).tables["lots"].row(0, named=True)
    mean, lot, x = lots.values[:10].mean(axis=0), lots.values[10], lots.axis.values
    assert found["wsd"] == pytest.approx(np.sqrt(np.mean(mean / mean.mean() * (lot - mean) ** 2)))
    assert found["overlap"] == pytest.approx(np.minimum(lot / lot.sum(), mean / mean.sum()).sum())
    assert found["correlation"] == pytest.approx(pearsonr(lot, mean).statistic)
    assert found["wasserstein"] == pytest.approx(wasserstein_distance(x, x, lot, mean))


@pytest.mark.parametrize("technique", ["cd", "ftir"])
def test_like_lots_pass_and_a_twentieth_of_the_helix_is_missed(technique):
    studies = (simulate_lots(seed, [0] * 8 + [0.05] * 8, technique) for seed in range(100, 120))
    different = np.array([verdicts(study) for study in studies]) == "different"
    assert different[:, :8].mean() <= 0.05
    assert different[:, 8:].mean() >= 0.9


def test_the_regions_are_the_bands_that_changed():
    regions = compared(simulate_lots(converted=[0.1], technique="ftir")).tables["regions"]
    assert regions.filter(pl.col("low") < 1630, pl.col("high") > 1630)["direction"][0] == "higher"
    assert "Amide I, β-sheet" in regions["assignment"]


def test_concentration_counts_only_when_asked_and_a_sign_always():
    lots = simulate_lots(converted=[0, 0, 0], replicates=1)
    lots.values[10:] *= np.array([[1.5], [-1], [0]])
    assert verdicts(lots) == ["comparable", "different", "different"]
    assert "'L11'" in compared(lots).notes[0]
    assert verdicts(lots, normalize=False)[0] == "different"


def test_a_lot_with_one_spectrum_is_allowed_its_noise():
    lots = simulate_lots(converted=[0] * 60, replicates=6)
    single = np.r_[:60, 60 : len(lots) : 6]
    assert verdicts(lots[single]).count("different") <= 3


def test_a_melt_that_shifts_by_the_smallest_stated_is_seen():
    random, at = np.random.default_rng(0), np.arange(25, 95, 0.5)

    def melts(shift):
        tm = 62 + np.r_[np.zeros(10), np.full(40, shift)] + random.normal(0, 0.1, 50)
        values = 0.8 + 0.2 / (1 + np.exp((tm[:, None] - at) / 2))
        values += random.normal(0, 0.001, values.shape)
        values[::2, -1] = np.nan
        meta = {"role": ["reference"] * 10 + ["new"] * 40}
        return Spectra.build(values, Axis(at, "C"), meta=meta)

    smallest = compared(melts(0)).summary["smallest_shift"]
    assert 0.2 < smallest < 1
    assert verdicts(melts(smallest)).count("different") >= 34


@pytest.mark.parametrize("references", [1, 2, 4])
def test_too_few_lots_are_inconclusive(references):
    lots = simulate_lots(references=references)
    result = compared(lots)
    assert set(result.tables["lots"]["verdict"]) == {"inconclusive"}
    assert result.summary["smallest_change"] is None
    assert "5 reference lots" in result.model.predict(lots[-1]).rows[0]["outside"][0]


def test_the_model_judges_new_lots_as_the_job_does():
    lots = simulate_lots()
    model = Artifact.load(compared(lots.where({"role": ["reference"]})).model.to_json())
    answers = model.predict(lots.where({"role": ["new"]})).rows[::3]
    expected = compared(lots).tables["lots"]
    assert [each["verdict"] for each in answers] == expected["verdict"].to_list()
    np.testing.assert_allclose([each["wsd_limit"] for each in answers], expected["wsd_limit"])


def test_a_lot_cannot_be_half_a_reference():
    with pytest.raises(InputError, match="some spectra of the lot 'L10'"):
        compared(simulate_lots(), reference={"row": {"max": 28}})


def test_a_blank_among_the_reference_lots_passes_no_lot():
    lots = simulate_lots(converted=[0, 0.15], replicates=1)
    lots.values[3] = np.random.default_rng(0).normal(0, lots.values.std() / 100, lots.n_points)
    result = compared(lots)
    assert "comparable" not in result.tables["lots"]["verdict"]
    assert "'L04' is unlike the others" in result.verdict


def test_a_small_new_change_is_seen_beside_a_larger_usual_one():
    random, x = np.random.default_rng(0), np.arange(1500.0, 1750, 2)
    protein, water, sheet = np.exp(-(((x - [[1655], [1600], [1625]]) / [[20], [60], [10]]) ** 2))
    found = []
    for _ in range(10):
        values = protein + random.normal(0, 0.03, (50, 1)) * water
        values += random.normal(0, 0.002, values.shape)
        values[30:] += 0.015 * sheet
        meta = {"role": ["reference"] * 10 + ["new"] * 40}
        found.append(verdicts(Spectra.build(values, Axis(x, "cm-1"), meta=meta)))
    different = np.array(found) == "different"
    assert different[:, :20].mean() <= 0.08
    assert different[:, 20:].mean() >= 0.9


def test_one_short_scan_cannot_hide_where_another_lot_differs():
    lots = simulate_lots()
    values = lots.values.copy()
    values[0, : lots.n_points // 3] = np.nan
    with pytest.raises(InputError, match=r"row 0\) covers less than the others"):
        compared(replace(lots, values=values))


def test_two_odd_reference_lots_do_not_hide_each_other():
    lots = simulate_lots()
    values = lots.values.copy()
    values[:6] += 0.3 * values[:6, ::-1]
    result = compared(replace(lots, values=values))
    assert "comparable" not in result.tables["lots"]["verdict"]
    assert all(repr(lots.column("lot")[row]) in result.verdict for row in (0, 3))
