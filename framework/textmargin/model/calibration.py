"""From scores to probabilities."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist

_SAMPLED_CELLS = 100_000
_MIN_SLOPE = 1e-3


@attrs.frozen
class Calibration:
    """Rising curves from score to probability, shared by all categories.

    Sharing them keeps a document's probabilities in the order of its scores, so they cannot
    contradict the labels, and gives rare categories a curve that their few documents could not.
    With one label each, it is a softmax and only `slope` counts.
    """

    slope: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    offset: float = attrs.field(default=0.0, converter=float)
    best_weight: float = attrs.field(default=0.0, converter=float)
    """The weight of the document's best score: a strong category makes the others less likely."""
    best_slope: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    """The best category has a curve of its own, since most documents have some label."""
    best_offset: float = attrs.field(default=0.0, converter=float)
    listed: float = attrs.field(default=1.0, converter=float)
    """With one label each, the chance that it is on the document's shortlist at all."""

    def formula(self) -> dict[str, float]:
        """Every number in its curves."""
        return attrs.asdict(self) | {"min_slope": _MIN_SLOPE}

    def probabilities(self, scores: Shortlist, schema: Schema) -> np.ndarray:
        """For each place. In a hierarchy, a node's includes those of its descendants."""
        found = self._curve(scores.scores.astype(np.float64), schema)
        found = found if scores.is_whole else found * (scores.columns >= 0)
        if schema.tree is None:
            return found
        if schema.single:
            return np.minimum(schema.tree.add_up(scores, found), 1)
        return schema.tree.raise_values(scores, found)

    def _curve(self, scores: np.ndarray, schema: Schema) -> np.ndarray:
        best = scores.max(axis=1, keepdims=True)
        if schema.single:
            weights = np.exp(self.slope * (scores - best))
            return self.listed * weights / weights.sum(axis=1, keepdims=True)
        of_best = self.best_slope * best + self.best_offset
        of_others = self.slope * scores + self.best_weight * best + self.offset
        below_best = np.minimum(of_others, of_best - _MIN_SLOPE * (best - scores))
        return np.exp(-np.logaddexp(0, -np.where(scores == best, of_best, below_best)))

    def moved_toward(
        self, lists: Shortlist, labels: sparse.csr_array, schema: Schema, share: float
    ) -> Calibration:
        """Made steeper or flatter, and shifted, by new labels that are this share of the evidence.

        The rest of each document's target is the probability that it has now, so that a few
        documents move the curves a little, and on average not at all if those are right.
        """
        from scipy.optimize import minimize

        scores = lists.scores.astype(np.float64)
        targets = share * lists.gather(labels) + (1 - share) * self._curve(scores, schema)

        def loss(change: np.ndarray) -> float:
            found = self._changed(*change)._curve(scores, schema).clip(1e-12, 1 - 1e-12)
            total = (targets * np.log(found)).sum()
            if not schema.single:
                total += ((1 - targets) * np.log1p(-found)).sum()
            return float(-total / len(scores))

        best = minimize(loss, [0.0] if schema.single else [0.0, 0.0], bounds=[(-2, 2)])
        return self._changed(*best.x.round(4))

    def _changed(self, log_factor: float, shift: float = 0.0) -> Calibration:
        factor = float(np.exp(log_factor))
        return attrs.evolve(
            self,
            slope=factor * self.slope,
            offset=factor * self.offset + shift,
            best_weight=factor * self.best_weight,
            best_slope=factor * self.best_slope,
            best_offset=factor * self.best_offset + shift,
        )

    @classmethod
    def fit(cls, lists: Shortlist, labels: sparse.csr_array, schema: Schema) -> Calibration:
        """By maximum likelihood on out-of-fold scores."""
        scores = lists.scores
        truth = lists.gather(labels)
        deviation = float(scores.std()) or 1.0
        scaled = scores / np.float32(deviation)
        if not truth.any():
            return cls()
        if schema.single:
            found = slice(None) if lists.is_whole else truth.any(axis=1)
            slope = _fit_softmax(scaled[found], truth[found]) / deviation
            return cls(slope, listed=len(scaled[found]) / len(scaled))
        top = np.arange(len(scores)), scaled.argmax(axis=1)
        best = scaled[top]
        best_slope, best_offset = _fit_sigmoid([best], truth[top], np.ones(len(best)))

        # Low-scoring negatives are nearly all of the cells; a weighted sample stands for them.
        stride = scores.size // _SAMPLED_CELLS + 1
        always_used = truth | (scaled > np.median(scaled[truth]))
        used = always_used | (np.random.default_rng(0).integers(0, stride, scores.shape, "i4") == 0)
        used[top] = False
        rows, columns = np.nonzero(used)
        terms = [scaled[rows, columns], best[rows]]
        weights = np.where(always_used[used], 1.0, stride)
        slope, best_weight, offset = _fit_sigmoid(terms, truth[used], weights)
        return cls(
            slope / deviation, offset, best_weight / deviation, best_slope / deviation, best_offset
        )


def _fit_softmax(scores: np.ndarray, truth: np.ndarray) -> float:
    from scipy.optimize import minimize_scalar

    below_best = scores - scores.max(axis=1, keepdims=True)
    # As in Platt's method, one imagined mistake keeps a flawless sample from giving certainty.
    smoothing = 1 / (len(scores) + 2)
    expected = (1 - smoothing) * below_best[truth].mean() + smoothing * below_best.mean()

    def loss(log_slope: float) -> float:
        slope = np.float32(np.exp(log_slope))
        normalisers = np.exp(slope * below_best).sum(axis=1, dtype=np.float64)
        return float(np.log(normalisers).mean() - slope * expected)

    best = minimize_scalar(loss, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x))


def _fit_sigmoid(terms: list[np.ndarray], truth: np.ndarray, weights: np.ndarray) -> list[float]:
    """A factor for each term, of which the first is positive, and then the offset."""
    from scipy.optimize import minimize
    from scipy.special import expit

    design = np.array([*terms, np.ones(len(truth))], np.float64)
    # Platt's targets, just inside 0 and 1.
    targets = np.where(truth, 1 - 1 / (weights[truth].sum() + 2), 1 / (weights[~truth].sum() + 2))

    def loss(curve: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (curve[:, None] * design).sum(axis=0)
        value = np.sum(weights * (np.logaddexp(0, logits) - targets * logits))
        return float(value), (design * (weights * (expit(logits) - targets))).sum(axis=1)

    bounds = [(_MIN_SLOPE, None), *[(None, None)] * len(terms)]
    return minimize(loss, np.eye(len(design))[0], jac=True, bounds=bounds).x.tolist()
