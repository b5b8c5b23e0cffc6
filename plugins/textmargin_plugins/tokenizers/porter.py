"""The paper's tokenizer."""

import functools
from collections.abc import Callable

import attrs

from textmargin import option
from textmargin_plugins.tokenizers.variants import FOLD_HELP
from textmargin_plugins.tokenizers.word_terms import (
    DIGITS_HELP,
    MIN_DF_HELP,
    STOP_WORDS_HELP,
    WordTerms,
)

# No English word is longer, and the stemmer recurses once for each letter of "yyy...".
_LONGEST_STEMMED = 64


@functools.cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    return functools.lru_cache(200_000)(PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM).stem)


@attrs.frozen
class Porter(WordTerms):
    """The paper's terms: words less stop words, reduced by Porter's 1980 stemmer."""

    _STEMS_CHECKED = 300  # this stemmer is in Python, and slower

    min_df: int = option(3, MIN_DF_HELP, at_least=1)
    stop_words: bool = option(True, STOP_WORDS_HELP)
    digits: bool = option(True, DIGITS_HELP)
    fold: bool = option(True, FOLD_HELP, saved_default=False)

    def _stems(self, words: list[str]) -> list[str]:
        stem = _stemmer()
        return [stem(word) if 0 < len(word) <= _LONGEST_STEMMED else word for word in words]
