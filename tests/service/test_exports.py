"""Users' names and text come out as they went in."""

import csv
import io

import numpy as np
import orjson
import polars as pl
import pytest

from foldlight_api.exports import table_csv
from foldlight_core.simulate.melts import simulate_plate
from tests.support.api import json_body, ok
from tests.support.workloads import mixtures

TEXTS = ["+ligand", "=1+1", "'+x", "'tis", "-Ca, +Mg", '@"home"', "-5 C"]


@pytest.mark.parametrize("unit", ["nm", "cm-1", "C", "M", "s", "um", "pH", None])
def test_a_csv_download_uploads_again_unchanged(user, unit):
    names = ["280", "280 nm", "310.5", "-5", "1/2", "x (column)", "=sum", "*", "^y$"]
    meta = {name: [row + index / 8 + 0.01 for row in range(7)] for index, name in enumerate(names)}
    form = {
        "axes": [{"values": [280, 281.5, 283, 284.5], "unit": unit}],
        "spectra": np.random.default_rng(0).normal(size=(7, 4)).tolist(),
        "meta": {"sample": TEXTS, "+buffer": TEXTS[::-1], **meta},
    }
    form["meta"] |= {
        "assay": ["1.5", "NA", "2", None, "n.d.", "4", "5"],
        "vial": list("1234567"),
        "7": list("7654321"),
        "answer": ["true", "false"] * 3 + [None],
        "remark (text)": list("abcdefg"),
        "count (text)": list(range(7)),
    }
    form["spectra"][2][1] = None
    first = ok(user.http.post("/v1/datasets", json=form), 201)["id"]
    download = user.http.get(f"/v1/datasets/{first}/spectra?format=csv")
    header, *rows = csv.reader(io.StringIO(download.text))
    assert not any(cell[0] in "=+-@" for cell in [*header, *(row[0] for row in rows)])
    again = user.spectra(user.upload(("again.csv", download.content))["id"])
    assert {key: again[key] for key in form} == form


def test_an_unknown_axis_unit_comes_back_without_a_sample_column(user):
    form = {"axes": [{"values": [1, 2, 3], "unit": "eV"}], "spectra": [[5, 7, 6], [2, 9, 4]]}
    body = form | {"meta": {"buffer": ["PBS", "Tris"]}}
    dataset = ok(user.http.post("/v1/datasets", json=body), 201)["id"]
    download = user.http.get(f"/v1/datasets/{dataset}/spectra?format=csv")
    again = user.spectra(user.upload(("again.csv", download.content))["id"])
    assert {key: again[key] for key in form} == form


@pytest.mark.parametrize(("first", "unit"), [("temperature", "M"), ("wavelength", "s")])
def test_a_first_column_of_numbers_does_not_come_back_as_the_axis(user, first, unit):
    form = {
        "axes": [{"values": [0, 1, 2], "unit": unit}],
        "spectra": np.random.default_rng(0).normal(size=(8, 3)).tolist(),
    }
    column = list(range(200, 240, 5))
    dataset = ok(user.http.post("/v1/datasets", json=form | {"meta": {first: column}}), 201)["id"]
    download = user.http.get(f"/v1/datasets/{dataset}/spectra?format=csv")
    again = user.spectra(user.upload(("again.csv", download.content))["id"])
    assert {key: again[key] for key in form} == form
    assert again["meta"][first] == column


def jobs_on(name):
    """For a column of numbers with this name, and one of classes."""
    knn = {"kind": "knn", "k": {"tune": [1, 3]}}
    amount = [
        ("regress", {"targets": [name, "y"], "model": knn, "chain": True}),
        ("compare", {"targets": [name], "candidates": [{"model": knn}, {}]}),
        ("bands", {"regions": {name: [1300, 1500]}, "over": name}),
        ("structural_change", {"over": name, "embed": False}),
    ]
    classes = [
        ("classify", {"target": name, "model": knn}),
        ("regress", {"targets": ["y"], "model": knn, "validation": {"group": name}}),
        ("pca", {"labels": name}),
        ("cluster", {"labels": name, "k": 2}),
        ("bands", {"regions": {name: [1300, 1500]}, "labels": name}),
        ("structural_change", {"over": "y", "series": name, "embed": False}),
    ]
    spectra = mixtures(24)
    form, y = orjson.loads(json_body(spectra)), spectra.numbers("amount")
    for analysis, params in amount:
        yield form | {"meta": {name: list(2 * y), "y": list(y)}}, analysis, params
    for analysis, params in classes:
        yield form | {"meta": {name: [name, "b", "c"] * 8, "y": list(y)}}, analysis, params
    melts = orjson.loads(json_body(simulate_plate(step=2)[:6]))
    yield melts | {"meta": {name: [name, "b"] * 3}}, "melt_fit", {"group": name}


@pytest.mark.parametrize("name", ["*", "^y$"])
def test_a_name_is_never_taken_for_a_pattern(user, name):
    for form, analysis, params in jobs_on(name):
        body = orjson.dumps(form, option=orjson.OPT_SERIALIZE_NUMPY)
        dataset = user.upload(("data.json", body))["id"]
        jobs = [user.submit(analysis, dataset, params=params, exclude={name: [None]})]
        if model := user.result(jobs[0])["model"]:
            jobs.append(user.submit("predict", dataset, params={"model": model}))
            if name in params.get("targets", ()):
                row = user.result(jobs[1])["tables"]["predictions"][0]
                assert row["values"][name] == pytest.approx(form["meta"][name][0], rel=0.2)
        for job in jobs:
            for link in user.result(job)["links"].values():
                assert user.http.get(link["url"] + "?format=csv").text.count("\n") > link["n_rows"]
            assert user.http.get(f"/v1/jobs/{job['id']}/report").is_success


def test_a_list_of_matches_becomes_a_column_for_each_field():
    matches = [[{"label": "=a", "score": 0.123456789}, {"label": "b", "score": 0.5}], [], None]
    text = "".join(table_csv(pl.DataFrame({"matches": matches})))
    assert list(csv.reader(io.StringIO(text))) == [
        ["matches.label", "matches.score"],
        ["'=a; b", "0.123456789; 0.5"],
        ["", ""],
        ["", ""],
    ]
