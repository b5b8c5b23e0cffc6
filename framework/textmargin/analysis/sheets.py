"""Sheets of the user's rows with a model's suggestions, for a person to label or correct."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textmargin.analysis.breakdowns import mistakes, names_in
from textmargin.components.registry import Registry
from textmargin.contracts.files import RecordWriter, TableWriter, Writer
from textmargin.data.corpus import Corpus, Document
from textmargin.data.layout import Layout
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import row_counts
from textmargin.errors import ConfigError, DataError
from textmargin.io.corrections import INFLATED
from textmargin.io.reading import Reading
from textmargin.io.rows import column_key
from textmargin.io.writing import fields_of, labels_cell, open_target, write_beside, writer_for
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike

_OURS = ("suggested", "suspicion")
NO_LABEL = "[]"


def sheet_writer(path: PathLike, registry: Registry) -> Writer:
    return writer_for(path, registry, rows=True)


def readable_cell(labels: Sequence[str], layout: Layout | None) -> str:
    """A cell that reads back as these labels, also under the separator that the user names."""
    cell, is_ours = labels_cell(labels), layout is None or layout.label_separator in (None, "|")
    if cell.startswith(("#", "\\")) or (len(labels) > 1 and not is_ours):  # #N/A would be a blank
        return json.dumps(list(labels), ensure_ascii=False)
    return cell or NO_LABEL


def flattened(record: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a record, with its dotted path."""
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def check_unfilled(path: PathLike, registry: Registry) -> None:
    """Refuse to write over a sheet in which somebody has put labels."""
    if not os.path.isfile(path):
        return
    reading = Reading(path, registry=registry, may_lack_labels=True)
    with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
        if any(document.labels for document in reading.documents()):
            raise ConfigError(f"{path} already has labels in it; name a new file for this round")


def write_mistakes(path: PathLike, registry: Registry, corpus: Corpus, outcome: Outcome) -> None:
    """The worst first. Abstaining is no mistake, since it says nothing against a label."""
    rows, gaps = mistakes(outcome)
    if outcome.guesses is not None:
        given = ((row_counts(outcome.given_labels) > 0) | (row_counts(outcome.guesses) == 0))[rows]
        rows, gaps = rows[given], gaps[given]
    suggested = [names_in(outcome.given_labels, row, outcome.categories) for row in rows]
    categories = sorted({*outcome.categories, *corpus.categories})
    write_corrections(
        path, registry, corpus.subset(rows.tolist()), suggested, list(gaps), categories
    )


def write_corrections(
    path: PathLike,
    registry: Registry,
    corpus: Corpus,
    suggested: Sequence[Sequence[str]],
    suspicion: Sequence[float],
    categories: Sequence[str],
) -> None:
    """Labelled documents, whose labels a person may change where they stand."""
    added = [
        {"suggested": readable_cell(labels, corpus.layout), "suspicion": round(float(amount), 3)}
        for labels, amount in zip(suggested, suspicion, strict=True)
    ]
    documents, inputs = list(corpus.documents()), [corpus.detected or {}]
    write_sheet(path, registry, documents, added, corpus.layout, categories, inputs)
    logging.getLogger("textmargin").info(
        f"wrote {len(documents):,} rows to {path}. Correct their labels, then give it to train "
        f"beside the data, whose rows it replaces. Note that {INFLATED}"
    )


def write_sheet(
    path: PathLike,
    registry: Registry,
    documents: Sequence[Document],
    added: Sequence[Mapping[str, Any]],
    layout: Layout | None,
    categories: Sequence[str],
    inputs: Sequence[Mapping[str, Any]],
) -> None:
    """Each row keeps or gains a column for its labels, which offers the categories."""
    if any(document.vector is not None for document in documents):
        raise DataError(f"{path} would have no text to read, since the documents are vectors")
    named = (
        [x if isinstance(x, str) else f"column {x}" for x in layout.label_columns] if layout else []
    )
    rows, offered = [], {}
    for document, ours in zip(documents, added, strict=True):
        # A nested value gets a column of its own, since the text or the labels may be one.
        fields = {key: x for key, x in flattened(fields_of(document)) if key not in _OURS}
        own = [column_key(name, fields) for name in named or ("labels", "label")]
        if column := next(filter(None, own), None):
            fields[column] = fields[column] if document.labelled else None
        elif not (document.fields and any("." in name for name in named) and document.labels):
            column = named[0] if len(named) == 1 else "label"
            cell = readable_cell(document.labels, layout) if document.labelled else None
            ours = {**ours, column: cell}
        if column and len(named) <= 1 and categories:
            offered[column] = categories
        rows.append((fields, ours))
    writer = sheet_writer(path, registry)
    with open_target(path) as file:
        if supports(writer, RecordWriter):
            writer.write_records(({**fields, **ours} for fields, ours in rows), file)
        elif supports(writer, TableWriter):
            write_beside(rows, writer, file, inputs, offered)
