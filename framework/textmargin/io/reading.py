"""Reading documents from any number of files, and checking what their readers yield."""

from __future__ import annotations

import contextlib
import glob
import itertools
import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, TypeGuard, Unpack

from textmargin.components.registry import Registry
from textmargin.contracts.files import NamedReader
from textmargin.data.corpus import Corpus, Document, labels_of
from textmargin.data.labels import BlankLabels, Status, check_blank_labels
from textmargin.data.layout import Layout
from textmargin.errors import DataError, listed, warn
from textmargin.inputs.decoding import check_encoding
from textmargin.inputs.source import ReadOptions, Source
from textmargin.io.detection import open_source
from textmargin.runtime.files import PathLike

Columns: TypeAlias = str | int | Sequence[str | int] | None
Paths: TypeAlias = PathLike | Sequence[PathLike]

_log = logging.getLogger("textmargin")


class ReadSettings(TypedDict, total=False):
    """The keywords of `read` that other functions pass on."""

    format: Any
    encoding: str | None
    text_column: Columns
    label_column: Columns
    label_separator: str | None
    blank_labels: BlankLabels | None


def read(
    path: Paths,
    *,
    format: Any = None,
    encoding: str | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    blank_labels: BlankLabels | None = None,
    labelled: bool | None = None,
    remembered: Layout | None = None,
    registry: Registry | None = None,
) -> Corpus:
    """The documents in a file, folder, archive or glob, or a list of them; "-" reads stdin.

    Whatever is left out is taken from `remembered`, a model's `layout`, or else detected. `format`
    is a reader's spec; a column is a name or a number from 1. `blank_labels` is as for `Corpus`.
    `labelled=True` refuses data without labels, and `False` does not look for them.
    """
    return Reading(**locals()).corpus()


def stream(
    path: Paths,
    *,
    format: Any = None,
    encoding: str | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    blank_labels: BlankLabels | None = None,
    labelled: bool | None = None,
    remembered: Layout | None = None,
    registry: Registry | None = None,
) -> Iterator[Document]:
    """Like `read`, a document at a time, in constant memory wherever the format allows."""
    return Reading(**locals()).documents()


