"""Measures of how far a model's confidence can be trusted."""

from typing import Any

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Outcome

_CONFIDENCE_LEVELS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@attrs.frozen
class Confidence:
    """For a calibrated model: calibration error, and accuracy against the share answered."""

    bins: int = option(15, "Equal spans of confidence, for the calibration error.", at_least=1)

    def measure(self, outcome: Outcome) -> dict[str, Any]:
        outcome = outcome.without_abstaining()
        confidence = outcome.confidence
        if confidence is None:
            return {}
        # Confidence is in the best category: that it applies or, with no label, that it does not.
        scores = outcome.shortlist
        best = np.arange(len(confidence)), scores.scores.argmax(axis=1)
        borne_out = ~scores.gather(outcome.true_labels != outcome.given_labels)[best]
        place = np.minimum((confidence * self.bins).astype(np.int64), self.bins - 1)
        gaps = np.bincount(np.unique(place, return_inverse=True)[1], borne_out - confidence)
        right = outcome.exactly_right
        abstention = []
        for level in _CONFIDENCE_LEVELS:
            sure = confidence >= level
            accuracy = float(right[sure].mean()) if sure.any() else None
            abstention.append(
                {"min_confidence": level, "share": float(sure.mean()), "accuracy": accuracy}
            )
        return {
            "calibration_error": float(np.abs(gaps).sum() / len(confidence)),
            "abstention": abstention,
        }
