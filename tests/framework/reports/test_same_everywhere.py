"""A terminal, a notebook and a report show the same figures, and users' text only as text."""

import html
import re
from pathlib import Path

import pandas as pd
import pytest

import textmargin as tm

MARKUP = "<img src=x>\x1b[2J"
LEARNERS = ["bayes", "rocchio"]


@pytest.fixture
def model(make_tickets, tmp_path, monkeypatch):
    """Beside it is `new.csv`, where a label, every text and a column's name hold markup."""
    monkeypatch.chdir(tmp_path)
    for name, seed in (("old.csv", 0), ("new.csv", 1)):
        tickets = make_tickets(150, seed)
        columns = {
            "text": [f"{MARKUP} {text}" for text in tickets.texts],
            "label": [label.replace("account", MARKUP) for (label,) in tickets.labels],
            MARKUP: ["mail", MARKUP] * 75,
            "day": ["2020-01-01"] * 75 + ["2020-01-02"] * 75,
        }
        pd.DataFrame(columns).to_csv(name, index=False)
    trained = tm.train("old.csv", label_column="label", learner="linear-svm", folds=3)
    trained.save("m.tm")
    return trained


def rows_in(page):
    rows = re.findall(r"<tr.*?</tr>", page, re.DOTALL)
    cells = (re.findall(r"<td[^>]*>(.*?)</td>", row) for row in rows)
    return [[html.unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in cells if row]


def check(terminal, notebook, names, report=""):
    """Each name starts a row of the notebook, whose cells the others must have too."""
    assert "\x1b" not in terminal and "<img" not in notebook + report
    lines = [" ".join(line.split()) for line in terminal.splitlines()]
    for name in names:
        row = next(row for row in rows_in(notebook) if row[0] == name)
        start = " ".join(" ".join(row).replace("\x1b", " ").split())
        assert len(row) > 2 and any(line.startswith(start) for line in lines)
        assert not report or any(other[: len(row)] == row for other in rows_in(report))


def with_report(cli, *arguments):
    done = cli(*arguments, "--report", "r.html")
    assert done.code == 0
    return done.out, Path("r.html").read_text("utf-8")


def test_a_model(cli, model):
    check(cli("info", "m.tm").out, model._repr_html_(), ["billing", MARKUP])


def test_an_evaluation(cli, model):
    terminal, report = with_report(cli, "evaluate", "m.tm", "new.csv", "--by", MARKUP)
    notebook = tm.evaluate(model, "new.csv", by=MARKUP)._repr_html_()
    check(terminal, notebook, ["billing", MARKUP, "macro", "0.5", "mail"], report)


def test_monitoring(cli, model):
    terminal, report = with_report(cli, "monitor", "m.tm", "new.csv", "--time-column", "day")
    notebook = tm.monitor(model, Path("new.csv"), time_column="day")._repr_html_()
    check(terminal, notebook, ["2020-01-02", "billing", MARKUP], report)


def test_a_comparison(cli, model):
    flags = [f"--learner={name}" for name in LEARNERS]
    terminal, report = with_report(cli, "compare", "old.csv", "--label-column=label", *flags)
    [line] = [line for line in terminal.splitlines() if line.startswith("rocchio ")]
    measures, tests = [row for row in rows_in(report) if row[0] == "rocchio"][:2]
    assert line.split() == " ".join(measures + tests[1:]).split()
    notebook = tm.compare("old.csv", LEARNERS, label_column="label")._repr_html_()
    assert tests in rows_in(notebook)


def test_a_discovery(cli, model):
    terminal, report = with_report(cli, "discover", "new.csv", "-n", 12)
    notebook = tm.discover(Path("new.csv"), 12)._repr_html_()
    assert "\x1b" not in terminal and "<img" not in notebook + report
    assert len(rows_in(notebook)) == 12 and "<details>" not in notebook
    for row, in_report in zip(rows_in(notebook), rows_in(report), strict=True):
        name, size, _, text = row
        assert re.search(rf"{size}  {re.escape(name)} ", terminal)
        assert text.startswith(MARKUP) and set(row) <= set(in_report)


def test_a_notebook_folds_and_cuts_a_long_table():
    names = [f"topic {number}" for number in range(70)] * 2
    notebook = tm.train(tm.Corpus(names, names), learner="bayes")._repr_html_()
    assert "(70 rows)</summary>" in notebook and "and 20 more" in notebook
    assert notebook.count(">topic ") == 50
