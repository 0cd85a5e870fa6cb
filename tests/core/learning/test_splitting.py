"""No split parts replicates unless the user says so, and then the result says so too."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldlight_core.base.errors import InputError
from foldlight_core.data.grouping import duplicate_codes
from foldlight_core.learning.validation.scheme import Validation
from foldlight_core.spec import parse_spec
from tests.support.learning import class_targets, classify, mixtures, regress, with_columns

TRIPLES = mixtures(18, replicates=3, contrast=0)
NEAREST = {"kind": "knn", "k": 1}
SCHEMES = [{"folds": 4}, {"kind": "leave_one_out"}, {"kind": "holdout", "repeats": 3}]


def folds_of(spectra, seed=0, **scheme):
    validation, classes = Validation(**scheme), class_targets(spectra).classes
    duplicates = duplicate_codes(spectra.values)
    return validation.split(spectra, validation.groups(spectra), classes, seed, duplicates)


@given(st.lists(st.integers(0, 40), min_size=54, max_size=54), st.sampled_from(SCHEMES))
def test_no_sample_or_duplicate_is_on_both_sides_of_any_split(names, scheme):
    names[:6] = range(100, 106)
    spectra = with_columns(replace(TRIPLES, values=TRIPLES.values.copy()), sample=names)
    spectra.values[0] = spectra.values[53]
    folds, names = folds_of(spectra, **scheme), np.array(names)
    for outer in folds:
        inner = folds.inner(outer)
        assert sorted([*outer.train, *outer.test]) == list(range(54))
        assert sorted(np.concatenate([each.test for each in inner])) == outer.train.tolist()
        for train, test, _ in (outer, *inner):
            assert not set(names[train]) & set(names[test])
            assert not ({0, 53} & set(train) and {0, 53} & set(test))
        assert not {row for each in inner for row in each.train} & set(outer.test)


def test_a_sample_name_typed_two_ways_is_one_sample():
    names = [f"{name.upper()} " if row % 3 else name for row, name in enumerate(TRIPLES.samples)]
    assert len(folds_of(with_columns(TRIPLES, sample=names), kind="leave_one_out")) == 18


def test_round_numbers_and_signed_zeros_do_not_confuse_duplicates():
    patterns = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(float)
    assert len(set(duplicate_codes(np.vstack([patterns, 2 - 4 * patterns])))) == 8192
    assert duplicate_codes(np.array([[0.0, 1], [-0.0, 1], [1, 0]])).tolist() == [0, 0, 1]


@pytest.mark.parametrize("scheme", [{"folds": 3}, {"kind": "holdout", "fraction": 1 / 3}])
def test_folds_are_stratified_and_follow_the_seed(scheme):
    folds, classes = folds_of(TRIPLES, **scheme), class_targets(TRIPLES).classes
    assert all(np.bincount(classes[test]).tolist() == [6, 6, 6] for test in folds.tests)
    assert folds_of(TRIPLES, **scheme).tests[0].tolist() == folds.tests[0].tolist()
    assert folds_of(TRIPLES, seed=1, **scheme).tests[0].tolist() != folds.tests[0].tolist()


def test_replicates_fool_only_a_validation_that_is_told_to_ignore_them():
    honest = classify(TRIPLES, model=NEAREST)
    assert honest.summary["accuracy"] < 0.6
    assert "do not show that the model beats guessing" in honest.verdict
    leaky = classify(TRIPLES, model=NEAREST, validation={"group": None})
    assert leaky.summary["accuracy"] > 0.9
    assert "do not rely on this" in leaky.verdict
    assert any("leaks" in note for note in leaky.notes)


@pytest.mark.parametrize("ids", [TRIPLES.samples, np.arange(54) // 3, np.arange(54) // 3 + 0.5])
def test_a_suspected_replicate_id_is_refused_at_submission(ids):
    spectra = with_columns(TRIPLES, ["first", "second"], sample=range(54), patient=ids)

    def submit(validation):
        spec = {"analysis": "classify", "dataset": "d", "params": {"validation": validation}}
        # The stored spec must mean the same when it is submitted again.
        parse_spec(parse_spec(spec).model_dump(mode="json")).check({"d": spectra}, {})

    with pytest.raises(InputError, match='"group": "patient"'):
        submit({})
    submit({"group": None})
    submit({"group": " Patient"})


def test_batches_and_measurements_that_recur_by_chance_are_no_ids():
    mass = np.r_[1.25, 2.5, 3.5, 1.25, np.arange(32) + 4.5]
    spectra = with_columns(mixtures(), batch=np.arange(36) // 9, mass=mass, site=["x"] * 36)
    assert classify(spectra).summary["n_groups"] == 36


def test_a_coarser_id_than_the_sample_is_pointed_out():
    result = classify(with_columns(TRIPLES, flask=np.arange(54) // 3 % 9), model=NEAREST)
    assert any('"group": "flask"' in note for note in result.notes)


@pytest.mark.parametrize("name", ["patient", "Donor ID", "mouse_no"])
def test_the_samples_of_one_patient_are_held_out_together(name):
    """The classes do not differ, so only recognising the patient could score."""
    patients = mixtures(18, replicates=6, contrast=0)
    spectra = with_columns(
        patients, ["first", "second"], sample=np.arange(108) // 2, **{name: patients.samples}
    )
    result = classify(spectra, model=NEAREST)
    assert result.summary["n_groups"] == 18
    assert result.summary["accuracy"] < 0.6
    assert set(result.tables["groups"]["group"]) == set(patients.samples)
    by_sample = classify(spectra, model=NEAREST, validation={"group": "sample"})
    assert by_sample.summary["accuracy"] > 0.9


def test_a_classifier_that_trains_on_one_batch_is_tuned_on_its_samples():
    spectra = with_columns(mixtures(120, contrast=1.5), batch=np.arange(120) // 60)
    result = classify(spectra, validation={"group": "batch"})
    assert result.summary["accuracy"] > 0.95


def test_given_folds_that_part_a_sample_need_group_null():
    spectra = with_columns(TRIPLES, fold=np.arange(54) % 3)
    with pytest.raises(InputError, match="sample 's0' in different folds"):
        classify(spectra, validation={"kind": "column", "column": "fold"})
    result = classify(spectra, validation={"kind": "column", "column": "fold", "group": None})
    assert result.tables["predictions"]["fold"].to_list() == spectra.meta["fold"].to_list()


@pytest.mark.parametrize("test", [None, "TEST"])
def test_a_fold_typed_two_ways_is_one_fold(test):
    spectra = with_columns(mixtures(), part=["test", "Test "] * 3 + ["train", " Train"] * 15)
    folds = folds_of(spectra, kind="column", column="part", test=test)
    assert len(folds) == (1 if test else 2)
    assert folds[0].test.tolist() == list(range(6))


def test_a_class_typed_two_ways_is_one_class():
    clean = ["Control", "low dose", "AA"] * 12
    typed = ["control ", "Low Dose", " AA", "CONTROL", *clean[4:]]
    expected, found = (classify(with_columns(mixtures(), **{"class": c})) for c in (clean, typed))
    assert found.tables["predictions"].equals(expected.tables["predictions"])
    assert "'CONTROL', 'Low Dose', 'control'" in found.notes[0]


def test_symbols_that_differ_only_in_capitals_are_neither_merged_nor_parted():
    with pytest.raises(InputError, match="'AA', 'Aa', 'aa' differ only in capitals"):
        classify(with_columns(mixtures(), **{"class": ["AA", "Aa", "aa"] * 12}))


def test_a_copy_of_a_test_spectrum_is_not_trained_on():
    spectra = with_columns(mixtures(), part=["test"] * 6 + ["train"] * 30)
    spectra.values[30] = spectra.values[0]
    folds = folds_of(spectra, kind="column", column="part", test="test")
    assert folds[0].train.tolist() == [row for row in range(6, 36) if row != 30]


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        ({"kind": "leave_one_out", "folds": 3}, "'folds' goes with the kind 'kfold'"),
        ({"kind": "column"}, "needs 'column'"),
        ({"group": "donor"}, "No column 'donor'"),
        ({"group": "site"}, "more independent samples than 1"),
        ({"group": "gaps"}, r"empty for sample 's0' \(row 1\)"),
        ({"kind": "column", "column": "class", "test": "z"}, "must hold 'z' and another"),
    ],
)
def test_a_validation_that_cannot_work_is_refused_by_name(validation, message):
    spectra = with_columns(TRIPLES, site=["x"] * 54, gaps=["a", " "] * 27)
    with pytest.raises(InputError, match=message):
        regress(spectra, validation=validation)
