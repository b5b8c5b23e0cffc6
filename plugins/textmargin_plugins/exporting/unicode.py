"""Unicode's rules in the graph: properties of code points, case folding and composition.

The tables are those of the Python that exports. The file has only where their values change, and
the runtime spreads them out once, as it loads the model.
"""

import functools
import sys
import unicodedata
from collections.abc import Callable, Mapping

import numpy as np

from textmargin_plugins.exporting.graph import Tensor, spans

Replacements = Mapping[str, str]

# Hangul syllables are numbered by their leading consonant, vowel and trailing consonant.
_SYLLABLE = 0xAC00
_LEAD = 0x1100
_VOWEL = 0x1161
_TRAIL = 0x11A7
_LEADS = 19
_VOWELS = 21
_TRAILS = 28


@functools.cache
def _assigned() -> list[str]:
    every = map(chr, range(sys.maxunicode + 1))
    return [char for char in every if unicodedata.category(char) not in ("Cn", "Co", "Cs")]


@functools.lru_cache(16)
def _changes(function: Callable[[str], int], any_code: bool) -> tuple[np.ndarray, np.ndarray]:
    """The code points at which a function's value changes, and by how much."""
    chars = list(map(chr, range(sys.maxunicode + 1))) if any_code else _assigned()
    values = np.zeros(sys.maxunicode + 1, np.int64)
    values[list(map(ord, chars))] = list(map(function, chars))
    steps = np.diff(values, prepend=0)
    return np.flatnonzero(steps), steps[steps != 0]


def property_of(codes: Tensor, function: Callable[[str], int], any_code: bool = False) -> Tensor:
    """A function of each character. Unless `any_code`, it is 0 for those that are not assigned."""
    graph = codes.graph
    places, steps = _changes(function, any_code)
    last = int(places[-1])

    def table() -> Tensor:
        zeros = graph.full(last + 1, 0, np.int32)
        gaps = graph.packed(np.diff(places, prepend=0))
        return zeros.scatter(gaps.cumsum(), graph.packed(steps, np.int32)).cumsum()

    return graph.once(function, table)[codes.where(codes < last, last)].astype(np.int64)


def _numbered(codes: Tensor, chars: str) -> Tensor:
    """The place of each in some sorted characters, from 1; or 0."""
    graph = codes.graph
    last = ord(chars[-1]) + 1

    def table() -> Tensor:
        places = graph.packed(np.diff(list(map(ord, chars)), prepend=0)).cumsum()
        numbers = (graph.arange(len(chars)) + 1).astype(np.int32)
        return graph.full(last + 1, 0, np.int32).scatter(places, numbers)

    return graph.once(("numbered", chars), table)[codes.where(codes < last, last)].astype(np.int64)


def replace(codes: Tensor, replacements: Replacements) -> Tensor:
    """With some characters replaced by any number of others. The text must not be empty."""
    graph = codes.graph
    chars = "".join(sorted(replacements))

    def table() -> tuple[Tensor, Tensor, Tensor]:
        # What a replacement adds to the code point; the first row is for all other characters.
        rows = [[0], *([ord(new) - ord(old) for new in replacements[old]] for old in chars)]
        lengths = graph.packed(list(map(len, rows)))
        return lengths.cumsum(True), lengths, graph.packed([x for row in rows for x in row])

    starts, lengths, added = graph.once(tuple(replacements.items()), table)
    rows = _numbered(codes, chars)
    places, owners = spans(starts[rows], lengths[rows])
    return codes[owners] + added[places]


def fold(codes: Tensor, invisible: str) -> Tensor:
    """Of a text in NFKC: without its invisible characters, case-folded, and in NFKC again."""
    visible = codes[_numbered(codes, "".join(sorted(invisible))).equals(0)]
    visible = codes.graph.only_if(visible.size() < codes.size(), visible, _composed)
    folded = replace(visible, _case_foldings())
    return codes.graph.only_if((property_of(folded, _combines) > 0).any(), folded, _composed)


@functools.cache
def _stable() -> list[str]:
    """The only characters that a text in NFKC can have."""
    return [char for char in _assigned() if unicodedata.is_normalized("NFKC", char)]


@functools.cache
def _case_foldings() -> Replacements:
    cased = (char for char in _stable() if char.casefold() != char)
    return {char: unicodedata.normalize("NFKC", char.casefold()) for char in cased}


