"""Learning from unlabelled documents too, under labels that a labeller guesses for them.

The model is an ordinary one, trained on the labelled and the guessed documents together. The
guessing is repeated for each fold, so that the estimate rests on the user's labels alone.
"""

from __future__ import annotations

import functools
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block, Method
from textmargin.contracts.learning import Learner
from textmargin.contracts.problem import Problem, VectorStore, as_store
from textmargin.contracts.unlabelled import PartlyLabelled
from textmargin.errors import PluginError
from textmargin.features.featurizer import Features
from textmargin.features.views import FeatureNames
from textmargin.runtime.context import Context
from textmargin.training.cache import FeatureCache


class Guesser:
    """Holds the features of a dataset's labelled documents, followed by its unlabelled ones."""

    def __init__(self, features: FeatureCache) -> None:
        self._data = features.data
        self._registry = features.registry
        self._context = features.context
        self._vectors: tuple[tuple[Block, ...], sparse.csr_array, VectorStore, Any] | None = None

    @functools.cached_property
    def _all(self) -> FeatureCache:
        return FeatureCache(self._data.with_unlabelled(), self._registry)

    def extend(self, method: Method, rows: np.ndarray) -> FeatureCache:
        """The labelled documents in these rows, then those that get labels guessed from them."""
        assert method.labeller is not None
        data = self._data
        own = self._data.labels[rows]
        whole = rows[~own.partly_judged]  # a labeller takes every cell for a yes or a no
        targets = data.labels[whole].marks
        varied = data.labels[whole].varied
        if not len(varied):
            return self._all.relabelled(rows, own)
        vectors, unlabelled, embedding = self._vectorised(method.features)
        single = own.schema.single
        learner = method.learner
        weights = None if data.documents.weights is None else data.documents.weights[whole]
        labelled = Problem(vectors[whole], targets[:, varied], method.kernels, single, weights)
        fit: Any = functools.partial(_fit, learner, self._context)
        given = PartlyLabelled(labelled, unlabelled, fit, embedding)
        picked, labels = checked_guesses(method.labeller, given, self._context)
        to_all = sparse.eye_array(len(own.names), dtype=bool, format="csr")[varied]
        joined = own.followed_by(labels @ to_all)
        return self._all.relabelled(np.append(rows, len(data) + picked), joined)

    def features(self, method: Method, rows: np.ndarray) -> Features:
        """Of some labelled documents, for a pipeline that kept all the terms."""
        extracted = (self._all.extracted(block) for block in method.features)
        raw = [each.rows(rows, self._context).matrix(self._context) for each in extracted]
        return Features(raw, [""] * len(rows))

    def _vectorised(self, blocks: tuple[Block, ...]) -> tuple[sparse.csr_array, VectorStore, Any]:
        """The labelled vectors, the unlabelled ones, and the columns of an embedding."""
        blocks = tuple(attrs.evolve(block, selector=None) for block in blocks)
        if self._vectors is None or self._vectors[0] != blocks:
            group = self._all.vectorised(blocks)
            size = len(self._data)
            matrix = next(self._context.map(_matrix, group.vectors, [None]))
            extractors = [self._all.extracted(block).extractor for block in blocks]
            starts = FeatureNames(extractors, group.views).starts.tolist()
            spans = (slice(*starts[n : n + 2]) for n, b in enumerate(blocks) if b.embedder)
            self._vectors = blocks, matrix[:size], as_store(matrix[size:]), next(spans, None)
        return self._vectors[1:]


def _fit(learner: Learner, context: Context, problem: Problem) -> Any:
    return learner.fit(problem, context)


def _matrix(vectors: VectorStore, _: None, __: object) -> sparse.csr_array:
    return vectors.matrix()


def checked_guesses(
    labeller: Any, data: PartlyLabelled, context: Context
) -> tuple[np.ndarray, sparse.csr_array]:
    rows, labels = labeller.label(data, context)
    rows = np.asarray(rows)
    labels = sparse.csr_array(labels, dtype=bool)
    labels.eliminate_zeros()
    name = f"{type(labeller).__name__}.label"
    size = data.unlabelled.shape[0]
    is_whole = rows.ndim == 1 and (rows.dtype.kind in "iu" or not len(rows))
    if not is_whole or (np.diff(rows, prepend=-1, append=size) <= 0).any():
        raise PluginError(f"{name} must give ascending rows from 0 to {size - 1}")
    if labels.shape != (shape := (len(rows), data.labelled.n_categories)):
        raise PluginError(f"{name} gave labels of the shape {labels.shape}, not {shape}")
    if data.labelled.single_label and (np.diff(labels.indptr) != 1).any():
        raise PluginError(f"{name} must give each row exactly one label, as the documents have")
    return rows.astype(np.int64), labels
