"""UMAP and HDBSCAN on keywords' embeddings."""

import warnings

import numpy as np
from numpy.typing import NDArray

from harness.core.errors import require_extra
from harness.instrument.parts import Vectors

# The paper's settings, for its number of keywords.
PAPER_KEYWORDS = 12_000
_NEIGHBOURS, _DIMENSIONS, _MIN_CLUSTER, _MIN_SAMPLES = 15, 20, 50, 15
FEWEST_KEYWORDS = 10

_BLOCK = 1024


def require_umap() -> None:
    require_extra("umap", "authoring", "Clustering and mapping keywords")


def nearest_others(vectors: Vectors, count: int) -> tuple[NDArray[np.int64], Vectors]:
    """For each unit vector, the rows of the nearest others and their cosine distances."""
    rows, distances = [], []
    for start in range(0, len(vectors), _BLOCK):
        block = 1 - vectors[start : start + _BLOCK] @ vectors.T
        np.fill_diagonal(block[:, start:], np.inf)
        nearest = np.argpartition(block, count - 1)[:, :count]
        nearest = np.take_along_axis(nearest, np.take_along_axis(block, nearest, 1).argsort(), 1)
        rows.append(nearest)
        distances.append(np.take_along_axis(block, nearest, 1).clip(0))
    return np.concatenate(rows), np.concatenate(distances)


def reduced(vectors: Vectors, dimensions: int, seed: int, *, spacing: float = 0.0) -> Vectors:
    require_umap()
    neighbours = min(_NEIGHBOURS, len(vectors) // 3)
    # Exact neighbours are quicker here than compiling UMAP's approximate search.
    rows, distances = nearest_others(vectors, neighbours - 1)
    with_self = np.c_[np.arange(len(vectors)), rows], np.pad(distances, ((0, 0), (1, 0)))
    with warnings.catch_warnings(action="ignore"):
        from umap import UMAP

        mapper = UMAP(
            n_neighbors=neighbours,
            n_components=min(dimensions, len(vectors) - 2),
            metric="cosine",
            min_dist=spacing,
            init="pca",
            random_state=seed,
            precomputed_knn=with_self,
            force_approximation_algorithm=True,
        )
        return np.asarray(mapper.fit_transform(vectors), np.float32)


def clusters(vectors: Vectors, seed: int, smallest: int | None = None) -> NDArray[np.int64]:
    """Each vector's cluster, or -1."""
    from sklearn.cluster import HDBSCAN

    smallest = smallest or max(5, round(_MIN_CLUSTER * len(vectors) / PAPER_KEYWORDS))
    finder = HDBSCAN(
        min_cluster_size=min(smallest, len(vectors)),
        min_samples=min(max(2, round(smallest * _MIN_SAMPLES / _MIN_CLUSTER)), len(vectors)),
        copy=True,
    )
    return np.asarray(finder.fit_predict(reduced(vectors, _DIMENSIONS, seed)), np.int64)
