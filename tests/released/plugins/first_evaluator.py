import attrs
import numpy as np

import textmargin
from textmargin.protocols import Evaluator, Outcome


@attrs.frozen
class FirstEvaluatorEvaluator:
    """The share of documents that have a true label among their highest scores."""

    k: int = textmargin.option(3, "How many of the highest scores count.", at_least=1)

    def measure(self, outcome: Outcome) -> dict[str, float]:
        best = np.argsort(-outcome.scores, axis=1, kind="stable")[:, : self.k]
        found = np.take_along_axis(outcome.truth, best, axis=1).any(axis=1)
        return {f"hit_at_{self.k}": float(np.mean(found))}


@textmargin.hookimpl
def textmargin_evaluators() -> dict[str, type[Evaluator]]:
    return {"first-evaluator": FirstEvaluatorEvaluator}
