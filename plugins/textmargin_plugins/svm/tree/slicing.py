"""Taking a node's own rows and columns out of a sparse matrix."""

import numpy as np
from scipy import sparse

from textmargin.compiling import compiled


def take_compact(matrix: sparse.csr_array, rows: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The rows with only the columns that they use, unsorted; and which those columns were."""
    starts = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(matrix.indptr[rows + 1] - matrix.indptr[rows], out=starts[1:])
    columns = np.empty(starts[-1], np.int32)
    values = np.empty(starts[-1], np.float32)
    place_of = np.zeros(matrix.shape[1], np.int32)
    used = np.empty(matrix.shape[1], np.int32)
    firsts = matrix.indptr[rows].astype(np.int64)
    indices = matrix.indices.astype(np.int32, copy=False)
    data = matrix.data
    count = _take(firsts, indices, data, starts, columns, values, place_of, used)
    if starts[-1] < 2**31:  # or SciPy would widen the columns to match
        starts = starts.astype(np.int32)
    taken = sparse.csr_array((values, columns, starts), (len(rows), max(count, 1)))
    return taken, used[:count].copy()


@compiled
def _take(
    firsts: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    place_of: np.ndarray,
    used: np.ndarray,
) -> int:
    count = 0
    for row in range(len(firsts)):
        shift = firsts[row] - starts[row]
        for at in range(starts[row], starts[row + 1]):
            column = indices[at + shift]
            if not place_of[column]:
                used[count] = column
                count += 1
                place_of[column] = count
            columns[at] = place_of[column] - 1
            values[at] = data[at + shift]
    return count
