"""Agglomerative clustering of unit vectors."""

import numpy as np

from harness.instrument.parts import Vectors


def close_groups(vectors: Vectors, least: float) -> list[list[int]]:
    """Rows in groups, in order. Two groups join while their mean cosine is at least `least`."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(vectors) < 2:
        return [[0]] * len(vectors)
    distances = squareform(np.clip(1 - vectors @ vectors.T, 0, None), checks=False)
    groups: dict[int, list[int]] = {}
    for row, group in enumerate(fcluster(linkage(distances, "average"), 1 - least, "distance")):
        groups.setdefault(group, []).append(row)
    return list(groups.values())
