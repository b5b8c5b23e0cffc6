"""The compiled pass gives what the general path gives."""

import functools
import pickle
import platform
import random
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
import Stemmer
from hypothesis import given, settings
from hypothesis import strategies as st

import textmargin as tm
from textmargin_plugins.svm import linear_scorer
from textmargin_plugins.svm.text_pass import running
from textmargin_plugins.tokenizers.chars import Chars
from textmargin_plugins.tokenizers.splitting import KINDS, fold
from textmargin_plugins.tokenizers.words import Words
from textmargin_plugins.web.serving.models import load_warm
from textmargin_plugins.web.serving.settings import Settings

# Elsewhere SciPy may be compiled to round a product and a sum together.
ROUNDING = 0 if platform.machine() in ("x86_64", "AMD64") else 1e-5
WORDS = """
the Running runs REFUND refunds card's mp3 1234567 a of $5 x_y <b> İstanbul ISPARTA
Straße ǰ ﬁne Ⅷ ½ … ™ ΟΔΟΣ ᾳ café 送餐 太慢了 ，很好吃 ｶﾞ がき ภาษาไทย ทำ हिन्दी
한국어 كِتَاب مكتبة ٣٤ 👍 ❤️ 𠮷野家
"""
PIECES = [
    *WORDS.split(),
    *["cafe\u0301", "\u1112\u1161", "\u11ab", "\u314f", "\u0307", "\u0345", "\u0640", "\u00ad"],
    *["\u200d", "\ud83d", "\0", "\n", "\x1c", "\u00a0", "\u2028", "\ufeff", "\u00a8", *" " * 20],
]
TEXTS = st.lists(
    st.sampled_from(PIECES) | st.characters(exclude_characters="\u0338"), max_size=30
).map("".join)
METHODS = {
    "usual": [
        ("words", "tfidf:sublinear=true,smooth=true"),
        ("words:ngrams=2,min_n=2,min_df=3", "tfidf:sublinear=true"),
        ("chars:min_df=3", "tf:sublinear=true"),
    ],
    "hidden": [("words:ngrams=3,stem=none", "bm25"), ("chars:min_n=1,ngrams=5", "binary")],
    "others": [
        ("porter:min_df=1", "tf:normalize=false"),
        ("words:stem=turkish,stop_words=true,ngrams=2", "bm25:k1=2,b=0.3,normalize=false"),
        ("words:stem=arabic,fold=false", "tfidf"),
        ("chars:fold=false", "tfidf"),
    ],
}


def invented(count, length=14, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=length)) for _ in range(count)]


def train(method, n_categories=3, **settings):
    features = [{"tokenizer": x, "weighting": y} for x, y in METHODS[method]]
    corpus = tm.Corpus(invented(200), [f"c{row % n_categories}" for row in range(200)])
    return tm.train(corpus, config={"features": features}, learner="linear-svm", **settings)


def started(model):
    model.warm_up()
    return model


@functools.cache
def trained(name):
    if name == "compressed":
        return started(train("usual", 20).compress(2))
    return started(train(name, {"usual": 37, "hidden": 2, "others": 5}[name], folds=2))


def assert_same(model, texts):
    pipeline = model._first
    plain = pipeline.featurizer.extract(tm.Corpus(texts), 1)
    assert pipeline.text_pass.scores(texts) is not None
    for block, counts in enumerate(plain.blocks):
        counted, lengths = pipeline.text_pass.counts(texts, block)
        assert (counted != counts).nnz == 0
        assert lengths.tolist() == plain.lengths[block].tolist()
    found = model.classify(texts)
    expected = pipeline.decide(pipeline.scoring.scores(plain, 1), plain)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=ROUNDING, atol=ROUNDING)
    np.testing.assert_allclose(found.in_scope, expected.in_scope, atol=10 * ROUNDING)
    assert found.known.tolist() == expected.known.tolist()
    best = [[model.categories[column]] for column in found.scores.argmax(axis=1)]
    assert model.predict(texts) == found.labels == best


@pytest.mark.parametrize("name", [*METHODS, "compressed"])
@settings(max_examples=100)
@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_any_texts_get_the_same_answers(name, texts):
    assert_same(trained(name), texts)


