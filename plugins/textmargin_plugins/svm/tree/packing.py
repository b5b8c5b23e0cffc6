"""The compiled loops of `nodes.py`."""

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import LANES, any_positive, broadcast, load, mul, sub
from textmargin_plugins.svm.tree.nodes import BYTE


@compiled
def round_weights(
    weights: np.ndarray, drop: float, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the code of each weight that is larger than `drop`. It raises `scales` to fit."""
    count, floor = 0, broadcast(drop * drop)
    for row in range(len(weights)):
        if any_positive(sub(mul(load(weights, row), load(weights, row)), floor)):
            for lane in range(LANES):
                count += abs(weights[row, lane]) > drop
                scales[lane] = max(scales[lane], abs(weights[row, lane]) / BYTE)
    rows, codes, count = np.empty(count + 1, np.int32), np.empty(count + 1, np.uint16), 0
    for row in range(len(weights)):
        if any_positive(sub(mul(load(weights, row), load(weights, row)), floor)):
            for lane in range(LANES):  # each is written, and kept by moving on
                whole = int(weights[row, lane] / scales[lane] + 128.5) - 128
                rows[count], codes[count] = row, lane << 8 | whole & 255
                count += abs(weights[row, lane]) > drop
    return rows[:count], codes[:count]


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
