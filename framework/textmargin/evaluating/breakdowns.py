"""Parts of an evaluation that go beyond the usual measures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from scipy import sparse

from textmargin.contracts.config import Config
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import Shortlist, as_marks, columns_in, row_counts
from textmargin.data.uncertainty import share_interval
from textmargin.evaluating.outcomes import Trial


class AimResult(TypedDict):
    measure: str
    """Either "precision", or "recall" for a `category`."""
    category: str | None
    aim: float
    value: float
    interval: list[float]
    missed: bool


def names_in(marks: sparse.csr_array, row: int, categories: Sequence[str]) -> list[str]:
    return [categories[column] for column in columns_in(marks, row)]


def answered(trial: Trial, min_confidence: float | None, families: np.ndarray) -> dict[str, Any]:
    """The result of abstaining below a confidence or, with None, as the model itself does."""
    right = trial.is_right()[trial.answered]
    figures = {
        "min_confidence": None if min_confidence is None else float(min_confidence),
        "share": float(trial.answered.mean()),
        "accuracy": float(right.mean()) if len(right) else None,
    }
    if min_confidence is not None:
        return figures
    if not trial.sure_labels.nnz:
        return figures | {"precision": None, "interval": None}
    precision, interval = _share_right(trial.sure_labels, trial.hits(trial.sure_labels), families)
    return figures | {"precision": precision, "interval": interval}


def aims(trial: Trial, config: Config, families: np.ndarray) -> list[AimResult]:
    """Each of the model's aims that these documents can test."""
    hits = trial.hits(trial.given_labels)
    results = []

    def add(measure: str, category: str | None, aim: float, labels: Any, right: Any) -> None:
        if labels.nnz:
            value, interval = _share_right(labels, right, families)
            results.append(
                AimResult(
                    measure=measure,
                    category=category,
                    aim=aim,
                    value=value,
                    interval=interval,
                    missed=value < aim,
                )
            )

    if config.precision is not None:
        add("precision", None, config.precision, trial.given_labels, hits)
    for name, aim in config.recall:
        column = [trial.outcome.categories.index(name)]
        add("recall", name, aim, trial.outcome.true_labels[:, column], hits[:, column])
    return results


def _share_right(
    labels: sparse.csr_array, right: sparse.csr_array, families: np.ndarray
) -> tuple[float, list[float]]:
    """The share of some labels that are also among the `right` ones, and its interval."""
    rows, columns = labels.nonzero()
    is_right = np.asarray(right[rows, columns], bool)
    return float(is_right.mean()), share_interval(is_right, families[rows])


def by_scope(trial: Trial, outside: np.ndarray, label: str) -> dict[str, Any]:
    """A document out of scope is dealt with rightly if it gets no label, or that very label."""
    from scipy.stats import rankdata

    outcome = trial.outcome
    inside = ~outside
    others = np.array([name != label for name in outcome.categories], float)
    right = trial.is_right()
    refused = trial.sure_labels @ others == 0
    n_inside = int(inside.sum())
    n_outside = int(outside.sum())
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


def mistakes(outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the model gets wrong, the worst first, and how far wrong each is.

    That is by how much the best wrong label outscored the worst missed one, or 0 if there is none.
    """
    rows = np.flatnonzero(~outcome.exactly_right)
    scores = outcome.shortlist[rows]
    truth = outcome.true_labels[rows]
    given = outcome.given_labels[rows]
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
