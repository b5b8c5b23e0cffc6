"""Which columns hold the text, the labels and the id."""

import re
from collections.abc import Sequence

import attrs

from textmargin import DataError, setting
from textmargin.sources import Layout, ReadOptions, Source, sheet_columns
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column
from textmargin_plugins.readers.common import ignore_separator, warn
from textmargin_plugins.readers.label_columns import (
    UnnamedCandidates,
    are_marks,
    check_pooling,
    header_cure,
    label_columns,
    warn_of_other_marks,
)
from textmargin_plugins.readers.labels import LabelParser, says_no
from textmargin_plugins.readers.threads import THREAD_HEADERS

_OF_LABEL_STUDIO = (
    "annotator",
    "annotation_id",
    "agreement",
    "created_at",
    "updated_at",
    "lead_time",
)
_ANNOTATIONS = frozenset(("annotation", "annotations", "responses"))


@attrs.frozen
class FurtherTarget:
    name: str
    column: Column | None
    """None if this file has no labels for it."""
    parser: LabelParser


@attrs.frozen
class Selection:
    """The columns in use. With `marks`, each label column says whether its name applies."""

    text: list[Column]
    labels: list[Column]
    id: Column | None
    marks: bool
    empty_is_blank: bool
    """Whether the tool that wrote the table gives an empty list to a text that nobody has seen."""
    thread: list[Column]
    """The headers that tie a mail to its thread, if the table has them."""

    def ticked(self) -> set[str]:
        """The 0/1 columns that say no nowhere in the first rows, so that a blank is their no."""
        columns = self.labels if self.marks else []
        without_no = [x for x in columns if not any(map(says_no, x.distinct))]
        # Beside columns that do say no, an empty one is a category that was added later.
        return {x.name for x in without_no if x.values or len(without_no) == len(columns)}

    def keeps_fields(self, source: Source, options: ReadOptions) -> bool:
        """A row may say whose vote it is, and a sheet of disputes lists the votes."""
        return options.keep_fields or bool(source.voters) or "review" in source.detected

    def further_targets(
        self, columns: list[Column], source: Source, options: ReadOptions
    ) -> list[FurtherTarget]:
        """Those of `options.targets`, less any whose column is missing where it must not be."""
        found = []
        for name, own_options in options.targets.items():
            column = _other(name, columns)
            if (column is None and not own_options.may_lack_labels) or column in self.text:
                continue
            own = source.for_target(name)
            named = [] if column is None else [column]
            has_header = all(isinstance(x, str) for x in (source.layout or Layout()).text_columns)
            own.layout = attrs.evolve(
                source.layout or Layout(),
                label_columns=[x.name if has_header else x.position + 1 for x in named],
                label_separator=None,
                are_marks=False,
            )
            empty_is_blank = "review" not in source.detected and _lists_annotations(columns, named)
            cells = () if column is None else column.cells
            parser = LabelParser(own, own_options, cells, empty_is_blank)
            found.append(FurtherTarget(name, column, parser))
        return found

    def parser(self, source: Source, options: ReadOptions) -> LabelParser:
        """For the cells of labels, which may be absent, or in 0/1 columns that need none."""
        if not self.labels or self.marks:
            if not options.targets:
                ignore_separator(source, options, "no column of labels is read")
            return LabelParser(source, ReadOptions(), ())
        cells = (cell for column in self.labels for cell in column.cells)
        return LabelParser(source, options, cells, self.empty_is_blank)


