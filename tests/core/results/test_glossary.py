from dataclasses import replace

import polars as pl
import pytest

from foldlight_core import analyse
from foldlight_core.results.glossary import Glossary, title_of
from foldlight_core.results.report.formatting import summary_items, table_of
from foldlight_core.results.result import Result
from foldlight_core.simulate.amide import simulate_amide
from foldlight_core.simulate.melts import simulate_plate


def written(columns, glossary=None):
    table = table_of("t", pl.DataFrame(columns), glossary or Glossary())
    return {str(column.term): column.texts for column in table.columns}


@pytest.mark.parametrize(
    ("analysis", "name", "table", "header"),
    [
        ("melt_fit", "dh", "fits", "ΔH (kJ/mol)"),
        ("melt_fit", "delta_tm_low", "groups", "ΔTm low (°C)"),
        ("melt_forecast", "rmse", "", "RMSE (°C)"),
        ("regress", "rmse", "", "RMSE"),
        ("bands", "width", "peaks", "Width (cm⁻¹)"),
        ("bands", "width", "fits", "Width (°C)"),
        ("bands", "area", "areas", "Area"),
        ("melt_fit", "condition", "", "Condition"),
        (None, "yield", "", "yield (g/L)"),
    ],
)
def test_a_name_has_the_unit_that_it_has_there(analysis, name, table, header):
    glossary = Glossary(analysis, {"axis": "cm-1", "condition": "°C", "yield": "g/L"})
    assert str(glossary.term(name, table)) == header


def test_a_job_gives_the_unit_of_its_axis():
    result = analyse("bands", simulate_amide(count=1))
    assert 'Position <span class="unit">(cm⁻¹)' in result.report()


def test_a_melts_conditions_come_first_and_its_drawings_are_internal():
    result = analyse("melt_fit", simulate_plate()[:12], params={"group": "ph"})
    assert next(iter(result.tables)) == "groups"
    drawn = {name for figure in result.figures for name in figure.tables}
    offered = [n for n in result.linked_tables if not result.glossary.is_internal(n, drawn)]
    assert offered == ["points"]
    page = result.report()
    assert "<h1>Melt fit</h1>" in page
    assert page.index("<h2>Conditions") < page.index('id="figures"') < page.index("<h2>Each curve")


def test_a_plug_in_keeps_its_order_and_gets_a_title():
    tables = {name: pl.DataFrame({"a": [1]}) for name in ("second_best", "best")}
    result = replace(Result(verdict="v", tables=tables), analysis="line_width")
    assert list(result.tables) == ["second_best", "best"]
    assert title_of("line_width") == "Line width"


def test_a_users_columns_keep_their_names_and_get_no_unit():
    columns = {"my_note": ["a"], "meta": [{"tm": 3, "n_cells": 4, "^y$": [1.5]}]}
    assert list(written(columns)) == ["my_note", "tm", "n_cells", "^y$"]


def test_an_interval_is_one_column_in_its_values_unit():
    columns = {"kd": [7.3e-7], "kd_low": [2e-7], "kd_high": [2.3e-6], "reason": [None]}
    assert written(columns) == {"Kd (nM)": ["730.0"], "Interval": ["200.0 to 2300.0"]}


def test_rounding_hides_no_difference():
    assert written({"correlation": [0.999984, 0.999971]}) == {
        "Correlation": ["0.999984", "0.999971"]
    }
    assert written({"bias": [12.5, 14.0, 0.0004]})["Bias"] == ["12.50", "14.00", "0.0004"]
    assert written({"index_of": [1.33302, 1.33341]})["index_of"] == ["1.33302", "1.33341"]


def test_nan_is_a_blank():
    nan = float("nan")
    assert written({"kd": [2.5e-3, nan], "bias": [nan, nan]}) == {"Kd (mM)": ["2.500", "–"]}


def test_a_summary_has_units_and_leaves_out_what_is_empty():
    summary = {"tm_median": 48.8641, "most_stable": None, "flags": {}, "n_controls": 0}
    items = summary_items(summary, Glossary("melt_fit"))
    found = {str(item["term"]): item["lines"] for item in items}
    assert found == {"Tm median (°C)": [("", "48.86")], "Controls": [("", "0")]}
