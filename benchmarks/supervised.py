"""Whole `classify` and `regress` jobs beside scikit-learn, on simulated spectra.

The peers compute only the outer folds. A job also trains the served model, sets its limits, looks
for suspect rows and stores its result.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks.harness import Row, race
from benchmarks.service import embedded, fresh_job
from foldlight_core.analyses.supervised.candidates import preprocessings
from foldlight_core.base.threads import thread_count
from foldlight_core.steps.base import Training
from foldlight_core.steps.pipeline import fit_steps
from tests.support.api import Api
from tests.support.learning import class_targets, mixtures


def search_rows(api: Api) -> Iterator[Row]:
    """The peer tunes one outer fold, on spectra that were preprocessed for it beforehand."""
    spectra = mixtures(400, points=700)
    y, outer = spectra.numbers("first"), np.arange(400) % 10 > 0
    tried = preprocessings(spectra, few=False)
    matrices = [fit_steps(steps, spectra, Training())[1].values for steps in tried]
    grid = {"n_components": range(1, 31)}
    search = GridSearchCV(
        PLSRegression(scale=False), grid, scoring="neg_mean_squared_error", n_jobs=thread_count()
    )
    dataset = api.upload_spectra(spectra)["id"]
    job = fresh_job(api, "regress", dataset, params={"targets": ["first"]})
    assert job()["summary"]["r2"]["first"] > 0.99
    in_job, theirs = race(
        job, lambda: [search.fit(x[outer], y[outer]) for x in matrices], repeats=1
    )
    name, peer = "Default search, 400 × 700", "GridSearchCV (from 1 fold)"
    yield Row(name, "job", in_job, peer, 10 * theirs, target_ratio=20, target_seconds=5)


def classifier_rows(api: Api) -> Iterator[Row]:
    spectra = mixtures(1500, points=800)
    dataset, y = api.upload_spectra(spectra)["id"], class_targets(spectra).classes
    for kind, peer, target in (
        ("knn", KNeighborsClassifier(), 0.7),
        ("svc", SVC(), 2),
        ("lda", LinearDiscriminantAnalysis(), 3),
        ("random_forest", RandomForestClassifier(random_state=0), 1),
    ):
        job = fresh_job(api, "classify", dataset, params={"model": {"kind": kind}})
        result = job()
        folds = PredefinedSplit([row["fold"] for row in result["tables"]["predictions"]])
        theirs = partial(
            cross_val_predict, peer, spectra.values, y, cv=folds, n_jobs=thread_count()
        )
        assert abs((theirs() == y).mean() - result["summary"]["accuracy"]) < 0.02
        # joblib adds 0.1 s to most of the peer's runs, so its best for `knn` takes many tries.
        own, other = race(job, theirs, repeats={"knn": 20, "random_forest": 2}.get(kind, 4))
        name = f"`{kind}`, 1,500 × 800, ten folds"
        yield Row(name, "job", own, "cross_val_predict", other, target_ratio=target)


def rows() -> Iterator[Row]:
    with embedded() as api:
        yield from classifier_rows(api)
        yield from search_rows(api)
