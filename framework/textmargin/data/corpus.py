"""Documents and their labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.labels import (
    STATUS_OF,
    BlankLabels,
    Status,
    as_labels,
    check_blank_labels,
    indicator_labels,
    infer_blank_labels,
    is_blank,
    is_missing,
    labelled_mask,
)
from textmargin.data.layout import Layout
from textmargin.data.vectors import as_vectors, stack_rows
from textmargin.errors import DataError

_ONE_BLANK = np.broadcast_to(np.int8(Status.BLANK), 1)  # which is read-only


@attrs.define
class Document:
    """One record of a file, as a reader yields it."""

    id: str
    text: str = ""
    labels: Sequence[str] = ()
    vector: tuple[Any, Any] | None = None
    """Columns and values, where the file holds vectors in place of text."""
    fields: Mapping[str, Any] | None = None
    """The record as the user wrote it, for output that keeps their columns."""
    labelled: bool | None = True
    """Whether somebody has judged it. None is a blank label cell, which may mean either."""
    columns: Mapping[str, Any] | None = None
    """Its cells in the further columns that were asked for; textmargin fills this in."""


class Corpus:
    """Texts, each with any number of labels. `texts` may instead be a matrix of ready vectors.

    `labels` has a label or a list of them for each text, or is a matrix of zeros and ones whose
    column numbers are the categories. `blank_labels` says whether None, NaN and "" mean
    "unlabelled" or "none"; see `labelled` for the default. `columns` has further values for each
    text, by name, for keywords such as `group_column` and `feature_columns`.
    """

    layout: Layout | None = None
    """The columns that it was read from, if it came from a table."""
    is_dense = False
    """Whether the vectors came as a dense matrix, whose width is part of its meaning."""
    name: str | None = None
    """The paths that it was read from."""
    reviewed = False
    """Whether some labels came from a sheet that showed a model's suggestions."""
    fields: list[Mapping[str, Any] | None] | None = None
    """Each document's record as the user wrote it, if those were kept."""
    detected: Mapping[str, Any] | None = None
    """What was detected in its first file."""

    def __init__(
        self,
        texts: Any,
        labels: Any = None,
        ids: Any = None,
        *,
        blank_labels: BlankLabels | None = None,
        columns: Mapping[str, Any] | None = None,
    ) -> None:
        self.vectors: sparse.csr_array | None = None
        if sparse.issparse(texts) or _is_numeric_matrix(texts):
            self.vectors, self.is_dense = as_vectors(texts), not sparse.issparse(texts)
            self.texts: list[str] = [""] * self.vectors.shape[0]
        else:
            self.texts = _as_texts(texts)
        size = len(self.texts)
        given = [None] * size if labels is None else _as_label_values(labels)
        self.labels: list[list[str]] = [[] if x is None else as_labels(x) for x in given]
        numbering = range(1, size + 1) if ids is None else _as_list(ids, "ids")
        self.ids: list[str] = list(map(str, numbering))
        if not isinstance(columns, Mapping | None):
            raise DataError("columns must be a dictionary with a list of values for each name")
        self.columns = {str(name): _as_list(x, name) for name, x in (columns or {}).items()}
        given_too: dict[str, list[Any]] = {"labels": self.labels, "ids": self.ids}
        given_too |= {f"values in {name!r}": cells for name, cells in self.columns.items()}
        for name, values in given_too.items():
            if len(values) != size:
                raise DataError(f"there are {size} documents but {len(values)} {name}")
        if labels is None:  # as below, but quicker
            self._set_status([Status.BLANK.value] * size, blank_labels or "unlabelled")
            self.blank_labels = blank_labels
            return
        blank = [not own and is_blank(x) for own, x in zip(self.labels, given, strict=True)]
        self._set_status(np.where(blank, Status.BLANK, Status.JUDGED), blank_labels)

    @classmethod
    def _of_one(cls, text: str) -> Corpus:
        """`Corpus([text])` without the checks, which would be a tenth of the work of predicting."""
        corpus = object.__new__(cls)
        corpus.vectors, corpus.texts, corpus.labels, corpus.ids = None, [text], [[]], ["1"]
        corpus.columns, corpus.blank_labels, corpus._blank_labels = {}, None, "unlabelled"
        corpus._status, corpus._described = _ONE_BLANK, corpus.labels
        return corpus

    @classmethod
    def from_documents(
        cls,
        documents: Iterable[Document],
        blank_labels: BlankLabels | None = None,
        keep_fields: bool = False,
    ) -> Corpus:
        """Gather what a reader yields."""
        corpus, vectors, status = cls([]), [], []
        corpus.fields = [] if keep_fields else None
        for document in documents:
            if corpus.fields is not None:
                corpus.fields.append(document.fields)
            corpus.texts.append(document.text)
            corpus.labels.append(labels_of(document))
            corpus.ids.append(str(document.id))
            status.append(STATUS_OF[document.labelled])
            if document.vector is not None:
                vectors.append(document.vector)
            if document.columns:
                for name, cell in document.columns.items():
                    corpus.columns.setdefault(name, []).append(cell)
        if vectors and len(vectors) != len(corpus):
            raise DataError("some documents are vectors and some are text; use one kind")
        corpus.vectors = as_vectors(stack_rows(vectors)) if vectors else None
        corpus.texts = _as_texts(corpus.texts)
        corpus._set_status(status, blank_labels)
        return corpus

    def _set_status(self, status: Any, blank_labels: BlankLabels | None) -> None:
        check_blank_labels(blank_labels)
        self.blank_labels = blank_labels
        """What the user said that a blank means, if anything."""
        self._status, self._described = np.array(status, np.int8), self.labels
        if blank_labels is None and (self._status == Status.BLANK.value).any():
            blank_labels = infer_blank_labels(self._sizes(), self._status, len(self.categories))
        self._blank_labels = blank_labels or "none"

    def _sizes(self) -> np.ndarray:
        return np.fromiter(map(len, self.labels), np.int64, len(self.labels))

    @property
    def status(self) -> np.ndarray:
        """For each document without a label: 0 if it was judged, 1 if blank, 2 if not judged."""
        if self.labels is not self._described or len(self.labels) != len(self._status):
            return np.zeros(len(self.labels), np.int8)  # the user has put in labels of their own
        return self._status

    @property
    def labelled(self) -> np.ndarray:
        """For each document, False if nobody has judged it yet.

        By default that is what a blank means if there are several categories and every labelled
        document has exactly one. Otherwise a blank means no category, as an empty list always does.
        """
        return labelled_mask(self._sizes(), self.status, self._blank_labels)

    @property
    def categories(self) -> list[str]:
        """Every label in use, sorted."""
        return sorted(set(chain.from_iterable(self.labels)))

    def subset(self, rows: Iterable[int]) -> Corpus:
        """The documents at these positions."""
        rows = list(rows)
        part, places = Corpus([]), np.array(rows, dtype=int)
        part.vectors = None if self.vectors is None else self.vectors[places]
        part.texts = [self.texts[row] for row in rows]
        part.labels = [self.labels[row] for row in rows]
        part.ids = [self.ids[row] for row in rows]
        part.columns = {name: [x[row] for row in rows] for name, x in self.columns.items()}
        part.layout, part.is_dense = self.layout, self.is_dense
        part.name, part.reviewed, part.detected = self.name, self.reviewed, self.detected
        part.fields = self.fields and [self.fields[row] for row in rows]
        part._set_status(self.status[places], self._blank_labels)
        part.blank_labels = self.blank_labels
        return part

    def forget_labels(self, rows: np.ndarray) -> None:
        """Make the documents where `rows` is true ones that nobody has judged."""
        status = np.where(rows, Status.UNJUDGED, self.status)
        self.labels = [[] if gone else own for gone, own in zip(rows, self.labels, strict=True)]
        self._set_status(status, self.blank_labels)

    def column(self, name: str) -> list[Any]:
        """The cells of one of its `columns`."""
        if name not in self.columns:
            raise DataError(
                f"the corpus has no column {name!r}; give it one with "
                f"textmargin.read(path, columns=[{name!r}]) or Corpus(..., columns={{...}})"
            )
        return self.columns[name]

    def documents(self) -> Iterator[Document]:
        """Each document, as a reader would yield it."""
        vectors, labelled = self.vectors, self.labelled.tolist()
        for row, text in enumerate(self.texts):
            vector = None
            if vectors is not None:
                span = slice(*vectors.indptr[row : row + 2])
                vector = vectors.indices[span], vectors.data[span]
            cells = {name: x[row] for name, x in self.columns.items()}
            fields = self.fields[row] if self.fields else None
            yield Document(
                self.ids[row], text, self.labels[row], vector, fields, labelled[row], cells
            )

    def only_labelled(self) -> Corpus:
        """The documents that somebody has judged."""
        labelled = self.labelled
        return self if labelled.all() else self.subset(np.flatnonzero(labelled))

    def targets(self, categories: Sequence[str]) -> sparse.csc_array:
        """A boolean matrix, documents by `categories`. Other labels are left out."""
        column_of = {name: column for column, name in enumerate(categories)}
        columns = np.fromiter(
            map(column_of.get, chain.from_iterable(self.labels), repeat(-1)), np.int32
        )
        rows = np.repeat(np.arange(len(self), dtype=np.int32), self._sizes())
        known = columns >= 0
        marks = np.ones(known.sum(), bool), (rows[known], columns[known])
        return sparse.csc_array(marks, shape=(len(self), len(categories)))

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents, {len(self.categories):,} categories>"


