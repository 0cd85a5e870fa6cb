"""How much a job adds to its runner's own memory, which leaves out the memory-mapped input."""

import tempfile
import time
from collections.abc import Iterator

from benchmarks import exploration, nested, scaling
from benchmarks.harness import Row
from benchmarks.service import settle
from foldlight_core.data.spectra import Spectra
from foldlight_core.readers.arrays.npz import write_npz
from foldlight_core.simulate.two_d_ir import simulate_library
from tests.support.server import Server

MIB = 2**20


def _added(name: str, spectra: Spectra, analysis: str, kernels: int = 0, **spec: object) -> Row:
    """In a new service, so that no earlier job has left room behind."""
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        dataset = server.api.upload(("data.npz", write_npz(spectra)))["id"]
        settle(server)
        runners = [each for each in server.family() if "foldlight_worker.runner" in each.cmdline()]

        def size() -> int:
            return max(each.memory_info().rss - each.memory_info().shared for each in runners)

        idle = peak = size()
        job = server.api.submit(analysis, dataset, **spec)
        while server.api.job(job["id"])["finished_at"] is None:
            peak = max(peak, size())
            time.sleep(0.02)
        server.api.result(job)
    given = spectra.values.nbytes / MIB
    workload = f"{name}, {spectra.n_spectra:,} × {spectra.n_points:,} ({given:.0f} MB)"
    allowed = round(max(200, 4 * given) + kernels * 8 * spectra.n_spectra**2 / MIB)
    return Row(workload, "job", (peak - idle) / MIB, target_seconds=allowed, unit="MB")


def rows() -> Iterator[Row]:
    large = exploration.mixtures(50_000, 1000)
    yield _added("`pca`", large, "pca", params={"components": 5})
    yield _added("k-means", large, "cluster", params={"k": 5})
    labelled = scaling.mixtures(10_000)
    yield _added("Default `classify`", labelled, "classify", params={"target": "class"})
    yield _added("`melt_fit`", scaling.plates(200), "melt_fit")
    library = simulate_library(repeats=nested.REPEATS)
    yield _added("Nested ANOVA-F + SVC", library, "classify", kernels=1, **nested.SPEC)
