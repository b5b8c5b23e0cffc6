"""`predict --teacher`, against a stand-in server on 127.0.0.1."""

import json
from pathlib import Path

import pandas as pd
import pytest

import textmargin as tm

VAGUE = ["please help today", "zebra quokka", "please help today"]


@pytest.fixture
def predict(cli, llm, make_tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tm.train(make_tickets(150, 0), learner="linear-svm", folds=3).save("m.tm")
    texts = [*VAGUE, *make_tickets(400, 1).texts]
    pd.DataFrame({"text": texts}).to_csv("in.csv", index=False)
    usual = "predict", "m.tm", "in.csv", "--teacher", llm.spec, "--min-confidence", 0.9
    return lambda *more: cli(*usual, *more)


def test_abstentions_and_a_few_others_go_to_the_teacher(predict, llm):
    result = predict("--json")
    answers = list(map(json.loads, result.out.splitlines()))
    assert all(x["answered_by"] == "teacher" and x["labels"] == ["billing"] for x in answers[:3])
    assert not answers[0]["abstained"] and "confidence" not in answers[0]
    by_model = sum(answer["answered_by"] == "model" for answer in answers)
    checked = len(llm.texts) - (len(answers) - by_model - 1)
    assert by_model > 380 and 1 <= checked <= 20 and len(set(llm.texts)) == len(llm.texts)
    assert f"of {checked} random answers of the model, 100.0%" in result.err
    assert result.err.index("will be sent to") < result.err.index("the teacher answered")


@pytest.mark.parametrize(("name", "read"), [("o.csv", pd.read_csv), ("o.parquet", pd.read_parquet)])
def test_a_teachers_label_has_none_of_the_models_score_and_confidence(predict, name, read):
    assert predict("-o", name).code == 0
    table = read(name)
    is_taught = table["answered_by"] == "teacher"
    assert is_taught[:3].all() and not is_taught.all()
    for column in ("score", "confidence"):
        assert table[column].dtype == float
        assert table[column].isna().equals(is_taught)


def test_nothing_is_sent_without_the_flag(predict, cli, llm):
    assert "answered_by" not in cli("predict", "m.tm", "in.csv", "--json").out
    assert "needs --teacher" in cli("predict", "m.tm", "in.csv", "--max-calls", 5).err
    assert "never abstains" in cli("predict", "m.tm", "in.csv", "--teacher", llm.spec).err
    assert not llm.texts


def test_a_failing_teacher_leaves_abstentions_with_the_reason(predict, llm):
    llm.reply = lambda _: (429, {"error": {"code": "insufficient_quota"}}, {})
    result = predict("-o", "out.csv")
    first = pd.read_csv("out.csv").iloc[0]
    assert result.code == 0 and pd.isna(first["predicted"]) and pd.isna(first["answered_by"])
    assert first["note"] == "abstained; no answer from the teacher: the account's quota is spent"
    assert "asked no further" in result.err


def test_what_teach_paid_for_is_not_asked_again_whatever_the_categories_order(predict, llm):
    tm.teach("in.csv", llm.spec, categories=["shipping", "billing", "account"], agreement=1)
    n_calls = len(llm.texts)
    result = predict("-o", "out.csv")
    assert "; 0 calls" in result.err and len(llm.texts) == n_calls
    assert "guesses" not in result.err


def test_the_limit_of_calls_holds(predict, llm):
    assert predict("--max-calls", 1, "--json").out.count("the limit of calls is reached") >= 1
    assert len(llm.texts) == 1


@pytest.mark.parametrize("name", ["kept.csv", "kept.tsv", "kept.jsonl"])
def test_kept_answers_are_added_once_and_update_the_model(predict, cli, llm, name):
    for _ in range(2):
        assert predict("-o", "out.csv", "--keep-answers", name).code == 0
    assert sorted(tm.read(name).texts) == sorted(llm.texts)
    assert Path(name).stat().st_mode & 0o077 == 0
    assert cli("update", "m.tm", name, "-o", "new.tm").code == 0
    old, new = (tm.load(path).info() for path in ("m.tm", "new.tm"))
    assert new["documents"] == 150 + len(llm.texts) and new["estimate"] == old["estimate"]


def test_answers_are_not_added_to_another_file(predict, llm):
    Path("mine.csv").write_text("text,label\nrefund,billing\n")
    for name in ("mine.csv", "in.csv", "kept.xlsx"):
        assert predict("--keep-answers", name).code == 2
    assert Path("mine.csv").read_text() == "text,label\nrefund,billing\n" and not llm.texts


@pytest.mark.parametrize("groups", [["a", "b", "a"], None])
def test_kept_answers_have_the_group_that_an_update_needs(predict, cli, make_tickets, groups):
    tickets = make_tickets(150, 0)
    corpus = tm.Corpus(tickets.texts, tickets.labels, columns={"customer": list(range(150))})
    tm.train(corpus, learner="linear-svm", folds=3, group_column="customer").save("m.tm")
    columns = {"customer": groups} if groups else {}
    pd.DataFrame({"text": VAGUE, **columns}).to_csv("in.csv", index=False)
    assert predict("--keep-answers", "kept.csv").code == 0
    assert list(pd.read_csv("kept.csv")["customer"]) == (groups or ["unknown"] * 2)[:2]
    assert cli("update", "m.tm", "kept.csv", "-o", "new.tm").code == 0
