"""Qualtrics' exports, whose header is followed by the questions and perhaps by import ids."""

import itertools
import re
from collections.abc import Iterator
from typing import ClassVar

import attrs

from textmargin import Document
from textmargin.sources import Layout, ReadOptions, Source
from textmargin_plugins.readers import names, surveys
from textmargin_plugins.readers.header import MAX_TITLE_ROWS, Row
from textmargin_plugins.readers.tables import Rows

# The columns that Qualtrics adds to every survey, less the id.
_METADATA_NAMES = (
    "StartDate EndDate Status IPAddress Progress Finished RecordedDate RecipientLastName "
    "RecipientFirstName RecipientEmail ExternalReference LocationLatitude LocationLongitude "
    "DistributionChannel UserLanguage ResponseSet Name ExternalDataReference EmailAddress "
    "LocationAccuracy Q_RecaptchaScore"
)
_METADATA = (*_METADATA_NAMES.split(), "Duration (in seconds)")
_CODES = ("ResponseId", "StartDate", "RecordedDate")
_IMPORT_ID = re.compile(r"""\{"*'?ImportId['"]""")
_ID = re.compile(r"\bResponse[ _]?Id\b", re.IGNORECASE)
_OLD_HEADERS = re.compile(r"\bResponseID\W+ResponseSet\b")


@attrs.frozen
class Qualtrics:
    """A survey's responses in CSV, TSV or Excel. A column is named by its code or its question."""

    reads_targets: ClassVar[bool] = True

    def sniff(self, source: Source) -> float:
        start = surveys.first_rows(source)
        if not _ID.search(start[:9999]) and not surveys.is_workbook(source):
            return 0
        # The id is named in both headers, and in two spellings unlike in a header that is repeated.
        # In another language only the codes of the first header are known.
        has_two = len(set(_ID.findall(start))) > 1 or all(code in start for code in _CODES)
        has_two = has_two and re.search(r"\bR_\w", start) is not None
        return 1 if _IMPORT_ID.search(start) or _OLD_HEADERS.search(start) or has_two else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return surveys.table_reader(source).read_table(source, options, _with_one_header)


def _with_one_header(rows: Rows, options: ReadOptions) -> tuple[Rows, ReadOptions]:
    top = [item for item in itertools.islice(rows, MAX_TITLE_ROWS) if any(map(str.strip, item[1]))]
    at = next((n for n, (_, row) in enumerate(top) if _id_column(row) is not None), None)
    if at is None:
        return itertools.chain(top, rows), options
    place, header = top[at]
    below = top[at + 1 :]
    column = _id_column(header) or 0
    # A response's id starts with R_, while the questions are in the survey's language.
    further = [row for _, row in below[:2] if _is_header(row, column)]
    questions = further[0] if further and not any(map(_IMPORT_ID.match, further[0])) else header
    if header[column].strip() == "V1":  # the old format has the metadata's names in the second row
        header = [
            q if re.fullmatch(r"V\d+", x) else x for x, q in zip(header, questions, strict=False)
        ]
    codes = {names.plain(q): code for q, code in zip(questions, header, strict=False)}
    codes |= {names.plain(code): code for code in header}

    # A column is called as the user calls it, so that a sheet made from these rows has that name.
    old = options.remembered or Layout()
    named = (*options.text_columns, *options.label_columns, *options.other_columns)
    wanted = (*old.text_columns, *old.label_columns, *named)
    renamed = {codes.get(names.plain(name)): name for name in wanted if isinstance(name, str)}
    renamed = {x: name for x, name in renamed.items() if x and names.plain(x) != names.plain(name)}
    header = [renamed.get(code, code) for code in header]
    options = attrs.evolve(options, other_columns=(*options.other_columns, *_METADATA))
    body = [item for item in below if not any(item[1] is row for row in further)]
    return itertools.chain([(place, header)], body, rows), options


def _id_column(row: Row) -> int | None:
    plain = [names.plain(cell) for cell in row]
    return next(
        (n for n, name in enumerate(plain) if name in ("response_id", "responseid", "v1")), None
    )


def _is_header(row: Row, id_column: int) -> bool:
    cell = row[id_column].strip() if id_column < len(row) else ""
    return bool(_IMPORT_ID.match(cell)) or (bool(cell) and not re.match(r"[A-Z]+_|\d", cell))