def split_settings(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords of `read` that were given, and all the others."""
    keys = ReadSettings.__optional_keys__
    reading = {key: x for key, x in settings.items() if key in keys and x is not None}
    return reading, {key: x for key, x in settings.items() if key not in keys}


def warn_of_reading(reading: Mapping[str, Any]) -> None:
    if reading:
        warn(f"{listed(list(reading))} has no effect on a Corpus, which has been read already")


def are_paths(data: object) -> TypeGuard[Paths]:
    items = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def expand(paths: Paths) -> list[str]:
    """Each path, with the sorted matches of a glob in its place."""
    if not are_paths(paths):
        raise DataError(f"the data must be named by a path, not by a {type(paths).__name__}")
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    try:
        names = [name for path in given for name in _matches(os.fspath(path))]
    except DataError as error:
        if given is not paths or any(map(os.path.exists, given)) or Path(given[0]).suffix[1:]:
            raise
        raise DataError(
            f"{error}. In Python, texts go in textmargin.Corpus(texts, labels)"
        ) from None
    seen: set[str] = set()
    for name in names if len(given) > 1 else ():
        if os.path.realpath(name) in seen:
            raise DataError(f"{name} is named twice, so its documents would count twice")
        seen.add(os.path.realpath(name))
    return names


def _matches(name: str) -> list[str]:
    if name == "-" or os.path.exists(name) or any(map(os.path.isfile, Path(name).parents)):
        return [name]
    if not re.search(r"[*?[]", name):
        raise DataError(f"{name} does not exist")
    matches = sorted(glob.glob(name, recursive=True))
    # A folder beside files, as ** gives, would have its files read twice.
    matches = [match for match in matches if not os.path.isdir(match)] or matches
    if not matches:
        raise DataError(f"no file matches {name}")
    return matches


class Reading:
    """One pass over the data that some paths name, and what was detected in each file."""

    def __init__(
        self,
        path: Paths,
        *,
        labelled: bool | None = None,
        remembered: Layout | None = None,
        registry: Registry | None = None,
        keep_fields: bool = False,
        part: str | None = None,
        **settings: Unpack[ReadSettings],
    ) -> None:
        """`part` names a file that is one of many, read apart: it may be empty or unlabelled."""
        self._part, self._encoding = part, settings.get("encoding")
        self._blank_labels = settings.get("blank_labels")
        check_blank_labels(self._blank_labels)
        if self._encoding is not None:
            check_encoding(self._encoding)
        self.paths = expand(path)
        self.detected: list[dict[str, Any]] = []
        self.layout: Layout | None = None
        """That of the first table."""
        given = [path] if isinstance(path, str | os.PathLike) else path
        self._name = listed(["stdin" if each == "-" else os.fspath(each) for each in given], 3)
        self._registry = registry or Registry.discover()
        format = settings.get("format")
        self._reader = None if format is None else self._registry.build("reader", format)
        self._options = ReadOptions(
            text_columns=_as_columns(settings.get("text_column")),
            label_columns=_as_columns(settings.get("label_column")),
            label_separator=settings.get("label_separator"),
            labelled=labelled,
            keep_fields=keep_fields,
            remembered=remembered,
        )

    def corpus(self) -> Corpus:
        corpus = Corpus.from_documents(self.documents(), self._blank_labels)
        corpus.layout = self.layout
        if self._options.labelled:
            _warn_of_strays(corpus, self._name, self._blank_labels)
        return corpus

    def documents(self) -> Iterator[Document]:
        categories: set[str] = set()
        several = len(self.paths) > 1 or self._part is not None
        blank_is = None if self._blank_labels is None else self._blank_labels == "none"
        empty, kinds, hollow = [], set(), _HollowRows()
        for path in self.paths:
            with contextlib.ExitStack() as opened:
                source, reader = open_source(
                    path, self._encoding, self._reader, self._registry, opened
                )
                documents = iter(reader.read(source, self._options) if reader else ())
                if (first := next(documents, None)) is None:
                    empty.append(source.name)
                    continue
                kinds.add(first.vector is None)
                if len(kinds) > 1:
                    raise DataError(f"{self._name} holds both vectors and text; use one kind")
                self._announce(source, reader)
                for document in itertools.chain([first], documents):
                    if several:
                        document.id = f"{self._part or path}:{document.id}"
                    if type(document.labels) is str:
                        document.labels = labels_of(document)
                    if document.labelled is None:
                        document.labelled = blank_is
                        if self._options.labelled is not False:
                            hollow.note(document)
                    categories.update(document.labels)
                    yield document
                self.detected[-1].update(source.detected)
        if len(empty) == len(self.paths) and self._part is None:
            raise DataError(f"{self._name} is empty: it holds no documents")
        if empty:
            warn(f"no documents in {listed(empty)}")
        if self._options.labelled and not categories and self._part is None:
            raise DataError(
                f"no document in {self._name} has a label (read as {self.detected[0]['format']}); "
                "name the labels with --label-column, or the format with --format"
            )
        if categories:
            hollow.report(self._name)
        _warn_of_case(set(map(str, categories)), self._name)

    def _announce(self, source: Source, reader: NamedReader | None) -> None:
        facts = {"format": self._registry.spec(reader), **source.detected}
        if not self.detected or {**self.detected[-1], "file": ""} != {**facts, "file": ""}:
            _log.info("%s: %s", source.name, describe(facts))
            self._compare_with_remembered(source)
        self.detected.append({"file": source.name, **facts})
        self.layout = self.layout or source.layout

    def _compare_with_remembered(self, source: Source) -> None:
        options, trained, used = self._options, self._options.remembered, source.layout
        if trained is None or used is None:
            return
        roles = [("text", options.text_columns, trained.text_columns, used.text_columns)]
        if options.labelled is not False and used.label_columns:
            roles.append(
                ("label", options.label_columns, trained.label_columns, used.label_columns)
            )
        for role, named, before, now in roles:
            if before and not named and _plain(before) != _plain(now):
                warn(
                    f"{source.name} lacks the model's {role} column {_shown(before)}, so "
                    f"{_shown(now)} is read in its place; name another with --{role}-column"
                )


class _HollowRows:
    """Rows with neither text nor label, such as a table's units or total. Nobody judged them."""

    def __init__(self) -> None:
        self._count, self._first = 0, ""

    def note(self, document: Document) -> None:
        if document.labels or document.vector is not None or (document.text or "").strip():
            return
        document.labelled = bool(document.labelled)
        self._count, self._first = self._count + 1, self._first or document.id

    def report(self, name: str) -> None:
        if self._count:
            rows = "1 row has" if self._count == 1 else f"{self._count:,} rows have"
            warn(
                f"{name}: {rows} neither text nor a label (the first has the id {self._first}); "
                "delete any that is not a document, such as a total"
            )


def _plain(columns: Sequence[str | int]) -> list[str]:
    return [str(column).strip().casefold() for column in columns]


def _shown(columns: Sequence[str | int]) -> str:
    return " + ".join(map(repr, columns[:6])) + (" + ..." if columns[6:] else "")


def _warn_of_strays(corpus: Corpus, name: str, blank_labels: BlankLabels | None) -> None:
    """A few blanks among documents that all have one label make the task a multi-label one."""
    if blank_labels or any(len(labels) > 1 for labels in corpus.labels):
        return
    blanks = (corpus.labelled & (corpus.status == Status.BLANK)).nonzero()[0]
    strays = [corpus.ids[row] for row in blanks if not corpus.labels[row]]
    if 0 < len(strays) <= len(corpus) // 5:
        warn(
            f"{name}: {len(strays):,} of {len(corpus):,} documents have no label, and count as "
            f"being in no category: id {listed(strays)}. If they are not labelled yet, pass "
            "--blank-labels unlabelled"
        )


def describe(facts: dict[str, Any]) -> str:
    """What was detected, in a line."""

    def phrase(key: str, value: Any) -> str:
        if key in ("format", "encoding"):
            return str(value)
        if isinstance(value, bool):
            return ("" if value else "no ") + key.replace("_", " ")
        shown = " + ".join(map(repr, value[:6])) if isinstance(value, list) else repr(value)
        more = f" + {len(value) - 6} more" if isinstance(value, list) and value[6:] else ""
        return f"{key.replace('_', ' ')} {shown or 'none'}{more}"

    return ", ".join(phrase(key, value) for key, value in facts.items() if key != "file")


def _as_columns(columns: Columns) -> tuple[str | int, ...]:
    if columns is None:
        return ()
    return (columns,) if isinstance(columns, str | int) else tuple(columns)


def _warn_of_case(categories: set[str], name: str) -> None:
    spellings: dict[str, list[str]] = {}
    for category in sorted(categories):
        plain = " ".join(unicodedata.normalize("NFKC", category).casefold().rstrip(".").split())
        spellings.setdefault(plain, []).append(category)
    alike = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    if alike:
        examples = "; ".join(alike[:5])
        warn(f"{name}: labels that differ only by case or typing are kept apart: {examples}")
