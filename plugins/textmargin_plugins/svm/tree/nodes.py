"""A trained node, and many nodes packed into the few arrays that a search reads.

Output `16 * node + lane` is one SVM. Its coefficients are whole numbers from -127 to 127 times its
own scale. Each coefficient takes four bytes, with the output in the upper three. They are sorted by
feature and then by output, so that a short text reads a few short runs of memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from textmargin import ConfigError

LANES = 16
# An output's number must fit in three bytes.
MAX_OUTPUTS = 2**24
NO_CHILD = -(2**31)


@attrs.frozen
class NodeOptions:
    cost: float
    tolerance: float
    max_epochs: int
    drop: float


@attrs.frozen(eq=False)
class Node:
    features: np.ndarray
    codes: np.ndarray
    """For each of those entries, its lane and its rounded coefficient, in two bytes."""
    scales: np.ndarray
    biases: np.ndarray
    children: Sequence[Node | int] = ()
    """For each lane in use, a node or a category."""


def rounded_node(
    weights: np.ndarray, biases: np.ndarray, features: np.ndarray, drop: float
) -> Node:
    """A node from coefficients that are features by 16 lanes. Those under `drop` are left out."""
    from textmargin_plugins.svm.tree.packing import round_weights

    scales = np.full(LANES, 1e-9, np.float32)
    rows, codes = round_weights(weights, np.float32(max(drop, 1e-6)), scales)
    return Node(features[rows].astype(np.int32, copy=False), codes, scales, np.array(biases, "f4"))


def pack(roots: Sequence[Node], n_features: int) -> dict[str, Any]:
    """The trees as a scorer's arrays. The roots come first, and each node before its children."""
    from textmargin_plugins.svm.tree.packing import count_weights, place_weights

    nodes = list(roots)
    children = []
    for node in nodes:  # it grows as children are met
        row = [NO_CHILD] * LANES
        for lane, child in enumerate(node.children):
            if isinstance(child, Node):
                row[lane] = len(nodes)
                nodes.append(child)
            else:
                row[lane] = ~child
        children.append(row)
    if LANES * len(nodes) > MAX_OUTPUTS:
        raise ConfigError("label-tree has room for about 10 million categories, times its trees")
    starts = np.zeros(n_features + 1, np.int64)
    for node in nodes:
        count_weights(node.features, starts[1:])
    weights = np.empty(np.cumsum(starts, out=starts)[-1], np.uint32)
    ends = starts.copy()
    for number, node in enumerate(nodes):
        place_weights(node.features, node.codes, number, ends, weights)
    return {
        "trees": len(roots),
        "children": np.array(children, np.int32),
        "scales": np.array([node.scales for node in nodes]),
        "biases": np.array([node.biases for node in nodes]),
        "starts": starts,
        "weights": weights,
    }
