import math
import signal
import subprocess
import sys
import warnings

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import textmargin as tm
from textmargin.protocols import Context, Problem
from textmargin_plugins.kernels.standard import RBF, Linear, Polynomial, Sigmoid
from textmargin_plugins.svm import dots, kernel_tasks, sweeps
from textmargin_plugins.svm.bounds import risk_bound, squared_radius
from textmargin_plugins.svm.cache import KernelCache
from textmargin_plugins.svm.kernel_svm import KernelSVM
from textmargin_plugins.svm.lanes import aligned_empty
from textmargin_plugins.svm.mirror import mirror

PEERS = {
    Linear(): {"kernel": "linear"},
    Polynomial(3): {"kernel": "poly", "degree": 3, "gamma": 1, "coef0": 1},
    RBF(0.8): {"kernel": "rbf", "gamma": 0.8},
}
AMPLE, SMALL, TINY = 10**9, 250_000, 1


def text_like(size, seed, categories=5, width=120):
    """Unit vectors with a few common columns and many rare ones, and noisy linear labels."""
    rng = np.random.default_rng(seed)
    present = rng.random((size, width)) < np.minimum(3 / np.arange(1, width + 1), 0.7)
    vectors = normalize(present * rng.random((size, width)))
    scores = vectors @ rng.normal(size=(width, categories)) + rng.normal(0, 0.2, (size, categories))
    return sparse.csr_array(vectors), scores > np.quantile(scores, 0.75, axis=0)


def fit(vectors, truth, *kernels, memory=AMPLE, **options):
    return KernelSVM(**options).fit(Problem(vectors, truth, kernels), Context(memory=memory))


def as_float32(vectors):
    return sparse.csr_array(vectors, dtype=np.float32)


@attrs.frozen
class Intersection:
    def block(self, left, right):
        return np.minimum(left.toarray()[:, None], right.toarray()[None]).sum(axis=2)


@pytest.mark.parametrize("memory", [AMPLE, SMALL, TINY])
@pytest.mark.parametrize("kernel", PEERS)
def test_scores_match_svc(kernel, memory):
    vectors, truth = text_like(400, seed=0, categories=4)
    train, test = vectors[:300], vectors[300:]
    scores = fit(train, truth[:300], kernel, memory=memory, C=3).scores(as_float32(test))
    for category in range(4):
        peer = SVC(C=3, tol=1e-5, **PEERS[kernel]).fit(train.toarray(), truth[:300, category])
        assert scores[:, category] == pytest.approx(
            peer.decision_function(test.toarray()), abs=0.01
        )


@pytest.mark.parametrize(("ours", "theirs"), [("balanced", "balanced"), (4.0, {True: 4})])
def test_class_weights_match_svc(ours, theirs):
    vectors, truth = text_like(200, seed=1, categories=1)
    scores = fit(vectors, truth, RBF(0.8), C=1, class_weight=ours).scores(as_float32(vectors))
    peer = SVC(C=1, gamma=0.8, class_weight=theirs).fit(vectors.toarray(), truth[:, 0])
    assert scores[:, 0] == pytest.approx(peer.decision_function(vectors.toarray()), abs=0.01)


def test_block_kernel_matches_svc_on_its_matrix():
    vectors, truth = text_like(150, seed=2, categories=1, width=30)
    gram = Intersection().block(vectors, vectors)
    peer = SVC(C=2, kernel="precomputed").fit(gram, truth[:, 0]).decision_function(gram)
    for memory in (AMPLE, TINY):
        scorer = fit(vectors, truth, Intersection(), memory=memory, C=2)
        assert scorer.scores(as_float32(vectors))[:, 0] == pytest.approx(peer, abs=0.01)


@given(
    seed=st.integers(0, 10**6),
    size=st.integers(4, 90),
    cost=st.sampled_from([0.01, 1.0, 100.0]),
    kernel=st.sampled_from(list(PEERS)),
    memory=st.sampled_from([AMPLE, TINY]),
)
def test_optimality_conditions_hold(seed, size, cost, kernel, memory):
    vectors, truth = text_like(size, seed, categories=1, width=20)
    scorer = fit(vectors, truth, kernel, memory=memory, C=cost)
    weights, signs = np.zeros(size), np.where(truth[:, 0], 1, -1)
    weights[scorer.support_rows] = scorer.coefficients.toarray()[0]
    options = dict(PEERS[kernel])
    gram = pairwise_kernels(vectors.toarray(), metric=options.pop("kernel"), **options)
    alphas, margins = weights * signs, signs * (gram @ weights + scorer.biases[0])
    assert scorer.facts[0]["converged"]
    assert weights.sum() == pytest.approx(0, abs=1e-5 * cost * size)
    assert ((alphas >= 0) & (alphas <= cost * 1.0001)).all()
    assert (margins[alphas < cost * 0.9999] >= 1 - 3e-3).all()
    assert (margins[alphas > 0] <= 1 + 3e-3).all()


