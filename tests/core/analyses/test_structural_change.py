from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import wasserstein_distance

from foldlight_core import Axis, Spectra
from foldlight_core.base.errors import InputError
from foldlight_core.simulate.series import simulate_series
from foldlight_core.spec import analyse
from tests.support.exploration import band, on_axis

AT = np.arange(20.0, 86, 4)
MELTS = 0.1 * (AT - 20) / 64 + 0.8 * expit((AT - 55) / 2)
DRIFTS = 0.4 * ((AT - 20) / 64) ** 2


def change(spectra, *others, **params):
    return analyse(
        "structural_change",
        spectra,
        datasets={str(index): other for index, other in enumerate(others)},
        extra_inputs=[{"dataset": str(index)} for index in range(len(others))],
        params={"embed": False, **params},
    )


def test_two_techniques_match_a_computation_by_scipy():
    first = simulate_series(AT, [MELTS, DRIFTS])
    finer = np.arange(20.0, 86, 2)
    second = simulate_series(finer, [finer / 200, finer / 100], n_points=30)
    second = replace(second, values=second.values - 0.3, technique="cd")
    shuffled = second.take(np.random.default_rng(0).permutation(second.n_spectra))
    result = change(first, shuffled, series="series", reference="s1")

    paired = second.where({"temperature": AT.tolist()}).values
    vectors = np.hstack([first.values, paired]).reshape(2, len(AT), -1)
    places = np.arange(230)
    lifted = [series - 2 * series.min() for series in vectors]
    expected = [wasserstein_distance(places, places, s[0], row) for s in lifted for row in s]
    distances = result.tables["distances"]
    np.testing.assert_allclose(distances["wasserstein"], expected, atol=1e-9)
    np.testing.assert_allclose(distances["normalized"], np.divide(expected, expected[-1]))
    for column, metric in [("euclidean",) * 2, ("manhattan", "cityblock"), ("cosine",) * 2]:
        others = np.concatenate([cdist(series[:1], series, metric)[0] for series in vectors])
        np.testing.assert_allclose(distances[column], others, atol=1e-9)

    share = (lifted[0][:, :200].sum(axis=1) / lifted[0].sum(axis=1)).mean()
    assert result.tables["techniques"]["weight_share"][0] == pytest.approx(share)
    alone = result.tables["technique_distances"].filter(technique="ftir")
    assert alone["wasserstein"].equals(
        change(first, series="series").tables["distances"]["wasserstein"]
    )
    assert any("32 conditions" in note and "ftir lacks" in note for note in result.notes)


def test_one_technique_and_one_series_need_no_parameters():
    result = analyse("structural_change", simulate_series(AT, MELTS))
    (row,) = result.tables["transitions"].to_dicts()
    assert row["transition_low"] < 55 < row["transition_high"]
    assert row["transition"] == pytest.approx(55, abs=0.5)
    assert result.tables["distances"]["normalized"][-1] == 1
    embedding = result.tables["embedding"]
    cold, hot = (embedding.filter(side)["cluster"] for side in (AT < 50, AT > 60))
    assert set(cold).isdisjoint(hot)
    assert result.summary["perplexity"] == 5
    assert (
        analyse("structural_change", simulate_series(AT, MELTS))
        .tables["embedding"]
        .equals(embedding)
    )


def test_the_default_reference_is_the_series_that_changes_most():
    result = change(simulate_series(AT, [DRIFTS, MELTS]), series="series")
    assert result.summary["reference"] == "s1"
    assert result.tables["transitions"]["transition"].is_null().to_list() == [True, False]


def test_replicates_are_averaged():
    spectra = simulate_series(np.repeat(AT, 3), np.repeat(MELTS, 3))
    means = replace(simulate_series(AT, MELTS), values=spectra.values.reshape(-1, 3, 200).mean(1))
    result = change(spectra)
    expected = change(means).tables["distances"]["wasserstein"]
    np.testing.assert_allclose(result.tables["distances"]["wasserstein"], expected)
    assert any("averaged" in note for note in result.notes)


def test_a_titration_may_start_from_its_highest_ph():
    ph = np.linspace(2, 8, 19)
    result = change(simulate_series(ph, expit((4 - ph) * 4), over="pH"), over="ph", start="highest")
    assert result.tables["distances"]["normalized"][[0, -1]].to_list() == [1, 0]
    assert result.tables["transitions"]["transition"][0] == pytest.approx(4, abs=0.05)


def test_conditions_that_differ_slightly_meet_by_rounding():
    first, second = simulate_series(AT + 0.03, MELTS), simulate_series(AT - 0.02, MELTS)
    with pytest.raises(InputError, match="round_to"):
        change(first, second)
    assert change(first, second, round_to=1).tables["distances"]["at"].to_list() == AT.tolist()


def test_numbered_series_join_whatever_their_type():
    spectra = simulate_series(AT, [MELTS, DRIFTS])
    lots = pl.Series("series", np.repeat([7, 10], len(AT)))
    whole, decimal = (
        replace(spectra, meta=spectra.meta.with_columns(lots.cast(kind))) for kind in (int, float)
    )
    result = change(decimal, whole, series="series", reference=10)
    assert result.tables["transitions"]["series"].to_list() == ["7", "10"]
    assert result.summary["reference"] == "10"