@pytest.mark.parametrize("name", METHODS)
def test_known_texts_long_texts_and_many_slices(name):
    assert any(len(x.hidden) for x in trained(name)._first.featurizer.extractors)
    assert_same(trained(name), [*invented(1100), "", *invented(3, length=9000), "a" * 5000])


def test_sparse_coefficients(monkeypatch):
    monkeypatch.setattr("textmargin_plugins.svm.linear_svm.DENSE_BYTES", 0)
    monkeypatch.setattr(linear_scorer, "_DENSE_COPY_BYTES", 0)
    model = started(train("usual", 20).compress(2))
    assert len(model._first.text_pass._compiled.tables.weight_starts)
    assert_same(model, invented(50, seed=1))


def test_words_are_forgotten_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(running, "_MAX_REMEMBERED", 60)
    monkeypatch.setattr(running, "_MEMORY_SLOTS", 128)
    model = started(train("usual"))
    for start in range(0, 400, 20):
        assert_same(model, [" ".join(f"runs w{n}" for n in range(start, start + 20))])


@pytest.mark.parametrize("text", ["a <\u0338 b", "a " * 70_000, "ab " * 100_000], ids=range(3))
def test_the_general_path_takes_what_the_pass_cannot(text):
    model = trained("usual")
    assert model._first.text_pass.scores([text]) is None
    assert model.predict([text, "refund"]) == model.classify([text, "refund"]).labels
    assert_same(model, ["a refund"])


def test_another_package_s_subclass_keeps_the_general_path(tickets):
    @attrs.frozen
    class Backwards(Words):
        def _stems(self, words):
            return [word[::-1] for word in words]

    assert not tm.train(tickets, tokenizer=Backwards(), learner="linear-svm").has_text_pass


def test_the_shortcut_to_labels_still_abstains_and_refuses(tickets):
    model = started(tm.train(tickets, learner="linear-svm", folds=3, precision=0.8))
    assert model.predict(["zzz", "invoice refund overdue payment"]) == [[], ["billing"]]
    assert trained("usual").predict([None]) == trained("usual").predict("")
    with pytest.raises(tm.ConfigError, match="jobs"):
        trained("usual").predict("refund", jobs=0)


def test_threads_and_pickles():
    model, texts = trained("usual"), invented(400, seed=2)
    with ThreadPoolExecutor(4) as threads:
        alone = np.vstack(list(threads.map(model.scores, texts)))
    together = pickle.loads(pickle.dumps(model.classify(texts)))
    assert np.array_equal(alone, together.scores)
    assert np.array_equal(together.in_scope, model.classify(texts).in_scope)


def test_it_starts_only_once_that_repays(tickets, tmp_path):
    model = tm.train(tickets, learner="linear-svm")
    model.save(tmp_path / "m")
    script = "import sys, textmargin as t; t.load('m').predict('a'); print('numba' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"False"
    model.predict(tickets.texts * 500)
    assert model._first.text_pass.scores(["a"]) is not None


def test_what_the_pass_assumes_of_unicode_and_the_stemmers():
    reader, known = Chars().reader, map(chr, range(0x32400))
    known = [x for x in known if unicodedata.category(x) not in ("Cn", "Co")]
    folded = set(fold(" ".join(known)))
    assert all(fold(x) == x for x in folded if reader.is_plain(x))
    # A character that composes with the one before it is never plain.
    pairs = (unicodedata.decomposition(x).split() for x in known)
    seconds = {x[1] for x in pairs if len(x) == 2 and not x[0].startswith("<")}
    assert not any(reader.is_plain(chr(int(x, 16))) for x in seconds)
    singles = [x for x in sorted(folded) if KINDS[x] == "unspaced"]
    words = [*singles[:900], *singles[900::200]]
    words += [x + x for x in words]
    for language in Stemmer.algorithms():
        assert Words(stem=language, stop_words=True)._terms_of(words) == words


def test_the_server_starts_it_before_the_first_request(tickets, tmp_path):
    tm.train(tickets, learner="linear-svm").save(tmp_path / "m")
    assert load_warm(Settings(tmp_path / "m")).model._first.text_pass.scores(["a"]) is not None
