import tracemalloc

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from foldlight_core.base.errors import InputError, LimitError
from foldlight_core.numerics.clustering.trees import divide
from foldlight_core.spec import analyse
from tests.support.exploration import band, on_axis, three_classes

DISTANCES = ["euclidean", "cosine", "mahalanobis", "manhattan", "maximum", "wasserstein"]


def cluster(spectra, **params):
    return analyse("cluster", spectra, params=params)


def cloud(n=70, points=40):
    return on_axis(np.random.default_rng(0).normal(size=(n, points)), np.arange(points))


@pytest.mark.parametrize(
    ("method", "distance"),
    [("kmeans", distance) for distance in DISTANCES[:3]]
    + [(method, d) for method in ("hierarchical", "divisive", "density") for d in DISTANCES],
)
def test_every_method_finds_three_plain_classes(method, distance):
    # Mahalanobis would stretch any spread within the classes to the size of their separation.
    result = cluster(three_classes(spread=0), method=method, distance=distance)
    assert result.tables["clusters"].rows() == [(0, 30, "a"), (1, 20, "b"), (2, 10, "c")]
    assert result.summary["adjusted_rand_index"] == result.summary["matched_accuracy"] == 1


@pytest.mark.parametrize("name", ["ward", "average", "complete", "single", "weighted"])
def test_linkages_match_scipy(name):
    spectra = cloud()
    result = cluster(spectra, method="hierarchical", linkage=name, k=6)
    merges = linkage(spectra.values, name)
    found = result.tables["assignments"]["cluster"].to_numpy()
    assert adjusted_rand_score(cut_tree(merges, 6).ravel(), found) == 1
    assert result.summary["silhouette"] == pytest.approx(silhouette_score(spectra.values, found))
    heights = result.linked_tables["dendrogram"]["height"].unique().sort()
    np.testing.assert_allclose(heights[1:], merges[-49:, 2])


@pytest.mark.parametrize("name", ["centroid", "median"])
def test_linkages_with_inversions_still_give_k_clusters(name):
    assert cluster(cloud(), method="hierarchical", linkage=name, k=7).summary["k"] == 7


def test_the_divisive_method_on_points_along_a_line():
    # 20 leaves first; 12 and then 11 are nearer to those who left than to those who stay.
    places = np.array([[0.0], [1], [3], [11], [12], [20]])
    tree = divide(squareform(pdist(places)), 6)
    assert tree.cut(2).tolist() == [0, 0, 0, 1, 1, 1]
    assert tree.cut(3).tolist() == [0, 0, 0, 1, 1, 2]
    assert [each.height for each in tree.branchings] == [20, 9, 3, 1, 1]


def test_kmeans_reaches_the_inertia_of_fifty_starts():
    spectra = three_classes(noise=0.5)
    peer = KMeans(5, n_init=50, random_state=0).fit(spectra.values)
    result = cluster(spectra, k=5)
    found = result.tables["assignments"]["cluster"].to_numpy()
    means = np.array([spectra.values[found == each].mean(axis=0) for each in range(5)])
    assert result.summary["inertia"] == pytest.approx(((spectra.values - means[found]) ** 2).sum())
    assert result.summary["inertia"] <= 1.01 * peer.inertia_
    np.testing.assert_allclose(result.linked_tables["mean_spectra"]["y"], means.ravel())


def test_density_leaves_a_stray_spectrum_out():
    spectra = three_classes()
    spectra.values[0] += 5
    result = cluster(spectra, method="density")
    assert result.tables["assignments"]["cluster"][0] == -1
    assert result.summary["unassigned"] == 1


def test_density_may_find_no_cluster():
    result = cluster(cloud(8), method="density")
    assert result.summary["k"] == 0
    assert "no separate" in result.verdict


def test_unlabelled_rows_are_clustered_but_not_scored():
    spectra = three_classes()
    known = [label if row % 2 else None for row, label in enumerate(spectra.column("class"))]
    result = cluster(three_classes(known=known), labels="known")
    assert result.tables["confusion"]["count"].sum() == 30
    assert result.summary["adjusted_rand_index"] == 1


def test_rows_keep_their_numbers_under_where():
    spectra = three_classes()
    result = analyse("cluster", spectra, where={"class": ["b", "c"]})
    expected = np.flatnonzero(spectra.column("class") != "a")
    assert result.tables["assignments"]["row"].to_list() == expected.tolist()


def test_spectra_with_places_are_drawn_as_a_map():
    result = cluster(three_classes(X=np.arange(60) % 10, Y=np.arange(60) // 10))
    assert result.figures[0].layers[0].mark == "cells"
    assert result.linked_tables["map"].filter(x=3, y=1).row(0) == (
        3,
        1,
        f"Cluster {result.tables['assignments']['cluster'][13]}",
    )


def test_duplicates_may_leave_fewer_clusters():
    result = cluster(on_axis(np.repeat(np.eye(2), 5, axis=0), [1, 2]), k=4)
    assert result.summary["k"] == 2
    assert "too few distinct" in result.notes[0]


@pytest.mark.parametrize("method", ["hierarchical", "divisive", "density"])
def test_a_quadratic_method_refuses_a_size_that_it_cannot_hold(method):
    with pytest.raises(LimitError, match="'kmeans' has no such limit"):
        cluster(cloud(17_001, 2), method=method)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 71}, "at least 71 spectra"),
        ({"distance": "manhattan"}, "rests on cluster means"),
        ({"method": "hierarchical", "linkage": "ward", "distance": "maximum"}, "cluster means"),
        ({"method": "density", "k": 3}, "min_cluster_size"),
        ({"linkage": "single"}, "goes with"),
        ({"labels": "tissue"}, "No column 'tissue'"),
    ],
)
def test_refusals_name_their_cause(params, message):
    with pytest.raises(InputError, match=message):
        cluster(cloud(), **params)


@pytest.mark.parametrize(("analysis", "params"), [("cluster", {"k": 3}), ("pca", {})])
def test_memory_follows_the_matrix(analysis, params):
    analyse(analysis, three_classes(), params=params)  # imports are no part of the job
    spectra = three_classes((10_000, 10_000, 10_000))
    tracemalloc.start()
    analyse(analysis, spectra, params=params)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * spectra.values.nbytes


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_one_group_that_varies_in_strength_is_not_said_to_fall_into_clusters(method):
    random = np.random.default_rng(0)
    values = random.normal(1, 0.2, (150, 1)) * band(1400) + random.normal(0, 0.002, (150, 301))
    one = analyse("cluster", on_axis(values), params={"method": method})
    assert one.summary["silhouette"] > 0.4
    assert "slices of one group" in one.verdict
    assert "fall into 3" in analyse("cluster", three_classes(), params={"method": method}).verdict
