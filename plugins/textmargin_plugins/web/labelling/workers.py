"""Work in other processes, where it cannot hold the interpreter's lock while a page waits."""

import logging
import logging.handlers
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from textmargin import TextmarginError

S = TypeVar("S")
R = TypeVar("R")

# A forked process would share the listening socket, and the locks of other threads.
_SPAWN = multiprocessing.get_context("spawn")


class Worker(Generic[S]):
    """A process with its own copy of `subject`. It starts when needed, and again if it has died."""

    def __init__(self, subject: S) -> None:
        self._subject = subject
        self._process: Any = None
        self._pipe: Any = None
        self._starting = threading.Lock()
        self._closed = False
        self.messages: list[str] = []
        """The warnings and notes of the last call."""

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        """`function(subject, *arguments)`. Only one thread may call at a time."""
        try:
            pipe = self._started()
            pipe.send((function, arguments))
            result, failure, self.messages = pipe.recv()
        except (EOFError, OSError):
            self.stop()
            raise TextmarginError("its process was stopped, perhaps for lack of memory") from None
        if failure is not None:
            raise TextmarginError(failure)
        return result

    def _started(self) -> Any:
        with self._starting:
            if self._closed:
                raise EOFError
            if self._process is not None and self._process.is_alive():
                return self._pipe
            self._pipe, theirs = _SPAWN.Pipe()
            self._process = _SPAWN.Process(target=_serve, args=[theirs], daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send(self._subject)
        return self._pipe

    def stop(self) -> None:
        """End the process, which frees its memory."""
        with self._starting:
            if self._process is not None:
                self._process.kill()
                self._process.join()

    def close(self) -> None:
        self._closed = True
        self.stop()


def _serve(pipe: Connection) -> None:
    # A terminal signals every process, but the parent still has the output to write.
    for number in signal.valid_signals():
        if getattr(number, "name", "") in ("SIGINT", "SIGBREAK", "SIGHUP"):
            signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)  # the page comes first
    threading.Thread(target=_end_with_parent, daemon=True).start()
    notes: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logging.getLogger("textmargin").addHandler(logging.handlers.QueueHandler(notes))
    logging.getLogger("textmargin").setLevel(logging.INFO)
    try:
        subject = pipe.recv()
        while True:
            function, arguments = pipe.recv()
            with warnings.catch_warnings(record=True, action="always") as caught:
                answer = _attempt(function, subject, *arguments)
            messages = [str(each.message) for each in caught]
            while not notes.empty():
                messages.append(notes.get().getMessage())
            pipe.send((*answer, list(dict.fromkeys(messages))))
    except (EOFError, OSError):
        return


def _attempt(function: Callable[..., Any], *arguments: Any) -> tuple[Any, str | None]:
    try:
        return function(*arguments), None
    except (TextmarginError, OSError) as error:
        return None, str(error)
    except Exception as error:  # a fault in a plugin must not end the labelling
        traceback.print_exc()
        return None, repr(error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    time.sleep(1)  # a file that is nearly written leaves no temporary one behind
    os._exit(1)
