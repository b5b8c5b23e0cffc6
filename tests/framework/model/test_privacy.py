"""What a model file gives away. The texts are model-written."""

import collections
import random
import warnings
import zipfile

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import textmargin as tm
from textmargin.features.terms import TermIndex, choose_terms


@pytest.fixture(scope="module")
def private(make_tickets):
    """Tickets, of which 60 have a name and a number that one or two of them share."""
    rng, tickets = random.Random(0), make_tickets(240, 0)
    names = ["".join(rng.choices("bcdfghjklmnpqrtvwxz", k=9)) for _ in range(40)]
    numbers = [str(rng.randrange(10**10, 10**11)) for _ in range(40)]
    for row in range(60):
        tickets.texts[row] += f" {names[row % 40]}@example.org {numbers[row % 40]}"
    ids = [f"ticket-{row}" for row in range(240)]
    return tm.Corpus(tickets.texts, tickets.labels, ids), [*names, *numbers]


def found_in(model, secrets, tmp_path):
    model.save(tmp_path / "m.tm")
    with zipfile.ZipFile(tmp_path / "m.tm") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    return [secret for secret in secrets if secret.encode() in content]


@pytest.mark.filterwarnings("ignore:.*holds the vectors")
@pytest.mark.parametrize(
    "method",
    [
        {},
        {"learner": "linear-svm", "tokenizer": ["words:ngrams=2", "chars:ngrams=12,min_n=9"]},
        {"learner": "bayes", "selector": "chi2:k=60,over=per-category"},
        {"learner": "c45"},
        {"learner": "label-tree"},
        {"learner": "knn"},
        {"kernel": "rbf"},
    ],
    ids=str,
)
def test_no_rare_word_or_number_is_in_the_file(private, method, tmp_path):
    corpus, secrets = private
    model = tm.train(corpus, **method)
    assert found_in(model, ["invoic", *secrets, *corpus.texts], tmp_path) == ["invoic"]
    shown = str([tm.top_terms(model, name, 500) for name in model.categories]) + str(model.info())
    assert not [secret for secret in secrets if secret in shown]


@pytest.mark.filterwarnings("error")
def test_a_default_model_stores_no_document(private, tmp_path):
    model = tm.train(private[0])
    assert found_in(model, ["ticket-"], tmp_path) == [] and model.info()["stores"] is None


@pytest.mark.parametrize("method", [{"learner": "knn"}, {"kernel": "rbf"}])
def test_a_learner_that_stores_documents_says_so(private, method, tmp_path):
    corpus = private[0]
    with pytest.warns(tm.TextmarginWarning, match=r"holds the vectors, ids and labels of \d+"):
        assert found_in(tm.train(corpus, **method), corpus.texts, tmp_path) == []
    with pytest.warns(tm.TextmarginWarning, match="excerpts"):
        assert found_in(tm.train(corpus, keep_excerpts=True, **method), corpus.texts, tmp_path)


def test_copies_weights_and_unlabelled_texts_make_no_word_readable(private, make_tickets, tmp_path):
    corpus, secrets = private
    copied = corpus.subset([*range(240), *range(60), *range(60)])
    weighted = tm.Corpus(corpus.texts, corpus.labels, columns={"n": [9] * 240})
    few = make_tickets(30, 1)
    for model in (
        tm.train(copied, learner="linear-svm"),
        tm.train(weighted, learner="linear-svm", weight_column="n"),
        tm.train(few, learner="linear-svm", unlabelled=corpus.texts),
    ):
        assert found_in(model, secrets, tmp_path) == []


def test_a_phone_number_stays_hidden_however_many_texts_have_it(tickets, tmp_path):
    texts = [
        f"{text} call 08002986030" if row % 3 else text for row, text in enumerate(tickets.texts)
    ]
    assert found_in(tm.train(tm.Corpus(texts, tickets.labels)), ["08002986030"], tmp_path) == []


def test_a_feature_column_shows_no_rare_value_or_number(private, tmp_path):
    corpus, secrets = private
    amounts = np.random.default_rng(0).integers(10**6, 10**7, 240)
    frame = pd.DataFrame({"text": corpus.texts, "label": np.ravel(corpus.labels), "sum": amounts})
    frame["who"] = [*secrets, *["nobody"] * 160]
    model = tm.train(frame, learner="linear-svm", feature_columns=["who", "sum"])
    exact = [f" {amount}.0" for amount in amounts]
    assert found_in(model, ["nobody", *secrets, *exact], tmp_path) == ["nobody"]


def test_rare_words_still_count_and_rare_numbers_do_not():
    model = tm.train(tm.Corpus(["oil 4711", "tea 1234"], ["a", "b"]), learner="linear-svm")
    answers = model.classify(["oil", "tea", "4711"])
    assert answers.labels[:2] == [["a"], ["b"]] and answers.known.tolist() == [True, True, False]


def test_few_unknown_terms_pass_for_hidden_ones_and_both_lookups_agree():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("abcdefghij", k=8)) for _ in range(24_000)})
    own, others, ones = words[::6], words[1::6] + words[2::6], np.ones(len(words[::6]))
    places, readable, hidden = choose_terms(own, ones, ones, min_df=1, kind="words")
    assert readable == [] and len(places) > 0.99 * len(own)
    kept = [own[place] for place in places]
    assert TermIndex([], hidden).columns(kept) == list(range(len(kept)))
    assert TermIndex([], hidden).columns(kept[:50]) == list(range(50))
    assert np.mean(np.array(TermIndex([], hidden).columns(others)) >= 0) < 0.002


@attrs.frozen
class OneHot:
    """Each text has a dimension of its own, so a mean shows which texts are in it."""

    def embed(self, texts, context):
        vectors = np.zeros((len(texts), 200), np.float32)
        vectors[np.arange(len(texts)), [int(text.split()[-1]) for text in texts]] = 1
        return np.hstack([vectors, [[len(text) / 50] for text in texts]])


def test_each_exemplar_is_five_different_texts_and_none_is_in_two(make_tickets):
    tickets = make_tickets(197, 0, multi_label=True)
    texts = [f"{text} {row}" for row, text in enumerate(tickets.texts)] + ["odd 197"] * 9
    corpus = tm.Corpus(texts * 2, (tickets.labels + [["rare"]] * 9) * 2)
    with warnings.catch_warnings(action="ignore"):
        model = tm.train(corpus, learner="linear-svm", embedder=OneHot(), seed=1)
    members = sparse.csr_array(model._first.answerer.scope.exemplars.features[:, :200] != 0)
    assert np.diff(members.indptr).min() >= 5 and 197 not in members.indices
    assert set(collections.Counter(members.indices).values()) == {1}
    assert np.isfinite(model.classify(["odd 197"]).in_scope).all()
