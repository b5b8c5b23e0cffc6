"""Work that stops early leaves no copy of the texts, though Windows deletes no open file."""

import contextlib
import gzip
import io
import shutil
import sqlite3
import sys
import tempfile

import pandas as pd
import pytest

import textmargin as tm
from textmargin.protocols import Table
from textmargin_plugins.writers.excel import Excel

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copied")
    texts = [f"some words about parcel {number}" for number in range(12_000)]
    frame = pd.DataFrame({"text": texts, "label": ["a", "b"] * 6000})
    frame.to_parquet(folder / "a.parquet")
    frame[:2000].to_excel(folder / "a.xlsx", index=False)
    frame.to_csv(folder / "a.csv", index=False)
    for kind in ("zip", "tar"):
        shutil.make_archive(str(folder / "a"), kind, folder, "a.csv")
    with contextlib.closing(sqlite3.connect(folder / "a.db")) as link:
        frame.to_sql("tickets", link, index=False)
    (folder / "a.db.gz").write_bytes(gzip.compress((folder / "a.db").read_bytes()))
    return folder


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.zip", "a.tar", "a.db", "a.db.gz"])
@pytest.mark.parametrize("fails", [False, True])
def test_reading_stdin(files, scratch, monkeypatch, name, fails):
    with open(files / name) as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        if fails:
            with pytest.raises(tm.DataError, match="no column 'absent'"):
                tm.read("-", text_column="absent")
        else:
            with contextlib.closing(tm.stream("-")) as documents:
                assert next(documents).labels
    assert not list(scratch.iterdir())


def test_writing_a_workbook(scratch):
    def rows():
        yield ["a text"]
        raise tm.DataError("a bad row")

    with pytest.raises(tm.DataError, match="a bad row"):
        Excel().write_table(Table(["text"], rows(), {}, {}), io.BytesIO())
    assert not list(scratch.iterdir())
