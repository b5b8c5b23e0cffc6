import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

import textmargin as tm
from textmargin.protocols import Context
from textmargin_plugins.selectors import association, strength
from textmargin_plugins.selectors.association import ChiSquared, InformationGain
from textmargin_plugins.selectors.ranking import DocumentFrequency, presence
from textmargin_plugins.selectors.strength import TermStrength


def matrices(counts, targets):
    return sparse.csr_array(np.array(counts, np.float32)), sparse.csc_array(np.array(targets, bool))


def merits(selector, counts, targets):
    counts, targets = matrices(counts, targets)
    return selector.combined(presence(counts), targets, Context())


def chi_squared(term, category):
    table = np.bincount(2 * term + category, minlength=4).reshape(2, 2)
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
        return 0
    return chi2_contingency(table, correction=False).statistic


def information_gain(term, category):
    return mutual_info_score(term, category) / np.log(2)


def random_data(seed):
    rng = np.random.default_rng(seed)
    return rng.poisson([0, 0.1, 0.2, 0.5, 1, 9], (20, 6)), rng.random((20, 3)) < [0.1, 0.7, 0.3]


def test_chi_squared_counts_absence_too():
    assert merits(ChiSquared(), [[1], [1], [0], [0]], [[1], [1], [0], [0]]) == pytest.approx([4])


@pytest.mark.parametrize("over", ["sum", "max", "mean"])
def test_chi_squared_with_one_class_is_zero(over):
    assert merits(ChiSquared(over=over), [[1], [1], [0], [0]], [[1]] * 4).tolist() == [0]


def test_information_gain_ignores_counts():
    assert merits(InformationGain(), [[1], [2], [1], [2]], [[0], [1], [0], [1]]).tolist() == [0]


@pytest.mark.parametrize(
    ("selector", "oracle"), [(ChiSquared, chi_squared), (InformationGain, information_gain)]
)
@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_every_combination_matches_the_full_table(monkeypatch, selector, oracle, seed):
    monkeypatch.setattr(association, "_ENTRIES_PER_BLOCK", 15)
    counts, targets = random_data(seed)
    table = np.array([[oracle(term > 0, category) for category in targets.T] for term in counts.T])
    expected = {"sum": table.sum(1), "max": table.max(1), "mean": table @ targets.mean(0)}
    for over, values in expected.items():
        np.testing.assert_allclose(merits(selector(over=over), counts, targets), values, atol=1e-9)
    chosen = selector(k=2, over="per-category").select(*matrices(counts, targets), Context())
    for columns, of_category in zip(chosen, table.T, strict=True):
        np.testing.assert_allclose(of_category[columns], np.sort(of_category)[:-3:-1], atol=1e-9)


def test_k_and_skip_cut_a_band_from_the_ranking():
    data = matrices([[9, 1, 1, 0], [0, 1, 1, 0], [0, 0, 1, 0]], [[1], [0], [0]])
    assert DocumentFrequency(k=2).select(*data, Context()).tolist() == [2, 1]
    assert DocumentFrequency(k=2, skip=1).select(*data, Context()).tolist() == [1, 0]
    assert DocumentFrequency(k=99).select(*data, Context()).tolist() == [2, 1, 0, 3]


def test_thousands_of_categories_need_no_dense_table():
    rng, n, terms, categories = np.random.default_rng(0), 5000, 100_000, 5000
    rows = np.repeat(np.arange(n), 10)
    counts = sparse.csr_array(
        (np.ones(10 * n), (rows, rng.integers(terms, size=10 * n))), (n, terms)
    )
    targets = sparse.eye_array(n, categories, dtype=bool, format="csc")
    tracemalloc.start()
    chosen = InformationGain(k=10).select(counts, targets, Context())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(chosen) == 10
    assert peak < terms * categories / 10


@pytest.mark.parametrize(("cells", "jobs"), [(10_000, 1), (70, 1), (70, 2)])
def test_term_strength_matches_a_count_over_all_pairs(monkeypatch, cells, jobs):
    monkeypatch.setattr(strength, "_CELLS_PER_BLOCK", cells)
    counts = np.random.default_rng(1).poisson(0.6, (30, 25))
    vectors = counts * np.log(30 / (counts > 0).sum(axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    pairs = sorted(
        itertools.permutations(range(30), 2), key=lambda p: -vectors[p[0]] @ vectors[p[1]]
    )
    first, second = (counts[list(rows)] > 0 for rows in zip(*pairs[: 30 * 4], strict=True))
    found = TermStrength(relatives=4).strength(sparse.csr_array(counts), Context(jobs=jobs))
    np.testing.assert_allclose(found, (first & second).sum(axis=0) / first.sum(axis=0))


def test_term_strength_with_no_related_documents_is_zero():
    assert not TermStrength().strength(sparse.eye_array(4, format="csr"), Context()).any()


@pytest.mark.parametrize(
    "spec", ["chi2:k=24", "ig:k=24,over=max", "ig:k=16,over=per-category", "term-strength:k=24"]
)
def test_selection_drops_the_filler_and_survives_saving(tickets, tmp_path, spec):
    tm.train(tickets, selector=spec, learner="bayes").save(tmp_path / "m.tm")
    model = tm.load(tmp_path / "m.tm")
    assert model.info()["terms"] <= 24
    assert tm.evaluate(model, tickets)["accuracy"] > 0.95
