"""Documents and their labels."""

from __future__ import annotations

import copy
import functools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.label_forms import (
    as_labels,
    indicator_labels,
    is_blank,
    is_missing,
    respellings,
)
from textmargin.data.labels import (
    STATUS_OF,
    BlankLabels,
    Labels,
    Status,
    check_blank_labels,
    marks_of,
)
from textmargin.data.layout import Layout
from textmargin.data.vectors import as_vectors, stack_rows
from textmargin.errors import DataError

_ONE_BLANK = np.array([Status.BLANK], np.int8)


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
    """Whether somebody has judged it. None is a blank label, which `blank_labels` settles."""
    columns: Mapping[str, Any] | None = None
    """Its cells in the further columns that were asked for; textmargin fills this in."""
    unreadable: str | None = None
    """Why its file has no text, such as "is an image". Only `predict` keeps such a document."""
    thread: Sequence[str] = ()
    """For a mail, its own id and those of the mails it answers. Sharing one makes a family."""


class Corpus:
    """Texts, each with any number of labels. `texts` may instead be a matrix of ready vectors.

    `labels` has a label or a list of them for each text, or is a matrix of zeros and ones whose
    column numbers are the categories. None, NaN and "" mean not labelled yet, unless
    `blank_labels` is "none". Labels that differ only in case, spacing or Unicode form become one.
    `columns` has further values for each text, by name, for keywords such as `group_column`.
    """

    layout: Layout | None = None
    """The columns that it was read from, if it came from a table."""
    is_dense = False
    """Whether the vectors came as a dense matrix, whose width is part of its meaning."""
    name: str | None = None
    """The paths that it was read from."""
    reviewed = False
    """Whether some labels came from a sheet that showed a model's suggestions."""
    predicted = False
    """Whether some labels are the answers that `predict` wrote, in a column that nobody named."""
    fields: list[Mapping[str, Any] | None] | None = None
    """Each document's record as the user wrote it, if those were kept."""
    detected: Mapping[str, Any] | None = None
    """What was detected in its first file."""
    spelt_as: Collection[str] = ()
    """The names that its labels were last matched to; see `respelt`."""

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
        if type(texts) is not list and (sparse.issparse(texts) or _is_numeric_matrix(texts)):
            self.vectors = as_vectors(texts)
            self.is_dense = not sparse.issparse(texts)
            self.texts: list[str] = [""] * self.vectors.shape[0]
        else:
            self.texts = _as_texts(texts)
        size = len(self.texts)
        self._given_size = size
        if ids is not None:
            self.ids = list(map(str, _as_list(ids, "ids")))
        check_blank_labels(blank_labels)
        self.blank_labels = blank_labels
        """What the user said that a blank means, if anything."""
        self._status = _ONE_BLANK.repeat(size)
        # For the rows that were respelt: their labels as written, and as they then became.
        self._written: dict[int, tuple[list[str], list[str]]] = {}
        self.columns: dict[str, list[Any]] = {}
        if labels is not None:
            self._status[:] = Status.JUDGED
            self.labels = labels
        if columns is not None:
            if not isinstance(columns, Mapping):
                raise DataError("columns must be a dictionary with a list of values for each name")
            self.columns = {str(name): _as_list(x, name) for name, x in columns.items()}
        if labels is not None or ids is not None or columns is not None:
            self._check_lengths()

    @functools.cached_property
    def ids(self) -> list[str]:
        """A name for each document; by default its number, from 1."""
        return list(map(str, range(1, self._given_size + 1)))

    @functools.cached_property
    def threads(self) -> dict[int, Sequence[str]]:
        """For the rows that are mails, their `Document.thread`."""
        return {}

    @functools.cached_property
    def _labels(self) -> list[list[str]]:
        """Made when first read, since so many lists take longer than predicting does."""
        return [[] for _ in range(self._given_size)]

    def _check_lengths(self) -> None:
        size = len(self.texts)
        lengths = {"labels": len(self._labels), "ids": len(self.ids)}
        lengths |= {f"values in {name!r}": len(cells) for name, cells in self.columns.items()}
        for name, length in lengths.items():
            if length != size:
                raise DataError(f"there are {size} documents but {length} {name}")

    @classmethod
    def from_documents(
        cls,
        documents: Iterable[Document],
        blank_labels: BlankLabels | None = None,
        keep_fields: bool = False,
    ) -> Corpus:
        """Gather what a reader yields."""
        corpus = cls([], blank_labels=blank_labels)
        vectors = []
        status = []
        corpus.fields = [] if keep_fields else None
        for document in documents:
            if corpus.fields is not None:
                corpus.fields.append(document.fields)
            if document.thread:
                corpus.threads[len(corpus.texts)] = document.thread
            corpus.texts.append(document.text)
            corpus._labels.append(labels_of(document))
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
        corpus._status = np.array(status, np.int8)
        corpus._merge_spellings()
        return corpus

    @property
    def labels(self) -> list[list[str]]:
        """Each document's labels. When you assign them, an unlabelled row needs one to count."""
        return self._labels

    @labels.setter
    def labels(self, labels: Any) -> None:
        values: Any = labels if sparse.issparse(labels) else _as_list(labels, "labels")
        if (marked := indicator_labels(values)) is not None:
            self._labels = marked
            self._status = np.zeros(len(marked), np.int8)
        else:
            are_lists = set(map(type, values)) == {list}  # which are never blank
            blank = np.fromiter(
                repeat(False) if are_lists else map(is_blank, values), bool, len(values)
            )
            was = self.status if len(blank) == len(self._labels) else self._own_status(len(blank))
            self._labels = [as_labels(value) for value in values]
            self._status = np.where(blank, np.maximum(was, Status.BLANK), was).astype(np.int8)
        self._written = {}
        self._merge_spellings()

    def _merge_spellings(self) -> None:
        written = self._as_written()
        changes = respellings(Counter(chain.from_iterable(written)), self.spelt_as)
        self._labels = list(written)
        self._written = {}
        for row, own in enumerate(written if changes else ()):
            if not changes.keys().isdisjoint(own):
                self._labels[row] = list(dict.fromkeys(changes.get(name, name) for name in own))
                self._written[row] = own, list(self._labels[row])

    def _as_written(self) -> list[list[str]]:
        labels = list(self._labels)
        for row, (written, respelt) in self._written.items():
            if labels[row : row + 1] == [respelt]:  # the user has not changed them since
                labels[row] = written
        return labels

    def respelt(self, names: Collection[str]) -> Corpus:
        """A copy whose labels are spelt as these categories are. They keep two spellings apart."""
        corpus = copy.copy(self)
        corpus.spelt_as = names
        corpus._merge_spellings()
        return corpus

    def _with_classes(self, labels: list[list[str]], names: Collection[str]) -> Corpus:
        """A copy in which every document is judged. `labels` has only `names`, and is kept."""
        corpus = copy.copy(self)
        corpus._labels = labels
        corpus._written = {}
        corpus.spelt_as = names
        corpus._status = np.full(len(labels), Status.JUDGED, np.int8)
        return corpus

    def with_labels_of(self, other: Corpus) -> Corpus:
        """A copy with the labels of as many other documents."""
        corpus = copy.copy(self)
        corpus._labels = other._labels
        corpus._status = other._status
        corpus._written = other._written
        return corpus

    def _own_status(self, size: int) -> np.ndarray:
        if size == len(self._status):
            return self._status
        # The user has added or removed rows, so which of them were not judged is not known.
        return np.full(size, self._status.max(initial=Status.JUDGED))

    @property
    def status(self) -> np.ndarray:
        """For each document without a label: 0 if it was judged, 1 if blank, 2 if not judged."""
        status = self._own_status(len(self._labels))
        if not status.any():
            return status.copy()
        return np.where(list(map(bool, self._labels)), Status.JUDGED, status).astype(np.int8)

    @property
    def labelled(self) -> np.ndarray:
        """For each document, False if nobody has judged it yet."""
        return np.asarray(self._settled_status() == Status.JUDGED)

    def _settled_status(self) -> np.ndarray:
        status = self.status
        if self.blank_labels is not None:
            meaning = Status.JUDGED if self.blank_labels == "none" else Status.UNJUDGED
            status[status == Status.BLANK] = meaning
        return status

    def judgements(self) -> Labels:
        """Its labels as they were written, in the form that training and measuring use."""
        written = self._as_written()
        names = sorted(set(chain.from_iterable(written)))
        return Labels.of(names, marks_of(written, names), self._settled_status())

    @property
    def categories(self) -> list[str]:
        """Every label in use, sorted."""
        return sorted(set(chain.from_iterable(self.labels)))

    def subset(self, rows: Iterable[int]) -> Corpus:
        """The documents at these positions."""
        rows = list(rows)
        part = copy.copy(self)
        places = np.array(rows, dtype=int)
        part.vectors = None if self.vectors is None else self.vectors[places]
        part.texts = [self.texts[row] for row in rows]
        part.ids = [self.ids[row] for row in rows]
        part.columns = {name: [x[row] for row in rows] for name, x in self.columns.items()}
        part.fields = self.fields and [self.fields[row] for row in rows]
        mails = enumerate(rows if self.threads else ())
        part.threads = {new: self.threads[row] for new, row in mails if row in self.threads}
        part._labels = [self._labels[row] for row in rows]
        part._status = self._own_status(len(self._labels))[places]
        respelt = enumerate(rows if self._written else ())
        part._written = {new: self._written[row] for new, row in respelt if row in self._written}
        return part

    def forget_labels(self, rows: np.ndarray) -> None:
        """Make the documents where `rows` is true ones that nobody has judged."""
        self._status = np.where(rows, Status.UNJUDGED, self.status).astype(np.int8)
        self._labels = [[] if gone else own for gone, own in zip(rows, self._labels, strict=True)]

    def column(self, name: str) -> list[Any]:
        """The cells of one of its `columns`."""
        if name not in self.columns:
            raise missing_column(name)
        return self.columns[name]

    def documents(self) -> Iterator[Document]:
        """Each document, as a reader would yield it."""
        vectors = self.vectors
        labelled = self.labelled.tolist()
        for row, text in enumerate(self.texts):
            vector = None
            if vectors is not None:
                span = slice(*vectors.indptr[row : row + 2])
                vector = vectors.indices[span], vectors.data[span]
            cells = {name: x[row] for name, x in self.columns.items()}
            fields = self.fields[row] if self.fields else None
            yield Document(
                self.ids[row],
                text,
                self.labels[row],
                vector,
                fields,
                labelled[row],
                cells,
                thread=self.threads.get(row, ()),
            )

    def only_labelled(self) -> Corpus:
        """The documents that somebody has judged."""
        labelled = self.labelled
        return self if labelled.all() else self.subset(np.flatnonzero(labelled))

    def targets(self, categories: Sequence[str]) -> sparse.csc_array:
        """A boolean matrix, documents by `categories`. Other labels are left out."""
        return marks_of(self.respelt(categories).labels, categories)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents, {len(self.categories):,} categories>"


