"""`sample_weight`, which scikit-learn asks to be exactly as rows repeated in any order."""

from __future__ import annotations

from typing import Any

import numpy as np

from textmargin.data.cells import as_weights
from textmargin.data.corpus import Corpus
from textmargin.errors import DataError

_COLUMN = "sample_weight"
# Whole weights are written out as rows up to this size, or twice the data's.
_MAX_REPEATED = 2000


def weighted(corpus: Corpus, sample_weight: Any) -> tuple[Corpus, str | None]:
    """The documents to train on, and the column that has their weights, if any does."""
    if sample_weight is None:
        return _in_one_order(corpus, always=False), None
    if (shape := np.shape(np.asarray(sample_weight))) != (len(corpus),):
        raise DataError(f"sample_weight has the shape {shape}, not ({len(corpus)},)")
    weights = as_weights(np.asarray(sample_weight).tolist(), corpus.ids, _COLUMN)
    if len({frozenset(corpus.labels[row]) for row in np.flatnonzero(weights)}) < 2:
        raise DataError("sample_weight leaves only one class, and training needs at least two")
    if (weights % 1).any() or weights.sum() > max(_MAX_REPEATED, 2 * len(corpus)):
        corpus.columns = corpus.columns | {_COLUMN: weights.tolist()}
        return corpus, _COLUMN
    rows = np.repeat(np.arange(len(corpus)), weights.astype(int))
    return _in_one_order(corpus.subset(rows.tolist()), always=weights.min() < weights.max()), None


def _in_one_order(corpus: Corpus, always: bool) -> Corpus:
    """Solvers stop at a point that depends on the order, so repeated vectors get a fixed one."""
    if corpus.vectors is None or len(corpus) > _MAX_REPEATED:
        return corpus
    keys = corpus.vectors @ np.sin(np.arange(1.0, corpus.vectors.shape[1] + 1))
    if not always and len(np.unique(keys)) == len(keys):
        return corpus
    return corpus.subset(sorted(range(len(keys)), key=lambda row: (keys[row], corpus.labels[row])))
