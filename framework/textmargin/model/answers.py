"""What a model says about some documents."""

from __future__ import annotations

import functools
import warnings

import attrs
import numpy as np

from textmargin.errors import TextmarginWarning
from textmargin.model.calibration import Calibration
from textmargin.model.pipeline import Pipeline


@attrs.frozen(eq=False, slots=False, repr=False)
class Predictions:
    """A model's answers for some documents. Matrices are documents by categories."""

    _pipeline: Pipeline
    scores: np.ndarray
    known: np.ndarray
    """False for a document with no known term, which gets the answer for an empty one."""

    @functools.cached_property
    def chosen(self) -> np.ndarray:
        """The labels as a boolean matrix."""
        return self._pipeline.facts.label_counts.choose(self.scores)

    @functools.cached_property
    def labels(self) -> list[list[str]]:
        """Each document's labels, the surest first."""
        rows, columns = np.nonzero(self.chosen)
        order = np.lexsort((-self.scores[rows, columns], rows))
        labels: list[list[str]] = [[] for _ in range(len(self.scores))]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            labels[row].append(self._pipeline.categories[column])
        return labels

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """In the order of the scores, so the labels are always the most probable categories."""
        if self._pipeline.calibration is None:
            warnings.warn(
                "this model was trained without cross-validation, so its probabilities are only "
                "rescaled scores; train with --folds 5 to calibrate them",
                TextmarginWarning,
                stacklevel=3,
            )
        curve = self._pipeline.calibration or Calibration()
        return curve.probabilities(self.scores, self._pipeline.facts.label_counts.single)

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """The probability of the best label; with no label, that of the best being absent.

        It is 0 for a document with no known term, about which the model knows nothing.
        """
        best = self.probabilities.max(axis=1)
        return np.where(self.chosen.any(axis=1), best, 1 - best) * self.known

    def answers(self, min_confidence: float) -> list[list[str]]:
        """The labels, or none where the confidence is lower."""
        sure = (self.confidence >= min_confidence).tolist()
        return [labels if keep else [] for labels, keep in zip(self.labels, sure, strict=True)]
