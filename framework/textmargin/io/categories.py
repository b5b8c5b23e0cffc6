"""Categories that are given by name, perhaps with descriptions."""

from __future__ import annotations

import csv
import logging
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from textmargin.components.registry import Registry
from textmargin.data.cells import cell_text
from textmargin.data.corpus import Document
from textmargin.errors import DataError, listed
from textmargin.io.reading import Reading
from textmargin.io.rows import are_rows, column_key, rows_of
from textmargin.runtime.files import PathLike

Categories: TypeAlias = PathLike | Mapping[str, str | None] | Iterable[str]
"""A file, names, or a description for each name."""

_NAME_COLUMNS = ("name", "category", "label", "intent", "names", "categories", "labels")
_LINE_SUFFIXES = ("", ".txt", ".csv", ".tsv")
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
    if origin != "categories":
        with_words = sum(map(bool, described.values()))
        logging.getLogger("textmargin").info(
            f"{origin}: {len(described):,} categories, {with_words:,} with a description: "
            + listed(list(described))
        )
    return described


def as_text(name: str, description: str) -> str:
    """The document that stands for a category: "card_arrival" reads as "card arrival"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_./-]+", " ", name).strip() or name
    return f"{words}: {description}" if description else words


def _from_file(path: str, registry: Registry) -> Iterable[tuple[Any, Any]]:
    def read(**how: Any) -> tuple[list[Document], Reading]:
        reading = Reading(path, labelled=False, registry=registry, keep_fields=True, **how)
        return list(reading.documents()), reading

    with warnings.catch_warnings(record=True):  # they are about documents and their labels
        if os.path.splitext(path)[1].lower() not in _LINE_SUFFIXES:
            documents, reading = read(text_column=1)
            rows = [document.fields or {"name": document.text} for document in documents]
            if any(len(row) > 1 for row in rows):
                return _from_rows(rows, path)
            header = list(rows[0]) if reading.detected[0].get("header") else []
            return _from_lines([*header, *(x for row in rows for x in row.values())])
        lines = [line.text for line in read(format=_LINES_READER)[0] if line.text.strip()]
    separator = next((x for x in "\t;," if x in lines[0]), ",")
    cells = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if _is_header(cells[0]):
        if any(any(row[len(cells[0]) :]) for row in cells):
            raise DataError(f"{path} has a row with too many cells; put quotes around its text")
        return _from_rows([dict(zip(cells[0], row, strict=False)) for row in cells[1:]], path)
    if separator == "\t":
        return (line.partition("\t")[::2] for line in lines)
    if path.lower().endswith(".csv"):
        return (
            _from_rows([], path)
            if any(row[1:] for row in cells)
            else _from_lines([row[0] for row in cells])
        )
    return _from_lines(lines)


def _is_header(cells: Sequence[Any]) -> bool:
    return any(cell_text(cell).casefold() in _NAME_COLUMNS for cell in cells)


def _from_lines(names: list[Any]) -> Iterable[tuple[Any, Any]]:
    return ((name, None) for name in names[_is_header(names[:1]) :])


def _from_rows(rows: list[Any], origin: str) -> Iterable[tuple[Any, Any]]:
    keys = {key: None for row in rows for key in row}
    name = next(filter(None, (column_key(name, keys) for name in _NAME_COLUMNS)), None)
    if name is None:
        raise DataError(
            f"{origin} needs a header with the column 'name', and perhaps 'description'; "
            "or give a text file with a name on each line"
        )
    others = [key for key in keys if key != name]
    description = column_key("description", keys) or (others[0] if len(others) == 1 else None)
    return ((row.get(name), row.get(description)) for row in rows)
