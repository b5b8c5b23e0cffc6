"""Whether a difference could be chance."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from textmargin.errors import DataError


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
    wins, losses = int((gaps > 1e-12).sum()), int((gaps < -1e-12).sum())
    trials, p_value = wins + losses, binomial_test(wins, losses)
    return {"wins": wins, "losses": losses, "ties": len(gaps) - trials, "p_value": p_value}


class PairedTest(TypedDict):
    better: int
    worse: int
    p_value: float


def paired_test(first: np.ndarray, second: np.ndarray) -> PairedTest:
    """McNemar's exact test, given whether each of two models got each document right."""
    better, worse = int(np.sum(first & ~second)), int(np.sum(second & ~first))
    return {"better": better, "worse": worse, "p_value": binomial_test(better, worse)}


def binomial_test(wins: int, losses: int) -> float:
    """The two-sided p-value of so uneven a split, if each were as likely as the other."""
    from scipy.stats import binomtest

    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
