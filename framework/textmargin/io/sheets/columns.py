"""The columns that make a table a sheet.

After the user's own come `suggested`, `suspicion` if the rows are to be corrected, a column for
the labels if there was none, and the key. Older sheets may have no key. A sheet of groups adds
only the labels and the key, and a sheet of disputes the labels, `confidence`, `votes` and the key.
"""

from __future__ import annotations

import functools
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from textmargin.data.cells import cell_text
from textmargin.data.label_forms import spelling_key
from textmargin.inputs.source import Source, is_pipe

KEY = "textmargin_key"
SUGGESTED = "suggested"
SUSPICION = "suspicion"
CONFIDENCE = "confidence"
VOTES = "votes"
ANNOTATOR = "annotator"
LABELLED_BY = "labelled_by"
CATEGORIES = "textmargin_categories"
NEVER_UNTOUCHED = "00000000"
"""In place of a seal, so that no command takes a person's labels for a sheet it may replace."""

SIGNED_KINDS = ("own", "old", "mod", "odd")
DRAFT_KINDS = ("all", "gap", "raw", "odd", "stu")
TEACHER_KIND = "llm"
RANDOM_KIND = "rnd"
_KINDS = {
    "fix": "corrections",
    "new": "suggestions",
    "rnd": "suggestions",
    "own": "suggestions",
    "old": "suggestions",
    "mod": "suggestions",
    "odd": "suggestions",
    "raw": "suggestions",
    "all": "suggestions",
    "gap": "additions",
    "llm": "additions",
    "stu": "additions",
    "mix": "disputes",
}
_KEY_CELL = re.compile(
    rf"({'|'.join(_KINDS)})-(\w{{12}})(\w{{4}})(\w{{4}})-(\w{{8}})(\w{{4}}|)(\w{{6}}|)"
)
_IN_HEADER = re.compile(rf'(?im)(^|[,;\t|"]) *({KEY}|{SUGGESTED}(_\d+)?) *([,;\t|"]|\r?$)')
# Looking for a renamed column takes the square of their number.
_MOST_SEARCHED = 300
_TEXT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".txt")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Key(NamedTuple):
    """A row's cell in the key column. All but `kind` are digests, which no spreadsheet respells."""

    kind: str
    """Is "fix" for a row to correct, "new" for one to label, and "rnd" if that was drawn at random.
    A grouped row has "all", or "gap" if only what a model does not cover was grouped. In a named
    annotator's file, "own" is that person's vote, "old" a label that the data had, and "mod" such a
    label that was changed. A sheet of disputes has "mix". A label from `label` that is still a
    draft has "raw", or "odd" in a named annotator's file. A teacher's label has "llm", and its
    student's "stu"."""
    text: str
    id: str
    label_column: str
    seal: str
    """Of all the sheet's other cells, as they were written."""
    other_columns: str = ""
    """Of their names, by which the labels' column is found under a new one."""
    merged_labels: str = ""
    """Of the labels that votes were merged into, which shows whether a person has changed them."""

    @classmethod
    def read(cls, cell: Any) -> Key | None:
        found = _KEY_CELL.fullmatch(cell_text(cell).lower())
        return cls(*found.groups()) if found else None

    @classmethod
    def of_row(cls, fields: Mapping[str, Any] | None) -> Key | None:
        return cls.read(fields[name]) if fields and (name := _last(KEY, fields)) else None

    def __str__(self) -> str:
        ending = f"{self.seal}{self.other_columns}{self.merged_labels}"
        return f"{self.kind}-{self.text}{self.id}{self.label_column}-{ending}"


class SheetColumns(NamedTuple):
    """What textmargin added to a table that it wrote for a person to go through."""

    kind: str
    """Is "corrections", "suggestions" or "disputes"; or "additions", for rows new to a model."""
    added: list[str]
    """The columns that hold neither text nor labels."""
    labels: str | None
    """The column of the labels, if the sheet tells."""
    is_ambiguous: bool = False
    """Whether it has such a column, but any of several could be that one."""


