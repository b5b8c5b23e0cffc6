"""Scores for only each document's best few categories, where there are thousands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

UNLISTED = -3.0
"""Wherever a category that is not on a document's list needs a score, it gets this or less."""
KEPT = 100
"""How many of a document's scores are kept where `is_too_wide`."""
_MAX_CELLS = 30_000_000
_MARKS_AT_ONCE = 50_000


def is_too_wide(documents: int, categories: int) -> bool:
    """Whether a score for every document and category would be a large waste of memory."""
    return categories > 4 * KEPT and documents * categories > _MAX_CELLS


@attrs.frozen(eq=False)
class Shortlist:
    """Each document has the same few places, in no order, for a category and its score.

    Make one with `of` or `whole`.
    """

    scores: np.ndarray
    """Documents by places. An empty place has a lower score than the others in its row."""
    n_categories: int
    _columns: np.ndarray | None = None

    @classmethod
    def of(cls, columns: np.ndarray, scores: np.ndarray, n_categories: int) -> Shortlist:
        """From each place's category, or -1 if it is empty, and its score."""
        return cls(scores, n_categories, columns.astype(np.int32, copy=False)).with_scores(scores)

    @classmethod
    def whole(cls, scores: np.ndarray) -> Shortlist:
        """From documents by categories, with a place for every category. Nothing is copied."""
        return cls(scores, scores.shape[1])

    @classmethod
    def stacked(cls, parts: Sequence[Shortlist]) -> Shortlist:
        """The documents of each in turn."""
        if len(parts) == 1:
            return parts[0]
        if all(part.is_whole for part in parts):
            return cls.whole(np.vstack([part.scores for part in parts]))
        places = max(part.scores.shape[1] for part in parts)

        def padded(values: np.ndarray) -> np.ndarray:
            return np.pad(values, ((0, 0), (0, places - values.shape[1])), constant_values=-1)

        columns = np.vstack([padded(part.columns) for part in parts])
        scores = np.vstack([padded(part.scores) for part in parts])
        return cls.of(columns, scores, parts[0].n_categories)

    @property
    def is_whole(self) -> bool:
        """Whether the places are simply all the categories, in order."""
        return self._columns is None

    @property
    def columns(self) -> np.ndarray:
        """The category in each place; -1 if it is empty."""
        if self._columns is None:
            return np.broadcast_to(np.arange(self.n_categories, dtype=np.int32), self.scores.shape)
        return self._columns

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Shortlist:
        columns = None if self._columns is None else self._columns[rows]
        return Shortlist(self.scores[rows], self.n_categories, columns)

    def with_scores(self, scores: np.ndarray) -> Shortlist:
        """The same lists, with other scores."""
        if self._columns is not None:
            empty = self._columns < 0
            if empty.any():
                scores = np.where(empty, _unlisted_score(np.where(empty, 0, scores)), scores)
        return Shortlist(scores.astype(np.float32, copy=False), self.n_categories, self._columns)

    def best(self, count: int) -> Shortlist:
        """Each document's `count` highest scores, the highest first."""
        if count < self.scores.shape[1] // 4:
            places = _top_places(self.scores, count)
            order = np.argsort(-np.take_along_axis(self.scores, places, 1), 1, kind="stable")
            places = np.take_along_axis(places, order, 1)
        else:
            places = np.argsort(-self.scores, axis=1, kind="stable")[:, :count]
        scores = np.take_along_axis(self.scores, places, 1)
        columns = np.take_along_axis(self.columns, places, 1)
        return Shortlist(scores, self.n_categories, columns)

    def renumbered(self, column_of: np.ndarray, n_categories: int) -> Shortlist:
        """With each category in another column, among perhaps more."""
        columns = np.append(column_of, -1).astype(np.int32)[self.columns]
        return Shortlist(self.scores, n_categories, columns)

    def in_places(self, values: Any) -> Any:
        """From a value for each category, one for each place, or what broadcasts to that."""
        return values if self._columns is None or not np.ndim(values) else values[self._columns]

    def score_of(self, category: int) -> np.ndarray:
        """Each document's score for one category; minus infinity where it is not listed."""
        if self._columns is None:
            return self.scores[:, category]
        return self.scores.max(axis=1, where=self._columns == category, initial=-np.inf)

    def values_in(self, other: Shortlist) -> np.ndarray:
        """Its scores in the places of another; minus infinity for a category that it lacks."""
        rows, places = np.nonzero(self.columns >= 0)
        cells = places + 1, (rows, self.columns[rows, places])
        place_of = sparse.csr_array(cells, (len(self), self.n_categories))
        rows = np.arange(len(self))[:, None]
        found = place_of[rows, other.columns].toarray() * (other.columns >= 0)
        return np.where(found > 0, self.scores[rows, found - 1], -np.inf)

    def gather(self, marks: sparse.csr_array) -> np.ndarray:
        """For each place, its cell in a boolean matrix of documents by categories."""
        if self._columns is None:
            return np.asarray(marks.toarray(order="C"), bool)
        rows, columns = marks.nonzero()
        found = np.zeros(self.scores.shape, bool)
        for start in range(0, len(rows), _MARKS_AT_ONCE):
            own = slice(start, start + _MARKS_AT_ONCE)
            entries, places = np.nonzero(self._columns[rows[own]] == columns[own, None])
            found[rows[own][entries], places] = True
        return found

    def scatter(self, marks: np.ndarray) -> sparse.csr_array:
        """The reverse: a boolean matrix of documents by categories, from one for the places."""
        rows, places = np.nonzero(marks)
        columns = self.columns[rows, places]
        listed = columns >= 0
        cells = listed[listed], (rows[listed], columns[listed])
        return sparse.csr_array(cells, (len(self), self.n_categories))

    def dense(self, values: np.ndarray | None = None) -> np.ndarray:
        """Documents by categories: the scores, or other values for the places with 0 elsewhere."""
        given = self.scores if values is None else values
        if self._columns is None:
            return given
        matrix = np.zeros((len(self), self.n_categories), given.dtype)
        if values is None:
            matrix[:] = _unlisted_score(self.scores)
        rows, places = np.nonzero(self._columns >= 0)
        matrix[rows, self._columns[rows, places]] = given[rows, places]
        return matrix


