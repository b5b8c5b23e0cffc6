"""Setting when a model answers, from a labelled sample of the texts that it will really get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from textmargin.components.aims import checked_aims, recall_table
from textmargin.components.settings import ReadSettings
from textmargin.data.corpus import Corpus
from textmargin.data.labels import check_category
from textmargin.errors import DataError, listed, warn
from textmargin.evaluating.labelled import (
    corpus_for,
    group_column_of,
    groups_in,
    labelled_targets,
)
from textmargin.io.paths import Data
from textmargin.model.model import Model, check_model
from textmargin.model.recalibration import Aims


def calibrate(
    model: Model,
    corpus: Corpus | Data,
    precision: float | None = None,
    *,
    recall: Mapping[str, float] | None = None,
    targets: Sequence[str] | None = None,
    jobs: int | None = None,
    **reading: Unpack[ReadSettings],
) -> Model:
    """A copy of the model whose thresholds reach a precision, or a recall for some categories.

    The model's earlier aims are set again too; an aim of 0 drops one. A document whose labels the
    model does not know is out of scope: any answer to it is wrong. If the sample cannot show that
    an aim is reached, it raises `DataError`. With no new aim, the probabilities are fitted again.
    Of several targets, all are calibrated unless `targets` names some. A model that has no
    summaries for `monitor`, such as a compressed one, gets them from this sample.
    """
    check_model(model)
    recalls = recall_table(recall)
    asked = model.only(targets)
    samples: Mapping[Any, Corpus | Data] = {asked.target: corpus}
    if asked.targets:
        samples = labelled_targets(asked, corpus, reading, optional=group_column_of(asked))
        reading = {}
    models = model.by_target
    for name in recalls:
        check_category(name, [models[target].schema for target in samples])
    for target, sample in samples.items():
        own = models[target]
        aims = {name: x for name, x in recalls.items() if own.schema.has(name)}
        if aims or precision is not None or not recalls:
            models[target] = _calibrated(own, sample, precision, aims, jobs, reading)
    return Model.of_targets(models)


def _calibrated(
    model: Model,
    data: Corpus | Data,
    precision: float | None,
    recall: Mapping[str, float],
    jobs: int | None,
    reading: Mapping[str, Any],
) -> Model:
    schema = model.schema
    earlier = model.config
    asked = {schema.names[schema.column(name)]: x for name, x in recall.items()}
    has_new_aim = precision is not None or bool(asked)
    precision, recalls = checked_aims(
        earlier.precision if precision is None else precision, dict(earlier.recall) | asked
    )
    corpus = corpus_for(model, data, reading, "calibrate on", optional=group_column_of(model))
    if share := model.trained_share(corpus):
        raise DataError(
            f"the model was trained on about {share:.0%} of these documents, so it would promise "
            "more than it gives",
            cure="calibrate on new ones, or give the aim to train, which cross-validates",
        )
    if not corpus.targets(schema.names).nnz:
        raise DataError(
            f"the model knows none of these labels, such as {listed(corpus.categories)}"
        )
    if unknown := sorted(set(corpus.categories) - set(schema.names)):
        warn(f"labels that the model does not know count as out of scope: {listed(unknown)}")
    groups = groups_in(corpus, model.config.group_column)
    return model.recalibrated(corpus, Aims(precision, recalls, has_new_aim), groups, jobs)
