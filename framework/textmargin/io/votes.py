"""Reading votes: from a column for each voter, a row for each vote, or a sheet that lists them."""

from __future__ import annotations

import collections
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from textmargin.components.settings import column_name
from textmargin.data.cells import cell_text
from textmargin.data.copies import fingerprint_of
from textmargin.data.document import Document
from textmargin.data.judgement import Annotator, Judgement
from textmargin.data.layout import Layout
from textmargin.data.tree import LEVEL_SEPARATOR
from textmargin.errors import ConfigError, DataError, listed, note, setting
from textmargin.inputs.source import Source
from textmargin.io.rows import ColumnPicker, as_columns, column_key
from textmargin.io.sheets.columns import (
    ANNOTATOR,
    SIGNED_KINDS,
    VOTES,
    Key,
    added_cell,
    labels_digest,
    sheet_columns,
)
from textmargin.io.writing import partial_cell

# If more voters than this share have several rows on one text, each row is one of their labels.
_SHARE_WITH_SEVERAL_ROWS = 0.05


@attrs.define
class Voting:
    """What the user said of votes, and what the files have shown so far."""

    annotator_column: str | None
    columns: Sequence[str]
    has_rows_of_votes: bool = False
    """Whether a document's votes are spread over several rows."""
    has_ids_of_documents: bool = True
    """Whether those rows have its id. Otherwise only their text shows that they belong together."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], labelled: bool | None, has_targets: bool) -> Voting:
        named = settings.get("annotator_column")
        annotator = None if named is None else column_name(named, "annotator_column")
        columns = list(map(str, as_columns(settings.get("vote_columns"))))
        votes = setting("vote_columns")
        if columns and annotator is not None:
            raise ConfigError(f"give either {votes} or {setting('annotator_column')}, not both")
        if len(set(columns)) < len(columns):
            raise ConfigError(f"{votes} names a column twice, which would give it two votes")
        if columns and has_targets:
            raise ConfigError(f"{votes} does not say which of several targets it is for")
        if columns and settings.get("level_columns"):
            raise ConfigError(
                f"{votes} holds whole labels, so it cannot go with {setting('level_columns')}",
                cure=f"write each vote as a path, and pass {setting('path_separator')}",
            )
        if both := set(columns) & set(map(str, as_columns(settings.get("label_column")))):
            raise ConfigError(f"the column {min(both)!r} cannot hold both votes and the labels")
        return cls(None, []) if labelled is False else cls(annotator, columns)

    @property
    def all_columns(self) -> list[str]:
        return [*self.columns, *filter(None, [self.annotator_column])]

    def label_column(self, remembered: Layout | None) -> tuple[str | int, ...]:
        """Beside columns of votes, the only one that holds the labels without being named."""
        own = remembered.label_columns if remembered else ()
        voting = dict.fromkeys(self.columns)
        return next(
            names
            for names in (own, ("label",), ("labels",), ("merged label",))
            if names and not any(column_key(str(name), voting) for name in names)
        )

    def for_file(self, source: Source, first: Document, among_others: bool) -> Casting | None:
        """None if its rows need nothing done."""
        key = Key.of_row(first.fields)
        if key is not None and key.kind == "mix":
            return _for_disputes(source, first.fields or {})
        if key is not None and key.kind in SIGNED_KINDS:
            return Casting(source.name, is_sheet=True)
        if "review" in source.detected and (self.annotator_column or "") not in source.columns:
            return Casting(source.name, self.columns, is_sheet=True) if self.columns else None
        if self.columns:
            return Casting(source.name, self.columns)
        column = self.annotator_column or source.voters
        if not column:
            return None
        if self.annotator_column is not None:
            probe = ColumnPicker([self.annotator_column], (), source.name)
            probe.pick(first.fields)
            if among_others and not probe.paths:  # its labels then outrank the votes
                return None
        self.has_rows_of_votes = True
        self.has_ids_of_documents &= column == source.voters
        picker = None if column is True else ColumnPicker([str(column)], (), source.name)
        return Casting(source.name, annotators=picker, is_one_voter=picker is None)

    def check_columns(self, found: Mapping[str, Layout], name: str) -> None:
        if self.annotator_column is not None and not self.has_rows_of_votes:
            raise DataError(f"{name} has no column {self.annotator_column!r} of annotators")
        missing = [x for x in self.columns if x not in found or not found[x].label_columns]
        if missing:
            raise DataError(f"{name} has no column {listed(list(map(repr, missing)))} of votes")

    def gathered(
        self, documents: Iterable[Document], text_columns: Callable[[], Collection[str]] | None
    ) -> Iterator[Document]:
        """With one document for all the rows that are votes on it. Those come last.

        With `text_columns`, which gives their names, any other cell that differs is blanked.
        """
        groups: dict[tuple[int, str], _Group] = {}
        prints: dict[str, int] = {}
        n_rows = 0
        for document in documents:
            if not self.has_rows_of_votes:
                yield document
                continue
            n_rows += 1
            text = prints.get(document.text) or fingerprint_of(document)
            if document.vector is None:
                prints[document.text] = text
            has_own_id = self.has_ids_of_documents or not text
            key = text, str(document.id).rpartition(":")[2] if has_own_id else ""
            if key not in groups:
                groups[key] = _Group(document, [], {})
            elif text_columns is not None:
                groups[key].keep_shared_cells(document, text_columns())
            groups[key].add(document)
        if n_rows > len(groups):
            note(f"{n_rows:,} rows are votes on {len(groups):,} documents")
        lists_labels = _has_a_row_for_each_label(groups.values())
        for key in list(groups) if self.has_ids_of_documents else sorted(groups):
            yield groups.pop(key).document(lists_labels)


class _Group(NamedTuple):
    """The rows that are about one document. Only the first is kept whole."""

    first: Document
    judgements: list[Judgement]
    targets: dict[str, list[Judgement]]

    def add(self, row: Document) -> None:
        self.judgements.extend(row.judgements())
        for name, own in (row.targets or {}).items():
            self.targets.setdefault(name, []).extend(own)

    def keep_shared_cells(self, row: Document, text_columns: Collection[str]) -> None:
        """A cell that differs is about one vote. It may be that voter's label of another target."""
        theirs = row.fields or {}
        own = self.first.fields or {}
        differing = [
            name
            for name, cell in own.items()
            if name not in text_columns and theirs.get(name, cell) != cell
        ]
        if differing:
            self.first.fields = {**own, **dict.fromkeys(differing)}

    def document(self, lists_labels: bool) -> Document:
        document = self.first
        document.set_judgements(*_distinct(self.judgements, lists_labels))
        targets = {name: _distinct(own, lists_labels) for name, own in self.targets.items()}
        document.targets = targets or None
        return document


