"""A column of categories or numbers, as features."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.data.cells import cell_number, cell_text
from textmargin.data.vectors import as_vectors

_KNOTS = 9
# A column with no more different numbers than this holds codes, such as a severity from 1 to 5.
_MAX_CODES = 12
_NUMERIC_SHARE = 0.9
_MAX_VALUES = 10_000


def learn_values(cells: Sequence[Any]) -> tuple[list[str], np.ndarray]:
    """The sorted values that get a feature each, and the knots that numbers are placed between.

    A missing value is the value "". Knots are quantiles, so scale and outliers do not matter.
    """
    counts = collections.Counter(value for cell in cells for value in _values_of(cell))
    numbers = {value: x for value in counts if not np.isnan(x := cell_number(value))}
    repeats, knots = [counts[value] for value in numbers], np.zeros(0)
    if len(numbers) > _MAX_CODES and sum(repeats) >= _NUMERIC_SHARE * (counts.total() - counts[""]):
        sample = np.repeat(list(numbers.values()), repeats)
        knots = np.unique(np.quantile(sample, np.linspace(0, 1, _KNOTS), method="nearest"))
        for value in numbers:
            del counts[value]
    return sorted({"", *(value for value, _ in counts.most_common(_MAX_VALUES))}), knots


def encode_values(
    cells: Sequence[Any], column_of: dict[str, int], knots: np.ndarray
) -> sparse.csr_array:
    """Rows of unit length; an empty one for a value that training did not see."""
    entries: list[tuple[int, int, float]] = []
    for row, cell in enumerate(cells):
        for value in _values_of(cell):
            if len(knots) and not np.isnan(number := cell_number(value)):
                below, past = divmod(float(np.interp(number, knots, range(len(knots)))), 1)
                first = len(column_of) + int(below)
                entries += [(row, first, 1 - past), (row, first + (past > 0), past)]
            elif value in column_of:
                entries.append((row, column_of[value], 1.0))
    rows, columns, shares = np.array(entries).reshape(-1, 3).T
    places, shape = (
        (rows.astype(int), columns.astype(int)),
        (len(cells), len(column_of) + len(knots)),
    )
    return unit_rows(sparse.csr_array((shares, places), shape))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return as_vectors(matrix.multiply(1 / np.where(lengths > 0, lengths, 1)[:, None]))


def _values_of(cell: Any) -> list[str]:
    items = cell if isinstance(cell, list | tuple | np.ndarray) else [cell]
    return list(dict.fromkeys(cell_text(item).casefold() for item in items)) or [""]
