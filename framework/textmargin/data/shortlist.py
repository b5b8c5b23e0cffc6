"""Scores for only each document's best few categories, where there are thousands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

UNREACHED = -3.0
"""The score of a category that is not on a document's list, wherever one is needed."""


@attrs.frozen(eq=False)
class Shortlist:
    """Both arrays have a row for each document, with the same few places, in no order."""

    columns: np.ndarray
    """The category in each place; -1 where the list is shorter."""
    scores: np.ndarray
    n_categories: int

    @classmethod
    def of(cls, columns: np.ndarray, scores: np.ndarray, n_categories: int) -> Shortlist:
        """From a learner's own scores, which are kept above those of the categories left out."""
        scores = np.where(columns >= 0, np.maximum(scores, UNREACHED + 0.01), UNREACHED)
        return cls(columns.astype(np.int32), scores.astype(np.float32), n_categories)

    @classmethod
    def best(cls, scores: np.ndarray, count: int) -> Shortlist:
        """From documents by categories."""
        count = min(count, scores.shape[1])
        columns = np.argpartition(scores, -count, axis=1)[:, -count:]
        return cls(
            columns.astype(np.int32), np.take_along_axis(scores, columns, 1), scores.shape[1]
        )

    @classmethod
    def stacked(cls, parts: Sequence[Shortlist]) -> Shortlist:
        """The documents of each in turn."""
        places = max(part.columns.shape[1] for part in parts)

        def padded(values: np.ndarray, filler: float) -> np.ndarray:
            return np.pad(values, ((0, 0), (0, places - values.shape[1])), constant_values=filler)

        columns = np.vstack([padded(part.columns, -1) for part in parts])
        scores = np.vstack([padded(part.scores, UNREACHED) for part in parts])
        return cls(columns, scores, parts[0].n_categories)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Shortlist:
        return Shortlist(self.columns[rows], self.scores[rows], self.n_categories)

    def with_scores(self, scores: np.ndarray) -> Shortlist:
        """The same lists. Empty places stay below all the others."""
        lowest = np.minimum(scores.min(axis=1, keepdims=True, initial=0) - 0.01, UNREACHED)
        return attrs.evolve(self, scores=np.where(self.columns >= 0, scores, lowest).astype("f4"))

    def renumbered(self, column_of: np.ndarray, n_categories: int) -> Shortlist:
        """With each category in another column."""
        return Shortlist(
            np.append(column_of, -1).astype("i4")[self.columns], self.scores, n_categories
        )

    def gather(self, marks: sparse.sparray) -> np.ndarray:
        """For each place, its cell in a boolean matrix of documents by categories."""
        rows, columns = marks.nonzero()
        places = np.arange(len(self))[:, None] * self.n_categories + self.columns
        return np.isin(places, rows.astype(np.int64) * self.n_categories + columns) & (
            self.columns >= 0
        )

    def scatter(self, marks: np.ndarray) -> sparse.csr_array:
        """The reverse: a boolean matrix of documents by categories, from one for the places."""
        rows, places = np.nonzero(marks & (self.columns >= 0))
        cells = np.ones(len(rows), bool), (rows, self.columns[rows, places])
        return sparse.csr_array(cells, (len(self), self.n_categories))

    def dense(self, values: np.ndarray | None = None, filler: float | None = None) -> np.ndarray:
        """Documents by categories: the scores, or other values for the places."""
        if filler is None:
            lowest = np.minimum(self.scores.min(axis=1, keepdims=True, initial=0) - 0.01, UNREACHED)
        values = self.scores if values is None else values
        matrix = np.empty((len(self), self.n_categories), values.dtype)
        matrix[:] = lowest if filler is None else filler
        rows, places = np.nonzero(self.columns >= 0)
        matrix[rows, self.columns[rows, places]] = values[rows, places]
        return matrix
