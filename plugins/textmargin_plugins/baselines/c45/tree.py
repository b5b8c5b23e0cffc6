"""Growing and pruning a tree. Text gives very deep trees, so nothing here recurses."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context
from textmargin_plugins.baselines.c45 import loops
from textmargin_plugins.baselines.c45.scorer import Condition

# These four are C4.5's own constants.
_MIN_BRANCH_SHARE = 0.05
_MIN_BRANCH_CAP = 25
_GAIN_SLACK = 1e-3
_ERROR_SLACK = 0.1
# In place of a feature, it marks a node as a leaf.
_LEAF = -1


class Pessimism(NamedTuple):
    confidence: float
    deviations: float

    @classmethod
    def at(cls, confidence: float) -> "Pessimism":
        return cls(confidence, NormalDist().inv_cdf(1 - confidence))

    def errors(self, size: int, positives: int) -> float:
        """The errors to expect of a leaf."""
        return loops.expected_errors(size, min(positives, size - positives), *self)


@attrs.frozen(eq=False)
class Cases:
    """The training vectors, and their non-zero entries sorted by feature and then by value."""

    vectors: sparse.csr_array
    features: np.ndarray
    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    n_log_n: np.ndarray

    @classmethod
    def of(cls, vectors: sparse.csr_array) -> "Cases":
        vectors = vectors.copy()
        vectors.eliminate_zeros()
        entries = vectors.tocoo()
        order = np.lexsort((entries.data, entries.col))
        features = entries.col[order].astype(np.int32)
        rows = entries.row[order].astype(np.int32)
        starts = np.searchsorted(features, np.arange(vectors.shape[1] + 1))
        n = np.arange(vectors.shape[0] + 1)
        return cls(vectors, features, entries.data[order], rows, starts, n * np.log2(n.clip(1)))

    def values_of(self, feature: int) -> np.ndarray:
        return self.values[self.starts[feature] : self.starts[feature + 1]]

    def above(self, feature: int, threshold: float) -> np.ndarray:
        """For each row, whether it passes the test."""
        span = slice(self.starts[feature], self.starts[feature + 1])
        passes = np.full(self.vectors.shape[0], threshold < 0)
        passes[self.rows[span]] = self.values[span] > threshold
        return passes

    def value_at_most(self, feature: int, limit: float) -> float:
        """C4.5's thresholds are values that occur in the data."""
        values = self.values_of(feature).astype(np.float64)
        if len(values) < self.vectors.shape[0]:
            values = np.append(values, 0)
        return float(values[values <= limit].max())


class Leaf(NamedTuple):
    path: tuple[Condition, ...]
    """The conditions that lead to it."""
    size: int
    positives: int


class _Pending(NamedTuple):
    """A node that pruning has yet to deal with."""

    node: int
    rows: np.ndarray
    """Those that reach it; or, once its branches are pruned, those of the smaller branch."""
    branches_pruned: bool


