"""Counting one part's terms, and the families that have each in their own words.

A text's own words are what is left without its long numbers, its e-mail addresses and the
passages that another text had first. Only those count toward keeping a term. The vectors that a
model learns from are still of the whole texts.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.features import Tokenizer
from textmargin.data.counts import MIN_FAMILIES, SharedTexts, Spellings, counted_spellings
from textmargin.data.families import Relations
from textmargin.features.extraction import count_terms

_SAMPLE_STEP = 16  # one entry in so many
_NO_FAMILY = np.iinfo(np.int32).max
# No document has these families. They vouch for the terms of a category's name.
_PUBLIC_FAMILIES = (_NO_FAMILY - 3, _NO_FAMILY - 2, _NO_FAMILY - 1)


@attrs.frozen(eq=False)
class Counting:
    """How much each document counts."""

    relations: Relations | None = None
    """With None, no term is hidden."""
    is_public: np.ndarray | None = None
    """Whether it is a category's name, whose terms are readable however rare they are."""
    weights: np.ndarray | None = None
    """Each document's weight in the totals of terms."""

    def by_part(self, starts: np.ndarray) -> list[Counting]:
        return [self._of_rows(np.arange(start, end)) for start, end in itertools.pairwise(starts)]

    def _of_rows(self, rows: np.ndarray) -> Counting:
        return Counting(
            None if self.relations is None else self.relations.subset(rows),
            None if self.is_public is None else self.is_public[rows],
            None if self.weights is None else self.weights[rows],
        )


@attrs.frozen(eq=False)
class Witnesses:
    """For each term, up to three different families that have it. Those of several parts merge."""

    families: np.ndarray
    """Three rows, and a column for each term."""

    @classmethod
    def of(cls, terms: np.ndarray, families: np.ndarray, width: int) -> Witnesses:
        """The witnesses among pairs of a term's column and a family that has the term."""
        found = np.full((MIN_FAMILIES, width), _NO_FAMILY, np.int32)
        for lowest in found:
            np.minimum.at(lowest, terms, families)
            is_further = families > lowest[terms]
            terms = terms[is_further]
            families = families[is_further]
        return cls(found)

    @classmethod
    def in_rows(cls, counts: sparse.csr_array, families: np.ndarray) -> Witnesses:
        """The witnesses in a matrix of texts by terms, given each text's family."""
        terms = counts.indices
        of_entries = np.repeat(families, np.diff(counts.indptr))
        # Most entries are of common terms, for which a sample finds enough witnesses.
        found = cls.of(terms[::_SAMPLE_STEP], of_entries[::_SAMPLE_STEP], counts.shape[1]).families
        is_open = found[-1] == _NO_FAMILY
        rest = np.flatnonzero(is_open[terms])
        others = cls.of(terms[rest], of_entries[rest], counts.shape[1]).families
        return cls(np.where(is_open, others, found))

    def merged(self, other: Witnesses, places: np.ndarray, width: int) -> Witnesses:
        """These witnesses and another part's, whose terms have `places` among all the `width`."""
        found = np.full((MIN_FAMILIES, width), _NO_FAMILY, np.int32)
        found[:, : self.families.shape[1]] = self.families
        both = np.concatenate([found[:, places], other.families]).ravel()
        terms = np.tile(np.arange(len(places)), 2 * MIN_FAMILIES)
        found[:, places] = Witnesses.of(terms, both, len(places)).families
        return Witnesses(found)

    @property
    def counts(self) -> np.ndarray:
        return np.count_nonzero(self.families != _NO_FAMILY, axis=0)


@attrs.frozen(eq=False)
class PartCounts:
    terms: Sequence[str]
    """Some may be in no text, as the gaps in the texts' own words give terms too."""
    matrix: sparse.csr_array
    spellings: Spellings
    witnesses: Witnesses


def count_part(tokenizer: Tokenizer, texts: Sequence[str], counting: Counting) -> PartCounts:
    size = len(texts)
    # Both forms of the texts are counted at once, so that each term is made only once.
    both, own_rows = _with_own_words(texts, counting)
    counts = count_terms(tokenizer, both)
    spellings = counted_spellings(counts.spellings, both, own_rows)
    if counting.relations is None:
        no_witnesses = Witnesses(np.full((MIN_FAMILIES, len(counts.terms)), _NO_FAMILY, np.int32))
        return PartCounts(counts.terms, counts.matrix, spellings, no_witnesses)
    families = np.full(len(both), _NO_FAMILY, np.int32)
    families[own_rows] = counting.relations.families
    witnesses = Witnesses.in_rows(counts.matrix, families)
    if counting.is_public is not None:
        public_terms = counts.matrix[np.flatnonzero(counting.is_public)].indices
        witnesses.families[:, public_terms] = np.array(_PUBLIC_FAMILIES)[:, None]
    return PartCounts(counts.terms, _first_rows(counts.matrix, size), spellings, witnesses)


def _first_rows(matrix: sparse.csr_array, size: int) -> sparse.csr_array:
    """As `matrix[:size]`, which would go through every entry."""
    end = matrix.indptr[size]
    arrays = matrix.data[:end], matrix.indices[:end], matrix.indptr[: size + 1]
    return sparse.csr_array(arrays, (size, matrix.shape[1]))


def _with_own_words(texts: Sequence[str], counting: Counting) -> tuple[Sequence[str], np.ndarray]:
    """The texts to count, and for each document the row among them that has its own words.

    The whole texts come first. After them come the own words of each text that has others too.
    """
    own_rows = np.arange(len(texts))
    if counting.relations is None:
        return texts, own_rows
    memo = texts.memo if isinstance(texts, SharedTexts) else {}
    if __name__ not in memo:
        left = counting.relations.private.cut_from(texts)
        own_rows[list(left)] = len(texts) + np.arange(len(left))
        kind = SharedTexts if isinstance(texts, SharedTexts) else list
        memo[__name__] = kind([*texts, *left.values()]), own_rows
    return memo[__name__]
