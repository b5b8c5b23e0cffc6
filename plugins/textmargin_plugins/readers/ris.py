"""References in the RIS format, as reference managers and screening tools export them."""

import re
from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import citations
from textmargin_plugins.readers.common import Oddities, sample_lines
from textmargin_plugins.readers.records import read_records

_TAGGED = re.compile(r"\ufeff?([A-Z][A-Z0-9])[ \xa0]{1,2}[-–—](?:\s|$)")
_SINGLE = {
    "id": ("ID",),
    "title": ("TI", "T1"),
    "abstract": ("AB", "N2"),
    "type": ("TY",),
    "year": ("PY", "Y1"),
    "journal": ("JO", "JF", "T2"),
    "doi": ("DO",),
}
_LISTS = {"authors": ("AU", "A1"), "keywords": ("KW",), "notes": ("N1",)}
_KNOWN_TAGS = {tag for tags in (*_SINGLE.values(), *_LISTS.values()) for tag in tags}
_DECISION = re.compile(r"ASReview_(relevant|irrelevant|not_seen)")
_RAYYAN = re.compile(r"RAYYAN-INCLUSION: \{([^{}]*+)\}")
_VOTE = re.compile(r'=>\s*+"(\w+)"')
_INCLUDED = {"relevant": "1", "irrelevant": "0", "Included": "1", "Excluded": "0"}


@attrs.frozen
class Ris:
    """References in RIS, or from PubMed or Web of Science, with screening decisions as 1 and 0."""

    def sniff(self, source: Source) -> float:
        if citations.dialect_of(source):
            return 0.93
        tags = [found[1] for found in map(_TAGGED.match, sample_lines(source, 30)) if found]
        return 0.93 if (tags[:1] == ["TY"] and len(tags) > 2) or source.suffix == ".ris" else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        old = options.remembered.label_columns if options.remembered else ()
        labels = options.label_columns or [x for x in old if x in _SINGLE or x in _LISTS]
        options = attrs.evolve(
            options,
            text_columns=options.text_columns or ("title", "abstract"),
            label_columns=tuple(labels or (() if options.labelled is False else ("included",))),
        )
        dialect = citations.dialect_of(source)
        references = dialect.references(source) if dialect else _references(source)
        records = ((line, _record(tags)) for line, tags in references)
        return read_records(records, "line", source, options)


def _references(source: Source) -> Iterator[tuple[int, dict[str, list[str]]]]:
    """The first line of each, and the values of each tag. A line with no tag continues a value."""
    tags: dict[str, list[list[str]]] = {}
    oddities = Oddities(source.name, "line")
    start = size = 0
    value: list[str] = []
    for number, line in enumerate(source.lines(), 1):
        found = _TAGGED.match(line.lstrip(" "))
        tag = found[1] if found else None
        if tags and tag in ("TY", "ER"):
            if tag == "TY":
                oddities.note("the reference has no ER line", start)
            yield start, {name: ["\n".join(x) for x in values] for name, values in tags.items()}
            tags = {}
        if found and not tags and tag != "TY" and tag not in _KNOWN_TAGS and start:
            continue  # Ovid names the journal once more after ER
        if found and tag != "ER":
            if not tags:
                start = number
                size = 0
            value = [line.lstrip(" ")[found.end() :].strip()]
            tags.setdefault(found[1], []).append(value)
        elif tags and line.strip():
            value.append(line.strip())
        if tags:
            size += max(len(line), citations.LEAST_LINE_SIZE)
            citations.check_size(size, source, start)
    if tags:
        raise citations.cut_short(source, start)
    oddities.report()


def _record(tags: dict[str, list[str]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, own in _SINGLE.items():
        values = next((tags[tag] for tag in own if any(tags.get(tag, ()))), ())
        record[name] = " ".join(" ".join(values).split())
    for name, own in _LISTS.items():  # EndNote lists keywords on lines without a tag
        record[name] = [
            x for tag in own for lines in tags.get(tag, ()) for x in lines.split("\n") if x
        ]
    record["included"] = _decision(" ".join(record["notes"]))
    return record | {tag: "; ".join(x) for tag, x in tags.items() if tag not in _KNOWN_TAGS}


def _decision(notes: str) -> str | None:
    """ASReview's last, or Rayyan's if its reviewers agree."""
    if decisions := _DECISION.findall(notes):
        return _INCLUDED.get(decisions[-1])
    votes = set(_VOTE.findall(" ".join(_RAYYAN.findall(notes))))
    return _INCLUDED.get(votes.pop()) if len(votes) == 1 else None
