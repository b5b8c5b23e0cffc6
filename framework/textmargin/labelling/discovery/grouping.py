"""Grouping a sample of the documents, and giving each of the rest to one of those groups."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from textmargin.components.registry import Registry
from textmargin.contracts.features import Embedder
from textmargin.contracts.unlabelled import Clusterer, Points
from textmargin.data.boilerplate import Boilerplate, find_boilerplate
from textmargin.data.copies import fingerprint_of
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.families import by_family, families_of
from textmargin.errors import PluginError
from textmargin.features.values import unit_rows
from textmargin.labelling.discovery.space import Space
from textmargin.runtime.context import Context

LEFT_OVER = -1
_CHARACTERS_COMPARED = 3000


@attrs.frozen(eq=False, slots=False)
class Grouping:
    sample: Sequence[Document]
    boilerplate: Boilerplate
    own_words: Sequence[str]
    families: np.ndarray
    """These two are the sample's."""
    groups: np.ndarray
    """For each document of the sample. One that fits none has a group for its own copies."""
    proper: int
    """How many groups the clusterer found. They come first."""
    space: Space
    means: sparse.csr_array
    """A vector of unit length for each group."""
    typicality: np.ndarray
    """How much each document of the sample is like its group's mean."""

    @classmethod
    def fit(
        cls,
        sample: Sequence[Document],
        n: int | None,
        clusterer: Clusterer,
        embedder: Embedder | None,
        registry: Registry,
        context: Context,
    ) -> Grouping:
        whole = Corpus.from_documents(sample)
        families = families_of(whole)
        boilerplate = find_boilerplate(whole.texts, families)
        compared = _by_own_words(sample, boilerplate)
        space, points = Space.fit(compared, embedder, registry, context)
        # How BLAS rounds depends on its number of threads, and the groups must not.
        with threadpool_limits(1, "blas"):
            groups = checked_groups(clusterer, points, n, context)
        proper = int(groups.max()) + 1
        is_alone = groups == LEFT_OVER
        groups[is_alone] = proper + np.arange(np.count_nonzero(is_alone))
        marks = np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))
        means = unit_rows(sparse.csr_array(marks) @ points.vectors)
        typicality = np.zeros(len(groups))
        for group in range(proper):
            own = np.flatnonzero(groups == group)
            typicality[own] = points.vectors[own] @ means[[group]].toarray()[0]
        return cls(
            sample, boilerplate, compared.texts, families, groups, proper, space, means, typicality
        )

    def members(self, group: int) -> np.ndarray:
        return np.flatnonzero(self.groups == group)

    def texts_by_family(self, rows: np.ndarray) -> list[list[str]]:
        return by_family([self.own_words[row] for row in rows], self.families[rows])

    @functools.cached_property
    def _group_of_text(self) -> dict[int, int]:
        known = dict(zip(map(fingerprint_of, self.sample), self.groups.tolist(), strict=True))
        return known | {0: LEFT_OVER}  # an empty text

    @functools.cached_property
    def _by_column(self) -> sparse.csr_array:
        return self.means[: self.proper].T.tocsr()

    def assign(self, documents: Sequence[Document], context: Context) -> np.ndarray:
        """A text of the sample has its own group, and any other that of the nearest mean."""
        known = [self._group_of_text.get(fingerprint_of(each)) for each in documents]
        groups = np.array([LEFT_OVER if group is None else group for group in known], np.int32)
        rows = [row for row, group in enumerate(known) if group is None]
        if rows and self.proper:
            corpus = _by_own_words([documents[row] for row in rows], self.boilerplate)
            likeness = (self.space.vectors(corpus, context) @ self._by_column).toarray()
            groups[rows] = np.where(likeness.max(axis=1) > 0, likeness.argmax(axis=1), LEFT_OVER)
        return groups


def _by_own_words(documents: Sequence[Document], boilerplate: Boilerplate) -> Corpus:
    return Corpus.from_documents(
        Document(x.id, boilerplate.own_words(x.text)[:_CHARACTERS_COMPARED], vector=x.vector)
        for x in documents
    )


def checked_groups(
    clusterer: Clusterer, points: Points, n: int | None, context: Context
) -> np.ndarray:
    """Numbered from 0 with no gaps."""
    groups = np.asarray(clusterer.cluster(points, n, context))
    size = points.vectors.shape[0]
    name = f"{type(clusterer).__name__}.cluster"
    if groups.shape != (size,) or groups.dtype.kind not in "iu" or groups.min() < LEFT_OVER:
        raise PluginError(f"{name} must give a whole number, -1 or more, for each of {size} rows")
    used = np.unique(groups[groups != LEFT_OVER])
    if n is not None and (len(used) != n or groups.min() == LEFT_OVER):
        raise PluginError(f"{name} was asked for {n} groups, and must put every row in one of them")
    return np.where(groups == LEFT_OVER, LEFT_OVER, np.searchsorted(used, groups))
