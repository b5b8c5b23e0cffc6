"""Taking in the labels that somebody has changed in the output file."""

import collections
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

import textmargin as tm
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.standing import Labels


@attrs.frozen
class EditedFile:
    labels: Mapping[int, Labels | None]
    """By the row of the input that each of the file's rows stands for."""
    unmatched: int
    """How many labelled rows stand for none."""


def read_edited(sheet: tm.Worksheet, path: Path, label_column: Any) -> EditedFile:
    """`label_column` is what the user named for the input, if anything."""
    layout = sheet.corpus.layout or tm.Layout()
    names = layout.text_columns
    text_column = list(names) if all(isinstance(name, str) for name in names) else None
    named = [label_column] if isinstance(label_column, str) else list(label_column or ())
    is_kept = len(named) == 1 and not str(named[0]).isdecimal()
    how: Any = {"label_column": named if is_kept else None, "path_separator": layout.path_separator}
    how["label_separator"] = layout.label_separator if layout.path_separator else None
    if layout.level_columns:
        how = {"level_columns": layout.level_columns}
    with warnings.catch_warnings(action="ignore"):
        edited = tm.Worksheet(path, text_column=text_column or None, **how)
    judged = edited.judgements()
    if not judged:  # or a column that was deleted would clear every label
        raise tm.DataError("it has no labels")
    rows = _matching_rows(edited.corpus, sheet.corpus)
    labels = {
        row: tuple(edited.corpus.labels[place]) if place in judged else None
        for place, row in rows.items()
    }
    unmatched = len(judged.keys() - rows.keys())
    return EditedFile(labels, unmatched)


def _matching_rows(edited: tm.Corpus, original: tm.Corpus) -> dict[int, int]:
    """The original's row for each edited one, though they were sorted or a text was changed."""
    rows: dict[int, int] = {}

    def match_by(*parts: str) -> None:
        def key(corpus: tm.Corpus, row: int) -> tuple[str, ...]:
            known = {"id": corpus.ids[row], "text": " ".join(corpus.texts[row].split())}
            return tuple(known[part] for part in parts)

        taken = set(rows.values())
        free: dict[tuple[str, ...], collections.deque[int]]
        free = collections.defaultdict(collections.deque)
        for row in range(len(original)):
            if row not in taken:
                free[key(original, row)].append(row)
        for place in range(len(edited)):
            if place not in rows and (candidates := free.get(key(edited, place))):
                rows[place] = candidates.popleft()

    match_by("id", "text")
    ids_agree = len(rows)
    match_by("text")
    # Ids may be row numbers, which mean nothing once rows have moved.
    if rows and len(rows) == ids_agree:
        match_by("id")
    return rows


def apply_edits(annotations: Annotations, edited: EditedFile, last_written: int) -> str:
    """Record the cells that differ, and say what was done.

    `last_written` is the id of the newest change that the output is known to have had.
    """
    differing = {}
    for row, written in edited.labels.items():
        names = written and annotations.present_names(written)
        if _cell(names) != _cell(annotations.labels.get(row)):
            differing[row] = names
    history = annotations.history(differing)
    earlier = {row for row, names in differing.items() if _cell(names) in map(_cell, history[row])}
    unchanged = set(edited.labels) - set(differing)
    ignored = earlier if _is_old_copy(annotations, earlier, unchanged, last_written) else set()
    edits = {row: names for row, names in differing.items() if row not in ignored}
    annotations.import_labels(edits)
    cleared = sum(names is None for names in edits.values())
    counts = {
        "Labels taken from it": len(edits) - cleared,
        "Labels cleared": cleared,
        "Rows where it was behind this page, and the newer label stays": len(ignored),
        "Labelled rows that match no document, and were left out": edited.unmatched,
    }
    said = [f"{what}: {count:,}." for what, count in counts.items() if count]
    return " ".join(said) or "No label in it differs."


def _is_old_copy(
    annotations: Annotations, earlier: set[int], unchanged: set[int], last_written: int
) -> bool:
    """Whether the file lacks the latest work, as after a crash or a save from a stale window.

    Its blanks and earlier labels are then not edits. One label that the file once had and now
    lacks is likelier to have been taken back by hand.
    """
    missing = []
    for row in sorted(annotations.latest, key=annotations.version, reverse=True):
        if row in earlier:
            missing.append(annotations.version(row))
        elif row in unchanged and annotations.latest[row].action == "label":
            break
    return len(missing) > 1 or any(change_id > last_written for change_id in missing)


def _cell(names: Sequence[str] | None) -> frozenset[str] | None:
    return None if names is None else frozenset(name.casefold() for name in names)
