"""How accurate a model is now: estimated from its scores, or measured on some labelled rows."""

from __future__ import annotations

import math
from typing import TypedDict

import numpy as np
from scipy import sparse

from textmargin.data.uncertainty import design_effect
from textmargin.model.reference import Reference
from textmargin.monitoring.drift import exact_bounds

_TAIL = 0.025
# From this many labelled rows on, they are likely to be nearer the truth than the estimate is.
_ENOUGH_LABELS = 100
_UNLIKE = 0.001
# About this share of the texts on other subjects is out of scope. Of close subjects, fewer are.
_UNKNOWN_OUT_OF_SCOPE = 0.8


class Measured(TypedDict):
    """The accuracy on the labelled rows, with its exact 95 % interval."""

    documents: int
    accuracy: float
    low: float
    high: float


def estimate_accuracy(
    reference: Reference,
    margins: np.ndarray,
    shift: np.ndarray | float,
    gain: float,
    unknown: float,
) -> float:
    """By the share of sure answers (Garg et al. 2022), and counting unknown texts as wrong.

    `shift` is the change in each category's share, since some are easier than they look. `gain` is
    what an aim of recall adds to the probability of an answer being right. `unknown` is the share
    of the texts that fit no category.
    """
    change = np.mean(margins >= reference.sure_margin) - reference.sure_share
    change = reference.sure_weight * change + np.sum(shift * reference.usual_surplus)
    by_margins = reference.accuracy + change
    # The margins already show some of the unknown texts, so the two falls must not be added up.
    by_scope = (1 - unknown) * max(reference.accuracy, by_margins)
    return float(np.clip(min(by_margins, by_scope) + gain, 0, 1))


def unknown_share(reference: Reference, out_of_scope: float, documents: float) -> float:
    """The share of texts that fit no category, from how many more than usual are out of scope."""
    usual = reference.out_of_scope
    excess = out_of_scope - usual
    # Chance alone would otherwise pull down the estimate for a few documents.
    error = max(math.sqrt(usual * (1 - usual) / documents), 1e-9)
    trust = np.interp(excess / error, (1, 2), (0, 1))
    return float(np.clip(trust * excess / max(_UNKNOWN_OUT_OF_SCOPE - usual, 1e-9), 0, 1))


def chance_right(chances: sparse.csr_array, guesses: sparse.csr_array, single: bool) -> np.ndarray:
    """For each document, the probability that it has exactly these labels."""
    if single:
        return np.asarray(chances.multiply(guesses).sum(axis=1))
    absent = chances.copy()
    odds = chances.copy()
    absent.data = np.log1p(-chances.data.clip(max=1 - 1e-9))
    odds.data = np.log(chances.data.clip(1e-12)) - absent.data
    return np.exp(absent.sum(axis=1) + odds.multiply(guesses).sum(axis=1))


def measure_accuracy(is_right: np.ndarray, families: np.ndarray) -> Measured | None:
    if not len(is_right):
        return None
    effect = design_effect(is_right, families)
    right = np.array([is_right.sum() / effect])
    (low,), (high,) = exact_bounds(right, len(is_right) / effect, _TAIL)
    accuracy = float(is_right.mean())
    return Measured(documents=len(is_right), accuracy=accuracy, low=float(low), high=float(high))


def best_accuracy(estimate: float | None, measured: Measured | None) -> float | None:
    """A few labelled rows overrule the estimate only if it is outside their interval."""
    if measured is None:
        return estimate
    is_credible = estimate is not None and measured["low"] <= estimate <= measured["high"]
    if is_credible and measured["documents"] < _ENOUGH_LABELS:
        return estimate
    return measured["accuracy"]


def look_random(labelled: np.ndarray, others: np.ndarray) -> bool:
    """By the margins of both. Rows picked for their doubt, as `suggest` does, fail this."""
    from scipy.stats import mannwhitneyu

    if not (len(labelled) and len(others)):
        return True
    return not mannwhitneyu(labelled, others).pvalue < _UNLIKE
