import csv
import io
import json
import sys
from collections import Counter
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldlight_client import Client
from foldlight_client.commands.options import Reading, Spec
from foldlight_client.commands.terminal import plain, print_predictions, print_table, say
from foldlight_client.errors import FoldlightError
from foldlight_client.files import save
from foldlight_client.predictions import flat_rows
from foldlight_client.transport import Transport
from foldlight_core.readers.base import ReadOptions
from foldlight_core.simulate.cells import simulate_cells
from tests.support.api import json_body
from tests.support.commands import awkward_plate, invoke, plate_csv
from tests.support.gallery import AWKWARD
from tests.support.server import free_port


@pytest.fixture
def plate(tmp_path):
    path = tmp_path / "plate.csv"
    path.write_bytes(plate_csv()[0])
    return path


def test_upload_prints_only_an_id_that_run_takes(api, plate):
    dataset = invoke(api, "upload", plate).stdout.strip()
    job = invoke(api, "run", "melt_fit", dataset, "--no-wait").stdout.strip()
    result = json.loads(invoke(api, "result", job, "--json").stdout)
    assert len(result["tables"]["fits"]) == 96
    assert job in invoke(api, "jobs", "--dataset", dataset).stdout
    assert "successful" in invoke(api, "cancel", job).stdout
    assert json.loads(invoke(api, "datasets", "--json", "--limit", 1).stdout)[0]["id"] == dataset


def test_names_stay_text_in_the_terminal_the_report_and_csv(api, tmp_path):
    saving = ["--report", tmp_path / "r.html", "--tables", tmp_path / "tables"]
    done = invoke(api, "run", "melt_fit", awkward_plate(tmp_path), *saving)
    assert done.exit_code == 0, done.output
    assert all(name in done.stdout for name in [*AWKWARD, "[red]z[/red]"])
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in (tmp_path / "r.html").read_text()
    with (tmp_path / "tables" / "fits.csv").open(encoding="utf-8-sig") as file:
        assert [row["sample"] for row in csv.DictReader(file)][:2] == ["<b>x</b>", "'=1+1"]


@given(st.text() | st.just("\x1b[2J\x9b\r"))
def test_no_text_can_drive_a_terminal(text):
    assert not set(plain(text)) & set("\x1b\x9b\r\n\a\b")


def test_a_model_is_trained_named_and_applied(api, tmp_path):
    known, new = tmp_path / "known.json", tmp_path / "new.json"
    known.write_bytes(json_body(simulate_cells(0)))
    new.write_bytes(json_body(simulate_cells(1)))
    options = ["--step", "snv", "-p", "target=state", "--alias", "cell-state"]
    assert invoke(api, "run", "classify", known, *options).exit_code == 0
    assert "cell-state" in invoke(api, "models").stdout
    answer = json.loads(invoke(api, "predict", "cell-state", new, "--json").stdout)
    pairs = zip(answer["predictions"], simulate_cells(1).column("state"), strict=True)
    assert sum(row["label"] == state for row, state in pairs) > 0.75 * 144
    assert "probability" in invoke(api, "predict", "cell-state", new).stdout


def test_every_upload_option_has_a_flag():
    assert {each.name for each in fields(Reading)} >= {"sheet", *ReadOptions.model_fields}


def test_exit_codes_tell_the_causes_apart(api, plate, tmp_path):
    gappy = tmp_path / "gappy.json"
    gappy.write_text('{"axes": [{"values": [1, 2, 3]}], "spectra": [[1, null, 2]]}')
    nowhere = f"http://127.0.0.1:{free_port()}"
    for code, cause, arguments in [
        (1, "colour", ["run", "melt_fit", plate, "-p", "colour=red"]),
        (2, "no file or dataset 'plat.csv'", ["run", "melt_fit", "plat.csv"]),
        (2, "NAME=VALUE", ["run", "melt_fit", plate, "-p", "colour"]),
        (3, "no reading at 2", ["run", "preprocess", gappy, "--step", "snv"]),
        (4, "No answer", ["jobs", "--url", nowhere, "--patience", 0]),
        (5, "key", ["jobs", "--key", "wrong"]),
    ]:
        done = invoke(api, *arguments)
        assert (done.exit_code, done.stdout) == (code, "")
        assert cause in done.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.json", '{"steps": [{"step": "snv"}], "params": {"k": 2}}'.encode("utf-16")),
        ("s.toml", 'steps = [{step = "snv"}]\n[params]\nk = 2'.encode("utf-8-sig")),
    ],
)
def test_options_add_to_a_spec_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    options = Spec(
        spec=tmp_path / name,
        param=["model.kind=lda", "range=[20, 50]", "target=NaN"],
        step=['{"step": "pca", "components": 3}'],
        where=["lot=007", "lot=a=b"],
        seed=4,
    )
    assert options.build("classify") == {
        "analysis": "classify",
        "steps": [{"step": "snv"}, {"step": "pca", "components": 3}],
        "params": {"k": 2, "model": {"kind": "lda"}, "range": [20, 50], "target": "NaN"},
        "where": {"lot": ["007", "a=b"]},
        "seed": 4,
    }


