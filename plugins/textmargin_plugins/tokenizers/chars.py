"""Character n-grams."""

import functools
from collections.abc import Callable, Container, Sequence
from typing import ClassVar
from unicodedata import east_asian_width

import attrs
import numpy as np

from textmargin import ConfigError, option
from textmargin.protocols import Counts
from textmargin_plugins.tokenizers.char_index import CharIndex
from textmargin_plugins.tokenizers.reading import CharacterReader
from textmargin_plugins.tokenizers.rules import RULES, Rules
from textmargin_plugins.tokenizers.splitting import fold
from textmargin_plugins.tokenizers.streams import (
    char_stream,
    count_ngrams,
    ngrams,
    once,
    side_by_side,
)
from textmargin_plugins.tokenizers.variants import FOLD_HELP, fold_variants
from textmargin_plugins.tokenizers.word_terms import MIN_DF_HELP


@attrs.frozen
class Chars:
    """Runs of characters, punctuation included: for short texts, typos and unspaced scripts."""

    work: ClassVar[str] = "character n-grams counted"  # the rate at which auto prices its terms

    ngrams: int = option(4, "The most characters in a term.", at_least=1, at_most=100)
    min_n: int = option(2, "The fewest characters in a term.", at_least=1)
    min_df: int = option(1, MIN_DF_HELP, at_least=1)
    fold: bool = option(True, FOLD_HELP, saved_default=False)

    def __attrs_post_init__(self) -> None:
        if self.min_n > self.ngrams:
            raise ConfigError(f"option 'min_n' must be at most ngrams, not {self.min_n}")

    @property
    def reader(self) -> CharacterReader | None:
        """For a linear model's compiled pass. A subclass may split texts in some other way."""
        return CharacterReader(self.fold) if type(self) is Chars else None

    @property
    def sizes(self) -> tuple[int, int]:
        return self.min_n, self.ngrams

    @property
    def rules(self) -> Rules:
        return RULES

    def tokens(self, text: str) -> list[str]:
        return ngrams(list(self._padded(text)), self.min_n, self.ngrams, "")

    def count(self, texts: Sequence[str]) -> Counts:
        rules = type(self), self.fold
        stream = once(texts, rules, lambda: char_stream(list(map(self._padded, texts))))
        return side_by_side(count_ngrams(stream, self.min_n, self.ngrams, ""))

    def column_finder(self, terms: Sequence[str]) -> Callable[[str], np.ndarray] | None:
        index = CharIndex(terms, self.min_n, self.ngrams)
        return functools.partial(self._columns, index) if index.is_usable else None

    def recognises(self, text: str, vocabulary: Container[str]) -> bool:
        """Nonsense has known pairs of letters too, but few known triples within one word."""
        size = min(max(3, self.min_n), self.ngrams)
        for word in map(" {} ".format, self._words(text)):
            known = [word[at : at + size] in vocabulary for at in range(len(word) - size + 1)]
            if any(known) and sum(known) >= RULES.known_share * len(known):
                return True
        # In a script such as Chinese, even the shortest terms are words.
        wide = (term for term in self.tokens(text) if east_asian_width(term[-1]) == "W")
        return not text.isascii() and any(term in vocabulary for term in wide)

    def why_empty(self, texts: Sequence[str]) -> str:
        return f"no text has the {self.min_n} characters that min_n asks for"

    def _words(self, text: str) -> list[str]:
        return (fold_variants(fold(text)) if self.fold else fold(text)).split()

    def _padded(self, text: str) -> str:
        """The words with one space between and at each end, so n-grams mark where words end."""
        words = self._words(text)
        return f" {' '.join(words)} " if words else ""

    def _columns(self, index: CharIndex, text: str) -> np.ndarray:
        return index.columns(self._padded(text))
