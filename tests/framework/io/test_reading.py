import bz2
import contextlib
import gzip
import io
import itertools
import logging
import lzma
import sys
import tarfile
import tracemalloc
import zipfile

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textmargin as tm
from textmargin.inputs import limits

TABLE = b"id,text,label\nT1,one two,a\nT2,three,b\n"
REGISTRY = tm.Registry.discover()


def zipped(content, names=("data/a.csv", "README.md")):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(content, names=("a.csv",)):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name in names:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


PACKINGS = {
    "plain": bytes,
    "gzip": lambda content: gzip.compress(content, mtime=0),
    "bzip2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda content: gzip.compress(tarred(content), mtime=0),
    "gz in zip": lambda content: zipped(gzip.compress(content, mtime=0), ["a.csv.gz"]),
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("piped", [False, True])
def test_packed_files_and_stdin(save, monkeypatch, packing, piped):
    content = PACKINGS[packing](TABLE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    corpus = tm.read("-" if piped else save(content))
    assert (corpus.ids, corpus.texts) == (["T1", "T2"], ["one two", "three"])
    assert corpus.labels == [["a"], ["b"]]


@pytest.mark.parametrize("packing", ["gzip", "bzip2", "xz", "zip", "tar.gz"])
def test_a_packed_file_that_is_cut_short_is_refused(save, packing):
    with pytest.raises(tm.DataError, match="damaged or cut short"):
        tm.read(save(PACKINGS[packing](TABLE)[:-6]))


def test_a_tar_cut_between_two_files_is_refused(save):
    with pytest.raises(tm.DataError, match="damaged or cut short"):
        tm.read(save(tarred(b"words", ["a/1", "b/2", "b/3"])[:2048]))


def test_one_of_several_files_in_an_archive(save):
    path = save(zipped(TABLE, ["train.csv", "test.csv"]), "a.zip")
    with pytest.raises(tm.DataError, match=r"a\.zip/test\.csv"):
        tm.read(path)
    assert tm.read(path / "train.csv").ids == ["T1", "T2"]
    with pytest.raises(tm.DataError, match=r"holds test\.csv, train\.csv"):
        tm.read(path / "dev.csv")


def test_a_glob_reads_files_in_order_with_distinct_ids(save, tmp_path):
    second, first = save(TABLE, "b.csv"), save(TABLE, "a.csv")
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


def test_labels_that_differ_by_case_are_kept_with_a_warning(save):
    with pytest.warns(tm.TextmarginWarning, match="'A' and 'a'"):
        assert tm.read(save(TABLE + b"T3,four,A\n")).categories == ["A", "a", "b"]


def test_a_few_rows_without_labels_get_a_warning(save):
    with pytest.warns(tm.TextmarginWarning, match="1 of 9 documents have no label.*id 9"):
        tm.read(save(b"text,label\n" + b"one,a\ntwo,b\n" * 4 + b"Total,\n"), labelled=True)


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


@pytest.mark.parametrize("packing", ["gzip", "xz", "zip", "tar.gz", "gz in zip"])
def test_a_bomb_is_refused_before_much_of_it_is_parsed(save, monkeypatch, packing):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    path = save(PACKINGS[packing]((b"a" * 99_999 + b"\n") * 160))
    with pytest.raises(tm.DataError, match="times its size"):
        list(itertools.islice(tm.stream(path), 40))


def test_limits_on_nesting_and_document_size(save, monkeypatch):
    for pack in (gzip.compress, lambda content: zipped(content, ["a.zip"])):
        content = TABLE
        for _ in range(6):
            content = pack(content)
        with pytest.raises(tm.DataError, match="layers"):
            tm.read(save(content))
    monkeypatch.setattr(limits, "MAX_DOCUMENT_SIZE", 2**18)
    with pytest.raises(tm.DataError, match="line 2, is over the limit"):
        tm.read(save(b"short\n" + b"long " * 2**18))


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


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@settings(max_examples=200)
@given(st.sampled_from(list(PACKINGS)), st.integers(0, 600), st.integers(0, 255))
def test_an_altered_archive_gives_documents_or_a_clear_error(save, packing, position, byte):
    content = bytearray(PACKINGS[packing](TABLE))
    content[position % len(content)] = byte
    with contextlib.suppress(tm.TextmarginError):
        assert len(tm.read(save(content), registry=REGISTRY)) > 0
