"""A column of a table: what its first cells look like, and finding it by name."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from textmargin import DataError, setting
from textmargin.sources import Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import MISSING, as_text, without_exponent
from textmargin_plugins.readers.labels import YES_AND_NO

MAX_COLUMNS = 16_384
NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{1,4}[-/.](\d{1,2}|[A-Z][a-z]{2})[-/.]\d{1,4}([ T].{0,30})?")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")


class Column:
    """A column's name, and what its first cells look like."""

    def __init__(self, position: int, name: str, cells: Sequence[Any], named: bool = True) -> None:
        self.position = position
        self.name = name
        self.cells = cells
        self.words = names.words_of(name) if named else []
        self.plain = "_".join(self.words)

    @cached_property
    def values(self) -> list[str]:
        return [value for cell in self.cells if (value := as_text(cell).strip()) not in MISSING]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values)

    @cached_property
    def repeats(self) -> bool:
        """Whether values recur, as labels do."""
        size = len(self.values)
        return len(self.distinct) <= (size - 1 if size < 20 else 0.9 * size)

    @property
    def is_few_values(self) -> bool:
        return len(self.values) >= 20 and 4 * len(self.distinct) <= len(self.values)

    @cached_property
    def is_list(self) -> bool:
        if any(isinstance(cell, list | dict) for cell in self.cells):
            return True
        return bool(self.values) and all(v[0] + v[-1] == "[]" for v in self.values)

    @cached_property
    def length(self) -> float:
        """The mean number of words, counting two characters of Chinese or Thai as one."""
        starts = [value[:300] for value in self.values[:200]]
        words = sum(len(s.split()) + len(_UNSPACED_SCRIPT.findall(s)) / 2 for s in starts)
        return words / max(len(starts), 1)

    @property
    def is_prose(self) -> bool:
        if self.is_list or self.is_date or self.length < 2.5:
            return False
        return self.length >= 6 or 2 * len(self.distinct) > len(self.values)

    @property
    def is_number(self) -> bool:
        return bool(self.values) and all(map(NUMBER.fullmatch, self.values))

    @property
    def is_date(self) -> bool:
        return bool(self.values) and all(map(_DATE.fullmatch, self.values))

    @cached_property
    def is_marks(self) -> bool:
        """Whether it says yes or no. A few other cells are allowed here, to be refused by line."""
        counts = Counter(without_exponent(x).lower().removesuffix(".0") for x in self.values)
        return any(counts[yes] + counts[no] >= 0.8 * len(self.values) for yes, no in YES_AND_NO)

    @property
    def is_split(self) -> bool:
        """Whether it says which rows are for training and which for testing."""
        is_named = self.plain in ("split", "subset", "set", "partition")
        return names.are_splits(self.distinct) or (
            is_named and all(map(names.is_split, self.distinct))
        )

    @property
    def is_id(self) -> bool:
        return self.plain in names.ID or (self.words[-1:] == ["id"] and not self.repeats)

    @property
    def is_row_number(self) -> bool:
        first = self.values[:1]
        if len(self.values) < 3 or first not in (["0"], ["1"]):
            return False
        return self.values == [str(int(first[0]) + row) for row in range(len(self.values))]


def check_width(width: int, source: Source) -> None:
    if width > MAX_COLUMNS:
        raise DataError(f"{source.name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}")


def listed_names(columns: list[Column]) -> str:
    shown = ", ".join(repr(column.name[:40]) for column in columns[:30])
    return shown + (", ..." if len(columns) > 30 else "")


def named(wanted: str | int, columns: Sequence[Column]) -> Column | None:
    """The one column with this name, if need be in another case or spacing."""
    if not isinstance(wanted, str):
        return None
    plain = names.plain(wanted) or None
    found = [c for c in columns if c.name == wanted] or [c for c in columns if c.plain == plain]
    return found[0] if len(found) == 1 else None


def find(wanted: str | int, columns: list[Column], source: Source, role: str) -> Column:
    if column := named(wanted, columns):
        return column
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise DataError(
        f"{source.name} has no column {wanted!r}",
        cure=f"give {setting(role)} one of {listed_names(columns)}, or a number from 1",
    )
