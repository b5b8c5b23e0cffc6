"""Reports of several targets, a hierarchy and an order. The texts are model-written."""

import html
import re

import pandas as pd
import pytest

import textmargin as tm
from textmargin.reports import write_comparison_report, write_evaluation_report

SCALE = ["low", "medium", "high"]
PATHS = {"billing": "money/billing", "account": "money/account", "shipping": "goods/shipping"}
TARGETS = {"team": {"path_separator": "/"}, "<i>urgency": {"order": SCALE}}


@pytest.fixture(scope="module")
def make_frame(make_tickets):
    def make(seed):
        tickets, steps = make_tickets(90, seed), (["high"] * 3 + ["low", "medium", "medium"]) * 15
        return pd.DataFrame(
            {
                "text": [f"{text} {x} {x}" for text, x in zip(tickets.texts, steps, strict=True)],
                "team": [PATHS[team] for (team,) in tickets.labels],
                "<i>urgency": steps,
            }
        )

    return make


@pytest.fixture(scope="module")
def model(make_frame):
    return tm.train(make_frame(0), targets=TARGETS, learner="linear-svm")


def rows_of(page, table):
    body = re.search(rf'<table class="{table}.*?<tbody>(.*?)</tbody>', page, re.DOTALL)[1]
    return [re.findall(r"<td[^>]*>([^<]*)", row) for row in body.split("<tr")[1:]]


def test_one_page_has_every_target(cli, model, make_frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    test = make_frame(1)
    test.loc[[0, 1, 3], "<i>urgency"] = "medium", "medium", "medium"
    test.loc[[4], "<i>urgency"] = "low"
    test.loc[test["team"].eq("money/billing").idxmax(), "team"] = "money/account"
    test.to_csv("test.csv", index=False)
    assert cli("evaluate", "m.tm", "test.csv", "--report", "r.html").code == 0
    top, team, urgency = (tmp_path / "r.html").read_text("utf-8").split('<h2 class="target"')
    assert "&lt;i&gt;urgency" in top and "<i>" not in top + urgency
    assert dict(re.findall("<dt>(level .|answers end at)</dt><dd>(.*?)<", team)) == {
        "level 1": "accuracy 100.0%, weighted F1 100.0%",
        "level 2": "accuracy 98.9%, weighted F1 98.9%",
        "answers end at": "level 2 100.0%",
    }
    assert ">99.4<" in team and ">0.04<small>steps" in urgency
    assert [row[0] for row in rows_of(urgency, "categories")] == SCALE
    pairs = [row[:2] for row in rows_of(urgency, "pairs")]
    assert pairs == [["low", "medium"], ["medium", "low"], ["medium", "high"]]

    evaluation = tm.evaluate(model, test, targets=["<i>urgency"])
    write_evaluation_report("one.html", model, test, evaluation)
    page = (tmp_path / "one.html").read_text("utf-8")
    assert rows_of(page, "categories") == rows_of(urgency, "categories")
    shown = tm.evaluate(model, test)._repr_html_()
    assert "urgency: <Evaluation" in repr(tm.evaluate(model, test))
    assert "hierarchical F1" in shown and "0.044 steps" in shown and "<i>" not in shown
    assert shown.index(">low<") < shown.index(">medium<") < shown.index(">high<")


def test_a_comparison_has_every_target(make_frame, tmp_path):
    comparison = tm.compare(make_frame(0), ["bayes", "rocchio"], folds=2, targets=TARGETS)
    write_comparison_report(tmp_path / "r.html", comparison)
    _, team, urgency = (tmp_path / "r.html").read_text("utf-8").split('<h2 class="target"')
    level = comparison.learners["bayes"]["levels"][1]["accuracy"]
    kappa = comparison.targets["<i>urgency"].learners["rocchio"]["ordinal"]["quadratic_kappa"]
    assert rows_of(team, "structure")[0][2].startswith(f"accuracy {level:.1%}")
    assert rows_of(urgency, "structure")[1][2] == f"{kappa:.3f}"
    assert f">{kappa:.3f}<" in comparison._repr_html_()


def test_training_documents_are_told_of_before_a_graver_finding(model, make_frame, tmp_path):
    seen = make_frame(0).assign(team="goods/shipping")
    write_evaluation_report(tmp_path / "r.html", model, seen, tm.evaluate(model, seen))
    page = html.unescape((tmp_path / "r.html").read_text("utf-8"))
    assert re.search(r"<li[^>]*>The model was trained on.*?</li><li class=.bad", page)
    assert "<h2>Do not ship" in page
