"""Setting when a model answers, from a labelled sample of the texts that it will really get."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

import attrs
import numpy as np

from textmargin.analysis.labelled import corpus_for, trained_share
from textmargin.analysis.outcomes import lean_batches
from textmargin.components.aims import checked_aims, recall_table
from textmargin.components.settings import ReadSettings
from textmargin.data.corpus import Corpus
from textmargin.data.shortlist import as_marks, row_counts
from textmargin.errors import DataError, listed, warn
from textmargin.io.paths import Data
from textmargin.model.calibration import Calibration
from textmargin.model.model import Model, check_model
from textmargin.model.policy import Sample, fit_policy
from textmargin.model.predictions import join_predictions


def calibrate(
    model: Model,
    corpus: Corpus | Data,
    precision: float | None = None,
    *,
    recall: Mapping[str, float] | None = None,
    jobs: int | None = None,
    **reading: Unpack[ReadSettings],
) -> Model:
    """A copy of the model whose thresholds reach a precision, or a recall for some categories.

    The model's earlier aims are set again too; an aim of 0 drops one. A document whose labels the
    model does not know is out of scope: any answer to it is wrong. If the sample cannot show that
    an aim is reached, it raises `DataError`. With no new aim, the probabilities are fitted again.
    """
    check_model(model)
    schema, earlier = model.pipeline.schema, model.config
    asked = {schema.names[schema.column(name)]: x for name, x in recall_table(recall).items()}
    has_new_aim = precision is not None or bool(asked)
    precision, recalls = checked_aims(
        earlier.precision if precision is None else precision, dict(earlier.recall) | asked
    )
    corpus = corpus_for(model, corpus, reading, "calibrate on")
    if (share := trained_share(model, corpus)) is not None:
        raise DataError(
            f"the model was trained on about {share:.0%} of these documents, so it would promise "
            "more than it gives",
            cure="calibrate on new ones, or give the aim to train, which cross-validates",
        )
    truth = as_marks(corpus.targets(schema.names))
    if not truth.nnz:
        raise DataError(
            f"the model knows none of these labels, such as {listed(corpus.categories)}"
        )
    if unknown := sorted(set(corpus.categories) - set(schema.names)):
        warn(f"labels that the model does not know count as out of scope: {listed(unknown)}")
    answerer = attrs.evolve(model.pipeline.answerer, policy=None)
    plain = Model(attrs.evolve(model.pipeline, answerer=answerer))
    predictions = join_predictions(answerer, lean_batches(plain, corpus, jobs), corpus.ids)
    scores, calibration, policy = predictions.shortlist, answerer.calibration, None
    if calibration is None or not has_new_aim:
        usable = np.flatnonzero(row_counts(truth) == 1) if schema.single else np.arange(len(corpus))
        calibration = Calibration.fit(scores[usable], truth[usable], schema)
    if precision is not None or recalls:
        probabilities = calibration.probabilities(scores, schema)
        sample = Sample(scores, probabilities, truth, predictions.in_scope)
        policy = fit_policy(schema, sample, precision, recalls)
    answerer = attrs.evolve(answerer, calibration=calibration, policy=policy)
    return Model(attrs.evolve(model.pipeline, answerer=answerer, name=None))
