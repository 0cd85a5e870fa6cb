"""What a new user waits for: the demo and each first job, before and after the code is compiled."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Row, race
from benchmarks.service import settle
from foldlight_cli.simulating import SIMULATORS
from tests.support.server import Server, foldlight, free_port

FIRST_JOBS = [
    ("melt_fit", "plate", {}),
    ("binding", "binding", {"protein": 5e-6}),
    ("denaturation", "denaturant-melts", {}),
    ("band_fit", "amide", {}),
    ("structural_change", "series", {"over": "temperature"}),
    ("cluster", "raman", {}),
    ("classify", "raman", {"target": "state"}),
    ("regress", "raman", {"targets": ["lipid"]}),
    ("melt_forecast", "plate", {}),
]


def _demo(folder: Path) -> None:
    foldlight("demo", "--exit", "--port", free_port(), data_dir=folder).check_returncode()


def _session(folder: Path, when: str) -> Iterator[Row]:
    """The first job is sent as soon as the service answers, and the others once it is idle."""
    start = time.perf_counter()
    with Server(folder) as server:
        yield Row(f"Until the service answers, {when}", "HTTP", time.perf_counter() - start)
        for analysis, data, params in FIRST_JOBS:
            spectra = SIMULATORS[data](0)
            start = time.perf_counter()
            server.api.run(analysis, server.api.upload_spectra(spectra)["id"], params=params)
            yield Row(f"First upload and `{analysis}`, {when}", "job", time.perf_counter() - start)
            settle(server, seconds=180)


def rows() -> Iterator[Row]:
    for work in ("demo", "jobs"):
        with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, NUMBA_CACHE_DIR=name):
            for when in ("after an install", "after a later start"):
                folder = Path(name) / when
                if work == "demo":
                    (seconds,) = race(partial(_demo, folder), repeats=1)
                    yield Row(f"`foldlight demo`, {when}", "command", seconds)
                else:
                    yield from _session(folder, when)
