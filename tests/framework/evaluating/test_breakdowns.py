"""Measures by value, two models compared, and sheets of mistakes."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score

import textmargin as tm


@pytest.fixture
def make_frame(make_tickets):
    def make(size, seed):
        corpus = make_tickets(size, seed)
        labels = np.ravel(corpus.labels)
        labels[:6] = np.roll(labels[:6], 1)
        texts = [f"I want to say that a {text} is it" for text in corpus.texts]
        titles = [f"{text.split()[6]} q{seed}x{row}" for row, text in enumerate(texts)]
        return pd.DataFrame({"title": titles, "body": texts, "label": labels})

    return make


@pytest.fixture
def frame(make_frame, tmp_path, monkeypatch):
    """Its first six labels are wrong."""
    monkeypatch.chdir(tmp_path)
    frame = make_frame(120, 3)
    frame["region"] = ["north", "south", "south", None] * 30
    frame.to_csv("test.csv", index=False)
    tm.train(frame[6:], text_column="body", learner="linear-svm").save("new.tm")
    tm.train(frame[6:], text_column="title", learner="bayes").save("old.tm")
    return frame


def given(name, frame):
    return np.ravel(tm.load(name).predict(frame))


def test_by_value(cli, frame):
    found = json.loads(cli("evaluate", "new.tm", "test.csv", "--by", "Region", "--json").out)["by"]
    assert list(found) == ["south", "", "north"]
    for value, part in frame.fillna("").groupby("region"):
        answers = part["label"], given("new.tm", part)
        assert found[value]["accuracy"] == accuracy_score(*answers)
        assert found[value]["macro"]["f1"] == pytest.approx(f1_score(*answers, average="macro"))
    assert re.search(
        r"^\(blank\) +30 ", cli("evaluate", "new.tm", "test.csv", "--by", "region").out, re.M
    )


def test_against_an_older_model_that_reads_another_column(cli, frame, make_frame):
    new, old = given("new.tm", frame), given("old.tm", frame)
    now, before = new == frame["label"], old == frame["label"]
    better, worse = int((now & ~before).sum()), int((before & ~now).sum())
    command = "evaluate", "new.tm", "test.csv", "--against", "old.tm"
    found = json.loads(cli(*command, "--json").out)["against"]
    assert (found["better"], found["worse"]) == (better, worse) and better > 5
    assert found["p_value"] == pytest.approx(2 * stats.binom.cdf(worse, better + worse, 0.5))
    assert [int(row["id"]) - 1 for row in found["changed"]] == np.flatnonzero(new != old).tolist()
    assert "no verdict, since the older model was trained on" in cli(*command).out
    make_frame(120, 4).to_csv("test.csv", index=False)
    assert "so this model is better" in cli(*command).out


def test_compare_tests_over_documents(frame):
    comparison = tm.compare(
        frame, ["linear-svm", "knn:k=1"], text_column="body", label_column="label"
    )
    outcomes = (comparison.evaluations[name].outcome for name in ("knn:k=1", "linear-svm"))
    ours, best = ((each.truth == each.predicted).all(axis=1) for each in outcomes)
    test = comparison.learners["knn:k=1"]["paired_test"]
    assert (test["better"], test["worse"]) == (sum(ours & ~best), sum(best & ~ours)) != (0, 0)
    assert comparison["baseline"]["accuracy"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize(
    "command",
    ["evaluate new.tm test.csv --mistakes", "audit test.csv --learner linear-svm --top 6 -o"],
)
def test_a_corrected_sheet_replaces_the_rows_that_it_came_from(cli, frame, command, suffix):
    path = f"fix.{suffix}"
    assert "inflated" in cli(*command.split(), path).err
    options = {
        "csv": ("csv", {}),
        "xlsx": ("excel", {}),
        "jsonl": ("json", {"lines": True, "orient": "records"}),
    }
    name, more = options[suffix]
    sheet = getattr(pd, f"read_{name}")(path, **more)
    assert list(sheet) == [*frame, "suggested", "suspicion", "textmargin_key"]
    assert (
        set(sheet["body"]) == set(frame["body"][:6]) and sheet["suspicion"].is_monotonic_decreasing
    )
    getattr(sheet.assign(label=sheet["suggested"]), f"to_{name}")(path, index=False, **more)
    trained = cli("train", "test.csv", path, "-o", "m.tm", "--learner", "linear-svm", "--folds", 3)
    assert "changed the labels of 6" in trained.err and "inflated" in trained.err
    info = tm.load("m.tm").info()
    assert (info["documents"], info["estimate"]["accuracy"]) == (120, 1)


def test_the_report_names_its_sources_and_marks_words_that_matter(cli, frame):
    texts = [
        f"{text} to to" if label == "account" else text
        for text, label in frame[["body", "label"]].values
    ]
    frame.assign(body=texts).to_csv("test.csv", index=False)
    tm.train("test.csv", text_column="body", learner="linear-svm:C=0.05", weighting="tf").save(
        "new.tm"
    )
    cli("evaluate", "new.tm", "test.csv", "--report", "r.html", "--by", "region")
    with open("r.html", encoding="utf-8") as file:
        page = file.read()
    assert "Evaluation of new.tm on 120 documents in test.csv" in page
    assert "Baseline: accuracy 33.3%" in page and "95% interval: " in page
    assert "Accuracy against share answered" in page and 'class="by ' in page
    assert tm.explain(tm.load("new.tm"), texts[-1])["for"][0]["word"] == "to"
    marked = set(re.findall(r'<mark class="\w+" title="[^"]*">(\w+)</mark>', page))
    assert len(marked) > 5 and marked.isdisjoint(["to", "a", "I"])


def test_the_curve_of_accuracy_against_the_share_answered(tickets):
    from textmargin.reports._curves import accuracy_by_share

    model = tm.train(tickets, learner="bayes", folds=3)
    corpus = tm.Corpus(
        ["invoice refund", "please", "parcel courier", "please help"],
        ["billing", "x", "shipping", "x"],
    )
    with pytest.warns(tm.TextmarginWarning, match="never seen"):
        curve = accuracy_by_share(tm.evaluate(model, corpus).outcome)
    assert curve == [(0.25, 1), (0.5, 1), (0.75, 2 / 3), (1, 0.5)]
