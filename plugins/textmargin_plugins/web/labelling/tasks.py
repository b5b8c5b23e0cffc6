"""Work that is done again in the background whenever it is asked for."""

import threading
import time
import traceback
from collections.abc import Callable

from textmargin import TextmarginError

_LONGEST_REST = 20


class Task:
    """However often it is asked for while it runs, it runs just once more.

    It rests for `rest` times as long as a run took, unless somebody is waiting for it.
    """

    def __init__(
        self, work: Callable[[], None], retry_seconds: float | None = None, rest: float = 0
    ) -> None:
        self._work = work
        self._retry_seconds = retry_seconds
        self._rest = rest
        self._waiting = 0
        self._changed = threading.Condition()
        self._running = self._closed = False
        self.is_requested = False
        self.error: str | None = None
        """Why the last run failed."""
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        with self._changed:
            return self.is_requested or self._running

    def request(self) -> None:
        with self._changed:
            self.is_requested = True
            self._changed.notify_all()

    def wait(self) -> None:
        """Wait until all that was asked for so far has been tried."""
        with self._changed:
            self._waiting += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(
                    lambda: self._closed or not (self.is_requested or self._running)
                )
            finally:
                self._waiting -= 1

    def close(self) -> None:
        """Start nothing more."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _loop(self) -> None:
        started = time.perf_counter()  # on Windows, `monotonic` moves in steps of 16 ms
        while True:
            with self._changed:
                self._running = False
                self._changed.notify_all()
                rest = min(self._rest * (time.perf_counter() - started), _LONGEST_REST)
                self._changed.wait_for(
                    lambda: (self._waiting and self.is_requested) or self._closed, rest
                )
                patience = self._retry_seconds if self.error else None
                self._changed.wait_for(lambda: self.is_requested or self._closed, patience)
                if self._closed:
                    return
                self.is_requested = False
                self._running = True
                started = time.perf_counter()
            try:
                self._work()
                self.error = None
            except (TextmarginError, OSError) as error:
                self.error = str(error)
            except Exception as error:
                traceback.print_exc()
                self.error = repr(error)
