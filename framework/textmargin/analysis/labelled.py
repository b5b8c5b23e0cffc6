"""Reading the labelled documents that a model is measured or calibrated on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from textmargin.components.registry import Registry
from textmargin.components.settings import ReadSettings, given
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import DataError, setting, unknown_name
from textmargin.io.paths import Data, is_readable
from textmargin.io.reading import Reading, warn_of_reading
from textmargin.model.model import Model


def labelled_corpus(
    data: Corpus | Data,
    settings: Mapping[str, Any],
    purpose: str,
    categories: list[str],
    remembered: Layout | None,
    registry: Registry,
    **more: Any,
) -> Corpus:
    """The documents that somebody has judged, read and spelt as the training data was.

    `settings` are the user's keywords of `read`, and `more` are further ones of `Reading`.
    """
    if unknown := settings.keys() - ReadSettings.__optional_keys__:
        raise unknown_name("setting", min(unknown), ReadSettings.__optional_keys__)
    reading = given(settings, ReadSettings)
    if isinstance(data, Corpus):
        corpus = data.respelt(categories)
        corpus.blank_labels = reading.pop("blank_labels", corpus.blank_labels)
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
    corpus.judgements().report_unjudged("measuring", needs_two=len(categories) == 1)
    return corpus.only_labelled()


def corpus_for(
    model: Model, data: Corpus | Data, settings: Mapping[str, Any], purpose: str, **more: Any
) -> Corpus:
    more["wanted"] = [*model.columns, *more.get("wanted", ())]
    registry = model.pipeline.registry
    return labelled_corpus(
        data, settings, purpose, model.categories, model.layout, registry, **more
    )


def trained_share(model: Model, corpus: Corpus) -> float | None:
    """About how much of the corpus the model was trained on; None if that is little or unknown."""
    sketch = model.pipeline.facts.sketch
    return None if sketch is None else sketch.share(fingerprints(corpus))
