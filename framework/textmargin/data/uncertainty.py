"""How far a measured figure can be trusted: its 95 % interval, and the trivial baseline.

Each measure is a ratio of sums over documents, so its variance follows from each document's
influence on it (the delta method). The documents of a family are added up first, as one
observation. The interval is Wilson's, for the number of independent trials that would have that
variance; for the accuracy of unrelated documents that is the usual Wilson interval.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from textmargin.data.families import are_unrelated, family_sizes

# At 97.5 %, for an interval that leaves out 2.5 % on each side.
_NORMAL_QUANTILE = 1.959963984540054
_HEAVIEST_FAMILY = 5  # in documents


class _Measure(NamedTuple):
    value: float
    influence: np.ndarray
    """How much each document moves the value."""


class Baseline(TypedDict):
    """The figures of giving every document the same `labels`, the commonest in training."""

    labels: list[str]
    accuracy: float
    accuracy_by_no_label: bool
    """Whether that accuracy is of never giving a label, which here does better."""
    micro_f1: float
    macro_f1: float


class Quality(TypedDict):
    """Figures for some answers, with what it takes to judge them."""

    documents: int
    families: int
    accuracy: float
    micro_f1: float
    macro_f1: float
    baseline: Baseline
    intervals: dict[str, list[float]]
    """For each of the three figures, the ends of its 95 % interval."""
    beats_baseline: bool
    """Whether micro-F1 is above the baseline's by more than chance would explain."""


def judge(
    truth: sparse.csr_array,
    predicted: sparse.csr_array,
    categories: Sequence[str],
    usual: np.ndarray,
    families: np.ndarray | None = None,
    every_category: bool = False,
    caution: float = 1.0,
) -> Quality:
    """The quality of some predictions, with its intervals and a baseline.

    The matrices are boolean, documents by categories. `usual` has the baseline's columns.
    Macro-F1 is over the categories that are true or given anywhere, unless `every_category`.
    `caution` multiplies the lead that it takes to beat the baseline.
    """
    true = sparse.csr_array(truth, dtype=np.float64)
    size = truth.shape[0]
    own = _measures(true, sparse.csr_array(predicted, dtype=np.float64), every_category)
    cells = np.ones(size * len(usual)), np.tile(usual, size), np.arange(size + 1) * len(usual)
    trivial = _measures(true, sparse.csr_array(cells, true.shape), every_category)
    unlabelled = float(np.mean(np.diff(true.indptr) == 0))
    if families is not None and are_unrelated(families):
        families = None
    n_families = size if families is None else len(np.unique(families))
    quantile = _NORMAL_QUANTILE if families is None else _student_quantile(n_families - 1)
    intervals = {}
    for name, measure in own.items():
        trials = _effective_trials(measure.value, _variance(measure.influence, None), size)
        if name == "macro_f1":  # several labels each are more evidence, but rare categories less
            trials = min(trials, size)
        if families is not None:
            variance = _variance(measure.influence, families) * (quantile / _NORMAL_QUANTILE) ** 2
            if_constant = size / mean_family_size(families)
            trials = min(trials, _effective_trials(measure.value, variance, if_constant))
        intervals[name] = wilson(measure.value, trials)
    micro = own["micro_f1"]
    base = trivial["micro_f1"]
    error = math.sqrt(_variance(micro.influence - base.influence, families))
    return {
        "documents": size,
        "families": n_families,
        "accuracy": own["accuracy"].value,
        "micro_f1": micro.value,
        "macro_f1": own["macro_f1"].value,
        "baseline": {
            "labels": [categories[column] for column in usual],
            "accuracy": max(trivial["accuracy"].value, unlabelled),
            "accuracy_by_no_label": unlabelled > trivial["accuracy"].value,
            "micro_f1": base.value,
            "macro_f1": trivial["macro_f1"].value,
        },
        "intervals": intervals,
        "beats_baseline": bool(micro.value - base.value > caution * quantile * error),
    }


def usual_labels(support: np.ndarray, documents: int, single_label: bool) -> np.ndarray:
    """The constant answer with the best micro-F1 on the training data, as ascending columns."""
    order = np.argsort(-support, kind="stable")
    totals = documents * np.arange(1, len(order) + 1) + support.sum()
    f1 = np.cumsum(support[order]) / np.maximum(totals, 1)
    return np.sort(order[: 1 if single_label else f1.argmax() + 1])


def wilson(share: float, trials: float) -> list[float]:
    """The 95 % interval of a share."""
    extra = _NORMAL_QUANTILE**2 / max(trials, 1e-9)
    middle = share + extra / 2
    half = math.sqrt(extra * share * (1 - share) + extra**2 / 4)
    return [max((middle - half) / (1 + extra), 0.0), min((middle + half) / (1 + extra), 1.0)]