def test_a_list_needs_no_quotes():
    params = Spec(param=["targets=[fat, dry matter]", "reference=[water,0]"]).build(None)["params"]
    assert params == {"targets": ["fat", "dry matter"], "reference": ["water", 0]}


def test_rows_are_chosen_by_value_range_blank_and_number():
    options = Spec(
        where=["ph=6..7.5", "dose=..1e-3", "lot=", "lot=null", "name=[red]z", "id=a..b"],
        exclude=["row=12", "row=3", 'sample=["1..2", null]', "t=-5.."],
    )
    assert options.build(None) == {
        "where": {
            "ph": {"min": 6, "max": 7.5},
            "dose": {"max": 0.001},
            "lot": [None, "null"],
            "name": ["[red]z"],
            "id": ["a..b"],
        },
        "exclude": {"row": [12, 3], "sample": ["1..2", None], "t": {"min": -5}},
    }
    with pytest.raises(FoldlightError, match="either values or one range for 'ph'"):
        Spec(where=["ph=6..7", "ph=8"]).build(None)


def test_a_job_takes_the_chosen_rows(api, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("sample,ph,lot,400,402\na,5,,1,2\nb,6,,1,2\nc,7,x,1,2\nd,7,,1,2\ne,8,,1,2\n")
    rows = ["--where", "ph=6..", "--where", "lot=", "--exclude", "row=3"]
    result = json.loads(invoke(api, "run", "preprocess", table, *rows, "--json").stdout)
    assert api.spectra(result["dataset"])["meta"]["sample"] == ["b", "e"]


def test_a_target_keeps_its_column_whatever_its_name(capsys):
    targets = {"t2": 1.5, "q": 2.5, "sample": 3.5, "q_low": 4.5, "foldlight t2": 5.5}
    prediction = {"sample": "s1", "in_domain": True, "values": targets, "t2": 77.0, "q": 88.0}
    prediction |= {"intervals": {"q": [2.0, 3.0]}, "meta": {"t2": 1.25}}
    (row,) = flat_rows([prediction])
    assert row.items() >= (targets | {"given t2": 1.25, "foldlight q": 88.0}).items()
    assert {"s1", 77.0, 2.0, 3.0} <= set(row.values())
    print_predictions({"predictions": [prediction], "notes": []})
    shown = capsys.readouterr().out.split()
    assert {"1.500", "2.500", "3.500", "77.00", "s1"} <= set(shown)


def test_whoever_waits_is_told_once_what_the_job_waits_for(api, plate, monkeypatch, caplog):
    """The service's own test shows that it sets this message; here it is laid over its answers."""
    asked, answer = Counter(), Transport.json

    def compiling_at_first(transport, method, path, **content):
        found = answer(transport, method, path, **content)
        if "Prefer" in content.get("headers", {}):
            asked[transport] += 1
            if asked[transport] <= 2:
                return found | {"status": "running", "message": "Compiling."}
        return found

    monkeypatch.setattr(Transport, "json", compiling_at_first)
    watching = [
        "watch",
        plate.parent,
        "--once",
        "--settle=0",
        "--interval=0.05",
        "--run=preprocess",
    ]
    for arguments in (["run", "preprocess", plate], watching):
        assert invoke(api, *arguments).stderr.count("Compiling.") == 1
    with Client(api.url, api.key) as client:
        client.run("preprocess", client.upload(plate)["id"])
    assert caplog.messages == ["Compiling."]


def test_a_table_lines_up_and_survives_a_narrow_code_page(monkeypatch, capsys):
    rows = [{"sample": "試料", "tm": 61.25}, {"sample": "a", "tm": None}]
    print_table(rows)
    assert capsys.readouterr().out == "sample     tm\n-------------\n試料    61.25\na           –\n"
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n"))
    say("ΔTm")
    assert sys.stdout.buffer.getvalue() == b"\\u0394Tm\n"


def test_saving_through_a_link_keeps_the_link(tmp_path):
    (tmp_path / "latest.csv").symlink_to(tmp_path / "march.csv")
    save(tmp_path / "latest.csv", b"tm")
    assert (tmp_path / "march.csv").read_bytes() == b"tm"
