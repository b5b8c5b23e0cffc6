"""The text and headers of a mail, and the mails of an mbox."""

import codecs
import contextlib
import email.errors
import email.header
import email.parser
import email.policy
import email.utils
import re
from collections.abc import Iterator, Sequence
from email.message import Message
from functools import partial
from typing import IO, Any

from textmargin import DataError
from textmargin.sources import MAX_DOCUMENT_SIZE
from textmargin_plugins.readers import names
from textmargin_plugins.readers.kinds import HEADER_LINE
from textmargin_plugins.readers.web_pages import page_text

USUAL_HEADERS = ("From", "To", "Cc", "Date", "Message-ID")
_MAX_HEADER = 10_000
_WORD = r"=\?[^?\s]++\?[bBqQ]\?[^?]*+\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(\s*+{_WORD})*+")
_QUOTED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
# Mail and pages that declare these use the larger sets, as the WHATWG Encoding Standard says.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
_SUPERSETS |= {"shift_jis": "cp932", "ascii": "utf-8"}


class _Policy(email.policy.Compat32):
    """Raw headers, ten times as quick as the default's. Parsing a huge one would be quadratic."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_MAX_HEADER]

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


_PARSER = email.parser.BytesParser(policy=_Policy())


def decoded(content: bytes, declared: str | None, fallback: str | None) -> str:
    """By the declared character set if that fits, or else by the user's, or else by a guess."""
    for name in (declared or fallback, "utf-8", fallback):
        with contextlib.suppress(LookupError, ValueError):
            codec = codecs.lookup(name or "utf-8").name
            return content.decode(_SUPERSETS.get(codec, codec))
    import chardet

    # A few bad bytes in an otherwise sound text do not make the declaration wrong.
    with contextlib.suppress(LookupError, ValueError):
        text = content.decode(declared or "utf-8", "replace")
        if 10 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore")):
            return text
    return content.decode(chardet.detect(content)["encoding"] or "cp1252", "replace")


class Mail:
    """One message. `encoding` is for text that declares none."""

    def __init__(self, content: bytes, encoding: str | None) -> None:
        self._message = _PARSER.parsebytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n"))
        self._encoding = encoding

    def cells(self, wanted: Sequence[str]) -> dict[str, str]:
        """The usual headers, and those of the wanted ones that it has. `body` counts as one."""
        written = {names.plain(name): name for name in self._message} if wanted else {}
        cells = {name: self.header(name) for name in USUAL_HEADERS}
        with contextlib.suppress(ValueError, OverflowError):
            cells["Date"] = email.utils.parsedate_to_datetime(cells["Date"]).isoformat(" ")
        usual = set(map(names.plain, USUAL_HEADERS)) if wanted else ()
        for name in wanted:
            if (plain := names.plain(name)) == "body":
                cells[name] = self.body()
            elif plain in written and plain not in usual:
                cells[name] = self.header(written[plain])
        return cells

    def header(self, name: str) -> str:
        raw = ", ".join(self._message.get_all(name, ()))[:_MAX_HEADER]
        text = decoded(raw.encode("ascii", "surrogateescape"), None, self._encoding)
        # Each run of encoded words apart, since the library garbles raw UTF-8 beside them.
        return " ".join(_ENCODED_WORDS.sub(self._words, text).split())

    def _words(self, encoded: re.Match[str]) -> str:
        try:
            parts = email.header.decode_header(encoded[0])
        except (email.errors.HeaderParseError, ValueError):
            return encoded[0]
        return "".join(
            x if isinstance(x, str) else decoded(x, charset, self._encoding) for x, charset in parts
        )

    def body(self) -> str:
        return "\n".join(self._texts(self._message))

    def _texts(self, part: Message) -> list[str]:
        """Attachments are left out, and of alternatives the plain one is taken."""
        if part.get_content_disposition() == "attachment":
            return []
        payload: Any = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
        if isinstance(payload, list):
            if part.get_content_subtype() != "alternative":
                return [text for inner in payload for text in self._texts(inner)]
            payload = sorted(payload, key=lambda inner: inner.get_content_type() != "text/plain")
            return next(filter(None, map(self._texts, payload)), [])
        kind = part.get_content_type()
        # A multipart message whose boundary is missing is one text.
        if kind not in ("text/plain", "text/html") and not kind.startswith("multipart/"):
            return []
        text = decoded(payload or b"", part.get_content_charset(), self._encoding)
        text = page_text(text) if kind == "text/html" else text.replace("\r\n", "\n").strip()
        return [text] if text else []


def mbox_messages(file: IO[bytes], name: str) -> Iterator[bytes]:
    """The standard library's mbox needs a plain file, and splits a body at any unquoted "From "."""
    lines: list[bytes] = []
    size, count, may_start = 0, 0, False
    for line in iter(partial(file.readline, MAX_DOCUMENT_SIZE + 1), b""):
        if not size:
            line = line.removeprefix(b"\xef\xbb\xbf")
        if may_start and HEADER_LINE.match(line):
            if content := _joined(lines[:-1]):
                count += 1
                yield content
            lines, size = [], 0
        may_start = _is_envelope(line, lines)
        lines.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT_SIZE:
            raise DataError(
                f"{name}, message {count + 1} is over the limit of {MAX_DOCUMENT_SIZE >> 20} MB "
                "for one document"
            )
    if content := _joined(lines):
        yield content


def _is_envelope(line: bytes, above: list[bytes]) -> bool:
    """It has a time, or else follows a gap and has only an address."""
    if not line.startswith(b"From "):
        return False
    is_bare = len(line.split()) <= 2 and (not above or not above[-1].strip())
    return is_bare or not above or re.search(rb"\d\d:\d\d.* \d{4}", line[:200]) is not None


def _joined(lines: list[bytes]) -> bytes:
    content = b"".join(lines)
    return _QUOTED_FROM.sub(rb"\1", content) if content.strip() else b""
