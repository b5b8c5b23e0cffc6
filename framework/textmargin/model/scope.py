"""How much a text is like the training data.

Two signs are added, each as standard deviations from what held-out training documents give: the
model's best score, and the text's likeness to the nearest exemplars of that category. An
exemplar stands for at least five documents; in a model of format 2 it is one document.
Likeness is the cosine of embeddings if the model has any. Otherwise it is the cosine of TF-IDF
vectors, times the share of the text's terms that the exemplars have.
"""

from __future__ import annotations

import functools
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.state import State
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist
from textmargin.model.restoring import fields_of, from_fields

IN_SCOPE = 0.5
"""A text below this is unlike the training data."""
USUALLY_OUT_OF_SCOPE = 0.05
"""The scale is set so that about this share of familiar texts is below that."""
# 95 % of a normal distribution lies above the point that gets 0.5.
_MIDPOINT = -1.645
_STEEPNESS = 2.0
# The standard deviation of the sum of both signs, which correlate at about 0.6.
_SUM_DEVIATION = 1.8
_BYTE = 127
# Up to this many are multiplied sooner than SciPy makes its matrices, as in a server's batches.
_FEW_ENTRIES = 1000
_NEAREST_DOCUMENTS = 3
_NEAREST_GROUPS = 1


@attrs.frozen(eq=False, slots=False)
class Exemplars:
    """One block's features of groups of training documents, by category."""

    block: int
    features: np.ndarray | sparse.csr_array
    """Embeddings rounded to bytes, or term counts."""
    starts: np.ndarray
    """Where each category's rows begin, then those with no category, then the end."""
    are_documents: bool = True

    @classmethod
    def of(
        cls, block: int, raw: sparse.csr_array, owners: np.ndarray, n_owners: int, dense: bool
    ) -> Exemplars:
        """`owners` has each row's category, ascending."""
        starts = np.searchsorted(owners, np.arange(n_owners + 1))
        return cls(block, _as_bytes(raw).astype(np.int8) if dense else raw, starts, False)

    def likeness(
        self, raw: sparse.csr_array, lengths: np.ndarray | None, owners: np.ndarray
    ) -> np.ndarray:
        """Of each document to the exemplars of its own entry in `owners`; NaN if that has none."""
        if isinstance(self.features, np.ndarray):
            cosines = self._dense_cosines(raw, owners)
            known = 1.0
        else:
            assert lengths is not None
            cosines = self._term_cosines(raw, owners)
            known = raw @ self._is_known / np.maximum(lengths, 1e-9)
        total = np.sort(cosines, axis=1)[:, -self._nearest :].sum(axis=1)
        counts = np.minimum(self._sizes[owners], self._nearest)
        return np.where(counts > 0, known * total / np.maximum(counts, 1), np.nan)

    def formula(self) -> dict[str, Any] | None:
        """For exemplars of terms: what `likeness` compares a text with."""
        if isinstance(self.features, np.ndarray):
            return None
        counts = sparse.csr_array(self.features)
        _, values = self._weighted(counts)
        return {
            "idf": self._idf,
            "vectors": sparse.csr_array((values, counts.indices, counts.indptr), counts.shape),
            "owners": np.repeat(np.arange(len(self._sizes)), self._sizes),
            "nearest": self._nearest,
        }

    @property
    def _nearest(self) -> int:
        return _NEAREST_DOCUMENTS if self.are_documents else _NEAREST_GROUPS

    @functools.cached_property
    def _sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def _slots(self) -> int:
        return max(int(self._sizes.max()), 1)

    def _dense_cosines(self, raw: sparse.csr_array, owners: np.ndarray) -> np.ndarray:
        # Whole numbers multiply exactly, so a result does not depend on the rest of its batch.
        vectors = _as_bytes(raw)
        cosines = np.zeros((len(owners), self._slots))
        for owner in np.unique(owners).tolist():
            rows = np.flatnonzero(owners == owner)
            own = self.features[self.starts[owner] : self.starts[owner + 1]].astype(np.float64)
            lengths = np.outer(*(np.linalg.norm(x, axis=1) for x in (vectors[rows], own)))
            cosines[rows, : len(own)] = vectors[rows] @ own.T / np.maximum(lengths, 1)
        return cosines

    def _term_cosines(self, raw: sparse.csr_array, owners: np.ndarray) -> np.ndarray:
        keys, by_key = self._index
        rows, values = self._weighted(raw)
        wanted = owners[rows].astype(np.int64) * raw.shape[1] + raw.indices
        places = np.searchsorted(keys, wanted)
        found = np.flatnonzero(keys[places] == wanted)
        if len(found) <= _FEW_ENTRIES:
            return _product(rows[found], places[found], values[found], len(owners), by_key)
        arrays = values[found], places[found], np.searchsorted(found, raw.indptr)
        return (sparse.csr_array(arrays, (len(owners), len(keys))) @ by_key).toarray()

    @functools.cached_property
    def _idf(self) -> np.ndarray:
        counts = sparse.csr_array(self.features)
        frequency = np.bincount(counts.indices, minlength=counts.shape[1])
        return (frequency > 0) * (1 + np.log((1 + counts.shape[0]) / (1 + frequency)))

    @functools.cached_property
    def _is_known(self) -> np.ndarray:
        return (self._idf > 0).astype(float)

    def _weighted(self, counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's row, and its value in a vector of unit length."""
        rows = np.arange(counts.shape[0]).repeat(counts.indptr[1:] - counts.indptr[:-1])
        values = np.log1p(counts.data) * self._idf[counts.indices]
        lengths = np.sqrt(np.bincount(rows, values * values))
        return rows, (values / np.where(lengths > 0, lengths, 1)[rows]).astype(np.float32)

    @functools.cached_property
    def _index(self) -> tuple[np.ndarray, sparse.csr_array]:
        """Each pair of a category and a term, and its weight in each of that category's rows."""
        counts = sparse.csr_array(self.features)
        rows, values = self._weighted(counts)
        owners = np.searchsorted(self.starts, rows, side="right") - 1
        keys, places = np.unique(owners * counts.shape[1] + counts.indices, return_inverse=True)
        keys = np.append(keys, np.iinfo(np.int64).max)  # so that every search ends at some key
        cells = values, (places, rows - self.starts[owners])
        return keys, sparse.csr_array(cells, (len(keys), self._slots))


def _product(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, size: int, right: sparse.csr_array
) -> np.ndarray:
    """Of the matrix that has these entries with `right`, added up in the order that SciPy would."""
    starts = right.indptr[columns]
    counts = right.indptr[columns + 1] - starts
    at = np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
    cells = (rows * right.shape[1]).repeat(counts) + right.indices[at]
    product = np.zeros(size * right.shape[1], np.float32)
    np.add.at(product, cells, values.repeat(counts) * right.data[at])
    return product.reshape(size, right.shape[1])


def _as_bytes(raw: sparse.csr_array) -> np.ndarray:
    vectors = raw.toarray().astype(np.float64)
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-30)
    return np.rint(vectors * (_BYTE / largest))


