"""From code points to each block's counts, as the tokenizers `words` and `chars` give them."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from textmargin.protocols import State
from textmargin_plugins.exporting import unicode
from textmargin_plugins.exporting.graph import Tensor, concat
from textmargin_plugins.exporting.hashing import Strings, key_of

_GAP, _LETTER, _SYMBOL, _UNSPACED = range(4)
_KINDS = {"gap": _GAP, "letter": _LETTER, "symbol": _SYMBOL, "unspaced": _UNSPACED}
_SPACE = ord(" ")


@attrs.frozen(eq=False)
class Counts:
    """One text's terms in one block. Columns count from 1, and the first entry is for column 0."""

    columns: Tensor
    counts: Tensor
    """Column 0 has the unknown terms and one more, so that its count is never 0."""
    recognised: Callable[[], Tensor]
    """Whether the text has something that the block can read."""


def count_words(text: Tensor, tokenizer: Any, block: State) -> Counts:
    settings = "words", tokenizer.fold, tokenizer.stop_words, tokenizer.digits
    words = text.graph.once(settings, lambda: _words(text, tokenizer))
    grams = words.ngrams(tokenizer.ngrams, " ")[tokenizer.min_n - 1 :]
    found = Strings.stacked(grams).columns(block)
    return _counted(found, lambda: (found > 0).any())


def count_chars(text: Tensor, tokenizer: Any, block: State) -> Counts:
    codes = text.graph.once(("chars", tokenizer.fold), lambda: _spaced(text, tokenizer))
    grams = Strings.of_chars(codes).ngrams(tokenizer.ngrams)[tokenizer.min_n - 1 :]
    found = Strings.stacked(grams).columns(block)
    return _counted(found, lambda: _chars_recognised(codes, found > 0, tokenizer))


def _counted(found: Tensor, recognised: Callable[[], Tensor]) -> Counts:
    columns, _, counts = found.after(0).unique()
    return Counts(columns, counts.astype(np.float32), recognised)


@functools.cache
def _numbering(kind_of: Callable[[str], str]) -> Callable[[str], int]:
    return lambda char: _KINDS[kind_of(char)]


def _is_ascii_gap(char: str) -> bool:
    return char.isascii() and not char.isalnum()


def _words(text: Tensor, tokenizer: Any) -> Strings:
    rules = tokenizer.rules
    graph = text.graph
    # Text is cut at these before it is folded, so no mark can join one.
    cut = text.where(unicode.property_of(text, _is_ascii_gap).equals(0), _SPACE)
    codes = unicode.fold(cut, rules.invisible)
    kinds = unicode.property_of(codes, _numbering(rules.kind_of))
    is_letter = kinds.equals(_LETTER)
    is_last = ~(is_letter & is_letter.following(False))
    is_kept = kinds > _GAP
    if tokenizer.fold:
        codes, stays = unicode.substitute(codes, rules.variants)
        is_kept = is_kept & stays

    # A unit is a run of letters, or any other single character.
    units = Strings.of_runs(codes, is_kept, is_last)
    is_unspaced = kinds[is_last].equals(_UNSPACED)
    ends_pair = is_unspaced & is_unspaced.previous(False)
    is_word = _in_runs(is_kept, is_last)
    if not tokenizer.digits:
        is_clean = ~_in_runs(unicode.property_of(codes, str.isdigit) > 0, is_last)
        is_word = is_word & is_clean
        ends_pair = ends_pair & is_clean & is_clean.previous(False)

    # A pair goes just before its second character.
    places = graph.arange(is_word.size())
    seconds = places[ends_pair]
    both = Strings.stacked([units[seconds - 1] + units[seconds], units[is_word]])
    _, order, _ = concat(seconds * 2, places[is_word] * 2 + 1).after(-1).unique()
    words = both[order[1:] - 1]
    if not tokenizer.stop_words:
        return words
    keys = sorted(map(key_of, rules.stop_words))
    return words[words.keys().look_up(keys, [1] * len(keys)).equals(0)]


def _in_runs(marks: Tensor, is_last: Tensor) -> Tensor:
    """For each run, whether any of its characters is marked."""
    totals = marks.cumsum()[is_last]
    return totals > totals.previous(0)


def _spaced(text: Tensor, tokenizer: Any) -> Tensor:
    """With one space between words and at each end; empty if there is no word."""
    codes = unicode.fold(text, tokenizer.rules.invisible)
    if tokenizer.fold:
        codes, stays = unicode.substitute(codes, tokenizer.rules.variants)
        codes = codes[stays]
    in_word = unicode.property_of(codes, str.isspace).equals(0)
    return codes.where(in_word, _SPACE)[(in_word | in_word.previous(True)) & in_word.any()]


def _is_wide(char: str) -> bool:
    return unicodedata.east_asian_width(char) == "W"


def _chars_recognised(codes: Tensor, is_known: Tensor, tokenizer: Any) -> Tensor:
    """As `Chars.recognises`. `is_known` is for all the n-grams, the shortest first."""
    graph = codes.graph
    sizes = range(tokenizer.min_n, tokenizer.ngrams + 1)
    is_wide = unicode.property_of(codes, _is_wide, any_code=True) > 0
    ends_wide = [is_wide[size - 1 :] for size in sizes]
    has_wide_term = (concat(*ends_wide) & is_known).any()

    size = min(max(3, tokenizer.min_n), tokenizer.ngrams)
    offset = sum((x.size() for x in ends_wide[: sizes.index(size)]), graph.tensor(0))
    spaces = graph.arange(codes.size())[codes.equals(_SPACE)]
    starts = spaces[:-1] + offset
    totals = is_known.cumsum().after(0)
    lengths = spaces[1:] - spaces[:-1] + (2 - size)
    starts = starts[lengths > 0]
    lengths = lengths[lengths > 0]
    known = (totals[starts + lengths] - totals[starts]).astype(np.float64)
    return has_wide_term | (known >= lengths.astype(np.float64) * tokenizer.rules.known_share).any()
