"""Multinomial naive Bayes."""

from typing import ClassVar

import attrs
import numpy as np
from scipy import sparse

from textmargin import DataError, option
from textmargin.protocols import Context, Problem, State
from textmargin_plugins.baselines.arrays import check_matrix, check_vector, check_width


@attrs.frozen
class NaiveBayes:
    """Multinomial naive Bayes on raw counts. A score is the log odds of the category."""

    alpha: float = option(1.0, "Added to every count; 1 is Laplace smoothing.", above=0)

    defaults: ClassVar = {"weighting": "tf:normalize=false"}

    def fit(self, problem: Problem, context: Context) -> "LogOdds":
        (scorer,) = context.map(_fit, problem, [self.alpha])
        return scorer

    def restore(self, state: State) -> "LogOdds":
        return LogOdds(**state)


def _fit(problem: Problem, alpha: float, _: Context) -> "LogOdds":
    vectors = problem.vectors.astype(np.float64)
    if vectors.data.min(initial=0) < 0:
        raise DataError("bayes needs counts, but some values are negative; choose another learner")
    inside = sparse.csr_array(vectors.T @ problem.targets.astype(np.float64))
    support = np.diff(problem.targets.indptr)
    smoothing = alpha * problem.n_features
    length = inside.sum(axis=0)
    weights = np.log1p(inside.data / alpha)
    per_term = np.zeros(problem.n_features)
    per_length = -np.log(smoothing + length)
    bias = np.log(support)
    exclusive = problem.single_label and problem.n_categories > 1
    if not exclusive:  # each category against the rest, not against each other
        total = vectors.sum(axis=0)
        outside = np.maximum(np.repeat(total, np.diff(inside.indptr)) - inside.data, 0)
        per_term = -np.log1p(total / alpha)
        weights -= np.log1p(outside / alpha) + np.repeat(per_term, np.diff(inside.indptr))
        per_length += np.log(smoothing + np.maximum(total.sum() - length, 0))
        bias -= np.log(problem.n_documents - support)
    matrix = sparse.csr_array((weights, inside.indices, inside.indptr), inside.shape)
    return LogOdds(matrix, per_term, per_length, bias, exclusive)


@attrs.frozen(eq=False)
class LogOdds:
    """A term's weight is `weights` + `per_term` + `per_length`, split so as to stay sparse."""

    weights: sparse.csr_array
    """Terms by categories, with an entry where training saw the two together."""
    per_term: np.ndarray
    per_length: np.ndarray
    bias: np.ndarray
    exclusive: bool

    def __attrs_post_init__(self) -> None:
        terms, categories = check_matrix("weights", self.weights)
        check_vector("per_term", self.per_term, terms)
        check_vector("per_length", self.per_length, categories)
        check_vector("bias", self.bias, categories)
        if self.exclusive and categories < 2:
            raise ValueError("one category has no others to compete with")

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        check_width(vectors, len(self.per_term))
        counts = vectors.astype(np.float64)
        scores = (counts @ self.weights).toarray() + self.bias
        scores += (counts @ self.per_term)[:, None] + counts.sum(axis=1)[:, None] * self.per_length
        return _against_the_rest(scores) if self.exclusive else scores

    def term_weights(self, category: int) -> np.ndarray:
        own = self.weights[:, [category]].toarray().ravel() + self.per_length[category]
        if self.exclusive:  # only the lead over the others counts
            others = self.weights.sum(axis=1) + self.per_length.sum() - own
            return own - others / (len(self.bias) - 1)
        return own + self.per_term

    def state(self) -> State:
        return attrs.asdict(self, recurse=False)


def _against_the_rest(log_joint: np.ndarray) -> np.ndarray:
    """Each category's log odds. The winner's are worked out apart, as 1 − p would round to 0."""
    best = np.arange(len(log_joint)), log_joint.argmax(axis=1)
    relative = log_joint - log_joint[best][:, None]
    relative[best] = -np.inf
    runner_up = relative.max(axis=1, keepdims=True)
    of_winner = -runner_up[:, 0] - np.log(np.exp(relative - runner_up).sum(axis=1))
    weights = np.exp(relative)
    odds = relative - np.log1p(weights.sum(axis=1, keepdims=True) - weights)
    odds[best] = of_winner
    return odds
