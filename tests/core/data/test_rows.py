import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from foldlight_core.base.errors import InputError
from foldlight_core.data.rows import Rows, Selection, row_key
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.spec import analyse


def labelled(**meta):
    count = len(next(iter(meta.values())))
    return Spectra.build(np.eye(count), Axis(np.arange(count)), meta=meta)


PLATE = labelled(
    sample=["A1", "A2", "B7", "B8", "C1", "C2"],
    salt=["50mM NaCl", "50mM NaCl", "200mM NaCl", "200mM NaCl", None, "control"],
    ph=[5.5, 6.0, 7.5, 8.0, 8.5, None],
)


@pytest.mark.parametrize(
    ("where", "exclude", "rows"),
    [
        ({"pH": {"min": 6, "max": 8}}, {}, [1, 2, 3]),
        ({"ph": {"min": 6}}, {"sample": ["b7"], "row": [4]}, [1, 3]),
        ({"ph": ["7.50", 8]}, {}, [2, 3]),
        ({"ph": ["7,5", 8]}, {}, [2, 3]),
        ({"salt": [None]}, {}, [4]),
        ({"ph": None}, {}, [5]),
        ({"salt": "Control"}, {}, [5]),
        ({}, {"ph": {"max": 8}}, [4, 5]),
        ({"row": {"min": 4}}, {}, [4, 5]),
    ],
)
def test_where_keeps_and_exclude_drops(where, exclude, rows):
    assert PLATE.where(where, exclude).rows.tolist() == rows


@pytest.mark.parametrize(
    ("column", "values", "meant"),
    [
        ("salt", ["50 mM NaCl", "200mM NaCl"], "50mM NaCl"),
        ("salt", ["200mM NaCl", "contorl"], "control"),
        ("sample", ["A1", "B07"], "B7"),
    ],
)
@pytest.mark.parametrize("part", ["where", "exclude"])
def test_a_slip_is_refused(part, column, values, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        analyse("preprocess", PLATE, steps=[{"step": "snv"}], **{part: {column: values}})


def test_a_value_that_no_row_has_is_named():
    where = {"salt": ["50mM NaCl", "500mM NaCl", "200mM KCl"]}
    result = analyse("preprocess", PLATE, steps=[{"step": "snv"}], where=where)
    assert result.dataset.meta["sample"].to_list() == ["A1", "A2"]
    assert "No row has '500mM NaCl', '200mM KCl' in column 'salt'." in result.notes


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"exclude": {"row": {"min": 0}}}, "drops every spectrum"),
        ({"where": {"salt": {"min": 1}}}, "holds no numbers"),
        ({"where": {"ph": {"min": 8, "max": 6}}}, "above 'max'"),
        ({"where": {"ph": {"from": 6}}}, "unknown field"),
        ({"where": {"ph": [0] * 500_001}}, "the limit is 500,000"),
        ({"where": {"ph": [[6, 8]]}}, "a list of values, or a range"),
    ],
)
def test_a_choice_that_cannot_be_meant_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        analyse("preprocess", PLATE, steps=[{"step": "snv"}], **spec)


def test_a_column_called_row_stays_the_users():
    plate, image = labelled(row=["A", "A", "B"]), labelled(row=[1, 1, 2])
    assert plate.where({"row": ["A"]}).rows.tolist() == [0, 1]
    assert plate.where({"row": [2]}).rows.tolist() == [2]
    assert image.where({"row": [1]}).rows.tolist() == [0, 1]
    assert image.where({row_key(image): [1]}).rows.tolist() == [1]


def test_a_parameter_takes_entries_or_the_whole_shape():
    read = TypeAdapter(Selection).validate_python
    assert read({"ph": {"min": 8}}).mask(PLATE).nonzero()[0].tolist() == [3, 4]
    whole = read({"where": {"ph": {"min": 8}}, "exclude": {"sample": ["C1"]}})
    assert whole.mask(PLATE).nonzero()[0].tolist() == [3]


@given(st.lists(st.none() | st.integers(0, 4), min_size=1), st.lists(st.integers(0, 4)))
def test_exclude_drops_just_what_where_keeps(cells, wanted):
    spectra, read = labelled(lot=cells), TypeAdapter(Selection).validate_python
    expected = [cell in wanted for cell in cells]
    assert read({"lot": wanted}).mask(spectra).tolist() == expected
    assert (~read({"exclude": {"lot": wanted}}).mask(spectra)).tolist() == expected


def test_a_range_reads_decimal_commas_and_names_the_text_that_it_passes_over():
    rows, doses = Rows(where={"dose": {"min": 1, "max": 8}}), ["7,5", "1,250", "<LOD", "2", None]
    assert rows.mask(labelled(dose=doses)).tolist() == [True, True, False, True, False]
    assert "'<LOD'" in rows.notes(labelled(dose=doses))[0]
    unclear = labelled(dose=doses[1:])
    assert rows.mask(unclear).tolist() == [False, False, True, False]
    assert "'1,250'" in rows.notes(unclear)[0]


def test_a_blank_is_not_shown_as_a_label():
    with pytest.raises(InputError, match="'control' and blanks"):
        PLATE.where({"salt": ["KCl"]})


@pytest.mark.parametrize("exclude", [{"sample": "A1, b7"}, {"ph": "6-8"}, {"row": "1,2,3"}])
def test_several_values_typed_as_one_are_refused(exclude):
    with pytest.raises(InputError, match="by itself"):
        PLATE.where(exclude=exclude)
