"""Categories by name, unlabelled texts, and repeating a model's method."""

import json
import tracemalloc

import attrs
import numpy as np
import openpyxl
import pytest

import textmargin as tm
from textmargin.io.categories import arranged, as_text, read_category_rows
from textmargin.io.sampling import sample_documents

TOPICS = ("billing", "shipping", "account")
CALLS = []


def read_categories(path, registry):
    return arranged(read_category_rows(path, registry))[0]


def wordy(size, seed, several=False):
    """Each topic has so many words that a few documents show only some of them."""
    rng, texts, labels = np.random.default_rng(seed), [], []
    for row in range(size):
        own = sorted({TOPICS[row % 3], TOPICS[rng.integers(3) if several else row % 3]})
        texts.append(
            " ".join(f"{'qxz'[TOPICS.index(x)]}{n}" for x in own for n in rng.integers(0, 60, 6))
        )
        labels.append(own)
    return tm.Corpus(texts, labels)


@attrs.frozen
class Meanings:
    """Stands for a network that knows which words go with which topic."""

    def embed(self, texts, context):
        marks = list(zip(TOPICS, "qxz", strict=True))
        rows = np.array(
            [
                [sum(w == name or w[0] == letter for w in text.split()) for name, letter in marks]
                for text in texts
            ]
        ).reshape(-1, 3)
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


@attrs.frozen
class Spy:
    """Calls everything billing."""

    def label(self, data, context):
        CALLS.append((data.labelled.n_documents, data.unlabelled.shape[0]))
        size = data.unlabelled.shape[0]
        return np.arange(size), np.tile([False, True, False], (size, 1))


@pytest.fixture
def registry():
    registry = tm.Registry.discover()
    registry.add("embedder", "meanings", Meanings)
    registry.add("labeller", "spy", Spy)
    CALLS.clear()
    return registry


@pytest.mark.parametrize("unlabelled", [None, wordy(60, 1).texts])
def test_names_alone_train_with_an_embedder(registry, tmp_path, unlabelled):
    tm.train(categories=TOPICS, embedder="meanings", unlabelled=unlabelled, registry=registry).save(
        tmp_path / "m.tm"
    )
    model = tm.load(tmp_path / "m.tm", registry)
    evaluation, info = tm.evaluate(model, wordy(90, 2)), model.info()
    assert evaluation.accuracy == 1 and not evaluation["unseen_labels"]
    assert (info["documents"], info["estimate"]) == (0, None) and "no document is labelled" in info[
        "no_estimate"
    ]
    assert sorted(info["weak_categories"]) == sorted(TOPICS) and bool(info["unlabelled"]) == bool(
        unlabelled
    )


def test_without_an_embedder_it_says_what_to_add():
    with pytest.raises(tm.ConfigError, match="preset='hybrid'"):
        tm.train(categories=TOPICS, unlabelled=wordy(9, 0).texts)


