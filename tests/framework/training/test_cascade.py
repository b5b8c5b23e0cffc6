"""Terms answer what they are sure of, and a network that knows every synonym answers the rest."""

import pickle
import random
import zlib

import attrs
import numpy as np
import pytest

import textmargin as tm

TOPICS = ("fees", "post", "login", "stock")
FILLER = ["please", "today", "again", "thanks", "hello", "about", "still", "really", "help", "now"]
EMBEDDED = []

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")


def word(topic, number):
    """Nothing in its spelling shows its topic."""
    rng = random.Random(f"{topic}{number}")
    return "".join(rng.choices("bcdfghjklmnpqrtvwxz", k=7))


MEANINGS = {word(topic, n): place for place, topic in enumerate(TOPICS) for n in range(3000)}


@attrs.frozen
class Thesaurus:
    def embed(self, texts, context):
        EMBEDDED.extend(texts)
        vectors = np.zeros((len(texts), 8))
        for vector, text in zip(vectors, texts, strict=True):
            vector += np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.05, 8)
            vector[[MEANINGS[x] for x in text.split() if x in MEANINGS]] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def rows(count, seed, rare=0.15, most_topics=1):
    """A share of the texts has only rare words, which terms cannot have learnt."""
    rng = random.Random(seed)
    found = []
    for _ in range(count):
        topics = rng.sample(TOPICS, rng.randint(1, most_topics))
        numbers = range(6, 3000) if rng.random() < rare else range(6)
        words = [word(topic, n) for topic in topics for n in rng.sample(numbers, 3)]
        words += rng.sample(FILLER, 3)
        rng.shuffle(words)
        labels = topics if rng.random() > 0.05 else [rng.choice(TOPICS)]
        found.append({"text": " ".join(words), "label": labels})
    return found


def corpus(*arguments, **options):
    made = rows(*arguments, **options)
    return tm.Corpus([x["text"] for x in made], [x["label"] for x in made])


@pytest.fixture(scope="module")
def registry():
    registry = tm.Registry.discover()
    registry.add("embedder", "thesaurus", Thesaurus)
    return registry


@pytest.fixture(scope="module")
def train(registry):
    def trained(data, **settings):
        settings = {"learner": "linear-svm", "folds": 3, "tokenizer": "words", **settings}
        return tm.train(data, embedder="thesaurus", registry=registry, **settings)

    return trained


@pytest.fixture(scope="module")
def model(train):
    return train(corpus(1200, 0))


def passed_on(model, texts):
    EMBEDDED.clear()
    model.classify(texts)
    return np.isin(texts, EMBEDDED)


def test_the_network_sees_only_a_part_and_little_is_lost(model, train):
    test = corpus(2000, 1)
    share = passed_on(model, test.texts).mean()
    assert 0.1 < share < 0.5
    assert model.info()["network_share"] == pytest.approx(share, abs=0.08)
    whole = train(corpus(1200, 0), exemplars=0)
    assert whole.info()["network_share"] == 1 and passed_on(whole, test.texts).all()
    terms = tm.train(corpus(1200, 0), learner="linear-svm", tokenizer="words")
    ours, best, worst = (tm.evaluate(each, test).accuracy for each in (model, whole, terms))
    assert ours > best - 0.003 and ours > worst + 0.07
    assert model.info()["estimate"]["accuracy"] == pytest.approx(ours, abs=0.02)


def test_an_answer_depends_on_its_text_alone(model):
    texts = [*corpus(60, 2).texts, "", "völlig andere Wörter"]
    together = model.classify(texts)
    assert 0 < passed_on(model, texts).sum() < len(texts)
    for row, text in enumerate(texts):
        alone = model.classify([text])
        assert alone.labels == [together.labels[row]] == model.predict(text)
        for name in ("scores", "confidence", "in_scope", "known"):
            assert np.array_equal(getattr(alone, name)[0], getattr(together, name)[row])


