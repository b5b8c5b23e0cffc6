"""Going on from a linear SVM w₀ with new documents, when the old ones are gone.

A few rehearsed rows stand for the old documents. Each lane minimises

    ½‖w − w₀‖² + Σ over new rows of C loss(y w·x)
               + Σ over rehearsed rows of C (loss(y w·x) − loss′(y w₀·x) y w·x).

The last term takes away the pull that a rehearsed row had at w₀, which w₀ has answered already. So
such a row only resists change, and with nothing new w₀ is the optimum, however often that is
repeated (Khan and Swaroop 2021). In the dual this is the usual descent, begun at w₀ with
α₀ = −C loss′(y w₀·x) for the rehearsed rows.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from textmargin.protocols import Context, Problem, Start
from textmargin_plugins.svm.contrast import lane_scales
from textmargin_plugins.svm.descent import descend, scores_of
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.lanes import LANES, aligned_zeros
from textmargin_plugins.svm.linear_scorer import LinearScorer
from textmargin_plugins.svm.shared import (
    DENSE_BYTES,
    NO_FOLD,
    Lane,
    signed_costs,
    warn_if_unconverged,
)

# Rehearsed rows show only roughly which terms set a category apart.
_CONTRAST_SHARE = 0.5
# Those rows touch far more terms than support vectors do. So that sparse coefficients stay sparse,
# one that was 0 must reach this many times the learner's `drop`.
_FRESH_DROP = 5


class _Job(NamedTuple):
    learner: Any
    problem: Problem
    """With only the features that some row has."""
    rows: Rows
    start: Start
    weights: Any
    """Those features' coefficients at the start."""


class _Solved(NamedTuple):
    weights: Any
    biases: np.ndarray
    converged: np.ndarray


def updated(learner: Any, problem: Problem, start: Start, context: Context) -> LinearScorer:
    weights: Any = start.coefficients.weights
    if problem.n_documents == start.n_rehearsed and not start.is_new.any():
        return LinearScorer(weights, start.coefficients.biases, np.ones(len(start.is_new), bool))
    vectors = problem.vectors
    is_used = np.zeros(problem.n_features, bool)
    is_used[vectors.indices] = True
    used = np.flatnonzero(is_used)
    places = (np.cumsum(is_used, dtype=np.int32) - 1)[vectors.indices]
    narrow = sparse.csr_array((vectors.data, places, vectors.indptr), (vectors.shape[0], len(used)))
    own = Problem(narrow, problem.targets, weights=problem.weights)
    is_dense = isinstance(weights, np.ndarray)
    if is_dense and weights.nbytes > DENSE_BYTES and 2 * np.count_nonzero(weights) < weights.size:
        weights = sparse.csr_array(weights)
        is_dense = False
    job = _Job(
        learner, own, Rows(narrow), start, weights[used] if is_dense else weights[used].tocsc()
    )
    count = problem.n_categories
    groups = np.array_split(np.arange(count), math.ceil(count / LANES))
    solved = list(context.map(_solve, job, groups))
    if is_dense:
        weights = weights.copy()
        weights[used] = np.hstack([each.weights for each in solved])
    else:
        weights = _with_rows(weights, used, sparse.hstack([x.weights for x in solved], "csr"))
    converged = np.concatenate([each.converged for each in solved])
    warn_if_unconverged(converged)
    return LinearScorer(weights, np.concatenate([each.biases for each in solved]), converged)


def _with_rows(weights: sparse.csr_array, rows: np.ndarray, values: sparse.csr_array) -> Any:
    """Dense if that is smaller."""
    order = np.arange(weights.shape[0])
    order[rows] = weights.shape[0] + np.arange(len(rows))
    joined = sparse.vstack([weights, values], "csr")[order]
    return joined.toarray(order="C") if 2 * joined.nnz > math.prod(joined.shape) else joined


def _solve(job: _Job, categories: np.ndarray, context: Context) -> _Solved:
    learner = job.learner
    problem = job.problem
    width = len(categories)
    is_hinge = learner.loss == "hinge"
    before = job.weights[:, categories[0] : categories[-1] + 1]
    weights = aligned_zeros(problem.n_features + 1)
    weights[:-1, :width] = before.toarray() if sparse.issparse(before) else before
    weights[-1, :width] = job.start.coefficients.biases[categories]
    costs = aligned_zeros(problem.n_documents)
    for place, category in enumerate(categories):
        costs[:, place] = signed_costs(problem, category, learner.C, learner.class_weight, None)
    rehearsed = np.arange(job.start.n_rehearsed)
    shortfall = np.maximum(
        1 - np.sign(costs[rehearsed]) * scores_of(job.rows, rehearsed, weights), 0
    )
    alphas = np.zeros_like(costs)
    alphas[rehearsed] = np.abs(costs[rehearsed]) * (shortfall > 0 if is_hinge else 2 * shortfall)
    alphas[:, np.flatnonzero(job.start.is_new[categories])] = 0
    scales = None
    if learner.contrast:
        lanes = [Lane(category, NO_FOLD) for category in categories]
        scales = lane_scales(
            problem, job.rows, lanes, None, LANES, _CONTRAST_SHARE * learner.contrast
        )
    solved, converged = descend(
        job.rows,
        costs,
        hinge=is_hinge,
        tolerance=learner.tol,
        max_epochs=learner.max_iter,
        seed=context.seed,
        check=context.check,
        scales=scales,
        tidy=False,
        start=(weights, alphas),
    )
    after = solved[:-1, :width]
    is_small = np.abs(after) < learner.drop
    if sparse.issparse(before):
        is_small |= (weights[:-1, :width] == 0) & (np.abs(after) < _FRESH_DROP * learner.drop)
    after[is_small] = 0
    stored = sparse.csr_array(after) if sparse.issparse(before) else after
    return _Solved(stored, solved[-1, :width], converged[:width])
