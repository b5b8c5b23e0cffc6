"""Components that learn scores, and turn scores into labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.problem import Problem
from textmargin.contracts.state import State
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import Shortlist
from textmargin.runtime.context import Context


class Scorer(Protocol):
    """A fitted learner."""

    def scores(self, vectors: sparse.csr_array, /) -> np.ndarray:
        """Documents by categories; positive means in. Several threads may call it at once."""

    def state(self) -> State: ...


@runtime_checkable
class TextScorer(Protocol):
    """A fitted learner whose kernel works on texts."""

    def text_scores(self, texts: Sequence[str], /) -> np.ndarray:
        """As `Scorer.scores`."""

    def state(self) -> State: ...


@runtime_checkable
class ShortlistScorer(Protocol):
    """A scorer that looks at only a few of very many categories for each document."""

    def shortlist(self, vectors: sparse.csr_array, /) -> Shortlist:
        """At least one category for each document, with the score that `scores` gives it."""

    def category_scores(self, vectors: sparse.csr_array, category: int, /) -> np.ndarray:
        """Each document's score for one category, listed or not. It is for explaining."""


@runtime_checkable
class DescribedScorer(Protocol):
    """A scorer with facts for `textmargin info`."""

    def details(self, terms: Sequence[str], /) -> Sequence[Mapping[str, Any]]:
        """The facts about each category, given each feature's name.

        A fact is a JSON value, a component, or an array of training rows, which is shown as ids.
        `info --show NAME` prints a list of strings in full, a line each.
        """


@runtime_checkable
class WeightedScorer(Protocol):
    """A scorer that can say how much each feature speaks for a category."""

    def term_weights(self, category: int, /) -> np.ndarray: ...


@runtime_checkable
class CitingScorer(Protocol):
    """A scorer that refers to training documents. The model keeps their ids and excerpts."""

    @property
    def training_rows(self) -> np.ndarray: ...


@runtime_checkable
class InfluenceScorer(CitingScorer, Protocol):
    """A scorer whose score is a sum over training documents."""

    def influences(self, vector: Any, category: int, /) -> np.ndarray:
        """What each of `training_rows` adds for one row of vectors, or a list of one text."""


@runtime_checkable
class DualScorer(Protocol):
    """A scorer that knows how hard each training document was to fit."""

    def alphas(self, n_documents: int, /) -> sparse.csr_array:
        """The dual weights, training documents by categories."""


@runtime_checkable
class CompressibleScorer(Protocol):
    """A scorer with a faster approximation."""

    def compress(self, ratio: float, context: Context, /) -> Scorer:
        """One that does about `ratio` times less work; itself if there is nothing to gain."""


@runtime_checkable
class PrunableScorer(Protocol):
    """A scorer that can give up features and precision, to make a smaller file."""

    def prune(
        self, usage: np.ndarray, feature_bytes: np.ndarray, size: float, /
    ) -> tuple[np.ndarray, Scorer]:
        """The features to keep, ascending, and a scorer on those alone, in about `size` bytes.

        `usage` is each feature's mean square in documents, roughly. `feature_bytes` is what each
        takes elsewhere in the file, which counts toward `size`; one that takes 0 must be kept.
        """


class Learner(Protocol):
    """Learns to score documents. It may have any of these attributes:

    - `defaults` maps `weighting` and `kernel` to the specs to use when the user names none. Only a
      learner that names a kernel there is given any.
    - `takes_text_kernels` is true if it can work on `Problem.texts`, and then gives a `TextScorer`.
    - `takes_weights` is true if it follows `Problem.weights`: 2 is as a repeated document.
    """

    def fit(self, problem: Problem, context: Context, /) -> Scorer | TextScorer: ...

    def restore(self, state: State, /) -> Scorer | TextScorer:
        """Raises ValueError for a state whose parts do not fit together."""


@runtime_checkable
class CrossValidatingLearner(Protocol):
    """A learner with a faster way to out-of-fold scores than fitting once for each fold."""

    def cross_scores(self, problem: Problem, folds: np.ndarray, context: Context, /) -> np.ndarray:
        """The scores of each document whose fold is not -1, by a model without that fold."""


@runtime_checkable
class ShortlistLearner(Protocol):
    """A learner whose scorers are `ShortlistScorer`s."""

    def cross_shortlists(
        self, problem: Problem, folds: np.ndarray, context: Context, /
    ) -> Shortlist:
        """For each document whose fold is not -1, by a model without that fold."""


@attrs.frozen(eq=False)
class Coefficients:
    """A linear model, whose scores are `vectors @ weights + biases`."""

    weights: np.ndarray | sparse.csr_array
    """Float32, features by categories."""
    biases: np.ndarray


@attrs.frozen(eq=False)
class Start:
    """What a linear model knows when it is given more documents."""

    coefficients: Coefficients
    is_new: np.ndarray
    """For each category, whether it has yet to learn the rehearsed rows."""
    n_rehearsed: int
    """So many of the problem's first rows stand for the documents that it has learnt already."""


@runtime_checkable
class UpdatingLearner(Protocol):
    """A learner of linear models that can go on from one, which is what `update` needs."""

    def coefficients(self, scorer: Any, /) -> Coefficients | None:
        """Those of one of its scorers; None if that cannot be updated."""

    def update(self, problem: Problem, start: Start, context: Context, /) -> Scorer:
        """Learn the rows that are not rehearsed. With none, the old categories score as before.

        A category may have no positive row, and the problem may have no rows at all.
        """


class Rule(Protocol):
    """A fitted decision."""

    def adjust(self, scores: np.ndarray, /) -> np.ndarray:
        """Scores moved so that the positive ones are the labels. Rows must not affect others."""

    def state(self) -> State: ...


@runtime_checkable
class ThresholdRule(Protocol):
    """A rule that only subtracts from scores, and so needs no score for every category."""

    @property
    def thresholds(self) -> np.ndarray | float:
        """One for each category, or one for all."""


@runtime_checkable
class MovableRule(Protocol):
    """A `ThresholdRule` with one for each category, which `update` can change."""

    def with_thresholds(self, thresholds: np.ndarray, /) -> Rule:
        """They may be for other categories than before."""


class Decision(Protocol):
    """Decides where each category begins.

    If its attribute `needs_scores` is true, training makes out-of-fold scores for it to learn from.
    """

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool, /) -> Rule:
        """From out-of-fold scores and the true labels; they have no rows if none were made."""

    def restore(self, state: State, /) -> Rule: ...


@runtime_checkable
class ShortlistDecision(Protocol):
    """A decision that can learn from shortlists. Another is given fewer documents, in full."""

    def fit_shortlists(
        self, scores: Shortlist, truth: sparse.csr_array, single_label: bool, /
    ) -> Rule:
        """As `Decision.fit`; `truth` also has the labels that are on no list."""


class Evaluator(Protocol):
    """Measures quality."""

    def measure(self, outcome: Outcome, /) -> Mapping[str, Any]:
        """Part of the report; the parts of all evaluators are merged key by key."""
