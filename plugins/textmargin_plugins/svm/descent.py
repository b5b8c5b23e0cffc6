"""Dual coordinate descent for 16 linear SVMs at once, one in each vector lane.

Each lane minimises ½‖w‖² + Σ Cᵢ loss(yᵢ w·xᵢ), where x has a last feature of 1 for the bias. In the
dual, with w = Σ αᵢyᵢxᵢ, a document's gradient is G = yᵢ w·xᵢ − 1 + Dαᵢ and its best step is
−G / (‖xᵢ‖² + D), kept within 0 ≤ αᵢ ≤ U. Squared hinge has D = 1/2C and no U; hinge has D = 0 and
U = C. (Hsieh et al. 2008.)

A feature's 16 weights fill one cache line, so reading a document for all lanes costs what it
would for one. A document is shrunk away when it rests at a bound in every lane.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.lanes import (
    LANES,
    add,
    any_positive,
    broadcast,
    div,
    load,
    maximum,
    minimum,
    mul,
    prefetch,
    store,
    sub,
)

_HUGE = 1e18
_LINE_BYTES = 64
# The weights of more features than this overflow the processor's cache, so the next document's
# first few are asked for early.
_CACHED_FEATURES, _PREFETCHED = 16_384, np.uint64(32)
# Shrunk documents are looked at again each time the gap has fallen by this factor.
_RECHECK_FACTOR = 0.1


def aligned_zeros(rows: int) -> np.ndarray:
    """Rows of `LANES` floats, each on a cache line of its own."""
    memory = np.zeros((rows + 1) * LANES, np.float32)
    skip = -memory.ctypes.data % _LINE_BYTES // 4
    return memory[skip : skip + rows * LANES].reshape(rows, LANES)


def descend(
    vectors: Rows,
    signed_costs: np.ndarray,
    hinge: bool,
    tolerance: float,
    max_epochs: int,
    seed: int,
    check: Callable[[], None],
    rough_bias: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights, with the bias in the last row, and whether each lane converged.

    `signed_costs` is yC for each document and lane; 0 leaves the document out of that lane.

    `rough_bias` is for a caller that stops early and drops small weights. It takes the place of
    the last feature's 1: a smaller value keeps the bias from jumping about with every step.
    """
    size, width = vectors.matrix.shape
    weights, alphas, extremes = aligned_zeros(width + 1), aligned_zeros(size), aligned_zeros(2)
    arrays: tuple[Any, ...] = (
        *vectors.arrays,
        vectors.squared_lengths,
        signed_costs,
        alphas,
        weights,
    )
    arrays += (np.float32(rough_bias or 1) ** 2,)
    converged = run_epochs(
        _epoch, arrays, size, extremes, hinge, tolerance, max_epochs, seed, check
    )
    if rough_bias is None:  # alphas that returned to zero have left rounding errors
        weights[:] = 0
        _accumulate(*vectors.arrays, signed_costs, alphas, weights)
    return weights, converged


def run_epochs(
    epoch: Callable[..., int],
    arrays: tuple[Any, ...],
    size: int,
    extremes: np.ndarray,
    hinge: bool,
    tolerance: float,
    max_epochs: int,
    seed: int,
    check: Callable[[], None],
) -> np.ndarray:
    """Gives whether each lane converged."""
    order = np.arange(size, dtype=np.uint32)
    random_state = np.random.SeedSequence(seed).generate_state(1, np.uint64) | np.uint64(1)
    extremes[0], extremes[1] = _HUGE, -_HUGE
    active, recheck_below, visits = size, np.inf, 0
    converged = np.zeros(extremes.shape[1], bool)
    while visits < max_epochs * size:
        check()
        whole = active == size
        visits += active + size // 100  # an epoch has its own cost, however few it visits
        active = epoch(*arrays, order, active, extremes, hinge, random_state)
        gaps = extremes[0] - extremes[1]
        gap = gaps.max()
        if whole:
            converged, recheck_below = gaps <= tolerance, max(_RECHECK_FACTOR * gap, tolerance)
            if converged.all():
                break
        elif gap <= recheck_below:
            active = size
    return converged