def test_few_conditions_give_distances_and_say_what_went_untested():
    result = change(simulate_series([20, 40, 60], [0, 0.1, 1]), embed=True)
    assert result.tables["distances"].height == 3
    assert "too few conditions" in result.verdict
    assert result.summary["clusters"] is None


def test_spectra_that_only_grow_have_not_moved():
    spectra = simulate_series(AT, 0 * AT, noise=0)
    result = change(replace(spectra, values=spectra.values * AT[:, None]), embed=True)
    assert not result.tables["distances"]["wasserstein"].to_numpy().any()
    assert result.tables["distances"]["normalized"].is_null().all()
    assert result.tables["transitions"]["transition"][0] is None


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"over": "time"}, "No column 'time'"),
        ({"over": "series"}, "must hold numbers"),
        ({"series": "series", "reference": "s9"}, "No series 's9'"),
        ({"reference": "s0"}, "'series' must name"),
        ({"series": "temperature"}, "two or more values"),
        ({"embed": True, "perplexity": 30}, "less than the 17"),
    ],
)
def test_refusals_name_their_cause(params, message):
    with pytest.raises(InputError, match=message):
        change(simulate_series(AT, MELTS), **params)


def test_a_missing_reading_is_named():
    spectra = simulate_series(AT, MELTS)
    spectra.values[3, 0] = np.nan
    with pytest.raises(InputError, match=r"row 3\) has no reading at 1500"):
        change(spectra)


def test_a_step_in_intensity_alone_is_named_in_the_verdict():
    at = np.arange(20.0, 91, 5)
    quenched = np.outer(1 - 0.5 / (1 + np.exp((55 - at) / 2)), band(1400))
    spectra = on_axis(quenched, meta={"temperature": at})
    result = analyse("structural_change", spectra, params={"embed": False})
    assert result.tables["transitions"]["transition"].to_list() == [None]
    assert "intensity" in result.verdict
    assert "55.0 °C" in result.verdict


@pytest.mark.parametrize("seed", range(3))
def test_a_saturated_stretch_does_not_set_the_transition(seed):
    at = np.arange(20.0, 90, 2)
    spectra = simulate_series(at, 1 / (1 + np.exp((55 - at) / 2)), seed=seed)
    spectra.values[:, :15] += np.random.default_rng(seed).normal(0, 3, (len(at), 15))
    result = analyse("structural_change", spectra, params={"over": "temperature", "embed": False})
    assert result.tables["transitions"]["transition"][0] == pytest.approx(55, abs=1)
    assert "15 points from 1500" in result.notes[0]


def test_saturation_in_one_series_and_only_when_hot_is_left_out():
    at = np.arange(20.0, 90, 2)
    spectra = simulate_series(at, [expit((at - 55) / 2)] * 3)
    spectra.values[25:35, :3] += np.random.default_rng(0).normal(0, 30, (10, 3))
    found = change(spectra, series="series").tables["transitions"]
    assert found["transition"].to_list() == pytest.approx([55] * 3, abs=0.5)
    assert found["second_transition"].is_null().all()


@pytest.mark.parametrize("count", [6, 8, 12, 30])
@pytest.mark.parametrize("kind", ["derivative", "uneven brightness"])
def test_bands_that_change_fast_are_not_taken_for_noise(kind, count):
    random, at = np.random.default_rng(0), np.linspace(20, 90, count)
    unfolded = expit((at[:, None] - 55) / 5)
    values = (1 - unfolded) * band(1400) + unfolded * band(1430)
    if kind == "derivative":
        values = 100 * np.gradient(np.gradient(values, axis=1), axis=1)
    else:
        values *= random.lognormal(0, 0.3, (count, 1))
    spectra = on_axis(values + random.normal(0, 1e-4, values.shape), meta={"temperature": at})
    assert change(spectra).summary["points"] == spectra.n_points


def test_a_change_that_is_only_noise_is_given_no_share():
    still = change(simulate_series(AT, [0 * AT, 0 * AT]), series="series").verdict
    assert still.count("ends where it started") == 2
    assert "reference" not in still
    moving = change(simulate_series(AT, [MELTS, DRIFTS]), series="series").verdict
    assert moving.count("of the reference's change") == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_band_of_counted_photons_beside_a_dark_stretch_is_not_taken_for_saturation(seed):
    nm, at = np.arange(300.0, 700), np.linspace(20, 90, 36)
    native, unfolded = np.exp(-(((nm - [[330], [350]]) / 20) ** 2))
    clean = native + np.outer(expit((at - 55) / 2.5), unfolded - native)
    counts = np.random.default_rng(seed).poisson(200 * clean + 0.03)
    result = change(Spectra.build(counts, Axis(nm, "nm"), meta={"temperature": at}))
    assert result.tables["transitions"]["transition"][0] == pytest.approx(55, abs=1)
