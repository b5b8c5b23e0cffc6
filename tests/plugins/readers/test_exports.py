"""What labelling tools, trackers and data hubs write. The files are model-written."""

import json
import re
import warnings
from pathlib import Path

import pytest

import textmargin as tm

EXPORTS = Path(__file__).parent / "inputs" / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))
WARNINGS = {
    "czech.csv": "cp1250.*encoding=",
    "japanese.csv": "cp932.*encoding=",
    "turkish.csv": "cp1254.*encoding=",
    "header-in-the-middle.csv": "line 4 was read as the header.*read as documents",
    "pairs-in-splits.json": "json:key=train",
}
CURES = {
    "at-separated.txt": {"format": "csv:separator=@"},
    "label-first-word.label": {"format": "lines:label=first"},
    "parallel-files": {"format": "lines:labels=train_labels.txt"},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXPECTED)
def test_each_export_gives_its_documents_or_its_refusal(name, installed_readers):
    def read(**options):
        return tm.read(EXPORTS / name, labelled=True, registry=installed_readers, **options)

    expected = EXPECTED[name]
    if "error_mentions" in expected:
        with pytest.raises(tm.DataError) as refusal:
            read()
        assert expected["error_mentions"] in str(refusal.value).replace(str(EXPORTS / name), "")
        return
    if name in CURES:
        says = re.escape(expected["or_says"])
        with pytest.raises((tm.DataError, tm.TextmarginWarning), match=says):
            read()
    with pytest.warns(match=WARNINGS[name]) if name in WARNINGS else warnings.catch_warnings():
        corpus = read(**CURES.get(name, {}))
    assert corpus.texts == [document["text"] for document in expected["documents"]]
    assert list(map(set, corpus.labels)) == [set(d["labels"]) for d in expected["documents"]]
