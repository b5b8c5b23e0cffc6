"""Embeddings kept on disk, since computing them is most of a hybrid model's time."""

import contextlib
import hashlib
import json
import os
import sqlite3
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
import platformdirs

from textmargin import ConfigError, TextmarginWarning

_SIZE_VARIABLE = "TEXTMARGIN_CACHE_MB"
_DEFAULT_MEGABYTES = "2000"
_KEYS_PER_QUERY = 500
_LOCK_SECONDS = 60
# Large pages waste less room on rows of a few kilobytes; auto_vacuum lets the file shrink.
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB);
"""


class EmbeddingStore:
    """One network's part of the cache. Keys are hashes, so no text is stored.

    `identity` must hold everything but the text that an embedding depends on.
    """

    def __init__(self, identity: Sequence[object]) -> None:
        folder = os.environ.get("TEXTMARGIN_CACHE")
        folder = folder or platformdirs.user_cache_dir("textmargin")
        self._path = Path(folder).expanduser().absolute() / "embeddings" / "vectors.sqlite"
        self._salt = hashlib.sha256(json.dumps(identity).encode()).digest()

    def get(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The embeddings that are kept. It writes nothing, and an unreadable cache has none."""
        with contextlib.suppress(OSError):
            self._make_private()
        text_of = {self._key(text): text for text in texts}
        found = {}
        keys = list(text_of)
        with contextlib.suppress(sqlite3.Error), self._connect("ro") as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = (
                    f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                )
                for key, vector in database.execute(query, some):
                    found[text_of[key]] = np.frombuffer(vector, "<f4")
        return found

    def put(self, vectors: Mapping[str, np.ndarray]) -> bool:
        """Keep these, and drop the oldest beyond the size limit. False if the disk refuses."""
        limit = _size_limit()
        rows = [(self._key(text), each.astype("<f4").tobytes()) for text, each in vectors.items()]
        try:
            for folder in (self._path.parent.parent, self._path.parent):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                self._write(rows, limit)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                self._path.unlink(missing_ok=True)
                self._write(rows, limit)
        except (OSError, sqlite3.Error) as error:
            warnings.warn(
                f"cannot keep embeddings in {self._path} ({error}), so later runs will compute "
                "them again; set TEXTMARGIN_CACHE to another folder",
                TextmarginWarning,
                stacklevel=2,
            )
            return False
        return True

    def _write(self, rows: list[tuple[bytes, bytes]], limit: int) -> None:
        with self._connect("rwc") as database, database:
            self._make_private()
            database.executescript(_SCHEMA)
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            oldest = "SELECT rowid FROM vectors ORDER BY rowid LIMIT 64"
            while _bytes_used(database) > limit:
                if not database.execute(f"DELETE FROM vectors WHERE rowid IN ({oldest})").rowcount:
                    break

    def _make_private(self) -> None:
        """An embedding gives much of its text away. SQLite gives a journal its database's mode."""
        self._path.parent.chmod(0o700)
        self._path.chmod(0o600)

    def _connect(self, mode: str) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        # Not `as_uri`, which names a network drive's server as a host, and SQLite refuses one.
        address = f"file:{quote(bytes(self._path), safe='')}?mode={mode}"
        return contextlib.closing(sqlite3.connect(address, timeout=_LOCK_SECONDS, uri=True))

    def _key(self, text: str) -> bytes:
        return hashlib.blake2b(text.encode(), digest_size=16, key=self._salt).digest()


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * page_size


def _size_limit() -> int:
    megabytes = os.environ.get(_SIZE_VARIABLE) or _DEFAULT_MEGABYTES
    if not megabytes.isdecimal():
        raise ConfigError(
            f"{_SIZE_VARIABLE} must be a whole number of megabytes, not {megabytes!r}"
        )
    return int(megabytes) * 1_000_000
