"""Spreadsheets."""

import contextlib
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, ClassVar
from xml.etree import ElementTree

import attrs

from textmargin import DataError, Document, TextmarginError, option, require, setting
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import as_text, ignore_encoding, warn
from textmargin_plugins.readers.header import MAX_TITLE_ROWS, Row, known_names
from textmargin_plugins.readers.struck import without_struck_labels
from textmargin_plugins.readers.tables import Prepare, Rows, Table

MAX_CELLS = 50_000_000
_OLD_EXCEL = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")\d+"')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Span = tuple[tuple[int, int], tuple[int, int]]
_CELL_WITH_VALUE = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')


@attrs.frozen
class Excel:
    """A sheet of an Excel or OpenDocument workbook."""

    reads_targets: ClassVar[bool] = True

    sheet: str | None = option(None, "Its name or number; by default the first with a header.")
    header: bool | None = option(None, "Whether a row names the columns; detected by default.")

    def sniff(self, source: Source) -> float:
        is_workbook = source.head.startswith(_OLD_EXCEL) or _WORKBOOK_PARTS & set(source.paths)
        return 0.95 if is_workbook or (source.suffix in (".xlsx", ".xlsm") and source.paths) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return self.read_table(source, options)

    def read_table(
        self, source: Source, options: ReadOptions, prepare: Prepare | None = None
    ) -> Iterator[Document]:
        ignore_encoding(source, "a workbook")
        with source.binary() as file, _naming_damage(source):
            workbook = open_workbook(file, source)
            title = self._title(workbook, source)
            if title is None:
                return
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=not _is_ods(source))
            source.detected["sheet"] = sheet.name
            cells = _rows(sheet, _merged_cells(sheet, file, source))
            rows: Rows = enumerate(without_struck_labels(cells, sheet.name, file, source), 1)
            if prepare:
                rows, options = prepare(rows, options)
            table = Table(rows, source, options, header=self.header, unit="row", joiner=" ")
            for document in table.documents():
                if document.fields:
                    document.fields = {
                        name: getattr(cell, "value", cell) for name, cell in document.fields.items()
                    }
                yield document

    def _title(self, workbook: Any, source: Source) -> str | None:
        """Of the sheet to read; None if all are empty."""
        titles = workbook.sheet_names
        if self.sheet is not None:
            by_number = {str(number): title for number, title in enumerate(titles, 1)}
            title = self.sheet if self.sheet in titles else by_number.get(self.sheet)
            if title is None:
                raise DataError(f"{source.name} has no sheet {self.sheet!r}, only {titles}")
            return title
        shown = [s.name for s in workbook.sheets_metadata if "Hidden" not in str(s.visible)]
        ranks = {}
        for title in shown:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            if sheet.start is not None:
                top = [list(map(as_text, row)) for row in sheet.to_python(nrows=MAX_TITLE_ROWS)]
                ranks[title] = min(2, max(map(known_names, top), default=0)), sheet.width > 1
        if not ranks:
            return None
        chosen = max(ranks, key=ranks.__getitem__)
        if others := [repr(title) for title in ranks if title != chosen]:
            warn(
                f"{source.name}: read the sheet {chosen!r} and not {', '.join(others)}; choose "
                f"with {setting('format', 'excel:sheet=NAME')}"
            )
        return chosen


def open_workbook(file: IO[bytes], source: Source) -> Any:
    calamine = require("python_calamine", "tables")
    if source.paths:  # listing them has checked the unpacked size
        _check_extent(file, source)
        file.seek(0)
    return calamine.CalamineWorkbook.from_filelike(file)


class _TypedCell(str):
    """A number or date as text, which keeps its value for output beside the predictions."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> str:
        cell = cls(as_text(value))
        cell.value = int(cell) if cell.isdecimal() else value
        return cell


def _rows(sheet: Any, merged: Iterable[_Span]) -> Iterator[Row]:
    if sheet.start is None:
        return
    rows = sheet.to_python(skip_empty_area=False)
    # A cell merged down a column is stored once, but belongs to each row that it spans.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    for row in rows:
        yield [cell if type(cell) is str else _TypedCell.of(cell) for cell in row]


def _is_ods(source: Source) -> bool:
    return "content.xml" in source.paths


def _merged_cells(sheet: Any, file: IO[bytes], source: Source) -> list[_Span]:
    """The first and last cell of each. calamine reports those of Excel's formats only."""
    if not _is_ods(source):
        return sheet.merged_cell_ranges
    with zipfile.ZipFile(file) as archive:
        if not any(map(_MERGED_ROWS.search, _overlapping_blocks(archive, "content.xml"))):
            return []
        with archive.open("content.xml") as xml:
            return list(_ods_spans(xml, sheet.name))


def _ods_spans(xml: IO[bytes], title: str) -> Iterator[_Span]:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{what}", 1))

    row = 0
    spans = []
    for _, element in ElementTree.iterparse(xml):
        if element.tag == f"{_ODS_TABLE}table-row":
            column = 0
            for cell in element:
                if (height := count(cell, "rows-spanned")) > 1:
                    spans.append(((row, column), (row + height - 1, column)))
                column += count(cell, "columns-repeated")
            row += count(element, "rows-repeated")
            element.clear()
        elif element.tag == f"{_ODS_TABLE}table":
            if element.get(f"{_ODS_TABLE}name") == title:
                yield from spans
            row = 0
            spans = []


def _overlapping_blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    with archive.open(part) as xml:
        tail = b""
        while block := xml.read(2**20):
            yield tail + block
            tail = block[-200:]


@contextlib.contextmanager
def _naming_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (TextmarginError, Warning, MemoryError):
        raise
    except BaseException as error:
        # A panic in calamine arrives as an exception that is not an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise DataError(f"{source.name} is not a readable workbook ({error})") from error


def _check_extent(file: IO[bytes], source: Source) -> None:
    """calamine allocates a whole rectangle, so one far cell would take all the memory."""
    with zipfile.ZipFile(file) as archive:
        for part in archive.namelist():
            if "worksheets/" not in part or not part.endswith(".xml"):
                continue
            rows = columns = 0
            for cells in map(_CELL_WITH_VALUE.findall, _overlapping_blocks(archive, part)):
                rows = max([rows, *map(int, {row for _, row in cells})])
                columns = max([columns, *map(_column_number, {name for name, _ in cells})])
            if rows * columns > MAX_CELLS:
                raise DataError(
                    f"{source.name}: a sheet spans {rows:,} rows and {columns:,} columns, over "
                    f"the limit of {MAX_CELLS:,} cells",
                    cure="delete stray cells, or save it as CSV",
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
