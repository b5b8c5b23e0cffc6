"""`evaluate --require`."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
QUICK = {"learner": "linear-svm", "folds": 3}
NAMES = {"billing": "pay.bill", "shipping": "goods > parcel", "account": "account"}


@pytest.fixture(scope="module")
def frames(make_tickets):
    """In the second, 3 of the 30 in pay.bill are called account: an accuracy of 87 in 90."""
    both = []
    for corpus in (make_tickets(150, 0), make_tickets(90, 1)):
        frame = pd.DataFrame({"text": corpus.texts, "team": [NAMES[x] for (x,) in corpus.labels]})
        tone = frame["text"].str.contains("urgent").map({True: "high", False: "low"})
        both.append(frame.assign(tone=tone))
    both[1].loc[[0, 3, 6], "team"] = "account"
    return both


@pytest.fixture(scope="module")
def model(frames):
    return tm.train(frames[0], label_column="team", **QUICK)


@pytest.fixture
def files(frames, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    frames[1].to_csv("test.csv", index=False)


@pytest.mark.parametrize(
    ("condition", "passed"),
    [
        ("accuracy>=0.96", True),
        ("accuracy >= 97%", False),
        ("macro_f1>0.9", True),
        ("micro.f1<.9", False),
        ("intervals.accuracy.low>=0.96", False),
        ("categories.pay.bill.precision>=0.9", True),
        ("categories.pay.bill.precision>0.9", False),
        ("categories.GOODS > parcel.recall>=1", True),
        ("categories.*.recall>=0.9", True),
        ("categories.*.recall>=0.95", False),
        ("by.*.accuracy>=0.99", False),
        ("by.low.micro.f1>=0.9", True),
        ("by.absent.accuracy<=1", False),
        ("precision_at.1>=0.9", True),
        ("no_known_term<=0", True),
        ("trained_on<=0", True),
        ("beats-baseline", True),
    ],
)
def test_any_figure_can_be_required(condition, passed, frames, model):
    assert tm.evaluate(model, frames[1], by="tone", require=condition).passed is passed


def test_the_command_exits_with_1_and_says_which(cli, files):
    conditions = "--require", "accuracy>=0.9", "--require", "categories.account.recall>=0.95"
    assert cli("evaluate", "m.tm", "test.csv", *conditions[:2]).code == 0
    result = cli("evaluate", "m.tm", "test.csv", *conditions, "--json", "--report", "r.html")
    report = json.loads(result.out)
    assert (result.code, report["passed"]) == (1, False)
    found = [(x["passed"], x["value"]) for x in report["requirements"]]
    assert found == [(True, pytest.approx(87 / 90)), (False, pytest.approx(30 / 33))]
    assert "failed: categories.account.recall>=0.95" in result.err
    assert "failed: accuracy" not in result.err
    with open("r.html") as page:
        assert "Do not ship" in page.read()
    assert "passed" not in cli("evaluate", "m.tm", "test.csv", "--json").out


def test_a_closed_pipe_does_not_open_the_gate(files):
    read, write = os.pipe()
    os.close(read)
    command = ["-m", "textmargin", "evaluate", "m.tm", "test.csv", "--require", "accuracy>=1"]
    done = subprocess.run([sys.executable, *command], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert done.returncode == 1 and b"failed: accuracy>=1" in done.stderr


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("acuracy>=0.9", "Did you mean 'accuracy'"),
        ("categories.acount.recall>=0.9", "Did you mean 'account'"),
        ("categories.account.recal>=0.9", "Did you mean 'recall'"),
        ("targets.tem.accuracy>=0.9", "unknown target"),
        ("accuracy", "is not a condition"),
        ("accuracy=0.9", "is not a condition"),
        ("", "is not a condition"),
        ("calibration_error<=5", "fraction of 1"),
        ("not-worse", "needs --against"),
        ("aims", "needs a model that has"),
        ("answered.share>=0.5", "needs --min-confidence"),
        ("ordinal.quadratic_kappa>=0.5", "unknown measure"),
    ],
)
def test_a_mistake_is_refused_before_the_data_is_read(condition, words, cli, files):
    result = cli("evaluate", "m.tm", "absent.csv", "--require", condition)
    assert result.code == 2 and words in result.err


def test_not_worse(frames, model):
    train, test = frames
    swapped = train.replace({"team": {"account": "pay.bill"}})
    worse = tm.train(swapped, label_column="team", **QUICK)
    assert tm.evaluate(worse, test, against=model, require="not-worse").passed is False
    assert tm.evaluate(model, test, against=worse, require="not-worse").passed is True
    assert tm.evaluate(model, test, against=model, require="not-worse").passed is True
    few = tm.evaluate(worse, test[7:13], against=model, require="not-worse")
    assert few["against"]["p_value"] > 0.05 and few.passed is False


def test_what_cannot_be_measured_fails(frames, model):
    train, test = frames
    others = test[test["team"] == "goods > parcel"]
    for condition in ("categories.account.recall<=1", "categories.account.precision>=0"):
        (result,) = tm.evaluate(model, others, require=condition)["requirements"]
        assert (result["passed"], result["value"]) == (False, None)
    assert tm.evaluate(model, others, require="categories.*.f1>=0").passed is False
    assert not tm.evaluate(model, test, min_confidence=1, require="answered.accuracy>=0").passed
    aiming = tm.train(train, label_column="team", recall={"account": 0.8}, **QUICK)
    assert tm.evaluate(aiming, others, require="aims").passed is False
    assert tm.evaluate(aiming, test, require="aims").passed is True
    missed = test.replace({"team": {"pay.bill": "account"}})
    assert tm.evaluate(aiming, missed, require="aims").passed is False


def test_targets_levels_and_orders(frames, model):
    train, test = frames
    both = tm.train(train, targets=["team", "tone"], order="low<high", path_separator=">", **QUICK)

    def outcome(data, condition, **more):
        results = tm.evaluate(both, data, require=[condition], **more)["requirements"]
        return {result["target"]: result["passed"] for result in results}

    assert outcome(test, "accuracy>=0.98") == {"team": False, "tone": True}
    assert outcome(test, "targets.tone.accuracy>=0.98") == {"tone": True}
    assert outcome(test, "ordinal.mean_absolute_error<=0.1") == {"tone": True}
    assert outcome(test, "levels.2.accuracy>=1") == {"team": True}
    assert outcome(test, "targets.team.categories.*.recall>=0.9") == {"team": True}
    assert outcome(test.drop(columns="tone"), "accuracy>=0") == {"team": True, "tone": False}
    assert outcome(test, "not-worse", against=both.targets["tone"]) == {"team": False, "tone": True}
