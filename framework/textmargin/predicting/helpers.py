"""Sharing a long stream of work in plain Python with other processes, since threads cannot."""

from __future__ import annotations

import collections
import contextlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import attrs

from textmargin.runtime.processes import ChildProcess

# A helper has further tasks in hand, so that it does not wait while this process does one.
_TASKS_FOR_EACH_HELPER = 3
# This bounds the memory for results that wait for an earlier one.
_RESULTS_FOR_EACH_HELPER = 8
# A thread that empties a pipe needs the interpreter's lock for each 64 kB.
_SWITCH_SECONDS = 0.0005


def shared_map(
    work: Callable[[Any], Any],
    tasks: Iterable[Any],
    helpers: int,
    warm_up: Callable[[], None] | None = None,
) -> Iterator[Any]:
    """The results in order. This process does each task for which no helper is free.

    It also does again any that a helper fails in, so an error is raised here as usual. A helper
    calls `warm_up` before it takes a task, so that no result waits for that.
    """
    pending: collections.deque[_DoneHere | _Sent] = collections.deque()
    most_pending = _RESULTS_FOR_EACH_HELPER * helpers
    with contextlib.ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        team = [
            stack.enter_context(contextlib.closing(_Helper(work, warm_up))) for _ in range(helpers)
        ]
        for task in tasks:
            free = next((helper for helper in team if helper.is_free), None)
            if free is None:
                pending.append(_DoneHere(work(task)))
            else:
                pending.append(_Sent(work, task, free.submit(task)))
            while pending and (pending[0].is_ready() or len(pending) > most_pending):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@attrs.frozen
class _DoneHere:
    value: Any

    def is_ready(self) -> bool:
        return True

    def result(self) -> Any:
        return self.value


@attrs.frozen
class _Sent:
    work: Callable[[Any], Any]
    task: Any
    reply: Future[bytes]

    def is_ready(self) -> bool:
        return self.reply.done()

    def result(self) -> Any:
        if self.reply.exception():
            return self.work(self.task)
        return pickle.loads(self.reply.result())


class _Helper:
    """Threads do its sending and receiving, so that this process can work meanwhile."""

    def __init__(self, work: Callable[[Any], Any], warm_up: Callable[[], None] | None) -> None:
        self._process = ChildProcess(_help, quiet=True)
        self._sending = ThreadPoolExecutor(1)
        self._receiving = ThreadPoolExecutor(1)
        self._latest: collections.deque[Future[bytes]]
        self._latest = collections.deque(maxlen=_TASKS_FOR_EACH_HELPER)
        self.submit((work, warm_up))

    @property
    def is_free(self) -> bool:
        """Not until it has started, nor once it has failed."""
        return self._latest[0].done() and not self._latest[0].exception()

    def submit(self, message: Any) -> Future[bytes]:
        self._sending.submit(self._send, message)
        reply = self._receiving.submit(self._process.receive)
        self._latest.append(reply)
        return reply

    def _send(self, message: Any) -> None:
        try:
            self._process.send(message)
        except Exception:  # such as a value that cannot be pickled; no reply would ever come
            self._process.stop()

    def close(self) -> None:
        self._process.stop()
        self._sending.shutdown(cancel_futures=True)
        self._receiving.shutdown(cancel_futures=True)


def _help(messages: Iterator[Any], send: Callable[[Any], None]) -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    work, warm_up = next(messages)
    if warm_up is not None:
        warm_up()
    send("ready")
    sending = ThreadPoolExecutor(1)
    for task in messages:
        # Pickled in this thread, so that a failure ends the process and the parent sees it.
        sending.submit(send, pickle.dumps(work(task)))
