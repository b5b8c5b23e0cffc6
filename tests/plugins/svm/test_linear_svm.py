import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

import textmargin as tm
from textmargin.protocols import Context, Problem
from textmargin_plugins.svm import linear_svm
from textmargin_plugins.svm.linear_svm import LinearSVM


def problem_of(size, categories, seed):
    rng = np.random.default_rng(seed)
    dense = (rng.random((size, 60)) < 0.15) * rng.random((size, 60)) * 0.6
    scores = dense @ rng.normal(size=(60, categories)) + rng.normal(0, 0.3, (size, categories))
    cuts = [np.quantile(column, rng.uniform(0.5, 0.9)) for column in scores.T]
    return Problem(dense, scores > cuts), dense, scores > cuts


def peer(dense, truth, **options):
    return LinearSVC(tol=1e-7, max_iter=10**6, dual=True, **options).fit(dense, truth)


@pytest.mark.parametrize("loss", ["squared-hinge", "hinge"])
@pytest.mark.parametrize("cost", [0.1, 5.0])
def test_scores_match_liblinear_over_several_groups(loss, cost):
    problem, dense, truth = problem_of(250, 19, seed=0)
    scores = LinearSVM(cost, loss).fit(problem, Context()).scores(problem.vectors)
    for category in range(19):
        expected = peer(dense, truth[:, category], C=cost, loss=loss.replace("-", "_"))
        assert scores[:, category] == pytest.approx(expected.decision_function(dense), abs=0.01)


def test_balanced_class_weights_match_liblinear():
    problem, dense, truth = problem_of(200, 1, seed=1)
    scores = LinearSVM(class_weight="balanced").fit(problem, Context()).scores(problem.vectors)
    expected = peer(dense, truth[:, 0], class_weight="balanced").decision_function(dense)
    assert scores[:, 0] == pytest.approx(expected, abs=0.01)


@given(seed=st.integers(0, 10**6), size=st.integers(5, 80), cost=st.sampled_from([0.05, 1.0, 10.0]))
@pytest.mark.parametrize("categories", [3, 4], ids=["one by one", "in lanes"])
def test_the_primal_gradient_vanishes(categories, seed, size, cost):
    problem, dense, truth = problem_of(size, categories, seed)
    scorer = LinearSVM(cost, tol=3e-5).fit(problem, Context())
    signs = np.where(truth, 1, -1)
    pull = 2 * cost * signs * np.maximum(1 - signs * (dense @ scorer.weights + scorer.biases), 0)
    assert scorer.weights == pytest.approx(dense.T @ pull, abs=0.003 * max(cost, 1))
    assert scorer.biases == pytest.approx(pull.sum(axis=0), abs=0.003 * max(cost, 1))


def test_cross_scores_equal_training_without_each_fold():
    problem, dense, truth = problem_of(150, 7, seed=2)
    folds = np.arange(150) % 4 - 1  # a quarter is never held out
    scores = LinearSVM().cross_scores(problem, folds, Context())
    for category in range(7):
        for fold in range(3):
            expected = peer(dense[folds != fold], truth[folds != fold, category])
            assert scores[folds[folds >= 0] == fold, category] == pytest.approx(
                expected.decision_function(dense[folds == fold]), abs=0.01
            )


def test_large_models_keep_sparse_weights_with_the_same_scores(monkeypatch):
    _, dense, truth = problem_of(100, 20, seed=3)
    problem = Problem(sparse.hstack([dense, sparse.csr_array((100, 500))]), truth)
    expected = LinearSVM().fit(problem, Context()).scores(problem.vectors)
    monkeypatch.setattr(linear_svm, "_DENSE_BYTES", 0)
    scorer = LinearSVM().fit(problem, Context())
    assert sparse.issparse(scorer.weights)
    for rows in (np.arange(100), np.arange(300) % 100):  # a large batch takes another path
        assert scorer.scores(problem.vectors[rows]) == pytest.approx(expected[rows], abs=1e-5)


def test_stopping_early_is_reported():
    with pytest.warns(tm.ConvergenceWarning):
        assert (
            not LinearSVM(100, max_iter=1).fit(problem_of(200, 2, 4)[0], Context()).converged.any()
        )
