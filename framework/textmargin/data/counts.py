"""Term counts, and their totals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy import sparse


@attrs.frozen(eq=False)
class Counts:
    """How often each term occurs in each of some texts."""

    terms: Sequence[str]
    """Distinct, in any order."""
    matrix: sparse.csr_array
    """Texts by terms, with no entry repeated."""
    spellings: Mapping[str, str] = attrs.field(factory=dict)
    """For stems, the word that users would recognise."""


@attrs.frozen(eq=False)
class TermStatistics:
    """Totals over the training documents. They add up across machines; a matrix would not."""

    documents: int
    document_frequency: np.ndarray
    """For each term, the documents that have it."""
    total_frequency: np.ndarray
    """For each term, its occurrences."""

    @classmethod
    def of(cls, counts: sparse.csr_array, weights: np.ndarray | None = None) -> TermStatistics:
        """The totals of a count matrix. A document counts as often as its weight says."""
        documents, terms = counts.shape
        each = None if weights is None else np.repeat(weights, np.diff(counts.indptr))
        return cls(
            documents if weights is None else weights.sum(),
            np.bincount(counts.indices, each, terms),
            np.bincount(counts.indices, counts.data if each is None else counts.data * each, terms),
        )

    def take(self, columns: np.ndarray) -> TermStatistics:
        """The totals of some of the terms."""
        return TermStatistics(
            self.documents, self.document_frequency[columns], self.total_frequency[columns]
        )
