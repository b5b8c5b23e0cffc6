"""Finding what recurs in some texts without saying what they are about.

Everything is counted in families, so a passage that one thread quotes does not recur. Recurring is
not enough, since the texts on one topic share phrases too. Two signs tell those apart. The words of
a topical passage come again in the rest of the texts that have it. And a signature or a form has
some word that is seldom used anywhere else. A passage also stays if it is all that is said.
"""

from __future__ import annotations

import collections
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import attrs
import numpy as np

from textmargin.data.boilerplate import shapes
from textmargin.data.boilerplate.removing import CHARACTERS_READ, RUN_WORDS, Boilerplate
from textmargin.data.families import by_family

T = TypeVar("T")

# A passage or a field recurs if this many families have it.
_FEWEST_FAMILIES = 3
_FEWEST_FOR_RUNS = 5
# In shorter texts a shared run is often the very topic, unless this share of all families have it.
_WORDS_OF_LONG_TEXT = 40
_RUN_SHARE = 0.02
# A field must also be in this share of the families, or "Refund: not received" would be one.
_FIELD_SHARE = 0.02
# A field's values are prose if this share of their words are not capitalised.
_PROSE_SHARE = 0.25
# A sentence of this many words does not recur by chance.
_LONG_SENTENCE = 10
# A word is tied to a passage that is in this share of the families that use the word.
_TIED_SHARE = 0.6
# A word echoes a passage if this share of its holders use it, so many times as often as others do.
_ECHO_SHARE = 0.4
_ECHO_LIFT = 3
# A passage is all that its texts say if they usually have less than this share of the words that
# others have left.
_LITTLE_LEFT = 0.3
# A model keeps only the commonest passages, by keys so short that trying every name would give
# far more false matches than true ones. One line in 4,000 is then taken for such a passage.
_STORED_PASSAGES = 256
_STORED_BITS = 20
_FEWEST_TO_STORE = 5


class _Passage(NamedTuple):
    key: int
    words: list[str]
    is_line: bool


def find_boilerplate(texts: Sequence[str], families: np.ndarray) -> Boilerplate:
    grouped = _starts_by_family(texts, families)
    found = _fields(grouped)
    found = attrs.evolve(found, passages=frozenset(_passages(grouped, found)))
    own_words = [[shapes.words_of(found.own_words(text)) for text in x] for x in grouped]
    return attrs.evolve(found, runs=_runs(own_words))


def boilerplate_to_store(texts: Sequence[str], families: np.ndarray) -> Boilerplate:
    """For a model. It has no runs, since those overlap and could be chained into a passage."""
    grouped = _starts_by_family(texts, families)
    found = _fields(grouped)
    counts = _passages(grouped, found)
    common = [key for key, count in counts.items() if count >= _FEWEST_TO_STORE]
    common.sort(key=lambda key: (-counts[key], key))
    keys = frozenset(key % 2**_STORED_BITS for key in common[:_STORED_PASSAGES])
    return attrs.evolve(found, passages=keys, key_bits=_STORED_BITS)


def _starts_by_family(texts: Sequence[str], families: np.ndarray) -> list[list[str]]:
    return by_family([text[:CHARACTERS_READ] for text in texts], families)


def _family_counts(families: Iterable[Iterable[T]]) -> Counter[T]:
    counts: Counter[T] = Counter()
    for items in families:
        counts.update(set(items))
    return counts


def _fields(families: Sequence[Sequence[str]]) -> Boilerplate:
    values = collections.defaultdict(list)
    for family in families:
        lines = [line for text in family for line in _lines_if_several(text)]
        for name, value in dict(filter(None, map(shapes.field_of, lines))).items():
            values[name].append(value)
    fewest = max(_FEWEST_FAMILIES, _FIELD_SHARE * len(families))
    names = {name for name, own in values.items() if len(own) >= fewest}
    questions = {name for name in names if _are_prose(values[name])}
    return Boilerplate(questions=frozenset(questions), headers=frozenset(names - questions))


def _lines_if_several(text: str) -> list[str]:
    lines = text.strip().splitlines()
    return lines if len(lines) > 1 else []


def _are_prose(values: Sequence[str]) -> bool:
    """Whether they are more than names, numbers and addresses."""
    words = [word[0] for x in values for word in shapes.word_matches(shapes.without_paths(x))]
    n_plain = sum(not word[0].isupper() for word in words)
    return len(words) >= len(values) and n_plain >= _PROSE_SHARE * len(words)


