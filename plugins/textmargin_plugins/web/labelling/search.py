"""Finding documents by their words or id."""

import itertools
import re
from collections.abc import Sequence

_BEFORE = 60
_LENGTH = 240


def matching(
    texts: Sequence[str], ids: Sequence[str], rows: Sequence[int], query: str, limit: int
) -> list[int]:
    """The rows whose id is the query, then those with all its words or parts of words.

    Case does not matter.
    """
    words = query.casefold().split()
    wanted_id = query.strip().casefold()
    by_id = [row for row in rows if ids[row].casefold() == wanted_id] if words else []

    def has_all(row: int) -> bool:
        text = texts[row].casefold()
        return all(word in text for word in words)

    by_words = itertools.islice(filter(has_all, rows), limit)
    return list(dict.fromkeys([*by_id, *by_words]))[:limit]


def excerpt(text: str, query: str) -> tuple[str, list[tuple[int, int]]]:
    """The part of a text around the first match, and the places of the matches in that."""
    words = re.compile("|".join(map(re.escape, query.split())) or "(?!)", re.IGNORECASE)
    first = words.search(text)
    start = first.start() - _BEFORE if first and first.end() > _LENGTH - _BEFORE else 0
    start = max(start, 0)
    part = " ".join(text[start : start + _LENGTH].split())
    part = ("…" if start else "") + part + ("…" if start + _LENGTH < len(text) else "")
    return part, [match.span() for match in words.finditer(part)]
