"""Giving rare categories their chance, where each document has one label.

A learner that sees few examples of a category scores it low everywhere, so it may rank that
category's documents well and still never choose it. The cure is to subtract t × log(prior) from
each category's score, with one strength t for all. It is known as logit adjustment.
"""

import warnings
from typing import ClassVar

import attrs
import numpy as np
from scipy import sparse

from textmargin import TextmarginWarning, option
from textmargin.protocols import Shortlist, State
from textmargin_plugins.decisions.tuned import Thresholds

# No category is rare unless another is this many times as large.
_LEAST_IMBALANCE = 3
_STRENGTHS_TRIED = 61
# Only a document's best few categories are likely to take over from its best.
_PLACES = 5
# The goal is jagged in the strength and its peaks are luck, so it is smoothed with these weights.
_BLUR = np.array([1, 2, 3, 2, 1]) / 9
# A strength is chosen for the goal only if it raises accuracy plus macro-F1 by this much.
_LEAST_GAIN = 0.005


@attrs.frozen
class Balanced:
    """With one label each, raises the scores of rare categories, at a small cost in accuracy.

    They rise until they are given as often as they are true, and further if that helps accuracy
    plus macro-F1.
    """

    needs_scores: ClassVar[bool] = True

    loss: float = option(
        0.003, "The most accuracy to give up for that, as a fraction of 1.", at_least=0, at_most=1
    )

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> Thresholds:
        return self.fit_shortlists(Shortlist.whole(scores), sparse.csr_array(truth), single_label)

    def fit_shortlists(
        self, lists: Shortlist, labels: sparse.csr_array, single_label: bool
    ) -> Thresholds:
        support = labels.sum(axis=0)
        unchanged = Thresholds(np.zeros(len(support), np.float32))
        if not single_label:
            warnings.warn(
                "the decision 'balanced' has no effect, since documents do not have exactly one "
                "label; use 'tuned'",
                TextmarginWarning,
                stacklevel=2,
            )
            return unchanged
        is_seen = support > 0
        if not is_seen.any() or support.max() < _LEAST_IMBALANCE * support[is_seen].min():
            return unchanged
        # A category that these documents lack gets no help, as nothing shows what it would do.
        log_priors = np.log(np.where(is_seen, support, support.max()))
        # They are centred, so that of two categories only the chosen one has a positive score.
        log_priors -= log_priors[is_seen].mean()
        strength = self._strength(lists.best(_PLACES), labels, log_priors)
        return Thresholds((strength * log_priors).astype(np.float32))

    def restore(self, state: State) -> Thresholds:
        return Thresholds(**state)

    def _strength(self, best: Shortlist, labels: sparse.csr_array, log_priors: np.ndarray) -> float:
        # At the strongest, the rarest category makes up the usual lead of a document's best.
        lead = float(np.mean(best.scores[:, 0] - best.scores[:, -1]))
        strengths = np.linspace(0, lead / np.ptp(log_priors), _STRENGTHS_TRIED)
        given, hits = _given_and_right(best, labels, log_priors, strengths)
        support = labels.sum(axis=0)
        is_seen = support > 0
        accuracy = hits.sum(axis=1) / len(best)
        is_affordable = accuracy >= accuracy[0] - self.loss

        goal = accuracy + np.mean(2 * hits[:, is_seen] / (given + support)[:, is_seen], axis=1)
        blurred = np.convolve(np.pad(goal, len(_BLUR) // 2, "edge"), _BLUR, "valid")
        by_goal = np.where(is_affordable, blurred, -np.inf).argmax()
        if goal[by_goal] < goal[0] + _LEAST_GAIN:
            by_goal = np.intp(0)

        # A handful of documents says little of F1, but how often a label is given is well known.
        is_rare = is_seen & (_LEAST_IMBALANCE * support <= support.max())
        rare_given = given[:, is_rare].sum(axis=1)
        is_modest = is_affordable & (rare_given <= support[is_rare].sum())
        # The weakest of equals, since a mass of documents may lie just beyond the last of them.
        by_count = np.where(is_modest, rare_given, -1).argmax()
        return float(strengths[max(by_goal, by_count)])


def _given_and_right(
    best: Shortlist, labels: sparse.csr_array, log_priors: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Strengths by categories: how often each is given, and how often rightly."""
    width = best.n_categories
    is_true = best.gather(labels)
    # An empty place has the lowest score of its row, and with this slope it stays the lowest.
    slopes = np.where(best.columns >= 0, log_priors[best.columns], log_priors.max())
    # An answer that holds at both ends holds between them, which spares most of the work.
    moves = (best.scores - strengths[-1] * slopes).argmax(axis=1) > 0
    fixed_given = np.bincount(best.columns[~moves, 0].clip(0), minlength=width)
    fixed_hits = np.bincount(best.columns[~moves & is_true[:, 0], 0], minlength=width)
    rows = np.flatnonzero(moves)
    scores = best.scores[rows]
    slopes = slopes[rows]
    given = []
    hits = []
    for strength in strengths:
        places = (scores - strength * slopes).argmax(axis=1)
        columns = best.columns[rows, places]
        given.append(fixed_given + np.bincount(columns, minlength=width))
        hits.append(fixed_hits + np.bincount(columns, is_true[rows, places], width))
    return np.array(given), np.array(hits)
