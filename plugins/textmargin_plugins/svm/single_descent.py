"""Dual coordinate descent for one linear SVM, by the method that `descent.py` states.

With so few problems that most lanes would be empty, this is quicker: the weights take a sixteenth
of the processor's cache, and each problem can have a core.
"""

from collections.abc import Callable

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.descent import run_epochs, shuffle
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
) -> tuple[np.ndarray, np.ndarray]:
    """As `descend`, with one lane."""
    size, width = vectors.matrix.shape
    weights, alphas = np.zeros(width + 1, np.float32), np.zeros(size, np.float32)
    costs = np.ascontiguousarray(signed_costs[:, 0])
    arrays = *vectors.arrays, vectors.squared_lengths, costs, alphas, weights
    extremes, limits = np.zeros((2, 1), np.float32), (tolerance, max_epochs, seed, check)
    converged = run_epochs(_epoch, arrays, size, extremes, hinge, *limits)
    # Recomputed, so that alphas that returned to zero leave no rounding error.
    support = np.flatnonzero(alphas)
    steps = np.copysign(alphas[support], costs[support])
    weights[:-1], weights[-1] = steps @ vectors.matrix[support], steps.sum(dtype=np.float64)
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
    order: np.ndarray,
    active: int,
    extremes: np.ndarray,
    hinge: bool,
    random_state: np.ndarray,
) -> int:
    shuffle(order, active, random_state)
    last_highest, last_lowest, highest, lowest = extremes[0, 0], extremes[1, 0], 0.0, 0.0
    bias, kept = np.float64(weights[-1]), 0
    for place in range(active):
        row = order[place]
        if place + 4 < active:
            prefetch(starts, order[place + 4])
            soon = order[place + 2]
            for at in range(starts[soon], starts[soon + 1], np.uint64(LANES)):
                prefetch(columns, at)
                prefetch(values, at)
        cost, alpha = abs(signed_costs[row]), alphas[row]
        if not cost:
            continue
        own_columns, own_values = (
            columns[starts[row] : starts[row + 1]],
            values[starts[row] : starts[row + 1]],
        )
        score = np.float32(0)
        for at in range(len(own_columns)):
            score += own_values[at] * weights[own_columns[at]]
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
        alphas[row] = min(max(alpha - slope / (squared_lengths[row] + 1 + diagonal), 0), limit)
        step = np.float32((alphas[row] - alpha) * sign)
        bias += step
        for at in range(len(own_columns)):
            weights[own_columns[at]] += own_values[at] * step
    weights[-1], extremes[0, 0], extremes[1, 0] = bias, highest, lowest
    return kept
