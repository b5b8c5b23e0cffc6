"""CSV and TSV."""

import itertools
import re
from collections.abc import Iterator
from typing import ClassVar, Literal

import attrs

from textmargin import DataError, Document, option
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column
from textmargin_plugins.readers.common import sample_lines, take_sample
from textmargin_plugins.readers.dialects import (
    SEPARATORS,
    Trial,
    best_dialect,
    best_quoting,
    split_rows,
)
from textmargin_plugins.readers.header import are_names, known_names
from textmargin_plugins.readers.tables import Prepare, Table

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*\r?\n?', re.IGNORECASE)
# An apostrophe keeps a spreadsheet from running a cell as a formula; it is not part of the text.
_GUARDED = re.compile(r"'+[=+\-@\t\r]")
_QUOTED_CELL = re.compile(r'(?<![^,\r\n])"(?:[^"]++|"")*+(?:"|\Z)')
_SNIFFED_LINES = 200
_MAX_SEPARATORS = 2**21


def _one_character(separator: str | None) -> str | None:
    separator = _NAMED_SEPARATORS.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or separator in "\r\n\"'\\"):
        raise ValueError(f"option 'separator' must be one character or tab, not {separator!r}")
    return separator


@attrs.frozen
class Csv:
    """A table in a text file, with commas, semicolons, tabs or bars between its cells."""

    reads_targets: ClassVar[bool] = True

    separator: str | None = option(None, "One character, or tab; detected by default.")
    quotes: Literal["double", "single", "backslash", "none"] | None = option(
        None, "How cells are quoted; detected by default."
    )
    header: bool | None = option(None, "Whether a row names the columns; detected by default.")

    def __attrs_post_init__(self) -> None:
        _one_character(self.separator)

    def sniff(self, source: Source) -> float:
        lines = sample_lines(source, _SNIFFED_LINES)
        if not lines:
            return 0
        if source.suffix in (".csv", ".tsv", ".tab", ".psv") or _SEPARATOR_LINE.fullmatch(lines[0]):
            return 0.6
        if sum(map(len, lines[:3])) > 2**17 and "\t" not in lines[0]:
            lines = lines[:1]
        table = best_dialect(lines, complete=False, preferred=",")
        if table.names > 1 or (table.names and table.width > 1 and table.regularity > 0.8):
            return 0.5
        if table.width < 2 or table.regularity < 0.9:
            return 0
        first = table.rows[0]
        has_names = any(names.KNOWN.intersection(names.words_of(x[:99])[-1:]) for x in first)
        if has_names and are_names(first, 0) and not any(x.startswith(" ") for x in first):
            return 0.45  # such as ticket_id,customer_message
        rows = [row for row in table.rows if len(row) == table.width]
        columns = [Column(0, "", cells) for cells in zip(*rows, strict=True)]
        if table.separator == "\t":
            return 0.4 if sum(bool(column.values) for column in columns) > 1 else 0
        # Sentences can have a comma each, but then a space follows it and nothing recurs.
        has_labels = any(column.repeats and column.length < 3 for column in columns)
        return 0.3 if has_labels and not table.padded and len(rows) > 2 else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return self.read_table(source, options)

    def read_table(
        self, source: Source, options: ReadOptions, prepare: Prepare | None = None
    ) -> Iterator[Document]:
        lines = source.lines()
        first_line = 1
        sample = take_sample(lines, len, source)
        is_slow = source.paused
        following = [] if is_slow else list(itertools.islice(lines, 1))
        complete = not (following or is_slow)
        for number, line in enumerate(sample, 1):
            if len(line) > _MAX_SEPARATORS and max(map(line.count, SEPARATORS)) > _MAX_SEPARATORS:
                raise DataError(f"{source.name}, line {number}: more cells than the limit")
        separator = _one_character(self.separator)
        if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0])):
            separator = separator or declared[1].replace("\\", ",").replace("'", ",")
            sample = sample[1:]
            first_line = 2
        if separator:
            dialect = best_quoting(sample, separator, complete)
        else:
            preferred = "\t" if source.suffix in (".tsv", ".tab") else ","
            dialect = best_dialect(sample, complete, preferred)
        if self.quotes:
            dialect = attrs.evolve(dialect, quotes=self.quotes, ambiguous=False)
        is_one_column = not separator and _commas_are_prose(sample, dialect)
        if is_one_column:
            dialect = attrs.evolve(dialect, padded=False)
        else:
            source.detected["separator"] = dialect.separator
        opening = dialect.separator + '"'
        has_quotes = any(line[0] == '"' or opening in line for line in sample)
        settled = bool(self.quotes) or dialect.quotes != "double" or dialect.padded or has_quotes
        lines = itertools.chain(sample, following, lines)
        rows = split_rows(lines, first_line, dialect, settled, source)
        if is_one_column:
            rows = ((place, [",".join(row)]) for place, row in rows)
        if prepare:
            rows, options = prepare(rows, options)
        table = Table(
            rows,
            source,
            options,
            header=self.header,
            unit="line",
            joiner=dialect.separator,
            arrived=len(dialect.rows) if is_slow else None,
        )
        for document in table.documents():
            if document.text[:1] == "'" or document.id[0] == "'":
                document.text = _unguarded(document.text)
                document.id = _unguarded(document.id)
            if document.fields:
                document.fields = {_unguarded(k): _unguarded(x) for k, x in document.fields.items()}
            yield document


def _commas_are_prose(sample: list[str], table: Trial) -> bool:
    """Whether this is a list of sentences whose commas nobody quoted."""
    # The lines inside a quoted cell say nothing about the table.
    lines = re.split(r"[\r\n]+", _QUOTED_CELL.sub('""', "".join(sample)))
    with_commas = [line for line in lines if "," in line and '"' not in line]
    spaced = sum(", " in line and line.index(",") == line.index(", ") for line in with_commas)
    if table.separator != "," or table.names > 1 or spaced <= 0.9 * len(with_commas):
        return False
    wide = [row for row in table.rows if len(row) > 1]
    edges = (Column(0, "", [row[end] for row in wide]) for end in (0, -1))
    has_labels = any(edge.is_number or 2 * len(edge.distinct) <= len(wide) + 1 for edge in edges)
    header_names_one = bool(table.rows) and len(table.rows[0]) == known_names(table.rows[0]) == 1
    return header_names_one or table.width == 1 or not has_labels


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _GUARDED.match(cell) else cell


@attrs.frozen
class Tsv(Csv):
    """A table in a text file, with tabs between its cells."""

    separator: str | None = option("tab", "One character, or tab.")

    def sniff(self, source: Source) -> float:
        return 0  # the csv reader finds tabs too, and is not misled by the file's name
