"""How many groups there are.

Of the cuts of a tree, the one with about the best modularity (Newman and Girvan) is taken.
Modularity favours groups of one size, so it splits a large one; such pieces are joined again.
"""

import math

import numpy as np
from scipy import sparse

from textmargin.protocols import Context, Points
from textmargin_plugins.clusterers.graph import NeighbourLists
from textmargin_plugins.clusterers.steps import cut, eigenvectors, members_of, smoothed, ward_tree

# How many neighbours to use for each number of documents. More give fewer and larger groups.
_SIZES = (300, 1300, 4500, 10_000)
_NEIGHBOURS = (12, 25, 25, 70)
_MOST_GROUPS = 200
_CUTS_TRIED = 40
# Modularity also merges small groups, so a finer cut is taken if it is nearly as good.
_NEARLY_BEST = 0.975
# Two groups are joined only if they have this share of the edges between them that a random split
# would have.
_MIN_MIXING = 0.2
# Their means must also lie in one direction from the centre, which keeps loose groups from
# chaining.
_MIN_COSINE = 0.1


def likely_number(points: Points, neighbours: NeighbourLists, context: Context) -> int:
    size = len(neighbours.rows)
    # Among a handful of documents, two make a group; among more, it takes eight on average.
    most = min(max(size // 8, min(size // 2, 5)), 3 * math.isqrt(size), _MOST_GROUPS)
    graph = neighbours.graph(min(round(np.interp(size, _SIZES, _NEIGHBOURS)), size // 2))
    if most < 2 or not graph.sum():
        return 1
    tree = ward_tree(smoothed(graph, eigenvectors(graph, most, context)), most, context)
    rows = slice(len(tree) + 1)
    graph = graph[rows, rows]
    counts = np.geomspace(1, most, _CUTS_TRIED).round().astype(int)
    quality = np.array([modularity(graph, cut(tree, count)) for count in counts])
    count = counts[quality >= _NEARLY_BEST * max(quality.max(), 0) - 1e-6].max()
    return _count_after_joining(graph, points.vectors[rows], cut(tree, count))


def modularity(graph: sparse.csr_array, groups: np.ndarray) -> float:
    """The share of the graph's weight that is within groups, less what chance would put there."""
    members = members_of(groups)
    shares = (members @ graph @ members.T).toarray() / max(graph.sum(), 1e-9)
    return float(np.trace(shares) - np.square(shares.sum(axis=1)).sum())


def _count_after_joining(
    graph: sparse.csr_array, vectors: sparse.csr_array, groups: np.ndarray
) -> int:
    members = members_of(groups)
    edges = (members @ graph @ members.T).toarray()
    sums = members @ vectors
    centring = np.eye(len(edges)) - members.sum(axis=1)[:, None] / len(groups)
    dots = centring @ (sums @ sums.T).toarray() @ centring.T
    while True:
        ends = np.diag(edges)[:, None] + edges  # each group's share of the graph of a pair
        mixing = edges * (ends + ends.T) / np.maximum(ends * ends.T, 1e-12)
        lengths = np.sqrt(np.maximum(np.diag(dots), 1e-12))
        mixing *= dots > _MIN_COSINE * np.outer(lengths, lengths)
        np.fill_diagonal(mixing, 0)
        if mixing.max() < _MIN_MIXING:
            return len(edges)
        kept, gone = np.unravel_index(mixing.argmax(), mixing.shape)
        joining = np.eye(len(edges))
        joining[kept, gone] = 1
        joining = np.delete(joining, gone, axis=0)
        edges = joining @ edges @ joining.T
        dots = joining @ dots @ joining.T
