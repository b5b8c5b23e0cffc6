"""k nearest neighbours by cosine."""

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Context, Problem, State
from textmargin_plugins.baselines.arrays import check_matrix, check_width, unit_rows

_CELLS_PER_BLOCK = 2_000_000


@attrs.frozen
class NearestNeighbours:
    """A vote of the k nearest training documents, each weighted by its cosine."""

    k: int = option(30, "How many neighbours vote.", at_least=1)

    def fit(self, problem: Problem, context: Context) -> "Neighbours":
        (by_term,) = context.map(_index, problem, [None])
        return Neighbours(self.k, by_term, sparse.csr_array(problem.targets))

    def restore(self, state: State) -> "Neighbours":
        return Neighbours(self.k, **state)


def _index(problem: Problem, _: None, __: Context) -> sparse.csr_array:
    return sparse.csr_array(unit_rows(problem.vectors).T)


@attrs.frozen(eq=False)
class Neighbours:
    k: int
    by_term: sparse.csr_array
    """Terms by training documents, each column of unit length."""
    labels: sparse.csr_array
    """Training documents by categories."""

    def __attrs_post_init__(self) -> None:
        documents = check_matrix("by_term", self.by_term)[1]
        if not documents or check_matrix("labels", self.labels)[0] != documents:
            raise ValueError("the labels do not fit the training documents")

    @property
    def training_rows(self) -> np.ndarray:
        return np.arange(self.labels.shape[0])

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        check_width(vectors, self.by_term.shape[0])
        documents, categories = self.labels.shape
        # With no neighbour, all the training documents vote alike.
        prior = np.bincount(self.labels.indices, minlength=categories) / documents
        shares = np.tile(prior, (vectors.shape[0], 1))
        step = max(_CELLS_PER_BLOCK // documents, 1)
        for start in range(0, vectors.shape[0], step):
            cosines = self._nearest(vectors[start : start + step])
            # Summed in the same order as the votes, so that a unanimous vote is exactly 1.
            totals = cosines @ np.ones((documents, 1))
            votes = (cosines @ self.labels).toarray()
            np.divide(votes, totals, out=shares[start : start + step], where=totals > 0)
        return 2 * shares - 1

    def influences(self, vector: sparse.csr_array, category: int) -> np.ndarray:
        check_width(vector, self.by_term.shape[0])
        cosines = self._nearest(vector).toarray().ravel()
        signs = np.where(self.labels[:, [category]].toarray().ravel(), 1, -1)
        return signs * cosines / (cosines.sum() or 1)

    def _nearest(self, vectors: sparse.csr_array) -> sparse.csr_array:
        """The cosines of each row's neighbours. Of equally near ones, the earlier count."""
        cosines = (unit_rows(vectors) @ self.by_term).toarray()
        k = min(self.k, cosines.shape[1])
        # np.partition is slow among many equal values, so it starts from the non-zero end.
        kth_best = -np.partition(-cosines, k - 1, axis=1)[:, [k - 1]]
        rows, columns = np.nonzero(cosines >= np.maximum(kth_best, np.finfo(np.float32).tiny))
        values = cosines[rows, columns].astype(np.float64)
        order = np.lexsort((-values, rows))
        kept = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < k]
        return sparse.csr_array((values[kept], (rows[kept], columns[kept])), cosines.shape)

    def state(self) -> State:
        return {"by_term": self.by_term, "labels": self.labels}
