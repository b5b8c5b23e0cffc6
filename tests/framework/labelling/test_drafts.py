"""A draft teaches, but no command measures on it."""

import json

import pandas as pd
import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
QUICK = "--learner", "linear-svm", "--folds", 3


@pytest.fixture
def groups(cli, make_tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": make_tickets(300, 0).texts}).to_csv("data.csv", index=False)
    assert cli("discover", "data.csv", "-n", 3, "-o", "groups.csv").code == 0


def test_agreement_with_groups_is_called_no_accuracy(cli, groups):
    done = cli("train", "groups.csv", "-o", "m.tm", *QUICK)
    assert done.code == 0 and "accuracy" not in done.out + done.err and "a draft" in done.out
    assert tm.load("m.tm").info()["estimate"] is None and tm.load("m.tm").calibrated
    watched = json.loads(cli("monitor", "m.tm", "groups.csv", "--json").out)
    assert watched["drifted"] is False and watched["labelled"] is None
    assert watched["estimated_accuracy"] is None and watched["accuracy_before"] is None
    for command in (
        ("evaluate", "m.tm", "groups.csv"),
        ("compare", "groups.csv"),
        ("train", "groups.csv", "-o", "p.tm", "--precision", 0.9, *QUICK),
    ):
        done = cli(*command)
        assert done.code == 2 and "a draft" in done.err


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("annotator", [None, "Ann"])
def test_only_the_checked_rows_measure(cli, groups, ending, annotator):
    sheet = tm.Worksheet("groups.csv", annotator=annotator)
    labels = {row: list(own[0].labels) for row, own in sheet.judgements().items()}
    for row in range(10):  # the draft is wrong on a quarter of the checked rows
        labels[row] = labels[row + 40]
    sheet.write(f"out.{ending}", labels, drafts=range(40, 300))
    assert cli("train", f"out.{ending}", "-o", "m.tm", *QUICK).code == 0
    model = tm.load("m.tm")
    info = model.info()
    assert (info["documents"], info["drafts"], info["estimate"]["documents"]) == (300, 260, 40)
    assert info["estimate"]["accuracy"] == 0.75
    assert tm.monitor(model, "data.csv")["accuracy_before"] == 0.75
    assert tm.evaluate(model, f"out.{ending}").documents == 40
    assert tm.compare(f"out.{ending}", "linear-svm")["documents"] == 40
