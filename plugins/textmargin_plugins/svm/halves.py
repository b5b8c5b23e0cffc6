"""One linear SVM on two cores: each descends through half of the documents (Ma et al. 2015).

For an epoch each half has its own copy of the coefficients, and then their changes are added up.
Both would correct the same common terms, and overshoot together. So in its own copy each half
counts a step σ times, as if it saw the other's coming. That takes about a sixth more epochs.

The halves are drawn anew in each epoch, since fixed ones take twenty times the epochs. They follow
from the seed, so one core gives the same model as two.
"""

import functools
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from textmargin.compiling import compiled

# 2 is the safe value, but takes 60 % more epochs. The bias, which every document has, needs it.
_SIGMA = np.float32(1.5)
# If the gap sets no record for this many epochs, one core goes on alone, which always converges.
_MAX_STALLED_EPOCHS = 10
# With fewer entries than these, an epoch does not repay waking a thread and copying coefficients.
_MIN_ENTRIES = 100_000
_MIN_ENTRIES_PER_COEFFICIENT = 3

VisitRows = Callable[[np.ndarray, np.ndarray, np.ndarray, np.float32, float], int]
"""One pass of descent, given rows, extremes, coefficients, σ and the square of the bias's feature.

It moves the rows that stay active to the front, and counts them.
"""


class Halves:
    """Epochs in two halves. `helper` runs the second; without one, the caller runs both."""

    def __init__(
        self, visit: VisitRows, weights: np.ndarray, row_entries: float, helper: Executor | None
    ) -> None:
        self._visit = visit
        self._weights = weights
        self._helper = helper
        self._row_entries = row_entries
        self._copies = np.empty((2, len(weights)), np.float32)
        self._least_gap = np.inf
        self._stalled = 0

    def are_worthwhile(self, n_rows: int) -> bool:
        fewest = max(_MIN_ENTRIES, _MIN_ENTRIES_PER_COEFFICIENT * len(self._weights))
        return n_rows * self._row_entries >= fewest and self._stalled < _MAX_STALLED_EPOCHS

    def visit(self, rows: np.ndarray, extremes: np.ndarray, bias_square: float) -> int:
        middle = len(rows) // 2
        others = extremes.copy()
        visit_second = functools.partial(
            self._visit_half, rows[middle:], others, self._copies[1], bias_square
        )
        helped = None if self._helper is None else self._helper.submit(visit_second)
        kept = self._visit_half(rows[:middle], extremes, self._copies[0], bias_square)
        # On a busy machine the helper may not have started yet.
        more = visit_second() if helped is None or helped.cancel() else helped.result()
        _add_changes(self._weights, self._copies)
        _rotate(rows[kept : middle + more], middle - kept)
        highest = max(extremes[0, 0], others[0, 0])
        lowest = min(extremes[1, 0], others[1, 0])
        extremes[0, 0] = highest
        extremes[1, 0] = lowest
        self._stalled = 0 if highest - lowest < self._least_gap else self._stalled + 1
        self._least_gap = min(highest - lowest, self._least_gap)
        return kept + more

    def _visit_half(
        self, rows: np.ndarray, extremes: np.ndarray, copy: np.ndarray, bias_square: float
    ) -> int:
        copy[:] = self._weights
        return self._visit(rows, extremes, copy, _SIGMA, 2 * bias_square)


def _rotate(rows: np.ndarray, count: int) -> None:
    """Move the first `count` to the end."""
    rows[:] = np.concatenate([rows[count:], rows[:count]])


@compiled
def _add_changes(weights: np.ndarray, copies: np.ndarray) -> None:
    for column in range(len(weights) - 1):
        old = weights[column]
        weights[column] += (copies[0, column] - old + (copies[1, column] - old)) / _SIGMA
    weights[-1] = (copies[0, -1] + copies[1, -1]) / 2
