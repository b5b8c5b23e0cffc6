"""Families: the documents that are not independent of each other.

They are copies, texts that differ only in their numbers, texts that quote each other, and the
mails of one thread. An array of families has a number for each document, which its relatives share.
"""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from textmargin.data.copies import fingerprints, first_copies
from textmargin.data.corpus import Corpus
from textmargin.data.sharing import Links, Sharing
from textmargin.data.shingles import Shingles, window_for
from textmargin.data.spans import Spans

# Quotations chain from one conversation into the next, so they may join only so many texts: a
# fifth of all, within these bounds.
_LARGEST_SHARE = 0.2
_LARGEST_AT_LEAST = 10
_LARGEST_AT_MOST = 100
# Groups that share a text are merged while they stay below this share of the documents.
_SMALL_GROUP_SHARE = 0.05
# A text with so many variants is a notice, if that is also several times what is usual in the
# data, or a good share of it.
_NOTICE_VARIANTS = 20
_NOTICE_TIMES_USUAL = 5
_NOTICE_SHARE = 0.1

Threads = Mapping[int, Sequence[str]]
"""For the rows that are mails, their `Document.thread`."""


@attrs.frozen(eq=False)
class Relations:
    """What some documents have in common."""

    families: np.ndarray
    private: Spans
    """What must not count toward keeping a term: repeated passages, long numbers and addresses."""
    sources: np.ndarray = attrs.field(default=attrs.Factory(lambda x: x.families, takes_self=True))
    """The families, except that all the variants of a notice are one, as they have one writer."""

    @classmethod
    def of(cls, shingles: Shingles, prints: np.ndarray, threads: Threads) -> Relations:
        """`prints` are the documents' fingerprints."""
        sharing = Sharing.of(shingles, prints)
        sources = _sources(sharing, prints, threads)
        return cls(_without_notices(sources, shingles, prints), sharing.private_spans(), sources)

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> Relations:
        if corpus.vectors is not None:
            return cls.of_copies(fingerprints(corpus))
        return cls.of(shingles_of(corpus.texts), fingerprints(corpus), corpus.threads)

    @classmethod
    def of_copies(cls, prints: np.ndarray) -> Relations:
        """The relations of vectors, which can be copies but have no passages."""
        return cls(first_copies(prints), Spans.none())

    def subset(self, rows: np.ndarray) -> Relations:
        """The relations of the documents in these ascending rows."""
        return Relations(self.families[rows], self.private.of_rows(rows), self.sources[rows])

    def followed_by(self, count: int) -> Relations:
        """These relations, with `count` more documents that are related to none."""
        further = max(self.families.max(initial=-1), self.sources.max(initial=-1)) + 1
        new = further + np.arange(count)
        return Relations(np.append(self.families, new), self.private, np.append(self.sources, new))


def shingles_of(texts: Sequence[str]) -> Shingles:
    return Shingles.of(texts, window_for(sum(map(len, texts))))


def find_families(shingles: Shingles, prints: np.ndarray, threads: Threads) -> np.ndarray:
    sources = _sources(Sharing.of(shingles, prints), prints, threads)
    return _without_notices(sources, shingles, prints)


def families_of(corpus: Corpus) -> np.ndarray:
    if corpus.vectors is not None:
        return first_copies(fingerprints(corpus))
    return find_families(shingles_of(corpus.texts), fingerprints(corpus), corpus.threads)


def _without_notices(sources: np.ndarray, shingles: Shingles, prints: np.ndarray) -> np.ndarray:
    """The families: the sources, but with each variant of a notice in a family of its own.

    An automatic notice, such as "Job 17 has failed", is a form that new texts will have too.
    If its variants were held out together, a model would seem never to have learnt it.
    """
    copies = first_copies(prints)
    is_variant = (copies == np.arange(len(copies))) & (shingles.outlines != 0)
    outlines, counts = np.unique(shingles.outlines[is_variant], return_counts=True)
    if counts.max(initial=0) < _NOTICE_VARIANTS:
        return sources
    unusual = min(_NOTICE_TIMES_USUAL * np.median(counts), _NOTICE_SHARE * counts.sum())
    is_notice = np.isin(shingles.outlines, outlines[counts >= max(unusual, _NOTICE_VARIANTS)])
    return first_members(np.where(is_notice, len(copies) + copies, sources))


