"""Categories that are given by name, perhaps with descriptions."""

from __future__ import annotations

import csv
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from textmargin.components.registry import Registry
from textmargin.data.cells import cell_text
from textmargin.errors import DataError, listed, note
from textmargin.io.reading import Reading
from textmargin.io.rows import are_rows, column_key, rows_of
from textmargin.runtime.files import PathLike

Categories: TypeAlias = PathLike | Mapping[str, str | None] | Iterable[str]
"""A file, names, or a description for each name."""

_NAME_COLUMNS = ("name", "category", "label", "intent", "names", "categories", "labels")
_TEXT = ("", ".txt", ".csv", ".tsv")
_MAX_TITLE_ROWS = 30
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
            described[name] = " ".join(cell_text(description).split())
        elif cell_text(description):
            raise DataError(f"{origin} has a description with no name: {description!r:.60}")
    if not described:
        raise DataError(f"{origin} names no category")
    if origin != "categories":
        with_words = sum(map(bool, described.values()))
        note(
            f"{origin}: {len(described):,} categories, {with_words:,} with a description: "
            + listed(list(described))
        )
    return described


def as_text(name: str, description: str) -> str:
    """The document that stands for a category: "card_arrival" reads as "card arrival"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_./-]+", " ", name).strip() or name
    return f"{words}: {description}" if description else words


def _from_file(path: str, registry: Registry) -> Iterable[tuple[Any, Any]]:
    suffix = os.path.splitext(path)[1].lower()
    how: dict[str, Any] = {"format": _LINES_READER} if suffix in _TEXT else {"text_column": 1}
    reading = Reading(path, labelled=False, registry=registry, keep_fields=True, **how)
    with warnings.catch_warnings(action="ignore"):  # they are about documents and their labels
        documents = list(reading.documents())
    rows: list[list[Any]]
    if suffix not in _TEXT:
        records = [document.fields or {"name": document.text} for document in documents]
        keys = list(dict.fromkeys(key for record in records for key in record))
        rows = [[record.get(key) for key in keys] for record in records]
        has_header = reading.detected[0].get("header", len(keys) > 1)
        return _from_cells([keys, *rows] if has_header else rows, path)
    lines = [f"{document.text}\n" for document in documents if document.text[:3] != "```"]
    tables = [list(csv.reader(lines, delimiter=x, skipinitialspace=True)) for x in ",;\t"]
    rows = max(tables, key=lambda rows: _header(rows)[0])
    if _header(rows)[0]:
        return _from_cells(rows, path)
    if suffix == ".csv":
        return _from_cells(tables[0], path)
    return (line.partition("\t")[::2] for line in lines)


def _header(rows: list[list[Any]]) -> tuple[int, int]:
    """The header's number of names, or 0 if there is none, and its place below any titles."""
    found, widest = (0, 0), 0
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        names = [name.casefold() for name in map(cell_text, row) if name]
        if not set(names).isdisjoint(_NAME_COLUMNS):
            if "description" in names:
                return len(names), place
            # One name on its own may be a category, unless a gap sets it off from a title.
            is_set_off = place == 2 and not any(rows[1]) and all(map(any, rows[3:5]))
            if found[0] < 2 and (len(names) > widest or is_set_off):
                found = len(names), place
        widest = max(widest, len(names))
    return found


def _from_cells(rows: list[list[Any]], path: str) -> Iterable[tuple[Any, Any]]:
    width, place = _header(rows)
    header, body = (list(map(cell_text, rows[place])), rows[place + 1 :]) if width else ([], rows)
    if not width and not any(cell_text(cell) for row in rows for cell in row[1:]):
        header = ["name"]
    if header and any(cell_text(cell) for row in body for cell in row[len(header) :]):
        raise DataError(f"{path} has a row with too many cells", cure="put quotes around its text")
    pairs = (zip(header, row, strict=False) for row in body if row != rows[place] or not width)
    return _from_rows([{key: cell for key, cell in row if key} for row in pairs], path)


def _from_rows(rows: list[Any], origin: str) -> Iterable[tuple[Any, Any]]:
    keys = {key: None for row in rows for key in row}
    name = next(filter(None, (column_key(name, keys) for name in _NAME_COLUMNS)), None)
    if name is None:
        raise DataError(
            f"{origin} needs a header with the column 'name', and perhaps 'description'",
            cure="or give a text file with a name on each line",
        )
    others = [key for key in keys if key != name]
    description = column_key("description", keys) or (others[0] if len(others) == 1 else None)
    return ((row.get(name), row.get(description)) for row in rows)
