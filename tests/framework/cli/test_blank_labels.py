"""Not labelled yet is not the same as in no category."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import textmargin as tm

QUICK = ("--learner", "rocchio")


@pytest.fixture
def sheet(tmp_path, make_tickets):
    """30 of 120 rows are labelled."""
    corpus, book = make_tickets(120, 0), openpyxl.Workbook()
    book.active.append(["text", "label"])
    for row, text in enumerate(corpus.texts):
        book.active.append([text, None if row % 4 else corpus.labels[row][0]])
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def is_told(result):
    return all(x in result.err for x in ("90 of 120 documents are not", "--blank-labels none"))


def test_blank_rows_are_left_out_of_training_and_measuring(cli, sheet, tmp_path, tickets):
    assert is_told(cli("train", sheet, "-o", tmp_path / "m.tm", *QUICK))
    model = tm.load(tmp_path / "m.tm")
    assert (model.single_label, model.predict(tickets)) == (True, tickets.labels)
    for command in (["evaluate", tmp_path / "m.tm"], ["compare", *QUICK, "--learner=bayes"]):
        result = cli(*command, sheet, "--json")
        assert (json.loads(result.out)["documents"], is_told(result)) == (30, True)


def test_the_flag_makes_them_examples_of_no_category(cli, sheet, tmp_path):
    trained = cli("train", sheet, "-o", tmp_path / "m.tm", "--blank-labels", "none", *QUICK)
    measured = cli("evaluate", tmp_path / "m.tm", sheet, "--json", "--blank-labels", "none")
    assert not tm.load(tmp_path / "m.tm").single_label
    assert json.loads(measured.out)["documents"] == 120
    assert "not labelled yet" not in trained.err + measured.err


def test_audit_names_rows_of_the_whole_file_and_never_a_blank_one(cli, sheet):
    book = openpyxl.load_workbook(sheet)
    book.active["B62"] = "account"  # the 61st document, which is about billing
    book.save(sheet)
    result = cli("audit", sheet, "--json", *QUICK)
    suspects = json.loads(result.out)
    assert (suspects[0]["id"], suspects[0]["row"], is_told(result)) == ("61", 60, True)
    assert all(suspect["labels"] for suspect in suspects)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", " "])
def test_blanks_in_python(blank):
    def labelled(*labels, **options):
        return tm.Corpus(["x"] * 3, pd.Series(labels, dtype=object), **options).labelled.tolist()

    assert labelled("a", "b", blank) == [True, True, False]
    assert labelled("a", "b", blank, blank_labels="none") == [True] * 3
    assert labelled("a", "b", []) == [True] * 3
    assert labelled("a", "a", blank) == labelled(["a", "b"], [], blank) == [True, True, False]


def save(path, labels):
    texts = ["oil well", "tea leaf", "gas pipe", "hot pot"]
    records = [{"text": text, "labels": x} for text, x in zip(texts, labels, strict=False)]
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv", "xlsx", "txt", "svm"])
@pytest.mark.parametrize(
    ("labels", "labelled"),
    [
        ([["a"], ["b"], None], [True, True, False]),
        ([["a"], ["b"], ["c"], None], [True, True, True, False]),
        ([["a"], ["b"], []], [True, True, True]),
        ([["a", "b"], ["b"], None], [True, True, False]),
    ],
    ids=["two", "three", "empty-list", "tags"],
)
def test_convert_keeps_the_difference(cli, tmp_path, suffix, labels, labelled):
    data, output, flags = save(tmp_path / "in.jsonl", labels), tmp_path / f"out.{suffix}", []
    if suffix == "svm":
        tm.train(tm.read(data).only_labelled(), learner="bayes").save(tmp_path / "m.tm")
        flags = ["--model", tmp_path / "m.tm"]
    result = cli("convert", data, "-o", output, *flags)
    # fastText's format has one way to write both, so the user is told how to read it.
    is_ambiguous = suffix == "txt" and [] in labels
    assert (result.code, "--blank-labels none" in result.err) == (0, is_ambiguous)
    corpus = tm.read(output, blank_labels="none" if is_ambiguous else None)
    assert (corpus.labels, corpus.labelled.tolist()) == ([x or [] for x in labels], labelled)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_convert_keeps_both_kinds_in_one_file(cli, tmp_path, suffix):
    data, output = save(tmp_path / "in.jsonl", [["a", "b"], [], None]), tmp_path / f"out.{suffix}"
    assert cli("convert", data, "-o", output).code == 0
    assert tm.read(output).labelled.tolist() == [True, True, False]


@pytest.mark.parametrize("odd", ["billing|shipping", "[]"])
def test_one_odd_cell_leaves_the_blanks_unlabelled(cli, sheet, tmp_path, tickets, odd):
    book = openpyxl.load_workbook(sheet)
    book.active["B3"] = odd
    book.save(sheet)
    cli("train", sheet, "-o", tmp_path / "m.tm", "--label-separator", "|")
    model = tm.load(tmp_path / "m.tm")
    assert model.info()["documents"] == 31
    assert tm.evaluate(model, tickets).accuracy > 0.9


def test_one_category_and_blanks_is_refused_and_the_answer_is_remembered(cli, tmp_path, tickets):
    data, first, second = tmp_path / "a.csv", tmp_path / "1.tm", tmp_path / "2.tm"
    flagged = ["billing" if labels == ["billing"] else "" for labels in tickets.labels]
    pd.DataFrame({"text": tickets.texts, "label": flagged}).to_csv(data, index=False)
    refused = cli("train", data, "-o", first, *QUICK)
    assert (refused.code, "--blank-labels none" in refused.err) == (2, True)
    assert cli("train", data, "-o", first, "--blank-labels", "none", *QUICK).code == 0
    assert json.loads(cli("evaluate", first, data, "--json").out)["documents"] == 90
    assert cli("train", data, "-o", second, "--config", first).code == 0
    assert tm.load(second).info()["documents"] == 90
    (tmp_path / "c.toml").write_text(cli("info", first, "--config").out)
    assert tm.train(data, config=tmp_path / "c.toml").info()["documents"] == 90


def test_assigning_labels_leaves_unlabelled_rows_so():
    corpus = tm.Corpus(["x"] * 4, ["a", None, [], None])
    corpus.labels = [[name.upper() for name in own] for own in corpus.labels[:3]] + [["B"]]
    assert corpus.labels == [["A"], [], [], ["B"]]
    assert corpus.labelled.tolist() == [True, False, True, True]


def test_one_document_in_no_category_leaves_no_text_without_a_label(tickets):
    def gives_none(empty):
        corpus = tm.Corpus([*tickets.texts, *["hello"] * empty], tickets.labels + [[]] * empty)
        return tm.train(corpus, learner="linear-svm").predict("hello") == [[]]

    assert (gives_none(1), gives_none(5)) == (False, True)
