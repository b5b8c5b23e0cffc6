"""Reading documents from any number of files, and checking what their readers yield."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import attrs

from textmargin.components.registry import Registry
from textmargin.components.settings import Columns, ReadSettings, given
from textmargin.contracts.files import NamedReader, RecordReader, SplittingReader
from textmargin.data.access import Access
from textmargin.data.corpus import Corpus, Target
from textmargin.data.document import Document
from textmargin.data.judgements import labels_of
from textmargin.data.labels import check_blank_labels
from textmargin.data.layout import Layout
from textmargin.errors import DataError, listed, note, setting, unknown_name, warn, without_password
from textmargin.inputs.decoding import check_encoding
from textmargin.inputs.source import ReadOptions, Source
from textmargin.io.detection import describe, open_source
from textmargin.io.further_targets import FurtherTargets, like_earlier
from textmargin.io.joining import joined
from textmargin.io.levels import LabelPaths
from textmargin.io.notices import HollowRows, UnreadableFiles, note_spellings, warn_of_stand_ins
from textmargin.io.paths import Data, expand
from textmargin.io.rows import ColumnPicker, are_rows, as_columns, by_own_names, rows_of
from textmargin.io.sheets.categories import CategoryNote
from textmargin.io.sheets.columns import (
    RANDOM_KIND,
    Key,
    is_sheet_among,
    may_be_sheet,
)
from textmargin.io.sheets.merging import (
    FileRead,
    check_same_marks,
    labelled_files,
    warn_of_other_columns,
)
from textmargin.io.signing import Signing
from textmargin.io.votes import Voting
from textmargin.runtime.abilities import supports
from textmargin.runtime.access import access_of
from textmargin.runtime.machine import resolve_jobs

# Only a name: the component comes from a plugin.
ROWS_READER = "jsonl"
_ROWS_TO_FIND_COLUMNS = 1000


def read(
    path: Data,
    *,
    labelled: bool | None = None,
    columns: Columns = None,
    remembered: Layout | None = None,
    registry: Registry | None = None,
    **settings: Unpack[ReadSettings],
) -> Corpus:
    """The documents in a file, folder, archive or glob, or a list of them; "-" reads stdin.

    Whatever is left out is taken from `remembered`, a model's `layout`, or else detected. `format`
    is a reader's spec; a column is a name or a number from 1. `blank_labels` is as for `Corpus`.
    `labelled=True` refuses data without labels, and `False` does not look for them. `columns` are
    further ones to keep in `Corpus.columns`. In place of a path it takes a data frame, or a list
    of dictionaries from column to value.
    """
    reading: Any = checked_reading(settings) | {"remembered": remembered, "registry": registry}
    return Reading(path, labelled=labelled, columns=columns, **reading).corpus()


def stream(
    path: Data,
    *,
    labelled: bool | None = None,
    columns: Columns = None,
    remembered: Layout | None = None,
    registry: Registry | None = None,
    **settings: Unpack[ReadSettings],
) -> Iterator[Document]:
    """Like `read`, a document at a time, in constant memory wherever the format allows."""
    reading: Any = checked_reading(settings) | {"remembered": remembered, "registry": registry}
    return Reading(path, labelled=labelled, columns=columns, **reading).documents()


def checked_reading(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the user's keywords for reading that have a value. Any other is an error."""
    if unknown := settings.keys() - ReadSettings.__optional_keys__:
        raise unknown_name("setting", min(unknown), ReadSettings.__optional_keys__)
    return given(settings, ReadSettings)


@attrs.frozen
class Piece:
    """A reader's piece of a file, with what only a pass over the whole file could settle."""

    place: Any
    label_separator: str | None
    column_paths: dict[str, list[str]]
    target_separators: Mapping[str, str | None]


