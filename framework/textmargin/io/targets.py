"""One target's labels, from data that has several."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import attrs

from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.inputs.source import is_pipe
from textmargin.io.paths import are_paths, expand
from textmargin.io.reading import Reading


def check_rereadable(data: Any) -> None:
    if are_paths(data) and any(map(is_pipe, expand(data))):
        raise DataError(
            "each target is read in turn, which a pipe cannot serve", cure="name a file"
        )


def for_target(
    settings: Mapping[str, Any], target: str | None, trained: Layout | None = None
) -> dict[str, Any]:
    """The keywords of `read`, with a target's column for the labels, unless it has levels."""
    if target and "label_column" in settings:
        raise ConfigError(
            f"give either {setting('targets')} or {setting('label_column')}, not both"
        )
    has_levels = "level_columns" in settings or (trained and trained.level_columns)
    return {**settings, "label_column": target} if target and not has_levels else dict(settings)


def read_again(
    corpus: Corpus,
    target: str | None,
    reading: Mapping[str, Any],
    remembered: Layout | None,
    registry: Registry,
) -> Corpus:
    """A copy with a target's labels, under those keywords of `read` that can still apply."""
    if target is not None:
        corpus = _labelled_by(corpus, target, reading.get("label_separator"), registry)
    corpus = copy.copy(corpus)
    layout = corpus.layout or Layout()
    corpus.blank_labels = reading.get("blank_labels", corpus.blank_labels)
    separator = reading.get("path_separator", layout.path_separator)
    if remembered is not None:
        corpus.blank_labels = corpus.blank_labels or remembered.blank_labels
        separator = separator or remembered.path_separator
    if separator is not None:
        corpus.layout = attrs.evolve(layout, path_separator=separator)
    return corpus


def warn_of_unused(reading: Mapping[str, Any], target: str | None) -> None:
    """Of the keywords that `read_again` cannot apply."""
    used = ["blank_labels", "path_separator"]
    if target is not None:
        used += ["label_column", "label_separator"]
    if unused := [name for name in reading if name not in used]:
        warn(f"{listed(unused)} has no effect on a Corpus, which has been read already")


def _labelled_by(corpus: Corpus, target: str, separator: str | None, registry: Registry) -> Corpus:
    """With the labels that one of its `columns` holds, read as a table's cells would be."""
    rows = [{"text": "-", "label": cell} for cell in corpus.column(target)]
    cells = Reading(
        rows, text_column="text", label_column="label", label_separator=separator, registry=registry
    ).corpus()
    labelled = corpus.with_labels_of(cells)
    separator = cells.layout.label_separator if cells.layout else None
    labelled.layout = attrs.evolve(
        corpus.layout or Layout(), label_columns=(target,), label_separator=separator
    )
    return labelled
