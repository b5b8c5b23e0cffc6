"""fastText's format."""

import re
from collections.abc import Iterator

import attrs

from textmargin import Document, option
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import (
    Oddities,
    ignore_separator,
    refuse_columns,
    sample_lines,
)

_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


@attrs.frozen
class FastText:
    """A document on each line, with its labels as words that start with __label__."""

    prefix: str = option("__label__", "What marks a word as a label.")
    comma: bool | None = option(None, "Whether a comma ends a label; detected by default.")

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
        ignore_separator(source, options, f"each label starts with {self.prefix}")
        comma = self._has_commas(source) if self.comma is None else self.comma
        if comma:
            source.detected["comma_after_label"] = True
        pattern = self._pattern(comma)
        number = 0
        oddities = Oddities(source.name, "line")
        for place, line in enumerate(source.lines(), 1):
            if line.isspace():
                continue
            number += 1
            parts = pattern.split(line.lstrip("\ufeff"))
            if len(parts) == 1 and options.labelled:
                oddities.note(f"no {self.prefix}, so read as having no label", place)
            text = "".join(parts[::2]).strip()
            labels = [*dict.fromkeys(parts[1::2])]
            if comma and _QUOTED.fullmatch(text):
                text = text[1:-1].replace('""', '"')
            yield Document(str(number), text, labels, labelled=True if labels else None)
        oddities.report()

    def _pattern(self, comma: bool = False) -> re.Pattern[str]:
        if comma:
            return re.compile(rf"(?<![^\s,]){re.escape(self.prefix)}([^\s,]+),?[ \t]*")
        return re.compile(rf"(?<!\S){re.escape(self.prefix)}(\S+)[ \t]*")

    def _has_commas(self, source: Source) -> bool:
        """Whether a comma joins each line's label to its first word, as a CSV writer does it."""
        found = map(self._pattern().findall, sample_lines(source, 200))
        words = [labels[-1] for labels in found if labels]
        # In "Food,_drink" the comma is part of the label.
        joined = re.compile(rf"[^,].*?,(?:(?!_)|{re.escape(self.prefix)})")
        if not words or not all(map(joined.match, words)):
            return False
        if all(word.endswith(",") for word in words):
            return True
        labels = {word.partition(",")[0] for word in words}
        return len(set(words)) >= min(2 * len(labels), len(words))
