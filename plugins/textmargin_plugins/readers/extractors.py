"""The program that takes the text out of PDF, Word and HTML files, apart from the main process."""

import contextlib
import faulthandler
import pickle
import sys
from collections.abc import Iterator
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


def serve() -> None:
    """Answer each file on stdin until it closes. A file that takes too long ends the process."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        kind, content, limits = pickle.load(sys.stdin.buffer)
        if sys.platform == "linux":
            import resource

            with contextlib.suppress(ValueError):  # a lower limit is in force
                resource.setrlimit(resource.RLIMIT_AS, (limits.memory, limits.memory))
        faulthandler.dump_traceback_later(limits.seconds, exit=True)
        answer = _extract(kind, content, limits)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
