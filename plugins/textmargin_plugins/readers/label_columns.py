"""Which columns of a table hold its labels, where the user has not said."""

import itertools
import re
from collections.abc import Sequence

from textmargin import DataError, setting
from textmargin.sources import Layout, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column, listed_names
from textmargin_plugins.readers.common import warn
from textmargin_plugins.readers.labels import says_yes

_NEARLY_EMPTY = 0.4
_LISTED = 12
# What ASReview and its data sets call the last decision of a screening.
_INCLUDED = ("label_included", "final_included", "included")


class UnnamedCandidates(DataError):
    """Several columns have values that recur, but nothing says that any holds labels."""


def label_columns(columns: list[Column], source: Source, is_tracker: bool) -> list[Column]:
    """In a tracker's export any field may be wanted, whatever it is called, so none is guessed."""
    numbered = [c for c in columns if len(c.words) == 2 and c.words[1].isdigit()]
    numbered = [column for column in numbered if column.words[0] in names.CATEGORY | names.CODE]
    by_name = [column for column in columns if column.plain in names.LABEL] or [
        column for column in columns if column.plain in names.CATEGORY
    ]
    marks = [c for c in columns if c.is_marks and c.words and not names.is_answer(c.plain)]
    filled = [c for c in columns if c.values and not (c.is_date or c.is_row_number or c.is_split)]
    if is_tracker and not any(column.name in ("label", "labels") for column in by_name):
        fields = [column for column in filled if _could_be_labels(column)]
        if len(fields) > 1:
            raise _ambiguous(fields, source)
    decided = [column for column in marks if column.plain in _INCLUDED and column.values]
    if not by_name and decided and any("screening" in column.words for column in marks):
        return decided[:1]
    # Among 0/1 columns, one called "topic" or "target" is a category like the others.
    if len(marks) > 1 and all(
        c in marks and c.values and c.plain not in names.LABEL for c in by_name
    ):
        by_name = by_name if any(c.plain in ("target", "class") for c in by_name) else []
    if len(by_name) == 1:
        return _unless_nearly_empty(by_name[0], filled, source)
    if not by_name and numbered and len({column.words[0] for column in numbered}) == 1:
        return marks if all(column in marks for column in numbered) else numbered
    # "Status Category" beside "Status" only groups that column's values.
    plain = {column.plain for column in columns if column.repeats}
    ending = [c for c in filled if c.words and c.words[-1] in names.CATEGORY]
    candidates = by_name or [c for c in ending if c.plain.rpartition("_")[0] not in plain]
    if not candidates or all(column in marks for column in candidates):
        candidates = [column for column in filled if _could_be_labels(column)]
        candidates += [column for column in filled if column in marks and column not in candidates]
    if not candidates:  # too few rows for labels to recur
        candidates = [c for c in filled if len(c.values) < 20 and not c.is_prose]
    if len(candidates) > 1 and all(column in marks for column in candidates):
        if _are_stages(candidates):
            raise _ambiguous(candidates, source)
        return marks
    if len(candidates) > 1:
        is_named = any(map(_is_named_like_labels, candidates))
        raise _ambiguous(candidates, source, DataError if is_named else UnnamedCandidates)
    return _unless_nearly_empty(candidates[0], filled, source) if candidates else []


def open_to_labels(columns: list[Column], source: Source) -> list[Column]:
    """In data that is still to be labelled, a full column such as "channel" is not the labels."""
    if any(names.is_answer(column.plain) for column in columns):
        return columns
    unnamed = [c for c in columns if names.CATEGORY.isdisjoint(c.words)]
    full = [c for c in unnamed if len(c.values) == len(c.cells) and not c.is_marks]
    if len(unnamed) == len(columns) and (recurring := [c for c in full if c.repeats]):
        warn(
            f"{source.name}: {listed_names(recurring)} is not taken for the labels, since it has "
            f"no blanks; if it is, name it with {setting('label_column')}"
        )
    return [column for column in columns if column not in full]


def with_categories(columns: list[Column], categories: Sequence[str]) -> list[Column]:
    """Those that have any of these in their cells, or as their name; else those named as labels."""
    known = {names.plain(name) or name for name in categories}

    def has_any(column: Column) -> bool:
        parts = {x for cell in column.distinct for x in (cell, *re.split("[|;,/>]", cell))}
        return column.plain in known or any((names.plain(x) or x) in known for x in parts)

    having = [column for column in columns if not column.is_prose and has_any(column)]
    called = [column for column in columns if column.plain in names.LABEL]
    return having + [column for column in called if column not in having]


