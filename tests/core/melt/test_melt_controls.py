"""Controls, ranks and what the verdict makes of them."""

import numpy as np
import pytest

from foldlight_core.base.errors import InputError
from tests.support.melts import CELSIUS, dye, fit, melt, noisy

NAMES = np.repeat(["tris", "hepes", "lysozyme", "as supplied", "No Protein"], 3).tolist()
TM = np.repeat([50.0, 54, 71, 49], 3) + np.tile([-0.1, 0, 0.1], 4)
VALUES = noisy(np.vstack([dye(TM[:, None]), np.tile(dye(50, height=0), (3, 1))]), 3)
IS_CONTROL = [False] * 6 + [True] * 9


def screen(values=VALUES, marks=None, **params):
    marks = {"Control": [None] * 6 + [1] * 9} if marks is None else marks
    wells = [f"{row}{column}" for row in "ABCDE" for column in (1, 2, 3)]
    return fit(values, meta={"sample": wells, "buffer": NAMES, **marks}, group="buffer", **params)


@pytest.mark.parametrize(
    "marks",
    [
        {"Control": [0.0] * 6 + [1.0] * 9},
        {"control": IS_CONTROL},
        {"is_control": IS_CONTROL},
        {"Controls": ["NaN"] * 6 + ["x"] * 9},
        {"Control?": ["experimental"] * 6 + ["yes"] * 9},
        {"control": ["screen"] * 6 + ["pos", "neg", "DMSO"] * 3},
        {"Well role": ["non-control"] * 6 + ["PosCtrl", "NegControl", "NC"] * 3},
        {"CONTROL": ["No", " ", None] * 2 + ["yes", "x", "Y"] * 3},
        {"Role": ["sample"] * 6 + ["Positive control"] * 3 + ["reference"] * 3 + ["blank"] * 3},
    ],
)
def test_controls_are_found_as_people_mark_them_and_are_never_ranked(marks):
    result = screen(marks=marks)
    assert result.tables["fits"]["control"].to_list() == IS_CONTROL
    assert result.tables["groups"]["group"].to_list() == ["hepes", "tris"]
    assert result.tables["controls"]["group"].to_list() == NAMES[6::3]
    assert result.summary["most_stable"] == "hepes"
    assert "lysozyme" not in result.verdict
    assert "blank" not in result.verdict


def test_controls_can_be_chosen_or_switched_off():
    assert screen(marks={}, controls={"buffer": ["lysozyme"]}).summary["most_stable"] == "hepes"
    assert screen(controls={}).summary["most_stable"] == "lysozyme"
    with pytest.raises(InputError, match="No spectrum matches 'controls'"):
        screen(controls={"buffer": ["water"]})


def test_controls_set_no_scale():
    linked = screen().linked_tables
    assert linked["plate"]["tm"].max() < 55
    assert linked["drawn"]["group"].unique().sort().to_list() == ["hepes", "tris"]
    assert linked["ranking"]["group"].to_list() == ["hepes", "tris"]
    assert linked["points"]["row"].n_unique() == len(VALUES)


def test_a_control_can_be_the_reference():
    groups = screen(reference="as supplied").tables["groups"]
    assert groups["delta_tm"].to_list() == pytest.approx([5, 1], abs=0.1)


@pytest.mark.parametrize("height", [0, 0.5])
def test_blanks_in_the_reference_buffer_are_not_the_reference(height):
    tm, heights = np.repeat([[55, 58, 70], [1, 1, height]], 3, axis=1)[..., None]
    meta = {
        "buffer": np.repeat(["water", "tris", "water"], 3),
        "role": ["sample"] * 6 + ["blank"] * 3,
    }
    values = noisy(melt(CELSIUS, tm, height=heights), 0.002)
    groups = fit(values, meta=meta, group="buffer", reference="water").tables["groups"]
    assert groups["delta_tm"].to_list() == pytest.approx([3, 0], abs=0.1)


def test_a_blank_with_a_melt_is_named():
    result = screen(np.vstack([VALUES[:-1], VALUES[0]]))
    assert "A blank has a melt: 'E3'" in result.verdict
    assert result.tables["fits"]["flags"][-1].to_list() == ["blank"]


def ranked(tm, heights=1.0):
    tm = np.array(tm, float)
    values = noisy(melt(CELSIUS, tm.reshape(-1, 1), height=np.reshape(heights, (-1, 1))), 0.002)
    return fit(values, meta={"buffer": np.repeat(np.arange(len(tm)), 3)}, group="buffer")


def test_the_verdict_allows_for_the_number_of_conditions():
    spread = np.array([-0.3, 0, 0.3])
    few, many = (ranked([60.75 + spread] + [60 + spread] * count) for count in (1, 30))
    assert few.summary["most_stable"] == many.summary["most_stable"] == "0"
    assert "cannot be told apart" not in few.verdict
    assert "cannot be told apart from 30 more" in many.verdict


def test_a_stray_or_weak_well_sets_no_rank():
    tm = [[60, 60.1, 60.2], [55, 55.1, 80], [75, 75.1, 75.2], [50, 50.1, 50.2]]
    result = ranked(tm, np.repeat([1, 1, 0.1, 1], 3))
    groups = result.tables["groups"]
    assert groups["group"].to_list() == ["0", "1", "3", "2"]
    assert groups["rank"].to_list() == [1, 2, 3, None]
    assert groups["n_flagged"].to_list() == [0, 1, 0, 3]
    assert "too few sound wells to rank: '2'" in result.verdict


def test_the_verdict_names_a_condition_that_melts_beyond_the_range():
    result = ranked([[50] * 3, [55] * 3, [95] * 3])
    assert result.summary["most_stable"] == "1"
    assert "the main transition is cut off or missing: '2'" in result.verdict


def test_a_run_of_controls_alone_still_gives_their_range():
    assert "12 of 15 curves have a Tm" in screen(controls={"buffer": NAMES[::3]}).verdict
