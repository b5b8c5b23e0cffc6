"""A trained kernel SVM. All categories share one set of support vectors."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, State
from textmargin_plugins.kernels.standard import Linear
from textmargin_plugins.svm.blas import single_threaded_blas
from textmargin_plugins.svm.linear_scorer import LinearScorer
from textmargin_plugins.svm.shared import require_fit

if TYPE_CHECKING:
    from textmargin_plugins.svm.dots import DotIndex

_BATCH = 64
# Above this share of non-zeros, BLAS on the whole matrix beats a sparse product.
_DENSE_SHARE = 0.02


@attrs.frozen(eq=False, slots=False)
class KernelScorer:
    kernels: Sequence[Any]
    kernel_of: np.ndarray
    """For each category, its place in `kernels`."""
    support: sparse.csr_array
    support_rows: np.ndarray
    """Each support vector's row in the training data; -1 for one that compression made."""
    coefficients: sparse.csr_array
    """yα, categories by support vectors."""
    biases: np.ndarray
    facts: Sequence[dict[str, Any]]

    def __attrs_post_init__(self) -> None:
        categories, vectors = self.coefficients.shape
        require_fit(self.support.shape[0] == len(self.support_rows) == vectors, "support vectors")
        require_fit(self.biases.shape == self.kernel_of.shape == (categories,), "the biases")
        require_fit(len(self.facts) == categories, "the category details")
        require_fit(np.isin(self.kernel_of, range(len(self.kernels))).all(), "the kernels")

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        require_fit(vectors.shape[1] == self.support.shape[1], "the support vectors")
        if self._folded is not None:
            return self._folded.scores(vectors)
        scores = np.tile(self.biases.astype(np.float32), (vectors.shape[0], 1))
        if not (self.support.shape[0] and vectors.shape[0]):
            return scores
        from textmargin_plugins.svm.dots import Rows, kernel_values

        left, right = Rows(vectors), self._index.right
        # BLAS rounds by the shape it is given, so it always gets a whole batch: a document's
        # scores must not depend on how many came with it.
        dots, values = np.zeros((2, _BATCH, self.support.shape[0]), np.float32)
        with single_threaded_blas():
            for start in range(0, vectors.shape[0], _BATCH):
                rows, shared = np.arange(start, min(start + _BATCH, vectors.shape[0])), None
                # With one kernel the dot products are not needed again, so their memory is reused.
                target = dots if len(self._groups) == 1 else values
                for kernel, categories, weights in self._groups:
                    uses_dots = hasattr(kernel, "from_dots")
                    if uses_dots and shared is None:
                        shared = self._index.dots(left, rows, dots)
                    given = shared if uses_dots else None
                    for piece, block in kernel_values(kernel, given, left, rows, right):
                        target[: len(rows)][piece] = block
                    scores[start : start + _BATCH, categories] += (target @ weights)[: len(rows)]
        return scores

    @functools.cached_property
    def _index(self) -> DotIndex:
        from textmargin_plugins.svm.dots import DotIndex, Rows

        return DotIndex(Rows(self.support))

    @functools.cached_property
    def _groups(self) -> list[tuple[Any, np.ndarray, Any]]:
        """Each kernel in use, its categories, and their weights, a column for each."""
        groups = []
        for place in np.unique(self.kernel_of):
            categories = np.flatnonzero(self.kernel_of == place)
            weights = self.coefficients[categories].T
            dense = weights.nnz > _DENSE_SHARE * np.prod(weights.shape)
            groups.append(
                (self.kernels[place], categories, weights.toarray() if dense else weights)
            )
        return groups

    @functools.cached_property
    def _folded(self) -> LinearScorer | None:
        if any(type(self.kernels[place]) is not Linear for place in self.kernel_of):
            return None
        weights = sparse.csr_array((self.coefficients @ self.support).T)
        return LinearScorer(weights, self.biases, np.ones(len(self.biases), bool))

    def __reduce__(self) -> tuple[Any, ...]:
        return KernelScorer, tuple(self.state().values())

    def state(self) -> State:
        return attrs.asdict(self, recurse=False)

    @functools.cached_property
    def training_rows(self) -> np.ndarray:
        pruned = [row for facts in self.facts for row in facts.get("pruned", ())]
        return np.union1d(self.support_rows[self.support_rows >= 0], np.array(pruned, np.int64))

    def alphas(self, n_documents: int) -> sparse.csr_array:
        weights = abs(self.coefficients)
        arrays = weights.data, self.support_rows[weights.indices], weights.indptr
        return sparse.csr_array(sparse.csr_array(arrays, (len(self.biases), n_documents)).T)

    def details(self, terms: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {"kernel": self.kernels[place], **facts, "pruned": np.array(facts["pruned"], np.int64)}
            for place, facts in zip(self.kernel_of, self.facts, strict=True)
        ]

    def term_weights(self, category: int) -> np.ndarray:
        """The linear part of the decision function."""
        return (self.coefficients[[category]] @ self.support).toarray()[0]

    def influences(self, vector: sparse.csr_array, category: int) -> np.ndarray:
        """What each document adds to the score, beyond what it adds for an empty text."""
        from textmargin_plugins.svm.dots import Rows, kernel_values

        kernel, rows = self.kernels[self.kernel_of[category]], np.arange(2)
        empty = sparse.csr_array(vector.shape, dtype=np.float32)
        left = Rows(sparse.vstack([vector, empty], format="csr"))
        values = np.empty((2, self.support.shape[0]), np.float32)
        dots = self._index.dots(left, rows, values.copy()) if hasattr(kernel, "from_dots") else None
        for piece, block in kernel_values(kernel, dots, left, rows, self._index.right):
            values[piece] = block
        added = self.coefficients[[category]].toarray()[0] * (values[0] - values[1])
        real, influences = self.support_rows >= 0, np.zeros(len(self.training_rows))
        influences[np.searchsorted(self.training_rows, self.support_rows[real])] = added[real]
        return influences

    def compress(self, ratio: float, context: Context) -> KernelScorer:
        from textmargin_plugins.svm.reduced_set import reduce

        return self if self._folded is not None else reduce(self, ratio, context)
