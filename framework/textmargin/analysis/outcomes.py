"""Putting a model's answers beside the true ones, in little memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import KEPT, Shortlist, is_too_wide
from textmargin.model.answers import Predictions
from textmargin.model.model import Model


def lean_batches(model: Model, corpus: Corpus, jobs: int | None) -> Iterator[Predictions]:
    """The model's batches, with only each document's best scores if all would be too many."""
    too_wide = is_too_wide(len(corpus), len(model.categories))
    for batch in model.batches(corpus, jobs):
        cuts = too_wide and batch.shortlist.is_whole
        yield attrs.evolve(batch, scores=batch.shortlist.best(KEPT)) if cuts else batch


def answer(
    model: Model,
    corpus: Corpus,
    categories: Sequence[str],
    with_confidence: bool,
    jobs: int | None,
    with_scope: bool = False,
    total: int | None = None,
) -> tuple[Outcome, int]:
    """The outcome over `categories`, which include the model's; and how many texts are unknown.

    `total` counts the documents of all the outcomes that this one will be pooled with.
    """
    column_of = {name: column for column, name in enumerate(categories)}
    own, width = np.array([column_of[name] for name in model.categories]), len(categories)
    policy, unknown = model.pipeline.policy, 0
    abstains = policy is not None and policy.precision is not None
    too_wide = is_too_wide(total or len(corpus), width)
    lists, given, guesses, confidence, in_scope = [], [], [], [], []
    for batch in model.batches(corpus, jobs):
        scores = batch.shortlist
        given.append(scores.scatter(batch.listed_chosen))
        guesses += [scores.scatter(batch.listed_guesses)] if abstains else []
        confidence += [batch.confidence] if with_confidence else []
        in_scope += [batch.in_scope] if with_scope else []
        lists.append(scores.best(KEPT) if too_wide and scores.is_whole else scores)
        unknown += int(np.count_nonzero(~batch.known))
    support = np.zeros(width, np.int64)
    support[own] = model.pipeline.facts.support

    def moved(parts: list[sparse.csr_array]) -> sparse.csr_array:
        marks = sparse.vstack(parts, format="csr")
        return sparse.csr_array((marks.data, own[marks.indices], marks.indptr), shape)

    shape = len(corpus), width
    outcome = Outcome(
        categories,
        corpus.targets(categories),
        moved(given),
        _widened(Shortlist.stacked(lists), own, support),
        support,
        model.pipeline.facts.documents,
        np.concatenate(confidence) if with_confidence else None,
        moved(guesses).sorted_indices() if abstains else None,
        np.concatenate(in_scope) if with_scope else None,
    )
    return outcome, unknown


def _widened(scores: Shortlist, own: np.ndarray, support: np.ndarray) -> Shortlist:
    if np.array_equal(own, np.arange(len(support))):
        return scores
    if not scores.is_whole:
        return scores.renumbered(own, len(support))
    matrix = np.zeros((len(scores), len(support)), np.float32)
    # A slice copies many times faster than a list of columns.
    matrix[:, slice(len(own)) if (own == np.arange(len(own))).all() else own] = scores.scores
    if len(own) < len(support):
        matrix[:, support == 0] = matrix.min() - 1
    return Shortlist.whole(matrix)


def pooled(
    outcomes: Sequence[Outcome], order: np.ndarray, support: np.ndarray, documents: int
) -> Outcome:
    """The documents of each in turn, and then in this `order`."""

    def labels(name: str) -> Any:
        return sparse.vstack([getattr(each, name) for each in outcomes], format="csr")

    scores = Shortlist.stacked([each.shortlist for each in outcomes])
    sure = [each.confidence for each in outcomes if each.confidence is not None]
    confidence = np.concatenate(sure) if len(sure) == len(outcomes) else None
    marks = labels("true_labels"), labels("given_labels")
    whole = Outcome(outcomes[0].categories, *marks, scores, support, documents, confidence)
    return whole.subset(order)
