"""The `margin` sampler."""

import itertools

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Choices, Context
from textmargin_plugins.samplers.batch import MAX_SIMILARITY_HELP, Batch
from textmargin_plugins.samplers.diverse import Diverse, representatives

# A category is rare with fewer labelled documents than this share of the mean.
_RARE = 0.5


@attrs.frozen
class Margin:
    """The documents that the model is least sure of. While there is no model, as `diverse`.

    Part of each batch goes to likely members of rare categories, and part to texts unlike any
    that are labelled, among which new categories turn up.
    """

    rare: float = option(0.15, "The share for rare categories.", at_least=0, at_most=0.5)
    explore: float = option(0.15, "The share for unfamiliar texts.", at_least=0, at_most=0.5)
    max_similarity: float = option(0.8, MAX_SIMILARITY_HELP, above=0, at_most=1)

    def pick(self, choices: Choices, n: int, context: Context) -> np.ndarray:
        if choices.scores is None or choices.support is None:
            return Diverse(self.max_similarity).pick(choices, n, context)
        scores, batch = choices.scores, Batch(choices.vectors, self.max_similarity)
        shuffled = np.random.default_rng(context.seed).permutation(len(scores))
        by_gap = shuffled[np.argsort(_gaps(scores, choices.single_label)[shuffled], kind="stable")]
        rare, unfamiliar = round(self.rare * n), round(self.explore * n)
        batch.take(by_gap, n - rare - unfamiliar)
        batch.take(_likely_rare(scores, choices.support, rare), min(rare, n - len(batch.rows)))
        batch.take(representatives(choices, shuffled), min(unfamiliar, n - len(batch.rows)))
        return batch.filled(by_gap, n)


def _gaps(scores: np.ndarray, single_label: bool) -> np.ndarray:
    """How far each document is from getting other labels."""
    if not single_label:
        return np.abs(scores).min(axis=1)
    top = np.partition(scores, -2, axis=1)
    return top[:, -1] - top[:, -2]


def _likely_rare(scores: np.ndarray, support: np.ndarray, count: int) -> list[int]:
    """Each rare category's highest-scoring documents, the categories taking turns."""
    rarest = np.argsort(support, kind="stable")[:count]
    rare = rarest[support[rarest] < _RARE * support.mean()]
    best = (np.argsort(-scores[:, column], kind="stable")[: 4 * count].tolist() for column in rare)
    return list(itertools.chain(*zip(*best, strict=True)))
