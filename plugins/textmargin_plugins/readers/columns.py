"""Which columns hold the text, the labels and the id."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs

from textmargin import DataError
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import as_text, warn
from textmargin_plugins.readers.labels import YES_AND_NO

MAX_COLUMNS = 16_384
NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].{0,30})?")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")


class Column:
    """A column's name, and what its first cells look like."""

    def __init__(self, position: int, name: str, cells: Sequence[Any], named: bool = True) -> None:
        self.position, self.name, self.cells = position, name, cells
        self.words = names.words_of(name) if named else []
        self.plain = "_".join(self.words)

    @cached_property
    def values(self) -> list[str]:
        return [value for cell in self.cells if (value := as_text(cell).strip())]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values)

    @cached_property
    def repeats(self) -> bool:
        """Whether values recur, as labels do."""
        size = len(self.values)
        return len(self.distinct) <= (size - 1 if size < 20 else 0.9 * size)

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
        counts = Counter(value.lower().removesuffix(".0") for value in self.values)
        return any(counts[yes] + counts[no] >= 0.8 * len(self.values) for yes, no in YES_AND_NO)

    @property
    def is_id(self) -> bool:
        return self.plain in names.ID or (self.words[-1:] == ["id"] and not self.repeats)

    @property
    def is_row_number(self) -> bool:
        first = self.values[:1]
        if len(self.values) < 3 or first not in (["0"], ["1"]):
            return False
        return self.values == [str(int(first[0]) + row) for row in range(len(self.values))]


@attrs.frozen
class Layout:
    """The columns in use. With `marks`, each label column says whether its name applies."""

    text: list[Column]
    labels: list[Column]
    id: Column | None
    marks: bool


def check_width(width: int, source: Source) -> None:
    if width > MAX_COLUMNS:
        raise DataError(f"{source.name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}")


def choose_layout(columns: list[Column], source: Source, options: ReadOptions) -> Layout:
    """The columns that the user named, and for the rest those that names and contents point to."""
    text = [_find(wanted, columns, source, "--text-column") for wanted in options.text_columns]
    labels = [_find(wanted, columns, source, "--label-column") for wanted in options.label_columns]
    if both := [column for column in text if column in labels]:
        raise DataError(f"{source.name}: column {both[0].name!r} cannot be both text and labels")
    text = text or _text_columns([c for c in columns if c not in labels], source)
    rest = [column for column in columns if column not in text and column not in labels]
    ids = sorted((c for c in rest if c.is_id), key=lambda column: column.plain != "id")
    if not labels and options.labelled is not False:
        labels = _label_columns([column for column in rest if column not in ids], source)
    if not labels and options.labelled:
        raise DataError(
            f"{source.name}: found no labels among the columns {_listed(columns)}; "
            "name their column with --label-column"
        )
    marks = len(labels) > 1 and all(column.is_marks for column in labels)
    if not any(column.values for column in text):
        warn(f"{source.name}: {_listed(text)} is empty in the first rows; see --text-column")
    source.detected["text"] = [column.name for column in text]
    if labels or options.labelled is None:
        source.detected["label_marks" if marks else "labels"] = [column.name for column in labels]
    return Layout(text, labels, ids[0] if ids else None, marks)


def _listed(columns: list[Column]) -> str:
    shown = ", ".join(repr(column.name[:40]) for column in columns[:30])
    return shown + (", ..." if len(columns) > 30 else "")


def _find(wanted: str | int, columns: list[Column], source: Source, flag: str) -> Column:
    if isinstance(wanted, str):
        exact = [column for column in columns if column.name == wanted]
        loose = [column for column in columns if column.plain == (names.plain(wanted) or None)]
        if len(exact or loose) == 1:
            return (exact or loose)[0]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise DataError(
        f"{source.name} has no column {wanted!r}; give {flag} one of {_listed(columns)}, "
        "or a number from 1"
    )


def _text_columns(columns: list[Column], source: Source) -> list[Column]:
    if len(columns) == 1 and columns[0].plain not in names.CATEGORY:
        return columns
    free = [c for c in columns if not (names.CATEGORY.intersection(c.words) or c.is_id)]
    exact = [column for column in free if column.plain in names.TEXT]
    free = [column for column in free if not (column.is_number or column.is_date)]
    titles = [c for c in free if c.words and c.words[-1] in names.TITLE and not _is_category(c)]
    named = [c for c in free if c.words and c.words[-1] in names.BODY and not _is_category(c)]
    bodies = (
        exact
        or [column for column in named if column.is_prose]
        or [column for column in free if column.is_prose and column not in titles]
        or named
        or [column for column in free if column.plain in names.BODY]
    )
    if chosen := titles + bodies:
        return sorted(chosen, key=lambda column: column.position)
    filled = [column for column in free if column.values]
    by_length = sorted(filled, key=lambda column: -column.length)
    if len(filled) == 1 or (filled and by_length[0].length >= 1.5 * by_length[1].length):
        return by_length[:1]
    if len(varied := [column for column in filled if not column.repeats]) == 1:
        return varied
    raise DataError(
        f"{source.name}: cannot tell which of the columns {_listed(columns)} holds the text; "
        "name it with --text-column"
    )


def _is_category(column: Column) -> bool:
    """Such as a "subject" of "maths" or "history", which is no title."""
    return (
        bool(column.values)
        and column.length < 2.5
        and (2 * len(column.distinct) <= len(column.values))
    )


def _label_columns(columns: list[Column], source: Source) -> list[Column]:
    numbered = [c for c in columns if len(c.words) == 2 and c.words[1].isdigit()]
    numbered = [column for column in numbered if column.words[0] in names.CATEGORY]
    named = [column for column in columns if column.plain in names.LABEL] or [
        column for column in columns if column.plain in names.CATEGORY
    ]
    marks = [column for column in columns if column.is_marks and column.words]
    # Among 0/1 columns, one called "topic" or "target" is a category like the others.
    if len(marks) > 1 and all(c in marks and c.plain not in names.LABEL for c in named):
        named = named if any(c.plain in ("target", "class") for c in named) else []
    if len(named) == 1:
        return named
    if not named and numbered and len({column.words[0] for column in numbered}) == 1:
        return marks if all(column in marks for column in numbered) else numbered
    filled = [c for c in columns if c.values and not (c.is_date or c.is_row_number)]
    candidates = named or [c for c in filled if c.words and c.words[-1] in names.CATEGORY]
    if not candidates or all(column in marks for column in candidates):
        candidates = [c for c in filled if c.is_list or (c.repeats and not c.is_prose)]
        candidates += [column for column in filled if column in marks and column not in candidates]
    if not candidates:  # too few rows for labels to recur
        candidates = [c for c in filled if len(c.values) < 20 and not c.is_prose]
    if len(candidates) > 1 and all(column in marks for column in candidates):
        return marks
    if len(candidates) > 1:
        raise DataError(
            f"{source.name}: the labels could be in any of the columns {_listed(candidates)}; "
            "choose with --label-column"
        )
    return candidates
