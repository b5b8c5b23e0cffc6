import re

import numpy as np
import pytest
from scipy import sparse

import textmargin as tm
from textmargin_plugins.svm.linear_scorer import LinearScorer

TOPICS = 6


def topics(size, seed):
    """Each text has two of its topic's eight words, and ten of 20,000 that say nothing."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, TOPICS, size)
    texts = [
        " ".join([f"t{label}x{n}" for n in rng.integers(0, 8, 2)] + [f"w{n}" for n in noise])
        for label, noise in zip(labels, rng.zipf(1.15, (size, 10)) % 20_000, strict=True)
    ]
    return tm.Corpus(texts, labels)


def likeness(small, whole, documents):
    return np.corrcoef(small.scores(documents).ravel(), whole.scores(documents).ravel())[0, 1]


def saved(model, path):
    model.save(path)
    return tm.load(path), path.stat().st_size


@pytest.mark.parametrize(
    "method",
    [
        {"weighting": "tfidf"},
        {"weighting": "bm25"},
        {"weighting": "tf"},
        {"tokenizer": ["words:ngrams=2", "chars"]},
        {"selector": "chi2:k=2000"},
    ],
    ids=str,
)
def test_a_linear_model_fits_the_size_and_keeps_its_answers(method, tmp_path):
    model, test = tm.train(topics(2500, 0), learner="linear-svm", **method), topics(300, 1)
    small = model.compress(size="30kB")
    loaded, size = saved(small, tmp_path / "small.tm")
    assert 27_000 < size <= 30_000 < saved(model, tmp_path / "whole.tm")[1] / 3
    assert np.array_equal(loaded.scores(test), small.scores(test))
    assert np.mean(np.equal(loaded.predict(test), model.predict(test))) > 0.98
    assert likeness(loaded, model, test) > 0.95
    assert ((loaded.classify(test).in_scope >= 0) & (loaded.classify(test).in_scope <= 1)).all()
    assert tm.top_terms(loaded, "3")[0][0].strip().startswith(("t3", "3x"))


def test_without_a_size_a_linear_model_shrinks_by_the_ratio(tmp_path):
    model = tm.train(topics(1500, 0), learner="linear-svm")
    sizes = [saved(x, tmp_path / "m.tm")[1] for x in (model, model.compress(4), model.compress())]
    assert [sizes[0] / size for size in sizes[1:]] == pytest.approx([4.1, 10.2], rel=0.03)


def test_a_compressed_model_compresses_further(tmp_path):
    model, test = tm.train(topics(1500, 0), learner="linear-svm"), topics(300, 1)
    twice = saved(model.compress(size=40_000), tmp_path / "m.tm")[0].compress(size=20_000)
    assert saved(twice, tmp_path / "m.tm")[1] <= 20_000
    assert likeness(twice, model, test) > 0.95


def test_vectors_keep_their_columns():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 400))
    model = tm.train(tm.Corpus(vectors, vectors[:, :20].argmax(axis=1)), learner="linear-svm")
    assert likeness(model.compress(1.8), model, vectors) > 0.99


def test_a_kernel_model_fits_the_size(tmp_path):
    model = tm.train(topics(1500, 0), kernel="rbf")
    limit = int(0.9 * saved(model, tmp_path / "m.tm")[1])
    small, size = saved(model.compress(size=limit), tmp_path / "m.tm")
    assert 0.9 * limit < size <= limit
    assert likeness(small, model, topics(300, 1)) > 0.95
    with pytest.raises(tm.ConfigError, match="the least is"):
        model.compress(size=limit // 2)


def test_a_size_out_of_reach_names_the_least_and_one_already_met_warns(tmp_path):
    model = tm.train(topics(300, 0), learner="linear-svm")
    with pytest.raises(tm.ConfigError, match="the least is") as refusal:
        model.compress(size=500)
    least = int(re.sub(r"\D", "", str(refusal.value).split()[-1]))
    assert saved(model.compress(size=least), tmp_path / "m.tm")[1] == least
    with pytest.warns(tm.TextmarginWarning, match="already that small"):
        assert model.compress(size="1GB") is model


def test_pruning_by_hand():
    # The worths are 1.27² and 0.5², 0.8² / 100, and 0.9². A row takes 11 bytes, and a weight 2.
    weights = np.array([[1.27, 0.5], [0.8, 0], [0.904, 0]], np.float32)
    scorer = LinearScorer(weights, np.zeros(2, np.float32), np.ones(2, bool))
    kept, small = scorer.prune(np.array([1, 0.01, 1]), np.full(3, 10), 28)
    assert kept.tolist() == [0, 2]
    assert small.scores(sparse.eye_array(2, format="csr")) == pytest.approx(
        np.array([[1.27, 0.5], [0.9, 0]])
    )
