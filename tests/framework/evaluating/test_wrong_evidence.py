"""The gate says no where its figures show nothing. The tickets are invented."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import textmargin as tm
from textmargin.model.sketch import Sketch

LINEAR = {"learner": "linear-svm", "folds": 3}


def renamed(corpus, **names):
    return tm.Corpus(corpus.texts, [names.get(label, label) for (label,) in corpus.labels])


def save(corpus, path):
    pd.DataFrame({"text": corpus.texts, "label": np.ravel(corpus.labels)}).to_csv(path, index=False)


@pytest.fixture
def old(make_tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(make_tickets(900, 0), "train.csv")
    save(make_tickets(900, 0).subset(range(100)), "some.csv")
    save(make_tickets(150, 1), "test.csv")
    model = tm.train("train.csv", **LINEAR)
    model.save("old.tm")
    return model


@pytest.mark.parametrize("data", ["train.csv", "some.csv"])
def test_training_documents_fail_any_requirement(cli, old, data):
    done = cli("evaluate", "old.tm", data, "--require", "accuracy>=0.5")
    assert done.code == 1 and "failed: new documents: the model was trained on about" in done.err
    assert cli("evaluate", "old.tm", "test.csv", "--require", "accuracy>=0.5").code == 0
    assert tm.evaluate(old, data, require=["accuracy>=0.5", "trained_on<=1"]).passed


def test_calibrate_refuses_sixty_of_them(old, make_tickets):
    with pytest.raises(tm.DataError, match="trained on about"):
        tm.calibrate(old, make_tickets(900, 0).subset(range(60)), 0.9)


@pytest.mark.parametrize("size", [60, 100, 3000])
def test_how_often_the_sketch_is_wrong(size):
    rng = np.random.default_rng(0)
    trained = rng.integers(1, 2**62, 10_000)
    sketch, runs = Sketch.of(trained), 1000
    missed = sum(sketch.share(rng.choice(trained, size, False)) is None for _ in range(runs))
    assert missed <= 0.01 * runs
    for overlap in (0, 0.1):
        seen = math.floor(overlap * size)
        samples = (
            np.append(rng.choice(trained, seen, False), rng.integers(1, 2**62, size - seen))
            for _ in range(runs)
        )
        assert sum(sketch.share(own) is not None for own in samples) <= 0.01 * runs


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize("command", ["evaluate old.tm", "calibrate old.tm -o c.tm"])
def test_predictions_are_no_labels(cli, old, ending, command):
    pd.read_csv("test.csv")[["text"]].to_csv("new.csv", index=False)
    assert cli("predict", "old.tm", "new.csv", "-o", f"out.{ending}").code == 0
    done = cli(*command.split(), f"out.{ending}")
    assert done.code == 2 and "there are no labels" in done.err
    assert cli(*command.split(), "test.csv", f"out.{ending}").code == 2
    checked = "labels" if ending == "jsonl" else "predicted"
    assert cli(*command.split(), f"out.{ending}", "--label-column", checked).code == 0
    # Beside the answers, the user's own labels are found.
    assert cli("predict", "old.tm", "test.csv", "-o", f"both.{ending}").code == 0
    assert cli(*command.split(), f"both.{ending}").code == 0


def judged(cli, new, data="test.csv"):
    new.save("new.tm")
    flags = "--against", "old.tm", "--require", "not-worse", "--report", "page.html"
    done = cli("evaluate", "new.tm", data, *flags)
    with open("page.html", encoding="utf-8") as page:
        return done, page.read()


def test_an_older_model_that_saw_the_documents_gives_no_verdict(cli, old, make_tickets):
    done, page = judged(cli, tm.train(make_tickets(9, 2), **LINEAR), "some.csv")
    assert done.code == 1 and "no verdict, since the older model was trained on" in done.out
    assert "There is no verdict" in page and "It is worse" not in page
    assert tm.evaluate(old, "some.csv", against=old, require=["not-worse", "trained_on<=1"]).passed


def test_lost_categories_fail_and_are_named(cli, make_tickets, old):
    rare = tm.Corpus(["gift voucher", "voucher for a gift", "a gift card voucher"], ["gift"] * 3)
    save(rare, "gift.csv")
    save(tm.Corpus(["one gift voucher"], ["gift"]), "one.csv")
    tm.train(["train.csv", "gift.csv"], **LINEAR).save("old.tm")
    pd.concat(map(pd.read_csv, ["test.csv", "one.csv"])).to_csv("test.csv", index=False)
    with pytest.warns(tm.TextmarginWarning, match="no document here is labelled gift"):
        new = tm.train("train.csv", config="old.tm")
    done, page = judged(cli, new)
    assert done.code == 1 and "lacks categories that the older one got right: 'gift'" in done.err
    assert "Do not ship" in page


@pytest.mark.parametrize("name", ["money", "account"], ids=["renamed", "merged"])
def test_renamed_categories_cannot_be_compared(cli, old, make_tickets, name):
    save(renamed(make_tickets(150, 1), billing=name), "test.csv")
    done, page = judged(cli, tm.train(renamed(make_tickets(90, 2), billing=name), **LINEAR))
    assert done.code == 1 and f"'billing' is now '{name}'" in done.err
    assert "is better" not in done.out + page
    found = json.loads(cli("evaluate", "new.tm", "test.csv", "--against", "old.tm", "--json").out)
    assert found["against"]["renamed"] == {"billing": name}


def test_nor_can_categories_whose_names_were_swapped(old, make_tickets):
    swap = {"billing": "account", "account": "billing"}
    new = tm.train(renamed(make_tickets(90, 2), **swap), **LINEAR)
    test = renamed(make_tickets(150, 1), **swap)
    found = tm.evaluate(new, test, against=old, require="not-worse")
    assert found["against"]["renamed"] == swap and not found.passed


def test_a_new_or_a_retired_category_can(old, make_tickets):
    def without_billing(corpus):
        return corpus.subset(row for row in range(len(corpus)) if row % 3)

    fewer, test = tm.train(without_billing(make_tickets(300, 2)), **LINEAR), make_tickets(150, 1)
    assert tm.evaluate(old, test, against=fewer, require="not-worse").passed
    assert tm.evaluate(fewer, without_billing(test), against=old, require="not-worse").passed