@pytest.mark.parametrize("memory", [AMPLE, SMALL, 120_000])
def test_threads_do_not_change_the_model(memory, tmp_path):
    vectors, truth = text_like(300, seed=3, categories=8)
    corpus = tm.Corpus(vectors, [np.flatnonzero(row) for row in truth])
    for jobs in (1, 2, 4):
        tm.train(corpus, kernel="rbf", jobs=jobs, memory=memory).save(tmp_path / f"{jobs}.tm")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


@pytest.fixture
def sweeping(monkeypatch):
    """Small problems sweep too. It lists the documents that each sweep moved."""
    counts, original = [], sweeps._Sweep.run
    monkeypatch.setattr(kernel_tasks, "_MATRICES_TO_SWEEP", 0)
    monkeypatch.setattr(sweeps._Sweep, "run", lambda x, n: (counts.append(n), original(x, n)))
    return counts


@pytest.mark.parametrize("kernel", [*PEERS, Intersection()])
def test_sweeps_reach_the_optimum_of_ample_memory(kernel, sweeping):
    vectors, truth = text_like(400, seed=13, categories=6, width=40)
    problem, folds = Problem(vectors, truth, (kernel,)), np.arange(400) % 3 - 1
    ample, tight = (
        (
            fit(vectors, truth, kernel, memory=memory, C=2).scores(problem.vectors),
            KernelSVM(2).cross_scores(attrs.evolve(problem, vectors=vectors), folds, context),
        )
        for memory in (AMPLE, SMALL)
        for context in [Context(memory=memory)]
    )
    assert max(sweeping) == 400 > min(sweeping)
    assert tight[0] == pytest.approx(ample[0], abs=0.01)
    assert tight[1] == pytest.approx(ample[1], abs=0.01)


def test_sweeps_compute_fewer_values_and_do_not_depend_on_threads(sweeping, monkeypatch, tmp_path):
    computed, original = [], RBF.from_dots
    monkeypatch.setattr(RBF, "from_dots", lambda *x: (computed.append(x[1].size), original(*x))[1])
    vectors, truth = text_like(600, seed=14, categories=34)
    corpus = tm.Corpus(vectors, [np.flatnonzero(row) for row in truth])
    for jobs in (1, 3):
        computed.clear()
        tm.train(corpus, kernel="rbf", jobs=jobs, memory=400_000).save(tmp_path / f"{jobs}.tm")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    together = sum(computed)
    monkeypatch.setattr(kernel_tasks, "_MATRICES_TO_SWEEP", math.inf)
    tm.train(corpus, kernel="rbf", memory=400_000)
    assert sum(computed) - together > 3 * together


def test_cache_keeps_within_its_budget():
    vectors = as_float32(text_like(1000, seed=4)[0])
    assert KernelCache(vectors, Context(memory=1_000_000)).storage.nbytes <= 1_000_000
    assert KernelCache(vectors, Context(memory=AMPLE)).storage.shape == (1000, 1008)


@pytest.mark.parametrize("density", [0.3, 1.0])
def test_a_row_has_the_same_values_in_any_company(density):
    """On processors with AVX2, BLAS rounds a row by its place in the batch."""
    vectors = as_float32(sparse.csr_array(sparse.random(600, 60, density, random_state=0)))
    rows = dots.Rows(vectors)
    index, wanted = dots.DotIndex(rows), np.arange(32)
    alone = np.vstack([index.dots(rows, wanted[[row]]) for row in wanted])
    assert (index.dots(rows, wanted) == alone).all()
    expected = (vectors[wanted] @ vectors[:100].T).toarray()
    for fixed_batch in (False, True):
        assert index.dots(rows, wanted, 100, fixed_batch) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("size", [1, 15, 16, 17, 47, 64, 141])
