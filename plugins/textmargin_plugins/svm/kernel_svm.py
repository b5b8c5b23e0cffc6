"""The `svm` learner."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin import ConfigError, TextmarginWarning, option
from textmargin.protocols import Context, Problem, State, Workload
from textmargin_plugins.svm.bounds import (
    risk_bound,
    vc_bound,
)
from textmargin_plugins.svm.kernel_scorer import KernelScorer
from textmargin_plugins.svm.kernel_tasks import KernelTask, Solution, is_on_text, solve_all
from textmargin_plugins.svm.shared import (
    C_HELP,
    CLASS_WEIGHT_HELP,
    TOL_HELP,
    ClassWeight,
    distinct_problems,
    warn_if_unconverged,
)
from textmargin_plugins.svm.support import TextKernelScorer
from textmargin_plugins.svm.work import kernel_work


@attrs.frozen
class KernelSVM:
    """A support vector machine for each category, with any kernel, on one shared kernel cache.

    Given several kernels, each category takes the one with the least VC estimate.
    """

    defaults: ClassVar[dict[str, str]] = {"kernel": "rbf"}
    takes_text_kernels: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True

    C: float = option(10.0, C_HELP, above=0)
    prune: float | None = option(
        None,
        "In place of C: remove a document whose alpha reaches this (the paper: 1000).",
        above=0,
    )
    class_weight: ClassWeight = option(1.0, CLASS_WEIGHT_HELP, above=0)
    tol: float = option(1e-3, TOL_HELP, above=0)
    max_iter: int | None = option(
        None, "Steps for each category; by default 500 a document, and a million at least.", above=0
    )

    def fit(self, problem: Problem, context: Context) -> KernelScorer | TextKernelScorer:
        if self.prune and attrs.fields(KernelSVM).C.default != self.C:
            message = "learner 'svm': C has no effect, since prune takes its place"
            warnings.warn(message, TextmarginWarning, stacklevel=2)
        distinct = distinct_problems(problem)
        sign = distinct.sign
        solved = [
            min(each, key=_vc_estimate) for each in self._run(_fit_one, problem, None, context)
        ]
        fits = [solved[place] for place in distinct.source]
        warn_if_unconverged(np.array([fit.facts["converged"] for fit in fits]))
        rows = np.concatenate([fit.rows for fit in fits])
        support, columns = np.unique(rows, return_inverse=True)
        weights = np.concatenate([s * fit.weights for s, fit in zip(sign, fits, strict=True)])
        starts = np.cumsum([0, *(len(fit.rows) for fit in fits)])
        kind = TextKernelScorer if is_on_text(problem) else KernelScorer
        return kind(
            kernels=list(problem.kernels),
            kernel_of=np.array([fit.kernel for fit in fits]),
            support=next(context.map(_take_rows, problem, [support])),
            support_rows=support,
            coefficients=sparse.csr_array((weights, columns, starts), (len(fits), len(support))),
            biases=sign * np.array([fit.bias for fit in fits]),
            facts=[fit.facts for fit in fits],
        )

    def cross_scores(self, problem: Problem, folds: np.ndarray, context: Context) -> np.ndarray:
        distinct = distinct_problems(problem)
        held = folds[folds >= 0]
        scores = np.zeros((len(held), len(distinct.categories)), np.float32)
        for number, candidates in enumerate(self._run(_score_fold, problem, folds, context)):
            column, fold = divmod(number, int(folds.max()) + 1)
            best = min(candidates, key=lambda candidate: candidate.vc_estimate)
            scores[held == fold, column] = best.scores
        return scores[:, distinct.source] * distinct.sign

    def work(self, size: Workload) -> dict[str, float]:
        return kernel_work(size)

    def restore(self, state: State) -> KernelScorer | TextKernelScorer:
        if isinstance(state["support"], list):
            return TextKernelScorer(**state)
        return KernelScorer(**state)

    def _run(
        self, work: Callable[..., Any], problem: Problem, folds: np.ndarray | None, context: Context
    ) -> Iterator[tuple[Any, ...]]:
        """For each category to solve and each of its folds, the result of `work` by kernel."""
        if not problem.kernels:
            raise ConfigError("the svm learner needs a kernel")
        n_folds = 1 if folds is None else int(folds.max()) + 1
        pairs = list(itertools.product(distinct_problems(problem).categories, range(n_folds)))
        # The largest go first, so that no thread is left with one at the end.
        order = sorted(pairs, key=lambda pair: -len(problem.positives(pair[0])))
        title = "training" if folds is None else "cross-validating"
        by_kernel = []
        for kernel in range(len(problem.kernels)):  # one at a time, as they share the cache's slots
            tasks = [KernelTask(self, kernel, category, fold) for category, fold in order]
            found = solve_all(tasks, work, problem, folds, context, title)
            results = dict(zip(order, found, strict=True))
            by_kernel.append([results[pair] for pair in pairs])
        return zip(*by_kernel, strict=True)


@attrs.frozen(eq=False)
class _Fit:
    kernel: int
    rows: np.ndarray
    weights: np.ndarray
    bias: float
    facts: dict[str, Any]


class _FoldScores(NamedTuple):
    scores: np.ndarray
    vc_estimate: float


def _vc_estimate(fit: _Fit) -> float:
    return _comparable(fit.facts["vc_estimate"])


def _comparable(estimate: float) -> float:
    """The estimate, or infinity if it is below zero, as an indefinite kernel can make it."""
    return estimate if estimate >= 0 else math.inf


def _fit_one(problem: Problem, _: None, task: KernelTask, solution: Solution) -> _Fit:
    dual = solution.dual
    estimate = solution.vc_estimate
    rows = np.flatnonzero(dual.weights)
    squared_norm = dual.squared_norm()
    error = float(np.mean(dual.signs * dual.scores() <= 0))
    h = vc_bound(estimate, problem.kernels[task.kernel], problem.n_features)
    facts = {
        "support_vectors": len(rows),
        "margin": squared_norm**-0.5 if squared_norm > 0 else None,
        "vc_estimate": estimate,
        "vc_bound": h,
        "training_error": error,
        "risk_bound": risk_bound(error, h, problem.n_documents) or "vacuous",
        "converged": bool(dual.converged),
        "pruned": solution.pruned.tolist(),
    }
    return _Fit(task.kernel, rows, dual.weights[rows].astype(np.float32), dual.bias, facts)


def _score_fold(_: Problem, folds: np.ndarray, task: KernelTask, solution: Solution) -> _FoldScores:
    """A held-out document has no cost, and its score can be read off the gradient."""
    scores = solution.dual.scores()[folds == task.fold].astype(np.float32)
    return _FoldScores(scores, _comparable(solution.vc_estimate))


def _take_rows(problem: Problem, rows: np.ndarray, _: Context) -> sparse.csr_array | list[str]:
    return [problem.texts[row] for row in rows] if is_on_text(problem) else problem.vectors[rows]
