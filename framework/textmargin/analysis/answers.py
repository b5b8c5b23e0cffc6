"""A model's answers for a stream of documents, as plain values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NotRequired, TypedDict

import attrs
import numpy as np

from textmargin.data.corpus import Corpus, Document
from textmargin.data.shortlist import Shortlist
from textmargin.errors import ConfigError, warn
from textmargin.io.batching import batches
from textmargin.io.writing import labels_cell
from textmargin.model.model import Model, check_model
from textmargin.model.predictions import Predictions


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
    """`in_full` adds the score of every category, and `in_scope`."""
    if targets := model.targets:
        each = [_answers_of(own, batch.targets[x], asking, in_full) for x, own in targets.items()]
        for found in zip(*each, strict=True):
            first = found[0].copy()
            first["targets"] = dict(zip(targets, found, strict=True))
            yield first
        return
    names, batch = model.categories, batch.with_min_confidence(asking.min_confidence)
    # Whole columns at a time, since taking single values from arrays is slow.
    columns: dict[str, Any] = {
        "id": batch.ids,
        "labels": batch.labels,
        "scores": ({} for _ in range(len(batch))),
    }
    scores = batch.shortlist
    if in_full:  # made as they are needed, since a whole batch of these is large
        columns["scores"] = _named_scores(scores, names)
    if model.pipeline.schema.tree is not None:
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
    if in_full:
        columns["in_scope"] = _rounded(batch.in_scope)
    if batch.may_abstain:
        columns["abstained"] = batch.abstained.tolist()
    for *cells, known in zip(*columns.values(), batch.known.tolist(), strict=True):
        answer: Any = dict(zip(columns, cells, strict=True))
        yield answer if known else answer | {"no_known_terms": True}


def _named_scores(scores: Shortlist, names: Sequence[str]) -> Iterator[dict[str, float]]:
    if scores.is_whole:
        return (dict(zip(names, _rounded(row), strict=True)) for row in scores.scores)
    return (
        {names[n]: x for n, x in zip(own.tolist(), _rounded(row), strict=True) if n >= 0}
        for own, row in zip(scores.columns, scores.scores, strict=True)
    )


def _rounded(values: np.ndarray) -> list[Any]:
    return values.astype(np.float64).round(6).tolist()


def _cells(answer: Answer, score: float) -> dict[str, Any]:
    cells: dict[str, Any] = {"predicted": labels_cell(answer["labels"]), "score": round(score, 4)}
    if "confidence" in answer:
        cells["confidence"] = round(answer["confidence"], 4)
    for rank, entry in enumerate(answer.get("top", ()), 1):
        cells[f"top_{rank}"] = entry["label"]
        cells[f"top_{rank}_probability"] = round(entry["probability"], 4)
    flags = [flag for flag in ("abstained", "no_known_terms") if answer.get(flag)]
    return cells | {"note": "; ".join(flags).replace("_", " ")}


def _best_scores(batch: Predictions) -> Iterator[Sequence[float]]:
    """For each document, that of each target."""
    parts = list(batch.targets.values()) or [batch]
    return zip(*(part.shortlist.scores.max(axis=1).tolist() for part in parts), strict=True)


class AnswerStream:
    """Each document with what the model says of it. None among the documents ends a batch."""

    def __init__(
        self, model: Model, documents: Iterable[Document | None], asking: Asking, jobs: int | None
    ) -> None:
        self.count = 0
        self.between_batches: Callable[[], object] = lambda: None
        """Called before any wait for input; the place to flush the output."""
        self._model, self._documents, self._asking, self._jobs = model, documents, asking, jobs

    def as_json(self) -> Iterator[tuple[Document, Answer]]:
        """With the score of every category, and `in_scope`."""
        for document, answer, _ in self._answers(in_full=True):
            if reason := document.unreadable:
                answer = Answer(
                    id=answer["id"], labels=[], scores={}, unreadable=f"the file {reason}"
                )
            yield document, answer

    def as_cells(self) -> Iterator[tuple[Document, dict[str, Any]]]:
        """With the same few columns for every document."""
        for document, answer, scores in self._answers(in_full=False):
            cells = {} if "targets" in answer else _cells(answer, scores[0])
            for (target, own), score in zip(
                answer.get("targets", {}).items(), scores, strict=False
            ):
                cells |= {f"{target}_{x}": cell for x, cell in _cells(own, score).items()}
            if document.unreadable:
                reason = f"the file {document.unreadable}"
                cells = {name: reason if name.endswith("note") else None for name in cells}
            yield document, cells

    def _answers(self, in_full: bool) -> Iterator[tuple[Document, Answer, Sequence[float]]]:
        unknown = 0
        for batch in batches(self._documents, self._model.batch_size):
            predictions = self._model.classify(Corpus.from_documents(batch), self._jobs)
            unknown += int(np.count_nonzero(~predictions.known & [not x.unreadable for x in batch]))
            lines = _answers_of(self._model, predictions, self._asking, in_full)
            for answered in zip(batch, lines, _best_scores(predictions), strict=True):
                self.count += 1
                yield answered
            self.between_batches()
        if unknown:
            warn(
                f"{unknown:,} of {self.count:,} documents have no term that the model knows, "
                "so their labels are guesses, with a confidence of 0"
            )
