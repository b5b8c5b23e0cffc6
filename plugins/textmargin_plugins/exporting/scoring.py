"""From counts to a target's raw scores. As in `terms`, column 0 stands for unknown terms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from textmargin import Registry
from textmargin.protocols import State
from textmargin_plugins.exporting.graph import Tensor, concat, spans
from textmargin_plugins.exporting.terms import Counts


def raw_scores(target: State, counted: Sequence[Counts], registry: Registry) -> Tensor:
    scoring = target["scoring"]
    graph = counted[0].columns.graph
    support = scoring["support"]
    scores = graph.full(len(support), 0, np.float32)
    for head in scoring["heads"]:
        columns, values = _vector(target, head["views"], counted, registry)
        scores = scores.scatter(head["categories"], _linear(columns, values, head["scorer"]))
    if sum(len(head["categories"]) for head in scoring["heads"]) < len(support):
        scores = scores.where(graph.tensor(support < scoring["documents"], bool), 1)
        lowest = (scores.op("ReduceMin") - 0.01).op("Min", -1)
        scores = scores.where(graph.tensor(support > 0, bool), lowest)
    if scoring["coding"] is None:
        return scores
    sums = sparse.coo_array(target["sums"])
    parts = scores[graph.packed(sums.col)] * sums.data
    scores = graph.full(len(support), 0, np.float32).scatter(graph.packed(sums.row), parts, "add")
    is_label = graph.tensor(scoring["coding"]["support"] > 0, bool)
    return scores.where(is_label, scores[is_label].op("ReduceMin").op("Min", -1) - 1)


def _vector(
    target: State, views: Sequence[State], counted: Sequence[Counts], registry: Registry
) -> tuple[Tensor, Tensor]:
    """The columns and values that one scorer gets."""
    blocks = target["method"]["features"]
    total = math.hypot(*(block["weight"] for block in blocks))
    all_columns = []
    all_values = []
    start = 0
    for block, saved, view, own in zip(blocks, target["blocks"], views, counted, strict=True):
        columns = own.columns
        width = saved["width"]
        if view["columns"] is not None:
            width = len(view["columns"])
            columns = columns.look_up((view["columns"] + 1).tolist(), range(1, width + 1))
        name = registry.spec(block["weighting"]).partition(":")[0]
        values = _weighted(columns, own.counts, name, block["weighting"], view["weigher"])
        all_columns.append((columns + start).where(columns > 0, 0))
        all_values.append(values * (block["weight"] / total))
        start += width
    return concat(*all_columns), concat(*all_values)


def _weighted(columns: Tensor, counts: Tensor, name: str, weighting: Any, state: State) -> Tensor:
    is_known = columns > 0
    if name == "binary":
        values = is_known.astype(np.float32)
    elif name == "bm25":
        length = counts.where(is_known, 0).sum() / state["mean_length"]
        halfway = (length * weighting.b + (1 - weighting.b)) * weighting.k1
        values = counts * (weighting.k1 + 1) / (counts + halfway)
    else:
        values = counts.op("Log") + 1 if weighting.sublinear else counts
    values = values.where(is_known, 0)
    if state["term_factors"] is not None:
        values = values * gathered(state["term_factors"], columns)
    if weighting.normalize:
        values = unit(values)
    return values * state["length"] if "length" in state else values


def gathered(by_term: np.ndarray, columns: Tensor) -> Tensor:
    """Each column's value. These come from counts of documents, so few of them differ."""
    distinct, places = np.unique(np.append(0, by_term), return_inverse=True)
    return columns.graph.tensor(distinct, np.float32)[columns.graph.packed(places)[columns]]


def unit(values: Tensor) -> Tensor:
    length = (values * values).sum().op("Sqrt")
    return values / length.where(length > 0, 1)


def _linear(columns: Tensor, values: Tensor, scorer: State) -> Tensor:
    if "codes" in scorer:  # compressed: each coefficient is a byte times its category's step
        starts = np.append(0, np.cumsum(scorer["counts"], dtype=np.int64))
        shape = len(scorer["counts"]), len(scorer["steps"])
        codes = sparse.csr_array((scorer["codes"], scorer["categories"], starts), shape)
        return product(columns, values, codes) * scorer["steps"] + scorer["biases"]
    return product(columns, values, scorer["weights"]) + scorer["biases"]


def product(columns: Tensor, values: Tensor, matrix: np.ndarray | sparse.csr_array) -> Tensor:
    """A sparse vector times a matrix of terms by anything."""
    graph = columns.graph
    if isinstance(matrix, np.ndarray):
        rows = graph.tensor(np.vstack([np.zeros_like(matrix[:1]), matrix]), np.float32)[columns]
        return (rows * values.reshape(-1, 1)).op("ReduceSum", graph.tensor([0]), keepdims=0)
    # Column 0 gets a row of one zero, so that there is always something to add up.
    lengths = graph.packed(np.append(1, np.diff(matrix.indptr)))
    data = graph.tensor(np.append(0, matrix.data), matrix.dtype.type)
    places, owners = spans(lengths.cumsum(exclusive=True)[columns], lengths[columns])
    targets = graph.packed(np.append(0, matrix.indices), np.int32)[places]
    parts = data[places].astype(np.float32) * values[owners]
    return graph.full(matrix.shape[1], 0, np.float32).scatter(targets, parts, "add")
