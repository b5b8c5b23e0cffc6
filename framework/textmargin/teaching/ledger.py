"""The replies that have been paid for, and the calls that a run has made.

It is an SQLite file that only its owner can read. A reply is known by a hash of the teacher, the
task and the text, so no text is stored. Several threads and processes may use it at once.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from textmargin.contracts.teaching import Reply
from textmargin.errors import TextmarginError

_LOCK_SECONDS = 60
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS runs (run TEXT PRIMARY KEY, calls INTEGER NOT NULL);
"""


class Ledger:
    def __init__(self, identity: str | None, run: str) -> None:
        """With no identity, it lasts only as long as this object. Processes may share a `run`."""
        self._salt = hashlib.sha256(_encoded(identity or "")).digest()
        self._run = run
        self._lock = threading.Lock()
        self._path = None if identity is None else _path()
        with self._errors():
            if self._path is not None:
                for folder in (self._path.parent.parent, self._path.parent):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                self._path.touch(0o600)
            self._link = sqlite3.connect(
                self._path or ":memory:", _LOCK_SECONDS, check_same_thread=False
            )
            self._link.executescript(_SCHEMA)
            with self._link:  # which also shows, before anything is paid, that it can be written
                self._link.execute("INSERT OR IGNORE INTO runs VALUES (?, 0)", [run])

    def saved(self, text: str) -> Reply | None:
        with self._lock, self._errors():
            query = "SELECT reply FROM replies WHERE key = ?"
            rows = self._link.execute(query, [self._key(text)]).fetchall()
        return Reply(*json.loads(rows[0][0])) if rows else None

    def save(self, text: str, reply: Reply) -> None:
        row = self._key(text), json.dumps([reply.labels, reply.reason])
        with self._lock, self._errors(), self._link:
            self._link.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row)

    def take_calls(self, count: int, limit: int) -> bool:
        """Count so many calls, unless the run would then have made more than the limit."""
        statement = "UPDATE runs SET calls = calls + ? WHERE run = ? AND calls + ? <= ?"
        with self._lock, self._errors(), self._link:
            return self._link.execute(statement, [count, self._run, count, limit]).rowcount == 1

    def close(self) -> None:
        with self._lock:
            self._link.close()

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(self._salt + _encoded(text)).digest()

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise TextmarginError(
                f"cannot keep the teacher's answers in {self._path} ({error})",
                cure="set TEXTMARGIN_CACHE to a folder that can be written",
            ) from None


def _path() -> Path:
    folder = os.environ.get("TEXTMARGIN_CACHE") or platformdirs.user_cache_dir("textmargin")
    return Path(folder).expanduser().absolute() / "teacher" / "answers.sqlite"


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