def _sources(sharing: Sharing, prints: np.ndarray, threads: Threads) -> np.ndarray:
    """Each document's source, as in `Relations.sources`. A source's number is its first row."""
    size = len(prints)
    outlines = (sharing.shingles.outlines >> np.uint64(1)).astype(np.int64)
    keys = np.where(outlines != 0, outlines, prints)
    # The same one of several copies takes part, whatever the order of the rows.
    by_rank = sharing.row_of_rank
    originals = np.empty(size, np.int64)
    originals[by_rank] = by_rank[first_copies(keys[by_rank])]
    is_distinct = originals == np.arange(size)

    sets = _DisjointSets(is_distinct.astype(int))
    in_threads = _thread_links(threads, size)
    sets.join(Links(originals[in_threads.first], originals[in_threads.second]), largest=size)
    largest = np.clip(
        _LARGEST_SHARE * np.count_nonzero(is_distinct), _LARGEST_AT_LEAST, _LARGEST_AT_MOST
    )
    sets.join(sharing.links(is_distinct), int(largest))
    return first_members(sets.roots()[originals])


def _thread_links(threads: Threads, size: int) -> Links:
    rows_of = collections.defaultdict(list)
    for row, names in threads.items():
        for name in names:
            rows_of[name].append(row)
    first: list[int] = []
    second: list[int] = []
    # Some systems put one constant in every mail that they send.
    most = max(size // 2, _LARGEST_AT_LEAST)
    for rows in rows_of.values():
        if len(rows) <= most:
            first += rows[:-1]
            second += rows[1:]
    return Links(np.array(first, np.int64), np.array(second, np.int64))


class _DisjointSets:
    """Sets of the numbers from 0, which can be joined (union-find)."""

    def __init__(self, sizes: np.ndarray) -> None:
        self._parents = list(range(len(sizes)))
        self._sizes = sizes.tolist()

    def join(self, links: Links, largest: int) -> None:
        """Follow each link in turn, unless it would make a set larger than this."""
        parents = self._parents
        sizes = self._sizes
        for one, other in zip(links.first.tolist(), links.second.tolist(), strict=True):
            while parents[one] != one:
                one = parents[one]
            while parents[other] != other:
                other = parents[other]
            if one == other or sizes[one] + sizes[other] > largest:
                continue
            if sizes[one] < sizes[other]:
                one, other = other, one
            parents[other] = one
            sizes[one] += sizes[other]

    def roots(self) -> np.ndarray:
        roots = np.array(self._parents, np.int64)
        while True:
            above = roots[roots]
            if np.array_equal(above, roots):
                return roots
            roots = above


def first_members(families: np.ndarray) -> np.ndarray:
    """For each document, the first row of its family."""
    _, first, place = np.unique(families, return_index=True, return_inverse=True)
    return first[place]


def by_family(texts: Sequence[str], families: np.ndarray) -> list[list[str]]:
    """The texts of each family, in the order of their first members."""
    members = collections.defaultdict(list)
    for text, family in zip(texts, families.tolist(), strict=True):
        members[family].append(text)
    return list(members.values())


def are_unrelated(families: np.ndarray) -> bool:
    return bool(np.diff(np.sort(families)).all())


def family_sizes(families: np.ndarray) -> np.ndarray:
    """For each document, the size of its family."""
    _, place, sizes = np.unique(families, return_inverse=True, return_counts=True)
    return sizes[place]


def joined_families(families: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The families of documents that are related in either of two ways."""
    sets = _DisjointSets(np.ones(len(families), int))
    for each in (families, others):
        sets.join(Links(first_members(each), np.arange(len(each))), largest=len(each))
    return first_members(sets.roots())


def with_groups(families: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Families that also hold each group of a group column.

    Small groups that share a family are merged. Merging large ones could leave only one, so there
    the family goes with the group of its first document.
    """
    if groups is None:
        return families
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    first_groups = group_of[first_members(families)]
    apart = np.flatnonzero(first_groups != group_of)
    sets = _DisjointSets(sizes)
    sets.join(Links(first_groups[apart], group_of[apart]), int(_SMALL_GROUP_SHARE * len(groups)))
    return sets.roots()[first_groups]


def with_small_groups(families: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Like `with_groups`, but a large group, such as a project, is many people and stays apart."""
    if groups is None:
        return families
    merged = with_groups(families, groups)
    is_small = family_sizes(merged) <= _SMALL_GROUP_SHARE * len(merged)
    return np.where(is_small, first_members(merged), first_members(families))
