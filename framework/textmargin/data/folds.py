"""Splitting documents into folds that each get their share of every category."""

import numpy as np
from scipy import sparse


def stratified_folds(targets: sparse.sparray, n_folds: int, seed: int) -> np.ndarray:
    """A fold for each document, for single- and multi-label data.

    Documents are grouped by their rarest label, then by the rest of their labels, and dealt out
    in turn. Rare categories, which can least afford an uneven split, so get the most even one.
    """
    marks = sparse.csr_array(targets, dtype=bool)
    n_documents, n_categories = marks.shape
    rng = np.random.default_rng(seed)
    support = np.bincount(marks.indices, minlength=n_categories)
    rarity = np.argsort(np.argsort(support, kind="stable"))
    rarest = np.full(n_documents, n_categories)
    rows = np.repeat(np.arange(n_documents), np.diff(marks.indptr))
    np.minimum.at(rarest, rows, rarity[marks.indices])
    # Halving weights put documents that share their commonest labels side by side.
    label_set = marks @ np.exp2(np.maximum(rarity - n_categories, -50.0))
    order = np.lexsort((rng.permutation(n_documents), label_set, rarest))
    folds = np.empty(n_documents, np.int32)
    folds[order] = np.arange(n_documents) % n_folds
    return folds
