"""Setting a model's policy from a labelled sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from textmargin.model.answers import Predictions
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Policy, reach_precision, reach_recall, sureness


def fit_policy(
    pipeline: Pipeline,
    answers: Predictions,
    truth: sparse.csr_array,
    precision: float | None,
    recall: Sequence[tuple[str, float]],
    from_training: bool,
) -> Policy:
    """`answers` are those of the pipeline, which has no policy yet."""
    scores, size = answers.shortlist, len(answers)
    is_true = scores.gather(truth)
    if precision is not None:
        rows, places = np.nonzero(answers.listed_guesses & answers.known[:, None])
        probabilities = answers.listed_probabilities[rows, places]
        # Training documents are all in scope, so they cannot say how much that should count.
        in_scope = None if from_training else answers.in_scope[rows]
        threshold, weight = reach_precision(
            precision, is_true[rows, places], probabilities, in_scope
        )
        answered = np.unique(rows[sureness(probabilities, in_scope, weight) >= threshold])
        return Policy(size, from_training, precision, threshold, weight, len(answered) / size)
    counts, aims, names = pipeline.facts.label_counts, dict(recall), pipeline.categories
    offsets = reach_recall(aims, names, scores, truth, counts.single)
    chosen = counts.choose(scores.with_scores(scores.scores + scores.in_places(offsets)).scores)
    precisions = {
        name: float(is_true[chosen & (scores.columns == column)].mean())
        for name, column in zip(aims, map(names.index, aims), strict=True)
    }
    return Policy(size, from_training, recall=aims, offsets=offsets, precision_at_recall=precisions)
