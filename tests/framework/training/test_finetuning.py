"""The stage, with a finetuner that learns every text by heart, so that any leak shows."""

import logging
import pickle
import zlib
from collections import Counter

import attrs
import numpy as np
import pandas as pd
import pytest

import textmargin as tm
from textmargin.testing import check_component

WIDTH, CALLS = 8, {"jobs": [], "embedded": Counter()}


@attrs.frozen
class Noise:
    def embed(self, texts, context):
        rows = [np.random.default_rng(zlib.crc32(x.encode())).normal(size=WIDTH) for x in texts]
        return np.reshape(rows, (-1, WIDTH)) / WIDTH**0.5


def parity(text):
    """No linear model of words can learn this."""
    return ("left" in text) ^ ("up" in text)


@attrs.frozen(eq=False)
class Remembered:
    labels: dict
    knows_parity: bool

    def embed(self, texts, context):
        CALLS["embedded"].update(texts)
        vectors = Noise().embed(texts, context) / 10
        for vector, text in zip(vectors, texts, strict=True):
            vector[self.labels.get(text, [])] += 1
            vector[-1] += self.knows_parity * (2 * parity(text) - 1)
        return vectors

    def state(self):
        return attrs.asdict(self)


@attrs.frozen
class ByHeart:
    generalises: bool = False

    def fit(self, job, context):
        CALLS["jobs"].append(job)
        labels = {}
        for problem in job.problems:
            for row, column in zip(*problem.targets.nonzero(), strict=True):
                labels.setdefault(problem.texts[row], []).append(int(column))
        # What generalises must not be drowned by what is remembered.
        return Remembered({} if self.generalises else labels, self.generalises and bool(labels))

    def restore(self, state):
        return Remembered(**state)


@pytest.fixture
def settings():
    CALLS["jobs"].clear()
    registry = tm.Registry.discover()
    registry.add("embedder", "noise", Noise)
    registry.add("finetuner", "by-heart", ByHeart)
    names = {"embedder": "noise", "finetuner": "by-heart", "learner": "linear-svm"}
    return names | {"registry": registry}


@pytest.fixture
def learning(settings):
    return settings | {"finetuner": "by-heart:generalises=true"}


def own_word(seed, row):
    """In letters, since texts that differ only in a number are one family."""
    return f"{seed:02}{row:05}".translate(str.maketrans("0123456789", "bcdfghjklm"))


def table(size=300, seed=0):
    rng = np.random.default_rng(seed)
    ways = rng.choice(["left", "right"], size), rng.choice(["up", "down"], size)
    texts = [f"{a} {b} {own_word(seed, row)}" for row, (a, b) in enumerate(zip(*ways, strict=True))]
    odd = np.array(list(map(parity, texts)))
    return pd.DataFrame(
        {
            "text": texts,
            "label": np.where(odd, "odd", "even"),
            "coin": rng.choice(["heads", "tails"], size),
            "tags": [list(rng.choice(list("abc"), rng.integers(1, 3), False)) for _ in texts],
            "path": np.where(odd, "x/odd", "y/even"),
            "shop": rng.integers(0, 30, size),
            "day": pd.date_range("2024-01-01", periods=size),
            "weight": rng.integers(1, 3, size),
        }
    )


def seen(job):
    return {text for problem in job.problems for text in problem.texts}


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"folds": 1},
        {"learner": "auto:seconds=1"},
        {"group_column": "shop"},
        {"time_column": "day"},
        {"selector": "ig:k=3"},
        {"unlabelled": list(table(100, 1)["text"])},
        {"label_column": "tags"},
    ],
    ids=str,
)
def test_on_random_labels_nothing_rests_on_what_was_tuned_on(settings, more):
    frame, asked = table(900), {"label_column": "coin", "text_column": "text"} | settings | more
    with tm.open_trainer(frame, **asked) as (trainer, config):
        model, folds = trainer.fit(config, keep_tuned=True), trainer.folds(trainer.plan(config))
    estimate, fresh = model.info()["estimate"], table(200, 2)["text"]
    assert not estimate["beats_baseline"] and estimate["documents"] == (folds >= 0).sum()
    assert estimate["micro_f1"] < 0.75 and np.median(model.classify(list(fresh)).confidence) < 0.75
    kept = [folds < 0] if "folds" in more else [folds != x for x in range(folds.max() + 1)]
    for rows in kept:
        assert set(frame["text"][rows]) in map(seen, CALLS["jobs"])
    assert sum(job.share for job in CALLS["jobs"]) == pytest.approx(1)
    assert [job.is_first for job in CALLS["jobs"]].count(True) == 1
    # The leak that this test would see: the tuned texts themselves are all answered rightly.
    own = frame[frame["text"].isin(seen(CALLS["jobs"][-1]))]
    assert tm.evaluate(model, own).micro["f1"] > 0.85


def test_with_no_gain_the_network_stays_frozen(settings, caplog):
    caplog.set_level(logging.INFO, "textmargin")
    model = tm.train(table(), label_column="coin", text_column="text", **settings)
    assert "no gain, so the network stays frozen" in caplog.text
    assert model.info()["finetuned"] == 0 and not CALLS["jobs"][-1].problems


