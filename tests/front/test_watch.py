import json
import os
import shutil
import sys
import threading
import time
import uuid
from collections import Counter

import pytest

from foldlight_client import Client
from foldlight_client.watch.folder import Folder, Stamp
from foldlight_client.watch.spool import Spool
from tests.support.commands import invoke, plate_csv
from tests.support.server import FOLDLIGHT, Process, Server, environment, free_port, until


def spectrum(number=0, points=20):
    return b"x,y\n" + b"".join(b"%d,%d\n" % (400 + x, number + x % 7) for x in range(points))


@pytest.fixture
def project(api):
    return api.with_new_key(uuid.uuid4().hex)


def sweep(project, folder, *options, code=0):
    done = invoke(project, "watch", folder, "--once", "--settle=0", "--interval=0.05", *options)
    assert done.exit_code == code, done.output
    return done


def stored(service):
    with Client(service.url, service.key) as client:
        return sorted((each["name"], each["n_points"]) for each in client.datasets())


def saved(folder):
    return sorted(path.name for path in (folder / "foldlight-results").iterdir())


def test_a_refused_file_is_reported_and_stops_nothing(project, tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(range(256)))
    for name in ("b.csv", "c.csv", "d.csv.part"):
        (tmp_path / name).write_bytes(spectrum())
    assert "a.bin: refused" in sweep(project, tmp_path, code=1).stdout
    assert stored(project) == [("b.csv", 20), ("c.csv", 20)]
    assert saved(tmp_path) == ["a.bin.error.txt", "b.csv.json", "c.csv.json", "journal.jsonl"]
    (tmp_path / "a.bin").write_bytes(spectrum())
    sweep(project, tmp_path)
    assert saved(tmp_path) == ["a.bin.json", "b.csv.json", "c.csv.json", "journal.jsonl"]


def test_a_huge_file_is_refused_unread(project, tmp_path):
    with (tmp_path / "video.avi").open("wb") as sparse:
        sparse.truncate(2**36)
    assert "over 4 GiB" in sweep(project, tmp_path, code=1).stdout
    (tmp_path / "video.avi").unlink()


def test_nothing_is_sent_twice(project, tmp_path):
    (tmp_path / "a.csv").write_bytes(spectrum())
    sweep(project, tmp_path)
    shutil.rmtree(tmp_path / "foldlight-results")
    sweep(project, tmp_path)
    with (tmp_path / "foldlight-results" / "journal.jsonl").open("a") as journal:
        journal.write('{"file": "torn')
    (tmp_path / "a.csv").touch()
    assert sweep(project, tmp_path).stdout == ""
    (tmp_path / "old").mkdir()
    (tmp_path / "a.csv").rename(tmp_path / "old" / "b.csv")
    assert sweep(project, tmp_path).stdout == ""
    assert stored(project) == [("a.csv", 20)]


def answers(folder, pattern="*.json"):
    found = (folder / "foldlight-results").glob(pattern)
    return {path.name: json.loads(path.read_text()) for path in found}


def test_the_result_of_a_file_that_grows_is_that_of_the_whole(project, tmp_path):
    for points in (10, 15, 20):
        (tmp_path / "a.csv").write_bytes(spectrum(points=points))
        sweep(project, tmp_path)
    assert stored(project) == [("a.csv", 10), ("a.csv", 15), ("a.csv", 20)]
    assert saved(tmp_path) == ["a.csv.json", "journal.jsonl", "superseded"]
    assert answers(tmp_path)["a.csv.json"]["n_points"] == 20
    assert {each["n_points"] for each in answers(tmp_path, "superseded/*").values()} == {10, 15}


def test_a_new_measurement_under_an_old_name_overwrites_nothing(project, tmp_path):
    for number in (0, 1):
        (tmp_path / "last.csv").write_bytes(spectrum(number))
        sweep(project, tmp_path)
    assert stored(project) == [("last.csv", 20)] * 2
    assert saved(tmp_path) == ["journal.jsonl", "last.csv.json", "last.csv.v2.json"]


