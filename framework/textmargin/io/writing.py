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
from typing import IO, Any, NamedTuple

from textmargin.components.registry import Registry
from textmargin.contracts.files import RecordWriter, Table, TableWriter, Writer
from textmargin.data.document import Document
from textmargin.errors import ConfigError
from textmargin.runtime.abilities import has_flag, supports
from textmargin.runtime.access import Input
from textmargin.runtime.files import PathLike, atomic_write

# Only names: the components come from plugins.
DEFAULT_WRITER = "jsonl"
DEFAULT_VECTOR_WRITER = "svmlight"
DATABASE_WRITER = "sql"

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
# A separator would split the label, a bracket would begin a list, and a sign a formula.
_NOT_PLAIN = re.compile(r"[|;,\n]|^[\[({]|^'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_ROWS_AT_ONCE = 256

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


def writer_for(
    path: PathLike, registry: Registry, flag: str = "", rows: bool = False, sheet: bool = False
) -> Writer:
    """The writer for a file's extension. `flag` is the command's other way to choose one.

    With `sheet`, it must be a format of rows that people can edit.
    """
    allowed = [entry for entry in registry.entries("writer") if entry.value.suffixes]
    if rows or sheet:
        allowed = [entry for entry in allowed if writes_rows(entry.value)]
    if sheet:
        allowed = [entry for entry in allowed if not has_flag(entry.value, "for_programs")]
    if (name := format_of(path, registry)) not in [entry.name for entry in allowed]:
        endings = ", ".join(entry.value.suffixes[0] for entry in allowed)
        other = f", or pass {flag}" if flag else ""
        raise ConfigError(
            f"cannot tell a format from the name {path}", cure=f"end it in {endings}{other}"
        )
    return registry.build("writer", name)


@contextlib.contextmanager
def open_target(path: PathLike | None, inputs: Iterable[Input] = ()) -> Iterator[IO[bytes]]:
    """A file that appears only once whole, compressed if its name says so; stdout for None."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path, inputs) as file:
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


def partial_cell(labels: Iterable[str], ruled_out: Iterable[str]) -> dict[str, bool | None]:
    """For a document that was judged for only some categories. The blank stands for the rest."""
    return {**dict.fromkeys(labels, True), **dict.fromkeys(ruled_out, False), "*": None}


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
    write_chunks(chunks_of(rows, writer, inputs), writer, file, inputs, choices, first)


class Chunk(NamedTuple):
    """A few rows of `write_beside`, under only their own columns. Any process can make one."""

    theirs: list[str]
    ours: list[str]
    pickled_rows: bytes
    prepared: Any
    """What the writer made of the rows, if it can do that early."""


def chunks_of(
    rows: Iterable[tuple[Row, Row]], writer: object, inputs: Sequence[Row]
) -> Iterator[Chunk]:
    prepare = getattr(writer, "prepare", lambda _: None)
    copies = ((dict(fields), added) for fields, added in rows)
    while some := list(itertools.islice(copies, _ROWS_AT_ONCE)):
        theirs, ours = (
            list(dict.fromkeys(itertools.chain(*each))) for each in zip(*some, strict=True)
        )
        cells = [[*map(fields.get, theirs), *map(added.get, ours)] for fields, added in some]
        table = Table(_header(theirs, ours), cells, {}, inputs[0] if inputs else {})
        yield Chunk(theirs, ours, pickle.dumps(cells), prepare(table))


def write_chunks(
    chunks: Iterable[Chunk],
    writer: TableWriter,
    file: IO[bytes],
    inputs: Sequence[Row],
    choices: Mapping[str, Sequence[str]] | None = None,
    first: Sequence[str] = (),
) -> None:
    with table_of(chunks, inputs, choices, first) as table:
        writer.write_table(table, file)


@contextlib.contextmanager
def table_of(
    chunks: Iterable[Chunk],
    inputs: Sequence[Row],
    choices: Mapping[str, Sequence[str]] | None = None,
    first: Sequence[str] = (),
    example: Row | None = None,
) -> Iterator[Table]:
    """`example` is a row of our cells, which gives their names and types even with no rows."""
    theirs = dict.fromkeys(first)
    ours = dict.fromkeys(example or ())
    count = 0
    # The last record may bring a new column, so the rows wait in a private file until the end.
    with tempfile.TemporaryFile() as spool:
        for chunk in chunks:
            theirs |= dict.fromkeys(chunk.theirs)
            ours |= dict.fromkeys(chunk.ours)
            pickle.dump(chunk, spool)
            count += 1
        spool.seek(0)
        header = _header(theirs, ours)
        spooled = map(pickle.load, itertools.repeat(spool, count))
        rows = (row for chunk in spooled for row in _rows_under(chunk, list(theirs), list(ours)))
        offered = {name: x for name, x in (choices or {}).items() if name in header}
        names = header[len(theirs) :]
        types = {x: type(cell) for x, cell in zip(names, (example or {}).values(), strict=False)}
        yield Table(header, rows, offered, inputs[0] if inputs else {}, types)


def _header(theirs: Iterable[str], ours: Iterable[str]) -> list[str]:
    header = list(theirs)
    for name in ours:
        header.append(unused_name(name, header))
    return header


def _rows_under(chunk: Chunk, theirs: list[str], ours: list[str]) -> Iterator[Any]:
    if chunk.prepared is not None and (chunk.theirs, chunk.ours) == (theirs, ours):
        yield chunk.prepared
        return
    for cells in pickle.loads(chunk.pickled_rows):
        fields = dict(zip(chunk.theirs, cells, strict=False))
        added = dict(zip(chunk.ours, cells[len(chunk.theirs) :], strict=True))
        yield [*map(fields.get, theirs), *map(added.get, ours)]


def unused_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
