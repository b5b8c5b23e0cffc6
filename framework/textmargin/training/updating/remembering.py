"""The exemplars of an updated model, which are no more than training would have kept."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.families import first_members
from textmargin.features.extraction import move_columns
from textmargin.features.values import unit_rows
from textmargin.model.pipeline import Pipeline
from textmargin.model.scope import Exemplars, Scope
from textmargin.training.dataset import Dataset
from textmargin.training.exemplars import (
    TEXTS_PER_EXEMPLAR,
    draw_rows,
    rarest_categories,
    scope_of_raw,
    summed,
)
from textmargin.training.updating.categories import Change
from textmargin.training.updating.growing import Grown
from textmargin.training.updating.learning import Stage

# About what training's own limits come to.
_MOST_EXEMPLARS = 4000
_MOST_ENTRIES = 120_000
# Two means of embeddings that are this alike may be of nearly the same texts.
_SAME_COSINE = 0.95


def moved_scope(pipeline: Pipeline, blocks: Sequence[Grown], change: Change) -> Scope:
    scope = pipeline.answerer.scope
    if scope.exemplars is None:
        return scope
    exemplars = _moved(scope.exemplars, blocks[scope.exemplars.block], change)
    return Scope(scope.score) if exemplars is None else attrs.evolve(scope, exemplars=exemplars)


def exemplars_for(
    own: Sequence[Grown], blocks: Sequence[Sequence[Grown]], scopes: Sequence[Scope]
) -> list[Exemplars]:
    """Those of either stage that are of one of these blocks, numbered for them."""
    found = []
    for theirs, scope in zip(blocks, scopes, strict=True):
        if scope.exemplars is not None and (block := theirs[scope.exemplars.block]) in own:
            found.append(attrs.evolve(scope.exemplars, block=own.index(block)))
    return found


def with_new_exemplars(scope: Scope, stage: Stage, blocks: Sequence[Grown], data: Dataset) -> Scope:
    most = stage.pipeline.method.exemplars
    if not (len(data) and most):
        return scope
    if scope.exemplars is None:
        own = scope_of_raw([(x.extractor.block, x.raw, x.lengths) for x in blocks], data, most)
        return attrs.evolve(own, score=scope.score)
    block = blocks[scope.exemplars.block]
    exemplars = _with_additions(scope.exemplars, block, data, stage.old_support, most)
    return attrs.evolve(scope, exemplars=exemplars)


def _moved(exemplars: Exemplars, block: Grown, change: Change) -> Exemplars | None:
    """For the grown block and the new categories. Those of single documents are given up."""
    if exemplars.are_documents:
        return None
    size = len(change.after.names)
    owners = np.append(change.columns, size)[_owners(exemplars)]
    rows = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    features = exemplars.features[rows]
    if sparse.issparse(features):
        features = move_columns(features, block.columns, block.extractor.width)
    starts = np.searchsorted(owners[rows], np.arange(size + 2))
    return attrs.evolve(exemplars, features=features, starts=starts)


def _with_additions(
    old: Exemplars, block: Grown, data: Dataset, old_support: np.ndarray, per_category: int
) -> Exemplars:
    """A category gets a new one only from five unrelated texts of one update."""
    is_dense = isinstance(old.features, np.ndarray)
    owners = rarest_categories(data.labels)
    is_usable = (first_members(data.sources) == np.arange(len(data))) & (data.fingerprints != 0)
    usable = np.flatnonzero(is_usable & (np.diff(block.raw.indptr) > 0))
    most = TEXTS_PER_EXEMPLAR * _MOST_EXEMPLARS
    rows = usable[draw_rows(owners[usable], per_category, most, data.context.seed)]
    if len(rows) and not is_dense:
        rows = rows[~_may_be_in(block.raw[rows], sparse.csr_array(old.features))]
        rows = rows[np.bincount(owners[rows])[owners[rows]] >= TEXTS_PER_EXEMPLAR]
    if not len(rows):
        return old
    n_owners = len(old.starts) - 1
    new = summed(old.block, block.raw[rows], owners[rows], n_owners, is_dense)
    if is_dense:
        new = _only(new, np.flatnonzero(_likeness(new, old) < _SAME_COSINE))

    # Each side keeps exemplars in proportion to the documents that it stands for.
    rng = np.random.default_rng([data.context.seed, int(old_support.sum())])
    old_sizes = np.append(old_support, max(old_support.mean(), 1))
    new_sizes = np.bincount(owners, minlength=n_owners)
    turns = np.append(_turns(old, old_sizes, rng), _turns(new, new_sizes, rng))
    all_owners = np.append(_owners(old), _owners(new))
    stack = np.vstack if is_dense else lambda parts: sparse.vstack(parts, "csr")
    order = np.lexsort((turns, all_owners))
    starts = np.searchsorted(all_owners[order], np.arange(n_owners + 1))
    both = Exemplars(old.block, stack([old.features, new.features])[order], starts, False)
    return _only(both, _affordable(both, old, max(per_category // TEXTS_PER_EXEMPLAR, 1)))


def _owners(exemplars: Exemplars) -> np.ndarray:
    return np.repeat(np.arange(len(exemplars.starts) - 1), np.diff(exemplars.starts))


def _only(exemplars: Exemplars, rows: np.ndarray) -> Exemplars:
    starts = np.searchsorted(rows, exemplars.starts)
    return attrs.evolve(exemplars, features=exemplars.features[rows], starts=starts)


def _may_be_in(texts: sparse.csr_array, exemplars: sparse.csr_array) -> np.ndarray:
    """Whether some exemplar has all a text's terms.

    A text that is sent again must not join a second exemplar, or the difference between the two
    could be a single text.
    """
    if not exemplars.shape[0]:
        return np.zeros(texts.shape[0], bool)
    present = (exemplars != 0).astype(np.int32).T.tocsr()
    found = []
    for start in range(0, texts.shape[0], 1000):
        own = (texts[start : start + 1000] != 0).astype(np.int32)
        found.append((own @ present).max(axis=1).toarray().ravel() == np.diff(own.indptr))
    return np.concatenate(found)


def _likeness(new: Exemplars, old: Exemplars) -> np.ndarray:
    """Of each new mean to the nearest old one."""
    own, others = (unit_rows(sparse.csr_array(x.features.astype(np.float32))) for x in (new, old))
    return np.asarray(own @ others.T.toarray()).max(axis=1, initial=0)


def _turns(exemplars: Exemplars, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """When each would be drawn from its category's documents, in a random order."""
    owners = _owners(exemplars)
    order = np.lexsort((rng.random(len(owners)), owners))
    ranks = np.argsort(order) - exemplars.starts[owners]
    return (ranks + rng.random(len(owners))) / np.maximum(sizes[owners], 1)


def _affordable(both: Exemplars, old: Exemplars, per_category: int) -> np.ndarray:
    """The rows to keep: each category's first, as many as fit."""
    ranks = np.arange(both.starts[-1]) - both.starts[_owners(both)]
    fitting = np.searchsorted(np.cumsum(np.bincount(ranks)), _MOST_EXEMPLARS, side="right")
    if isinstance(both.features, sparse.csr_array):
        entries = np.cumsum(np.bincount(ranks, np.diff(both.features.indptr)))
        most = max(_MOST_ENTRIES, old.features.size)
        fitting = min(fitting, np.searchsorted(entries, most, side="right"))
    return np.flatnonzero(ranks < max(min(per_category, int(fitting)), 1))
