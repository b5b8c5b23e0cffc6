"""Precision against recall, and accuracy against the share answered, as points for SVG."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import row_counts
from textmargin.evaluating.measuring import Evaluation

_POINTS = 50


@attrs.frozen
class Curve:
    """Precision at steps of recall, as the macros of "parts.html" draw it."""

    recall: Sequence[float]
    precision: Sequence[float]
    breakeven: float

    def points(self, width: float, height: float, step: int = 1) -> str:
        """For a polyline in a box of this size, with the origin at the top left."""
        pairs = list(zip(self.recall, self.precision, strict=True))[::-step][::-1]
        # The curve passes through the breakeven, which may lie between two steps of recall.
        passed = [(self.breakeven, self.breakeven)] if self.breakeven else []
        ordered = sorted([(0.0, pairs[0][1]), *pairs, *passed], key=lambda pair: pair[0])
        return " ".join(f"{x * width:.4g},{round((1 - y) * height, 1):g}" for x, y in ordered)


def curves(evaluation: Evaluation, registry: Registry) -> tuple[Curve, dict[str, Curve]]:
    """The micro-averaged curve, and that of each category with a document."""
    outcome = evaluation.outcome
    breakeven = evaluation["micro"]["breakeven"]
    # The curve must merge the categories in the way that the breakeven marked on it did.
    plain = registry.build("evaluator", "breakeven").measure(outcome)["micro"]["breakeven"]
    spec = {"name": "curves", "points": _POINTS, "proportional": not math.isclose(plain, breakeven)}
    found = registry.build("evaluator", spec).measure(outcome)["curves"]
    return Curve(found["recall"], found["micro"], breakeven), {
        name: Curve(found["recall"], precision, evaluation["categories"][name]["breakeven"])
        for name, precision in found["categories"].items()
    }


def micro_curves(evaluations: Mapping[str, Evaluation]) -> dict[str, Curve]:
    """The micro-averaged curve of each evaluation."""
    registry = Registry.discover()
    return {name: curves(evaluation, registry)[0] for name, evaluation in evaluations.items()}


def accuracy_by_share(outcome: Outcome) -> list[tuple[float, float]]:
    """The accuracy of the surest answers, at steps of the share that is answered."""
    outcome = outcome.without_abstaining()
    sureness = outcome.confidence
    if sureness is None:  # uncalibrated probabilities still put the answers in order
        scores = outcome.shortlist.scores
        single = bool((row_counts(outcome.given_labels) == 1).all() and scores.shape[1] > 1)
        gaps = np.diff(np.sort(scores, axis=1)[:, -2:]) if single else scores
        sureness = np.abs(gaps).min(axis=1)
    right = outcome.exactly_right[np.argsort(-sureness, kind="stable")]
    counts = np.unique(np.ceil(np.linspace(0, len(right), _POINTS + 1)[1:]).astype(int))
    return list(zip(counts / len(right), np.cumsum(right)[counts - 1] / counts, strict=True))