def test_a_measurement_appended_later_deletes_nothing(project, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("sample,400,402\na,1,2\n")
    os.utime(log, (time.time() - 3600,) * 2)
    sweep(project, tmp_path)
    log.write_text("sample,400,402\na,1,2\nb,3,4\n")
    sweep(project, tmp_path)
    assert stored(project) == [("log.csv", 2)] * 2
    assert saved(tmp_path) == ["journal.jsonl", "log.csv.json", "log.csv.v2.json"]


def test_a_refused_addition_keeps_the_first_result(project, tmp_path):
    for content, code in (
        (spectrum(), 0),
        (spectrum() + b"420,1\n421,broken\n422,3\n", 1),
        (spectrum(2), 0),
    ):
        (tmp_path / "a.csv").write_bytes(content)
        sweep(project, tmp_path, code=code)
    assert stored(project) == [("a.csv", 20)] * 2
    assert {"a.csv.earlier.json", "a.csv.v2.json"} <= set(saved(tmp_path))


@pytest.mark.parametrize("options", [[], ["--name", "m.csv"]])
def test_growth_deletes_no_dataset(project, tmp_path, options):
    by_hand = project.upload(("m.csv", spectrum(points=10)), name="m.csv")
    (tmp_path / "copy").mkdir()
    for name, points in (("copy/m.csv", 10), ("m.csv", 10), ("m.csv", 20)):
        (tmp_path / name).write_bytes(spectrum(points=points))
        sweep(project, tmp_path, *options)
    assert sorted(points for _, points in stored(project)) == [10, 10, 10, 20]
    assert project.http.get(f"/v1/datasets/{by_hand['id']}").json() == by_hand


@pytest.mark.parametrize("upset", ["rename", "lose the journal"])
def test_no_result_is_overwritten(project, tmp_path, upset):
    for name, number in (("run.csv", 0), ("run.csv", 1), ("new.csv", 2)):
        (tmp_path / name).write_bytes(spectrum(number))
        sweep(project, tmp_path)
    before = answers(tmp_path)
    if upset == "rename":
        (tmp_path / "new.csv").replace(tmp_path / "run.csv")
    else:
        (tmp_path / "foldlight-results" / "journal.jsonl").unlink()
    sweep(project, tmp_path)
    (tmp_path / "run.csv").write_bytes(spectrum(3))
    sweep(project, tmp_path)
    after = answers(tmp_path)
    assert {name: after[name] for name in before} == before
    assert len({each["id"] for each in after.values()}) == len(after) == len(stored(project)) == 4


@pytest.mark.parametrize("rotate", [os.rename, shutil.copyfile])
def test_a_rotated_file_is_not_sent_again(project, tmp_path, rotate):
    for number in range(3):
        (tmp_path / "run.csv").write_bytes(spectrum(number))
        sweep(project, tmp_path)
        rotate(tmp_path / "run.csv", tmp_path / f"run.{number}.csv")
    assert stored(project) == [("run.csv", 20)] * 3


def test_a_job_that_ended_for_a_passing_reason_is_run_again(project, tmp_path, monkeypatch):
    (tmp_path / "plate.csv").write_bytes(plate_csv()[0])
    wait = Client.wait
    with monkeypatch.context() as patched:
        patched.setattr(Client, "wait", lambda client, job: wait(client, client.cancel(job)["id"]))
        sweep(project, tmp_path, "--run", "melt_fit", code=3)
    sweep(project, tmp_path, "--run", "melt_fit")
    assert saved(tmp_path) == ["journal.jsonl", "plate.csv.json"]


def test_a_job_that_its_data_failed_is_not_run_again(project, tmp_path):
    (tmp_path / "gappy.csv").write_text("sample,400,402,404\na,1,,2\nb,1,2,3\n")
    for _ in range(2):
        sweep(project, tmp_path, "--run", "preprocess", "--step", "snv", code=3)
    assert len(project.http.get("/v1/jobs").json()["items"]) == 1


def test_the_longest_names_get_results_of_their_own(project, tmp_path):
    names = ["é" * 125 + "a.csv", "é" * 125 + "b.csv", "z.csv"]
    for name in names:
        (tmp_path / name).write_bytes(spectrum())
    sweep(project, tmp_path)
    assert sorted(each["files"][0]["name"] for each in answers(tmp_path).values()) == sorted(names)


def test_a_result_that_cannot_be_saved_stops_no_other(project, tmp_path):
    (tmp_path / "foldlight-results").mkdir()
    (tmp_path / "foldlight-results" / "a").write_text("a file, where a folder is needed")
    (tmp_path / "a").mkdir()
    for name in ("a/1.csv", "b.csv"):
        (tmp_path / name).write_bytes(spectrum())
    assert "a/1.csv" in sweep(project, tmp_path, code=2).stderr
    assert list(answers(tmp_path)) == ["b.csv.json"]


def test_files_overwritten_during_an_outage_are_all_sent(project, tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    command = [*FOLDLIGHT, "watch", inbox, "--settle=0.1", "--interval=0.05"]
    down = environment(url=f"http://127.0.0.1:{free_port()}", key=project.key)
    contents = [spectrum(points=10), bytes(range(256)), spectrum(1, points=11), spectrum(2)]
    with Process(command, tmp_path / "watch.log", down):
        for count, content in enumerate(contents, 1):
            (inbox / "last.csv").write_bytes(content)
            until(lambda count=count: len(list(inbox.glob("*/.waiting/*.json"))) == count, 30)
    sweep(project, inbox, code=1)
    assert stored(project) == [("last.csv", 10), ("last.csv", 11), ("last.csv", 20)]
    assert [path.read_bytes() for path in inbox.glob("*/refused/*/last.csv")] == contents[1:2]


def test_a_spec_runs_on_each_file(project, tmp_path):
    content, truth = plate_csv(["A1"])
    (tmp_path / "plate.csv").write_bytes(content)
    (tmp_path / "spec.json").write_text('{"analysis": "melt_fit"}')
    sweep(project, tmp_path, "--spec", tmp_path / "spec.json", "--reports")
    result = json.loads((tmp_path / "foldlight-results" / "plate.csv.json").read_text())
    assert result["tables"]["fits"][0]["tm"] == pytest.approx(truth["A1"], abs=0.3)
    assert saved(tmp_path) == ["journal.jsonl", "plate.csv.html", "plate.csv.json"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who has a file open")
def test_an_empty_or_open_file_is_not_complete(tmp_path):
    folder = Folder(tmp_path, settle=0, patterns=["*.CSV"], leave_out=[])
    (tmp_path / "empty.csv").touch()
    (tmp_path / "log.txt").write_text("started")
    with (tmp_path / "a.csv").open("wb", buffering=0) as file:
        file.write(spectrum())
        assert folder.complete_files(lambda *_: False) == []
    assert [path.name for path, _ in folder.complete_files(lambda *_: False)] == ["a.csv"]


def write_slowly(path, content, keep_open):
    """Pauses outlast the settling time, so that the watcher is misled where it can be."""
    third = content.index(b"\n", len(content) // 3) + 1
    parts = [content[:third], content[third : 2 * third], content[2 * third :]]
    with path.open("ab", buffering=0) as file:
        if not keep_open:
            file.close()
        for part in parts:
            with path.open("ab") as appending:
                appending.write(part)
            time.sleep(2)


def test_500_files_give_500_whole_datasets_though_both_sides_are_killed(tmp_path):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    files = {f"{number:03}.csv": spectrum(number % 100) for number in range(500)}
    slow = list(files)[::25]
    writers = [
        threading.Thread(target=write_slowly, args=(inbox / name, files[name], index % 2))
        for index, name in enumerate(slow)
    ]

    def results():
        return [json.loads(path.read_text()) for path in inbox.glob("foldlight-results/*.json")]

    with Server(tmp_path / "data", concurrency=1) as server:
        command = [*FOLDLIGHT, "watch", inbox, "--settle=0.3", "--interval=0.1"]
        env = environment(url=server.url, key=server.key)
        with Process(command, tmp_path / "watch.log", env) as watcher:
            for writer in writers:
                writer.start()
            until(results)
            for name in files.keys() - slow:
                (inbox / name).write_bytes(files[name])
            for victim, count in ((watcher, 100), (server, 250)):
                until(lambda count=count: len(saved(inbox)) > count, seconds=600)
                victim.kill()
                victim.start()
            until(lambda: len(saved(inbox)) > 500, seconds=600)
            for writer in writers:
                writer.join()
        sweep(server, inbox)
        datasets = stored(server)
    assert [name for name, points in datasets if points == 20] == list(files)
    assert {name for name, points in datasets if points < 20} <= set(slow)
    assert Counter(each["n_points"] for each in results()) == {20: 500}


def test_a_torn_or_lost_copy_is_made_again(project, tmp_path):
    waiting = tmp_path / "foldlight-results" / ".waiting"
    (tmp_path / "a.csv").write_bytes(spectrum())
    Spool(waiting).add(tmp_path / "a.csv", "a.csv", Stamp.of(tmp_path / "a.csv"))
    next(path for path in waiting.iterdir() if not path.suffix).unlink()
    (waiting / "1-1.json").write_text('["b.c')
    sweep(project, tmp_path)
    assert stored(project) == [("a.csv", 20)]


def test_foreign_lines_in_the_journal_are_passed_over(project, tmp_path):
    (tmp_path / "a.csv").write_bytes(spectrum())
    sweep(project, tmp_path)
    with (tmp_path / "foldlight-results" / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"a": 1}\n7\n\xff\n')
    sweep(project, tmp_path)
    assert stored(project) == [("a.csv", 20)]


def test_a_file_that_grows_and_takes_its_final_name_supersedes_its_first_part(project, tmp_path):
    (tmp_path / "running.csv").write_bytes(spectrum(points=10))
    sweep(project, tmp_path)
    (tmp_path / "running.csv").rename(tmp_path / "lot7.csv").write_bytes(spectrum())
    sweep(project, tmp_path)
    with Client(project.url, project.key) as client:
        tags = {each["name"]: each["tags"] for each in client.datasets()}
    assert tags == {"running.csv": ["superseded"], "lot7.csv": []}
    assert saved(tmp_path) == ["journal.jsonl", "lot7.csv.json", "superseded"]


@pytest.mark.parametrize("deleted", [False, True])
def test_an_old_name_is_used_only_while_its_dataset_exists(api, tmp_path, deleted):
    name = uuid.uuid4().hex
    project = api.with_new_key(name)
    instrument = project if deleted else api.with_new_key(name, ["write"])
    (tmp_path / "wrong.csv").write_bytes(spectrum())
    sweep(instrument, tmp_path)
    if deleted:
        project.http.delete(f"/v1/datasets/{answers(tmp_path)['wrong.csv.json']['id']}")
    (tmp_path / "wrong.csv").rename(tmp_path / "right.csv")
    shutil.rmtree(tmp_path / "foldlight-results")
    sweep(instrument, tmp_path)
    assert stored(project) == [("right.csv" if deleted else "wrong.csv", 20)]


@pytest.mark.parametrize("results_too", [False, True])
def test_a_files_past_outlives_the_journal(project, tmp_path, results_too):
    for number, (name, points) in enumerate([("a.csv", 20), ("grows.csv", 10), ("last.csv", 20)]):
        (tmp_path / name).write_bytes(spectrum(number, points))
    sweep(project, tmp_path)
    first = answers(tmp_path)["a.csv.json"]["id"]
    (tmp_path / "foldlight-results" / "journal.jsonl").unlink()
    if results_too:
        shutil.rmtree(tmp_path / "foldlight-results")
    (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    (tmp_path / "grows.csv").write_bytes(spectrum(1))
    (tmp_path / "last.csv").write_bytes(spectrum(3))
    sweep(project, tmp_path)
    with Client(project.url, project.key) as client:
        found = sorted((each["name"], each["n_points"], each["tags"]) for each in client.datasets())
    assert found == [
        ("a.csv", 20, []),
        ("grows.csv", 10, ["superseded"]),
        ("grows.csv", 20, []),
        *[("last.csv", 20, [])] * 2,
    ]
    after = answers(tmp_path)
    others = {"b.csv.json"} if results_too else {"a.csv.json", "last.csv.v2.json"}
    assert after.keys() == {"grows.csv.json", "last.csv.json", *others}
    assert after[min(others)]["id"] == first
    assert after["grows.csv.json"]["n_points"] == 20
    assert sweep(project, tmp_path).stdout == ""


def test_with_a_new_sheet_a_renamed_file_gets_the_labels_of_its_new_name(project, tmp_path):
    inbox, sheet = tmp_path / "inbox", tmp_path / "sheet.csv"
    inbox.mkdir()
    (inbox / "a.csv").write_bytes(spectrum())
    sweep(project, inbox)
    shutil.rmtree(inbox / "foldlight-results")
    (inbox / "a.csv").rename(inbox / "b.csv")
    sheet.write_text("file,lot\na.csv,7\nb.csv,8\n")
    sweep(project, inbox, "--sheet", sheet)
    assert project.spectra(answers(inbox)["b.csv.json"]["id"])["meta"]["lot"] == [8]
