"""Dual coordinate descent for one linear SVM, by the method that `descent.py` states.

With so few problems that most lanes would be empty, this is quicker: the coefficients take a
sixteenth of the processor's cache, and each problem can have a core.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from textmargin.compiling import compiled
from textmargin_plugins.svm.descent import bias_tie, run_epochs, shuffle
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.lanes import LANES, prefetch

_HUGE = 1e18


def descend_one(
    vectors: Rows,
    signed_costs: np.ndarray,
    hinge: bool,
    tolerance: float,
    max_epochs: int,
    seed: int,
    check: Callable[[], None],
    scales: np.ndarray | None = None,
    tidy: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """As `descend`, with one lane."""
    matrix = vectors.matrix
    size, width = matrix.shape
    if scales is not None:
        roots = np.sqrt(scales[:, 0])
        parts = matrix.data * roots[matrix.indices], matrix.indices, matrix.indptr
        vectors = Rows(sparse.csr_array(parts, matrix.shape))
    weights, alphas = np.zeros(width + 1, np.float32), np.zeros(size, np.float32)
    costs, tie = np.ascontiguousarray(signed_costs[:, 0]), bias_tie(np.abs(signed_costs))[:, 0]
    arrays = *vectors.arrays, vectors.squared_lengths, costs, alphas, weights, tie.astype(float)
    order, extremes = np.flatnonzero(costs), np.zeros((2, 1), np.float32)
    converged = run_epochs(
        _epoch, arrays, order, extremes, hinge, tolerance, max_epochs, seed, check
    )
    if tidy:
        weights[:-1] = np.copysign(alphas, costs) @ vectors.matrix
    if scales is not None:
        weights[:-1] *= roots
    return weights[:, None], converged


@compiled
def _epoch(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    squared_lengths: np.ndarray,
    signed_costs: np.ndarray,
    alphas: np.ndarray,
    weights: np.ndarray,
    tie: np.ndarray,
    order: np.ndarray,
    active: int,
    extremes: np.ndarray,
    hinge: bool,
    random_state: np.ndarray,
) -> int:
    shuffle(order, active, random_state)
    last_highest, last_lowest, highest, lowest = extremes[0, 0], extremes[1, 0], 0.0, 0.0
    bias_square, centre, kept = tie[0], np.float64(weights[-1]), 0
    bias, tie[2] = centre + tie[1] * (centre - tie[2]), centre
    for place in range(active):
        row = order[place]
        if place + 4 < active:
            prefetch(starts, order[place + 4])
            soon = order[place + 2]
            for at in range(starts[soon], starts[soon + 1], np.uint64(LANES)):
                prefetch(columns, at)
                prefetch(values, at)
        cost, alpha = abs(signed_costs[row]), alphas[row]
        score = np.float32(0)
        for at in range(starts[row], starts[row + 1]):
            score += values[at] * weights[columns[at]]
        sign = 1.0 if signed_costs[row] > 0 else -1.0
        diagonal, limit = (0.0, np.float64(cost)) if hinge else (0.5 / cost, _HUGE)
        slope = sign * (score + bias) - 1 + diagonal * alpha
        at_floor, at_limit = alpha <= 0, alpha >= limit
        if (at_floor and slope > last_highest) or (at_limit and slope < last_lowest):
            continue
        order[place], order[kept] = order[kept], row
        kept += 1
        if (at_floor and slope >= 0) or (at_limit and slope <= 0):
            continue
        highest, lowest = max(highest, slope), min(lowest, slope)
        curvature = squared_lengths[row] + bias_square + diagonal
        alphas[row] = min(max(alpha - slope / curvature, 0), limit)
        step = np.float32((alphas[row] - alpha) * sign)
        bias += step * bias_square
        for at in range(starts[row], starts[row + 1]):
            weights[columns[at]] += values[at] * step
    weights[-1], extremes[0, 0], extremes[1, 0] = bias, highest, lowest
    return kept
