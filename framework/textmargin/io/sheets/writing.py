"""The rows of a new sheet, and whether somebody has changed one since."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from textmargin.contracts.files import RecordWriter, TableWriter, Writer
from textmargin.data.access import OPEN, Access
from textmargin.data.cells import cell_text
from textmargin.data.document import Document
from textmargin.data.layout import Layout
from textmargin.data.tree import LEVEL_SEPARATOR
from textmargin.errors import DataError
from textmargin.io.rows import Row, column_key
from textmargin.io.sheets.columns import (
    KEY,
    RANDOM_KIND,
    SUGGESTED,
    SUSPICION,
    Key,
    added_name,
    column_digest,
    columns_digest,
    digest,
    is_key,
    own_cells,
)
from textmargin.io.sheets.merging import identity, label_names
from textmargin.io.writing import fields_of, labels_cell, open_target, unused_name, write_beside
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike

LABEL = "label"
NO_LABEL = "[]"
_SEALED_CHARACTERS = 16_000


def write_sheet(
    path: PathLike,
    writer: Writer,
    documents: Sequence[Document],
    suggested: Sequence[Sequence[str]],
    suspicion: Sequence[float] | None,
    layout: Layout | None,
    categories: Sequence[str],
    inputs: Sequence[Row],
    is_random: bool = False,
) -> None:
    """A sheet to correct, or without `suspicion` to fill in. It offers the categories."""
    if any(document.vector is not None for document in documents):
        raise DataError(f"{path} would have no text to read, since the documents are vectors")
    # A nested value gets a column of its own, since the text or the labels may be one.
    rows = [dict(flattened(own_cells(fields_of(document)))) for document in documents]
    taken = {name: None for row in rows for name in row}
    for level in label_names(layout) if layout and layout.level_columns else ():
        taken.setdefault(column_key(level, taken) or level)
    column = _label_column(taken, layout, documents)
    guess_column = added_name(SUGGESTED, taken)
    doubt_column = added_name(SUSPICION, taken)
    for n, (row, document) in enumerate(zip(rows, documents, strict=True)):
        has_guess = suggested[n] or suspicion is not None
        row[guess_column] = readable_cell(suggested[n], layout) if has_guess else None
        if suspicion is not None:
            row[doubt_column] = round(float(suspicion[n]), 3)
        if layout and layout.level_columns and document.history:  # the cells are only one vote
            row.update(level_cells(label_names(layout), document.labels))
        if column:
            if "." in column and column not in taken:  # a path through a list of objects
                row.pop(column.rpartition(".")[0], None)
            row[column] = _label_cell(row.get(column), document, layout)
    kind = "new" if suspicion is None else "fix"
    if is_random:
        kind = RANDOM_KIND
    seal = Seal()
    for row in rows:
        seal.add(row)
    others = columns_digest({*taken, *(name for row in rows for name in row)}, column)
    for row, document in zip(rows, documents, strict=True):
        key = Key(kind, *identity(document), column_digest(column or ""), str(seal), others)
        row[added_name(KEY, taken)] = str(key)
    offered = {column: categories} if column else {}
    if not rows:  # it still says what it is
        texts = map(str, layout.text_columns) if layout and layout.text_columns else ["text"]
        own = [*texts, *(label_names(layout) or [LABEL]), guess_column]
        taken = dict.fromkeys([*own, *([] if suspicion is None else [doubt_column]), KEY])
    write_rows(path, writer, rows, list(taken), inputs, offered)


def _label_column(columns: Row, layout: Layout | None, documents: Sequence[Document]) -> str | None:
    """None where several columns hold the labels, and the rows have them."""
    named = label_names(layout)
    if len(named) == 1:
        return column_key(named[0], columns) or named[0]
    if any(column_key(name, columns) for name in named):
        return None
    is_ours = "labels" in columns and any(document.fields is None for document in documents)
    return "labels" if is_ours else unused_name(LABEL, columns)


def _label_cell(cell: Any, document: Document, layout: Layout | None) -> Any:
    """The user's own cell if it plainly says the labels, which a class's number does not."""
    if not (document.labels or document.labelled):
        return None
    separator = layout and layout.label_separator
    parts = cell if isinstance(cell, list) else cell_text(cell).split(separator or "|")
    is_plain = [cell_text(part) for part in parts] == list(document.labels)
    return cell if is_plain else readable_cell(document.labels, layout)


def level_cells(levels: Sequence[str], labels: Sequence[str]) -> Row:
    """A path in a column for each level."""
    names = labels[0].split(LEVEL_SEPARATOR) if labels else []
    return dict(itertools.zip_longest(levels, names[: len(levels)]))


def own_row(document: Document, taken: dict[str, Any]) -> Row:
    """Without what an earlier sheet added. Its columns are added to `taken`."""
    row = dict(flattened(own_cells(fields_of(document))))
    taken.update(row)
    return row


def write_rows(
    path: PathLike,
    writer: Writer,
    records: Iterable[Row],
    first: Sequence[str],
    inputs: Sequence[Row],
    offered: Mapping[str, Sequence[str]],
    access: Access = OPEN,
) -> None:
    """In a table, the `first` columns come first even if some records lack them."""
    with open_target(path, [access]) as file:
        if supports(writer, RecordWriter):
            writer.write_records(records, file)
        elif supports(writer, TableWriter):
            rows: Any = ((dict(flattened(row)), {}) for row in records)
            write_beside(rows, writer, file, inputs, offered, first)


def is_untouched(rows: Iterable[Row]) -> bool:
    """Whether these rows, read from a file, are a sheet just as it was written."""
    seal = Seal()
    written = set()
    for row in rows:
        if (key := Key.of_row(row)) is None:
            return False
        written.add(key.seal)
        seal.add(row)
    return written <= {str(seal)}


class Seal:
    """A digest of rows in any order, less their keys."""

    def __init__(self) -> None:
        self._total = 0

    def add(self, row: Row) -> None:
        cells = ((name.strip(), _plain(cell)) for name, cell in row.items())
        filled = sorted(pair for pair in cells if pair[1] and not is_key(pair[1]))
        self._total += int(digest(json.dumps(filled), 8), 16)

    def __str__(self) -> str:
        return f"{self._total % 16**8:08x}"


def _plain(cell: Any) -> str:
    """The same after a round trip through any of the formats."""
    if isinstance(cell, list | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    text = " ".join(cell_text(cell)[:_SEALED_CHARACTERS].split())
    if not text[-1:].isdigit():
        return text
    if re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", text):
        return f"{float(text):.10g}"
    return re.sub(r"( 00:00:00|(?<=:\d\d)\.\d+)$", "", text) if ":" in text else text


def readable_cell(labels: Sequence[str], layout: Layout | None) -> str:
    """A cell that reads back as these labels, also under the separator that the user names."""
    if layout and layout.label_separator == "none" and len(labels) == 1:
        return labels[0]  # such a cell is taken as it stands
    cell = labels_cell(labels)
    is_ours = layout is None or layout.label_separator in (None, "|")
    if cell.startswith(("#", "\\")) or (len(labels) > 1 and not is_ours):  # #N/A would be a blank
        return json.dumps(list(labels), ensure_ascii=False)
    return cell or NO_LABEL


def flattened(record: Row, above: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a record, with its dotted path."""
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value
