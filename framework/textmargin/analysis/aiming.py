"""Setting when a model answers, from a labelled sample of the texts that it will really get."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Unpack

import attrs
import numpy as np

from textmargin.analysis.evaluation import labelled_corpus
from textmargin.analysis.outcomes import lean_batches
from textmargin.components.settings import checked_aims
from textmargin.data.corpus import Corpus
from textmargin.data.shortlist import as_marks, row_counts
from textmargin.errors import DataError, listed, warn
from textmargin.io.paths import Data
from textmargin.io.reading import ReadSettings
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
    truth = as_marks(corpus.targets(model.categories))
    if not truth.nnz:
        raise DataError(
            f"the model knows none of these labels, such as {listed(corpus.categories)}"
        )
    if unknown := sorted(set(corpus.categories) - set(model.categories)):
        warn(f"labels that the model does not know count as out of scope: {listed(unknown)}")
    answers = Predictions.joined(pipeline, lean_batches(Model(pipeline), corpus, jobs), corpus.ids)
    if pipeline.calibration is None or (precision is None and not recalls):
        usable = np.flatnonzero((row_counts(truth) == 1) | (not model.single_label))
        curve = Calibration.fit(answers.shortlist[usable], truth[usable], model.single_label)
        pipeline = attrs.evolve(pipeline, calibration=curve)
        answers = attrs.evolve(answers, pipeline=pipeline)
    if precision is None and not recalls:
        if model.pipeline.policy is not None:
            warn("the model's earlier aim is dropped, so it answers every text")
        return Model(pipeline)
    policy = fit_policy(pipeline, answers, truth, precision, recalls, from_training=False)
    return Model(attrs.evolve(pipeline, policy=policy))
