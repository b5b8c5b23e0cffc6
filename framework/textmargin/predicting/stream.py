"""A model's answers for a stream of documents, a batch at a time."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs

from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.predictions import Predictions
from textmargin.errors import warn
from textmargin.io.batching import batches
from textmargin.model.model import Model
from textmargin.predicting.answers import Answer, AnswerOptions
from textmargin.predicting.rows import Cells, json_rows, table_rows
from textmargin.runtime.machine import resolve_jobs

# Helpers take a second to start, so a short stream would be over before they were ready.
_DOCUMENTS_BEFORE_SHARING = 5000
# More would only wait for the reader.
_MAX_HELPERS = 3
# Many shared batches are in memory at once, so each is this many times smaller than usual.
_SHARED_BATCH_DIVISOR = 5

Render = Callable[[Iterable[tuple[Document, Any]]], Iterable[Any]]
"""Turns a batch's documents, each with its row, into output. It may run in another process."""

Amend = Callable[[Corpus, list[Answer]], list[Answer]]
"""Gives a batch's answers, once a teacher has been asked about some of its documents."""

_MakeRows = Callable[[list[Document], Predictions, AnswerOptions], Iterable[tuple[Document, Any]]]


class AnswerStream:
    """What the model says of each document. None among the documents ends a batch."""

    def __init__(
        self,
        model: Model,
        documents: Iterable[Document | None],
        options: AnswerOptions,
        jobs: int | None,
        amend: Amend | None = None,
    ) -> None:
        self.count = 0
        """How many documents have been classified so far."""
        self.between_batches: Callable[[], object] = lambda: None
        """Called before any wait for input; the place to flush the output."""
        self.may_share = False
        """Whether other processes may help, which holds some answers back for a moment."""
        self._model = model
        self._documents = documents
        self._options = attrs.evolve(options, version=options.version or model.version)
        self._amend = amend
        self._jobs = jobs

    def as_json(self, render: Render) -> Iterator[Any]:
        """What `render` makes of rows that have the score of every category."""
        return self._output(json_rows, render)

    def as_cells(self, render: Render) -> Iterator[Any]:
        """What `render` makes of rows that have the same few columns for every document."""
        return self._output(table_rows, render)

    def example_cells(self) -> Cells:
        """Those of an empty document, which show the columns even if there is no row."""
        blank = Document("", "", columns=dict.fromkeys(self._model.columns, ""))
        if self._model.reads_vectors:
            blank.vector = [], []
        job = _BatchJob(self._model, self._options, table_rows, list, 1, self._amend)
        ((_, cells),) = job.run_lazily([blank]).output
        return {name: "" if cell is None else cell for name, cell in cells.items()}

    def _output(self, make_rows: _MakeRows, render: Render) -> Iterator[Any]:
        job = _BatchJob(self._model, self._options, make_rows, render, self._jobs, self._amend)
        without_known_terms = 0
        for result in self._results(job):
            self.count += result.documents
            without_known_terms += result.without_known_terms
            yield from result.output
            self.between_batches()
        if without_known_terms and self._amend is None:  # a teacher reports on those itself
            warn(
                f"{without_known_terms:,} of {self.count:,} documents have no term that the model "
                "knows, so their labels are guesses, with a confidence of 0"
            )

    def _results(self, job: _BatchJob) -> Iterator[_BatchResult]:
        size = self._model.batch_size
        helpers = 0
        # Other models spend their time in compiled code, on threads, and are large to copy.
        if self._model.has_text_pass:
            size = size // _SHARED_BATCH_DIVISOR + 1
            if self.may_share and self._amend is None:
                helpers = min(resolve_jobs(self._jobs) - 1, _MAX_HELPERS)
        remaining = batches(self._documents, size)
        for batch in remaining:
            yield job.run_lazily(batch)
            if helpers and self.count >= _DOCUMENTS_BEFORE_SHARING:
                from textmargin.predicting.helpers import shared_map  # --text starts without it

                shared = attrs.evolve(job, jobs=1)
                tasks = map(_QuickToPickle, remaining)
                yield from shared_map(shared.run, tasks, helpers, shared.warm_up)


@attrs.frozen
class _BatchResult:
    output: Iterable[Any]
    documents: int
    without_known_terms: int


@attrs.frozen
class _BatchJob:
    """How to go from a batch of documents to output, here or in a helper."""

    model: Model
    options: AnswerOptions
    make_rows: _MakeRows
    render: Render
    jobs: int | None
    amend: Amend | None

    def run_lazily(self, batch: list[Document]) -> _BatchResult:
        """The output is made as it is read, since that of a whole batch can be large."""
        corpus = Corpus.from_documents(batch)
        predictions = self.model.classify(corpus, self.jobs)
        without_known_terms = sum(
            not known and not document.unreadable
            for document, known in zip(batch, predictions.known.tolist(), strict=True)
        )
        options = self.options
        if self.amend is not None:
            options = attrs.evolve(options, amend=functools.partial(self.amend, corpus))
        rows = self.make_rows(batch, predictions, options)
        return _BatchResult(self.render(rows), len(batch), without_known_terms)

    def run(self, batch: list[Document]) -> _BatchResult:
        result = self.run_lazily(batch)
        return attrs.evolve(result, output=list(result.output))

    def warm_up(self) -> None:
        self.model.warm_up()
        self.run([Document("1", "a text")])


class _QuickToPickle(list[Document]):
    """Documents that are pickled as tuples, which is several times as fast."""

    def __reduce__(self) -> tuple[Any, ...]:
        as_tuple = operator.attrgetter(*attrs.fields_dict(Document))
        return _from_tuples, (list(map(as_tuple, self)),)


def _from_tuples(tuples: list[tuple[Any, ...]]) -> list[Document]:
    return list(itertools.starmap(Document, tuples))