def _unless_nearly_empty(chosen: Column, columns: list[Column], source: Source) -> list[Column]:
    """A few stray "Tags" do not beat a full column of categories; a "label" column does."""
    rows = len(chosen.cells)
    filled = sum(value != "[]" for value in chosen.values)
    if chosen.plain not in names.LABEL and filled < _NEARLY_EMPTY * rows:
        rivals = [
            column
            for column in columns
            if len(column.values) > max(filled, rows / 2)
            and len(column.distinct) > 1
            and column.repeats
            and _could_be_labels(column)
            and not (column is chosen or names.is_output(column.plain))
        ]
        if rivals:
            raise _ambiguous([*rivals, chosen], source)
    return [chosen]


def are_marks(labels: list[Column], are_expected: bool) -> bool:
    """One 0/1 column alone holds the labels 0 and 1, unless a model has several such columns."""
    if not (labels and all(column.is_marks for column in labels)):
        return False
    return len(labels) > 1 or (are_expected and labels[0].plain not in names.LABEL)


def warn_of_other_marks(
    labels: list[Column], columns: list[Column], remembered: Layout, source: Source
) -> None:
    """Of 0/1 columns that only the model has, or only the table."""
    read = {column.plain or column.name for column in labels}
    known = map(str, remembered.label_columns)
    if missing := [repr(name) for name in known if (names.plain(name) or name) not in read]:
        warn(f"{source.name} lacks the model's 0/1 column {', '.join(missing[:_LISTED])}")
    further = [repr(x.name) for x in columns if x.values and x.is_marks and x not in labels]
    if further:
        warn(
            f"{source.name}: the 0/1 column {', '.join(further[:_LISTED])} is not read; if it is a "
            f"category, name it and the others with {setting('label_column')}"
        )


def check_pooling(labels: list[Column], source: Source) -> None:
    """Columns with no value in common, such as team and priority, answer different questions."""
    filled = [column for column in labels if column.values]
    stems = {re.sub(r"_?\d+$", "", column.plain) for column in filled if column.words}
    is_series = len(stems) == 1  # such as tag1 and tag2
    parts = [
        {x.strip() for value in column.distinct for x in re.split(r"[][|;,'\"]", value.casefold())}
        for column in filled
    ]
    pairs = itertools.combinations(parts, 2)
    if len(filled) > 1 and not is_series and not any(a & b - {""} for a, b in pairs):
        raise DataError(
            f"{source.name}: the columns {', '.join(repr(c.name) for c in filled)} share no label, "
            "so pooled they would mix the answers to different questions",
            cure=f"name each with {setting('targets')}, or with {setting('level_columns')} if they "
            "are the levels of a hierarchy",
        )


def _could_be_labels(column: Column) -> bool:
    if column.is_prose:  # such as "Credit reporting, or other personal consumer reports"
        return column.is_few_values and names.REPLY.isdisjoint(column.words)
    return column.is_list or column.repeats


def _is_named_like_labels(column: Column) -> bool:
    if names.CATEGORY.intersection(column.words):
        return True
    return column.plain in names.LIKE_CATEGORY and not column.is_number  # unlike a journal's issue


def _are_stages(marks: list[Column]) -> bool:
    """Whether each column says yes only where the one before did, as in rounds of screening."""
    passed = sorted(({n for n, x in enumerate(c.cells) if says_yes(x)} for c in marks), key=len)
    return len(passed[0]) > 1 and all(a < b for a, b in itertools.pairwise(passed))


def _unlikeliness(column: Column) -> tuple[bool, ...]:
    values = len(column.distinct)
    words = column.words
    hints = names.CATEGORY | names.LIKE_CATEGORY
    return (
        values < 2,  # still listed, since a sorted file shows one label in its first rows
        column.is_number and values > 20,
        2 * len(column.values) < len(column.cells),
        hints.isdisjoint(words[-1:]) or "status" in words,
        words[:1] == ["sub"],
        values > 50,
    )


def _ambiguous(
    candidates: list[Column], source: Source, kind: type[DataError] = DataError
) -> DataError:
    ranked = sorted(candidates, key=_unlikeliness)
    shown = ", ".join(f"{c.name!r} ({len(c.distinct):,} values)" for c in ranked[:_LISTED])
    more = f" and {len(ranked) - _LISTED} more" if len(ranked) > _LISTED else ""
    return kind(
        f"{source.name}: the labels could be in any of the columns {shown}{more}",
        cure=f"choose, as in {setting('label_column', ranked[0].name)}{header_cure(source)}",
    )


def header_cure(source: Source) -> str:
    cure = f". If the first row is a header, give {setting('format')} the option header=true"
    return cure if source.detected.get("header") is False else ""
