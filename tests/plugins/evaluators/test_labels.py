import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from textmargin.protocols import Outcome
from textmargin_plugins.evaluators.confidence import Confidence
from textmargin_plugins.evaluators.labels import F1, Accuracy

MEASURES = ("precision", "recall", "f1")


def outcome(truth, predicted, confidence=None):
    truth, predicted = np.array(truth, bool), np.array(predicted, bool)
    names = list("abcdef"[: truth.shape[1]])
    return Outcome(names, truth, predicted, predicted - 0.5, np.ones(len(names)), 9, confidence)


@given(st.integers(0, 1000))
def test_measures_match_scikit_learn(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 12, 5)) < [0.5, 0.3, 0.1, 0.05, 0]
    measured = F1().measure(outcome(truth, predicted))
    for average in ("micro", "macro"):
        expected = precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0
        )
        assert [measured[average][key] for key in MEASURES] == pytest.approx(expected[:3])
    each = [[row[key] for row in measured["categories"].values()] for key in (*MEASURES, "support")]
    np.testing.assert_allclose(
        each, precision_recall_fscore_support(truth, predicted, zero_division=0)
    )
    accuracy = Accuracy().measure(outcome(truth, predicted))["accuracy"]
    assert accuracy == accuracy_score(truth, predicted)


def test_with_one_label_each_the_macro_average_skips_absent_categories_as_scikit_learn_does():
    truth, predicted = [0, 0, 1, 1], [0, 2, 1, 1]
    macro = F1().measure(outcome(np.eye(5)[truth], np.eye(5)[predicted]))["macro"]
    expected = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    assert [macro[key] for key in MEASURES] == pytest.approx(expected[:3])


def test_calibration_error_and_abstention_worked_by_hand():
    confidence = np.array([0.9, 0.9, 0.9, 0.9, 0.55, 0.55])
    truth = [[1, 0], [1, 0], [1, 0], [0, 1], [1, 0], [0, 1]]
    measured = Confidence().measure(outcome(truth, [[1, 0]] * 6, confidence))
    assert measured["calibration_error"] == pytest.approx(4 / 6 * 0.15 + 2 / 6 * 0.05)
    levels = {
        row["min_confidence"]: (row["share"], row["accuracy"]) for row in measured["abstention"]
    }
    assert levels[0.5] == (1, 4 / 6)
    assert levels[0.9] == (4 / 6, 3 / 4)
    assert levels[0.95] == (0, None)


def test_confidence_in_having_no_label_is_borne_out_by_its_absence():
    measured = Confidence().measure(outcome([[0], [0]], [[0], [0]], np.array([1.0, 1.0])))
    assert measured["calibration_error"] == 0


def test_an_uncalibrated_model_gets_no_confidence_figures():
    assert Confidence().measure(outcome([[1]], [[1]])) == {}
