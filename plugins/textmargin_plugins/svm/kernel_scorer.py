"""A trained kernel SVM on vectors."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, DotKernel, supports
from textmargin_plugins.svm.linear_scorer import LinearScorer
from textmargin_plugins.svm.shared import require_fit
from textmargin_plugins.svm.support import SupportModel

if TYPE_CHECKING:
    from textmargin_plugins.svm.dots import DotIndex


@attrs.frozen(eq=False, slots=False)
class KernelScorer(SupportModel):
    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        require_fit(vectors.shape[1] == self.support.shape[1], "the support vectors")
        if self._as_linear is not None:
            return self._as_linear.scores(vectors)
        scores = np.tile(self.biases.astype(np.float32), (vectors.shape[0], 1))
        if not (self.support.shape[0] and vectors.shape[0]):
            return scores
        from textmargin_plugins.svm.dots import Rows, kernel_values
        from textmargin_plugins.svm.lanes import LANES, aligned_zeros
        from textmargin_plugins.svm.products import add_weighted_sums

        left = Rows(vectors)
        right = self._index.right
        size = self.support.shape[0]
        values = np.empty((min(len(scores), LANES), size), "f4")
        lanes = aligned_zeros(size + 1)
        for start in range(0, len(scores), LANES):
            own = scores[start : start + LANES]
            rows = np.arange(start, start + len(own))
            dots = None
            for kernel, categories in self._groups:
                uses_dots = supports(kernel, DotKernel)
                if uses_dots and dots is None:
                    dots = self._index.dots(left, rows)
                given = dots if uses_dots else None
                for piece, block in kernel_values(kernel, given, left, rows, right):
                    values[: len(rows)][piece] = block
                add_weighted_sums(values, *self._coefficients, categories, lanes, own)
        return scores

    @functools.cached_property
    def _index(self) -> DotIndex:
        from textmargin_plugins.svm.dots import DotIndex, Rows

        return DotIndex(Rows(self.support))

    @functools.cached_property
    def _groups(self) -> list[tuple[Any, np.ndarray]]:
        """Each kernel in use, and its categories."""
        places = np.unique(self.kernel_of)
        return [(self.kernels[place], np.flatnonzero(self.kernel_of == place)) for place in places]

    @functools.cached_property
    def _coefficients(self) -> tuple[np.ndarray, ...]:
        from textmargin_plugins.svm.dots import unsigned

        return unsigned(self.coefficients)

    @functools.cached_property
    def _as_linear(self) -> LinearScorer | None:
        kernels = [self.kernels[place] for place in np.unique(self.kernel_of)]
        if not all(getattr(kernel, "is_linear", False) is True for kernel in kernels):
            return None
        weights = sparse.csr_array((self.coefficients @ self.support).T)
        return LinearScorer(weights, self.biases, np.ones(len(self.biases), bool))

    def term_weights(self, category: int) -> np.ndarray:
        """The linear part of the decision function."""
        return (self.coefficients[[category]] @ self.support).toarray()[0]

    def influences(self, vector: sparse.csr_array, category: int) -> np.ndarray:
        from textmargin_plugins.svm.dots import Rows, kernel_values

        kernel = self.kernels[self.kernel_of[category]]
        rows = np.arange(2)
        empty = sparse.csr_array(vector.shape, dtype=np.float32)
        left = Rows(sparse.vstack([vector, empty], format="csr"))
        values = np.empty((2, self.support.shape[0]), np.float32)
        dots = self._index.dots(left, rows) if supports(kernel, DotKernel) else None
        for piece, block in kernel_values(kernel, dots, left, rows, self._index.right):
            values[piece] = block
        return self._influences(values[0], values[1], category)

    def compress(self, ratio: float, context: Context) -> KernelScorer:
        from textmargin_plugins.svm.reduced_set import reduce

        if self._as_linear is not None:
            return self
        return reduce(self, self.scores, ratio, context)
