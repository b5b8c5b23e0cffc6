"""The text of a PDF, with the answers of its form."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any

from textmargin_plugins.readers.kinds import Unreadable

# The letters and marks of Hebrew, Arabic and their neighbours, without the Arabic digits.
_RIGHT_TO_LEFT_WORD = re.compile(
    "[\u0590-\u05ff\u0610-\u061a\u0620-\u065f\u066e-\u06d3\u06d5-\u06ef\u06fa-\u08ff"
    "\ufb1d-\ufdff\ufe70-\ufefc\u200c]{2,}"
)


def pdf_text(content: bytes) -> Iterator[str]:
    """That of each page."""
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Unreadable("is a PDF that is protected by a password") from None
        raise
    has_text = False
    with contextlib.closing(document):
        # With this, PDFium draws an answer that was saved without its appearance.
        document.init_forms()
        for number in range(len(document)):
            with contextlib.closing(_flattened_page(document, number)) as page:
                text = _page_text(page.get_textpage())
            has_text = has_text or bool(text.strip())
            # PDFium marks a word that is hyphenated across two lines.
            yield re.sub("[\x02\ufffe]", "", re.sub("\r\n?", "\n", text)) + "\n"
    if not has_text:
        raise Unreadable("is a PDF with no text, such as a scan; run OCR on it")


def _flattened_page(document: Any, number: int) -> Any:
    """A form's answers are annotations, which count as text once they are part of the page."""
    from pypdfium2 import raw

    page = document[number]
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != raw.FLATTEN_SUCCESS:
        return page
    page.close()  # the change shows only when the page is loaded again
    return document[number]


def _page_text(characters: Any) -> str:
    from pypdfium2 import raw

    text = characters.get_text_bounded()
    if not _RIGHT_TO_LEFT_WORD.search(text):
        return text
    # Only here does each character's place in the text lead to its place on the page.
    codes = (raw.FPDFText_GetUnicode(characters, at) for at in range(characters.count_chars()))
    text = "".join(map(chr, codes))
    text = _RIGHT_TO_LEFT_WORD.sub(lambda word: _in_reading_order(word, characters), text)
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _in_reading_order(word: re.Match[str], characters: Any) -> str:
    """PDFium gives some words backwards. Their first letter is the one furthest to the right."""
    from pypdfium2 import raw

    angle = raw.FPDFText_GetCharAngle(characters, word.start())  # clockwise

    def along_line(at: int) -> float:
        left, bottom, right, top = characters.get_charbox(at)
        return (left + right) * math.cos(angle) - (bottom + top) * math.sin(angle)

    if along_line(word.start()) >= along_line(word.end() - 1):
        return word[0]
    return word[0][::-1]
