"""The words of many texts at once, as hashes with their places.

They serve to compare passages, whatever tokenizer a model has. No model stores these hashes, so
they may change in any release.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Sequence

import attrs
import numpy as np

_SOUTH_EAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer
_KANA_AND_HAN = "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
_KANA_AND_HAN += "\U00020000-\U000323af"
UNSPACED = re.compile(f"[{_SOUTH_EAST_ASIAN}{_KANA_AND_HAN}]")
"""A character of a script that has no spaces. Each counts as a word."""
_SYLLABLE = re.compile(f"[{_KANA_AND_HAN}]")

WORD_WEIGHT = 4
"""A word says about as much as two Chinese characters, or four Thai ones."""
# A number with this many digits, such as a phone number, is treated as private.
LONG_NUMBER_DIGITS = 7
# As in "(020) 7946 - 0958", or where a line of a quotation breaks inside the number.
_WIDEST_GAP_IN_NUMBER = 8

_HASH_BASE = 0x9E3779B1

# The kinds of character. Those from _LETTER on make up words.
_UNKNOWN = 0
_GAP = 1
_LINE_BREAK = 2
_QUOTE_MARK = 3
_ADDRESS_MARK = 4
_AT_SIGN = 5
_LETTER = 6
_DIGIT = 7
_UNSPACED_LETTER = 8
_UNSPACED_SYLLABLE = 9
_WEIGHT_OF_KIND = np.array([0, 0, 0, 0, 0, 0, WORD_WEIGHT, WORD_WEIGHT, 1, 2], np.int32)

# These three have an entry for each code point, and are filled in as characters are met.
_KINDS = np.zeros(0x110000, np.uint8)
_HASH_VALUES = np.zeros(0x110000, np.uint32)
_IS_CAPITAL = np.zeros(0x110000, bool)


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """Each bit of a result depends on all those of its 64-bit number, as in SplitMix64."""
    mixed = numbers * np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(31)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(29)
    return mixed


@attrs.frozen(eq=False)
class HashedWords:
    """Each array has an entry for every word, in order."""

    hashes: np.ndarray
    """The same for a word in upper and in lower case."""
    rows: np.ndarray
    lines: np.ndarray
    """These rise from each line to the next, through all the texts."""
    starts: np.ndarray
    ends: np.ndarray
    """These two count characters from the start of the word's own text."""
    weights: np.ndarray
    is_quoted: np.ndarray
    """Whether its line is marked as a quotation."""
    is_number: np.ndarray
    """Whether it is all digits, or a reference such as K7QXZM, and no word such as mp3."""
    is_capitalised: np.ndarray
    """Whether it is written like a name, with a capital and then a small letter."""
    is_identifier: np.ndarray
    """Whether it is part of a long number, however that is grouped, or of an e-mail address."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> HashedWords:
        joined = "\n".join(["", *texts, ""])
        codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
        kinds = _kinds_of(codes)
        starts, ends = _bounds(kinds)

        text_starts = np.cumsum([1, *(len(text) + 1 for text in texts)])
        rows = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(starts, text_starts)))
        breaks = np.flatnonzero(kinds == _LINE_BREAK)
        line_starts = np.searchsorted(starts, breaks)
        lines = np.repeat(np.arange(len(line_starts) - 1), np.diff(line_starts))
        marks = np.flatnonzero(kinds == _QUOTE_MARK)
        marked_lines = np.searchsorted(breaks, marks) - 1
        is_before_words = np.searchsorted(starts, marks) == line_starts[marked_lines]
        is_quoted = np.zeros(len(breaks), bool)
        is_quoted[marked_lines[is_before_words]] = True
        digit_places = np.flatnonzero(kinds == _DIGIT)
        with_digit = np.searchsorted(ends, digit_places, side="right")
        digits = np.bincount(with_digit, minlength=len(starts))
        is_number = _are_numbers(digits, ends - starts)
        is_number[with_digit[kinds[digit_places + 1] == _LETTER]] = True
        capitals = np.flatnonzero(_IS_CAPITAL.take(codes[starts]))
        seconds = starts[capitals] + 1
        is_capitalised = np.zeros(len(starts), bool)
        is_capitalised[capitals] = (kinds[seconds] == _LETTER) & ~_IS_CAPITAL.take(codes[seconds])

        is_identifier = _in_long_numbers(kinds, digits, rows, starts, ends)
        is_identifier |= _in_addresses(kinds, starts, ends)
        origins = text_starts[rows]
        return cls(
            hashes=_hashes(_HASH_VALUES.take(codes), starts),
            rows=rows,
            lines=lines,
            starts=(starts - origins).astype(np.int32),
            ends=(ends - origins).astype(np.int32),
            weights=_WEIGHT_OF_KIND.take(kinds[starts]),
            is_quoted=is_quoted[lines],
            is_number=is_number,
            is_capitalised=is_capitalised,
            is_identifier=is_identifier,
        )

    def __len__(self) -> int:
        return len(self.hashes)


def _kinds_of(codes: np.ndarray) -> np.ndarray:
    kinds = _KINDS.take(codes)
    if kinds.all():
        return kinds
    for code in np.unique(codes[kinds == _UNKNOWN]).tolist():
        usual = unicodedata.normalize("NFKC", chr(code)).casefold()[0]
        kind = _kind_of(usual)
        if kind >= _LETTER:
            _HASH_VALUES[code] = scrambled(np.array([ord(usual)], np.uint64))[0] >> 32 | 1
            _IS_CAPITAL[code] = chr(code).isupper()
        _KINDS[code] = kind  # last, since another thread takes it to mean that all are known
    return _KINDS.take(codes)


def _kind_of(character: str) -> int:
    if character.isdecimal():
        return _DIGIT
    if unicodedata.category(character)[0] in "LMN":
        if _SYLLABLE.match(character):
            return _UNSPACED_SYLLABLE
        return _UNSPACED_LETTER if UNSPACED.match(character) else _LETTER
    if character in ">|":
        return _QUOTE_MARK
    if character == "@":
        return _AT_SIGN
    if character in ".-_+%='":
        return _ADDRESS_MARK
    return _LINE_BREAK if character.splitlines() == [""] else _GAP


def _bounds(kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each word starts and ends. The first and last characters are in no word."""
    in_word = kinds >= _LETTER
    is_spaced = in_word & (kinds < _UNSPACED_LETTER)
    is_border = ~(is_spaced[:-1] & is_spaced[1:])
    return np.flatnonzero(is_border & in_word[1:]) + 1, np.flatnonzero(is_border & in_word[:-1]) + 1