def select_columns(
    columns: list[Column], source: Source, options: ReadOptions, *, has_header: bool = True
) -> Selection:
    """The columns that the user named; else those remembered; else those that are detected."""
    text = [find(wanted, columns, source, "text_column") for wanted in options.text_columns]
    sheet = sheet_columns({column.name: column.cells for column in columns}) if has_header else None
    in_sheet = [column for column in columns if sheet and column.name == sheet.labels]
    expected = options.label_columns or (options.remembered or Layout()).label_columns
    if options.may_lack_labels and expected and not any(_other(str(x), columns) for x in expected):
        may_detect = (
            options.labelled
            or bool(in_sheet)
            or any(column.plain in names.LABEL for column in columns)
        )
        if options.label_columns or not may_detect:
            options = attrs.evolve(options, label_columns=(), labelled=False)
    labels = [find(wanted, columns, source, "label_column") for wanted in options.label_columns]
    if both := [column for column in text if column in labels]:
        raise DataError(f"{source.name}: column {both[0].name!r} cannot be both text and labels")
    remembered = options.remembered or Layout()
    old_text, old_labels = _remembered(columns, remembered, has_header)
    if not text and all(column and column not in labels for column in old_text):
        text = list(filter(None, old_text))
    wants_labels = not labels and options.labelled is not False
    if wants_labels:
        labels = [column for column in in_sheet if column not in text]
        wants_labels = not labels
    if wants_labels and sheet and sheet.is_ambiguous:
        raise _unmarked_sheet(columns, sheet.added, text, source)
    has_old_labels = all(column and column not in text for column in old_labels)
    if wants_labels and (has_old_labels or remembered.are_marks):
        labels = list(filter(None, old_labels))
    others = [_other(wanted, columns) for wanted in options.other_columns]
    others += [column for column in columns if sheet and column.name in sheet.added]
    thread = _thread_columns(columns)
    others += thread
    own = [column for column in _without_output(columns) if column not in others]
    own = _without_bookkeeping(own)
    text = text or _text_columns([c for c in own if c not in (*labels, *old_labels)], source)
    rest = [column for column in columns if column not in text and column not in labels]
    ids = sorted((c for c in rest if c.is_id), key=lambda column: column.plain != "id")
    if _is_label_studio(columns):  # a task's id recurs, once for each of its annotations
        ids = [column for column in rest if column.name == "id"] or ids
    if wants_labels and not labels:
        # A table with no labels of its own may have had its predictions corrected in place.
        usable = [c for c in rest if c not in ids and (c in own or names.is_answer(c.plain))]
        if options.categories:
            usable = _with_categories(usable, options.categories)
        elif options.may_lack_labels and not options.labelled:
            usable = _open_to_labels(usable, source)
        try:
            labels = label_columns(usable, source, is_tracker=_is_jira(columns))
        except UnnamedCandidates as error:
            if options.labelled:
                raise DataError(error.cause, cure=error.cure) from None
            warn(f"{error.cause}. None was read; if one holds labels, {error.cure}")
    if not labels and options.labelled and not options.may_lack_labels:
        raise DataError(
            f"{source.name}: found no labels among the columns {_listed(columns)}",
            cure=f"name their column with {setting('label_column')}" + header_cure(source),
        )
    marks = are_marks(labels, options.are_marks or remembered.are_marks)
    if marks and remembered.are_marks and not options.label_columns:
        warn_of_other_marks(labels, [x for x in rest if x in own], remembered, source)
    if options.label_columns and not marks and set(labels) != set(old_labels):
        check_pooling(labels, source)
    if not any(column.values for column in text):
        warn(
            f"{source.name}: {_listed(text)} is empty in the first rows; see "
            f"{setting('text_column')}"
        )
    source.detected["text"] = [column.name for column in text]
    if labels or options.labelled is None:
        source.detected["label_marks" if marks else "labels"] = [column.name for column in labels]
    if not options.label_columns and any(_is_prediction(x, columns) for x in labels):
        source.detected["predictions"] = True
    elif options.labelled and options.remembered and not (options.label_columns or sheet):
        _warn_of_predictions(labels, [x for x in rest if x not in others], source)
    if sheet and (labels or any(_other(name, columns) for name in options.targets)):
        source.detected["review"] = sheet.kind
    source.columns = [column.name for column in columns]
    source.has_ids = bool(ids)
    source.voters = bool(labels and ids and not sheet) and _voters(columns, options)
    source.mark_columns = [x.name for x in columns if marks and x.is_marks and x not in others]
    source.layout = Layout(
        [column.name if has_header else column.position + 1 for column in text],
        [column.name if has_header else column.position + 1 for column in labels],
        are_marks=marks and has_header,
    )
    empty_is_blank = "review" not in source.detected and _lists_annotations(columns, labels)
    return Selection(text, labels, ids[0] if ids else None, marks, empty_is_blank, thread)


