"""Later commands read a table as training did."""

import csv
import json
from pathlib import Path

import pytest

import textmargin as tm

FIRST_FORMAT = Path(__file__).parents[1] / "model" / "saved_models" / "v1-linear.tm"
# Each body speaks for the other team, so reading it changes the answer.
ROWS = [
    ("refund invoice", "parcel courier parcel courier lost", "billing", "high"),
    ("parcel courier", "refund invoice refund invoice wrong", "shipping", "low"),
] * 3


def write(path, header, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "in.csv", "title,body,team,category", ROWS)


@pytest.fixture
def model(cli, data, tmp_path):
    flags = ["--text-column", "title", "--label-column", "team", "--learner", "rocchio"]
    assert cli("train", data, "-o", tmp_path / "m.tm", *flags).code == 0
    return tmp_path / "m.tm"


def first_line(result):
    return json.loads(result.out.splitlines()[0])


def test_every_command_uses_the_models_columns(cli, model, data):
    results = [
        cli("evaluate", model, data, "--json"),
        cli("predict", model, data, "--json"),
        cli("explain", model, data, "--json"),
        cli("convert", data, "--model", model),
    ]
    assert not any("warning" in result.err for result in results)
    evaluated, predicted, explained, converted = results
    assert json.loads(evaluated.out)["accuracy"] == 1
    assert first_line(predicted)["labels"] == first_line(explained)["labels"] == ["billing"]
    assert [row.count(":") for row in converted.out.splitlines() if row[0] != "#"] == [2] * 6
    assert tm.evaluate(tm.load(model), data)["accuracy"] == 1


def test_columns_are_found_by_name_in_any_order_and_format(cli, model, tmp_path):
    records = [{"Team": team, "text": body, "Title": title} for title, body, team, _ in ROWS]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert json.loads(cli("evaluate", model, tmp_path / "a.jsonl", "--json").out)["accuracy"] == 1


def test_a_flag_beats_the_model(cli, model, data):
    result = cli("evaluate", model, data, "--json", "--text-column", "body")
    assert (json.loads(result.out)["accuracy"], "warning" in result.err) == (0, False)


def test_a_file_without_them_is_detected_and_says_so(cli, model, tmp_path):
    other = write(tmp_path / "other.csv", "text,label", [(row[0], row[2]) for row in ROWS])
    result = cli("evaluate", model, other, "--json")
    assert json.loads(result.out)["accuracy"] == 1
    assert "lacks the model's text column 'title', so 'text' is read" in result.err
    assert "lacks the model's label column 'team', so 'label' is read" in result.err


@pytest.mark.parametrize(("cell", "separator"), [("a+b", "+"), ("a|b", "none")])
def test_the_separator_is_remembered(cli, tmp_path, cell, separator):
    data = write(tmp_path / "in.csv", "text,label", [("oil tea", cell), ("gas", "c")] * 2)
    cli("train", data, "-o", tmp_path / "m.tm", "--label-separator", separator, "--learner=rocchio")
    evaluation = json.loads(cli("evaluate", tmp_path / "m.tm", data, "--json").out)
    assert (evaluation["accuracy"], evaluation["unseen_labels"]) == (1, {})


def test_a_model_of_the_first_format_reads_as_it_did(cli, tmp_path):
    data = write(tmp_path / "in.csv", "title,body,team,category", ROWS[:2])
    result = cli("predict", FIRST_FORMAT, data, "--json")
    joined = tm.load(FIRST_FORMAT).scores("\n".join(ROWS[0][:2]))[0]
    assert list(first_line(result)["scores"].values()) == pytest.approx(joined, abs=1e-5)
    assert "warning" not in result.err


def test_train_takes_several_paths(cli, tmp_path):
    first = write(tmp_path / "a.csv", "text,label", [("oil", "a"), ("tea", "b")])
    (second := tmp_path / "b.jsonl").write_text('{"text": "gas", "label": "c"}\n')
    assert cli("train", first, second, "-o", tmp_path / "m.tm", "--learner=rocchio").code == 0
    assert tm.load(tmp_path / "m.tm").predict(["oil", "tea", "gas"]) == [["a"], ["b"], ["c"]]
    assert "named twice" in cli("train", first, first, "-o", tmp_path / "m.tm").err