def missing_column(name: str) -> DataError:
    return DataError(
        f"the corpus has no column {name!r}",
        cure=f"give it one with textmargin.read(path, columns=[{name!r}]) or "
        "Corpus(..., columns={...})",
    )


def labels_of(document: Document) -> list[str]:
    """A plugin's reader may give one string, or numbers."""
    labels = document.labels
    if type(labels) in (list, tuple) and not labels:
        return []
    if type(labels) in (list, tuple) and len(labels) == 1 and type(labels[0]) is str and labels[0]:
        return list(labels)  # the usual case, for which the general way would double reading time
    return as_labels(labels)


def as_corpus(documents: Any) -> Corpus:
    """A corpus from itself, one text, many texts or a matrix."""
    if isinstance(documents, Corpus):
        return documents
    return Corpus([documents] if isinstance(documents, str) else documents)


def _is_numeric_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf"


def _as_list(values: Any, name: str) -> list[Any]:
    if type(values) is list:  # the checks below would be a twentieth of predicting one text
        return values.copy()
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise DataError(f"{name} must be a list, an array or a column, not {type(values).__name__}")
    if hasattr(values, "columns"):  # iterating over a data frame gives its column names
        raise DataError(f"{name} must be one column, not a whole table")
    return list(values)


def _as_texts(values: Any) -> list[str]:
    texts = _as_list(values, "texts")
    for row, text in enumerate(texts):
        if type(text) is str:
            continue
        if not (isinstance(text, str) or is_missing(text)):
            raise DataError(f"text {row + 1} is of type {type(text).__name__}, not a string")
        texts[row] = "" if is_missing(text) else str(text)
    return texts
