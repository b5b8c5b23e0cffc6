"""The sheet of `discover`, whose labels are the names of groups. It may have any number of rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from textmargin.contracts.files import Writer
from textmargin.data.document import Document
from textmargin.data.layout import Layout
from textmargin.io.rows import Row, column_key
from textmargin.io.sheets.columns import (
    KEY,
    Key,
    added_name,
    column_digest,
    columns_digest,
)
from textmargin.io.sheets.merging import identity, label_names
from textmargin.io.sheets.writing import Seal, own_row, write_rows
from textmargin.io.spool import Spool
from textmargin.runtime.files import PathLike

GROUP = "group"


def write_groups(
    path: PathLike,
    writer: Writer,
    grouped: Iterable[tuple[Document, str | None]],
    names: Sequence[str],
    trained: Layout | None,
    inputs: Sequence[Row],
) -> str:
    """Write each document's row with its group, if any, and return the groups' column.

    `trained` is the layout of a model's training data, if the rows are to be added to that.
    """
    taken: dict[str, Any] = {}
    with Spool[tuple[Row, str | None, tuple[str, str]]]() as spool:
        spool.extend((own_row(each, taken), name, identity(each)) for each, name in grouped)
        column, *below = _label_columns(taken, trained)
        key_column = added_name(KEY, taken)
        seal = Seal()
        for row, name, _ in spool:
            seal.add({**row, column: name})
        kind = "all" if trained is None else "gap"
        header = [*(taken or ["text"]), column, *below, key_column]
        ending = column_digest(column), str(seal), columns_digest(header, column)
        records = (
            {**row, column: name, key_column: str(Key(kind, *digests, *ending))}
            for row, name, digests in spool
        )
        write_rows(path, writer, records, header, inputs, {column: sorted(names)})
    return column


def _label_columns(taken: Row, trained: Layout | None) -> list[str]:
    """Where they are free, the model's own, so that the same flags read the sheet and its data.

    In a hierarchy, a group starts as a new category at the top.
    """
    named = label_names(trained)
    is_one_label = len(named) == 1 or (trained is not None and trained.level_columns)
    if is_one_label and not any(column_key(name, taken) for name in named):
        return named
    return [added_name(GROUP, taken)]
