"""Excel workbooks, written in constant memory."""

import contextlib
import datetime
import math
import shutil
import tempfile
import warnings
from typing import IO, Any, ClassVar

import attrs

from textmargin import DataError, TextmarginWarning, require
from textmargin.protocols import Table
from textmargin_plugins.writers.text import as_cell, encoded

_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
# Excel counts UTF-16 units, so an emoji is two.
_CELL_UNITS = 32_767


@attrs.frozen
class Excel:
    """A workbook, in which text stays text. Needs the 'tables' extra."""

    suffixes: ClassVar = (".xlsx",)

    def __attrs_post_init__(self) -> None:
        require("xlsxwriter", "tables")  # before any work is done

    def write_table(self, table: Table, file: IO[bytes]) -> None:
        import xlsxwriter

        if len(table.header) > _SHEET_COLUMNS:
            raise DataError(
                f"a sheet holds at most {_SHEET_COLUMNS:,} columns", cure="write CSV instead"
            )
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
            workbook = xlsxwriter.Workbook(f"{scratch}/book.xlsx", settings)
            sheet = _Sheet(workbook)
            try:
                sheet.fill(table)
                workbook.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None  # the OSError, which is reported as for any file
            finally:
                for each in workbook.worksheets():  # Windows deletes no open file
                    with contextlib.suppress(OSError):
                        each.row_data_fh.close()
            with open(workbook.filename, "rb") as book:
                shutil.copyfileobj(book, file)
        if cut := sheet.cut_rows:
            warnings.warn(
                f"{len(cut):,} cells, the first in row {cut[0]}, were cut to a sheet's limit of "
                f"{_CELL_UNITS:,} characters; write CSV to keep them whole",
                TextmarginWarning,
                stacklevel=2,
            )


class _Sheet:
    def __init__(self, workbook: Any) -> None:
        self.cut_rows: list[int] = []
        self._workbook = workbook
        self._sheet = workbook.add_worksheet()
        self._day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def fill(self, table: Table) -> None:
        self._sheet.freeze_panes(1, 0)
        bold = self._workbook.add_format({"bold": True})
        last = 0
        for column, name in enumerate(table.header):
            self._write_text(0, column, name, bold)
        for last, row in enumerate(table.rows, 1):
            if last >= _SHEET_ROWS:
                raise DataError(
                    f"a sheet holds at most {_SHEET_ROWS:,} rows", cure="write CSV instead"
                )
            for column, value in enumerate(row):
                self._write(last, column, value)
        if not last:
            return
        for name, choices in table.choices.items():
            self._add_drop_down(list(choices), list(table.header).index(name), last)

    def _write(self, row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            self._sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value):
            self._sheet.write_number(row, column, value)
        elif _is_sheet_date(value):
            shown = self._moment if isinstance(value, datetime.datetime) else self._day
            self._sheet.write_datetime(row, column, value, shown)
        elif text := as_cell(value):
            self._write_text(row, column, text)

    def _write_text(self, row: int, column: int, text: str, *style: Any) -> None:
        if not _write_string(self._sheet, row, column, text, *style):
            self.cut_rows.append(row + 1)

    def _add_drop_down(self, choices: list[str], column: int, last_row: int) -> None:
        """The choices go on a hidden sheet, since an inline list holds only 255 characters."""
        if not choices:
            return
        source = self._workbook.add_worksheet(f"choices{column + 1}")
        source.hide()
        for row, choice in enumerate(choices):
            _write_string(source, row, 0, choice)
        cells = f"={source.name}!$A$1:$A${len(choices)}"
        # Other values stay allowed: a new category, or several labels.
        rule = {"validate": "list", "source": cells, "show_error": False}
        self._sheet.data_validation(1, column, last_row, column, rule)
        self._sheet.set_column(column, column, min(max(12, *map(len, choices)) + 2, 50))


def _is_sheet_date(value: Any) -> bool:
    """Sheets have no time zones, and their calendar is wrong before March 1900."""
    is_date = isinstance(value, datetime.date)
    return is_date and value.year > 1900 and getattr(value, "tzinfo", None) is None


def _write_string(sheet: Any, row: int, column: int, text: str, *style: Any) -> bool:
    """Write as much of the text as a cell holds, and say whether that was all of it."""
    units = encoded(text).decode().encode("utf-16-le")
    text = units[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy this into the sheet as markup.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
    return len(units) <= 2 * _CELL_UNITS
