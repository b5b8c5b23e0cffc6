"""Files that once lost text or were refused. They are model-written."""

import json
import re
import unicodedata
import warnings
from pathlib import Path

import pytest

import textmargin as tm

INPUTS = Path(__file__).parent / "inputs" / "whole-text"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
WARNINGS = {
    "sidecars": r"\.cats is a file of labels",
    "manifest-folder": r"labels\.json is a file of labels",
    "scopus-unlabelled.csv": "None was read",
    "surveymonkey.csv": "None was read",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_all_its_text_and_nothing_else(name, installed_readers):
    with pytest.warns(match=WARNINGS[name]) if name in WARNINGS else warnings.catch_warnings():
        corpus = tm.read(INPUTS / name, registry=installed_readers)
    expected = EXPECTED[name]
    if "documents" in expected:
        assert corpus.texts == [document["text"] for document in expected["documents"]]
        assert corpus.labels == [document["labels"] for document in expected["documents"]]
    whole = unicodedata.normalize("NFKC", " ".join(" ".join(corpus.texts).split()))
    assert [phrase for phrase in expected.get("contains", ()) if phrase not in whole] == []
    assert [phrase for phrase in expected.get("lacks", ()) if phrase in whole] == []
    assert len(corpus) == expected.get("count", len(corpus))


@pytest.mark.parametrize("command", ["inspect", "convert"])
def test_a_table_without_labels_is_inspected_and_converted_but_not_trained_on(cli, command):
    assert cli(command, INPUTS / "scopus-unlabelled.csv").code == 0
    with pytest.raises(tm.DataError, match="could be in any of the columns"):
        tm.train(INPUTS / "scopus-unlabelled.csv")


def test_a_manifest_is_not_passed_over_for_a_stray_subfolder():
    with pytest.raises(tm.DataError, match=re.escape("has its labels in labels.json")):
        tm.train(INPUTS / "manifest-folder")
