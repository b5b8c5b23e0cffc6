"""Solving many categories together, when the kernel matrix does not fit in memory.

One category at a time would compute each row many times over. A sweep computes the matrix once
for all of them, and only half of it. It cuts the documents into random blocks, and for each:

1. computes the block's rows, as far as the diagonal;
2. brings its gradients up to date with what the earlier blocks changed;
3. solves each category's problem among the block's documents;
4. passes those changes to the gradients of the earlier blocks.

So every gradient is true again at the end. Steps 2 and 4 are one matrix product for all categories.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import attrs
import numpy as np

from textmargin_plugins.svm.cache import BATCH
from textmargin_plugins.svm.kernel_sources import Documents, RowSource, source_of
from textmargin_plugins.svm.solver import Dual

_DOCUMENTS_PER_BLOCK = 4096
_MAX_SWEEPS = 40
# A block is solved until its gap is this share of a usual document's violation.
_INNER_SHARE = 0.3
# Alone, a category spends about this many of a sweep's rows on each document that has to move.
_ROWS_PER_VIOLATOR = 2.5
_ROWS_PER_TASK = 4 * BATCH
_COLUMNS_PER_TASK = 1024


def sweep(
    duals: Sequence[Dual], documents: Documents, tolerance: float, max_steps: int, threads: Executor
) -> None:
    """Bring the duals near their optima, for as long as that is cheaper than each going on alone.

    It writes over the storage of their kernel rows.
    """
    random = np.random.default_rng(duals[0].context.seed)
    size = len(duals[0].signs)
    for _ in range(_MAX_SWEEPS):
        violations = [(dual, dual.violations()) for dual in duals if dual.steps < max_steps]
        violations = [(dual, own) for dual, own in violations if own.max() > tolerance / 2]
        alone = sum(np.count_nonzero(own > tolerance / 2) for _, own in violations)
        moving = np.any([own > tolerance / 4 for _, own in violations], axis=0)
        count = int(np.count_nonzero(moving))
        if _ROWS_PER_VIOLATOR * alone <= count * (1 - count / size / 2):
            return
        order = _shuffled(documents, random)
        order = np.append(np.flatnonzero(~moving), order[moving[order]])
        usual = (np.median(own[own > tolerance / 4]) for _, own in violations)
        goals = [max(_INNER_SHARE * float(each), tolerance / 2) for each in usual]
        unsolved = [dual for dual, _ in violations]
        _Sweep(unsolved, goals, max_steps, order, source_of(documents, order), threads).run(count)


def _shuffled(documents: Documents, random: np.random.Generator) -> np.ndarray:
    """A random order in which like documents tend to be neighbours.

    Near copies in different blocks would keep undoing each other's steps. So each document draws
    one of its terms, by a lot that all share, and documents are sorted by that term's lot.
    """
    if isinstance(documents, list):
        return random.permutation(len(documents))
    size, width = documents.shape
    lots = random.standard_exponential(width)[documents.indices]
    filled = np.diff(documents.indptr) > 0
    keys = np.zeros(size)
    with np.errstate(divide="ignore"):
        waits = lots / np.square(documents.data, dtype=np.float64)
    if filled.any():
        starts = documents.indptr[:-1][filled]
        least = np.minimum.reduceat(waits, starts).repeat(np.diff(documents.indptr)[filled])
        drawn = np.maximum.reduceat(np.where(waits == least, documents.indices, 0), starts)
        keys[filled] = random.random(width)[drawn]
    return np.lexsort((random.random(size), keys))


@attrs.frozen(eq=False)
class _Square:
    """A block's own kernel matrix, as the solver asks for it."""

    kernel: Any
    storage: np.ndarray
    capacity: int
    is_whole: bool = True

    @contextlib.contextmanager
    def slots(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        yield rows


@attrs.define(eq=False, slots=False)
class _Sweep:
    duals: Sequence[Dual]
    tolerances: Sequence[float]
    max_steps: int
    order: np.ndarray
    source: RowSource
    threads: Executor

    def __attrs_post_init__(self) -> None:
        self._kernel = self.duals[0].rows.kernel
        self._context = self.duals[0].context
        # These two are documents, in the sweep's order, by duals.
        self._gradients = np.column_stack([dual.gradient[self.order] for dual in self.duals])
        self._changes = np.zeros(self._gradients.shape, np.float32)

    def run(self, count: int) -> None:
        """Sweep the last `count` documents. The others only have their gradients kept true."""
        storage = self.duals[0].rows.storage
        size = len(self.order)
        room = len(storage) * size // (size + len(storage))  # a block's square is copied too
        self._first = size - count
        blocks = -(-count // min(_DOCUMENTS_PER_BLOCK, room))
        for places in np.array_split(np.arange(self._first, size), blocks):
            start = int(places[0])
            end = int(places[-1]) + 1
            rows = storage.reshape(-1)[: (end - start) * end].reshape(-1, end)
            self._each(self._compute, (rows, start), range(0, len(rows), _ROWS_PER_TASK))
            square = _Square(self._kernel, np.ascontiguousarray(rows[:, start:]), len(rows))
            self._each(self._solve, (square, slice(start, end)), range(len(self.duals)))
            self._each(self._pass_back, (rows, start), range(0, start, _COLUMNS_PER_TASK))
        for dual, gradient in zip(self.duals, self._gradients.T, strict=True):
            dual.gradient[self.order] = gradient

    def _each(self, work: Callable[..., None], shared: tuple[Any, ...], tasks: range) -> None:
        list(self.threads.map(functools.partial(work, *shared), tasks))

    def _compute(self, rows: np.ndarray, start: int, at: int) -> None:
        own = rows[at : at + _ROWS_PER_TASK]
        start_of_own = start + at
        places = np.arange(start_of_own, start_of_own + len(own))
        for batch in range(0, len(own), BATCH):
            self._context.check()
            span = slice(batch, batch + BATCH)
            self.source.compute(self._kernel, places[span], own[span], fixed_batch=True)
        earlier = slice(self._first, start)
        self._gradients[places] -= own[:, earlier] @ self._changes[earlier]

    def _solve(self, square: _Square, block: slice, number: int) -> None:
        whole = self.duals[number]
        rows = self.order[block]
        part = Dual(square, whole.signs[rows], whole.costs[rows], self._context)
        part.weights = whole.weights[rows]
        part.gradient = self._gradients[block, number].copy()
        part.solve(self.tolerances[number], self.max_steps - whole.steps)
        self._changes[block, number] = part.weights - whole.weights[rows]
        whole.weights[rows] = part.weights
        self._gradients[block, number] = part.gradient
        whole.steps += part.steps

    def _pass_back(self, rows: np.ndarray, start: int, at: int) -> None:
        columns = slice(at, min(at + _COLUMNS_PER_TASK, start))
        self._gradients[columns] -= rows[:, columns].T @ self._changes[start : start + len(rows)]
