"""The compiled steps of the decomposition solver.

With signed weights β = yα, the dual is

    maximise  Σ yᵢβᵢ − ½ ΣΣ βᵢβⱼKᵢⱼ   where  Σ βᵢ = 0  and  lowerᵢ ≤ βᵢ ≤ upperᵢ.

Its gradient is gᵢ = yᵢ − Σ βⱼKᵢⱼ. Moving weight from j to i gains if gᵢ > gⱼ, so β is optimal when
no weight that can rise has a greater gradient than one that can fall. The largest such difference
is the gap.

Kernel values are float32, but weights and gradients are float64. Updates wait on memory, not on
arithmetic, so that costs little, and the gradient cannot drift from the truth.
"""

import numpy as np

from textmargin_plugins.compiling import compiled

# The least curvature assumed; it makes a step along a flat or concave direction run to a bound.
_TAU = 1e-12
_BARRED = 1e200
# LLVM vectorises an integer maximum but not an argmax, so a place rides in a float's lowest bits.
_PLACE_MASK = 4095
LARGEST_WORKING_SET = _PLACE_MASK + 1


@compiled
def _take_best(
    direction: float,
    gradient: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    wanted: int,
    taken: np.ndarray,
    heap_keys: np.ndarray,
    heap_rows: np.ndarray,
) -> tuple[float, int]:
    """Mark the `wanted` rows that gain most by moving one way. Gives the best gain, the count."""
    for node in range(wanted):
        heap_keys[node] = -_BARRED
    best = floor = -_BARRED
    for row in range(np.uint64(len(gradient))):
        movable = direction * (bounds[row] - weights[row]) > 0
        key = direction * gradient[row] if movable else -_BARRED
        if key > floor:
            best = max(best, key)
            node, child = 0, 1
            while child < wanted:
                if child + 1 < wanted and heap_keys[child + 1] < heap_keys[child]:
                    child += 1
                if heap_keys[child] >= key:
                    break
                heap_keys[node], heap_rows[node] = heap_keys[child], heap_rows[child]
                node, child = child, 2 * child + 1
            heap_keys[node], heap_rows[node] = key, row
            floor = heap_keys[0]
    count = 0
    for node in range(wanted):
        if heap_keys[node] > -_BARRED:
            taken[heap_rows[node]] = True
            count += 1
    return best, count


def select(
    gradient: np.ndarray, weights: np.ndarray, lower: np.ndarray, upper: np.ndarray, size: int
) -> tuple[np.ndarray, float, float]:
    """The next working set, the highest gradient that can rise and the lowest that can fall."""
    taken, keys, rows = np.zeros(len(gradient), bool), np.empty(size), np.empty(size, np.uint64)
    highest, count = _take_best(1.0, gradient, weights, upper, size // 2, taken, keys, rows)
    lowest, _ = _take_best(-1.0, gradient, weights, lower, size - count, taken, keys, rows)
    return np.flatnonzero(taken), highest, -lowest


@compiled
def optimise(
    storage: np.ndarray,
    slots: np.ndarray,
    rows: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    max_steps: int,
    work: np.ndarray,
    block: np.ndarray,
    changes: np.ndarray,
) -> int:
    """SMO with second-order pairs, on the working set alone. Returns the number of steps.

    `work` has 5 rows and `block` is square, both as wide as the set. `block` gets a row of the
    set's own kernel matrix only when that row is first used.
    """
    size = len(rows)
    local, diagonal, rise_bar, fall_bar, gathered = work[0], work[1], work[2], work[3], work[4]
    for k in range(size):
        row = rows[k]
        local[k], diagonal[k], gathered[k] = gradient[row], storage[slots[k], row], 0
        rise_bar[k] = 0 if weights[row] < upper[row] else _BARRED
        fall_bar[k] = 0 if weights[row] > lower[row] else _BARRED
        changes[k] = weights[row]

    steps = 0
    while steps < max_steps:
        best = -(2**63)
        for k in range(size):
            bits = np.float64(local[k] - rise_bar[k]).view(np.int64)
            best = max(best, (bits ^ (bits >> 63 & 2**63 - 1)) & ~_PLACE_MASK | k)
        i = best & _PLACE_MASK
        if gathered[i] == 0:
            gathered[i], source = 1, storage[slots[i]]
            for k in range(size):
                block[i, k] = source[np.uint64(rows[k])]

        row_i, top, own = block[i], local[i] - rise_bar[i], diagonal[i]
        best = widest = 0
        for k in range(size):
            gap = top - local[k] - fall_bar[k]
            gap = gap if gap > 0 else 0.0
            curvature = own + diagonal[k] - 2 * row_i[k]
            gain = gap * gap / (curvature if curvature > _TAU else _TAU)
            best = max(best, np.float64(gain).view(np.int64) & ~_PLACE_MASK | k)
            widest = max(widest, np.float64(gap).view(np.int64))
        if widest <= np.float64(tolerance).view(np.int64):
            break
        j = best & _PLACE_MASK
        if gathered[j] == 0:
            gathered[j], source = 1, storage[slots[j]]
            for k in range(size):
                block[j, k] = source[np.uint64(rows[k])]

        up, down, row_j = rows[i], rows[j], block[j]
        room_up, room_down = upper[up] - weights[up], weights[down] - lower[down]
        step = (top - local[j]) / max(own + diagonal[j] - 2 * row_i[j], _TAU)
        step = min(step, min(room_up, room_down))
        weights[up] = upper[up] if step == room_up else weights[up] + step
        weights[down] = lower[down] if step == room_down else weights[down] - step
        rise_bar[i], fall_bar[i] = 0 if weights[up] < upper[up] else _BARRED, 0
        rise_bar[j], fall_bar[j] = 0, 0 if weights[down] > lower[down] else _BARRED
        for k in range(size):
            local[k] -= step * (np.float64(row_i[k]) - row_j[k])
        steps += 1

    for k in range(size):
        changes[k] = weights[rows[k]] - changes[k]
    return steps


@compiled
def update_gradient(
    storage: np.ndarray, slots: np.ndarray, changes: np.ndarray, gradient: np.ndarray
) -> None:
    """Subtract each row times its change, four rows to a pass. Their number is a multiple of 4."""
    for at in range(0, len(slots), 4):
        a, b = storage[slots[at]], storage[slots[at + 1]]
        c, d = storage[slots[at + 2]], storage[slots[at + 3]]
        of_a, of_b, of_c, of_d = changes[at], changes[at + 1], changes[at + 2], changes[at + 3]
        for k in range(len(gradient)):
            gradient[k] -= of_a * a[k] + of_b * b[k] + of_c * c[k] + of_d * d[k]
