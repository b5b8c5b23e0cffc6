"""What the weightings share: a factor for each count, one for each term, and unit length."""

from typing import Protocol

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import State

NORMALIZE_HELP = "Scale each vector to unit length."


class CountScaling(Protocol):
    @property
    def normalize(self) -> bool: ...

    def scale_counts(self, counts: sparse.csr_array, mean_length: float) -> np.ndarray:
        """A new value for each stored count."""


@attrs.frozen(eq=False)
class ScaledCounts:
    scaling: CountScaling
    term_factors: np.ndarray | None = None
    mean_length: float = 1.0

    def transform(self, counts: sparse.csr_array) -> sparse.csr_array:
        values = self.scaling.scale_counts(counts, self.mean_length).astype(np.float32)
        if self.term_factors is not None:
            if self.term_factors.shape != (counts.shape[1],):
                raise ValueError("the term weights do not fit the vocabulary")
            values *= self.term_factors.take(counts.indices)
        if self.scaling.normalize:
            lengths = np.sqrt(row_sums(counts, np.square(values)))
            if len(lengths) == 1:
                values /= lengths[0] or 1
            else:
                values /= for_each_entry(counts, np.where(lengths > 0, lengths, 1))
        vectors = object.__new__(type(counts))  # a shallow copy, since SciPy's checks are slow
        vars(vectors).update(vars(counts), data=values)
        return vectors

    def state(self) -> State:
        return {"term_factors": self.term_factors, "mean_length": self.mean_length}


def row_sums(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """The sum for each row of values that stand where the matrix has its entries."""
    if len(matrix.indptr) == 2 and len(values):
        return np.add.reduceat(values, matrix.indptr[:1]).astype(np.float32, copy=False)
    sums = np.zeros(matrix.shape[0], np.float32)
    filled = np.diff(matrix.indptr) > 0
    sums[filled] = np.add.reduceat(values, matrix.indptr[:-1][filled])
    return sums


def for_each_entry(matrix: sparse.csr_array, per_row: np.ndarray) -> np.ndarray:
    return per_row.repeat(matrix.indptr[1:] - matrix.indptr[:-1])
