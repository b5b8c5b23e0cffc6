"""Coordinates from a graph, and groups from coordinates."""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.cluster import hierarchy

from textmargin.protocols import Context

# Subspace iteration works with this many vectors beyond those that are wanted.
_SPARE_DIMENSIONS = 30
_QR_ROUNDS = 8
_STEPS_IN_A_ROUND = 8
_SMOOTHING_HOPS = 3
_K_MEANS_ROUNDS = 15
# Ward's method holds the distance of every pair, so it sees only this many documents.
_MOST_IN_TREE = 5000
_BYTES_PER_PAIR = 8
_SHARE_OF_MEMORY = 0.15
_ROWS_AT_ONCE = 200


def eigenvectors(graph: sparse.csr_array, count: int, context: Context) -> np.ndarray:
    """Each document's coordinates in the graph's leading eigenvectors, at unit length.

    Subspace iteration finds them. Unlike Lanczos's method, it copes with a graph in several pieces.
    """
    scale = 1 / np.sqrt(np.maximum(graph.sum(axis=1), 1e-9))
    graph = sparse.csr_array(graph.multiply(scale[:, None]).multiply(scale), dtype=np.float32)
    shape = len(scale), min(count + _SPARE_DIMENSIONS, len(scale))
    basis = np.random.default_rng(context.seed).standard_normal(shape, np.float32)
    for _ in range(_QR_ROUNDS):
        context.check()
        for _ in range(_STEPS_IN_A_ROUND):
            basis = (basis + graph @ basis) / 2
        basis = linalg.qr(basis, mode="economic")[0]  # NumPy's would work in float64
    rotation = np.linalg.eigh(basis.T @ (graph @ basis)).eigenvectors
    return unit(basis @ rotation[:, -count:])


def smoothed(graph: sparse.csr_array, embeddings: np.ndarray) -> np.ndarray:
    for _ in range(_SMOOTHING_HOPS):
        embeddings = graph @ embeddings / np.maximum(graph.sum(axis=1), 1e-9)[:, None]
    return unit(embeddings)


def ward_tree(places: np.ndarray, count: int, context: Context) -> np.ndarray:
    """Ward's tree of the first rows, which are a random sample."""
    affordable = int(math.sqrt(_SHARE_OF_MEMORY * context.memory / _BYTES_PER_PAIR))
    places = places[: max(min(_MOST_IN_TREE, affordable), count)]
    distances = np.empty(len(places) * (len(places) - 1) // 2)
    end = 0
    for start in range(0, len(places), _ROWS_AT_ONCE):
        cosines = places[start : start + _ROWS_AT_ONCE] @ places[start:].T
        above = cosines[np.triu(np.ones(cosines.shape, bool), 1)]
        distances[end : end + len(above)] = np.sqrt(np.maximum(2 - 2 * above, 0))
        end += len(above)
    return hierarchy.linkage(distances, "ward")


def cut(tree: np.ndarray, count: int) -> np.ndarray:
    """Cut the tree into exactly `count` groups, even where several merges are at one height."""
    in_turn = tree.copy()
    in_turn[:, 2] = np.arange(1, len(tree) + 1)
    return hierarchy.fcluster(in_turn, len(tree) + 1 - count, "distance") - 1


def k_means(places: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Spherical k-means, from the first rows' groups. It stops before a group would be empty."""
    groups = _nearest_mean(places, start)
    groups[: len(start)] = start
    for _ in range(_K_MEANS_ROUNDS):
        moved = _nearest_mean(places, groups)
        if np.array_equal(moved, groups) or len(np.unique(moved)) <= start.max():
            break
        groups = moved
    return groups


def _nearest_mean(places: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (places @ unit(members_of(groups) @ places[: len(groups)]).T).argmax(axis=1)


def members_of(groups: np.ndarray) -> sparse.csr_array:
    """A matrix of groups by documents, with 1 where the document is in the group."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
