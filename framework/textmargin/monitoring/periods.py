"""Dividing documents into periods by a column of times."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from textmargin.data.cells import as_dates, cell_number, cell_text
from textmargin.errors import DataError

NO_DATE = "no date"
# The periods are the shortest that are no more than this many, and on average this large.
_MOST_PERIODS = 24
_USUAL_SIZE = 100
_FIRST_MONDAY = np.datetime64("1970-01-05")


def periods_of(cells: Sequence[Any], ids: Sequence[str], column: str) -> dict[str, np.ndarray]:
    """The rows of each period that has any, the earliest first. Times with a zone count in UTC."""
    texts = list(map(cell_text, cells))
    dated = np.flatnonzero(list(map(bool, texts)))
    if not len(dated):
        raise DataError(f"the time column {column!r} is empty")
    own = [texts[row] for row in dated]
    seconds = as_dates(own, [ids[row] for row in dated.tolist()], column)
    if seconds is None:
        names, numbers = _by_number(np.array(list(map(cell_number, own))))
    else:
        names, numbers = _by_calendar(np.floor(seconds).astype(np.int64).astype("datetime64[s]"))
    periods = {name: dated[numbers == number] for number, name in enumerate(names)}
    if len(dated) < len(texts):
        periods[NO_DATE] = np.setdiff1d(np.arange(len(texts)), dated)
    return periods


def _by_calendar(times: np.ndarray) -> tuple[list[str], np.ndarray]:
    days = times.astype("datetime64[D]")
    months = times.astype("datetime64[M]")
    starts = {
        "year": times.astype("datetime64[Y]"),
        "quarter": months - months.astype(np.int64) % 3,
        "month": months,
        "day": days,
        "week": days - (days - _FIRST_MONDAY).astype(np.int64) % 7,
        "hour": times.astype("datetime64[h]"),
    }
    counts = {unit: len(np.unique(own)) for unit, own in starts.items()}
    most = min(_MOST_PERIODS, len(times) // _USUAL_SIZE)
    several = [count for count in counts.values() if count > 1]
    wanted = max((count for count in several if count <= most), default=min(several, default=1))
    # Of units that give the same periods, the first above is the one that the dates were meant in.
    unit = next(unit for unit, count in counts.items() if count == wanted) if several else "day"
    firsts, numbers = np.unique(starts[unit], return_inverse=True)
    return [_name(str(first), unit) for first in firsts], numbers


def _name(start: str, unit: str) -> str:
    if unit == "quarter":
        return f"{start[:4]} Q{int(start[5:]) // 3 + 1}"
    if unit == "hour":
        return f"{start.replace('T', ' ')}:00"
    return f"week of {start}" if unit == "week" else start


def _by_number(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Such as years, or the numbers of weeks."""
    distinct = np.unique(values)
    parts = np.array_split(distinct, min(len(distinct), _MOST_PERIODS))
    names = [" to ".join(map(cell_text, np.unique(part[[0, -1]]))) for part in parts]
    return names, np.searchsorted([part[0] for part in parts], values, side="right") - 1
