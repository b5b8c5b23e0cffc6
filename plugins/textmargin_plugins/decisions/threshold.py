"""A fixed threshold."""

import warnings

import attrs
import numpy as np
from scipy import sparse

from textmargin import TextmarginWarning, option, setting
from textmargin.protocols import Shortlist, State


@attrs.frozen
class Threshold:
    """A category applies where its score is above one fixed value."""

    value: float = option(0.0, "Lower it for more recall, raise it for more precision.")

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> "Threshold":
        return self._fitted(single_label)

    def fit_shortlists(
        self, scores: Shortlist, truth: sparse.csr_array, single_label: bool
    ) -> "Threshold":
        return self._fitted(single_label)

    def _fitted(self, single_label: bool) -> "Threshold":
        if single_label and self.value:
            warnings.warn(
                "the threshold has no effect on the labels: every training document has exactly "
                "one, so the highest score always wins. To give no label when the model is "
                f"unsure, use {setting('precision')}, or {setting('min_confidence')} when "
                f"predicting; to favour a category, {setting('recall')}",
                TextmarginWarning,
                stacklevel=2,
            )
        return self

    def restore(self, state: State) -> "Threshold":
        return self

    @property
    def thresholds(self) -> float:
        return self.value

    def adjust(self, scores: np.ndarray) -> np.ndarray:
        return scores - self.value if self.value else scores

    def state(self) -> State:
        return {}
