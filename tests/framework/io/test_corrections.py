"""Sheets that textmargin wrote are read back beside the data, whatever form that has."""

import json
from pathlib import Path

import openpyxl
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
    assert "has been filled in" in cli("suggest", "raw.csv", "-o", "next.csv").err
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


@pytest.fixture
def data(tickets):
    """Its first three rows are labelled wrongly."""
    labels = [name for (name,) in tickets.labels]
    table = pd.DataFrame({"text": tickets.texts, "label": labels[1:4] + labels[3:]})
    table["when"] = pd.date_range("2024-03-01", periods=90).strftime("%Y-%m-%d")
    table.to_csv("data.csv", index=False)
    return table


@pytest.fixture
def audit(cli):
    def run(output="fix.csv", *files):
        return cli("audit", *files or ["data.csv"], "--learner", "linear-svm", "-o", output)

    return run


def edit(path, to=None, **changes):
    pd.read_csv(path).assign(**changes).to_csv(to or path, index=False)


def accept(sheet):
    return sheet["suggested"]


def test_a_correction_finds_its_row_after_a_spreadsheet_and_a_person(data, audit, tickets):
    audit()
    edit(
        "fix.csv",
        label=lambda x: accept(x).str.upper(),
        when="3/1/24",
        text=lambda x: "A " + x.text,
    )
    corpus = tm.read(["fix.csv", "data.csv"], columns=["when"])
    assert corpus.labels == tickets.labels and corpus.columns["when"] == list(data["when"])
    assert corpus.texts == [f"A {text}" for text in tickets.texts[:3]] + tickets.texts[3:]


def test_a_text_that_a_workbook_cut_stays_whole(data, audit, tickets):
    data.loc[0, "text"] = long = (tickets.texts[0] + " ") * 1000
    data.to_csv("data.csv", index=False)
    audit("fix.xlsx")
    assert audit("fix.xlsx").code == 0
    book = openpyxl.load_workbook("fix.xlsx")
    for _, label, _, suggested, *_ in book.active.iter_rows(min_row=2):
        label.value = suggested.value
    book.save("fix.xlsx")
    corpus = tm.read(["data.csv", "fix.xlsx"])
    assert corpus.labels == tickets.labels and corpus.texts[0] == long


@pytest.mark.parametrize("has_key", [True, False])
def test_a_correction_that_matches_nothing_is_refused(data, audit, tickets, has_key):
    audit()
    sheet = pd.read_csv("fix.csv").assign(label=accept)
    sheet.drop(columns=[] if has_key else "textmargin_key").to_csv("fix.csv", index=False)
    assert tm.read(["data.csv", "fix.csv"]).labels == tickets.labels
    data[1:].to_csv("data.csv", index=False)
    with pytest.raises(
        tm.DataError, match=f"fix.csv: 1 of its corrections.*{tickets.texts[0][:9]}"
    ):
        tm.read(["data.csv", "fix.csv"])


@pytest.mark.parametrize("sheets", [["round*.csv"], ["round10.csv", "round2.csv"]])
def test_the_tenth_round_overrides_the_second(data, audit, tickets, sheets):
    audit()
    edit("fix.csv", "round2.csv", label="other")
    edit("fix.csv", "round10.csv", label=accept)
    assert tm.read(["data.csv", *sheets]).labels == tickets.labels


def test_a_second_round_keeps_the_key_of_an_edited_text(data, audit, tickets):
    audit("a.csv")
    edit("a.csv", text=lambda x: x.text + " again")
    audit("b.csv", "data.csv", "a.csv")
    assert list(pd.read_csv("b.csv")) == list(pd.read_csv("a.csv"))
    edit("b.csv", label=accept)
    for sheets in (["b.csv"], ["a.csv", "b.csv"]):
        assert tm.read(["data.csv", *sheets]).labels == tickets.labels


def test_the_key_tells_copies_apart(data, audit):
    pd.concat([data, data[:1]]).to_csv("data.csv", index=False)
    audit()
    sheet = pd.read_csv("fix.csv")
    copies = sheet[sheet.text == data.text[0]]
    changed = []
    for row in range(2):
        copies[row : row + 1].assign(label="other").to_csv("one.csv", index=False)
        changed.append(tm.read(["data.csv", "one.csv"]).labels.index(["other"]))
    assert sorted(changed) == [0, 90]


