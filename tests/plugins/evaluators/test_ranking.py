import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

from textmargin.protocols import Outcome
from textmargin_plugins.evaluators.ranking import Breakeven, Curves


def outcome(scores, truth, training_support=None):
    scores, truth = np.array(scores, np.float32, ndmin=2).T, np.array(truth, bool, ndmin=2).T
    names = list("abcdef"[: scores.shape[1]])
    support = np.array(training_support or [1] * len(names))
    return Outcome(names, truth, scores > 0, scores, support, 10)


def micro(*arguments, proportional=False):
    return Breakeven(proportional).measure(outcome(*arguments))["micro"]["breakeven"]


@pytest.mark.parametrize(
    ("ranking", "expected"),
    [("+-+--", 1 / 2), ("++--", 1), ("--++", 0), ("-++", 1 / 2), ("---", 0), ("+++", 1)],
)
def test_breakeven_of_rankings_worked_by_hand(ranking, expected):
    assert micro(-np.arange(len(ranking)), [mark == "+" for mark in ranking]) == expected


def test_ten_tied_documents_with_two_positives():
    assert micro(np.zeros(10), np.arange(10) < 2) == pytest.approx(3 / 11)


def test_a_tied_group_below_others():
    # + - then {+ + - - -}: 1 + 1 + s + s·3/3 = 3 reads at s = 1/2, so 1.5 of 3 are found.
    assert micro([3, 2, 1, 1, 1, 1, 1], [1, 0, 1, 1, 0, 0, 0]) == pytest.approx(1 / 2)


rankings = st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=6).filter(
    lambda pairs: any(positive for _, positive in pairs)
)


@given(rankings)
def test_precision_is_that_of_the_mean_search_length_over_every_order_of_ties(pairs):
    scores, truth = zip(*pairs, strict=True)
    reads = []
    for shuffled in itertools.permutations(pairs):
        ranked = sorted(shuffled, key=lambda pair: -pair[0])
        reads.append([place for place, (_, positive) in enumerate(ranked, 1) if positive])
    expected = np.arange(1, sum(truth) + 1) / np.mean(reads, axis=0)
    curves = Curves(points=sum(truth)).measure(outcome(scores, truth))["curves"]
    np.testing.assert_allclose(curves["micro"], expected)


@given(rankings)
def test_breakeven_is_where_the_curve_meets_the_diagonal(pairs):
    scores, truth = zip(*pairs, strict=True)
    curves = Curves(points=1000).measure(outcome(scores, truth))["curves"]
    crossing = curves["recall"][curves["micro"] >= curves["recall"] - 1e-9].max(initial=0)
    assert micro(scores, truth) == pytest.approx(crossing, abs=1e-3)


@given(rankings, st.booleans())
def test_the_order_of_documents_never_matters(pairs, proportional):
    def of(pairs):
        scores, truth = zip(*pairs, strict=True)
        return micro([scores, scores], [truth, truth], [1, 3], proportional=proportional)

    assert of(pairs) == of(pairs[::-1])


def test_curve_without_ties_matches_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.2
    scores = rng.normal(size=200) + truth
    precision, recall, _ = precision_recall_curve(truth, scores)
    curves = Curves(points=int(truth.sum())).measure(outcome(scores, truth))["curves"]
    expected = [precision[np.isclose(recall, level)].max() for level in curves["recall"]]
    np.testing.assert_allclose(curves["categories"]["a"], expected)


def test_micro_lowers_one_threshold_and_macro_skips_absent_categories():
    scores = [[9, 8, 7], [3, 2, 1], [0, 0, 0]]
    measured = Breakeven().measure(outcome(scores, [[1, 0, 0], [1, 0, 0], [0, 0, 0]]))
    assert measured["micro"]["breakeven"] == 0.5
    assert measured["macro"]["breakeven"] == 1


def test_proportional_assignment_ignores_each_categorys_scale():
    scores, truth = [[9, 8, 7, 6], [0.4, 0.3, 0.2, 0.1]], [[1, 0, 0, 0], [1, 1, 1, 0]]
    assert micro(scores, truth, [10, 30]) == 1 / 4
    assert micro(scores, truth, [10, 30], proportional=True) == 1


def test_a_category_unseen_in_training_is_never_found():
    result = outcome([[2, 1, 0], [9, 0, 0]], [[1, 0, 0], [1, 0, 0]], [5, 0])
    measured = Breakeven().measure(result)
    assert measured["categories"] == {"a": {"breakeven": 1}, "b": {"breakeven": 0}}
    assert measured["micro"]["breakeven"] == 0.5
    assert Curves(points=2).measure(result)["curves"]["micro"].tolist() == [1, 0]
