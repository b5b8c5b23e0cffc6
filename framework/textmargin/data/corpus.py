"""Documents and their labels."""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.access import OPEN, Access
from textmargin.data.document import Document
from textmargin.data.judgement import Judgement
from textmargin.data.judgements import Gatherer, Judgements, renumbered
from textmargin.data.label_forms import is_missing
from textmargin.data.labels import BlankLabels, Labels, Status, check_blank_labels
from textmargin.data.layout import Layout
from textmargin.data.vectors import as_vectors, stack_rows
from textmargin.errors import DataError


@attrs.frozen(eq=False)
class Target:
    """One of several things that documents are labelled with."""

    judgements: Judgements
    layout: Layout | None
    """The columns that the texts and these labels were read from."""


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
    access: Access = OPEN
    """Who may read those. What is written from it is no more readable."""
    reviewed = False
    """Whether some labels came from a sheet that showed a model's suggestions."""
    picked = False
    """Whether the rows of such a sheet were picked, and not drawn at random."""
    category_notes: Sequence[Any] = ()
    """What such a sheet says of its categories' parents and earlier names."""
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
        self.columns: dict[str, list[Any]] = {}
        if labels is not None:
            self._judgements = Judgements.of_classes([], ())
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
    def _judgements(self) -> Judgements:
        """Made when first read, since so many lists take longer than predicting does."""
        return Judgements.none(self._given_size)

    @functools.cached_property
    def further_targets(self) -> Mapping[str, Target]:
        """Those that were read beside the one whose labels it shows; see `for_target`."""
        return {}

    def _check_lengths(self) -> None:
        size = len(self.texts)
        lengths = {"labels": len(self.labels), "ids": len(self.ids)}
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
        own = Gatherer()
        further: dict[str, Gatherer] = collections.defaultdict(Gatherer)
        corpus.fields = [] if keep_fields else None
        for document in documents:
            if corpus.fields is not None:
                corpus.fields.append(document.fields)
            if document.thread:
                corpus.threads[len(corpus.texts)] = document.thread
            corpus.texts.append(document.text)
            corpus.ids.append(str(document.id))
            own.add(document, document.history)
            if document.targets:
                for name, judgements in document.targets.items():
                    further[name].add(Judgement.resolve(judgements), judgements)
            if document.vector is not None:
                vectors.append(document.vector)
            if document.columns:
                for name, cell in document.columns.items():
                    corpus.columns.setdefault(name, []).append(cell)
        if vectors and len(vectors) != len(corpus):
            raise DataError("some documents are vectors and some are text; use one kind")
        corpus.vectors = as_vectors(stack_rows(vectors)) if vectors else None
        corpus.texts = _as_texts(corpus.texts)
        corpus._judgements = own.judgements()
        gathered = {name: gatherer.judgements() for name, gatherer in further.items()}
        corpus.further_targets = {
            name: Target(judgements, None)
            for name, judgements in gathered.items()
            if len(judgements) == len(corpus)
        }
        return corpus

    @property
    def judgements(self) -> Judgements:
        """Who said what of each document. Its `labels` are what those come to."""
        return self._judgements

    def with_judgements(self, judgements: Judgements) -> Corpus:
        """A copy that has these in place of its own."""
        corpus = copy.copy(self)
        corpus._judgements = judgements
        return corpus

    def for_target(self, name: str) -> Corpus:
        """A copy with the labels of one of its `further_targets`."""
        target = self.further_targets[name]
        corpus = self.with_judgements(target.judgements)
        corpus.layout = target.layout
        corpus.further_targets = {}
        return corpus

    @property
    def labels(self) -> list[list[str]]:
        """Each document's labels. When you assign them, an unlabelled row needs one to count."""
        return self._judgements.lists

    @labels.setter
    def labels(self, labels: Any) -> None:
        values: Any = labels if sparse.issparse(labels) else _as_list(labels, "labels")
        self._judgements = self._judgements.replaced(values)

    def respelt(self, names: Collection[str]) -> Corpus:
        """A copy whose labels are spelt as these categories are. They keep two spellings apart."""
        return self.with_judgements(self._judgements.respelt(names))

    @property
    def status(self) -> np.ndarray:
        """For each document without a label: 0 if it was judged, 1 if blank, 2 if not judged."""
        return self._judgements.status

    @property
    def labelled(self) -> np.ndarray:
        """For each document, False if nobody has judged it yet."""
        return np.asarray(self._judgements.settled_status(self.blank_labels) == Status.JUDGED)

    def resolve(self) -> Labels:
        """For each document and category: yes, no, or not judged."""
        return self._judgements.resolve(self.blank_labels)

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
        part.threads = renumbered(self.threads, rows)
        part._judgements = self._judgements.subset(rows)
        part.further_targets = {
            name: Target(target.judgements.subset(rows), target.layout)
            for name, target in self.further_targets.items()
        }
        return part

    def forget_labels(self, rows: np.ndarray) -> None:
        """Make the documents where `rows` is true ones that nobody has judged."""
        self._judgements = self._judgements.withdrawn(rows)

    def column(self, name: str) -> list[Any]:
        """The cells of one of its `columns`."""
        if name not in self.columns:
            raise missing_column(name)
        return self.columns[name]

    def documents(self) -> Iterator[Document]:
        """Each document, as a reader would yield it."""
        vectors = self.vectors
        labelled = self.labelled.tolist()
        judgements = self._judgements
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
                ruled_out=None if self.blank_labels == "none" else judgements.ruled_out(row),
                annotator=judgements.annotator(row),
                history=judgements.history(row),
            )

    def only_labelled(self) -> Corpus:
        """The documents that somebody has judged."""
        labelled = self.labelled
        return self if labelled.all() else self.subset(np.flatnonzero(labelled))

    def targets(self, categories: Sequence[str]) -> sparse.csc_array:
        """A boolean matrix, documents by `categories`. Other labels are left out."""
        return self._judgements.marks(categories)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Releases up to 0.3 pickled the labels as plain lists."""
        vars(self).update(state)
        if "_status" in state:
            lists = state.get("labels") or state.get("_labels") or [[] for _ in self.texts]
            self._given_size = len(self.texts)
            self._judgements = Judgements(lists, vars(self).pop("_status"))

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
