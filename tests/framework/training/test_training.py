import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import textmargin as tm
from textmargin.data.folds import stratified_folds
from textmargin.data.labels import Schema
from textmargin.model.calibration import Calibration
from textmargin.protocols import Shortlist
from textmargin.training import partitions

LEARNERS = ["linear-svm", "svm"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_new_documents_get_their_labels(learner, make_tickets):
    for multi_label in (False, True):
        model = tm.train(make_tickets(200, 0, multi_label), learner=learner)
        fresh = make_tickets(50, 9, multi_label)
        right = [
            sorted(a) == sorted(b) for a, b in zip(model.predict(fresh), fresh.labels, strict=True)
        ]
        assert np.mean(right) > 0.9


def test_predictions_have_as_many_labels_as_training_allowed(tickets, tagged_tickets):
    labelled = tagged_tickets.subset(r for r, labels in enumerate(tagged_tickets.labels) if labels)
    texts = ["please help", "refund invoice price parcel courier delivery"]
    for corpus, expected in ((tickets, [1, 1]), (labelled, [1, 2]), (tagged_tickets, [0, 2])):
        assert list(map(len, tm.train(corpus, learner="linear-svm").predict(texts))) == expected


def test_one_category_is_an_error_and_one_on_every_document_is_constant():
    with pytest.raises(tm.DataError, match="only one category"):
        tm.train(tm.Corpus(["a b", "c d"], ["x", "x"]))
    model = tm.train(tm.Corpus(["oil", "tea"] * 3, [["news", "oil"], ["news", "tea"]] * 3))
    assert all("news" in labels for labels in model.predict(["oil", "tea", "qzxv", ""]))


@pytest.mark.parametrize("learner", LEARNERS)
def test_row_order_does_not_change_what_a_score_means(learner):
    corpus = tm.Corpus(["oil well", "oil rig", "tea leaf", "tea pot"], ["oil", "oil", "tea", "tea"])
    forward = tm.train(corpus, learner=learner).scores(["oil", "tea"])
    backward = tm.train(corpus.subset([3, 2, 1, 0]), learner=learner).scores(["oil", "tea"])
    assert (forward > 0).tolist() == [[True, False], [False, True]]
    assert backward == pytest.approx(forward, abs=0.01)


def test_a_line_break_is_a_space(tickets):
    scores = tm.train(tickets).scores(["refund my parcel", "refund\nmy\r\nparcel"])
    assert scores[0].tolist() == scores[1].tolist()


@pytest.mark.parametrize("learner", LEARNERS)
def test_splitting_into_parts_changes_nothing(learner, tagged_tickets, monkeypatch):
    method = {"learner": learner, "tokenizer": ["porter", "chars:min_df=2"], "weighting": "bm25"}
    whole = tm.train(tagged_tickets, **method).scores(tagged_tickets)
    monkeypatch.setattr(partitions, "PART_SIZE", 7)
    monkeypatch.setattr("textmargin.model.model._BATCH_DOCUMENTS", 11)
    assert tm.train(tagged_tickets, **method).scores(tagged_tickets) == pytest.approx(
        whole, abs=1e-5
    )


def test_another_width_stays_aligned_if_sparse_and_is_refused_if_dense():
    model = tm.train(tm.Corpus(np.eye(3), ["a", "b", "c"]), learner="linear-svm")
    for vectors in (np.eye(2), np.eye(5)[:2]):
        assert model.predict(sparse.csr_array(vectors)) == [["a"], ["b"]]
        with pytest.raises(tm.DataError, match=f"{vectors.shape[1]} columns.*trained on 3"):
            model.predict(vectors)
    with pytest.raises(tm.DataError, match="trained on vectors"):
        model.predict(["a text"])


def test_no_documents_give_no_predictions(tickets):
    model = tm.train(tickets, learner="linear-svm")
    assert (model.predict([]), model.scores([]).shape) == ([], (0, 3))


@pytest.mark.parametrize("multi_label", [False, True])
def test_probabilities_never_disagree_with_labels(make_tickets, multi_label):
    model = tm.train(make_tickets(120, 1, multi_label))
    answers = model.classify([*make_tickets(60, 2, True).texts, "", "qzxv"])
    lowest_given = np.where(answers.chosen, answers.probabilities, 2).min(axis=1)
    assert (lowest_given >= np.where(answers.chosen, 0, answers.probabilities).max(axis=1)).all()
    assert [bool(each) for each in answers.answers(0.9)] == [
        bool(labels) and sure >= 0.9
        for labels, sure in zip(answers.labels, answers.confidence, strict=True)
    ]


def test_uncalibrated_probabilities_say_so(tickets):
    with pytest.warns(tm.TextmarginWarning, match="folds=5"):
        tm.train(tickets, learner="linear-svm").probabilities(["refund"])


def test_calibration_recovers_the_curve_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.6, (20_000, 4)).astype(np.float32)
    several = rng.random(scores.shape) < 1 / (1 + np.exp(-(3 * scores - 1)))
    curve = Calibration.fit(
        Shortlist.whole(scores), sparse.csr_array(several), Schema([], False, True)
    )
    assert (curve.slope, curve.offset, curve.best_weight) == pytest.approx((3, -1, 0), abs=0.12)
    assert (curve.best_slope, curve.best_offset) == pytest.approx((3, -1), abs=0.12)
    one = np.eye(4, dtype=bool)[(4 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    single = Schema([], True, False)
    whole, labels = Shortlist.whole(scores), sparse.csr_array(one)
    assert Calibration.fit(whole, labels, single).slope == pytest.approx(4, abs=0.1)
    # Among the two best, the odds are as before, and the rest of the chance is elsewhere.
    curve = Calibration.fit(two := whole.best(2), labels, single)
    assert curve.slope == pytest.approx(4, abs=0.2)
    assert curve.probabilities(two, single).sum(axis=1) == pytest.approx(
        two.gather(labels).sum() / 20_000
    )


def test_folds_share_out_every_category():
    truth = np.random.default_rng(0).random((1000, 6)) < [0.5, 0.3, 0.1, 0.05, 0.01, 0.005]
    folds = stratified_folds(sparse.csr_array(truth), 5, seed=0)
    shares = np.array([truth[folds == fold].sum(axis=0) for fold in range(5)])
    assert np.bincount(folds).tolist() == [200] * 5
    assert (np.ptp(shares, axis=0) <= [6, 5, 4, 3, 2, 1]).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_predicting_from_several_threads(learner, make_tickets):
    model, texts = tm.train(make_tickets(90, 0), learner=learner), make_tickets(700, 5).texts
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(model.scores, [texts] * 8))
    assert all(np.array_equal(each, model.scores(texts)) for each in results)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_training_after_fork(tickets):
    def train_both():
        assert all(
            tm.train(tickets, learner=each).predict(["refund"]) == [["billing"]]
            for each in LEARNERS
        )

    train_both()
    child = multiprocessing.get_context("fork").Process(target=train_both, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_training_with_nowhere_to_cache_compiled_code():
    # Permissions do not bind root, so numba is told that it found no writable folder.
    script = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import textmargin as tm
from textmargin_plugins.svm import descent
assert isinstance(descent._epoch._cache, caching.NullCache)
print(tm.train(tm.Corpus(["oil", "tea"], ["a", "b"]), learner="linear-svm").predict("tea"))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "[['b']]\n", result.stderr
