"""Group spectra by likeness."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from foldlight_core.analyses.base import Analysis
from foldlight_core.analyses.cluster.report import Clustering, report
from foldlight_core.analyses.job import Job, Submission
from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import InputError, LimitError
from foldlight_core.data.groups import Groups
from foldlight_core.data.spectra import Outline
from foldlight_core.data.splits import sample_rows
from foldlight_core.numerics.clustering import kmeans
from foldlight_core.numerics.clustering.distances import Space, whitened
from foldlight_core.numerics.clustering.quality import CANDIDATE_KS, best_k, by_size, silhouette
from foldlight_core.numerics.clustering.trees import Linkage, agglomerate, divide
from foldlight_core.numerics.latent.pca import principal_components
from foldlight_core.results.result import Result

MOST_SPECTRA = {"hierarchical": 17_000, "divisive": 10_000, "density": 10_000}
"""These methods hold every distance, which at the limit takes about 2.5 GB."""
_SILHOUETTE_ROWS = 2000
_DENDROGRAM_LEAVES = 50
_HAVE_MEANS = ("euclidean", "cosine", "mahalanobis")
_NEED_MEANS = ("ward", "centroid", "median")


@dataclass(frozen=True)
class _Sample:
    """The rows that silhouettes are taken over."""

    space: Space
    rows: Ints

    @cached_property
    def distances(self) -> Floats:
        return self.space.take(self.rows).square()

    def silhouette(self, clusters: Ints) -> float | None:
        return silhouette(self.distances, clusters[self.rows])


class Cluster(Analysis):
    """Group spectra by likeness, and compare the groups with known classes."""

    analysis = "cluster"
    example: ClassVar[dict[str, Any]] = {
        "steps": [{"step": "snv"}],
        "params": {"method": "hierarchical", "k": 3},
    }

    method: Literal["kmeans", "hierarchical", "divisive", "density"] = "kmeans"
    """`hierarchical` merges from the bottom, `divisive` is DIANA, and `density` is HDBSCAN."""
    k: int | None = Field(None, ge=1, le=200)
    """The number of clusters. By default, the one from 2 to 10 with the best silhouette."""
    linkage: Linkage | None = None
    """For `hierarchical`. By default `ward`, or `average` for a distance that has no means."""
    distance: Literal[
        "euclidean", "manhattan", "mahalanobis", "maximum", "cosine", "wasserstein"
    ] = "euclidean"
    min_cluster_size: int | None = Field(None, ge=2, le=10_000)
    """For `density`. By default 2 % of the spectra, and at least 5."""
    labels: str | None = None
    """A column of known classes to compare with. By default `class`, if there is one."""

    @model_validator(mode="after")
    def _fields_fit_the_method(self) -> Self:
        if self.method == "density" and self.k is not None:
            raise ValueError("'density' finds the number of clusters; set min_cluster_size, not k")
        if self.method != "density" and self.min_cluster_size is not None:
            raise ValueError("min_cluster_size goes with the method 'density'")
        if self.method != "hierarchical" and self.linkage is not None:
            raise ValueError("linkage goes with the method 'hierarchical'")
        if self._takes_means and self.distance not in _HAVE_MEANS:
            raise ValueError(
                f"{self.linkage or self.method!r} rests on cluster means, which do not minimise "
                f"the {self.distance} distance; use the method 'hierarchical' with the linkage "
                "'average' or 'complete', or the method 'divisive'"
            )
        return self

    @property
    def _linkage(self) -> Linkage:
        return self.linkage or ("ward" if self.distance in _HAVE_MEANS else "average")

    @property
    def _takes_means(self) -> bool:
        merges_means = self.method == "hierarchical" and self._linkage in _NEED_MEANS
        return self.method == "kmeans" or merges_means

    def check(self, submission: Submission[Outline]) -> None:
        outline = submission.outlined()
        n = outline.n_spectra
        if n > MOST_SPECTRA.get(self.method, n):
            raise LimitError(
                f"The method {self.method!r} holds the distance between every two spectra, so it "
                f"takes {MOST_SPECTRA[self.method]:,} at most, not {n:,}. The method 'kmeans' has "
                "no such limit."
            )
        needed = max(self.k or 3, self.min_cluster_size or 2)
        if n < needed:
            raise InputError(f"This clustering needs at least {needed} spectra; there are {n}.")
        Groups.classes(outline, self.labels)

    def run(self, job: Job) -> Result:
        spectra = job.prepared()
        space = self._space(spectra.complete("cluster"), job.notes)
        components = principal_components(space.points, kmeans.SEARCH_COMPONENTS)
        if not len(components.variances):
            raise InputError(f"By the {self.distance} distance, the spectra are all the same.")
        scores = components.scores(space.points)
        sample = _Sample(space, sample_rows(len(space), _SILHOUETTE_ROWS, job.seed))
        job.progress(0.2)

        summary: dict[str, Any] = {"method": self.method, "distance": self.distance}
        if self.method == "kmeans":
            found = self._by_means(scores, sample, job.seed)
            summary["inertia"] = kmeans.inertia(space.points, found.clusters)
        elif self.method == "density":
            found = self._by_density(space)
        else:
            found = self._by_tree(sample)
        if self.method == "hierarchical":
            summary["linkage"] = self._linkage
        summary["silhouette"] = sample.silhouette(found.clusters)
        if found.silhouettes and space.metric == "euclidean":
            summary["silhouette_without_groups"] = kmeans.silhouette_without_groups(
                components, len(space), int(found.clusters.max()) + 1, job.seed
            )
        job.progress(0.9)

        if len(sample.rows) < len(space):
            job.notes.append(f"Silhouettes are of a random {len(sample.rows):,} spectra.")
        if self.k and found.clusters.max() + 1 < self.k:
            job.notes.append(f"There are too few distinct spectra for {self.k} clusters.")
        classes = Groups.classes(spectra, self.labels)
        return report(found, spectra, classes, (components, scores), summary)

    def _space(self, values: Floats, notes: list[str]) -> Space:
        if self.distance == "mahalanobis":
            points = whitened(values)
            if points.shape[1] < values.shape[1]:
                notes.append(
                    f"The Mahalanobis distance is taken over the {points.shape[1]} principal "
                    "components that stand above the noise."
                )
            return Space(points, "euclidean")
        space = Space.of(values, self.distance)
        # Means need a Euclidean space: that of the unit vectors ranks pairs as the cosine does.
        return Space(space.points, "euclidean") if self._takes_means else space

    def _by_means(self, scores: Floats, sample: _Sample, seed: int) -> Clustering:
        tried = {}
        if self.k is None:
            tried = kmeans.kmeans_silhouettes(scores[sample.rows], sample.distances, seed, 10)
        k = self.k or best_k(tried)
        return Clustering(kmeans.kmeans_by_scores(sample.space.points, scores, k, seed), tried)

    def _by_tree(self, sample: _Sample) -> Clustering:
        space, leaves = sample.space, max(self.k or 0, _DENDROGRAM_LEAVES)
        if self.method == "divisive":
            tree = divide(space.square(), leaves)
        else:
            tree = agglomerate(space.condensed(), self._linkage, leaves)
        ks = [] if self.k else [k for k in CANDIDATE_KS if k < len(space)]
        tried = {k: sample.silhouette(tree.cut(k)) for k in ks}
        return Clustering(tree.cut(self.k or best_k(tried)), tried, tree)

    def _by_density(self, space: Space) -> Clustering:
        from sklearn.cluster import HDBSCAN

        size = self.min_cluster_size or min(max(5, len(space) // 50), len(space))
        model = HDBSCAN(size, min_samples=min(size, 15), metric="precomputed", copy=False)
        return Clustering(by_size(np.asarray(model.fit_predict(space.square()), np.int64)))
