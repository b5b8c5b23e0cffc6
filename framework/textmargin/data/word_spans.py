"""The words of a text, as a reader would point at them."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeAlias

Span: TypeAlias = tuple[int, int]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
# Thai has no spaces, so a syllable stands for a word. A consonant that carries no vowel or tone
# of its own either begins a cluster or closes the syllable before it.
_NO_SILENT_O = "(?!อย(?:ู่|่า|าก))"  # four words begin with a letter that is elsewhere a vowel
_THAI_SYLLABLE = (
    "[เ-ไ]?(?:[กขคตปผพทสศจ](?=[รลว][ะ-ู็-๋])|ห(?=[งญนมยรลว])|อ(?=ย[่า-ู])|(?<=[เ-ไ])[กขคปพ](?=[รล]))?"
    f"[ก-ฮ][ัิ-ฺ็-๋ํ]*(?:{_NO_SILENT_O}(?:(?<=[ีื][่-๋]?)[ยอ]|[วอ](?![ะ-ู็-์])))?[าำๅ]?ะ?"
    f"(?:(?<=ั[่-๋]?)[ก-ฮ](?![ะ-ู็-์])|(?<![ำะ]){_NO_SILENT_O}[ก-ฮ]"
    f"(?![ะ-ู็-์]|{_NO_SILENT_O}อ(?![ะ-ู็-๋])|[รล][ะ-ู็-๋]))?(?:[ก-ฮ]{{1,2}}[ิุ]?์)?\\p{{M}}*"
)
_WORD = "|".join(
    [
        rf"{_LETTER}+(?:['’](?=\p{{L}}){_LETTER}+)*",
        _THAI_SYLLABLE,
        rf"[ເ-ໄ]?[{_UNSPACED}&&[\p{{L}}\p{{N}}]](?:[\u17d2\u1039].|[\p{{M}}ະາຳ])*",
        r"[\p{So}\p{Sc}]",
    ]
)
# Enough characters on each side of a word to tell that it begins and ends there.
_CONTEXT = 8
# A longer run of letters is data, such as base64, and too slow to search for.
_LONGEST_WORD = 1000
# For bytes.translate: the ASCII characters that are never part of a word.
_GAPS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "'$" else 32 for byte in range(256)
)


@functools.cache
def _pattern() -> Any:
    import regex

    return regex.compile(_WORD, regex.VERSION1)


@functools.lru_cache(4096)
def is_unspaced(character: str) -> bool:
    """Whether its script is written without spaces between words."""
    import regex

    return regex.match(_UNSPACED, character) is not None


def word_spans(text: str) -> Iterator[Span]:
    """Runs of letters. A symbol stands alone, as does a syllable of a script without spaces."""
    return (match.span() for match in _pattern().finditer(text))


def count_words(text: str) -> Counter[str]:
    """How often each word occurs, as it is spelt. Each distinct chunk is split only once."""
    counts: dict[str, int] = {}
    content = text.encode("utf-8", "replace").translate(_GAPS_TO_SPACES)
    for chunk, count in Counter(content.split()).items():
        for word in [chunk.decode()] if chunk.isalnum() else _pattern().findall(chunk.decode()):
            counts[word] = counts.get(word, 0) + count
    return Counter(counts)


def find_word(text: str, word: str) -> Iterator[Span]:
    """The places where a word stands whole."""
    if len(word) > _LONGEST_WORD:
        return
    is_plain = word.isascii() and word.isalnum()
    # The word comes first in the pattern, since that lets the search skip to it.
    alone = f"(?![A-Za-z0-9])(?<![A-Za-z0-9].{{{len(word)}}})" if is_plain else ""
    pattern = re.compile(re.escape(word) + alone)
    start = 0
    while found := pattern.search(text, start):
        start, end = found.span()
        around = text[max(start - 1, 0) : end + 1]
        if (is_plain and around.isascii() and "'" not in around) or _stands_whole(text, start, end):
            yield start, end
            start = end
        else:
            start += 1


def _stands_whole(text: str, start: int, end: int) -> bool:
    first = max(start - _CONTEXT, 0)
    return (start - first, end - first) in word_spans(text[first : end + _CONTEXT])
