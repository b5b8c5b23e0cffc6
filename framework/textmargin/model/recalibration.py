"""Fitting a target's probabilities and aims again, on a labelled sample."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from textmargin.data.corpus import Corpus
from textmargin.data.families import Relations, with_groups, with_small_groups
from textmargin.data.shortlist import is_too_wide, row_counts
from textmargin.model.calibration import Calibration
from textmargin.model.coding import best_few
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Sample, fit_policy
from textmargin.model.predictions import ModelPredictions, join_predictions
from textmargin.model.reference import Reference, rows_to_read
from textmargin.model.scope import IN_SCOPE
from textmargin.model.word_counts import WordCounts
from textmargin.runtime.access import access_of


@attrs.frozen
class Aims:
    precision: float | None
    recalls: Sequence[tuple[str, float]]
    are_new: bool
    """If not, the probabilities are fitted again too."""


def without_aims(pipeline: Pipeline) -> Pipeline:
    return attrs.evolve(pipeline, answerer=attrs.evolve(pipeline.answerer, policy=None))


def recalibrated(
    pipeline: Pipeline,
    corpus: Corpus,
    batches: Iterable[ModelPredictions],
    groups: np.ndarray | None,
    aims: Aims,
) -> Pipeline:
    """`batches` are its answers for the corpus, without any aim."""
    schema = pipeline.schema
    truth = schema.as_truth(corpus.targets(schema.names), schema.names)
    if is_too_wide(len(corpus), len(schema.names)):
        batches = map(_with_best_few, batches)
    predictions = join_predictions(batches, corpus.ids)
    scores = predictions.shortlist
    calibration = pipeline.answerer.calibration
    policy = None
    if calibration is None or not aims.are_new:
        usable = np.flatnonzero(row_counts(truth) == 1) if schema.single else np.arange(len(corpus))
        calibration = Calibration.fit(scores[usable], truth[usable], schema)
    relations = Relations.of_corpus(corpus)
    if aims.precision is not None or aims.recalls:
        probabilities = calibration.probabilities(scores, schema)
        families = with_groups(relations.families, groups)
        sample = Sample(
            scores, probabilities, truth, families, predictions.in_scope, from_training=False
        )
        policy = fit_policy(schema, sample, aims.precision, aims.recalls)
    answerer = attrs.evolve(pipeline.answerer, calibration=calibration, policy=policy)
    facts = pipeline.facts
    if facts.reference is None:
        read = rows_to_read(len(corpus), sum(map(len, corpus.texts)) / len(corpus))
        sources = with_small_groups(relations.sources, groups)
        texts = [corpus.texts[row] for row in read]
        words = WordCounts.of(texts, Relations(sources, relations.private).subset(read))
        out_of_scope = float(np.mean(predictions.in_scope < IN_SCOPE))
        reference = Reference.of(scores, truth, calibration, schema, sources, words, out_of_scope)
        facts = attrs.evolve(facts, reference=reference)
    access = access_of([pipeline, corpus])
    return attrs.evolve(pipeline, answerer=answerer, facts=facts, name=None, access=access)


def _with_best_few(batch: ModelPredictions) -> ModelPredictions:
    if not batch.shortlist.is_whole:
        return batch
    return batch.settled(best_few(batch.shortlist, batch.schema))
