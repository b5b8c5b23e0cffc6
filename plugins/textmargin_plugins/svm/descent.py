"""Dual coordinate descent for 16 linear SVMs at once, one in each vector lane.

Each lane minimises ½‖w‖² + Σ Cᵢ loss(yᵢ w·xᵢ), where x has a last feature of 1 for the bias. In the
dual, with w = Σ αᵢyᵢxᵢ, a document's gradient is G = yᵢ w·xᵢ − 1 + Dαᵢ and its best step is
−G / (‖xᵢ‖² + D), kept within 0 ≤ αᵢ ≤ U. Squared hinge has D = 1/2C and no U; hinge has D = 0 and
U = C. (Hsieh et al. 2008.)

The bias would take half of every step, since its feature is as long as all the rest. So it is also
tied to its value at the last epoch's end, by a term ½ρ(b − b₀)². That acts as a feature of
1/√(1 + ρ), and is 0 at the optimum.

A feature's 16 coefficients fill one cache line, so reading a document for all lanes costs what it
would for one. A document is shrunk away when it rests at a bound in every lane.
"""

from collections.abc import Callable

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.lanes import (
    LANES,
    add,
    aligned_zeros,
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

# It stands for infinity, which would give NaN when multiplied by 0.
_HUGE = 1e18
# The coefficients of more features than this overflow the processor's cache, so they are asked for
# some entries ahead.
_CACHED_FEATURES = 65_536
_ENTRIES_AHEAD = np.uint64(32)
# Shrunk documents are looked at again each time the gap has fallen by this factor.
_RECHECK_FACTOR = 0.1
# A loose tolerance can be met sooner, but held-out quality then falls by half a point.
_FEWEST_EPOCHS = 3
# ρ is this share of ΣC, up to a limit: the loss must be able to pull the bias against it.
_TIE_SHARE = 0.01
_STRONGEST_TIE = 20.0


def descend(
    vectors: Rows,
    signed_costs: np.ndarray,
    hinge: bool,
    tolerance: float,
    max_epochs: int,
    seed: int,
    check: Callable[[], None],
    scales: np.ndarray | None = None,
    rough_bias: float | None = None,
    tidy: bool = True,
    confirm: bool = True,
    start: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients, with the bias in the last row, and whether each lane converged.

    `signed_costs` is yC for each document and lane; 0 leaves the document out of that lane.
    With `scales`, features by lanes, the penalty on a coefficient is ½w²/s.

    `rough_bias` is for a caller that stops early and drops small coefficients. It takes the place
    of the last feature's 1. `tidy` clears the rounding errors of alphas that returned to zero.
    `confirm` is as in `run_epochs`; without it, b₀ starts as the best model of only a bias.

    `start` has coefficients w₀ and alphas α₀ to go on from, so that w = w₀ + Σ (αᵢ − α₀ᵢ)yᵢxᵢ. It
    cannot be tidied.
    """
    size, width = vectors.matrix.shape
    weights = aligned_zeros(width + 1)
    alphas = aligned_zeros(size)
    extremes = aligned_zeros(2)
    tie = aligned_zeros(3)
    if rough_bias is None:
        costs = np.abs(signed_costs)
        tie[:] = bias_tie(costs)
        order = np.flatnonzero(np.einsum("ij->i", costs))
        if not confirm:  # so few epochs from b₀ = 0 would judge a high C too harshly
            tie[2] = np.einsum("ij->j", signed_costs) / (np.einsum("ij->j", costs) + 0.5)
            weights[-1] = tie[1] * tie[2]
    else:
        tie[0] = np.float32(rough_bias) ** 2
        order = np.arange(size)
    if start is not None:
        weights[:], alphas[:] = start
        tie[2] = weights[-1]
    if scales is None:  # compiled code takes empty arrays in place of None
        term_scales = aligned_zeros(0)
        scaled_lengths = aligned_zeros(0)
    else:
        term_scales = scales
        scaled_lengths = aligned_zeros(size)
    order = order.astype(np.uint32)
    random_state = random_state_of(seed)

    def epoch(active: int) -> int:
        return _epoch(
            *vectors.arrays,
            vectors.squared_lengths,
            signed_costs,
            alphas,
            weights,
            tie,
            term_scales,
            scaled_lengths,
            order,
            active,
            extremes,
            hinge,
            random_state,
        )

    converged = run_epochs(epoch, len(order), extremes, tolerance, max_epochs, check, confirm)
    if tidy:
        weights[:-1] = 0
        _accumulate(*vectors.arrays, signed_costs, alphas, weights)
        if scales is not None:
            weights[:-1] *= scales
    return weights, converged


def bias_tie(costs: np.ndarray) -> np.ndarray:
    """Rows of 1/(1 + ρ), ρ/(1 + ρ) and b₀, from each document's C in each lane."""
    strength = np.minimum(_TIE_SHARE * np.einsum("ij->j", costs), _STRONGEST_TIE)
    return np.array(
        [1 / (1 + strength), strength / (1 + strength), np.zeros_like(strength)], np.float32
    )


def scores_of(vectors: Rows, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The score of each of these rows in each lane."""
    scores = aligned_zeros(len(rows))
    _score_rows(*vectors.arrays, rows, weights, scores)
    return scores


def random_state_of(seed: int) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64) | np.uint64(1)


def run_epochs(
    epoch: Callable[[int], int],
    size: int,
    extremes: np.ndarray,
    tolerance: float,
    max_epochs: int,
    check: Callable[[], None],
    confirm: bool = True,
) -> np.ndarray:
    """Run epochs over the `size` documents that take part. Gives whether each lane converged.

    An `epoch` is told how many are active, sets the `extremes`, and gives how many stay active.
    Without `confirm`, it stops with no last look at the documents that were shrunk away.
    """
    extremes[0] = _HUGE
    extremes[1] = -_HUGE
    active = size
    recheck_below = np.inf
    visits = 0
    converged = np.full(extremes.shape[1], not size)
    epochs = 0
    while visits < max_epochs * size:
        check()
        epochs += 1
        whole = active == size
        visits += active + size // 100  # an epoch has its own cost, however few it visits
        active = epoch(active)
        gaps = extremes[0] - extremes[1]
        gap = gaps.max()
        if not confirm:
            converged = gaps <= tolerance
            if converged.all() and epochs >= _FEWEST_EPOCHS:
                break
        elif whole:
            converged = gaps <= tolerance
            recheck_below = max(_RECHECK_FACTOR * gap, tolerance)
            if converged.all():
                break
        elif gap <= recheck_below:
            active = size
    return converged


@compiled
def shuffle(order: np.ndarray, count: int, random_state: np.ndarray) -> None:
    """Shuffle the first `count` of `order` in place, by a xorshift generator."""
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
    tie: np.ndarray,
    scales: np.ndarray,
    scaled_lengths: np.ndarray,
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
    zero = broadcast(0.0)
    one = broadcast(1.0)
    huge = broadcast(_HUGE)
    half = broadcast(0.0 if hinge else 0.5)
    limit_factor = broadcast(1.0 if hinge else _HUGE)
    last_highest = load(extremes, 0)
    last_lowest = load(extremes, 1)
    highest = zero
    lowest = zero
    bias_square = load(tie, 0)
    centre = load(weights, len(weights) - 1)
    kept = 0
    bias = add(centre, mul(load(tie, 1), sub(centre, load(tie, 2))))  # for the new b₀
    store(tie, 2, centre)
    last = np.uint64(len(columns) - 1)
    for place in range(active):
        row = order[place]
        if place + 6 < active:
            prefetch(starts, order[place + 6])
            soon = order[place + 3]
            prefetch(alphas, soon * LANES)
            prefetch(signed_costs, soon * LANES)
            if len(scales):
                prefetch(scaled_lengths, soon * LANES)
            for at in range(starts[soon], starts[soon + 1], np.uint64(LANES)):
                prefetch(columns, at)
                prefetch(values, at)
        score = bias
        for at in range(starts[row], starts[row + 1]):
            score = add(score, mul(broadcast(values[at]), load(weights, columns[at])))
            if len(weights) > _CACHED_FEATURES:
                prefetch(
                    weights, np.uint64(columns[min(at + _ENTRIES_AHEAD, last)]) * np.uint64(LANES)
                )
            if len(scales):
                prefetch(scales, np.uint64(columns[at]) * np.uint64(LANES))

        signed = load(signed_costs, row)
        alpha = load(alphas, row)
        sign = maximum(minimum(mul(signed, huge), one), sub(zero, one))
        cost = mul(signed, sign)
        diagonal = div(half, maximum(cost, broadcast(1 / _HUGE)))
        limit = mul(cost, limit_factor)
        slope = add(sub(mul(sign, score), one), mul(diagonal, alpha))
        # These are 0 at a bound and enormous off it, so that min and max can stand for branches.
        off_floor = mul(alpha, huge)
        off_limit = mul(sub(limit, alpha), huge)
        needed = minimum(
            maximum(off_floor, sub(last_highest, slope)),
            maximum(off_limit, sub(slope, last_lowest)),
        )
        if not any_positive(minimum(needed, cost)):
            continue
        order[place] = order[kept]
        order[kept] = row
        kept += 1

        projected = maximum(minimum(slope, off_floor), sub(zero, off_limit))
        highest = maximum(highest, projected)
        lowest = minimum(lowest, projected)
        if any_positive(mul(projected, projected)):
            length = load(scaled_lengths, row) if len(scales) else broadcast(squared_lengths[row])
            if len(scales) and not any_positive(length):  # the document's first step
                for at in range(starts[row], starts[row + 1]):
                    square = broadcast(values[at] * values[at])
                    length = add(length, mul(square, load(scales, columns[at])))
                store(scaled_lengths, row, length)
            curvature = add(add(length, bias_square), diagonal)
            moved = minimum(maximum(sub(alpha, div(slope, curvature)), zero), limit)
            store(alphas, row, moved)
            step = mul(sub(moved, alpha), sign)
            bias = add(bias, mul(step, bias_square))
            for at in range(starts[row], starts[row + 1]):
                column = columns[at]
                scaled = mul(step, load(scales, column)) if len(scales) else step
                change = mul(broadcast(values[at]), scaled)
                store(weights, column, add(load(weights, column), change))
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
    for row in range(len(alphas)):
        if any_positive(load(alphas, row)):
            sign = maximum(
                minimum(mul(load(signed_costs, row), broadcast(_HUGE)), broadcast(1)), broadcast(-1)
            )
            step = mul(load(alphas, row), sign)
            for at in range(starts[row], starts[row + 1]):
                column = columns[at]
                store(weights, column, add(load(weights, column), mul(broadcast(values[at]), step)))


@compiled
def _score_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for place in range(len(rows)):
        score = load(weights, len(weights) - 1)
        for at in range(starts[rows[place]], starts[rows[place] + 1]):
            score = add(score, mul(broadcast(values[at]), load(weights, columns[at])))
        store(out, place, score)
