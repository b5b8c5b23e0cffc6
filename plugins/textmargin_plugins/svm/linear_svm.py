"""The `linear-svm` learner."""

import functools
import logging
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs
import numpy as np
from scipy import sparse

from textmargin import ConfigError, option
from textmargin.protocols import Context, Problem, State, Workload
from textmargin_plugins.svm.linear_scorer import LinearScorer, RoundedScorer
from textmargin_plugins.svm.shared import (
    C_HELP,
    CLASS_WEIGHT_HELP,
    NO_FOLD,
    TOL_HELP,
    ClassWeight,
    Lane,
    distinct_problems,
    signed_costs,
    warn_if_unconverged,
    why_spread,
)
from textmargin_plugins.svm.work import linear_work

if TYPE_CHECKING:  # they load numba
    from textmargin_plugins.svm.dots import Rows
    from textmargin_plugins.svm.spread import Spread

_LANES = 16
# Up to this many problems are quicker one by one than side by side.
_ALONE = 3
# At a tolerance this loose, making sure that it holds would take two epochs in five.
_ROUGH = 1.0
# Coefficients are sparse only if a dense matrix would be larger than this.
_DENSE_BYTES = 16_000_000


@attrs.frozen
class LinearSVM:
    """A linear support vector machine for each category, by dual coordinate descent."""

    takes_weights: ClassVar[bool] = True

    C: float = option(1.0, C_HELP, above=0)
    loss: Literal["squared-hinge", "hinge"] = option("squared-hinge", "How errors are charged.")
    class_weight: ClassWeight = option(1.0, CLASS_WEIGHT_HELP, above=0)
    tol: float = option(1e-3, f"{TOL_HELP} From 1 up, folds stop a little sooner.", above=0)
    max_iter: int = option(1000, "The most work, in passes over all documents.", above=0)
    drop: float = option(0.0, "Set coefficients smaller than this to 0, to save space.", at_least=0)
    spread: bool | None = option(
        None,
        "Leave the documents in their partitions, and use Newton's method. By default, only on a "
        "cluster whose workers could not each hold all the vectors.",
    )
    contrast: float = option(
        0.0,
        "How far each category favours the terms that set it apart, by naive Bayes; try 0.8.",
        at_least=0,
        at_most=0.99,
    )

    def fit(self, problem: Problem, context: Context) -> LinearScorer:
        categories, source, sign = distinct_problems(problem)
        groups = _groups(problem, [(category, NO_FOLD) for category in categories])
        blocks, biases, converged = zip(*_fit_groups(self, problem, groups, context), strict=True)
        place = np.argsort([category for group in groups for category, _ in group])[source]
        weights: Any
        if isinstance(blocks[0], np.ndarray):
            weights = np.hstack(blocks).take(place, axis=1)
            weights[:, sign < 0] *= -1
        else:
            weights = sparse.hstack(blocks, format="csc")
            del blocks
            weights = weights[:, place]
            if (sign < 0).any():
                weights.data *= np.repeat(sign, np.diff(weights.indptr))
            dense_is_smaller = 2 * weights.nnz > problem.n_features * problem.n_categories
            weights = weights.toarray(order="C") if dense_is_smaller else weights.tocsr()
        scorer = LinearScorer(
            weights, np.concatenate(biases)[place] * sign, np.concatenate(converged)[place]
        )
        warn_if_unconverged(scorer.converged)
        return scorer

    def cross_scores(self, problem: Problem, folds: np.ndarray, context: Context) -> np.ndarray:
        categories, source, sign = distinct_problems(problem)
        lanes = [(category, fold) for category in categories for fold in range(folds.max() + 1)]
        groups = _groups(problem, lanes)
        held = folds[folds >= 0]
        rows_of = [np.flatnonzero(held == fold) for fold in range(folds.max() + 1)]
        scores = np.zeros((problem.n_categories, len(held)), np.float32)
        results = _score_groups(self, problem, groups, folds, context)
        for group, columns in zip(groups, results, strict=True):
            for (category, fold), column in zip(group, columns, strict=True):
                scores[category, rows_of[fold]] = column
        return scores[np.array(categories)[source]].T * sign

    def work(self, size: Workload) -> dict[str, float]:
        return linear_work(size, self.tol, self.contrast > 0)

    def restore(self, state: State) -> LinearScorer:
        return RoundedScorer.restore(**state) if "codes" in state else LinearScorer(**state)


_Task = tuple[LinearSVM, list[Lane], Any]


def _groups(problem: Problem, lanes: list[Lane]) -> list[list[Lane]]:
    """Categories of like size go together, since a group works until its last lane is done."""
    support = np.diff(problem.targets.indptr)
    # A group whose lanes hold out one fold never reads that fold, and shares its totals of terms.
    by_fold = problem.n_categories >= _LANES
    ordered = sorted(lanes, key=lambda lane: (lane[1] if by_fold else 0, -support[lane[0]]))
    count = len(lanes) if len(lanes) <= _ALONE else math.ceil(len(lanes) / _LANES)
    parts = np.array_split(np.arange(len(lanes)), count)
    return [[ordered[place] for place in part] for part in parts]


