"""Preprocessing steps beside pybaselines, chemotools and SciPy, on simulated Raman spectra."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.signal
from chemotools.scatter import MultiplicativeScatterCorrection
from pybaselines import Baseline

from benchmarks.harness import Row, race
from benchmarks.service import embedded
from foldlight_core.base.arrays import Floats
from foldlight_core.data.spectra import Spectra
from tests.support.steps import on_axis, simulated_raman, through

X = np.linspace(400, 3398, 1500)
SIZE = "5,000 × 1,500"
PYBASELINES = "pybaselines with pentapy"


def _pybaselines(values: Floats, method: str) -> Floats:
    fit = getattr(Baseline(X), method)
    return np.array([y - fit(y)[0] for y in values])


def _core_row(
    name: str,
    spectra: Spectra,
    step: dict[str, object],
    peer_name: str,
    peer: Callable[[], Floats],
    target: float,
) -> Row:
    np.testing.assert_allclose(through(spectra, step).values, peer(), rtol=0, atol=1e-6)
    repeats = 2 if step["step"] == "baseline" else 7
    ours, theirs = race(lambda: through(spectra, step), peer, repeats=repeats)
    return Row(f"{name}, {SIZE}", "core", ours, peer_name, theirs, target_ratio=target)


def _job_row(spectra: Spectra) -> Row:
    peer = partial(_pybaselines, spectra.values, "arpls")
    with embedded() as api:
        dataset = api.upload_spectra(spectra)["id"]
        job = partial(api.run, "preprocess", dataset, steps=[{"step": "baseline"}])
        np.testing.assert_allclose(api.spectra(job()["dataset"])["spectra"], peer(), atol=1e-6)
        # Equal results share their storage, so each timed run needs a result of its own.
        stiffness = itertools.count(1.001e5, 100)
        ours, theirs = race(
            lambda: job(steps=[{"step": "baseline", "lam": next(stiffness)}]), peer, repeats=2
        )
    return Row(f"arPLS, {SIZE}", "job", ours, PYBASELINES, theirs, target_ratio=5)


def rows() -> Iterator[Row]:
    spectra = on_axis(simulated_raman(5000, X), X)
    values = spectra.values
    for name in ("AsLS", "arPLS", "airPLS"):
        step = {"step": "baseline", "method": name.lower()}
        peer = partial(_pybaselines, values, name.lower())
        yield _core_row(name, spectra, step, PYBASELINES, peer, 10)
    peer = partial(MultiplicativeScatterCorrection().fit_transform, values)
    yield _core_row("MSC", spectra, {"step": "msc"}, "chemotools", peer, 2)
    for window, order, derivative in ((7, 2, 0), (21, 3, 2)):
        step = {"step": "savgol", "window": window, "order": order, "derivative": derivative}
        peer = partial(scipy.signal.savgol_filter, values, window, order, derivative, X[1] - X[0])
        yield _core_row(f"Savitzky-Golay, window {window}", spectra, step, "SciPy", peer, 2)
    yield _job_row(spectra)
