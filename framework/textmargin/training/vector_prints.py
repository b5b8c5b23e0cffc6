"""The fingerprints of many vectors, compiled. They are those of `data/copies.py`."""

import numpy as np
from scipy import sparse

from textmargin.compiling import compiled


def vector_fingerprints(vectors: sparse.csr_array) -> np.ndarray:
    totals = np.zeros(vectors.shape[0], np.uint64)
    _add_up(vectors.indptr.astype(np.uint64), vectors.indices, vectors.data.view(np.uint32), totals)
    return (totals >> 1).astype(np.int64)


@compiled
def _add_up(starts: np.ndarray, columns: np.ndarray, bits: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(totals)):
        total = np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            mixed = np.uint64(columns[at]) << np.uint64(32) | np.uint64(bits[at])
            mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            total += mixed ^ mixed >> np.uint64(31)
        totals[row] = total
