"""What a word is, in any script.

Text is first cut at ASCII spaces and punctuation, which is quick on bytes. Only the distinct
chunks that are not plain ASCII then need Unicode's rules.
"""

import itertools
import re
import unicodedata


def _chunk_byte(byte: int) -> int:
    if byte > 127:
        return byte
    character = chr(byte)
    return ord(character.lower() if character.isalnum() else " ")


# For bytes.translate: ASCII letters to lower case, other ASCII but digits to a space.
CHUNK_TABLE = bytes(map(_chunk_byte, range(256)))

# Thai and Lao, Myanmar, Khmer, kana, and Han with its extensions.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x3007),
    (0x3040, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)
# Soft hyphen, joiners and variation selectors change only how a word looks.
INVISIBLE = "\u00ad\u200c\u200d\u2060" + "".join(map(chr, range(0xFE00, 0xFE10)))
_INVISIBLE = re.compile(f"[{INVISIBLE}]")


def fold(text: str) -> str:
    """One spelling for all cases and all ways to encode the same letters."""
    if text.isascii():
        return text.lower()
    compatible = _nfkc(_INVISIBLE.sub("", text))
    folded = compatible.casefold()
    return folded if folded == compatible else _nfkc(folded)


def _nfkc(text: str) -> str:
    """In two steps, Python skips composing where nothing composes, which is slow for Chinese."""
    if unicodedata.is_normalized("NFKC", text):
        return text
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text))


def encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def kind_of(char: str) -> str:
    category = unicodedata.category(char)
    if category[0] not in "LMN":
        return "symbol" if category in ("So", "Sc") and char != "$" else "gap"
    return "unspaced" if any(first <= ord(char) <= last for first, last in _UNSPACED) else "letter"


class _Kinds(dict[str, str]):
    def __missing__(self, char: str) -> str:
        kind = kind_of(char)
        self[char] = kind
        return kind


KINDS = _Kinds()


def split_chunk(chunk: str) -> list[str]:
    """The words in a chunk. A script without spaces gives each character and each pair."""
    words: list[str] = []
    for kind, group in itertools.groupby(fold(chunk), KINDS.__getitem__):
        if kind == "letter":
            words.append("".join(group))
        elif kind == "symbol":
            words += group
        elif kind == "unspaced":
            previous = ""
            for char in group:
                words += (previous + char, char) if previous else (char,)
                previous = char
    return words


def split_words(text: str) -> list[str]:
    cut = encode(text).translate(CHUNK_TABLE)
    if cut.isascii():
        return cut.decode().split()
    return [word for chunk in cut.split() for word in split_chunk(chunk.decode())]