@attrs.frozen
class Casting:
    """Makes votes of one file's rows."""

    _file: str
    _columns: Sequence[str] = ()
    _annotators: ColumnPicker | None = None
    _is_one_voter: bool = False
    _is_sheet: bool = False
    _target: str | None = None
    """The further target that a sheet of disputes is for, if not for the labels themselves."""
    _known: dict[tuple[Any, ...], Sequence[Judgement]] = attrs.field(factory=dict)
    """The same voter gives the same labels again and again, and one vote then serves for all."""

    def cast(self, document: Document) -> None:
        if self._is_sheet:
            self._of_sheet(document)
        elif self._columns:
            document.set_judgements(*document.judgements(), *self._in_columns(document))
            document.targets = None
        elif self._is_one_voter:
            document.cast_as_votes(Annotator(self._file))
        elif self._annotators is not None:
            (cell,) = self._annotators.pick(document.fields).values()
            is_plain = type(cell) in (str, int) and not (document.targets or document.history)
            key = cell, document.labelled, *document.labels
            if is_plain and document.ruled_out is None:
                if key not in self._known:
                    self._known[key] = self._by_annotator(document, cell).history
                document.history = self._known[key]
            else:
                self._by_annotator(document, cell)

    def _by_annotator(self, document: Document, cell: Any) -> Document:
        name = cell_text(cell)
        if not name and (document.labels or document.labelled):
            assert self._annotators is not None
            self._annotators.absent()
            raise DataError(f"{self._file}: the row {document.id} has labels but no annotator")
        document.cast_as_votes(Annotator(name))
        return document

    def _in_columns(self, document: Document) -> Iterator[Judgement]:
        for name, (own,) in (document.targets or {}).items():
            if not own.is_blank:
                yield own._replace(annotator=Annotator(name), is_vote=True)

    def _of_sheet(self, document: Document) -> None:
        """Any columns of votes that it carries are the data's, and do not count again."""
        fields = document.fields or {}
        key = Key.of_row(fields)
        if self._columns:
            document.targets = None
        if key is None:
            return
        if key.kind == "own":
            name = cell_text(added_cell(ANNOTATOR, fields)) or self._file
            document.cast_as_votes(Annotator(name))
        elif key.kind == "mix":
            (own,) = document.judgements(self._target)
            votes = self._listed(added_cell(VOTES, fields), document)
            is_as_merged = not own.is_blank and labels_digest(own.labels) == key.merged_labels
            if not is_as_merged:
                votes.append(own._replace(is_correction=bool(key.merged_labels) or own.is_blank))
            if self._target is None:
                document.set_judgements(*votes)
            else:
                document.targets = {**(document.targets or {}), self._target: votes}

    def _listed(self, cell: Any, document: Document) -> list[Judgement]:
        try:
            by_voter = cell if isinstance(cell, dict) else json.loads(cell_text(cell) or "{}")
            return [_vote(name, value) for name, value in by_voter.items()]
        except (ValueError, AttributeError, TypeError):
            raise DataError(
                f"{self._file}: the votes of the row {document.id} are not as they were written",
                cure="change only the labels of this sheet",
            ) from None


