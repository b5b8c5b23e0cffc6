"""The output of `teach`, in which each row says who labelled it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from textmargin.contracts.files import Writer
from textmargin.data.access import Access
from textmargin.data.document import Document
from textmargin.io.rows import Row
from textmargin.io.sheets.columns import (
    KEY,
    LABELLED_BY,
    Key,
    added_name,
    column_digest,
    columns_digest,
)
from textmargin.io.sheets.merging import identity
from textmargin.io.sheets.writing import LABEL, Seal, own_row, readable_cell, write_rows
from textmargin.io.spool import Spool
from textmargin.runtime.files import PathLike

KINDS = {"teacher": "llm", "student": "stu", None: "stu"}
"""The kind of key, by who labelled a row."""


def write_taught(
    path: PathLike,
    writer: Writer,
    labelled: Iterable[tuple[Document, Sequence[str], str | None]],
    names: Sequence[str],
    inputs: Sequence[Row],
    access: Access,
) -> str:
    """Write each row with its labels and who gave them, and return the labels' column."""
    taken: dict[str, Any] = {}
    with Spool[tuple[Row, str | None, str | None, tuple[str, str]]]() as spool:
        spool.extend(
            (own_row(document, taken), who and readable_cell(labels, None), who, identity(document))
            for document, labels, who in labelled
        )
        column = added_name(LABEL, taken)
        who_column = added_name(LABELLED_BY, taken)
        key_column = added_name(KEY, taken)
        seal = Seal()
        for row, cell, who, _ in spool:
            seal.add({**row, column: cell, who_column: who})
        header = [*taken, column, who_column, key_column]
        ending = column_digest(column), str(seal), columns_digest(header, column)
        records = (
            {**row, column: cell, who_column: who, key_column: str(Key(KINDS[who], *own, *ending))}
            for row, cell, who, own in spool
        )
        write_rows(path, writer, records, header, inputs, {column: sorted(names)}, access)
    return column
