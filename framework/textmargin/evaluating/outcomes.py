"""Putting a model's answers beside the true ones, in little memory."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import KEPT, Shortlist, as_marks, is_too_wide, row_counts
from textmargin.data.tree import Tree
from textmargin.model.model import Model


@attrs.frozen(eq=False)
class Trial:
    """What a model made of some labelled documents."""

    outcome: Outcome
    n_unknown: int
    """The texts with no known term."""
    tree: Tree | None
    given_labels: sparse.csr_array
    """Those of the outcome, and the inner nodes given where the model was less sure."""
    answered: np.ndarray
    sure_labels: sparse.csr_array
    """These two are under `min_confidence`, or else the model's own threshold."""

    def hits(self, labels: sparse.csr_array) -> sparse.csr_array:
        """Those of some labels that are right, as an ancestor of a true label is."""
        truth = self.outcome.true_labels
        return as_marks(labels * (truth if self.tree is None else self.tree.with_ancestors(truth)))

    def is_right(self) -> np.ndarray:
        """Whether each document's sure labels are its own, or one ancestor of its only label."""
        truth = self.outcome.true_labels
        sure = self.sure_labels
        is_exact = row_counts(truth != sure) == 0
        is_single = (row_counts(truth) == 1) & (row_counts(sure) == 1)
        return is_exact | (is_single & (row_counts(self.hits(sure)) == 1))


def try_model(
    model: Model,
    corpus: Corpus,
    categories: Sequence[str],
    jobs: int | None,
    *,
    min_confidence: float | None = None,
    with_scope: bool = False,
    total: int | None = None,
) -> Trial:
    """`categories` include the model's. `total` counts all that the outcome will be pooled with."""
    column_of = {name: column for column, name in enumerate(categories)}
    own = np.array([column_of[name] for name in model.categories])
    width = len(categories)
    too_wide = is_too_wide(total or len(corpus), width)
    with_confidence = model.calibrated or min_confidence is not None
    schema = model.schema
    parts: dict[str, list[Any]] = collections.defaultdict(list)
    for batch in model.batches(corpus, jobs):
        scores = batch.shortlist
        asked = batch.with_min_confidence(min_confidence)
        parts["scores"].append(scores.best(KEPT) if too_wide and scores.is_whole else scores)
        parts["given"].append(scores.scatter(batch.listed_chosen))
        parts["exact"].append(scores.scatter(batch.listed_chosen & batch.listed_guesses))
        parts["known"].append(batch.known)
        parts["answered"].append(~asked.abstained)
        if min_confidence is not None:
            parts["sure"].append(scores.scatter(asked.listed_chosen))
        if batch.may_abstain:
            parts["guesses"].append(scores.scatter(batch.listed_guesses))
        if with_confidence:
            unmoved = batch if schema.tree is None else batch.with_min_confidence(0)
            parts["confidence"].append(unmoved.confidence)
        if with_scope:
            parts["in_scope"].append(batch.in_scope)

    def marks(name: str) -> sparse.csr_array:
        stacked = sparse.vstack(parts[name], format="csr")
        arrays = stacked.data, own[stacked.indices], stacked.indptr
        return sparse.csr_array(arrays, (len(corpus), width)).sorted_indices()

    support = np.zeros(width, np.int64)
    support[own] = model.training.learnt_support
    outcome = Outcome(
        categories,
        truth=schema.as_truth(corpus.targets(categories), categories),
        predicted=marks("exact"),
        scores=_widened(Shortlist.stacked(parts["scores"]), own, support),
        training_support=support,
        training_documents=model.training.learnt_documents,
        confidence=np.concatenate(parts["confidence"]) if with_confidence else None,
        guesses=marks("guesses") if parts["guesses"] else None,
        in_scope=np.concatenate(parts["in_scope"]) if with_scope else None,
    )
    unknown = int(np.count_nonzero(~np.concatenate(parts["known"])))
    given = marks("given")
    tree = schema.tree and schema.tree.extended(categories)
    sure = marks("sure") if parts["sure"] else given
    return Trial(outcome, unknown, tree, given, np.concatenate(parts["answered"]), sure)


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
