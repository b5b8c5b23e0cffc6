"""Finding documents by their words."""

import itertools
import re
from collections.abc import Iterable, Sequence

_BEFORE, _LENGTH = 60, 240


def matching(texts: Sequence[str], rows: Iterable[int], query: str, limit: int) -> list[int]:
    """The first rows that have every word of the query, or part of a word, in any case."""
    words = query.casefold().split()

    def has_all(row: int) -> bool:
        return all(map(texts[row].casefold().__contains__, words))

    return list(itertools.islice(filter(has_all, rows), limit))


def excerpt(text: str, query: str) -> tuple[str, list[tuple[int, int]]]:
    """The part of a text around the first match, and the places of the matches in that."""
    words = re.compile("|".join(map(re.escape, query.split())) or "(?!)", re.IGNORECASE)
    first = words.search(text)
    start = first.start() - _BEFORE if first and first.end() > _LENGTH - _BEFORE else 0
    start = max(start, 0)
    part = " ".join(text[start : start + _LENGTH].split())
    part = "…" * bool(start) + part + "…" * (start + _LENGTH < len(text))
    return part, [match.span() for match in words.finditer(part)]
