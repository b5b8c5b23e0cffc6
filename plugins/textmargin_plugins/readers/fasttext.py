"""fastText's format."""

import re
from collections.abc import Iterator

import attrs

from textmargin import Document, option
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import Oddities, refuse_columns, sample_lines


@attrs.frozen
class FastText:
    """A document on each line, with its labels as words that start with __label__."""

    prefix: str = option("__label__", "What marks a word as a label.")

    def sniff(self, source: Source) -> float:
        lines = sample_lines(source, 200)
        labelled = sum(map(bool, map(self._pattern().search, lines)))
        if lines and lines[0].lstrip().startswith(self.prefix) and source.suffix != ".csv":
            return 0.88
        if source.suffix == ".ft" and lines:
            return 0.95
        return 0.55 if labelled and (lines[0].startswith(self.prefix) or labelled > 1) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "fasttext")
        pattern, number = self._pattern(), 0
        oddities = Oddities(source.name, "line")
        for place, line in enumerate(source.lines(), 1):
            if line.isspace():
                continue
            number += 1
            parts = pattern.split(line.lstrip("\ufeff"))
            if len(parts) == 1 and options.labelled:
                oddities.note(f"no {self.prefix}, so read as having no label", place)
            yield Document(str(number), "".join(parts[::2]).strip(), [*dict.fromkeys(parts[1::2])])
        oddities.report()

    def _pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\S){re.escape(self.prefix)}(\S+)[ \t]*")
