"""k-means, by scikit-learn, with its many starts made cheap."""

import warnings
from typing import Any

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.groups import group_means
from foldlight_core.numerics.clustering.distances import Space
from foldlight_core.numerics.clustering.quality import CANDIDATE_KS, by_size, silhouette
from foldlight_core.numerics.latent.pca import PrincipalComponents

SEARCH_COMPONENTS = 30
_MOST_POLISHING_PASSES = 30
_DRAWS, _POINTS_WITHOUT_GROUPS = 4, 200


def kmeans(points: Floats, k: int, seed: int, starts: int) -> Ints:
    return _fit(points, n_clusters=k, n_init=starts, random_state=seed)


def kmeans_by_scores(points: Floats, scores: Floats, k: int, seed: int) -> Ints:
    """Try many starts on the leading principal scores, then finish the best on all the points."""
    clusters = kmeans(scores, k, seed, starts=int(np.clip(300_000 // len(points), 5, 50)))
    centres = group_means(points, clusters, clusters.max() + 1)
    # A tolerance would be scaled by the variance, which costs a copy of the matrix.
    return _fit(
        points,
        n_clusters=len(centres),
        init=centres,
        n_init=1,
        tol=0,
        max_iter=_MOST_POLISHING_PASSES,
    )


def kmeans_silhouettes(
    points: Floats, distances: Floats, seed: int, starts: int
) -> dict[int, float | None]:
    """The silhouette of each number of clusters that is worth trying."""
    ks = [k for k in CANDIDATE_KS if k < len(points)]
    return {k: silhouette(distances, kmeans(points, k, seed, starts)) for k in ks}


def silhouette_without_groups(
    components: PrincipalComponents, count: int, k: int, seed: int
) -> float | None:
    """What `k` clusters score on points that have no groups: the best of a few draws.

    The points fill a box evenly, and vary along each component as much as the real ones do. Any
    cloud can be cut into clusters, and a long one then has a silhouette of 0.6.
    """
    random, count = np.random.default_rng(seed), min(count, _POINTS_WITHOUT_GROUPS)
    sides = np.sqrt(12 * components.variances)
    # What lies outside the components adds the same to every squared distance.
    rest = 2 * max(components.total_variance - components.variances.sum(), 0) * (1 - np.eye(count))
    found = []
    for points in sides * random.random((_DRAWS, count, len(sides))):
        distances = np.sqrt(Space(points, "euclidean").square() ** 2 + rest)
        found.append(silhouette(distances, kmeans(points, k, seed, 2)))
    return max((each for each in found if each is not None), default=None)


def inertia(points: Floats, clusters: Ints) -> float:
    """The summed squared distance of the points from their clusters' means."""
    centres = group_means(points, clusters, clusters.max() + 1)
    blocks = row_blocks(len(points), max(1, 100_000 // points.shape[1]))
    return float(sum(((points[rows] - centres[clusters[rows]]) ** 2).sum() for rows in blocks))


def _fit(points: Floats, **settings: Any) -> Ints:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        # Duplicates can leave fewer clusters than were asked for; the caller sees that.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return by_size(KMeans(**settings).fit(points).labels_)
