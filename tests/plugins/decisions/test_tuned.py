import numpy as np
import pytest
from sklearn.metrics import f1_score

from textmargin_plugins.decisions.tuned import Tuned


def shifted_scores(shares, centres, size=6000, seed=0):
    """Positives and negatives lie 0.5 above and below each category's centre."""
    rng = np.random.default_rng(seed)
    truth = rng.random((size, len(shares))) < shares
    return (truth - 0.5 + centres + rng.normal(0, 0.25, truth.shape)).astype(np.float32), truth


def test_finds_the_best_threshold_of_large_categories():
    scores, truth = shifted_scores([0.3, 0.3, 0.3], [-0.4, -0.2, -0.1])
    chosen = Tuned().fit(scores, truth, False).adjust(scores) > 0
    for column in range(3):
        cuts = np.linspace(-1, 1, 41)
        best = max(f1_score(truth[:, column], scores[:, column] > cut) for cut in cuts)
        assert f1_score(truth[:, column], chosen[:, column]) > best - 0.005


def test_a_rare_category_stays_near_the_shared_threshold():
    scores, truth = shifted_scores([0.2, 0.2, 0.001, 0.001], [0, 0, 0, 0.5])
    values = Tuned().fit(scores, truth, False).values
    assert values[3] == pytest.approx(values[2], abs=0.06)


def test_thresholds_do_not_spoil_the_fallback_label():
    # The first category is the usual answer, and nearly always has the best score, if a low one.
    rng = np.random.default_rng(1)
    truth = np.eye(4, dtype=bool)[rng.choice(4, 5000, p=[0.7, 0.1, 0.1, 0.1])]
    truth[:200, 1] = True
    scores = (0.8 * truth + [-0.7, -1, -1, -1] + rng.normal(0, 0.3, truth.shape)).astype(np.float32)

    def micro_f1(adjusted):
        chosen = (adjusted > 0) | (adjusted == adjusted.max(axis=1, keepdims=True))
        return f1_score(truth, chosen, average="micro")

    assert micro_f1(Tuned().fit(scores, truth, False).adjust(scores)) >= micro_f1(scores) - 0.002


def test_nothing_is_learnt_from_one_label_each_or_from_a_handful():
    scores, truth = shifted_scores([0.3, 0.3], [-0.4, 0.2])
    assert not Tuned().fit(scores, truth, True).values.any()
    assert not Tuned().fit(scores[:10], truth[:10], False).values.any()
