import attrs
import numpy as np
from scipy import sparse

import textmargin
from textmargin.protocols import Context, Learner, Problem, State


@attrs.frozen(eq=False)
class Fitted:
    weights: np.ndarray
    """Features by categories."""
    biases: np.ndarray

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        return np.asarray(vectors @ self.weights + self.biases)

    def state(self) -> State:
        return {"weights": self.weights, "biases": self.biases}


@attrs.frozen
class FirstLearnerLearner:
    """A boundary between each category's mean vector and the mean of the other documents."""

    place: float = textmargin.option(0.5, "From 0, at the others, to 1.", at_least=0, at_most=1)

    def fit(self, problem: Problem, context: Context) -> Fitted:
        # The executor runs these tasks, on threads or on a cluster.
        fitted = context.map(self._fit_category, problem, range(problem.n_categories), "training")
        weights, biases = zip(*fitted, strict=True)
        return Fitted(np.column_stack(weights).astype(np.float32), np.array(biases))

    def restore(self, state: State) -> Fitted:
        return Fitted(state["weights"], state["biases"])

    def _fit_category(
        self, problem: Problem, category: int, context: Context
    ) -> tuple[np.ndarray, float]:
        inside = problem.signs(category) > 0
        members = inside @ problem.vectors / inside.sum()
        others = ~inside @ problem.vectors / (~inside).sum()
        direction = members - others
        return direction, -float(direction @ (others + self.place * direction))


@textmargin.hookimpl
def textmargin_learners() -> dict[str, type[Learner]]:
    return {"first-learner": FirstLearnerLearner}
