"""From bytes to text and lines."""

import codecs
import io
import re
import warnings
from collections.abc import Iterable, Iterator

from textmargin.errors import ConfigError, DataError, TextmarginWarning
from textmargin.inputs.limits import check_document_size

# UTF-32 comes first, since its mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_WESTERN = "cp1252"
_CODE_PAGES = [f"cp{n}" for n in (*range(1250, 1259), 874, 932, 949, 950)] + ["gb18030", "euc_jp"]
_NOT_ASCII_LINE = re.compile(rb"[^\r\n\x80-\xff]{0,200}[\x80-\xff][^\r\n]*")
# In Western text, symbols such as ³ do not touch letters, and accents do not come in runs.
_NOT_WESTERN = re.compile(r"[^\W\d_][¹³¿£¥¯¾¼±¶][^\W\d_]|[À-ÿ]{4}|[^\x00-\x7f]{5}")


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ConfigError(
            f"unknown encoding '{encoding}'; give --encoding a name such as utf-8 or cp1252"
        ) from None


def _unicode_form(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0:4096:2].count(0), start[1:4096:2].count(0)
    if max(even, odd) > max(1, len(start[:4096]) // 40) and min(even, odd) * 8 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(start: bytes) -> bool:
    start = start[:4096]
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]", start))
    documents = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\x28\xb5\x2f\xfd")
    return start.startswith(documents) or (b"\0" in start and controls > 2 + len(start) // 25)


def _guess(block: bytes) -> str | None:
    """The encoding of bytes that are not all ASCII."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(block)
    invalid = text.count("\ufffd") - block.count("\ufffd".encode())
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    if valid >= invalid:  # UTF-8 with a few bad bytes is to be refused, not read as a code page
        return "utf-8"

    from charset_normalizer import from_bytes

    telling = (
        b"\n".join(_NOT_ASCII_LINE.findall(block.rpartition(b"\n")[0] or block)[:200]) or block
    )
    matches = from_bytes(telling, cp_isolation=_CODE_PAGES, preemptive_behaviour=False)
    best = matches.best()
    western = telling.decode(_WESTERN, "replace")
    if "\ufffd" not in western and not _NOT_WESTERN.search(western):
        # Statistics cannot tell the Latin code pages apart by a few accents.
        accents = len(re.findall(r"[À-ÿ]", western))
        as_western = next((m for m in matches if _WESTERN in m.could_be_from_charset), None)
        if best is None or (accents < 20 and "ý" not in western):  # the Turkish dotless i
            return _WESTERN
        if as_western and as_western.coherence >= best.coherence - 0.02:
            return _WESTERN
    return best.encoding if best else None


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


class Decoder:
    """Decodes block by block. Plain ASCII leaves the encoding open, for a later block to settle."""

    def __init__(self, name: str, encoding: str | None, quiet: bool = False) -> None:
        self.encoding = encoding
        self._name, self._quiet = name, quiet
        self._decoder: codecs.IncrementalDecoder | None = None
        self._started = False
        self._line = 1

    def decode(self, block: bytes, final: bool = False) -> str:
        first, self._started = not self._started, True
        if first and self.encoding is None:
            self.encoding = _unicode_form(block)
            if self.encoding is None and _is_binary(block):
                raise DataError(
                    f"{self._name} is neither text nor in a known format; "
                    "if it is text, name its encoding with --encoding"
                )
        if self.encoding is None and not block.isascii():
            self.encoding = self._guessed(block)
        if self.encoding is not None and self._decoder is None:
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            text = self._decoder.decode(block, final) if self._decoder else block.decode("ascii")
        except UnicodeError as error:
            raise self._undecodable(error) from None
        self._line += _line_ends(text)
        return text.lstrip("\ufeff") if first else text

    def _guessed(self, block: bytes) -> str:
        encoding = _guess(block)
        if encoding is None:
            raise DataError(f"cannot tell the encoding of {self._name}; name it with --encoding")
        if encoding not in ("utf-8", _WESTERN) and not self._quiet:
            warnings.warn(
                f"{self._name} is not UTF-8 and looks like {encoding}; if not, pass --encoding",
                TextmarginWarning,
                stacklevel=2,
            )
        return encoding

    def _undecodable(self, error: UnicodeError) -> DataError:
        line = self._line
        if isinstance(error, UnicodeDecodeError):
            line += _line_ends(error.object[: error.start].decode("latin-1"))
        return DataError(
            f"{self._name}, line {line}: not valid {self.encoding}; "
            "mend the line, or name the file's encoding with --encoding"
        )


def split_lines(blocks: Iterable[str], name: str) -> Iterator[list[str]]:
    """Lists of whole lines with their ends, which are LF, CRLF or CR and nothing else."""
    unfinished: list[str] = []
    count = 0
    for block in blocks:
        unfinished.append(block)
        check_document_size(sum(map(len, unfinished)) - len(block), f"{name}, line {count + 1},")
        if "\n" not in block and "\r" not in block:
            continue
        lines = io.StringIO("".join(unfinished), newline="").readlines()
        # A last CR waits too, since its LF may begin the next block.
        unfinished = [] if lines[-1].endswith("\n") else [lines.pop()]
        count += len(lines)
        yield lines
    yield io.StringIO("".join(unfinished), newline="").readlines()
