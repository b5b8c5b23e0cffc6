"""Checks of readers and writers."""

from __future__ import annotations

import contextlib
import io
import sqlite3
import warnings
from typing import Any

import attrs

from textmargin.conformance.subject import ODD_TEXTS, Check, Subject, expect, same
from textmargin.contracts.files import DatabaseWriter, Reader, Table
from textmargin.data.document import Document
from textmargin.errors import DataError
from textmargin.inputs.source import ReadOptions, Source
from textmargin.inspecting.conversion import holds_vectors, write_documents
from textmargin.runtime.abilities import supports


def _documents(subject: Subject, path: Any) -> list[Document]:
    with Source(path) as source:
        return list(subject.component.read(source, ReadOptions()))


def _sureness(subject: Subject, path: Any) -> float:
    with Source(path) as source:
        sureness = subject.component.sniff(source)
    expect(0 <= sureness <= 1, f"sniff must give a number from 0 to 1, not {sureness!r}")
    return float(sureness)


def _reader_output(subject: Subject) -> None:
    documents = _documents(subject, subject.example)
    expect(documents, "read gave no document from the example")
    for document in documents:
        expect(isinstance(document, Document), "read must give textmargin.Document objects")
        expect(not isinstance(document.labels, str), "labels must be a list, not one string")
        strings = document.id, document.text, *document.labels
        expect(all(isinstance(x, str) for x in strings), "ids, texts and labels must be strings")


def _reader_sniff(subject: Subject) -> None:
    if not supports(subject.component, Reader):
        return
    expect(_sureness(subject, subject.example) > 0, "sniff does not recognise the example")
    for content in (b"", b"Only a line of prose.\n", bytes(range(256))):
        (subject.folder / "other").write_bytes(content)
        expect(_sureness(subject, subject.folder / "other") < 0.5, "sniff claims any file")


def _reader_repeatable(subject: Subject) -> None:
    first, second = (
        [attrs.astuple(document) for document in _documents(subject, subject.example)]
        for _ in range(2)
    )
    expect(same(first, second), "the example gave other documents the second time")


def _reader_empty(subject: Subject) -> None:
    """Any exception but a DataError would reach the user as a traceback."""
    with warnings.catch_warnings(action="ignore"):
        for content in (b"", b"\n", b"{<not this format\n", bytes(range(256))):
            (subject.folder / "other").write_bytes(content)
            with contextlib.suppress(DataError):
                documents = _documents(subject, subject.folder / "other")
                expect(content or not documents, "an empty file gave a document")


def _written(subject: Subject, texts: list[str]) -> bytes:
    documents = [Document(str(row), text, ["1"]) for row, text in enumerate(texts)]
    if holds_vectors(subject.component):
        for document in documents:
            document.vector = [1], [len(document.text) + 1]
    file = io.BytesIO()
    write_documents(documents, subject.component, "the format", file, None)
    expect(not file.closed, "it closed the file, which belongs to the caller")
    return file.getvalue()


def _database_output(subject: Subject) -> None:
    path = subject.folder / "rows.sqlite"
    for texts in ([], ODD_TEXTS, ODD_TEXTS):
        subject.component.add_rows(Table(["text"], [[x] for x in texts]), f"sqlite:///{path}")
    with contextlib.closing(sqlite3.connect(path)) as link:
        ((name,),) = link.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ((count,),) = link.execute(f'SELECT count(*) FROM "{name}"')
    expect(count == 2 * len(ODD_TEXTS), "each call must add its rows to the same table")


def _writer_output(subject: Subject) -> None:
    if supports(subject.component, DatabaseWriter):
        _database_output(subject)
        return
    suffixes = getattr(type(subject.component), "suffixes", ())
    valid = isinstance(suffixes, tuple) and all(x[:1] == "." and x == x.lower() for x in suffixes)
    expect(valid and suffixes, 'the class needs suffixes, in lower case, such as (".csv",)')
    short, long = (_written(subject, texts) for texts in (ODD_TEXTS[:1], ODD_TEXTS * 20))
    expect(0 < len(short) < len(long), "more documents did not give a larger file")


def _writer_empty(subject: Subject) -> None:
    if not supports(subject.component, DatabaseWriter):
        _written(subject, [])


CHECKS: dict[str, dict[str, Check]] = {
    "reader": {
        "output": _reader_output,
        "sniff": _reader_sniff,
        "repeatable": _reader_repeatable,
        "empty": _reader_empty,
    },
    "writer": {"output": _writer_output, "empty": _writer_empty},
}
