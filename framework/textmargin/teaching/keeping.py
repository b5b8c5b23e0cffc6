"""A file that gains a row for each answer of a teacher, ready for `update`."""

from __future__ import annotations

import io
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from textmargin.contracts.files import RecordWriter, Table
from textmargin.data.document import Document
from textmargin.errors import ConfigError, DataError, setting
from textmargin.io.reading import Reading
from textmargin.io.sheets.columns import KEY, LABELLED_BY, NEVER_UNTOUCHED, Key, column_digest
from textmargin.io.sheets.merging import identity
from textmargin.io.sheets.taught import KINDS
from textmargin.io.sheets.writing import LABEL, readable_cell
from textmargin.io.writing import writer_for
from textmargin.model.model import Model
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike, check_output
from textmargin.teaching.result import TEACHER

_SUFFIXES = (".csv", ".tsv", ".jsonl")
# Such texts may all be one customer's, so they count as one group.
_UNKNOWN_GROUP = "unknown"


class Keeper:
    """Each row is added in one write, so several processes may share the file."""

    def __init__(self, path: PathLike, model: Model) -> None:
        if not os.fspath(path).lower().endswith(_SUFFIXES):
            raise ConfigError(
                f"{setting('keep_answers')} adds rows to its file, so {path} must end in "
                + ", ".join(_SUFFIXES)
            )
        check_output(path, [model.name] if model.name else [])
        self._path = path
        self._writer: Any = writer_for(path, model.registry, sheet=True)
        self._layout = model.layout
        self._text_column, self._label_column = _columns(model)
        self._further = [x for x in model.columns if x != self._text_column]
        self._group_column = model.config.group_column
        if self._group_column not in (None, *self._further):
            self._further.append(str(self._group_column))
        self._header = [self._text_column, *self._further, self._label_column, LABELLED_BY, KEY]
        self._start = self._encoded([])
        self._lock = threading.Lock()
        self._known: set[str] = set()
        if os.path.isfile(path) and os.path.getsize(path):
            self._read(model)
        else:
            self._append(b"")

    def add(self, document: Document, labels: Sequence[str]) -> None:
        text, own_id = identity(document)
        key = Key(KINDS[TEACHER], text, own_id, column_digest(self._label_column), NEVER_UNTOUCHED)
        columns = dict(document.columns or {})
        if self._group_column is not None and columns.get(self._group_column) is None:
            columns[self._group_column] = _UNKNOWN_GROUP
        cells = [columns.get(name) for name in self._further]
        row = [document.text, *cells, readable_cell(labels, self._layout), TEACHER, str(key)]
        with self._lock:
            if text not in self._known:
                self._known.add(text)
                self._append(self._encoded([row]).removeprefix(self._start))

    def _encoded(self, rows: Sequence[Sequence[Any]]) -> bytes:
        content = io.BytesIO()
        if supports(self._writer, RecordWriter):
            records = (dict(zip(self._header, row, strict=True)) for row in rows)
            self._writer.write_records(records, content)
        else:
            with warnings.catch_warnings(action="ignore"):
                self._writer.write_table(Table(self._header, rows), content)
        return content.getvalue()

    def _append(self, content: bytes) -> None:
        """It is opened each time, so that a nightly job may move the file away."""
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with open(os.open(self._path, flags, 0o600), "ab", buffering=0) as file:
            is_new = not os.fstat(file.fileno()).st_size
            file.write(self._start * is_new + content)

    def _read(self, model: Model) -> None:
        """Refuse a file that is anything else, and note the texts that it has."""
        how: dict[str, Any] = {"labelled": False, "keep_fields": True, "text_column": KEY}
        reading = Reading(self._path, registry=model.registry, quiet=True, may_be_empty=True, **how)
        with open(self._path, "rb") as file:
            is_ours = file.read(len(self._start)) == self._start
            file.seek(-1, os.SEEK_END)
            is_ours &= file.read() == b"\n"
        try:
            with warnings.catch_warnings(action="ignore"):
                rows: list[Mapping[str, Any]] = [x.fields or {} for x in reading.documents()]
        except DataError:
            rows = [{}]
        keys = list(map(Key.of_row, rows))
        if not is_ours or any(key is None or key.kind != KINDS[TEACHER] for key in keys):
            raise ConfigError(
                f"{self._path} is not a file of this model's kept answers, so it is left alone",
                cure=f"give {setting('keep_answers')} a new file",
            )
        self._known = {key.text for key in keys if key is not None}


def _columns(model: Model) -> tuple[str, str]:
    """The model's own names for the text and the labels, where it has one of each."""
    layout = model.layout
    texts = [x for x in layout.text_columns if isinstance(x, str)] if layout else []
    labels = [x for x in layout.label_columns if isinstance(x, str)] if layout else []
    text = texts[0] if len(texts) == 1 else "text"
    return text, model.target or (labels[0] if len(labels) == 1 else LABEL)
