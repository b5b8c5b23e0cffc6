"""How many texts have each common word, whatever the model's own features are.

A model stores hashes of the words, so changing how texts are split needs a new format version.
"""

from __future__ import annotations

import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from textmargin.data.counts import MIN_TEXTS

READ_CHARACTERS = 600
"""Only the start of a text counts."""
_KEPT = 2000
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_BETWEEN = r"\s\d\x00-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f\uff00-\uff20"
_WORD = re.compile(f"[^{_BETWEEN}{_UNSPACED}]+")
_PAIR = re.compile(rf"(?=((?:(?!\d)[{_UNSPACED}]){{2}}))")


def words_in(text: str) -> set[str]:
    """Without numbers. In a script that has no spaces, each pair of characters is a word."""
    start = text[:READ_CHARACTERS].lower()
    words = set(_WORD.findall(start))
    return words if start.isascii() else words.union(_PAIR.findall(start))


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(itertools.chain.from_iterable(map(words_in, texts)))


def hashes_of(words: Iterable[str]) -> np.ndarray:
    spelt = (word.encode(errors="surrogatepass") for word in words)
    return np.fromiter(map(zlib.crc32, spelt), np.uint32)


@attrs.frozen(eq=False)
class WordCounts:
    texts: int
    hashes: np.ndarray
    """Ascending. Each is of a word that at least three different texts have."""
    counts: np.ndarray
    ceiling: int
    """No other word was in more texts than this."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> WordCounts:
        copies = Counter(" ".join(text[:READ_CHARACTERS].lower().split()) for text in texts)
        different = count_words(copies)
        counts = different.copy()
        for text, number in copies.items():
            if number > 1:
                counts.update(dict.fromkeys(words_in(text), number - 1))
        common = sorted(word for word, number in different.items() if number >= MIN_TEXTS)
        kept = sorted(common, key=counts.__getitem__, reverse=True)[:_KEPT]
        hashes, first = np.unique(hashes_of(kept), return_index=True)
        numbers = np.array([counts.pop(word) for word in kept], np.int32)
        ceiling = max(max(counts.values(), default=0), MIN_TEXTS - 1)
        return cls(len(texts), hashes, numbers[first], ceiling)
