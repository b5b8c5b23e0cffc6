"""Running the kernel SVM's problems: each alone, or in groups that sweep the matrix together."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import attrs
import numpy as np

from textmargin.protocols import Context, Problem, TextKernel, progress, supports
from textmargin_plugins.svm.blas import single_threaded_blas
from textmargin_plugins.svm.bounds import squared_radius, squared_radius_of_texts
from textmargin_plugins.svm.shared import ClassWeight, signed_costs

if TYPE_CHECKING:  # they load numba
    from textmargin_plugins.svm.cache import KernelCache
    from textmargin_plugins.svm.solver import Dual

T = TypeVar("T")

# With this many problems to solve, nearly every row is needed, and whole batches are quicker.
_PROBLEMS_TO_FILL = 4
_TASKS_PER_GROUP = 32
_MIN_SLOTS_TO_SWEEP = 96
# Sweeps compute about this many whole kernel matrices.
_MATRICES_TO_SWEEP = 10
# A problem that is solved alone computes about this many rows for each support vector.
_ROWS_PER_SUPPORT_VECTOR = 5


class Options(Protocol):
    @property
    def C(self) -> float: ...

    @property
    def prune(self) -> float | None: ...

    @property
    def class_weight(self) -> ClassWeight: ...

    @property
    def tol(self) -> float: ...

    @property
    def max_iter(self) -> int | None: ...


class Solution(NamedTuple):
    dual: Dual
    pruned: np.ndarray
    vc_estimate: float


@attrs.frozen(eq=False)
class KernelTask:
    learner: Options
    kernel: int
    category: int
    fold: int

    def start(self, problem: Problem, folds: np.ndarray | None, context: Context) -> Dual:
        from textmargin_plugins.svm.solver import Dual

        taking_part = None if folds is None else folds != self.fold
        cost = self.learner.prune or self.learner.C
        class_weight = self.learner.class_weight
        costs = np.abs(signed_costs(problem, self.category, cost, class_weight, taking_part))
        # Whoever cross-validates is likely to try another kernel next.
        more_to_come = len(problem.kernels) > 1 or folds is not None
        rows = _cache(problem, context).rows_of(problem.kernels[self.kernel], more_to_come)
        if problem.n_categories >= _PROBLEMS_TO_FILL:
            rows.fill(context)
        return Dual(rows, problem.signs(self.category), costs, context)

    def max_steps(self, problem: Problem) -> int:
        return self.learner.max_iter or max(500 * problem.n_documents, 1_000_000)

    def finish(self, problem: Problem, dual: Dual) -> Solution:
        pruned = np.zeros(0, np.int64)
        if self.learner.prune:
            pruned = dual.prune(self.learner.tol, self.max_steps(problem))
        else:
            dual.solve(self.learner.tol, self.max_steps(problem))
        kernel = problem.kernels[self.kernel]
        documents = _documents(problem)
        radius_of: Any = squared_radius_of_texts if is_on_text(problem) else squared_radius
        radius = problem.cached(f"squared radius {kernel!r}", lambda: radius_of(kernel, documents))
        return Solution(dual, pruned, radius * dual.squared_norm())


Summarise = Callable[[Problem, Any, KernelTask, Solution], T]
"""What to keep of a solution. It runs where the problem was solved, and also gets the folds."""


class _Shared(NamedTuple, Generic[T]):
    problem: Problem
    folds: np.ndarray | None
    summarise: Summarise[T]


def solve_all(
    tasks: Sequence[KernelTask],
    summarise: Summarise[T],
    problem: Problem,
    folds: np.ndarray | None,
    context: Context,
    title: str,
) -> Iterator[T]:
    """Each task's summary, in order. The tasks must share one kernel, and come largest first."""
    count = -(-len(tasks) // _TASKS_PER_GROUP)
    cuts = [len(tasks) * number // count for number in range(count + 1)]
    groups = [tasks[start:end] for start, end in itertools.pairwise(cuts)]
    groups = list(itertools.takewhile(lambda own: _should_sweep(own, problem, context), groups))
    shared = _Shared(problem, folds, summarise)
    rest = tasks[sum(map(len, groups)) :]
    with progress(title, len(tasks)) as advance:
        for results in context.map(_solve_group, shared, groups):
            advance(len(results))
            yield from results
        for result in context.map(_solve_one, shared, rest):
            advance(1)
            yield result


def is_on_text(problem: Problem) -> bool:
    return supports(problem.kernels[0], TextKernel)


def _should_sweep(tasks: Sequence[KernelTask], problem: Problem, context: Context) -> bool:
    size = problem.n_documents
    slots = min(context.memory, context.worker_memory or context.memory) // (4 * size)
    positives = np.array([len(problem.positives(task.category)) for task in tasks])
    # A rule of thumb from text corpora.
    support_vectors = np.minimum(35 * np.minimum(positives, size - positives) ** 0.7, 0.8 * size)
    computed = _ROWS_PER_SUPPORT_VECTOR * support_vectors.sum() * (1 - slots / size)
    return bool(slots >= _MIN_SLOTS_TO_SWEEP and computed > _MATRICES_TO_SWEEP * size)


def _documents(problem: Problem) -> Any:
    return problem.texts if is_on_text(problem) else problem.vectors


def _cache(problem: Problem, context: Context) -> KernelCache:
    from textmargin_plugins.svm.cache import KernelCache

    return problem.cached("kernel cache", lambda: KernelCache(_documents(problem), context))


def _solve_one(shared: _Shared[T], task: KernelTask, context: Context) -> T:
    problem = shared.problem
    with single_threaded_blas():
        dual = task.start(problem, shared.folds, context)
        return shared.summarise(problem, shared.folds, task, task.finish(problem, dual))


def _solve_group(shared: _Shared[T], tasks: Sequence[KernelTask], context: Context) -> list[T]:
    from concurrent.futures import ThreadPoolExecutor

    from textmargin_plugins.svm.sweeps import sweep

    problem = shared.problem
    folds = shared.folds

    def finish(task: KernelTask, dual: Dual) -> T:
        return shared.summarise(problem, folds, task, task.finish(problem, dual))

    cache = _cache(problem, context)
    with cache.emptied(), single_threaded_blas(), ThreadPoolExecutor(context.jobs) as threads:
        duals = [task.start(problem, folds, context) for task in tasks]
        if len(cache.storage) < cache.size:  # a worker may have more room than was thought
            tolerance = tasks[0].learner.tol
            max_steps = tasks[0].max_steps(problem)
            sweep(duals, _documents(problem), tolerance, max_steps, threads)
        return list(threads.map(finish, tasks, duals))
