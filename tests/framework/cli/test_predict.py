import csv
import datetime
import io
import json
import os
import subprocess
import sys

import openpyxl
import pytest

import textmargin as tm

TABLE = (
    "id,text,team,priority,predicted\n"
    "007,refund the invoice,x,high,old\n"
    'T2,"=parcel, courier",y,low,old\n'
    "T3,,x,low,old\n"
)


@pytest.fixture(scope="module")
def model(tmp_path_factory, make_tickets):
    path = tmp_path_factory.mktemp("predict") / "m.tm"
    tm.train(make_tickets(90, seed=0), learner="rocchio", folds=3).save(path)
    return path


@pytest.fixture
def data(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    return tmp_path / "in.csv"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_json_has_the_models_scores_in_input_order(cli, model, data):
    result = cli("predict", model, data, "--json")
    rows, loaded = json_lines(result.out), tm.load(model)
    assert [row["id"] for row in rows] == ["007", "T2", "T3"]
    assert [row["labels"] for row in rows[:2]] == [["billing"], ["shipping"]]
    scores = dict(zip(loaded.categories, loaded.scores("refund the invoice")[0], strict=True))
    assert rows[0]["scores"] == pytest.approx(scores, abs=1e-5)
    assert [row.get("no_known_terms") for row in rows] == [None, None, True]
    assert "1 of 3 documents have no term" in result.err


def test_top_and_abstaining(cli, model):
    texts = ("--text", "refund invoice payment", "--text", "qzxv")
    sure, unsure = json_lines(
        cli("predict", model, *texts, "--top", 2, "--min-confidence", 0.8, "--json").out
    )
    assert (sure["labels"], sure["abstained"], len(sure["top"])) == (["billing"], False, 2)
    assert sure["top"][0] == {"label": "billing", "probability": sure["confidence"]}
    assert (unsure["labels"], unsure["abstained"]) == ([], True)


def test_lines_from_stdin(cli, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"my password\n\nthe parcel\n")))
    header, *rows = (line.split("\t") for line in cli("predict", model, "-").out.splitlines())
    assert header == ["id", "predicted", "score", "confidence", "note", "text", "model"]
    assert (rows[0][1], rows[1][4], rows[2][1]) == ("account", "no known terms", "shipping")


def test_csv_keeps_the_users_columns_and_guards_formulas(cli, model, data, tmp_path):
    assert cli("predict", model, data, "-o", tmp_path / "out.csv").code == 0
    header, *rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text()))
    assert header[:6] == ["id", "text", "team", "priority", "predicted", "predicted_2"]
    assert rows[0][:6] == ["007", "refund the invoice", "x", "high", "old", "billing"]
    assert (rows[1][1], len(rows)) == ("'=parcel, courier", 3)


def test_a_table_has_in_scope(cli, model, data, tmp_path):
    assert cli("predict", model, data, "-o", tmp_path / "out.csv").code == 0
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    expected = tm.load(model).classify(["refund the invoice", "=parcel, courier", ""]).in_scope
    assert [float(row["in_scope"]) for row in rows] == pytest.approx(expected, abs=1e-4)


def test_csv_opens_as_the_input_did(cli, model, tmp_path):
    (tmp_path / "in.csv").write_bytes("Text;Ort\ncafé refund;Köln\n".encode("cp1252"))
    cli("predict", model, tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8").startswith("\ufeffText;Ort;predicted;")


def test_text_stays_text_in_a_workbook(cli, model, data, tmp_path):
    cli("predict", model, data, "-o", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["B3"].value, sheet["B3"].data_type) == ("=parcel, courier", "s")
    assert (sheet["A2"].value, sheet["F3"].value, sheet["G3"].data_type) == ("007", "shipping", "n")


def test_a_workbooks_numbers_and_dates_keep_their_types(cli, model, tmp_path):
    book = openpyxl.Workbook()
    row = ["refund the invoice", 12.5, 7, datetime.datetime(2024, 2, 1, 9, 30), "007"]
    book.active.append(["text", "amount", "count", "created", "code"])
    book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    cli("predict", model, tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in written[:6]] == [*row, "billing"]


def test_json_fields_are_kept_even_if_late_or_named_like_ours(cli, model, tmp_path):
    records = [{"text": "refund", "labels": ["old"]}] * 1100 + [{"text": "parcel", "late": 5}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    for name in ("out.jsonl", "out.csv"):
        cli("predict", model, tmp_path / "in.jsonl", "-o", tmp_path / name)
    rows = json_lines((tmp_path / "out.jsonl").read_text())
    assert (rows[0]["input_labels"], rows[0]["labels"], rows[-1]["late"]) == (
        ["old"],
        ["billing"],
        5,
    )
    assert list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))[-1]["late"] == "5"


