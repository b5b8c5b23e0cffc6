"""A fixed threshold."""

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import State


@attrs.frozen
class Threshold:
    """A category applies where its score is above one fixed value."""

    value: float = option(0.0, "Lower it for more recall, raise it for more precision.")

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> "Threshold":
        return self

    def restore(self, state: State) -> "Threshold":
        return self

    def adjust(self, scores: np.ndarray) -> np.ndarray:
        return scores - self.value

    def state(self) -> State:
        return {}