class Reading:
    """One pass over the data that some paths name, and what was detected in each file."""

    def __init__(
        self,
        path: Data,
        *,
        labelled: bool | None = None,
        columns: Columns = None,
        wanted: Sequence[str] = (),
        optional: Sequence[str] = (),
        remembered: Layout | None = None,
        further_targets: Mapping[str, Layout | None] | None = None,
        registry: Registry | None = None,
        keep_fields: bool = False,
        may_lack_labels: bool = False,
        part: str | None = None,
        piece: Piece | None = None,
        quiet: bool = False,
        keep_unreadable: bool = False,
        may_be_empty: bool = False,
        files_vote: bool = False,
        categories: Sequence[str] = (),
        jobs: int | None = None,
        **settings: Unpack[ReadSettings],
    ) -> None:
        """`part` names a file that is one of many, read apart: it may be empty or unlabelled.

        `wanted` are like `columns`, but a file need not have them; if it lacks an `optional` one,
        nothing is said. `piece` is one of `pieces`. `further_targets` are columns of labels to read
        in the same pass, if the reader can, each with the layout that a model remembers for it.
        With `files_vote`, plain files of largely the same documents are each a voter.
        `categories` are as in `ReadOptions`.
        """
        self._part = part
        self._may_be_empty = may_be_empty
        self._encoding = settings.get("encoding")
        self._piece = piece
        self._column_paths = piece.column_paths if piece else {}
        if piece is not None:
            settings["label_separator"] = piece.label_separator
        self._blank_labels = settings.get("blank_labels")
        check_blank_labels(self._blank_labels)
        self._blanks_were_named = self._blank_labels is not None
        if self._blank_labels is None and remembered is not None:
            self._blank_labels = remembered.blank_labels
        if self._encoding is not None:
            check_encoding(self._encoding)
        self._rows = path if are_rows(path) else None
        self._quiet = quiet or self._rows is not None or piece is not None
        named = [path] if isinstance(path, str | os.PathLike) else path
        keys = "text_column", "label_column", "level_columns"
        how: dict[str, Any] = {**settings, **{key: as_columns(settings.get(key)) for key in keys}}
        if self._rows is None:
            self.paths = expand(path)
        else:
            self.paths = named = ["the table"]
            for key in ("format", "encoding"):
                if settings.get(key):
                    warn(f"{key} has no effect on a table that is in memory")
            how |= {key: by_own_names(how[key], path) for key in keys} | {"format": ROWS_READER}
        self._label_paths = LabelPaths.of(how, remembered, labelled)
        how |= self._label_paths.reader_settings(how)
        self._voting = Voting.of(how, labelled, has_targets=bool(further_targets))
        self._files_vote = files_vote
        if self._voting.columns:
            # Any other column whose values recur is not taken for the labels.
            further_targets = dict.fromkeys(self._voting.columns)
            how["label_column"] = how["label_column"] or self._voting.label_column(remembered)
        optional = [*optional, *self._label_paths.names[1:]]
        self._unmissed = set(optional) - set(wanted)
        wanted = [*wanted, *optional]
        self._columns = list(map(str, as_columns(columns)))
        self._wanted = wanted
        self._keep_fields = keep_fields
        self._keep_unreadable = keep_unreadable
        self._needs_labels = labelled and not may_lack_labels and part is None and not piece
        self._found: set[str] = set()
        self._files: list[FileRead] = []
        self._sheets: set[str] = set()
        self.detected: list[dict[str, Any]] = []
        self.category_notes: list[CategoryNote] = []
        self.layout: Layout | None = None
        """That of the first table with labels, or else of the first table."""
        self.name = listed(["stdin" if x == "-" else without_password(str(x)) for x in named], 3)
        self._registry = registry or Registry.discover()
        format = how.get("format")
        self._reader = None if format is None else self._registry.build("reader", format)
        self._options = ReadOptions(
            text_columns=how["text_column"],
            label_columns=how["label_column"],
            label_separator=how.get("label_separator"),
            labelled=labelled,
            keep_fields=keep_fields
            or bool(
                self._columns or wanted or self._label_paths.names or self._voting.annotator_column
            ),
            remembered=remembered,
            jobs=resolve_jobs(jobs),
            other_columns=(*self._columns, *wanted, *self._voting.all_columns),
            may_lack_labels=may_lack_labels
            or bool(self._voting.columns)
            or bool(labelled and (len(self.paths) > 1 or part)),
            blank_labels=self._blank_labels,
            path_separator=self._label_paths.separator,
            paths=tuple(self.paths),
            categories=tuple(categories),
        )
        separators = None if piece is None else piece.target_separators
        self._further = FurtherTargets(further_targets or {}, settings, self._options, separators)

    @property
    def target_layouts(self) -> Mapping[str, Layout]:
        """Those of the further targets that were read."""
        return self._further.layouts

    @property
    def access(self) -> Access:
        return access_of(self.paths if self._rows is None else ())

    def corpus(self) -> Corpus:
        return self.corpus_of(self.documents())

    def corpus_of(self, documents: Iterable[Document]) -> Corpus:
        """Of some of its `documents`."""
        corpus = Corpus.from_documents(documents, self._blank_labels, self._keep_fields)
        corpus.layout = self.layout
        corpus.name = self.name
        corpus.access = self.access
        if self._label_paths.separator is not None:  # also for a format that is no table
            separator = self._label_paths.separator
            corpus.layout = attrs.evolve(self.layout or Layout(), path_separator=separator)
        corpus.detected = next(iter(self.detected), None)
        corpus.columns = {name: x for name, x in corpus.columns.items() if name in self._found}
        sheets = [each for each in self._files if each.review not in (None, "disputes")]
        corpus.reviewed = bool(sheets)
        corpus.picked = not all(each.is_random for each in sheets)
        corpus.category_notes = self.category_notes
        corpus.further_targets = {
            name: Target(target.judgements, self.target_layouts[name])
            for name, target in corpus.further_targets.items()
            if name in self.target_layouts
        }
        return corpus

    def pieces(self, size: int) -> list[Piece]:
        """Its one file in pieces of about `size` bytes; none if the file must be read whole."""
        (path,) = self.paths
        with contextlib.ExitStack() as opened:
            source, reader = open_source(path, self._encoding, self._reader, self._registry, opened)
            places = reader.split(source, size) if supports(reader, SplittingReader) else ()
        if len(places) < 2 or self._voting.annotator_column is not None:
            return []
        collections.deque(self.documents(), maxlen=0)  # in constant memory
        separator = self.layout.label_separator if self.layout else self._options.label_separator
        separators = {name: own.label_separator for name, own in self.target_layouts.items()}
        return [Piece(place, separator, self._column_paths, separators) for place in places]

    def documents(self) -> Iterator[Document]:
        """Those of every file, with the labels that any sheets among the files give them."""
        if self._options.labelled is False:
            return self._as_written()
        documents = self._as_written() if len(self.paths) == 1 else self._joined()
        is_for_disputes = self._files_vote and self._keep_fields
        return self._voting.gathered(documents, self._text_columns if is_for_disputes else None)

    def _text_columns(self) -> set[str]:
        """A nested text is under the first part of its name."""
        names = {name for each in self.detected for name in each.get("text", ())}
        return names | {name.partition(".")[0] for name in names}

    def _joined(self) -> Iterator[Document]:
        self._sheets = set(filter(may_be_sheet, self.paths))
        documents = self._as_written()
        first = list(itertools.islice(documents, 1))
        documents = itertools.chain(first, documents)
        if self._sheets or self.layout is not None:  # only a table's rows can replace others
            voting = self._voting if self._files_vote else None
            documents = joined(documents, self._files, voting)
        yield from documents
        if not self._sheets and (sheet := next((x for x in self._files if x.review), None)):
            raise DataError(f"{sheet.name} is a sheet of labels", cure="save it as .csv or .xlsx")
        if not self._options.label_columns and self._options.remembered is None:
            check_same_marks(self._files)
        if labelled := labelled_files(self._files):
            self.layout = labelled[0].layout
            warn_of_other_columns(labelled)

    def _as_written(self) -> Iterator[Document]:
        categories: set[str] = set()
        several = len(self.paths) > 1 or self._part is not None
        empty = []
        kinds = set()
        hollow = HollowRows()
        unreadable = UnreadableFiles(self._keep_unreadable, are_several=several)
        for path in self.paths:
            with contextlib.ExitStack() as opened:
                source, reader, documents = self._open(path, opened)
                documents = unreadable.sift(documents, source)
                if (first := next(documents, None)) is None:
                    empty.append(source.name)
                    continue
                kinds.add(first.vector is None)
                if len(kinds) > 1:
                    raise DataError(f"{self.name} holds both vectors and text", cure="use one kind")
                documents = self._label_paths.labelled(itertools.chain([first], documents), source)
                first = next(documents)
                self._announce(source, reader)
                picker = ColumnPicker(self._columns, self._wanted, source.name)
                picker.paths = dict(self._column_paths) if self._piece else picker.paths
                signing = Signing(source, first, self._options, self._blanks_were_named)
                casting = self._voting.for_file(source, first, several)
                key = Key.of_row(first.fields)
                count = 0
                review = source.detected.get("review")
                file = source.name if source.url else path
                for count, document in enumerate(itertools.chain([first], documents), 1):
                    if picker.names:
                        document.columns = picker.pick(document.fields)
                        if count == _ROWS_TO_FIND_COLUMNS:
                            picker.absent()  # refuses early what the end would
                    if several:
                        document.id = f"{self._part or file}:{document.id}"
                    if type(document.labels) is str:
                        document.labels = labels_of(document)
                    if document.labelled is None:
                        document.labelled = signing.blank_is
                        if self._options.labelled is not False:
                            hollow.note(document)
                    signing.sign(document)
                    categories.update(document.labels)
                    if casting is not None:
                        casting.cast(document)
                    if document.history:
                        categories.update(*(each.labels for each in document.history))
                    yield document
                self.category_notes += signing.category_notes
                self.detected[-1].update(source.detected)
                is_category = "label_from_name" in source.detected
                self._further.note(source)
                self._files.append(
                    FileRead(
                        name=source.name,
                        documents=count,
                        layout=source.layout,
                        columns=source.columns,
                        mark_columns=source.mark_columns,
                        review=review,
                        seal=None if key is None else key.seal,
                        is_random=key is not None and key.kind == RANDOM_KIND,
                        has_ids=source.has_ids,
                        has_votes=casting is not None and not self._voting.columns,
                        is_category=is_category,
                        target_layouts={name: x.layout for name, x in source.targets.items()},
                    )
                )
                self._note_columns(picker, source.name)
                self._column_paths = picker.paths
        if self._files:
            self._voting.check_columns(self.target_layouts, self.name)
        has_nothing = len(empty) == len(self.paths) and self._part is None
        unreadable.report(is_all=has_nothing)
        if has_nothing and not (self._piece or self._may_be_empty):
            raise DataError(f"{self.name} is empty: it holds no documents")
        if empty := [name for name in empty if name not in unreadable.sources]:
            warn(f"no documents in {listed(empty)}")
        if self._needs_labels and not categories:
            raise DataError(
                f"no document in {self.name} has a label (read as {self.detected[0]['format']})",
                cure=f"name the labels with {setting('label_column')}, or the format with "
                f"{setting('format')}",
            )
        if categories:
            hollow.report(self.name)
        note_spellings(categories, self.name)

    def _open(
        self, path: str, opened: contextlib.ExitStack
    ) -> tuple[Source, NamedReader | None, Iterator[Document]]:
        reader = self._reader
        options = self._options
        if path in self._sheets:
            options = attrs.evolve(options, keep_fields=True)
        options = like_earlier(options, self.layout, is_sheet=path in self._sheets)
        if self._rows is None:
            source, reader = open_source(path, self._encoding, reader, self._registry, opened)
            if self._reader and len(self.paths) > 1 and is_sheet_among(source, self.paths):
                # The format that the user named is the data's, which a sheet need not share.
                source, reader = open_source(path, None, None, self._registry, opened)
            options = self._further.added_to(options, reader, is_sheet=path in self._sheets)
            if self._piece and supports(able := reader, SplittingReader):
                return source, reader, iter(able.read_piece(source, options, self._piece.place))
            return source, reader, iter(reader.read(source, options) if reader else ())
        source = opened.enter_context(Source(os.devnull))
        source.name = path
        assert supports(reader, RecordReader)
        options = self._further.added_to(self._options, reader, is_sheet=False)
        documents = reader.read_records(rows_of(self._rows), source, options)
        return source, self._reader, iter(documents)

    def _note_columns(self, picker: ColumnPicker, name: str) -> None:
        absent = picker.absent()
        self._found.update(column for column in picker.names if column not in absent)
        if missed := [repr(column) for column in absent if column not in self._unmissed]:
            warn(f"{name} has no column {listed(missed)}, which the model reads")

    def _announce(self, source: Source, reader: NamedReader | None) -> None:
        facts = {"format": self._registry.spec(reader), **source.detected}
        if not self.detected or {**self.detected[-1], "file": ""} != {**facts, "file": ""}:
            if not self._quiet:
                note(f"{source.name}: {describe(facts)}")
            warn_of_stand_ins(source, self._options)
        self.detected.append({"file": source.name, **facts})
        own = source.layout
        first = self.layout
        if first is None or (own and own.label_columns and not first.label_columns):
            self.layout = own
