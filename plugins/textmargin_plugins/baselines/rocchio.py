"""Rocchio's method: a prototype vector for each category."""

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Context, Problem, State
from textmargin_plugins.baselines.arrays import (
    check_matrix,
    check_vector,
    check_width,
    unit_rows,
)


@attrs.frozen
class Rocchio:
    """The cosine with each category's prototype, less a threshold learnt in training."""

    beta: float = option(1.0, "How much of the mean negative vector to take away.", at_least=0)

    def fit(self, problem: Problem, context: Context) -> "Prototypes":
        categories = range(problem.n_categories)
        fitted = context.map(_fit_category, (problem, self.beta), categories, "training")
        prototypes, found = zip(*fitted, strict=True)
        thresholds = np.array(found)
        if problem.single_label:  # the nearest prototype must stay the best
            thresholds[:] = np.average(thresholds, weights=np.diff(problem.targets.indptr))
        return Prototypes(sparse.csr_array(sparse.vstack(prototypes).T), thresholds)

    def restore(self, state: State) -> "Prototypes":
        return Prototypes(**state)


def _fit_category(
    shared: tuple[Problem, float], category: int, _: Context
) -> tuple[sparse.csr_array, float]:
    problem, beta = shared
    vectors = problem.vectors
    rows = problem.positives(category)
    total = problem.cached("rocchio total", lambda: _column_sums(vectors))
    by_term = problem.cached("rocchio index", lambda: sparse.csr_array(unit_rows(vectors).T))
    positives = vectors[rows]
    inside = _column_sums(positives)
    against = beta * (total - inside) / (problem.n_documents - len(rows))
    prototype = unit_rows(sparse.csr_array(np.maximum(inside / len(rows) - against, 0)[None]))
    cosines = (prototype @ by_term).toarray().ravel()
    if len(rows) > 1:
        cosines[rows] = _left_out_cosines(positives, inside, against)
    return prototype, _best_f1_threshold(cosines, rows)


def _column_sums(vectors: sparse.csr_array) -> np.ndarray:
    return np.bincount(vectors.indices, vectors.data, vectors.shape[1])


def _left_out_cosines(
    positives: sparse.csr_array, inside: np.ndarray, against: np.ndarray
) -> np.ndarray:
    """Each positive's cosine with the prototype of the others.

    A document is too close to a prototype that it is part of, which would set the threshold of a
    small category out of any new document's reach.
    """
    size = positives.shape[0]
    row_of = np.repeat(np.arange(size), np.diff(positives.indptr))
    shared = inside / (size - 1) - against
    with_own = np.maximum(shared[positives.indices], 0)
    without = np.maximum(shared[positives.indices] - positives.data / (size - 1), 0)
    change = np.bincount(row_of, without**2 - with_own**2, size)
    lengths = np.sqrt(np.maximum(np.square(np.maximum(shared, 0)).sum() + change, 1e-24))
    return np.bincount(row_of, unit_rows(positives).data * without, size) / lengths


def _best_f1_threshold(cosines: np.ndarray, positives: np.ndarray) -> float:
    # Never below 0, where a text with no known term would be in the category.
    levels = np.unique(cosines[positives][cosines[positives] > 0])
    if not len(levels):
        return float(cosines.max(initial=0))
    ascending = np.sort(cosines)
    below = np.searchsorted(ascending, levels)
    hits = len(positives) - np.searchsorted(np.sort(cosines[positives]), levels)
    best = np.argmax(hits / (len(cosines) - below + len(positives)))
    next_lower = max(ascending[below[best] - 1], 0) if below[best] else 0
    return float(levels[best] + next_lower) / 2


@attrs.frozen(eq=False)
class Prototypes:
    prototypes: sparse.csr_array
    """Terms by categories, each column of unit length."""
    thresholds: np.ndarray

    def __attrs_post_init__(self) -> None:
        check_vector("thresholds", self.thresholds, check_matrix("prototypes", self.prototypes)[1])

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        check_width(vectors, self.prototypes.shape[0])
        return (unit_rows(vectors) @ self.prototypes).toarray() - self.thresholds

    def term_weights(self, category: int) -> np.ndarray:
        return self.prototypes[:, [category]].toarray().ravel()

    def details(self, terms: object) -> list[dict[str, float]]:
        return [{"threshold": threshold} for threshold in self.thresholds.tolist()]

    def state(self) -> State:
        return attrs.asdict(self, recurse=False)
