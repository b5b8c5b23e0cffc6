"""The pass's second half: from one text's items to its counts, its vector and its scores.

Every sum is made in the order that NumPy and SciPy make it in the general path, so that a text's
scores do not depend on which path it took.
"""

import functools
from typing import Any

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import (
    LANES,
    add_product,
    broadcast,
    load_at,
    lowest_bit,
    store_at,
)
from textmargin_plugins.svm.text_pass.keys import (
    SPACE,
    character_checksum,
    checksum_of,
    column_of,
    extended,
    hidden_hash,
    joined,
)

_exact = functools.partial(compiled, exact=True)
_SPACE_CHECKSUM = np.uint64(checksum_of(chr(SPACE)))
_ONE = np.uint64(1)
_SIX = np.uint64(6)
_LOW_SIX = np.uint64(63)
_PAIRWISE_BLOCK = 128


@compiled
def find_terms(
    block: Any,
    items: np.ndarray,
    checksums: np.ndarray,
    start: int,
    end: int,
    size: int,
    vocabulary: np.ndarray,
    unknown: np.uint64,
    found: np.ndarray,
) -> int:
    """Put the columns of the known n-grams of one size in `found`, and give how many they are."""
    used = np.uint64(0)
    missed = np.uint64(len(found))
    seed = block.seed
    for first in range(np.uint64(start), np.uint64(max(end - size + 1, start))):
        key = seed
        for at in range(first, first + np.uint64(size)):
            key = extended(key, items[at])
        column = column_of(vocabulary, key, unknown)
        found[used] = column
        found[missed - _ONE] = first
        used += np.uint64(column != unknown)
        missed -= np.uint64(column == unknown)
    # Where the others begin is at the far end of `found`. They may be hidden terms.
    for place in range(missed, np.uint64(len(found)) if block.hidden_bits else missed):
        checksum = np.uint64(0)
        for at in range(found[place], found[place] + size):
            if not block.of_words:
                checksum = joined(checksum, character_checksum(items[at]))
            elif checksum:
                checksum = joined(joined(checksum, _SPACE_CHECKSUM), checksums[at])
            else:
                checksum = checksums[at]
        key = extended(~seed, hidden_hash(checksum, block.salt, block.hidden_bits))
        column = column_of(vocabulary, key, unknown)
        for level in range(_ONE, block.levels):
            if column == unknown:
                bits = block.hidden_bits + level + level
                key = extended(~seed, _ONE << bits | hidden_hash(checksum, block.salt, bits))
                column = column_of(vocabulary, key, unknown)
        found[used] = column
        used += np.uint64(column != unknown)
    return np.int64(used)  # type: ignore[return-value]


@compiled
def tally(found: np.ndarray, n_found: int, totals: Any, marks: Any, groups: Any) -> None:
    """`marks` has a bit for each column, and `groups` one for each 64 of those."""
    for at in range(n_found):
        column = np.uint64(found[at])
        totals[column] += 1
        marks[column >> _SIX] |= _ONE << (column & _LOW_SIX)
        groups[column >> _SIX >> _SIX] |= _ONE << (column >> _SIX & _LOW_SIX)


@compiled
def collect(totals: Any, marks: Any, groups: Any, columns: Any, counts: Any) -> int:
    """Empty a tally into its ascending columns and their counts, and give how many they are."""
    used = np.uint64(0)
    for group in range(np.uint64(len(groups))):
        places = groups[group]
        groups[group] = 0
        while places:
            place = group << _SIX | lowest_bit(places)
            places &= places - _ONE
            bits = marks[place]
            marks[place] = 0
            while bits:
                column = place << _SIX | lowest_bit(bits)
                bits &= bits - _ONE
                columns[used] = column
                counts[used] = totals[column]
                totals[column] = 0
                used += _ONE
    return np.int64(used)  # type: ignore[return-value]