def test_parts_equal_one_file_and_are_never_mixed(cli, model, data, tmp_path):
    (tmp_path / "in2.csv").write_text("text\nreset my password\n")
    inputs, parts = tmp_path / "in*.csv", tmp_path / "parts"
    assert cli("predict", model, inputs, "-o", parts, "--executor", "threads").code == 0
    cli("predict", model, inputs, "-o", tmp_path / "all.jsonl")
    written = [path.read_text() for path in sorted(parts.iterdir())]
    assert (len(written), "".join(written)) == (2, (tmp_path / "all.jsonl").read_text())
    assert "already holds parts" in cli("predict", model, inputs, "-o", parts).err


def test_a_bad_row_leaves_the_previous_output(cli, model, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "refund"}\n' * 1100 + '{"text": "cut')
    (tmp_path / "out.jsonl").write_text("previous")
    result = cli("predict", model, tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl")
    assert (result.code, "line 1101" in result.err) == (2, True)
    assert (tmp_path / "out.jsonl").read_text() == "previous"


def test_refusals(cli, model, data):
    for arguments, message in [
        ((data, "-o", data), "also an input"),
        ((data, "--json", "-o", model), "also an input"),
        ((data, "--text", "a"), "not both"),
        ((data, "--min-confidence", 80), "from 0 to 1"),
        ((data, "--executor", "threads"), "-o FOLDER"),
    ]:
        result = cli("predict", model, *arguments)
        assert (result.code, message in result.err) == (2, True)
    assert data.read_text() == TABLE


def test_a_separator_at_the_end_names_a_folder(cli, model, data, tmp_path):
    assert cli("predict", model, data, "-o", f"{tmp_path / 'parts'}{os.sep}").code == 0
    assert os.listdir(tmp_path / "parts") == ["part-00000.jsonl"]


def test_a_closed_pipe_ends_quietly(model, tmp_path):
    (tmp_path / "in.txt").write_text("refund the invoice\n" * 5000)
    command = [sys.executable, "-m", "textmargin", "predict", model, tmp_path / "in.txt", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert len(process.stderr.read().splitlines()) == 1  # what was detected
    assert process.returncode == 0


def test_one_text_needs_no_reader(model):
    script = (
        "import sys; from textmargin.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, "predict", model, "--text", "refund"]
    words = set(subprocess.check_output(command, text=True).split())
    assert "billing" in words
    assert not words & {"textmargin.sources", "pyarrow", "rich.console"}


def test_piped_rows_hold_no_formula(cli, model, tmp_path):
    texts = ["=1+1", '"=1+1" refund', "@SUM(A1)", "-5", '"an open quote', "refund"]
    records = (json.dumps({"id": f"+a{n}", "text": text}) for n, text in enumerate(texts))
    (tmp_path / "in.jsonl").write_text("\n".join(records))
    lines = cli("predict", model, tmp_path / "in.jsonl").out.splitlines()
    rows = list(csv.DictReader(lines, dialect="excel-tab"))
    assert [row["text"] for row in rows] == ["'=1+1", texts[1], "'@SUM(A1)", *texts[3:]]
    assert rows[0]["id"] == "'+a0"
