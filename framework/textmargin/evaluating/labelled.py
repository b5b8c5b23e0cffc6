"""Reading the labelled documents that a model is measured or calibrated on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from textmargin.components.registry import Registry
from textmargin.data.cells import as_groups
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.io.paths import Data, is_readable
from textmargin.io.reading import Reading, checked_reading
from textmargin.io.targets import check_rereadable, for_target, read_again, warn_of_unused
from textmargin.model.model import Model


def labelled_corpus(
    data: Corpus | Data,
    settings: Mapping[str, Any],
    purpose: str,
    categories: list[str],
    remembered: Layout | None,
    registry: Registry,
    target: str | None,
    **more: Any,
) -> Corpus:
    """The documents that somebody has judged, read and spelt as the training data was.

    `settings` are the user's keywords of `read`, and `more` are further ones of `Reading`.
    """
    reading = checked_reading(settings)
    if isinstance(data, Corpus):
        is_read = data.layout is not None and data.layout.label_columns == (target,)
        column = target if target in data.columns and not is_read else None
        corpus = read_again(data, column, reading, remembered, registry).respelt(categories)
        warn_of_unused(reading, column)
    elif is_readable(data):
        how = {"labelled": True, "remembered": remembered, "registry": registry, **reading, **more}
        corpus = Reading(data, **how).corpus().respelt(categories)
    else:
        raise DataError(
            f"give a path, a data frame, or textmargin.Corpus(texts, labels), to {purpose}"
        )
    if not len(corpus):
        raise DataError(f"there are no documents to {purpose}")
    if not any(corpus.labels):
        cure = f"name the labels' column with {setting('label_column')}"
        raise DataError("no document has a label", cure=cure)
    if corpus.predicted:
        raise DataError(
            f"there are no labels to {purpose} in {corpus.name}, only the answers that predict "
            "wrote, with which a model would agree by itself",
            cure="give it a column of true labels. If somebody has checked every one of these "
            f"answers, name their column with {setting('label_column')}",
        )
    if corpus.blank_labels is None and remembered is not None:
        corpus.blank_labels = remembered.blank_labels
    work = "measuring" if target is None else f"measuring {target!r}"
    corpus.judgements().report_unjudged(work, needs_two=len(categories) == 1)
    return corpus.only_labelled()


def corpus_for(
    model: Model, data: Corpus | Data, settings: Mapping[str, Any], purpose: str, **more: Any
) -> Corpus:
    more["wanted"] = [*model.columns, *more.get("wanted", ())]
    registry = model.registry
    target = model.target
    settings = settings if isinstance(data, Corpus) else _with_column(model, settings)
    return labelled_corpus(
        data, settings, purpose, model.categories, model.layout, registry, target, **more
    )


def labelled_targets(model: Model, data: Corpus | Data, settings: Mapping[str, Any]) -> list[Model]:
    """Each of a model's targets that has any labels in the data; or itself, if it has only one."""
    if not model.targets:
        return [model]
    if settings.get("label_column") is not None:
        raise ConfigError(
            f"{setting('label_column')} does not say which of the model's targets it holds",
            cure=f"name that one with {setting('targets')}",
        )
    check_rereadable(data)
    absent = [name for name, own in model.targets.items() if not _has_labels(own, data, settings)]
    if len(absent) == len(model.targets):
        raise DataError(f"the data has no labels in any of the columns {listed(absent)}")
    if absent:
        warn(f"the data has no labels for {listed(absent)}")
    return [own for name, own in model.targets.items() if name not in absent]


def _has_labels(model: Model, data: Corpus | Data, settings: Mapping[str, Any]) -> bool:
    registry = model.registry
    target = model.target
    if isinstance(data, Corpus):
        if target not in data.columns:
            return False
        return any(read_again(data, target, settings, None, registry).labels)
    how = {"remembered": model.layout, "registry": registry, **_with_column(model, settings)}
    documents = Reading(data, may_lack_labels=True, quiet=True, **how).documents()
    return any(document.labels for document in documents)


def _with_column(model: Model, settings: Mapping[str, Any]) -> dict[str, Any]:
    """No other column may be taken for a target's, since it could be another target's."""
    return for_target({}, model.target, model.layout) | checked_reading(settings)


def group_column_of(model: Model) -> list[str]:
    """To read as an optional column, if the model was trained with one."""
    return list(filter(None, [model.config.group_column]))


def groups_in(corpus: Corpus, column: str | None) -> np.ndarray | None:
    return as_groups(corpus.columns[column]) if column in corpus.columns else None
