"""Thresholds learnt from out-of-fold scores."""

import functools
import warnings
from typing import ClassVar, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin import TextmarginWarning, option
from textmargin.protocols import Shortlist, State

_GRID_STEPS = 100
_SLOPES_TRIED = 7
# F1 is jagged in the threshold, and its peaks are luck; counts are blurred over this many steps.
_BLUR_STEPS = 4.0
# Thresholds are sought from where a fifth as many labels are given as are true, to five times.
_REACH = 5
# With fewer true labels than this in all, every threshold stays at 0.
_MIN_LABELS = 20
# Among many categories, only a document's best this many can come near a threshold.
_PLACES = 50


@attrs.frozen(eq=False)
class Thresholds:
    values: np.ndarray

    @property
    def thresholds(self) -> np.ndarray:
        return self.values

    def with_thresholds(self, thresholds: np.ndarray) -> "Thresholds":
        return Thresholds(thresholds.astype(np.float32))

    def adjust(self, scores: np.ndarray) -> np.ndarray:
        if self.values.shape != scores.shape[1:]:
            raise ValueError("the thresholds do not fit the categories")
        return scores - self.values

    def state(self) -> State:
        return {"values": self.values}


class _Line(NamedTuple):
    """Thresholds that lie on one line over the logarithm of the categories' sizes."""

    thresholds: np.ndarray
    micro_f1: float
    f1_denominator: float
    """The labels that are given, plus those that are true."""


