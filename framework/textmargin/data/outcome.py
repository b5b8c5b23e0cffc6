"""A model's answers beside the true ones: what evaluators measure."""

from collections.abc import Sequence

import attrs
import numpy as np


@attrs.frozen(eq=False)
class Outcome:
    """Each matrix is documents by categories.

    A category that training never saw has a column too. It is never predicted, its
    `training_support` is 0, and its scores are the lowest and mean nothing.
    """

    categories: Sequence[str]
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    training_support: np.ndarray
    """For each category, its training documents."""
    training_documents: int
    confidence: np.ndarray | None = None
    """For each document, as `Predictions.confidence`; None if the model is not calibrated."""
