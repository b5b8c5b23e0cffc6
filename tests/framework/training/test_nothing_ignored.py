"""A setting takes effect or the user is told, and input means what the user meant."""

import json
import tracemalloc

import attrs
import numpy as np
import pytest
from scipy import sparse

import textmargin as tm


def specs(model, kind):
    return [model.registry.spec(getattr(block, kind)) for block in model.config.features]


@pytest.mark.filterwarnings("error")
def test_a_threshold_moves_the_labels_or_says_that_it_cannot(tickets, tagged_tickets):
    method = {"learner": "linear-svm", "decision": "threshold:value=-0.9"}
    with pytest.warns(tm.TextmarginWarning, match="threshold has no effect.*min_confidence="):
        tm.train(tickets, **method)
    plain = tm.train(tagged_tickets, learner="linear-svm").scores(tagged_tickets)
    chosen = tm.train(tagged_tickets, **method).classify(tagged_tickets).chosen
    assert np.array_equal(chosen, plain > -0.9)
    assert chosen.sum() > (plain > 0).sum()


def test_a_blocks_own_weighting_beats_the_top_level_one(tickets):
    blocks = [{"tokenizer": "words", "weighting": "binary"}, {"tokenizer": "chars"}]
    config = {"weighting": "bm25", "features": blocks, "learner": "rocchio"}
    assert specs(tm.train(tickets, config=config), "weighting") == ["binary", "bm25"]
    with pytest.warns(tm.TextmarginWarning, match="the weighting has no effect"):
        tm.train(tickets, config=config | {"features": blocks[:1]})


def test_auto_keeps_pairs_and_characters_under_a_named_weighting(tickets):
    model = tm.train(tickets, weighting="bm25")
    assert set(specs(model, "weighting")) == {"bm25"}
    assert specs(model, "tokenizer") == specs(tm.train(tickets), "tokenizer")
    assert len(model.config.features) > 1


@pytest.mark.parametrize("categories", [3, 4])  # three categories have three pairs, too
def test_scores_for_pairs_of_categories_are_not_taken_for_categories(categories):
    words = ["oil", "tea", "gas", "rye"][:categories]
    learner = "sklearn:classifier=SVC,params=decision_function_shape=ovo"
    with pytest.warns(tm.TextmarginWarning, match="ovo has no effect"):
        model = tm.train(tm.Corpus(words * 3, words * 3), learner=learner)
    assert model.predict(words) == [[word] for word in words]


@pytest.mark.parametrize("form", [list, np.array, sparse.csr_array, lambda x: np.array(x, bool)])
def test_an_indicator_matrix_has_a_category_for_each_column(form):
    corpus = tm.Corpus(["a", "b", "c"], form([[1, 0, 1], [0, 1, 0], [0, 0, 0]]))
    assert (corpus.labels, corpus.labelled.all()) == ([["0", "2"], ["1"], []], True)


def test_a_readers_string_is_one_label(tmp_path):
    @attrs.frozen
    class Plain:
        def sniff(self, source):
            return 1

        def read(self, source, options):
            yield tm.Document("1", "text", "oil")

    registry = tm.Registry.discover()
    registry.add("reader", "plain", Plain)
    (path := tmp_path / "data").write_text("anything")
    assert tm.read(path, registry=registry).labels == [["oil"]]
    assert [list(each.labels) for each in tm.stream(path, registry=registry)] == [["oil"]]


def test_ids_as_labels_get_a_warning(tickets):
    with pytest.warns(tm.TextmarginWarning, match="90 of the 90 categories.*label_column="):
        tm.train(tm.Corpus(tickets.texts, tickets.ids), learner="bayes")


@pytest.mark.parametrize(
    ("tokenizers", "reads_typos"), [(["words"], False), (["words", "chars"], True)]
)
def test_only_text_that_the_model_can_read_is_answered(
    cli, tmp_path, tickets, tokenizers, reads_typos
):
    # Nearly all are about billing, so the guess for an empty text has a high probability.
    corpus = tickets.subset([*range(0, 90, 3), 1, 4])
    model = tm.train(corpus, learner="linear-svm", tokenizer=tokenizers, folds=2)
    assert model.probabilities("").max() > 0.7
    model.save(tmp_path / "m.tm")
    texts = [f"--text={text}" for text in ("", " ?! ", "qzxv", "invoise", "invoice")]
    out = cli("predict", tmp_path / "m.tm", *texts, "--min-confidence", 0.7, "--json").out
    answers = list(map(json.loads, out.splitlines()))
    unknown = [True, True, True, not reads_typos, False]
    assert [answer.get("no_known_terms", False) for answer in answers] == unknown
    assert [answer["labels"] for answer in answers] == [[] if x else ["billing"] for x in unknown]


@pytest.mark.parametrize("learner", ["auto", "svm", "bayes"])
def test_cost_follows_the_columns_in_use(tmp_path, learner):
    def run(last):
        lines = [f"{n % 3} {n % 3 + 1}:1 {n + 9}:0.5 {last}:1\n" for n in range(30)]
        (path := tmp_path / "a.svm").write_text("".join(lines))
        tm.train(path, learner=learner).save(tmp_path / "m.tm")
        return tm.load(tmp_path / "m.tm").scores(tm.read(path))

    narrow = run(39)
    tracemalloc.start()
    try:
        wide = run(2**24)
        assert tracemalloc.get_traced_memory()[1] < 2**24  # less than a byte for each column
    finally:
        tracemalloc.stop()
    assert wide.argmax(axis=1).tolist() == narrow.argmax(axis=1).tolist() == [0, 1, 2] * 10
