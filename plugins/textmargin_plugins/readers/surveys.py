"""What the readers of surveys share: a look at the header, and the reader of the table."""

import contextlib
import re
from functools import partial

from textmargin import require
from textmargin.sources import Source
from textmargin_plugins.readers.common import as_text
from textmargin_plugins.readers.delimited import Csv
from textmargin_plugins.readers.excel import Excel, open_workbook
from textmargin_plugins.readers.header import MAX_TITLE_ROWS

_ID = re.compile(rb"Respon(?:se|dent)[ _]?[Ii][Dd]|respondent_id|ImportId")
_BLOCK = 2**20


def is_workbook(source: Source) -> bool:
    return Excel().sniff(source) > 0


def table_reader(source: Source) -> Excel | Csv:
    return Excel(header=True) if is_workbook(source) else Csv(header=True)


def first_rows(source: Source) -> str:
    """The start of a table, as text. Empty for JSON, and for a workbook that is no survey."""
    if not is_workbook(source):
        return "" if source.sample.lstrip().startswith(("{", "[")) else source.sample
    if not _mentions_id(source):
        return ""
    calamine = require("python_calamine", "tables")
    with source.binary() as file, contextlib.suppress(calamine.CalamineError):
        sheet = open_workbook(file, source).get_sheet_by_index(0, load_merged_cells=False)
        rows = sheet.to_python(nrows=MAX_TITLE_ROWS)
        return "\n".join("\t".join(map(as_text, row)) for row in rows)
    return ""  # the workbook's own reader says what is wrong


def _mentions_id(source: Source) -> bool:
    """Loading a sheet takes far longer than searching its strings, which are in any order."""
    if not source.paths:
        return _ID.search(source.head) is not None
    for path, file in source.binary_files():
        if path == "xl/sharedStrings.xml":
            blocks = iter(partial(file.read, _BLOCK), b"")
            if any(map(_ID.search, blocks)):
                return True
        elif path in ("xl/worksheets/sheet1.xml", "content.xml") and _ID.search(file.read(_BLOCK)):
            return True
    return False
