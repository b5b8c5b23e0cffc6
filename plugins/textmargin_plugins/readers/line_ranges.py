"""Cutting a text file into ranges of whole lines, which can be read apart."""

import codecs
import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

from textmargin.sources import MAX_DOCUMENT_SIZE, Source


class LineRange(NamedTuple):
    start: int
    size: int
    first_line: int
    first_record: int


def line_ranges(source: Source, size: int, is_record: Callable[[str], object]) -> list[LineRange]:
    """Ranges of about `size` bytes. There are none unless it is one plain file in UTF-8."""
    encoding = codecs.lookup(source.encoding or "utf-8").name
    if not source.is_plain or source.paths or b"\0" in source.head or "utf-8" not in encoding:
        return []
    ranges = []
    start = 0
    line = 1
    record = 1
    with source.binary() as file:
        while content := file.read(size):
            content += (rest := file.readline(MAX_DOCUMENT_SIZE))
            if len(rest) == MAX_DOCUMENT_SIZE:  # no line feed to cut at
                return []
            try:
                lines = _lines(content)
            except UnicodeDecodeError:  # a guess at the encoding needs the whole file
                return []
            ranges.append(LineRange(start, len(content), line, record))
            start = start + len(content)
            line = line + len(lines)
            record += sum(1 for each in lines if is_record(each))
    return ranges


def numbered_lines(source: Source, part: LineRange) -> Iterator[tuple[int, str]]:
    with source.binary() as file:
        file.seek(part.start)
        return enumerate(_lines(file.read(part.size)), part.first_line)


def _lines(content: bytes) -> list[str]:
    return io.StringIO(content.decode(), newline="").readlines()
