"""Whatever rests on a number of documents counts families. The texts are invented."""

import random

import numpy as np
import pytest

import textmargin as tm

LINEAR = {"learner": "linear-svm", "folds": 5}


def with_references(corpus, copies):
    rng = random.Random(0)
    texts = [f"{x} Ref {rng.randrange(10**5, 10**6)}" for x in corpus.texts for _ in range(copies)]
    return tm.Corpus(texts, [own for own in corpus.labels for _ in range(copies)])


def copied(corpus, copies):
    return corpus.subset(np.repeat(np.arange(len(corpus)), copies))


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize("kind", ["threads", "references"])
@pytest.mark.parametrize("method", [{}, LINEAR | {"folds": 1}], ids=str)
def test_the_estimate_is_that_of_new_families(invent, kind, method):
    notes = invent.notes(300, 1)
    corpus = invent.threads(notes, 2) if kind == "threads" else with_references(notes, 3)
    estimate = tm.train(corpus, **method).info()["estimate"]
    # No model can be right more than 7 times in 10.
    assert estimate["intervals"]["accuracy"][0] < 0.7 and estimate["accuracy"] < 0.78
    assert estimate["families"] * 3 == estimate["documents"]


def test_nor_can_threads_promise_a_precision(invent):
    with pytest.raises(tm.DataError, match=r"cannot be reached.*related to each other"):
        tm.train(invent.threads(invent.notes(300, 1), 2), precision=0.95, **LINEAR)


def test_copies_do_not_narrow_an_interval(invent):
    notes, model = invent.notes(75, 1), tm.train(invent.notes(400, 2), **LINEAR)
    once, tenfold = (tm.evaluate(model, copied(notes, n)) for n in (1, 10))
    assert (tenfold.documents, tenfold["families"]) == (750, 75)
    assert tenfold.intervals["accuracy"] == pytest.approx(once.intervals["accuracy"], abs=0.005)
    estimates = (tm.train(copied(notes, n), **LINEAR).info()["estimate"] for n in (1, 10))
    assert np.ptp([width(each["intervals"]["accuracy"]) for each in estimates]) < 0.02


def test_nor_where_every_answer_is_right(make_tickets):
    model, test = tm.train(make_tickets(300, 0), precision=0.9, **LINEAR), make_tickets(30, 1)
    test = test.subset(np.flatnonzero(~model.classify(test).abstained))
    once, tenfold = (tm.evaluate(model, copied(test, n)) for n in (1, 10))
    assert once.accuracy == 1
    assert tenfold.intervals["accuracy"] == pytest.approx(once.intervals["accuracy"])
    assert tenfold["aims"][0]["interval"] == pytest.approx(once["aims"][0]["interval"])
    assert tenfold["answered"]["interval"] == pytest.approx(once["answered"]["interval"])


def test_copies_make_no_difference_significant(invent):
    models = [tm.train(invent.notes(150, seed), learner="linear-svm") for seed in (1, 2)]
    notes = invent.notes(100, 3)
    once, tenfold = (
        tm.evaluate(models[0], copied(notes, n), against=models[1])["against"] for n in (1, 10)
    )
    assert tenfold["better"] == 10 * once["better"] > 0
    assert tenfold["p_value"] == pytest.approx(once["p_value"])


@pytest.mark.parametrize("aim", [{"precision": 0.95}, {"recall": {"billing": 0.95}}], ids=str)
def test_copies_show_no_aim(make_tickets, aim):
    model = tm.train(make_tickets(150, 0), **LINEAR)
    tm.calibrate(model, make_tickets(300, 1), **aim)
    with pytest.raises(tm.DataError, match=r"these count as (30|10), since some are related"):
        tm.calibrate(model, copied(make_tickets(30, 1), 10), **aim)


def test_relatives_share_a_fold_by_time_and_are_reported_in_folds_of_ones_own(invent):
    corpus = invent.threads(invent.notes(60, 1), 2)
    corpus.columns["day"] = [row // 3 + 20 * (row % 3) for row in range(180)]
    with tm.open_trainer(corpus, time_column="day", **LINEAR) as (trainer, config):
        folds = trainer.folds(trainer.plan(config)).reshape(60, 3)
    assert (folds == folds[:, :1]).all() and folds.max() == 0
    with pytest.warns(tm.TextmarginWarning, match="120 documents have a copy or a close relative"):
        tm.train(corpus, learner="linear-svm", folds=[0, 1, 2] * 60)


def test_compare_counts_families(invent):
    found = tm.compare(invent.threads(invent.notes(150, 1), 2), ["knn:k=1", "linear-svm"])
    assert all(own["accuracy"] < 0.78 for own in found.learners.values())


@pytest.mark.parametrize("replies_in_training", [3, 0])
def test_unchanged_threads_raise_no_alarm(invent, replies_in_training):
    model = tm.train(invent.threads(invent.notes(400, 0), replies_in_training), **LINEAR)
    samples = (invent.threads(invent.notes(150, seed), 3).texts for seed in range(1, 21))
    assert sum(tm.monitor(model, texts).drifted for texts in samples) <= 1


def test_a_change_in_threads_still_raises_it(invent):
    model = tm.train(invent.threads(invent.notes(400, 0), 3), **LINEAR)
    notes = invent.notes(300, 1)
    notes.texts[::2] = [f"outage {text}" for text in notes.texts[::2]]
    found = tm.monitor(model, invent.threads(notes, 3).texts)
    assert found.drifted and found["moved_words"][0]["name"] == "outage"


def test_a_disclaimer_in_training_does_not_blind_the_alarm(invent):
    footer = "\nThis message is confidential and meant only for its recipient"
    notes = invent.notes(600, 0)
    model = tm.train(tm.Corpus([text + footer for text in notes.texts], notes.labels), **LINEAR)
    texts = [text + footer for text in invent.notes(400, 1).texts]
    assert not tm.monitor(model, texts).drifted
    # A new word is missed only if it shares one of 1,024 buckets with a word of the disclaimer.
    texts[::3] = [f"server outage {text}" for text in texts[::3]]
    assert tm.monitor(model, texts)["moved_words"][0]["name"] in ("server", "outage")


def test_labelled_copies_do_not_narrow_monitors_interval(invent):
    model, notes = tm.train(invent.notes(400, 2), **LINEAR), invent.notes(75, 1)
    once, tenfold = (tm.monitor(model, copied(notes, n)) for n in (1, 10))
    for key in ("low", "high"):
        assert tenfold["labelled"][key] == pytest.approx(once["labelled"][key])
        assert tenfold.shares["north"][key] == pytest.approx(once.shares["north"][key], abs=0.03)


def benchmark(public_data, name, part):
    return tm.read(public_data / f"benchmarks/{name}/{part}.jsonl.gz")


@pytest.mark.parametrize("name", ["sst2", "banking77"])
def test_on_real_texts_the_estimate_is_near_what_new_ones_get(public_data, invent, name):
    whole = benchmark(public_data, name, "train")
    rows = random.Random(0).sample(range(len(whole)), 1400)
    plain, new = whole.subset(rows[:400]), whole.subset(rows[400:])
    related = invent.threads(plain, 2) if name == "sst2" else with_references(plain, 3)
    model = tm.train(related)
    estimate = model.info()["estimate"]
    assert 390 <= estimate["families"] <= 400
    assert estimate["accuracy"] < tm.train(plain).info()["estimate"]["accuracy"] + 0.03
    assert estimate["intervals"]["accuracy"][0] < tm.evaluate(model, new).accuracy + 0.03
