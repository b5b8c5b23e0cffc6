from collections.abc import Iterator

import attrs

import textmargin
from textmargin.protocols import Reader
from textmargin.sources import ReadOptions, Source


@attrs.frozen
class FirstReaderReader:
    """A document on each line: its text, an arrow, then its labels."""

    arrow: str = textmargin.option("=>", "What stands between the text and the labels.")

    def sniff(self, source: Source) -> float:
        return 0.95 if source.suffix == ".arrows" else 0.0

    def read(self, source: Source, options: ReadOptions) -> Iterator[textmargin.Document]:
        for number, line in enumerate(source.lines(), 1):
            if line.isspace():
                continue
            text, arrow, labels = line.rpartition(self.arrow)
            if not arrow:
                raise textmargin.DataError(f"{source.name}, line {number}: no '{self.arrow}'")
            yield textmargin.Document(str(number), text.strip(), labels.split())


@textmargin.hookimpl
def textmargin_readers() -> dict[str, type[Reader]]:
    return {"first-reader": FirstReaderReader}
