"""Labelled documents in another format."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any

import attrs

from textmargin.contracts.files import (
    DocumentWriter,
    LabelSpace,
    RecordWriter,
    Table,
    TableWriter,
    Writer,
)
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.judgement import Judgement
from textmargin.data.label_forms import spelling_key
from textmargin.errors import ConfigError, DataError, setting, warn
from textmargin.io.batching import batches
from textmargin.io.writing import labels_cell, partial_cell
from textmargin.model.model import Model
from textmargin.runtime.abilities import supports

_HEADER = ("id", "text", "labels")
_THREAD_COLUMN = "thread_ids"
_LOOK_AHEAD = 100  # documents, for one that has a thread


def holds_vectors(writer: object) -> bool:
    return supports(writer, DocumentWriter) and writer.holds_vectors


def write_documents(
    documents: Iterable[Document], writer: Writer, name: str, file: IO[bytes], model: Model | None
) -> None:
    """Each document's id, text and labels, as far as the format called `name` has a place for them.

    A document in no category gets an empty list, and one that is not labelled yet a blank. Mails
    keep the ids that tie them to their threads.
    """
    documents = _noting_votes(documents)
    documents = _vectors(documents, model) if holds_vectors(writer) else _texts(documents, name)
    if supports(writer, DocumentWriter):
        documents = _wholly_judged(documents, name)
    # Reading starts before anything is written, so that a refusal leaves stdout empty.
    first = list(itertools.islice(documents, _LOOK_AHEAD))
    documents = itertools.chain(first, documents)
    header = (*_HEADER, _THREAD_COLUMN) if any(document.thread for document in first) else _HEADER
    if supports(writer, DocumentWriter):
        space = LabelSpace(model.categories, model.single_label) if model else None
        writer.write_documents(_respelt(documents, model.categories if model else ()), file, space)
    elif supports(writer, RecordWriter):
        rows = ((d.id, d.text, _labels(d), _thread(d)) for d in documents)
        records = (dict(zip(header, row, strict=False)) for row in rows)
        writer.write_records(records, file)
    elif supports(writer, TableWriter):
        cells = ([d.id, d.text, _cell(d), _thread(d)][: len(header)] for d in documents)
        writer.write_table(Table(header, cells), file)


def _noting_votes(documents: Iterable[Document]) -> Iterator[Document]:
    count = 0
    for document in documents:
        if document.history and Judgement.outranking(document.history) is None:
            count += len({frozenset(x.labels) for x in document.history if not x.is_blank}) > 1
        yield document
    if count:
        warn(
            f"the votes differ on {count:,} documents. Each got its commonest label, or none in a "
            "tie; textmargin agreement -o weighs the votes, and keeps them"
        )


def _thread(document: Document) -> str:
    return " ".join(f"<{name}>" for name in document.thread)


def _respelt(documents: Iterable[Document], known: Collection[str]) -> Iterator[Document]:
    """Other tools would take two spellings for two classes. The model's or the first is used."""
    usual = {spelling_key(name): name for name in known}
    exact = set(known)

    @functools.cache
    def category(name: str) -> str:
        return name if name in exact else usual.setdefault(spelling_key(name), name)

    for document in documents:
        labels = list(dict.fromkeys(map(category, document.labels)))
        yield attrs.evolve(document, labels=labels)


def _labels(document: Document) -> Any:
    if document.ruled_out is not None:
        return partial_cell(document.labels, document.ruled_out)
    return list(document.labels) if document.labels or document.labelled else None


def _cell(document: Document) -> str:
    labels = _labels(document)
    if labels == [] or isinstance(labels, dict):
        return json.dumps(labels, ensure_ascii=False)
    return labels_cell(document.labels)


def _wholly_judged(documents: Iterable[Document], format: str) -> Iterator[Document]:
    for document in documents:
        if document.ruled_out is not None:
            raise DataError(
                f"the document {document.id} has a blank for some category, which {format} cannot "
                "tell from a no",
                cure=f"if a blank means no, pass {setting('blank_labels', 'none')}",
            )
        yield document


def _texts(documents: Iterable[Document], format: str) -> Iterator[Document]:
    for document in documents:
        if document.vector is not None:
            raise DataError(f"the data holds vectors and no text, so it cannot become {format}")
        yield document


def _vectors(documents: Iterable[Document], model: Model | None) -> Iterator[Document]:
    for batch in batches(documents, model.batch_size if model else 1000):
        corpus = Corpus.from_documents(batch)
        vectors = model.vectors(corpus) if model else corpus.vectors
        if vectors is None:
            raise ConfigError(
                "text becomes vectors through a model's features", cure=f"pass {setting('model')}"
            )
        first_index = 1 if corpus.vectors is None else 0  # a file's own indices stay as they are
        vectors = vectors.sorted_indices()
        for document, span in zip(batch, itertools.pairwise(vectors.indptr), strict=True):
            vector = vectors.indices[slice(*span)] + first_index, vectors.data[slice(*span)]
            yield attrs.evolve(document, text="", vector=vector)
