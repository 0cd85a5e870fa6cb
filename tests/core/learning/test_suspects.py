"""Wrong training data, planted in simulated spectra."""

from dataclasses import replace

import numpy as np
import pytest

from foldlight_core.base.errors import InputError
from foldlight_core.spec import analyse
from tests.support.learning import classify, mixtures, regress, with_columns

CLEAN = mixtures(60, points=150, contrast=2)
PLS = {"kind": "pls", "components": 8}


def changed(column, spectra=CLEAN, **at):
    values = spectra.meta[column].to_list()
    for place, value in at.items():
        values[int(place.removeprefix("row"))] = value
    if any(isinstance(each, str) for each in values):
        values = [each if each is None else str(each) for each in values]
    return with_columns(spectra, **{column: values})


def reasons(result):
    return dict(result.tables["suspects"]["row", "reason"].rows())


@pytest.mark.parametrize("kind", ["pls_da", "knn", "svc"])
@pytest.mark.parametrize("contrast", [0.6, 2])
def test_clean_data_have_no_suspects(kind, contrast):
    spectra = mixtures(90, contrast=contrast)
    assert not reasons(classify(spectra, model={"kind": kind}))
    assert not reasons(regress(spectra, model=PLS))


@pytest.mark.parametrize("validation", [{}, {"kind": "column", "column": "split", "test": True}])
def test_a_typo_is_named_with_the_exclude_that_drops_it(validation):
    spectra = with_columns(changed("first", row7=9.78), split=np.arange(60) >= 45)
    params = {"targets": ["first"], "validation": validation}
    result = analyse("regress", spectra, params=params, exclude={"row": [2]})
    assert list(reasons(result)) == [7]
    assert "Row 7 (s7): first is 9.78" in result.verdict
    assert '"exclude": {"row": [2, 7]}' in result.verdict
    again = analyse("regress", spectra, params=params, exclude=result.summary["exclude"])
    assert again.summary["rmse"]["first"] < 0.03 < result.summary["rmse"]["first"]
    assert not reasons(again)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda y: y + 3 * (np.arange(150) == 149 // 3), "a spike at 1196"),
        (np.ones_like, "far weaker or stronger"),
        (lambda y: y * 1000, "far weaker or stronger"),
        (lambda y: y[::-1], "unlike the others"),
    ],
)
def test_a_wild_spectrum_is_named_and_kept(fault, reason):
    values = CLEAN.values.copy()
    values[11] = fault(values[11])
    result = regress(replace(CLEAN, values=values, technique="raman"))
    assert list(reasons(result)) == [11]
    assert reason in reasons(result)[11]
    assert 11 in result.tables["predictions"]["row"]


@pytest.mark.parametrize("model", [None, {"kind": "knn"}])
def test_a_wrong_label_is_named(model):
    assert reasons(classify(changed("class", row4="c"), model=model)) == {
        4: "it is labelled 'c', but its spectrum is typical of 'b'"
    }


def test_the_exclude_drops_the_whole_of_an_averaged_sample():
    spectra = changed("first", mixtures(30, replicates=2), row4=50.0, row5=50.0)
    result = regress(spectra, [{"step": "average", "by": "sample"}], model=PLS)
    assert result.summary["exclude"] == {"sample": ["s2"]}


def test_a_row_without_a_reference_value_is_left_out_with_a_note():
    result = regress(changed("first", row3=None, row9="<0.5", row20="n.d."), model=PLS)
    params = {"targets": ["first"], "model": PLS}
    expected = analyse("regress", CLEAN, params=params, exclude={"row": [3, 9, 20]})
    assert result.tables["predictions"].equals(expected.tables["predictions"])
    assert "'s3', 's9', 's20', with 'blank', '<0.5', 'n.d.'" in result.notes[0]
    unlabelled = classify(changed("class", row3=" "), model={"kind": "lda"})
    assert 3 not in unlabelled.tables["predictions"]["row"]


def test_a_mark_for_a_missing_label_is_no_class():
    spectra = changed("class", row3="#N/A", row4="#N/A", row5="n/a", row6="?")
    result = classify(spectra, model={"kind": "lda"})
    assert result.tables["classes"]["class"].to_list() == ["a", "b", "c"]
    assert len(result.tables["predictions"]) == 56


def test_a_limit_of_detection_among_decimal_commas_costs_only_its_own_row():
    written = [f"{each:.6f}".replace(".", ",") for each in CLEAN.numbers("first")]
    result = regress(with_columns(CLEAN, first=["<0,5", *written[1:]]), model=PLS)
    actual = result.tables["predictions"]["actual"]
    np.testing.assert_allclose(actual, CLEAN.numbers("first")[1:], atol=1e-6)


def test_a_column_that_is_no_quantity_is_still_refused():
    with pytest.raises(InputError, match="must hold numbers"):
        regress(CLEAN, targets=["class"])
    with pytest.raises(InputError, match="No row has a value for 'first'"):
        regress(with_columns(CLEAN, first=["<7"] * 60))
