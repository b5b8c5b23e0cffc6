"""One target's labels, from data that has several."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from typing import Any

import attrs

from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, setting
from textmargin.io.paths import are_paths, expand
from textmargin.io.reading import Reading


def check_rereadable(data: Any) -> None:
    for path in expand(data) if are_paths(data) else ():
        if path == "-" or (
            os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        ):
            raise DataError(
                "each target is read in turn, which a pipe cannot serve", cure="name a file"
            )


def for_target(settings: Mapping[str, Any], target: str | None) -> dict[str, Any]:
    """The keywords of `read`, with a target's column for the labels."""
    if target and "label_column" in settings:
        raise ConfigError(
            f"give either {setting('targets')} or {setting('label_column')}, not both"
        )
    is_column = target and "level_columns" not in settings
    return {**settings, "label_column": target} if is_column else dict(settings)


def with_settings(corpus: Corpus, reading: dict[str, Any], remembered: Layout | None) -> Corpus:
    """A copy under those settings that still apply once it is read, which leave `reading`."""
    corpus, layout = copy.copy(corpus), corpus.layout or Layout()
    corpus.blank_labels = reading.pop("blank_labels", corpus.blank_labels)
    separator = reading.pop("path_separator", layout.path_separator)
    if remembered is not None:
        corpus.blank_labels = corpus.blank_labels or remembered.blank_labels
        separator = separator or remembered.path_separator
    if separator is not None:
        corpus.layout = attrs.evolve(layout, path_separator=separator)
    return corpus


def labelled_by(
    corpus: Corpus, target: str, reading: Mapping[str, Any], registry: Registry
) -> Corpus:
    """With the labels that one of its `columns` holds, read as a table's cells would be."""
    rows = [{"text": "-", "label": cell} for cell in corpus.column(target)]
    separator = reading.get("label_separator")
    cells = Reading(
        rows, text_column="text", label_column="label", label_separator=separator, registry=registry
    ).corpus()
    labelled = corpus.with_labels_of(cells)
    separator = cells.layout.label_separator if cells.layout else None
    labelled.layout = attrs.evolve(
        corpus.layout or Layout(), label_columns=(target,), label_separator=separator
    )
    return labelled
