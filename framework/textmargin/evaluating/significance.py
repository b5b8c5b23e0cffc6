"""Whether a difference could be chance."""

import math
from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from textmargin.data.families import are_unrelated
from textmargin.errors import DataError

_EXACT_STEPS = 50_000_000


class SignTest(TypedDict):
    wins: int
    losses: int
    ties: int
    p_value: float


def sign_test(
    first: Mapping[str, float] | Sequence[float], second: Mapping[str, float] | Sequence[float]
) -> SignTest:
    """The `wins`, `losses` and `ties` of the first over categories, and the two-sided `p_value`.

    Give a figure for each category: two sequences in one order, or two mappings by name.
    """
    if isinstance(first, Mapping) or isinstance(second, Mapping):
        if not (isinstance(first, Mapping) and isinstance(second, Mapping)):
            raise DataError("the sign test needs two mappings or two sequences, not one of each")
        if first.keys() != second.keys():
            raise DataError("the sign test needs figures for the same categories")
        return sign_test(list(first.values()), [second[name] for name in first])
    if len(first) != len(second):
        raise DataError(f"the sign test got {len(first)} figures and {len(second)}")
    gaps = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    if not np.isfinite(gaps).all():
        raise DataError("the sign test needs finite figures")
    # Equal fractions reached by different sums may differ in their last bits.
    wins = int((gaps > 1e-12).sum())
    losses = int((gaps < -1e-12).sum())
    trials = wins + losses
    p_value = binomial_test(wins, losses)
    return {"wins": wins, "losses": losses, "ties": len(gaps) - trials, "p_value": p_value}


class PairedTest(TypedDict):
    better: int
    worse: int
    p_value: float


def paired_test(
    first: np.ndarray, second: np.ndarray, families: np.ndarray | None = None, pairs: int = 1
) -> PairedTest:
    """McNemar's exact test, given whether each of two models got each document right.

    Related documents are right or wrong together, so a family is one observation. If the two were
    picked from several `pairs` by their results, Bonferroni's correction allows for that.
    """
    better = int(np.sum(first & ~second))
    worse = int(np.sum(second & ~first))
    if families is None or are_unrelated(families):
        p_value = binomial_test(better, worse)
    else:
        family_of = np.unique(families, return_inverse=True)[1]
        p_value = _sign_flip_test(np.bincount(family_of, first.astype(int) - second).astype(int))
    return {"better": better, "worse": worse, "p_value": min(p_value * pairs, 1.0)}


def _sign_flip_test(leads: np.ndarray) -> float:
    """The chance of so large a total, if each lead were as likely to be the other model's."""
    sizes = np.abs(leads[leads != 0])
    total = abs(int(leads.sum()))
    if len(sizes) * int(sizes.sum()) > _EXACT_STEPS:
        return math.erfc(total / math.sqrt(2 * np.square(sizes, dtype=float).sum()))
    chances = np.ones(1)  # of each sum of the leads that go to the first model
    for size in sizes.tolist():
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    totals = 2 * np.arange(len(chances)) - sizes.sum()
    return float(chances[np.abs(totals) >= total].sum())


def binomial_test(wins: int, losses: int) -> float:
    """The two-sided p-value of so uneven a split, if each were as likely as the other."""
    from scipy.stats import binomtest

    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