def test_convert_merges_the_corrections(cli, data, audit, tickets):
    audit()
    edit("fix.csv", label=accept)
    cli("convert", "data.csv", "fix.csv", "-o", "all.jsonl")
    assert tm.read("all.jsonl").labels == tickets.labels


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
def test_a_sheet_that_nobody_changed_is_written_again(data, audit, ending):
    extra = {"share": 1 / 3, "=sum": "=1+1", "ok": True, "seen": [["é"]] * 90, "two": "a\r\nb"}
    data.assign(when=pd.to_datetime(data["when"]), **extra).to_parquet("data.parquet")
    assert [audit(f"fix.{ending}", "data.parquet").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "change", [{"label": accept}, {"remark": "asked Jo"}, {"textmargin_key": ""}]
)
def test_a_sheet_that_somebody_changed_is_kept(cli, data, audit, change):
    cli("train", "data.csv", *QUICK)
    audit()
    edit("fix.csv", **change)
    before = Path("fix.csv").read_bytes()
    for result in (audit(), cli("evaluate", "m.tm", "data.csv", "--mistakes", "fix.csv")):
        assert result.code == 2 and "name a new file" in result.err
    assert Path("fix.csv").read_bytes() == before


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_the_users_columns_with_our_names_are_kept(cli, data, audit, tickets, ending):
    own = data.assign(suspicion="none", suggested="call them back")
    own.to_csv("data.csv", index=False)
    assert not tm.read("data.csv").reviewed
    audit(f"fix.{ending}")
    sheet = pd.read_csv("fix.csv") if ending == "csv" else pd.read_json("fix.jsonl", lines=True)
    assert list(sheet) == [*own, "suggested_2", "suspicion_2", "textmargin_key"]
    assert set(sheet["suggested"]) == {"call them back"}
    sheet.assign(label=sheet["suggested_2"]).to_csv("done.csv", index=False)
    assert tm.read(["data.csv", "done.csv"]).labels == tickets.labels


def test_a_sheet_knows_its_label_column_beside_the_users_labels(cli, answers):
    pd.DataFrame({"text": list(answers), "Labels": "ui"}).to_csv("raw.csv", index=False)
    cli("suggest", "raw.csv", "--label-column", "team", "-n", 15, "-o", "next.csv")
    fill("next.csv", answers, "text", "team")
    edit("next.csv", remark="fine")
    cli("train", "raw.csv", "next.csv", *QUICK)
    assert learnt() == (15, ["account", "billing", "shipping"])


def test_a_sheet_of_prodigy_tasks_has_their_accepted_labels(data, audit, tickets):
    tasks = data[["text", "label"]].assign(answer="accept")
    pd.concat([tasks.assign(answer="reject", label="x"), tasks]).to_json(
        "data.jsonl", orient="records", lines=True
    )
    audit("fix.jsonl", "data.jsonl")
    assert tm.read(["data.jsonl", "fix.jsonl"]).labels == [[x] for x in data["label"]]


@pytest.mark.parametrize("sheets", [["a-fix.csv", "next.csv"], ["next.csv", "a-fix.csv"]])
def test_a_correction_overrides_the_sheet_that_gave_the_label(cli, answers, sheets):
    pd.DataFrame({"text": list(answers)}).to_csv("raw.csv", index=False)
    assert cli("suggest", "raw.csv", "-n", 60, "-o", "next.csv").code == 0
    mistaken = pd.read_csv("next.csv")["text"][0]
    wrong = "billing" if answers[mistaken] != "billing" else "account"
    fill("next.csv", answers | {mistaken: wrong}, "text", "label")
    assert cli("audit", "raw.csv", "next.csv", "-o", "a-fix.csv").code == 0
    fill("a-fix.csv", answers, "text", "label")
    corpus = tm.read(["raw.csv", *sheets], labelled=True)
    assert corpus.labels[corpus.texts.index(mistaken)] == [answers[mistaken]]
