"""Which columns hold the text, the labels and the id."""

import attrs

from textmargin import DataError, setting
from textmargin.sources import Layout, ReadOptions, Source, sheet_columns
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column, find, listed_names, named
from textmargin_plugins.readers.common import ignore_separator, warn
from textmargin_plugins.readers.known_tables import (
    is_jira,
    is_label_studio,
    is_prediction,
    lists_annotations,
    voters,
    without_bookkeeping,
    without_output,
)
from textmargin_plugins.readers.label_columns import (
    UnnamedCandidates,
    are_marks,
    check_pooling,
    header_cure,
    label_columns,
    open_to_labels,
    warn_of_other_marks,
    with_categories,
)
from textmargin_plugins.readers.labels import LabelParser, says_no
from textmargin_plugins.readers.text_columns import text_columns
from textmargin_plugins.readers.threads import THREAD_HEADERS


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
            empty_is_blank = "review" not in source.detected and lists_annotations(columns, named)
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
    thread = thread_columns(columns)
    others += thread
    own = [column for column in without_output(columns) if column not in others]
    own = without_bookkeeping(own)
    text = text or text_columns([c for c in own if c not in (*labels, *old_labels)], source)
    rest = [column for column in columns if column not in text and column not in labels]
    ids = sorted((c for c in rest if c.is_id), key=lambda column: column.plain != "id")
    if is_label_studio(columns):  # a task's id recurs, once for each of its annotations
        ids = [column for column in rest if column.name == "id"] or ids
    if wants_labels and not labels:
        # A table with no labels of its own may have had its predictions corrected in place.
        usable = [c for c in rest if c not in ids and (c in own or names.is_answer(c.plain))]
        if options.categories:
            usable = with_categories(usable, options.categories)
        elif options.may_lack_labels and not options.labelled:
            usable = open_to_labels(usable, source)
        try:
            labels = label_columns(usable, source, is_tracker=is_jira(columns))
        except UnnamedCandidates as error:
            if options.labelled:
                raise DataError(error.cause, cure=error.cure) from None
            warn(f"{error.cause}. None was read; if one holds labels, {error.cure}")
    if not labels and options.labelled and not options.may_lack_labels:
        raise DataError(
            f"{source.name}: found no labels among the columns {listed_names(columns)}",
            cure=f"name their column with {setting('label_column')}" + header_cure(source),
        )
    marks = are_marks(labels, options.are_marks or remembered.are_marks)
    if marks and remembered.are_marks and not options.label_columns:
        warn_of_other_marks(labels, [x for x in rest if x in own], remembered, source)
    if options.label_columns and not marks and set(labels) != set(old_labels):
        check_pooling(labels, source)
    if not any(column.values for column in text):
        warn(
            f"{source.name}: {listed_names(text)} is empty in the first rows; see "
            f"{setting('text_column')}"
        )
    source.detected["text"] = [column.name for column in text]
    if labels or options.labelled is None:
        source.detected["label_marks" if marks else "labels"] = [column.name for column in labels]
    if not options.label_columns and any(is_prediction(x, columns) for x in labels):
        source.detected["predictions"] = True
    elif options.labelled and options.remembered and not (options.label_columns or sheet):
        _warn_of_predictions(labels, [x for x in rest if x not in others], source)
    if sheet and (labels or any(_other(name, columns) for name in options.targets)):
        source.detected["review"] = sheet.kind
    source.columns = [column.name for column in columns]
    source.has_ids = bool(ids)
    source.voters = bool(labels and ids and not sheet) and voters(columns, options)
    source.mark_columns = [x.name for x in columns if marks and x.is_marks and x not in others]
    source.layout = Layout(
        [column.name if has_header else column.position + 1 for column in text],
        [column.name if has_header else column.position + 1 for column in labels],
        are_marks=marks and has_header,
    )
    empty_is_blank = "review" not in source.detected and lists_annotations(columns, labels)
    return Selection(text, labels, ids[0] if ids else None, marks, empty_is_blank, thread)


def _unmarked_sheet(
    columns: list[Column], added: list[str], text: list[Column], source: Source
) -> DataError:
    others = [column for column in columns if column not in text and column.name not in added]
    return DataError(
        f"{source.name} is a sheet from textmargin, but it no longer says which of its columns "
        f"holds the labels: {listed_names(others)}",
        cure=f"name that column with {setting('label_column')}",
    )


def thread_columns(columns: list[Column]) -> list[Column]:
    """A column of references alone may well be of citations."""
    if (converted := named("thread_ids", columns)) is not None:
        return [converted]
    found = [x for x in (named(header, columns) for header in THREAD_HEADERS) if x is not None]
    return found if len(found) > 1 else []


def _warn_of_predictions(labels: list[Column], unread: list[Column], source: Source) -> None:
    """In the output of `predict`, a person may have corrected either column."""
    if labels and (answers := named("predicted", unread)) is not None:
        warn(
            f"{source.name}: the labels are read from {listed_names(labels)}; if people corrected "
            f"{answers.name!r}, pass {setting('label_column', answers.name)}"
        )


def _other(wanted: str, columns: list[Column]) -> Column | None:
    by_number = wanted.isdecimal() and 1 <= int(wanted) <= len(columns)
    return named(wanted, columns) or (columns[int(wanted) - 1] if by_number else None)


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
