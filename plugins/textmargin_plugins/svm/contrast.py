"""Naive Bayes term weights for linear SVMs (after Wang and Manning 2012).

For each category, a term gets the scale s = 1 − c + c |ln r|, where c is the learner's `contrast`
and r is the term's smoothed odds ratio. The SVM's penalty becomes ½ Σ w²/s, so that weight is cheap
on the terms that tell the category's documents from the others. The model is still plain weights.
"""

import hashlib

import numpy as np
from scipy import sparse

from textmargin.compiling import compiled
from textmargin.protocols import Problem
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.lanes import aligned_zeros
from textmargin_plugins.svm.shared import Lane

# Documents added to each count, so that r is near 1 for a term that is too rare to judge.
_PRIOR = 2.0


def documents_with(vectors: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """For each term, the sum of `counts` over the documents that have it."""
    arrays = (vectors.data != 0).astype(np.float32), vectors.indices, vectors.indptr
    return np.asarray(sparse.csr_array(arrays, vectors.shape).T @ counts.astype(np.float32))


def negative_entries(vectors: sparse.csr_array) -> np.ndarray:
    """How many each column has."""
    return np.bincount(vectors.indices[vectors.data < 0], minlength=vectors.shape[1])


def term_scales(
    inside: np.ndarray,
    totals: np.ndarray,
    shares: np.ndarray,
    negatives: np.ndarray,
    contrast: float,
) -> np.ndarray:
    """Terms by lanes, from the documents with each term: in the lane's category, and in all.

    `shares` has the part of all documents that each lane's category has. A column with negative
    values, such as an embedding's, is no term, and keeps a scale of 1. It writes over `inside`.
    """
    _to_odds_ratios(inside, totals, shares.astype(np.float32))
    scales = np.log(inside, out=inside)
    scales *= contrast
    scales += 1 - contrast
    scales[negatives > 0] = 1
    return scales


def lane_scales(
    problem: Problem,
    vectors: Rows,
    lanes: list[Lane],
    folds: np.ndarray | None,
    width: int,
    contrast: float,
) -> np.ndarray:
    """`term_scales` for vectors that are all at hand. No lane counts the fold that it holds out."""
    everyone = np.ones(problem.n_documents) if problem.weights is None else problem.weights
    held_out = dict.fromkeys(fold for _, fold in lanes)
    counts = {fold: everyone * (1.0 if folds is None else folds != fold) for fold in held_out}
    inside, shares = aligned_zeros(problem.n_features, width), np.zeros(width)
    for lane, (category, fold) in enumerate(lanes):
        rows = problem.positives(category)
        _count_terms(*vectors.arrays, rows.astype(np.uint64), counts[fold], lane, inside)
        shares[lane] = counts[fold][rows].sum() / (counts[fold].sum() or 1)
    by_fold = {fold: _totals(problem, own) for fold, own in counts.items()}
    totals = np.column_stack(list(by_fold.values()))
    if len(by_fold) > 1:
        places = [list(by_fold).index(fold) for _, fold in lanes]
        totals = totals.take(places + [0] * (width - len(lanes)), axis=1)
    negatives = problem.cached("negative entries", lambda: negative_entries(vectors.matrix))
    return term_scales(inside, totals, shares, negatives, contrast)


def _totals(problem: Problem, counts: np.ndarray) -> np.ndarray:
    key = f"documents with each term {hashlib.sha256(counts.tobytes()).hexdigest()}"
    return problem.cached(key, lambda: documents_with(problem.vectors, counts))


@compiled
def _count_terms(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    lane: int,
    out: np.ndarray,
) -> None:
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            out[columns[at], lane] += counts[row] * (values[at] != 0)


@compiled
def _to_odds_ratios(inside: np.ndarray, totals: np.ndarray, shares: np.ndarray) -> None:
    """Each ratio or its inverse, whichever is greater. `totals` may have one column for all."""
    prior, line = np.float32(_PRIOR), np.empty(len(shares), np.float32)
    for term in range(len(inside)):
        for lane in range(len(shares)):
            line[lane] = totals[term, lane] if totals.shape[1] > 1 else totals[term, 0]
        for lane in range(len(shares)):
            found, total = inside[term, lane], line[lane]
            expected = total * shares[lane]
            above = (found + prior) * (total - expected + prior)
            below = (expected + prior) * (max(total - found, np.float32(0)) + prior)
            inside[term, lane] = max(above, below) / min(above, below)
