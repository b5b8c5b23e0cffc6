"""References as PubMed and Web of Science export them, given the tags that they have in RIS."""

import re
from collections.abc import Iterator, Mapping

import attrs

from textmargin import DataError
from textmargin.sources import MAX_DOCUMENT_SIZE, Source
from textmargin_plugins.readers.common import sample_lines

Tags = dict[str, list[str]]
"""The values of each tag of one reference."""

LEAST_LINE_SIZE = 32
"""Even a short line takes that much memory, and as much time as a long one."""


@attrs.frozen
class Dialect:
    tagged: re.Pattern[str]
    """The start of a line that has a tag. Any other continues a value."""
    first_tag: str
    last_tag: str | None
    tags_in_ris: Mapping[str, str]
    listing_tags: frozenset[str] = frozenset()
    """Those that have a value on each line."""
    keyword_separator: str | None = None

    def references(self, source: Source) -> Iterator[tuple[int, Tags]]:
        """Each with its first line."""
        fields: list[tuple[str, list[str]]] = []
        start = size = 0
        for number, line in enumerate(source.lines(), 1):
            found = self.tagged.match(line)
            tag = found[1] if found else None
            if fields and tag is not None and tag in (self.first_tag, self.last_tag):
                yield start, self._tags(fields)
                fields = []
            if tag == self.first_tag:
                start = number
                size = 0
            elif not fields:
                continue  # what the export says of itself
            if found:
                fields.append((found[1], [line[found.end() :].strip()]))
            elif line.strip():
                fields[-1][1].append(line.strip())
            size += max(len(line), LEAST_LINE_SIZE)
            check_size(size, source, start)
        if fields and self.last_tag:
            raise cut_short(source, start)
        if fields:
            yield start, self._tags(fields)

    def _tags(self, fields: list[tuple[str, list[str]]]) -> Tags:
        tags: Tags = {}
        for tag, lines in fields:
            values = lines if tag in self.listing_tags else [" ".join(lines)]
            name = self.tags_in_ris.get(tag, tag)
            if name == "KW" and self.keyword_separator:
                values = values[0].split(self.keyword_separator)
            tags.setdefault(name, []).extend(values)
        return tags


_PUBMED = Dialect(
    tagged=re.compile(r"\ufeff?([A-Z]{2,4})[ \xa0]{0,2}[-–—](?:\s|$)"),
    first_tag="PMID",
    last_tag=None,
    tags_in_ris={"PMID": "ID", "BTI": "T1", "DP": "PY", "JT": "JO", "PT": "TY"}
    | {"MH": "KW", "OT": "KW", "OAB": "N2"},
)
_WEB_OF_SCIENCE = Dialect(
    tagged=re.compile(r"\ufeff?([A-Z][A-Z0-9])(?:\s|$)"),
    first_tag="PT",
    last_tag="ER",
    # Its ID holds the keywords that the index adds.
    tags_in_ris={"UT": "ID", "SO": "JO", "DI": "DO", "DT": "TY", "DE": "KW", "ID": "KW"},
    listing_tags=frozenset(("AU", "AF", "CR")),
    keyword_separator="; ",
)


def dialect_of(source: Source) -> Dialect | None:
    """By the content, since such files are often named .ris or .txt."""
    start = "".join(sample_lines(source, 3))
    if re.match(r"PMID[-–—]\s\d+\s+[A-Z]{2,4}\s*[-–—]\s", start):
        return _PUBMED
    if re.match(r"(FN\s.+\s+VR\s\d.*\s+)?PT\s[A-Z]\s*(?:$|[\r\n][A-Z][A-Z0-9]\s)", start):
        return _WEB_OF_SCIENCE
    return None


def check_size(size: int, source: Source, line: int) -> None:
    if size > MAX_DOCUMENT_SIZE:
        raise DataError(
            f"{source.name}, line {line}: the reference is over the limit of "
            f"{MAX_DOCUMENT_SIZE >> 20} MB for one document"
        )


def cut_short(source: Source, line: int) -> DataError:
    return DataError(f"{source.name}, line {line}: the reference has no ER line; is it cut short?")
