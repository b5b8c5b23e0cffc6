"""Grouping a stream of documents into batches."""

import os
import queue
import stat
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence

from textmargin.data.document import Document

BATCH_CHARACTERS = 2**22

# A batch from a pipe ends when nothing has come for the first time, or it is as old as the second.
_QUIET_SECONDS = 0.02
_MAX_SECONDS = 0.5
_READ_AHEAD = 256


def batches(documents: Iterable[Document | None], size: int) -> Iterator[list[Document]]:
    """At most `size` documents at a time; fewer if they are long. None ends a batch early."""
    batch: list[Document] = []
    characters = 0
    for document in documents:
        if document is not None:
            batch.append(document)
            characters += len(document.text)
        if batch and (document is None or len(batch) >= size or characters > BATCH_CHARACTERS):
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


def has_pipe(paths: Sequence[str]) -> bool:
    """Whether reading may have to wait for another program, or for a person."""
    try:
        modes = [os.stat(sys.stdin.fileno() if path == "-" else path).st_mode for path in paths]
    except (OSError, ValueError):  # a path into an archive, or a stdin that is no file
        return False
    return not all(stat.S_ISREG(mode) or stat.S_ISDIR(mode) for mode in modes)


def with_pauses(documents: Iterable[Document]) -> Iterator[Document | None]:
    """The documents, read by another thread, and None wherever the next one is slow to come."""
    arrived: queue.Queue[Document | BaseException] = queue.Queue(_READ_AHEAD)

    def read() -> None:
        try:
            for document in documents:
                arrived.put(document)
            arrived.put(StopIteration())
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=read, name="textmargin-input", daemon=True).start()
    deadline = None
    while True:
        try:
            item = arrived.get(timeout=None if deadline is None else _QUIET_SECONDS)
        except queue.Empty:
            deadline = None
            yield None
            continue
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            yield None  # the documents before a bad line are still answered
            raise item
        deadline = deadline or time.monotonic() + _MAX_SECONDS
        yield item
        if time.monotonic() > deadline:
            deadline = None
            yield None
