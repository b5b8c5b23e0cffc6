"""Weightings built on a term's count."""

import attrs
import numpy as np
from scipy import sparse

from textmargin import DataError, option
from textmargin.protocols import State, TermStatistics
from textmargin_plugins.weightings.scaled import NORMALIZE_HELP, ScaledCounts, restored

_ONE = np.ones((), np.float32)  # for one text, converting a 1 would cost more than adding it


@attrs.frozen
class TermFrequency:
    """The count of each term."""

    sublinear: bool = option(False, "Use 1 + ln(count), so that repeats count for less.")
    normalize: bool = option(True, NORMALIZE_HELP)

    def scale_counts(self, counts: sparse.csr_array, mean_length: float) -> np.ndarray:
        if not self.sublinear:
            return counts.data
        if len(counts.data) and counts.data.item(counts.data.argmin()) <= 0:
            raise DataError("sublinear=true takes logarithms, so every value must be above 0")
        return np.log(counts.data) + _ONE

    def fit(self, statistics: TermStatistics) -> ScaledCounts:
        return ScaledCounts(self)

    def restore(self, state: State) -> ScaledCounts:
        return restored(self, state)


@attrs.frozen
class TfIdf(TermFrequency):
    """Count × ln(documents / documents with the term), as in the paper."""

    smooth: bool = option(False, "Use 1 + ln((1 + n) / (1 + DF)), which keeps common terms.")

    def fit(self, statistics: TermStatistics) -> ScaledCounts:
        documents = statistics.documents
        frequency = statistics.document_frequency
        if self.smooth:
            factors = 1 + np.log((1 + documents) / (1 + frequency))
        else:
            factors = np.where(frequency > 0, np.log(documents / np.maximum(frequency, 1)), 0)
        return ScaledCounts(self, factors.astype(np.float32))

    def document_frequency(self, factors: np.ndarray, documents: int) -> np.ndarray:
        """What `fit` made these factors of."""
        if self.smooth:
            return (1 + documents) * np.exp(1 - factors) - 1
        return documents * np.exp(-factors)


@attrs.frozen
class Binary:
    """1 for each term that is present."""

    normalize: bool = option(True, NORMALIZE_HELP)

    def scale_counts(self, counts: sparse.csr_array, mean_length: float) -> np.ndarray:
        return counts.data != 0

    def fit(self, statistics: TermStatistics) -> ScaledCounts:
        return ScaledCounts(self)

    def restore(self, state: State) -> ScaledCounts:
        return ScaledCounts(self)
