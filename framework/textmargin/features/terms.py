"""Which terms a model shows, which it hides as hashes, and finding the columns of both.

A name or a number that few families have says who wrote them. Such a word is kept only as a short
salted hash, since small corpora need their rare words. A rare number is dropped, because every
number could be tried against a hash. Rare pairs and runs overlap, so their hashes could be chained
into a text: they are kept only for a tokenizer whose `min_df` asks for them.
"""

from __future__ import annotations

import bisect
import functools
import hashlib
import re
from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

import attrs
import numpy as np

from textmargin.data.counts import MIN_FAMILIES
from textmargin.data.words import LONG_NUMBER_DIGITS, UNSPACED

HIDDEN_NAME = "(rare term)"

_NUMBER = re.compile(r"\b\d+\b|\d(?:\D*\d){3}")  # but not a word such as mp3
# A phone or card number is private however many texts repeat it.
_LONG_NUMBER = re.compile(rf"\d(?:[\W_]{{0,3}}\d){{{LONG_NUMBER_DIGITS - 1}}}")
# A number that this many documents have may be a code, such as that of an error.
_DOCUMENTS_OF_CODE = 10
# About one unknown term in 2**10 is taken for a hidden one.
_SPARE_BITS = 10
# A level of hashes is full once it has lost one of those bits. The next is this much longer.
_LEVEL_BITS = 2
# Until this many terms have been looked up, bisecting beats building a dictionary.
_FEW_LOOKUPS = 2000


@attrs.frozen(eq=False, slots=False)
class HiddenTerms:
    modulus: ClassVar[int] = 2_038_075_199
    """A prime. Unlike a CRC, a remainder is cheap to compute in an exported model."""

    hashes: np.ndarray = attrs.field(factory=lambda: np.zeros(0, np.uint32))
    """Ascending."""
    salt: int = 1
    bits: int = 32
    levels: int = 1
    """A stored hash cannot be made longer, so updates add levels of longer hashes as terms come.

    Each level's have two bits more than the last's. Those after the first also have a 1 in front.
    """

    def hash(self, term: str) -> int:
        """That of the first level which has the term, or else that of the last."""
        checksum = int.from_bytes(term.encode("utf-8", "surrogatepass")) % self.modulus
        product = (checksum * self.salt) % 2**64
        found = product >> (64 - self.bits)
        for level in range(1, self.levels):
            if found in self._known:
                break
            bits = self._bits_of(level)
            found = 1 << bits | product >> (64 - bits)
        return found

    @functools.cached_property
    def _known(self) -> frozenset[int]:
        return frozenset(self.hashes.tolist())

    def _bits_of(self, level: int) -> int:
        return self.bits + _LEVEL_BITS * level

    def with_room_for(self, count: int) -> HiddenTerms:
        """With as many levels as it takes for the last to hold so many more terms."""
        levels = self.levels
        first_of_last = 0 if levels == 1 else 1 << self._bits_of(levels - 1)
        used = len(self) - int(np.searchsorted(self.hashes, first_of_last))
        while self._bits_of(levels) < 32:
            if (used + count).bit_length() + _SPARE_BITS - 1 <= self._bits_of(levels - 1):
                break
            levels += 1
            used = 0
        return attrs.evolve(self, levels=levels)

    @classmethod
    def for_terms(cls, count: int, seed: str) -> HiddenTerms:
        """With none yet. The salt comes from the data, so the same data gives the same model."""
        digest = hashlib.blake2b(seed.encode("utf-8", "surrogatepass"), digest_size=8).digest()
        salt = int.from_bytes(digest) >> 1 | 1
        return cls(salt=salt, bits=min(count.bit_length() + _SPARE_BITS, 32))

    def __len__(self) -> int:
        return len(self.hashes)


class ChosenTerms(NamedTuple):
    places: np.ndarray
    """For each of the block's columns, its place among the terms that were offered."""
    readable: list[str]
    hidden: HiddenTerms


def choose_terms(
    terms: Sequence[str],
    n_documents: np.ndarray,
    n_families: np.ndarray,
    min_df: int,
    kind: Literal["words", "runs", "values"],
) -> ChosenTerms:
    """Give the terms that a block keeps their columns, whatever the order of `terms`."""
    shown, secret = shown_and_hidden(terms, n_documents, n_families, min_df, kind)
    readable = [terms[place] for place in shown]
    if not secret:
        return ChosenTerms(np.array(shown, np.int64), readable, HiddenTerms())
    hasher = HiddenTerms.for_terms(len(secret), f"{len(terms)} {' '.join(readable)}")
    spelt = [terms[place].encode("utf-8", "surrogatepass") for place in secret]
    checksums = np.array([x % hasher.modulus for x in map(int.from_bytes, spelt)], np.uint64)
    hashes = (checksums * np.uint64(hasher.salt) >> np.uint64(64 - hasher.bits)).astype("u4")
    hashes, first, sharing = np.unique(hashes, return_index=True, return_counts=True)
    is_own = sharing == 1
    places = np.array([*shown, *np.array(secret)[first[is_own]]], np.int64)
    return ChosenTerms(places, readable, attrs.evolve(hasher, hashes=hashes[is_own]))


