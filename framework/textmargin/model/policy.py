"""When a model answers: thresholds that reach a precision, or a category's recall.

An aim counts as reached only if its one-sided Clopper-Pearson bound reaches it, so a small sample
leads to a more careful threshold. Relatives that are right or wrong together count as one.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist
from textmargin.data.tree import ROOT
from textmargin.data.uncertainty import design_effect
from textmargin.errors import DataError
from textmargin.model.scope import IN_SCOPE

CONFIDENCE_LEVEL = 0.9
LEAST_SHARE = 1e-12
"""Shares are kept this far from 0 and 1, so that their odds are finite."""
_SCOPE_WEIGHTS = (0.0, 0.25, 0.5, 1.0, 2.0)
_ROUNDS = 100
# A sample of real traffic shows which texts to decline, except those unlike any of its own.
_LEAST_IN_SCOPE_AFTER_SAMPLE = 0.01
# Added to an offset, so that rounding to float32 loses no document.
_SLACK = 1e-4


@attrs.frozen(eq=False)
class Policy:
    documents: int
    """The size of the sample that it was set on."""
    from_training: bool
    """Whether that sample was held-out training documents."""
    precision: float | None = None
    threshold: float = -math.inf
    """A label is given if its `sureness` is at least this."""
    scope_weight: float = 0.0
    answered: float = 1.0
    """The share of the sample that was answered."""
    recall: Mapping[str, float] = attrs.field(factory=dict)
    offsets: np.ndarray | None = None
    """What is added to each category's scores."""
    precision_at_recall: Mapping[str, float] = attrs.field(factory=dict)
    """What each of those categories' precision came to in the sample."""
    least_in_scope: float = 0.0

    def is_sure(self, probabilities: np.ndarray, in_scope: np.ndarray) -> np.ndarray:
        """For some labels, whether they may be given."""
        values = sureness(probabilities, in_scope, self.scope_weight)
        return (values >= self.threshold) & (in_scope >= self.least_in_scope)


@attrs.frozen(eq=False)
class Sample:
    """What a model without a policy says of some labelled documents."""

    scores: Shortlist
    probabilities: np.ndarray
    truth: sparse.csr_array
    families: np.ndarray
    in_scope: np.ndarray
    from_training: bool
    """Whether they are held-out training documents. Those all fit some category, so they cannot
    show what becomes of texts that fit none. Their `in_scope` rests on their scores alone."""


def fit_policy(
    schema: Schema, sample: Sample, precision: float | None, recall: Sequence[tuple[str, float]]
) -> Policy:
    if precision is not None:
        return _for_precision(schema, sample, precision)
    scores = sample.scores
    aims = {schema.names[schema.column(name)]: share for name, share in recall}
    offsets = reach_recall(aims, schema, scores, sample.truth, sample.families)
    chosen = schema.choose(scores.with_scores(scores.scores + scores.in_places(offsets)).scores)
    is_true = scores.gather(sample.truth)
    precisions = {
        name: float(is_true[chosen & (scores.columns == schema.column(name))].mean())
        for name in aims
    }
    return Policy(
        len(scores),
        sample.from_training,
        recall=aims,
        offsets=offsets,
        precision_at_recall=precisions,
    )


def _for_precision(schema: Schema, sample: Sample, precision: float) -> Policy:
    scores = sample.scores
    least_in_scope = IN_SCOPE if sample.from_training else _LEAST_IN_SCOPE_AFTER_SAMPLE
    guesses = schema.candidates(scores, schema.choose(scores.scores))
    if not sample.from_training:
        guesses &= sample.in_scope[:, None] >= least_in_scope
    rows, places = np.nonzero(guesses)
    probabilities = sample.probabilities[rows, places]
    in_scope = None if sample.from_training else sample.in_scope[rows]
    is_true = scores.gather(sample.truth)
    replaces = None
    if schema.tree is not None and schema.single:  # a surer threshold gives the parent instead
        is_true = scores.gather(schema.tree.with_ancestors(sample.truth))
        parents = np.broadcast_to(schema.tree.parent_places(scores), guesses.shape)
        parents = parents[rows, places]
        entry_of = (np.cumsum(guesses) - 1).reshape(guesses.shape)
        replaces = np.where(parents == ROOT, -1, entry_of[rows, parents])
    threshold, weight = reach_precision(
        precision, is_true[rows, places], sample.families[rows], probabilities, in_scope, replaces
    )
    is_answered = sureness(probabilities, in_scope, weight) >= threshold
    is_answered &= sample.in_scope[rows] >= least_in_scope
    return Policy(
        len(scores),
        sample.from_training,
        precision=precision,
        threshold=threshold,
        scope_weight=weight,
        answered=len(np.unique(rows[is_answered])) / len(scores),
        least_in_scope=least_in_scope,
    )


def sureness(probabilities: np.ndarray, in_scope: np.ndarray | None, weight: float) -> np.ndarray:
    """The log odds of a label, plus a share of those that its text is in scope."""
    odds = _log_odds(probabilities)
    return odds + weight * _log_odds(in_scope) if weight and in_scope is not None else odds


def _log_odds(shares: np.ndarray) -> np.ndarray:
    shares = np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE)
    return np.log(shares) - np.log1p(-shares)


def lower_bound(successes: np.ndarray, trials: np.ndarray | int, effect: float = 1.0) -> np.ndarray:
    """`effect` is the design effect: so many trials count as one."""
    from scipy.special import betaincinv

    failures = (trials - successes) / effect
    bound = betaincinv(np.maximum(successes, 1) / effect, failures + 1, 1 - CONFIDENCE_LEVEL)
    return np.where(successes > 0, bound, 0.0)


