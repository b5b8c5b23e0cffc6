import threading
from concurrent.futures import Future

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

import textmargin as tm
from textmargin.protocols import Context, Problem
from textmargin_plugins.svm import contrast, halves, linear_svm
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
    monkeypatch.setattr(linear_svm, "DENSE_BYTES", 0)
    scorer = LinearSVM().fit(problem, Context())
    assert sparse.issparse(scorer.weights)
    for rows in (np.arange(100), np.arange(300) % 100):  # a large batch takes another path
        assert scorer.scores(problem.vectors[rows]) == pytest.approx(expected[rows], abs=1e-5)


def test_stopping_early_is_reported():
    with pytest.warns(tm.ConvergenceWarning):
        assert (
            not LinearSVM(100, max_iter=1).fit(problem_of(200, 2, 4)[0], Context()).converged.any()
        )


def naive_bayes_scales(dense, inside, share):
    found, total = (dense[inside] != 0).sum(axis=0), (dense != 0).sum(axis=0)
    expected = total * inside.mean()
    ratio = (found + 2) / (expected + 2) * (total - expected + 2) / (total - found + 2)
    return np.where((dense < 0).any(axis=0), 1, 1 - share + share * np.abs(np.log(ratio)))


@pytest.mark.parametrize("spread", [False, True])
@pytest.mark.parametrize("categories", [1, 5, 17])
def test_contrast_is_liblinear_on_rescaled_terms(categories, spread):
    _, dense, truth = problem_of(150, categories, seed=5)
    dense[::2, 0] -= 0.3  # no count, so it keeps its scale
    problem, folds = Problem(dense, truth), np.arange(150) % 3 - 1
    learner = LinearSVM(2, contrast=0.8, spread=spread)
    whole = learner.fit(problem, Context()).scores(problem.vectors)
    held_out = learner.cross_scores(problem, folds, Context())
    for category in {0, categories - 1}:
        for fold in (None, 0, 1):
            rows, inside = folds != fold, truth[:, category]
            scaled = dense * np.sqrt(naive_bayes_scales(dense[rows], inside[rows], 0.8))
            expected = peer(scaled[rows], inside[rows], C=2).decision_function(scaled)
            found = whole if fold is None else held_out[folds[folds >= 0] == fold]
            expected = expected if fold is None else expected[~rows]
            assert found[:, category] == pytest.approx(expected, abs=0.01)


def test_contrast_counts_a_weight_as_repeated_documents():
    _, dense, truth = problem_of(90, 4, seed=6)
    weights, learner = 1.0 + np.arange(90) % 3, LinearSVM(contrast=0.8)
    rows = np.repeat(np.arange(90), weights.astype(int))
    problems = Problem(dense, truth, weights=weights), Problem(dense[rows], truth[rows])
    weighted, repeated = (learner.fit(problem, Context()).weights for problem in problems)
    assert weighted == pytest.approx(repeated, abs=0.01)


@pytest.mark.parametrize("categories", [1, 4], ids=["alone", "in lanes"])
def test_the_tie_on_the_bias_leaves_the_optimum_where_a_column_could_stand_in(categories):
    _, dense, truth = problem_of(1500, categories, seed=7)
    dense[:, 0] = 1
    scorer = LinearSVM(tol=1e-4).fit(Problem(dense, truth), Context())
    assert scorer.biases[0] == pytest.approx(peer(dense, truth[:, 0]).intercept_[0], abs=0.01)


@pytest.fixture
def halved(monkeypatch):
    """Halves even a small problem, and lists the thread of each half-epoch."""
    threads, visit = [], halves.Halves._visit_half
    monkeypatch.setattr(halves, "_MIN_ENTRIES", 0)
    monkeypatch.setattr(Future, "cancel", lambda _: False)  # so that the helper surely takes part
    monkeypatch.setattr(
        halves.Halves,
        "_visit_half",
        lambda *given: threads.append(threading.get_ident()) or visit(*given),
    )
    return threads


@pytest.mark.parametrize("loss", ["squared-hinge", "hinge"])
@pytest.mark.parametrize("shape", ["plain", "copies", "all alike"])
def test_halves_reach_liblinears_optimum_on_any_number_of_cores(halved, loss, shape):
    _, dense, truth = problem_of(400, 1, seed=8)
    if shape == "copies":  # both halves then take the same steps
        dense, truth = np.tile(dense[:20], (20, 1)), np.tile(truth[:20], (20, 1))
    elif shape == "all alike":
        dense = dense + 0.3
    learner, problem = LinearSVM(loss=loss, tol=1e-4, max_iter=10**5), Problem(dense, truth)
    one = learner.fit(problem, Context(jobs=1))
    assert len(set(halved)) == 1
    two = learner.fit(problem, Context(jobs=2))
    assert len(set(halved)) == 2
    assert one.converged.all()
    assert (one.weights == two.weights).all() and one.biases == two.biases
    expected = peer(dense, truth[:, 0], loss=loss.replace("-", "_")).decision_function(dense)
    assert two.scores(problem.vectors)[:, 0] == pytest.approx(expected, abs=0.01)


def test_halves_that_stall_leave_the_rest_to_one_core(halved, monkeypatch):
    monkeypatch.setattr(halves, "_add_changes", lambda weights, copies: None)
    monkeypatch.setattr(halves.Halves, "_visit_half", lambda self, rows, *_: len(rows))
    problem, dense, truth = problem_of(200, 1, seed=9)
    scores = LinearSVM().fit(problem, Context()).scores(problem.vectors)[:, 0]
    assert scores == pytest.approx(peer(dense, truth[:, 0]).decision_function(dense), abs=0.01)


@pytest.mark.parametrize("categories", [1, 8], ids=["alone", "in lanes"])
def test_rough_folds_rank_documents_as_exact_ones_do(categories):
    problem, _, _ = problem_of(900, categories, seed=10)
    folds = np.arange(900) % 3
    rough, exact = (LinearSVM(tol=x).cross_scores(problem, folds, Context()) for x in (1, 1e-3))
    assert not np.allclose(rough, exact, atol=1e-3)
    assert min(np.corrcoef(a, b)[0, 1] for a, b in zip(rough.T, exact.T, strict=True)) > 0.9


@pytest.mark.parametrize("lanes", [1, 16])
def test_scales_are_those_of_numpys_logarithm(lanes):
    rng = np.random.default_rng(11)
    dense = rng.random((4000, 50)) < np.geomspace(1e-3, 0.9, 50)
    inside = np.column_stack([dense[:, 3 * lane + 2] for lane in range(lanes)])
    found = np.ascontiguousarray(dense.T.astype(np.float32) @ inside)
    totals = dense.sum(axis=0, dtype=np.float32)[:, None]
    scales = contrast.term_scales(found, totals, inside.mean(axis=0), np.zeros(50), 0.8)
    expected = [naive_bayes_scales(dense, own, 0.8) for own in inside.T]
    assert pytest.approx(np.array(expected), abs=1e-4) == scales.T
