import os
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from foldlight_core.simulate.melts import simulate_plate
from foldlight_services import schema
from foldlight_services.database import Database
from foldlight_services.settings import Settings
from foldlight_services.supervisor import Supervisor
from foldlight_services.workspace import Workspace
from foldlight_worker.local_pool import LocalPool
from tests.support.server import Server, until


def test_a_warm_runner_has_not_loaded_pytorch():
    code = (
        "import sys; from foldlight_worker.runner import WARM_UPS; [each() for each in WARM_UPS];"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_warm_up_that_fails_costs_no_job(tmp_path, monkeypatch, capfd):
    warmed = tmp_path / "warmed"
    (tmp_path / "badly_warmed.py").write_text(
        "from pathlib import Path\n"
        "from foldlight_services.supervised import serve\n"
        f"warm_ups = [lambda: 1 / 0, Path({str(warmed)!r}).touch]\n"
        "serve(lambda request, _: 2 * request['number'], warm_ups)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(Supervisor("badly_warmed", tmp_path, seconds=60, memory_mb=1000)) as runner:
        until(warmed.exists, seconds=60)
        assert runner.call({"number": 21}) == 42
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_a_spare_runner_starts_ahead_of_its_job_and_ends_at_rest(tmp_path):
    def runners():
        children = [each for each in psutil.Process().children() if each.status() != "zombie"]
        return sum(str(tmp_path) in " ".join(each.cmdline()) for each in children)

    settings = Settings(data_dir=tmp_path, database_url=None, broker_url=None)
    database = Database(settings)
    schema.migrate(database)
    with closing(LocalPool(settings, database, Workspace(settings, database), warm=1)) as pool:
        until(lambda: runners() == 1)
        pool.wake()
        until(lambda: runners() == 2)
        until(lambda: pool.rest() or runners() == 1)
    assert runners() == 0


def test_a_job_that_waits_for_the_compiler_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    with Server(tmp_path, concurrency=1, parsers=1) as server:
        job = server.api.submit("melt_fit", server.api.upload_spectra(simulate_plate())["id"])
        assert "Compiling" in until(lambda: server.api.job(job["id"])["message"])
    assert "Compiling" in server.log.read_text()


@pytest.mark.parametrize(("limit", "megabytes"), [("1073741824\n", 512), ("max\n", None)])
def test_a_job_may_take_half_of_a_containers_memory(tmp_path, monkeypatch, limit, megabytes):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr("foldlight_services.settings._CONTAINER_MEMORY", tmp_path / "memory.max")
    half_the_machine = psutil.virtual_memory().total // 2**21
    assert Settings(data_dir=tmp_path).job_memory_mb == (megabytes or half_the_machine)
