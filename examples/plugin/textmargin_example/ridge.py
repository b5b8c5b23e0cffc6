"""A learner, and the fitted object that it returns."""

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

import textmargin
from textmargin.protocols import Context, Problem, State


@attrs.frozen(eq=False)
class Weights:
    matrix: np.ndarray
    """Features by categories, then a row of biases."""

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        return vectors @ self.matrix[:-1] + self.matrix[-1]

    def term_weights(self, category: int) -> np.ndarray:
        return self.matrix[:-1, category]

    def state(self) -> State:
        return {"matrix": self.matrix}


@attrs.frozen
class Ridge:
    """Least squares on targets of +1 and -1, with a penalty on the squared weights."""

    alpha: float = textmargin.option(1.0, "The size of the penalty.", above=0)

    def fit(self, problem: Problem, context: Context) -> Weights:
        columns = context.map(self._solve, problem, range(problem.n_categories), "training")
        return Weights(np.column_stack(list(columns)).astype(np.float32))

    def restore(self, state: State) -> Weights:
        return Weights(state["matrix"])

    def _solve(self, problem: Problem, category: int, context: Context) -> np.ndarray:
        ones = np.ones((problem.n_documents, 1))
        # Built once in each process, and shared by all categories.
        design = problem.cached("ridge", lambda: sparse.hstack([problem.vectors, ones], "csr"))
        return lsqr(design, problem.signs(category), damp=self.alpha**0.5)[0]
