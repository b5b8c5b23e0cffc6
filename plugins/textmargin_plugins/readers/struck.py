"""Labels that a person has struck through, in a workbook that textmargin wrote to be filled in."""

import itertools
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from textmargin.sources import Source, sheet_columns
from textmargin_plugins.readers.header import Row

_STYLES = "xl/styles.xml"
_WORKBOOK = "xl/workbook.xml"
_LINKS = "xl/_rels/workbook.xml.rels"


def without_struck_labels(
    rows: Iterator[Row], title: str, file: IO[bytes], source: Source
) -> Iterator[Row]:
    """Such a cell is read as blank. calamine gives no formats, so they are looked up here."""
    top = list(itertools.islice(rows, 2))
    columns = {name: [cell] for name, cell in zip(*top, strict=True)} if len(top) == 2 else {}
    sheet = sheet_columns(columns)
    column = 0
    struck = set()
    if sheet and sheet.labels and sheet.kind != "corrections" and _STYLES in source.paths:
        column = top[0].index(sheet.labels)
        with zipfile.ZipFile(file) as archive:
            struck = set(_struck_rows(archive, title, column))
    for number, row in enumerate(itertools.chain(top, rows), 1):
        if number in struck and number > 1:
            row[column] = ""
        yield row


def _struck_rows(archive: zipfile.ZipFile, title: str, column: int) -> Iterator[int]:
    styles = ElementTree.fromstring(archive.read(_STYLES))
    fonts = {
        str(number)
        for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if any(x.get("val", "1") in ("1", "true") for x in font.iterfind("{*}strike"))
    }
    formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    struck = {str(number) for number, each in formats if each.get("fontId") in fonts}
    if not struck:
        return
    letters = _letters(column)
    with archive.open(_part_of(archive, title)) as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag.endswith("}row"):
                number = element.get("r", "")
                if any(x.get("r") == letters + number and x.get("s") in struck for x in element):
                    yield int(number)
                element.clear()


def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _part_of(archive: zipfile.ZipFile, title: str) -> str:
    sheets = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind("{*}sheets/{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read(_LINKS))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return posixpath.join("/xl", target).lstrip("/")