def labels_of(document: Document) -> list[str]:
    """A plugin's reader may give one string, or numbers."""
    labels = document.labels
    if type(labels) in (list, tuple) and len(labels) == 1 and type(labels[0]) is str and labels[0]:
        return list(labels)  # the usual case, for which the general way would double reading time
    return as_labels(labels)


def as_corpus(documents: Any) -> Corpus:
    """A corpus from itself, one text, many texts or a matrix."""
    if isinstance(documents, Corpus):
        return documents
    texts = [documents] if isinstance(documents, str) else documents
    if type(texts) is list and len(texts) == 1 and type(texts[0]) is str:
        return Corpus._of_one(texts[0])
    return Corpus(texts)


def _is_numeric_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf"


def _as_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise DataError(f"{name} must be a list, an array or a column, not {type(values).__name__}")
    if hasattr(values, "columns"):  # iterating over a data frame gives its column names
        raise DataError(f"{name} must be one column, not a whole table")
    return list(values)


def _as_label_values(labels: Any) -> list[Any]:
    values = labels if sparse.issparse(labels) else _as_list(labels, "labels")
    return indicator_labels(values) or values


def _as_texts(values: Any) -> list[str]:
    texts = _as_list(values, "texts")
    for row, text in enumerate(texts):
        if type(text) is str:
            continue
        if not (isinstance(text, str) or is_missing(text)):
            raise DataError(f"text {row + 1} is of type {type(text).__name__}, not a string")
        texts[row] = "" if is_missing(text) else str(text)
    return texts