@attrs.frozen
class Tuned:
    """A threshold for each category, learnt for F1 from out-of-fold scores.

    The thresholds start on one line, which may rise with a category's size. The more documents a
    category has, the further it moves toward its own best. With one label per document the highest
    score wins, and nothing is learnt.
    """

    needs_scores: ClassVar[bool] = True

    macro: float = option(
        0.25, "The share of macro-F1 in the goal; the rest is micro-F1.", at_least=0, at_most=1
    )
    shrink: float = option(
        100.0, "A category with this many documents moves halfway to its own best.", above=0
    )

    def fit(self, scores: np.ndarray, truth: np.ndarray, single_label: bool) -> Thresholds:
        return self.fit_shortlists(Shortlist.whole(scores), sparse.csr_array(truth), single_label)

    def fit_shortlists(
        self, lists: Shortlist, labels: sparse.csr_array, single_label: bool
    ) -> Thresholds:
        support = labels.sum(axis=0)
        if single_label:
            warnings.warn(
                "the decision 'tuned' has no effect on the labels: every training document has "
                "exactly one, so the highest score always wins",
                TextmarginWarning,
                stacklevel=2,
            )
        if single_label or support.sum() < _MIN_LABELS:
            return Thresholds(np.zeros(len(support), np.float32))
        reach = max(_PLACES, 2 * _REACH * int(support.sum()) // len(lists))
        if lists.scores.shape[1] > 4 * reach:
            lists = lists.best(reach)
        scores = np.ascontiguousarray(lists.scores)
        truth = lists.gather(labels)
        grid = _grid(scores, support.sum())
        always_one = bool(labels.sum(axis=1).all())
        line = self._best_line(lists, truth, support, grid, always_one)
        shared = line.thresholds

        # Near its optimum micro-F1 is linear in the counts, so each category can decide alone.
        worth = (2 * truth.astype(np.float32) - line.micro_f1) / line.f1_denominator
        if always_one:
            scores, worth = _against_fallback(scores, lists.in_places(shared), worth)
        sums_above = _SumsAbove(grid, scores, lists)
        f1 = 2 * sums_above(truth) / np.maximum(sums_above() + support[:, None], 1)
        goal = self._goal(sums_above(worth), f1 / np.count_nonzero(support))
        own = grid[goal.argmax(axis=1)]
        values = shared + (own - shared) * support / (support + self.shrink)
        return Thresholds(values.astype(np.float32))

    def restore(self, state: State) -> Thresholds:
        return Thresholds(**state)

    def _goal(self, micro: np.ndarray, macro: np.ndarray) -> np.ndarray:
        return (1 - self.macro) * micro + self.macro * macro

    def _best_line(
        self,
        lists: Shortlist,
        truth: np.ndarray,
        support: np.ndarray,
        grid: np.ndarray,
        always_one: bool,
    ) -> _Line:
        size = np.log1p(support)
        size = (size - np.average(size, weights=support)) / max(np.ptp(size), 2.0)
        best_goal = -1.0
        best = _Line(size, 0.0, 0.0)
        for slope in np.linspace(0, 0.5 * np.ptp(grid), _SLOPES_TRIED):
            tilted = lists.scores - lists.in_places((slope * size).astype(np.float32))
            if always_one:  # a document then gets its best category at any level
                tilted[np.arange(len(lists)), tilted.argmax(axis=1)] = np.inf
            sums_above = _SumsAbove(grid, tilted, lists)
            hits = sums_above(truth)
            totals = sums_above() + support[:, None]
            micro = 2 * hits.sum(axis=0) / totals.sum(axis=0)
            goal = self._goal(micro, (2 * hits[support > 0] / totals[support > 0]).mean(axis=0))
            step = goal.argmax()
            if goal[step] > best_goal:
                best_goal = goal[step]
                thresholds = grid[step] + slope * size
                best = _Line(thresholds, float(micro[step]), float(totals[:, step].sum()))
        return best


def _grid(scores: np.ndarray, labels: int) -> np.ndarray:
    ranks = [max(scores.size - labels * _REACH, scores.size // 10), -1 - labels // _REACH]
    low, high = np.partition(scores.ravel(), ranks)[ranks].tolist()
    return np.linspace(low, max(high, low + 1e-3), _GRID_STEPS)


def _against_fallback(
    scores: np.ndarray, thresholds: np.ndarray, worth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scores and worth, given that a document with no label above threshold gets its best.

    There a category only has to beat that fallback, and it takes the fallback's place.
    """
    adjusted = scores - thresholds.astype(np.float32)
    rows = np.arange(len(scores))
    first = adjusted.argmax(axis=1)
    first_score = adjusted[rows, first]
    adjusted[rows, first] = -np.inf
    second = adjusted.argmax(axis=1)
    second_score = adjusted[rows, second]
    effective = scores - np.minimum(first_score, 0)[:, None]
    effective[rows, first] = scores[rows, first] - np.minimum(second_score, 0)
    net = worth - (worth[rows, first] * (first_score <= 0))[:, None]
    net[rows, first] = worth[rows, first] - worth[rows, second] * (second_score <= 0)
    return effective, net


class _SumsAbove:
    """Sums, for each category and threshold of the grid, over the scores that are above it."""

    def __init__(self, grid: np.ndarray, scores: np.ndarray, lists: Shortlist) -> None:
        columns = lists.columns
        n_categories = lists.n_categories
        places = np.flatnonzero((scores > np.float32(grid[0])) & (columns >= 0))
        above = np.ceil((scores.take(places) - np.float32(grid[0])) / np.float32(grid[1] - grid[0]))
        steps = np.clip(above, 1, _GRID_STEPS).astype(np.int64) - 1
        self._places = places
        self._cells = columns.take(places) * _GRID_STEPS + steps
        self._size = n_categories * _GRID_STEPS

    def __call__(self, weights: np.ndarray | None = None) -> np.ndarray:
        cells = self._cells
        own = None if weights is None else weights.take(self._places)
        if own is not None and own.dtype == bool:
            cells = cells[own]
            own = None
        sums = np.bincount(cells, own, self._size).reshape(-1, _GRID_STEPS).astype(float)
        # Not by BLAS, whose threads take far longer to wake than this does, and then spin.
        return np.asarray(sparse.csr_array(sums) @ _blurred_steps())


@functools.cache
def _blurred_steps() -> np.ndarray:
    """How much a score in each step of the grid counts as being above each threshold."""
    reach = round(4 * _BLUR_STEPS)  # as in scipy.ndimage, which takes a tenth of a second to import
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / _BLUR_STEPS) ** 2)
    steps = np.pad(np.tri(_GRID_STEPS), ((0, 0), (reach, reach)), "edge")
    return np.array([np.convolve(row, bell / bell.sum(), "valid") for row in steps])