def _for_disputes(source: Source, first_row: Mapping[str, Any]) -> Casting | None:
    """Its votes are on one column. None if that is not read."""
    sheet = sheet_columns({name: [cell] for name, cell in first_row.items()})
    layout = source.layout or Layout()
    if sheet is None or sheet.labels is None:
        return Casting(source.name, is_sheet=True)
    own = {sheet.labels: None}
    if any(column_key(str(name), own) for name in layout.label_columns):
        _check_levels(source.name, layout, first_row, sheet.labels)
        return Casting(source.name, is_sheet=True)
    target = next((name for name in source.targets if column_key(name, own)), None)
    return None if target is None else Casting(source.name, is_sheet=True, target=target)


def _check_levels(file: str, layout: Layout, row: Mapping[str, Any], column: str) -> None:
    """Read without its lower levels, every label would seem to have been corrected."""
    top = json.dumps(cell_text(row[column]) + LEVEL_SEPARATOR, ensure_ascii=False)[:-1]
    if not layout.path_separator and top in cell_text(added_cell(VOTES, row)):
        raise DataError(
            f"{file} has a column for each level of its labels",
            cure=f"name each with {setting('level_columns')}, as for agreement",
        )


def votes_cell(judgements: Sequence[Judgement]) -> str:
    """For a sheet of disputes, which `Casting` reads back."""
    by_voter: dict[str, Any] = {}
    for vote in sorted((x for x in judgements if x.is_vote and not x.is_blank), key=_by_voter):
        name = vote.annotator.name
        while name in by_voter:
            name += " again"
        if vote.ruled_out is not None:
            by_voter[name] = partial_cell(vote.labels, vote.ruled_out)
        else:
            by_voter[name] = vote.labels[0] if len(vote.labels) == 1 else list(vote.labels)
    return json.dumps(by_voter, ensure_ascii=False) if by_voter else ""


def _by_voter(vote: Judgement) -> tuple[str, list[str]]:
    return vote.annotator.name, list(vote.labels)


def _vote(voter: str, value: Any) -> Judgement:
    labels = [value] if isinstance(value, str) else list(map(str, value))
    ruled_out = None
    if isinstance(value, dict):
        labels = [name for name, applies in value.items() if applies]
        ruled_out = [name for name, applies in value.items() if applies is False]
    return Judgement(labels, True, ruled_out, Annotator(voter), is_vote=True)


def _has_a_row_for_each_label(groups: Iterable[_Group]) -> bool:
    """Otherwise a voter with two rows on one text has seen it twice."""
    n_voters = 0
    n_with_several = 0
    for group in groups:
        answers = {(x.annotator, *x.labels) for x in group.judgements if x.is_vote and x.labels}
        voters = {answer[0] for answer in answers}
        n_voters += len(voters)
        n_with_several += len(answers) - len(voters)
    return n_with_several > _SHARE_WITH_SEVERAL_ROWS * n_voters


def _distinct(judgements: Sequence[Judgement], lists_labels: bool) -> list[Judgement]:
    """A vote that is repeated counts once."""
    if len({each.annotator for each in judgements}) == len(judgements):
        return list(judgements)
    by_voter = collections.defaultdict(list)
    for each in judgements:
        if each.is_vote and not each.is_blank:
            by_voter[each.annotator].append(each)
    votes: list[Judgement] = []
    for own in by_voter.values():
        if len(own) > 1 and lists_labels:
            own = [own[0]._replace(labels=sorted({name for x in own for name in x.labels}))]
        votes += own if len(own) == 1 else {frozenset(x.labels): x for x in own}.values()
    return [*votes, *(each for each in judgements if not each.is_vote)] or list(judgements[:1])
