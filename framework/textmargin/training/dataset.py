"""The labelled documents that a trainer works on."""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.data.folds import stratified_folds
from textmargin.data.labels import LabelCounts, warn_of_unlabelled
from textmargin.errors import DataError, warn
from textmargin.runtime.context import Context
from textmargin.training.partitions import Partitions

# Fewer categories than this are cheap to train, and may well be one example of each.
_MANY_CATEGORIES = 20


@attrs.frozen(eq=False)
class Dataset:
    documents: Partitions
    label_counts: LabelCounts
    positions: np.ndarray
    """Each document's position in the user's data, which also has those not labelled yet."""

    @classmethod
    def of(cls, data: Partitions, context: Context) -> Dataset:
        """The labelled documents, if they can be learnt from."""
        if not len(data):
            raise DataError("there are no documents to train on")
        if not data.categories:
            raise DataError("no document has a label; name the labels' column with --label-column")
        warn_of_unlabelled(data.labelled, data.status, "training")
        positions = np.flatnonzero(data.labelled)
        data = data if data.labelled.all() else data.subset(positions, context)
        _check_categories(data)
        sizes = np.bincount(data.targets.indices, minlength=len(data))
        return cls(data, LabelCounts(bool((sizes == 1).all()), bool((sizes == 0).any())), positions)

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def support(self) -> np.ndarray:
        """For each category, its documents."""
        return np.diff(self.documents.targets.indptr)

    def subset(self, rows: np.ndarray, context: Context) -> Dataset:
        documents = self.documents.subset(rows, context)
        return attrs.evolve(self, documents=documents, positions=self.positions[rows])

    def sample_rows(self, size: int, seed: int) -> np.ndarray:
        """A stratified sample, ascending."""
        # As many folds as documents give each document's place in the stratified order.
        place = stratified_folds(self.documents.targets, len(self), seed)
        return np.flatnonzero(place.astype(np.int64) * size % len(self) < size)


def _check_categories(data: Partitions) -> None:
    if data.targets.nnz == len(data) * len(data.categories):
        what = "only one category" if len(data.categories) == 1 else "only one set of categories"
        raise DataError(
            f"there is {what}: every document is labelled '{', '.join(data.categories[:5])}'. "
            "Training needs examples of at least two categories"
        )
    singletons = np.flatnonzero(np.diff(data.targets.indptr) == 1)
    if len(singletons) >= _MANY_CATEGORIES and 2 * len(singletons) > data.targets.nnz:
        warn(
            f"{len(singletons):,} of the {len(data.categories):,} categories have only one "
            f"document, such as '{data.categories[singletons[0]][:40]}'. If these labels are ids "
            "or free text, name the right column with --label-column"
        )