def _fit_groups(
    learner: LinearSVM, problem: Problem, groups: list[list[Lane]], context: Context
) -> Iterable[tuple[Any, np.ndarray, np.ndarray]]:
    if spread := _spread(learner, problem, None, context):
        return spread.weights(groups, functools.partial(_stored, learner, problem))
    return context.map(_fit, problem, [(learner, group, None) for group in groups], "training")


def _score_groups(
    learner: LinearSVM,
    problem: Problem,
    groups: list[list[Lane]],
    folds: np.ndarray,
    context: Context,
) -> Iterable[list[np.ndarray]]:
    if spread := _spread(learner, problem, folds, context):
        return spread.held_out_scores(groups)
    tasks = [(learner, group, folds) for group in groups]
    return context.map(_score_folds, problem, tasks, "cross-validating")


def _spread(
    learner: LinearSVM, problem: Problem, folds: np.ndarray | None, context: Context
) -> "Spread | None":
    """The solver that leaves the documents in their parts, if that is the one to use."""
    hinge = learner.loss == "hinge"
    if learner.spread is None:
        # The hinge has no other way, so it may try wherever there is a chance.
        reason = why_spread(problem, context, 1) if hinge else why_spread(problem, context)
    else:
        reason = "spread is true" if learner.spread else None
    if reason is None:
        return None
    if hinge:
        raise ConfigError(
            f"loss=hinge needs all the vectors on each worker, but {reason}",
            cure="use loss=squared-hinge, or spread=false on workers that have the memory",
        )
    logging.getLogger("textmargin").info(f"The vectors stay in their partitions: {reason}.")
    from textmargin_plugins.svm.spread import Objective, Spread

    objective = Objective(
        learner.C, learner.class_weight, learner.tol, learner.max_iter, learner.contrast
    )
    return Spread(objective, problem, folds, context)


def _solve(problem: Problem, task: _Task, context: Context) -> tuple[np.ndarray, np.ndarray]:
    from textmargin_plugins.svm.contrast import lane_scales
    from textmargin_plugins.svm.descent import descend
    from textmargin_plugins.svm.lanes import aligned_empty
    from textmargin_plugins.svm.single_descent import descend_one

    learner, lanes, folds = task
    # Several problems, or several folds of one, keep the cores busy without being halved.
    is_alone = folds is None and len(distinct_problems(problem)[0]) == 1
    alone = functools.partial(descend_one, cores=context.jobs if is_alone else None)
    solve, width = (descend, _LANES) if len(lanes) > 1 else (alone, 1)
    by_lane = np.zeros((width, problem.n_documents), np.float32)
    for lane, (category, fold) in enumerate(lanes):
        taking_part = None if folds is None else folds != fold
        by_lane[lane] = signed_costs(
            problem, category, learner.C, learner.class_weight, taking_part
        )
    costs = aligned_empty(problem.n_documents, width)
    costs[:] = by_lane.T
    del by_lane
    scales = None
    is_rough = folds is not None and learner.tol >= _ROUGH
    if learner.contrast:
        scales = lane_scales(problem, _rows(problem), lanes, folds, width, learner.contrast)
    return solve(
        _rows(problem),
        costs,
        hinge=learner.loss == "hinge",
        # An epoch about halves the gap that it measured, which is near enough for a fold.
        tolerance=learner.tol * (2 if is_rough else 1),
        max_epochs=learner.max_iter,
        seed=context.seed,
        check=context.check,
        scales=scales,
        tidy=folds is None,
        confirm=not is_rough,
    )


def _rows(problem: Problem) -> "Rows":
    from textmargin_plugins.svm.dots import Rows

    return problem.cached("rows", lambda: Rows(problem.vectors))


def _fit(problem: Problem, task: _Task, context: Context) -> tuple[Any, np.ndarray, np.ndarray]:
    learner, lanes, _ = task
    solved, converged = _solve(problem, task, context)
    return _stored(learner, problem, len(lanes), solved, converged)


def _stored(
    learner: LinearSVM, problem: Problem, used: int, solved: np.ndarray, converged: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    """The coefficients, biases and convergence of the lanes in use, as the model will hold them."""
    weights = solved[:-1, :used]
    biases = solved[-1, :used].copy()
    if learner.drop:
        weights[np.abs(weights) < learner.drop] = 0
    small = 4 * problem.n_features * problem.n_categories <= _DENSE_BYTES
    return weights if small else sparse.csc_array(weights), biases, converged[:used]


def _score_folds(problem: Problem, task: _Task, context: Context) -> list[np.ndarray]:
    from textmargin_plugins.svm.descent import scores_of

    _, lanes, folds = task
    weights, _ = _solve(problem, task, context)
    held = np.flatnonzero(np.isin(folds, [fold for _, fold in lanes]))
    if len(lanes) > 1:
        scores = scores_of(_rows(problem), held, weights)
    else:
        scores = problem.vectors[held] @ weights[:-1] + weights[-1]
    places = {fold: np.flatnonzero(folds[held] == fold) for fold in {fold for _, fold in lanes}}
    return [scores[:, lane].take(places[fold]) for lane, (_, fold) in enumerate(lanes)]
