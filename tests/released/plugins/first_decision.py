import attrs
import numpy as np

import textmargin
from textmargin.protocols import Decision, State


@attrs.frozen
class Fitted:
    cut: float

    def adjust(self, scores: np.ndarray) -> np.ndarray:
        return scores - self.cut

    def state(self) -> State:
        return {"cut": self.cut}


@attrs.frozen
class FirstDecisionDecision:
    """One threshold, low enough to find a given share of the true labels."""

    needs_scores = True  # has training make out-of-fold scores
    recall: float = textmargin.option(0.9, "The share to find.", above=0, at_most=1)

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> Fitted:
        return Fitted(float(np.quantile(scores[truth], 1 - self.recall)) if truth.any() else 0.0)

    def restore(self, state: State) -> Fitted:
        return Fitted(state["cut"])


@textmargin.hookimpl
def textmargin_decisions() -> dict[str, type[Decision]]:
    return {"first-decision": FirstDecisionDecision}
