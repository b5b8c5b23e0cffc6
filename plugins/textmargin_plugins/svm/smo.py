"""The compiled steps of the decomposition solver.

With signed coefficients β = yα, the dual is

    maximise  Σ yᵢβᵢ − ½ ΣΣ βᵢβⱼKᵢⱼ   where  Σ βᵢ = 0  and  lowerᵢ ≤ βᵢ ≤ upperᵢ.

Its gradient is gᵢ = yᵢ − Σ βⱼKᵢⱼ. Raising βᵢ and lowering βⱼ gains if gᵢ > gⱼ, so β is optimal when
no coefficient that can rise has a greater gradient than one that can fall. The largest such
difference is the gap.

Kernel values are float32, but coefficients and gradients are float64. Updates wait on memory, not
on arithmetic, so that costs little, and the gradient cannot drift from the truth.
"""

import functools
from typing import Any

import numpy as np

from textmargin.compiling import compiled

# The minimum curvature assumed; it makes a step along a flat or concave direction run to a bound.
_TAU = 1e-12
# It is added to or taken from a gradient, to rule out a coefficient that is at its bound.
_BARRED = 1e200
# LLVM vectorises an integer maximum but not an argmax, so a float's low bits hold its index.
# That limits a working set to 4,096.
_PLACE_MASK = 4095
_BIN_BITS = 10
BINS = 2**_BIN_BITS  # also the number that marks a document in no bin

# A step is optimised again inside its caller. If sums could be reordered, the two copies would
# round differently, and the first run would use one while runs from the cache use the other.
exact = functools.partial(compiled, exact=True)


@exact
def _ordered(bits: int) -> int:
    """Turns a float's bits into an integer in the floats' order, and back again."""
    return bits ^ (bits >> 63 & 2**63 - 1)


