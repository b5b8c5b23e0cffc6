"""How much of each category there is, allowing for the model's mistakes.

Counting its answers is biased even if nothing has changed: a weak model gives a rare category too
seldom or too often. The mean of its probabilities is right then, but it leans toward the shares
that the model was trained on. Expectation maximisation (Saerens et al. 2002) removes that bias if
only the shares have changed. If the texts have changed too, it can put nearly everything in one
category. So the estimate falls back toward the mean as far as the model is weak, or the texts
differ in ways that new shares would not explain.
"""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.labels import Schema
from textmargin.model.reference import Reference, reweighted
from textmargin.monitoring.drift import Tally, exact_bounds

_ROUNDS = 100
_SETTLED = 1e-5
_Z = 1.96
_TAIL = 0.025
# Trust runs from none to full between each pair of values.
_SEPARATION = (0.15, 0.35)
_UNEXPLAINED_DOUBT = (0.3, 0.1)
_UNEXPLAINED_WORDS = (0.1, 0.01)
# A word that spreads further, as a new signature does, is likelier the cause than the effect.
_MOST_EXPLAINED = 0.5
# A category that had this many held-out documents is half trusted.
_FEW_DOCUMENTS = 10
# The correction itself may be off by this part, as the final model is not the folds'.
_SLIP = 0.15
_LEAST_SEPARATION = 0.05


@attrs.frozen(eq=False)
class Shares:
    """In a hierarchy, a category includes its descendants."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray
    trust: float = 0.0
    """From 0 to 1, how much of the correction was made."""
    shift: np.ndarray | float = 0.0
    """The trusted part of each category's change from its usual share, less its descendants."""


def with_descendants(values: np.ndarray, schema: Schema) -> np.ndarray:
    """With several labels each, a document has its labels' ancestors already."""
    return values @ schema.tree.ancestry if schema.tree is not None and schema.single else values


def usual_shares(reference: Reference, schema: Schema) -> np.ndarray:
    return reference.support / (reference.support.sum() if schema.single else reference.documents)


def counted_shares(counts: np.ndarray, size: int, schema: Schema, effect: float) -> Shares:
    """`effect` is how many of the documents count as one, being related."""
    counts = with_descendants(counts, schema)
    return Shares(counts / size, *exact_bounds(counts / effect, size / effect, _TAIL))


def corrected_shares(
    reference: Reference,
    schema: Schema,
    chances: sparse.csr_array,
    doubt: np.ndarray,
    words: Tally | None,
    effect: float,
) -> Shares:
    """`effect` is as for `counted_shares`."""
    size = len(doubt)
    usual = usual_shares(reference, schema)
    # A category that the model cannot tell apart keeps its odds.
    is_free = (reference.separation > 0) & (usual > 0) & (usual < 1)
    likeliest = _likeliest(chances, usual, is_free, schema.single, effect)
    mean = np.asarray(chances.sum(axis=0) / size)

    weights = usual * is_free / max(usual[is_free].sum(), 1e-9)
    separation = reference.separation
    support = reference.support
    if schema.single:  # one trust for all keeps the sum of the shares at 1
        separation = weights @ separation
        support = weights @ support
    trust = _ramp(separation, _SEPARATION) * support / (support + _FEW_DOCUMENTS)
    trust = trust * _ramp(
        _unexplained_doubt(reference, doubt, likeliest, effect), _UNEXPLAINED_DOUBT
    )
    if words is not None:
        unexplained = _unexplained_words(words, usual[is_free], likeliest[is_free])
        trust = trust * _ramp(unexplained, _UNEXPLAINED_WORDS)
    trust = np.broadcast_to(trust, usual.shape)
    share = mean + trust * (likeliest - mean)
    shift = trust * (likeliest - usual)

    independent = size / effect
    variance = _error_variance(reference, usual, likeliest, independent)
    share, likeliest, mean, variance = (
        with_descendants(values, schema) for values in (share, likeliest, mean, variance)
    )
    # The interval takes in both the full correction, and as much as was made of it.
    slip = _SLIP * (likeliest - mean)
    low_in_full, high_in_full = _bounds(
        likeliest, np.hypot(_Z * np.sqrt(variance), slip), independent
    )
    low_as_made, high_as_made = _bounds(share, slip, independent)
    low = np.minimum(low_in_full, low_as_made)
    high = np.maximum(high_in_full, high_as_made)
    return Shares(share.clip(0, 1), low.clip(0, 1), high.clip(0, 1), float(weights @ trust), shift)