def test_a_category_may_have_no_document_yet(tickets):
    named = dict.fromkeys(TOPICS) | {"legal": "lawsuit or subpoena"}
    with pytest.warns(tm.TextmarginWarning, match="no document is labelled legal"):
        model = tm.train(tickets, categories=named, learner="linear-svm", folds=3)
    assert model.predict("a subpoena, and a lawsuit") == [["legal"]]
    info = model.info()
    assert info["categories"]["legal"]["support"] == 0 and info["weak_categories"] == ["legal"]
    assert info["estimate"]["documents"] == info["documents"] == 90


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "billing\r\n\r\n shipping \r\n", {"billing": "", "shipping": ""}),
        ("a.txt", "Food, drink\nHome, garden\n", {"Food, drink": "", "Home, garden": ""}),
        ("names", "label\nb\n", {"b": ""}),
        ("a.csv", "billing\nshipping\n", {"billing": "", "shipping": ""}),
        ("a.csv", "\ufeffName\nbilling\n7\n", {"billing": "", "7": ""}),
        (
            "a.csv",
            "Description;name\nmoney, refunds;billing\n;post\n",
            {"billing": "money, refunds", "post": ""},
        ),
        ("a.tsv", "name\tdescription\na\tb c\n", {"a": "b c"}),
        ("a.jsonl", '{"name": "a"}\n{"name": "b", "description": "c"}\n', {"a": "", "b": "c"}),
        ("a.csv", 'name, desc\na, "b, c"\nd, e\n', {"a": "b, c", "d": "e"}),
        ("a.txt", "a\tb, c\nd\n", {"a": "b, c", "d": ""}),
        ("a.json", '["a", "b"]', {"a": "", "b": ""}),
        ("a.csv", 'name,description\na,"old age\n\nchildren"\n', {"a": "old age children"}),
        ("a.csv", "Categories\nMarch, 2024\n\nname;description\na;b, c\n", {"a": "b, c"}),
        ("a.csv", "sep=;\nOur teams;\n;\nName;Words\na;b\n;\n", {"a": "b"}),
        ("a.csv", "name,description\na,b\nname,description\nc,d\n", {"a": "b", "c": "d"}),
        ("a.csv", "Our teams\n\nname\na\nb\n", {"a": "", "b": ""}),
        ("a.txt", "age\n\nname\n\ntown\n", {"age": "", "name": "", "town": ""}),
        ("a.tsv", "age\tin years\nname\tin full\n", {"age": "in years", "name": "in full"}),
    ],
)
def test_files_of_categories(tmp_path, registry, name, content, expected):
    (tmp_path / name).write_text(content, "utf-8")
    assert read_categories(tmp_path / name, registry) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a,some words\nb,other words\n", "the column 'name'"), ("name\na\na\n", "twice")],
)
def test_a_doubtful_file_of_categories_is_refused(tmp_path, registry, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(tm.DataError, match=cause):
        read_categories(tmp_path / "a.csv", registry)


@pytest.mark.parametrize("header", [[], [["Our teams"], [], ["Name", "Description"]]])
def test_categories_in_a_workbook(tmp_path, registry, header):
    book = openpyxl.Workbook()
    for row in [*header, *([name, "old\nage"] if header else [name] for name in "abc")]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    expected = dict.fromkeys("abc", "old age" if header else "")
    assert read_categories(tmp_path / "a.xlsx", registry) == expected


def test_a_name_is_read_as_words():
    assert as_text("card_arrival", "") == "card arrival"
    assert as_text("TopUpFailed", "no money") == "Top Up Failed: no money"


@pytest.mark.parametrize(("several", "size"), [(False, 9), (True, 24)])
def test_unlabelled_texts_help(several, size):
    labelled, pool, test = wordy(size, 0, several), wordy(400, 1, several), wordy(300, 2, several)
    alone, helped = (
        tm.train(labelled, learner="linear-svm", unlabelled=x) for x in (None, pool.texts)
    )
    before, after = (tm.evaluate(model, test).micro["f1"] for model in (alone, helped))
    assert after > before + 0.02
    assert (helped.info()["documents"], helped.single_label) == (size, not several)


@pytest.mark.parametrize(
    "method",
    [{"kernel": "rbf"}, {"learner": "knn"}, {"learner": "bayes", "selector": "chi2:k=150"}],
)
def test_any_learner_can_use_them(tmp_path, method):
    tm.train(wordy(12, 0), unlabelled=wordy(150, 1).texts, folds=2, **method).save(
        tmp_path / "m.tm"
    )
    model = tm.load(tmp_path / "m.tm")
    assert model.info()["unlabelled"] > 100 and tm.evaluate(model, wordy(90, 2)).accuracy > 0.8
    explanation = tm.explain(model, "q1 q2 q3")
    assert explanation["labels"] == ["billing"]
    assert all(each["labels"] == ["billing"] for each in explanation["documents"][:1])


def test_the_estimate_rests_only_on_the_users_labels(registry):
    labelled = wordy(30, 0)
    pool = [*wordy(200, 1).texts, *labelled.texts, ""]
    model = tm.train(
        labelled, unlabelled=pool, labeller="spy", learner="linear-svm", folds=3, registry=registry
    )
    assert CALLS == [(20, 200)] * 3 + [(30, 200)]  # no fold's labels, and no copy of its texts
    estimate = model.info()["estimate"]
    assert estimate["documents"] == 30 and estimate["accuracy"] < 0.5


def test_auto_uses_rows_not_labelled_yet_only_where_they_help(registry):
    labelled, pool = wordy(15, 0), wordy(300, 1)
    corpus = tm.Corpus(labelled.texts + pool.texts, labelled.labels + [None] * 300)
    with pytest.warns(tm.TextmarginWarning, match="300 of 315 documents are not labelled yet"):
        assert tm.train(corpus, tokenizer="words").info()["unlabelled"] > 200
    rng = np.random.default_rng(0)
    words = " ".join(pool.texts).split()
    misleading = [" ".join(rng.choice(words, 6)) for _ in range(300)]
    assert (
        tm.train(wordy(60, 0), unlabelled=misleading, tokenizer="words").info()["unlabelled"] == 0
    )


def test_a_pool_is_sampled_in_little_memory_whatever_its_order():
    def sample(numbers):
        documents = (tm.Document(str(n), f"text number {n}") for n in numbers)
        return [each.id for each in sample_documents(enumerate(documents), 50, 10**6, 0).documents]

    tracemalloc.start()
    forward = sample(range(20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 and len(set(forward)) == 50
    assert forward == sample([*range(19_999, -1, -1), *range(100)])
    assert 7000 < np.mean(list(map(int, forward))) < 13_000


def test_next_weeks_labels_repeat_the_method(cli, tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fresh = [(f"lawsuit subpoena {word}", ["legal"]) for word in ("now", "today", "soon", "again")]
    for name, pairs in (("old", zip(tickets.texts, tickets.labels, strict=True)), ("new", fresh)):
        rows = (
            {"title": text, "body": "Sent from my phone to you", "team": x[0], "size": "S"}
            for text, x in pairs
        )
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert (
        cli(
            "train", "old.jsonl", "-o", "old.tm", "--text-column", "title", "--label-column", "team"
        ).code
        == 0
    )
    repeated = cli("train", "old.jsonl", "new.jsonl", "--config", "old.tm", "-o", "new.tm")
    old, new = tm.load("old.tm"), tm.load("new.tm")
    assert "auto:" not in repeated.err and (new.config, new.layout) == (old.config, old.layout)
    assert new.predict("a subpoena") == [["legal"]] and new.info()["documents"] == 94


def test_under_a_precision_auto_learns_no_guess_of_its_own():
    few, pool = wordy(45, 0), wordy(600, 1).texts
    assert tm.train(few, unlabelled=pool).info()["unlabelled"]
    assert not tm.train(few, unlabelled=pool, precision=0.6).info()["unlabelled"]
    with pytest.warns(tm.TextmarginWarning, match="precision is for new texts"):
        assert tm.train(few, unlabelled=pool, precision=0.6, labeller="neighbours").info()[
            "unlabelled"
        ]
