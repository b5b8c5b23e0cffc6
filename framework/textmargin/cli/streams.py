"""Making stdout and stderr behave on Windows as they do elsewhere."""

import errno
import io
import os
import stat
import sys
from typing import Any, TextIO


class _WindowsPipe(io.FileIO):
    """Windows calls a write to a closed pipe an invalid argument."""

    def write(self, content: Any, /) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def prepared(stream: TextIO) -> TextIO:
    """The stream, in UTF-8 unless it is a terminal. A closed pipe raises `BrokenPipeError`."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if sys.platform == "win32" and stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
        pipe = _WindowsPipe(stream.fileno(), "w", closefd=False)
        stream = io.TextIOWrapper(
            pipe if stream.write_through else io.BufferedWriter(pipe),
            "utf-8",
            line_buffering=stream.line_buffering,
            write_through=stream.write_through,
        )
    # Windows would give a pipe or a file its code page.
    encoding = None if stream.isatty() else "utf-8"
    stream.reconfigure(encoding=encoding, errors="backslashreplace")
    return stream
