"""Sheets that textmargin wrote are read back beside the data, whatever form that has."""

import json
from pathlib import Path

import pandas as pd
import pytest

import textmargin as tm

QUICK = "--learner", "bayes", "-o", "m.tm"


@pytest.fixture(autouse=True)
def answers(tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {text: label for text, (label,) in zip(tickets.texts, tickets.labels, strict=True)}


def fill(path, answers, text, label):
    sheet = pd.read_csv(path)
    sheet.assign(**{label: sheet[text].map(answers)}).to_csv(path, index=False)


def learnt():
    info = tm.load("m.tm").info()
    return info["documents"], list(info["categories"])


@pytest.mark.parametrize("files", [("raw.csv", "next.csv"), ("next.csv", "raw.csv")])
def test_another_recurring_column_of_the_raw_file_is_not_the_labels(cli, answers, files):
    pd.DataFrame({"body": list(answers), "product": ["a", "b"] * 45}).to_csv("raw.csv", index=False)
    assert cli("suggest", "raw.csv", "-n", 15, "-o", "next.csv").code == 0
    fill("next.csv", answers, "body", "label")
    assert "already has labels" in cli("suggest", "raw.csv", "-o", "next.csv").err
    assert cli("train", *files, *QUICK).code == 0
    assert learnt() == (15, ["account", "billing", "shipping"])
    assert tm.load("m.tm").layout.label_columns == ("label",)


@pytest.mark.parametrize("form", ["lines", "no header", "nested", "fasttext"])
def test_data_of_other_forms(cli, answers, form):
    pairs = [(text, label if row < 30 else "") for row, (text, label) in enumerate(answers.items())]
    name, lines, flags, text, label = {
        "lines": ("a.txt", list(answers)[30:], [], "text", "label"),
        "no header": ("a.tsv", [f"{y}\t{x}" for x, y in pairs], [], "column 2", "column 1"),
        "nested": (
            "a.jsonl",
            [json.dumps({"msg": {"body": x}, "meta": {"label": y or None}}) for x, y in pairs],
            [],
            "msg.body",
            "meta.label",
        ),
        "fasttext": (
            "a.txt",
            [f"__label__{y} {x}" if y else x for x, y in pairs],
            ["--format", "fasttext"],
            "text",
            "label",
        ),
    }[form]
    Path(name).write_text("\n".join(lines) + "\n")
    assert cli("suggest", name, *flags, "-n", 15, "-o", "next.csv").code == 0
    fill("next.csv", answers, text, label)
    trained = cli("train", name, "next.csv", *flags, *QUICK)
    assert trained.code == 0 and "has its labels in" not in trained.err, trained.err
    assert learnt() == (15 if form == "lines" else 45, ["account", "billing", "shipping"])


@pytest.mark.parametrize(("corrected", "left"), [("a", "aaaab"), ("b", "aaabb")])
def test_a_row_replaces_only_the_copy_that_it_came_from(corrected, left):
    rows = {"title": "it is broken", "product": list("xxxxy"), "team": list("aaabb")}
    pd.DataFrame(rows).to_csv("data.csv", index=False)
    sheet = pd.DataFrame(rows)[3:4].assign(team=corrected, suggested="a", suspicion=1)
    sheet.to_csv("fix.csv", index=False)
    how = {"text_column": "title", "label_column": "team", "columns": ["product"]}
    assert sorted(tm.read(["data.csv", "fix.csv"], **how).labels) == [[x] for x in left]


def test_a_suggestion_can_be_copied_under_the_users_separator(cli, tagged_tickets):
    tags = [",".join(x) if row > 5 else "account" for row, x in enumerate(tagged_tickets.labels)]
    tags = [cell or "[]" for cell in tags]
    pd.DataFrame({"text": tagged_tickets.texts, "tags": tags}).to_csv("a.csv", index=False)
    cli("audit", "a.csv", "--label-separator", ",", "--learner", "linear-svm", "-o", "fix.csv")
    sheet = pd.read_csv("fix.csv")
    assert sheet["suggested"].str.contains(",").any()
    sheet.assign(tags=sheet["suggested"]).to_csv("fix.csv", index=False)
    cli("train", "a.csv", "fix.csv", "--label-separator", ",", *QUICK)
    assert learnt() == (120, ["account", "billing", "shipping"])
