"""Rows that are already in memory, and the further columns of any row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from textmargin.data.label_forms import is_missing
from textmargin.errors import ConfigError, DataError, listed

Row = Mapping[str, Any]


def are_rows(data: object) -> bool:
    """Whether it is a data frame, or a list of dictionaries from column to value."""
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    return hasattr(type(data), "columns")


def as_columns(columns: Any) -> tuple[str | int, ...]:
    """From None, or one or several names and numbers."""
    if columns is None:
        return ()
    is_several = isinstance(columns, Iterable) and not isinstance(columns, str)
    names = tuple(columns) if is_several else (columns,)
    if not all(isinstance(name, str | int) for name in names):
        raise ConfigError(f"a column is given by its name or number, not {columns!r:.60}")
    return names


def by_own_names(columns: Sequence[str | int], data: Any) -> tuple[str | int, ...]:
    """Where a frame's columns are called 0, 1 and 2, such a number is a name and not a place."""
    names = data[0] if isinstance(data, list | tuple) else getattr(data, "axes", [()])[-1]
    return tuple(str(x) if type(x) is int and x in list(names) else x for x in columns)


def rows_of(data: Any) -> Iterator[dict[str, Any]]:
    """Each row with plain values, and None for a missing one."""
    if not isinstance(data, list | tuple):
        import narwhals

        try:
            frame = narwhals.from_native(data)
        except (TypeError, ValueError) as error:
            raise DataError(f"cannot read this {type(data).__name__} as a table: {error}") from None
        data = frame.lazy().collect().iter_rows(named=True)
    for number, row in enumerate(data, 1):
        if not isinstance(row, Mapping):
            raise DataError(f"row {number} is a {type(row).__name__}, not a dictionary")
        yield {str(name): _plain(cell) for name, cell in row.items()}


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, tuple | set | frozenset):
        return list(cell) if isinstance(cell, tuple) else sorted(cell)
    return None if is_missing(cell) else cell


class ColumnPicker:
    """Takes named cells from one file's rows. A name is matched as `--text-column` is."""

    def __init__(self, required: Sequence[str], optional: Sequence[str], source: str) -> None:
        self.names = list(dict.fromkeys([*required, *optional]))
        self._required = required
        self._source = source
        self.paths: dict[str, list[str]] = {}
        self._seen: dict[str, None] = {}

    def pick(self, fields: Row | None) -> dict[str, Any]:
        fields = fields or {}
        if len(self.paths) < len(self.names):  # in JSON, a key may first turn up in any record
            self._seen |= dict.fromkeys(fields)
            for name in self.names:
                if name not in self.paths and (path := _find(name, fields)):
                    self.paths[name] = path
        return {name: _at(fields, self.paths.get(name)) for name in self.names}

    def absent(self) -> list[str]:
        """The columns that no row had. It is an error if one of them was required."""
        absent = [name for name in self.names if name not in self.paths]
        if name := next((name for name in absent if name in self._required), None):
            has = f"it has {listed(list(map(repr, self._seen)), 30)}" if self._seen else ""
            raise DataError(f"{self._source} has no column {name!r}; {has or 'it is not a table'}")
        return absent


def column_key(name: str, fields: Row) -> str | None:
    """The field with this name, if need be in another case or spacing."""
    if name in fields:
        return name
    alike = [key for key in fields if _letters(key) == _letters(name) != ""]
    return alike[0] if len(alike) == 1 else None


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _find(name: str, fields: Any) -> list[str] | None:
    if not isinstance(fields, Mapping):
        return None
    if (key := column_key(name, fields)) is not None:
        return [key]
    if name.isdecimal() and 1 <= int(name) <= len(fields):
        return [list(fields)[int(name) - 1]]
    outer, dot, inner = name.partition(".")
    rest = _find(inner, fields.get(outer)) if dot else None
    return rest and [outer, *rest]


def _at(fields: Any, path: list[str] | None) -> Any:
    for key in path or [None]:  # type: ignore[list-item]
        fields = fields.get(key) if isinstance(fields, Mapping) else None
    return fields
