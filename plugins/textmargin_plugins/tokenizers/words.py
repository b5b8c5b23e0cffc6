"""The general word tokenizer."""

import attrs
import Stemmer

from textmargin import ConfigError, option
from textmargin_plugins.tokenizers.word_terms import (
    DIGITS_HELP,
    MIN_DF_HELP,
    STOP_WORDS_HELP,
    WordTerms,
)


@attrs.frozen
class Words(WordTerms):
    """Words in any script, with optional stemming and n-grams."""

    stem: str | None = option("english", "A Snowball stemmer's language, or none.")
    ngrams: int = option(1, "The most words in a term.", at_least=1, at_most=100)
    min_n: int = option(1, "The fewest words in a term.", at_least=1)
    min_df: int = option(1, MIN_DF_HELP, at_least=1)
    stop_words: bool = option(False, STOP_WORDS_HELP)
    digits: bool = option(True, DIGITS_HELP)

    def __attrs_post_init__(self) -> None:
        if self.stem is not None and self.stem not in Stemmer.algorithms():
            valid = ", ".join(Stemmer.algorithms())
            raise ConfigError(f"option 'stem' must be none or one of {valid}, not '{self.stem}'")
        if self.min_n > self.ngrams:
            raise ConfigError(f"option 'min_n' must be at most ngrams, not {self.min_n}")

    def _sizes(self) -> tuple[int, int]:
        return self.min_n, self.ngrams

    def _stems(self, words: list[str]) -> list[str]:
        # A new stemmer each time, as one is not safe to share between threads; and no cache,
        # as the words are distinct already.
        return words if self.stem is None else Stemmer.Stemmer(self.stem, 0).stemWords(words)
