"""The sheets of `suggest`, `audit` and `evaluate`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any

from textmargin.components.registry import Registry
from textmargin.contracts.files import Writer
from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import row_counts
from textmargin.errors import ConfigError, DataError, note
from textmargin.evaluating.breakdowns import mistakes, names_in
from textmargin.io.reading import Reading
from textmargin.io.sheets import INFLATED
from textmargin.io.sheets.columns import KEY
from textmargin.io.sheets.writing import is_untouched, write_sheet
from textmargin.io.writing import writer_for
from textmargin.runtime.files import PathLike


def sheet_writer(path: PathLike, registry: Registry) -> Writer:
    """A sheet replaces only one that nobody has changed. Ask before the work, and again after."""
    writer = writer_for(path, registry, sheet=True)
    if os.path.isfile(path) and not _holds_no_work(path, registry):
        raise ConfigError(
            f"{path} has been filled in, corrected or written by something else, and would be lost",
            cure="name a new file for this round",
        )
    return writer


def _holds_no_work(path: PathLike, registry: Registry) -> bool:
    how: dict[str, Any] = {"labelled": False, "keep_fields": True, "text_column": KEY}
    reading = Reading(path, registry=registry, part="may be empty", quiet=True, **how)
    try:
        with warnings.catch_warnings(action="ignore"):
            return is_untouched(document.fields or {} for document in reading.documents())
    except DataError:
        return False


def write_mistakes(path: PathLike, registry: Registry, corpus: Corpus, outcome: Outcome) -> None:
    """The worst first. Abstaining is no mistake, since it says nothing against a label."""
    rows, gaps = mistakes(outcome)
    if outcome.guesses is not None:
        given = ((row_counts(outcome.given_labels) > 0) | (row_counts(outcome.guesses) == 0))[rows]
        rows = rows[given]
        gaps = gaps[given]
    suggested = [names_in(outcome.given_labels, row, outcome.categories) for row in rows]
    categories = sorted({*outcome.categories, *corpus.respelt(outcome.categories).categories})
    write_corrections(
        path, registry, corpus.subset(rows.tolist()), suggested, list(gaps), categories
    )


def write_corrections(
    path: PathLike,
    registry: Registry,
    corpus: Corpus,
    suggested: Sequence[Sequence[str]],
    suspicion: Sequence[float],
    categories: Sequence[str],
) -> None:
    """Labelled documents, whose labels a person may change where they stand."""
    documents = list(corpus.respelt(categories).documents())
    inputs = [corpus.detected or {}]
    writer = sheet_writer(path, registry)
    write_sheet(path, writer, documents, suggested, suspicion, corpus.layout, categories, inputs)
    note(
        f"wrote {len(documents):,} rows to {path}. Correct their labels, then give it to train "
        f"beside the file that they came from, whose rows it replaces. Note that {INFLATED}"
    )
