"""A model's answers for a stream of documents, as plain values."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NotRequired, TypedDict

import attrs
import numpy as np

from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.predictions import Predictions
from textmargin.data.shortlist import Shortlist
from textmargin.errors import ConfigError, warn
from textmargin.io.batching import batches
from textmargin.io.writing import labels_cell
from textmargin.model.model import Model, check_model
from textmargin.runtime.machine import resolve_jobs

# Helpers take a second to start, and more of them would only wait for the reader.
_WORTH_SHARING = 5000
_MAX_HELPERS = 3
_SMALLER = 5
_ROUNDED = 64

Render = Callable[[Iterable[tuple[Document, Any]]], Iterable[Any]]
_Answered = tuple[Document, "Answer", Sequence[float]]


class Ranked(TypedDict):
    """One of the likeliest categories."""

    label: str
    probability: float


class Answer(TypedDict):
    """A line of `textmargin predict --json`."""

    id: str
    labels: list[str]
    scores: dict[str, float]
    path: NotRequired[list[str]]
    """In a hierarchy, the names from the root down to the first label."""
    paths: NotRequired[list[list[str]]]
    """Those of every label, where a document may have several."""
    top: NotRequired[list[Ranked]]
    confidence: NotRequired[float]
    in_scope: NotRequired[float]
    abstained: NotRequired[bool]
    no_known_terms: NotRequired[bool]
    unreadable: NotRequired[str]
    targets: NotRequired[dict[str, Answer]]
    """Each target's answer, if there are several. The other keys then repeat the first."""


@attrs.frozen
class Asking:
    """What the user wants in each answer."""

    top: int | None = None
    min_confidence: float | None = None
    in_scope: bool = True


def answers(
    model: Model,
    documents: Any,
    *,
    top: int | None = None,
    min_confidence: float | None = None,
    jobs: int | None = None,
) -> list[Answer]:
    """The lines of `textmargin predict --json`, as plain values, for whatever `classify` takes.

    `top` and `min_confidence` are that command's `--top` and `--min-confidence`.
    """
    check_model(model)
    if top is not None and top < 1:
        raise ConfigError(f"top must be at least 1, not {top}")
    asking = Asking(top, min_confidence)
    return [
        answer
        for batch in model.batches(documents, jobs)
        for answer in _answers_of(model, batch, asking, in_full=True)
    ]


def _answers_of(
    model: Model, batch: Predictions, asking: Asking, in_full: bool
) -> Iterator[Answer]:
    """`in_full` adds the score of every category."""
    if targets := model.targets:
        each = [_answers_of(own, batch.targets[x], asking, in_full) for x, own in targets.items()]
        for found in zip(*each, strict=True):
            first = found[0].copy()
            first["targets"] = dict(zip(targets, found, strict=True))
            yield first
        return
    names = model.categories
    batch = batch.with_min_confidence(asking.min_confidence)
    # Whole columns at a time, since taking single values from arrays is slow.
    columns: dict[str, Any] = {
        "id": batch.ids,
        "labels": batch.labels,
        "scores": ({} for _ in range(len(batch))),
    }
    scores = batch.shortlist
    if in_full:  # made as they are needed, since a whole batch of these is large
        columns["scores"] = _named_scores(scores, names)
    if model.schema.tree is not None:
        path_of = {name: model.path(name) for name in set(itertools.chain(*batch.labels))}
        paths = [[path_of[name] for name in labels] for labels in batch.labels]
        columns["path"] = [own[0] if own else [] for own in paths]
        if not model.single_label:
            columns["paths"] = paths
    if asking.top:
        best = (np.argsort(-row, kind="stable")[: asking.top] for row in scores.scores)
        columns["top"] = (
            [
                {"label": names[n], "probability": x}
                for n, x in zip(own[order].tolist(), _rounded(chances[order]), strict=True)
                if n >= 0
            ]
            for order, own, chances in zip(
                best, scores.columns, batch.listed_probabilities, strict=True
            )
        )
    if model.calibrated or asking.min_confidence is not None:
        columns["confidence"] = _rounded(batch.confidence)
    if asking.in_scope:
        columns["in_scope"] = _rounded(batch.in_scope)
    if batch.may_abstain:
        columns["abstained"] = batch.abstained.tolist()
    for *cells, known in zip(*columns.values(), batch.known.tolist(), strict=True):
        answer: Any = dict(zip(columns, cells, strict=True))
        yield answer if known else answer | {"no_known_terms": True}


def _named_scores(scores: Shortlist, names: Sequence[str]) -> Iterator[dict[str, float]]:
    if scores.is_whole:
        parts = (scores.scores[at : at + _ROUNDED] for at in range(0, len(scores), _ROUNDED))
        blank = dict.fromkeys(names, 0.0)  # a copy is filled sooner than a new one grows
        for row in itertools.chain.from_iterable(map(_rounded, parts)):
            (named := blank.copy()).update(zip(names, row, strict=True))
            yield named
        return
    for own, listed in zip(scores.columns, scores.scores, strict=True):
        yield {names[n]: x for n, x in zip(own.tolist(), _rounded(listed), strict=True) if n >= 0}


def _rounded(values: np.ndarray) -> list[Any]:
    return values.astype(np.float64).round(6).tolist()