def _hashes(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Polynomials of the characters' values, modulo 2**32. Between words the value is 0."""
    powers, inverses = _powers(len(values).bit_length())
    totals = np.add.reduceat(values * powers[: len(values)], starts, dtype=np.uint32)
    return (totals * inverses[starts]).astype(np.uint64)


@functools.lru_cache(4)
def _powers(bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The first 2**bits powers of the base, and of its inverse."""
    inverse = pow(_HASH_BASE, -1, 2**32)
    powers = np.full(2**bits, _HASH_BASE, np.uint32).cumprod(dtype=np.uint32)
    inverses = np.full(2**bits, inverse, np.uint32).cumprod(dtype=np.uint32)
    return powers, inverses


def _are_numbers(digits: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return (digits == lengths) | (digits >= 5) | ((digits == 4) & (lengths >= 7))


def _in_long_numbers(
    kinds: np.ndarray, digits: np.ndarray, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    words = np.flatnonzero(digits)
    before = words[:-1]
    after = words[1:]
    is_next = (after - before == 1) & (rows[after] == rows[before])
    is_joined = is_next & (starts[after] - ends[before] <= _WIDEST_GAP_IN_NUMBER)
    is_joined &= (kinds[ends[before] - 1] == _DIGIT) & (kinds[starts[after]] == _DIGIT)
    # The groups of a UUID or a licence key may begin and end with letters.
    is_one_mark = (starts[after] - ends[before] == 1) & (kinds[ends[before]] == _ADDRESS_MARK)
    is_joined |= is_next & is_one_mark
    numbers = np.cumsum(np.append(True, ~is_joined))[: len(words)]
    found = np.zeros(len(digits), bool)
    found[words] = np.bincount(numbers, digits[words])[numbers] >= LONG_NUMBER_DIGITS
    return found


def _in_addresses(kinds: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """An address is some words with only marks between them, of which one is an @."""
    if _AT_SIGN not in kinds or not len(starts):
        return np.zeros(len(starts), bool)
    first_in_gap = kinds[ends[:-1]]
    last_in_gap = kinds[starts[1:] - 1]
    is_joined = starts[1:] - ends[:-1] <= 2
    for kind in (first_in_gap, last_in_gap):
        is_joined &= (kind == _ADDRESS_MARK) | (kind == _AT_SIGN)
    chains = np.cumsum(np.append(True, ~is_joined))
    is_address = np.zeros(chains[-1] + 1, bool)
    is_address[chains[1:][is_joined & (last_in_gap == _AT_SIGN)]] = True
    return is_address[chains]
