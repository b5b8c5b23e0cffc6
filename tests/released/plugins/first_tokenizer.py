import re

import attrs

import textmargin
from textmargin.protocols import Tokenizer


@attrs.frozen
class FirstTokenizerTokenizer:
    """The first letters of each word: a crude stemmer that knows no language."""

    length: int = textmargin.option(5, "How many letters to keep.", at_least=1)

    def tokens(self, text: str) -> list[str]:
        return [word[: self.length] for word in re.findall(r"\w+", text.casefold())]


@textmargin.hookimpl
def textmargin_tokenizers() -> dict[str, type[Tokenizer]]:
    return {"first-tokenizer": FirstTokenizerTokenizer}
