"""Setting a model's policy from a labelled sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from textmargin.model.answers import Predictions
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Policy, reach_precision, reach_recall, sureness


def fit_policy(
    pipeline: Pipeline,
    answers: Predictions,
    truth: np.ndarray,
    precision: float | None,
    recall: Sequence[tuple[str, float]],
    from_training: bool,
) -> Policy:
    """`answers` are those of the pipeline, which has no policy yet."""
    if precision is not None:
        rows, columns = np.nonzero(answers.guesses & answers.known[:, None])
        probabilities = answers.probabilities[rows, columns]
        # Training documents are all in scope, so they cannot say how much that should count.
        in_scope = None if from_training else answers.in_scope[rows]
        threshold, weight = reach_precision(
            precision, truth[rows, columns], probabilities, in_scope
        )
        answered = np.unique(rows[sureness(probabilities, in_scope, weight) >= threshold])
        share = len(answered) / len(truth)
        return Policy(len(truth), from_training, precision, threshold, weight, share)
    counts, aims, names = pipeline.facts.label_counts, dict(recall), pipeline.categories
    offsets = reach_recall(aims, names, answers.scores, truth, counts.single)
    chosen = counts.choose(answers.scores + offsets)
    precisions = {
        name: float(truth[chosen[:, column], column].mean())
        for name, column in zip(aims, map(names.index, aims), strict=True)
    }
    return Policy(
        len(truth), from_training, recall=aims, offsets=offsets, precision_at_recall=precisions
    )
