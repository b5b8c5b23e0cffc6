"""Embeddings kept on disk, since computing them is most of a hybrid model's time."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from textmargin import require

_KEYS_PER_QUERY = 500


class EmbeddingStore:
    """By a hash of the text, never the text itself. Where the disk refuses, nothing is kept."""

    def __init__(self, name: str) -> None:
        folder = os.environ.get("TEXTMARGIN_CACHE")
        folder = folder or require("platformdirs", "hybrid").user_cache_dir("textmargin")
        self._path = Path(folder) / "embeddings" / f"{name}.sqlite"

    def get(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        text_of, found = {_key(text): text for text in texts}, {}
        keys = list(text_of)
        with contextlib.suppress(OSError, sqlite3.Error), self._database() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                for key, vector in database.execute(query, some):
                    found[text_of[key]] = np.frombuffer(vector, "<f4")
        return found

    def put(self, vectors: Mapping[str, np.ndarray]) -> None:
        rows = [(_key(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items()]
        with contextlib.suppress(OSError, sqlite3.Error), self._database() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(self._path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
            yield database


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
