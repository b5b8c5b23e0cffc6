"""Recognising a table that a labelling tool, a tracker or textmargin itself wrote."""

import re

from textmargin.sources import ReadOptions
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column

_OF_LABEL_STUDIO = (
    "annotator",
    "annotation_id",
    "agreement",
    "created_at",
    "updated_at",
    "lead_time",
)
_ANNOTATIONS = frozenset(("annotation", "annotations", "responses"))


def lists_annotations(columns: list[Column], labels: list[Column]) -> bool:
    """Whether it is an export of doccano, or lists each person's answers as Argilla's does."""
    lists_people = any(_ANNOTATIONS.intersection(x.name.split(".")) for x in labels)
    return lists_people or _is_doccano(columns)


def _is_doccano(columns: list[Column]) -> bool:
    written = [column.name for column in columns]
    return (
        any(column.name == "Comments" and column.is_list for column in columns)
        or "annotation_approver" in written
        or written[:2] == ["id", "data"]
    )


def is_label_studio(columns: list[Column]) -> bool:
    return {"annotator", "annotation_id"} <= {column.name for column in columns}


def voters(columns: list[Column], options: ReadOptions) -> str | bool:
    """Label Studio's tables have a row for each annotation, and doccano a file for each person."""
    if is_label_studio(columns):
        return "annotator"
    return len(options.paths) > 1 and _is_doccano(columns)


def is_jira(columns: list[Column]) -> bool:
    return {"summary", "issue_key"} <= {column.plain for column in columns}


def without_bookkeeping(columns: list[Column]) -> list[Column]:
    """Label Studio's CSV and JSON-MIN say who annotated each task, and when."""
    is_export = is_label_studio(columns)
    return [column for column in columns if not (is_export and column.name in _OF_LABEL_STUDIO)]


def is_prediction(labels: Column, columns: list[Column]) -> bool:
    """Whether `predict` wrote it: to a table, or as JSON, which has the scores beside it."""
    if labels.name == "labels":
        return any(column.name.partition(".")[0] == "scores" for column in columns)
    return re.fullmatch(r"(.+_)?predicted(_\d+)?", labels.plain) is not None


def without_output(columns: list[Column]) -> list[Column]:
    """Leave out what textmargin added to a table. Alone, a "note" may be the user's text."""
    # Beside a "note" of the user's, ours is called "note_2".
    plain = {column.plain for column in columns}
    own = [
        c
        for c in columns
        if not names.is_output(c.plain) or (c.plain == "note" and "note_2" in plain)
    ]
    has_answers = any(names.is_answer(column.plain) for column in columns)
    own = [column for column in own if not (has_answers and _holds_versions(column))]
    has_labels = any(column.plain in names.LABEL for column in own)
    has_text = any(c.plain in names.BODY or c.is_prose for c in own if c.plain not in names.LABEL)
    return own if has_answers or (has_labels and has_text) else columns


def _holds_versions(column: Column) -> bool:
    """Whether it says which model answered. A user's own "model" may be a product's."""
    is_named = re.fullmatch(r"model(_\d+)?", column.plain) is not None
    return is_named and all(re.fullmatch("[0-9a-f]{12}", str(x)) for x in column.values)