@functools.cache
def _composites() -> dict[str, list[int]]:
    """Each character that two others compose, and those two. Hangul is left to arithmetic."""
    parts = ((char, unicodedata.decomposition(char).split()) for char in _stable())
    return {
        char: [int(code, 16) for code in codes]
        for char, codes in parts
        if codes and not 0 <= ord(char) - _SYLLABLE < _LEADS * _VOWELS * _TRAILS
    }


@functools.cache
def _seconds() -> frozenset[int]:
    hangul = [*range(_VOWEL, _VOWEL + _VOWELS), *range(_TRAIL + 1, _TRAIL + _TRAILS)]
    return frozenset([*hangul, *(second for _, second in _composites().values())])


def _combines(char: str) -> bool:
    """Whether it could move, or join what comes before it."""
    first = unicodedata.normalize("NFD", char)[0]
    return unicodedata.combining(first) > 0 or ord(first) in _seconds()


def _composed(codes: Tensor) -> Tensor:
    """NFC, as in Unicode's annex 15: decompose, sort the marks of each starter, and compose."""
    graph = codes.graph
    codes = replace(codes, {char: unicodedata.normalize("NFD", char) for char in _composites()})
    classes = property_of(codes, unicodedata.combining)
    ranks = classes.equals(0).cumsum() * 256 + classes
    _, order, _ = (ranks * codes.size() + graph.arange(codes.size())).unique()
    return graph.repeat(codes[order], _compose_once)


def _compose_once(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Each starter takes in the first character that it can. The text begins with a starter."""
    classes = property_of(codes, unicodedata.combining)
    is_starter = classes.equals(0)
    before = classes.previous(0)
    starter_places = codes.graph.arange(codes.size())[is_starter]
    starters = starter_places[is_starter.cumsum().previous(1) - 1]
    joined = _pairs(codes[starters], codes)
    can_join = (joined > 0) & (before.equals(0) | (before < classes))
    # It waits for any that comes earlier, from its starter on.
    earlier = can_join.cumsum(exclusive=True)
    joins = can_join & earlier.equals(earlier[starters])
    # The others write to a spare place at the start.
    changed = codes.after(0).scatter((starters + 1).where(joins, 0), joined)[1:]
    return joins.any(), changed[~joins]


def _pairs(firsts: Tensor, seconds: Tensor) -> Tensor:
    """The character that each pair composes, or 0."""
    graph = firsts.graph
    composites = _composites()
    sides = [np.unique(side, return_inverse=True) for side in np.array([*composites.values()]).T]
    (lefts, rows), (rights, columns) = sides
    width = len(rights) + 1

    def table() -> Tensor:
        cells = graph.packed((rows + 1) * width + columns + 1)
        empty = graph.full((len(lefts) + 1) * width, 0)
        return empty.scatter(cells, graph.packed(list(map(ord, composites))))

    row = _numbered(firsts, "".join(map(chr, lefts)))
    column = _numbered(seconds, "".join(map(chr, rights)))
    found = graph.once("pairs", table)[row * width + column]

    lead = firsts - _LEAD
    vowel = seconds - _VOWEL
    syllable = firsts - _SYLLABLE
    trail = seconds - _TRAIL
    starts_syllable = _within(lead, _LEADS) & _within(vowel, _VOWELS)
    is_open = _within(syllable, _LEADS * _VOWELS * _TRAILS) & (syllable % _TRAILS).equals(0)
    found = ((lead * _VOWELS + vowel) * _TRAILS + _SYLLABLE).where(starts_syllable, found)
    return (firsts + trail).where(is_open & _within(trail - 1, _TRAILS - 1), found)


def _within(numbers: Tensor, count: int) -> Tensor:
    return (numbers >= 0) & (numbers < count)


def substitute(codes: Tensor, replacements: Replacements) -> tuple[Tensor, Tensor]:
    """For replacements by one character or none: the new code points, and which of them stay."""
    chars = "".join(sorted(replacements))
    table = codes.graph.tensor([0, *(ord(replacements[char] or "\0") for char in chars)])
    rows = _numbered(codes, chars)
    is_same = rows.equals(0)
    return codes.where(is_same, table[rows]), is_same | (table[rows] > 0)


def padded(codes: Tensor) -> Tensor:
    """With a space at each end, which changes no term and leaves no tensor empty."""
    return codes.astype(np.int64).after(ord(" ")).op("Concat", [ord(" ")], axis=0)
