"""Fitting and applying a decision, whether or not it knows of shortlists."""

import numpy as np
from scipy import sparse

from textmargin.contracts.learning import Decision, Rule, ShortlistDecision, ThresholdRule
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist, row_counts
from textmargin.errors import PluginError
from textmargin.runtime.abilities import supports

_DENSE_CELLS = 20_000_000


def fit_rule(
    decision: Decision, scores: Shortlist, truth: sparse.csr_array, schema: Schema
) -> Rule:
    if not schema.may_be_empty and not (has_label := row_counts(truth) > 0).all():
        scores = scores[has_label]
        truth = truth[has_label]
    if not scores.is_whole:
        if supports(able := decision, ShortlistDecision):
            return able.fit_shortlists(scores, truth, schema.single)
        rows = slice(None, None, len(scores) * scores.n_categories // _DENSE_CELLS + 1)
        scores = scores[rows]
        truth = truth[rows]
    return decision.fit(scores.dense(), truth.toarray(order="C"), schema.single)


def consistent(scores: Shortlist, schema: Schema) -> Shortlist:
    """Where a document may have several paths, a node that it has brings its ancestors."""
    return scores if schema.tree is None or schema.single else schema.tree.raised(scores)


def apply_rule(rule: Rule, scores: Shortlist) -> Shortlist:
    if scores.is_whole:
        return Shortlist.whole(_adjusted(rule, scores.scores))
    if supports(able := rule, ThresholdRule):
        if np.shape(able.thresholds) not in ((), (scores.n_categories,)):
            raise PluginError(f"{type(rule).__name__}.thresholds do not fit the categories")
        return scores.with_scores(scores.scores - scores.in_places(able.thresholds))
    adjusted = scores.scores.copy()
    step = _DENSE_CELLS // scores.n_categories + 1
    for rows in (slice(start, start + step) for start in range(0, len(scores), step)):
        own = scores[rows]
        adjusted[rows] = np.take_along_axis(_adjusted(rule, own.dense()), own.columns, 1)
    return scores.with_scores(adjusted)


def _adjusted(rule: Rule, scores: np.ndarray) -> np.ndarray:
    adjusted = np.asarray(rule.adjust(scores), np.float32)
    if adjusted.shape != scores.shape:
        raise PluginError(f"{type(rule).__name__}.adjust changed the shape of the scores")
    return adjusted
