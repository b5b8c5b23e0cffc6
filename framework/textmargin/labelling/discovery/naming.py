"""The words and phrases that set each group apart, and a name made of them."""

from __future__ import annotations

import functools
import itertools
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from textmargin.components.registry import Registry
from textmargin.data.layout import Layout
from textmargin.data.word_spans import Span, is_unspaced, word_spans

JOINER = " / "
"""Texts seldom have it, so replacing a name throughout a sheet changes nothing else."""
# Only a name: the component comes from a plugin.
_CONTENT_WORDS = "words:stem=none,stop_words=true,digits=false"
_TERMS = 10
_FAMILIES_READ = 200
_TEXTS_OF_A_FAMILY = 5
# A group is mixed if less than this share of its families have any of its leading terms.
_COVERED = 0.5
_LEADING_TERMS = 4
_FEWEST_MIXED = 8
_MIXED = "mixed: "
_CHARACTERS_READ = 1000
_LONGEST_WORD = 30
_MOST_WORDS = 3
_MOST_SYLLABLES = 4
_LEAST_LIFT = 2.0
_SHARE_POWER = 0.6
# A term that fewer of a group's families have is no name for it, however much it stands out.
_NAMING_SHARE = 0.15
# Texts imagined outside each group, and those of them that have any term.
_PRIOR_TEXTS = 20
_PRIOR_HAVING = 2
# Where a group's texts share so few terms, those of a single text count too.
_FEW_TERMS = 20
# A run of syllables that is this often inside a longer one is taken for a piece of a word.
_MOSTLY = 0.7
# A phrase says more than one of its words, and is preferred unless it is much rarer.
_PHRASE_BONUS = 1.15
# Words that begin with so many of the same letters are taken for forms of one word.
_SAME_START = 5

Families = Sequence[Sequence[str]]
"""A group's texts, family by family."""


class Description(NamedTuple):
    terms: list[str]
    is_mixed: bool = False


def describe_groups(groups: Sequence[Families], registry: Registry) -> list[Description]:
    """For each group, terms that many of its families have and few others do."""
    tokenizer = registry.build("tokenizer", _CONTENT_WORDS)
    has_content = functools.cache(lambda word: any(True for _ in tokenizer.tokens(word)))

    def terms_of(family: Sequence[str]) -> set[str]:
        return {
            sys.intern(term)
            for text in family[:_TEXTS_OF_A_FAMILY]
            for term in _terms_in(text, has_content)
        }

    term_sets = [list(map(terms_of, families[:_FAMILIES_READ])) for families in groups]
    tallies = [Counter(itertools.chain.from_iterable(own)) for own in term_sets]
    overall: Counter[str] = Counter()
    for tally in tallies:
        overall.update(tally)
    total = sum(map(len, term_sets))
    described = []
    for tally, families in zip(tallies, term_sets, strict=True):
        terms = _distinct(_ranked(tally, len(families), overall, total))
        leading = set(terms[:_LEADING_TERMS])
        n_covered = sum(not leading.isdisjoint(family) for family in families)
        is_mixed = len(families) >= _FEWEST_MIXED and n_covered < _COVERED * len(families)
        if is_mixed:
            terms.sort(key=lambda term: -tally[term])
        described.append(Description(terms, is_mixed))
    return described


def _terms_in(text: str, has_content: Callable[[str], bool]) -> Iterator[str]:
    """Its words, and runs of them that no punctuation breaks and no function word ends."""
    text = unicodedata.normalize("NFKC", " ".join(text[:_CHARACTERS_READ].split())).lower()
    spans = _with_hyphens(text)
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


def _with_hyphens(text: str) -> list[Span]:
    """The places of its words, of which "top-up" is one."""
    spans: list[Span] = []
    for start, end in word_spans(text):
        is_joined = spans and text[spans[-1][1] : start] == "-" and not is_unspaced(text[start])
        spans.append((spans.pop()[0] if is_joined else start, end))
    return spans


def _ranked(tally: Counter[str], size: int, overall: Counter[str], total: int) -> list[str]:
    def lift(term: str) -> float:
        """How many times as common it is in the group as outside."""
        outside = (overall[term] - tally[term] + _PRIOR_HAVING) / (total - size + _PRIOR_TEXTS)
        return tally[term] / size / outside

    def is_own(term: str) -> bool:
        """This needs no list of a language's function words, which are as common everywhere."""
        words = term.split()
        return min(lift(words[0]), lift(words[-1])) >= _LEAST_LIFT

    def score(term: str) -> float:
        value = (tally[term] / size) ** _SHARE_POWER * math.log(1 + lift(term))
        if is_unspaced(term[0]):
            is_piece = len(term) == 1 or within[term] >= _MOSTLY * tally[term]
            return value / 2 if is_piece else value
        return value * _PHRASE_BONUS if " " in term else value

    def rank(term: str) -> tuple[bool, bool, bool, float, int, str]:
        is_rare = tally[term] < _NAMING_SHARE * size
        return tally[term] == 1, not is_own(term), is_rare, -score(term), -len(term), term

    shared = [term for term, count in tally.items() if count > 1]
    within: Counter[str] = Counter()  # the count of the commonest run that is a syllable longer
    for term in shared:
        for piece in (term[1:], term[:-1]) if is_unspaced(term[0]) else ():
            within[piece] = max(within[piece], tally[term])
    return sorted(tally if len(shared) < _FEW_TERMS else shared, key=rank)


def _distinct(terms: Sequence[str]) -> list[str]:
    """The first few that do not repeat a word of an earlier one."""
    kept: list[str] = []
    seen: set[str] = set()
    for term in terms:
        words = term.replace("-", " ").split()
        parts = set(term) if is_unspaced(term[0]) else set(map(_root, words))
        if seen.isdisjoint(parts):
            kept.append(term)
            seen |= parts
        if len(kept) == _TERMS:
            break
    return kept


def _root(word: str) -> str:
    return word.removesuffix("s")[:_SAME_START]


def names_for(groups: Sequence[Description], layout: Layout | None = None) -> list[str]:
    """No name is part of another, so that one can be replaced without touching the rest.

    Nor is any split by the separators of `layout`, under which it will be read as a label.
    """
    separators = {layout.label_separator, layout.path_separator} - {"none"} if layout else ()
    names: list[str] = []
    used: set[frozenset[str]] = set()
    for own, is_mixed in groups:
        numbers = itertools.count(len(names) + 1)
        numbered = ((f"group {x}", own[0] if own else "no terms") for x in numbers)
        for pair in itertools.chain(itertools.combinations(own, 2), numbered):
            name = (_MIXED if is_mixed else "") + JOINER.join(pair)
            if any(x and x in name for x in separators):
                name = re.sub("[ /:-]+", "_", name)
            if frozenset(pair) not in used and not any(name in x or x in name for x in names):
                break
        names.append(name)
        used.add(frozenset(pair))
    return names
