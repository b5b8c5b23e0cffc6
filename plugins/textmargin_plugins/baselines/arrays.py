"""Array checks and scaling that the baselines share."""

from typing import Any

import numpy as np
from scipy import sparse


def check_matrix(name: str, matrix: Any) -> tuple[int, int]:
    """The shape of a matrix from a model file."""
    if not isinstance(matrix, sparse.csr_array) or not np.isfinite(matrix.data).all():
        raise ValueError(f"'{name}' is not a finite sparse matrix")
    return matrix.shape


def check_vector(name: str, vector: Any, size: int, kinds: str = "f") -> None:
    fits = isinstance(vector, np.ndarray) and vector.shape == (size,) and vector.dtype.kind in kinds
    if not (fits and np.isfinite(vector).all()):
        raise ValueError(f"'{name}' is not {size} finite numbers of the right type")


def check_width(vectors: sparse.csr_array, width: int) -> None:
    if vectors.shape[1] != width:
        raise ValueError(f"the vectors have {vectors.shape[1]} features, and the model {width}")


def unit_rows(vectors: sparse.csr_array) -> sparse.csr_array:
    """Rows at unit length; an empty one stays empty."""
    row_of = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
    lengths = np.sqrt(np.bincount(row_of, np.square(vectors.data, dtype=np.float64)))
    values = (vectors.data / np.where(lengths > 0, lengths, 1)[row_of]).astype(np.float32)
    return sparse.csr_array((values, vectors.indices, vectors.indptr), vectors.shape)
