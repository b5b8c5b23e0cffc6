"""What the weightings share: a factor for each count, one for each term, and unit length."""

import copy
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import State, TermStatistics

NORMALIZE_HELP = "Scale each vector to unit length."
_FIRST = np.zeros(1, np.intp)


class CountScaling(Protocol):
    @property
    def normalize(self) -> bool: ...

    def scale_counts(self, counts: sparse.csr_array, mean_length: float) -> np.ndarray:
        """A new value for each stored count."""


class Formula(NamedTuple):
    """A weigher as plain numbers, for a linear model's compiled pass."""

    levels: Callable[[np.ndarray], np.ndarray]
    """From counts to their values, unless there is a `saturation`."""
    saturation: tuple[float, float, float] | None
    """BM25's k1, b and mean length."""
    factors: np.ndarray | None
    normalize: bool
    length: float


@attrs.frozen(eq=False)
class ScaledCounts:
    takes_arrays: ClassVar[bool] = True

    scaling: CountScaling
    term_factors: np.ndarray | None = None
    mean_length: float = 1.0

    def transform(self, counts: sparse.csr_array) -> sparse.csr_array:
        values = self.scaling.scale_counts(counts, self.mean_length)
        if values is counts.data or values.dtype != np.float32:
            values = values.astype(np.float32)  # a copy, which may be changed
        if self.term_factors is not None:
            if self.term_factors.shape != (counts.shape[1],):
                raise ValueError("the term weights do not fit the vocabulary")
            values *= self.term_factors.take(counts.indices)
        if self.scaling.normalize:
            values /= _lengths(counts, values)
        vectors = copy.copy(counts)  # the constructor would check the same columns again
        vectors.data = values
        return vectors

    @property
    def formula(self) -> Formula | None:
        scaling: Any = self.scaling
        if not type(scaling).__module__.startswith(f"{__package__}."):
            return None  # another package's subclass may scale counts in any way
        saturation = (scaling.k1, scaling.b, self.mean_length) if hasattr(scaling, "k1") else None
        return Formula(self._levels, saturation, self.term_factors, scaling.normalize, self._length)

    def _levels(self, counts: np.ndarray) -> np.ndarray:
        return self.scaling.scale_counts(sparse.csr_array(counts[None]), self.mean_length)

    def state(self) -> State:
        return {"term_factors": self.term_factors, "mean_length": self.mean_length}

    def document_frequency(self, documents: int) -> np.ndarray | None:
        if self.term_factors is None:
            return None
        scaling: Any = self.scaling
        frequency = scaling.document_frequency(self.term_factors.astype(float), documents)
        return np.clip(frequency, 0, documents)

    def grown(self, columns: np.ndarray, documents: int, added: TermStatistics) -> "ScaledCounts":
        scaling: Any = self.scaling
        frequency = added.document_frequency.astype(float)
        if (before := self.document_frequency(documents)) is not None:
            frequency[columns] += before
        # Only the sum of the occurrences is ever used.
        occurrences = np.append(added.total_frequency, self.mean_length * documents)
        return scaling.fit(TermStatistics(documents + added.documents, frequency, occurrences))

    def usage(self, width: int) -> np.ndarray:
        squares = self._frequencies(width) * np.square(self._factors(width))
        return squares / (squares.sum() or 1)

    def narrow(self, columns: np.ndarray, width: int) -> "ScaledCounts":
        frequencies = self._frequencies(width)
        mean_length = self.mean_length * float(frequencies[columns].sum() / frequencies.sum())
        if self.term_factors is None:
            return attrs.evolve(self, mean_length=mean_length)
        share = self.usage(width)[columns].sum() if self.scaling.normalize else 1.0
        length = self._length * float(share**0.25 or 1)
        return Narrowed(self.scaling, self.term_factors[columns], mean_length, length)

    @property
    def _length(self) -> float:
        return 1.0

    def _factors(self, width: int) -> np.ndarray:
        return np.ones(width) if self.term_factors is None else self.term_factors.astype(float)

    def _frequencies(self, width: int) -> np.ndarray:
        """In proportion, for new texts. Any IDF is about a constant less their logarithm."""
        seen = np.exp(-self._factors(width))
        return seen - seen.min() / 2  # rare terms recur less than their counts suggest


@attrs.frozen(eq=False)
class Narrowed(ScaledCounts):
    """Its vectors are shorter than 1, since the terms that it gave up had part of the length.

    They go only halfway to their old length, which makes up for the pruned coefficients. That kept
    scores nearest to the whole model's on held-out training documents.
    """

    length: float = 1.0

    @property
    def _length(self) -> float:
        return self.length

    def transform(self, counts: sparse.csr_array) -> sparse.csr_array:
        vectors = ScaledCounts.transform(self, counts)
        vectors.data *= np.float32(self.length)
        return vectors

    def state(self) -> State:
        return {**ScaledCounts.state(self), "length": self.length}


def restored(scaling: CountScaling, state: State) -> ScaledCounts:
    return (Narrowed if "length" in state else ScaledCounts)(scaling, **state)


def _lengths(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray | float:
    """For each of the values, the length of its row, or 1 if that is 0."""
    squares = values * values
    if len(matrix.indptr) == 2 and len(values):  # one text, for which every call to NumPy counts
        return math.sqrt(np.add.reduceat(squares, _FIRST).item()) or 1.0
    lengths = np.sqrt(row_sums(matrix, squares))
    return for_each_entry(matrix, np.where(lengths > 0, lengths, 1))


def row_sums(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """The sum for each row of values that stand where the matrix has its entries."""
    if len(matrix.indptr) == 2 and len(values):
        return np.add.reduceat(values, _FIRST).astype(np.float32, copy=False)
    sums = np.zeros(matrix.shape[0], np.float32)
    filled = np.diff(matrix.indptr) > 0
    sums[filled] = np.add.reduceat(values, matrix.indptr[:-1][filled])
    return sums


def for_each_entry(matrix: sparse.csr_array, per_row: np.ndarray) -> np.ndarray:
    return per_row.repeat(matrix.indptr[1:] - matrix.indptr[:-1])