@compiled
def shuffle(order: np.ndarray, count: int, random_state: np.ndarray) -> None:
    """The first `count`, by a xorshift generator."""
    state = random_state[0]
    for place in range(count - 1, 0, -1):
        state ^= state << np.uint64(13)
        state ^= state >> np.uint64(7)
        state ^= state << np.uint64(17)
        other = (state >> np.uint64(32)) * np.uint64(place + 1) >> np.uint64(32)
        order[place], order[other] = order[other], order[place]
    random_state[0] = state


@compiled
def _epoch(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    squared_lengths: np.ndarray,
    signed_costs: np.ndarray,
    alphas: np.ndarray,
    weights: np.ndarray,
    bias_square: float,
    order: np.ndarray,
    active: int,
    extremes: np.ndarray,
    hinge: bool,
    random_state: np.ndarray,
) -> int:
    """Visit the first `active` of `order` at random, and return how many stay active.

    `extremes` has the highest and lowest projected gradient: the last epoch's, then this one's.
    """
    shuffle(order, active, random_state)
    zero, one, huge = broadcast(0.0), broadcast(1.0), broadcast(_HUGE)
    half, limit_factor = broadcast(0.0 if hinge else 0.5), broadcast(1.0 if hinge else _HUGE)
    last_highest, last_lowest, highest, lowest = load(extremes, 0), load(extremes, 1), zero, zero
    bias, kept = load(weights, len(weights) - 1), 0
    for place in range(active):
        row = order[place]
        if place + 6 < active:
            prefetch(starts, order[place + 6])
            soon, following = order[place + 3], order[place + 1]
            if len(weights) > _CACHED_FEATURES:
                first = starts[following]
                for at in range(first, min(starts[following + 1], first + _PREFETCHED)):
                    prefetch(weights, np.uint64(columns[at]) * np.uint64(LANES))
            prefetch(alphas, soon * LANES)
            prefetch(signed_costs, soon * LANES)
            for at in range(starts[soon], starts[soon + 1], np.uint64(LANES)):
                prefetch(columns, at)
                prefetch(values, at)
        score = bias
        for at in range(starts[row], starts[row + 1]):
            score = add(score, mul(broadcast(values[at]), load(weights, columns[at])))

        signed, alpha = load(signed_costs, row), load(alphas, row)
        sign = maximum(minimum(mul(signed, huge), one), sub(zero, one))
        cost = mul(signed, sign)
        diagonal, limit = div(half, maximum(cost, broadcast(1 / _HUGE))), mul(cost, limit_factor)
        slope = add(sub(mul(sign, score), one), mul(diagonal, alpha))
        # These are 0 at a bound and enormous off it, so that min and max can stand for branches.
        off_floor, off_limit = mul(alpha, huge), mul(sub(limit, alpha), huge)
        needed = minimum(
            maximum(off_floor, sub(last_highest, slope)),
            maximum(off_limit, sub(slope, last_lowest)),
        )
        if not any_positive(minimum(needed, cost)):
            continue
        order[place], order[kept] = order[kept], row
        kept += 1

        projected = maximum(minimum(slope, off_floor), sub(zero, off_limit))
        highest, lowest = maximum(highest, projected), minimum(lowest, projected)
        if any_positive(mul(projected, projected)):
            curvature = add(broadcast(squared_lengths[row] + bias_square), diagonal)
            moved = minimum(maximum(sub(alpha, div(slope, curvature)), zero), limit)
            store(alphas, row, moved)
            step = mul(sub(moved, alpha), sign)
            bias = add(bias, mul(step, broadcast(bias_square)))
            for at in range(starts[row], starts[row + 1]):
                column = columns[at]
                store(weights, column, add(load(weights, column), mul(broadcast(values[at]), step)))
    store(weights, len(weights) - 1, bias)
    store(extremes, 0, highest)
    store(extremes, 1, lowest)
    return kept


@compiled
def _accumulate(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    signed_costs: np.ndarray,
    alphas: np.ndarray,
    weights: np.ndarray,
) -> None:
    last = len(weights) - 1
    for row in range(len(alphas)):
        if any_positive(load(alphas, row)):
            sign = maximum(
                minimum(mul(load(signed_costs, row), broadcast(_HUGE)), broadcast(1)), broadcast(-1)
            )
            step = mul(load(alphas, row), sign)
            store(weights, last, add(load(weights, last), step))
            for at in range(starts[row], starts[row + 1]):
                column = columns[at]
                store(weights, column, add(load(weights, column), mul(broadcast(values[at]), step)))