def _unlisted_score(scores: np.ndarray) -> np.ndarray:
    return np.minimum(scores.min(axis=1, keepdims=True, initial=0) - 0.01, UNLISTED)


def as_shortlist(scores: np.ndarray | Shortlist) -> Shortlist:
    return scores if isinstance(scores, Shortlist) else Shortlist.whole(np.asarray(scores))


def as_marks(matrix: Any) -> sparse.csr_array:
    """A boolean matrix with sorted rows that stores only what is true."""
    marks = sparse.csr_array(matrix, dtype=bool)
    if not (marks.has_canonical_format and marks.data.all()):
        marks = marks.copy()
        marks.sum_duplicates()
        marks.eliminate_zeros()
    return marks


def row_counts(marks: sparse.csr_array) -> np.ndarray:
    return np.diff(marks.indptr)


def column_counts(marks: sparse.csr_array) -> np.ndarray:
    return np.bincount(marks.indices, minlength=marks.shape[1])


def columns_in(marks: sparse.csr_array, row: int) -> list[int]:
    return marks.indices[marks.indptr[row] : marks.indptr[row + 1]].tolist()


def _top_places(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of each row's `count` highest scores, in ascending order of place."""
    # Partitioning the values is several times quicker than partitioning the places.
    is_top = scores >= np.partition(scores, -count, axis=1)[:, [-count]]
    tied = np.flatnonzero(np.count_nonzero(is_top, axis=1) != count)
    is_top[tied] = False
    is_top[tied[:, None], np.argpartition(scores[tied], -count, axis=1)[:, -count:]] = True
    return np.flatnonzero(is_top).reshape(-1, count) % scores.shape[1]
