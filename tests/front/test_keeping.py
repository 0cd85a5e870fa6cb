"""The commands that derive, find, fetch and delete."""

import csv
import json
import uuid

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldlight_client.errors import FoldlightError
from foldlight_client.files import inside
from foldlight_client.predictions import predictions_csv
from foldlight_client.specs import changed
from tests.support.api import json_body
from tests.support.commands import invoke, plate_csv
from tests.support.workloads import calibrate, mixtures

LOT = b"sample,class,400,402\nB7,control,1,2\nB8,control,3,4\n"


@pytest.fixture
def lab(api):
    return api.with_new_key(uuid.uuid4().hex)


def run(lab, *arguments):
    done = invoke(lab, *arguments)
    assert done.exit_code == 0, done.output
    return done.stdout.strip()


def test_a_correction_is_shown_on_both_datasets(lab):
    old = lab.upload(("lot.csv", LOT))["id"]
    fix = ["--set", "class=treated", "--set", "lot=1.10", "--on", "sample=B7", "--reason", "a slip"]
    new = run(lab, "derive", old, *fix)
    assert lab.spectra(new)["meta"]["class"] == ["treated", "control"]
    assert "B7: control → treated" in run(lab, "show", new)
    assert "reason: a slip" in run(lab, "show", new)
    assert f"corrected; see {new}" in invoke(lab, "run", "preprocess", old, "--no-wait").stderr
    assert "--on" in invoke(lab, "derive", old, "--set", "a=1", "--where", "sample=B7").stderr
    again = run(lab, "reread", old, "--x-offset", 100)
    assert lab.spectra(again)["axes"][0]["values"] == [500, 502]


def test_joining_by_tag_leaves_out_fragments_and_refuses_doubles(lab, tmp_path):
    for content in (LOT, LOT + b"B9,treated,5,6\n"):
        (tmp_path / "lot.csv").write_bytes(content)
        run(lab, "watch", tmp_path, "--once", "--settle=0", "--interval=0.05", "--tag", "march")
    assert len(json.loads(run(lab, "datasets", "--tag", "superseded", "--json"))) == 1
    joined = run(lab, "derive", "--from-tag", "march", "--tag", "march")
    assert lab.spectra(joined)["meta"]["sample"] == ["B7", "B8", "B9"]
    assert "count twice" in invoke(lab, "derive", "--from-tag", "march").stderr
    run(lab, "edit", joined, "--untag", "march", "--name", "Training set")
    assert joined in run(lab, "datasets", "-q", "training", "--since", "2001-01-01")
    assert run(lab, "datasets", "--before", "2001-01-01") == ""


def test_a_dataset_and_its_files_come_back_as_they_went(lab, tmp_path):
    files = [("a/lot.csv", LOT), ("../../lot.csv", LOT.replace(b"B", b"C"))]
    dataset = lab.upload(*files)["id"]
    (tmp_path / "lot.csv").write_text("mine")
    run(lab, "download", dataset, tmp_path, "--files")
    saved = [(tmp_path / name).read_bytes() for name in ("a/lot.csv", "lot-2.csv", "lot.csv")]
    assert saved == [files[0][1], files[1][1], b"mine"]
    run(lab, "download", dataset, tmp_path / "all.npz")
    copy = run(lab, "upload", tmp_path / "all.npz")
    assert lab.spectra(copy)["spectra"] == lab.spectra(dataset)["spectra"]