def _bounds(shares: np.ndarray, error: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """For this error beside that of having only `size` documents."""
    below = shares - exact_bounds(np.floor(shares * size), size, _TAIL)[0]
    above = exact_bounds(np.ceil(shares * size), size, _TAIL)[1] - shares
    return shares - np.hypot(below, error), shares + np.hypot(above, error)


def _likeliest(
    chances: sparse.csr_array, usual: np.ndarray, is_free: np.ndarray, single: bool, effect: float
) -> np.ndarray:
    """The shares under which these probabilities are likeliest.

    One imagined family has the usual shares, which keeps any from becoming 0.
    """
    shares = usual
    adapted = chances
    factors = np.ones(len(usual))
    for _ in range(_ROUNDS):
        before = shares
        shares = (adapted.sum(axis=0) + effect * usual) / (chances.shape[0] + effect)
        if np.abs(shares - before).max() < _SETTLED:
            break
        now = shares[is_free]
        then = usual[is_free]
        factors[is_free] = now / then if single else now / then * (1 - then) / (1 - now)
        adapted = reweighted(chances, factors, single)
    return np.asarray(adapted.sum(axis=0) / chances.shape[0])


def _unexplained_doubt(
    reference: Reference, doubt: np.ndarray, shares: np.ndarray, effect: float
) -> float:
    """How far the mean doubt is above what these shares would bring, less a standard error."""
    counts = reference.doubt_counts
    usual = reference.support / reference.support.sum()
    expected = np.average(np.arange(len(counts)), weights=counts)
    expected += (shares / max(shares.sum(), 1e-9) - usual) @ reference.usual_doubt
    return float(doubt.mean() - expected - doubt.std() / np.sqrt(len(doubt) / effect))


def _unexplained_words(words: Tally, usual: np.ndarray, shares: np.ndarray) -> float:
    """The most by which a word has spread further than these shares could have taken it.

    They multiply no word's share by more than a category's, and add no more than has moved.
    """
    chance = _TAIL / max(len(words.names), 1)
    growth = np.max(shares / usual, initial=1)
    moved = min(np.maximum(shares - usual, 0).sum(), _MOST_EXPLAINED)
    return float(np.max([words.rise(chance, growth), words.rise(chance, 1) - moved], initial=0))


def _error_variance(
    reference: Reference, usual: np.ndarray, shares: np.ndarray, size: float
) -> np.ndarray:
    """What the model's mistakes add, on these documents and on the held-out ones.

    It is that of the simpler estimate (mean probability - outside) / (inside - outside), where
    `inside` and `outside` are the means for the documents in the category and for the others.
    """
    separation = np.maximum(reference.separation, _LEAST_SEPARATION)
    inside = usual + separation * (1 - usual)
    outside = usual * (1 - separation)
    total = np.zeros(len(usual))
    for share, mean, held_out in (
        (shares, inside, reference.support),
        (1 - shares, outside, reference.documents - reference.support),
    ):
        independent = held_out * reference.independent / reference.documents
        total += share * mean * (1 - mean) * (1 / size + share / (independent + 1))
    return total.clip(0) / (separation * (1 + separation))


def _ramp(values: np.ndarray | float, ends: tuple[float, float]) -> np.ndarray:
    none, full = ends
    return np.clip((np.asarray(values) - none) / (full - none), 0, 1)
