"""Parts of an evaluation that go beyond the usual measures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

import attrs
import numpy as np
from scipy import sparse

from textmargin.analysis.significance import PairedTest, paired_test
from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import Shortlist, as_marks, columns_in, row_counts
from textmargin.data.uncertainty import wilson

_EXCERPT_LENGTH = 160


class Change(TypedDict):
    """A document to which two models give different labels."""

    id: str
    text: str
    labels: list[str]
    before: list[str]
    after: list[str]
    change: str
    """One of "better" and "worse", or "neither" if both are wrong."""


class Against(PairedTest):
    """`better` and `worse` count the documents that only the new or the old model gets right."""

    accuracy: float
    """The old model's."""
    changed: list[Change]


def names_in(marks: sparse.csr_array, row: int, categories: Sequence[str]) -> list[str]:
    return [categories[column] for column in columns_in(marks, row)]


def answered(outcome: Outcome, min_confidence: float | None) -> dict[str, Any]:
    """The result of abstaining below a confidence or, with None, as the model itself does."""
    sure, given = _given(outcome, min_confidence)
    right = given.exactly_right[sure]
    figures = {"share": float(sure.mean()), "accuracy": float(right.mean()) if len(right) else None}
    if min_confidence is not None:
        return {"min_confidence": float(min_confidence), **figures}
    count, hits = given.given_labels.nnz, (given.given_labels * given.true_labels).nnz
    precision = hits / count if count else None
    interval = None if precision is None else wilson(precision, count)
    return {"min_confidence": None, **figures, "precision": precision, "interval": interval}


def _given(outcome: Outcome, min_confidence: float | None) -> tuple[np.ndarray, Outcome]:
    """Which documents are answered, and the outcome with the labels that are given."""
    guesses = outcome.without_abstaining().given_labels
    if min_confidence is None:
        return (row_counts(outcome.given_labels) > 0) | (row_counts(guesses) == 0), outcome
    assert outcome.confidence is not None
    sure = outcome.confidence >= min_confidence
    return sure, attrs.evolve(outcome, predicted=guesses.multiply(sure[:, None]))


def by_scope(
    outcome: Outcome, outside: np.ndarray, label: str, min_confidence: float | None
) -> dict[str, Any]:
    """A document out of scope is dealt with rightly if it gets no label, or that very label."""
    from scipy.stats import rankdata

    given, inside = _given(outcome, min_confidence)[1], ~outside
    others = np.array([name != label for name in outcome.categories], float)
    right, refused = given.exactly_right, given.given_labels @ others == 0
    n_inside, n_outside = int(inside.sum()), int(outside.sum())
    auroc = None
    if n_inside:
        wins = rankdata(outcome.in_scope)[inside].sum() - n_inside * (n_inside + 1) / 2
        auroc = float(wins / (n_inside * n_outside))
    return {
        "label": label,
        "in_scope_documents": n_inside,
        "out_of_scope_documents": n_outside,
        "in_scope_accuracy": float(right[inside].mean()) if n_inside else None,
        "out_of_scope_recall": float(refused[outside].mean()),
        "auroc": auroc,
    }


def against(new: Outcome, old: Outcome, corpus: Corpus) -> Against:
    """The two outcomes may have different categories."""
    now, before, changed = new.exactly_right, old.exactly_right, []
    for row in range(len(corpus)):
        labels = [names_in(each.given_labels, row, each.categories) for each in (old, new)]
        if set(labels[0]) != set(labels[1]):
            change = "better" if now[row] else "worse" if before[row] else "neither"
            about = {"id": corpus.ids[row], "text": corpus.texts[row][:_EXCERPT_LENGTH]}
            answers = {"labels": corpus.labels[row], "before": labels[0], "after": labels[1]}
            changed.append(Change(**about, **answers, change=change))  # type: ignore[typeddict-item]
    return {**paired_test(now, before), "accuracy": float(before.mean()), "changed": changed}


def mistakes(outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the model gets wrong, the worst first, and how far wrong each is.

    That is by how much the best wrong label outscored the worst missed one, or 0 if there is none.
    """
    rows = np.flatnonzero(~outcome.exactly_right)
    scores, truth, given = (
        outcome.shortlist[rows],
        outcome.true_labels[rows],
        outcome.given_labels[rows],
    )
    # A label that training never saw has no meaningful score.
    missed = as_marks((truth > given).multiply(outcome.training_support > 0))
    highest = scores.scores.max(axis=1, where=scores.gather(given > truth), initial=-np.inf)
    gaps = np.nan_to_num(highest, neginf=0) - np.nan_to_num(lowest_scores(scores, missed), posinf=0)
    order = np.argsort(-gaps, kind="stable")
    return rows[order], gaps[order]


def lowest_scores(scores: Shortlist, marks: sparse.csr_array) -> np.ndarray:
    """The lowest score of each document's marked categories, or infinity if it has none.

    One that is off the shortlist can have no more than the last score on it.
    """
    listed = scores.gather(marks)
    lowest = scores.scores.min(axis=1, where=listed, initial=np.inf)
    last = scores.scores.min(axis=1, where=scores.columns >= 0, initial=np.inf)
    return np.where(listed.sum(axis=1) < row_counts(marks), last, lowest)
