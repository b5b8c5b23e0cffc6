"""Mail, surveys, chatbots' exports and references. The files are model-written."""

import json
import warnings
from pathlib import Path

import pytest

import textmargin as tm

DOCUMENTS = Path(__file__).parent / "inputs" / "documents"
EXPECTED = json.loads((DOCUMENTS / "expected.json").read_text(encoding="utf-8"))
WARNINGS = {"one-garbled-file": "left out, since .*plumbing/99.txt is neither text"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_its_documents_or_its_refusal(name, installed_readers):
    def read():
        return tm.read(DOCUMENTS / name, labelled=True, registry=installed_readers)

    expected = EXPECTED[name]
    if "error_mentions" in expected:
        with pytest.raises(tm.DataError, match=expected["error_mentions"]):
            read()
        return
    with pytest.warns(match=WARNINGS[name]) if name in WARNINGS else warnings.catch_warnings():
        corpus = read()
    assert corpus.texts == [document["text"] for document in expected["documents"]]
    assert list(map(set, corpus.labels)) == [set(d["labels"]) for d in expected["documents"]]
    assert corpus.labelled.tolist() == [bool(labels) for labels in corpus.labels]
