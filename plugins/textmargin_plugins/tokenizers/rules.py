"""How the tokenizers treat characters, as plain facts for an exporter to rebuild them from."""

from collections.abc import Callable, Mapping

import attrs

from textmargin_plugins.tokenizers import splitting, variants
from textmargin_plugins.tokenizers.stop_words import STOP_WORDS


@attrs.frozen(eq=False)
class Rules:
    invisible: str
    kind_of: Callable[[str], str]
    """Whether a character is a letter, a symbol, unspaced or a gap."""
    variants: Mapping[str, str]
    stop_words: frozenset[str]
    known_share: float
    """A word is recognised if this share of its runs of characters is known."""


RULES = Rules(
    invisible=splitting.INVISIBLE,
    kind_of=splitting.kind_of,
    variants=variants.USUAL,
    stop_words=STOP_WORDS,
    known_share=0.4,
)
