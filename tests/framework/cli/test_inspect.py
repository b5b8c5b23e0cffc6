import json

import pytest


@pytest.fixture
def data(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id;text;tags\nA;Late parcel;ship\nB;late  parcel;bill\nC;;bill\n"
        "D;refund;bill|ship\nE;refund;ship|bill\nF;hello;\n"
    )
    return tmp_path / "a.csv"


def test_json(cli, data):
    report = json.loads(cli("inspect", data, "--json").out)
    (detected,) = report.pop("detected")
    assert (detected["format"], detected["separator"], detected["labels"]) == ("csv", ";", ["tags"])
    copies = [{"id": "A", "labels": ["ship"]}, {"id": "B", "labels": ["bill"]}]
    assert report.pop("related") == [
        {"text": "Late parcel", "ids": ["A", "B"]},
        {"text": "refund", "ids": ["D", "E"]},
    ]
    assert report == {
        "families": 4,
        "documents": 6,
        "categories": {"bill": 4, "ship": 3},
        "unlabelled": 1,
        "not_labelled_yet": 1,
        "multi_label": 2,
        "empty": ["C"],
        "duplicates": 2,
        "conflicts": [{"text": "late parcel", "documents": copies}],
    }


def test_text(cli, data):
    out = cli("inspect", data).out
    assert "empty: 1 (id C)" in out
    assert "A: ship, B: bill" in out
    assert ["bill", "4", "66.7%"] in [line.split() for line in out.splitlines()]


def test_vectors_can_conflict_too(cli, tmp_path):
    (tmp_path / "a").write_text("1 1:1\n-1 1:1\n1\n1 2:1\n")
    report = json.loads(cli("inspect", tmp_path / "a", "--json").out)
    assert (report["empty"], len(report["conflicts"])) == (["3"], 1)


@pytest.mark.parametrize(
    ("flags", "waiting", "conflicts"), [((), 2, 0), (("--blank-labels", "none"), 0, 1)]
)
def test_blanks_are_counted_as_training_takes_them(cli, tmp_path, flags, waiting, conflicts):
    (tmp_path / "a.csv").write_text("text,label\nlate,ship\nrefund,bill\nlate,\nhello,\n")
    report = json.loads(cli("inspect", tmp_path / "a.csv", "--json", *flags).out)
    assert (report["unlabelled"], report["not_labelled_yet"]) == (2, waiting)
    assert len(report["conflicts"]) == conflicts
    out = cli("inspect", tmp_path / "a.csv", *flags).out
    assert f"with no label: 2 ({waiting} not labelled yet, {2 - waiting} in no category)" in out


def test_it_says_how_to_give_labels_only_if_it_found_none(cli, data, tmp_path):
    (tmp_path / "a.txt").write_text("ship where is my parcel\nbill refund me\n")
    out = cli("inspect", tmp_path / "a.txt").out
    assert "\n\nNo labels were found. A document's label can be a cell of its row" in out
    assert "No labels" not in cli("inspect", tmp_path / "a.txt", "--format=lines:label=first").out
    assert "No labels" not in cli("inspect", data).out
