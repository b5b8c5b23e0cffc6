"""The SVM with a kernel on raw text."""

import json
import pickle
import runpy
from pathlib import Path

import attrs
import numpy as np
import pytest
from sklearn.svm import SVC

import textmargin as tm
from textmargin.protocols import Context, Problem
from textmargin_plugins.kernels.subsequence import Subsequence
from textmargin_plugins.svm.kernel_svm import KernelSVM

KERNEL, SPEC = Subsequence(3), "subsequence:length=3"


@attrs.frozen
class SharedWords:
    """A third party's: not normalised, and in float64."""

    factor: float = 1.0

    def text_block(self, left, right):
        return self.factor * np.array(
            [[len({*s.split()} & {*t.split()}) for t in right] for s in left], float
        )


@pytest.fixture(scope="module")
def corpus(make_tickets):
    return make_tickets(45, seed=0)


@pytest.fixture(scope="module")
def model(corpus):
    return tm.train(corpus, kernel=SPEC)


def peer_scores(kernel, texts, inside, asked, cost=10):
    peer = SVC(C=cost, kernel="precomputed", tol=1e-6).fit(kernel.text_block(texts, texts), inside)
    return peer.decision_function(kernel.text_block(asked, texts))


@pytest.mark.parametrize("memory", [10**9, 1], ids=["ample", "four rows"])
@pytest.mark.parametrize("kernel", [KERNEL, SharedWords()])
def test_scores_match_svc_on_the_kernels_matrix(kernel, memory, make_tickets):
    corpus, asked = make_tickets(40, 1, multi_label=True), make_tickets(9, 2).texts
    truth = corpus.targets(corpus.categories).toarray()
    scorer = KernelSVM(2).fit(Problem(corpus.texts, truth, (kernel,)), Context(memory=memory))
    expected = [peer_scores(kernel, corpus.texts, inside, asked, 2) for inside in truth.T]
    assert scorer.text_scores(asked) == pytest.approx(np.transpose(expected), abs=0.01)


def test_held_out_scores_match_svc_without_them(corpus):
    with tm.open_trainer(corpus, kernel=SPEC, folds=1) as (trainer, config):
        held = trainer.held_out(config)
    texts, inside = np.array(corpus.texts), np.ravel(corpus.labels) == "account"
    rest = np.setdiff1d(range(45), held.rows)
    expected = peer_scores(KERNEL, texts[rest], inside[rest], texts[held.rows])
    assert held.scores[:, 0] == pytest.approx(expected, abs=0.01)


def test_each_category_takes_the_candidate_with_the_least_vc_estimate(corpus):
    alone = [tm.train(corpus, kernel=f"subsequence:length={n}") for n in (1, 3, 6)]
    combined = tm.train(corpus, kernel="subsequence:length=1|3|6")
    for column, (name, facts) in enumerate(combined.info()["categories"].items()):
        best = min(alone, key=lambda each: each.info()["categories"][name]["vc_estimate"])
        assert (
            facts["kernel"] == best.info()["categories"][name]["kernel"] != "subsequence:length=1"
        )
        assert combined.scores(corpus)[:, column] == pytest.approx(best.scores(corpus)[:, column])


def test_a_saved_or_pickled_model_comes_back_whole(model, corpus, tmp_path):
    model.save(tmp_path / "m.tm")
    asked = ["refnud my invioce", "", "\ud800", *corpus.texts[:5]]
    for again in (tm.load(tmp_path / "m.tm"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(again.scores(asked), model.scores(asked))
        assert again.info() == model.info()
    answers = model.classify(asked)
    assert answers.labels[0] == ["billing"] and answers.known[:3].tolist() == [True, False, False]


def test_a_words_weight_is_what_the_score_loses_without_it(model):
    explained = tm.explain(model, "please refund thanks", "billing", top=100)
    whole, without = model.scores(["please refund thanks", "please thanks"])[:, 1]
    first = explained["for"][0]
    assert (first["word"], first["weight"]) == ("refund", pytest.approx(whole - without, abs=1e-4))
    assert explained["documents"][0]["labels"] == ["billing"]
    assert explained["documents"][0]["text"] == ""  # no excerpt was asked for


def test_every_command_takes_such_a_model(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = zip(corpus.texts, corpus.labels, strict=True)
    Path("d.csv").write_text("text,label\n" + "".join(f"{t},{x[0]}\n" for t, x in rows))
    for command in (
        f"train d.csv -o m.tm --kernel {SPEC} --folds 2",
        "evaluate m.tm d.csv --report r.html",
        "explain m.tm --text refund",
        "info m.tm",
        f"audit d.csv --kernel {SPEC} --folds 2",
        f"compare d.csv --learner svm --kernel {SPEC} --folds 2",
    ):
        assert (result := cli(*command.split())).code == 0, result.err
    answer = json.loads(cli("predict", "m.tm", "--text", "my pasword", "--json").out)
    assert answer["labels"] == ["account"]
    Path("again.toml").write_text(cli("info", "m.tm", "--config").out)
    assert cli("train", "d.csv", "-o", "again.tm", "--config", "again.toml").code == 0
    assert np.array_equal(tm.load("again.tm").scores(corpus), tm.load("m.tm").scores(corpus))


def test_auto_tunes_the_cost_of_a_named_kernel(corpus):
    model = tm.train(corpus, learner="auto", kernel=SPEC)
    assert (model.config.kernels, model.config.features) == ((KERNEL,), ())
    assert model.predict("my pasword") == [["account"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": [SPEC, "rbf"]}, "beside kernels on vectors"),
        ({"kernel": SPEC, "tokenizer": "words"}, "takes no tokenizer"),
        ({"kernel": SPEC, "tokenizer": "words", "learner": "auto"}, "takes no tokenizer"),
        ({"kernel": SharedWords(np.nan)}, "NaN or infinity"),
    ],
)
def test_training_refuses(corpus, settings, message):
    with pytest.raises(tm.ConfigError, match=message):
        tm.train(corpus, **settings)


def test_what_needs_vectors_says_so(model):
    for use in (lambda: model.vectors("x"), model.compress, lambda: tm.top_terms(model, "billing")):
        with pytest.raises(tm.ConfigError, match="raw text"):
            use()
    with pytest.raises(tm.DataError, match="trained on text"):
        model.predict(np.eye(2))
    with pytest.raises(tm.ConfigError, match="the data is vectors"):
        tm.train(tm.Corpus(np.eye(2), ["a", "b"]), kernel=SPEC)


def test_the_example_shows_what_words_cannot_do(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[3] / "examples/string_kernel.py"))
    assert capsys.readouterr().out.startswith("words: 33% right\nsubsequences: 100% right\n")