@_exact
def weigh(
    block: Any,
    levels: np.ndarray,
    factors: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    values: np.ndarray,
    stack: np.ndarray,
) -> bool:
    """Fill in one block's values. False if a count is beyond the table of `levels`."""
    total = highest = 0
    for at in range(len(counts)):
        total = total + counts[at]
        highest = max(highest, counts[at])
    if highest >= len(levels):
        return False
    if block.k1:
        halfway = block.k1 * (block.one_less_b + block.b * (np.float32(total) / block.mean_length))
        for at in range(len(counts)):
            count = np.float32(counts[at])
            values[at] = count * block.k1_and_one / (count + halfway) * factors[columns[at]]
    else:
        for at in range(len(counts)):
            values[at] = levels[counts[at]] * factors[columns[at]]
    length = np.float32(1)
    if block.normalize and len(values):
        length = np.sqrt(values[0] * values[0] + _pairwise_squares(values, stack)) or length
    shortened = block.length
    scale = block.scale
    for at in range(len(values)):
        values[at] = values[at] / length * shortened * scale
    return True


@_exact
def _pairwise_squares(values: np.ndarray, stack: np.ndarray) -> np.float32:
    """Of all but the first, halving as NumPy does. `stack` has right sizes, or left sums."""
    start = 1
    size = len(values) - 1
    depth = 0
    while True:
        while size > _PAIRWISE_BLOCK:
            left = size // 16 * 8
            stack[depth, 0] = size - left
            size = left
            depth = depth + 1
        total = _squares(values, start, size)
        start += size
        while depth and not stack[depth - 1, 0]:
            depth -= 1
            total = stack[depth, 1] + total
        if not depth:
            return total
        size = int(stack[depth - 1, 0])
        stack[depth - 1, 0] = 0
        stack[depth - 1, 1] = total


@_exact
def _squares(values: np.ndarray, start: int, size: int) -> np.float32:
    a = b = c = d = e = f = g = h = np.float32(0)
    rest = start + size // 8 * 8
    for at in range(start, rest, 8):
        a = a + _square(values, at)
        b = b + _square(values, at + 1)
        c = c + _square(values, at + 2)
        d = d + _square(values, at + 3)
        e = e + _square(values, at + 4)
        f = f + _square(values, at + 5)
        g = g + _square(values, at + 6)
        h = h + _square(values, at + 7)
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(rest, start + size):
        total += _square(values, at)
    return total


@_exact
def _square(values: np.ndarray, at: int) -> np.float32:
    return values[np.uint64(at)] * values[np.uint64(at)]


@_exact
def add_dense_rows(columns: Any, values: Any, weights: np.ndarray, out: np.ndarray) -> None:
    """`weights` is flat. Two sums are made at once; the last may repeat some of the work."""
    width = len(out)
    step = LANES if width >= LANES else 1
    for start in range(0, width, 2 * step):
        first = np.uint64(min(start, width - step))
        second = np.uint64(min(start + step, width - step))
        if step == LANES:
            sums = others = broadcast(0.0)
            for at in range(len(columns)):
                row = np.uint64(columns[at]) * np.uint64(width)
                value = broadcast(values[at])
                sums = add_product(sums, value, load_at(weights, row + first))
                others = add_product(others, value, load_at(weights, row + second))
            store_at(out, first, sums)
            store_at(out, second, others)
        else:
            total = other = np.float32(0)
            for at in range(len(columns)):
                row = np.uint64(columns[at]) * np.uint64(width)
                total += values[at] * weights[row + first]
                other += values[at] * weights[row + second]
            out[first] = total
            out[second] = other


@_exact
def add_sparse_rows(
    columns: Any, values: Any, starts: Any, categories: Any, weights: Any, out: np.ndarray
) -> None:
    out[:] = 0
    for at in range(len(columns)):
        for place in range(starts[columns[at]], starts[columns[at] + 1]):
            out[categories[place]] += values[at] * weights[place]