@attrs.frozen(eq=False)
class Scope:
    """Each pair is a mean and a standard deviation; None where training could not measure it."""

    score: tuple[float, float] | None = None
    likeness: tuple[float, float] | None = None
    exemplars: Exemplars | None = None

    def state(self) -> State:
        return attrs.asdict(self, recurse=False) | {"exemplars": fields_of(self.exemplars)}

    @classmethod
    def restore(cls, state: State) -> Scope:
        return cls(**{**state, "exemplars": from_fields(Exemplars, state["exemplars"])})

    def formula(self) -> dict[str, Any]:
        """The numbers that `in_scope` uses beside its fields."""
        return {
            "midpoint": _MIDPOINT,
            "steepness": _STEEPNESS,
            "sum_deviation": _SUM_DEVIATION,
            "exemplars": None if self.exemplars is None else self.exemplars.formula(),
        }

    def in_scope(self, best_scores: np.ndarray, likeness: np.ndarray | None) -> np.ndarray:
        """From 0 to 1. With nothing measured, it is only the best score, rescaled."""
        best = best_scores.astype(np.float64)
        by_score = None if self.score is None else (best - self.score[0]) / self.score[1]
        evidence = best if by_score is None else by_score - _MIDPOINT
        if self.likeness is not None and likeness is not None:
            total = (likeness - self.likeness[0]) / self.likeness[1]
            if by_score is not None:
                total = (total + by_score) / _SUM_DEVIATION
            evidence = np.where(np.isnan(likeness), evidence, total - _MIDPOINT)
        return _logistic(_STEEPNESS * evidence)


def best_scores(scores: Shortlist, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """How firm each document's answer is, and its best category; one past the last for none."""
    top = np.arange(len(scores)), scores.scores.argmax(axis=1)
    best = scores.scores[top]
    owners = top[1] if scores.is_whole else scores.columns[top]
    if not schema.may_be_empty:
        return best, owners
    return np.abs(best), np.where(best > 0, owners, scores.n_categories)


def mean_and_deviation(values: np.ndarray) -> tuple[float, float] | None:
    deviation = float(values.std()) if len(values) >= 10 else 0.0
    return (float(values.mean()), deviation) if deviation > 1e-6 else None


def _logistic(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))
