"""A trained kernel SVM on vectors."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, DotKernel, LinearKernel, supports
from textmargin_plugins.svm.blas import single_threaded_blas
from textmargin_plugins.svm.linear_scorer import LinearScorer
from textmargin_plugins.svm.shared import require_fit
from textmargin_plugins.svm.support import SupportModel

if TYPE_CHECKING:
    from textmargin_plugins.svm.dots import DotIndex

_BATCH = 64
# Above this share of non-zeros, BLAS on the whole matrix beats a sparse product.
_DENSE_SHARE = 0.02


@attrs.frozen(eq=False, slots=False)
class KernelScorer(SupportModel):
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
                    uses_dots = supports(kernel, DotKernel)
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
        kernels = [self.kernels[place] for place in np.unique(self.kernel_of)]
        if not all(
            supports(kernel, LinearKernel) and kernel.is_dot_product() for kernel in kernels
        ):
            return None
        weights = sparse.csr_array((self.coefficients @ self.support).T)
        return LinearScorer(weights, self.biases, np.ones(len(self.biases), bool))

    def term_weights(self, category: int) -> np.ndarray:
        """The linear part of the decision function."""
        return (self.coefficients[[category]] @ self.support).toarray()[0]

    def influences(self, vector: sparse.csr_array, category: int) -> np.ndarray:
        from textmargin_plugins.svm.dots import Rows, kernel_values

        kernel, rows = self.kernels[self.kernel_of[category]], np.arange(2)
        empty = sparse.csr_array(vector.shape, dtype=np.float32)
        left = Rows(sparse.vstack([vector, empty], format="csr"))
        values = np.empty((2, self.support.shape[0]), np.float32)
        dots = self._index.dots(left, rows, values.copy()) if supports(kernel, DotKernel) else None
        for piece, block in kernel_values(kernel, dots, left, rows, self._index.right):
            values[piece] = block
        return self._influences(values[0], values[1], category)

    def compress(self, ratio: float, context: Context) -> KernelScorer:
        from textmargin_plugins.svm.reduced_set import reduce

        if self._folded is not None:
            return self
        return reduce(self, self.scores, ratio, context)
