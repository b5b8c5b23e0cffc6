"""The `spectral` clusterer.

Each document is joined to its nearest neighbours, about as many as a group has members. The
leading eigenvectors of that graph (Ng, Jordan and Weiss) give it coordinates in which groups are
compact. Ward's method cuts those into groups, with no random start, and k-means tidies the edges.
"""

import attrs
import numpy as np

from textmargin.protocols import Context, Points
from textmargin_plugins.clusterers.graph import NeighbourLists
from textmargin_plugins.clusterers.number import likely_number
from textmargin_plugins.clusterers.steps import (
    cut,
    eigenvectors,
    k_means,
    smoothed,
    unit,
    ward_tree,
)

_FEWEST_NEIGHBOURS = 5
_MOST_NEIGHBOURS = 100
_NEIGHBOURS_PER_MEMBER = 0.8
# A document is in no group if its best similarity is no more than this share of the median's.
_OUTLIER_SHARE = 0.25


@attrs.frozen
class Spectral:
    """Spectral clustering of the graph of nearest neighbours."""

    def cluster(self, points: Points, n: int | None, context: Context) -> np.ndarray:
        size = points.vectors.shape[0]
        if n == size:
            return np.arange(size)
        if n == 1 or size == 1:
            return np.zeros(size, int)
        neighbours = NeighbourLists.of(points, _MOST_NEIGHBOURS, context)
        if n is not None:
            return _groups(points, neighbours, n, context)
        closest = neighbours.similarity[:, 0]
        groups = np.full(size, -1)
        kept = np.flatnonzero(closest > max(_OUTLIER_SHARE * np.median(closest), 0))
        if len(kept):
            points = attrs.evolve(points, vectors=points.vectors[kept])
            neighbours = neighbours.among(kept)
            n = likely_number(points, neighbours, context)
            groups[kept] = _groups(points, neighbours, n, context)
        return groups


def _groups(points: Points, neighbours: NeighbourLists, n: int, context: Context) -> np.ndarray:
    members = points.vectors.shape[0] / n
    reach = max(_NEIGHBOURS_PER_MEMBER * members, min(_FEWEST_NEIGHBOURS, members))
    graph = neighbours.graph(round(reach))
    places = eigenvectors(graph, n, context)
    if points.embedding is not None:
        embeddings = points.vectors[:, points.embedding].toarray()
        places = unit(np.hstack([places, smoothed(graph, embeddings)]))
    return k_means(places, cut(ward_tree(places, n, context), n))
