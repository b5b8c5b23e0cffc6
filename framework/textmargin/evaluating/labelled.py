"""Reading the labelled documents that a model is measured or calibrated on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from textmargin.components.registry import Registry
from textmargin.data.cells import as_groups
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.evaluating.renaming import Renamer
from textmargin.io.paths import Data, is_readable
from textmargin.io.reading import Reading, checked_reading
from textmargin.io.sheets.columns import KEY
from textmargin.io.targets import (
    corpus_for_target,
    for_target,
    read_again,
    read_each,
    warn_of_unused,
)
from textmargin.model.model import Model


def labelled_corpus(
    data: Corpus | Data,
    settings: Mapping[str, Any],
    purpose: str,
    categories: list[str],
    remembered: Layout | None,
    registry: Registry,
    target: str | None,
    single: bool | None = None,
    rename: Callable[[Corpus], Corpus] | None = None,
    **more: Any,
) -> Corpus:
    """The documents that somebody has judged, read and spelt as the training data was.

    `settings` are the user's keywords of `read`, and `more` are further ones of `Reading`.
    `single` is whether documents have one label each, if that is known. `rename` gives the labels
    the names that they have now.
    """
    reading = checked_reading(settings)
    if isinstance(data, Corpus):
        is_read = data.layout is not None and data.layout.label_columns == (target,)
        column = target if _has_target(data, target) and not is_read else None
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
    if rename is not None:
        corpus = rename(corpus).respelt(categories)
    if not any(corpus.labels):
        cure = f"name the labels' column with {setting('label_column')}"
        raise DataError("no document has a label", cure=cure)
    if corpus.judgements.has_drafts:
        corpus = _without_drafts(corpus, purpose)
    if corpus.judgements.has_teacher:
        warn(
            "these labels are a teacher's, so every figure is agreement with it, and not truth. "
            "Unless it labelled the whole of a random sample, they are mostly hard texts too"
        )
    if corpus.blank_labels is None and remembered is not None:
        corpus.blank_labels = remembered.blank_labels
    work = "measuring" if target is None else f"measuring {target!r}"
    return _wholly_judged(corpus, categories, single, work)


def _without_drafts(corpus: Corpus, purpose: str) -> Corpus:
    is_draft = corpus.judgements.is_draft
    checked = corpus.subset(np.flatnonzero(~is_draft).tolist())
    if corpus.reviewed and any(checked.labels):
        warn(
            f"{is_draft.sum():,} of {len(corpus):,} documents are left out, as a draft labels them"
        )
        return checked
    if not corpus.reviewed:
        raise DataError(
            f"there are no labels to {purpose} in {corpus.name}, only the answers that predict "
            "wrote, with which a model would agree by itself",
            cure="give it a column of true labels. If somebody has checked every one of these "
            f"answers, name their column with {setting('label_column')}",
        )
    raise DataError(
        f"there are no labels to {purpose} in {corpus.name}, only a draft that nobody has checked",
        cure="check some rows with textmargin label. If somebody has checked every one, delete "
        f"the column {KEY}",
    )


def _wholly_judged(corpus: Corpus, categories: list[str], single: bool | None, work: str) -> Corpus:
    labels = corpus.resolve().respelt(categories)
    labels = labels.settled(labels.schema.single if single is None else single)
    labels.report_unjudged(work, needs_two=len(categories) == 1)
    is_whole = labels.judged
    if labels.partly_judged.any():
        for column, name in enumerate(labels.names):
            if name in categories or not categories:
                is_whole &= labels.judged_for(column)
    count = int(np.count_nonzero(labels.judged & ~is_whole))
    cause = f"{count:,} of {len(corpus):,} documents have a blank for some category"
    cure = f"if a blank means no, pass {setting('blank_labels', 'none')}"
    if count and not is_whole.any():
        raise DataError(f"{cause}, which leaves none for {work}", cure=cure)
    if count:
        warn(f"{cause}, and are left out of {work}; {cure}")
    return corpus if is_whole.all() else corpus.subset(np.flatnonzero(is_whole))


def corpus_for(
    model: Model,
    data: Corpus | Data,
    settings: Mapping[str, Any],
    purpose: str,
    renamer: Renamer | None = None,
    **more: Any,
) -> Corpus:
    more["wanted"] = [*model.columns, *more.get("wanted", ())]
    registry = model.registry
    target = model.target
    settings = settings if isinstance(data, Corpus) else _with_column(model, settings)
    return labelled_corpus(
        data,
        settings,
        purpose,
        model.categories,
        model.layout,
        registry,
        target,
        model.single_label,
        functools.partial((renamer or Renamer()).corpus, model),
        **more,
    )


def labelled_targets(
    model: Model, data: Corpus | Data, settings: Mapping[str, Any], **more: Any
) -> dict[str, Corpus]:
    """For each of a model's several targets that has labels in the data, all the documents."""
    if settings.get("label_column") is not None:
        raise ConfigError(
            f"{setting('label_column')} does not say which of the model's targets it holds",
            cure=f"name that one with {setting('targets')}",
        )
    targets = model.targets
    if isinstance(data, Corpus):
        reading = checked_reading(settings)
        warn_of_unused(reading, model.target)
        found = {
            name: read_again(data, name, reading, own.layout, model.registry)
            for name, own in targets.items()
            if _has_target(data, name)
        }
    else:
        found = _read_targets(model, data, settings, more)
    found = {name: corpus for name, corpus in found.items() if any(corpus.labels)}
    absent = [name for name in targets if name not in found]
    if not found:
        raise DataError(f"the data has no labels in any of the columns {listed(absent)}")
    if absent:
        warn(f"the data has no labels for {listed(absent)}")
    return found


def _has_target(corpus: Corpus, name: str | None) -> bool:
    return name in corpus.further_targets or name in corpus.columns


def _read_targets(
    model: Model, data: Data, settings: Mapping[str, Any], more: Mapping[str, Any]
) -> dict[str, Corpus]:
    if not is_readable(data):
        raise DataError("give a path, a data frame, or a Corpus with a column for each target")
    shared = {**more, "registry": model.registry, "may_lack_labels": True}
    shared["wanted"] = [*model.columns, *more.get("wanted", ())]
    keywords = {
        name: {"remembered": own.layout, **_with_column(own, settings), **shared}
        for name, own in model.targets.items()
    }
    corpora = read_each(
        data, keywords, lambda own: Reading(data, **own).corpus(), corpus_for_target
    )
    return dict(zip(keywords, corpora, strict=True))


def _with_column(model: Model, settings: Mapping[str, Any]) -> dict[str, Any]:
    """No other column may be taken for a target's, since it could be another target's."""
    return for_target({}, model.target, model.layout) | checked_reading(settings)


def group_column_of(model: Model) -> list[str]:
    """To read as optional columns, if the model was trained with any."""
    named = (own.config.group_column for own in model.by_target.values())
    return list(dict.fromkeys(filter(None, named)))


def groups_in(corpus: Corpus, column: str | None) -> np.ndarray | None:
    return as_groups(corpus.columns[column]) if column in corpus.columns else None
