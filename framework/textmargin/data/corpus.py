"""Documents and their labels."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.errors import DataError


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


class Corpus:
    """Texts, each with any number of labels. `texts` may instead be a matrix of ready vectors."""

    def __init__(self, texts: Any, labels: Any = None, ids: Any = None) -> None:
        self.vectors: sparse.csr_array | None = None
        if sparse.issparse(texts) or _is_numeric_matrix(texts):
            self.vectors = as_vectors(texts)
            self.texts: list[str] = [""] * self.vectors.shape[0]
        else:
            self.texts = _as_texts(texts)
        size = len(self.texts)
        self.labels: list[list[str]] = (
            [[] for _ in range(size)]
            if labels is None
            else [_as_labels(value) for value in _as_list(labels, "labels")]
        )
        numbering = range(1, size + 1) if ids is None else _as_list(ids, "ids")
        self.ids: list[str] = list(map(str, numbering))
        for name, values in (("labels", self.labels), ("ids", self.ids)):
            if len(values) != size:
                raise DataError(f"there are {size} documents but {len(values)} {name}")

    @classmethod
    def from_documents(cls, documents: Iterable[Document]) -> Corpus:
        """Gather what a reader yields."""
        texts, labels, ids, vectors = [], [], [], []
        for document in documents:
            texts.append(document.text)
            labels.append(document.labels)
            ids.append(document.id)
            if document.vector is not None:
                vectors.append(document.vector)
        if vectors and len(vectors) != len(texts):
            raise DataError("some documents are vectors and some are text; use one kind")
        return cls(_stack_rows(vectors) if vectors else texts, labels, ids)

    @property
    def categories(self) -> list[str]:
        """Every label in use, sorted."""
        return sorted({label for labels in self.labels for label in labels})

    def subset(self, rows: Iterable[int]) -> Corpus:
        """The documents at these positions."""
        rows = list(rows)
        part = Corpus([])
        part.vectors = None if self.vectors is None else self.vectors[np.array(rows, dtype=int)]
        part.texts = [self.texts[row] for row in rows]
        part.labels = [self.labels[row] for row in rows]
        part.ids = [self.ids[row] for row in rows]
        return part

    def targets(self, categories: Sequence[str]) -> sparse.csc_array:
        """A boolean matrix, documents by `categories`. Other labels are left out."""
        column_of = {name: column for column, name in enumerate(categories)}
        sizes = np.fromiter(map(len, self.labels), np.int64, len(self))
        columns = np.array([column_of.get(x, -1) for names in self.labels for x in names], np.int32)
        rows = np.repeat(np.arange(len(self), dtype=np.int32), sizes)
        known = columns >= 0
        marks = np.ones(known.sum(), bool), (rows[known], columns[known])
        return sparse.csc_array(marks, shape=(len(self), len(categories)))

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents, {len(self.categories):,} categories>"


def as_corpus(documents: Any) -> Corpus:
    """A corpus from itself, one text, many texts or a matrix."""
    if isinstance(documents, Corpus):
        return documents
    return Corpus([documents] if isinstance(documents, str) else documents)


def as_vectors(matrix: Any) -> sparse.csr_array:
    """The form that learners get: finite float32 CSR with sorted, distinct columns."""
    with np.errstate(over="ignore"):
        vectors = sparse.csr_array(matrix, dtype=np.float32)
    try:
        vectors.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"the sparse matrix is malformed: {error}") from error
    if not vectors.has_canonical_format:
        vectors = vectors.copy()  # the caller's matrix must stay as it was
        vectors.sum_duplicates()
    if not np.isfinite(vectors.data).all():
        position = np.flatnonzero(~np.isfinite(vectors.data))[0]
        row = np.searchsorted(vectors.indptr, position, side="right")
        raise DataError(f"vector {row} holds NaN, infinity or a value too large for float32")
    if max(vectors.nnz, *vectors.shape) < 2**31:
        vectors.indices = vectors.indices.astype(np.int32, copy=False)
        vectors.indptr = vectors.indptr.astype(np.int32, copy=False)
    return vectors


def _stack_rows(rows: list[tuple[Any, Any]]) -> sparse.csr_array:
    columns = np.concatenate([np.asarray(row[0], np.int64) for row in rows])
    values = np.concatenate([np.asarray(row[1], np.float64) for row in rows])
    starts = np.cumsum([0, *(len(row[0]) for row in rows)])
    return sparse.csr_array((values, columns, starts), (len(rows), columns.max(initial=0) + 1))


def _is_numeric_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf"


def _as_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise DataError(f"{name} must be a list, an array or a column, not {type(values).__name__}")
    if hasattr(values, "columns"):  # iterating over a data frame gives its column names
        raise DataError(f"{name} must be one column, not a whole table")
    return list(values)


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, numbers.Real) and value != value


def _as_texts(values: Any) -> list[str]:
    texts = _as_list(values, "texts")
    for row, text in enumerate(texts):
        if type(text) is str:
            continue
        if not (isinstance(text, str) or _is_missing(text)):
            raise DataError(f"text {row + 1} is of type {type(text).__name__}, not a string")
        texts[row] = "" if _is_missing(text) else str(text)
    return texts


def _as_labels(value: Any) -> list[str]:
    if isinstance(value, str):
        return [str(value)] if value else []
    if isinstance(value, bytes | Mapping):
        raise DataError(f"a label must be a string or a number, not {value!r}")
    if isinstance(value, Iterable):
        names = [name for item in value for name in _as_labels(item)]
        if isinstance(value, set | frozenset):
            names.sort()
        return list(dict.fromkeys(names))
    if _is_missing(value):
        return []
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)  # pandas turns whole numbers into floats beside a missing one
    return [str(value)]
