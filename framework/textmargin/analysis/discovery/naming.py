"""The words and phrases that set each group apart, and a name made of them."""

from __future__ import annotations

import functools
import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from textmargin.analysis.words import is_unspaced, word_spans
from textmargin.components.registry import Registry

JOINER = " / "
"""Texts seldom have it, so replacing a name throughout a sheet changes nothing else."""
# Only a name: the component comes from a plugin.
_CONTENT_WORDS = "words:stem=none,stop_words=true,digits=false"
_TERMS, _TERMS_IN_A_NAME = 10, 2
_TEXTS_READ, _CHARACTERS_READ = 200, 1000
_LONGEST_WORD, _MOST_WORDS, _MOST_SYLLABLES = 30, 3, 4
# A phrase says more than one of its words, and is preferred unless it is much rarer.
_PHRASE_BONUS = 1.15
# Words that begin with so many of the same letters are taken for forms of one word.
_SAME_START = 5


def own_terms(groups: Sequence[Sequence[str]], registry: Registry) -> list[list[str]]:
    """For each group of different texts, terms that many of them have and few others do."""
    tokenizer = registry.build("tokenizer", _CONTENT_WORDS)
    has_content = functools.cache(lambda word: any(True for _ in tokenizer.tokens(word)))
    groups = [texts[:_TEXTS_READ] for texts in groups]
    tallies = [
        Counter(term for text in texts for term in set(_terms_in(text, has_content)))
        for texts in groups
    ]
    overall: Counter[str] = Counter()
    for tally in tallies:
        overall.update(tally)
    total = sum(map(len, groups))
    return [
        _distinct(_ranked(tally, len(texts), overall, total))
        for tally, texts in zip(tallies, groups, strict=True)
    ]


def _terms_in(text: str, has_content: Callable[[str], bool]) -> Iterator[str]:
    """Its words, and runs of them that no punctuation breaks and no function word ends."""
    text = unicodedata.normalize("NFKC", " ".join(text[:_CHARACTERS_READ].split())).lower()
    spans = list(word_spans(text))
    can_end = [b - a <= _LONGEST_WORD and has_content(text[a:b]) for a, b in spans]
    for first, (start, end) in enumerate(spans):
        if not can_end[first]:
            continue
        is_syllable = is_unspaced(text[start])
        if is_syllable or end - start > 1 or not text[start].isascii():
            yield text[start:end]
        reach, gap = (_MOST_SYLLABLES, "") if is_syllable else (_MOST_WORDS, " ")
        for last in range(first + 1, min(first + reach, len(spans))):
            if text[spans[last - 1][1] : spans[last][0]] != gap:
                break
            if can_end[last]:
                yield text[start : spans[last][1]]


def _ranked(tally: Counter[str], size: int, overall: Counter[str], total: int) -> list[str]:
    def score(term: str) -> float:
        inside = tally[term] / size
        outside = (overall[term] - tally[term] + 1) / (total - size + 2)
        # With the plain share in place of its root, any language's function words would lead.
        value = math.sqrt(inside) * math.log(1 + inside / outside)
        if is_unspaced(term[0]):
            return value / 2 if len(term) == 1 else value
        return value * _PHRASE_BONUS if " " in term else value

    shared = [term for term, count in tally.items() if count > 1]
    return sorted(shared or tally, key=lambda term: (-score(term), -len(term), term))


def _distinct(terms: Sequence[str]) -> list[str]:
    """The first few that do not repeat a word of an earlier one."""
    kept: list[str] = []
    seen: set[str] = set()
    for term in terms:
        parts = set(term) if is_unspaced(term[0]) else {_root(word) for word in term.split()}
        if seen.isdisjoint(parts):
            kept.append(term)
            seen |= parts
        if len(kept) == _TERMS:
            break
    return kept


def _root(word: str) -> str:
    return word.removesuffix("s")[:_SAME_START]


def names_for(terms: Sequence[Sequence[str]]) -> list[str]:
    """No name is part of another, so that one can be replaced without touching the rest."""
    names: list[str] = []
    for own in terms:
        longer = (own[:size] for size in range(_TERMS_IN_A_NAME, len(own) + 1))
        numbered = ([f"group {number}", *own[:1]] for number in itertools.count(len(names) + 1))
        options = (
            JOINER.join(parts if len(parts) > 1 else [*parts, "no terms"])
            for parts in itertools.chain(longer, numbered)
        )
        names.append(next(x for x in options if not any(x in y or y in x for y in names)))
    return names
