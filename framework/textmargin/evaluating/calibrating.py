"""Setting when a model answers, from a labelled sample of the texts that it will really get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import attrs
import numpy as np

from textmargin.components.aims import checked_aims, recall_table
from textmargin.components.settings import ReadSettings
from textmargin.data.corpus import Corpus
from textmargin.data.families import Relations, with_groups, with_small_groups
from textmargin.data.labels import check_category
from textmargin.data.shortlist import row_counts
from textmargin.errors import DataError, listed, warn
from textmargin.evaluating.labelled import (
    corpus_for,
    group_column_of,
    groups_in,
    labelled_targets,
    trained_share,
)
from textmargin.evaluating.outcomes import lean_batches
from textmargin.io.paths import Data
from textmargin.model.calibration import Calibration
from textmargin.model.model import Model, check_model, model_of
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Sample, fit_policy
from textmargin.model.predictions import join_predictions
from textmargin.model.reference import Reference, rows_to_read
from textmargin.model.scope import IN_SCOPE
from textmargin.model.word_counts import WordCounts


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
    chosen = labelled_targets(model.only(targets), corpus, reading)
    for name in recalls:
        check_category(name, [own.schema for own in chosen])
    pipelines = {each.target: each for each in model._pipelines}
    for own in chosen:
        aims = {name: x for name, x in recalls.items() if own.schema.has(name)}
        if aims or precision is not None or not recalls:
            pipelines[own.target] = _calibrated(own, corpus, precision, aims, jobs, reading)
    return model_of(list(pipelines.values()))


def _calibrated(
    model: Model,
    data: Corpus | Data,
    precision: float | None,
    recall: Mapping[str, float],
    jobs: int | None,
    reading: Mapping[str, Any],
) -> Pipeline:
    schema = model.schema
    earlier = model.config
    asked = {schema.names[schema.column(name)]: x for name, x in recall.items()}
    has_new_aim = precision is not None or bool(asked)
    precision, recalls = checked_aims(
        earlier.precision if precision is None else precision, dict(earlier.recall) | asked
    )
    corpus = corpus_for(model, data, reading, "calibrate on", optional=group_column_of(model))
    if (share := trained_share(model, corpus)) is not None:
        raise DataError(
            f"the model was trained on about {share:.0%} of these documents, so it would promise "
            "more than it gives",
            cure="calibrate on new ones, or give the aim to train, which cross-validates",
        )
    truth = schema.as_truth(corpus.targets(schema.names), schema.names)
    if not truth.nnz:
        raise DataError(
            f"the model knows none of these labels, such as {listed(corpus.categories)}"
        )
    if unknown := sorted(set(corpus.categories) - set(schema.names)):
        warn(f"labels that the model does not know count as out of scope: {listed(unknown)}")
    answerer = attrs.evolve(model.pipeline.answerer, policy=None)
    plain = Model(attrs.evolve(model.pipeline, answerer=answerer))
    predictions = join_predictions(lean_batches(plain, corpus, jobs), corpus.ids)
    scores = predictions.shortlist
    calibration = answerer.calibration
    policy = None
    if calibration is None or not has_new_aim:
        usable = np.flatnonzero(row_counts(truth) == 1) if schema.single else np.arange(len(corpus))
        calibration = Calibration.fit(scores[usable], truth[usable], schema)
    relations = Relations.of_corpus(corpus)
    groups = groups_in(corpus, model.config.group_column)
    if precision is not None or recalls:
        probabilities = calibration.probabilities(scores, schema)
        families = with_groups(relations.families, groups)
        sample = Sample(
            scores, probabilities, truth, families, predictions.in_scope, from_training=False
        )
        policy = fit_policy(schema, sample, precision, recalls)
    answerer = attrs.evolve(answerer, calibration=calibration, policy=policy)
    facts = model.pipeline.facts
    if facts.reference is None:
        read = rows_to_read(len(corpus), sum(map(len, corpus.texts)) / len(corpus))
        sources = with_small_groups(relations.sources, groups)
        texts = [corpus.texts[row] for row in read]
        words = WordCounts.of(texts, Relations(sources, relations.private).subset(read))
        out_of_scope = float(np.mean(predictions.in_scope < IN_SCOPE))
        reference = Reference.of(scores, truth, calibration, schema, sources, words, out_of_scope)
        facts = attrs.evolve(facts, reference=reference)
    return attrs.evolve(model.pipeline, answerer=answerer, facts=facts, name=None)
