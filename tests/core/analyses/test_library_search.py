from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from foldlight_core import Axis, Spectra, analyse
from foldlight_core.base.errors import InputError
from foldlight_core.numerics.matching import best_matches
from foldlight_core.results.overlay import match_panels
from foldlight_core.simulate.substances import simulate_substances, simulate_unknowns
from tests.support.forecasts import with_columns


@pytest.fixture(scope="module")
def library():
    return analyse("library_search", simulate_substances())


def labels(result, spectra):
    return [row["label"] for row in result.model.predict(spectra).rows]


@given(st.integers(0, 1000), st.integers(1, 60), st.integers(1, 8))
def test_matches_are_each_labels_best_cosine(seed, entries, most):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(entries + 3, 12))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    queries, stored = vectors[:3], vectors[3:]
    codes = np.unique(np.sort(rng.integers(20, size=entries)), return_inverse=True)[1]
    cosines = cosine_similarity(queries, stored)
    by_label = np.array([cosines[:, codes == each].max(axis=1) for each in np.unique(codes)]).T

    found, scores = best_matches(queries, stored.astype(np.float32), codes, most)
    np.testing.assert_array_equal(codes[found], np.argsort(-by_label)[:, :most])
    np.testing.assert_allclose(scores, -np.sort(-by_label)[:, :most], atol=1e-6)


@pytest.mark.parametrize("count", [1, 3, 40, 500])
def test_known_substances_are_named_and_others_are_not(count):
    result = analyse("library_search", simulate_substances(count=count))
    unknowns = simulate_unknowns(1, 200, count)
    found, known = np.array(labels(result, unknowns)), unknowns.column("in_library").to_numpy()
    assert (found == unknowns.column("true_substance").to_numpy())[known].mean() > 0.97
    assert np.mean([each is None for each in found[~known]]) > 0.93


def test_scale_and_a_curved_baseline_do_not_change_a_score(library):
    clean = simulate_unknowns()
    x = np.linspace(-1, 1, clean.n_points)
    changed = replace(clean, values=1e-6 * clean.values + 3 - x + x**2, y_unit="a.u.")
    first, second = (
        [row["matches"][0]["score"] for row in library.model.predict(each).rows]
        for each in (clean, changed)
    )
    assert second == pytest.approx(first, abs=1e-6)


def test_what_has_no_bands_or_the_wrong_sign_matches_nothing(library):
    six = simulate_substances(1)[:6]
    values = six.values.copy()
    values[0], values[1], values[2, 500] = 7.0, -values[1], np.nan
    values[3] = np.random.default_rng(0).normal(size=six.n_points)
    values[4] = np.exp(-0.5 * ((six.axis.values - 900) / 300) ** 2)
    rows = library.model.predict(replace(six, values=values)).rows

    assert [row["label"] for row in rows] == [None] * 5 + ["substance 6"]
    for row, reason in zip(rows, ["no bands", "Nothing in", "missing readings"], strict=False):
        assert reason in row["outside"][0]
    assert rows[5]["p_value"] == 1 / 41 < rows[3]["p_value"]


def test_another_grid_and_cropped_ranges_are_searched_alike():
    crop = {"step": "crop", "ranges": [[450, 900], [1100, 1750]]}
    result = analyse("library_search", simulate_substances(), steps=[crop])
    new = simulate_substances(1)
    coarse = Spectra.build(new.values[:, 20::3], Axis(new.axis.values[20::3], "cm-1"))
    assert labels(result, coarse) == new.column("substance").to_list()


def test_replicates_count_as_one_substance_and_test_the_library():
    first, second = simulate_substances(0, 10), simulate_substances(1, 10)
    names = first.column("substance").to_list()
    swapped = [names[1], names[0], *(f" {each.upper()}" for each in names[2:])]
    both = Spectra.build(
        np.vstack([first.values, second.values]), first.axis, meta={"Compound": names + swapped}
    )
    result = analyse("library_search", both)
    matches = result.model.predict(first[5]).rows[0]["matches"]

    assert (result.summary["n_substances"], result.summary["accuracy"]) == (10, 16 / 20)
    assert result.tables["library"]["nearest_other"][:2].to_list() == [names[1], names[0]]
    assert (matches[0]["label"], matches[0]["library_row"]) == (names[5], 5)
    assert len({each["label"] for each in matches}) == 5


