"""Bringing the summaries for `monitor` up to date.

Their counts take in the new documents as a retraining would. What rests on scores moves toward the
held-out new documents, as far as those are evidence.
"""

from __future__ import annotations

from typing import NamedTuple

import attrs
import numpy as np

from textmargin.data.families import Relations
from textmargin.data.shortlist import Shortlist
from textmargin.data.uncertainty import alarm_weights
from textmargin.model.reference import Reference, Signs
from textmargin.model.word_counts import WordCounts
from textmargin.training.dataset import Dataset
from textmargin.training.updating.categories import Change
from textmargin.training.updating.measuring import Measured

# Beyond this, the counts are halved. Older documents then count for less.
_MOST_DOCUMENTS = 40_000
# A new category's mean is drawn toward the others' as if by this many more documents.
_SHRINKAGE = 20


class Witnessed(NamedTuple):
    """The adjusted scores of rows that stand for old documents, when the categories change."""

    before: Shortlist
    after: Shortlist


def updated_reference(
    reference: Reference,
    change: Change,
    data: Dataset,
    n_earlier: int,
    measured: Measured | None,
    witnessed: Witnessed | None,
) -> Reference | None:
    """`n_earlier` is how many documents the model had."""
    kept = _for_categories(reference, change)
    if not kept.support.any():
        return None
    if witnessed is not None:
        kept = _with_other_rivals(kept, reference, change, witnessed)
    if not data.n_labelled:
        return kept
    counted = _with_counts(kept, data, reference.documents / max(n_earlier, reference.documents))
    if reference.words is not None and data.documents.has_text:
        counted = attrs.evolve(counted, words=_with_words(reference.words, data, n_earlier))
    if measured is None:
        return counted
    return _moved(counted, measured, change.is_new)


def _for_categories(reference: Reference, change: Change) -> Reference:
    """A new category starts as a usual one."""

    def averaged(values: np.ndarray) -> np.ndarray:
        return change.averaged(values, reference.support, round(float(values.mean()), 3))

    documents = change.documents_left(reference.documents, reference.support)
    share = documents / reference.documents
    usual_scores = reference.usual_scores
    return attrs.evolve(
        reference,
        documents=documents,
        support=np.minimum(change.added_up(reference.support), documents),
        guessed=np.minimum(change.added_up(reference.guessed), documents),
        independent=max(round(reference.independent * share), 1),
        doubt_counts=_scaled(reference.doubt_counts, share),
        usual_surplus=averaged(reference.usual_surplus),
        usual_scores=None if usual_scores is None else averaged(usual_scores),
        usual_clarity=averaged(reference.usual_clarity),
        usual_doubt=averaged(reference.usual_doubt),
        factors=change.averaged(reference.factors, reference.support, 1.0),
        separation=averaged(reference.separation),
    )


def _with_other_rivals(
    kept: Reference, before: Reference, change: Change, witnessed: Witnessed
) -> Reference:
    """Among more categories an old document stands out less, though it has not changed."""
    usual_scores = None
    if before.usual_scores is not None:
        offset = np.mean(before.usual_scores - witnessed.before.scores.mean(axis=0))
        means = witnessed.after.scores.mean(axis=0) + offset
        moves = means - change.averaged(
            witnessed.before.scores.mean(axis=0) + offset, before.support, 0
        )
        usual_scores = change.averaged(before.usual_scores, before.support, 0) + moves
        usual_scores = usual_scores.round(3).astype(np.float32)
    old = Signs.of(witnessed.before, change.before, before.usual_scores)
    new = Signs.of(witnessed.after, change.after, usual_scores)
    shift = float(new.clarity.mean() - old.clarity.mean())
    stretch = float(new.clarity.std() / (old.clarity.std() or 1)) or 1.0
    return attrs.evolve(
        kept,
        usual_scores=usual_scores,
        usual_clarity=(kept.usual_clarity + shift).round(3),
        cuts=(kept.cuts * stretch).round(3),
        sure_margin=round(
            kept.sure_margin * float(new.margin.mean() / (old.margin.mean() or 1)), 3
        ),
    )


def _scaled(counts: np.ndarray, factor: float) -> np.ndarray:
    """They stay whole, and add up to the rounded total."""
    return np.diff(np.rint(counts.cumsum() * factor), prepend=0).astype(counts.dtype)


def _sampled(data: Dataset, share: float) -> np.ndarray:
    """Ascending rows. Summaries are of a sample, so they take in the same share of new ones."""
    rng = np.random.default_rng(int(data.fingerprints[0]) % 2**32)
    return np.flatnonzero(rng.random(data.n_labelled) < share)


def _with_counts(reference: Reference, data: Dataset, share: float) -> Reference:
    rows = _sampled(data, share)
    if not len(rows):
        return reference
    marks = data.labels.marks[rows]
    weights = alarm_weights(data.sources[rows])
    documents = reference.documents + len(rows)
    independent = reference.independent + round(weights.sum())
    factor = min(_MOST_DOCUMENTS / 2 / documents, 1) if documents > _MOST_DOCUMENTS else 1

    def total(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.rint((old + new) * factor).astype(np.int32)

    growth = factor * independent / max(reference.doubt_counts.sum(), 1)
    return attrs.evolve(
        reference,
        documents=round(documents * factor),
        independent=max(round(independent * factor), 1),
        support=total(reference.support, marks.sum(axis=0)),
        guessed=total(reference.guessed, weights @ marks),
        doubt_counts=_scaled(reference.doubt_counts, growth),
    )


def _with_words(words: WordCounts, data: Dataset, n_earlier: int) -> WordCounts:
    rows = _sampled(data, words.texts / max(n_earlier, words.texts))
    if not len(rows):
        return words
    texts = data.documents.gather(rows, data.context).texts
    return words.with_more(texts, Relations(data.sources, data.relations.private).subset(rows))


def _moved(reference: Reference, measured: Measured, is_new: np.ndarray) -> Reference:
    schema = measured.schema
    weight = measured.weight
    usual_scores = reference.usual_scores
    if usual_scores is not None and measured.is_covering:
        shift = measured.scores.scores.mean(axis=0) - usual_scores
        usual_scores = (usual_scores + weight * shift).round(3).astype(np.float32)
    signs = Signs.of(measured.scores, schema, usual_scores)
    leads = signs.clarity - reference.usual_clarity[signs.best]
    counts = np.bincount(signs.best, minlength=len(is_new))
    own = np.bincount(signs.best, leads, len(is_new)) / (counts + _SHRINKAGE)
    usual_clarity = reference.usual_clarity + np.where(is_new, own, weight * leads.mean())
    # New categories are measured on no other documents, so those count for their whole share.
    share = max(weight, float(reference.support[is_new].sum() / reference.support.sum()))
    is_sure = signs.margin >= reference.sure_margin
    return attrs.evolve(
        reference,
        usual_scores=usual_scores,
        usual_clarity=usual_clarity.round(3).astype(np.float32),
        accuracy=(1 - share) * reference.accuracy + share * float(measured.is_right.mean()),
        sure_share=(1 - share) * reference.sure_share + share * float(is_sure.mean()),
        calibration=reference.calibration.moved_toward(
            measured.scores, measured.truth, schema, weight
        ),
    )