def reach_precision(
    aim: float,
    right: np.ndarray,
    families: np.ndarray,
    probabilities: np.ndarray,
    in_scope: np.ndarray | None,
    replaces: np.ndarray | None = None,
) -> tuple[float, float]:
    """The lowest threshold that reaches the aim, and the weight of `in_scope`.

    Each array has an entry for every label that the model could give. `replaces` is the entry
    whose place it would take, or -1.
    """
    # The weight is chosen by how well it orders all the labels, since choosing it by where it
    # reaches the aim would take advantage of luck.
    weights = _SCOPE_WEIGHTS if in_scope is not None else _SCOPE_WEIGHTS[:1]
    ranks = (np.argsort(np.argsort(sureness(probabilities, in_scope, w))) for w in weights)
    weight = weights[int(np.argmax([rank[right].sum() for rank in ranks]))]
    values = sureness(probabilities, in_scope, weight)
    order = np.argsort(-values, kind="stable")
    values = values[order]
    ends = np.flatnonzero(np.diff(values, append=-np.inf) < 0)  # equal values go together
    gains = right.astype(int)
    is_new = np.ones(len(right), bool)
    if replaces is not None:
        is_new = replaces < 0
        gains -= right[replaces] & ~is_new
    effect = design_effect(right[is_new], families[is_new])
    bounds = lower_bound(np.cumsum(gains[order])[ends], np.cumsum(is_new[order])[ends], effect)
    if not (bounds >= aim).any():
        best = math.floor(1000 * bounds.max(initial=0)) / 10
        raise DataError(
            f"a precision of {_percent(aim)} cannot be reached: these {is_new.sum():,} answers can "
            f"promise {best}% at most. Lower the aim, or label more documents: it takes "
            f"{_fewest(aim):,} even with no mistake{_counting_families(int(is_new.sum()), effect)}"
        )
    last = ends[bounds >= aim][-1]
    return float(values[last : last + 2].mean() if last + 1 < len(values) else values[last]), weight


def reach_recall(
    aims: Mapping[str, float],
    schema: Schema,
    scores: Shortlist,
    truth: sparse.csr_array,
    families: np.ndarray,
) -> np.ndarray:
    """For each category, the least to add to its scores so that all the aims are reached."""
    needed = {}
    for name, aim in aims.items():
        column = schema.column(name)
        if schema.single and schema.tree is not None and column in schema.tree.parents:
            raise DataError(f"a recall is for a category with no children, and {name!r} has some")
        rows = truth[:, [column]].nonzero()[0]
        leads = scores[rows].score_of(column)
        if schema.single and len(rows):
            leads = leads - _best_rival(scores[rows], np.zeros(len(schema.names)), column)
        # Whether relatives are missed together is judged where the aim would be just reached.
        is_found = leads > np.sort(leads)[: int((1 - aim) * len(rows))].max(initial=-np.inf)
        effect = design_effect(is_found, families[rows])
        enough = np.flatnonzero(lower_bound(np.arange(1, len(rows) + 1), len(rows), effect) >= aim)
        if not len(enough):
            raise DataError(
                f"a recall of {_percent(aim)} for {name!r} cannot be reached: promising it takes "
                f"at least {_fewest(aim):,} documents in that category, and there are "
                f"{len(rows):,}{_counting_families(len(rows), effect)}. Lower the aim, or label "
                "more documents"
            )
        if np.isfinite(scores[rows].score_of(column)).sum() <= enough[0]:
            raise DataError(
                f"a recall of {_percent(aim)} for {name!r} cannot be reached: the search finds it "
                "for too few of its documents. Lower the aim, or widen the learner's search"
            )
        needed[column] = scores[rows], enough[0]
    offsets = np.zeros(len(schema.names), np.float32)
    # With one label each, raising a category takes documents from the others.
    for _ in range(_ROUNDS):
        before = offsets.copy()
        for column, (own, place) in needed.items():
            rivals = _best_rival(own, offsets, column) if schema.single else 0
            offsets[column] = np.sort(rivals - own.score_of(column))[place] + _SLACK
        if np.abs(offsets - before).max() < _SLACK / 2:
            return offsets
        if len(needed) == len(offsets) and schema.single and _reached(needed, offsets):
            return offsets
    raise DataError("these recalls cannot all be reached at once; lower one of them")


def _best_rival(scores: Shortlist, offsets: np.ndarray, column: int) -> np.ndarray:
    others = (scores.columns != column) & (scores.columns >= 0)
    moved = scores.scores + scores.in_places(offsets)
    return moved.max(axis=1, where=others, initial=scores.scores.min() - 1e3)


def _reached(needed: Mapping[int, tuple[Shortlist, int]], offsets: np.ndarray) -> bool:
    """Where every category has an aim, all the offsets can drift together and never settle."""
    return all(
        (own.score_of(column) + offsets[column] > _best_rival(own, offsets, column)).sum() > place
        for column, (own, place) in needed.items()
    )


def _fewest(aim: float) -> int:
    return math.ceil(math.log(1 - CONFIDENCE_LEVEL) / math.log(aim))


def _counting_families(count: int, effect: float) -> str:
    if round(count / effect) == count:
        return ""
    return f"; these count as {round(count / effect):,}, since some are related to each other"


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
