"""What every trained kernel SVM has: support documents, which all categories share."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import State
from textmargin_plugins.svm.shared import require_fit, text_values


@attrs.frozen(eq=False, slots=False)
class SupportModel:
    kernels: Sequence[Any]
    kernel_of: np.ndarray
    """For each category, its place in `kernels`."""
    support: Any
    """A sparse matrix, or a list of texts."""
    support_rows: np.ndarray
    """Each support vector's row in the training data; -1 for one that compression made."""
    coefficients: sparse.csr_array
    """yα, categories by support vectors."""
    biases: np.ndarray
    facts: Sequence[dict[str, Any]]

    def __attrs_post_init__(self) -> None:
        categories, vectors = self.coefficients.shape
        size = len(self.support) if isinstance(self.support, list) else self.support.shape[0]
        require_fit(self.support_rows.dtype.kind == "i", "the support vectors")
        require_fit(self.kernel_of.dtype.kind in "iu", "the kernels")
        require_fit(all(isinstance(facts["pruned"], list) for facts in self.facts), "the details")
        require_fit(size == len(self.support_rows) == vectors, "support vectors")
        require_fit(self.biases.shape == self.kernel_of.shape == (categories,), "the biases")
        require_fit(len(self.facts) == categories, "the category details")
        require_fit(np.isin(self.kernel_of, range(len(self.kernels))).all(), "the kernels")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.state().values())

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

    def _influences(
        self, with_text: np.ndarray, with_empty: np.ndarray, category: int
    ) -> np.ndarray:
        """What each document adds to the score, beyond what it adds for an empty text."""
        added = self.coefficients[[category]].toarray()[0] * (with_text - with_empty)
        real = self.support_rows >= 0
        influences = np.zeros(len(self.training_rows))
        influences[np.searchsorted(self.training_rows, self.support_rows[real])] = added[real]
        return influences


@attrs.frozen(eq=False, slots=False)
class TextKernelScorer(SupportModel):
    """A kernel SVM on raw text."""

    def text_scores(self, texts: Sequence[str]) -> np.ndarray:
        scores = np.tile(self.biases, (len(texts), 1))
        if len(texts) == 0 or not self.support:
            return scores
        for place in np.unique(self.kernel_of):
            categories = np.flatnonzero(self.kernel_of == place)
            values = text_values(self.kernels[place], texts, self.support)
            scores[:, categories] += (self.coefficients[categories] @ values.T).T
        return scores

    def influences(self, texts: Sequence[str], category: int) -> np.ndarray:
        values = text_values(self.kernels[self.kernel_of[category]], [texts[0], ""], self.support)
        return self._influences(values[0], values[1], category)
