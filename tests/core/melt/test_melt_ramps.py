"""Simulated melts as other instruments and protocols give them."""

import numpy as np
import pytest

from foldlight_core.spec import analyse
from tests.support.melts import CELSIUS, dye, fit, melt, noisy, plate, unfolded

T = CELSIUS
TM = np.linspace(44, 70, 12)[:, None]
UNEVEN = {
    "fine, then coarse": np.r_[np.arange(20, 45, 0.25), np.arange(45, 96, 3)],
    "fine in the middle": np.r_[20:50:5, 50:60:0.1, 60:96:2.5],
    "in clusters": np.add.outer(np.arange(20, 95, 2), [0, 0.03, 0.07]).ravel(),
    "at random": np.sort(np.random.default_rng(0).uniform(20, 95, 50)),
}


def fits(values, t=T, **params):
    return fit(values, t, **params).tables["fits"]


@pytest.mark.parametrize("t", UNEVEN.values(), ids=UNEVEN)
def test_uneven_steps_lose_no_melt(t):
    assert fits(noisy(melt(t, TM), 0.01), t)["tm"].to_numpy() == pytest.approx(TM[:, 0], abs=0.7)
    rises = fits(noisy(dye(TM, t), 10), t, model="dye")
    assert rises["tm"].to_numpy() == pytest.approx(TM[:, 0], abs=1.5)


@pytest.mark.parametrize("points", [10, 12, 15, 20])
def test_a_cd_melt_of_few_noisy_readings_is_found_and_a_blank_is_not(points):
    t = np.linspace(20, 90, points)
    values = np.vstack([-20 + 14 * unfolded(t, TM, 300), -20 + 0.001 * TM * t])
    tm = fits(noisy(values, 0.3), t)["tm"]
    assert tm[:12].to_numpy() == pytest.approx(TM[:, 0], abs=2)
    assert tm[12:].count() == 0


def test_a_signal_that_is_held_between_its_readings_is_not_taken_for_steps():
    t = np.arange(20, 96, 0.25)
    found = fits(noisy(melt(t[::8], TM)).repeat(8, axis=1), t)
    assert found["tm"].to_numpy() == pytest.approx(TM[:, 0], abs=0.3)
    assert found["flags"].to_list() == [[]] * 12


def test_plates_whose_temperatures_interleave_keep_their_intervals():
    t = np.arange(25, 95, 0.25)
    values = noisy(dye(TM, t), 5)
    values[::2, ::2] = values[1::2, 1::2] = np.nan
    found = fits(values, t, model="dye")
    assert (found["tm_high"] - found["tm_low"]).max() < 1


def test_a_ramp_that_ends_in_a_melt_says_so():
    t = np.arange(25, 65, 0.5)
    found = fits(noisy(melt(t, np.linspace(61.5, 67, 12)[:, None], 450)), t)
    assert all("near_edge" in each for each in found["flags"])


def test_a_jump_is_flagged_and_a_very_sharp_melt_is_not():
    values = noisy([2 + 0.3 * (T > 50.2), 2 + 0.3 * unfolded(T, 60, 2000)])
    assert ["jump" in each for each in fits(values)["flags"]] == [True, False]


def test_a_jump_against_a_steep_decay_is_flagged():
    t = np.arange(20, 95, 0.25)
    values = noisy(np.exp(-0.015 * t) * (1 + 0.15 * (t > TM)), 5e-4)
    assert all("jump" in each for each in fits(values, t)["flags"])


def test_a_melt_near_the_end_of_the_ramp_is_no_jump():
    t = np.arange(64.0, 90)
    values = noisy(unfolded(t, np.linspace(84, 84.7, 12)[:, None], 800), 1e-3) + 0.02
    found = fits(values, t, model="dye")
    assert found["tm"].count() == 12
    assert not any("jump" in each for each in found["flags"])


def test_a_melt_and_not_the_larger_loss_of_signal_after_it_gives_tm():
    values = noisy(melt(tm=TM - 5) - 1.8 * unfolded(T, TM + 11, 450))
    found = analyse("melt_fit", plate(values, channel="350nm")).tables["fits"]
    assert found["tm"].to_numpy() == pytest.approx(TM[:, 0] - 5, abs=1)


def test_the_quenching_after_a_melt_that_the_ramp_missed_has_no_tm():
    values = (0.3 + unfolded(T, 19, 300)) * np.exp(-0.02 * (T - 20))
    assert fits(noisy(values, 3e-4))["tm"][0] is None


def test_a_dead_dye_well_alone_is_flagged_until_the_user_says_what_it_is():
    hump = 400 * np.exp(-(((T - 30) / 8) ** 2))
    values = noisy(5000 + hump - 900 * unfolded(T, 45, 200) * np.exp(T / 200), 1)
    assert "dye_fading" in fits(values)["flags"][0]
    assert fits(values, model="dye")["tm"][0] is None
    assert "dye_fading" not in fits(values, direction="down")["flags"][0]


def test_a_sharp_falling_melt_is_not_taken_for_a_dyes_fading():
    values = noisy(2 - irreversible(TM), 5e-4)
    result = fit(values)
    assert result.summary["tm_from"] == "inflection"
    assert result.tables["fits"]["flags"].to_list() == [[]] * 12


def irreversible(tm, width=3):
    return 1 - np.exp(-np.exp((T - tm) / width))


FALLS = {
    "shallow": 1 - 0.0002 * (T - 20) - 0.03 * irreversible(TM),
    "from a rising baseline": 0.9 + 0.0004 * (T - 20) - 0.08 * irreversible(TM),
    "to a rising baseline": 1.2 + unfolded(T, TM, 450) * (0.1 * np.tanh((T - TM) / 25) - 0.3),
    "some of them broad": 2 - irreversible(TM, np.tile([[3], [3], [5.5]], (4, 1))),
}


@pytest.mark.parametrize("values", FALLS.values(), ids=FALLS)
def test_falling_melts_in_a_plain_table_are_not_taken_for_a_dyes(values):
    found = fits(noisy(values, 1e-3 * np.ptp(values)))
    assert found["tm"].to_numpy() == pytest.approx(TM[:, 0], abs=1)
    assert found["flags"].to_list() == [[]] * 12


@pytest.mark.parametrize(("apart", "dh", "share"), [(5, 600, 1), (5, 600, 0.5), (7, 400, 0.5)])
@pytest.mark.parametrize("wells", [1, 6])
def test_transitions_with_no_dip_between_them_are_parted(apart, dh, share, wells):
    t, first = np.arange(25, 100, 0.25), 64 + np.arange(wells)[:, None]
    values = 2 + share * unfolded(t, first, dh) + unfolded(t, first + apart, dh)
    found = fit(noisy(values, 0.003), t).tables["transitions"]
    assert found["tm"].to_numpy() == pytest.approx(np.c_[first, first + apart].ravel(), abs=0.4)
    assert found["index"].to_list() == [1, 2] * wells


@pytest.mark.parametrize("sd", [0.001, 0.005])
def test_one_irreversible_melt_is_not_parted(sd):
    values = noisy(3 - np.exp(-np.exp((T - TM) / np.linspace(2, 6, 12)[:, None])), sd)
    assert fits(values)["n_transitions"].to_list() == [1] * 12
