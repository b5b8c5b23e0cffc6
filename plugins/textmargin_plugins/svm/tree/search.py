"""Beam search through packed label trees.

A path's loss is the sum of max(0, 1 − s)² over its nodes' scores s, and exp(−loss) is averaged over
the trees. A category's score is 1 − √(−log of that mean), which for one SVM alone is its own score.
"""

import math

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.tree.nodes import LANES, NO_CHILD

# Scores stop at 1, so this much of the last node's own keeps the surest categories in order.
TIE_SHARE = 0.01


@compiled
def _insert(keys: np.ndarray, items: np.ndarray, count: int, key: float, item: int) -> int:
    """Into the first `count` of `keys`, which stay the lowest, ascending. Gives their count."""
    if count == len(keys) and key >= keys[count - 1]:
        return count
    place = min(count, len(keys) - 1)
    while place > 0 and keys[place - 1] > key:
        keys[place] = keys[place - 1]
        items[place] = items[place - 1]
        place -= 1
    keys[place] = key
    items[place] = item
    return min(count + 1, len(keys))


@compiled
def _add_products(
    features: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    cursors: np.ndarray,
    node: int,
    sums: np.ndarray,
) -> None:
    """Nodes must come in ascending order, so that each feature's cursor only moves on."""
    wanted = node * LANES * 256
    for entry in range(len(features)):
        low = cursors[entry]
        end = starts[features[entry] + 1]
        length = end - low
        while length > 1:  # written without branches, which would be mispredicted
            half = length >> 1
            low += half * (weights[low + half - 1] < wanted)
            length -= half
        low += length == 1 and weights[low] < wanted
        while low < end and weights[low] < wanted + LANES * 256:
            code = np.int64(weights[low])
            sums[(code >> 8) & (LANES - 1)] += values[entry] * (((code & 255) ^ 128) - 128)
            low += 1
        cursors[entry] = low


@compiled
def node_sums(
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fills in documents by these ascending nodes by lanes, before scales and biases."""
    for row in range(len(sums)):
        features = columns[rows[row] : rows[row + 1]]
        amounts = values[rows[row] : rows[row + 1]]
        cursors = starts[features]
        for place in range(len(nodes)):
            _add_products(
                features, amounts, starts, weights, cursors, nodes[place], sums[row, place]
            )


@compiled
def search(
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    trees: int,
    children: np.ndarray,
    scales: np.ndarray,
    biases: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    beam: int,
    totals: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fills in each document's best categories and their scores. `totals` is scratch."""
    nodes = np.zeros((2, trees, beam), np.int64)
    losses = np.zeros((2, trees, beam), np.float32)
    counts = np.zeros(trees, np.int64)
    sums = np.zeros(LANES, np.float32)
    reached = np.empty(len(totals), np.int64)
    margins = np.empty(len(totals), np.float32)
    for row in range(len(found)):
        features = columns[rows[row] : rows[row + 1]]
        amounts = values[rows[row] : rows[row + 1]]
        cursors = np.empty(len(features), np.int64)
        n_reached = 0
        level = 0
        for entry in range(len(features)):
            cursors[entry] = starts[features[entry]]
        for tree in range(trees):
            nodes[0, tree, 0] = tree
            losses[0, tree, 0] = 0
            counts[tree] = 1
        is_open = True
        while is_open:
            is_open = False
            for tree in range(trees):
                own = nodes[level, tree]
                own_losses = losses[level, tree]
                kept = 0
                last = -1
                for _ in range(counts[tree]):
                    place = 0
                    node = len(children)
                    for other in range(counts[tree]):  # the next in ascending order
                        if last < own[other] < node:
                            place = other
                            node = own[other]
                    last = node
                    for lane in range(LANES):
                        sums[lane] = 0
                    _add_products(features, amounts, starts, weights, cursors, node, sums)
                    for lane in range(LANES):
                        child = children[node, lane]
                        if child == NO_CHILD:
                            break
                        margin = sums[lane] * scales[node, lane] + biases[node, lane]
                        loss = own_losses[place] + max(1 - margin, 0) ** 2
                        if child >= 0:
                            ahead = losses[1 - level, tree]
                            kept = _insert(ahead, nodes[1 - level, tree], kept, loss, child)
                            continue
                        if not totals[~child]:
                            reached[n_reached] = ~child
                            margins[~child] = margin
                            n_reached += 1
                        totals[~child] += math.exp(-min(loss, 60.0))
                counts[tree] = kept
                is_open = is_open or kept > 0
            level = 1 - level
        kept = 0
        for category in reached[:n_reached]:
            kept = _insert(scores[row], found[row], kept, -totals[category], category)
            totals[category] = 0
        for place in range(kept):
            loss = max(-math.log(-scores[row, place] / trees), 0.0)
            tie = TIE_SHARE * max(margins[found[row, place]] - 1, 0)
            scores[row, place] = 1 - math.sqrt(loss) + tie
