import json
from collections import Counter
from pathlib import Path

import pytest

import textmargin as tm

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("error", "ignore:.*excel-semicolon.*cp1252")
@pytest.mark.parametrize("name", EXPECTED)
def test_each_kind_of_file_gives_its_documents_or_its_refusal(name):
    expected = EXPECTED[name]
    if "error_mentions" in expected:
        with pytest.raises(tm.DataError) as refusal:
            tm.read(INPUTS / name)
        assert expected["error_mentions"] in str(refusal.value).replace(str(INPUTS / name), "")
        return
    corpus = tm.read(INPUTS / name)
    assert corpus.texts == [document["text"] for document in expected["documents"]]
    assert list(map(set, corpus.labels)) == [set(d["labels"]) for d in expected["documents"]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "documents", "categories"),
    [
        ("sms/SMSSpamCollection", 5574, 2),
        ("goemotions/test.tsv", 5427, 28),
        ("banking77/test.csv", 3080, 77),
        ("cooking/cooking.valid", 3000, 629),
        ("svmlight-example1/train.dat.gz", 2000, 2),
        ("svmlight-example1/test.dat", 600, 2),
        ("ohsumed-first-20000-docs.tar.gz", 13929, 23),
        ("reuters21578.tar.gz", 21578, 120),
    ],
)
def test_public_corpora_as_distributed(public_data, name, documents, categories):
    corpus = tm.read(public_data / "raw" / name)
    assert (len(corpus), len(corpus.categories)) == (documents, categories)


def test_literal_quotes_and_csv_quotes_are_told_apart(public_data):
    sms = tm.read(public_data / "raw/sms/SMSSpamCollection")
    assert Counter(label for (label,) in sms.labels)["spam"] == 747
    assert sms.texts[588] == '"Pete can you please ring meive hardly gotany credit"'
    emotions = tm.read(public_data / "raw/goemotions/test.tsv")
    expected = tm.read(public_data / "benchmarks/goemotions/test.jsonl.gz")
    assert list(map(str.strip, emotions.texts)) == expected.texts


def test_modapte_split(public_data):
    path = public_data / "raw/reuters21578.tar.gz"
    train, test = (tm.read(path, format=f"reuters:split={side}") for side in ("train", "test"))
    assert (len(train), len(test)) == (9603, 3299)
    assert len(set(train.categories) & set(test.categories)) == 90
    assert all(train.texts)
