"""CSV and TSV."""

import codecs
import csv
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, ClassVar, NamedTuple

import attrs

from textmargin.protocols import Table
from textmargin_plugins.writers.text import as_cell, encoded

# The last kind is what a reader would take for a guarded cell, and so shorten.
_FORMULA = re.compile(r"\t|(\r\s*)?[=+\-@]|'+[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_ROWS_AT_ONCE = 32


class _Lines(NamedTuple):
    """Rows as they will stand in the file."""

    content: bytes
    guarded: int


@attrs.frozen
class Csv:
    """Values between commas, or between semicolons if the input had those."""

    suffixes: ClassVar = (".csv",)

    def write_table(self, table: Table, file: IO[bytes]) -> None:
        _write(table, file, _csv_separator(table))

    def prepare(self, table: Table) -> _Lines:
        return _lines(table.rows, _csv_separator(table))


@attrs.frozen
class Tsv:
    """Values between tabs."""

    suffixes: ClassVar = (".tsv",)

    def write_table(self, table: Table, file: IO[bytes]) -> None:
        _write(table, file, "\t")

    def prepare(self, table: Table) -> _Lines:
        return _lines(table.rows, "\t")


def _csv_separator(table: Table) -> str:
    return ";" if table.like.get("separator") == ";" else ","


def _lines(rows: Iterable[Sequence[Any]], separator: str) -> _Lines:
    sink = io.StringIO()
    guarded = 0
    writer = csv.writer(sink, delimiter=separator)
    # Lines of a TSV cell can pass for rows with stray quotes; quoting every cell rules that out.
    careful = csv.writer(sink, delimiter=separator, quoting=csv.QUOTE_ALL)
    for row in rows:
        given = [value if type(value) is str else as_cell(value) for value in row]
        cells = given
        if any(map(_FORMULA.match, given)):
            cells = [_guarded(cell) for cell in given]
            guarded += sum(cell != before for cell, before in zip(cells, given, strict=True))
        has_tab = separator == "\t" and any("\t" in cell for cell in cells)
        if has_tab:
            careful.writerow(cells)
        else:
            writer.writerow(cells)
    return _Lines(encoded(sink.getvalue()), guarded)


def _prepared(rows: Iterable[Any], separator: str) -> Iterator[_Lines]:
    for kind, run in itertools.groupby(rows, type):
        while some := list(itertools.islice(run, _ROWS_AT_ONCE)):
            if kind is _Lines:
                yield from some
            else:
                yield _lines(some, separator)


def _write(table: Table, file: IO[bytes], separator: str) -> None:
    if "sheet" in table.like or table.like.get("encoding", "ascii") not in ("ascii", "utf-8"):
        file.write(codecs.BOM_UTF8)  # it came from Excel, which needs this to recognise UTF-8
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(map(_guarded, table.header))
    file.write(encoded(header.getvalue()))
    guarded = 0
    for lines in _prepared(table.rows, separator):
        file.write(lines.content)
        guarded += lines.guarded
    if guarded:
        logging.getLogger("textmargin").info(
            f"cells with an apostrophe in front, so that a spreadsheet runs no formula: "
            f"{guarded:,}. textmargin takes it off again; .xlsx and .jsonl keep cells exactly"
        )


def _guarded(cell: str) -> str:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
