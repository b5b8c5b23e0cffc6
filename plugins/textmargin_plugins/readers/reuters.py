"""The Reuters-21578 collection, as it is distributed."""

import html
import re
from collections.abc import Iterator
from typing import Literal

import attrs

from textmargin import DataError, Document, option
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import ignore_encoding, ignore_separator, refuse_columns

_START = re.compile(rb"\s*(<!DOCTYPE lewis|<REUTERS )")
_CONTROL = re.compile(r"&#(\d|[12]\d|3[01]|127);")


@attrs.frozen
class Reuters:
    """Reuters-21578 in SGML: title and body as the text, and the topics as labels."""

    split: Literal["train", "test", "all"] = option(
        "all", "A side of the ModApte split, or every document."
    )

    def sniff(self, source: Source) -> float:
        in_files = any(re.search(r"reut2-\d+\.sgm$", path.lower()) for path in source.paths)
        return 0.95 if in_files or _START.match(source.head) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "reuters")
        ignore_separator(source, options, "each topic is an element of its own")
        ignore_encoding(source, "Reuters-21578")
        documents = [d for name, sgml in _files(source) for d in self._documents(sgml, name)]
        # An archive may hold its files in any order.
        return iter(sorted(documents, key=lambda document: (len(document.id), document.id)))

    def _documents(self, content: bytes, name: str) -> Iterator[Document]:
        sgml = content.decode("latin-1")  # the files are not valid UTF-8
        line = 1
        for position, item in enumerate(sgml.split("<REUTERS ")):
            start = line
            line = line + item.count("\n")
            if position == 0:
                continue
            attributes = dict(re.findall(r'(\w+)="([^"]*)"', item.partition(">")[0][:500]))
            if "</REUTERS>" not in item or "NEWID" not in attributes:
                raise DataError(f"{name}, line {start}: the story is damaged or cut short")
            side = attributes.get("LEWISSPLIT", "") if attributes.get("TOPICS") == "YES" else ""
            if self.split in ("all", side.lower()):
                topics = re.findall(r"<D>([^<]+)</D>", _element(item, "TOPICS"))
                story = Document(attributes["NEWID"], _text(item), list(dict.fromkeys(topics)))
                # Only TOPICS="YES" says that an indexer saw the story.
                if story.text and not topics and attributes.get("TOPICS") != "YES":
                    story.labelled = None
                yield story


def _files(source: Source) -> Iterator[tuple[str, bytes]]:
    if source.paths:
        for path, content in source.files():
            if path.lower().endswith(".sgm"):
                yield f"{source.name}/{path}", content
    else:
        with source.binary() as file:
            yield source.name, file.read()


def _element(item: str, tag: str) -> str:
    return item.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]


def _text(item: str) -> str:
    # An unprocessed story has neither title nor body, only text.
    parts = [_element(item, "TITLE"), _element(item, "BODY")]
    text = "\n".join(filter(None, parts)) or _element(item, "TEXT")
    return html.unescape(_CONTROL.sub(" ", text)).strip()
