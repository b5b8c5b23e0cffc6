"""What was done to the categories while labelling, which the output carries to `train`.

The column's first cells each hold a JSON list of categories. They are about the whole file and not
about their own rows, so the rows may be sorted.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from textmargin.data.cells import cell_text
from textmargin.data.hierarchy import Hierarchy
from textmargin.data.label_map import RETIRED
from textmargin.errors import DataError
from textmargin.io.sheets.columns import CATEGORIES

Named = tuple[Mapping[str, str], Mapping[str, str]]
"""The descriptions of the named categories, and each category's parent."""


class CategoryNote(NamedTuple):
    name: str
    """Empty for the categories that were removed."""
    parent: str = ""
    was: Sequence[str] = ()
    """The named categories that it has replaced."""
    moved: bool = False
    """Whether it was put under that parent while labelling."""


def notes_of(before: Named, now: Hierarchy, renamed: Mapping[str, str]) -> list[CategoryNote]:
    """`renamed` has what each of the earlier categories is called now."""
    descriptions, parents = before
    former: dict[str, list[str]] = {}
    for name in dict.fromkeys([*descriptions, *parents, *parents.values()]):
        if (new := renamed.get(name, name)) != name:
            former.setdefault(new, []).append(name)
    notes = []
    for name in dict.fromkeys([*now.parents, *parents, *former]):
        if name in now.parents or name in former or renamed.get(name, name) == name:
            parent = now.parents.get(name, "")
            is_moved = parent != parents.get(name, "")
            notes.append(CategoryNote(name, parent, former.get(name, []), is_moved))
    return notes


def note_cells(notes: Sequence[CategoryNote], n_rows: int) -> list[str]:
    """At most one for each row. A workbook's cell would not hold a large tree."""
    records = [{key: x for key, x in note._asdict().items() if x} for note in notes]
    parts = (records[start::n_rows] for start in range(min(len(records), n_rows)))
    return [json.dumps(part, ensure_ascii=False) for part in parts]


def notes_in(cell: Any, file: str) -> list[CategoryNote]:
    try:
        records = cell if isinstance(cell, list) else json.loads(cell_text(cell) or "[]")
        notes = [CategoryNote(**{"name": RETIRED, **record}) for record in records]
        if all(isinstance(x, str) for each in notes for x in (each.name, each.parent, *each.was)):
            return notes
    except (ValueError, TypeError):
        pass
    raise DataError(
        f"{file}: the cell {cell_text(cell)[:60]!r} in {CATEGORIES} is not as it was written",
        cure="leave that column alone, or delete it",
    )


def with_notes(named: Named, notes: Sequence[CategoryNote]) -> Named:
    """The user's own table of categories holds, except where labelling changed it."""
    if not notes:
        return named
    new_names = {old: note.name for note in notes for old in note.was}
    descriptions: dict[str, str] = {}
    for name, description in sorted(named[0].items(), key=lambda item: item[0] in new_names):
        descriptions.setdefault(new_names.get(name, name), description)
    parents = {x: new_names.get(y, y) for x, y in named[1].items() if x not in new_names}
    for note in notes:
        if note.moved or note.was or not named[1]:
            parents[note.name] = note.parent
    parents = {name: parent for name, parent in parents.items() if name and parent}
    _check_no_circle(parents, notes)
    leaves = descriptions.keys() - {RETIRED, *parents.values()}
    return {name: x for name, x in descriptions.items() if name in leaves}, parents


def _check_no_circle(parents: Mapping[str, str], notes: Iterable[CategoryNote]) -> None:
    for note in notes:
        name = note.name
        seen = set()
        while name in parents:
            if name in seen:
                raise DataError(
                    f"with the parents in the column {CATEGORIES}, {name!r} lies under itself",
                    cure="delete that column, and give the whole tree as a table of categories",
                )
            seen.add(name)
            name = parents[name]
