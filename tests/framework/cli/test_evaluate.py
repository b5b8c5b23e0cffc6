import json
import re

import pytest

import textmargin as tm


@pytest.fixture
def files(tickets, tmp_path):
    tm.train(tickets, learner="bayes", folds=3).save(tmp_path / "m.tm")
    rows = ["text,label", "invoice refund,billing", "parcel courier,shipping", "qzxv,fraud"]
    (tmp_path / "test.csv").write_text("\n".join(rows))
    return tmp_path / "m.tm", tmp_path / "test.csv"


def test_the_table_shows_each_category_and_what_went_wrong(cli, files):
    result = cli("evaluate", *files, "--min-confidence", 0.6)
    assert result.code == 0
    assert "never seen in training count as missed: fraud" in result.err
    for line in (
        r"fraud( +0\.0%){4} +1",
        r"micro +66\.7% +66\.7% +66\.7%",
        r"0\.6 +66\.7% +100\.0%",
        r"answered: +66\.7% at confidence 0\.6 or more, 100\.0% of them right",
        r"calibration error: 0\.\d+",
        r"no known term: +1 ",
    ):
        assert re.search(line, result.out)


def test_json_has_the_named_evaluators_too(cli, files):
    figures = json.loads(cli("evaluate", *files, "--json", "--evaluator", "curves:points=3").out)
    assert figures["documents"] == 3
    assert figures["curves"]["micro"] == [1, 1, 0]


def test_report_is_written(cli, files, tmp_path):
    assert cli("evaluate", *files, "--report", tmp_path / "r.html").code == 0
    assert "shipping" in (tmp_path / "r.html").read_text("utf-8")


def test_the_report_may_not_replace_an_input(cli, files):
    result = cli("evaluate", *files, "--report", files[1])
    assert (result.code, result.out) == (2, "")
    assert "also an input" in result.err
