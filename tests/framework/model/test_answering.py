"""`in_scope`, and thresholds for a precision or a recall."""

import json

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity

import textmargin as tm
from textmargin.model import scope
from textmargin.model.policy import lower_bound, reach_precision
from textmargin.model.scope import Exemplars
from textmargin.model.sketch import Sketch


def noisy(size, seed, several=False, outside=0):
    """Topics that share many words, so that some answers are wrong; and texts of no topic."""
    rng, texts, labels = np.random.default_rng(seed), [], []
    for row in range(size):
        own = sorted({row % 3, rng.integers(3) if several else row % 3})
        words = [f"w{n:.0f}" for topic in own for n in rng.normal(20 + 7 * topic, 6, 4)]
        texts.append(" ".join(words))
        labels.append([("ham", "spam", "toast")[topic] for topic in own])
    texts += [f"w{rng.integers(10, 45)} other{n} words{n} here" for n in range(outside)]
    return tm.Corpus(texts, labels + [["nothing"]] * outside)


@pytest.fixture(scope="module")
def model():
    return tm.train(noisy(600, 0), learner="linear-svm:C=0.1", folds=3)


@pytest.mark.parametrize(
    "method",
    [{"learner": x} for x in ("linear-svm", "svm", "bayes", "rocchio", "knn", "c45")]
    + [{"learner": "bayes", "selector": "chi2:k=30,over=per-category"}],
)
@pytest.mark.parametrize("folds", [0, 3])
def test_in_scope_tells_other_texts_apart_for_every_learner(tmp_path, method, folds):
    tm.train(noisy(300, 0), folds=folds, **method).save(tmp_path / "m.tm")
    test = noisy(150, 1, outside=50)
    in_scope = tm.load(tmp_path / "m.tm").classify([*test.texts, ""]).in_scope
    assert roc_auc_score(np.arange(200) < 150, in_scope[:-1]) > 0.85
    assert np.mean(in_scope[:150] > 0.5) > 0.85 and in_scope[-1] == 0 and in_scope.max() <= 1


def test_in_scope_does_not_depend_on_the_batch(model, monkeypatch):
    texts = noisy(20, 1, outside=5).texts
    together = model.classify(texts).in_scope
    assert [model.classify(text).in_scope[0] for text in texts] == together.tolist()
    monkeypatch.setattr(tm.Model, "batch_size", 4)
    assert model.classify(texts).in_scope.tolist() == together.tolist()


def test_few_texts_have_the_in_scope_that_scipy_gives(model, monkeypatch):
    texts = noisy(40, 1, outside=5).texts
    few = model.classify(texts).in_scope
    monkeypatch.setattr(scope, "_FEW_ENTRIES", -1)
    assert model.classify(texts).in_scope == pytest.approx(few, abs=1e-6)


def test_likeness_is_the_cosine_to_the_nearest_of_the_category():
    rng, owners = np.random.default_rng(0), np.repeat([0, 1], [6, 2])
    kept, asked = rng.normal(size=(8, 30)), rng.normal(size=(2, 30))
    exemplars, cosines = (
        Exemplars.of(0, sparse.csr_array(kept), owners, 3, dense=True),
        cosine_similarity(asked, kept),
    )
    expected = [cosines[0, :6].max(), cosines[1, 6:].max()]
    assert exemplars.likeness(sparse.csr_array(asked), None, np.array([0, 1])) == pytest.approx(
        expected, abs=0.01
    )


def test_a_model_can_keep_no_exemplars():
    assert (
        tm.train(noisy(300, 0), learner="bayes", exemplars=0)._first.answerer.scope.exemplars
        is None
    )


def test_the_bound_is_clopper_and_pearsons():
    exact = stats.binomtest(93, 100, alternative="greater").proportion_ci(0.9).low
    assert lower_bound(np.array([93, 0]), 100) == pytest.approx([exact, 0])


def test_a_promised_precision_holds_nine_times_in_ten():
    """Probabilities are true and uniform from 0.5 to 1, so the precision above t is (1 + t) / 2."""
    held = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        chances = rng.uniform(0.5, 1, 800)
        threshold, _ = reach_precision(
            0.85, rng.random(800) < chances, np.arange(800), chances, None
        )
        held.append((1 + 1 / (1 + np.exp(-threshold))) / 2)
    assert 0.85 < np.mean(np.array(held) >= 0.85) < 0.97 and np.mean(held) < 0.89


@pytest.mark.parametrize("several", [False, True])
def test_training_for_a_precision(several):
    model = tm.train(noisy(900, 0, several), learner="linear-svm:C=0.1", precision=0.93)
    test, promised = noisy(1500, 1, several), model.info()["policy"]["answered"]
    answers, truth = model.classify(test), test.targets(model.categories).toarray()
    assert precision_score(truth, answers.guesses, average="micro") < 0.92
    assert precision_score(truth, answers.chosen, average="micro") > 0.92
    assert 1 - answers.abstained.mean() == pytest.approx(promised, abs=0.08)