def digest(text: str, digits: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=digits // 2).hexdigest()


def is_key(text: str) -> bool:
    return text[3:4] == "-" and Key.read(text) is not None


@functools.lru_cache(maxsize=4096)
def column_digest(name: str) -> str:
    return digest(name.strip().casefold(), 4)


def labels_digest(labels: Iterable[str]) -> str:
    return digest(json.dumps(sorted(map(spelling_key, labels))), 6)


def columns_digest(names: Iterable[str], label_column: str | None) -> str:
    """Of a sheet's columns in any order, less that of the labels and any key."""
    others = (name for name in names if name != label_column and not _number(KEY, name))
    return digest(" ".join(sorted(map(column_digest, others))), 4)


def sheet_columns(columns: Mapping[str, Sequence[Any]]) -> SheetColumns | None:
    """None unless a table, given as the first cells of each column, is one of textmargin's."""
    key_column = _last(KEY, columns)
    suggested = _last(SUGGESTED, columns)
    keys = filter(None, map(Key.read, columns[key_column] if key_column else ()))
    if key := next(keys, None):
        labels = _label_column(key, list(columns))
        is_lost = labels is None and key.label_column != column_digest("")
        return SheetColumns(_KINDS[key.kind], _added_columns(key, columns), labels, is_lost)
    last = list(columns)[-3:]
    if suggested is None or suggested not in last:
        return None
    following = last[last.index(suggested) + 1 :]
    if _last(SUSPICION, following[:1]):
        return SheetColumns("corrections", [suggested, following[0]], None)
    # A column of the user's own, such as a suggested reply, holds no categories.
    guesses = _values(columns[suggested])
    others = (_values(cells) for name, cells in columns.items() if name != suggested)
    is_open = len(following) == 1 and not all(map(cell_text, columns[following[0]]))
    if guesses and not is_open and all(map(guesses.isdisjoint, others)):
        return None
    has_own = any(name.strip().casefold() in ("label", "labels") for name in columns)
    is_added = len(following) == 1 and (
        not has_own or _last("label", following) or guesses & _values(columns[following[0]])
    )
    if is_added:
        return SheetColumns("suggestions", [suggested], following[0])
    # With no guesses to go by, the last column may be the labels, or a note of the user's.
    is_ambiguous = len(following) == 1 and all(
        guesses.isdisjoint(_values(cells)) for name, cells in columns.items() if name != suggested
    )
    return SheetColumns("suggestions", [suggested], None, is_ambiguous)


def _added_columns(key: Key, names: Collection[str]) -> list[str]:
    added = [_last(KEY, names)]
    if key.kind in ("fix", "new", RANDOM_KIND, "raw", *SIGNED_KINDS):
        added += [_last(SUGGESTED, names), _last(CATEGORIES, names)]
    if key.kind in SIGNED_KINDS:
        added.append(_last(ANNOTATOR, names))
    if key.kind in ("llm", "stu"):
        added.append(_last(LABELLED_BY, names))
    if key.kind == "mix":
        added += [_last(CONFIDENCE, names), _last(VOTES, names)]
    if key.kind == "fix":
        added.append(_last(SUSPICION, names))
    return list(filter(None, added))


def _label_column(key: Key, names: list[str]) -> str | None:
    """The one that the key names. If that was renamed, no other column may have changed."""
    found = [name for name in names if column_digest(name) == key.label_column]
    if not found and key.label_column != column_digest("") and len(names) <= _MOST_SEARCHED:
        found = [name for name in names if columns_digest(names, name) == key.other_columns]
        found = found if len(found) == 1 else []
    return next(iter(found), None)


def _values(cells: Sequence[Any]) -> set[str]:
    return {name for cell in cells for name in re.findall(r"[^][|'\",]+", cell_text(cell))} - {" "}


@functools.lru_cache(maxsize=4096)  # it is asked of every cell's column in a sheet
def _number(name: str, column: str) -> int:
    """1 for `suggested`, 2 for `suggested_2`, and 0 for another column."""
    found = re.fullmatch(rf"{name}(?:_(\d{{1,4}}))?", "_".join(column.split()), re.IGNORECASE)
    return int(found[1] or 1) if found else 0


def _last(name: str, columns: Iterable[str]) -> str | None:
    """Ours has the highest number, if the user has columns of the same name."""
    found = [column for column in columns if _number(name, column)]
    return max(reversed(found), key=lambda column: _number(name, column), default=None)


def added_name(name: str, taken: Collection[str]) -> str:
    """What to call one of our columns beside those of the user."""
    last = _last(name, taken)
    return f"{name}_{_number(name, last) + 1}" if last else name


def added_cell(name: str, fields: Mapping[str, Any]) -> Any:
    """A row's cell in one of our columns, whatever number that has."""
    return fields.get(_last(name, fields) or name)


def own_cells(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A row less what an earlier sheet added to it."""
    key = Key.of_row(fields)
    added = [] if key is None else _added_columns(key, fields)
    return {name: x for name, x in fields.items() if name not in added}


def reads_own_labels(source: Source, row: Mapping[str, Any]) -> bool:
    """False if the labels are read from another column of a sheet than the one that it is for."""
    sheet = sheet_columns({name: [cell] for name, cell in row.items()})
    if sheet is None or sheet.labels is None or not (source.layout and source.layout.label_columns):
        return True
    read = [*source.layout.label_columns, *source.targets]
    return column_digest(sheet.labels) in (column_digest(str(name)) for name in read)


def may_be_sheet(path: str) -> bool:
    """A quick look, which uses up nothing of a pipe."""
    if is_pipe(path):
        return True
    with Source(path) as source:
        if source.url or source.suffix not in _TEXT_SUFFIXES:
            return source.suffix in _WORKBOOK_SUFFIXES
        return "\n" not in source.sample or _IN_HEADER.search(source.sample) is not None


def is_sheet_among(source: Source, paths: Sequence[str]) -> bool:
    """Whether it has the column that textmargin adds, or is a workbook among other files."""
    if source.suffix == ".xlsx":
        return not all(path.lower().endswith(".xlsx") for path in paths)
    header = source.sample.partition("\n")[0]
    return source.suffix in _TEXT_SUFFIXES and _IN_HEADER.search(header) is not None
