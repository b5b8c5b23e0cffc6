"""The row that `predict` gives each document of a batch: a line of JSON, or a table's cells."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from textmargin.data.document import Document
from textmargin.data.predictions import Predictions
from textmargin.io.writing import labels_cell
from textmargin.predicting.answers import Answer, AnswerOptions, batch_answers

_CELL_DECIMALS = 4
_NOTES = {"abstained": "abstained", "no_known_terms": "no known terms"}

Cells = dict[str, Any]
"""A row of a table, by the columns' names."""


def json_rows(
    documents: list[Document], predictions: Predictions, options: AnswerOptions
) -> Iterator[tuple[Document, Answer]]:
    answers = batch_answers(predictions, options, with_scores=True)
    for document, answer in zip(documents, answers, strict=True):
        if document.unreadable:
            reason = f"the file {document.unreadable}"
            answer = Answer(id=answer["id"], labels=[], scores={}, unreadable=reason)
            if options.version is not None:
                answer["model"] = options.version
        yield document, answer


def table_rows(
    documents: list[Document], predictions: Predictions, options: AnswerOptions
) -> Iterator[tuple[Document, Cells]]:
    rows = _batch_cells(predictions, options)
    for document, cells in zip(documents, rows, strict=True):
        if document.unreadable:
            reason = f"the file {document.unreadable}"
            cells = {name: reason if name.endswith("note") else None for name in cells}
        if options.version is not None:
            cells["model"] = options.version
        yield document, cells


def _batch_cells(predictions: Predictions, options: AnswerOptions) -> Iterator[Cells]:
    """With several targets, each column's name begins with its target's."""
    targets = predictions.targets
    if not targets:
        yield from _target_cells(predictions, options)
        return
    by_target = [_target_cells(own, options) for own in targets.values()]
    for parts in zip(*by_target, strict=True):
        yield {
            f"{name}_{column}": cell
            for name, cells in zip(targets, parts, strict=True)
            for column, cell in cells.items()
        }


def _target_cells(predictions: Predictions, options: AnswerOptions) -> Iterator[Cells]:
    answers = batch_answers(predictions, options, with_scores=False)
    best_scores = predictions.shortlist.scores.max(axis=1).tolist()
    has_confidence = predictions.calibrated or options.min_confidence is not None
    return map(_cells, answers, best_scores, itertools.repeat(has_confidence))


def _cells(answer: Answer, best_score: float, has_confidence: bool) -> Cells:
    cells: Cells = {
        "predicted": labels_cell(answer["labels"]),
        "score": round(best_score, _CELL_DECIMALS),
    }
    if answer.get("answered_by") == "teacher":  # the score was that of the model's own label
        cells["score"] = None
    if "confidence" in answer:
        cells["confidence"] = round(answer["confidence"], _CELL_DECIMALS)
    elif has_confidence:  # the teacher answered
        cells["confidence"] = None
    if "in_scope" in answer:
        cells["in_scope"] = round(answer["in_scope"], _CELL_DECIMALS)
    for rank, entry in enumerate(answer.get("top", ()), 1):
        cells[f"top_{rank}"] = entry["label"]
        cells[f"top_{rank}_probability"] = round(entry["probability"], _CELL_DECIMALS)
    notes = [note for key, note in _NOTES.items() if answer.get(key)]
    if "teacher_failed" in answer:
        notes.append(f"no answer from the teacher: {answer['teacher_failed']}")
    cells["note"] = "; ".join(notes)
    if "answered_by" in answer:
        cells["answered_by"] = answer["answered_by"]
    return cells
