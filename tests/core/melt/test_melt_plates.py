"""What `melt_fit` decides for a plate as a whole, on simulated plates."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import find_peaks as scipy_peaks
from scipy.signal import savgol_filter

from foldlight_core.melt.peaks import derivative, find_peaks
from foldlight_core.spec import analyse
from tests.support.melts import CELSIUS, dye, fit, melt, noise, noisy, plate, unfolded

T = CELSIUS
TM = np.linspace(45, 70, 12)[:, None]


def steps(*pairs, dh=700):
    return 2 + sum(height * unfolded(T, tm, dh) for tm, height in pairs)


def test_peaks_have_scipys_positions_and_prominences():
    slopes = derivative(T, steps((45, 1), (55, 0.6), (63, 0.8))[None])
    tops, peer = scipy_peaks(slopes[0], prominence=1e-3, wlen=101)
    found = find_peaks(T, slopes, np.array([1e-6]), 7.0, 1.0)
    assert found.position[found.found] == pytest.approx(T[tops], abs=0.25)
    assert found.prominence[found.found] == pytest.approx(peer["prominences"])
    assert found.area[found.found] == pytest.approx([1, 0.6, 0.8], abs=0.1)


def test_a_dye_plate_gives_inflections_whose_intervals_cover_the_truth():
    random, fine = np.random.default_rng(0), np.arange(20, 95, 0.01)
    tm = random.uniform(42, 75, (200, 1))
    truth = pl.Series(fine[np.gradient(dye(tm, fine), axis=1).argmax(axis=1)])
    values = dye(tm) + random.uniform(5, 60, tm.shape) * noise(random, "mixed", T, len(tm))
    result = analyse("melt_fit", plate(values, acquisition={"assay": "dye"}))
    fits = result.tables["fits"]
    assert result.summary["tm_from"] == "inflection"
    assert fits["tm"].equals(fits["inflection"])
    assert ((fits["tm_low"] < truth) & (truth < fits["tm_high"])).mean() > 0.91
    assert (fits["tm_high"] - fits["tm_low"]).median() < 1


def test_a_named_model_gives_the_midpoint_even_of_a_dye():
    result = fit(noisy(dye(TM), 3), model="curved")
    assert result.summary["tm_from"] == "midpoint"
    assert result.tables["fits"]["tm"].equals(result.tables["fits"]["midpoint"])


def test_a_lopsided_melt_is_measured_by_its_inflection():
    values = 2 + np.minimum(np.exp((T - TM) / 5), 1.2) + 1e-3 * T
    result = fit(noisy(savgol_filter(values, 9, 1), 5e-4))
    assert result.summary["tm_from"] == "inflection"
    assert np.diff(result.tables["fits"]["tm"]) == pytest.approx(np.diff(TM[:, 0]), abs=0.2)


def test_the_decay_of_a_dye_is_no_melt_even_where_most_wells_only_fall():
    falling = 5000 - 900 * unfolded(T, TM, 300) - 10 * T
    result = fit(noisy(np.vstack([dye(TM[:6]), falling]), 3))
    assert result.tables["fits"]["tm"].is_not_null().to_list() == [True] * 6 + [False] * 12


@pytest.mark.parametrize(("direction", "tm"), [("auto", 50), ("up", 50), ("down", 72)])
def test_direction_overrides_the_vote(direction, tm):
    fits = fit(noisy(steps((50, 1), (72, -0.5))), direction=direction, max_transitions=1)
    assert fits.tables["fits"]["tm"][0] == pytest.approx(tm, abs=0.5)


@pytest.mark.parametrize(("dh", "direction"), [(2000, "auto"), (400, "down")])
def test_a_dye_that_falls_is_a_melt_if_it_is_as_sharp_as_dna_or_is_said_to_be(dh, direction):
    spectra = plate(noisy(9 - 0.05 * T - 4 * unfolded(T, 76, dh)), acquisition={"assay": "dye"})
    result = analyse("melt_fit", spectra, params={"direction": direction})
    assert result.tables["fits"]["tm"][0] == pytest.approx(76, abs=0.3)
    assert "only a fall" in result.notes[0]
    assert analyse("melt_fit", spectra).summary["n_with_tm"] == (direction == "auto")


@pytest.mark.parametrize("most", [None, 1])
def test_the_main_transition_does_not_flip_between_neighbours(most):
    values = [steps((51, 1 + lean), (61, 1 - lean)) for lean in np.linspace(-0.3, 0.3, 8)]
    assert np.ptp(fit(noisy(values), max_transitions=most).tables["fits"]["tm"].to_numpy()) < 0.5


def test_a_shoulder_that_the_plate_shares_is_a_transition():
    t, lean = np.arange(25.0, 95), np.linspace(-0.15, 0.15, 24)[:, None]
    values = 1 + (1 + lean) * unfolded(t, 51, 400) + (1 - lean) * unfolded(t, 61, 400)
    result = fit(noisy(values, 0.002), t)
    assert np.ptp(result.tables["fits"]["tm"].to_numpy()) < 3
    assert result.tables["fits"]["n_transitions"].to_list() == [2] * 24


def test_transitions_keep_their_index_and_are_compared_like_with_like():
    wells = {
        "apo": steps((51, 1), (63, 0.7)),
        "first": steps((54, 1), (63, 0.7)),
        "both": steps((62, 1), (74, 0.7)),
        "second": steps((51, 0.8), (67, 1)),
        "only second": steps((63, 0.7)),
    }
    result = fit(noisy([*wells.values()], 0.002), meta={"sample": [*wells]}, reference="apo")
    fits, found = result.tables["fits"], result.tables["transitions"]
    assert found["index"].to_list() == [1, 2] * 4 + [2]
    assert found["delta_tm"].to_list() == pytest.approx([0, 0, 3, 0, 11, 11, 0, 4, 0], abs=0.2)
    main = found.filter("main")["index"][0]
    assert fits["delta_tm"][:4].equals(found.filter(index=main)["delta_tm"][:4])
    assert (fits["delta_tm"][4] is None) == (main == 1) == ("other_transition" in fits["flags"][4])


@pytest.mark.parametrize("step", [0.1, 0.5, 1])
def test_two_transitions_five_degrees_apart_are_told_apart(step):
    t = np.arange(20, 95, step)
    values = 2 + unfolded(t, 60, 900) + 0.8 * unfolded(t, 65, 900)
    found = fit(noisy(values, 0.002), t).tables["transitions"]
    assert found["tm"].to_list() == pytest.approx([60, 65], abs=0.3)


@pytest.mark.parametrize("points", [76, 151, 1200])
@pytest.mark.parametrize("level", [0, 300])
def test_a_random_walk_gets_no_unflagged_tm(points, level):
    walks = level + np.random.default_rng(points).normal(size=(100, points)).cumsum(axis=1)
    fits = fit(walks, np.linspace(20, 95, points)).tables["fits"]
    assert fits["reason"].null_count() == 0


@pytest.mark.parametrize(
    ("t", "dh", "sd"),
    [(np.arange(46, 72, 0.2), 500, 0.005), (np.linspace(20, 90, 15), 300, 0.01), (T, 130, 0.02)],
    ids=["short", "coarse", "broad and noisy"],
)
def test_melts_that_leave_no_quiet_baseline_are_found(t, dh, sd):
    tm = np.linspace(55, 62, 12)
    fits = fit(noisy(melt(t, tm[:, None], dh), sd), t).tables["fits"]
    assert fits["tm"].to_numpy() == pytest.approx(tm, abs=2)


def test_a_clipped_curve_is_flagged_though_its_instrument_smoothed_it():
    t = np.arange(25.0, 95)
    values = savgol_filter(np.minimum(noisy(dye(TM, t), 10), 6500), 5, 2).round(1)
    assert all("saturated" in each for each in fit(values, t).tables["fits"]["flags"])


def test_plates_that_end_at_different_temperatures_are_measured_as_if_apart():
    values = noisy(dye(TM), 3)
    together = np.vstack([values, np.where(T <= 66, values, np.nan)])
    fits = fit(together).tables["fits"]
    early = TM[:, 0] < 59
    tm = fits["tm"].to_numpy().reshape(2, -1)
    assert tm[1, early] == pytest.approx(tm[0, early], abs=0.05)
    assert (fits["tm"][-1], fits["flags"][-1].to_list()) == (None, ["near_edge"])


def test_a_refolding_ramp_gives_reversibility_whatever_its_hysteresis():
    share = np.array([[1], [0.6], [0]])
    heating = np.tile(steps((60, 0.3)), (3, 1))
    cooling = steps((50, 0.3 * share)) + 0.3 * (1 - share)
    spectra = plate(
        noisy(heating, 1e-3), channel="ratio", channels={"ratio refolding": noisy(cooling, 1e-3)}
    )
    fits = analyse("melt_fit", spectra).tables["fits"]
    assert fits["reversibility"].to_list() == pytest.approx([1, 0.6, 0], abs=0.02)
    assert fits["tm"].to_list() == pytest.approx([60] * 3, abs=0.1)
    assert fit(noisy(heating)).tables["fits"]["reversibility"].count() == 0


@pytest.mark.parametrize("step", [0.1, -0.1])
def test_a_small_step_on_a_steep_decay_is_found(step):
    fading = np.exp(-0.015 * (T - 20))
    values = noisy(np.vstack([fading * (1 + step * unfolded(T, TM, 450)), fading]), 0.0007)
    tm = fit(values).tables["fits"]["tm"]
    assert tm[:-1].to_list() == pytest.approx(TM[:, 0], abs=0.5)
    assert tm[-1] is None


def test_an_antibodys_low_transitions_are_told_from_its_high_one():
    domains = [(62, 0.5, 500), (71, 1.0, 800), (80, 0.4, 600)]
    curve = 2 + sum(height * unfolded(T, tm, dh) for tm, height, dh in domains)
    transitions = fit(noisy(np.tile(curve, (4, 1)), 0.001)).tables["transitions"]
    assert transitions["index"].to_list() == [1, 2, 3] * 4
    assert transitions["tm"].to_list() == pytest.approx([62, 71, 80] * 4, abs=0.3)


def test_like_steps_both_ways_are_weak_unless_the_plate_has_a_direction():
    values = noisy(np.array([steps((45, 1), (65, -0.9)), steps((45, 0.9), (65, -1))]), 0.002)
    curves = plate(values, channel="350nm")
    undecided, rising = (
        analyse("melt_fit", curves, params={"direction": way}).tables["fits"]
        for way in ("auto", "up")
    )
    assert undecided["flags"].to_list() == [["weak"]] * 2
    assert rising["flags"].to_list() == [[]] * 2
    assert rising["tm"].to_list() == pytest.approx([45, 45], abs=0.5)
