"""Newton's method on documents that stay in their partitions."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

import textmargin as tm
from textmargin.contracts.problem import VectorStore
from textmargin.protocols import Context, Held, Problem
from textmargin_plugins.svm.linear_svm import LinearSVM

RNG = np.random.default_rng(0)
DENSE = (RNG.random((240, 30)) * (RNG.random((240, 30)) < 0.2)).astype(np.float32)
TRUTH = DENSE @ RNG.normal(size=(30, 19)) + RNG.normal(0, 0.3, (240, 19)) > 0.3


def in_parts(weights=None):
    parts = [Held(sparse.csr_array(rows)) for rows in np.split(DENSE, [7, 100])]
    return Problem(VectorStore(parts, 30), TRUTH, weights=weights)


def peer(rows, column, weights=None, **options):
    model = LinearSVC(dual=False, tol=1e-8, **options)
    return model.fit(DENSE[rows], TRUTH[rows, column], weights).decision_function(DENSE)


@pytest.mark.parametrize("cost", [0.1, 10.0])
def test_it_reaches_liblinears_optimum(cost):
    weights = 1.0 + np.arange(240) % 3
    scorer = LinearSVM(C=cost, spread=True).fit(in_parts(weights), Context())
    expected = np.column_stack([peer(slice(None), n, weights, C=cost) for n in range(19)])
    assert scorer.scores(sparse.csr_array(DENSE)) == pytest.approx(expected, abs=0.005)


def test_folds_and_class_weights_are_as_training_without_each_fold():
    folds = np.arange(240) % 3 - 1
    learner = LinearSVM(class_weight="balanced", spread=True)
    scores = learner.cross_scores(in_parts(), folds, Context())
    for fold, column in np.ndindex(2, 19):
        expected = peer(folds != fold, column, class_weight="balanced")[folds == fold]
        assert scores[folds[folds >= 0] == fold, column] == pytest.approx(expected, abs=0.005)


def test_the_hinge_is_refused():
    with pytest.raises(tm.ConfigError, match="loss=hinge needs all the vectors"):
        LinearSVM(loss="hinge", spread=True).fit(in_parts(), Context())
