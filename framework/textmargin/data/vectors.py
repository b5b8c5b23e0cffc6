"""Sparse vectors in the one form that learners get."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.errors import DataError


def as_vectors(matrix: Any) -> sparse.csr_array:
    """The form that learners get: finite float32 CSR with sorted, distinct columns."""
    with np.errstate(over="ignore"):
        vectors = sparse.csr_array(matrix, dtype=np.float32)
    try:
        vectors.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"the sparse matrix is malformed: {error}") from error
    if not vectors.has_canonical_format:
        vectors = vectors.copy()  # the caller's matrix must stay as it was
        vectors.sum_duplicates()
    if not np.isfinite(vectors.data).all():
        position = np.flatnonzero(~np.isfinite(vectors.data))[0]
        row = np.searchsorted(vectors.indptr, position, side="right")
        raise DataError(f"vector {row} holds NaN, infinity or a value too large for float32")
    if max(vectors.nnz, *vectors.shape) < 2**31:
        vectors.indices = vectors.indices.astype(np.int32, copy=False)
        vectors.indptr = vectors.indptr.astype(np.int32, copy=False)
    return vectors


def stack_rows(rows: Sequence[tuple[Any, Any]]) -> sparse.csr_array:
    """A matrix from each row's columns and values."""
    columns = np.concatenate([np.asarray(row[0], np.int64) for row in rows])
    values = np.concatenate([np.asarray(row[1], np.float64) for row in rows])
    starts = np.cumsum([0, *(len(row[0]) for row in rows)])
    return sparse.csr_array((values, columns, starts), (len(rows), columns.max(initial=0) + 1))


@attrs.define(eq=False)
class Row:
    """One text's vector as plain arrays under SciPy's names, since a matrix is slow to make."""

    data: np.ndarray
    indices: np.ndarray
    """Ascending, distinct and int32."""
    indptr: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def of(cls, columns: np.ndarray, values: np.ndarray, width: int) -> "Row":
        return cls(values, columns, np.array((0, len(columns)), np.int32), (1, width))

    def __copy__(self) -> "Row":
        return Row(self.data, self.indices, self.indptr, self.shape)

    def tocsr(self) -> sparse.csr_array:
        """SciPy's constructor takes longer than scoring does, so this fills a row that it made."""
        matrix = copy.copy(_empty_row(self.shape[1]))
        matrix.data = self.data
        matrix.indices = self.indices
        matrix.indptr = self.indptr
        return matrix


@functools.lru_cache(256)
def _empty_row(width: int) -> sparse.csr_array:
    return sparse.csr_array((1, width), dtype=np.float32)
