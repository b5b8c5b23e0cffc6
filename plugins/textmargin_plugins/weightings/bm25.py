"""Okapi BM25."""

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import State, TermStatistics
from textmargin_plugins.weightings.scaled import (
    NORMALIZE_HELP,
    ScaledCounts,
    for_each_entry,
    restored,
    row_sums,
)


@attrs.frozen
class BM25:
    """Counts that level off, sooner in short documents, times an inverse document frequency."""

    k1: float = option(1.2, "The count at which a term has half its greatest weight.", above=0)
    b: float = option(0.75, "How much a document's length matters.", at_least=0, at_most=1)
    normalize: bool = option(True, NORMALIZE_HELP)

    def scale_counts(self, counts: sparse.csr_array, mean_length: float) -> np.ndarray:
        relative_length = row_sums(counts, counts.data) / mean_length
        halfway = for_each_entry(counts, self.k1 * (1 - self.b + self.b * relative_length))
        return counts.data * (self.k1 + 1) / (counts.data + halfway)

    def fit(self, statistics: TermStatistics) -> ScaledCounts:
        documents = statistics.documents
        frequency = statistics.document_frequency
        factors = np.log1p((documents - frequency + 0.5) / (frequency + 0.5))
        mean_length = float(statistics.total_frequency.sum()) / documents or 1.0
        return ScaledCounts(self, factors.astype(np.float32), mean_length)

    def document_frequency(self, factors: np.ndarray, documents: int) -> np.ndarray:
        """What `fit` made these factors of."""
        return (documents + 1) * np.exp(-factors) - 0.5

    def restore(self, state: State) -> ScaledCounts:
        return restored(self, state)