def test_calibrating_on_traffic_with_texts_out_of_scope(model):
    with pytest.warns(tm.TextmarginWarning, match="out of scope: nothing"):
        calibrated = tm.calibrate(model, noisy(400, 1, outside=400), precision=0.9)
    test = noisy(600, 2, outside=600)
    right, given = np.array(
        [(x == y, bool(x)) for x, y in zip(calibrated.predict(test), test.labels, strict=True)]
    ).T
    figures = tm.evaluate(calibrated, test, out_of_scope="nothing")
    assert figures["answered"]["precision"] == right.sum() / given.sum() > 0.88
    assert figures["scope"]["in_scope_accuracy"] == right[:600].mean() > 0.3
    assert figures["scope"]["out_of_scope_recall"] == 1 - given[600:].mean() > 0.9
    auroc = roc_auc_score(np.arange(1200) < 600, model.classify(test).in_scope)
    assert figures["scope"]["auroc"] == pytest.approx(auroc)
    assert all(model.predict(test.texts[:600]))  # the original is as it was


@pytest.mark.parametrize("several", [False, True])
def test_a_recall_moves_one_category(several):
    model = tm.train(noisy(600, 0, several), learner="linear-svm:C=0.1", folds=3)
    moved, test = (
        tm.calibrate(model, noisy(1500, 1, several), recall={"spam": 0.97}),
        noisy(1500, 2, several),
    )
    truth = test.targets(model.categories).toarray()[:, 1]
    before, after = (
        recall_score(truth, each.classify(test).chosen[:, 1]) for each in (model, moved)
    )
    assert before < 0.93 and 0.96 < after < 0.998
    np.testing.assert_array_equal(moved.scores(test)[:, ::2], model.scores(test)[:, ::2])
    np.testing.assert_allclose(moved.probabilities(test), model.probabilities(test), atol=1e-5)


def test_an_aim_that_cannot_be_reached_is_told(model):
    with pytest.raises(tm.DataError, match=r"99.9% cannot be reached.*2,302 even with no mistake"):
        tm.calibrate(model, noisy(90, 1), precision=0.999)
    with pytest.raises(tm.DataError, match=r"at least 230 documents in that category.* 30"):
        tm.calibrate(model, noisy(90, 1), recall={"spam": 0.99})
    with pytest.raises(tm.DataError, match="all be reached at once"):
        tm.calibrate(model, noisy(900, 1), recall={"spam": 0.97, "ham": 0.97})
    with pytest.raises(tm.DataError, match="cannot be reached"):
        tm.train(noisy(90, 0), learner="bayes", precision=0.999)
    with pytest.raises(tm.DataError, match="cannot be promised: most categories have only one"):
        tm.train(tm.Corpus(["red", "blue"], ["a", "b"]), learner="bayes", precision=0.5)


def test_no_aim_is_dropped_unless_it_is_set_to_0(model):
    sample = noisy(1500, 1)
    sure = tm.calibrate(model, sample, precision=0.93)
    assert tm.calibrate(sure, noisy(1500, 2)).info()["policy"]["precision"] == 0.93
    with pytest.raises(tm.ConfigError, match=r"either a precision or a recall.*precision=0"):
        tm.calibrate(sure, sample, recall={"spam": 0.8})
    with pytest.raises(tm.ConfigError, match="either a precision or a recall"):
        tm.train(sample, config=sure, recall={"spam": 0.8})
    finding = tm.calibrate(sure, sample, precision=0, recall={"SPAM": 0.8})
    both = {"spam": 0.8, "ham": 0.7}
    assert tm.calibrate(finding, sample, recall={"ham": 0.7}).info()["policy"]["recall"] == both
    assert tm.train(sample, config=finding, recall={"ham": 0.7}).info()["policy"]["recall"] == both


def test_a_dropped_aim_does_not_come_back(tmp_path):
    sure = tm.train(noisy(600, 0), learner="linear-svm:C=0.1", precision=0.93)
    tm.calibrate(sure, noisy(300, 1), precision=0).save(tmp_path / "m.tm")
    assert "precision" not in tm.load(tmp_path / "m.tm").info()["config"]
    assert tm.train(noisy(600, 0), config=tmp_path / "m.tm").info()["policy"] is None


def test_compressing_does_not_keep_or_drop_an_aim_unasked(model):
    sure = tm.calibrate(model, noisy(600, 1), precision=0.93)
    with pytest.raises(tm.ConfigError, match=r"no longer hold.*drop_aim=True"):
        sure.compress(2)
    small = sure.compress(2, drop_aim=True)
    assert (small.info()["policy"], small.config.precision) == (None, None)


