"""Dot products of a few sparse rows with many, and kernel values from them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from textmargin import DataError
from textmargin.compiling import compiled
from textmargin_plugins.svm.products import TILE, dense_products
from textmargin_plugins.svm.shared import checked_values

# A column in more than this share of rows is cheaper as a dense one than through its postings.
_DENSE_SHARE = 0.15
# BLAS beats our loop, which passes over zeros, if more than this share of the values are not zero.
_BLAS_SHARE = 0.45
# Kernels get this many values at a time, so that their temporary arrays stay in the CPU's cache.
_VALUES_PER_CALL = 80_000


class SparseArrays(NamedTuple):
    """A compressed matrix's arrays, in the order in which compiled functions take them."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray


def unsigned(matrix: Any) -> SparseArrays:
    """A compressed matrix's arrays in one set of types; unsigned indices need no wrap checks."""
    return SparseArrays(
        starts=matrix.indptr.astype(np.uint64),
        indices=np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
        values=np.require(matrix.data, np.float32, ["C", "W"]),
    )


def squared_lengths(vectors: sparse.csr_array) -> np.ndarray:
    lengths = np.zeros(vectors.shape[0], np.float32)
    arrays = unsigned(vectors)
    _sum_squares(arrays.starts, arrays.values, lengths)
    if not np.isfinite(lengths).all():
        raise DataError("a vector is too long for float32 arithmetic; scale the values down")
    return lengths


class Rows:
    """Vectors in the forms that kernels need."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix
        self.arrays = unsigned(matrix)
        self.squared_lengths = squared_lengths(matrix)


class DotIndex:
    """Rows to take dot products with: common columns dense, and the rest as an inverted index."""

    def __init__(self, right: Rows) -> None:
        self.right = right
        size, width = right.matrix.shape
        postings = right.matrix.tocsc()
        common = np.flatnonzero(np.diff(postings.indptr) > _DENSE_SHARE * size)
        self._postings = unsigned(postings)
        self._dense = np.zeros((len(common), -(-size // TILE) * TILE), np.float32)
        self._dense[:, :size] = postings[:, common].T.toarray()
        self._dense_column = np.full(width, -1, np.int32)
        self._dense_column[common] = np.arange(len(common))

    def dots(
        self, left: Rows, rows: np.ndarray, width: int | None = None, fixed_batch: bool = False
    ) -> np.ndarray:
        """The products of some left rows with the right rows, or the first `width` of them.

        BLAS rounds a row by its place among the others, so it is used only for a `fixed_batch`:
        rows that come together in every run, whatever the threads do.
        """
        width = self.right.matrix.shape[0] if width is None else width
        rows = rows.astype(np.uint32)
        padded = -(-width // TILE) * TILE
        common = np.zeros((len(rows), len(self._dense)), np.float32)
        out = np.empty((len(rows), padded), np.float32)
        _gather_common(*left.arrays, rows, self._dense_column, common)
        if fixed_batch and np.count_nonzero(common) > _BLAS_SHARE * common.size:
            np.matmul(common, self._dense[:, :padded], out=out)
        else:
            dense_products(common, self._dense, out)
        _add_postings(*left.arrays, rows, self._dense_column, *self._postings, out)
        return out[:, :width]


def kernel_values(
    kernel: Any,
    dots: np.ndarray | None,
    left: Rows,
    rows: np.ndarray,
    right: Rows,
    width: int | None = None,
) -> Iterator[tuple[slice, np.ndarray]]:
    """Kernel values of left rows with the right rows, or the first `width` of them, in pieces.

    A block kernel needs no dots.
    """
    size = right.matrix.shape[0]
    width = size if width is None else width
    if dots is None:
        values = kernel.block(
            left.matrix[rows], right.matrix[:width] if width < size else right.matrix
        )
        yield slice(len(rows)), checked_values(kernel, values, (len(rows), width))
        return
    dots = dots.view()
    dots.flags.writeable = False  # they may be cached for other kernels
    left_sq = left.squared_lengths[rows, None]
    right_sq = right.squared_lengths[None, :width]
    step = max(_VALUES_PER_CALL // max(width, 1), 1)
    for start in range(0, len(rows), step):
        piece = slice(start, min(start + step, len(rows)))
        with np.errstate(all="ignore"):  # what is not finite is reported where it is used
            values = kernel.from_dots(dots[piece], left_sq[piece], right_sq)
        yield piece, checked_values(kernel, values, dots[piece].shape)


@compiled
def _sum_squares(starts: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            total += values[at] * values[at]
        out[row] = total


@compiled
def _gather_common(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    dense_column: np.ndarray,
    out: np.ndarray,
) -> None:
    for place in range(len(rows)):
        for at in range(starts[rows[place]], starts[rows[place] + 1]):
            if dense_column[columns[at]] >= 0:
                out[place, dense_column[columns[at]]] = values[at]


@compiled
def _add_postings(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    dense_column: np.ndarray,
    posting_starts: np.ndarray,
    posting_rows: np.ndarray,
    posting_values: np.ndarray,
    out: np.ndarray,
) -> None:
    width = np.uint32(out.shape[1])
    for place in range(len(rows)):
        dots = out[place]
        for at in range(starts[rows[place]], starts[rows[place] + 1]):
            column = columns[at]
            value = values[at]
            if dense_column[column] < 0:
                for posting in range(posting_starts[column], posting_starts[column + 1]):
                    if posting_rows[posting] >= width:
                        break
                    dots[posting_rows[posting]] += value * posting_values[posting]
