"""From bytes to text and lines."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator

from textmargin.errors import ConfigError, DataError, setting, warn
from textmargin.inputs.limits import check_document_size

_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{number}" for number in (*range(1250, 1259), 874, 932, 949, 950)),
    *("utf-32-le", "utf-32-be", "ascii", "gb18030", "euc_jis_2004"),
]
_BYTES_FOR_DETECTION = 2**18


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ConfigError(
            f"unknown encoding '{encoding}'",
            cure=f"give {setting('encoding')} a name such as utf-8 or cp1252",
        ) from None


def _non_ascii_lines(lines: Iterable[bytes]) -> bytes:
    """chardet weighs only the start of its input, where plain ASCII would tell it nothing."""
    evidence = bytearray()
    for line in lines:
        if not line.isascii():
            evidence += line
            if len(evidence) > _BYTES_FOR_DETECTION:
                break
    return bytes(evidence)


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


class Decoder:
    """Decodes block by block: as UTF-8, or else as chardet says.

    Plain ASCII leaves the encoding open, for a later block to settle. `reread` gives all the
    lines again, where that is possible, so that a guess does not rest on one block.
    """

    def __init__(
        self,
        name: str,
        encoding: str | None,
        quiet: bool = False,
        reread: Callable[[], Iterable[bytes]] | None = None,
    ) -> None:
        self.encoding = encoding
        self._name = name
        self._quiet = quiet
        self._reread = reread
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        self._started = False
        self._line = 1

    def decode(self, block: bytes, final: bool = False) -> str:
        first = not self._started
        self._started = True
        # UTF-16 and binary files can be valid UTF-8 too.
        if first and not self.encoding and (b"\0" in block or block.startswith(b"%PDF-")):
            self._detect(block, "")
        try:
            text = self._decoder.decode(block, final)
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            line = self._line + _line_ends(before.decode("latin-1"))
            # A whole line of UTF-8 settles it, in this block as in an earlier one.
            if self.encoding or not before.rpartition(b"\n")[0].isascii():
                raise self._undecodable(line) from None
            lines = self._reread() if self._reread else io.BytesIO(error.object)
            self._detect(_non_ascii_lines(lines), f" (see line {line})")
            self.encoding = self.encoding or "utf-8"
            return self.decode(error.object, final)
        except UnicodeError:
            raise self._undecodable(self._line) from None
        if not self.encoding and not text.isascii():
            self.encoding = "utf-8-sig" if first and text[0] == "\ufeff" else "utf-8"
        self._line += _line_ends(text)
        return text.lstrip("\ufeff") if first else text

    def _detect(self, evidence: bytes, place: str) -> None:
        import chardet

        encoding = chardet.detect(
            evidence, include_encodings=_ENCODINGS, prefer_superset=False, compat_names=False
        )["encoding"]
        if encoding is None:
            raise DataError(
                f"{self._name} is neither text nor in a known format",
                cure=f"if it is text, name its encoding with {setting('encoding')}",
            )
        if encoding == "ascii":
            return
        self.encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)()
        if not encoding.startswith("utf") and not self._quiet:
            warn(
                f"{self._name} is not UTF-8{place} and was read as {encoding}, which is a guess; "
                f"name its encoding with {setting('encoding')}"
            )

    def _undecodable(self, line: int) -> DataError:
        return DataError(
            f"{self._name}, line {line}: not valid {self.encoding or 'utf-8'}",
            cure=f"mend the line, or name the file's encoding with {setting('encoding')}",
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
