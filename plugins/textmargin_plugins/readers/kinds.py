"""What a file is, by its first bytes and its name."""

import os
import re
from collections.abc import Collection

TEXT = "text"
MAIL = "mail"
MBOX = "mbox"
PDF = "pdf"
DOCX = "docx"
HTML = "html"
ZIP = "a zip archive; unpack it"
WORKBOOK = "a workbook; name it by itself"
OF_OTHER_READERS = ZIP, WORKBOOK

_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OLD_OFFICE_SUFFIXES = {
    ".doc": "an old Word document; save it as .docx",
    ".docx": "a Word document that is protected by a password",
    ".msg": "an Outlook message; save it as .eml",
    ".ppt": "a PowerPoint presentation; save it as PDF",
}
_SIGNATURES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,9}[\0\x80-\xff]|II\*\0|MM\0\*|RIFF....WEBP": "an image",
    rb"ID3[\x02-\x04]|OggS\0|fLaC[\0\x80]|RIFF....(WAVE|AVI )": "a recording",
    rb"\0\0..ftyp|\x1aE\xdf\xa3": "a video, recording or image",
    rb"\{\\rtf": "an RTF document; save it as .docx",
    rb"!BDN": "an Outlook mailbox; export it as mbox",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a 7z, RAR or Zstandard archive; unpack it",
    rb"\x1f\x8b\x08|\xfd7zXZ|BZh[1-9]1AY&SY": "a compressed file; unpack it",
    rb"\x7fELF|MZ.\0": "a program",
    rb"\x80[\x02-\x05][\x95c}\](]": "a Python pickle; save the table as Parquet",
    rb"ARROW1\0": "an Arrow file; save it as Parquet",
    rb"SQLite format 3\0": "a SQLite database; name it by itself",
}
_ANY_SIGNATURE = re.compile(b"|".join(_SIGNATURES), re.DOTALL)
_WORD_SUFFIXES = (".docx", ".docm", ".dotx", ".dotm")
_ZIP_PARTS = {
    "word/document.xml": DOCX,
    "word/document2.xml": DOCX,
    "xl/workbook.xml": WORKBOOK,
    "ppt/presentation.xml": "a PowerPoint presentation; save it as PDF",
    "META-INF/container.xml": "an e-book; save it as PDF",
}
_OPEN_DOCUMENT = re.compile(rb"PK.{28}mimetype.{0,40}opendocument\.(text|presentation)", re.DOTALL)
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*+(<\?xml[^>]*+>\s*+|<!--[^>]*+>\s*+)*+<(!doctype html|html[\s>])", re.I
)
_HEADERS = re.compile(rb"(?:[A-Za-z][\w.-]*+:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++")
_OF_TRANSPORT = {b"message-id", b"mime-version", b"received", b"return-path", b"content-type"}


class Unreadable(Exception):
    """Why a file has no text to give. The message follows the name of the file."""


def kind_of(name: str, head: bytes, members: Collection[str] = ()) -> str:
    """One of the constants above, or else words for a file that cannot be read, and any cure."""
    suffix = os.path.splitext(name.lower().removesuffix(".gz"))[1]
    if head.startswith(b"%PDF-") or (suffix == ".pdf" and head):
        return PDF
    if head.startswith(b"PK\x03\x04"):
        if _OPEN_DOCUMENT.match(head):
            return "an OpenDocument text or presentation; save it as .docx or PDF"
        found = (kind for part, kind in _ZIP_PARTS.items() if part in members)
        return next(found, DOCX if suffix in _WORD_SUFFIXES else ZIP)
    if head.startswith(_OLD_OFFICE):
        return _OLD_OFFICE_SUFFIXES.get(suffix, WORKBOOK)
    if _ANY_SIGNATURE.match(head):
        return next(kind for x, kind in _SIGNATURES.items() if re.match(x, head, re.DOTALL))
    if suffix in (".html", ".htm", ".xhtml"):
        return HTML
    if _WEB_PAGE.match(head) and suffix != ".txt":
        is_table = suffix in (".xls", ".xlsx", ".csv")
        return "a web page under a table's name; save it as .xlsx" if is_table else HTML
    return _kind_of_text(suffix, head.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n"))


def _kind_of_text(suffix: str, head: bytes) -> str:
    if suffix == ".emlx":
        return "a message in Apple Mail's own format; export its mailbox as mbox"
    if suffix == ".eml":
        return MAIL
    is_enveloped = head.startswith(b"From ")
    headers = _HEADERS.match(head, head.find(b"\n") + 1 if is_enveloped else 0)
    names = {line.partition(b":")[0] for line in headers[0].lower().split(b"\n")} if headers else ()
    if suffix in (".mbox", ".mbx") or (is_enveloped and {b"from", b"subject"} & set(names)):
        return MBOX
    is_whole = {b"from", b"to", b"subject"}.issubset(names) and suffix != ".txt"
    is_sent = _OF_TRANSPORT.intersection(names) and {b"from", b"subject"}.intersection(names)
    return MAIL if is_whole or is_sent else TEXT
