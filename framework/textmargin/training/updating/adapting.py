"""Moving a stage's thresholds and its sense of scope toward what the new documents show."""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.data.shortlist import Shortlist
from textmargin.model.answerer import Answerer
from textmargin.model.deciding import fit_rule
from textmargin.model.scope import best_scores, mean_and_deviation
from textmargin.training.updating.learning import Stage
from textmargin.training.updating.measuring import Measured
from textmargin.training.updating.summaries import Witnessed
from textmargin.training.updating.thresholds import blended


def with_blended_rule(
    answerer: Answerer, stage: Stage, raw: Shortlist, measured: Measured, n_earlier: int
) -> Answerer:
    """`raw` are the stage's scores for the measured documents."""
    if measured.schema.single or not measured.is_covering:
        return answerer
    fitted = fit_rule(stage.pipeline.method.decision, raw, measured.truth, measured.schema)
    share = len(measured.rows) / (len(measured.rows) + n_earlier)
    return attrs.evolve(answerer, rule=blended(answerer.rule, fitted, share))


def with_pooled_scope(
    answerer: Answerer, stage: Stage, raw: Shortlist, measured: Measured, owners: np.ndarray
) -> Answerer:
    """`owners` has the category whose exemplars each measured document is compared with."""
    scope = answerer.scope
    likeness = np.zeros(0)
    if (exemplars := scope.exemplars) is not None:
        features = stage.features(measured.rows)
        block = exemplars.block
        likeness = exemplars.likeness(features.blocks[block], features.lengths[block], owners)
    best, _ = best_scores(answerer.adjust(raw), measured.schema)
    scope = attrs.evolve(
        scope,
        score=_pooled(scope.score, best, measured.weight),
        likeness=_pooled(scope.likeness, likeness[~np.isnan(likeness)], measured.weight),
    )
    return attrs.evolve(answerer, scope=scope)


def with_moved_score(answerer: Answerer, old: Answerer, witnessed: Witnessed) -> Answerer:
    """If the categories change, the usual best score moves as that of old documents does."""
    if answerer.scope.score is None:
        return answerer
    mean, deviation = answerer.scope.score
    before = best_scores(witnessed.before, old.schema)[0].mean()
    after = best_scores(witnessed.after, answerer.schema)[0].mean()
    scope = attrs.evolve(answerer.scope, score=(mean + float(after - before), deviation))
    return attrs.evolve(answerer, scope=scope)


def _pooled(
    before: tuple[float, float] | None, values: np.ndarray, weight: float
) -> tuple[float, float] | None:
    """A mean and a standard deviation, moved toward those of the values."""
    if before is None or (own := mean_and_deviation(values)) is None:
        return before
    mean = (1 - weight) * before[0] + weight * own[0]
    variance = (1 - weight) * before[1] ** 2 + weight * own[1] ** 2
    return mean, (variance + weight * (1 - weight) * (own[0] - before[0]) ** 2) ** 0.5
