"""A type for each column of a table, for the formats that need one before the first row."""

import contextlib
import datetime
import itertools
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from textmargin.protocols import Table
from textmargin_plugins.writers.text import as_cell, encoded

_ROWS_AT_ONCE = 10_000
_TYPES = (bool, int, float, datetime.datetime, datetime.date)
# A larger whole number would lose digits beside fractions.
_EXACT_IN_FLOAT = 2**53

Batches = Iterator[list[Sequence[Any]]]


@contextlib.contextmanager
def typed(table: Table) -> Iterator[tuple[list[type], Batches]]:
    """The types, and the rows in batches. A column of several types, or of none, is of text."""
    seen: list[set[type]] = [set() for _ in table.header]
    rows = iter(table.rows)
    count = 0
    with tempfile.TemporaryFile() as spool:
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            for types, cells in zip(seen, zip(*batch, strict=True), strict=True):
                types.update(_type_of(cell) for cell in cells if cell is not None)
            pickle.dump(batch, spool)
            count += 1
        spool.seek(0)
        chosen = [
            _shared(types or {table.types.get(name, str)})
            for name, types in zip(table.header, seen, strict=True)
        ]
        yield chosen, map(pickle.load, itertools.repeat(spool, count))


class _LongInteger:
    pass


def _type_of(cell: Any) -> type:
    if type(cell) is int and abs(cell) > _EXACT_IN_FLOAT:
        return _LongInteger if abs(cell) < 2**63 else str
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        return str  # which keeps its offset
    return next((each for each in _TYPES if isinstance(cell, each)), str)


def _shared(types: set[type]) -> type:
    if types <= {int, _LongInteger}:
        return int
    if types == {int, float}:
        return float
    return next(iter(types)) if len(types) == 1 else str


def as_text(cell: Any) -> str | None:
    return None if cell is None else encoded(as_cell(cell)).decode()
