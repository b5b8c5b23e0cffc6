"""A column of categories or numbers, as features."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.data.cells import cell_number, cell_text
from textmargin.data.counts import MIN_FAMILIES
from textmargin.data.vectors import as_vectors
from textmargin.features.terms import HiddenTerms, TermIndex, choose_terms

_KNOTS = 9
_AVERAGED = 4
# A column with no more different numbers than this holds codes, such as a severity from 1 to 5.
_MAX_CODES = 12
_NUMERIC_SHARE = 0.9
_MAX_VALUES = 10_000


def learn_values(
    cells: Sequence[Any], families: np.ndarray
) -> tuple[list[str], HiddenTerms, np.ndarray]:
    """The readable and the hidden values, and the knots that numbers are placed between.

    A missing value is the value "". Knots are quantiles, so scale and outliers do not matter.
    """
    pairs = [
        (value, family)
        for cell, family in zip(cells, families.tolist(), strict=True)
        for value in _values_of(cell)
    ]
    counts = collections.Counter(value for value, _ in pairs)
    numbers = {value: x for value in counts if not np.isnan(x := cell_number(value))}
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
    _, readable, hidden = choose_terms(list(kept), n_documents, n_families, 1, "values")
    return readable, hidden, knots


def _knots(numbers: np.ndarray) -> np.ndarray:
    """Each is the mean of a few neighbours, so that it is no one document's number."""
    neighbours = np.lib.stride_tricks.sliding_window_view(np.sort(numbers), _AVERAGED)
    places = np.linspace(0, len(neighbours) - 1, _KNOTS).round().astype(int)
    return np.unique(neighbours[places].mean(axis=1))


def encode_values(
    cells: Sequence[Any], index: TermIndex, knots: np.ndarray, width: int
) -> sparse.csr_array:
    """Rows of unit length; an empty one for a value that training did not see."""
    entries: list[tuple[int, int, float]] = []
    for row, cell in enumerate(cells):
        values = _values_of(cell)
        for value, column in zip(values, index.columns(values), strict=True):
            if len(knots) and not np.isnan(number := cell_number(value)):
                below, past = divmod(float(np.interp(number, knots, range(len(knots)))), 1)
                first = width - len(knots) + int(below)
                entries += [(row, first, 1 - past), (row, first + (past > 0), past)]
            elif column >= 0:
                entries.append((row, column, 1.0))
    rows, columns, shares = np.array(entries).reshape(-1, 3).T
    places = rows.astype(int), columns.astype(int)
    return unit_rows(sparse.csr_array((shares, places), (len(cells), width)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return as_vectors(matrix.multiply(1 / np.where(lengths > 0, lengths, 1)[:, None]))


def _values_of(cell: Any) -> list[str]:
    items = cell if isinstance(cell, list | tuple | np.ndarray) else [cell]
    return list(dict.fromkeys(cell_text(item).casefold() for item in items)) or [""]
