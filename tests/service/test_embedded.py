"""The embedded service across crashes, stops, backups and restores."""

import stat

import psutil
import pytest

from foldlight_core.simulate.melts import simulate_plate
from foldlight_services import backups, keys, schema
from foldlight_services.database import Database
from foldlight_services.problems import SetupError
from foldlight_services.settings import Settings
from tests.support.api import Api, ok
from tests.support.server import Server, foldlight, until
from tests.support.workloads import PLATE, calibrate, mixtures, start_endless

SMALL = {"concurrency": 1, "parsers": 1}


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_every_accepted_job_ends_once_after_a_kill(tmp_path):
    with Server(tmp_path, **SMALL) as server:
        api = server.api
        plate = api.upload_spectra(simulate_plate())["id"]
        _, model = calibrate(api, api.upload_spectra(mixtures())["id"])
        predicted = api.predict(model, mixtures(3, seed=1))
        endless = start_endless(api)
        accepted = [api.submit(each, plate) for each in ["melt_fit", "preprocess"] * 15]
        assert ok(api.http.get("/v1/jobs?status=accepted"))["items"]
        family = server.family()
        server.kill()
        until(lambda: all(map(has_ended, family)))

        server.start()
        results = [api.result(job) for job in accepted]
        assert all(result["tables"] == results[0]["tables"] for result in results[::2])
        made = {each["id"] for each in ok(api.http.get("/v1/datasets"))["items"] if each["origin"]}
        assert made == {result["dataset"] for result in results[1::2]}
        assert api.predict(model, mixtures(3, seed=1)) == predicted
        assert len(list((tmp_path / "scratch").glob("*/alive"))) == 1

        # A graceful stop does not wait for a long job, and does not count against it.
        for _ in range(2):
            until(lambda: api.job(endless["id"])["status"] == "running")
            server.stop()
            server.start()
        assert api.job(endless["id"])["finished_at"] is None


def test_a_backup_of_a_live_service_restores_whole(tmp_path):
    old, new, backup = tmp_path / "old", tmp_path / "new", tmp_path / "backup"
    with Server(old, admin_key=None, **SMALL) as server:
        key_file = old / "admin.key"
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        key = key_file.read_text().strip()
        api = Api(server.url, key)
        plate = api.upload(PLATE)["id"]
        job, model = calibrate(api, api.upload_spectra(mixtures())["id"])
        routes = [
            f"datasets/{plate}/files/plate.csv",
            f"jobs/{job}/result",
            f"models/{model}/artifact",
        ]
        before = [api.http.get(f"/v1/{route}").content for route in routes]
        assert foldlight("backup", backup, data_dir=old).returncode == 0
        with pytest.raises(SetupError, match="no folder"):
            backups.save(Settings(data_dir=old, database_url=None), new / "backup")
        assert "Another Foldlight" in foldlight("serve", data_dir=old).stderr
    assert "exists" in foldlight("restore", backup, data_dir=old).stderr
    (old / "foldlight.sqlite").rename(old / "foldlight.sqlite-wal")
    assert "-wal exists" in foldlight("restore", backup, data_dir=old).stderr
    assert "cannot be copied" in foldlight("restore", key_file, data_dir=new).stderr
    assert foldlight("restore", backup, data_dir=new).returncode == 0
    with Server(new, admin_key=None, **SMALL) as server:
        api = Api(server.url, key)
        assert [api.http.get(f"/v1/{route}").content for route in routes] == before


def test_a_backup_is_restored_from_a_disk_that_takes_no_new_file(tmp_path):
    old, new = (Settings(data_dir=tmp_path / name, database_url=None) for name in ("old", "new"))
    disk = tmp_path / "backups #1, 100% µ?"
    disk.mkdir()
    database = Database(old)
    schema.migrate(database)
    made = keys.create(database, keys.OPERATOR, keys.KeyWanted())
    backups.save(old, disk / "backup")
    database.engine.dispose()
    # Permissions do not bind root. Links that lead nowhere keep anyone from making SQLite's files.
    for ending in ("wal", "shm"):
        (disk / f"backup-{ending}").symlink_to(disk / "absent" / ending)
    backups.restore(new, disk / "backup")
    database = Database(new)
    assert keys.authenticate(database, made["key"]).key == made["id"]
    database.engine.dispose()
