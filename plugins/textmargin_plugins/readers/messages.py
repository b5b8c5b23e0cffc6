"""The text and headers of a mail, and the mails of an mbox."""

import base64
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
from textmargin_plugins.readers.charsets import decoded
from textmargin_plugins.readers.kinds import Unreadable
from textmargin_plugins.readers.threads import THREAD_HEADERS, message_ids
from textmargin_plugins.readers.web_pages import page_text

USUAL_HEADERS = ("From", "To", "Cc", "Date", *THREAD_HEADERS)
_MAX_HEADER = 10_000
# A Thread-Index is in base64, and each reply adds to the 22 bytes of the first mail's.
_CONVERSATION_CHARACTERS = 28
_WORD = r"=\?[^?\s]++\?[bBqQ]\?[^?]*+\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(\s*+{_WORD})*+")
_BLOCK = 2**18
_MAX_LINE = 998
_ENVELOPE = re.compile(
    rb"[\r\n]From ([^\r\n]{0,%d}+)(?:\r\n?|\n)(?=[A-Za-z][\w.-]{0,76}:)" % _MAX_LINE
)
_QUOTED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
# A plain part may only say that the mail needs HTML. One that is longer than this does not.
_LONGEST_STUB = 1000
_SEALED = ("application/pkcs7-mime", "application/x-pkcs7-mime", "multipart/encrypted")
_ENCRYPTED_INLINE = "-----BEGIN PGP MESSAGE-----"


class _Policy(email.policy.Compat32):
    """Raw headers, ten times as quick as the default's. Parsing a huge one would be quadratic."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_MAX_HEADER].rstrip()

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


_PARSER = email.parser.BytesParser(policy=_Policy())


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

    def thread(self) -> tuple[str, ...]:
        """As `Document.thread`. Gmail and Outlook also name the conversation itself."""
        values = [x for name in THREAD_HEADERS for x in self._message.get_all(name, ())]
        values.append(self._message.get("X-GM-THRID", ""))
        values.append(self._message.get("Thread-Index", "").strip()[:_CONVERSATION_CHARACTERS])
        return message_ids(values)

    def header(self, name: str) -> str:
        return self._header_of(self._message, name)

    def _header_of(self, message: Message, name: str) -> str:
        raw = ", ".join(message.get_all(name, ()))[:_MAX_HEADER]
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
        body = "\n".join(self._texts(self._message))
        if self._message.get_content_type() in _SEALED or body.startswith(_ENCRYPTED_INLINE):
            raise Unreadable(
                "is a mail whose text is encrypted, or wrapped in its signature; save that text "
                "from a mail program"
            )
        return body

    def _texts(self, part: Message) -> list[str]:
        """Attachments are left out, except for mails that were forwarded as one."""
        if (forwarded := _forwarded(part)) is not None:
            subject = self._header_of(forwarded, "Subject")
            return [text for text in (subject, *self._texts(forwarded)) if text]
        if part.get_content_disposition() == "attachment":
            return []
        payload: Any = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
        if isinstance(payload, list):
            if part.get_content_subtype() == "alternative":
                return self._of_alternatives(payload)
            return [text for inner in payload for text in self._texts(inner)]
        kind = part.get_content_type()
        # A multipart message whose boundary is missing is one text.
        if kind not in ("text/plain", "text/html") and not kind.startswith("multipart/"):
            return []
        text = decoded(payload or b"", part.get_content_charset(), self._encoding)
        text = page_text(text) if kind == "text/html" else re.sub(r"\r\n?", "\n", text)
        if kind == "text/plain" and _has_parameter(part, "format", "flowed"):
            text = _unwrapped(text, _has_parameter(part, "delsp", "yes"))
        return [text.strip()] if text.strip() else []

    def _of_alternatives(self, parts: list[Message]) -> list[str]:
        """The plain one, which marks its quotations, and another if that has mostly other words."""
        parts = sorted(parts, key=lambda part: part.get_content_type() != "text/plain")
        each = filter(None, map(self._texts, parts))
        plain = next(each, [])
        if sum(map(len, plain)) > _LONGEST_STUB:
            return plain
        rich = next(each, [])
        plain_words, rich_words = (set(re.findall(r"\w+", " ".join(x))) for x in (plain, rich))
        if len(rich_words - plain_words) <= len(rich_words) / 2:
            return plain
        return plain + rich  # either may be the stub


def _forwarded(part: Message) -> Message | None:
    if part.get_content_type() in ("message/rfc822", "message/global") and part.is_multipart():
        inner: Any = part.get_payload(0)
        if part.get("Content-Transfer-Encoding", "").strip().lower() != "base64":
            return inner
        # The library parses the part without decoding it.
        with contextlib.suppress(TypeError, ValueError):
            return _PARSER.parsebytes(base64.b64decode(inner.get_payload(decode=True)))
    elif not part.is_multipart() and (part.get_filename() or "").lower().endswith(".eml"):
        content: Any = part.get_payload(decode=True)
        return _PARSER.parsebytes(content)
    return None


def _has_parameter(part: Message, name: str, value: str) -> bool:
    return str(part.get_param(name, "")).lower() == value


def _unwrapped(text: str, deletes_space: bool) -> str:
    """In flowed text, a line that ends with a space goes on in the next (RFC 3676)."""
    pieces: list[str] = []
    open_marks = None  # those of a paragraph that goes on
    for line in text.split("\n"):
        marks = line[: len(line) - len(line.lstrip(">"))]
        line = line[len(marks) :].removeprefix(" ")
        if marks != open_marks or line == "-- ":
            pieces.append(f"\n{marks} " if marks else "\n")
        goes_on = line.endswith(" ") and line != "-- "
        pieces.append(line[:-1] if goes_on and deletes_space else line)
        open_marks = marks if goes_on else None
    return "".join(pieces)


def mbox_messages(file: IO[bytes], name: str) -> Iterator[bytes]:
    """The standard library's mbox needs a plain file, and splits a body at any unquoted "From "."""
    held = bytearray(b"\n\n")
    count = 0
    for block in iter(partial(file.read, _BLOCK), b""):
        start = 0
        searched = max(len(held) - 2 * _MAX_LINE, 0)
        held += block.removeprefix(b"\xef\xbb\xbf") if len(held) == 2 else block
        for found in list(_ENVELOPE.finditer(held, searched)):
            if _starts_message(found[1], held[max(found.start() - 2, 0) : found.start() + 1]):
                content = bytes(held[start : found.start() + 1])
                start = found.end()
                if content.strip():
                    count += 1
                    yield _unquoted(content)
        del held[:start]
        if len(held) > MAX_DOCUMENT_SIZE:
            raise DataError(
                f"{name}, message {count + 1} is over the limit of {MAX_DOCUMENT_SIZE >> 20} MB "
                "for one document"
            )
    if held.strip():
        yield _unquoted(bytes(held))


def _starts_message(sender: bytes, before: bytes | bytearray) -> bool:
    """The line has a time, or else follows a gap and has only an address."""
    is_bare = len(sender.split()) < 2 and before.endswith((b"\n\n", b"\n\r\n", b"\r\r"))
    return is_bare or re.search(rb"\d\d?:\d\d.* \d{4}|\d{4}.*\d\d:\d\d", sender[:200]) is not None


def _unquoted(content: bytes) -> bytes:
    return _QUOTED_FROM.sub(rb"\1", content)
