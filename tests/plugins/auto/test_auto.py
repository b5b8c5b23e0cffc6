import logging
import re

import numpy as np
import pytest

import textmargin as tm
from textmargin_plugins.auto.costs import Costs
from textmargin_plugins.auto.rates import RATES
from textmargin_plugins.auto.recipe import Recipe
from textmargin_plugins.auto.trials import Trials


def methods_compared(caplog):
    return int(re.findall(r"compared (\d+) methods", caplog.text)[-1])


def test_six_documents_train_by_default():
    texts = [
        "refund my invoice",
        "invoice wrong",
        "charged twice",
        "parcel lost",
        "late parcel",
        "box",
    ]
    model = tm.train(tm.Corpus(texts, ["billing"] * 3 + ["shipping"] * 3))
    assert model.predict(["the invoice", "my parcel"]) == [["billing"], ["shipping"]]


def test_nine_documents_against_one_train_tune_and_calibrate():
    corpus = tm.Corpus([f"oil price {n}" for n in range(9)] + ["green tea"], ["oil"] * 9 + ["tea"])
    model = tm.train(corpus)
    probabilities = model.probabilities(corpus)
    assert model.calibrated
    assert model.predict(corpus) == corpus.labels
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("good", "bad", "asked"),
    [
        (
            ["很好吃送餐很快", "味道很好", "非常好吃"],
            ["太难吃了", "送餐太慢难吃", "又冷又难吃"],
            ["这家好吃", "真难吃"],
        ),
        (
            ["とてもおいしい", "おいしいですね", "安くておいしい"],
            ["とてもまずい", "まずいです", "高くてまずい"],
            ["これはおいしい", "これはまずい"],
        ),
        (
            ["อาหารอร่อยมาก", "อร่อยและถูก", "ร้านนี้อร่อย"],
            ["อาหารแย่มาก", "บริการแย่", "แย่และแพง"],
            ["ขนมอร่อย", "ขนมแย่"],
        ),
        (["!!!", "!! !", "!!"], ["???", "?? ?", "??"], ["!!!!", "????"]),
    ],
)
def test_texts_without_spaces_or_words_get_useful_features(good, bad, asked):
    model = tm.train(tm.Corpus(good + bad, ["good"] * 3 + ["bad"] * 3))
    assert model.predict(asked) == [["good"], ["bad"]]


def test_unknown_text_is_flagged_and_kept(tickets):
    answers = tm.train(tickets).classify(["", "qzxv", "refund"])
    assert answers.known.tolist() == [False, False, True]
    assert np.isfinite(answers.scores).all()
    assert list(map(len, answers.labels)) == [1, 1, 1]


def test_the_same_data_and_seed_give_the_same_file(tagged_tickets, tmp_path):
    for jobs in (1, 2):
        tm.train(tagged_tickets, jobs=jobs, seed=3).save(tmp_path / f"{jobs}.tm")
    assert (tmp_path / "1.tm").read_bytes() == (tmp_path / "2.tm").read_bytes()


def test_the_config_from_info_repeats_the_model(tagged_tickets, tmp_path):
    model = tm.train(tagged_tickets, seed=5)
    (tmp_path / "config.toml").write_text(model.info()["config"])
    again = tm.train(tagged_tickets, config=tmp_path / "config.toml")
    assert again.info()["chosen_by"] is None
    assert np.array_equal(again.probabilities(tagged_tickets), model.probabilities(tagged_tickets))


def test_a_small_budget_tries_less(tickets, caplog):
    caplog.set_level(logging.INFO, "textmargin")
    tm.train(tickets)
    generous = methods_compared(caplog)
    model = tm.train(tickets, learner="auto:seconds=0.0001")
    assert methods_compared(caplog) == 1 < generous
    assert model.predict(["refund invoice"]) == [["billing"]]


def test_a_large_corpus_is_searched_by_a_sample_and_trained_whole(make_tickets, caplog):
    caplog.set_level(logging.INFO, "textmargin")
    info = tm.train(make_tickets(5000, seed=2), learner="auto:seconds=0.01").info()
    assert "on 1,000 documents" in caplog.text
    assert (info["documents"], info["estimate"]["documents"]) == (5000, 1000)


def test_a_kernel_is_chosen_where_no_line_separates():
    points = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    corpus = tm.Corpus(points, points[:, 0] * points[:, 1] > 0)
    info = tm.train(corpus, learner="auto:kernels=true").info()
    assert info["method"]["kernel"].startswith("rbf")
    assert info["estimate"]["accuracy"] > 0.9
    assert "kernel" not in tm.train(corpus).info()["method"]


def test_the_estimate_is_not_fooled_by_random_labels():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(0, 3000, 20)) for _ in range(400)]
    corpus = tm.Corpus(texts, rng.integers(0, 2, 400))
    assert tm.train(corpus).info()["estimate"]["accuracy"] < 0.6
    selecting = tm.train(corpus, learner="linear-svm", selector="chi2:k=200", folds=4)
    assert selecting.info()["estimate"]["accuracy"] < 0.6


