"""One pass over some documents, for 16 problems at once: the sums that `newton.py` asks for.

Each function takes a part's compressed rows and adds to `out`. The bias is the last row of the
coefficients. Bit k of a document's `members` or `active` is for lane k.
"""

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import LANES, add, broadcast, load, mul, store

RowArrays = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Where rows start, their columns, and their values."""
LabelArrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Each document's members, count and fold; each lane's two costs and the fold it holds out."""


@compiled
def _score(rows: RowArrays, row: int, weights: np.ndarray, out: np.ndarray) -> None:
    starts, columns, values = rows
    score = load(weights, len(weights) - 1)
    for at in range(starts[row], starts[row + 1]):
        score = add(score, mul(broadcast(values[at]), load(weights, columns[at])))
    store(out, 0, score)


@compiled
def _add_row(
    rows: RowArrays, row: int, factors: np.ndarray, squared: bool, out: np.ndarray
) -> None:
    """Add a row, or its squares, times each lane's factor. The caller sees to the bias."""
    starts, columns, values = rows
    factor = load(factors, 0)
    for at in range(starts[row], starts[row + 1]):
        value = values[at] * values[at] if squared else values[at]
        store(out, columns[at], add(load(out, columns[at]), mul(broadcast(value), factor)))


@compiled
def _costs(labels: LabelArrays, row: int, signs: np.ndarray, costs: np.ndarray) -> None:
    """Fill in a document's y and 2C for each lane."""
    members, counts, folds, positive, negative, held_out = labels
    for lane in range(LANES):
        inside = members[row] >> lane & 1
        signs[lane] = 1 if inside else -1
        cost = positive[lane] if inside else negative[lane]
        costs[lane] = 0 if folds[row] == held_out[lane] else 2 * counts[row] * cost


@compiled
def add_gradient(
    rows: RowArrays,
    labels: LabelArrays,
    weights: np.ndarray,
    out: np.ndarray,
    diagonal: np.ndarray,
    active: np.ndarray,
) -> None:
    """The loss's gradient and its Hessian's diagonal; and which documents are inside the margin."""
    scores = np.empty(LANES, np.float32)
    pulls = np.empty(LANES, np.float32)
    bends = np.empty(LANES, np.float32)
    signs = np.empty(LANES, np.float32)
    costs = np.empty(LANES, np.float32)
    bias = np.zeros((2, LANES))  # every document adds to it, which float32 would round
    for row in range(len(active)):
        _score(rows, row, weights, scores)
        _costs(labels, row, signs, costs)
        bits = 0
        for lane in range(LANES):
            bends[lane] = costs[lane] if signs[lane] * scores[lane] < 1 else 0
            pulls[lane] = bends[lane] * (scores[lane] - signs[lane])
            bits |= (bends[lane] > 0) << lane
            bias[0, lane] += pulls[lane]
            bias[1, lane] += bends[lane]
        active[row] = bits
        if bits:
            _add_row(rows, row, pulls, False, out)
            _add_row(rows, row, bends, True, diagonal)
    for lane in range(LANES):
        out[-1, lane] += bias[0, lane]
        diagonal[-1, lane] += bias[1, lane]


@compiled
def add_product(
    rows: RowArrays, labels: LabelArrays, vector: np.ndarray, active: np.ndarray, out: np.ndarray
) -> None:
    """The loss's Hessian times a vector."""
    factors = np.empty(LANES, np.float32)
    bias = np.zeros(LANES)
    signs = np.empty(LANES, np.float32)
    costs = np.empty(LANES, np.float32)
    for row in range(len(active)):
        if active[row]:
            _score(rows, row, vector, factors)
            _costs(labels, row, signs, costs)
            for lane in range(LANES):
                factors[lane] *= costs[lane] if active[row] >> lane & 1 else 0
                bias[lane] += factors[lane]
            _add_row(rows, row, factors, False, out)
    for lane in range(LANES):
        out[-1, lane] += bias[lane]


@compiled
def add_slopes(
    rows: RowArrays,
    labels: LabelArrays,
    weights: np.ndarray,
    direction: np.ndarray,
    steps: np.ndarray,
    out: np.ndarray,
    largest: np.ndarray,
) -> None:
    """The loss's slope at ascending steps along a direction; and a whole step's largest effect."""
    scores = np.empty(LANES, np.float32)
    changes = np.empty(LANES, np.float32)
    signs = np.empty(LANES, np.float32)
    costs = np.empty(LANES, np.float32)
    for row in range(len(rows[0]) - 1):
        _score(rows, row, weights, scores)
        _score(rows, row, direction, changes)
        _costs(labels, row, signs, costs)
        for lane in range(LANES):
            largest[lane] = max(largest[lane], abs(changes[lane]))
            shortfall = 1 - signs[lane] * scores[lane]
            gain = signs[lane] * changes[lane]
            if shortfall > 0 or shortfall > steps[-1] * gain:
                for place in range(len(steps)):
                    out[lane, place] -= costs[lane] * gain * max(shortfall - steps[place] * gain, 0)