def share_interval(is_right: np.ndarray, families: np.ndarray) -> list[float]:
    """The 95 % interval of the share of some answers that is right, given each one's family."""
    return wilson(float(is_right.mean()), len(is_right) / design_effect(is_right, families))


def _measures(
    true: sparse.csr_array, given: sparse.csr_array, every_category: bool
) -> dict[str, _Measure]:
    hits = 2 * true.multiply(given).tocsr()
    totals = true + given
    own_hits = hits.sum(axis=1)
    own_totals = totals.sum(axis=1)
    right = own_hits == own_totals
    total = max(own_totals.sum(), 1)
    micro = own_hits.sum() / total
    by_category = totals.sum(axis=0)
    used = true.shape[1] if every_category else max(np.count_nonzero(by_category), 1)
    per_label = np.divide(1, by_category, np.zeros(len(by_category)), where=by_category > 0)
    f1 = hits.sum(axis=0) * per_label
    return {
        "accuracy": _Measure(float(right.mean()), (right - right.mean()) / len(right)),
        "micro_f1": _Measure(float(micro), (own_hits - micro * own_totals) / total),
        "macro_f1": _Measure(
            float(f1.sum() / used), (hits @ per_label - totals @ (f1 * per_label)) / used
        ),
    }


def _effective_trials(share: float, variance: float, if_constant: float) -> float:
    """How many independent trials would give a share this variance."""
    return share * (1 - share) / variance if variance > 1e-15 else if_constant


def mean_family_size(families: np.ndarray) -> float:
    """The mean, over the documents, of the size of each one's family.

    If relatives always agree, that many documents are as much evidence as one.
    """
    sizes = np.unique(families, return_counts=True)[1]
    return float(np.square(sizes, dtype=float).sum() / len(families)) if len(families) else 1.0


def alarm_weights(families: np.ndarray) -> np.ndarray:
    """A weight for each document, under which they add up to so many independent ones.

    Relatives are taken to agree in everything. A family weighs as much as a few documents at most,
    so that a flood of copies does not drown all the others.
    """
    weights = np.minimum(_HEAVIEST_FAMILY / family_sizes(families), 1)
    totals = np.bincount(np.unique(families, return_inverse=True)[1], weights)
    return weights * weights.sum() / np.square(totals).sum()


def design_effect(is_right: np.ndarray, families: np.ndarray) -> float:
    """How many of some answers are as much evidence as one independent answer (Kish, 1965).

    It is 1 if relatives are right or wrong independently, and their number if they always agree.
    Few mistakes cannot tell which, so one is imagined that a whole family shares.
    """
    if are_unrelated(families):
        return 1.0
    most = mean_family_size(families)
    deviations = is_right - is_right.mean()
    by_family = np.bincount(np.unique(families, return_inverse=True)[1], deviations)
    effect = (np.square(by_family).sum() + most) / (np.square(deviations).sum() + 1)
    return float(np.clip(effect, 1, most))


def _variance(influence: np.ndarray, families: np.ndarray | None) -> float:
    if families is None:
        return float(np.square(influence).sum())
    sums = np.bincount(np.unique(families, return_inverse=True)[1], influence)
    return float(np.square(sums).sum()) * len(sums) / max(len(sums) - 1, 1)


def _student_quantile(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees, 1), 0.975))


def describe_share(quality: Quality, name: str) -> str:
    """Such as "74.6% (70.6 to 78.2)"."""
    low, high = quality["intervals"][name]
    return f"{quality[name]:.1%} ({100 * low:.1f} to {100 * high:.1f})"  # type: ignore[literal-required]


def describe_baseline(quality: Quality) -> str:
    """The baseline, and whether the model beats it, in a sentence or two."""
    baseline = quality["baseline"]
    labels = " + ".join(map(repr, baseline["labels"][:3]))
    if len(baseline["labels"]) > 3:
        labels += " + ..."
    figure = f"accuracy {baseline['accuracy']:.1%}"
    if baseline["accuracy_by_no_label"]:
        figure += f" by never giving a label; micro-F1 {baseline['micro_f1']:.1%}"
    elif not math.isclose(baseline["accuracy"], baseline["micro_f1"]):
        figure += f" and micro-F1 {baseline['micro_f1']:.1%}"
    verdict = ""
    if quality["micro_f1"] <= baseline["micro_f1"]:
        verdict = ". The model is no better than this baseline"
    elif not quality["beats_baseline"]:
        verdict = ". The model may be no better than this baseline: its lead could be chance"
    return f"{figure}, by always answering {labels}{verdict}"
