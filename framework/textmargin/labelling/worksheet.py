"""A user's rows, held so that a tool can write them again with new labels."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Unpack, cast

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.components.settings import ReadSettings
from textmargin.contracts.files import RecordWriter
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.hierarchy import Hierarchy
from textmargin.data.judgement import Judgement
from textmargin.data.judgements import Gatherer
from textmargin.data.label_map import renamed as with_new_names
from textmargin.data.layout import Layout
from textmargin.data.tree import LEVEL_SEPARATOR
from textmargin.errors import ConfigError, DataError, listed, setting
from textmargin.io.categories import Categories
from textmargin.io.levels import LabelPaths
from textmargin.io.paths import Data, as_inputs
from textmargin.io.reading import Reading, checked_reading
from textmargin.io.rows import ColumnPicker
from textmargin.io.sheets.categories import note_cells, notes_of, with_notes
from textmargin.io.sheets.columns import (
    ANNOTATOR,
    CATEGORIES,
    KEY,
    NEVER_UNTOUCHED,
    SUGGESTED,
    Key,
    added_name,
    column_digest,
    columns_digest,
    own_cells,
)
from textmargin.io.sheets.merging import identity, label_names
from textmargin.io.sheets.writing import LABEL, readable_cell, write_rows
from textmargin.io.writing import partial_cell, unused_name, writer_for
from textmargin.labelling.discovery.describing import Describer
from textmargin.labelling.discovery.result import Group
from textmargin.runtime.abilities import supports
from textmargin.runtime.access import access_of
from textmargin.runtime.files import PathLike
from textmargin.training.request import one_request, requests_for

Row = Mapping[str, Any]


class _Added(NamedTuple):
    """What is written beside the labels."""

    suggested: Mapping[int, Sequence[str]]
    renamed: Mapping[str, str]
    drafts: Collection[int]
    notes: Sequence[str]


class Worksheet:
    """The rows of a file that is being labelled. It need have no labels yet.

    The arguments are as for `train`, except that a blank label means "not labelled yet" by default,
    and that `targets` may name only one. With an `annotator`, new labels are written as that
    person's votes, and the rows do not show the votes of others.
    """

    corpus: Corpus
    """A document for each row, with the labels that it came with."""
    categories: dict[str, str]
    """The categories that were named, each with its description, which may be empty."""
    parents: Mapping[str, str]
    """Each one's parent, unless the names are paths; `corpus.layout` then has their separator."""
    order: Sequence[str]
    """The scale of ordered categories, the lowest first."""

    def __init__(
        self,
        data: Data,
        *,
        categories: Categories | None = None,
        targets: Sequence[str] | None = None,
        order: str | Sequence[str] | None = None,
        annotator: str | None = None,
        registry: Registry | None = None,
        **settings: Unpack[ReadSettings],
    ) -> None:
        self._registry = registry = registry or Registry.discover()
        asked = {"categories": categories, "targets": targets, "order": order}
        requests = requests_for(None, checked_reading(settings) | asked, registry)
        request = one_request(requests, "labelling")
        settings = cast(ReadSettings, request.reading)
        paths = LabelPaths.of(settings, None, None)
        separator = paths.separator
        self._table = request.named(separator)
        self.order = next(iter(request.orders), [])
        if len(request.orders) + bool(separator or self._table[1]) > 1:
            raise ConfigError(f"{setting('order')} takes one scale here, and no hierarchy")
        settings["blank_labels"] = blanks = settings.get("blank_labels") or "unlabelled"
        reading = Reading(
            data,
            registry=registry,
            keep_fields=True,
            may_lack_labels=True,
            categories=[*request.descriptions, *request.parents.values(), *self.order],
            **settings,
        )
        corpus = Corpus.from_documents(reading.documents(), blanks, keep_fields=True)
        descriptions, self.parents = with_notes(self._table, reading.category_notes)
        self.categories = dict(descriptions)
        self._former_names = {old: x.name for x in reading.category_notes for old in x.was}
        self._annotator = annotator
        if annotator is not None:
            if not annotator.strip():
                raise ConfigError(f"{setting('annotator')} needs a name")
            corpus = _without_others_votes(corpus, annotator)
        self.corpus = corpus.respelt([*self.categories, *self.parents.values(), *self.order])
        self._layout = reading.layout or Layout()
        self._detected = reading.detected
        if separator:
            levels = self._layout.level_columns or paths.levels
            if paths.reader_settings(settings):  # also where there are no labels yet
                self._layout = attrs.evolve(self._layout, label_separator="none")
            self._layout = attrs.evolve(
                self._layout, level_columns=levels, path_separator=separator
            )
        self.corpus.layout = self._layout if separator else reading.layout
        self.corpus.name = reading.name
        self.corpus.access = access_of([reading.access, *as_inputs(categories)])
        if self.corpus.vectors is not None:
            raise DataError("the documents are vectors, so there is no text for a person to read")
        named = settings.get("label_column")
        self._named = [named] if isinstance(named, str | int) else list(named or ())
        self._columns = {name for row in range(len(corpus)) for name in self._fields(row)}

    @property
    def hierarchy(self) -> Hierarchy:
        """How its categories find their parents."""
        return Hierarchy(self._layout.path_separator, self.parents)

    def judgements(self) -> dict[int, Sequence[Judgement]]:
        """Those that the rows came with. A row that has a blank for some category is still open."""
        labels = self.corpus.resolve()
        labels = labels.settled(labels.schema.single)
        rows = np.flatnonzero(labels.judged & ~labels.partly_judged).tolist()
        found = self.corpus.judgements
        return {row: [Judgement(found.lists[row], annotator=found.annotator(row))] for row in rows}

    def describe(self, groups: Mapping[str, Sequence[int]]) -> list[Group]:
        """The terms and examples of some groups, as `discover` gives them. Each has its rows."""
        return self._describer.describe(groups)

    @functools.cached_property
    def _describer(self) -> Describer:
        return Describer(self.corpus, self._registry)

    def start_afresh(self, column: str) -> None:
        """Take every row as not labelled yet. The labels go in `column`, and the old ones stay."""
        self.corpus.forget_labels(np.ones(len(self.corpus), bool))
        self._layout = attrs.evolve(self._layout, label_columns=())
        self.corpus.layout = self._layout
        self._named = [column]

    def check(self, path: PathLike) -> None:
        """Refuse a name whose ending stands for no format that holds rows."""
        writer_for(path, self._registry, sheet=True)

    def write(
        self,
        path: PathLike,
        labels: Mapping[int, Sequence[str]],
        suggested: Mapping[int, Sequence[str]] | None = None,
        renamed: Mapping[str, str] | None = None,
        drafts: Collection[int] = (),
        hierarchy: Hierarchy | None = None,
    ) -> None:
        """Write every row, so that `train` reads exactly `labels`. The file appears once whole.

        `labels` are by position, from 0. An empty list is "in no category", and a row that is
        left out is not labelled yet, though it keeps any yes and no that it had for only some
        categories, under the names that `renamed` gives those. Labels go in the input's own label
        column, if it had just one, and otherwise in `label`.

        The column `suggested` has the guesses that the person was shown, and `textmargin_key` says
        where the labels are. Other columns keep their names, so beside one of the same name ours
        is `label_2` or `suggested_2`. A path goes in any `level_columns`.

        `drafts` are the rows whose labels nobody has checked, on which no model will be measured.
        Any tree of parents, by default its own `hierarchy`, goes in `textmargin_categories`, as do
        the new names of the categories that were named.
        """
        writer = writer_for(path, self._registry, sheet=True)
        if self._layout.level_columns:
            rows = self._records_by_level(labels, suggested or {}, set(drafts))
            write_rows(path, writer, rows, (), self._detected, {}, self.corpus.access)
            return
        column = self._column()
        as_lists = supports(writer, RecordWriter)
        notes = self._note_cells(hierarchy or self.hierarchy, renamed or {})
        added = _Added(suggested or {}, renamed or {}, set(drafts), notes)
        records = self._records(column, labels, added, as_lists)
        offered = {column: sorted({name for names in labels.values() for name in names})}
        write_rows(path, writer, records, (), self._detected, offered, self.corpus.access)

    def _note_cells(self, hierarchy: Hierarchy, renamed: Mapping[str, str]) -> list[str]:
        earlier = {old: renamed.get(new, new) for old, new in self._former_names.items()}
        descriptions, parents = self._table
        before = {**dict.fromkeys(earlier, ""), **descriptions}, parents
        return note_cells(notes_of(before, hierarchy, {**renamed, **earlier}), len(self.corpus))

    def _column(self) -> str:
        """The user's own name for it, if the labels were in one plain column."""
        own = self._layout.label_columns or self._named
        other = unused_name(LABEL, self._columns - set(own))
        if len(own) != 1 or not isinstance(name := own[0], str):
            return other
        if "." in name and name not in self._fields(0) and self._layout.label_columns:
            return other  # a path into nested records
        return name

    def _fields(self, row: int) -> Row:
        fields = self.corpus.fields[row] if self.corpus.fields else None
        if fields is None:
            return {"id": self.corpus.ids[row], "text": self.corpus.texts[row]}
        return own_cells(fields)

    def _records(
        self,
        column: str,
        labels: Mapping[int, Sequence[str]],
        more: _Added,
        as_lists: bool,
    ) -> Iterator[Row]:
        renamed = more.renamed
        old = [name for name in label_names(self._layout) if name != column]
        guess_column = added_name(SUGGESTED, self._columns)
        key_column = added_name(KEY, self._columns)
        annotator_column = added_name(ANNOTATOR, self._columns)
        added = [guess_column] if self._annotator is None else [guess_column, annotator_column]
        added += [CATEGORIES] if more.notes else []
        others = columns_digest({*self._columns, *added} - set(old), column)
        for row, document in enumerate(self.corpus.documents()):
            record = dict(self._fields(row))
            for name in old:
                record = _without(record, name)
            if self._named:  # the columns to fill in go side by side, at the end
                record.pop(column, None)
            record[column] = self._cell(labels.get(row), as_lists)
            if row not in labels and document.ruled_out is not None:
                now = with_new_names(Judgement(document.labels, True, document.ruled_out), renamed)
                partial = partial_cell(now.labels, now.ruled_out or ())
                record[column] = partial if as_lists else json.dumps(partial, ensure_ascii=False)
            cells = list(record.items())
            guess = guess_column, self._cell(more.suggested.get(row), as_lists)
            cells.insert(list(record).index(column), guess)
            kind = self._kind_of(document, labels.get(row), renamed, row in more.drafts)
            if self._annotator is not None:
                is_theirs = row in labels and kind in ("own", "mod")
                cells.append((annotator_column, self._annotator if is_theirs else None))
            if more.notes:
                cells.append((CATEGORIES, more.notes[row] if row < len(more.notes) else None))
            key = Key(kind, *identity(document), column_digest(column), NEVER_UNTOUCHED, others)
            yield dict(cells) | {key_column: str(key)}

    def _kind_of(
        self,
        document: Document,
        labels: Sequence[str] | None,
        renamed: Mapping[str, str],
        is_draft: bool,
    ) -> str:
        """See `Key.kind`."""
        if self._annotator is None:
            return "raw" if is_draft else "new"
        if is_draft:
            return "odd"
        given = Judgement.outranking(document.judgements())
        if given is None or given.is_blank or given.annotator.kind == "draft":
            return "own"
        is_as_given = labels is None or set(labels) == set(with_new_names(given, renamed).labels)
        return "old" if is_as_given else "mod"

    def _records_by_level(
        self,
        labels: Mapping[int, Sequence[str]],
        suggested: Mapping[int, Sequence[str]],
        drafts: Collection[int],
    ) -> Iterator[Row]:
        picker = ColumnPicker((), levels := list(map(str, self._layout.level_columns)), "")
        guess_column = added_name(SUGGESTED, self._columns)
        annotator_column = added_name(ANNOTATOR, self._columns)
        for row, document in enumerate(self.corpus.documents()):
            picker.pick(fields := self._fields(row))
            columns = [".".join(picker.paths.get(level, [level])) for level in levels]
            names = labels.get(row)
            path = names[0].split(LEVEL_SEPARATOR) if names else []
            if len(names or ()) > 1 or len(path) > len(levels):
                raise DataError(f"the columns {listed(levels)} cannot hold {listed(names or ())}")
            top = self._cell(None if names is None else path[:1], False)
            record = functools.reduce(_without, columns, dict(fields))
            record[guess_column] = self._cell(suggested.get(row), False)
            record |= dict(itertools.zip_longest(columns, [top, *path[1:]]))
            kind = self._kind_of(document, names, {}, row in drafts)
            if self._annotator is not None:
                is_theirs = names is not None and kind in ("own", "mod")
                record[annotator_column] = self._annotator if is_theirs else None
            if self._annotator is not None or drafts:
                key = Key(kind, *identity(document), column_digest(""), NEVER_UNTOUCHED)
                record[added_name(KEY, self._columns)] = str(key)
            yield record

    def _cell(self, names: Sequence[str] | None, as_lists: bool) -> Any:
        if names is None:
            return None
        names = sorted(names)  # ["1", "0"] would pass for a row of marks
        if as_lists:
            return names
        return readable_cell(names, self._layout)


def _without_others_votes(corpus: Corpus, annotator: str) -> Corpus:
    """A label that is no vote stays, since it is the data's and not a colleague's."""
    gatherer = Gatherer()
    for row in range(len(corpus)):
        every = corpus.judgements.of(row)
        own = [x for x in every if not x.is_vote or x.annotator.name == annotator]
        gatherer.add(Judgement.resolve(own), own)
    return corpus.with_judgements(gatherer.judgements())


def _without(value: Any, path: str) -> Any:
    """A copy less what a dotted path leads to, and less any object that this leaves empty."""
    if isinstance(value, list):
        return [rest for item in value if (rest := _without(item, path)) != {}]
    if not isinstance(value, dict):
        return value
    if path in value:
        return {key: x for key, x in value.items() if key != path}
    outer, _, inner = path.partition(".")
    if outer not in value:
        return value
    rest = _without(value[outer], inner)
    return value | {outer: rest} if rest else _without(value, outer)
