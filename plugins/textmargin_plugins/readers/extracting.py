"""Running the extractors on all cores. A file that crashes or hangs one costs only itself."""

import atexit
import collections
import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from textmargin import ChildProcess, Document, require
from textmargin.sources import MAX_DOCUMENT_SIZE
from textmargin_plugins.readers import extractors, kinds

LIMITS = extractors.Limits(seconds=60, memory=2**31, characters=MAX_DOCUMENT_SIZE, expansion=250)
_WAITING_FOR_EACH_CORE = 8


class Unextracted(NamedTuple):
    """A document that has no text yet, and the content to take it from."""

    document: Document
    kind: str
    content: bytes | str


# One is kept between readings, for a program that reads one file after another.
_spare: collections.deque[ChildProcess] = collections.deque()


@atexit.register
def _stop_spare() -> None:
    for worker in _spare:
        worker.stop()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_spare.clear)


class _Workers:
    """As many as the threads ask for at once."""

    def __init__(self) -> None:
        self._idle: collections.deque[ChildProcess] = collections.deque()
        self._busy: set[ChildProcess] = set()

    def extract(self, task: Unextracted) -> Document:
        worker = self._take()
        document = task.document
        self._busy.add(worker)
        try:
            worker.send((task.kind, task.content, LIMITS))
            document.text, document.unreadable = worker.receive()
        except ChildProcessError:
            worker.stop()
            document.unreadable = (
                f"is damaged, or takes more than the limits of {LIMITS.seconds:g} seconds and "
                f"{LIMITS.memory >> 20:,} MB to read"
            )
            self._busy.discard(worker)
        else:
            self._busy.discard(worker)
            self._idle.append(worker)
        return document

    def _take(self) -> ChildProcess:
        for waiting in (self._idle, _spare):
            with contextlib.suppress(IndexError):
                worker = waiting.pop()
                if worker.exit_code is None:
                    return worker
                worker.stop()  # it ended while it waited, which is no fault of the next file
        return ChildProcess(extractors.serve, quiet=True)

    def interrupt(self) -> None:
        for worker in list(self._busy):
            worker.stop()

    def close(self) -> None:
        if self._idle and not _spare:
            _spare.append(self._idle.pop())
        for worker in self._idle:
            worker.stop()


def extracted(items: Iterable[Document | Unextracted], jobs: int) -> Iterator[Document]:
    """Each document in order, with its text or the reason why it is `unreadable`."""
    waiting: collections.deque[Document | Future[Document]] = collections.deque()
    workers = _Workers()
    threads = ThreadPoolExecutor(jobs, "textmargin-extract")
    try:
        for item in items:
            if isinstance(item, Unextracted) and item.kind == kinds.PDF:
                require("pypdfium2", "documents")
            waiting.append(
                item if isinstance(item, Document) else threads.submit(workers.extract, item)
            )
            while waiting and (
                isinstance(waiting[0], Document) or len(waiting) > _WAITING_FOR_EACH_CORE * jobs
            ):
                yield _finished(waiting.popleft())
        yield from map(_finished, waiting)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.interrupt()
        threads.shutdown()
        workers.close()


def _finished(item: Document | Future[Document]) -> Document:
    return item if isinstance(item, Document) else item.result()
