"""Self-training, with each round's guesses smoothed over the nearest neighbours.

Similar texts tend to share a category, so averaging a text's scores with its neighbours' cancels
much of the noise of a model that has seen few labels. The surest guesses then train the next model.
A transductive SVM does as well on even categories, but loses three or four points on uneven ones.
"""

import math
from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin import option
from textmargin.protocols import Context, PartlyLabelled, Problem
from textmargin_plugins.labellers.graph import neighbour_graph

_SMOOTHING_HOPS = 2
# In each hop, a text keeps this share of its own scores and takes the rest from its neighbours.
_OWN_SHARE = 0.25
# The share of the first model in later rounds, which keeps its mistakes from feeding on themselves.
_FIRST_SHARE = 0.25
# The softmax's slope, for each standard deviation of the scores.
_SHARPNESS = 2.0
_BALANCING_ROUNDS = 20
_MAX_BALANCING_STRENGTH = 0.97
# Where the guessed shares of the categories vary by this much, the texts really are that uneven.
_UNEVENNESS_LIMIT = 0.75
# The part of that variance that a model causes by itself, with one document in each category.
_MODEL_VARIANCE = 0.3


@attrs.frozen
class Neighbours:
    """Self-training on the surest guesses, each averaged with those for the most similar texts."""

    k: int = option(10, "Neighbours for each text; 0 gives plain self-training.", at_least=0)
    rounds: int = option(2, "How many times labels are guessed.", at_least=1)
    share: float = option(0.9, "How many of the texts get a label.", above=0, at_most=1)

    def label(self, data: PartlyLabelled, context: Context) -> tuple[np.ndarray, sparse.csr_array]:
        known = data.labelled
        vectors = data.unlabelled
        graph = data.cached(f"{self.k} neighbours", lambda: neighbour_graph(data, self.k, context))
        first = np.asarray(data.fit(known).scores(vectors))
        scores = first
        guess = _one_label_each if known.single_label else _any_labels
        for rounds_left in reversed(range(self.rounds)):
            guesses = guess(known, graph, scores, first, self.share ** (rounds_left + 1))
            if guesses.is_final or not rounds_left:
                break
            scorer = data.fit(_joined(known, vectors[guesses.rows], guesses.labels))
            scores = np.asarray(scorer.scores(vectors))
        return guesses.rows, guesses.labels


class _Guesses(NamedTuple):
    rows: np.ndarray
    labels: sparse.csr_array
    is_final: bool
    """Whether another round would do harm."""


def _one_label_each(
    known: Problem, graph: sparse.csr_array, scores: np.ndarray, first: np.ndarray, share: float
) -> _Guesses:
    expected = np.diff(known.targets.indptr) + 2.0
    expected /= expected.sum()
    # A weak model favours some categories, which balancing undoes; but not a real imbalance.
    found = np.bincount(first.argmax(axis=1), minlength=len(expected)) / len(first)
    variance = np.sum((found - expected) ** 2 / expected)
    unevenness = math.sqrt(max(variance - _MODEL_VARIANCE * len(expected) / known.n_documents, 0))
    strength = float(np.clip(1 - unevenness / _UNEVENNESS_LIMIT, 0, _MAX_BALANCING_STRENGTH))
    chances = _mixed(_smoothed(graph, _softmax(scores)), _softmax(first))
    chances = _balanced(chances, expected, strength)
    labels = chances.argmax(axis=1)
    top = np.partition(chances, -2, axis=1)
    # Each category keeps its own surest, or the easy categories would take all the places.
    order = np.lexsort((top[:, -2] - top[:, -1], labels))
    rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    rows = np.sort(order[rank < share * np.bincount(labels)[labels[order]]])
    marks = np.ones(len(rows), bool), labels[rows], np.arange(len(rows) + 1)
    # Among uneven categories, each further round lets the rare ones take from the common.
    return _Guesses(
        rows, sparse.csr_array(marks, (len(rows), len(expected))), is_final=strength == 0
    )


def _any_labels(
    known: Problem, graph: sparse.csr_array, scores: np.ndarray, first: np.ndarray, share: float
) -> _Guesses:
    """As in a transductive SVM, each category gets the share that it has among the labelled."""
    scores = _mixed(_smoothed(graph, scores), first)
    counts = np.rint(np.diff(known.targets.indptr) / known.n_documents * len(scores)).astype(int)
    ranked = np.sort(scores, axis=0)
    below = np.clip(len(scores) - counts - 1, 0, None)
    margins = scores - ranked[below, np.arange(scores.shape[1])]
    labels = margins > 0
    if np.bincount(known.targets.indices, minlength=known.n_documents).all():
        labels[np.arange(len(scores)), scores.argmax(axis=1)] = True
    firmness = np.abs(margins.max(axis=1))
    rows = np.sort(np.argsort(-firmness, kind="stable")[: math.ceil(share * len(scores))])
    return _Guesses(rows, sparse.csr_array(labels[rows]), is_final=False)


def _smoothed(graph: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    for _ in range(_SMOOTHING_HOPS):
        values = _OWN_SHARE * values + (1 - _OWN_SHARE) * (graph @ values)
    return values


def _mixed(latest: np.ndarray, first: np.ndarray) -> np.ndarray:
    return (1 - _FIRST_SHARE) * latest + _FIRST_SHARE * first


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Scores as chances, at a temperature that suits any learner's scale."""
    slope = np.float32(_SHARPNESS / (scores.std(axis=1).mean() or 1.0))
    weights = np.exp(slope * (scores - scores.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def _balanced(chances: np.ndarray, expected: np.ndarray, strength: float) -> np.ndarray:
    """The chances, moved toward the categories' expected shares by a damped Sinkhorn scaling."""
    chances = chances.astype(np.float64)
    factors = np.ones(len(expected))
    for _ in range(_BALANCING_ROUNDS):
        shares = factors * ((1 / (chances @ factors)) @ chances) / len(chances)
        factors = (factors * expected / np.maximum(shares, 1e-9)) ** strength
    return chances * factors / (chances @ factors)[:, None]


def _joined(known: Problem, vectors: sparse.csr_array, labels: sparse.csr_array) -> Problem:
    return Problem(
        sparse.vstack([known.vectors, vectors], format="csr"),
        sparse.vstack([known.targets, labels]),
        known.kernels,
        known.single_label,
        None if known.weights is None else np.append(known.weights, np.ones(labels.shape[0])),
    )