def _cells(answer: Answer, score: float) -> dict[str, Any]:
    cells: dict[str, Any] = {"predicted": labels_cell(answer["labels"]), "score": round(score, 4)}
    if "confidence" in answer:
        cells["confidence"] = round(answer["confidence"], 4)
    if "in_scope" in answer:
        cells["in_scope"] = round(answer["in_scope"], 4)
    for rank, entry in enumerate(answer.get("top", ()), 1):
        cells[f"top_{rank}"] = entry["label"]
        cells[f"top_{rank}_probability"] = round(entry["probability"], 4)
    flags = [flag for flag in ("abstained", "no_known_terms") if answer.get(flag)]
    return cells | {"note": "; ".join(flags).replace("_", " ")}


def _best_scores(batch: Predictions) -> Iterator[Sequence[float]]:
    """For each document, that of each target."""
    parts = list(batch.targets.values()) or [batch]
    return zip(*(part.shortlist.scores.max(axis=1).tolist() for part in parts), strict=True)


def _json_pairs(rows: Iterable[_Answered]) -> Iterator[tuple[Document, Answer]]:
    for document, answer, _ in rows:
        if reason := document.unreadable:
            answer = Answer(id=answer["id"], labels=[], scores={}, unreadable=f"the file {reason}")
        yield document, answer


def _cell_pairs(rows: Iterable[_Answered]) -> Iterator[tuple[Document, dict[str, Any]]]:
    for document, answer, scores in rows:
        cells = {} if "targets" in answer else _cells(answer, scores[0])
        for (target, own), score in zip(answer.get("targets", {}).items(), scores, strict=False):
            cells |= {f"{target}_{x}": cell for x, cell in _cells(own, score).items()}
        if document.unreadable:
            reason = f"the file {document.unreadable}"
            cells = {name: reason if name.endswith("note") else None for name in cells}
        yield document, cells


class _Batch(list[Document]):
    def __reduce__(self) -> tuple[Any, ...]:
        """As tuples, which pickle several times as fast."""
        return _documents, (list(map(operator.attrgetter(*attrs.fields_dict(Document)), self)),)


def _documents(rows: list[tuple[Any, ...]]) -> list[Document]:
    return list(itertools.starmap(Document, rows))


@attrs.frozen
class _Work:
    model: Model
    asking: Asking
    in_full: bool
    render: Render
    jobs: int | None

    def lazily(self, batch: list[Document]) -> tuple[Iterable[Any], int, int]:
        """What `render` gives, how many documents there are, and how many have no known term."""
        predictions = self.model.classify(Corpus.from_documents(batch), self.jobs)
        unknown = int(np.count_nonzero(~predictions.known & [not x.unreadable for x in batch]))
        lines = _answers_of(self.model, predictions, self.asking, self.in_full)
        rows = zip(batch, lines, _best_scores(predictions), strict=True)
        pairs = _json_pairs(rows) if self.in_full else _cell_pairs(rows)
        return self.render(pairs), len(batch), unknown

    def warm_up(self) -> None:
        self.model.warm_up()
        self([Document("1", "a text")])

    def __call__(self, batch: list[Document]) -> tuple[Iterable[Any], int, int]:
        rendered, size, unknown = self.lazily(batch)
        return list(rendered), size, unknown


class AnswerStream:
    """What the model says of each document. None among the documents ends a batch.

    `render` gets a batch's documents with their answers, perhaps in another process, and gives
    what the stream then yields.
    """

    def __init__(
        self, model: Model, documents: Iterable[Document | None], asking: Asking, jobs: int | None
    ) -> None:
        self.count = 0
        self.between_batches: Callable[[], object] = lambda: None
        """Called before any wait for input; the place to flush the output."""
        self.may_share = False
        """Whether other processes may help, which holds some answers back for a moment."""
        self._model = model
        self._documents = documents
        self._asking = asking
        self._jobs = jobs

    def as_json(self, render: Render) -> Iterator[Any]:
        """With the score of every category."""
        return self._rendered(_Work(self._model, self._asking, True, render, self._jobs))

    def as_cells(self, render: Render) -> Iterator[Any]:
        """With the same few columns for every document."""
        return self._rendered(_Work(self._model, self._asking, False, render, self._jobs))

    def _rendered(self, work: _Work) -> Iterator[Any]:
        unknown = 0
        for rendered, size, own_unknown in self._results(work):
            self.count = self.count + size
            unknown = unknown + own_unknown
            yield from rendered
            self.between_batches()
        if unknown:
            warn(
                f"{unknown:,} of {self.count:,} documents have no term that the model knows, "
                "so their labels are guesses, with a confidence of 0"
            )

    def _results(self, work: _Work) -> Iterator[tuple[Iterable[Any], int, int]]:
        # Other models spend their time in compiled code, on threads, and are large to copy.
        is_light = self._model.has_text_pass
        size = self._model.batch_size // _SMALLER + 1 if is_light else self._model.batch_size
        helpers = min(resolve_jobs(self._jobs) - 1, _MAX_HELPERS)
        for batch in (rest := batches(self._documents, size)):
            yield work.lazily(batch)
            if self.may_share and is_light and helpers and self.count >= _WORTH_SHARING:
                from textmargin.runtime.processes import shared_map

                yield from shared_map(attrs.evolve(work, jobs=1), map(_Batch, rest), helpers)
