"""Dual coordinate descent for one linear SVM, by the method that `descent.py` states.

With so few problems that most lanes would be empty, this is quicker: the coefficients take a
sixteenth of the processor's cache, and each problem can have a core.

A few documents, such as near copies, converge far more slowly than the rest and would decide when
to stop. So after each epoch, those with the steepest gradients get a second step.
"""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from textmargin.compiling import compiled
from textmargin_plugins.svm.descent import bias_tie, random_state_of, run_epochs, shuffle
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.halves import Halves
from textmargin_plugins.svm.lanes import LANES, prefetch

# It stands for an alpha's limit where there is none.
_HUGE = 1e18
# A gradient is steep if it is this many times the mean, as about one in twenty is.
_STEEP_FACTOR = 2.5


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
    confirm: bool = True,
    cores: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """As `descend`, with one lane. If `cores` is given, even as 1, a large problem is halved."""
    matrix = vectors.matrix
    size, width = matrix.shape
    if scales is not None:
        roots = np.sqrt(scales[:, 0])
        parts = matrix.data * roots[matrix.indices], matrix.indices, matrix.indptr
        vectors = Rows(sparse.csr_array(parts, matrix.shape))
    weights = np.zeros(width + 1, np.float32)
    alphas = np.zeros(size, np.float32)
    costs = np.ascontiguousarray(signed_costs[:, 0])
    tie = bias_tie(np.abs(signed_costs))[:, 0]
    slopes = np.zeros(size, np.float32)
    whole_step = np.float32(1)
    visit = functools.partial(
        _visit, *vectors.arrays, vectors.squared_lengths, costs, alphas, slopes, hinge
    )
    order = np.flatnonzero(costs).astype(np.uint32)
    extremes = np.zeros((2, 1), np.float32)
    bias_square = float(tie[0])
    random_state = random_state_of(seed)
    halves = None

    def epoch(active: int) -> int:
        centre = weights[-1]
        weights[-1] = centre + tie[1] * (centre - tie[2])
        tie[2] = centre
        shuffle(order, active, random_state)
        if halves is not None and halves.are_worthwhile(active):
            kept = halves.visit(order[:active], extremes, bias_square)
        else:
            kept = visit(order[:active], extremes, weights, whole_step, bias_square)
        visit(_steepest(order[:kept], slopes), extremes.copy(), weights, whole_step, bias_square)
        return kept

    with ThreadPoolExecutor(1, "textmargin") as helper:  # which starts no thread until it is used
        if cores is not None:
            halves = Halves(visit, weights, matrix.nnz / size, helper if cores > 1 else None)
        converged = run_epochs(epoch, len(order), extremes, tolerance, max_epochs, check, confirm)
    if tidy:
        weights[:-1] = 0
        _accumulate(*vectors.arrays, np.copysign(alphas, costs), weights)
    if scales is not None:
        weights[:-1] *= roots
    return weights[:, None], converged


@compiled
def _visit(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    squared_lengths: np.ndarray,
    signed_costs: np.ndarray,
    alphas: np.ndarray,
    slopes: np.ndarray,
    hinge: bool,
    order: np.ndarray,
    extremes: np.ndarray,
    weights: np.ndarray,
    sigma: np.float32,
    bias_square: float,
) -> int:
    """As an epoch in `descent.py`. Each step counts `sigma` times in the `weights`."""
    last_highest = extremes[0, 0]
    last_lowest = extremes[1, 0]
    highest = 0.0
    lowest = 0.0
    bias = np.float64(weights[-1])
    kept = 0
    for place in range(len(order)):
        row = order[place]
        if place + 4 < len(order):
            soon = order[place + 2]
            later = order[place + 4]
            prefetch(starts, later)
            prefetch(alphas, later)
            prefetch(slopes, later)
            prefetch(signed_costs, later)
            prefetch(squared_lengths, later)
            for at in range(starts[soon], starts[soon + 1], np.uint64(LANES)):
                prefetch(columns, at)
                prefetch(values, at)
        cost = abs(signed_costs[row])
        alpha = alphas[row]
        score = np.float32(0)
        for at in range(starts[row], starts[row + 1]):
            score += values[at] * weights[columns[at]]
        sign = 1.0 if signed_costs[row] > 0 else -1.0
        diagonal, limit = (0.0, np.float64(cost)) if hinge else (0.5 / cost, _HUGE)
        slope = sign * (score + bias) - 1 + diagonal * alpha
        at_floor = alpha <= 0
        at_limit = alpha >= limit
        if (at_floor and slope > last_highest) or (at_limit and slope < last_lowest):
            continue
        order[place] = order[kept]
        order[kept] = row
        kept += 1
        slopes[row] = 0
        if (at_floor and slope >= 0) or (at_limit and slope <= 0):
            continue
        highest = max(highest, slope)
        lowest = min(lowest, slope)
        slopes[row] = abs(slope)
        curvature = squared_lengths[row] + bias_square + diagonal
        alphas[row] = min(max(alpha - slope / curvature, 0), limit)
        step = np.float32((alphas[row] - alpha) * sign)
        bias += step * bias_square
        step *= sigma
        for at in range(starts[row], starts[row + 1]):
            weights[columns[at]] += values[at] * step
    weights[-1] = bias
    extremes[0, 0] = highest
    extremes[1, 0] = lowest
    return kept


@compiled
def _steepest(rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    total = 0.0
    count = 0
    found = np.empty_like(rows)
    for row in rows:
        total += slopes[row]
    for row in rows:
        found[count] = row
        count += slopes[row] * len(rows) > _STEEP_FACTOR * total
    return found[:count]


@compiled
def _accumulate(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    for row in np.flatnonzero(steps):
        step = steps[row]
        for at in range(starts[row], starts[row + 1]):
            out[columns[at]] += values[at] * step
