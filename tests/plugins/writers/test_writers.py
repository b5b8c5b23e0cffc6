import csv
import io
import json
import os

import numpy as np
import openpyxl
import pytest
from sklearn.datasets import load_svmlight_file

import textmargin as tm


@pytest.fixture
def vectors(cli, tmp_path):
    """Converts texts with these labels, by a model trained on them."""

    def convert(*labels):
        records = [{"text": f"word{n}", "label": label} for n, label in enumerate(labels)]
        (data := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
        tm.train(tm.read(data).only_labelled(), learner="bayes").save(tmp_path / "m.tm")
        return cli("convert", data, "--model", tmp_path / "m.tm", "-o", tmp_path / "a.svm")

    return convert


@pytest.mark.parametrize("names", [("ham", "spam"), ("0", "1"), ("-1", "1"), ("2", "1")])
def test_two_classes_are_minus_one_and_plus_one(vectors, tmp_path, names):
    assert "warning" not in vectors(*names, None).err
    rows = [line for line in (tmp_path / "a.svm").read_text().splitlines() if line[0] != "#"]
    assert [row.split()[0] for row in rows] == ["-1", "+1", "0"]
    np.testing.assert_array_equal(load_svmlight_file(tmp_path / "a.svm")[1], [-1, 1, 0])
    assert tm.read(tmp_path / "a.svm").labels == [[names[0]], [names[1]], []]


@pytest.mark.filterwarnings("error")
def test_a_neutral_class_of_zero_reads_back(vectors, tmp_path):
    vectors("-1", "0", "1")
    assert tm.read(tmp_path / "a.svm").labels == [["-1"], ["0"], ["1"]]


def test_a_target_of_zero_has_one_meaning(vectors):
    assert "other tools take for a class" in vectors("a", "b", "c", None).err
    for labels in (["0", "1", "2", None], [None, "0", "1", "2"]):
        result = vectors(*labels)
        assert (result.code, "--blank-labels none" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "kept"),
    [("😀" * 20_000, 16_383), ("a" + "😀" * 16_383, 16_384), ("é" * 32_768, 32_767)],
    ids=["cut-between-halves", "fits", "one-over"],
)
def test_a_cell_holds_32767_units_of_utf_16(cli, tmp_path, text, kept):
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": text, "label": "a"}))
    result = cli("convert", tmp_path / "in.jsonl", "-o", tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["B2"].value == text[:kept]
    assert ("were cut" in result.err) == (kept < len(text))


def test_a_finished_output_is_kept_if_its_target_is_locked(cli, tmp_path, monkeypatch):
    def as_windows_does(source, target):
        raise PermissionError(13, "Access is denied")

    (tmp_path / "in.csv").write_text("text,label\noil,a\n")
    for name in ("out.csv", "out-2.csv"):
        (tmp_path / name).write_text("previous")
    monkeypatch.setattr(os, "replace", as_windows_does)
    result = cli("convert", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert (result.code, "out-3.csv" in result.err) == (2, True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir() if path.name != "in.csv"}
    assert written.pop("out-3.csv") == "id,text,labels\n1,oil,a\n"
    assert written == {"out.csv": "previous", "out-2.csv": "previous"}


def rows_of(path):
    if path.suffix == ".xlsx":
        return [list(row[:3]) for row in openpyxl.load_workbook(path).active.values]
    separator = "\t" if path.suffix == ".tsv" else ","
    return [row[:3] for row in csv.reader(io.StringIO(path.read_text()), delimiter=separator)]


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx"])
def test_parts_are_written_by_the_named_writer(cli, tmp_path, tickets, format):
    tm.train(tickets, learner="bayes").save(tmp_path / "m.tm")
    (tmp_path / "in1.csv").write_text("code,text\nA,refund\n")
    (tmp_path / "in2.csv").write_text("code,text\nB,parcel\n")
    command = "predict", tmp_path / "m.tm", tmp_path / "in*.csv", "-o", tmp_path / "parts"
    assert "no place for predictions" in cli(*command, "--part-format", "fasttext").err
    assert cli(*command, "--part-format", format).code == 0
    parts, header = sorted((tmp_path / "parts").iterdir()), ["code", "text", "predicted"]
    assert [path.name for path in parts] == [f"part-0000{n}.{format}" for n in (0, 1)]
    assert rows_of(parts[0]) == [header, ["A", "refund", "billing"]]
    assert rows_of(parts[1]) == [header, ["B", "parcel", "shipping"]]
