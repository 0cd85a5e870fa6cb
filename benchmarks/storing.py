"""Uploads over HTTP, until they are safely on disk, beside peers that only parse."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, race
from benchmarks.service import settle
from benchmarks.upload import csv_by_row
from tests.support.server import Server

REPEATS = 3
FILES = 2000


def _best(server: Server, *sides: Callable[[], object]) -> list[float]:
    """The service goes on writing after it has answered, which must not slow the next turn."""
    best = np.full(len(sides), np.inf)
    for _ in range(REPEATS):
        for index, side in enumerate(sides):
            best[index] = min(best[index], *race(side, repeats=1))
            settle(server)
            os.sync()
    return best.tolist()


def _large_csv(server: Server) -> Iterator[Row]:
    content = csv_by_row(4200, 2975)
    # Content that is already stored is not written again, so each upload differs in every array.
    copies = iter([content.replace(b"0.1234", b"0.432%d" % copy) for copy in range(REPEATS)])
    stored = np.random.default_rng(0).bytes(len(content) + 4200 * 2975 * 8)

    def write() -> None:
        with tempfile.TemporaryFile() as file:
            file.write(stored)
            os.fsync(file.fileno())

    ours, theirs, disk = _best(
        server,
        # As a file, which httpx streams. Bytes it would copy anew for each piece that it sends.
        lambda: server.api.upload(("table.csv", io.BytesIO(next(copies)))),
        lambda: pd.read_csv(io.BytesIO(content)),
        write,
    )
    yield Row("Upload and store a 112 MB CSV", "job", ours, "pandas.read_csv", theirs, 0.5)
    yield Row("The same", "job", ours, "writing as many bytes to disk", disk)


def _small_files(server: Server, folder: Path) -> Row:
    rng, x = np.random.default_rng(0), np.linspace(400, 1800, 1000)

    def text() -> bytes:
        table = pl.DataFrame({"x": x, "y": rng.random(len(x))})
        return table.write_csv(include_header=False, separator="\t", float_precision=5).encode()

    batches = [[(f"{n}.txt", text()) for n in range(FILES)] for _ in range(REPEATS)]
    paths = [folder / name for name, _ in batches[0]]
    for path, (_, content) in zip(paths, batches[0], strict=True):
        path.write_bytes(content)

    def upload() -> None:
        assert server.api.upload(*batches.pop())["n_spectra"] == FILES

    ours, theirs = _best(server, upload, lambda: np.array([np.loadtxt(p)[:, 1] for p in paths]))
    workload = f"Upload and store {FILES:,} files of 1,000 points"
    return Row(workload, "job", ours, "numpy.loadtxt", theirs, target_ratio=0.33)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        settle(server)
        yield from _large_csv(server)
        yield _small_files(server, Path(folder))
