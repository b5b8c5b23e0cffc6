"""The graph that joins each unlabelled document to those most like it."""

import numpy as np
from scipy import sparse

from textmargin.protocols import Context, PartlyLabelled, progress

# A neighbour that does not return the favour is often a hub from another category.
_ONE_WAY_WEIGHT = 0.1
# Terms in more documents than this cost the most to compare, and say the least.
_MAX_DOCUMENT_FREQUENCY = 500
_CELLS_AT_ONCE = 4_000_000


def neighbour_graph(data: PartlyLabelled, k: int, context: Context) -> sparse.csr_array:
    """Each row has the weights of a document's neighbours, which add up to 1."""
    vectors = data.unlabelled
    size = data.unlabelled.shape[0]
    if data.embedding is not None:
        left = vectors[:, data.embedding].toarray()
    elif vectors.nnz > 0.2 * size * vectors.shape[1]:
        left = vectors.toarray()
    else:
        frequency = np.bincount(vectors.indices, minlength=vectors.shape[1])
        left = vectors[:, np.flatnonzero(frequency <= _MAX_DOCUMENT_FREQUENCY)]
    lengths = np.sqrt(np.maximum((left * left).sum(axis=1), 1e-12)).astype(np.float32)
    right = left.T.tocsr() if sparse.issparse(left) else left.T
    k = min(k, size - 1)
    step = max(_CELLS_AT_ONCE // size, 1)
    nearest = np.zeros((size, k), np.int32)
    alike = np.zeros((size, k), np.float32)
    with progress("finding neighbours", size) as advance:
        for start in range(0, size if k else 0, step):
            context.check()
            dots = left[start : start + step] @ right
            rows = slice(start, start + step)
            cosines = dots.toarray() if sparse.issparse(dots) else dots
            cosines /= lengths
            np.fill_diagonal(cosines[:, start:], -np.inf)
            nearest[rows] = np.argpartition(cosines, -k, axis=1)[:, -k:]
            alike[rows] = np.take_along_axis(cosines, nearest[rows], axis=1) > 0
            advance(len(cosines))
    edges = sparse.csr_array(
        (alike.ravel(), nearest.ravel(), np.arange(size + 1) * k), (size, size)
    )
    edges.sort_indices()
    weights = edges.multiply(edges.T) + _ONE_WAY_WEIGHT * edges
    weights += sparse.diags_array((weights.sum(axis=1) == 0).astype(np.float32))
    return sparse.csr_array(weights.multiply(1 / weights.sum(axis=1)[:, None]), dtype=np.float32)
