"""A clustering as a result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.analyses.cluster.panels import (
    cluster_name,
    confusion_panel,
    dendrogram_panel,
    silhouette_panel,
)
from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.data.groups import Groups, row_table
from foldlight_core.data.spectra import Spectra
from foldlight_core.numerics.clustering.quality import Agreement
from foldlight_core.numerics.clustering.trees import Tree
from foldlight_core.numerics.latent.pca import PrincipalComponents
from foldlight_core.results.panels import (
    map_panel,
    shown,
    signal_label,
    spectra_panel,
    spectra_table,
)
from foldlight_core.results.result import Result
from foldlight_core.results.scores import scores_panel

_WEAK_SILHOUETTE = 0.25


@dataclass(frozen=True)
class Clustering:
    clusters: Ints
    """Numbered from 0 by falling size; -1 is no cluster."""
    silhouettes: dict[int, float | None] = field(default_factory=dict)
    """By number of clusters, where that was chosen."""
    tree: Tree | None = None


def report(
    found: Clustering,
    spectra: Spectra,
    classes: Groups | None,
    view: tuple[PrincipalComponents, Floats],
    summary: dict[str, Any],
) -> Result:
    """`view` is the components and scores to plot; `summary` holds the method's own figures."""
    numbers = pl.Series("cluster", np.arange(found.clusters.max() + 1))
    groups = Groups([cluster_name(number) for number in numbers], found.clusters)
    means = groups.means(spectra.values)
    summary = {"k": len(numbers), "unassigned": int((found.clusters < 0).sum()), **summary}
    tables = {
        "assignments": row_table(spectra).with_columns(cluster=pl.Series(found.clusters)),
        "clusters": pl.DataFrame({"cluster": numbers, "size": groups.sizes}),
    }
    shade = groups.labels.fill_null(cluster_name(-1)).alias("cluster")
    panels = [
        map_panel("map", "Map of the clusters", spectra, shade),
        scores_panel("score_plot", "Clusters", *view, spectra.samples, groups),
    ]
    if len(numbers):
        label = signal_label(spectra)
        panels.append(
            spectra_panel("mean_plot", "Mean spectra", spectra, means, groups.names, label)
        )
    if found.tree is not None:
        label = f"Height ({summary['distance']} distance)"
        panels.append(dendrogram_panel(found.tree, groups, spectra.samples, label))
    if found.silhouettes:
        tables["silhouettes"] = pl.DataFrame(
            list(found.silhouettes.items()), schema={"k": int, "silhouette": float}, orient="row"
        )
        panels.append(silhouette_panel())
    if classes is not None:
        agreement = Agreement.of(found.clusters, classes)
        summary["adjusted_rand_index"] = agreement.adjusted_rand_index
        summary["matched_accuracy"] = agreement.matched_accuracy
        matched = pl.Series([agreement.matches.get(number) for number in numbers], dtype=pl.String)
        tables["assignments"] = tables["assignments"].with_columns(label=classes.labels)
        tables["clusters"] = tables["clusters"].with_columns(matched_label=matched)
        tables["confusion"] = agreement.confusion
        panels.append(confusion_panel(agreement))
    return Result(
        verdict=_verdict(spectra.n_spectra, summary),
        summary=summary,
        tables=tables,
        **shown(panels, mean_spectra=spectra_table(spectra, means, numbers)),
    )


def _verdict(n_spectra: int, summary: dict[str, Any]) -> str:
    k, silhouette = summary["k"], summary["silhouette"]
    if not k:
        return f"The {n_spectra} spectra form no separate dense clusters."
    by_chance = summary.get("silhouette_without_groups")
    smooth = silhouette is not None and by_chance is not None and silhouette <= by_chance
    clusters = "one cluster" if k == 1 else f"{k} clusters"
    verdict = f"The {n_spectra} spectra {'were cut' if smooth else 'fall'} into {clusters}"
    if summary["unassigned"]:
        verdict += f", leaving {summary['unassigned']} in none"
    if silhouette is not None:
        verdict += f"; the silhouette is {silhouette:.2f}"
        if silhouette < _WEAK_SILHOUETTE:
            verdict += ", so they are barely separate"
    if smooth:
        verdict += (
            f". Spectra that vary smoothly, with no groups, score {by_chance:.2f}, so the "
            "clusters may only be slices of one group"
        )
    if "adjusted_rand_index" in summary:
        verdict += (
            f". Against the classes, the adjusted Rand index is "
            f"{summary['adjusted_rand_index']:.2f} (0 is chance, 1 is full agreement)"
        )
    return f"{verdict}."
