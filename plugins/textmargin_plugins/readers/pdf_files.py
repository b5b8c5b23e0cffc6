"""The text of a PDF, with the answers of its form."""

import contextlib
import ctypes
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
_ALEF_THEN_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")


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
            page = document[number]
            choices = _take_choices(page, document.formenv) if document.formenv else []
            with contextlib.closing(_flattened(page, document, number)) as page:
                text = "\n".join([_page_text(page.get_textpage()), *choices])
            has_text = has_text or bool(text.strip())
            # PDFium marks a word that is hyphenated across two lines.
            yield re.sub("[\x02\ufffe]", "", re.sub("\r\n?", "\n", text)) + "\n"
    if not has_text:
        raise Unreadable("is a PDF with no text, such as a scan; run OCR on it")


def _take_choices(page: Any, form: Any) -> list[str]:
    """What is chosen in lists and by radio buttons. A list is hidden, as it shows every option."""
    from pypdfium2 import raw

    choices = []
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetFormFieldType(form, field)
        if kind == raw.FPDF_FORMFIELD_LISTBOX:
            for option in range(raw.FPDFAnnot_GetOptionCount(form, field)):
                if raw.FPDFAnnot_IsOptionSelected(form, field, option):
                    choices.append(_string(raw.FPDFAnnot_GetOptionLabel, form, field, option))
            raw.FPDFAnnot_SetFlags(field, raw.FPDF_ANNOT_FLAG_HIDDEN)
        elif kind == raw.FPDF_FORMFIELD_RADIOBUTTON and raw.FPDFAnnot_IsChecked(form, field):
            choices.append(_string(raw.FPDFAnnot_GetFormFieldExportValue, form, field))
        raw.FPDFPage_CloseAnnot(field)
    return choices


def _string(function: Any, *arguments: Any) -> str:
    """PDFium first says how many bytes it needs, with two for the end."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _flattened(page: Any, document: Any, number: int) -> Any:
    """A form's answers are annotations, which count as text once they are part of the page."""
    from pypdfium2 import raw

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

    places = list(range(word.start(), word.end()))
    if along_line(places[0]) < along_line(places[-1]):
        places.reverse()
    letters = "".join(word.string[at] for at in places)

    def mended(pair: re.Match[str]) -> str:
        """Lam and alef share one glyph, so their places say nothing of their order."""
        is_one_glyph = along_line(places[pair.start()]) == along_line(places[pair.start() + 1])
        return pair[0][::-1] if is_one_glyph else pair[0]

    return _ALEF_THEN_LAM.sub(mended, letters)
