"""Reading a pipe without waiting for lines that have not been written yet."""

import io
import select
import time
from typing import Any

from textmargin.inputs.streams import BLOCK_SIZE, is_compressed

# Seconds to wait for a block to fill. The first decides the format, so it is given longer.
_FIRST_WAIT, _LATER_WAIT = 0.3, 0.01


def can_watch(stream: Any) -> bool:
    """Whether `select` works on the stream, which on Windows it does only for sockets."""
    try:
        select.select([stream], [], [], 0)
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
        self._started = self._ended = False

    def read(self, size: int = BLOCK_SIZE) -> bytes:
        wait = _LATER_WAIT if self._started else _FIRST_WAIT
        deadline = None
        self.paused = False
        while len(self._held) < size and not self._ended:
            if deadline is None and self._has_line():
                deadline = time.monotonic() + wait
            timeout = None if deadline is None else max(0, deadline - time.monotonic())
            if not select.select([self._stream], [], [], timeout)[0]:
                self.paused, size = True, self._held.rindex(b"\n") + 1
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
