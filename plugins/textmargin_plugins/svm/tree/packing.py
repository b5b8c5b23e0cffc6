"""The compiled loops of `nodes.py`."""

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import (
    LANES,
    broadcast,
    load,
    lowest_bit,
    maximum,
    mul,
    positive_bits,
    store,
    sub,
)

_LARGEST_CODE = 127


@compiled
def round_weights(
    weights: np.ndarray, drop: float, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the code of each coefficient above `drop`. It raises `scales` to fit."""
    marks = np.empty(len(weights), np.uint16)
    count = 0
    largest = load(scales, 0)
    for row in range(len(weights)):
        size = maximum(load(weights, row), sub(broadcast(0.0), load(weights, row)))
        bits = positive_bits(sub(size, broadcast(drop)))
        marks[row] = bits
        largest = maximum(largest, mul(size, broadcast(1 / _LARGEST_CODE)))
        while bits:
            bits &= bits - 1  # clears the lowest bit that is set
            count += 1
    store(scales, 0, largest)
    rows = np.empty(count, np.int32)
    codes = np.empty(count, np.uint16)
    count = 0
    for row in range(len(weights)):
        bits = np.int64(marks[row])
        while bits:
            lane = lowest_bit(bits)
            whole = int(weights[row, lane] / scales[lane] + 128.5) - 128
            rows[count] = row
            codes[count] = lane << 8 | whole & 255
            bits &= bits - 1
            count += 1
    return rows, codes


@compiled
def count_weights(features: np.ndarray, counts: np.ndarray) -> None:
    for feature in features:
        counts[feature] += 1


@compiled
def place_weights(
    features: np.ndarray, codes: np.ndarray, node: int, ends: np.ndarray, weights: np.ndarray
) -> None:
    for at in range(len(features)):
        weights[ends[features[at]]] = node * LANES * 256 + codes[at]
        ends[features[at]] += 1
