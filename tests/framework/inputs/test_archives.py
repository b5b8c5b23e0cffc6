import bz2
import contextlib
import gzip
import io
import itertools
import lzma
import sys
import tarfile
import zipfile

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


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@settings(max_examples=200)
@given(st.sampled_from(list(PACKINGS)), st.integers(0, 600), st.integers(0, 255))
def test_an_altered_archive_gives_documents_or_a_clear_error(save, packing, position, byte):
    content = bytearray(PACKINGS[packing](TABLE))
    content[position % len(content)] = byte
    with contextlib.suppress(tm.TextmarginError):
        assert len(tm.read(save(content), registry=REGISTRY)) > 0


@pytest.mark.parametrize("content", [b"words", bytes(512)], ids=["words", "zeros"])
@pytest.mark.parametrize("size", [1024, 1100, 1536, 1540, 2048, 3072])
def test_a_tar_cut_anywhere_before_its_end_mark_is_refused(save, content, size):
    with pytest.raises(tm.DataError, match="damaged or cut short"):
        tm.read(save(tarred(content, ["a/1", "b/2", "b/3"])[:size]))


@pytest.mark.parametrize("header", [bytes(512), b"x" * 512], ids=["zeros", "noise"])
def test_a_tar_with_an_overwritten_header_is_refused(save, header):
    whole = tarred(b"words", ["a/1", "b/2", "b/3"])
    with pytest.raises(tm.DataError, match="damaged or cut short"):
        tm.read(save(whole[:1024] + header + whole[1536:]))


def test_files_come_in_the_order_of_their_numbers(save):
    path = save(zipped(b"words", ["a/10.txt", "a/9.txt", "b/1.txt"]))
    for labelled in (True, False):
        assert tm.read(path, labelled=labelled).ids == ["a/9.txt", "a/10.txt", "b/1.txt"]
