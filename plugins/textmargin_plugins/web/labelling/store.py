"""The SQLite file that has every change. Later releases must open it.

The labels are those of the input, with each row of `changes` that is not `undone` applied in the
order of `id`. `names` is a JSON list: the labels, or a category, or its old and new names, which
merge if both exist; or for "move", a category and any new parent. `document` is the first 32 hex
digits of the text's SHA-256, a hyphen, and which copy of that text it is, from 1. `suggested` is a
JSON list of the guesses that were shown. Changes that were made at once have the first one's id as
their `step`, and are undone together.

Format 1 had no steps, moves or drafts. It had each text in `text`, and opening it erases those.

`facts` has a JSON value for each name. `input` is a digest of the documents, and `written` the last
change in the output. `output` and `model` list the digests by which `label` knows its own files.
"""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import attrs

from textmargin import TextmarginError

VERSION = 2
_APPLICATION_ID = int.from_bytes(b"tmLB")
_PRIVATE = 0o600  # whoever guesses a text can see its labels
_TABLES = f"""
BEGIN;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    tab TEXT NOT NULL,
    action TEXT NOT NULL,
    names TEXT NOT NULL,
    document TEXT,
    text TEXT,
    source TEXT,
    suggested TEXT,
    undone INTEGER NOT NULL DEFAULT 0,
    step INTEGER
);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""

_FROM_VERSION_1 = """
BEGIN;
ALTER TABLE changes ADD COLUMN step INTEGER;
PRAGMA user_version = 2;
COMMIT;
"""

Action = Literal["label", "skip", "clear", "add", "rename", "remove", "move"]
Source = Literal["model", "random", "search", "review", "file", "draft"]
"""How a document came before the person. With "draft" it was one of many, and not read."""


@attrs.frozen
class Change:
    """One thing that a person did."""

    tab: str
    action: Action
    names: tuple[str, ...] = ()
    document: str | None = None
    source: Source | None = None
    suggested: tuple[str, ...] | None = None
    id: int = 0
    step: int = 0


class Store:
    """Only one process has it open. Each method returns once its work is on the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            path.touch(_PRIVATE)  # SQLite gives its journal the same mode
        with self._explaining():
            self._db = sqlite3.connect(path, 0, isolation_level=None, check_same_thread=False)
        try:
            with self._explaining():
                self._prepare()
        except TextmarginError:
            self.close()
            raise
        # An earlier release left them readable. A file system may have no modes to set.
        for ending in ("", "-journal", "-wal", "-shm"):
            with contextlib.suppress(OSError):
                Path(f"{path}{ending}").chmod(_PRIVATE)

    def _prepare(self) -> None:
        # The lock is kept until closing, and the system frees it if the process is killed.
        self._db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE; COMMIT"
        )
        kind, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            self._db.executescript(_TABLES)
        elif kind != _APPLICATION_ID:
            raise TextmarginError(f"{self.path} is another program's database; choose another -o")
        elif version > VERSION:
            raise TextmarginError(
                f"{self.path} has format {version}, but this textmargin reads only up to "
                f"{VERSION}; upgrade textmargin"
            )
        elif self._db.execute("SELECT 1 FROM changes WHERE text NOTNULL LIMIT 1").fetchall():
            # Without VACUUM the texts would stay in the file's free pages. The journal has them
            # too, and an exclusive lock would keep it at its full length.
            self._db.executescript(
                "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0;"
                "UPDATE changes SET text = NULL; VACUUM"
            )
        if tables and version == 1:
            self._db.executescript(_FROM_VERSION_1)

    def changes(self, undone: bool = False) -> list[Change]:
        """Those that count, or those that have been undone, the oldest first."""
        rows = self._run(
            "SELECT tab, action, names, document, source, suggested, id, coalesce(step, id) "
            "FROM changes WHERE undone = ? ORDER BY id",
            undone,
        )
        return [
            Change(tab, action, _names(names), document, source, shown and _names(shown), *numbers)
            for tab, action, names, document, source, shown, *numbers in rows
        ]

    def add(self, *changes: Change) -> list[Change]:
        """The changes with their ids. They are one step, which reaches the disk whole or not."""
        ((first,),) = self._run("SELECT coalesce(max(id), 0) + 1 FROM changes")
        added = [attrs.evolve(x, id=number, step=first) for number, x in enumerate(changes, first)]
        rows = (
            (
                change.id,
                change.step,
                change.tab,
                change.action,
                json.dumps(change.names),
                change.document,
                change.source,
                None if change.suggested is None else json.dumps(change.suggested),
            )
            for change in added
        )
        self._run("BEGIN")
        with self._explaining(), self._db:
            self._db.executemany(
                "INSERT INTO changes (id, step, tab, action, names, document, source, suggested) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                rows,
            )
        return added

    def undo(self, step: int) -> None:
        self._run("UPDATE changes SET undone = 1 WHERE id >= ?1 AND coalesce(step, id) = ?1", step)

    def fact(self, name: str, default: Any = None) -> Any:
        rows = self._run("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set_fact(self, name: str, value: Any) -> None:
        self._run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def close(self) -> None:
        self._db.close()

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._explaining():
            return self._db.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise TextmarginError(
                    f"{self.path} is in use, probably by another textmargin label; "
                    "open that one's link in a new tab, or stop it"
                ) from None
            raise TextmarginError(f"cannot use {self.path}: {error}") from None


def _names(cell: str) -> tuple[str, ...]:
    return tuple(json.loads(cell))
