"""The parts of a text that can be told by their shape, in any language.

Saved models hold the keys of passages, so a change to how those are made needs a format version.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence

from textmargin.data.words import UNSPACED

_WORD = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[^\W\d_])+")
_ASCII_WORD = re.compile("[a-z]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\s+(?:-{2,}|[|—–])\s+|\s{3,}")
# Such as "Reply-To:" or "**Operating system**:", perhaps in a quotation or a list.
_FIELD = re.compile(r"[\s>*#_|-]{0,12}([^\W\d_][\w /-]{0,30}?)[*_]{0,2}(?::\s|:$|：)")
# The quantifiers are possessive, so that a long word costs no more than its length.
_PIECE = r"[A-Za-z0-9_$%~+#?&-]++"
_ADDRESS = re.compile(rf"(?<![\w.$%~+#?&-]){_PIECE}(?:\.{_PIECE})*+@{_PIECE}")
# A path, a link, an address or a qualified name: three or more pieces, with no space between.
_PATH = re.compile(rf"(?<![A-Za-z0-9_$%~+#?&-]){_PIECE}(?:(?:://|::|[./\\@=])/?{_PIECE}){{2,}}+")
# A tag of HTML or of a tracker, such as "{code:java}". Two braces hold a name, which stays.
_TAG = re.compile(r"</?[a-z]{1,12}[0-9]?/?>|(?<!\{)\{[a-z]{1,12}(?::[^\s{}]{1,40})?\}")
_VERSION = re.compile(r"v?[0-9]{1,4}(?:[./][0-9]{1,4}){2}(?:[.-]\w{1,10})?")
_ABBREVIATION = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z]?\??")
_STATEMENT = re.compile(r"[{}]$|[)=].{0,80};$")
_NOT_LETTER = re.compile(r"[\x00-@\[-`{-\x7f]")
# A line is a program's if less than this share of what it prints is the letters of plain words.
_PLAIN_SHARE = 0.6


def words_of(text: str) -> list[str]:
    """Without numbers, so that a passage stays the same when a date or a reference changes."""
    folded = text.casefold()
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def word_matches(text: str) -> Iterator[re.Match[str]]:
    return _WORD.finditer(text)


def key_of(words: Iterable[str]) -> int:
    return zlib.crc32(" ".join(words).encode(errors="replace"))


def sentences_of(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def field_of(line: str) -> tuple[int, str] | None:
    """If a line is like "Name: value", the key of its name, and its value."""
    found = _FIELD.match(line)
    return None if found is None else (key_of(words_of(found[1])), line[found.end() :])


def without_paths(text: str) -> str:
    """And without tags."""
    return _PATH.sub(_path_left, _TAG.sub(" ", text))


def _path_left(found: re.Match[str]) -> str:
    """A list such as "red/green/blue", an abbreviation, a date and a version are no paths."""
    path = found[0]
    is_list = path.count("/") == 2 and path.replace("/", "").isalpha()
    is_plain = is_list or _VERSION.fullmatch(path) or _ABBREVIATION.fullmatch(path)
    return path if is_plain else " "


def written_lines(text: str) -> list[str]:
    """Its lines, less the blank ones and those that a program wrote."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if len(lines) < 2:
        return lines
    is_output = _in_blocks([_looks_like_output(line) for line in lines])
    return [
        line
        for line, is_dropped in zip(lines, is_output, strict=True)
        if not (is_dropped or _is_attribution(line))
    ]


def _looks_like_output(line: str) -> bool:
    """As a line of a stack trace, a log or a program does."""
    if _STATEMENT.search(line[-100:]):
        return True
    printed = "".join(line.lstrip("> ").split())
    return len(_NOT_LETTER.sub("", without_paths(line))) < _PLAIN_SHARE * len(printed)


def _in_blocks(marks: Sequence[bool]) -> list[bool]:
    """One such line alone may be a title with a long version number."""
    padded = [False, *marks, False]
    return [mark and (padded[place] or padded[place + 2]) for place, mark in enumerate(marks)]


def _is_attribution(line: str) -> bool:
    """Whether it introduces a quotation, as in "On Monday, Ann <ann@example.org> wrote:"."""
    return line.endswith(":") and "@" in line and _ADDRESS.search(line) is not None
