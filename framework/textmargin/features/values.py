"""A column of categories or numbers, as features. A number is placed among nine quantiles."""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from textmargin.data.cells import cell_number, cell_text
from textmargin.data.counts import MIN_FAMILIES
from textmargin.data.vectors import as_vectors
from textmargin.features.terms import HiddenTerms, TermIndex, choose_terms

_MAX_KNOTS = 9
_NUMBERS_PER_KNOT = 4
# A column with no more different numbers than this holds codes, such as a severity from 1 to 5.
_MAX_CODES = 12
# A column holds numbers if this share of the values that are not missing are numbers.
_NUMERIC_SHARE = 0.9
_MAX_VALUES = 10_000


class ColumnValues(NamedTuple):
    readable: list[str]
    hidden: HiddenTerms
    knots: np.ndarray
    """The numbers that a cell's number is placed between."""


def learn_values(cells: Sequence[Any], families: np.ndarray) -> ColumnValues:
    """The values of a column that get a feature each.

    A missing value is the value "". Knots are quantiles, so scale and outliers do not matter.
    """
    pairs = [
        (value, family)
        for cell, family in zip(cells, families.tolist(), strict=True)
        for value in values_of(cell)
    ]
    counts = collections.Counter(value for value, _ in pairs)
    parsed = {value: cell_number(value) for value in counts}
    numbers = {value: number for value, number in parsed.items() if not np.isnan(number)}
    repeats = [counts[value] for value in numbers]
    knots = np.zeros(0)
    if len(numbers) > _MAX_CODES and sum(repeats) >= _NUMERIC_SHARE * (counts.total() - counts[""]):
        knots = _knots(np.repeat(list(numbers.values()), repeats))
        for value in numbers:
            del counts[value]
    kept = dict(counts.most_common(_MAX_VALUES)) | {"": MIN_FAMILIES}
    in_families = collections.Counter(value for value, _ in set(pairs))
    in_families[""] = MIN_FAMILIES
    n_documents = np.array(list(kept.values()))
    n_families = np.array([in_families[value] for value in kept])
    chosen = choose_terms(list(kept), n_documents, n_families, 1, "values")
    return ColumnValues(chosen.readable, chosen.hidden, knots)


def _knots(numbers: np.ndarray) -> np.ndarray:
    """Quantiles, each the mean of a few neighbours, so that it is no one document's number."""
    neighbours = np.lib.stride_tricks.sliding_window_view(np.sort(numbers), _NUMBERS_PER_KNOT)
    places = np.linspace(0, len(neighbours) - 1, _MAX_KNOTS).round().astype(int)
    return np.unique(neighbours[places].mean(axis=1))


def encode_values(
    cells: Sequence[Any], index: TermIndex, knots: np.ndarray, width: int
) -> sparse.csr_array:
    """Rows of unit length; an empty one for a value that training did not see."""
    entries: list[tuple[int, int, float]] = []
    for row, cell in enumerate(cells):
        values = values_of(cell)
        for value, column in zip(values, index.columns(values), strict=True):
            number = cell_number(value) if len(knots) else math.nan
            if not math.isnan(number):
                below, past = divmod(float(np.interp(number, knots, range(len(knots)))), 1)
                first = width - len(knots) + int(below)
                second = first + 1 if past > 0 else first
                entries += [(row, first, 1 - past), (row, second, past)]
            elif column >= 0:
                entries.append((row, column, 1.0))
    rows, columns, shares = np.array(entries).reshape(-1, 3).T
    places = rows.astype(int), columns.astype(int)
    return unit_rows(sparse.csr_array((shares, places), (len(cells), width)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return as_vectors(matrix.multiply(1 / np.where(lengths > 0, lengths, 1)[:, None]))


def values_of(cell: Any) -> list[str]:
    items = cell if isinstance(cell, list | tuple | np.ndarray) else [cell]
    return list(dict.fromkeys(cell_text(item).casefold() for item in items)) or [""]
