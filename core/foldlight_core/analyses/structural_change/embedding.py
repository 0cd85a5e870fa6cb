"""A t-SNE picture of the joined spectra, with its perplexity and clusters chosen by silhouette."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.data.splits import sample_rows
from foldlight_core.numerics.clustering.distances import Space
from foldlight_core.numerics.clustering.kmeans import kmeans, kmeans_silhouettes
from foldlight_core.numerics.clustering.quality import best_k
from foldlight_core.numerics.latent.pca import PrincipalComponents, principal_components
from foldlight_core.results.scores import plane

FEWEST_ROWS = 7
MOST_ROWS = 400
_FEW_ROWS = 100
_STARTS = 4


@dataclass(frozen=True)
class Embedding:
    rows: Ints
    points: Floats
    clusters: Ints
    perplexity: float
    silhouette: float | None
    search: pl.DataFrame
    """The silhouette of every perplexity and number of clusters that was tried."""
    components: PrincipalComponents
    scores: Floats


def embed(
    vectors: Floats, perplexity: float | None, seed: int, progress: Callable[[float], None]
) -> Embedding | None:
    """None where there are too few vectors, or they are all the same."""
    import sklearn.manifold  # noqa: F401  # loads OpenMP, which must be there to be limited
    from threadpoolctl import threadpool_limits

    rows = sample_rows(len(vectors), MOST_ROWS, seed)
    standardised = _standardised(vectors[rows])
    if len(rows) < FEWEST_ROWS or not standardised.any():
        return None
    components = principal_components(standardised, 2)
    scores = plane(components.scores(standardised))
    space = Space.of(standardised, "cosine")
    del standardised  # it may be as large as the job's input
    distances = space.square()
    candidates = [perplexity] if perplexity else _perplexities(len(rows))
    pictures, tried = {}, {}
    for done, each in enumerate(candidates, 1):
        # Threads cost more than they give at this size, and would reorder sums between runs.
        with threadpool_limits(1):
            points = pictures[each] = _tsne(distances, scores, each, seed)
            apart = Space(points, "euclidean").square()
            tried[each] = kmeans_silhouettes(points, apart, seed, _STARTS)
        progress(done / len(candidates))
    best = max(tried, key=lambda each: tried[each].get(best_k(tried[each])) or -1)
    k = best_k(tried[best])
    search = pl.DataFrame(
        [(each, *scored) for each in tried for scored in tried[each].items()],
        schema={"perplexity": float, "clusters": int, "silhouette": float},
        orient="row",
    )
    clusters = kmeans(pictures[best], k, seed, _STARTS)
    silhouette = tried[best].get(k)
    return Embedding(rows, pictures[best], clusters, best, silhouette, search, components, scores)


def _perplexities(n_rows: int) -> list[float]:
    """From 5 up to a third of the rows, past which every point is every other's neighbour."""
    grid = (5, 6, 7, 8, 10, 12, 15, 20, 30) if n_rows <= _FEW_ROWS else (5, 10, 20, 40)
    return [each for each in grid if each <= max(5, n_rows / 3)]


def _standardised(vectors: Floats) -> Floats:
    """Overwrites `vectors`."""
    spread = vectors.std(axis=0)
    varies = spread > 1e-12 * np.abs(vectors).max(axis=0)
    vectors -= vectors.mean(axis=0)
    vectors /= np.where(varies, spread, np.inf)
    return vectors


def _tsne(distances: Floats, scores: Floats, perplexity: float, seed: int) -> Floats:
    from sklearn.manifold import TSNE

    start = (1e-4 * scores / scores[:, 0].std()).astype(np.float32)
    model = TSNE(perplexity=perplexity, metric="precomputed", init=start, random_state=seed)
    return np.asarray(model.fit_transform(distances.copy()), np.float64)
