"""What reading notices and tells the user: empty rows, unreadable files, spellings and columns."""

from collections.abc import Iterable, Iterator, Sequence

from textmargin.data.document import Document
from textmargin.data.label_forms import respellings
from textmargin.errors import DataError, listed, note, setting, warn
from textmargin.inputs.source import ReadOptions, Source

_NAMED_FILES = 10


class HollowRows:
    """Rows with neither text nor label, such as a table's units or total. Nobody judged them."""

    def __init__(self) -> None:
        self._count = 0
        self._first = ""

    def note(self, document: Document) -> None:
        if document.labels or document.vector is not None or (document.text or "").strip():
            return
        document.labelled = bool(document.labelled)
        self._count = self._count + 1
        self._first = self._first or document.id

    def report(self, name: str) -> None:
        if self._count:
            rows = "1 row has" if self._count == 1 else f"{self._count:,} rows have"
            warn(
                f"{name}: {rows} neither text nor a label (the first has the id {self._first}); "
                "delete any that is not a document, such as a total"
            )


class UnreadableFiles:
    """They are left out with a warning, or kept for `predict`. The only file is refused."""

    def __init__(self, keep: bool, are_several: bool) -> None:
        self.sources: set[str] = set()
        self._keep = keep
        self._are_several = are_several
        self._reasons: list[str] = []

    def sift(self, documents: Iterator[Document], source: Source) -> Iterator[Document]:
        for document in documents:
            if document.unreadable:
                is_whole = source.name.endswith(document.id)
                name = source.name if is_whole else f"{source.name.rstrip('/')}/{document.id}"
                if is_whole and not self._are_several:
                    raise DataError(f"{name} {document.unreadable}")
                self._reasons.append(f"{name} {document.unreadable}")
                self.sources.add(source.name)
            if self._keep or not document.unreadable:
                yield document

    def report(self, is_all: bool) -> None:
        if is_all and self._reasons:
            raise DataError(f"no file could be read: {self._reasons[0]}")
        fate = "no answer" if self._keep else "left out"
        for reason in self._reasons[:_NAMED_FILES]:
            warn(f"{fate}, since {reason}")
        if (more := len(self._reasons) - _NAMED_FILES) > 0:
            warn(f"{more:,} more files could not be read; predict gives the reason for each")


def note_spellings(labels: Iterable[object], name: str) -> None:
    if changes := respellings(dict.fromkeys(map(str, labels), 1)):
        pairs = [f"{one!r} and {other!r}" for one, other in changes.items()]
        note(
            f"{name}: spellings of one label are one category, unless "
            f"{setting('categories')} names both: {listed(pairs, 3)}"
        )


def warn_of_stand_ins(source: Source, options: ReadOptions) -> None:
    """Of columns that were read in place of those that a model remembers."""
    trained = options.remembered
    used = source.layout
    if trained is None or used is None:
        return
    # A sheet says which column has its labels, and kept answers have several columns' text in one.
    is_sheet = "review" in source.detected
    roles = []
    if not (is_sheet and used.text_columns == ("text",)):
        roles.append(("text", options.text_columns, trained.text_columns, used.text_columns))
    are_marks = trained.are_marks and used.are_marks
    if options.labelled is not False and used.label_columns and not (is_sheet or are_marks):
        roles.append(("label", options.label_columns, trained.label_columns, used.label_columns))
    for role, named, before, now in roles:
        if before and not named and _plain(before) != _plain(now):
            warn(
                f"{source.name} lacks the model's {role} column {_shown(before)}, so "
                f"{_shown(now)} is read in its place; name another with "
                + setting(f"{role}_column")
            )


def _plain(columns: Sequence[str | int]) -> list[str]:
    return [str(column).strip().casefold() for column in columns]


def _shown(columns: Sequence[str | int]) -> str:
    return " + ".join(map(repr, columns[:6])) + (" + ..." if len(columns) > 6 else "")
