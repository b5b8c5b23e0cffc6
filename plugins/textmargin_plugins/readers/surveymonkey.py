"""SurveyMonkey's exports, whose questions are followed by a row that names their parts."""

import itertools
import re
from collections.abc import Iterator
from typing import ClassVar

import attrs

from textmargin import Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import names, surveys
from textmargin_plugins.readers.header import MAX_TITLE_ROWS, Row
from textmargin_plugins.readers.tables import Rows

_IDS = [re.compile(rf"\b{whose}[ _]?ID\b", re.IGNORECASE) for whose in ("Respondent", "Collector")]
_METADATA = (
    *("Collector ID", "CollectorID", "Start Date", "End Date", "date_created", "date_modified"),
    *("IP Address", "Email Address", "First Name", "Last Name", "Custom Data 1", "custom_1"),
)


@attrs.frozen
class SurveyMonkey:
    """A survey's responses in CSV or Excel. A column is named by its question."""

    reads_targets: ClassVar[bool] = True

    def sniff(self, source: Source) -> float:
        lines = surveys.first_rows(source)[:9999].splitlines()[:MAX_TITLE_ROWS]
        return 0.98 if any(all(x.search(line) for x in _IDS) for line in lines) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return surveys.table_reader(source).read_table(source, options, _with_one_header)


def _with_one_header(rows: Rows, options: ReadOptions) -> tuple[Rows, ReadOptions]:
    options = attrs.evolve(options, other_columns=(*options.other_columns, *_METADATA))
    top = [item for item in itertools.islice(rows, MAX_TITLE_ROWS) if any(map(str.strip, item[1]))]
    for at, ((place, questions), (_, parts)) in enumerate(itertools.pairwise(top)):
        column = _id_column(questions)
        # Every response has an id, so a row without one is no response.
        if column is not None and not "".join(parts[column : column + 1]).strip():
            header = [(place, _joined(questions, parts))]
            responses = _with_ticks_together(itertools.chain(top[at + 2 :], rows), questions, parts)
            return itertools.chain(header, responses), options
    return itertools.chain(top, rows), options


def _with_ticks_together(responses: Rows, questions: Row, parts: Row) -> Rows:
    """A question may have a column for each option, which holds the option's name if it is ticked.

    Its first column, which is named for the whole question, then lists all that are.
    """
    starts = [at for at, question in enumerate(questions) if question.strip()]
    spans = [slice(*pair) for pair in itertools.pairwise([*starts, len(parts)])]
    spans = [span for span in spans if span.stop - span.start > 1]
    for place, row in responses:
        for span in spans:
            pairs = zip(row[span], parts[span], strict=False)
            ticks = [cell for cell, option in pairs if cell and cell == option]
            if ticks and row[span.start] in ("", ticks[0]):
                row[span.start] = "|".join(ticks)
        yield place, row


def _id_column(row: Row) -> int | None:
    plain = [names.plain(cell).replace("_", "") for cell in row]
    return plain.index("respondentid") if "respondentid" in plain else None


def _joined(questions: Row, parts: Row) -> Row:
    """A question with several columns stands only above its first."""
    header = []
    question = ""
    for written, part in itertools.zip_longest(questions, parts, fillvalue=""):
        if written.strip() not in ("", question):
            question = written.strip()
            header.append(question)
        else:
            header.append(f"{question} - {part.strip()}" if part.strip() else "")
    return header
