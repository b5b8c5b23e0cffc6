import json
import re

import pytest


@pytest.fixture
def data(tickets, tmp_path):
    rows = [
        f"{text},{labels[0]}" for text, labels in zip(tickets.texts, tickets.labels, strict=True)
    ]
    (tmp_path / "tickets.csv").write_text("\n".join(["text,label", *rows]))
    return tmp_path / "tickets.csv"


def test_the_default_learners_are_cross_validated(cli, data):
    result = cli("compare", data, "--folds", 2)
    assert result.code == 0
    assert "2-fold cross-validation on 90 documents" in result.out
    for learner in ("bayes", "rocchio", "knn", "linear-svm", "svm"):
        assert re.search(rf"^{learner}( +[\d.]+%){{4}}( +[\d.]+ s){{2}}", result.out, re.M)


def test_json_and_a_report_with_test_data(cli, data, tmp_path):
    learners = "--learner", "bayes", "--learner", "knn:k=3"
    result = cli(
        "compare", data, "--test", data, *learners, "--json", "--report", tmp_path / "r.html"
    )
    figures = json.loads(result.out)
    assert figures["folds"] is None
    assert list(figures["learners"]) == ["bayes", "knn:k=3"]
    assert "knn:k=3" in (tmp_path / "r.html").read_text("utf-8")


def test_an_unknown_learner_exits_2(cli, data):
    result = cli("compare", data, "--learner", "bays")
    assert result.code == 2
    assert "Did you mean 'bayes'" in result.err
