"""The graph that joins each document to those most like it."""

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, Points

# A neighbour that does not return the favour is often a hub from another group.
_ONE_WAY_WEIGHT = 0.1
_CELLS_AT_ONCE = 1_000_000


@attrs.frozen(eq=False)
class Neighbours:
    """For each document, its nearest others, the nearest first."""

    rows: np.ndarray
    likeness: np.ndarray

    @classmethod
    def of(cls, points: Points, count: int, context: Context) -> "Neighbours":
        size, width = points.vectors.shape
        start = width if points.embedding is None else points.embedding.start
        terms = points.vectors[:, :start]
        dense = points.vectors[:, start:].toarray()
        step = max(_CELLS_AT_ONCE // size, 1)
        spans = [slice(at, at + step) for at in range(0, size, step)]
        shared = terms, terms.T.tocsr(), dense, min(count, size - 1)
        rows, likeness = zip(*context.map(_nearest, shared, spans, "comparing"), strict=True)
        return cls(np.vstack(rows), np.vstack(likeness))

    def among(self, kept: np.ndarray) -> "Neighbours":
        """Of these documents only. A neighbour that is gone counts as not alike."""
        places = np.full(len(self.rows), -1)
        places[kept] = np.arange(len(kept))
        rows = places[self.rows[kept]]
        return Neighbours(np.maximum(rows, 0), np.where(rows >= 0, self.likeness[kept], 0))

    def graph(self, count: int) -> sparse.csr_array:
        """Symmetric weights, which fall with a neighbour's rank to 0 after `count`."""
        size = len(self.rows)
        count = min(count, self.rows.shape[1])
        weights = (1 - np.arange(count, dtype=np.float32) / count) * (self.likeness[:, :count] > 0)
        places = np.repeat(np.arange(size), count), self.rows[:, :count].ravel()
        edges = sparse.csr_array((weights.ravel(), places), (size, size))
        mutual = edges.multiply(edges.T).sqrt()
        return sparse.csr_array(mutual + _ONE_WAY_WEIGHT * (edges + edges.T) / 2)


def _nearest(
    shared: tuple[sparse.csr_array, sparse.csr_array, np.ndarray, int],
    span: slice,
    context: Context,
) -> tuple[np.ndarray, np.ndarray]:
    context.check()
    terms, transposed, dense, count = shared
    dots = (terms[span] @ transposed).toarray() + dense[span] @ dense.T
    np.fill_diagonal(dots[:, span.start :], -np.inf)
    rows = np.argpartition(dots, -count, axis=1)[:, -count:]
    likeness = np.take_along_axis(dots, rows, axis=1)
    order = np.argsort(-likeness, axis=1, kind="stable")
    return np.take_along_axis(rows, order, axis=1), np.take_along_axis(likeness, order, axis=1)
