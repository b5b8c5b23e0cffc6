import csv
import json

import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")

TEXTS = [f"this is the text of ticket {letter}" for letter in "uvwxyz"]


def table(header, cells, separator=","):
    rows = [header] * bool(header) + [
        f"{text}{separator}{cells[n % 2]}" for n, text in enumerate(TEXTS)
    ]
    return "\n".join(rows) + "\n"


def records(make):
    return "".join(json.dumps(make(text, "ab"[n % 2])) + "\n" for n, text in enumerate(TEXTS))


INPUTS = {
    "no-labels.csv": "text\n" + "\n".join(TEXTS),
    "lines.txt": "\n".join(TEXTS),
    "label.csv": table("text,label", "ab"),
    "team.csv": table("text,team", "ab"),
    "semicolons.csv": table("text,tags", ["a;b", "b"]),
    "marks.csv": table("text,a,b", ["1,0", "0,1"]),
    "numbered.csv": table("text,label_1,label_2", ["a,b", "b,"]),
    "sheet.csv": table("text,label,suggested,suspicion", ["a,b,0.5", "b,a,0.5"]),
    "no-header.tsv": table("", "ab", "\t"),
    "fasttext.txt": "".join(f"__label__{'ab'[n % 2]} {text}\n" for n, text in enumerate(TEXTS)),
    "lists.jsonl": records(lambda text, x: {"text": text, "labels": [x]}),
    "ragged.jsonl": records(
        lambda text, x: {"text": text} | ({"city": "Oslo"} if x == "b" else {})
    ),
    "one-hot.jsonl": records(lambda text, x: {"text": text, "labels": [x == "a", x == "b"]}),
    "objects.jsonl": records(lambda text, x: {"text": text, "labels": [{"name": x, "by": "me"}]}),
    "nested.jsonl": records(lambda text, x: {"ticket": {"body": text, "category": x}}),
    "cats.jsonl": records(lambda text, x: {"text": text, "cats": {"a": x == "a", "b": x == "b"}}),
    "prodigy.jsonl": records(
        lambda text, x: {"text": text, "accept": [x], "answer": "accept", "_task_hash": hash(text)}
    ),
}
GIVEN = {
    "single": {0: ["b"], 1: ["a"], 4: ["c"]},
    "one category": {2: ["a"]},
    "several": {0: ["a", "b"], 1: ["c"], 3: ["b"]},
    "none": {0: ["a"], 1: [], 5: ["b"]},
    "numbers": {0: ["1", "0"], 1: ["0", "1"], 2: []},
    "awkward": {0: ["a, b"], 1: ["=1+1", "x|y"], 2: ["#N/A"], 3: ["[]"], 4: ['say "שלום"']},
}


def read_back(path, **settings):
    corpus = tm.read(path, labelled=True, **settings)
    assert corpus.texts == TEXTS
    return {row: sorted(corpus.labels[row]) for row in range(6) if corpus.labelled[row]}


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
@pytest.mark.parametrize("name", INPUTS)
def test_the_output_reads_back_with_exactly_the_labels_given(tmp_path, name, ending):
    (tmp_path / name).write_text(INPUTS[name])
    sheet, output = tm.Worksheet(tmp_path / name), tmp_path / f"out.{ending}"
    assert sheet.corpus.texts == TEXTS
    for labels in GIVEN.values():
        sheet.write(output, labels, {0: ["a"]})
        assert read_back(output) == {row: sorted(names) for row, names in labels.items()}


def test_other_columns_are_kept_and_the_users_label_column_is_filled(tmp_path):
    (tmp_path / "in.csv").write_text(
        "id,category,text,city\n7,a,hello there,Oslo\n8,,bye now,Rome\n"
    )
    sheet = tm.Worksheet(tmp_path / "in.csv")
    assert sheet.corpus.labelled.tolist() == [True, False]
    sheet.write(tmp_path / "out.csv", {0: ["a"], 1: ["b"]}, {1: ["a"]})
    written = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert written[0][-1] == "textmargin_key"
    assert [row[:-1] for row in written] == [
        ["id", "suggested", "category", "text", "city"],
        ["7", "", "a", "hello there", "Oslo"],
        ["8", "a", "b", "bye now", "Rome"],
    ]


@pytest.mark.parametrize("settings", [{"label_column": "team"}, {"label_separator": ";"}])
def test_the_flags_that_read_the_input_read_the_output(tmp_path, settings):
    (tmp_path / "in.csv").write_text(INPUTS["label.csv"])
    tm.Worksheet(tmp_path / "in.csv", **settings).write(tmp_path / "out.csv", GIVEN["several"])
    assert read_back(tmp_path / "out.csv", **settings) == GIVEN["several"]


def test_a_named_label_column_is_found_again_without_its_name(tmp_path):
    rows = [{"verdict": "", "text": text, "team": "xy"[n % 2]} for n, text in enumerate(TEXTS)]
    tm.Worksheet(rows, label_column="verdict").write(tmp_path / "out.csv", GIVEN["single"])
    assert read_back(tmp_path / "out.csv") == GIVEN["single"]


def test_vectors_and_unknown_formats_are_refused(tmp_path):
    (tmp_path / "in.svm").write_text("1 1:0.5\n-1 2:0.5\n")
    with pytest.raises(tm.DataError, match="no text"):
        tm.Worksheet(tmp_path / "in.svm")
    with pytest.raises(tm.ConfigError, match=r"\.csv"):
        tm.Worksheet([{"text": "hello"}]).check("out.pdf")


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_the_users_columns_keep_their_names_and_cells(tmp_path, ending):
    own = {"suggested": "call back", "answer": "accept", "Labels": "ui", "suspicion": "low"}
    rows = [{"text": text, **own} for text in TEXTS]
    output = tmp_path / f"out.{ending}"
    tm.Worksheet(rows, label_column="label").write(output, GIVEN["single"], {0: ["a"]})
    lines = output.read_text().splitlines()
    written = list(csv.DictReader(lines) if ending == "csv" else map(json.loads, lines))
    assert list(written[0]) == [*rows[0], "suggested_2", "label", "textmargin_key"]
    assert [{name: row[name] for name in rows[0]} for row in written] == rows
    assert read_back(output) == GIVEN["single"]


def test_labels_are_spelt_as_the_named_categories():
    rows = [{"text": text, "label": "billing "} for text in TEXTS]
    assert tm.Worksheet(rows, categories=["Billing", "Post"]).corpus.categories == ["Billing"]


def test_guarded_cells_are_counted_and_a_line_break_needs_no_guard(tmp_path, caplog):
    texts = ["=1+1", "- a list", "\r\nplain words", "\r\n=1+1", "'\rquoted", "more words"]
    with caplog.at_level("INFO", "textmargin"):
        tm.Worksheet([{"text": text} for text in texts]).write(tmp_path / "out.csv", {0: ["a"]})
    with open(tmp_path / "out.csv", newline="") as file:
        written = [row["text"] for row in csv.DictReader(file)]
    assert [cell == text for cell, text in zip(written, texts, strict=True)] == [0, 0, 1, 0, 0, 1]
    assert caplog.text.count("no formula: 4.") == 1
    assert tm.read(tmp_path / "out.csv").texts == texts
