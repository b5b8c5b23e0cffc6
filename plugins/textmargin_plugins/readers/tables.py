"""Documents from rows of text cells, as CSV and spreadsheets have."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator

from textmargin import DataError, Document, setting
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column, check_width
from textmargin_plugins.readers.common import NULL, Oddities, take_sample, warn
from textmargin_plugins.readers.header import (
    Row,
    are_names,
    count_lone_texts,
    count_titles,
    filled,
    find_header,
    is_stray_header,
    is_total,
    rows_above,
    without_sorted_header,
)
from textmargin_plugins.readers.labels import BLANK, UNLABELLED, marked, pooled
from textmargin_plugins.readers.selection import Selection, select_columns
from textmargin_plugins.readers.threads import message_ids

Rows = Iterator[tuple[int, Row]]
Prepare = Callable[[Rows, ReadOptions], tuple[Rows, ReadOptions]]
"""How the reader of some program's exports turns their rows into those of a plain table."""


def _is_blank(row: Row) -> bool:
    """Empty, or the fence that Markdown puts around a pasted table."""
    if len(row) == 1 and re.fullmatch(r"```\w{0,9}", row[0]):
        return True
    return not any(map(str.strip, row))


class Table:
    """Rows, each with its place in the file.

    `joiner` mends a text that spilled into more cells. `arrived` is how many rows of a slow pipe
    can be sampled without waiting.
    """

    def __init__(
        self,
        rows: Rows,
        source: Source,
        options: ReadOptions,
        *,
        header: bool | None,
        unit: str,
        joiner: str,
        arrived: int | None = None,
    ) -> None:
        self._source = source
        self._options = options
        self._unit = unit
        self._joiner = joiner
        self._oddities = Oddities(source.name, unit)
        self._rest = rows
        with_content = (item for item in rows if not _is_blank(item[1]))
        if arrived is None:
            self._sample = take_sample(with_content, lambda item: sum(map(len, item[1])), None)
        else:
            self._sample = list(itertools.islice(with_content, max(arrived, 1)))
            if len(self._sample) == 1 and header is not False and are_names(self._sample[0][1], 0):
                self._sample += itertools.islice(with_content, 1)  # shows whether it is a header
        self._may_have_header = header is not False
        self._header = self._take_header(header) if self._sample else []
        self._sample = self._sample or list(itertools.islice(with_content, 1))

    def documents(self) -> Iterator[Document]:
        if not self._sample:
            return
        source = self._source
        options = self._options
        columns = self._columns()
        chosen = select_columns(columns, source, options, has_header=bool(self._header))
        parser = chosen.parser(source, options)
        ticked = chosen.ticked()
        further = chosen.further_targets(columns, source, options)
        width = len(columns)
        keys = [column.name for column in columns]
        text_at = [column.position for column in chosen.text]
        labels_at = [column.position for column in chosen.labels]
        only_text = text_at[0] if len(text_at) == 1 else None
        only_labels = labels_at[0] if len(labels_at) == 1 and not chosen.marks else None
        id_at = chosen.id.position if chosen.id else None
        header = self._header[:width] if filled(self._header) > 1 else None
        header_may_follow = self._may_have_header and not self._header
        keep_fields = chosen.keeps_fields(source, options)
        judgement = BLANK
        targets = None
        number = 0
        rows: Rows = itertools.chain(self._sample, self._rest)
        if header_may_follow and only_text is not None and only_labels is not None:
            rows = without_sorted_header(rows, chosen.text[0], chosen.labels[0], self._oddities)
        for place, row in rows:
            spare: Row = []
            if len(row) != width:
                if _is_blank(row):
                    continue
                row, spare = self._fitted(row, place, columns, chosen)
            if only_text is not None:
                text = row[only_text] if row[only_text] != NULL else ""
            else:
                text = "\n".join(row[at] for at in text_at if row[at] not in ("", NULL))
            if (not text or text.isspace()) and not any(map(str.strip, row)):
                continue
            if row == header:
                self._oddities.note("the header again, which was skipped", place)
                continue
            if header_may_follow and len(text) < 20 and is_stray_header(row):
                self._oddities.note("a header among the documents, which was skipped", place)
                continue
            if len(text) < 15 and only_labels is not None and is_total(row, text, chosen.labels[0]):
                self._oddities.note("a row of totals, which was skipped", place)
                continue
            try:
                if only_labels is not None:
                    judgement = parser[row[only_labels]]
                elif chosen.marks:
                    judgement = marked(((keys[at], row[at]) for at in labels_at), ticked)
                elif labels_at:
                    judgement = pooled([parser[row[at]] for at in labels_at])
                if further:
                    targets = {
                        x.name: [x.parser[row[x.column.position]] if x.column else UNLABELLED]
                        for x in further
                    }
            except ValueError as error:
                raise DataError(f"{self._place(place)}: {error}") from None
            number += 1
            fields = None
            if keep_fields:
                fields = dict(zip(keys, row, strict=True))
                fields.update((f"column {n}", x) for n, x in enumerate(spare, width + 1))
            name = (id_at is not None and row[id_at].strip()) or str(number)
            document = Document(name, text, judgement.labels, None, fields, judgement.labelled)
            document.ruled_out = judgement.ruled_out
            document.targets = targets
            if chosen.thread:
                document.thread = message_ids(row[column.position] for column in chosen.thread)
            yield document
        parser.finish()
        for target in further:
            target.parser.finish()
        self._oddities.report()

    def _place(self, place: int) -> str:
        return f"{self._source.name}, {self._unit} {place}"

    def _take_header(self, has_header: bool | None) -> Row:
        rows = [row for _, row in self._sample]
        position = None
        certain = True
        if has_header is not False:
            position, certain = find_header(rows, self._options, forced=bool(has_header))
        self._source.detected["header"] = position is not None
        if position is None:
            self._take_titles(rows)
            return []
        start, are_documents = rows_above(rows, position)
        if start < position:
            fate = "read as documents" if are_documents else "skipped as titles"
            warn(
                f"{self._place(self._sample[position][0])} was read as the header, and the "
                f"{position - start} full rows above it were {fate}; "
                "if that is wrong, move the header to the top"
            )
        if titles := start if are_documents else position:
            self._source.detected["title_rows"] = titles
        if not certain:
            warn(
                f"{self._place(self._sample[position][0])} was read as the names of the columns; "
                f"if it is a document, give {setting('format')} the option header=false"
            )
        del self._sample[position], self._sample[:titles]
        return rows[position]

    def _take_titles(self, rows: list[Row]) -> None:
        """In a table with no header, a title looks like a text that has no label yet."""
        place = self._place(self._sample[0][0])
        lone, are_apart = count_lone_texts(self._sample)
        if titles := count_titles(rows) or (lone if are_apart else 0):
            warn(f"{place}: skipped {titles} title rows from here")
            del self._sample[:titles]
        elif lone:
            warn(
                f"{place}: only the {lone} rows at the top have a single cell. They were read as "
                "documents; if they are a title, delete them or leave an empty row below them"
            )

    def _columns(self) -> list[Column]:
        """Every column but the unnamed ones on the right that are mostly empty."""
        rows = [row for _, row in self._sample]
        width = len(self._header) or Counter(map(len, rows)).most_common(1)[0][0]
        check_width(width, self._source)
        header = self._header or [""] * width
        share = 0.5 if self._header else 0.1
        while width > 1 and names.is_unnamed(header[width - 1]):
            if sum(filled(row[width - 1 : width]) for row in rows) > share * len(rows):
                break
            width -= 1
        whole = [row for row in rows if not filled(row[width:])] or rows
        columns: list[Column] = []
        taken: set[str] = set()
        for position, written in enumerate(header[:width]):
            name = written.strip() or f"column {position + 1}"
            cells = [row[position] if position < len(row) else "" for row in whole]
            column = Column(position, name, cells, named=not names.is_unnamed(written))
            while column.name in taken:
                column.name += f" ({position + 1})"
            taken.add(column.name)
            columns.append(column)
        return columns

    def _fitted(
        self, row: Row, place: int, columns: list[Column], chosen: Selection
    ) -> tuple[Row, Row]:
        """A row of the table's width, and the cells that belong to no column."""
        width = len(columns)
        if len(row) < width:
            if any(column.position >= len(row) for column in (*chosen.text, *chosen.labels)):
                self._oddities.note("too few cells; the missing ones were read as empty", place)
            return row + [""] * (width - len(row)), []
        end = len(row)
        while end > width and not row[end - 1].strip():
            end -= 1
        if end == width:
            return row[:width], []
        at = chosen.text[-1].position
        after = at + 1 + end - width
        joined = [*row[:at], self._joiner.join(row[at:after]), *row[after:end]]

        def familiar(cells: Row) -> int:
            return sum(cells[c.position].strip() in c.distinct for c in columns[at + 1 :])

        if at == width - 1 or familiar(joined) > familiar(row):
            self._oddities.note("the text spilled into further cells, and was joined", place)
            return joined, []
        if familiar(row) > familiar(joined):
            self._oddities.note("cells beyond the last column are neither text nor labels", place)
            return row[:width], row[width:end]
        raise DataError(
            f"{self._place(place)}: {end} cells where the table has {width} columns",
            cure="put quotes around a cell that holds the separator, or name the extra column",
        )
