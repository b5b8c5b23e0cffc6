"""What the cells of a table's further columns mean: values, numbers, weights and dates."""

from __future__ import annotations

import datetime
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from textmargin.data.label_forms import is_missing
from textmargin.errors import DataError, warn

_NO_VALUE = frozenset(("", "\\N", "#N/A", "NA", "N/A", "NaN", "nan", "NULL", "null"))
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+)")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_YEAR_FIRST = re.compile(r"(?<!\d)\d{4}([-/. ]) ?\d{1,2}\1 ?\d{1,2}(?![\d:])")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_DIGITS = re.compile(r"(?<![\d:.+-])(\d{5,14}|\d{1,2}\.\d{3,4}|\d{4}\.\d{1,2})(?![\d.:])")
# Dates that could pass for numbers. Those with a whole year are tried first.
_DIGIT_FORMS = (
    [day + time for day in ("%Y%m%d", "%d%m%Y", "%m%d%Y") for time in ("", "%H%M", "%H%M%S")],
    ["%Y%m", "%m%Y", "%Y.%m", "%m.%Y"],
    ["%y%m%d", "%d%m%y", "%m%d%y"],
    ["%Y.%W"],
)
# The parser fills in missing parts from this, so its year shows that a text had none.
_NO_YEAR = datetime.datetime(4, 1, 1)
_WEEK = re.compile(r"(\d{4})[- ]?W(\d\d?)", re.IGNORECASE)
_QUARTER = re.compile(r"(\d{4})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4})", re.IGNORECASE)
# Numbers are taken for dates only if they fall from 1980 to 2100, in seconds since 1970.
_EARLIEST_SECONDS = 3.2e8
_LATEST_SECONDS = 4.1e9


class _Clock(NamedTuple):
    """A way to write a time as a number."""

    at_1970: int
    seconds_per_step: float


_CLOCKS = (
    _Clock(0, 1.0),  # Unix time, in seconds and then in ever finer units
    _Clock(0, 1e-3),
    _Clock(0, 1e-6),
    _Clock(0, 1e-9),
    _Clock(25_569, 86_400.0),  # a spreadsheet's days
)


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
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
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
    """Numbers in the order of the dates. All cells are read in one way, or refused."""
    texts = list(map(cell_text, cells))
    distinct = [text for text in dict.fromkeys(texts) if text]
    if not distinct:
        raise DataError(f"the time column {column!r} is empty")
    times = {text: cell_number(text) for text in distinct}
    spelt = _digits_as_dates(distinct, list(times.values()), column)
    if spelt != distinct or any(map(math.isnan, times.values())):
        times = _parsed(dict(zip(distinct, spelt, strict=True)), texts, ids, column)
    if blanks := texts.count(""):
        warn(f"{blanks:,} documents have no date in {column!r}, and count as the earliest")
    return np.array([times.get(text, -math.inf) for text in texts])


def as_dates(texts: Sequence[str], ids: Sequence[str], column: str) -> np.ndarray | None:
    """Seconds since 1970, for cells that are not blank. None if they are numbers, but no dates."""
    distinct = list(dict.fromkeys(texts))
    numbers = np.array(list(map(cell_number, distinct)))
    spelt = _digits_as_dates(distinct, [math.nan] * len(distinct), column)
    if spelt != distinct or np.isnan(numbers).any():
        times = _parsed(dict(zip(distinct, spelt, strict=True)), texts, ids, column)
        return np.array([times[text] for text in texts])
    for clock in _CLOCKS:
        seconds = (numbers - clock.at_1970) * clock.seconds_per_step
        if seconds.min() >= _EARLIEST_SECONDS and seconds.max() < _LATEST_SECONDS:
            every = np.array(list(map(cell_number, texts)))
            return (every - clock.at_1970) * clock.seconds_per_step
    return None


def _parsed(
    spelt: Mapping[str, str], texts: Sequence[str], ids: Sequence[str], column: str
) -> dict[str, float]:
    """The seconds of each different text, from its spelling as a date."""
    day_first = _is_day_first(list(spelt.values()), column)
    times = {}
    for text, date in spelt.items():
        try:
            times[text] = _seconds(date, day_first)
        except (ValueError, OverflowError):
            raise DataError(
                f"document {ids[texts.index(text)]}: {text[:40]!r} in {column!r} is not a date",
                cure="write it as 2024-03-31",
            ) from None
    return times


