"""Records whose labels are worked out by the rules of a labelling tool."""

from collections.abc import Iterator, Sequence

import attrs

from textmargin import Document
from textmargin.sources import Judgement, ReadOptions, Source
from textmargin_plugins.readers.common import ignore_separator
from textmargin_plugins.readers.paths import Record
from textmargin_plugins.readers.records import read_records


def with_labels(
    rows: Sequence[tuple[int, Record, Sequence[Judgement]]],
    label_columns: list[str],
    unit: str,
    source: Source,
    options: ReadOptions,
) -> Iterator[Document]:
    """The text and id of each record, found as in any table, with the labels given beside it."""
    ignore_separator(source, options, "the labelling tool lists each label by itself")
    text_only = attrs.evolve(options, label_columns=(), label_separator=None, labelled=False)
    records = ((place, record) for place, record, _ in rows)
    for row, document in enumerate(read_records(records, unit, source, text_only)):
        if row == 0 and source.layout is not None:
            source.layout = attrs.evolve(source.layout, label_columns=tuple(label_columns))
            source.detected["labels"] = label_columns
        document.set_judgements(*rows[row][2])
        yield document
