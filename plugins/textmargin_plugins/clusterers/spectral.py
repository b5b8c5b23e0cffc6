"""The `spectral` clusterer.

Each document is joined to its nearest neighbours, about as many as a group has members. The
leading eigenvectors of that graph (Ng, Jordan and Weiss) give it coordinates in which groups are
compact. Ward's method cuts those into groups, with no random start, and k-means tidies the edges.
If the number of groups is open, it is that of the cut with the best modularity (Newman and Girvan).
"""

import math

import attrs
import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from textmargin.protocols import Context, Points
from textmargin_plugins.clusterers.graph import Neighbours

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 5, 100
_NEIGHBOURS_PER_MEMBER = 0.8
_MOST_GROUPS, _CUTS_TRIED = 200, 40
# Modularity merges small groups, so a finer cut is taken if it is nearly as good.
_NEARLY_BEST = 0.985
# A document is left over if its nearest neighbour is only this much as close as is usual.
_LONELY = 0.25
_SPARE_DIMENSIONS, _ROUNDS, _STEPS_IN_A_ROUND = 30, 8, 8
_HOPS = 3
_K_MEANS_ROUNDS = 15
# Ward's method holds the distance of every pair, so it sees only this many documents.
_MOST_IN_TREE, _BYTES_PER_PAIR = 5000, 24


@attrs.frozen
class Spectral:
    """Spectral clustering of the graph of nearest neighbours."""

    def cluster(self, points: Points, n: int | None, context: Context) -> np.ndarray:
        size = points.vectors.shape[0]
        if n == size:
            return np.arange(size)
        if n == 1 or size == 1:
            return np.zeros(size, int)
        neighbours = Neighbours.of(points, _MOST_NEIGHBOURS, context)
        count = n or _likely_number(neighbours, context)
        reach = round(_NEIGHBOURS_PER_MEMBER * size / count)
        graph = neighbours.graph(max(reach, min(_FEWEST_NEIGHBOURS, size // count)))
        places = _eigenvectors(graph, count, context)
        if points.embedding is not None:
            embeddings = points.vectors[:, points.embedding].toarray()
            places = _unit(np.hstack([places, _smoothed(graph, embeddings)]))
        groups = _k_means(places, _cut(_ward_tree(places, count, context), count))
        if n is None:
            closest = neighbours.likeness[:, 0]
            groups[closest <= max(_LONELY * np.median(closest), 0)] = -1
        return groups


def _likely_number(neighbours: Neighbours, context: Context) -> int:
    size = len(neighbours.rows)
    # Among a handful of documents, two make a group; among more, it takes eight on average.
    most = min(max(size // 8, min(size // 2, 5)), 3 * math.isqrt(size), _MOST_GROUPS)
    graph = neighbours.graph(min(max(round(0.7 * math.sqrt(size)), 12), 25, size // 2))
    if most < 2 or not graph.sum():
        return 1
    tree = _ward_tree(_smoothed(graph, _eigenvectors(graph, most, context)), most, context)
    graph = graph[: len(tree) + 1, : len(tree) + 1]
    counts = np.unique(np.geomspace(1, most, _CUTS_TRIED).round().astype(int))
    quality = np.array([_modularity(graph, _cut(tree, count)) for count in counts])
    return int(counts[quality >= _NEARLY_BEST * max(quality.max(), 0) - 1e-6].max())


def _modularity(graph: sparse.csr_array, groups: np.ndarray) -> float:
    """The share of the graph's weight that is within groups, less what chance would put there."""
    members = _members(groups)
    shares = (members @ graph @ members.T).toarray() / max(graph.sum(), 1e-9)
    return float(np.trace(shares) - np.square(shares.sum(axis=1)).sum())


def _eigenvectors(graph: sparse.csr_array, count: int, context: Context) -> np.ndarray:
    """By subspace iteration, which unlike Lanczos's method copes with a graph in several pieces."""
    scale = 1 / np.sqrt(np.maximum(graph.sum(axis=1), 1e-9))
    graph = sparse.csr_array(graph.multiply(scale[:, None]).multiply(scale), dtype=np.float32)
    shape = len(scale), min(count + _SPARE_DIMENSIONS, len(scale))
    basis = np.random.default_rng(context.seed).standard_normal(shape, np.float32)
    for _ in range(_ROUNDS):
        context.check()
        for _ in range(_STEPS_IN_A_ROUND):
            basis = (basis + graph @ basis) / 2
        basis = np.linalg.qr(basis).Q
    rotation = np.linalg.eigh(basis.T @ (graph @ basis)).eigenvectors
    return _unit(basis @ rotation[:, -count:])


def _smoothed(graph: sparse.csr_array, embeddings: np.ndarray) -> np.ndarray:
    for _ in range(_HOPS):
        embeddings = graph @ embeddings / np.maximum(graph.sum(axis=1), 1e-9)[:, None]
    return _unit(embeddings)


def _ward_tree(places: np.ndarray, count: int, context: Context) -> np.ndarray:
    """Of the first rows, which are a random sample."""
    affordable = math.isqrt(context.memory // _BYTES_PER_PAIR)
    places = places[: max(min(_MOST_IN_TREE, affordable), count)]
    cosines = squareform(places @ places.T, checks=False)
    return hierarchy.linkage(np.sqrt(np.maximum(2 - 2 * cosines, 0)), "ward")


def _cut(tree: np.ndarray, count: int) -> np.ndarray:
    """Just `count` groups, even where several merges are at one height."""
    in_turn = tree.copy()
    in_turn[:, 2] = np.arange(1, len(tree) + 1)
    return hierarchy.fcluster(in_turn, len(tree) + 1 - count, "distance") - 1


def _k_means(places: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Spherical, from the groups of the first rows. It stops before a group would be empty."""
    groups = _nearest_mean(places, start)
    groups[: len(start)] = start
    for _ in range(_K_MEANS_ROUNDS):
        moved = _nearest_mean(places, groups)
        if np.array_equal(moved, groups) or len(np.unique(moved)) <= start.max():
            break
        groups = moved
    return groups


def _nearest_mean(places: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (places @ _unit(_members(groups) @ places[: len(groups)]).T).argmax(axis=1)


def _members(groups: np.ndarray) -> sparse.csr_array:
    """Groups by documents."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