def shown_and_hidden(
    terms: Sequence[str],
    n_documents: np.ndarray,
    n_families: np.ndarray,
    min_df: int,
    kind: Literal["words", "runs", "values"],
    n_earlier: int = 0,
) -> tuple[list[int], list[int]]:
    """The places of the terms to show, in their order, and of those to hide. The rest are dropped.

    `n_families` counts those that have a term in their own words. `n_earlier` is how many
    documents the model has learnt from already.
    """
    wanted = n_documents >= min_df
    common = np.flatnonzero(wanted & (n_families >= MIN_FAMILIES)).tolist()
    long_numbers = _matching(_LONG_NUMBER, terms, common)
    shown = sorted(set(common).difference(long_numbers), key=terms.__getitem__)
    rare = long_numbers + np.flatnonzero(wanted & (n_families < MIN_FAMILIES)).tolist()
    if kind != "values":
        rare = _without_chains(terms, rare, n_families, min_df, kind)
    return shown, _without_numbers(terms, rare, n_documents, n_families, n_earlier)


def _without_chains(
    terms: Sequence[str], rare: list[int], n_families: np.ndarray, min_df: int, kind: str
) -> list[int]:
    """The places of the rare terms that are single words, or pairs and runs that were asked for."""
    # A pair or a run that is in nobody's own words may be made from a number or an address.
    is_allowed = ((n_families > 0) & (min_df < MIN_FAMILIES)).tolist()
    if kind == "runs":
        return [place for place in rare if is_allowed[place]]
    kept = [place for place in rare if is_allowed[place] or " " not in terms[place]]
    # A script without spaces gives its pairs of characters as words, whether asked for or not.
    return [place for place in kept if len(terms[place]) != 2 or not UNSPACED.match(terms[place])]


def _without_numbers(
    terms: Sequence[str],
    rare: list[int],
    n_documents: np.ndarray,
    n_families: np.ndarray,
    n_earlier: int,
) -> list[int]:
    """The places of the rare terms that are not numbers, or that may be codes."""
    # In very few documents, it is enough to be half as common as the commonest term.
    fewest = np.clip((n_earlier + n_documents.max(initial=0)) / 2, MIN_FAMILIES, _DOCUMENTS_OF_CODE)

    def is_code(place: int) -> bool:
        # A short one that is in nobody's own words is a group of a long number.
        is_whole = n_families[place] > 0 or _LONG_NUMBER.search(terms[place]) is not None
        return is_whole and n_documents[place] >= fewest

    numbers = {place for place in _matching(_NUMBER, terms, rare) if not is_code(place)}
    return [place for place in rare if place not in numbers]


def _matching(pattern: re.Pattern[str], terms: Sequence[str], places: list[int]) -> list[int]:
    """Those of the places whose term has the pattern."""
    # Most terms are only letters and spaces, which is far quicker to test.
    others = [place for place in places if not terms[place].replace(" ", "a").isalpha()]
    return [place for place in others if pattern.search(terms[place])]


class TermIndex:
    """Finds the column of each term, or -1. It builds its tables only after many look-ups."""

    def __init__(self, readable: Sequence[str], hidden: HiddenTerms) -> None:
        self._readable = readable
        self._hidden = hidden
        self._lookups = 0
        self._table: _Table | None = None

    @property
    def is_busy(self) -> bool:
        return self._table is not None

    def columns(self, terms: Sequence[str]) -> list[int]:
        if self._table is None:
            self._lookups += len(terms)
            if self._lookups <= _FEW_LOOKUPS:
                return [self._bisected(term) for term in terms]
            self._table = _Table(self._readable, self._hidden)
        if len(self._hidden):
            return list(map(self._table.__getitem__, terms))
        return list(map(self._table.get, terms, [-1] * len(terms)))

    def __contains__(self, term: object) -> bool:
        return isinstance(term, str) and self._bisected(term) >= 0

    def _bisected(self, term: str) -> int:
        place = bisect.bisect_left(self._readable, term)
        if place < len(self._readable) and self._readable[place] == term:
            return place
        hashes = self._hidden.hashes
        wanted = self._hidden.hash(term)
        place = bisect.bisect_left(hashes, wanted)
        if place < len(hashes) and hashes[place] == wanted:
            return len(self._readable) + place
        return -1


class _Table(dict[str, int]):
    def __init__(self, readable: Sequence[str], hidden: HiddenTerms) -> None:
        super().__init__(zip(readable, range(len(readable)), strict=True))
        self._hash = hidden.hash
        self._by_hash = {x: column for column, x in enumerate(hidden.hashes.tolist(), len(self))}

    def __missing__(self, term: str) -> int:
        return self._by_hash.get(self._hash(term), -1)
