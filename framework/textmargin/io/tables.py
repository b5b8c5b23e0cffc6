"""Rows as JSON Lines, CSV, TSV or a workbook, in constant memory."""

import csv
import datetime
import itertools
import json
import math
import pickle
import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import IO, Any

from textmargin.errors import DataError, TextmarginWarning, require
from textmargin.io.targets import encoded

TABLE_FORMATS = ("jsonl", "csv", "tsv", "xlsx")

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_NOT_ONE_PLAIN_LABEL = re.compile(r"[|;,\n]|^[\[({]")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str)


def to_json(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:  # NaN is not JSON
        return _ENCODER.encode(json.loads(json.dumps(value, default=str), parse_constant=_nothing))


def _nothing(_: str) -> None:
    return None


def labels_cell(labels: Sequence[str]) -> str:
    """Labels joined by bars, or as a JSON list where that would read back differently."""
    cell = "|".join(labels)
    if any(map(_NOT_ONE_PLAIN_LABEL.search, labels)) or _guarded(cell) != cell:
        return to_json(list(labels))
    return cell


def write_json_lines(rows: Iterable[Mapping[str, Any]], file: IO[bytes]) -> None:
    for row in rows:
        file.write(encoded(to_json(row) + "\n"))


def write_csv(
    header: Sequence[str], rows: Iterable[Sequence[Any]], file: IO[bytes], separator: str = ","
) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    sink = SimpleNamespace(write=lambda line: file.write(encoded(line)))
    writer = csv.writer(sink, delimiter=separator)
    writer.writerow(map(_guarded, header))
    # Lines of a TSV cell can pass for rows with stray quotes; quoting every cell rules that out.
    careful = csv.writer(sink, delimiter=separator, quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_guarded(_as_cell(value)) for value in row]
        has_tab = separator == "\t" and any("\t" in cell for cell in cells)
        (careful if has_tab else writer).writerow(cells)


def _as_cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return to_json(value)
    return "" if value is None else str(value)


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def write_xlsx(header: Sequence[str], rows: Iterable[Sequence[Any]], file: IO[bytes]) -> None:
    """Text is written as text, so nothing becomes a formula, a link or a date."""
    xlsxwriter = require("xlsxwriter", "tables")
    if len(header) > _SHEET_COLUMNS:
        raise DataError(f"a sheet holds at most {_SHEET_COLUMNS:,} columns; write CSV instead")
    cut = []
    with tempfile.TemporaryDirectory() as scratch:
        workbook = xlsxwriter.Workbook(
            f"{scratch}/book.xlsx", {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for column, name in enumerate(header):
            sheet.write_string(0, column, name, bold)
        for number, row in enumerate(rows, 1):
            if number >= _SHEET_ROWS:
                raise DataError(f"a sheet holds at most {_SHEET_ROWS:,} rows; write CSV instead")
            for column, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, column, value)
                elif isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value):
                    sheet.write_number(number, column, value)
                elif _is_sheet_date(value):
                    shown = moment if isinstance(value, datetime.datetime) else day
                    sheet.write_datetime(number, column, value, shown)
                elif text := encoded(_as_cell(value)).decode():
                    cut += [number + 1] if len(text) > _CELL_CHARACTERS else []
                    _write_text(sheet, number, column, text[:_CELL_CHARACTERS])
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, which is reported as for any file
        with open(workbook.filename, "rb") as book:
            while block := book.read(2**20):
                file.write(block)
    if cut:
        warnings.warn(
            f"{len(cut):,} cells, the first in row {cut[0]}, were cut to a sheet's limit of "
            f"{_CELL_CHARACTERS:,} characters; write CSV to keep them whole",
            TextmarginWarning,
            stacklevel=2,
        )


def _is_sheet_date(value: Any) -> bool:
    """Sheets have no time zones, and their calendar is wrong before March 1900."""
    is_date = isinstance(value, datetime.date)
    return is_date and value.year > 1900 and getattr(value, "tzinfo", None) is None


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy this into the sheet as markup.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)


def aligned(
    rows: Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]], spool: IO[bytes]
) -> tuple[list[str], Iterator[list[Any]]]:
    """A header and rows from the user's cells and ours.

    The last record may bring a new column, so rows wait in `spool`, a private file, to the end.
    """
    theirs: dict[str, Any] = {}
    ours: dict[str, Any] = {}
    count = 0
    for fields, added in rows:
        theirs.update(fields)
        ours.update(added)
        pickle.dump((dict(fields), added), spool)
        count += 1
    spool.seek(0)
    header = list(theirs)
    for name in ours:
        header.append(next(n for n in _numbered(name) if n not in header))
    return header, (
        [*map(fields.get, theirs), *map(added.get, ours)]
        for fields, added in map(pickle.load, itertools.repeat(spool, count))
    )


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in itertools.count(2))
