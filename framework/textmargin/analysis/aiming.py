"""Setting when a model answers, from a labelled sample of the texts that it will really get."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

import attrs
import numpy as np

from textmargin.analysis.evaluation import labelled_corpus
from textmargin.components.settings import checked_aims
from textmargin.data.corpus import Corpus
from textmargin.errors import DataError, listed, warn
from textmargin.io.reading import Data, ReadSettings
from textmargin.model.aiming import fit_policy
from textmargin.model.answers import Predictions
from textmargin.model.calibration import Calibration
from textmargin.model.model import Model, check_model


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

    A document whose labels the model does not know is out of scope: any answer to it is wrong. The
    new thresholds replace any earlier ones. If the sample cannot show that the aim is reached, it
    raises `DataError`. With no aim, only the probabilities are fitted again.
    """
    check_model(model)
    precision, recalls = checked_aims(precision, recall)
    pipeline = attrs.evolve(model.pipeline, policy=None, name=None)
    corpus = labelled_corpus(corpus, pipeline.registry, "calibrate on", reading, model)
    truth = corpus.targets(model.categories).toarray()
    if not truth.any():
        raise DataError(
            f"the model knows none of these labels, such as {listed(corpus.categories)}"
        )
    if unknown := sorted(set(corpus.categories) - set(model.categories)):
        warn(f"labels that the model does not know count as out of scope: {listed(unknown)}")
    answers = Model(pipeline).classify(corpus, jobs)
    if pipeline.calibration is None or (precision is None and not recalls):
        usable = truth.sum(axis=1) == 1 if model.single_label else np.ones(len(truth), bool)
        curve = Calibration.fit(answers.scores[usable], truth[usable], model.single_label)
        pipeline = attrs.evolve(pipeline, calibration=curve)
        answers = Predictions(pipeline, answers.scores, answers.known, None, None, answers.in_scope)
    if precision is None and not recalls:
        if model.pipeline.policy is not None:
            warn("the model's earlier aim is dropped, so it answers every text")
        return Model(pipeline)
    policy = fit_policy(pipeline, answers, truth, precision, recalls, from_training=False)
    return Model(attrs.evolve(pipeline, policy=policy))
