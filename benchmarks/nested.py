"""The nested F-test and SVC of the 2D-IR paper, at its full size, beside `GridSearchCV`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import Row, race
from benchmarks.service import embedded
from foldlight_core.base.arrays import Ints
from foldlight_core.base.threads import thread_count
from foldlight_core.data.spectra import Spectra
from foldlight_core.data.splits import Folds
from foldlight_core.learning.validation.scheme import Validation
from foldlight_core.readers.arrays.npz import write_npz
from foldlight_core.simulate.two_d_ir import simulate_library
from foldlight_core.spec import analyse
from tests.support.api import Api
from tests.support.learning import F_TEST_SVC, LEAVE_ONE_OUT, class_targets, tune

GRID = {"c": [0.1, 1, 10, 100], "gamma": [0.001, 0.004, 0.02, 0.1]}
MODEL = {"kind": "svc"} | {name: tune(values) for name, values in GRID.items()}
SPEC = {"steps": F_TEST_SVC[0], "params": {"model": MODEL, "validation": LEAVE_ONE_OUT}}
REPEATS = 198
PEER_FOLDS = 2


def _grid_search(spectra: Spectra, folds: Folds, index: int) -> Ints:
    """One outer fold, with Foldlight's inner folds and its loss, the pooled balanced error."""
    x, y, outer = spectra.values, class_targets(spectra).classes, folds[index]
    weights = 1 / np.bincount(y[outer.train])
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SelectKBest(k=50), SVC()),
        {"svc__C": GRID["c"], "svc__gamma": GRID["gamma"]},
        scoring=lambda model, x, y: -weights[y][model.predict(x) != y].sum(),
        cv=[[np.searchsorted(outer.train, rows) for rows in s[:2]] for s in folds.inner(outer)],
        n_jobs=thread_count(),
    )
    return search.fit(x[outer.train], y[outer.train]).predict(x[outer.test])


def nested_rows(api: Api, repeats: int = REPEATS) -> Iterator[Row]:
    spectra = simulate_library(repeats=repeats)
    targets, validation = class_targets(spectra), Validation(**LEAVE_ONE_OUT)
    folds = validation.split(spectra, validation.groups(spectra), targets.classes)
    dataset = api.upload(("library.npz", write_npz(spectra)))["id"]
    results, answers = [], []
    in_core, in_job, theirs = race(
        partial(analyse, "classify", spectra, **SPEC),
        lambda: results.append(api.run("classify", dataset, **SPEC)),
        lambda: answers.extend(_grid_search(spectra, folds, k) for k in range(PEER_FOLDS)),
        repeats=1,
    )
    predicted = np.array([row["predicted"] for row in results[0]["tables"]["predictions"]])
    for test, answer in zip(folds.tests, answers, strict=False):
        assert (predicted[test] == np.array(targets.names)[answer]).mean() > 0.99
    name = f"Nested ANOVA-F + SVC, {spectra.n_spectra:,} × 2,975, 35 groups, 4 × 4 grid"
    peer, theirs = f"GridSearchCV (from {PEER_FOLDS} folds)", theirs * len(folds) / PEER_FOLDS
    yield Row(name, "core", in_core, peer, theirs, target_ratio=8)
    yield Row(name, "job", in_job, peer, theirs, target_ratio=6)


def rows() -> Iterator[Row]:
    with embedded() as api:
        yield from nested_rows(api)
