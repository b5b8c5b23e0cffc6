"""From scores to labels and probabilities."""

from __future__ import annotations

import attrs
import numpy as np

_SAMPLED_CELLS = 100_000


@attrs.frozen
class LabelCounts:
    """How many labels training documents had, which predictions keep to."""

    single: bool
    may_be_empty: bool

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """The predicted labels as a boolean matrix."""
        chosen = np.zeros(scores.shape, bool) if self.single else scores > 0
        if not self.may_be_empty:
            chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return chosen


def quick_measures(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """The few measures that training reports about itself."""
    hits = np.count_nonzero(truth & predicted, axis=0)
    totals = np.count_nonzero(truth, axis=0) + np.count_nonzero(predicted, axis=0)
    used = totals > 0
    return {
        "accuracy": float((truth == predicted).all(axis=1).mean()),
        "micro_f1": float(2 * hits.sum() / max(totals.sum(), 1)),
        "macro_f1": float((2 * hits[used] / totals[used]).mean()) if used.any() else 0.0,
    }


@attrs.frozen
class Calibration:
    """One rising curve from score to probability, shared by all categories.

    Sharing it keeps a document's probabilities in the order of its scores, so they cannot
    contradict the labels, and gives rare categories a curve that their few documents could not.
    """

    slope: float = attrs.field(default=2.0, validator=attrs.validators.gt(0))
    offset: float = attrs.field(default=0.0, converter=float)
    rivalry: float = attrs.field(default=0.0, converter=float)
    """The weight of the document's best score: a strong category makes the others less likely."""
    lead: float = attrs.field(default=0.0, validator=attrs.validators.ge(0))
    """What the best category gains, since most documents have some label."""

    def probabilities(self, scores: np.ndarray, single_label: bool) -> np.ndarray:
        logits = self.slope * scores.astype(np.float64) + self.offset
        if not single_label:
            best = scores.max(axis=1, keepdims=True)
            logits += self.rivalry * best + self.lead * (scores == best)
            return np.exp(-np.logaddexp(0, -logits))
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> Calibration:
        """By maximum likelihood on out-of-fold scores."""
        spread = float(scores.std()) or 1.0
        scaled = scores / np.float32(spread)
        if single_label:
            return cls(_fit_softmax(scaled, truth) / spread)
        if not truth.any():
            return cls()
        slope, offset, rivalry, lead = _fit_sigmoid(scaled, truth).tolist()
        return cls(slope / spread, offset, rivalry / spread, lead)


def _fit_softmax(scores: np.ndarray, truth: np.ndarray) -> float:
    from scipy.optimize import minimize_scalar

    below_best = scores - scores.max(axis=1, keepdims=True)
    # As in Platt's method, one imagined mistake keeps a flawless sample from giving certainty.
    doubt = 1 / (len(scores) + 2)
    expected = (1 - doubt) * below_best[truth].mean() + doubt * below_best.mean()

    def loss(log_slope: float) -> float:
        slope = np.float32(np.exp(log_slope))
        normalisers = np.exp(slope * below_best).sum(axis=1, dtype=np.float64)
        return float(np.log(normalisers).mean() - slope * expected)

    best = minimize_scalar(loss, bounds=(-5, 5), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x))


def _fit_sigmoid(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize
    from scipy.special import expit

    # Low-scoring negatives are nearly all of the cells, and a weighted sample can stand for them.
    best, stride = scores.max(axis=1), scores.size // _SAMPLED_CELLS + 1
    telling = truth | (scores >= best[:, None]) | (scores > np.quantile(scores[truth], 0.25))
    sampled = np.random.default_rng(0).integers(stride, size=scores.shape, dtype=np.int32) == 0
    rows, columns = np.nonzero(telling | sampled)
    own, weights = scores[rows, columns], np.where(telling[rows, columns], 1.0, stride)
    terms = np.array([own, np.ones(len(own)), best[rows], own == best[rows]], np.float64)
    # Platt's targets, just inside 0 and 1.
    positives = np.count_nonzero(truth)
    targets = np.where(
        truth[rows, columns], 1 - 1 / (positives + 2), 1 / (truth.size - positives + 2)
    )

    def loss(curve: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (curve[:, None] * terms).sum(axis=0)
        value = np.sum(weights * (np.logaddexp(0, logits) - targets * logits))
        return float(value), (terms * (weights * (expit(logits) - targets))).sum(axis=1)

    bounds = [(1e-3, None), (None, None), (None, None), (0, None)]
    return minimize(loss, [1.0, 0, 0, 0], jac=True, bounds=bounds, options={"ftol": 1e-7}).x
