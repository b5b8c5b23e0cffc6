"""Terms as numbers, so that the pass never makes a string.

A term's key is a 64-bit hash. Its checksum, by which a model knows a hidden term, has two
remainders by a prime: that of its UTF-8 as one number in the low half, and that of 256 to the
power of its length in the high half.
"""

import numpy as np

from textmargin.compiling import compiled

SPACE = 32
COLUMN_BITS = np.uint64(24)
"""A slot of the vocabulary has a column in these bits, and the rest of its key in the others."""
_COLUMN = np.uint64(2**24 - 1)
_LOW_HALF = np.uint64(2**32 - 1)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_PRIME = 2_038_075_199
_MAX_MOVES = 500


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def checksum_of(term: str) -> int:
    """0 only for the empty term, which stands for a word that is dropped."""
    if not term:
        return 0
    spelt = term.encode("utf-8", "surrogatepass")
    return pow(256, len(spelt), _PRIME) << 32 | int.from_bytes(spelt) % _PRIME


@compiled
def extended(key: np.uint64, item: np.uint64) -> np.uint64:
    """The key of a sequence with one more item."""
    mixed = (key ^ np.uint64(item)) * _GOLDEN
    return mixed ^ mixed >> _HALF


@compiled
def joined(first: np.uint64, second: np.uint64) -> np.uint64:
    """The checksum of two strings end to end."""
    prime = np.uint64(_PRIME)
    shift = second >> _HALF
    remainder = ((first & _LOW_HALF) * shift + (second & _LOW_HALF)) % prime
    return (first >> _HALF) * shift % prime << _HALF | remainder


@compiled
def character_checksum(character: np.uint64) -> np.uint64:
    """Up to three bytes are less than the prime, so they need no division."""
    code = np.int64(character)
    if code < 0x80:
        return np.uint64(256 << 32 | code)
    if code < 0x800:
        return np.uint64(256**2 << 32 | 0xC080 | code >> 6 << 8 | code & 0x3F)
    last_two = 0x8080 | (code >> 6 & 0x3F) << 8 | code & 0x3F
    if code < 0x10000:
        return np.uint64(256**3 << 32 | 0xE00000 | code >> 12 << 16 | last_two)
    spelt = 0xF0800000 | code >> 18 << 24 | (code >> 12 & 0x3F) << 16 | last_two
    return np.uint64(256**4 % _PRIME << 32 | spelt % _PRIME)


@compiled
def hidden_hash(checksum: np.uint64, salt: np.uint64, bits: np.uint64) -> np.uint64:
    return (checksum & _LOW_HALF) * salt >> np.uint64(64) - bits


@compiled
def term_keys(
    codes: np.ndarray, ends: np.ndarray, seed: np.uint64, word_seed: np.uint64, of_words: bool
) -> np.ndarray:
    """For terms laid end to end, whose items are characters, or else words between spaces."""
    keys = np.empty(len(ends), np.uint64)
    start = 0
    for term in range(len(ends)):
        key = seed
        word = word_seed
        for at in range(start, ends[term]):
            if not of_words:
                key = extended(key, np.uint64(codes[at]))
            elif codes[at] == SPACE:
                key = extended(key, word)
                word = word_seed
            else:
                word = extended(word, np.uint64(codes[at]))
        keys[term] = extended(key, word) if of_words else key
        start = ends[term]
    return keys


def hidden_keys(hashes: np.ndarray, seed: np.uint64) -> np.ndarray:
    """As `extended` gives them."""
    mixed = (hashes.astype(np.uint64) ^ seed) * _GOLDEN
    return mixed ^ mixed >> _HALF


def vocabulary_of(keys: np.ndarray) -> np.ndarray | None:
    """A cuckoo table: each key is in one of two slots, so looking for it takes no branch."""
    for spare in (2.2, 4.4, 8.8):
        slots = np.zeros(1 << int(spare * len(keys) + 64).bit_length(), np.uint64)
        if _fill(slots, keys):
            return slots
    return None


@compiled
def _places(key: np.uint64, size: int) -> tuple[np.uint64, np.uint64]:
    mask = np.uint64(size - 1)
    return key & mask, key * _GOLDEN >> _HALF & mask


@compiled
def _fill(slots: np.ndarray, keys: np.ndarray) -> bool:
    for column in range(len(keys)):
        entry = keys[column] & ~_COLUMN | np.uint64(column)
        place = np.uint64(len(slots))
        for _ in range(_MAX_MOVES):
            first, second = _places(keys[entry & _COLUMN], len(slots))
            place = second if place == first else first
            entry, slots[place] = slots[place], entry
            if not entry:
                break
        if entry:
            return False
    return True


@compiled
def column_of(slots: np.ndarray, key: np.uint64, unknown: np.uint64) -> np.uint64:
    first, second = _places(key, len(slots))
    wanted = key & ~_COLUMN
    # A slot of this key is left with only its column, and any other with a far greater number.
    return min(slots[first] ^ wanted, slots[second] ^ wanted, unknown)