def test_what_the_user_names_is_kept(tickets):
    method = tm.train(tickets, learner="auto", tokenizer="chars", kernel="poly").info()["method"]
    assert method["features"].startswith("chars > ")
    assert method["kernel"] == "poly"


def test_the_stemmer_follows_the_language():
    texts = ["die Rechnung ist nicht für mich", "das Paket und der Bote mit den Kisten"] * 4
    model = tm.train(tm.Corpus(texts, ["geld", "post"] * 4))
    assert model.config.features[0].tokenizer.stem == "german"


def test_data_past_the_budget_is_announced_with_its_time(tickets, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "textmargin")
    tm.train(tickets, learner="auto:seconds=1")
    assert "will take about" not in caplog.text
    monkeypatch.setitem(RATES, "entries weighted", 1e8)  # a tenth of a second each
    with tm.open_trainer(tickets, learner="auto:seconds=1") as (trainer, asked):
        entries = sum(map(trainer.entries, trainer.plan(asked).features))
    seconds, unit = re.findall(r"will take about (\d+) (s|minutes)", caplog.text)[0]
    assert int(seconds) * (60 if unit == "minutes" else 1) == pytest.approx(entries / 10, rel=0.3)


def scripted(trainer, asked, goals):
    """Trials on which each C gives a set goal. They list what they ran."""
    trials, runs = Trials(trainer, Costs(trainer), asked, 1e9), []
    trials.begin(Recipe())

    def estimate(config, first_fold=False):
        runs.append((config.learner.C, first_fold))
        return dict.fromkeys(["micro_f1", "macro_f1"], goals(config))

    trainer.estimate = estimate
    trials.measure(trials.best)
    runs.clear()
    return trials, runs


@pytest.fixture(scope="module")
def many_tickets():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in row) for row in rng.integers(0, 900, (8000, 12))]
    return tm.Corpus(texts, rng.integers(0, 40, 8000))


def test_a_recipe_that_trails_in_one_fold_is_dropped_there(many_tickets):
    with tm.open_trainer(many_tickets) as opened:
        trials, runs = scripted(*opened, lambda config: {1: 0.8, 2: 0.7, 4: 0.9}[config.learner.C])
        assert not trials.attempt(cost=2.0)
        assert runs == [(2, True)]
        assert trials.attempt(cost=4.0)
        assert runs[1:3] == [(4, True), (4, False)]


@pytest.mark.parametrize(
    ("change", "gain", "kept"),
    [
        ({"cost": 2.0}, 0.001, True),
        ({"cost": 2.0}, -0.0001, False),
        ({"gamma": 1.0}, 0.001, False),
        ({"gamma": 1.0}, 0.005, True),
        ({"chars": 1.0}, 0.001, False),
    ],
)
def test_near_a_tie_the_lighter_model_wins(many_tickets, change, gain, kept):
    with tm.open_trainer(many_tickets) as opened:
        goals = iter([0.8, 0.8])
        trials, _ = scripted(*opened, lambda _: next(goals, 0.8 + gain))
        assert trials.attempt(**change) == kept


def test_the_first_fold_alone_gives_its_part_of_the_whole_estimate(make_tickets):
    corpus = make_tickets(300, seed=1)
    corpus.labels[::7] = corpus.labels[1::7]
    folds = np.arange(300) % 3
    with tm.open_trainer(corpus, learner="linear-svm", folds=folds) as (trainer, config):
        alone = trainer.estimate(config, first_fold=True)
        held = trainer.held_out(config)
        assert trainer.estimate(config, first_fold=True) == alone
    right = held.truth[np.arange(300), held.scores.argmax(axis=1)][folds == 0]
    assert (alone["documents"], alone["accuracy"]) == (100, pytest.approx(right.mean()))
    assert right.mean() < 1


def test_each_tokenizer_names_the_rate_for_its_terms(tickets):
    with tm.open_trainer(tickets) as (trainer, _):
        specs = ("porter", "words", "words:ngrams=2", "chars")
        blocks = [tm.Block(trainer.registry.build("tokenizer", spec)) for spec in specs]
        rates = [name for block in blocks for name in Costs(trainer).counting((block,), 90)]
    assert rates == [
        f"{x} counted" for x in ("words", "words", "word n-grams", "character n-grams")
    ]


@pytest.mark.parametrize(
    ("categories", "each", "is_scale", "weight"),
    [(11, 3, False, 10), (10, 3, False, 1), (11, 20, False, 1), (11, 3, True, 1)],
)
def test_few_documents_among_many_categories_weigh_more(categories, each, is_scale, weight):
    names = [f"c{n:02}" for n in range(categories)]
    texts = [f"{name} about w{n}" for name in names for n in range(each)]
    corpus = tm.Corpus(texts, np.repeat(names, each).tolist())
    model = tm.train(corpus, order=names if is_scale else None, learner="auto:seconds=0.001")
    assert model.config.learner.class_weight == weight
