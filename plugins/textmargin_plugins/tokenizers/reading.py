"""The tokenizers' rules for one character or word at a time, which compiled code can remember."""

import unicodedata
from collections.abc import Callable, Hashable

import attrs

from textmargin_plugins.tokenizers.splitting import KINDS, fold
from textmargin_plugins.tokenizers.variants import fold_variants

# The letters that compose with the one before them: Hangul's vowels and finals, and Kirat Rai.
_COMPOSING = (range(0x1160, 0x1200), range(0x16D40, 0x16D80))
# It composes with <, = and >, which the word tokenizers have by then made spaces.
_OVERLAY = "\u0338"


class _Reader:
    def is_plain(self, character: str) -> bool:
        """Whether it becomes one character, whichever plain ones are beside it."""
        first = unicodedata.normalize("NFKD", character)[0]
        composes = any(ord(first) in codes for codes in _COMPOSING)
        return len(fold(character)) == 1 and unicodedata.category(first)[0] != "M" and not composes

    def normalised(self, text: str) -> str | None:
        """The text in a form that can be read a character at a time, if it has one."""
        return None if _OVERLAY in text else fold(text)

    def _folded(self, character: str) -> str:
        return fold(character) if self.is_plain(character) else character


@attrs.frozen
class CharacterReader(_Reader):
    folds_variants: bool
    of_words = False

    def character(self, character: str) -> tuple[str, str]:
        """What it is read as, and its kind."""
        read = self._folded(character)
        if self.folds_variants and not (read := fold_variants(read)):
            return character, "ignored"
        return (" ", "gap") if read.isspace() else (read, "letter")


@attrs.frozen
class WordReader(_Reader):
    """A word of an unspaced script is its own term, since no stemmer or stop list knows one."""

    terms_of: Callable[[list[str]], list[str]] = attrs.field(eq=False)
    settings: Hashable
    """Readers with the same settings give the same terms."""
    of_words = True

    def character(self, character: str) -> tuple[str, str]:
        """What it is read as, and its kind."""
        read = self._folded(character)
        return read, KINDS[read]
