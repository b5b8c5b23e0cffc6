"""The `linear-svm` learner."""

import functools
import logging
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin import ConfigError, option
from textmargin.protocols import Coefficients, Context, Problem, Start, State, Workload
from textmargin_plugins.svm.linear_scorer import LinearScorer, RoundedScorer
from textmargin_plugins.svm.shared import (
    C_HELP,
    CLASS_WEIGHT_HELP,
    DENSE_BYTES,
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

# As `lanes.LANES`, which cannot be imported without loading numba.
_LANES = 16
# Up to this many problems are quicker one by one than side by side.
_MAX_SOLVED_ALONE = 3
# At a tolerance this loose, making sure that it holds would take two epochs in five.
_ROUGH_TOLERANCE = 1.0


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
        distinct = distinct_problems(problem)
        sign = distinct.sign
        groups = _groups(problem, [Lane(category, NO_FOLD) for category in distinct.categories])
        fits = list(_fit_groups(self, problem, groups, context))
        blocks = [fit.weights for fit in fits]
        biases = np.concatenate([fit.biases for fit in fits])
        converged = np.concatenate([fit.converged for fit in fits])
        del fits  # so that the blocks can be freed once they are joined
        place = np.argsort([lane.category for group in groups for lane in group])[distinct.source]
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
        scorer = LinearScorer(weights, biases[place] * sign, converged[place])
        warn_if_unconverged(scorer.converged)
        return scorer

    def cross_scores(self, problem: Problem, folds: np.ndarray, context: Context) -> np.ndarray:
        distinct = distinct_problems(problem)
        lanes = [
            Lane(category, fold)
            for category in distinct.categories
            for fold in range(folds.max() + 1)
        ]
        groups = _groups(problem, lanes)
        held = folds[folds >= 0]
        rows_of = [np.flatnonzero(held == fold) for fold in range(folds.max() + 1)]
        scores = np.zeros((problem.n_categories, len(held)), np.float32)
        results = _score_groups(self, problem, groups, folds, context)
        for group, columns in zip(groups, results, strict=True):
            for lane, column in zip(group, columns, strict=True):
                scores[lane.category, rows_of[lane.fold]] = column
        return scores[np.array(distinct.categories)[distinct.source]].T * distinct.sign

    def coefficients(self, scorer: LinearScorer) -> Coefficients | None:
        is_compressed = isinstance(scorer, RoundedScorer)
        return None if is_compressed else Coefficients(scorer.weights, scorer.biases)

    def update(self, problem: Problem, start: Start, context: Context) -> LinearScorer:
        from textmargin_plugins.svm.updating import updated

        return updated(self, problem, start, context)

    def work(self, size: Workload) -> dict[str, float]:
        return linear_work(size, self.tol, self.contrast > 0)

    def restore(self, state: State) -> LinearScorer:
        return RoundedScorer.restore(**state) if "codes" in state else LinearScorer(**state)


class _GroupTask(NamedTuple):
    learner: LinearSVM
    lanes: list[Lane]
    folds: Any
    """Each document's fold, or None for the final model."""


class _GroupFit(NamedTuple):
    weights: Any
    """Features by lanes, dense or sparse."""
    biases: np.ndarray
    converged: np.ndarray


def _groups(problem: Problem, lanes: list[Lane]) -> list[list[Lane]]:
    """Categories of like size go together, since a group works until its last lane is done."""
    support = np.diff(problem.targets.indptr)
    # A group whose lanes hold out one fold never reads that fold, and shares its totals of terms.
    by_fold = problem.n_categories >= _LANES
    ordered = sorted(lanes, key=lambda lane: (lane.fold if by_fold else 0, -support[lane.category]))
    count = len(lanes) if len(lanes) <= _MAX_SOLVED_ALONE else math.ceil(len(lanes) / _LANES)
    parts = np.array_split(np.arange(len(lanes)), count)
    return [[ordered[place] for place in part] for part in parts]


def _fit_groups(
    learner: LinearSVM, problem: Problem, groups: list[list[Lane]], context: Context
) -> Iterable[_GroupFit]:
    if spread := _spread(learner, problem, None, context):
        return spread.weights(groups, functools.partial(_as_stored, learner, problem))
    return context.map(
        _fit, problem, [_GroupTask(learner, group, None) for group in groups], "training"
    )


def _score_groups(
    learner: LinearSVM,
    problem: Problem,
    groups: list[list[Lane]],
    folds: np.ndarray,
    context: Context,
) -> Iterable[list[np.ndarray]]:
    if spread := _spread(learner, problem, folds, context):
        return spread.held_out_scores(groups)
    tasks = [_GroupTask(learner, group, folds) for group in groups]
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


def _solve(problem: Problem, task: _GroupTask, context: Context) -> tuple[np.ndarray, np.ndarray]:
    from textmargin_plugins.svm.contrast import lane_scales
    from textmargin_plugins.svm.descent import descend
    from textmargin_plugins.svm.lanes import aligned_empty
    from textmargin_plugins.svm.single_descent import descend_one

    learner = task.learner
    lanes = task.lanes
    folds = task.folds
    solve: Callable[..., tuple[np.ndarray, np.ndarray]]
    if len(lanes) > 1:
        solve = descend
        width = _LANES
    else:
        # Several problems, or several folds of one, keep the cores busy without being halved.
        is_alone = folds is None and len(distinct_problems(problem).categories) == 1
        solve = functools.partial(descend_one, cores=context.jobs if is_alone else None)
        width = 1
    by_lane = np.zeros((width, problem.n_documents), np.float32)
    for place, lane in enumerate(lanes):
        taking_part = None if folds is None else folds != lane.fold
        by_lane[place] = signed_costs(
            problem, lane.category, learner.C, learner.class_weight, taking_part
        )
    costs = aligned_empty(problem.n_documents, width)
    costs[:] = by_lane.T
    del by_lane
    scales = None
    is_rough = folds is not None and learner.tol >= _ROUGH_TOLERANCE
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


def _fit(problem: Problem, task: _GroupTask, context: Context) -> _GroupFit:
    solved, converged = _solve(problem, task, context)
    return _as_stored(task.learner, problem, len(task.lanes), solved, converged)


def _as_stored(
    learner: LinearSVM, problem: Problem, used: int, solved: np.ndarray, converged: np.ndarray
) -> _GroupFit:
    """The coefficients, biases and convergence of the lanes in use, as the model will hold them."""
    weights = solved[:-1, :used]
    biases = solved[-1, :used].copy()
    if learner.drop:
        weights[np.abs(weights) < learner.drop] = 0
    small = 4 * problem.n_features * problem.n_categories <= DENSE_BYTES
    return _GroupFit(weights if small else sparse.csc_array(weights), biases, converged[:used])


def _score_folds(problem: Problem, task: _GroupTask, context: Context) -> list[np.ndarray]:
    from textmargin_plugins.svm.descent import scores_of

    lane_folds = [lane.fold for lane in task.lanes]
    weights, _ = _solve(problem, task, context)
    held = np.flatnonzero(np.isin(task.folds, lane_folds))
    if len(task.lanes) > 1:
        scores = scores_of(_rows(problem), held, weights)
    else:
        scores = problem.vectors[held] @ weights[:-1] + weights[-1]
    places = {fold: np.flatnonzero(task.folds[held] == fold) for fold in set(lane_folds)}
    return [scores[:, lane].take(places[fold]) for lane, fold in enumerate(lane_folds)]