def _unmarked_sheet(
    columns: list[Column], added: list[str], text: list[Column], source: Source
) -> DataError:
    others = [column for column in columns if column not in text and column.name not in added]
    return DataError(
        f"{source.name} is a sheet from textmargin, but it no longer says which of its columns "
        f"holds the labels: {_listed(others)}",
        cure=f"name that column with {setting('label_column')}",
    )


def _thread_columns(columns: list[Column]) -> list[Column]:
    """A column of references alone may well be of citations."""
    if (converted := named("thread_ids", columns)) is not None:
        return [converted]
    found = [x for x in (named(header, columns) for header in THREAD_HEADERS) if x is not None]
    return found if len(found) > 1 else []


def _is_prediction(labels: Column, columns: list[Column]) -> bool:
    """Whether `predict` wrote it: to a table, or as JSON, which has the scores beside it."""
    if labels.name == "labels":
        return any(column.name.partition(".")[0] == "scores" for column in columns)
    return re.fullmatch(r"(.+_)?predicted(_\d+)?", labels.plain) is not None


def _warn_of_predictions(labels: list[Column], unread: list[Column], source: Source) -> None:
    """In the output of `predict`, a person may have corrected either column."""
    if labels and (answers := named("predicted", unread)) is not None:
        warn(
            f"{source.name}: the labels are read from {_listed(labels)}; if people corrected "
            f"{answers.name!r}, pass {setting('label_column', answers.name)}"
        )


def _lists_annotations(columns: list[Column], labels: list[Column]) -> bool:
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


def _is_label_studio(columns: list[Column]) -> bool:
    return {"annotator", "annotation_id"} <= {column.name for column in columns}


def _voters(columns: list[Column], options: ReadOptions) -> str | bool:
    """Label Studio's tables have a row for each annotation, and doccano a file for each person."""
    if _is_label_studio(columns):
        return "annotator"
    return len(options.paths) > 1 and _is_doccano(columns)


def _is_jira(columns: list[Column]) -> bool:
    return {"summary", "issue_key"} <= {column.plain for column in columns}


def _without_bookkeeping(columns: list[Column]) -> list[Column]:
    """Label Studio's CSV and JSON-MIN say who annotated each task, and when."""
    is_export = _is_label_studio(columns)
    return [column for column in columns if not (is_export and column.name in _OF_LABEL_STUDIO)]


def _open_to_labels(columns: list[Column], source: Source) -> list[Column]:
    """In data that is still to be labelled, a full column such as "channel" is not the labels."""
    if any(names.is_answer(column.plain) for column in columns):
        return columns
    unnamed = [c for c in columns if names.CATEGORY.isdisjoint(c.words)]
    full = [c for c in unnamed if len(c.values) == len(c.cells) and not c.is_marks]
    if len(unnamed) == len(columns) and (recurring := [c for c in full if c.repeats]):
        warn(
            f"{source.name}: {_listed(recurring)} is not taken for the labels, since it has no "
            f"blanks; if it is, name it with {setting('label_column')}"
        )
    return [column for column in columns if column not in full]


def _with_categories(columns: list[Column], categories: Sequence[str]) -> list[Column]:
    """Those that have any of these in their cells, or as their name; else those named as labels."""
    known = {names.plain(name) or name for name in categories}

    def has_any(column: Column) -> bool:
        parts = {x for cell in column.distinct for x in (cell, *re.split("[|;,/>]", cell))}
        return column.plain in known or any((names.plain(x) or x) in known for x in parts)

    having = [column for column in columns if not column.is_prose and has_any(column)]
    called = [column for column in columns if column.plain in names.LABEL]
    return having + [column for column in called if column not in having]


def _other(wanted: str, columns: list[Column]) -> Column | None:
    by_number = wanted.isdecimal() and 1 <= int(wanted) <= len(columns)
    return named(wanted, columns) or (columns[int(wanted) - 1] if by_number else None)


