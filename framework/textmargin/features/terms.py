"""Which terms a model shows, which it hides as hashes, and finding the columns of both.

A name or a number that few families have says who wrote them. Such a word is kept only as a short
salted hash, since small corpora need their rare words. A rare number is dropped, because every
number could be tried against a hash. Rare pairs and runs overlap, so their hashes could be chained
into a text: they are kept only for a tokenizer whose `min_df` asks for them.
"""

from __future__ import annotations

import bisect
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
# Until this many terms have been looked up, bisecting beats building a dictionary.
_FEW_LOOKUPS = 2000


@attrs.frozen(eq=False)
class HiddenTerms:
    modulus: ClassVar[int] = 2_038_075_199
    """A prime. Unlike a CRC, a remainder is cheap to compute in an exported model."""

    hashes: np.ndarray = attrs.field(factory=lambda: np.zeros(0, np.uint32))
    """Ascending."""
    salt: int = 1
    bits: int = 32

    def hash(self, term: str) -> int:
        checksum = int.from_bytes(term.encode("utf-8", "surrogatepass")) % self.modulus
        return (checksum * self.salt) % 2**64 >> (64 - self.bits)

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
    """Decide which terms a block shows, which it hides, and which it drops.

    `n_families` counts those that have a term in their own words. The order of the columns does
    not depend on that of `terms`.
    """
    wanted = n_documents >= min_df
    common = np.flatnonzero(wanted & (n_families >= MIN_FAMILIES)).tolist()
    long_numbers = _matching(_LONG_NUMBER, terms, common)
    shown = sorted(set(common).difference(long_numbers), key=terms.__getitem__)
    readable = [terms[place] for place in shown]
    rare = long_numbers + np.flatnonzero(wanted & (n_families < MIN_FAMILIES)).tolist()
    if kind != "values":
        rare = _without_chains(terms, rare, n_families, min_df, kind)
    secret = _without_numbers(terms, rare, n_documents, n_families)
    if not secret:
        return ChosenTerms(np.array(shown, np.int64), readable, HiddenTerms())
    # The salt comes from the data, so that the same data gives the same model.
    seed = f"{len(terms)} {' '.join(readable)}".encode("utf-8", "surrogatepass")
    salt = int.from_bytes(hashlib.blake2b(seed, digest_size=8).digest()) >> 1 | 1
    hasher = HiddenTerms(salt=salt, bits=min(len(secret).bit_length() + _SPARE_BITS, 32))
    spelt = [terms[place].encode("utf-8", "surrogatepass") for place in secret]
    checksums = np.array([x % hasher.modulus for x in map(int.from_bytes, spelt)], np.uint64)
    hashes = (checksums * np.uint64(salt) >> np.uint64(64 - hasher.bits)).astype(np.uint32)
    hashes, first, sharing = np.unique(hashes, return_index=True, return_counts=True)
    is_own = sharing == 1
    places = np.array([*shown, *np.array(secret)[first[is_own]]], np.int64)
    return ChosenTerms(places, readable, attrs.evolve(hasher, hashes=hashes[is_own]))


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
    terms: Sequence[str], rare: list[int], n_documents: np.ndarray, n_families: np.ndarray
) -> list[int]:
    """The places of the rare terms that are not numbers, or that may be codes."""
    # In very few documents, it is enough to be half as common as the commonest term.
    fewest = np.clip(n_documents.max(initial=0) / 2, MIN_FAMILIES, _DOCUMENTS_OF_CODE)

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
