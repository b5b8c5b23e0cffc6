"""Choosing a writer and a place, and giving the writer rows in the form that it takes."""

from __future__ import annotations

import contextlib
import itertools
import json
import pickle
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from textmargin.components.registry import Registry
from textmargin.contracts.files import RecordWriter, Table, TableWriter, Writer
from textmargin.data.corpus import Document
from textmargin.errors import ConfigError
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike, atomic_write

# Only names: the components come from plugins.
DEFAULT_WRITER, DEFAULT_VECTOR_WRITER = "jsonl", "svmlight"

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
# A separator would split the label, a bracket would begin a list, and a sign a formula.
_NOT_PLAIN = re.compile(r"[|;,\n]|^[\[({]|^'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_ROWS_AT_ONCE = 32

Row = Mapping[str, Any]


def writes_rows(writer: object) -> bool:
    """Whether it can hold any columns, and not only texts and labels."""
    return supports(writer, TableWriter) or supports(writer, RecordWriter)


def format_of(path: PathLike, registry: Registry) -> str | None:
    """The name of the writer that a file's extension stands for."""
    name = Path(str(path).lower())
    suffix = Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix
    return next(
        (each.name for each in registry.entries("writer") if suffix in each.value.suffixes), None
    )


def writer_for(path: PathLike, registry: Registry, flag: str = "", rows: bool = False) -> Writer:
    """The writer for a file's extension. `flag` is the command's other way to choose one."""
    allowed = [e for e in registry.entries("writer") if not rows or writes_rows(e.value)]
    if (name := format_of(path, registry)) not in [entry.name for entry in allowed]:
        endings = ", ".join(entry.value.suffixes[0] for entry in allowed)
        other = f", or pass {flag}" if flag else ""
        raise ConfigError(
            f"cannot tell a format from the name {path}", cure=f"end it in {endings}{other}"
        )
    return registry.build("writer", name)


@contextlib.contextmanager
def open_target(path: PathLike | None) -> Iterator[IO[bytes]]:
    """A file that appears only once whole, compressed if its name says so; stdout for None."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path) as file:
        compressor = _COMPRESSORS.get(Path(path).suffix.lower())
        if compressor is None:
            yield file
        elif compressor == "gzip":
            # gzip would record the time and the temporary file's name.
            with import_module("gzip").GzipFile("", "wb", 6, file, mtime=0) as compressed:
                yield compressed
        else:
            with import_module(compressor).open(file, "wb") as compressed:
                yield compressed


def labels_cell(labels: Sequence[str]) -> str:
    """Labels joined by bars, or as a JSON list where that would read back differently."""
    cell = "|".join(labels)
    if any(map(_NOT_PLAIN.search, labels)) and not _NUMBER.fullmatch(cell):
        return json.dumps(list(labels), ensure_ascii=False)
    return cell


def fields_of(document: Document) -> Row:
    """The record as the user wrote it; or, from a format without columns, what was read."""
    if document.fields is not None:
        return document.fields
    fields = {"id": document.id}
    if document.vector is None:
        fields["text"] = document.text
    if document.labels:
        fields["labels"] = labels_cell(document.labels)
    return fields


def write_beside(
    rows: Iterable[tuple[Row, Row]],
    writer: TableWriter,
    file: IO[bytes],
    inputs: Sequence[Row] = (),
    choices: Mapping[str, Sequence[str]] | None = None,
    first: Sequence[str] = (),
) -> None:
    """A table of the user's cells with ours after them.

    `inputs` is what was detected in the input files; it may be filled while `rows` is read.
    """
    theirs: dict[str, Any] = dict.fromkeys(first)
    ours: dict[str, Any] = {}
    count = 0
    # The last record may bring a new column, so the rows wait in a private file until the end.
    with tempfile.TemporaryFile() as spool:
        copies = ((dict(fields), added) for fields, added in rows)
        while some := list(itertools.islice(copies, _ROWS_AT_ONCE)):
            for fields, added in some:
                theirs.update(fields)
                ours.update(added)
            pickle.dump(some, spool)
            count += 1
        spool.seek(0)
        header = list(theirs)
        for name in ours:
            header.append(unused_name(name, header))
        cells = (
            [*map(fields.get, theirs), *map(added.get, ours)]
            for some in map(pickle.load, itertools.repeat(spool, count))
            for fields, added in some
        )
        offered = {name: x for name, x in (choices or {}).items() if name in header}
        writer.write_table(Table(header, cells, offered, inputs[0] if inputs else {}), file)


def unused_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
