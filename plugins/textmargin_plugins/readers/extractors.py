"""The program that takes the text out of PDF, Word and HTML files, apart from the main process."""

import contextlib
import faulthandler
import io
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from textmargin_plugins.readers.kinds import DOCX, HTML, PDF
from textmargin_plugins.readers.web_pages import page_text

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACES = {f"{_WORD}{tag}": "\n" for tag in ("p", "br", "cr")}
_WORD_SPACES |= {f"{_WORD}tab": "\t", f"{_WORD}noBreakHyphen": "-"}
# A text box is stored a second time for old versions, and moved text also where it was.
_WORD_COPIES = ("{*}Fallback", f"{_WORD}moveFrom")


class Limits(NamedTuple):
    seconds: float
    memory: int
    characters: int
    expansion: int


class _Unreadable(Exception):
    """Its message follows the name of the file."""


def _pdf(content: bytes, _: Limits) -> Iterator[str]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise _Unreadable("is a PDF that is protected by a password") from None
        raise
    has_text = False
    with contextlib.closing(document):
        for page in document:
            text = page.get_textpage().get_text_bounded()
            page.close()
            has_text = has_text or bool(text.strip())
            # PDFium marks a word that is hyphenated across two lines.
            yield re.sub("[\x02\ufffe]", "", re.sub("\r\n?", "\n", text)) + "\n"
    if not has_text:
        raise _Unreadable("is a PDF with no text, such as a scan; run OCR on it")


def _docx(content: bytes, limits: Limits) -> Iterator[str]:
    import docx

    with zipfile.ZipFile(file := io.BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > limits.characters + limits.expansion * len(content):
        raise _Unreadable(f"unpacks to over {limits.expansion} times its size, which is the limit")
    body = docx.Document(file).element.body
    for copy in list(body.iter(*_WORD_COPIES)):
        copy.getparent().remove(copy)
    # Unlike the library's own `paragraphs`, this reaches tables, text boxes and tracked insertions.
    for element in body.iter(f"{_WORD}t", *_WORD_SPACES):
        if element.getparent().tag != f"{_WORD}tabs":  # those are a paragraph's tab stops
            yield _WORD_SPACES.get(element.tag) or element.text or ""


def _html(content: str, _: Limits) -> Iterator[str]:
    yield page_text(content)


def _extract(kind: str, content: Any, limits: Limits) -> tuple[str, str | None]:
    """The text, or else why there is none."""
    extractors: dict[str, Any] = {PDF: _pdf, DOCX: _docx, HTML: _html}
    pieces, size = [], 0
    try:
        for piece in extractors[kind](content, limits):
            pieces.append(piece)
            if (size := size + len(piece)) > limits.characters:
                raise _Unreadable(f"has more text than the limit of {limits.characters >> 20} MB")
    except _Unreadable as error:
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
