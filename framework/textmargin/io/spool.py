"""Holding a stream on disk, to go through it again."""

from __future__ import annotations

import itertools
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import Generic, Self, TypeVar

T = TypeVar("T")

_AT_ONCE = 100


class Spool(Generic[T]):
    """Items in a file that has no name, and that only this user can read. Fill it, then read it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._batches = self._items = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def extend(self, items: Iterable[T]) -> None:
        items = iter(items)
        while batch := list(itertools.islice(items, _AT_ONCE)):
            pickle.dump(batch, self._file)
            self._batches += 1
            self._items += len(batch)

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield from pickle.load(self._file)

    def __len__(self) -> int:
        return self._items
