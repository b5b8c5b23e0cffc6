import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score

from textmargin.data.uncertainty import describe_baseline, judge, usual_labels

NAMES, EYE = list("abcd"), np.eye(4, dtype=bool)


def answers(size, seed=0, skill=0.6):
    rng = np.random.default_rng(seed)
    true = rng.choice(4, size, p=[0.4, 0.3, 0.2, 0.1])
    return true, np.where(rng.random(size) < skill, true, rng.integers(0, 4, size))


def test_accuracy_has_wilsons_interval_and_the_baseline_is_the_dummys():
    true, given = answers(200)
    found = judge(EYE[true], EYE[given], NAMES, usual_labels(np.bincount(true), 200, True))
    wilson = stats.binomtest(int(np.sum(true == given)), 200).proportion_ci(method="wilson")
    assert found["intervals"]["accuracy"] == pytest.approx(list(wilson))
    dummy = DummyClassifier().fit(true, true)
    assert found["baseline"]["accuracy"] == dummy.score(true, true)
    assert found["baseline"]["macro_f1"] == pytest.approx(
        f1_score(true, dummy.predict(true), average="macro")
    )
    assert found["beats_baseline"] and "no better" not in describe_baseline(found)


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_intervals_of_f1_agree_with_a_bootstrap(average):
    rng = np.random.default_rng(0)
    truth = rng.random((500, 4)) < [0.4, 0.2, 0.1, 0.1]
    given = truth ^ (rng.random(truth.shape) < 0.1)
    resamples = rng.integers(0, 500, (300, 500))
    drawn = [f1_score(truth[rows], given[rows], average=average) for rows in resamples]
    found = judge(truth, given, NAMES, np.array([0]))
    assert found[f"{average}_f1"] == pytest.approx(f1_score(truth, given, average=average))
    assert found["intervals"][f"{average}_f1"] == pytest.approx(
        np.quantile(drawn, [0.025, 0.975]), abs=0.01
    )


def test_an_interval_over_groups_covers_the_truth_where_one_over_documents_does_not():
    covered = {True: [], False: []}
    for seed in range(200):
        rng, groups = np.random.default_rng(seed), np.repeat(np.arange(6), 50)
        right = rng.random(300) < rng.beta(7, 3, 6)[groups]
        for grouped in covered:
            found = judge(
                EYE[[0] * 300], EYE[1 - right], NAMES, np.array([0]), groups if grouped else None
            )
            low, high = found["intervals"]["accuracy"]
            covered[grouped].append(low <= 0.7 <= high)
    assert np.mean(covered[True]) > 0.92 and np.mean(covered[False]) < 0.7


def test_a_model_that_is_no_better_than_the_baseline_is_told_so():
    true = np.array([0] * 70 + [1] * 30)
    worse, lucky = np.where(np.arange(100) < 5, 1, 0), np.where(np.arange(100) > 97, 1, 0)
    said = [
        describe_baseline(judge(EYE[true], EYE[x], NAMES, np.array([0]))) for x in (worse, lucky)
    ]
    assert (
        said[0]
        == "accuracy 70.0%, by always answering 'a'. The model is no better than this baseline"
    )
    assert "could be chance" in said[1]


def test_with_several_labels_the_baseline_is_the_best_constant():
    # Of 10 documents, {a} gives an F1 of 12/22, {a, b} 22/32 and {a, b, c} 24/42.
    assert usual_labels(np.array([6, 5, 1]), 10, False).tolist() == [0, 1]
    truth = np.arange(10)[:, None] < 2
    baseline = judge(truth, truth, ["spam"], np.array([0]))["baseline"]
    assert (baseline["accuracy"], baseline["accuracy_by_no_label"]) == (0.8, True)