def test_the_limit_rises_where_bands_are_broad():
    x = np.arange(190.0, 261)
    centres = np.array([[200], [215], [230]])
    bands = np.exp(-0.5 * ((x - centres) / 10) ** 2)
    broad = Spectra.build(bands, Axis(x, "nm"), meta={"name": ["a1", "b1", "c1"]})
    result = analyse("library_search", broad)
    assert labels(result, broad) == ["a1", "b1", "c1"]
    between = Spectra.build(np.exp(-0.5 * ((x - 222.5) / 10) ** 2), broad.axis)
    assert labels(result, between) == [None]


def test_a_given_limit_is_kept():
    result = analyse("library_search", simulate_substances(), params={"min_score": 0.999})
    assert labels(result, simulate_unknowns()) == [None] * 20


def test_an_overlay_shows_the_spectrum_and_its_matches(library):
    unknowns = simulate_unknowns()
    truth = unknowns.column("true_substance")[0]
    panels = list(match_panels(library.model.model, unknowns))
    drawn = (
        panels[0].tables["overlay_1"].filter(pl.col("spectrum").str.starts_with(f"1. {truth} ("))
    )
    entry = simulate_substances().where({"substance": [truth]})
    expected = np.interp(drawn["x"], entry.axis.values, entry.values[0])

    assert panels[0].figure.title == f"unknown 1 is most like {truth}"
    assert panels[3].figure.title == "unknown 4 has no match"
    np.testing.assert_allclose(
        drawn["y"], (expected - expected.min()) / np.ptp(expected), atol=0.01
    )


def test_flat_entries_are_left_out_and_unnamed_ones_refused():
    spectra = simulate_substances(count=3)
    flat = replace(spectra, values=spectra.values * [[1], [0], [1]])
    result = analyse("library_search", flat)
    assert result.model.model.names == ["substance 1", "substance 3"]
    assert "left out: 'row 1'" in result.notes[0]
    with pytest.raises(InputError, match="'substance' is empty"):
        analyse("library_search", with_columns(spectra, substance=["ricin", None, "abrin"]))
    with pytest.raises(InputError, match="in 'label'"):
        analyse("library_search", replace(spectra, meta=spectra.meta.rename({"substance": "x"})))


def family(size):
    """Measures members of a family that shares most of its bands."""
    random, x = np.random.default_rng(0), np.arange(400.0, 1800, 2)

    def bands():
        return (1 / (1 + ((x - random.uniform(400, 1800, (20, 1))) / 10) ** 2)).sum(axis=0)

    def measured(members):
        values = pure[members] + random.normal(0, 0.02, (len(members), len(x)))
        return Spectra.build(values, Axis(x, "cm-1"), meta={"label": [f"t{k}" for k in members]})

    pure = 2.5 * bands() + np.array([bands() for _ in range(size)])
    return measured


def test_repeats_let_a_family_turn_away_its_unlisted_members():
    measured = family(40)
    result = analyse("library_search", measured(np.arange(20).repeat(2)))
    found = labels(result, measured(np.arange(40)))
    assert found[:20] == [f"t{k}" for k in range(20)]
    assert found[20:].count(None) >= 16


def test_an_unlisted_relative_is_outside_however_well_it_scores():
    measured = family(40)
    result = analyse("library_search", measured(np.arange(20)), params={"matches": 1})
    rows = result.model.predict(measured(np.arange(40))).rows

    assert [(row["label"], row["in_domain"]) for row in rows[:20]] == [
        (f"t{k}", True) for k in range(20)
    ]
    assert sum(row["in_domain"] for row in rows[20:]) <= 2
    assert "a relative that the library lacks" in rows[20]["outside"][0]
    assert len(rows[20]["matches"]) == 1
    assert result.summary["false_match_rate"] <= 0.1
    job = analyse("predict", measured([25]), params={"model": "m"}, models={"m": result.model})
    assert "The label is in doubt for 'row 0'" in job.verdict


@pytest.mark.parametrize("seed", [0, 1])
def test_one_substance_under_two_names_is_never_told_apart(seed):
    first, again = simulate_substances(0, 10), simulate_substances(seed, 10)
    names = first.column("substance").to_list()
    both = Spectra.build(
        np.vstack([first.values, again.values]),
        first.axis,
        meta={"name": [*names, *(f"{each} again" for each in names)]},
    )
    unknowns = simulate_unknowns(1, 60, 10)
    rows = analyse("library_search", both).model.predict(unknowns).rows
    assert np.mean([row["in_domain"] for row in rows]) < 0.1
