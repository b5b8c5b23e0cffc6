"""Reading a pipe without waiting for lines that have not been written yet."""

import io
import math
import select
import sys
import time
from typing import Any

from textmargin.inputs.streams import BLOCK_SIZE, is_compressed

# How long to wait for a block to fill. The first decides the format, so it is given longer.
_FIRST_WAIT_SECONDS = 0.3
_LATER_WAIT_SECONDS = 0.01
# On Windows, the longest sleep between two looks at a pipe.
_MAX_POLL_SECONDS = 0.01

if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _is_ready(stream: Any, timeout: float | None) -> bool:
        """Here `select` takes only sockets, so a pipe is asked again and again."""
        if stream.isatty():  # a console gives one line for each read
            return timeout is None
        handle = msvcrt.get_osfhandle(stream.fileno())
        limit = math.inf if timeout is None else timeout
        started = time.perf_counter()
        try:
            while not _winapi.PeekNamedPipe(handle)[0]:
                waited = time.perf_counter() - started
                if waited >= limit:
                    return False
                # At first it only yields, so that a fast writer is not held up.
                time.sleep(min(round(waited, 3), _MAX_POLL_SECONDS))
        except BrokenPipeError:  # the writer has finished, which reading will show
            pass
        return True

else:

    def _is_ready(stream: Any, timeout: float | None) -> bool:
        return bool(select.select([stream], [], [], timeout)[0])


def can_watch(stream: Any) -> bool:
    """Whether the system can tell when more of the stream has come."""
    try:
        _is_ready(stream, 0)
    except (OSError, TypeError, ValueError):
        return False
    return isinstance(stream, io.BufferedReader)


class Pipe:
    """Gives full blocks while the writer keeps up, and otherwise the whole lines that have come."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.paused = False
        """Whether the last block was cut short to avoid waiting."""
        self._stream = stream
        self._held = bytearray()
        self._started = False
        self._ended = False

    def read(self, size: int = BLOCK_SIZE) -> bytes:
        wait = _LATER_WAIT_SECONDS if self._started else _FIRST_WAIT_SECONDS
        deadline = None
        self.paused = False
        while len(self._held) < size and not self._ended:
            if deadline is None and self._has_line():
                deadline = time.perf_counter() + wait
            timeout = None if deadline is None else max(0, deadline - time.perf_counter())
            if not _is_ready(self._stream, timeout):
                self.paused = True
                size = self._held.rindex(b"\n") + 1
                break
            arrived = self._stream.read1(BLOCK_SIZE)
            self._held += arrived
            self._ended = not arrived
        block = bytes(self._held[:size])
        del self._held[:size]
        self._started = True
        return block

    def _has_line(self) -> bool:
        end = self._held.rfind(b"\n")
        if self._started or end < 0:
            return end >= 0
        # Neither blank lines nor part of a binary file can show the format.
        start = bytes(self._held[:end])
        return bool(start.strip()) and b"\0" not in start and not is_compressed(start)
