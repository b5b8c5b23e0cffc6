"""Categories that are given by name, perhaps with descriptions."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from textmargin.components.registry import Registry
from textmargin.data.cells import cell_text
from textmargin.errors import DataError
from textmargin.io.reading import Reading
from textmargin.io.rows import are_rows, column_key, rows_of
from textmargin.runtime.files import PathLike

Categories: TypeAlias = PathLike | Mapping[str, str | None] | Iterable[str]
"""A file, names, or a description for each name."""

_NAME_COLUMNS = ("name", "category", "label", "intent")
# Only a name: the component comes from a plugin.
_LINES_READER = "lines"


def read_categories(categories: Categories, registry: Registry) -> dict[str, str]:
    """Each name with its description, which may be empty."""
    origin = os.fspath(categories) if isinstance(categories, str | os.PathLike) else "categories"
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(categories, str | os.PathLike):
        pairs = _from_file(origin, registry)
    elif isinstance(categories, Mapping):
        pairs = categories.items()
    elif are_rows(categories):
        pairs = _from_rows(list(rows_of(categories)), origin)
    elif isinstance(categories, Iterable):
        pairs = ((name, None) for name in categories)
    else:
        raise DataError("categories must be a path, a list of names, or a description for each")
    described: dict[str, str] = {}
    for given, description in pairs:
        name = given.strip() if isinstance(given, str) else cell_text(given)
        if name in described:
            raise DataError(f"{origin} names the category {name!r} twice")
        if name:
            described[name] = cell_text(description)
        elif cell_text(description):
            raise DataError(f"{origin} has a description with no name: {description!r:.60}")
    if not described:
        raise DataError(f"{origin} names no category")
    return described


def as_text(name: str, description: str) -> str:
    """The document that stands for a category: "card_arrival" reads as "card arrival"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_./-]+", " ", name).strip() or name
    return f"{words}: {description}" if description else words


def _from_file(path: str, registry: Registry) -> Iterable[tuple[Any, Any]]:
    how: dict[str, Any] = {"labelled": False, "registry": registry, "keep_fields": True}
    with warnings.catch_warnings(record=True):  # they are about documents and their labels
        table = Reading(path, text_column=1, **how)
        try:
            rows = [document.fields or {} for document in table.documents()]
        except DataError:
            if not path.lower().endswith(".txt") and os.path.splitext(path)[1]:
                raise
            rows = []
    if rows and any(column_key(name, rows[0]) for name in _NAME_COLUMNS):
        return _from_rows(rows, path)
    if rows and len(rows[0]) == 1:
        header = list(rows[0]) if table.detected[0].get("header") else []
        return _from_lines([*header, *(x for row in rows for x in row.values())])
    if rows and not path.lower().endswith(".txt"):
        return _from_rows(rows, path)
    lines = Reading(path, format=_LINES_READER, **how).documents()
    return _from_lines([line.text for line in lines])


def _from_lines(names: list[Any]) -> Iterable[tuple[Any, Any]]:
    has_header = bool(names) and cell_text(names[0]).casefold() in _NAME_COLUMNS
    return ((name, None) for name in names[has_header:])


def _from_rows(rows: list[Any], origin: str) -> Iterable[tuple[Any, Any]]:
    keys = {key: None for row in rows for key in row}
    name = next(filter(None, (column_key(name, keys) for name in _NAME_COLUMNS)), None)
    if name is None:
        raise DataError(
            f"{origin} needs a header with the column 'name', and perhaps 'description'; "
            "or give a text file with a name on each line"
        )
    description = column_key("description", keys)
    return ((row.get(name), row.get(description)) for row in rows)
