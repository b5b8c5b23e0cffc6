"""Noticing a feature column that gives the label away, or that can say nothing."""

from __future__ import annotations

import collections
import itertools
from typing import Any

import numpy as np

from textmargin.contracts.config import Config
from textmargin.data.cells import cell_number, cell_text
from textmargin.errors import warn
from textmargin.runtime.context import Context
from textmargin.training.partitions import Partitions

# A column is a leak if it alone makes under this share of the mistakes that always giving the
# commonest labels would.
_MISTAKES_LEFT = 0.1
_MIN_DOCUMENTS = 20


def warn_of_leaks(data: Partitions, config: Config, context: Context) -> None:
    columns = [str(block.column) for block in config.features if block.holds_values]
    if not columns or len(data) < _MIN_DOCUMENTS:
        return
    label_sets = [tuple(row) for row in data.labels.marks.tolil().rows]
    trivial = 1 - max(collections.Counter(label_sets).values()) / len(label_sets)
    for column in columns:
        cells = data.column(column, context)
        values = list(map(cell_text, cells))
        is_numeric = np.mean(np.isfinite(list(map(cell_number, cells[:1000])))) > 0.5
        if len(set(values)) > 0.9 * len(values) and not is_numeric:
            warn(
                f"nearly every value in {column!r} is different, as with dates or ids, so little "
                "can be learnt from it; use a coarser value, such as the weekday"
            )
        mistakes = min(_error_by_value(cells, label_sets), _error_by_order(cells, label_sets))
        if mistakes < _MISTAKES_LEFT * trivial:
            warn(
                f"the column {column!r} gives the label away: alone, it is right for "
                f"{1 - mistakes:.1%} of the documents. If it is filled in only after they are "
                "sorted, leave it out, or the estimate will be far too high"
            )


def _error_by_value(cells: list[Any], label_sets: list[Any]) -> float:
    """The mistakes of giving each value its commonest labels, as judged without the document."""
    tallies: dict[str, collections.Counter[Any]] = collections.defaultdict(collections.Counter)
    for cell, label_set in zip(cells, label_sets, strict=True):
        tallies[cell_text(cell)][label_set] += 1
    commonest = (max(tally.values()) for tally in tallies.values())
    return 1 - sum(count for count in commonest if count > 1) / len(cells)


def _error_by_order(cells: list[Any], label_sets: list[Any]) -> float:
    """The mistakes of giving each number the labels of the next smaller one."""
    numbers = np.fromiter(map(cell_number, cells), np.float64, len(cells))
    if np.isnan(numbers).mean() > _MISTAKES_LEFT:
        return 1.0
    # Shuffled first, or equal numbers in a file sorted by label would seem to give it away.
    shuffled = np.random.default_rng(0).permutation(len(cells))
    order = shuffled[np.argsort(numbers[shuffled], kind="stable")].tolist()
    return float(np.mean([label_sets[a] != label_sets[b] for a, b in itertools.pairwise(order)]))
