"""A kernel of each form. Both get the bundled solver, cache, threads and parameter choice."""

import attrs
import numpy as np
from scipy import sparse

import textmargin


@attrs.frozen
class Laplacian:
    """exp(-gamma * distance)."""

    gamma: float = textmargin.option(1.0, "How quickly similarity falls with distance.", above=0)

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * np.sqrt(np.maximum(left_sq + right_sq - 2 * dots, 0)))


@attrs.frozen
class Intersection:
    """The sum over features of the smaller of two values, which must not be negative."""

    # No function of dot products gives this, so it takes the vectors themselves.
    def block(self, left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
        values = np.zeros((left.shape[0], right.shape[0]), np.float32)
        by_feature = right.tocsc()
        for row in range(left.shape[0]):
            own = slice(left.indptr[row], left.indptr[row + 1])
            shared = by_feature[:, left.indices[own]]
            smaller = np.minimum(shared.data, np.repeat(left.data[own], np.diff(shared.indptr)))
            values[row] = np.bincount(shared.indices, smaller, right.shape[0])
        return values
