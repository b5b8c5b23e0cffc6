"""Plain lines."""

from collections.abc import Iterator

import attrs

from textmargin import Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import refuse_columns


@attrs.frozen
class Lines:
    """A document without labels on each line. Blank lines count, so that output lines up."""

    def sniff(self, source: Source) -> float:
        return 0.1 if source.sample else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "lines")
        for number, line in enumerate(source.lines(), 1):
            yield Document(str(number), line.rstrip("\r\n"))