def _passages_of(lines: Sequence[str]) -> Iterator[_Passage]:
    """Those that are only a part of their text."""
    for line in lines:
        sentences = shapes.sentences_of(line)
        if len(lines) > 1:
            words = shapes.words_of(line)
            yield _Passage(shapes.key_of(words), words, is_line=True)
        if len(sentences) > 1:
            for words in map(shapes.words_of, sentences):
                yield _Passage(shapes.key_of(words), words, is_line=False)


def _passages(texts: Sequence[Sequence[str]], fields: Boilerplate) -> dict[int, int]:
    """For each passage to set aside, how many families have it. `texts` are those of each."""
    families = [[list(fields.answers(text)) for text in family] for family in texts]
    passages = [[each for lines in family for each in _passages_of(lines)] for family in families]
    counts = _family_counts((each.key for each in own) for own in passages)
    words = [
        shapes.words_of("\n".join(x for lines in family for x in lines)) for family in families
    ]
    word_counts = _family_counts(words)
    recurring: dict[int, _Passage] = {}
    holders = collections.defaultdict(set)
    for family, own in enumerate(passages):
        for passage in own:
            if counts[passage.key] < _FEWEST_FAMILIES:
                continue
            holders[passage.key].add(family)
            is_long = len(passage.words) >= _LONG_SENTENCE
            is_tied = _has_tied_word(passage.words, counts[passage.key], word_counts)
            if passage.is_line or is_long or is_tied:
                recurring[passage.key] = passage
    cutter = Boilerplate(passages=frozenset(recurring))
    rest = [{x for lines in family for x in _words_left(cutter, lines)} for family in families]
    rest_counts = _family_counts(rest)
    little = _LITTLE_LEFT * statistics.median(map(len, rest)) if rest else 0
    found = {}
    for key, passage in recurring.items():
        left = [rest[family] for family in holders[key]]
        is_content = statistics.median(map(len, left)) <= little
        if not (is_content or _is_echoed(passage.words, left, rest_counts, len(rest))):
            found[key] = counts[key]
    return found


def _words_left(cutter: Boilerplate, lines: Sequence[str]) -> list[str]:
    return shapes.words_of(" ".join(part for line in lines for part in cutter.own_parts(line)))


def _has_tied_word(words: Iterable[str], count: int, word_counts: Counter[str]) -> bool:
    return any(count >= _TIED_SHARE * word_counts[word] for word in words)


def _is_echoed(
    words: Sequence[str], holders: Sequence[set[str]], counts: Counter[str], n_families: int
) -> bool:
    for word in set(words):
        n_using = sum(word in own for own in holders)
        share = n_using / len(holders)
        elsewhere = (counts[word] - n_using + 1) / (n_families - len(holders) + 1)
        if n_using > 1 and share >= max(_ECHO_SHARE, _ECHO_LIFT * elsewhere):
            return True
    return False


def _runs(families: Sequence[Sequence[list[str]]]) -> frozenset[int]:
    """Each family has the words of each of its texts."""
    word_counts = _family_counts((x for words in family for x in words) for family in families)
    counts: Counter[tuple[str, ...]] = Counter()
    in_long_texts: Counter[tuple[str, ...]] = Counter()
    for family in families:
        runs = {run for words in family for run in _runs_in(words, word_counts)}
        counts.update(runs)
        if max(map(len, family)) >= _WORDS_OF_LONG_TEXT:
            in_long_texts.update(runs)
    widespread = max(_FEWEST_FOR_RUNS, _RUN_SHARE * len(families))
    return frozenset(
        shapes.key_of(run)
        for run, count in counts.items()
        if count >= widespread or in_long_texts[run] >= _FEWEST_FOR_RUNS
        if _has_tied_word(run, count, word_counts)
    )


def _runs_in(words: list[str], word_counts: Counter[str]) -> Iterator[tuple[str, ...]]:
    """A text that is little more than one run is about that run."""
    if len(words) < RUN_WORDS + 3:
        return
    n_usable = 0
    for end, word in enumerate(words, 1):
        n_usable = n_usable + 1 if word_counts[word] >= _FEWEST_FOR_RUNS else 0
        if n_usable >= RUN_WORDS:
            yield tuple(words[end - RUN_WORDS : end])
