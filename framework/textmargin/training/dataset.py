"""The documents that a trainer works on."""

from __future__ import annotations

from collections.abc import Mapping

import attrs
import numpy as np

from textmargin.data.copies import fingerprints, first_copies
from textmargin.data.corpus import Corpus
from textmargin.data.counts import MIN_TEXTS
from textmargin.data.folds import Splitting, stratified_sample
from textmargin.data.labels import Labels
from textmargin.runtime.context import Context
from textmargin.training.partitions import Partitions

NAME, UNLABELLED = -1, -2
"""The positions of a category's name, and of a text whose labels may be guessed."""


@attrs.frozen(eq=False, slots=False)
class Dataset:
    documents: Partitions
    """Those that the user labelled, and then one for each category that was given by name."""
    positions: np.ndarray
    """Each one's position in the user's data, which also has those not labelled yet."""
    fingerprints: np.ndarray
    context: Context
    splitting: Splitting = attrs.field(factory=Splitting)
    """For the user's documents only."""
    roles: Mapping[str, str] = attrs.field(factory=dict)
    descriptions: Mapping[str, str] = attrs.field(factory=dict)
    unlabelled: Corpus = attrs.field(factory=lambda: Corpus([]))
    """A sample of those that nobody has judged, in a random order."""
    unlabelled_was_named: bool = False
    """Whether the user gave them in order to have them used."""
    whole: Partitions | None = None
    """All the user's documents, if other targets are labelled on some of them too."""

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.positions >= 0))

    @property
    def labels(self) -> Labels:
        return self.documents.labels

    @property
    def labelled_support(self) -> np.ndarray:
        return self.labels[: self.n_labelled].support

    @property
    def text_counts(self) -> np.ndarray:
        """How much each document counts toward making its terms readable; see `choose_terms`."""
        is_first = first_copies(self.fingerprints) == np.arange(len(self))
        return np.where(self.positions == NAME, MIN_TEXTS, is_first)

    def subset(self, rows: np.ndarray) -> Dataset:
        return attrs.evolve(
            self,
            documents=self.documents.subset(rows, self.context),
            positions=self.positions[rows],
            fingerprints=self.fingerprints[rows],
            splitting=self.splitting.subset(rows[rows < self.n_labelled]),
        )

    def with_unlabelled(self) -> Dataset:
        """With its unlabelled documents as the last rows."""
        return attrs.evolve(
            self,
            documents=self.documents.followed_by(self.unlabelled, self.context),
            positions=np.append(self.positions, np.full(len(self.unlabelled), UNLABELLED)),
            fingerprints=np.append(self.fingerprints, fingerprints(self.unlabelled)),
        )

    def sample_rows(self, size: int, seed: int) -> np.ndarray:
        """A stratified sample, ascending."""
        return stratified_sample(self.labels.marks, size, seed)

    def sample_categories(self, size: int, seed: int) -> Dataset:
        """Categories drawn at random until they have about `size` documents, and no others."""
        support = self.labels.support
        order = np.random.default_rng(seed).permutation(len(support))
        order = order[support[order] <= max(size // 20, np.median(support))]  # none may fill it
        chosen = np.sort(order[: max(np.searchsorted(np.cumsum(support[order]), size), 2)])
        labels = self.labels.only(chosen)
        rows = np.unique(labels.marks.indices)
        return self.subset(rows).relabelled(labels[rows])

    def relabelled(self, labels: Labels) -> Dataset:
        return attrs.evolve(self, documents=attrs.evolve(self.documents, labels=labels))