def test_evaluate_says_first_that_an_aim_is_missed(model, cli, tmp_path):
    sure, test = tm.calibrate(model, noisy(900, 1), precision=0.9), noisy(900, 2)
    assert [aim["missed"] for aim in tm.evaluate(sure, test)["aims"]] == [False]
    labels = [["ham"] if row % 4 == 0 else own for row, own in enumerate(test.labels)]
    rows = (json.dumps({"text": x, "labels": y}) for x, y in zip(test.texts, labels, strict=True))
    (tmp_path / "test.jsonl").write_text("\n".join(rows))
    sure.save(tmp_path / "m.tm")
    out = cli("evaluate", tmp_path / "m.tm", tmp_path / "test.jsonl").out
    assert out.startswith("The model misses its aim: precision is 7")


def test_a_text_out_of_scope_is_not_answered_under_a_precision(make_tickets):
    model = tm.train(make_tickets(600, 0), learner="linear-svm", precision=0.9)
    odd = "refund " + " ".join(f"un{letter}known" for letter in "abcdefghijklmnopqrst")
    answers = model.classify([odd, make_tickets(1, 7).texts[0]])
    assert answers.in_scope[0] < 0.01 and answers.confidence[0] > 0.9
    assert answers.labels == [[], ["billing"]]


def test_a_misspelt_recall_fails_before_the_search(tickets, monkeypatch):
    monkeypatch.delattr(tm.Trainer, "fit")
    with pytest.raises(tm.ConfigError, match="Did you mean 'billing'"):
        tm.train(tickets, recall={"biling": 0.8})


@pytest.mark.parametrize("as_vectors", [False, True])
def test_a_model_knows_about_how_much_of_a_file_it_was_trained_on(as_vectors):
    whole = noisy(4000, 0)
    if as_vectors:
        whole = tm.Corpus(np.random.default_rng(0).normal(size=(4000, 5)), whole.labels)
    model = tm.train(whole.subset(range(2000)), learner="linear-svm")
    shares = [
        tm.evaluate(model, whole.subset(range(start, start + 2000))).get("trained_on")
        for start in (0, 1000, 2000)
    ]
    assert shares == [1, pytest.approx(0.5, abs=0.17), None]
    with pytest.raises(tm.DataError, match="was trained on about"):
        tm.calibrate(model, whole.subset(range(1000)), precision=0.5)


def test_the_sketch_says_little_of_one_text():
    members, others = np.random.default_rng(0).integers(1, 2**62, (2, 20_000))
    sketch = Sketch.of(members)
    bits = np.unpackbits(sketch.signs)
    agree = [np.mean(bits[(x >> 1) % sketch.n_buckets] == x & 1) for x in (members, others)]
    assert agree == pytest.approx([0.84, 0.5], abs=0.02)
    assert sketch.share(members[:1]) is None


def test_every_command_honours_the_aim(model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    test = noisy(400, 1)
    rows = (
        json.dumps({"text": x, "labels": y}) for x, y in zip(test.texts, test.labels, strict=True)
    )
    (tmp_path / "test.jsonl").write_text("\n".join(rows))
    said = cli("calibrate", "m.tm", "test.jsonl", "-o", "sure.tm", "--precision", 0.93).out
    answers = tm.load("sure.tm").classify(test)
    assert f"about {np.mean(~answers.abstained):.1%}" in said and answers.abstained.any()
    assert "aim:       precision 93%" in cli("info", "sure.tm").out

    def lines(*command):
        return [json.loads(x) for x in cli(*command, "test.jsonl", "--json").out.splitlines()]

    for found in (lines("predict", "sure.tm"), lines("explain", "sure.tm")):
        assert [line["labels"] for line in found] == answers.labels
        assert [line["abstained"] for line in found] == answers.abstained.tolist()
    unmoved = lines("predict", "sure.tm", "--min-confidence", 0)
    assert [line["labels"] for line in unmoved] == model.predict(test)
    assert [line["in_scope"] for line in unmoved] == pytest.approx(answers.in_scope, abs=1e-6)
    assert "by the model's own threshold" in cli("evaluate", "sure.tm", "test.jsonl").out
    assert (
        cli("train", "test.jsonl", "-o", "r.tm", "--learner", "bayes", "--recall", "spam=0.9").code
        == 0
    )
    assert tm.train(test, config="r.tm").info()["policy"]["recall"] == {"spam": 0.9}


@pytest.mark.parametrize("method", [{"learner": "linear-svm"}, {"kernel": ["rbf", "poly"]}])
def test_a_text_scores_exactly_the_same_alone_as_among_others(tagged_tickets, method):
    model = tm.train(tagged_tickets, tokenizer=["words:ngrams=2", "chars"], **method)
    texts = [*tagged_tickets.texts[:20], "", "zzz", "Überweisung: invoice, invoice!", "包裹 parcel"]
    together = model.classify(texts)
    for row, text in enumerate(texts):
        alone = model.classify(text)
        assert alone.scores[0].tolist() == together.scores[row].tolist()
        assert (alone.labels[0], alone.known[0]) == (together.labels[row], together.known[row])
        assert alone.in_scope[0] == pytest.approx(together.in_scope[row])
