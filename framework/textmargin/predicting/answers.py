"""A model's predictions as answers: one plain dictionary for each document."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NotRequired, TypedDict

import attrs
import numpy as np

from textmargin.data.labels import Schema
from textmargin.data.predictions import Predictions
from textmargin.data.shortlist import Shortlist
from textmargin.errors import ConfigError, PluginError
from textmargin.model.model import Model, check_model

_DECIMALS = 6
# Rounding one row at a time is slow, and a whole batch of Python's floats is large.
_ROWS_ROUNDED_AT_ONCE = 64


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
    answered_by: NotRequired[str | None]
    """With a teacher: "model" or "teacher", or None if neither gave an answer."""
    teacher_failed: NotRequired[str]
    """Why the teacher gave no answer for a text that was passed on to it."""
    model: NotRequired[str]
    """The model's version."""
    targets: NotRequired[dict[str, Answer]]
    """Each target's answer, if there are several. The other keys then repeat the first."""


@attrs.frozen
class AnswerOptions:
    """What the user wants in each answer."""

    top: int | None = None
    min_confidence: float | None = None
    in_scope: bool = True
    version: str | None = None
    amend: Callable[[list[Answer]], list[Answer]] | None = None
    """Gives one batch's answers, once a teacher has been asked about some."""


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
    try:
        version = model.version
    except (ConfigError, PluginError):  # it cannot be saved
        version = None
    options = AnswerOptions(top, min_confidence, version=version)
    return [
        answer
        for predictions in model.batches(documents, jobs)
        for answer in batch_answers(predictions, options, with_scores=True)
    ]


def batch_answers(
    predictions: Predictions, options: AnswerOptions, *, with_scores: bool
) -> Iterator[Answer]:
    """An answer for each document. Its `scores` are empty unless `with_scores` is true."""
    targets = predictions.targets
    if not targets:
        found = _target_answers(predictions, options, with_scores)
        yield from found if options.amend is None else options.amend(list(found))
        return
    of_targets = attrs.evolve(options, version=None)
    by_target = [_target_answers(own, of_targets, with_scores) for own in targets.values()]
    for parts in zip(*by_target, strict=True):
        answer = parts[0].copy()
        if options.version is not None:
            answer["model"] = options.version
        answer["targets"] = dict(zip(targets, parts, strict=True))
        yield answer


def _target_answers(
    predictions: Predictions, options: AnswerOptions, with_scores: bool
) -> Iterator[Answer]:
    predictions = predictions.with_min_confidence(options.min_confidence)
    schema = predictions.schema
    # A key's values for all documents at once, since taking single values from arrays is slow.
    columns: dict[str, Any] = {"id": predictions.ids, "labels": predictions.labels}
    if with_scores:
        columns["scores"] = _named_scores(predictions.shortlist, schema.names)
    else:
        columns["scores"] = ({} for _ in range(len(predictions)))
    if schema.tree is not None:
        columns |= path_columns(schema, predictions.labels)
    if options.top:
        columns["top"] = _likeliest(predictions, schema.names, options.top)
    if predictions.calibrated or options.min_confidence is not None:
        columns["confidence"] = _rounded(predictions.confidence)
    if options.in_scope:
        columns["in_scope"] = _rounded(predictions.in_scope)
    if predictions.may_abstain:
        columns["abstained"] = predictions.abstained.tolist()
    if options.version is not None:
        columns["model"] = [options.version] * len(predictions)
    rows = zip(*columns.values(), strict=True)
    for values, known in zip(rows, predictions.known.tolist(), strict=True):
        answer: Any = dict(zip(columns, values, strict=True))
        if not known:
            answer["no_known_terms"] = True
        yield answer


def path_columns(schema: Schema, labels: list[list[str]]) -> dict[str, Iterable[Any]]:
    path_of = {name: schema.path(schema.column(name)) for name in set(itertools.chain(*labels))}
    first_paths = [path_of[names[0]] if names else [] for names in labels]
    if schema.single:
        return {"path": first_paths}
    all_paths = [[path_of[name] for name in names] for names in labels]
    return {"path": first_paths, "paths": all_paths}


def _likeliest(predictions: Predictions, names: Sequence[str], top: int) -> Iterator[list[Ranked]]:
    shortlist = predictions.shortlist
    for scores, columns, probabilities in zip(
        shortlist.scores, shortlist.columns, predictions.listed_probabilities, strict=True
    ):
        best = np.argsort(-scores, kind="stable")[:top]
        ranked = zip(columns[best].tolist(), _rounded(probabilities[best]), strict=True)
        yield [
            {"label": names[column], "probability": probability}
            for column, probability in ranked
            if column >= 0  # a shortlist is padded with negative columns
        ]


def _named_scores(shortlist: Shortlist, names: Sequence[str]) -> Iterator[dict[str, float]]:
    """Made as they are needed, since a whole batch of these is large."""
    if not shortlist.is_whole:
        for columns, scores in zip(shortlist.columns, shortlist.scores, strict=True):
            listed = zip(columns.tolist(), _rounded(scores), strict=True)
            yield {names[column]: score for column, score in listed if column >= 0}
        return
    blank = dict.fromkeys(names, 0.0)  # a copy is filled sooner than a new one grows
    for start in range(0, len(shortlist), _ROWS_ROUNDED_AT_ONCE):
        for row in _rounded(shortlist.scores[start : start + _ROWS_ROUNDED_AT_ONCE]):
            named = blank.copy()
            named.update(zip(names, row, strict=True))
            yield named


def _rounded(values: np.ndarray) -> list[Any]:
    return values.astype(np.float64).round(_DECIMALS).tolist()
