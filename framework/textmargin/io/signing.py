"""Who judged a file's rows, and what a blank among them means."""

from __future__ import annotations

from textmargin.data.document import Document
from textmargin.data.judgement import UNKNOWN, Annotator, Judgement
from textmargin.inputs.source import ReadOptions, Source
from textmargin.io.sheets.categories import CategoryNote, notes_in
from textmargin.io.sheets.columns import (
    CATEGORIES,
    DRAFT_KINDS,
    TEACHER_KIND,
    Key,
    reads_own_labels,
)


class Signing:
    """Makes judgements of what a reader found in one file's rows."""

    def __init__(
        self, source: Source, first: Document, options: ReadOptions, blanks_were_named: bool
    ) -> None:
        """`blanks_were_named` is false if `options.blank_labels` is only what a model remembers."""
        self._file = source.name
        self._blank_labels = options.blank_labels
        # The answers that `predict` wrote are a draft, unless the user names their column.
        is_draft = "predictions" in source.detected
        self._annotator = Annotator(source.name, "draft" if is_draft else "person")
        is_open = source.detected.get("review") in ("suggestions", "additions")
        self._skips_blanks = is_open and not blanks_were_named
        is_bare = not source.layout.label_columns if source.layout else first.labelled is False
        # Nobody has judged the rows of a table with no labels, or those skipped in a sheet.
        is_unjudged = self._skips_blanks or (is_bare and options.may_lack_labels)
        self.blank_is = False if is_unjudged else _as_labelled(self._blank_labels)
        """What `Document.labelled` becomes where the reader left it open."""
        is_sheet = Key.of_row(first.fields) is not None
        self._has_sheets_labels = is_sheet and reads_own_labels(source, first.fields or {})
        self.category_notes: list[CategoryNote] = []

    def sign(self, document: Document) -> None:
        if document.annotator is UNKNOWN:
            document.annotator = self._annotator
        if self._has_sheets_labels:
            self._sign_sheet_row(document)
        if document.ruled_out is not None and self._blank_labels == "none":
            document.ruled_out = None
        if document.targets:
            document.targets = {
                name: [self._of_target(found)] for name, (found,) in document.targets.items()
            }

    def _sign_sheet_row(self, document: Document) -> None:
        fields = document.fields or {}
        key = Key.of_row(fields)
        if key is not None and key.kind in DRAFT_KINDS and (document.labels or document.labelled):
            document.annotator = Annotator(self._file, "draft")
        if key is not None and key.kind == TEACHER_KIND:
            document.annotator = Annotator(self._file, "machine")
        if fields.get(CATEGORIES):
            self.category_notes += notes_in(fields[CATEGORIES], self._file)

    def _of_target(self, found: Judgement) -> Judgement:
        labelled = False if found.labelled is None and self._skips_blanks else found.labelled
        return Judgement(found.labels, labelled, found.ruled_out, self._annotator)


def _as_labelled(blank_labels: str | None) -> bool | None:
    return None if blank_labels is None else blank_labels == "none"
