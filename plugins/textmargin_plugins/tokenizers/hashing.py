"""Compiled loops for large inputs, which number distinct chunks and keys, and count them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.tokenizers.splitting import CHUNK_TABLE

_SPACE = 32
# 2⁶⁴ divided by the golden ratio, as in Fibonacci hashing.
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# numba would turn the sum of a uint64 and a plain integer into another type.
_ONE = np.uint64(1)
_EIGHT = np.uint64(8)


class NumberedChunks(NamedTuple):
    distinct: list[str]
    numbers: np.ndarray
    """For each chunk of the texts in turn, its place in `distinct`."""
    starts: np.ndarray
    """Where each text's numbers start."""


def number_chunks(texts: Sequence[bytes]) -> NumberedChunks:
    data = np.frombuffer(b" ".join([*texts, b""]), np.uint8)
    ends = np.cumsum([len(text) + 1 for text in texts], dtype=np.uint64)
    # Sized for the worst case; memory that is never written costs nothing.
    numbers = np.empty(len(data) // 2 + 1, np.int32)
    spelling = np.empty(len(data), np.uint8)
    starts = np.zeros(len(texts) + 1, np.int64)
    bits = max(len(data) // 64, 64).bit_length()
    while True:
        slots = np.zeros((1 << bits, 2), np.uint64)
        table = np.frombuffer(CHUNK_TABLE, np.uint8)
        used = _scan(data, ends, table, slots, np.uint64(64 - bits), numbers, starts, spelling)
        if used >= 0:
            distinct = spelling[:used].tobytes().decode().split(" ")[:-1]
            return NumberedChunks(distinct, numbers[: starts[-1]], starts)
        bits += 2


@compiled
def _scan(
    data: np.ndarray,
    ends: np.ndarray,
    table: np.ndarray,
    slots: np.ndarray,
    shift: np.uint64,
    numbers: np.ndarray,
    starts: np.ndarray,
    spelling: np.ndarray,
) -> int:
    """Returns the bytes used in `spelling`, or -1 if the table got too full.

    A slot holds a chunk's hash, then its number and the place of its spelling. A chunk of under
    8 bytes is its own hash, so only longer ones need comparing.
    """
    mask = np.uint64(len(slots) - 1)
    long_flag = _ONE << np.uint64(63)
    at = np.uint64(0)
    used = np.uint64(0)
    distinct = np.uint64(0)
    found = 0
    for text in range(len(ends)):
        end = ends[text]
        while at < end:
            byte = table[data[at]]
            if byte == _SPACE:
                at += _ONE
                continue
            first = at
            packed = np.uint64(0)
            mixed = np.uint64(0)
            while byte != _SPACE:
                packed = packed << _EIGHT | np.uint64(byte)
                mixed = (mixed ^ np.uint64(byte)) * _HASH_FACTOR
                at += _ONE
                byte = table[data[at]]
            size = at - first
            key = packed if size < _EIGHT else mixed | long_flag
            slot = key * _HASH_FACTOR >> shift
            while slots[slot, 0] != 0:
                if slots[slot, 0] == key:
                    if size < _EIGHT:
                        break
                    known = slots[slot, 1] >> np.uint64(28)
                    same = np.uint64(0)
                    while same < size and spelling[known + same] == table[data[first + same]]:
                        same += _ONE
                    if same == size and spelling[known + size] == _SPACE:
                        break
                slot = (slot + _ONE) & mask
            if slots[slot, 0] == 0:
                if distinct + distinct > mask:
                    return -1
                slots[slot, 0] = key
                slots[slot, 1] = used << np.uint64(28) | distinct
                for offset in range(size + _ONE):
                    spelling[used] = table[data[first + np.uint64(offset)]]
                    used += _ONE
                distinct += _ONE
            numbers[found] = slots[slot, 1] & np.uint64(2**28 - 1)
            found += 1
        starts[text + 1] = found
    return np.int64(used)  # type: ignore[return-value]


def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order of appearance, and each key's place among them."""
    distinct = np.empty(len(keys), np.int64)
    numbers = np.empty(len(keys), np.int32)
    bits = max(len(keys) // 8, 64).bit_length()
    while True:
        count = _assign(
            keys, np.zeros(1 << bits, np.uint32), np.uint64(64 - bits), distinct, numbers
        )
        if count >= 0:
            return distinct[:count], numbers
        bits += 2


@compiled
def _assign(
    keys: np.ndarray, slots: np.ndarray, shift: np.uint64, distinct: np.ndarray, numbers: np.ndarray
) -> int:
    """A slot holds a key's number plus one. Returns the count, or -1 if the table got too full."""
    mask = np.uint64(len(slots) - 1)
    count = 0
    for at in range(len(keys)):
        slot = np.uint64(keys[at]) * _HASH_FACTOR >> shift
        while slots[slot] != 0 and distinct[slots[slot] - _ONE] != keys[at]:
            slot = (slot + _ONE) & mask
        if slots[slot] == 0:
            if 2 * count > len(slots):
                return -1
            distinct[count] = keys[at]
            count += 1
            slots[slot] = count
        numbers[at] = slots[slot] - _ONE
    return count


def extend(
    grams: np.ndarray,
    gram_starts: np.ndarray,
    items: np.ndarray,
    item_starts: np.ndarray,
    ahead: int,
    base: int,
) -> np.ndarray:
    """A key for each n-gram but a text's last: its number, and the item that is `ahead` of it."""
    keys = np.empty(len(grams), np.int64)
    return keys[: _extend(grams, gram_starts, items, item_starts + ahead, base, keys)]


@compiled
def _extend(
    grams: np.ndarray,
    gram_starts: np.ndarray,
    items: np.ndarray,
    item_starts: np.ndarray,
    base: int,
    keys: np.ndarray,
) -> int:
    count = 0
    for text in range(len(gram_starts) - 1):
        for offset in range(gram_starts[text + 1] - gram_starts[text] - 1):
            head = grams[gram_starts[text] + offset]
            tail = items[item_starts[text] + offset]
            keys[count] = np.int64(head) * base + np.int64(tail)
            count += 1
    return count


def tally(numbers: np.ndarray, starts: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """The arrays of a sparse matrix of how often each text has each number."""
    counts = np.empty(len(numbers), np.float32)
    columns = np.empty(len(numbers), np.uint32)
    ends = np.zeros(len(starts), np.int32)
    _tally(numbers, starts, np.zeros(width, np.int32), counts, columns, ends)
    return counts[: ends[-1]], columns[: ends[-1]].view(np.int32), ends


@compiled
def _tally(
    numbers: np.ndarray,
    starts: np.ndarray,
    seen: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    ends: np.ndarray,
) -> None:
    used = 0
    for text in range(len(starts) - 1):
        for number in numbers[starts[text] : starts[text + 1]]:
            columns[used] = number
            used += seen[number] == 0  # a branch here could not be predicted
            seen[number] += 1
        for at in range(ends[text], used):
            counts[at] = seen[columns[at]]
            seen[columns[at]] = 0
        ends[text + 1] = used
