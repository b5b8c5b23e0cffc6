import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

import textmargin as tm
from textmargin.protocols import Context, Problem
from textmargin_plugins.baselines import rocchio
from textmargin_plugins.baselines.bayes import NaiveBayes
from textmargin_plugins.baselines.c45.learner import C45
from textmargin_plugins.baselines.knn import NearestNeighbours
from textmargin_plugins.baselines.rocchio import Rocchio

NAMES = ["bayes", "rocchio", "knn:k=5", "c45", "c45:rules=false"]
LEARNERS = [NaiveBayes(), Rocchio(), NearestNeighbours(), C45()]

rng = np.random.default_rng(0)
CLASSES = np.arange(90) % 3
RATES = rng.gamma(0.6, 1.5, (3, 20))
COUNTS, UNSEEN = (rng.poisson(RATES[rows]).astype(np.float32) for rows in (CLASSES, CLASSES[:20]))
ONE_HOT = np.eye(3, dtype=bool)[CLASSES]
TAGS = ONE_HOT | (rng.random((90, 3)) < 0.1)


def fit(learner, vectors=COUNTS, targets=TAGS, single_label=False):
    return learner.fit(Problem(vectors, targets, single_label=single_label), Context())


def scores(scorer, vectors=UNSEEN):
    return scorer.scores(sparse.csr_array(np.array(vectors, np.float32)))


def test_bayes_against_the_rest_matches_scikit_learn():
    scorer = fit(NaiveBayes(alpha=0.5))
    for category in range(3):
        peer = MultinomialNB(alpha=0.5).fit(COUNTS, TAGS[:, category])
        odds = np.diff(peer.predict_joint_log_proba(UNSEEN.astype(float)))[:, 0]
        np.testing.assert_allclose(scores(scorer)[:, category], odds, atol=1e-4)
        weights = np.diff(peer.feature_log_prob_, axis=0)[0]
        np.testing.assert_allclose(scorer.term_weights(category), weights, atol=1e-5)


def test_single_label_bayes_matches_scikit_learn_and_stays_finite_on_long_texts():
    scorer = fit(NaiveBayes(), targets=ONE_HOT, single_label=True)
    peer = MultinomialNB().fit(COUNTS, CLASSES)
    short = UNSEEN / 10
    np.testing.assert_allclose(expit(scores(scorer, short)), peer.predict_proba(short), atol=1e-5)
    long = scores(scorer, UNSEEN * 1e4)
    assert np.isfinite(long).all()
    assert (long.argmax(axis=1) == peer.predict(UNSEEN * 1e4)).all()


def test_bayes_refuses_negative_values():
    with pytest.raises(tm.DataError, match="negative"):
        fit(NaiveBayes(), COUNTS - 1)


def prototype(vectors, positive, beta):
    difference = vectors[positive].mean(axis=0) - beta * vectors[~positive].mean(axis=0)
    return normalize([np.maximum(difference, 0)])[0]


def test_rocchio_is_the_cosine_with_the_clipped_difference_of_means():
    scorer = fit(Rocchio(beta=0.5))
    prototypes = np.array([prototype(COUNTS, positive, 0.5) for positive in TAGS.T])
    cosines = normalize(UNSEEN) @ prototypes.T
    np.testing.assert_allclose(scores(scorer) + scorer.thresholds, cosines, atol=1e-6)


def test_rocchio_sets_the_threshold_of_best_f1_with_each_positive_left_out():
    positive = TAGS[:, 0]
    cosines = normalize(COUNTS) @ prototype(COUNTS, positive, 1)
    for row in np.flatnonzero(positive):
        others = np.arange(90) != row
        cosines[row] = normalize(COUNTS)[row] @ prototype(COUNTS[others], positive[others], 1)
    inside, against = COUNTS[positive].sum(axis=0), COUNTS[~positive].mean(axis=0)
    quick = rocchio._left_out_cosines(sparse.csr_array(COUNTS[positive]), inside, against)
    np.testing.assert_allclose(quick, cosines[positive], atol=1e-5)

    def f1(threshold):
        given = cosines > threshold
        return 2 * (given & positive).sum() / (given.sum() + positive.sum())

    assert f1(fit(Rocchio()).thresholds[0]) == max(map(f1, cosines))


def test_knn_matches_scikit_learn_and_its_influences_add_up():
    scorer = fit(NearestNeighbours(k=7))
    peer = KNeighborsClassifier(7, metric="cosine", weights=lambda distances: 1 - distances)
    shares = np.array(peer.fit(COUNTS, TAGS).predict_proba(UNSEEN))[:, :, 1].T
    np.testing.assert_allclose(scores(scorer), 2 * shares - 1, atol=1e-5)
    influences = scorer.influences(sparse.csr_array(UNSEEN[:1]), 1)
    assert np.count_nonzero(influences) == 7
    assert influences.sum() == pytest.approx(2 * shares[0, 1] - 1, abs=1e-5)


def test_knn_takes_exactly_k_of_tied_neighbours_and_the_prior_with_none():
    scorer = fit(NearestNeighbours(k=2), [[1, 0]] * 4, [[1], [0], [0], [0]])
    assert scores(scorer, [[1, 0], [0, 1]]).tolist() == [[0], [-0.5]]


@pytest.mark.parametrize("learner", NAMES)
@pytest.mark.parametrize("multi_label", [False, True])
def test_learns_tickets_and_survives_saving(make_tickets, tmp_path, learner, multi_label):
    train, test = make_tickets(300, 0, multi_label), make_tickets(90, 1, multi_label)
    model = tm.train(train, learner=learner, jobs=2)
    assert tm.evaluate(model, test)["micro"]["f1"] > 0.85
    model.save(tmp_path / "m.tm")
    texts = [*test.texts, "", "qzxv"]
    expected = model.scores(texts)
    np.testing.assert_array_equal(tm.load(tmp_path / "m.tm").scores(texts), expected)
    np.testing.assert_array_equal(tm.train(train, learner=learner, jobs=1).scores(texts), expected)
    np.testing.assert_array_equal(model.scores(texts[3:4]), expected[3:4])


@pytest.mark.parametrize("learner", NAMES)
def test_one_document_of_a_category_and_identical_texts_train(learner):
    corpus = tm.Corpus(["red apple"] * 5 + ["green pear"] * 4 + ["red apple"], ["a"] * 9 + ["b"])
    assert tm.train(corpus, learner=learner, folds=3).predict("green pear") == [["a"]]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_state_with_any_part_cut_short_is_refused(learner):
    state = fit(learner).state()
    arrays = [key for key, part in state.items() if hasattr(part, "shape")]
    assert arrays
    for key in arrays:
        short = state[key][:, :-1] if key == "by_term" else state[key][:-1]
        with pytest.raises(ValueError, match=r"fit|is not|features"):
            scores(learner.restore({**state, key: short}))


@pytest.mark.parametrize("learner", LEARNERS)
def test_vectors_of_another_width_are_refused(learner):
    with pytest.raises(ValueError, match="19 features"):
        scores(fit(learner), UNSEEN[:, 1:])


def test_bayes_weighs_a_term_by_its_lead_over_the_other_categories(tickets):
    model = tm.train(tickets, learner="bayes")
    counts, labels = model.vectors(tickets), np.ravel(tickets.labels)
    logs = MultinomialNB().fit(counts, labels).feature_log_prob_
    expected = np.sort(logs[1] - (logs[0] + logs[2]) / 2)[::-1][:5]
    assert [x for _, x in tm.top_terms(model, "billing", 5)] == pytest.approx(expected, abs=1e-4)