def test_a_saved_or_pickled_model_answers_alike(model, registry, tmp_path):
    texts = corpus(100, 3).texts
    model.save(tmp_path / "m.tm")
    for copy in (tm.load(tmp_path / "m.tm", registry), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(passed_on(copy, texts), passed_on(model, texts))
        assert tm.answers(copy, texts) == tm.answers(model, texts)


def test_confidence_is_as_true_for_each_scorer_as_without_the_terms(model, train):
    test = corpus(4000, 4)
    passed = passed_on(model, test.texts)

    def gaps(model):
        predictions = model.classify(test)
        is_right = [a == b for a, b in zip(predictions.labels, test.labels, strict=True)]
        excess = predictions.confidence - is_right
        return np.abs([excess[passed].mean(), excess[~passed].mean(), excess.mean()])

    assert (gaps(model) < gaps(train(corpus(1200, 0), exemplars=0)) + 0.015).all()


def test_what_is_unlike_the_training_texts_goes_to_the_network(model):
    rng = random.Random(0)
    foreign = [" ".join(word("other", rng.random()) for _ in range(9)) for _ in range(50)]
    assert passed_on(model, foreign).all()
    assert model.classify(foreign).in_scope.max() < 0.5
    # One familiar word makes the terms sure, though they know nothing of the rest.
    assert passed_on(model, [f"{text} {word('fees', 0)}" for text in foreign]).all()


def test_so_does_a_text_of_mostly_unknown_words_however_sure_the_terms_are(model):
    familiar = [word("fees", n) for n in range(6)]
    foreign = [word("other", n) for n in range(7)]
    texts = [" ".join(familiar + foreign[:count]) for count in (5, 7)]
    assert passed_on(model, texts).tolist() == [False, True]


def test_pairs_of_words_that_are_usually_unknown_do_not_make_a_text_unfamiliar(train):
    model = train(corpus(1200, 0), tokenizer="words:ngrams=3,min_df=8")
    share = passed_on(model, corpus(1000, 1).texts).mean()
    assert share == pytest.approx(model.info()["network_share"], abs=0.1) and share < 0.6


def test_an_explanation_is_of_the_scorer_that_answered(model):
    texts = corpus(30, 5).texts
    predictions = model.classify(texts)
    for row, text in enumerate(texts):
        explanation = tm.explain(model, text)
        assert explanation["labels"] == predictions.labels[row]
        assert explanation["score"] == pytest.approx(predictions.scores[row].max(), abs=1e-4)


@pytest.mark.parametrize("when", ["train", "calibrate"])
def test_a_precision_holds(when, model, train):
    if when == "train":
        careful = train(corpus(1200, 0), precision=0.93)
    else:
        careful = tm.calibrate(model, corpus(1500, 6), precision=0.93)
    test = corpus(3000, 7)
    assert passed_on(careful, test.texts).mean() < 0.5
    pairs = [(a, b) for a, b in zip(careful.predict(test), test.labels, strict=True) if a]
    assert len(pairs) > 2400 and np.mean([a == b for a, b in pairs]) > 0.93


def test_several_labels_each(train):
    test = corpus(1500, 9, most_topics=2)
    model, whole = (train(corpus(1500, 8, most_topics=2), exemplars=x) for x in (100, 0))
    assert passed_on(model, test.texts).mean() < 0.7
    ours, best = (tm.evaluate(each, test)["micro"]["f1"] for each in (model, whole))
    assert ours > best - 0.003


def test_a_hierarchy_and_a_second_target_embed_each_text_once(train):
    def table(count, seed):
        made = [(x["text"], x["label"][0]) for x in rows(count, seed)]
        side = {"fees": "money", "stock": "money", "post": "help", "login": "help"}
        return [{"text": text, "path": f"{side[x]}/{x}", "side": side[x]} for text, x in made]

    model = train(table(1200, 10), targets=["path", "side"], path_separator="/")
    test = table(500, 11)
    assert passed_on(model, [x["text"] for x in test]).mean() < 0.7
    assert len(EMBEDDED) == len(set(EMBEDDED))
    for name, own in model.classify(test).targets.items():
        assert np.mean([a == [b[name]] for a, b in zip(own.labels, test, strict=True)]) > 0.92
        assert own.labels == model.targets[name].predict(test)


@pytest.mark.parametrize(("count", "rare"), [(60, 0.15), (1200, 1.0)])
def test_where_terms_are_weak_the_network_answers_everything(count, rare, train):
    model = train(corpus(count, 12, rare))
    assert model.info()["network_share"] == 1
    assert passed_on(model, corpus(50, 13, rare).texts).all()


def test_info_says_the_share(model, registry, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tm.Registry, "discover", lambda *_: registry)
    model.save(tmp_path / "m.tm")
    share = model.info()["network_share"]
    assert f"answers about {share:.0%} of texts" in cli("info", tmp_path / "m.tm").out
