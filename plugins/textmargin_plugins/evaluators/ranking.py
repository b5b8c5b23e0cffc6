"""Measures of how the scores order the documents, whatever the threshold.

Ties are interpolated by PRR (Raghavan, Bollmann and Jung). To find N positives, the last s of them
in a tied group of r positives and i negatives with j negatives above it, one expects to read
N + j + s·i/(r + 1) documents. Precision is N over that.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Outcome

_PROPORTIONAL_HELP = (
    "For the micro-average, give each category its best documents in proportion to its share in "
    "training. It suits scores that do not compare across categories."
)


@attrs.frozen
class Breakeven:
    """The value at which precision equals recall as the threshold falls."""

    proportional: bool = option(False, _PROPORTIONAL_HELP)

    def measure(self, outcome: Outcome) -> dict[str, Any]:
        ranked = _Rankings.of(outcome)
        values = [breakeven(ranked.category(column)) for column in range(len(ranked.support))]
        pairs = zip(outcome.categories, values, strict=True)
        return {
            "micro": {"breakeven": breakeven(ranked.merged(self.proportional))},
            "macro": {"breakeven": sum(values) / max(int((ranked.support > 0).sum()), 1)},
            "categories": {name: {"breakeven": value} for name, value in pairs},
        }


@attrs.frozen
class Curves:
    """Precision at even steps of recall, for each category and micro-averaged."""

    points: int = option(20, "The steps of recall.", at_least=1, at_most=10_000)
    proportional: bool = option(False, _PROPORTIONAL_HELP)

    def measure(self, outcome: Outcome) -> dict[str, Any]:
        ranked = _Rankings.of(outcome)
        recall = np.arange(1, self.points + 1) / self.points
        return {
            "curves": {
                "recall": recall,
                "micro": precision_at(recall, ranked.merged(self.proportional)),
                "categories": {
                    name: precision_at(recall, ranked.category(column))
                    for column, name in enumerate(outcome.categories)
                    if ranked.support[column]
                },
            }
        }


class Ranking(NamedTuple):
    """Some scored documents, in any order."""

    scores: np.ndarray
    truth: np.ndarray
    """Whether each is a positive."""
    positives: int
    """How many there are, including those that have no score here."""


@attrs.frozen(eq=False)
class _Rankings:
    """The scored documents of each category in turn.

    A label is never found if training never saw it, or if it is not on its document's shortlist.
    """

    scores: np.ndarray
    truth: np.ndarray
    starts: np.ndarray
    support: np.ndarray
    training_support: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome) -> "_Rankings":
        lists = outcome.shortlist
        seen = outcome.training_support > 0
        is_true = lists.gather(outcome.true_labels)
        if lists.is_whole:
            kept = slice(None) if seen.all() else seen
            scores = _transposed(lists.scores)[kept].ravel()
            truth = _transposed(is_true)[kept].ravel()
            sizes = seen * len(lists)
        else:
            used = (lists.columns >= 0) & seen[lists.columns]
            columns = lists.columns[used]
            order = np.argsort(columns, kind="stable")
            scores = lists.scores[used][order]
            truth = is_true[used][order]
            sizes = np.bincount(columns, minlength=len(seen))
        starts = np.append(0, np.cumsum(sizes))
        support = outcome.true_labels.sum(axis=0)
        return cls(scores, truth, starts, support, outcome.training_support)

    def category(self, column: int) -> Ranking:
        own = slice(self.starts[column], self.starts[column + 1])
        return Ranking(self.scores[own], self.truth[own], self.support[column])

    def merged(self, proportional: bool) -> Ranking:
        scores = self.scores
        if proportional:
            pairs = zip(np.split(scores, self.starts[1:-1]), self.training_support, strict=True)
            scores = np.concatenate([-_ranks(own) / max(support, 1) for own, support in pairs])
        return Ranking(scores, self.truth, int(self.support.sum()))


def _transposed(matrix: np.ndarray) -> np.ndarray:
    """A transposed copy. It is made in strips, which stay in the processor's cache."""
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    for start in range(0, len(matrix), 256):
        result[:, start : start + 256] = matrix[start : start + 256].T
    return result


def _ranks(scores: np.ndarray) -> np.ndarray:
    """Ranks, from 1 for the highest score.

    Tied documents share their mean rank, so that their order cannot count.
    """
    _, group, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def breakeven(ranking: Ranking) -> float:
    """The precision at the point where it equals the recall.

    Precision equals recall when as many documents have been read as there are positives, so only
    the tied group at that depth matters, and nothing needs sorting.
    """
    scores = ranking.scores
    truth = ranking.truth
    positives = ranking.positives
    if not 0 < positives <= len(scores):
        return np.count_nonzero(truth) / positives if positives else 0.0
    level = np.partition(scores, -positives)[-positives]
    of_positives = scores[truth]
    found = np.count_nonzero(of_positives > level)
    relevant = np.count_nonzero(of_positives == level)
    read = np.count_nonzero(scores > level)
    tied = np.count_nonzero(scores == level)
    reads_per_find = 1 + (tied - relevant) / (relevant + 1)
    return float((found + min((positives - read) / reads_per_find, relevant)) / positives)


def precision_at(recall: np.ndarray, ranking: Ranking) -> np.ndarray:
    """The precision at each recall, or 0 at one that the ranking never reaches."""
    scores = ranking.scores
    truth = ranking.truth
    levels, relevant = np.unique(-scores[truth], return_counts=True)
    if not len(levels):
        return np.zeros(len(recall))
    negatives = np.sort(-scores[~truth & (scores >= -levels[-1])])
    above = np.searchsorted(negatives, levels, "left")
    through = np.searchsorted(negatives, levels, "right")
    found = np.cumsum(relevant)
    wanted = np.round(recall * ranking.positives, 9)
    group = np.minimum(np.searchsorted(found, wanted), len(found) - 1)
    from_group = wanted - (found - relevant)[group]
    wasted = above[group] + from_group * ((through - above) / (relevant + 1))[group]
    return np.where(wanted <= found[-1], wanted / (wanted + wasted), 0.0)
