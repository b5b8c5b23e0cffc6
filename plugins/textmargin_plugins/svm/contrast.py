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
from textmargin_plugins.svm.lanes import (
    LANES,
    add,
    aligned_zeros,
    broadcast,
    div,
    load,
    maximum,
    minimum,
    mul,
    store,
    sub,
)
from textmargin_plugins.svm.shared import Lane

# Documents added to each count, so that r is near 1 for a term that is too rare to judge.
_PRIOR = 2.0


def documents_with(vectors: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """For each term, the sum of `counts` over the documents that have it."""
    arrays = (vectors.data != 0).astype(np.float32), vectors.indices, vectors.indptr
    return np.asarray(sparse.csr_array(arrays, vectors.shape).T @ counts.astype(np.float32))


def negative_entries(vectors: sparse.csr_array) -> np.ndarray:
    """How many negative values each column has."""
    return np.bincount(vectors.indices[vectors.data < 0], minlength=vectors.shape[1])


def term_scales(
    inside: np.ndarray,
    totals: np.ndarray,
    shares: np.ndarray,
    negatives: np.ndarray,
    contrast: float,
) -> np.ndarray:
    """The scale s for each term and lane.

    `inside` counts the documents with each term in the lane's category, and `totals` in all.
    `shares` has the part of all documents that each lane's category has. A column with negative
    values, such as an embedding's, is no term, and keeps a scale of 1. It writes over `inside`.
    """
    to_ratios = _to_ratios_in_lanes if len(shares) == LANES else _to_odds_ratios
    to_ratios(inside, totals, shares.astype(np.float32))
    _to_scales(inside.reshape(-1).view(np.int32), np.float32(contrast))
    inside[negatives > 0] = 1
    return inside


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
    held_out = dict.fromkeys(lane.fold for lane in lanes)
    counts = {fold: everyone * (1.0 if folds is None else folds != fold) for fold in held_out}
    inside = aligned_zeros(problem.n_features, width)
    shares = np.zeros(width)
    for place, lane in enumerate(lanes):
        rows = problem.positives(lane.category)
        in_lane = counts[lane.fold]
        _count_terms(*vectors.arrays, rows.astype(np.uint64), in_lane, place, inside)
        shares[place] = in_lane[rows].sum() / (in_lane.sum() or 1)
    by_fold = {fold: _totals(problem, own) for fold, own in counts.items()}
    totals = np.column_stack(list(by_fold.values()))
    if len(by_fold) > 1:
        places = [list(by_fold).index(lane.fold) for lane in lanes]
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
        count = np.float32(counts[row])
        if count > 0:
            for at in range(starts[row], starts[row + 1]):
                out[columns[at], lane] += count * np.float32(values[at] != 0)


def _to_odds_ratios(inside: np.ndarray, totals: np.ndarray, shares: np.ndarray) -> None:
    """Replace `inside` by each odds ratio or its inverse, whichever is greater.

    `totals` may have one column for all the lanes.
    """
    expected = totals * shares
    above = (inside + _PRIOR) * (totals - expected + _PRIOR)
    below = (expected + _PRIOR) * (np.maximum(totals - inside, 0) + _PRIOR)
    inside[:] = np.maximum(above, below) / np.minimum(above, below)


@compiled
def _to_ratios_in_lanes(inside: np.ndarray, totals: np.ndarray, shares: np.ndarray) -> None:
    """As `_to_odds_ratios`, in vector registers. The arrays are float32, in C order."""
    prior = broadcast(_PRIOR)
    zero = broadcast(0)
    share = load(shares, 0)
    for term in range(len(inside)):
        total = load(totals, term) if totals.shape[1] > 1 else broadcast(totals[term, 0])
        found = load(inside, term)
        expected = mul(total, share)
        above = mul(add(found, prior), add(sub(total, expected), prior))
        below = mul(add(expected, prior), add(maximum(sub(total, found), zero), prior))
        store(inside, term, div(maximum(above, below), minimum(above, below)))


@compiled
def _to_scales(bits: np.ndarray, contrast: np.float32) -> None:
    """1 − c + c ln r for each float32 r, in place. NumPy's logarithm takes five times as long.

    With r = 2ᵉ(1 + m), ln r = e ln 2 + 2 artanh(m / (2 + m)), whose series is cut at 10⁻⁶.
    """
    real = np.float32
    for at in range(len(bits)):
        exponent = real(np.int32(bits[at] >> 23)) - real(127)
        mantissa = real(np.int32(bits[at] & 0x7FFFFF)) * real(2.0**-23)
        z = mantissa / (real(2) + mantissa)
        series = real(2 / 9)
        for coefficient in (2 / 7, 2 / 5, 2 / 3, 2.0):
            series = series * z * z + real(coefficient)
        logarithm = exponent * real(0.6931471805599453) + series * z
        bits[at] = real(real(1) - contrast + contrast * logarithm).view(np.int32)
