"""The program that takes the text out of PDF, Word and HTML files, apart from the main process."""

import contextlib
import faulthandler
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from textmargin_plugins.readers.kinds import DOCX, HTML, PDF, Unreadable
from textmargin_plugins.readers.pdf_files import pdf_text
from textmargin_plugins.readers.web_pages import page_text
from textmargin_plugins.readers.word_files import word_text


class Limits(NamedTuple):
    seconds: float
    memory: int
    characters: int
    expansion: int


def _pieces(kind: str, content: Any, limits: Limits) -> Iterator[str]:
    if kind == PDF:
        yield from pdf_text(content)
    elif kind == HTML:
        yield page_text(content)
    elif kind == DOCX:
        try:
            yield from word_text(content, limits.characters + limits.expansion * len(content))
        except OverflowError:
            raise Unreadable(
                f"unpacks to over {limits.expansion} times its size, which is the limit"
            ) from None


def _extract(kind: str, content: Any, limits: Limits) -> tuple[str, str | None]:
    """The text, or else why there is none."""
    pieces = []
    size = 0
    try:
        for piece in _pieces(kind, content, limits):
            pieces.append(piece)
            if (size := size + len(piece)) > limits.characters:
                raise Unreadable(f"has more text than the limit of {limits.characters >> 20} MB")
    except Unreadable as error:
        return "", str(error)
    except MemoryError:
        return "", f"takes more than the limit of {limits.memory >> 20:,} MB of memory to read"
    except Exception as error:  # the libraries raise whatever the damage leads to
        return "", f"is a damaged {kind.upper()} file ({str(error)[:100]})"
    return "".join(pieces).strip(), None


def serve(files: Iterator[tuple[str, Any, Limits]], send: Callable[[Any], None]) -> None:
    """The child process. A file that takes too long ends it."""
    for kind, content, limits in files:
        if sys.platform == "linux":
            import resource

            with contextlib.suppress(ValueError):  # a lower limit is in force
                resource.setrlimit(resource.RLIMIT_AS, (limits.memory, limits.memory))
        # This timer works even while compiled code holds the interpreter's lock.
        faulthandler.dump_traceback_later(limits.seconds, exit=True)
        result = _extract(kind, content, limits)
        faulthandler.cancel_dump_traceback_later()
        send(result)
