"""The documents that a trainer works on."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from textmargin.data.access import OPEN, Access
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.families import Relations, with_groups, with_small_groups
from textmargin.data.folds import Splitting, stratified_sample
from textmargin.data.label_map import LabelMap
from textmargin.data.labels import Labels
from textmargin.runtime.context import Context
from textmargin.training.counting import Counting
from textmargin.training.partitions import Partitions

NAME = -1
UNLABELLED = -2
"""The positions of a category's name, and of a text whose labels may be guessed."""


@attrs.frozen(eq=False, slots=False)
class Dataset:
    documents: Partitions
    """Those that the user labelled, and then one for each category that was given by name."""
    positions: np.ndarray
    """Each one's position in the user's data, which also has those not labelled yet."""
    fingerprints: np.ndarray
    relations: Relations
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
    label_maps: Sequence[LabelMap] = ()
    """Those that have changed its categories' names, the oldest first."""
    access: Access = OPEN
    """Who may read all that it was made from."""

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

    @functools.cached_property
    def families(self) -> np.ndarray:
        """For each labelled document, its family, which also holds its group."""
        return with_groups(self.relations.families[: self.n_labelled], self.splitting.groups)

    @functools.cached_property
    def sources(self) -> np.ndarray:
        """Every document's source, which holds its group only if that is small, as a customer's."""
        families = self.relations.sources
        if (groups := self.splitting.groups) is None:
            return families
        labelled = with_small_groups(families[: len(groups)], groups)
        return np.append(labelled, len(groups) + families[len(groups) :])

    def counting(self, column: str | None, weights: np.ndarray | None) -> Counting:
        """For the terms of the texts, or of one column."""
        relations = self.relations
        if column is not None:
            relations = self.documents.relations(self.fingerprints, self.context, column)
        return Counting(Relations(self.sources, relations.private), self.positions == NAME, weights)

    def subset(self, rows: np.ndarray) -> Dataset:
        return attrs.evolve(
            self,
            documents=self.documents.subset(rows, self.context),
            positions=self.positions[rows],
            fingerprints=self.fingerprints[rows],
            relations=self.relations.subset(rows),
            splitting=self.splitting.subset(rows[rows < self.n_labelled]),
        )

    def with_unlabelled(self) -> Dataset:
        """With its unlabelled documents as the last rows."""
        documents = self.documents.followed_by(self.unlabelled, self.context)
        prints = np.append(self.fingerprints, fingerprints(self.unlabelled))
        return attrs.evolve(
            self,
            documents=documents,
            positions=np.append(self.positions, np.full(len(self.unlabelled), UNLABELLED)),
            fingerprints=prints,
            relations=documents.relations(prints, self.context),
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


def relations_of(
    documents: Partitions, prints: np.ndarray, known: Iterable[Dataset], context: Context
) -> Relations:
    """Targets that are labelled on the same texts find their families once."""
    for data in known:
        if np.array_equal(data.fingerprints[: data.n_labelled], prints):
            return data.relations.subset(np.arange(len(prints)))
    return documents.relations(prints, context)