class Tree:
    """Node 0 is the root. Each node counts the documents that reach it, and the positives."""

    def __init__(self, cases: Cases, positive: np.ndarray) -> None:
        self.cases = cases
        self.positive = positive
        capacity = 2 * len(positive)
        self._nodes = np.full((capacity, 3), _LEAF)  # feature, below, above
        self._thresholds = np.zeros(capacity, np.float32)
        self._counts = np.zeros((capacity, 2), np.int64)

    def grow(self, min_cases: int, context: Context) -> None:
        cases = self.cases
        n_nodes = 1
        lengths = np.diff(cases.vectors.indptr)
        found = np.empty((cases.vectors.shape[1], 4))
        everything = [cases.features.copy(), cases.values.copy(), cases.rows.copy()]
        waiting = [(0, np.arange(len(self.positive)), everything)]
        while waiting:
            context.check()
            node, rows, entries = waiting.pop()
            size, positives = self._count(node, rows)
            min_branch = max(min(_MIN_BRANCH_SHARE * size, _MIN_BRANCH_CAP), min_cases)
            if positives in (0, size) or size < 2 * min_branch:
                continue
            n_found = loops.best_cuts(
                *entries, self.positive, size, positives, float(min_branch), cases.n_log_n, found
            )
            if not n_found:
                continue
            feature, threshold = self._choose(found[:n_found])
            above = cases.above(feature, threshold)
            rows_above = rows[above[rows]]
            rows_below = rows[~above[rows]]
            n_moved = int(lengths[rows_above].sum())
            moved = [np.empty(n_moved, array.dtype) for array in entries]
            loops.move_out(*entries, above, *moved)
            self._nodes[node] = (feature, n_nodes, n_nodes + 1)
            self._thresholds[node] = threshold
            stayed = [array[: len(array) - n_moved] for array in entries]
            waiting += [(n_nodes, rows_below, stayed), (n_nodes + 1, rows_above, moved)]
            n_nodes += 2
        self._collapse(n_nodes)

    def _choose(self, found: np.ndarray) -> tuple[int, float]:
        """The best gain ratio among the tests of at least average gain."""
        features, gains, ratios, midpoints = found.T
        ratios = np.where(gains >= gains.mean() - _GAIN_SLACK, ratios, -1)
        best = np.argmax(ratios >= ratios.max() - 1e-9)
        return int(features[best]), self.cases.value_at_most(int(features[best]), midpoints[best])

    def _collapse(self, n_nodes: int) -> None:
        """Cut off subtrees that make no fewer training errors than a leaf would."""
        sizes, positives = self._counts[:n_nodes].T
        errors = np.minimum(positives, sizes - positives)
        for node in np.flatnonzero(self._nodes[:n_nodes, 0] != _LEAF)[::-1]:
            of_subtree = errors[self._nodes[node, 1:]].sum()
            if of_subtree >= errors[node]:
                self._nodes[node] = _LEAF
            errors[node] = of_subtree

    def prune(self, pessimism: Pessimism, context: Context) -> None:
        """From the leaves up, replace a subtree by a leaf or by its larger branch if no worse."""
        expected = np.zeros(len(self._nodes))
        # A node is met twice: first to count its rows, and again once its branches are pruned.
        # Only the smaller branch's rows are held meanwhile, as all would take depth × documents.
        waiting = [_Pending(0, np.arange(len(self.positive)), False)]
        while waiting:
            context.check()
            node, rows, branches_pruned = waiting.pop()
            if not branches_pruned:
                expected[node] = pessimism.errors(*self._count(node, rows))
                if self._nodes[node, 0] != _LEAF:
                    feature, below, above = self._nodes[node]
                    passes = self.cases.above(feature, self._thresholds[node])[rows]
                    rows_below = rows[~passes]
                    rows_above = rows[passes]
                    waiting.append(_Pending(node, min(rows_below, rows_above, key=len), True))
                    waiting.append(_Pending(below, rows_below, False))
                    waiting.append(_Pending(above, rows_above, False))
                continue
            below, above = self._nodes[node, 1:]
            larger = below if self._counts[below, 0] > self._counts[above, 0] else above
            as_tree = expected[below] + expected[above]
            as_raised = expected[larger] + self._added_errors(larger, rows, pessimism)
            if expected[node] <= min(as_tree, as_raised) + _ERROR_SLACK:
                self._nodes[node] = _LEAF
            elif as_raised <= as_tree + _ERROR_SLACK:
                self._nodes[node] = self._nodes[larger]
                self._thresholds[node] = self._thresholds[larger]
                waiting.append(_Pending(node, self._rows_at(node, waiting), False))
            else:
                expected[node] = as_tree

    def _rows_at(self, node: int, waiting: list[_Pending]) -> np.ndarray:
        """The rows that reach a node, whose ancestors are those waiting to be met again."""
        path = [pending.node for pending in waiting if pending.branches_pruned]
        reaching = np.ones(len(self.positive), bool)
        for parent, child in zip(path, [*path[1:], node], strict=False):
            feature, _, above = self._nodes[parent]
            reaching &= self.cases.above(feature, self._thresholds[parent]) == (child == above)
        return np.flatnonzero(reaching)

    def _added_errors(self, root: int, rows: np.ndarray, pessimism: Pessimism) -> float:
        """How many more errors to expect of a subtree if these rows went through it too."""
        vectors = self.cases.vectors
        reached = np.empty(len(rows), np.int64)
        matrix = vectors.indptr, vectors.indices, vectors.data
        loops.descend(self._nodes, self._thresholds, root, *matrix, rows, reached)
        leaves, leaf_of, arrivals = np.unique(reached, return_inverse=True, return_counts=True)
        before = self._counts[leaves]
        positives = np.bincount(leaf_of[self.positive[rows]], minlength=len(leaves))
        after = before + np.column_stack([arrivals, positives])
        pairs = zip(before.tolist(), after.tolist(), strict=True)
        return sum(pessimism.errors(*new) - pessimism.errors(*old) for old, new in pairs)

    def _count(self, node: int, rows: np.ndarray) -> tuple[int, int]:
        counts = len(rows), int(np.count_nonzero(self.positive[rows]))
        self._counts[node] = counts
        return counts

    def leaves(self) -> Iterator[Leaf]:
        waiting: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
        while waiting:
            node, path = waiting.pop()
            feature, below, above = self._nodes[node].tolist()
            if feature == _LEAF:
                size, positives = self._counts[node].tolist()
                yield Leaf(path, size, positives)
                continue
            threshold = float(self._thresholds[node])
            waiting.append((below, (*path, Condition(feature, threshold, False))))
            waiting.append((above, (*path, Condition(feature, threshold, True))))
