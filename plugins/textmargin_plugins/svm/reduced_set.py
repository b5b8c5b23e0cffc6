"""The reduced-set method (Burges and Schölkopf): each category's w from far fewer vectors.

All categories share the new vectors. A few are constructed, as the direction in which each
category's score rises and its opposite; the rest are the support vectors that explain most of what
is still missing. The new coefficients are a least-squares fit to the old scores of the support
vectors, held near w's projection on the new vectors. The projection alone loses several times as
much, because it spends its accuracy on directions in which no document lies.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin import ConfigError
from textmargin.protocols import Context, DotKernel, progress, supports
from textmargin_plugins.svm.dots import DotIndex, Rows, kernel_values
from textmargin_plugins.svm.support import SupportModel

_CHOSEN_PER_ROUND = 48
# Directions with less than this share of the largest kernel value are rounding noise.
_NOISE = 1e-5
# Constructed vectors keep only their largest terms, as each term costs time in prediction.
_TERMS_KEPT = 1000
# How strongly the new coefficients are held near w's projection.
_PROJECTION_WEIGHT = 0.1


M = TypeVar("M", bound=SupportModel)


def reduce(
    scorer: M, scores: Callable[[sparse.csr_array], np.ndarray], ratio: float, context: Context
) -> M:
    size = max(int(scorer.support.shape[0] / ratio), 1)
    if 16 * size * scorer.support.shape[0] > context.memory:
        raise ConfigError(f"there is too little memory to keep {size:,} vectors; raise the ratio")
    made = _directions(scorer, size // 4)
    pool = Rows(sparse.vstack([made, scorer.support], format="csr"))
    index = DotIndex(pool)
    # Each w's product with every vector of the pool.
    products = (scores(pool.matrix) - scorer.biases).astype(np.float32)
    commonest = scorer.kernels[int(np.bincount(scorer.kernel_of).argmax())]
    chosen = _choose(commonest, index, products, made.shape[0], size)

    weights = np.zeros((len(scorer.biases), len(chosen)), np.float32)
    for place in np.unique(scorer.kernel_of):
        categories = np.flatnonzero(scorer.kernel_of == place)
        values = _kernel_rows(scorer.kernels[place], index, chosen).astype(np.float64)
        gram = values[:, chosen]
        on_support = values[:, made.shape[0] :]
        wanted = products[:, categories]
        system = on_support @ on_support.T + _PROJECTION_WEIGHT * gram
        system[np.diag_indices_from(system)] += _NOISE * np.abs(gram).max() ** 2
        goal = on_support @ wanted[made.shape[0] :] + _PROJECTION_WEIGHT * wanted[chosen]
        weights[categories] = np.linalg.solve(system, goal).T
    return attrs.evolve(
        scorer,
        support=pool.matrix[chosen],
        support_rows=np.concatenate([np.full(made.shape[0], -1), scorer.support_rows])[chosen],
        coefficients=sparse.csr_array(weights),
        facts=[{"support_vectors": len(chosen), "pruned": []} for _ in scorer.facts],
    )


def _directions(scorer: SupportModel, count: int) -> sparse.csr_array:
    """Two vectors for each of the `count` largest categories, as long as a usual document."""
    largest = np.argsort(-np.diff(scorer.coefficients.indptr), kind="stable")[:count]
    sums = sparse.csr_array(scorer.coefficients[largest] @ scorer.support)
    length = np.sqrt(Rows(scorer.support).squared_lengths.mean())
    for start, end in zip(sums.indptr[:-1], sums.indptr[1:], strict=True):
        terms = sums.data[start:end]
        terms[np.argsort(-np.abs(terms))[_TERMS_KEPT:]] = 0
        terms *= length / (np.linalg.norm(terms) or 1)
    sums.eliminate_zeros()
    sums.sort_indices()
    return sparse.vstack([sums, -sums], format="csr")


def _kernel_rows(kernel: Any, index: DotIndex, rows: np.ndarray) -> np.ndarray:
    values = np.empty((len(rows), index.right.matrix.shape[0]), np.float32)
    dots = index.dots(index.right, rows, fixed_batch=True) if supports(kernel, DotKernel) else None
    for piece, block in kernel_values(kernel, dots, index.right, rows, index.right):
        values[piece] = block
    return values


def _choose(
    kernel: Any, index: DotIndex, products: np.ndarray, first: int, size: int
) -> np.ndarray:
    """The `first` rows, then greedily those where w is furthest from its projection so far."""
    missing = products.copy()
    basis = np.empty((size, len(products)), np.float32)
    rank = 0
    chosen = np.zeros(len(products), bool)
    with progress("choosing vectors", size) as advance:
        while (left := size - chosen.sum()) > 0:
            gains = np.where(chosen, -1, np.square(missing).sum(axis=1))
            rows = np.argsort(-gains, kind="stable")[: min(_CHOSEN_PER_ROUND, left)]
            if first and not chosen.any():
                rows = np.arange(first)
            values = _kernel_rows(kernel, index, rows)
            noise = _NOISE * np.abs(values).max()
            values -= basis[:rank, rows].T @ basis[:rank]
            strengths, axes = np.linalg.eigh(values[:, rows])
            whitening = (axes[:, strengths > noise] / np.sqrt(strengths[strengths > noise])).T
            added = whitening @ values
            basis[rank : rank + len(whitening)] = added
            missing -= added.T @ (whitening @ missing[rows])
            rank += len(whitening)
            chosen[rows] = True
            advance(len(rows))
    return np.flatnonzero(chosen)
