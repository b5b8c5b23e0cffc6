"""A sheet says which column holds its labels, or it is refused. The tickets are invented."""

import numpy as np
import pandas as pd
import pytest

import textmargin as tm

TEAMS = {"billing": "money", "shipping": "goods", "account": "people"}


@pytest.fixture
def frame(tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"text": tickets.texts, "label": np.ravel(tickets.labels)})
    frame["channel"] = ["mail", "chat"] * 45
    frame.to_csv("in.csv", index=False)
    return frame


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize("column", ["team", "channel"])
def test_labelling_a_second_column_teaches_that_one(cli, frame, ending, column):
    teams = {row: [TEAMS[label]] for row, label in enumerate(frame["label"][:60])}
    tm.Worksheet("in.csv", label_column=column).write(f"out.{ending}", teams)
    assert tm.train(f"out.{ending}", learner="linear-svm").categories == sorted(TEAMS.values())
    # It holds somebody's work, so it is no sheet to replace.
    assert cli("suggest", "in.csv", "-o", f"out.{ending}").code == 2


def test_an_older_output_without_a_key_is_refused(frame):
    frame.assign(suggested=None, team=frame["label"].map(TEAMS)).to_csv("out.csv", index=False)
    with pytest.raises(tm.DataError, match=r"which of its columns holds the labels.*'team'"):
        tm.read("out.csv")
    assert tm.read("out.csv", label_column="team").categories == sorted(TEAMS.values())


@pytest.mark.parametrize(
    ("command", "column"),
    [("discover in.csv -n 3", "group"), ("suggest in.csv --label-column team", "team")],
)
def test_a_renamed_column_is_found_unless_others_changed_too(cli, frame, command, column):
    assert cli(*command.split(), "-o", "sheet.csv").code == 0
    sheet = pd.read_csv("sheet.csv").rename(columns={column: "desk"})
    sheet["desk"] = sheet["label"].map(TEAMS)
    sheet[sheet.columns[::-1]].to_csv("renamed.csv", index=False)
    assert tm.read("renamed.csv").categories == sorted(TEAMS.values())
    sheet.insert(len(sheet.columns) - 1, "checked by", np.resize(["ann", "bo"], len(sheet)))
    sheet.to_csv("inserted.csv", index=False)
    done = cli("train", "inserted.csv", "-o", "m.tm")
    assert done.code == 2 and "'desk', 'checked by'" in done.err and "--label-column" in done.err
    assert tm.read("inserted.csv", label_column="desk").categories == sorted(TEAMS.values())


def test_a_label_that_is_cleared_in_an_audit_is_withdrawn(cli, frame):
    frame.loc[:1, "label"] = ["shipping", "account"]
    frame.to_csv("in.csv", index=False)
    assert cli("audit", "in.csv", "--learner", "linear-svm", "--top", 2, "-o", "fix.csv").code == 0
    pd.read_csv("fix.csv").assign(label=None).to_csv("fix.csv", index=False)
    corpus = tm.read(["in.csv", "fix.csv"])
    assert len(corpus) == 90 and np.flatnonzero(~corpus.labelled).tolist() == [0, 1]
    done = cli("train", "in.csv", "fix.csv", "--learner", "linear-svm", "-o", "m.tm")
    assert "2 were cleared" in done.err and "88 documents" in done.out
