"""Reading the labelled documents that a model is measured or calibrated on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from textmargin.components.registry import Registry
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.io.paths import Data, is_readable
from textmargin.io.reading import Reading, checked_reading, warn_of_reading
from textmargin.io.targets import check_rereadable, labelled_by, with_settings
from textmargin.model.model import Model


def labelled_corpus(
    data: Corpus | Data,
    settings: Mapping[str, Any],
    purpose: str,
    categories: list[str],
    remembered: Layout | None,
    registry: Registry,
    target: str | None = None,
    **more: Any,
) -> Corpus:
    """The documents that somebody has judged, read and spelt as the training data was.

    `settings` are the user's keywords of `read`, and `more` are further ones of `Reading`.
    """
    reading = checked_reading(settings)
    if isinstance(data, Corpus):
        corpus = with_settings(data, reading, remembered).respelt(categories)
        warn_of_reading(reading)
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
    if corpus.blank_labels is None and remembered is not None:
        corpus.blank_labels = remembered.blank_labels
    work = "measuring" if target is None else f"measuring {target!r}"
    corpus.judgements().report_unjudged(work, needs_two=len(categories) == 1)
    return corpus.only_labelled()


def corpus_for(
    model: Model, data: Corpus | Data, settings: Mapping[str, Any], purpose: str, **more: Any
) -> Corpus:
    more["wanted"] = [*model.columns, *more.get("wanted", ())]
    registry, target = model.pipeline.registry, model.pipeline.target
    if not isinstance(data, Corpus):
        settings = _with_column(model, settings)
    elif target in data.columns and not (data.layout and data.layout.label_columns == (target,)):
        data = labelled_by(data, str(target), settings, registry)
    return labelled_corpus(
        data, settings, purpose, model.categories, model.layout, registry, target, **more
    )


def data_by_target(
    model: Model, data: Corpus | Data, settings: Mapping[str, Any]
) -> dict[str, Corpus | Data]:
    """For a model of several targets: the data for each that has any labels there."""
    if settings.get("label_column") is not None:
        raise ConfigError(
            f"{setting('label_column')} does not say which of the model's targets it holds",
            cure=f"name that one with {setting('targets')}",
        )
    check_rereadable(data)
    found: dict[str, Any] = {}
    registry = model.pipeline.registry
    for name, own in model.targets.items():
        if isinstance(data, Corpus):
            labelled: Any = (
                labelled_by(data, name, settings, registry) if name in data.columns else None
            )
            has_labels = labelled is not None and any(labelled.labels)
        else:
            labelled = data
            how: Any = {"remembered": own.layout, "registry": registry, "quiet": True}
            reading = Reading(data, may_lack_labels=True, **how, **_with_column(own, settings))
            has_labels = any(document.labels for document in reading.documents())
        if has_labels:
            found[name] = labelled
    if not found:
        raise DataError(
            f"the data has no labels in any of the columns {listed(list(model.targets))}"
        )
    if absent := [name for name in model.targets if name not in found]:
        warn(f"the data has no labels for {listed(absent)}")
    return found


def _with_column(model: Model, settings: Mapping[str, Any]) -> dict[str, Any]:
    """No other column may be taken for a target's, since it could be another target's."""
    reading, layout = checked_reading(settings), model.layout
    if model.pipeline.target is not None and not (layout and layout.level_columns):
        return {"label_column": model.pipeline.target} | reading
    return reading


def trained_share(model: Model, corpus: Corpus) -> float | None:
    """About how much of the corpus the model was trained on; None if that is little or unknown."""
    sketch = model.pipeline.facts.sketch
    return None if sketch is None else sketch.share(fingerprints(corpus))
