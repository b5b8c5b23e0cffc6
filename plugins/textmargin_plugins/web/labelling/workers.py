"""Work in other processes, where it cannot hold the interpreter's lock while a page waits."""

import logging
import logging.handlers
import os
import queue
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import attrs

from textmargin import ChildProcess, TextmarginError

S = TypeVar("S")
R = TypeVar("R")

# If the command is killed, a file that is nearly written then leaves no temporary one behind.
_GRACE_SECONDS = 1
# A lower priority, since the page comes first.
_NICENESS = 10


@attrs.define
class _Reply:
    result: Any = None
    failure: str | None = None
    messages: list[str] = attrs.Factory(list)


class Worker(Generic[S]):
    """A process with its own copy of `subject`. It starts when needed, and again if it has died."""

    def __init__(self, subject: S) -> None:
        self._subject = subject
        self._process: ChildProcess | None = None
        self._starting = threading.Lock()
        self._closed = False
        self.messages: list[str] = []
        """The warnings and notes of the last call."""

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        """`function(subject, *arguments)`. Only one thread may call at a time."""
        try:
            process = self._started()
            process.send((function, arguments))
            reply: _Reply = process.receive()
        except OSError:
            self.stop()
            raise TextmarginError("its process was stopped, perhaps for lack of memory") from None
        self.messages = reply.messages
        if reply.failure is not None:
            raise TextmarginError(reply.failure)
        return reply.result

    def _started(self) -> ChildProcess:
        with self._starting:
            if self._closed:
                raise ChildProcessError
            if self._process is not None:
                if self._process.exit_code is None:
                    return self._process
                self._process.stop()
            self._process = ChildProcess(_serve, grace_seconds=_GRACE_SECONDS)
        self._process.send(self._subject)
        return self._process

    def stop(self) -> None:
        """End the process, which frees its memory."""
        with self._starting:
            if self._process is not None:
                self._process.stop()

    def close(self) -> None:
        self._closed = True
        self.stop()


def _serve(requests: Iterator[Any], send: Callable[[Any], None]) -> None:
    if sys.platform != "win32":
        os.nice(_NICENESS)
    notes: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logging.getLogger("textmargin").addHandler(logging.handlers.QueueHandler(notes))
    logging.getLogger("textmargin").setLevel(logging.INFO)
    subject = next(requests, None)
    for function, arguments in requests:
        with warnings.catch_warnings(record=True, action="always") as caught:
            reply = _attempt(function, subject, *arguments)
        messages = [str(each.message) for each in caught]
        while not notes.empty():
            messages.append(notes.get().getMessage())
        reply.messages = list(dict.fromkeys(messages))
        send(reply)


def _attempt(function: Callable[..., Any], *arguments: Any) -> _Reply:
    try:
        return _Reply(result=function(*arguments))
    except (TextmarginError, OSError) as error:
        return _Reply(failure=str(error))
    except Exception as error:  # a fault in a plugin must not end the labelling
        traceback.print_exc()
        return _Reply(failure=repr(error))
