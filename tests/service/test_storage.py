"""The cache, deletion, and what a key may learn."""

import lzma
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from foldlight_core.readers.arrays.npz import write_npz
from foldlight_services import backups, blobs, formats, objects, tables
from foldlight_services.objects import Paging
from foldlight_services.settings import MIB, Settings
from foldlight_services.workspace import Workspace
from tests.support.api import WAIT, ok
from tests.support.server import Server, until
from tests.support.workloads import mixtures, problem


def cached_copy(server, result):
    return server.data_dir / "cache" / result["provenance"]["inputs"][0]["sha256"]["values"]


def test_a_changed_or_removed_cache_changes_no_answer(server, user):
    spectra = mixtures(seed=41)
    dataset = user.upload_spectra(spectra)["id"]
    copy = cached_copy(server, user.run("preprocess", dataset))

    def change_a_value():
        copy.write_bytes(copy.read_bytes()[:-8] + np.float64(7).tobytes())

    # The second change meets a copy that has been checked before.
    for harm in (change_a_value, lambda: None, change_a_value, lambda: shutil.rmtree(copy.parent)):
        harm()
        for each in (dataset, user.run("preprocess", dataset)["dataset"]):
            assert user.spectra(each)["spectra"] == spectra.values.tolist()


def test_a_deleted_dataset_leaves_the_cache_unless_another_shares_it(server, user):
    first, twin = (user.upload_spectra(mixtures(seed=42))["id"] for _ in range(2))
    job = user.submit("cluster", first, params={"k": 2})
    copy = cached_copy(server, user.result(job))
    for route in (f"jobs/{job['id']}", f"datasets/{first}"):
        assert user.http.delete(f"/v1/{route}").status_code == 204
    assert copy.exists()
    assert user.spectra(twin)["spectra"] == mixtures(seed=42).values.tolist()
    assert user.http.delete(f"/v1/datasets/{twin}").status_code == 204
    assert not copy.exists()


def test_other_machines_drop_deleted_content_too(database, settings, tmp_path):
    workspace = Workspace(settings.model_copy(update={"collect_seconds": 0.2}), database)
    file = formats.write_bytes(b"1.0", tmp_path, "values")
    with database.write() as connection:
        blobs.attach(connection, "owner", [file])
    shutil.rmtree(settings.data_dir / "scratch")
    with workspace.scratch() as folder:
        workspace.fetch(file, folder)
    copy = settings.data_dir / "cache" / file["sha256"]
    assert copy.read_bytes() == b"1.0"
    with database.write() as connection:
        connection.execute(tables.blob_uses.delete())
    blobs.collect(database)
    until(lambda: not copy.exists())


def test_a_restored_database_gives_room_back_and_names_no_absent_key_file(tmp_path):
    sample = Path(__file__).parents[1] / "release" / "c7e7665" / "sqlite.xz"
    (tmp_path / "backup").write_bytes(lzma.decompress(sample.read_bytes()))
    backups.restore(Settings(data_dir=tmp_path, database_url=None), tmp_path / "backup")
    server = Server(tmp_path, concurrency=1, parsers=1)
    del server.env["FOLDLIGHT_ADMIN_KEY"]
    with server:
        until(lambda: "serving on" in server.log.read_text())
        assert "admin.key" not in server.log.read_text()
        file = tmp_path / "foldlight.sqlite"
        before = file.stat().st_size
        large = server.api.upload(("large.npz", write_npz(mixtures(1000, 1000))))["id"]
        kept = server.api.upload_spectra(mixtures(200, 500))["id"]
        until(lambda: file.stat().st_size > before + 14 * MIB)
        assert server.api.http.delete(f"/v1/datasets/{large}").status_code == 204
        until(lambda: file.stat().st_size < before + 2 * MIB)
        assert server.api.spectra(kept)["spectra"] == mixtures(200, 500).values.tolist()


def test_a_dataset_may_be_deleted_while_it_is_being_used(user):
    with ThreadPoolExecutor(4) as pool:
        for seed in range(40):
            dataset = user.upload_spectra(mixtures(4, 5, seed))["id"]
            spec = {"analysis": "preprocess", "dataset": dataset}
            calls = [
                pool.submit(user.http.post, "/v1/jobs", json=spec),
                pool.submit(user.http.get, f"/v1/datasets/{dataset}/spectra"),
                pool.submit(user.http.delete, f"/v1/datasets/{dataset}"),
            ]
            submitted, read, deleted = (call.result() for call in calls)
            assert read.status_code in (200, 404), read.text
            outcome = (submitted.status_code, deleted.status_code)
            assert outcome in [(202, 409), (404, 204), (409, 204)], submitted.text
            if submitted.is_success:
                assert user.result(submitted.json())["dataset"]


@pytest.mark.parametrize("name", ["key", "action", "object"])
def test_a_filter_may_hold_any_character(database, name):
    with database.read() as connection:
        assert objects.page(connection, tables.audit, Paging(), {name: "\0"}) == ([], None)


def test_a_key_that_cannot_read_is_not_told_the_data(api):
    reader = api.with_new_key("blind-writes")
    writer = api.with_new_key("blind-writes", ["write"])
    form = {"axes": [{"values": [1, 2]}], "spectra": [[1, None], [3, 4], [5, 7]]}
    form["meta"] = {"sample": ["patient-17", "b", "c"]}
    dataset = ok(reader.http.post("/v1/datasets", json=form), 201)["id"]
    spec = {"analysis": "pca", "dataset": dataset}
    refused = spec | {"where": {"sample": ["nobody"]}}
    for key, is_told in [(reader, True), (writer, False)]:
        detail = problem(key.http.post("/v1/jobs", json=refused), 422, "invalid-input")
        failed = ok(key.http.post("/v1/jobs", json=spec, headers=WAIT), 202)
        cancelled = ok(key.http.post(f"/v1/jobs/{failed['id']}/cancel"))
        for text in (detail, failed["error"]["detail"], cancelled["error"]["detail"]):
            assert ("patient-17" in text) == is_told
