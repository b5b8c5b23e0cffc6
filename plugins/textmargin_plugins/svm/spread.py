"""Training linear SVMs on documents that stay in their parts."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin import DataError
from textmargin.protocols import Context, Held, Part, Problem, progress
from textmargin_plugins.svm.contrast import term_scales
from textmargin_plugins.svm.lanes import LANES
from textmargin_plugins.svm.newton import Asking, minimise
from textmargin_plugins.svm.shared import NO_FOLD, ClassWeight, Lane, side_costs
from textmargin_plugins.svm.sums import (
    HeldOutScores,
    LaneGroup,
    PartInput,
    PartLabels,
    Reply,
    TermCounts,
    reply_to_all,
)

# A solver and its messages take about this many copies of its coefficients, in each process.
_COPIES_PER_SOLVER = 13
# The share of a worker's memory that the solvers may take together.
_WORKER_SHARE = 0.2


@attrs.frozen
class Objective:
    cost: float
    class_weight: ClassWeight
    tolerance: float
    max_passes: int
    contrast: float = 0.0


class Spread:
    """Solves groups of up to 16 lanes, as many at once as memory allows."""

    def __init__(
        self, objective: Objective, problem: Problem, folds: np.ndarray | None, context: Context
    ) -> None:
        self._objective = objective
        self._problem = problem
        self._context = context
        size = problem.n_documents
        self._counts = np.ones(size) if problem.weights is None else problem.weights
        self._folds = np.full(size, -1) if folds is None else folds
        self._totals = {NO_FOLD: self._counts.sum()}
        targets = sparse.csr_array(problem.targets)
        parts = problem.parts(context)
        self._vectors = [part.vectors for part in parts]
        if context.is_remote and any(isinstance(each, Held) for each in self._vectors):
            self._vectors = context.keep(_vectors, None, parts)  # or each round would send them
        self._labels = [
            PartLabels(
                sparse.csc_array(targets[part.rows]),
                self._counts[part.rows].astype(np.float32),
                self._folds[part.rows].astype(np.int32),
            )
            for part in parts
        ]

    def weights(
        self, groups: Sequence[Sequence[Lane]], finish: Callable[[int, np.ndarray, np.ndarray], Any]
    ) -> list[Any]:
        """For each group, `finish(its size, its coefficients, whether each lane converged)`."""

        def solve(group: Sequence[Lane]) -> Asking[Any]:
            weights, converged = yield from self._minimise(self._lanes(group))
            return finish(len(group), weights, converged)

        return self._run(list(map(solve, groups)), "training")

    def held_out_scores(self, groups: Sequence[Sequence[Lane]]) -> list[list[np.ndarray]]:
        """For each group and lane, the scores of the documents in its fold."""

        def solve(group: Sequence[Lane]) -> Asking[list[np.ndarray]]:
            lanes = self._lanes(group)
            weights, _ = yield from self._minimise(lanes)
            reply = yield HeldOutScores(lanes, weights), {}
            parts = [reply.by_part[number] for number in range(len(self._labels))]
            return [np.concatenate([part[lane] for part in parts]) for lane in range(len(group))]

        return self._run(list(map(solve, groups)), "cross-validating")

    def _minimise(self, lanes: LaneGroup) -> Asking[tuple[np.ndarray, np.ndarray]]:
        objective = self._objective
        width = self._problem.n_features
        penalties = np.ones((width + 1, LANES if objective.contrast else 1), np.float32)
        if objective.contrast:
            reply = yield TermCounts(lanes, penalties), {}
            inside, totals, negatives = reply.sums
            scales = term_scales(inside, totals, lanes.shares, negatives, objective.contrast)
            penalties[:-1] /= scales
        return (yield from minimise(lanes, penalties, objective.tolerance, objective.max_passes))

    def _lanes(self, group: Sequence[Lane]) -> LaneGroup:
        costs = np.zeros((2, LANES), np.float32)
        held_out = np.full(LANES, NO_FOLD, np.int32)
        shares = np.zeros(LANES)
        for place, lane in enumerate(group):
            fold = lane.fold
            if fold not in self._totals:
                self._totals[fold] = self._counts[self._folds != fold].sum()
            rows = self._problem.positives(lane.category)
            inside = self._counts[rows[self._folds[rows] != fold]].sum()
            cost = self._objective.cost
            class_weight = self._objective.class_weight
            costs[:, place] = side_costs(cost, class_weight, inside, self._totals[fold])
            held_out[place] = fold
            shares[place] = inside / (self._totals[fold] or 1)
        return LaneGroup([lane.category for lane in group], costs[0], costs[1], held_out, shares)

    def _run(self, solvers: Sequence[Asking[Any]], title: str) -> list[Any]:
        """Run the solvers, and give what each returns. One that ends makes room for the next."""
        results: list[Any] = [None] * len(solvers)
        waiting: Iterator[int] = iter(range(len(solvers)))
        asked: dict[int, Any] = {}
        at_once = self._at_once()
        with progress(title, len(solvers)) as advance:
            while True:
                for number in itertools.islice(waiting, at_once - len(asked)):
                    asked[number] = next(solvers[number])
                if not asked:
                    return results
                for number, reply in zip(list(asked), self._ask([*asked.values()]), strict=True):
                    try:
                        asked[number] = solvers[number].send(reply)
                    except StopIteration as end:
                        results[number] = end.value
                        del asked[number]
                        advance(1)

    def _at_once(self) -> int:
        context = self._context
        problem = self._problem
        budget = min(context.memory, _WORKER_SHARE * (context.worker_memory or np.inf))
        # Each solver also has two bytes for each document, and sends a copy of them.
        each = _COPIES_PER_SOLVER * 4 * LANES * (problem.n_features + 1) + 4 * problem.n_documents
        return max(int(budget // each), 1)

    def _ask(self, asked: Sequence[Any]) -> list[Reply]:
        """Put the questions to all the parts in one round trip, and add up the replies."""
        inputs = [
            PartInput(number, vectors, self._labels[number], [own.get(number) for _, own in asked])
            for number, vectors in enumerate(self._vectors)
        ]
        replies = self._context.map_groups(
            reply_to_all, [question for question, _ in asked], inputs
        )
        totals = next(replies)
        for reply in replies:
            for total, more in zip(totals, reply, strict=True):
                total.include(more)
        if not all(np.isfinite(each).all() for total in totals for each in total.sums):
            raise DataError("the sums overflow float32 arithmetic; scale the values down")
        return totals


def _vectors(_: None, part: Part, __: Context) -> sparse.csr_array:
    return part.vectors.get()
