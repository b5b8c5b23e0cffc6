"""The text that a browser would show. Mail needs it too, so it uses only the standard library."""

import re
from collections import Counter
from html.parser import HTMLParser

Attributes = list[tuple[str, str | None]]

_UNSEEN = frozenset(("script", "style", "template", "noscript"))
_INLINE_TAGS = (
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span "
    "strike strong sub sup time tt u var wbr"
)
_INLINE = frozenset(_INLINE_TAGS.split())
_VOID_TAGS = "area base br col embed hr img input link meta param source track wbr"
_VOID = frozenset(_VOID_TAGS.split())
_ZERO = re.compile(r"0(\.0*)?(px|em|pt|%)?")
# These need no end tag: the next of their kind ends them, unless it is in a list or table inside.
_ENDED_BY = {
    "li": ("li",),
    "dt": ("dt", "dd"),
    "dd": ("dt", "dd"),
    "tr": ("tr",),
    "td": ("td", "th", "tr"),
    "th": ("td", "th", "tr"),
    "option": ("option", "optgroup"),
    "head": ("body",),
}
_CONTAINERS = ("ul", "ol", "dl", "table")


def _is_inline(tag: str) -> bool:
    return tag in _INLINE or ":" in tag  # such as Word's <o:p>


def _style(attributes: Attributes) -> dict[str, str]:
    """The last value of each property."""
    written = (dict(attributes).get("style") or "").lower().replace("!important", "")
    pairs = (declaration.partition(":") for declaration in written.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def _is_hidden(tag: str, attributes: Attributes, style: dict[str, str]) -> bool:
    """With all that is inside it."""
    if tag in _UNSEEN or dict(attributes).get("hidden", "until-found") != "until-found":
        return True
    if style.get("display") == "none" or _ZERO.fullmatch(style.get("opacity", "")):
        return True
    return style.get("overflow") == "hidden" and bool(_ZERO.fullmatch(style.get("max-height", "")))


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: list[str] = []
        self._open_counts: Counter[str] = Counter()
        self._hidden_at: int | None = None  # the outermost hidden element, among the open ones
        self._containers_around_hidden = 0
        self._is_visible = [True]  # in the page and in each open element, which may override it

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        if self._hidden_at is not None and self._ends(self._open[self._hidden_at], tag):
            self._close_from(self._hidden_at)
        if tag not in _VOID:
            # A page that is hidden as a whole is shown by a script once it has loaded.
            style = {} if tag in ("html", "body") else _style(attrs)
            if self._hidden_at is None and _is_hidden(tag, attrs, style):
                self._hidden_at = len(self._open)
                self._containers_around_hidden = self._open_containers()
            visibility = style.get("visibility")
            is_inherited = visibility not in ("visible", "hidden")
            self._is_visible.append(
                self._is_visible[-1] if is_inherited else visibility == "visible"
            )
            self._open.append(tag)
            self._open_counts[tag] += 1
        self._part_words(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._open_counts[tag]:
            place = len(self._open) - 1
            while self._open[place] != tag:
                place -= 1
            self._close_from(place)
        self._part_words(tag)

    def handle_data(self, data: str) -> None:
        if self._hidden_at is None and self._is_visible[-1]:
            self.pieces.append(re.sub(r"\s+", " ", data))

    def _ends(self, hidden: str, starting: str) -> bool:
        if hidden == "p":
            return not _is_inline(starting) and starting not in _VOID
        is_beside = starting in _ENDED_BY.get(hidden, ())
        return is_beside and self._open_containers() == self._containers_around_hidden

    def _open_containers(self) -> int:
        return sum(self._open_counts[tag] for tag in _CONTAINERS)

    def _close_from(self, place: int) -> None:
        while len(self._open) > place:
            self._open_counts[self._open.pop()] -= 1
            self._is_visible.pop()
        if self._hidden_at is not None and self._hidden_at >= place:
            self._hidden_at = None

    def _part_words(self, tag: str) -> None:
        if not _is_inline(tag):
            self.pieces.append("\n")


def page_text(html: str) -> str:
    """A line for each block of text."""
    page = _Page()
    # The parser raises on some of Word's <![...]> marks, which browsers take for comments. And
    # close() is quadratic in unclosed tags, so a last tag flushes the text instead.
    page.feed(html.replace("<![", "<!_") + "<br>")
    lines = (" ".join(line.split()) for line in "".join(page.pieces).split("\n"))
    return "\n".join(filter(None, lines))
