"""How many texts have each common word, whatever the model's own features are.

A model stores hashes of the words, so changing how texts are split needs a new format version.
"""

from __future__ import annotations

import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from textmargin.data.counts import MIN_FAMILIES
from textmargin.data.families import Relations
from textmargin.data.uncertainty import alarm_weights

READ_CHARACTERS = 600
"""Only the start of a text counts."""
_KEPT = 2000
# Beyond this, an update halves the counts. Older texts then count for less.
_MOST_TEXTS = 8000
# So few that a bucket's ceiling does not give away the word that set it.
_BUCKETS = 1024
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


def weighted_counts(texts: Sequence[str], weights: np.ndarray) -> Counter[str]:
    """Like `count_words`, where each text counts as much as its weight. The sums are rounded."""
    totals: dict[str, float] = defaultdict(float)
    for weight in np.unique(weights[weights > 0]).tolist():
        rows = np.flatnonzero(weights == weight).tolist()
        for word, count in count_words(texts[row] for row in rows).items():
            totals[word] += weight * count
    return Counter({word: round(total) for word, total in totals.items()})


def hashes_of(words: Iterable[str]) -> np.ndarray:
    spelt = (word.encode(errors="surrogatepass") for word in words)
    return np.fromiter(map(zlib.crc32, spelt), np.uint32)


@attrs.frozen(eq=False)
class WordCounts:
    texts: int
    """Like the counts, it is of texts that are weighted as for the alarm."""
    hashes: np.ndarray
    """Ascending. Each is of a word that at least three families have in their own words."""
    counts: np.ndarray
    ceiling: int | np.ndarray
    """No other word was in more texts than this.

    There is one for each remainder of a word's hash, since the words of a signature or a form are
    not kept, and may be in every text. Format 3 had one for all.
    """

    @classmethod
    def of(cls, texts: Sequence[str], relations: Relations) -> WordCounts | None:
        if not any(texts):
            return None
        weights = alarm_weights(relations.families)
        left = relations.private.cut_from(texts)
        own_words: dict[int, set[str]] = defaultdict(set)
        for row, family in enumerate(relations.families.tolist()):
            own_words[family] |= words_in(left.get(row, texts[row]))
        in_families = Counter(itertools.chain.from_iterable(own_words.values()))
        counts = weighted_counts(texts, weights)
        common = sorted(word for word in counts if in_families[word] >= MIN_FAMILIES)
        kept = sorted(common, key=counts.__getitem__, reverse=True)[:_KEPT]
        hashes, first = np.unique(hashes_of(kept), return_index=True)
        numbers = np.array([counts.pop(word) for word in kept], np.int32)
        size = round(weights.sum())
        ceiling = np.full(_BUCKETS, min(MIN_FAMILIES - 1, size), np.int32)
        np.maximum.at(ceiling, hashes_of(counts) % _BUCKETS, np.array([*counts.values()], np.int32))
        return cls(size, hashes, numbers[first], ceiling)

    def with_more(self, texts: Sequence[str], relations: Relations) -> WordCounts:
        """With these texts counted too. A word is newly kept only if it is common among them."""
        if (own := WordCounts.of(texts, relations)) is None:
            return self
        counts = weighted_counts(texts, alarm_weights(relations.families))
        seen = hashes_of(counts)
        numbers = np.array([*counts.values()], np.int32)
        hashes = np.union1d(self.hashes, own.hashes)
        totals = self.ceilings_of(hashes) // 2  # for those that were not kept, a guess
        totals[np.searchsorted(hashes, self.hashes)] = self.counts
        is_kept = np.isin(seen, hashes)
        np.add.at(totals, np.searchsorted(hashes, seen[is_kept]), numbers[is_kept])
        size = self.texts + own.texts
        # The ceilings keep their share of the texts. Only a word that many texts have raises one.
        before = np.resize(self.ceiling, _BUCKETS).astype(np.int32)
        rounding = np.random.default_rng(size).random(_BUCKETS)
        ceiling = np.floor(before * (size / self.texts) + rounding).astype(np.int32)
        is_frequent = ~is_kept & (numbers >= MIN_FAMILIES)
        buckets = seen[is_frequent] % _BUCKETS
        np.maximum.at(ceiling, buckets, before[buckets] + numbers[is_frequent])
        ranked = np.argsort(-totals, kind="stable")
        np.maximum.at(ceiling, hashes[ranked[_KEPT:]] % _BUCKETS, totals[ranked[_KEPT:]])
        kept = np.sort(ranked[:_KEPT])
        totals = np.minimum(totals[kept], size).astype(np.int32)
        if size > _MOST_TEXTS:
            return WordCounts(size // 2, hashes[kept], totals // 2, (ceiling + 1) // 2)
        return WordCounts(size, hashes[kept], totals, ceiling)

    def ceilings_of(self, hashes: np.ndarray) -> np.ndarray:
        """For words that it does not have."""
        ceilings = np.atleast_1d(self.ceiling)
        return ceilings[hashes % len(ceilings)]
