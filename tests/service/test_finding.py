"""Names, tags, search and aliases."""

import pytest

from foldlight_core.data.spectra import Axis, Spectra
from foldlight_services import datasets, formats, naming, tables
from foldlight_services.naming import Naming
from foldlight_services.objects import Actor, Paging
from foldlight_services.search import Search
from tests.support.api import ok
from tests.support.workloads import PLATE, calibrate, mixtures, problem


def found(user, kind, **params):
    return [each["id"] for each in ok(user.http.get(f"/v1/{kind}", params=params))["items"]]


def test_both_databases_match_by_part_and_regardless_of_case(database, tmp_path):
    actor, ids = Actor("key", "lab"), {}
    for name, sample in [("Große PLATTE", "5 µM"), ("100%_pure", "ЛИЗОЦИМ"), ("x", "a\0b\\")]:
        spectra = Spectra.build([[1, 2]], Axis([1, 2]), meta={"Sample": [sample]}, name=name)
        with database.write() as connection:
            ids[name] = datasets.insert(connection, actor, formats.write_dataset(spectra, tmp_path))
    naming.change(database, actor, tables.datasets, ids["x"], Naming(name="y", tags=["QC run"]))

    def names(project="lab", **wanted):
        page = datasets.page(database, project, Paging(), Search(**wanted))
        return [each["name"] for each in page["items"]]

    assert names(words="GROSSE  pl") == names(words="5 μm") == ["Große PLATTE"]
    assert names(words="%") == names(words="_") == names(words="лизо") == ["100%_pure"]
    assert names(words="\0") == names(words="\\") == names(words="qc") == ["y"]
    assert (names(tags=["qc RUN"]), names(tags=["qc"]), names(words="x")) == (["y"], [], [])
    assert names(project="other", words="qc") == []


def test_datasets_are_found_by_file_sample_tag_and_date(user):
    plate = ok(user.http.post("/v1/datasets?tag=QC&tag=qc", files={"files": PLATE}), 201)
    other = user.upload_spectra(mixtures())
    assert plate["tags"] == ["QC"]
    for wanted in ({"q": "ATE.CSV"}, {"q": "a2"}, {"tag": "qc"}):
        assert found(user, "datasets", **wanted) == [plate["id"]]
    assert found(user, "datasets", created_after=other["created_at"][:10] + "T00:00:00-00:00")
    assert found(user, "datasets", created_before="2001-01-01") == []
    # Typed into a URL, this is 23:59 ahead of UTC, and so a day before the dataset was made.
    typed = f"/v1/datasets?created_before={other['created_at'][:19]}+23:59"
    assert ok(user.http.get(typed))["items"] == []
    assert found(user, "datasets", created_after="2001-01-01", q="s29") == [other["id"]]
    problem(user.http.get("/v1/datasets?created_after=2027"), 422, "invalid-input")
    user.http.delete(f"/v1/datasets/{plate['id']}")
    assert found(user, "datasets", q="plate") == []


def test_a_new_name_is_audited_and_changes_no_result(user):
    dataset = user.upload_spectra(mixtures())["id"]
    job, model = calibrate(user, dataset)
    result, route = user.result(user.job(job)), f"/v1/datasets/{dataset}"
    ok(user.http.patch(route, json={"name": "March", "tags": ["a", "b"]}))
    changed = ok(user.http.patch(route, json={"add_tags": ["c"], "remove_tags": ["A"]}))
    assert (changed["name"], changed["tags"]) == ("March", ["b", "c"])
    entry = ok(user.http.get("/v1/audit", params={"action": "dataset.updated"}))["items"][0]
    assert entry["detail"]["before"] == {"name": "March", "tags": ["a", "b"]}
    assert user.result(user.job(calibrate(user, dataset)[0]))["provenance"] == result["provenance"]
    listed = ok(user.http.get("/v1/jobs", params={"q": "march"}))["items"][-1]
    assert (listed["dataset_name"], listed["verdict"]) == ("March", result["verdict"])
    card = ok(user.http.patch(f"/v1/models/{model}", json={"name": "First try"}))
    score = {"metric": "rmse", "value": result["summary"]["rmse"]["amount"]}
    assert (card["target"], card["score"]) == ("amount", score)
    assert found(user, "models", q="first") == [model]
    assert len(found(user, "models", q="AMOU")) == len(found(user, "jobs", q="held-out")) == 2
    ok(user.http.patch(f"/v1/jobs/{job}", json={"tags": ["kept"]}))
    assert found(user, "jobs", tag="kept") == [job]


def test_a_key_that_may_not_read_learns_nothing_by_tagging(user):
    dataset = user.upload(PLATE)["id"]
    writer = user.with_new_key(ok(user.http.get("/v1/keys"))["items"][0]["project"], ["write"])
    answer = writer.http.patch(f"/v1/datasets/{dataset}", json={"tags": ["x"]})
    assert (answer.status_code, answer.content) == (204, b"")


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (["lot 7/a/1.spc", "lot 7/b/1.spc"], "lot 7 (2 files)"),
        (["a.spc", "b.spc", "c/d.spc"], "a to d (3 files)"),
    ],
)
def test_several_files_get_a_name(files, name):
    assert naming.of_files(files) == name


def test_an_alias_moves_only_from_where_the_caller_thinks_it_is(user):
    dataset = user.upload_spectra(mixtures())["id"]
    first, second, third = (calibrate(user, dataset)[1] for _ in range(3))

    def move(model, **expected):
        return user.http.put("/v1/aliases/Release", json={"model": model, **expected})

    problem(move(first, expected=second), 409, "conflict")
    ok(move(first, expected=None))
    problem(move(second, expected=None), 409, "conflict")
    ok(move(second, expected=first))
    assert second in problem(move(third, expected=first), 409, "conflict")
    (alias,) = ok(user.http.get("/v1/aliases"))["items"]
    assert alias == ok(user.http.get("/v1/aliases/Release"))
    moves = [(each["before"], each["model"]) for each in alias["history"]]
    assert (alias["model"], moves) == (second, [(first, second), (None, first)])
    assert found(user, "models", q="releas") == [second]
    refusal = user.http.put("/v1/aliases/my model", json={"model": first})
    assert "digits, dots, hyphens" in problem(refusal, 422, "invalid-input")