def test_a_gain_is_kept_saved_and_repeated(learning, tmp_path):
    frame, test, registry = table()[["text", "label"]], table(seed=1), learning["registry"]
    frozen = tm.train(frame, **learning | {"finetuner": None})
    tm.train(frame, precision=0.9, **learning).save(tmp_path / "m.tm")
    model = tm.load(tmp_path / "m.tm", registry)
    assert model.info()["finetuned"] == 300 and model.info()["estimate"]["accuracy"] == 1
    assert tm.evaluate(frozen, test).accuracy < 0.8
    again = tm.train(frame, config=model, registry=registry)
    for each in (model, again, pickle.loads(pickle.dumps(model))):
        # With a precision, the few texts that seem out of scope are declined.
        found = tm.evaluate(each, test)
        assert found.micro["precision"] > 0.99 and found.accuracy > 0.9
    assert 'name = "by-heart"' in model.info()["config"]


def test_many_documents_are_tuned_on_once(learning):
    model = tm.train(table(2000)[["text", "label"]], **learning)
    (job,) = CALLS["jobs"]
    assert len(seen(job)) == model.info()["finetuned"] == 1800
    assert (model.info()["documents"], model.info()["estimate"]["documents"]) == (2000, 200)


def test_copies_of_a_held_out_text_are_not_tuned_on(settings):
    frame = pd.concat([table(), table().assign(text=lambda x: x["text"].str.upper())])
    with tm.open_trainer(frame, label_column="coin", text_column="text", folds=1, **settings) as (
        trainer,
        config,
    ):
        rows = trainer.held_out(config).rows
    held = set(frame["text"].iloc[rows].str.lower())
    assert held and not held & {text.lower() for text in seen(CALLS["jobs"][0])}


def test_targets_share_one_network_and_its_groups(learning, tmp_path):
    frame = table()
    frame.loc[:99, "label"], frame.loc[200:, "coin"] = None, None
    names = {"targets": ["label", "coin"], "text_column": "text", "group_column": "shop"}
    with pytest.warns(tm.TextmarginWarning, match="not labelled yet"):
        tm.train(frame, folds=1, **names, **learning).save(tmp_path / "m.tm")
    (job,) = CALLS["jobs"]
    tuned_on = frame["text"].isin(seen(job))
    assert len(job.problems) == 2 and not tuned_on.all()
    assert not set(frame["shop"][tuned_on]) & set(frame["shop"][~tuned_on])
    model = tm.load(tmp_path / "m.tm", learning["registry"])
    CALLS["embedded"].clear()
    assert model.classify(["left down"]).targets["label"].labels == [["odd"]]
    assert CALLS["embedded"] == {"left down": 1}


@pytest.mark.parametrize(
    "more",
    [
        {"label_column": "path", "path_separator": "/"},
        {"order": "even<odd"},
        {"weight_column": "weight"},
        {"folds": 0},
        {"folds": [row % 2 for row in range(300)]},
        {"categories": ["odd", "even"]},
    ],
    ids=lambda more: next(iter(more)),
)
def test_it_works_with(learning, more):
    model = tm.train(table(), **{"label_column": "label", "text_column": "text"} | learning | more)
    assert model.info()["finetuned"] >= 300
    assert tm.evaluate(model, table(seed=1)).accuracy == 1


def test_with_too_few_labels_to_judge_nothing_is_tuned(settings):
    model = tm.train(tm.Corpus(["left up", "right"], ["a", "b"]), **settings)
    assert model.info()["finetuned"] == 0 and not any(map(seen, CALLS["jobs"]))


def test_it_needs_an_embedder(settings):
    with pytest.raises(tm.ConfigError, match="exactly one embedder, and there are 0"):
        tm.train("absent.csv", **settings | {"embedder": None})


def test_commands_that_train_many_models_say_that_they_do_not_tune(settings):
    frame, others = table()[["text", "label"]], settings.copy()
    with pytest.warns(tm.TextmarginWarning, match="no effect in audit"):
        tm.audit(frame, **settings)
    with pytest.warns(tm.TextmarginWarning, match="no effect in compare"):
        tm.compare(frame, others.pop("learner"), **others)
    frame.loc[100:, "label"] = None
    with pytest.warns(tm.TextmarginWarning, match="no effect in suggest"):
        tm.suggest(frame, **settings)
    assert not CALLS["jobs"]


def test_the_checks_find_a_state_that_is_lost():
    @attrs.frozen
    class Forgetful(ByHeart):
        def restore(self, state):
            return Remembered({}, False)

    check_component("finetuner", ByHeart)
    with pytest.raises(AssertionError, match="otherwise after save and load"):
        check_component("finetuner", Forgetful(generalises=True))


def test_a_tuned_embedding_that_only_misleads_loses_weight_unless_that_is_named(settings, tickets):
    def weight(learner, **more):
        with tm.open_trainer(tickets, **settings | {"learner": learner} | more) as (
            trainer,
            config,
        ):
            return trainer.plan(config).features[-1].weight

    assert weight("auto:seconds=1") < weight("auto:seconds=1", finetuner=None)
    assert weight("auto:seconds=1,embedding=3") == weight(
        "auto:seconds=1,embedding=3", finetuner=None
    )
