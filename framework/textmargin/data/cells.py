"""What the cells of a table's further columns mean: values, numbers, weights and dates."""

from __future__ import annotations

import datetime
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from textmargin.data.label_forms import is_missing
from textmargin.errors import DataError, warn

_NO_VALUE = frozenset(("", "\\N", "#N/A", "NA", "N/A", "NaN", "nan", "NULL", "null"))
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+)")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})\b")
_NO_YEAR = datetime.datetime(4, 1, 1)


def cell_text(cell: Any) -> str:
    """A value in one spelling, whichever format it came from; empty if it is missing."""
    if is_missing(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", str(cell).strip())
    return "" if text in _NO_VALUE else text


def cell_number(cell: Any) -> float:
    """NaN if it is not a finite number. 1,5 has a decimal comma, and 1,500 is 1500."""
    text = cell_text(cell)
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    elif _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    number = float(text) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else math.nan


def as_weights(cells: Sequence[Any], ids: Sequence[str], column: str) -> np.ndarray:
    weights = np.fromiter(map(cell_number, cells), np.float64, len(cells))
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        raise DataError(
            f"document {ids[row]}: the weight in {column!r} must be a number, 0 or more, "
            f"not {cells[row]!r}"
        )
    if not weights.any():
        raise DataError(f"every weight in {column!r} is zero")
    return weights


def as_groups(cells: Sequence[Any]) -> np.ndarray:
    """A number for each value. A document without one is a group of its own."""
    number_of: dict[str | int, int] = {}
    keys = (cell_text(cell) or row for row, cell in enumerate(cells))
    return np.array([number_of.setdefault(key, len(number_of)) for key in keys], np.int64)


def as_times(cells: Sequence[Any], ids: Sequence[str], column: str) -> np.ndarray:
    """Numbers in the order of the dates. A column of plain numbers is taken as it is."""
    texts = list(map(cell_text, cells))
    distinct = [text for text in dict.fromkeys(texts) if text]
    if not distinct:
        raise DataError(f"the time column {column!r} is empty")
    times = {text: cell_number(text) for text in distinct}
    if any(map(math.isnan, times.values())):
        day_first = _is_day_first(distinct, column)
        for text in distinct:
            try:
                times[text] = _seconds(text, day_first)
            except (ValueError, OverflowError):
                raise DataError(
                    f"document {ids[texts.index(text)]}: {text[:40]!r} in {column!r} is not a "
                    "date; write it as 2024-03-31"
                ) from None
    if blanks := texts.count(""):
        warn(f"{blanks:,} documents have no date in {column!r}, and count as the earliest")
    return np.array([times.get(text, -math.inf) for text in texts])


def _is_day_first(texts: Sequence[str], column: str) -> bool:
    """The order in dates such as 03/04/2024, which other dates in the column must settle."""
    found = [match for text in texts if (match := _DAY_AND_MONTH.search(text))]
    day_first = next((match[0] for match in found if int(match[1]) > 12), None)
    month_first = next((match[0] for match in found if int(match[3]) > 12), None)
    unsettled = next((match[0] for match in found if int(match[1]) != int(match[3])), None)
    short = [m for m in found if len(m[4]) == 2 and len(m[1]) == 2 and int(m[3]) <= 12]
    firsts, lasts = ([int(m[part]) for m in short] or [0] for part in (1, 4))
    # Years are closer together than days are.
    if (
        short
        and len(short) == len(found)
        and (short[0][2] == "-" or np.ptp(firsts) < np.ptp(lasts))
    ):
        fault = f"{short[0][0]} could start with the year or the day"
    elif day_first and month_first:
        fault = f"{day_first} has the day first, but {month_first} the month"
    elif unsettled and not (day_first or month_first):
        fault = f"{unsettled} could have the day or the month first"
    else:
        return not month_first
    raise DataError(f"the dates in {column!r} are ambiguous: {fault}; write them as 2024-03-31")


def _seconds(text: str, day_first: bool) -> float:
    from dateutil import parser

    starts_with_year = re.match(r"\d{4}", text) is not None
    with warnings.catch_warnings(action="ignore"):  # a zone's name, such as CET, counts as UTC
        time = parser.parse(text, default=_NO_YEAR, dayfirst=day_first and not starts_with_year)
    if time.year == _NO_YEAR.year:
        raise ValueError("it has no year")
    return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()
