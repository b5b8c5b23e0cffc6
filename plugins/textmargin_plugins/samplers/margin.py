"""The `margin` sampler."""

import itertools

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Choices, Context
from textmargin_plugins.samplers.batch import MAX_SIMILARITY_HELP, Picks
from textmargin_plugins.samplers.diverse import MAX_COMPARED, Diverse, representatives

# A category is rare with fewer labelled documents than this share of the mean.
_RARE_SHARE = 0.5


@attrs.frozen
class Margin:
    """Documents that the model is unsure of, and that stand for many other such documents.

    Part of each batch goes to likely members of rare categories. With no model it is `diverse`.
    """

    among: int = option(30, "Pick among this many times as many of the least sure.", at_least=1)
    rare: float = option(0.1, "The share for rare categories.", at_least=0, at_most=1)
    max_similarity: float = option(0.8, MAX_SIMILARITY_HELP, above=0, at_most=1)

    def pick(self, choices: Choices, n: int, context: Context) -> np.ndarray:
        if choices.scores is None or choices.support is None:
            return Diverse(self.max_similarity).pick(choices, n, context)
        scores = choices.scores
        picks = Picks(choices.vectors, self.max_similarity)
        shuffled = np.random.default_rng(context.seed).permutation(len(scores))
        by_gap = shuffled[np.argsort(_gaps(scores, choices.single_label)[shuffled], kind="stable")]
        rare = round(self.rare * n)
        doubtful = by_gap[: min(self.among * n, MAX_COMPARED)]
        # The least sure alone would be many texts about the same few confusions.
        doubts = np.linspace(1, 0, len(doubtful) + 1)[:-1]
        typical = representatives(choices.vectors, doubtful, doubts, choices.labelled[:0])
        order = iter(by_gap) if self.among == 1 else typical
        picks.take(order, n - rare)
        picks.take(_likely_rare(scores, choices.support, rare), min(rare, n - len(picks.rows)))
        picks.take(order, n - len(picks.rows))
        return picks.filled(by_gap, n)


def _gaps(scores: np.ndarray, single_label: bool) -> np.ndarray:
    """How far each document is from getting other labels."""
    if not single_label:
        return np.abs(scores).min(axis=1)
    top = np.partition(scores, -2, axis=1)
    return top[:, -1] - top[:, -2]


def _likely_rare(scores: np.ndarray, support: np.ndarray, count: int) -> list[int]:
    """Each rare category's highest-scoring documents, the categories taking turns."""
    rarest = np.argsort(support, kind="stable")[:count]
    rare = rarest[support[rarest] < _RARE_SHARE * support.mean()]
    best = (np.argsort(-scores[:, column], kind="stable")[: 4 * count].tolist() for column in rare)
    return list(itertools.chain(*zip(*best, strict=True)))
