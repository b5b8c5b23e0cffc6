"""Term counts, and their totals."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

MIN_FAMILIES = 3
"""A model shows a term or a spelling only if this many families have it."""


@attrs.frozen(eq=False, slots=False)
class Spellings(Mapping[str, str]):
    """For each stem, the word that most documents have, if three or more do and it differs."""

    words: Sequence[str]
    """Distinct."""
    stems: Sequence[str]
    """Each word's stem; empty if the word is dropped."""
    documents: np.ndarray
    """For each word, the documents that have it."""
    occurrences: sparse.csr_array | None = None
    """Texts by words. With it, training need not search the texts for the words again."""

    @functools.cached_property
    def _chosen(self) -> dict[str, str]:
        common = np.flatnonzero(self.documents >= MIN_FAMILIES).tolist()
        common.sort(key=self.words.__getitem__, reverse=True)  # a tie goes to the first in order
        ranked = np.take(common, self.documents[common].argsort(kind="stable")).tolist()
        stems = map(self.stems.__getitem__, ranked)
        words = map(self.words.__getitem__, ranked)
        best = dict(zip(stems, words, strict=True))  # the last of each stem stays
        return {stem: word for stem, word in best.items() if stem and stem != word}

    def __getitem__(self, stem: str) -> str:
        return self._chosen[stem]

    def __iter__(self) -> Iterator[str]:
        return iter(self._chosen)

    def __len__(self) -> int:
        return len(self._chosen)


def counted_spellings(
    spellings: Mapping[str, str], texts: Sequence[str], rows: np.ndarray
) -> Spellings:
    """A tokenizer's spellings for the texts, with how many of those in these rows have each."""
    if isinstance(spellings, Spellings) and spellings.occurrences is not None:
        found = np.bincount(spellings.occurrences[rows].indices, minlength=len(spellings.words))
        return Spellings(spellings.words, spellings.stems, found)
    documents: Counter[str] = Counter()
    if spellings:
        for row in rows.tolist():
            documents.update(set(re.findall(r"\w+", texts[row].casefold())))
    stem_of = {word: stem for stem, word in spellings.items()}
    found = np.array([documents[word.casefold()] for word in stem_of], np.int64)
    return Spellings(list(stem_of), list(stem_of.values()), found)


def merge_spellings(parts: Iterable[Spellings]) -> Spellings:
    """The spellings as if the parts' documents had been counted together."""
    place_of: dict[str, int] = defaultdict(itertools.count().__next__)
    stems: list[str] = []
    documents = np.zeros(0, np.int64)
    for part in parts:
        places = np.fromiter(map(place_of.__getitem__, part.words), np.int64, len(part.words))
        stems += itertools.compress(part.stems, (places >= len(stems)).tolist())
        documents = np.pad(documents, (0, len(stems) - len(documents)))
        documents[places] += part.documents
    return Spellings(list(place_of), stems, documents)


class SharedTexts(list[str]):
    """Texts that several tokenizers will count. They may keep common work in its `memo`."""

    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(texts)
        self.memo: dict[object, Any] = {}


@attrs.frozen(eq=False)
class Counts:
    """How often each term occurs in each of some texts."""

    terms: Sequence[str]
    """Distinct, in any order."""
    matrix: sparse.csr_array
    """Texts by terms, with no entry repeated."""
    spellings: Mapping[str, str] = attrs.field(factory=dict)
    """For stems, the word that users would recognise. A model keeps none that is rare."""


@attrs.frozen(eq=False)
class TermStatistics:
    """Totals over the training documents. They add up across machines; a matrix would not."""

    documents: int
    document_frequency: np.ndarray
    """For each term, the documents that have it."""
    total_frequency: np.ndarray
    """For each term, its occurrences."""

    @classmethod
    def of(cls, counts: sparse.csr_array, weights: np.ndarray | None = None) -> TermStatistics:
        """The totals of a count matrix. A document counts as often as its sample weight says."""
        documents, terms = counts.shape
        each = None if weights is None else np.repeat(weights, np.diff(counts.indptr))
        return cls(
            documents if weights is None else weights.sum(),
            np.bincount(counts.indices, each, terms),
            np.bincount(counts.indices, counts.data if each is None else counts.data * each, terms),
        )

    def take(self, columns: np.ndarray) -> TermStatistics:
        """The totals of some of the terms."""
        return TermStatistics(
            self.documents, self.document_frequency[columns], self.total_frequency[columns]
        )
