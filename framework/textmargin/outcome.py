"""A model's answers beside the true ones: what evaluators measure."""

from collections.abc import Sequence

import attrs
import numpy as np


@attrs.frozen(eq=False)
class Outcome:
    """Each matrix is documents by categories."""

    categories: Sequence[str]
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    training_support: np.ndarray
    """For each category, its training documents."""
    training_documents: int
