"""Plain lines."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, Literal

import attrs

from textmargin import DataError, Document, option, setting
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.columns import Column
from textmargin_plugins.readers.common import (
    SAMPLE_ROWS,
    ignore_separator,
    refuse_columns,
    sample_lines,
)
from textmargin_plugins.readers.labels import LabelParser

_RARE_SEPARATORS = "@~^#|;:"


@attrs.frozen
class Lines:
    """A document on each line. Blank lines count, so that output lines up."""

    label: Literal["first"] | None = option(None, "With first, a line's first word is its label.")
    labels: str | None = option(None, "A file with the labels of each line on the same line.")

    def __attrs_post_init__(self) -> None:
        if self.label and self.labels:
            raise ValueError("give the option 'label' or 'labels', not both")

    def sniff(self, source: Source) -> float:
        return 0.1 if source.sample else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "lines")
        if self.labels:
            return _with_label_file(self.labels, source, options)
        if self.label:
            return _with_first_word(source, options)
        if options.labelled and not options.may_lack_labels:
            raise DataError(
                f"{source.name} is read as plain lines, with no labels", cure=_cure(source)
            )
        ignore_separator(source, options, "plain lines have no labels")
        lines = enumerate(source.lines(), 1)
        return (Document(str(n), line.rstrip("\r\n"), labelled=None) for n, line in lines)


def _with_first_word(source: Source, options: ReadOptions) -> Iterator[Document]:
    sample = [line.split(None, 1)[0] for line in sample_lines(source, SAMPLE_ROWS)]
    rows = (
        (number, *[*line.strip().split(None, 1), "", ""][:2])
        for number, line in enumerate(source.lines(), 1)
        if line.strip() or options.labelled is False
    )
    return _documents(rows, LabelParser(source, options, sample), source)


def _with_label_file(path: str, source: Source, options: ReadOptions) -> Iterator[Document]:
    if not os.path.exists(path):  # it may be beside the texts, or with them in an archive
        folder = source.name if source.paths else os.path.dirname(source.name)
        path = path if path.startswith(folder) else os.path.join(folder, path)
    with Source(path, source.encoding) as labels, _texts(source, path) as texts:

        def rows() -> Iterator[tuple[int, str, str]]:
            for number, (cell, text) in enumerate(
                itertools.zip_longest(labels.lines(), texts.lines()), 1
            ):
                if cell is not None and text is not None:
                    yield number, cell, text.rstrip("\r\n")
                elif (cell or text).strip():
                    longer, shorter = (labels, texts) if text is None else (texts, labels)
                    raise DataError(
                        f"{longer.name}, line {number}: {shorter.name} has no line to go with it"
                    )

        source.detected["labels_from"] = path
        parser = LabelParser(labels, options, sample_lines(labels, SAMPLE_ROWS))
        yield from _documents(rows(), parser, labels)


def _texts(source: Source, labels: str) -> contextlib.AbstractContextManager[Source]:
    """The source itself, or in a folder the one file that is not the labels."""
    others = [path for path in source.paths if PurePath(path).name != PurePath(labels).name]
    if len(others) == 1:
        return Source(f"{source.name}/{others[0]}", source.encoding)
    return contextlib.nullcontext(source)


def _documents(
    rows: Iterator[tuple[Any, ...]], parser: LabelParser, source: Source
) -> Iterator[Document]:
    for number, cell, text in rows:
        try:
            judgement = parser[cell]
        except ValueError as error:
            raise DataError(f"{source.name}, line {number}: {error}") from None
        document = Document(str(number), text)
        document.set_judgements(judgement)
        yield document
    parser.finish()


def _cure(source: Source) -> str:
    """The options that give labels, with a separator if every line has one beside a label."""
    lines = sample_lines(source, SAMPLE_ROWS)
    first_words = Column(0, "", [line.split(None, 1)[0] for line in lines])
    for separator in _RARE_SEPARATORS:
        if lines and all(separator in line for line in lines):
            ends = [Column(0, "", [line.split(separator)[n] for line in lines]) for n in (-1, 0)]
            # In "HELP:billing My invoice", the colon is inside the first word.
            if all(separator in word for word in first_words.values) and first_words.repeats:
                ends.pop()
            if any(end.repeats and end.length < 3 for end in ends):
                return f"if {separator} sets off the label, pass " + setting(
                    "format", f"csv:separator={separator}"
                )
    has_texts = all(len(line.split(None, 1)) > 1 for line in lines)
    if has_texts and first_words.repeats and len(first_words.distinct) > 1:
        some = ", ".join(repr(word[:30]) for word in sorted(first_words.distinct)[:3])
        return f"if first words such as {some} are the labels, pass " + setting(
            "format", "lines:label=first"
        )
    return (
        "save the texts and their labels as a table; or, if another file has a line of labels for "
        f"each of these, pass {setting('format', 'lines:labels=FILE')}"
    )
