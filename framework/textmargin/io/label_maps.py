"""Reading a table of old and new names, and checking that it fits the categories."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from textmargin.components.registry import Registry
from textmargin.data.cells import cell_text
from textmargin.data.label_forms import spelling_key
from textmargin.data.label_map import RETIRED, LabelMap
from textmargin.errors import DataError, listed, note, setting
from textmargin.io.reading import Reading
from textmargin.io.rows import are_rows, column_key

_SHOWN = 5


def read_label_map(source: Any, registry: Registry) -> LabelMap:
    """From a table with the columns `from` and `to`, or a dictionary with those as its items."""
    is_path = isinstance(source, str | os.PathLike)
    origin = os.fspath(source) if is_path else setting("label_map")
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(source, Mapping):
        pairs = source.items()
    elif is_path or are_rows(source):
        pairs = _from_table(source, origin, registry)
    else:
        raise DataError(f"{origin} must be a path, a table, or a new name for each old one")
    new_names: dict[str, str] = {}
    by_key: dict[str, str] = {}
    for row, cells in enumerate(pairs, 1):
        old, new = (x.strip() if isinstance(x, str) else cell_text(x) for x in cells)
        if not old:
            raise DataError(f"{origin}, row {row}: {new!r} has no old name beside it")
        if by_key.setdefault(spelling_key(old), new) != new:
            raise DataError(
                f"{origin}, row {row}: {old!r} has two new names",
                cure="a map cannot split a category, so label those documents again",
            )
        new_names[old] = new
    if not new_names:
        raise DataError(f"{origin} names no category")
    return LabelMap(new_names)


def _from_table(source: Any, origin: str, registry: Registry) -> list[tuple[Any, Any]]:
    how: dict[str, Any] = {"labelled": False, "keep_fields": True, "quiet": True}
    reading = Reading(source, registry=registry, text_column=["from", "to"], **how)
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about documents
            rows = [document.fields or {} for document in reading.documents()]
    except DataError as error:
        raise DataError(error.cause, cure="a map needs a header with 'from' and 'to'") from None
    return [
        (row.get(column_key("from", row) or ""), row.get(column_key("to", row) or ""))
        for row in rows
    ]


def check_matches(label_map: LabelMap, matched: Collection[str], where: str) -> None:
    """A misspelt name would otherwise leave its category as it was."""
    if strays := [repr(old) for old in label_map.new_names if old not in matched]:
        raise DataError(
            f"{setting('label_map')} names {listed(strays)}, which is no category of {where}",
            cure="mend the spelling, or delete that row",
        )


def remembered_changes(
    maps: Sequence[LabelMap],
    names: Iterable[str],
    categories: Collection[str],
    separator: str | None,
) -> dict[str, str]:
    """What a model's maps make of those names that are not its categories."""
    current = set(map(spelling_key, categories))
    changes = {}
    for name in names if maps else ():
        new = name
        for label_map in maps:
            if new != RETIRED and spelling_key(new) not in current:
                new = label_map.for_paths(separator).new_name(new)
        if new != name:
            changes[name] = new
    return changes


def note_changes(changes: Mapping[str, str], whose: str) -> None:
    phrases = [
        f"{old!r} is retired" if new == RETIRED else f"{old!r} is now {new!r}"
        for old, new in sorted(changes.items())
    ]
    if phrases:
        note(f"in {whose}, {listed(phrases, _SHOWN)}")


def note_unlabelled(changes: Mapping[str, str]) -> None:
    """For changes to documents' labels."""
    if RETIRED in changes.values():
        note("a document that has only retired labels counts as not labelled yet")
