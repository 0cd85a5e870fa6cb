"""A forecast says when a melt or a plate is unlike its training, and how wrong it may be."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.polynomial import legendre
from scipy.spatial.distance import mahalanobis

from foldlight_core.learning.forecast.domain import NativeDomain
from foldlight_core.simulate.melts import simulate_plate
from tests.support.forecasts import cut, forecast, predicted, tm_of, with_columns


@pytest.fixture(scope="module")
def trained():
    return forecast(simulate_plate())


def new_plate():
    return cut(simulate_plate(1), high=40)


def widths(rows):
    return np.array([np.ptp(row["intervals"]["tm"]) for row in rows])


def test_the_distance_is_that_of_mahalanobis():
    rng = np.random.default_rng(0)
    native = rng.normal(size=(60, 1, 10)).cumsum(axis=2)
    x, curves = np.linspace(-1, 1, 10), native[:, 0].T
    quadratic, cubic = (legendre.legfit(x, curves, degree) for degree in (2, 3))
    roughness = (curves.T - legendre.legval(x, quadratic)).std(axis=1)
    traits = np.column_stack([*quadratic, cubic[3], np.log(roughness)])
    inverse = np.linalg.inv(np.cov(traits.T, bias=True))
    rough = traits[:, -1] > traits[:, -1].mean()
    expected = [mahalanobis(each, traits.mean(axis=0), inverse) for each in traits[rough]]
    domain = NativeDomain.fit(native, np.arange(60), seed=0)
    assert domain.distances(domain.deviations(native))[rough] == pytest.approx(expected, rel=1e-3)


def test_a_few_wild_melts_in_training_do_not_hide_others_like_them():
    rng, upturn = np.random.default_rng(0), np.exp(np.arange(-9.0, 1) / 1.5)
    native = rng.normal(size=(96, 1, 10)).cumsum(axis=2)
    native[:5, 0] += np.array([[60], [80], [100], [150], [200]]) * upturn
    domain = NativeDomain.fit(native, np.arange(96), seed=0)
    distances = domain.distances(domain.deviations(native))
    assert (distances[:5] > domain.limit).all()
    assert (distances[5:] <= domain.limit).mean() > 0.95


def test_a_usual_level_with_a_usual_slope_may_still_not_go_together(trained):
    plate = cut(simulate_plate(), high=40)
    slopes, levels = np.polyfit(plate.axis.values - 30, plate.values.T, 1)
    bright, flat = np.argsort(levels)[-10], np.argsort(slopes)[9]
    mixed = plate.values[flat] + levels[bright] - levels[flat]
    three = replace(plate[:3], values=np.array([plate.values[bright], plate.values[flat], mixed]))
    assert [row["in_domain"] for row in predicted(trained, three)] == [True, True, False]


def test_an_unusual_melt_has_a_wider_interval(trained):
    one = new_plate().take(np.zeros(3, int))
    typical = cut(simulate_plate(), high=40).values.mean(axis=0)
    rows = predicted(trained, replace(one, values=typical + np.array([[0], [0.01], [0.05]])))
    usual, unusual, foreign = widths(rows)
    assert usual < 2 * trained.summary["interval_half_width"] < unusual < foreign


def test_a_plate_of_another_protein_is_outside_as_a_whole(trained):
    new = new_plate()
    rows, notes = trained.model.model.predict(replace(new, values=new.values + 0.014))
    passing_alone = [row for row in rows if len(row["outside"]) == 1]
    assert 10 < len(passing_alone) < 70
    assert not any(row["in_domain"] for row in rows)
    assert "plate as a whole is unlike" in notes[0]


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_like_plate_gets_no_warning(trained, seed):
    assert not trained.model.model.predict(simulate_plate(seed)).notes


def test_empty_wells_do_not_condemn_the_others(trained):
    new = new_plate()
    values = new.values.copy()
    values[48:] = np.random.default_rng(0).normal(1, 0.1, values[48:].shape)
    rows = predicted(trained, replace(new, values=values))
    assert rows[:48] == predicted(trained, new)[:48]
    assert not any(row["in_domain"] for row in rows[48:])


@pytest.mark.parametrize("steps", [[], [{"step": "savgol", "window": 9, "order": 2}]])
def test_unreadable_wells_get_a_reason_and_fail_no_others(steps):
    result, new = forecast(simulate_plate(), steps, conditions=["ph"]), new_plate()
    values, ph = new.values.copy(), new.numbers("ph").tolist()
    values[0], values[1, 20:], values[2], ph[3] = np.nan, np.nan, 1e300, None
    rows, notes = result.model.model.predict(with_columns(replace(new, values=values), ph=ph))

    assert tm_of(rows[4:]) == pytest.approx(tm_of(predicted(result, new))[4:])
    for row, reason in zip(
        rows, ["too few", "cover the window", "too large", "'ph'"], strict=False
    ):
        assert (row["values"], row["in_domain"]) == ({"tm": None}, False)
        assert reason in row["outside"][0]
    assert "4 of 96 melts could not be forecast: 'A1', 'A2', 'A3', 'A4'" in notes[0]


def test_unstable_melts_that_look_ordinary_are_owned_up_to():
    plate = simulate_plate()
    later, values = plate.axis.values > 40, plate.values.copy()
    for well in (5, 30, 55, 80):
        earlier = np.interp(plate.axis.values + 12, plate.axis.values, values[well])
        values[well, later] = earlier[later] - earlier[~later][-1] + values[well, ~later][-1]
    result = forecast(replace(plate, values=values))
    bands, table = result.tables["error_by_tm"], result.tables["predictions"].sort("actual")

    assert bands["n"].to_list() == [5, 19, 48, 19, 5]
    assert bands["bias"][0] == pytest.approx((table["predicted"] - table["actual"])[:5].mean())
    said = f"forecast {bands['bias'][0]:.1f} °C too high"
    assert said in result.verdict
    assert "cannot rule out an unstable sample" in result.verdict
    assert said in result.model.model.predict(new_plate()).notes[-1]


def test_the_error_is_given_by_condition_and_window():
    result = forecast(
        simulate_plate(), window=None, windows=[[20, 30], [30, 40]], conditions=["ph"]
    )
    table = result.tables["error_by_condition"]
    first = table.filter(pl.col("inputs") == "20–30 °C and conditions", condition="4.5")
    wells = result.tables["predictions"].gather_every(12)

    assert table.height == 4 * 12
    assert first["curve_rmse_percent"].item() == pytest.approx(wells["curve_rmse_percent"].mean())
    assert first["rmse"].item() == pytest.approx(np.sqrt((wells["error"] ** 2).mean()))


@pytest.mark.parametrize(("distance", "inside"), [(2.0, True), (3.0, False)])
def test_melts_that_each_pass_are_still_judged_by_where_they_all_lie(trained, distance, inside):
    domain = trained.model.model.forecaster.domain.native
    brighter = np.exp(distance * domain.sd[0, 0] / np.sqrt(domain.precision[0, 0, 0]))
    plate = cut(simulate_plate(), high=40)
    alike = replace(plate[:24], values=np.tile(plate.values.mean(axis=0) * brighter, (24, 1)))
    rows, notes = trained.model.model.predict(alike)
    assert predicted(trained, alike[0])[0]["in_domain"]
    assert [row["in_domain"] for row in rows] == [inside] * 24
    assert "to one side" in notes[0]
