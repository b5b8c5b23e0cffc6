"""Parts of an evaluation that go beyond the usual measures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from textmargin.analysis.significance import PairedTest, paired_test
from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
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


def exactly_right(outcome: Outcome) -> np.ndarray:
    return np.asarray((outcome.truth == outcome.predicted).all(axis=1))


def names_of(marks: np.ndarray, categories: Sequence[str]) -> list[str]:
    return [categories[column] for column in np.flatnonzero(marks).tolist()]


def answered(outcome: Outcome, min_confidence: float | None) -> dict[str, Any]:
    """The result of abstaining below a confidence or, with None, as the model itself does."""
    sure, given = _given(outcome, min_confidence)
    right = (outcome.truth[sure] == given[sure]).all(axis=1)
    figures = {"share": float(sure.mean()), "accuracy": float(right.mean()) if len(right) else None}
    if min_confidence is not None:
        return {"min_confidence": float(min_confidence), **figures}
    count = int(np.count_nonzero(given))
    precision = int(np.count_nonzero(given & outcome.truth)) / count if count else None
    interval = None if precision is None else wilson(precision, count)
    return {"min_confidence": None, **figures, "precision": precision, "interval": interval}


def _given(outcome: Outcome, min_confidence: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Which documents are answered, and the labels that are given."""
    guesses = outcome.without_abstaining().predicted
    if min_confidence is None:
        return np.asarray(outcome.predicted.any(axis=1) | ~guesses.any(axis=1)), outcome.predicted
    assert outcome.confidence is not None
    sure = outcome.confidence >= min_confidence
    return sure, guesses & sure[:, None]


def by_scope(
    outcome: Outcome, outside: np.ndarray, label: str, min_confidence: float | None
) -> dict[str, Any]:
    """A document out of scope is dealt with rightly if it gets no label, or that very label."""
    from scipy.stats import rankdata

    given, inside = _given(outcome, min_confidence)[1], ~outside
    others = [name != label for name in outcome.categories]
    right = np.asarray((given == outcome.truth).all(axis=1))
    refused = np.count_nonzero(given[:, others], axis=1) == 0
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
    now, before, changed = exactly_right(new), exactly_right(old), []
    for row in range(len(corpus)):
        labels = [names_of(each.predicted[row], each.categories) for each in (old, new)]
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
    missed, wrong = outcome.truth > outcome.predicted, outcome.predicted > outcome.truth
    rows = np.flatnonzero(wrong.any(axis=1) | missed.any(axis=1))
    # A label that training never saw has no meaningful score.
    missed = missed[rows] & (outcome.training_support > 0)
    highest = outcome.scores[rows].max(axis=1, where=wrong[rows], initial=-np.inf)
    lowest = outcome.scores[rows].min(axis=1, where=missed, initial=np.inf)
    gaps = np.nan_to_num(highest, neginf=0) - np.nan_to_num(lowest, posinf=0)
    order = np.argsort(-gaps, kind="stable")
    return rows[order], gaps[order]