def test_mirroring_makes_a_matrix_symmetric(size):
    lower = np.tril(np.random.default_rng(size).random((size, size), np.float32))
    matrix = aligned_empty(size, -(-size // 16) * 16)
    matrix[:, :size] = lower
    for start in range(0, size, 32):
        mirror(matrix, start, min(start + 32, size))
    assert (matrix[:, :size] == lower + np.tril(lower, -1).T).all()
    with pytest.raises(ValueError, match="cache lines"):
        mirror(matrix, 1, size)


def test_dot_products_are_computed_once_for_all_categories_and_candidates(monkeypatch):
    computed, original = [], dots.DotIndex.dots

    def counting(index, left, rows, *rest):
        computed.extend(rows)
        return original(index, left, rows, *rest)

    monkeypatch.setattr(dots.DotIndex, "dots", counting)
    fit(*text_like(200, seed=5), RBF(0.6), RBF(1.2), Polynomial(2))
    assert sorted(computed) == list(range(200))


def test_cross_scores_equal_training_without_each_fold():
    vectors, truth = text_like(150, seed=6, categories=3)
    folds = np.arange(150) % 3
    scores = KernelSVM(2).cross_scores(Problem(vectors, truth, (RBF(0.8),)), folds, Context())
    for fold in range(3):
        held, dense = folds == fold, vectors.toarray()
        peer = SVC(C=2, gamma=0.8).fit(dense[~held], truth[~held, 1])
        assert scores[held, 1] == pytest.approx(peer.decision_function(dense[held]), abs=0.01)


@pytest.mark.parametrize("kernel", [Sigmoid(5, -3), Sigmoid(0.5, 2)])
def test_indefinite_kernels_end(kernel):
    vectors, truth = text_like(200, seed=7)
    assert (
        np.linalg.eigvalsh(np.tanh(kernel.gamma * (vectors @ vectors.T).toarray() + kernel.coef0))[
            0
        ]
        < 0
    )
    assert np.isfinite(fit(vectors, truth, kernel, C=100).scores(as_float32(vectors))).all()


def test_one_text_under_opposite_labels_ends():
    corpus = tm.Corpus(["oil price", "oil price", "tea leaf", "oil well"], ["a", "b", "b", "a"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = tm.train(corpus, learner="svm:C=1e10", kernel="poly")
    converged = all(facts["converged"] for facts in model.info()["categories"].values())
    assert converged != any(each.category is tm.ConvergenceWarning for each in caught)
    assert np.isfinite(model.scores(corpus)).all()


def test_stopping_early_is_reported():
    with pytest.warns(tm.ConvergenceWarning, match="5 of 5"):
        scorer = fit(*text_like(200, seed=8), RBF(), max_iter=10)
    assert not any(facts["converged"] for facts in scorer.facts)


def test_overflowing_kernel_is_a_clear_error():
    vectors, truth = text_like(30, seed=9)
    with pytest.raises(tm.ConfigError, match="NaN or infinity"):
        fit(vectors * 1e6, truth, Polynomial(9))


def test_pruning_removes_contradictions_and_equals_training_without_them():
    vectors, truth = text_like(120, seed=10, categories=1)
    doubled, labels = sparse.vstack([vectors, vectors[:3]]), np.vstack([truth, ~truth[:3]])
    scorer = fit(doubled, labels, RBF(0.8), prune=1000)
    pruned = scorer.facts[0]["pruned"]
    assert all({row, 120 + row} & set(pruned) for row in range(3))
    assert abs(scorer.coefficients).max() < 1000
    kept, dense = np.setdiff1d(range(123), pruned), doubled.toarray()
    peer = SVC(C=1e6, gamma=0.8).fit(dense[kept], labels[kept, 0]).decision_function(dense)
    assert scorer.scores(as_float32(doubled))[:, 0] == pytest.approx(peer, abs=0.01)


@pytest.mark.parametrize(("size", "memory"), [(3000, AMPLE), (1500, 1_000_000), (600, TINY)])
def test_copies_with_opposite_labels_reach_a_high_cost_in_few_steps(size, memory):
    vectors, truth = text_like(size, seed=0, categories=1, width=2000)
    doubled, labels = sparse.vstack([vectors, vectors[:10]]), np.vstack([truth, ~truth[:10]])
    scorer = fit(doubled, labels, Polynomial(5), memory=memory, C=1000, max_iter=50_000)
    assert scorer.facts[0]["converged"]
    scores = scorer.scores(as_float32(doubled))[:, 0]
    margins = np.where(labels[:, 0], scores, -scores)
    assert margins[10:size].min() > 0.95  # weights of 1000 magnify float32's rounding
    # Only one of a pair can be on the right side, so the other's weight is at the bound.
    assert (abs(scorer.coefficients) == 1000).sum() >= 10


def test_pruning_takes_the_place_of_the_cost():
    with pytest.warns(tm.TextmarginWarning, match="C has no effect"):
        scorer = fit(sparse.eye_array(2), [[True], [False]], Linear(), C=0.01, prune=1000)
    assert abs(scorer.coefficients).max() == pytest.approx(1)


def test_pruning_keeps_the_last_document_of_a_class():
    vectors = sparse.csr_array(np.eye(4)[[0, 0, 1, 2, 3]])
    scorer = fit(vectors, np.arange(5)[:, None] == 0, RBF(), prune=1000)
    assert scorer.facts[0]["pruned"] == [1]
    assert scorer.scores(as_float32(vectors))[0, 0] == pytest.approx(1, abs=0.01)


def test_facts_for_two_orthogonal_documents():
    # w = x₁ − x₂, so ‖w‖² = 2; R² = 1; the dimension is 2.
    facts = fit(sparse.eye_array(2), [[True], [False]], Linear(), C=100).facts[0]
    assert facts["margin"] == pytest.approx(1 / math.sqrt(2))
    assert (facts["vc_estimate"], facts["vc_bound"]) == pytest.approx((2, 3))
    assert (facts["support_vectors"], facts["risk_bound"]) == (2, "vacuous")


def test_radius_and_risk_bound_by_their_formulas():
    unit = as_float32(sparse.eye_array(3))
    assert squared_radius(Polynomial(4), unit) == pytest.approx(2**4 - 1)
    assert squared_radius(RBF(0.8), unit) == pytest.approx(2 * (1 - math.exp(-0.8)))
    assert squared_radius(Intersection(), unit * 3) == pytest.approx(3)
    # 0.01 + 2 sqrt((10 (ln 2000 + 1) + ln 80) / 10000)
    assert risk_bound(0.01, 10, 10_000) == pytest.approx(0.20015, abs=1e-5)


def test_each_category_takes_the_candidate_with_the_least_vc_estimate():
    vectors, truth = text_like(200, seed=11, categories=6)
    candidates = [Polynomial(2), RBF(0.6), Intersection(), RBF(1.2)]
    alone = [fit(vectors, truth, kernel, prune=1000) for kernel in candidates]
    best = np.argmin([[facts["vc_estimate"] for facts in each.facts] for each in alone], axis=0)
    combined = fit(vectors, truth, *candidates, prune=1000)
    assert combined.kernel_of.tolist() == best.tolist()
    expected = [alone[k].scores(as_float32(vectors))[:, c] for c, k in enumerate(best)]
    assert combined.scores(as_float32(vectors)) == pytest.approx(np.array(expected).T, abs=1e-3)


def test_compression_keeps_the_decisions(tmp_path):
    vectors, truth = text_like(900, seed=12)
    model = tm.train(
        tm.Corpus(vectors[:700], [np.flatnonzero(r) for r in truth[:700]]), kernel="rbf"
    )
    model.compress(4).save(tmp_path / "small.tm")
    small = tm.load(tmp_path / "small.tm")
    sizes = [each.info()["categories"]["0"]["support_vectors"] for each in (small, model)]
    assert sizes[0] <= 700 / 4 < sizes[1]
    assert np.mean((small.scores(vectors[700:]) > 0) == (model.scores(vectors[700:]) > 0)) > 0.95


ENDLESS = """
import numpy as np, textmargin as tm
rng = np.random.default_rng(0)
corpus = tm.Corpus(rng.normal(size=(3000, 3)), rng.integers(0, 4, 3000))
class Announcing:
    def from_dots(self, dots, left_sq, right_sq):
        print(flush=True)
        return dots
try:
    tm.train(corpus, learner="svm:C=1e9,max_iter=1e15,tol=1e-12", kernel=Announcing())
except KeyboardInterrupt:
    raise SystemExit(7)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_training_that_would_never_end():
    def default_interrupt():  # a test runner in the background would pass on "ignore"
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=default_interrupt) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(1.5)
            child.send_signal(signal.SIGINT)
            assert child.wait(120) == 7  # the exit waits for every thread
        finally:
            child.kill()