@given(st.text(alphabet="./\\:a \0"))
def test_no_file_name_leads_out_of_its_folder(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()
    assert folder in inside(folder, name).resolve().parents


def test_a_model_is_exported_imported_named_and_deleted(lab, tmp_path):
    dataset = lab.upload_spectra(mixtures())["id"]
    job, model = calibrate(lab, dataset)
    run(lab, "export", model, tmp_path / "m.safetensors")
    copy = run(lab, "import", tmp_path / "m.safetensors", "--alias", "amount")
    assert invoke(lab, "alias", "amount", model, "--expect", "none").exit_code == 1
    run(lab, "alias", "amount", model, "--expect", copy)
    assert model in run(lab, "aliases")
    assert copy in run(lab, "alias", "amount")
    assert "rmse 0.0" in run(lab, "models")
    (tmp_path / "new.json").write_bytes(json_body(mixtures(3, seed=1)))
    run(lab, "predict", copy, tmp_path / "new.json", "--csv", tmp_path / "p.csv")
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    expected = lab.predict(model, mixtures(3, seed=1))["predictions"]
    assert [float(row["amount"]) for row in rows] == [each["values"]["amount"] for each in expected]
    run(lab, "alias", "amount", "--delete")
    run(lab, "delete", dataset, model, job)
    events = [json.loads(line)["type"] for line in run(lab, "events").splitlines()]
    assert events[-3:] == ["job.deleted", "model.deleted", "dataset.deleted"]


def test_a_job_is_run_again_with_changes(lab):
    job, _ = calibrate(lab, lab.upload_spectra(mixtures())["id"])
    options = ["-p", "model.components=1", "--exclude", "row=0", "--json"]
    spec = json.loads(run(lab, "rerun", job, *options))["provenance"]["spec"]
    assert spec["params"]["model"].items() >= {"kind": "pls", "components": 1}.items()
    assert (spec["params"]["targets"], spec["exclude"]) == (["amount"], {"row": [0]})


def test_row_numbers_carry_over_only_to_the_same_rows(lab):
    first = lab.upload_spectra(mixtures())["id"]
    job = run(lab, "run", "pca", first, "--exclude", "row=3", "--no-wait")

    def excluded(*arguments):
        return json.loads(run(lab, "rerun", job, *arguments, "--json"))["provenance"]["spec"][
            "exclude"
        ]

    assert excluded(run(lab, "derive", first, "--set", "lot=7")) == {"row": [3]}
    shifted = run(lab, "derive", first, "--exclude", "row=0")
    assert "mean other spectra" in invoke(lab, "rerun", job, shifted).output
    assert excluded(shifted, "--exclude", "row=2") == {"row": [2]}
    assert excluded(shifted, "--exclude", "row=[]") == {"row": []}


def test_a_new_exclusion_never_undoes_an_old_one():
    with pytest.raises(FoldlightError, match="already excludes"):
        changed({"exclude": {"ph": {"max": 5}}}, {"exclude": {"ph": {"min": 9}}})


def test_changes_add_exclusions_and_start_another_model_afresh():
    spec = {"params": {"model": {"kind": "pls", "components": 2}}, "exclude": {"sample": "a"}}
    changes = {"params": {"model": {"kind": "svr"}}, "exclude": {"sample": ["b"]}}
    assert changed(spec, changes) == changes | {"exclude": {"sample": ["a", "b"]}}


def test_text_stays_text_in_a_workbook(lab, tmp_path):
    names = ["=1+1", "007", "1-2", "http://example.org", "{=A1}", "<r><t>x</r>"]
    content, truth = plate_csv(names)
    (tmp_path / "plate.csv").write_bytes(content)
    saving = ["--excel", tmp_path / "r.xlsx", "--json"]
    result = json.loads(run(lab, "run", "melt_fit", tmp_path / "plate.csv", *saving))
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert book.sheetnames == ["Summary", *result["links"], "Provenance"]
    assert book["Summary"]["B2"].value == result["verdict"]
    columns = {column[0].value: column[1:] for column in book["fits"].columns}
    samples = [(cell.value.strip(), cell.data_type) for cell in columns["sample"]]
    assert samples == [(name, "s") for name in names]
    assert [cell.value for cell in columns["tm"]] == pytest.approx(list(truth.values()), abs=0.3)


def test_text_stays_text_in_saved_predictions():
    prediction = {"sample": "=A1", "values": {"+y": -1.5}, "outside": ["@far", "odd"]}
    header, row = predictions_csv([prediction]).decode().splitlines()
    assert (header, row) == ("sample,'+y,'+y_low,'+y_high,outside", "'=A1,-1.5,,,'@far; odd")


def test_joining_by_tag_never_takes_labels_that_were_corrected(lab, tmp_path):
    (tmp_path / "lot.csv").write_bytes(LOT)
    old = run(lab, "upload", tmp_path / "lot.csv", "--tag", "march")
    new = run(lab, "derive", old, "--set", "class=mended")
    assert f"{new} lacks the tag" in invoke(lab, "derive", "--from-tag", "march").stderr
    run(lab, "edit", new, "--tag", "march")
    joined = run(lab, "derive", "--from-tag", "march")
    assert lab.spectra(joined)["meta"]["class"] == ["mended"] * 2
