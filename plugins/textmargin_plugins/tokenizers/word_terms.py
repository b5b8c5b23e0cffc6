"""What the word tokenizers share: filter, stem, then join into n-grams."""

import abc
import itertools
from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Counts, Spellings
from textmargin_plugins.tokenizers.reading import WordReader
from textmargin_plugins.tokenizers.splitting import split_words
from textmargin_plugins.tokenizers.stop_words import STOP_WORDS
from textmargin_plugins.tokenizers.streams import (
    Stream,
    chunk_stream,
    count_ngrams,
    ngrams,
    once,
    side_by_side,
    term_table,
    word_table,
)
from textmargin_plugins.tokenizers.variants import fold_words

MIN_DF_HELP = "Keep a term only if this many training documents have it."
STOP_WORDS_HELP = "Drop English function words."
DIGITS_HELP = "Keep words that have a digit."


class WordTerms(abc.ABC):
    __slots__ = ()
    _STEMS_CHECKED = 5000  # a few milliseconds' worth, since every load of a model checks them
    stop_words: bool
    digits: bool
    fold: bool

    @abc.abstractmethod
    def _stems(self, words: list[str]) -> list[str]: ...

    @property
    def reader(self) -> WordReader | None:
        """For a linear model's compiled pass. Another package's subclass may have other rules."""
        # Without digits, Thai words that have one would not be their own terms.
        if not self.digits or not type(self).__module__.startswith(f"{__package__}."):
            return None
        settings = type(self), getattr(self, "stem", None), self.stop_words, self.fold
        return WordReader(self._terms_of, settings)

    @property
    def sizes(self) -> tuple[int, int]:
        """The fewest and most words in a term."""
        return 1, 1

    def _filters(self) -> dict[str, Callable[[str], bool]]:
        """Tests for words to drop, by the setting that turned each on."""
        filters: dict[str, Callable[[str], bool]] = {}
        if self.stop_words:
            filters["stop_words=true"] = STOP_WORDS.__contains__
        if not self.digits:
            filters["digits=false"] = lambda word: any(map(str.isdigit, word))
        return filters

    def _terms_of(self, words: list[str]) -> list[str]:
        """A term for each word, or an empty string to drop it."""
        if self.fold:
            words = fold_words(words)
        for drops in self._filters().values():
            words = ["" if drops(word) else word for word in words]
        stems = self._stems(words)
        if all(stems):
            return stems
        return [stem or word for stem, word in zip(stems, words, strict=True)]

    def tokens(self, text: str) -> list[str]:
        terms = list(filter(None, self._terms_of(split_words(text))))
        shortest, longest = self.sizes
        return terms if longest == 1 else ngrams(terms, shortest, longest, " ")

    def count(self, texts: Sequence[str]) -> Counts:
        chunks = once(texts, "chunks", lambda: chunk_stream(texts))
        words = once(texts, "words", lambda: word_table(chunks.names))
        by_word = once(texts, "by word", lambda: chunks.matrix() @ words.matrix())
        rules = object() if self.reader is None else self.reader.settings
        terms, spellings = once(texts, rules, lambda: self._stemmed(words, by_word))
        shortest, longest = self.sizes
        counted = [(terms.names, by_word @ terms.matrix())] if shortest == 1 else []
        if longest > 1:
            stream = chunks.replaced(words.replaced(terms))
            counted += count_ngrams(stream, max(shortest, 2), longest, joiner=" ")
        return attrs.evolve(side_by_side(counted), spellings=spellings)

    def _stemmed(self, words: Stream, by_word: sparse.csr_array) -> tuple[Stream, Spellings]:
        stems = self._terms_of(list(words.names))
        documents = np.bincount(by_word.indices, minlength=len(stems))
        return term_table(stems), Spellings(words.names, stems, documents, by_word)

    def changed_stems(self, spellings: Mapping[str, str], /) -> list[str]:
        """The stems that their spellings no longer give, among an even sample of a model's."""
        step = len(spellings) // self._STEMS_CHECKED + 1
        sample = dict(itertools.islice(spellings.items(), 0, None, step))
        current = self._terms_of(list(sample.values())) if sample else []
        return [stem for stem, term in zip(sample, current, strict=True) if term != stem]

    def why_empty(self, texts: Sequence[str]) -> str:
        words = list({word for text in texts for word in split_words(text)})
        if not any(fold_words(words) if self.fold else words):
            return "no text has a letter or a digit; try the tokenizer 'chars'"
        if any(self._terms_of(words)):
            return f"no text has the {self.sizes[0]} words that min_n asks for"
        guilty = [name for name, drops in self._filters().items() if any(map(drops, words))]
        return f"{' and '.join(guilty)} removed every word"
