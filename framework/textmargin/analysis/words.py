"""The words of a text, as a reader would point at them."""

import functools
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


@functools.cache
def _pattern() -> Any:
    import regex

    return regex.compile(_WORD, regex.VERSION1)


def word_spans(text: str) -> Iterator[Span]:
    """Runs of letters. A symbol stands alone, as does a syllable of a script without spaces."""
    return (match.span() for match in _pattern().finditer(text))


def count_words(text: str) -> Counter[str]:
    """How often each word occurs, as it is spelt. Each distinct chunk is split only once."""
    counts: Counter[str] = Counter()
    for chunk, count in Counter(text.split()).items():
        for word in [chunk] if chunk.isascii() and chunk.isalnum() else _pattern().findall(chunk):
            counts[word] += count
    return counts


def find_word(text: str, word: str) -> Iterator[Span]:
    """The places where a word stands whole."""
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        before, after = text[max(start - 1, 0) : start], text[end : end + 1]
        if word.isascii() and word.isalnum() and (before + after).isascii():
            whole = not (before.isalnum() or after.isalnum() or "'" in before + after)
            whole = whole or ("'" in before + after and _stands_whole(text, start, end))
        else:
            whole = _stands_whole(text, start, end)
        if whole:
            yield start, end
        start = text.find(word, end if whole else start + 1)


def _stands_whole(text: str, start: int, end: int) -> bool:
    first = max(start - _CONTEXT, 0)
    return (start - first, end - first) in word_spans(text[first : end + _CONTEXT])
