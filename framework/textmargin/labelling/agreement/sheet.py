"""The sheet on which one person settles the disputes."""

from __future__ import annotations

import functools

import numpy as np

from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.judgement import Judgement
from textmargin.errors import DataError, note
from textmargin.io.rows import column_key
from textmargin.io.sheets.columns import (
    CONFIDENCE,
    KEY,
    VOTES,
    Key,
    added_name,
    column_digest,
    columns_digest,
    labels_digest,
    own_cells,
)
from textmargin.io.sheets.merging import identity, label_names
from textmargin.io.sheets.writing import (
    LABEL,
    Seal,
    flattened,
    level_cells,
    readable_cell,
    write_rows,
)
from textmargin.io.votes import votes_cell
from textmargin.io.writing import fields_of, unused_name
from textmargin.labelling.agreement.result import Agreement
from textmargin.labelling.sheets import sheet_writer
from textmargin.runtime.files import PathLike


def write_disputes(
    path: PathLike, registry: Registry, corpus: Corpus, found: Agreement, left_out: list[str]
) -> None:
    """`left_out` are the columns that describe one vote, and not its document."""
    if corpus.vectors is not None:
        raise DataError(f"{path} would have no text to read, since the documents are vectors")
    documents = list(corpus.documents())
    rows = [dict(flattened(own_cells(fields_of(document)))) for document in documents]
    taken = {name: None for row in rows for name in row}
    named = label_names(corpus.layout)
    for name in filter(None, [column_key(name, taken) for name in (*named, *left_out)]):
        taken.pop(name, None)
    levels = named if corpus.layout and corpus.layout.level_columns else []
    is_plain = bool(levels) or (len(named) == 1 and "." not in named[0])
    column = unused_name(named[0] if is_plain else LABEL, taken)
    confidence_column = added_name(CONFIDENCE, taken)
    votes_column = added_name(VOTES, taken)
    key_column = added_name(KEY, taken)
    is_labelled = corpus.labelled
    seal = Seal()
    for place, document in enumerate(documents):
        row = rows[place] = {name: x for name, x in rows[place].items() if name in taken}
        has_label = is_labelled[place]
        if levels:
            row.update(level_cells(levels, found.labels[place]))
        else:
            row[column] = readable_cell(found.labels[place], corpus.layout) if has_label else None
        row[confidence_column] = round(float(found.confidence[place]), 3) if has_label else None
        row[votes_column] = votes_cell(document.judgements())
        seal.add(row)
    digest_of = functools.cache(labels_digest)
    others = columns_digest({*taken, *levels, confidence_column, votes_column}, column)
    for row, document, labels in zip(rows, documents, found.labels, strict=True):
        is_merged = row[votes_column] and Judgement.outranking(document.judgements()) is None
        merged = digest_of(tuple(labels)) if is_merged else ""
        key = Key("mix", *identity(document), column_digest(column), str(seal), others, merged)
        row[key_column] = str(key)
    # Votes that differ come before a single vote that is as unsure.
    agree = [_count_answers(document) < 2 for document in documents]
    order = np.lexsort((found.confidence, (found.confidence == 1) | agree)).tolist()
    offered = {} if levels else {column: sorted({*found.categories, *corpus.categories})}
    writer = sheet_writer(path, registry)
    inputs = [corpus.detected or {}]
    write_rows(path, writer, (rows[x] for x in order), list(taken), inputs, offered, corpus.access)
    note(
        f"wrote {len(rows):,} rows to {path}, the most disputed first. Change the labels that are "
        "wrong, and give it to train, alone or after the files that it came from"
    )


def _count_answers(document: Document) -> int:
    votes = [each for each in document.judgements() if each.is_vote and not each.is_blank]
    return len({frozenset(each.labels) for each in votes})
