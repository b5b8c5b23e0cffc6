"""Thresholds learnt from out-of-fold scores."""

from typing import ClassVar

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import State

_STEPS = 100
# F1 is jagged in the threshold, and its peaks are luck; counts are blurred over this many steps.
_BLUR = 4.0
# Thresholds are sought from where a fifth as many labels are given as are true, to five times.
_REACH = 5
_FEWEST_LABELS = 20


@attrs.frozen(eq=False)
class Thresholds:
    values: np.ndarray

    def adjust(self, scores: np.ndarray) -> np.ndarray:
        if self.values.shape != scores.shape[1:]:
            raise ValueError("the thresholds do not fit the categories")
        return scores - self.values

    def state(self) -> State:
        return {"values": self.values}


@attrs.frozen
class Tuned:
    """A threshold for each category, learnt for F1 from out-of-fold scores.

    All share one, which may slope with a category's size; each moves from there as far as its own
    documents justify. With one label per document the highest score wins, and nothing is learnt.
    """

    needs_scores: ClassVar[bool] = True

    macro: float = option(
        0.25, "The share of macro-F1 in the goal; the rest is micro-F1.", at_least=0, at_most=1
    )
    shrink: float = option(
        50.0, "A category with this many documents moves halfway to its own best.", above=0
    )

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> Thresholds:
        support = np.count_nonzero(truth, axis=0)
        if single_label or support.sum() < _FEWEST_LABELS:
            return Thresholds(np.zeros(scores.shape[1], np.float32))
        grid = _grid(scores, support.sum())
        hits, given = _counts_above(grid, scores, truth)
        shared, micro_f1, total = self._shared_steps(hits, given, support)

        # Near its optimum micro-F1 is linear in each category's counts, so they decide alone.
        micro = (2 * hits - micro_f1 * given) / total
        macro = 2 * hits / np.maximum(given + support[:, None], 1) / np.count_nonzero(support)
        own = ((1 - self.macro) * micro + self.macro * macro).argmax(axis=1)
        steps = shared + (own - shared) * support / (support + self.shrink)
        return Thresholds(np.interp(steps, np.arange(_STEPS), grid).astype(np.float32))

    def restore(self, state: State) -> Thresholds:
        return Thresholds(**state)

    def _shared_steps(
        self, hits: np.ndarray, given: np.ndarray, support: np.ndarray
    ) -> tuple[np.ndarray, float, float]:
        """Each category's step on the best line over log size; micro-F1 there; its denominator."""
        size = np.log1p(support)
        size = (size - np.average(size, weights=support)) / max(np.ptp(size), 2.0)
        categories, best = np.arange(len(support)), (-1.0, np.zeros(0), 0.0, 0.0)
        for slope in np.linspace(0, 0.6 * _STEPS, 13):
            lines = np.arange(_STEPS)[:, None] + slope * size
            steps = np.clip(np.rint(lines), 0, _STEPS - 1).astype(int)
            found, totals = hits[categories, steps], given[categories, steps] + support
            micro = 2 * found.sum(axis=1) / totals.sum(axis=1)
            macro = (2 * found / np.maximum(totals, 1))[:, support > 0].mean(axis=1)
            goal = (1 - self.macro) * micro + self.macro * macro
            level = goal.argmax()
            if goal[level] > best[0]:
                best = goal[level], steps[level], micro[level], totals[level].sum()
        return best[1:]


def _grid(scores: np.ndarray, labels: int) -> np.ndarray:
    ranks = [max(scores.size - labels * _REACH, scores.size // 10), -1 - labels // _REACH]
    low, high = np.partition(scores.ravel(), ranks)[ranks]
    return np.linspace(low, max(high, low + 1e-3), _STEPS)


def _counts_above(grid: np.ndarray, scores: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
    """For each category and threshold, the true labels that it would give, and all of them."""
    candidates = scores > grid[0]
    best = np.full(len(scores), -1)
    if truth.any(axis=1).all():  # then a document gets its best category whatever the threshold
        best = scores.argmax(axis=1)
        candidates[np.arange(len(scores)), best] = True
    rows, columns = np.nonzero(candidates)
    passed = np.where(columns == best[rows], _STEPS, np.searchsorted(grid, scores[rows, columns]))
    steps = np.arange(_STEPS)
    blur = np.exp(-0.5 * ((steps[:, None] - steps) / _BLUR) ** 2)
    tables = []
    for weights in (truth[rows, columns], None):
        cells = np.bincount(columns * _STEPS + passed - 1, weights, scores.shape[1] * _STEPS)
        above = cells.reshape(-1, _STEPS)[:, ::-1].cumsum(axis=1)[:, ::-1]
        tables.append(above @ (blur / blur.sum(axis=0)))
    return tables
