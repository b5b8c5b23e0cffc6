"""Small things that several readers need."""

import datetime
import decimal
import io
import itertools
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from textmargin import DataError, TextmarginWarning, setting
from textmargin.sources import ReadOptions, Source

T = TypeVar("T")

SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 2**23

NULL = "\\N"
"""How PostgreSQL and MySQL write a missing value."""
MISSING = frozenset(
    ("", NULL, "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
)
"""Cells that hold no value: blank, NULL, or a spreadsheet's error."""

# With the sign, which a code such as 1E5 lacks.
_EXPONENT = re.compile(r"-?\d(\.\d{1,20})?[eE][-+][01]?\d")


def take_sample(items: Iterator[T], size_of: Callable[[T], int], source: Source | None) -> list[T]:
    """The first items, which show the layout; fewer if they are large or the pipe is slow."""
    sample = []
    size = 0
    for item in itertools.islice(items, SAMPLE_ROWS):
        sample.append(item)
        size += size_of(item)
        if size > _SAMPLE_CHARACTERS or (source and source.paused):
            break
    return sample


def sample_lines(source: Source, count: int) -> list[str]:
    """The first lines that are not blank, for sniffing."""
    lines = io.StringIO(source.sample, newline="").readlines()
    if len(source.head) >= 2**18 and len(lines) > 1:
        lines.pop()  # it may be cut
    return list(itertools.islice(filter(str.strip, lines), count))


def as_text(value: Any) -> str:
    """A typed cell as the user saw it."""
    if type(value) is str:
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def without_exponent(cell: str) -> str:
    """1.0E+00, as a spreadsheet or NumPy writes a number, is 1."""
    return f"{decimal.Decimal(cell).normalize():f}" if _EXPONENT.fullmatch(cell) else cell


def refuse_columns(source: Source, options: ReadOptions, format: str) -> None:
    """A flag that cannot apply means that the user expects another format."""
    if options.text_columns or options.label_columns:
        raise DataError(
            f"{source.name} is read as {format}, which has no columns",
            cure=f"leave out {setting('text_column')} and {setting('label_column')}, or name the "
            f"format with {setting('format')}",
        )


def ignore_separator(source: Source, options: ReadOptions, reason: str) -> None:
    if options.label_separator not in (None, "none"):
        warn(f"{source.name}: {setting('label_separator')} has no effect, since {reason}")


def ignore_encoding(source: Source, format: str) -> None:
    if source.encoding is not None:
        warn(
            f"{source.name}: {setting('encoding')} has no effect, since {format} fixes its own "
            "encoding"
        )


def warn(message: str) -> None:
    warnings.warn(message, TextmarginWarning, stacklevel=2)


class Oddities:
    """Counts the rows that needed mending, for one warning of each kind."""

    def __init__(self, name: str, unit: str) -> None:
        self._name = name
        self._unit = unit
        self._seen: dict[str, tuple[int, int]] = {}

    def note(self, what: str, place: int) -> None:
        count, first = self._seen.get(what, (0, place))
        self._seen[what] = count + 1, first

    def report(self) -> None:
        for what, (count, first) in self._seen.items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            warn(f"{self._name}, {self._unit} {first}{more}: {what}")