@exact
def barriers(weights: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """A row for rising and one for falling: `BINS` where a coefficient cannot, and otherwise 0.

    Each round reads these in place of the three arrays, which are six times as large.
    """
    bars = np.empty((2, len(weights)), np.int16)
    for row in range(len(weights)):
        bars[0, row] = 0 if weights[row] < upper[row] else BINS
        bars[1, row] = 0 if weights[row] > lower[row] else BINS
    return bars


@exact
def extremes(gradient: np.ndarray, bars: np.ndarray) -> tuple[float, float]:
    """The highest gradient of a coefficient that can rise, and the lowest of one that can fall."""
    floor = _ordered(np.float64(-_BARRED).view(np.int64))
    ceiling = _ordered(np.float64(_BARRED).view(np.int64))
    highest = floor
    lowest = ceiling
    rise_bar = bars[0]
    fall_bar = bars[1]
    for row in range(len(gradient)):
        key = _ordered(np.float64(gradient[row]).view(np.int64))
        highest = max(highest, floor if rise_bar[row] else key)
        lowest = min(lowest, ceiling if fall_bar[row] else key)
    return np.int64(_ordered(highest)).view(np.float64), np.int64(_ordered(lowest)).view(np.float64)


@exact
def _last_bin(bins: np.ndarray, wanted: int) -> np.int16:
    """A bin that has at least `wanted` documents in it or before it, or else the last bin.

    Counting every document is slow. The least bins of some groups give a close enough bound.
    """
    least = np.full(4 * wanted, BINS, np.int16)
    for start in range(0, len(bins), len(least)):
        own = bins[start : start + len(least)]
        for group in range(len(own)):
            least[group] = min(least[group], own[group])
    last = np.int16(0)
    for bit in range(1, _BIN_BITS + 1):
        tried = np.int16(last + (BINS >> bit))
        before = 0
        for group in range(len(least)):
            before += least[group] < tried
        last = tried if before < wanted else last
    return last


@exact
def _shortlist(bins: np.ndarray, wanted: int, out: np.ndarray) -> np.int64:
    """List, ascending, documents that include each side's first `wanted`. Returns how many."""
    rising = bins[0]
    falling = bins[1]
    last_rising = _last_bin(rising, wanted)
    last_falling = _last_bin(falling, wanted)
    words = np.zeros(len(rising) // 8 + 1, np.uint64)  # to pass over eight documents at a time
    is_near = words.view(np.uint8)
    listed = np.uint64(0)
    for row in range(len(rising)):
        is_near[row] = (rising[row] <= last_rising) | (falling[row] <= last_falling)
    for word in range(len(words)):
        if words[word]:
            for row in range(8 * word, min(8 * word + 8, len(rising))):
                out[listed] = row
                listed += is_near[np.uint64(row)]
    return np.int64(listed)


@exact
def select(
    gradient: np.ndarray,
    bars: np.ndarray,
    highest: float,
    lowest: float,
    bins: np.ndarray,
    violators: np.ndarray,
    members: np.ndarray,
    kept: int,
) -> int:
    """Fill `members`, ascending, with the worst violators on each side. Returns how many.

    Violators are put in bins by their distance from the extreme, and the nearest bins are taken.
    The first `kept` of the present members rank next to the extremes, whether they violate or not.
    `bins` (like `bars`) and `violators` (one for each document) are scratch.
    """
    scale = (BINS - 1) / (highest - lowest)
    rising = bins[0]
    falling = bins[1]
    first = np.float32(0)
    last = np.float32(BINS - 1)
    beyond = np.float32(BINS)
    rise_bar = bars[0]
    fall_bar = bars[1]
    for row in range(len(gradient)):
        # Bin 0 has only the extremes, so that the worst pair is always taken.
        place = np.float32((gradient[row] - lowest) * scale)
        below = np.ceil(max(last - place, first))
        above = np.ceil(max(place, first))
        rising[row] = np.int16(below if (rise_bar[row] == 0) & (below < beyond) else beyond)
        falling[row] = np.int16(above if (fall_bar[row] == 0) & (above < beyond) else beyond)
    for row in members[:kept]:
        side = rising if rising[row] <= falling[row] else falling
        side[row] = min(side[row], 1)
    listed = _shortlist(bins, len(members), violators)
    counts = np.zeros((2, BINS + 1), np.int32)
    for row in violators[:listed]:
        counts[0, np.uint16(rising[row])] += 1
        counts[1, np.uint16(falling[row])] += 1

    # For each side, the last bin to take from, and how many of that bin there is room for.
    last_rising = 0
    room_rising = len(members) // 2
    while last_rising < BINS - 1 and counts[0, last_rising] < room_rising:
        room_rising -= counts[0, last_rising]
        last_rising += 1
    spare = max(room_rising - counts[0, last_rising], 0)
    last_falling = 0
    room_falling = len(members) - len(members) // 2 + spare
    while last_falling < BINS - 1 and counts[1, last_falling] < room_falling:
        room_falling -= counts[1, last_falling]
        last_falling += 1

    found = 0
    for row in violators[:listed]:
        if (rising[row] <= last_rising) | (falling[row] <= last_falling):
            wanted = rising[row] < last_rising or falling[row] < last_falling
            if rising[row] == last_rising and room_rising > 0:
                wanted = True
                room_rising -= 1
            if falling[row] == last_falling and room_falling > 0:
                wanted = True
                room_falling -= 1
            if wanted:
                members[found] = row
                found += 1
    return found


@exact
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
    changes: np.ndarray,
) -> int:
    """SMO with second-order pairs, on the working set alone. Returns the number of steps.

    `block` gets a row of the set's own kernel matrix only when that row is first used.
    """
    size = len(rows)
    work = np.empty((5, size))
    block = np.empty((size, size), np.float32)
    local = work[0]
    diagonal = work[1]
    rise_bar = work[2]
    fall_bar = work[3]
    gathered = work[4]
    for k in range(size):
        row = rows[k]
        local[k] = gradient[row]
        diagonal[k] = storage[slots[k], row]
        gathered[k] = 0
        rise_bar[k] = 0 if weights[row] < upper[row] else _BARRED
        fall_bar[k] = 0 if weights[row] > lower[row] else _BARRED
        changes[k] = weights[row]

    steps = 0
    while steps < max_steps:
        best: Any = -(2**63)
        for k in range(size):
            bits = np.float64(local[k] - rise_bar[k]).view(np.int64)
            best = max(best, _ordered(bits) & ~_PLACE_MASK | k)
        i = best & _PLACE_MASK
        if gathered[i] == 0:
            gathered[i] = 1
            source = storage[slots[i]]
            for k in range(size):
                block[i, k] = source[np.uint64(rows[k])]

        row_i = block[i]
        top = local[i] - rise_bar[i]
        own = diagonal[i]
        best = 0
        widest: Any = 0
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
            gathered[j] = 1
            source = storage[slots[j]]
            for k in range(size):
                block[j, k] = source[np.uint64(rows[k])]

        up = rows[i]
        down = rows[j]
        row_j = block[j]
        room_up = upper[up] - weights[up]
        room_down = weights[down] - lower[down]
        step = (top - local[j]) / max(own + diagonal[j] - 2 * row_i[j], _TAU)
        step = min(step, min(room_up, room_down))
        weights[up] = upper[up] if step == room_up else weights[up] + step
        weights[down] = lower[down] if step == room_down else weights[down] - step
        rise_bar[i] = 0 if weights[up] < upper[up] else _BARRED
        fall_bar[i] = rise_bar[j] = 0
        fall_bar[j] = 0 if weights[down] > lower[down] else _BARRED
        for k in range(size):
            local[k] -= step * (np.float64(row_i[k]) - row_j[k])
        steps += 1

    for k in range(size):
        changes[k] = weights[rows[k]] - changes[k]
    return steps


@exact
def update_gradient(
    storage: np.ndarray, slots: np.ndarray, changes: np.ndarray, gradient: np.ndarray
) -> int:
    """Subtract each row times its change, four rows to a pass. Returns how many had a change."""
    moved = np.zeros(len(slots) + 3, np.int64)
    amounts = np.zeros(len(slots) + 3)
    count = 0
    for k in range(len(slots)):
        if changes[k]:
            moved[count] = slots[k]
            amounts[count] = changes[k]
            count += 1
    for k in range(count, count + 3):
        moved[k] = moved[0]
    for at in range(0, count, 4):
        a = storage[moved[at]]
        b = storage[moved[at + 1]]
        c = storage[moved[at + 2]]
        d = storage[moved[at + 3]]
        of_a = amounts[at]
        of_b = amounts[at + 1]
        of_c = amounts[at + 2]
        of_d = amounts[at + 3]
        for k in range(len(gradient)):
            gradient[k] -= of_a * a[k] + of_b * b[k] + of_c * c[k] + of_d * d[k]
    return count
