"""The update's optimum, against a general optimiser of the objective that it states."""

import numpy as np
import pytest
from scipy.optimize import minimize

from textmargin.protocols import Coefficients, Context, Problem, Start
from textmargin_plugins.svm.linear_svm import LinearSVM


@pytest.mark.parametrize("is_new", [False, True])
def test_it_finds_the_stated_optimum(is_new):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(40, 6)).astype(np.float32) / 2
    signs = rng.choice([-1, 1], 40)
    costs = rng.uniform(0.5, 2, 40)
    before = rng.normal(size=7).astype(np.float32)
    signed = np.column_stack([vectors, np.ones(40)]) * signs[:, None]
    pull = 2 * np.maximum(1 - signed @ before, 0) * (np.arange(40) < 25) * (not is_new)

    def objective(weights):
        margins = signed @ weights
        losses = np.maximum(1 - margins, 0) ** 2 + pull * margins
        return ((weights - before) ** 2).sum() / 2 + 0.7 * costs @ losses

    start = Start(Coefficients(before[:6, None], before[6:]), np.array([is_new]), n_rehearsed=25)
    problem = Problem(vectors, (signs > 0)[:, None], weights=costs)
    found = LinearSVM(C=0.7, tol=1e-5).update(problem, start, Context(jobs=1))
    wanted = minimize(objective, before.astype(float), tol=1e-10).x
    assert np.append(found.weights, found.biases) == pytest.approx(wanted, abs=2e-3)