def _digits_as_dates(texts: list[str], numbers: list[float], column: str) -> list[str]:
    """Cells such as 01.2024 and 31012024 as ISO dates, if one form fits them all."""
    if not all(map(_DIGITS.search, texts)):
        return texts
    for forms in _DIGIT_FORMS:
        attempts = (_read_as(form, texts) for form in forms)
        readings = {dates for dates in attempts if dates}
        if readings:
            break
    is_in_order = (np.array_equal(np.argsort(x), np.argsort(numbers)) for x in readings)
    if not readings or (all(is_in_order) and not np.isnan(numbers).any()):
        return texts
    # A spreadsheet drops the zero of 2024.10. And 2024.25 may be a week, or a quarter of a year.
    lost = [x for x in texts if x[4:] == ".1" and f"{x}1" in texts and f"{x[:4]}.9" in texts]
    if lost and not any(text.endswith(".10") for text in texts):
        raise _ambiguous(column, f"{lost[0]} could be January or October")
    if len(readings) > 1 or "%Y.%W" in forms:
        raise _ambiguous(column, f"{texts[0]} and the others can be read in more than one order")
    return list(readings.pop())


def _read_as(form: str, texts: list[str]) -> tuple[str, ...]:
    """ISO dates, or none unless the form fits every text. It allows for dropped zeros."""
    width = len(datetime.datetime(2000, 12, 31).strftime(form))
    has_padded_months = any(text[4:6] == ".0" for text in texts)
    dates = []
    for text in texts:
        before, digits, after = _DIGITS.split(text, 1)
        if form == "%m.%Y":
            digits += "0" * (4 - len(digits.partition(".")[2]))
        elif "." not in form:
            digits = digits.zfill(width)
        elif has_padded_months:
            digits = digits.ljust(width, "0")
        try:
            date = datetime.datetime.strptime(f"{digits} 1", f"{form} %w")
        except ValueError:
            return ()
        if not 1900 <= date.year < 2100:
            return ()
        dates.append(before + date.isoformat().removesuffix("T00:00:00") + after)
    return tuple(dates)


def _ambiguous(column: str, fault: str) -> DataError:
    cause = f"the dates in {column!r} are ambiguous: {fault}"
    return DataError(cause, cure="write them as 2024-03-31")


def _day_and_month(text: str) -> re.Match[str] | None:
    return None if _YEAR_FIRST.search(text) else _DAY_AND_MONTH.search(text)


def _is_day_first(texts: Sequence[str], column: str) -> bool:
    """The order in dates such as 03/04/2024, which other dates in the column must settle."""
    found = [match for text in texts if (match := _day_and_month(text))]
    day_first = next((match[0] for match in found if int(match[1]) > 12), None)
    month_first = next((match[0] for match in found if int(match[3]) > 12), None)
    unsettled = next((match[0] for match in found if int(match[1]) != int(match[3])), None)
    short = [m for m in found if len(m[4]) == 2 and len(m[1]) == 2 and int(m[3]) <= 12]
    firsts = [int(match[1]) for match in short]
    lasts = [int(match[4]) for match in short]
    are_all_short = bool(short) and len(short) == len(found)
    # Years are closer together than days are.
    if are_all_short and (short[0][2] == "-" or np.ptp(firsts) < np.ptp(lasts)):
        fault = f"{short[0][0]} could start with the year or the day"
    elif day_first and month_first:
        fault = f"{day_first} has the day first, but {month_first} the month"
    elif unsettled and not (day_first or month_first):
        fault = f"{unsettled} could have the day or the month first"
    else:
        return not month_first
    raise _ambiguous(column, fault)


def _seconds(text: str, day_first: bool) -> float:
    from dateutil import parser

    if week := _WEEK.fullmatch(text):
        text = datetime.date.fromisocalendar(int(week[1]), int(week[2]), 1).isoformat()
    elif quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}-01"
    day_first = day_first and _day_and_month(text) is not None
    with warnings.catch_warnings(action="ignore"):  # a zone's name, such as CET, counts as UTC
        time = parser.parse(text, default=_NO_YEAR, dayfirst=day_first)
    if time.year == _NO_YEAR.year:
        raise ValueError("it has no year")
    return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()