def _listed(columns: list[Column]) -> str:
    shown = ", ".join(repr(column.name[:40]) for column in columns[:30])
    return shown + (", ..." if len(columns) > 30 else "")


def named(wanted: str | int, columns: Sequence[Column]) -> Column | None:
    """The one column with this name, if need be in another case or spacing."""
    if not isinstance(wanted, str):
        return None
    plain = names.plain(wanted) or None
    found = [c for c in columns if c.name == wanted] or [c for c in columns if c.plain == plain]
    return found[0] if len(found) == 1 else None


def find(wanted: str | int, columns: list[Column], source: Source, role: str) -> Column:
    if column := named(wanted, columns):
        return column
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise DataError(
        f"{source.name} has no column {wanted!r}",
        cure=f"give {setting(role)} one of {_listed(columns)}, or a number from 1",
    )


def _remembered(
    columns: list[Column], layout: Layout, has_header: bool
) -> tuple[list[Column | None], list[Column | None]]:
    """The remembered text and label columns, with None for each that this table lacks."""

    def lookup(wanted: str | int) -> Column | None:
        if isinstance(wanted, str):
            return named(wanted, columns) if has_header else None
        if has_header:  # a sheet made from a table without a header has these names
            return named(f"column {wanted}", columns)
        return columns[wanted - 1] if 1 <= wanted <= len(columns) else None

    text = list(map(lookup, layout.text_columns))
    # Any table has a first column, so numbers count only where they lead to the text.
    if not has_header and (not all(text) or all(c and c.is_number for c in text)):
        return [], []
    return text, list(map(lookup, layout.label_columns))


def _without_output(columns: list[Column]) -> list[Column]:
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


def _text_columns(columns: list[Column], source: Source) -> list[Column]:
    if len(columns) == 1 and columns[0].plain not in {*names.CATEGORY, "id"}:
        return columns
    if _is_jira(columns):
        return [column for column in columns if column.plain in ("summary", "description")]
    free = [c for c in columns if not (names.CATEGORY.intersection(c.words) or c.is_id)]
    exact = [column for column in free if column.plain in names.TEXT]
    free = [column for column in free if not (column.is_number or column.is_date)]
    # A reply is written after the document has been sorted, and gives its label away.
    unreplied = [column for column in free if names.REPLY.isdisjoint(column.words)]
    if any(c.is_prose and names.TITLE.isdisjoint(c.words[-1:]) for c in unreplied) or any(
        column.plain in names.BODY for column in unreplied
    ):
        free = unreplied
    # So are the comments on a ticket.
    if any(column.plain == "description" for column in free) and any(
        c.plain in names.TITLE for c in free
    ):
        free = [column for column in free if not column.plain.startswith("comment")]
    titles = [c for c in free if c.words and c.words[-1] in names.TITLE and not _is_category(c)]
    by_name = [c for c in free if c.words and c.words[-1] in names.BODY and not _is_category(c)]
    prose = [column for column in free if column.is_prose and column not in titles]
    bodies = (
        exact
        or [column for column in by_name if column.is_prose]
        or [column for column in prose if not column.is_few_values]
        or prose
        or by_name
        or [column for column in free if column.plain in names.BODY]
    )
    if chosen := titles + bodies:
        return sorted(chosen, key=lambda column: column.position)
    filled = [column for column in free if column.values]
    by_length = sorted(filled, key=lambda column: -column.length)
    if len(filled) == 1 or (filled and by_length[0].length >= 1.5 * by_length[1].length):
        return by_length[:1]
    if len(varied := [column for column in filled if not column.repeats]) == 1:
        return varied
    raise DataError(
        f"{source.name}: cannot tell which of the columns {_listed(columns)} holds the text",
        cure=f"name it with {setting('text_column')}",
    )


def _is_category(column: Column) -> bool:
    """Such as a "subject" of "maths" or "history", which is no title."""
    return (
        bool(column.values)
        and column.length < 2.5
        and (2 * len(column.distinct) <= len(column.values))
    )
