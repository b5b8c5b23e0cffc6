import contextlib
import gzip
import logging
import tracemalloc

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textmargin as tm

TABLE = b"id,text,label\nT1,one two,a\nT2,three,b\n"
REGISTRY = tm.Registry.discover()


@pytest.fixture
def save(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def test_a_glob_reads_files_in_order_with_distinct_ids(save, tmp_path):
    second = save(b"id,text,label\nT1,four,a\nT2,five,b\n", "b.csv")
    first = save(TABLE, "a.csv")
    assert tm.read(tmp_path / "*.csv").ids == [f"{p}:T{n}" for p in (first, second) for n in (1, 2)]
    assert tm.read(save(TABLE, "[a].csv")).ids == ["T1", "T2"]
    with pytest.raises(tm.DataError, match="no file matches"):
        tm.read(tmp_path / "*.tsv")
    with pytest.raises(tm.DataError, match="does not exist"):
        tm.read(tmp_path / "c.csv")


def test_one_line_says_what_was_detected(save, caplog):
    with caplog.at_level(logging.INFO, "textmargin"):
        tm.read(path := save(TABLE))
    assert caplog.messages == [
        f"{path}: csv, ascii, separator ',', header, text 'text', labels 'label'"
    ]


def test_labels_that_differ_by_case_are_one_category(save, caplog):
    with caplog.at_level(logging.INFO, "textmargin"):
        assert tm.read(save(TABLE + b"T3,four,A\nT4,five,A\n")).categories == ["A", "b"]
    assert "spellings of one label are one category" in caplog.text


def test_a_blank_beside_one_category_is_not_labelled_yet(save):
    corpus = tm.read(save(b"text,label\n" + b"one,a\ntwo,a\n" * 4 + b"three,\n"), labelled=True)
    assert corpus.labelled.tolist() == [True] * 8 + [False]


@pytest.mark.filterwarnings("error")
def test_a_total_under_a_table_is_no_example(save):
    path = save(b"id,text,labels,amount\n1,one,a|b,5\n2,two,,7\nTotal,,,12\n")
    with pytest.warns(tm.TextmarginWarning, match="1 row has neither text nor a label.*Total"):
        assert tm.read(path).labelled.tolist() == [True, False, False]
    assert len(tm.read(path, labelled=False)) == 3


@pytest.mark.parametrize("option", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"format": "cvs"}])
def test_unknown_settings(save, option):
    with pytest.raises(tm.ConfigError, match="unknown"):
        tm.read(save(TABLE), **option)


def test_a_plugin_reader_gets_decompressed_lines(save):
    @attrs.frozen
    class Arrows:
        def sniff(self, source):
            return 1 if " -> " in source.sample else 0

        def read(self, source, options):
            for number, line in enumerate(source.lines(), 1):
                text, label = line.rstrip().split(" -> ")
                yield tm.Document(str(number), text, [label])

    registry = tm.Registry.discover()
    registry.add("reader", "arrows", Arrows)
    assert tm.read(save(gzip.compress(b"one -> a\n")), registry=registry).labels == [["a"]]


@pytest.mark.parametrize(
    ("start", "row"), [(b"text,label\n", b"%s,a\n"), (b"", b'{"text": "%s", "label": "a"}\n')]
)
def test_streaming_holds_little_of_the_file(save, start, row):
    path = save(start + row % (b"word " * 200) * 25_000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in tm.stream(path, registry=REGISTRY)) == 25_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t,;|\"'\\[]{}: #01-\0\xe9\xff"),
    *b'text label labels id sep= __label__a "text": "label": null 1:1 word <REUTERS PAR1'.split(),
]
FORMATS = [None, None, None, *(entry.name for entry in REGISTRY.entries("reader"))]


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@settings(max_examples=400)
@given(
    st.binary() | st.lists(st.sampled_from(PIECES), max_size=60).map(b"".join),
    st.sampled_from(["", ".csv", ".json", ".jsonl", ".svm", ".xlsx"]),
    st.sampled_from(FORMATS),
)
def test_any_bytes_give_documents_or_a_clear_error(save, content, suffix, format):
    with contextlib.suppress(tm.TextmarginError):
        assert len(tm.read(save(content, f"a{suffix}"), format=format, registry=REGISTRY)) > 0
