"""Categories that are given by name, perhaps with descriptions, parents and targets."""

from __future__ import annotations

import collections
import csv
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from textmargin.components.registry import Registry
from textmargin.data.cells import cell_text
from textmargin.data.label_forms import respellings
from textmargin.data.tree import LEVEL_SEPARATOR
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


class Category(NamedTuple):
    name: str
    description: str = ""
    parent: str = ""
    target: str = ""
    place: str = "categories"
    """Its file and line, for messages."""


def read_category_rows(categories: Categories, registry: Registry) -> list[Category]:
    origin = os.fspath(categories) if isinstance(categories, str | os.PathLike) else "categories"
    rows: Iterable[tuple[Any, ...]]
    if isinstance(categories, str | os.PathLike):
        rows = _from_file(origin, registry)
    elif isinstance(categories, Mapping):
        rows = categories.items()
    elif are_rows(categories):
        rows = _from_rows(list(enumerate(rows_of(categories), 1)), origin, "row")
    elif isinstance(categories, Iterable):
        rows = ((name,) for name in categories)
    else:
        raise DataError("categories must be a path, a list of names, or a description for each")
    found: dict[tuple[str, ...], Category] = {}
    for row in rows:
        own = Category(*(x.strip() if isinstance(x, str) else cell_text(x) for x in row))
        if (own.name, own.parent, own.target) in found:
            raise DataError(f"{origin} names the category {own.name!r} twice")
        if own.name:
            description = " ".join(own.description.split())
            found[own.name, own.parent, own.target] = own._replace(description=description)
        elif own.description:
            raise DataError(f"{origin} has a description with no name: {own.description!r:.60}")
    if not found:
        raise DataError(f"{origin} names no category")
    if origin != "categories":
        with_words = sum(bool(each.description) for each in found.values())
        note(
            f"{origin}: {len(found):,} categories, {with_words:,} with a description: "
            + listed([each.name for each in found.values()])
        )
    return list(found.values())


def arranged(rows: Sequence[Category]) -> tuple[dict[str, str], dict[str, str]]:
    """The descriptions of those that are no parent, and each one's parent, by full name.

    Where two parents have a child of one name, its full name is "parent > child".
    """
    uses = collections.Counter(row.name for row in rows)
    lists_roots = not all(row.parent for row in rows)
    descriptions = {}
    parents = {}
    places = {}
    for row in rows:
        is_shared = uses[row.name] > 1 and row.parent
        name = f"{row.parent}{LEVEL_SEPARATOR}{row.name}" if is_shared else row.name
        descriptions[name] = row.description
        places[name] = row.place
        if row.parent:
            parents[name] = row.parent
    changes = respellings(collections.Counter(parents.values()), descriptions)
    parents = {name: changes.get(parent, parent) for name, parent in parents.items()}
    for name, parent in parents.items():
        if parent not in descriptions and (lists_roots or parent in uses):
            cause = "is the name of several categories" if parent in uses else "has no row"
            raise DataError(f"{places[name]}: the parent {parent!r} of {name!r} {cause}")
        lineage = [name]
        while lineage[-1] in parents and len(set(lineage)) == len(lineage):
            lineage.append(parents[lineage[-1]])
        if lineage[-1] == name:
            raise DataError(f"{places[name]}: the parents go in a cycle: {' < '.join(lineage)}")
    inner = set(parents.values())
    return {name: x for name, x in descriptions.items() if name not in inner}, parents


def as_text(name: str, description: str) -> str:
    """The document that stands for a category: "card_arrival" reads as "card arrival"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_./-]+", " ", name).strip() or name
    return f"{words}: {description}" if description else words


def _from_file(path: str, registry: Registry) -> Iterable[tuple[Any, ...]]:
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
        titles: list[list[Any]] = [[]] * reading.detected[0].get("title_rows", 0)
        return _from_cells([*titles, keys, *rows] if has_header else rows, path)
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
    found = (0, 0)
    widest = 0
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        names = [name.casefold() for name in map(cell_text, row) if name]
        if not set(names).isdisjoint(_NAME_COLUMNS):
            if not {"description", "parent", "target"}.isdisjoint(names):
                return len(names), place
            # One name on its own may be a category, unless a gap sets it off from a title.
            is_set_off = place == 2 and not any(rows[1]) and all(map(any, rows[3:5]))
            if found[0] < 2 and (len(names) > widest or is_set_off):
                found = len(names), place
        widest = max(widest, len(names))
    return found


def _from_cells(rows: list[list[Any]], path: str) -> Iterable[tuple[Any, ...]]:
    width, place = _header(rows)
    header, body = (list(map(cell_text, rows[place])), rows[place + 1 :]) if width else ([], rows)
    if not width and not any(cell_text(cell) for row in rows for cell in row[1:]):
        header = ["name"]
    if header and any(cell_text(cell) for row in body for cell in row[len(header) :]):
        raise DataError(f"{path} has a row with too many cells", cure="put quotes around its text")
    # A cell may have line breaks.
    heights = (1 + sum(cell_text(cell).count("\n") for cell in row) for row in rows)
    lines = list(itertools.accumulate(heights, initial=1))[len(rows) - len(body) :]
    records = [
        (line, {key: cell for key, cell in zip(header, row, strict=False) if key})
        for line, row in zip(lines, body, strict=False)
        if row != rows[place] or not width
    ]
    return _from_rows(records, path, "line")


def _from_rows(rows: list[tuple[int, Any]], origin: str, unit: str) -> Iterable[tuple[Any, ...]]:
    keys = {key: None for _, row in rows for key in row}
    name = next(filter(None, (column_key(name, keys) for name in _NAME_COLUMNS)), None)
    if name is None:
        raise DataError(
            f"{origin} needs a header with the column 'name', and perhaps 'description'",
            cure="or give a text file with a name on each line",
        )
    parent = column_key("parent", keys)
    target = column_key("target", keys)
    others = [key for key in keys if key not in (name, parent, target)]
    description = column_key("description", keys) or (others[0] if len(others) == 1 else None)
    return (
        (*map(row.get, (name, description, parent, target)), f"{origin}, {unit} {number}")
        for number, row in rows
    )
