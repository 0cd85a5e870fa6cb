import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from foldlight_core.numerics.transition import find_transitions

DRIFTS = {
    "none": lambda u: 0 * u,
    "straight": lambda u: u,
    "square": lambda u: u**2,
    "root": np.sqrt,
    "saturating": lambda u: 1 - np.exp(-6 * u),
    "runaway": lambda u: np.exp(5 * (u - 1)),
    "kink": lambda u: np.maximum(u - 0.5, 0) * 2,
    "arch": lambda u: np.sin(np.pi * u),
    "pause": lambda u: 4 * (u - 0.5) ** 3,
}


def conditions(rng, n, even):
    gaps = np.ones(n - 1) if even else rng.uniform(0.3, 2, n - 1)
    return np.r_[0, gaps.cumsum()] / gaps.sum()


@pytest.mark.parametrize("drift", DRIFTS)
def test_a_drift_is_rarely_a_transition(drift):
    rng = np.random.default_rng(1)
    alarms = 0
    for trial in range(100):
        u = conditions(rng, rng.choice([6, 8, 12, 17, 35]), trial % 2)
        curve = DRIFTS[drift](u) + rng.normal(0, rng.choice([1e-6, 0.005, 0.03]), len(u))
        alarms += bool(find_transitions(u, curve, 0.15))
    assert alarms <= 5


@pytest.mark.parametrize("n", [10, 17, 60])
def test_a_clear_step_is_located_within_one_spacing(n):
    rng = np.random.default_rng(2)
    located = covered = 0
    for trial in range(100):
        u, truth = conditions(rng, n, trial % 2), rng.uniform(0.3, 0.7)
        drift = DRIFTS[rng.choice(["none", "straight", "square"])](u)
        step = expit((u - truth) / rng.uniform(0.002, 0.04))
        for found in find_transitions(u, drift + step + rng.normal(0, 0.015, n), 0.15)[:1]:
            located += abs(found.midpoint - truth) <= 1 / (n - 1)
            covered += found.low <= truth <= found.high
    assert located >= 95
    assert covered >= 85


@given(start=st.floats(-1e3, 1e3), reach=st.floats(1e-3, 1e4), scale=st.sampled_from([-1e-9, 1e7]))
def test_units_do_not_matter(start, reach, scale):
    u = np.linspace(0, 1, 25)
    curve = scale * (0.3 * u + expit((u - 0.4) / 0.03))
    (found,) = find_transitions(start + reach * u, curve, 0.15)
    assert (found.midpoint - start) / reach == pytest.approx(0.4, abs=0.002)
    assert found.height / scale == pytest.approx(1, abs=0.02)
    assert found.width / reach == pytest.approx(0.03 * np.log(81), rel=0.05)


def test_a_step_between_two_conditions_may_be_anywhere_between_them():
    at = np.arange(10.0)
    (found,) = find_transitions(at, (at > 3).astype(float), 0.15)
    assert (found.low, found.midpoint, found.high) == pytest.approx((3, 3.5, 4))


def test_a_step_among_doubling_times():
    at = np.r_[0, 2.0 ** np.arange(11)]
    noise = np.random.default_rng(0).normal(0, 0.01, len(at))
    (found,) = find_transitions(at, expit((at - 12) / 1.5) + at / 3000 + noise, 0.15)
    assert 8 < found.midpoint < 16


def test_two_steps_come_taller_first():
    u = np.linspace(0, 1, 30)
    curve = 0.6 * expit((u - 0.3) / 0.02) + expit((u - 0.7) / 0.02)
    found = find_transitions(u, curve + np.random.default_rng(0).normal(0, 0.01, 30), 0.15)
    assert [each.midpoint for each in found] == pytest.approx([0.7, 0.3], abs=0.01)


@pytest.mark.parametrize("stray", range(15))
def test_one_stray_point_is_no_transition(stray):
    u = np.linspace(0, 1, 15)
    curve = u + np.random.default_rng(stray).normal(0, 0.005, 15)
    curve[stray] += 1
    assert not find_transitions(u, curve, 0.15)


def test_a_low_step_needs_a_lower_min_height():
    u = np.linspace(0, 1, 20)
    curve = u + 0.1 * (u > 0.5)
    assert not find_transitions(u, curve, 0.15)
    assert find_transitions(u, curve, 0.05)


def test_many_conditions_are_pooled():
    u = np.linspace(0, 1, 20_000)
    curve = expit((u - 0.6) / 0.02) + np.random.default_rng(0).normal(0, 0.1, len(u))
    (found,) = find_transitions(u, curve, 0.15)
    assert found.midpoint == pytest.approx(0.6, abs=0.002)
    assert len(found.fitted) == len(u)


@pytest.mark.parametrize("stray", [0, 3, 12, 16])
def test_one_stray_point_hides_no_transition(stray):
    u = np.linspace(0, 1, 17)
    curve = expit((u - 0.5) / 0.04) + np.random.default_rng(stray).normal(0, 0.01, 17)
    curve[stray] += 4
    (found,) = find_transitions(u, curve, 0.15)
    assert found.midpoint == pytest.approx(0.5, abs=0.01)


def test_half_a_step_at_the_end_of_the_range_is_no_second_transition():
    u = np.linspace(0, 1, 36)
    curve = expit((u - 0.5) / 0.03) + 0.5 * expit((u - 0.06) / 0.04)
    found = find_transitions(u, curve + np.random.default_rng(0).normal(0, 0.003, 36), 0.15)
    assert [each.midpoint for each in found] == pytest.approx([0.5], abs=0.02)
