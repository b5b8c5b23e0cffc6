"""The general word tokenizer."""

import functools
from collections.abc import Callable

import attrs
import Stemmer

from textmargin import ConfigError, option
from textmargin_plugins.tokenizers.rules import RULES, Rules
from textmargin_plugins.tokenizers.variants import FOLD_HELP, fold_words, respelt_for_stemmer
from textmargin_plugins.tokenizers.word_terms import (
    DIGITS_HELP,
    MIN_DF_HELP,
    STOP_WORDS_HELP,
    WordTerms,
)

# Stems come from a cache only if a call has this few words, and none of them is long.
_FEW_WORDS = 300
_MAX_CACHED_LETTERS = 40
_CACHED_STEMS = 16_384


@attrs.frozen
class Words(WordTerms):
    """Words in any script, with optional stemming and n-grams."""

    stem: str | None = option("english", "A Snowball stemmer's language, or none.")
    ngrams: int = option(1, "The most words in a term.", at_least=1, at_most=100)
    min_n: int = option(1, "The fewest words in a term.", at_least=1)
    min_df: int = option(1, MIN_DF_HELP, at_least=1)
    stop_words: bool = option(False, STOP_WORDS_HELP)
    digits: bool = option(True, DIGITS_HELP)
    fold: bool = option(True, FOLD_HELP, saved_default=False)

    def __attrs_post_init__(self) -> None:
        if self.stem is not None and self.stem not in Stemmer.algorithms():
            valid = ", ".join(Stemmer.algorithms())
            raise ConfigError(f"option 'stem' must be none or one of {valid}, not '{self.stem}'")
        if self.min_n > self.ngrams:
            raise ConfigError(f"option 'min_n' must be at most ngrams, not {self.min_n}")

    @property
    def rules(self) -> Rules | None:
        """What an exporter needs to rebuild it. None with a stemmer, which no rules describe."""
        return RULES if self.stem is None else None

    @property
    def sizes(self) -> tuple[int, int]:
        return self.min_n, self.ngrams

    @property
    def work(self) -> str:
        """The rate at which `auto` prices its terms."""
        return "words counted" if self.ngrams == 1 else "word n-grams counted"

    def _stems(self, words: list[str]) -> list[str]:
        if self.stem is None:
            return words
        if self.fold and self.stem in ("arabic", "persian", "turkish"):
            respelt = [respelt_for_stemmer(word, self.stem) for word in words]
            return fold_words(_stemmed(respelt, self.stem))
        return _stemmed(words, self.stem)


def _stemmed(words: list[str], language: str) -> list[str]:
    if len(words) <= _FEW_WORDS and max(map(len, words), default=0) <= _MAX_CACHED_LETTERS:
        return list(map(_caching_stemmer(language), words))
    # A new stemmer each time, as one is not safe to share between threads; and no cache, as the
    # words are distinct already.
    return Stemmer.Stemmer(language, 0).stemWords(words)


@functools.cache
def _caching_stemmer(language: str) -> Callable[[str], str]:
    """A stemmer for short texts that come one at a time, whose words keep recurring."""
    return functools.lru_cache(_CACHED_STEMS)(
        lambda word: Stemmer.Stemmer(language, 0).stemWord(word)
    )
