"""The pass's first half: from code points to each text's items, which are characters or words.

Unicode's rules and the stemmers stay in Python. What they say of each character and each word is
remembered in tables, and the pass stops to ask about any that it has not met.
"""

from typing import Any

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.text_pass.keys import SPACE, character_checksum, extended, joined

# An alphabet's entry has the character as it is read, then its kind. 0 is one not met yet.
KINDS = {"gap": 1, "letter": 2, "symbol": 3, "unspaced": 4, "ignored": 5}
KIND_BITS = 3
_GAP, _LETTER, _SYMBOL, _UNSPACED, _IGNORED = KINDS.values()
_KIND = 2**KIND_BITS - 1
_ONE = np.uint64(1)


@compiled
def mark_odd_texts(codes: np.ndarray, ends: np.ndarray, is_plain: np.ndarray, out: Any) -> bool:
    """Those with a character that is new, or whose normal form depends on its neighbours."""
    start = np.uint64(0)
    any_odd = False
    for text in range(len(ends)):
        end = np.uint64(ends[text])
        plain = np.uint8(1)
        for at in range(start, end):
            plain &= is_plain[codes[at]]
        out[text] = not plain
        start = end
        any_odd |= not plain
    return any_odd


@compiled
def read_characters(
    codes: np.ndarray, ends: np.ndarray, alphabet: np.ndarray, items: np.ndarray, starts: np.ndarray
) -> None:
    """With one space between words and at each end."""
    start = np.uint64(0)
    used = np.uint64(0)
    for text in range(len(ends)):
        first = used
        end = np.uint64(ends[text])
        after_gap = True
        items[used] = SPACE
        used += _ONE
        for at in range(start, end):
            entry = alphabet[codes[at]]
            if entry & _KIND != _IGNORED:
                is_gap = entry & _KIND == _GAP
                items[used] = entry >> KIND_BITS
                used += np.uint64(not (is_gap & after_gap))
                after_gap = is_gap
        if not after_gap:
            items[used] = SPACE
            used += _ONE
        if used == first + _ONE:
            used = first
        starts[text + 1] = used
        start = end


@compiled
def _slot_of(memory: np.ndarray, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(memory) - 1)
    slot = key & mask
    while memory[slot, 0] != key and memory[slot, 0] != 0:
        slot = slot + _ONE & mask
    return slot


@compiled
def remember(memory: np.ndarray, codes: np.ndarray, checksums: np.ndarray, seed: np.uint64) -> None:
    """From each word and its term in turn, with a space after each.

    A row of `memory` has a word's key, and its term's key and checksum.
    """
    word = seed
    key = seed
    pair = 0
    is_term = False
    for code in codes:
        if code != SPACE:
            key = extended(key, np.uint64(code))
            continue
        if is_term:
            slot = _slot_of(memory, word)
            memory[slot, 0] = word
            memory[slot, 1] = key
            memory[slot, 2] = checksums[pair]
            pair += 1
        word = key
        key = seed
        is_term = not is_term


@compiled
def read_words(
    codes: np.ndarray,
    ends: np.ndarray,
    alphabet: np.ndarray,
    seed: np.uint64,
    memory: np.ndarray,
    items: np.ndarray,
    checksums: np.ndarray,
    starts: np.ndarray,
    new_words: np.ndarray,
) -> int:
    """Gives how much of `new_words` it filled with words that it has not met, and spaces."""
    at = np.uint64(0)
    used = np.uint64(0)
    n_new = 0
    for text in range(len(ends)):
        end = np.uint64(ends[text])
        last_key = np.uint64(0)
        last_checksum = np.uint64(0)
        while at < end:
            first = at
            entry = alphabet[codes[at]]
            kind = entry & _KIND
            code = np.uint64(entry >> KIND_BITS)
            at += _ONE
            key = extended(seed, code)
            if kind == _UNSPACED:  # each pair and each character is a term as it stands
                checksum = character_checksum(code)
                if last_checksum:
                    items[used] = extended(last_key, code)
                    checksums[used] = joined(last_checksum, checksum)
                    used += _ONE
                items[used], checksums[used] = last_key, last_checksum = key, checksum
                used += _ONE
                continue
            last_checksum = np.uint64(0)
            if kind == _GAP:
                continue
            while kind == _LETTER and at < end and alphabet[codes[at]] & _KIND == _LETTER:
                key = extended(key, np.uint64(alphabet[codes[at]] >> KIND_BITS))
                at += _ONE
            slot = _slot_of(memory, key)
            items[used] = memory[slot, 1]
            checksums[used] = memory[slot, 2]
            used += np.uint64(memory[slot, 2] != 0)  # a word that is dropped has no bytes
            if memory[slot, 0] == 0:
                for place in range(first, at):
                    new_words[n_new] = alphabet[codes[place]] >> KIND_BITS
                    n_new += 1
                new_words[n_new] = SPACE
                n_new += 1
        starts[text + 1] = used
    return n_new
