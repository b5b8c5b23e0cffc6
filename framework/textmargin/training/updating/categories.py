"""What becomes of each category, and of each of the learner's columns."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.learning import Coefficients
from textmargin.data.labels import Labels, Schema
from textmargin.model.coding import Coding
from textmargin.model.scoring import Scoring


@attrs.frozen(eq=False)
class Change:
    """From the model's categories to those after the update."""

    before: Schema
    after: Schema
    columns: np.ndarray
    """For each old category, its place now; -1 if it is retired."""

    @property
    def is_new(self) -> np.ndarray:
        return self.added_up(np.ones(len(self.columns))) == 0

    @property
    def only_renames(self) -> bool:
        return sorted(self.columns.tolist()) == list(range(len(self.after.names)))

    @property
    def new_names(self) -> dict[str, str]:
        """For each old category that is not retired."""
        pairs = zip(self.before.names, self.columns.tolist(), strict=True)
        return {name: self.after.names[column] for name, column in pairs if column >= 0}

    def added_up(self, values: np.ndarray) -> np.ndarray:
        """For each category, the sum of its old parts' values."""
        sums = np.bincount(self.columns + 1, values, len(self.after.names) + 1)[1:]
        return sums.astype(values.dtype)

    def averaged(self, values: np.ndarray, support: np.ndarray, if_new: float) -> np.ndarray:
        """For each category, the mean of its old parts' values, by their `support`."""
        weights = support + 1e-6
        totals = self.added_up(weights)
        means = self.added_up(values * weights) / np.where(totals > 0, totals, 1)
        return np.where(totals > 0, means, if_new).astype(values.dtype)

    def documents_left(self, documents: int, support: np.ndarray) -> int:
        """With one label each, a retired category takes its documents with it."""
        return documents - int(support[self.columns < 0].sum()) * self.before.single


def as_coded(marks: sparse.csr_array, schema: Schema, coding: Coding | None) -> sparse.csc_array:
    """Some documents' labels, as the learner's columns."""
    labels = Labels(schema, sparse.csc_array(marks, dtype=bool), np.zeros(marks.shape[0]))
    return labels.marks if coding is None else coding.encode(labels).marks


def one_each(columns: np.ndarray, width: int) -> sparse.csr_array:
    """A row for each of the columns, which is empty if that is out of range."""
    rows = np.flatnonzero((columns >= 0) & (columns < width))
    return sparse.csr_array(
        (np.ones(len(rows), bool), (rows, columns[rows])), (len(columns), width)
    )


def sources_of(change: Change, scoring: Scoring, coding: Coding | None) -> sparse.csc_array:
    """The learner's old columns by its new ones: those whose documents together are each one's.

    A column is known by the old categories that it says yes to. A parent or a step of a scale so
    keeps its weights, and a merged category gets those of its parts.
    """
    size = len(change.columns)
    kept = np.flatnonzero((change.columns >= 0) & (scoring.label_support > 0))
    old = as_coded(one_each(kept, size), change.before, scoring.coding)
    new = as_coded(one_each(change.columns[kept], len(change.after.names)), change.after, coding)
    learnt = [column for head in scoring.heads for column in head.categories.tolist()]
    column_with = {_members(old, column): column for column in learnt}
    sources = sparse.lil_array((size, new.shape[1]), dtype=np.float32)
    for column in range(new.shape[1]):
        members = _members(new, column)
        parts = [members] if members in column_with else [(x,) for x in members]
        if members and all(part in column_with for part in parts):
            sources[[column_with[part] for part in parts], column] = 1
    return sparse.csc_array(sources)


def _members(marks: sparse.csc_array, column: int) -> tuple[int, ...]:
    return tuple(sorted(marks.indices[marks.indptr[column] : marks.indptr[column + 1]].tolist()))


def combined(coefficients: Coefficients, sources: sparse.csc_array) -> Coefficients:
    """Scores aim at 1 or −1, so that of a union is about the sum of its n parts', plus n − 1."""
    weights = coefficients.weights
    counts = np.diff(sources.indptr)
    if isinstance(weights, np.ndarray) and counts.max(initial=0) <= 1:
        places = np.append(sources.indices, 0)[sources.indptr[:-1]]
        joined = weights.take(places, axis=1)
        joined[:, counts == 0] = 0
    elif isinstance(weights, np.ndarray):
        joined = np.ascontiguousarray(weights @ sources)
    else:
        joined = sparse.csr_array(weights @ sources).sorted_indices()
    biases = coefficients.biases @ sources + np.maximum(counts - 1, 0)
    return Coefficients(joined, biases.astype(np.float32))
