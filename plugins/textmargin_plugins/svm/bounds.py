"""The VC estimate and the risk bound that follows from it."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.protocols import DotKernel, FiniteKernel, supports
from textmargin_plugins.svm.shared import text_values

# The chance η that the risk bound does not hold.
_ETA = 0.05
_ROWS_PER_BLOCK = 64


def squared_radius(kernel: Any, vectors: sparse.csr_array) -> float:
    """R² = max K(x,x) − 2K(x,0) + K(0,0): the ball around 0 that holds every vector."""
    if supports(kernel, DotKernel):
        from textmargin_plugins.svm.dots import squared_lengths

        lengths = np.unique(squared_lengths(vectors)).astype(np.float64)
        zero = np.zeros((1, 1))
        radii = []
        for start in range(0, len(lengths), _ROWS_PER_BLOCK):
            own = lengths[start : start + _ROWS_PER_BLOCK, None]
            # Kernels expect a whole block, so this is that of parallel vectors of these lengths.
            with_self = np.diagonal(kernel.from_dots(np.sqrt(own * own.T), own, own.T))
            radii.append(with_self - 2 * np.ravel(kernel.from_dots(0 * own, own, zero)))
        return float(np.concatenate(radii).max() + np.ravel(kernel.from_dots(zero, zero, zero))[0])

    def block(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
        values = kernel.block(left, right)
        return values.toarray() if sparse.issparse(values) else np.asarray(values)

    origin = sparse.csr_array((1, vectors.shape[1]), dtype=np.float32)
    radii = []
    for start in range(0, vectors.shape[0], _ROWS_PER_BLOCK):
        some = vectors[start : start + _ROWS_PER_BLOCK]
        radii.append(np.diagonal(block(some, some)) - 2 * block(some, origin)[:, 0])
    return float(np.concatenate(radii).max() + block(origin, origin)[0, 0])


def squared_radius_of_texts(kernel: Any, texts: list[str]) -> float:
    """As `squared_radius`, with the empty text for 0."""
    with_self = np.array([text_values(kernel, [text], [text])[0, 0] for text in [*texts, ""]])
    return float((with_self[:-1] - 2 * text_values(kernel, [""], texts)[0]).max() + with_self[-1])


def vc_bound(estimate: float, kernel: Any, n_features: int) -> float:
    """h = min(R²‖w‖², dimension) + 1. A kernel that states no dimension counts as infinite."""
    dimension = kernel.dimension(n_features) if supports(kernel, FiniteKernel) else math.inf
    return float(min(estimate, dimension)) + 1


def risk_bound(training_error: float, h: float, documents: int) -> float | None:
    """An upper bound on the error on new documents, at 95 % confidence; None if it is vacuous."""
    if not 0 < h < documents:
        return None
    capacity = h * (math.log(2 * documents / h) + 1) - math.log(_ETA / 4)
    bound = training_error + 2 * math.sqrt(capacity / documents)
    return bound if bound < 1 else None
