"""The graph that joins each document to those most like it."""

from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, Points

# A neighbour that does not return the favour is often a hub from another group.
_ONE_WAY_WEIGHT = 0.1
_CELLS_AT_ONCE = 1_000_000


@attrs.frozen(eq=False)
class NeighbourLists:
    """For each document, its nearest others, the nearest first."""

    rows: np.ndarray
    similarity: np.ndarray

    @classmethod
    def of(cls, points: Points, count: int, context: Context) -> "NeighbourLists":
        size, width = points.vectors.shape
        start = width if points.embedding is None else points.embedding.start
        terms = points.vectors[:, :start]
        dense = points.vectors[:, start:].toarray()
        step = max(_CELLS_AT_ONCE // size, 1)
        spans = [slice(at, at + step) for at in range(0, size, step)]
        shared = _NeighbourSearch(terms, terms.T.tocsr(), dense, min(count, size - 1))
        rows, similarity = zip(*context.map(_nearest, shared, spans, "comparing"), strict=True)
        return cls(np.vstack(rows), np.vstack(similarity))

    def among(self, kept: np.ndarray) -> "NeighbourLists":
        """The neighbours among these documents only. One that is gone counts as not alike."""
        places = np.full(len(self.rows), -1)
        places[kept] = np.arange(len(kept))
        rows = places[self.rows[kept]]
        return NeighbourLists(np.maximum(rows, 0), np.where(rows >= 0, self.similarity[kept], 0))

    def graph(self, count: int) -> sparse.csr_array:
        """Symmetric weights, which fall with a neighbour's rank to 0 after `count`."""
        size = len(self.rows)
        count = min(count, self.rows.shape[1])
        weights = (1 - np.arange(count, dtype=np.float32) / count) * (
            self.similarity[:, :count] > 0
        )
        places = np.repeat(np.arange(size), count), self.rows[:, :count].ravel()
        edges = sparse.csr_array((weights.ravel(), places), (size, size))
        mutual = edges.multiply(edges.T).sqrt()
        return sparse.csr_array(mutual + _ONE_WAY_WEIGHT * (edges + edges.T) / 2)


class _NeighbourSearch(NamedTuple):
    terms: sparse.csr_array
    transposed_terms: sparse.csr_array
    embeddings: np.ndarray
    n_neighbours: int


def _nearest(
    search: _NeighbourSearch, span: slice, context: Context
) -> tuple[np.ndarray, np.ndarray]:
    context.check()
    count = search.n_neighbours
    terms = search.terms[span]
    embeddings = search.embeddings[span]
    dots = (terms @ search.transposed_terms).toarray() + embeddings @ search.embeddings.T
    np.fill_diagonal(dots[:, span.start :], -np.inf)
    rows = np.argpartition(dots, -count, axis=1)[:, -count:]
    similarity = np.take_along_axis(dots, rows, axis=1)
    order = np.argsort(-similarity, axis=1, kind="stable")
    return np.take_along_axis(rows, order, axis=1), np.take_along_axis(similarity, order, axis=1)
