import json

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

import textmargin as tm

AWKWARD = st.sampled_from(list("ab é,;|\t\n\"'=+-@[]\\1"))
TEXTS = st.text(AWKWARD) | st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]))
LABELS = st.lists(st.text(AWKWARD).map(str.strip).filter(bool), unique=True, max_size=3)
WORDS = st.lists(st.text('abé,"1', min_size=1), min_size=1, max_size=3, unique=True)


@pytest.fixture
def save(tmp_path):
    def write(documents):
        lines = [json.dumps({"text": text, "labels": labels}) for text, labels in documents]
        (tmp_path / "in.jsonl").write_text("\n".join(lines))
        return tmp_path / "in.jsonl"

    return write


def pairs(corpus):
    return list(zip(corpus.texts, corpus.labels, strict=True))


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.tsv.gz", "a.xlsx"])
@settings(max_examples=25)
@given(documents=st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=6))
@example(documents=[("=1+1", ["=a", "007"]), ("'=x", ["-1"]), ("<r>a</r>", ["a, b"])])
@example(documents=[("1\t\n\t1", [])])
@example(documents=[("a\tb\nc\td", ["x"])])
def test_what_is_written_reads_back(cli, save, tmp_path, name, documents):
    assert cli("convert", save(documents), "-o", tmp_path / name).code == 0
    assert pairs(tm.read(tmp_path / name)) == documents


@settings(max_examples=25)
@given(documents=st.lists(st.tuples(WORDS.map(" ".join), WORDS), min_size=1, max_size=6))
@example(documents=[("1", [","])])
@example(documents=[("one", ["a,b"]), ("two", ["a,c"])])
def test_fasttext_reads_back(cli, save, tmp_path, documents):
    result = cli("convert", save(documents), "-o", tmp_path / "a.txt")
    advised = "fasttext:comma=false" if "fasttext:comma=false" in result.err else None
    assert (result.code, pairs(tm.read(tmp_path / "a.txt", format=advised))) == (0, documents)


def test_what_fasttext_cannot_hold_is_reported(cli, save):
    result = cli("convert", save([("one\ntwo", ["a b"])]), "--to", "fasttext")
    assert result.out == "__label__a_b one two\n"
    assert "underscores" in result.err
    for documents in ([("x", ["a b", "a_b"])], [("__label__x", ["a"])]):
        assert cli("convert", save(documents), "--to", "fasttext").code == 2


def test_a_models_vectors(cli, save, tmp_path, tagged_tickets):
    model = tm.train(tagged_tickets, learner="rocchio")
    model.save(tmp_path / "m.tm")
    documents = [*pairs(tagged_tickets), ("qzxv", []), ("refund", ["unseen"])]
    result = cli("convert", save(documents), "-o", tmp_path / "a.svm", "--model", tmp_path / "m.tm")
    assert result.code == 0
    expected = model.vectors([text for text, _ in documents]).toarray()
    corpus = tm.read(tmp_path / "a.svm")
    assert corpus.labels == [labels for _, labels in documents]
    np.testing.assert_array_equal(corpus.vectors.toarray()[:, 1:], expected)
    theirs, _ = load_svmlight_file(tmp_path / "a.svm", multilabel=True, zero_based=False)
    np.testing.assert_allclose(theirs.toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "message"), [("in.jsonl", "also an input"), ("a.doc", "--to"), ("a.svm", "--model")]
)
def test_refusals(cli, save, tmp_path, name, message):
    result = cli("convert", save([("one", ["a"])]), "-o", tmp_path / name)
    assert (result.code, message in result.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_spellings_of_a_label_get_one_number(cli, tmp_path, tickets):
    tm.train(tickets, learner="bayes").save(tmp_path / "m.tm")
    (tmp_path / "a.csv").write_text("text,label\na refund,Billing\nthe invoice,billing\n")
    lines = cli("convert", tmp_path / "a.csv", "--model", tmp_path / "m.tm").out.splitlines()
    assert lines[0] == '# label 2 is "billing"' and [line[:2] for line in lines[1:]] == ["2 ", "2 "]
