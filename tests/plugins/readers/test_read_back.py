"""Whatever is written by a format's rules, or by another library, is read back as it was."""

import csv
import html
import io
import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

import textmargin as tm
from textmargin.data.label_forms import spelling_key

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = st.text("ab é\"'\\{}[],%?<&", max_size=12).map(lambda text: f"x{text}x")
LABELS = st.lists(st.sampled_from(["fees", "post", "a_b"]), min_size=1, max_size=3, unique=True)
DOCUMENTS = st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=5)


@given(DOCUMENTS, st.sampled_from("'\""), st.booleans())
def test_arff(read, documents, quote, is_sparse):
    lines = ["@relation r", "@attribute text string", "@attribute class {fees,post,a_b}", "@data"]
    for text, labels in documents:
        cell = quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote
        lines.append(f"{{0 {cell}, 1 {labels[0]}}}" if is_sparse else f"{cell},{labels[0]}")
    assert read("a.arff", "\n".join(lines)) == [(text, labels[:1]) for text, labels in documents]


@given(DOCUMENTS)
def test_fasttext(read, documents):
    documents = [(" ".join(text.split()), labels) for text, labels in documents]
    lines = ["".join(f"__label__{x} " for x in labels) + text for text, labels in documents]
    assert read("a.txt", "\n".join(lines)) == documents


@given(DOCUMENTS)
def test_reuters(read, documents):
    stories = [
        f'<REUTERS TOPICS="YES" NEWID="{n}"><TOPICS>{"".join(f"<D>{x}</D>" for x in labels)}'
        f"</TOPICS><TEXT><BODY>{html.escape(text)}</BODY></TEXT></REUTERS>\n"
        for n, (text, labels) in enumerate(documents)
    ]
    assert read("a.sgm", "".join(stories).encode("latin-1"), format="reuters") == documents


@given(DOCUMENTS, st.sampled_from([None, 1]), st.integers(1, 40))
def test_a_json_array_wherever_its_blocks_end(read, monkeypatch, documents, indent, size):
    records = [{"text": text, "labels": labels} for text, labels in documents]
    content = json.dumps(records, indent=indent)
    blocks = [content[at : at + size] for at in range(0, len(content), size)]
    monkeypatch.setattr("textmargin.sources.Source.blocks", lambda _: iter(blocks))
    assert read("a.json", content) == documents


# Names that differ only in their spacing would be one category.
NAMES = TEXTS.map(lambda text: text.replace(" ", "c c"))


@given(
    st.lists(st.lists(NAMES, max_size=3, unique=True), min_size=1, max_size=4),
    st.sampled_from([json.dumps, repr]),
)
def test_lists_in_cells(read, cells, spell):
    names = {name for cell in cells for name in cell}
    assume(len(set(map(spelling_key, names))) == len(names))  # two spellings become one label
    csv.writer(file := io.StringIO()).writerows(
        [["text", "labels"], *(["a", spell(x)] for x in cells)]
    )
    assert [labels for _, labels in read("a.csv", file.getvalue())] == cells


@given(
    st.lists(st.lists(st.sampled_from([0, 1, -2.5, 2**-20]), min_size=3, max_size=3), max_size=4)
)
def test_svmlight(tmp_path, installed_readers, rows):
    matrix, path = np.array([[1.0, 1, 1], *rows]), str(tmp_path / "a.svm")
    dump_svmlight_file(matrix, np.arange(len(matrix)) + 2, path)
    corpus = tm.read(path, registry=installed_readers)
    assert np.array_equal(corpus.vectors.toarray(), matrix)
    assert corpus.labels == [[str(n + 2)] for n in range(len(matrix))]
