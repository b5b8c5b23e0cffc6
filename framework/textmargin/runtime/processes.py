"""Sharing a long stream of work in plain Python with other processes, since threads cannot."""

from __future__ import annotations

import collections
import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

_TASKS_EACH = 3
_RESULTS_WAITING = 8
# A thread that empties a pipe needs the interpreter's lock for each 64 kB.
_SWITCH_SECONDS = 0.0005


def shared_map(work: Callable[[Any], Any], tasks: Iterable[Any], helpers: int) -> Iterator[Any]:
    """The results in order. This process does each task for which no helper is free.

    It also does again any that a helper fails in, so an error is raised here as usual. A helper
    first calls the work's `warm_up`, if it has one, so that no result waits for that.
    """
    waiting: collections.deque[tuple[Any, Future[bytes] | None]] = collections.deque()
    with contextlib.ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        team = [stack.enter_context(contextlib.closing(_Helper(work))) for _ in range(helpers)]

        def next_result() -> Any:
            value, future = waiting.popleft()
            if future is None:
                return value
            return work(value) if future.exception() else pickle.loads(future.result())

        for task in tasks:
            free = next((helper for helper in team if helper.is_free), None)
            waiting.append((task, free.submit(task)) if free else (work(task), None))
            while waiting and (
                not waiting[0][1]
                or waiting[0][1].done()
                or len(waiting) > _RESULTS_WAITING * helpers
            ):
                yield next_result()
        while waiting:
            yield next_result()


class _Helper:
    """Not multiprocessing, which runs the user's script again and can outlive its parent."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as x; x.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._sending = ThreadPoolExecutor(1)
        self._receiving = ThreadPoolExecutor(1)
        self._latest: collections.deque[Future[bytes]] = collections.deque(maxlen=_TASKS_EACH)
        self.submit(work)

    @property
    def is_free(self) -> bool:
        """Not until it has started, nor once it has failed."""
        return self._latest[0].done() and not self._latest[0].exception()

    def submit(self, task: Any) -> Future[bytes]:
        self._sending.submit(self._send, task)
        self._latest.append(self._receiving.submit(pickle.load, self._process.stdout))  # type: ignore[arg-type]
        return self._latest[-1]

    def _send(self, task: Any) -> None:
        try:
            _write(self._process.stdin, task)  # type: ignore[arg-type]
        except Exception:
            self._process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            self._process.kill()
            self._sending.shutdown(cancel_futures=True)
            self._receiving.shutdown(cancel_futures=True)


def _write(pipe: IO[bytes], value: Any) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def serve() -> None:
    """A helper's life, which ends with an error when its input does."""
    requests = sys.stdin.buffer
    answers = sys.stdout.buffer
    sending = ThreadPoolExecutor(1)
    sys.stdout = sys.stderr  # so that nothing is printed among the answers
    work = pickle.load(requests)
    result = None
    if hasattr(work, "warm_up"):
        work.warm_up()
    while True:
        sending.submit(_write, answers, pickle.dumps(result))
        result = work(pickle.load(requests))
