"""A model's answers beside the true ones: what evaluators measure."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

_BY_DOCUMENT = ("truth", "predicted", "scores", "confidence", "guesses", "in_scope")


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
    guesses: np.ndarray | None = None
    """What `predicted` would be had the model not abstained; None for a model that never does."""
    in_scope: np.ndarray | None = None
    """For each document, as `Predictions.in_scope`; None unless it was asked for."""

    def without_abstaining(self) -> "Outcome":
        return self if self.guesses is None else attrs.evolve(self, predicted=self.guesses)

    @property
    def one_label_each(self) -> bool:
        """Whether each document has one label and gets one, unless the model abstains."""
        true, given = (
            np.count_nonzero(x, axis=1) for x in (self.truth, self.without_abstaining().predicted)
        )
        return bool(
            (given == 1).all() and ((true == 1) if self.guesses is None else (true <= 1)).all()
        )

    def subset(self, rows: np.ndarray) -> "Outcome":
        """For some of the documents."""
        arrays = ((name, getattr(self, name)) for name in _BY_DOCUMENT)
        taken: dict[str, Any] = {name: x[rows] for name, x in arrays if x is not None}
        return attrs.evolve(self, **taken)
