"""When a model answers: thresholds that reach a precision, or a category's recall.

An aim counts as reached only if its one-sided Clopper-Pearson bound reaches it, so a small sample
leads to a more careful threshold.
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
from textmargin.errors import DataError

CONFIDENCE_LEVEL = 0.9
_SCOPE_WEIGHTS = (0.0, 0.25, 0.5, 1.0, 2.0)
_ROUNDS = 100
# A sample says nothing of texts unlike its own. Few of those like it fall below this `in_scope`.
_LEAST_IN_SCOPE = 0.01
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
    in_scope: np.ndarray | None
    """None for held-out training documents, which are all in scope."""


def candidates(schema: Schema, scores: Shortlist, guesses: np.ndarray) -> np.ndarray:
    """The places that may be given if they are sure enough: the guesses and their ancestors."""
    if schema.tree is None or not schema.single:
        return guesses
    return schema.tree.raise_values(scores, guesses)


def fit_policy(
    schema: Schema, sample: Sample, precision: float | None, recall: Sequence[tuple[str, float]]
) -> Policy:
    scores, size, from_training = sample.scores, len(sample.scores), sample.in_scope is None
    is_true = scores.gather(sample.truth)
    if precision is not None:
        guesses = candidates(schema, scores, schema.choose(scores.scores))
        if sample.in_scope is not None:
            guesses &= sample.in_scope[:, None] >= _LEAST_IN_SCOPE
        rows, places = np.nonzero(guesses)
        probabilities = sample.probabilities[rows, places]
        in_scope = None if sample.in_scope is None else sample.in_scope[rows]
        replaces = None
        if schema.tree is not None and schema.single:  # a surer threshold gives the parent instead
            is_true = scores.gather(schema.tree.with_ancestors(sample.truth))
            parents = np.broadcast_to(schema.tree.parent_places(scores), guesses.shape)
            parents = parents[rows, places]
            entry_of = (np.cumsum(guesses) - 1).reshape(guesses.shape)
            replaces = np.where(parents == ROOT, -1, entry_of[rows, parents])
        right = is_true[rows, places]
        threshold, weight = reach_precision(precision, right, probabilities, in_scope, replaces)
        answered = np.unique(rows[sureness(probabilities, in_scope, weight) >= threshold])
        return Policy(
            size,
            from_training,
            precision=precision,
            threshold=threshold,
            scope_weight=weight,
            answered=len(answered) / size,
            least_in_scope=_LEAST_IN_SCOPE,
        )
    aims = {schema.names[schema.column(name)]: share for name, share in recall}
    offsets = reach_recall(aims, schema, scores, sample.truth)
    chosen = schema.choose(scores.with_scores(scores.scores + scores.in_places(offsets)).scores)
    precisions = {
        name: float(is_true[chosen & (scores.columns == schema.column(name))].mean())
        for name in aims
    }
    return Policy(size, from_training, recall=aims, offsets=offsets, precision_at_recall=precisions)


def sureness(probabilities: np.ndarray, in_scope: np.ndarray | None, weight: float) -> np.ndarray:
    """The log odds of a label, plus a share of those that its text is in scope."""
    odds = _log_odds(probabilities)
    return odds + weight * _log_odds(in_scope) if weight and in_scope is not None else odds


def _log_odds(shares: np.ndarray) -> np.ndarray:
    shares = np.clip(shares, 1e-12, 1 - 1e-12)
    return np.log(shares) - np.log1p(-shares)


def lower_bound(successes: np.ndarray, trials: np.ndarray | int) -> np.ndarray:
    from scipy.special import betaincinv

    bound = betaincinv(np.maximum(successes, 1), trials - successes + 1, 1 - CONFIDENCE_LEVEL)
    return np.where(successes > 0, bound, 0.0)


def reach_precision(
    aim: float,
    right: np.ndarray,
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
    gains, is_new = right.astype(int), np.ones(len(right), bool)
    if replaces is not None:
        is_new = replaces < 0
        gains -= right[replaces] & ~is_new
    bounds = lower_bound(np.cumsum(gains[order])[ends], np.cumsum(is_new[order])[ends])
    if not (bounds >= aim).any():
        best = math.floor(1000 * bounds.max(initial=0)) / 10
        raise DataError(
            f"a precision of {_percent(aim)} cannot be reached: these {is_new.sum():,} answers can "
            f"promise {best}% at most. Lower the aim, or label more documents: it takes "
            f"{_fewest(aim):,} even with no mistake"
        )
    last = ends[bounds >= aim][-1]
    return float(values[last : last + 2].mean() if last + 1 < len(values) else values[last]), weight


def reach_recall(
    aims: Mapping[str, float], schema: Schema, scores: Shortlist, truth: sparse.csr_array
) -> np.ndarray:
    """For each category, the least to add to its scores so that all the aims are reached."""
    needed = {}
    for name, aim in aims.items():
        column = schema.column(name)
        if schema.single and schema.tree is not None and column in schema.tree.parents:
            raise DataError(f"a recall is for a category with no children, and {name!r} has some")
        rows = truth[:, [column]].nonzero()[0]
        enough = np.flatnonzero(lower_bound(np.arange(1, len(rows) + 1), len(rows)) >= aim)
        if not len(enough):
            raise DataError(
                f"a recall of {_percent(aim)} for {name!r} cannot be reached: promising it takes "
                f"at least {_fewest(aim):,} documents in that category, and there are "
                f"{len(rows):,}. Lower the aim, or label more documents"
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


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
