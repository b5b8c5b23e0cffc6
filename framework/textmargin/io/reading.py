"""Reading documents: choosing a reader for each file, and checking what it yields."""

from __future__ import annotations

import contextlib
import glob
import logging
import os
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus, Document
from textmargin.errors import DataError, TextmarginWarning
from textmargin.inputs.decoding import check_encoding
from textmargin.inputs.source import ReadOptions, Source
from textmargin.io.detection import open_source
from textmargin.runtime.files import PathLike

if TYPE_CHECKING:
    from textmargin.protocols import Reader

Columns: TypeAlias = str | int | Sequence[str | int] | None

_FEW_STRAYS = 1000


def read(
    path: PathLike,
    *,
    format: Any = None,
    encoding: str | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    labelled: bool | None = None,
    registry: Registry | None = None,
) -> Corpus:
    """The documents in a file, folder, archive or glob; "-" reads stdin.

    Whatever is left out is detected. `format` is a reader's spec; a column is a name or a number
    from 1. `labelled=True` refuses data without labels, and `False` does not look for them.
    """
    return Reading(
        path,
        format=format,
        encoding=encoding,
        text_column=text_column,
        label_column=label_column,
        label_separator=label_separator,
        labelled=labelled,
        registry=registry,
    ).corpus()


def stream(
    path: PathLike,
    *,
    format: Any = None,
    encoding: str | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    labelled: bool | None = None,
    registry: Registry | None = None,
) -> Iterator[Document]:
    """Like `read`, a document at a time, in constant memory wherever the format allows."""
    return Reading(
        path,
        format=format,
        encoding=encoding,
        text_column=text_column,
        label_column=label_column,
        label_separator=label_separator,
        labelled=labelled,
        registry=registry,
    ).documents()


def expand(path: PathLike) -> list[str]:
    """The sorted matches of a glob. Any other path, and "-", gives itself."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"the data must be named by a path, not by a {type(path).__name__}")
    name = os.fspath(path)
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
    """One pass over the data that a path names, and what was detected in each file."""

    def __init__(
        self,
        path: PathLike,
        *,
        format: Any = None,
        encoding: str | None = None,
        text_column: Columns = None,
        label_column: Columns = None,
        label_separator: str | None = None,
        labelled: bool | None = None,
        registry: Registry | None = None,
        keep_fields: bool = False,
        part: str | None = None,
    ) -> None:
        """`part` names a file that is one of many, read apart: it may be empty or unlabelled."""
        self._part = part
        if encoding is not None:
            check_encoding(encoding)
        self.paths = expand(path)
        self.detected: list[dict[str, Any]] = []
        self._name = "stdin" if path == "-" else os.fspath(path)
        self._encoding = encoding
        self._registry = registry or Registry.discover()
        self._reader = None if format is None else self._registry.build("reader", format)
        self._options = ReadOptions(
            text_columns=_as_columns(text_column),
            label_columns=_as_columns(label_column),
            label_separator=label_separator,
            labelled=labelled,
            keep_fields=keep_fields,
        )

    def corpus(self) -> Corpus:
        corpus = Corpus([])
        vectors = []
        # The lists are filled directly: checking each value again would double the time.
        for document in self.documents():
            corpus.texts.append(document.text)
            corpus.labels.append(list(document.labels))
            corpus.ids.append(document.id)
            if document.vector is not None:
                vectors.append(document)
        if not vectors:
            return corpus
        if len(vectors) != len(corpus):
            raise DataError(f"{self._name} holds both vectors and text; use one kind")
        return Corpus.from_documents(vectors)

    def documents(self) -> Iterator[Document]:
        categories: set[str] = set()
        several = len(self.paths) > 1 or self._part is not None
        empty = []
        count, is_single = 0, True
        unlabelled: list[str] = []
        for path in self.paths:
            with contextlib.ExitStack() as opened:
                source, reader = open_source(
                    path, self._encoding, self._reader, self._registry, opened
                )
                documents = iter(reader.read(source, self._options) if reader else ())
                document = next(documents, None)
                if document is None:
                    empty.append(source.name)
                    continue
                self._announce(source, reader)
                while document is not None:
                    if several:
                        document.id = f"{self._part or path}:{document.id}"
                    count += 1
                    categories.update(document.labels)
                    is_single = is_single and len(document.labels) < 2
                    if not document.labels and len(unlabelled) <= _FEW_STRAYS:
                        unlabelled.append(document.id)
                    yield document
                    document = next(documents, None)
                self.detected[-1].update(source.detected)
        if len(empty) == len(self.paths) and self._part is None:
            raise DataError(f"{self._name} is empty: it holds no documents")
        if empty:
            _warn(f"no documents in {', '.join(empty[:5])}")
        if self._options.labelled and not categories and self._part is None:
            raise DataError(
                f"no document in {self._name} has a label (read as {self.detected[0]['format']}); "
                "name the labels with --label-column, or the format with --format"
            )
        is_rare = len(unlabelled) <= min(_FEW_STRAYS, count // 5)
        if self._options.labelled and unlabelled and is_single and is_rare:
            # Such as a row of totals, which would turn the task into a multi-label one.
            _warn(
                f"{self._name}: {len(unlabelled)} of {count:,} documents have no label, and "
                f"count as being in no category: id {', '.join(unlabelled[:5])}"
            )
        _warn_of_case(categories, self._name)

    def _announce(self, source: Source, reader: Reader | None) -> None:
        facts = {"format": self._registry.spec(reader), **source.detected}
        if not self.detected or {**self.detected[-1], "file": ""} != {**facts, "file": ""}:
            logging.getLogger("textmargin").info("%s: %s", source.name, describe(facts))
        self.detected.append({"file": source.name, **facts})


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
        _warn(f"{name}: labels that differ only by case or typing are kept apart: {examples}")


def _warn(message: str) -> None:
    warnings.warn(message, TextmarginWarning, stacklevel=3)
