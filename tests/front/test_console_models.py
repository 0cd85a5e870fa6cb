"""Making, using and keeping models, on screen."""

import json
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from foldlight_core.simulate.cells import simulate_cells
from tests.support.api import json_body

PLS = {"targets": ["lipid"], "model": {"kind": "pls", "components": 3}}


def calibrate(api, technique="raman"):
    dataset = api.upload_spectra(simulate_cells(0, technique))["id"]
    return api.run("regress", dataset, params=PLS)["model"]


def test_a_model_is_made_and_its_predictions_are_sifted_and_saved(console):
    page = console.page
    console.choose("Spectra", "cells.json", json_body(simulate_cells(0)))
    console.field("Analysis").select_option("classify")
    console.field("Target").select_option("state")
    models = console.field("Model").get_by_role("combobox").first
    assert "svr" not in models.locator("option").all_text_contents()
    models.select_option("lda")
    console.click("Run")
    console.follow("Open the model")
    console.is_at("Classifier: state")

    new = simulate_cells(1)
    spoilt = new.values.copy()
    spoilt[-3:] += 50 * np.sin(new.axis.values)
    console.choose("Spectra", "new.json", json_body(replace(new, values=spoilt)))
    rows = console.saved_rows()
    assert np.mean([row["label"] == row["state"] for row in rows]) > 0.8
    outside = [row["sample"] for row in rows if row["in_domain"] == "false"]
    assert outside[-3:] == new.samples[-3:]
    expect(page.get_by_role("status")).to_contain_text(f"{len(outside)} of 144 predictions")
    console.field("Show").select_option(label="Outside the domain")
    expect(console.column("sample")).to_have_text(outside)


def test_a_sheet_stays_with_its_own_files(console):
    console.open("models", calibrate(console.api))
    console.is_at("Calibration: lipid")
    cells = simulate_cells(1)
    header = ",".join(["sample", *map(str, cells.axis.values)])
    first, second = (f"{header}\nA1,{','.join(map(str, cells.values[at]))}\n" for at in (0, 99))
    console.choose("Sample sheet", "a-map.csv", b"sample,donor\nA1,=1+1\n")
    console.choose("Spectra", "a.csv", first.encode())
    (row,) = console.saved_rows()
    assert row["donor"] == "'=1+1"
    low, high = (float(row[f"lipid, 95 % interval {end}"]) for end in ("low", "high"))
    assert low < float(row["lipid"]) < high
    console.choose("Spectra", "b.csv", second.encode())
    expect(console.page.get_by_text("For b.csv.")).to_be_visible()
    expect(console.page.get_by_text("a-map.csv went with a.csv")).to_be_visible()
    assert "donor" not in console.saved_rows()[0]

    console.choose("Sample sheet", "c-map.csv", b"sample,donor\nA1,Cy\n")
    expect(console.button("Use it for b.csv")).to_be_visible()
    assert "donor" not in console.saved_rows()[0]
    console.choose("Spectra", "c.csv", first.encode())
    expect(console.column("donor")).to_have_text("Cy")
    console.choose("Sample sheet", "mended.csv", b"sample,donor\nA1,Di\n")
    console.click("Use it for c.csv")
    expect(console.column("donor")).to_have_text("Di")


def test_a_model_is_exported_and_imported_and_its_alias_moved_and_removed(console):
    page, first = console.page, calibrate(console.api)
    console.open("models", first)
    console.field("Alias").fill("release")
    console.click("Add the alias")
    expect(console.button("Remove")).to_be_visible()
    assert console.questions == []
    exported = console.saved("Export")

    console.follow("Models")
    console.is_at("Models")
    expect(console.column("Held-out score")).to_contain_text("RMSE")
    expect(console.column("Aliases")).to_have_text("release")
    console.choose("Import a model", "lipid.safetensors", exported)
    console.field("Alias").fill("release")
    console.click("Add the alias")
    console.click("Remove")
    assert '"release" points at "Calibration: lipid"' in console.questions[0]
    expect(console.button("Remove")).to_have_count(0)
    console.click("Delete")
    console.is_at("Models")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_only_the_models_that_fit_a_dataset_are_offered(console):
    raman, _ = calibrate(console.api), calibrate(console.api, "ftir")
    console.choose("Spectra", "new.json", json_body(simulate_cells(1)[::12]))
    console.field("Analysis").select_option("predict")
    expect(console.field("Model *").locator("optgroup option")).to_have_count(1)
    console.field("Model *").select_option(raman)
    assert json.dumps(console.spec()["params"]) == json.dumps({"model": raman})


def test_after_a_refusal_a_sheet_goes_to_no_file_unasked(console):
    console.open("models", calibrate(console.api))
    console.is_at("Calibration: lipid")
    cells = simulate_cells(1)
    axis, values = (",".join(map(str, each)) for each in (cells.axis.values, cells.values[0]))
    whole = f"sample,{axis}\nA1,{values}"
    for answer, has_sheet in (
        ("Another: read it without", False),
        ("Mended: use the sheet a", True),
    ):
        console.choose("Sample sheet", "a", b"sample,donor\nA1,Al\n")
        console.choose("Spectra", "export.csv", bytes(range(256)))
        expect(console.button("Read again")).to_be_visible()
        console.choose("Spectra", "export.csv", whole.encode())
        console.click(answer)
        assert ("donor" in console.saved_rows()[0]) == has_sheet


def test_a_target_named_like_one_of_our_measures_keeps_its_values(console):
    cells = simulate_cells(0)
    cells = replace(cells, meta=cells.meta.select("sample", q="lipid"))
    dataset = console.api.upload_spectra(cells)["id"]
    result = console.api.run("regress", dataset, params=PLS | {"targets": ["q"]})
    console.open("models", result["model"])
    console.is_at("Calibration: q")
    console.choose("Spectra", "cells.json", json_body(cells))
    predicted = [float(row["q"]) for row in console.saved_rows()]
    assert np.corrcoef(predicted, cells.numbers("q"))[0, 1] > 0.8
