"""The text that a browser would show. Mail needs it too, so it uses only the standard library."""

import re
from html.parser import HTMLParser

_UNSEEN = frozenset(("script", "style", "template", "noscript"))
_INLINE_TAGS = (
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span "
    "strike strong sub sup time tt u var wbr"
)
_INLINE = frozenset(_INLINE_TAGS.split())


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN and self._inside is None:
            self._inside = tag
        self._part_words(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None
        self._part_words(tag)

    def handle_data(self, data: str) -> None:
        if self._inside is None:
            self.pieces.append(re.sub(r"\s+", " ", data))

    def _part_words(self, tag: str) -> None:
        if tag not in _INLINE:
            self.pieces.append("\n")


def page_text(html: str) -> str:
    """A line for each block of text."""
    page = _Page()
    # The parser raises on some of Word's <![...]> marks, which browsers take for comments. And
    # close() is quadratic in unclosed tags, so a last tag flushes the text instead.
    page.feed(html.replace("<![", "<!_") + "<br>")
    lines = (" ".join(line.split()) for line in "".join(page.pieces).split("\n"))
    return "\n".join(filter(None, lines))
