"""The wheel, outside the checkout, with nothing but the libraries that it declares."""

import json
import subprocess
import sys
import venv
from importlib.metadata import PathDistribution, distribution
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from tests.support.server import Server, environment, free_port

ROOT = Path(__file__).resolve().parents[2]


def required_by(package, extras, found):
    for each in map(Requirement, package.requires or ()):
        wanted = not each.marker or any(each.marker.evaluate({"extra": x}) for x in ("", *extras))
        if wanted and (key := (each.name, *sorted(each.extras))) not in found:
            found[key] = distribution(each.name)
            required_by(found[key], each.extras, found)
    return found


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The new environment's scripts. Its libraries are links to this one's, to need no index."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    venv.create(folder / "env")
    install = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install"]
    subprocess.run([*install, "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    (libraries,) = folder.glob("env/lib/*/site-packages")
    wheel = PathDistribution(*libraries.glob("foldlight-*.dist-info"))
    links = {
        name: package.locate_file(name)
        for package in required_by(wheel, (), {}).values()
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}
    }
    for name, target in links.items():
        (libraries / name).symlink_to(target)
    return folder / "env/bin"


def run(*command, cwd, **settings):
    done = subprocess.run(
        command, cwd=cwd, env=environment(**settings), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_demo_runs_and_says_that_it_compiles(installed, tmp_path):
    demo = [installed / "foldlight", "demo", "--exit", "--port", str(free_port())]
    done = run(*demo, cwd=tmp_path, data_dir=tmp_path / "data", concurrency=1, parsers=1)
    assert "96 of 96 curves have a Tm" in done.stdout
    assert "Their true Tm" in done.stdout
    assert "compiles" in done.stdout
    assert '"level"' not in done.stderr


def test_every_module_imports_without_the_development_tools(installed, tmp_path):
    code = (
        "import importlib, importlib.util, pkgutil\n"
        "assert not importlib.util.find_spec('pytest')\n"
        "for top in 'api', 'cli', 'client', 'core', 'services', 'worker':\n"
        "    package = importlib.import_module('foldlight_' + top)\n"
        "    for each in pkgutil.walk_packages(package.__path__, package.__name__ + '.'):\n"
        "        if not each.name.endswith('__main__'):\n"
        "            print(importlib.import_module(each.name).__name__)"
    )
    assert "foldlight_core.spec" in run(installed / "python", "-c", code, cwd=tmp_path).stdout


def test_the_shipped_library_knows_a_simulated_helix(installed, tmp_path):
    nm = np.arange(190, 251)
    bands = [(192, 5, 17.0), (208, 5, -6.5), (222, 8, -7.5)]
    scan = sum(height * np.exp(-0.5 * ((nm - at) / width) ** 2) for at, width, height in bands)
    np.savetxt(tmp_path / "helix.txt", np.c_[nm, scan], header="nm CD", comments="")
    server = Server(tmp_path / "data", program=[installed / "foldlight"], concurrency=1, parsers=1)
    with server:
        command = ["run", "secondary_structure", "helix.txt", "--y-unit", "delta_epsilon", "--json"]
        done = run(installed / "foldlight", *command, cwd=tmp_path, url=server.url, key=server.key)
    (estimate,) = json.loads(done.stdout)["tables"]["estimates"]
    assert estimate["helix"] > 0.5
    assert estimate["sheet"] < 0.15
