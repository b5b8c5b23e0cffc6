"""Reading the documents to monitor, once, into a random sample of bounded size."""

from __future__ import annotations

import heapq
import random
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.cells import cell_text
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.document import Document
from textmargin.data.labels import Status
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, listed, setting
from textmargin.io.paths import Data, are_texts
from textmargin.io.reading import Reading
from textmargin.io.targets import read_again, warn_of_unused
from textmargin.model.model import Model
from textmargin.runtime.context import progress

_MOST_DOCUMENTS = 50_000
_MOST_CHARACTERS = 50_000_000
_REPORTED = 1000


class UnusableLabels(Exception):
    """Why some labels would not measure the model's accuracy. Monitoring goes on without them."""


@attrs.frozen(eq=False)
class Traffic:
    corpus: Corpus
    """The sample, and any other labelled documents, in their own order."""
    sampled: np.ndarray
    """The rows of the sample."""
    total: int
    settings: Mapping[str, Any]
    """The user's keywords of `read`."""

    def labels_for(self, model: Model) -> tuple[np.ndarray, sparse.csr_array]:
        """The rows that have one target's labels, and those labels; unknown ones come last."""
        schema = model.schema
        target = model.target
        settings = self.settings
        column = target if target in self.corpus.columns else None
        corpus = read_again(self.corpus, column, settings, None, model.registry)
        corpus = corpus.respelt(schema.names)
        if corpus.judgements.has_drafts:
            corpus.forget_labels(corpus.judgements.is_draft)
            if not any(corpus.labels):
                raise UnusableLabels(
                    "they are a draft, such as the answers that predict wrote; name your own with "
                    + setting("label_column")
                )
        rows = np.flatnonzero(list(map(bool, corpus.labels)))
        if len(rows):
            self._check_labels(corpus, model)
            labels = corpus.resolve().settled(schema.single)
            rows = np.flatnonzero(labels.judged) if schema.may_be_empty else rows
            rows = rows[~labels.partly_judged[rows]]
        names = list(dict.fromkeys([*schema.names, *corpus.categories]))
        return rows, schema.as_truth(corpus.subset(rows.tolist()).targets(names), names)

    def _check_labels(self, corpus: Corpus, model: Model) -> None:
        if set(corpus.categories).isdisjoint(model.categories):
            raise UnusableLabels(f"the model knows none of them: {listed(corpus.categories)}")
        meant_none = model.layout is not None and model.layout.blank_labels == "none"
        if meant_none and corpus.blank_labels is None and (corpus.status == Status.BLANK).any():
            raise UnusableLabels(
                "a blank meant no category in training, but here it may mean not labelled yet; "
                f"say which with {setting('blank_labels')}"
            )


class _Reservoir:
    """The documents with the lowest keys, as many as fit."""

    def __init__(self) -> None:
        self.kept: list[tuple[float, int, Document]] = []
        self._characters = 0
        self._limit = 1.0

    def offer(self, key: float, position: int, document: Document) -> None:
        if key >= self._limit:
            return
        heapq.heappush(self.kept, (-key, position, document))
        self._characters += _length(document)
        while len(self.kept) > (1 if self._characters > _MOST_CHARACTERS else _MOST_DOCUMENTS):
            highest, _, dropped = heapq.heappop(self.kept)
            self._characters = self._characters - _length(dropped)
            self._limit = -highest


def read_traffic(
    model: Model,
    data: Corpus | Data,
    time_column: str | None,
    settings: Mapping[str, Any],
    keep_fields: bool,
    jobs: int | None,
) -> Traffic:
    targets = list(model.targets)
    if targets and (settings.keys() & {"label_column", "level_columns"}):
        raise ConfigError(
            f"{setting('label_column')} does not say which of the model's targets it holds",
            cure=f"name that one with {setting('targets')}",
        )
    if isinstance(data, Corpus) or are_texts(data):
        warn_of_unused(settings, None)
        whole = as_corpus(data)
        documents, sampled, total = _sample(whole.documents(), targets)
        corpus = whole.subset(documents)
    else:
        reading = _reading(model, data, time_column, settings, keep_fields, jobs)
        documents, sampled, total = _sample(reading.documents(), targets)
        corpus = reading.corpus_of(documents.values())
    if not total:
        raise DataError("there are no documents to monitor")
    return Traffic(corpus, sampled, total, settings)


def _reading(
    model: Model,
    data: Data,
    time_column: str | None,
    settings: Mapping[str, Any],
    keep_fields: bool,
    jobs: int | None,
) -> Reading:
    layout = model.layout or Layout()
    # With no name to look for, a reader would take any likely column, even one of predictions.
    names = layout.label_columns or (model.target or "label",)
    return Reading(
        data,
        labelled=False if model.targets else None,
        may_lack_labels=not (settings.keys() & {"label_column", "level_columns"}),
        remembered=attrs.evolve(layout, label_columns=names, blank_labels=None),
        columns=time_column,
        wanted=model.columns,
        optional=list(
            filter(None, [*model.targets, model.config.time_column, model.config.group_column])
        ),
        registry=model.registry,
        keep_fields=keep_fields,
        jobs=jobs,
        **settings,
    )


def _sample(
    documents: Iterable[Document], targets: list[str]
) -> tuple[dict[int, Document], np.ndarray, int]:
    """The kept documents by position, the places among them of the sample, and the total."""
    every = _Reservoir()
    labelled = _Reservoir()
    keys = random.Random(0)
    total = 0
    with progress("reading") as advance:
        for position, document in enumerate(documents):
            key = keys.random()
            cells = document.columns or {}
            total = position + 1
            every.offer(key, position, document)
            is_judged = document.labels or (document.labelled and not targets)
            if is_judged or any(cell_text(cells.get(target)) for target in targets):
                labelled.offer(key, position, document)
            if total % _REPORTED == 0:
                advance(_REPORTED)
    kept = {position: document for _, position, document in (*every.kept, *labelled.kept)}
    sampled = np.isin(sorted(kept), [position for _, position, _ in every.kept])
    return dict(sorted(kept.items())), np.flatnonzero(sampled), total


def _length(document: Document) -> int:
    return len(document.text if document.vector is None else document.vector[0])
