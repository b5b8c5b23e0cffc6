"""Finding the header of a table, if it has one, below any title rows."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from textmargin import setting
from textmargin.sources import ReadOptions
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import NUMBER, Column
from textmargin_plugins.readers.common import Oddities

Row = list[str]

MAX_TITLE_ROWS = 30
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d]\w*([ .-]\w+)?")


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def known_names(row: Sequence[str], wanted: frozenset[str] = frozenset()) -> int:
    """How many cells are usual names of columns, or names that the user gave."""
    short = [cell for cell in row[:200] if len(cell) < 100]
    return sum(names.plain(cell) in names.KNOWN or names.plain(cell) in wanted for cell in short)


def find_header(rows: list[Row], options: ReadOptions, forced: bool) -> tuple[int | None, bool]:
    """The position of the header among rows that are not blank, and whether that is certain."""
    given = (*options.text_columns, *options.label_columns)
    wanted = frozenset(names.plain(n) for n in given if isinstance(n, str) and not n.isdecimal())
    usual = Counter(map(filled, rows)).most_common(1)[0][0]
    first_full = next((n for n, row in enumerate(rows) if filled(row) >= min(usual, 2)), 0)
    if (position := _with_names(rows, wanted, first_full)) is not None:
        return position, True
    old_text = options.remembered.text_columns if options.remembered else ()
    for position, row in enumerate(rows[:MAX_TITLE_ROWS]):
        is_remembered = old_text and set(old_text) <= {cell.strip() for cell in row}
        if is_remembered and position >= first_full and not _recurs(row, rows[position + 1 :]):
            return position, True
        known = known_names(row, wanted)
        if known >= 2 and known == filled(row) and not _recurs(row, rows[position + 1 :]):
            return position, True
        below_titles = all(filled(above) < filled(row) for above in rows[:position])
        if known and position >= first_full and below_titles and filled(row) >= usual - 1:
            is_wanted = any(names.plain(cell) in wanted for cell in row)
            if is_wanted or (are_names(row, known) and not _recurs(row, rows[position + 1 :])):
                return position, True
    if first_full >= MAX_TITLE_ROWS:
        first_full = 0
    row = rows[first_full]
    below = rows[first_full + 1 :]
    if forced:
        return first_full, True
    if not below or _recurs(row, below):
        return None, True
    columns = [Column(n, "", [r[n] for r in below if n < len(r)]) for n in range(len(row))]
    typed = [c for c in columns if row[c.position].strip() and (c.is_number or c.is_date)]
    if not are_names(row, 0):
        # Questions and code numbers are names too, if the rest of the row shows a header.
        tops = (Column(0, "", [row[c.position]]) for c in typed if len(c.values) > 2)
        is_unlike = any(top.values and not re.search(r"\d", top.values[0]) for top in tops)
        return (first_full, True) if usual > 1 and (is_unlike or _has_series(row)) else (None, True)
    if typed:
        return first_full, True
    if usual == 1:
        is_name = names.BODY.intersection(names.words_of(row[0])[-1:]) and len(row[0].split()) < 3
        return (first_full, False) if is_name else (None, True)
    # Labels recur, and the top cell of their column does not: it is a name, or a rare label.
    shorter = any(c.is_prose and 2 * len(row[c.position].split()) <= c.length for c in columns)
    few_labels = any(c.values and 2 * len(c.distinct) <= len(c.values) for c in columns)
    brief = all(len(cell.split()) <= 2 for cell in row)
    return (first_full, False) if shorter or (few_labels and brief) else (None, True)


def _with_names(rows: list[Row], wanted: frozenset[str], first_full: int) -> int | None:
    """The row that has every column which the user named, wherever sorting has put it."""
    for position, row in enumerate(rows if wanted else ()):
        cells = {names.plain(cell): n for n, cell in enumerate(row)}
        if position >= first_full and wanted <= cells.keys():
            # A label may be spelt as a column is, but then it recurs in other kinds of row.
            at = cells[min(wanted)]
            alike = (other for other in rows if other[at : at + 1] == row[at : at + 1])
            if all(other == row for other in alike):
                return position
    return None


def _has_series(row: Row) -> bool:
    """Such as Code 1 and Code 2."""
    cells = {names.plain(cell) for cell in row if len(cell) < 40}
    return any(cell.endswith("_1") and f"{cell[:-1]}2" in cells for cell in cells)


def without_sorted_header(
    rows: Iterator[tuple[int, Row]], text: Column, labels: Column, oddities: Oddities
) -> Iterator[tuple[int, Row]]:
    """Skip a row of short names whose label no other row has, where labels otherwise recur.

    It is held back until its label comes again, or the file ends.
    """
    counts = Counter(labels.values)
    if text.length < 4 or sum(count == 1 for count in counts.values()) > 1 or len(text.values) < 6:
        yield from rows
        return
    known = {label for label, count in counts.items() if count > 1}
    held: dict[str, tuple[int, Row]] = {}
    for place, row in rows:
        label = row[labels.position].strip() if labels.position < len(row) else ""
        if label and label not in known:
            known.add(label)
            if all(_NAME.fullmatch(cell.strip()) for cell in row) and len(row) > 1:
                held[label] = place, row
                continue
        if label in held:
            yield held.pop(label)
        yield place, row
    if len(held) > 1:  # a table has one header
        yield from held.values()
    elif held:
        place, _ = held.popitem()[1]
        cure = f"if it is a document, give {setting('format')} the option header=false"
        oddities.note(f"a header among the documents, which was skipped; {cure}", place)


def is_total(row: Row, text: str, labels: Column) -> bool:
    """Whether a row with no text of its own sums up the numbers in the column of labels."""
    label = row[labels.position].strip()
    if (text.strip() and not _TOTAL.fullmatch(text.strip())) or not NUMBER.fullmatch(label):
        return False
    says_so = any(_TOTAL.fullmatch(cell.strip()) for cell in row)
    return says_so and labels.repeats and labels.values.count(label) < 2


def is_stray_header(row: Row) -> bool:
    """Whether a row among the documents names a text column and a label column."""
    plain = {names.plain(cell) for cell in row if len(cell) < 100}
    return not (names.TEXT.isdisjoint(plain) or names.CATEGORY.isdisjoint(plain))


def rows_above(rows: list[Row], header: int) -> tuple[int, bool]:
    """Where the full rows above the header start, and whether they are documents.

    Sorting or shuffling a file moves its header down among the documents.
    """
    width = max(2, Counter(map(filled, rows[header:])).most_common(1)[0][0])
    start = next((n for n in range(header) if filled(rows[n]) >= width), header)
    above = rows[start:header]
    others = rows[start:header] + rows[header + 1 :]
    for n in range(len(rows[header]) if above else 0):
        column = Column(n, "", [row[n] for row in others if n < len(row)])
        counts = Counter(column.values)
        recurring = sum(n < len(row) and counts[row[n].strip()] > 1 for row in above)
        if column.repeats and 2 * recurring > len(above):
            return start, True
    return start, False


def count_titles(rows: list[Row]) -> int:
    """Title rows where there is no header: a lone cell, above labels or ids and unlike them."""
    lone = len(list(itertools.takewhile(lambda row: filled(row) == filled(row[:1]) == 1, rows)))
    below = Column(0, "", [row[0] for row in rows[lone:]])
    is_table = 2 * sum(filled(row) > 1 for row in rows[lone:]) > len(rows)
    if not is_table or below.length > 2 or not (below.repeats or below.is_number):
        return 0
    values = (row[0].strip() for row in rows[:lone])
    return 0 if any(x in below.distinct or NUMBER.fullmatch(x) for x in values) else lone


def count_lone_texts(rows: list[tuple[int, Row]]) -> tuple[int, bool]:
    """Lone cells above rows that all have more, and whether a gap sets them apart as titles."""
    lone = len(list(itertools.takewhile(lambda x: filled(x[1]) == filled(x[1][:1]) == 1, rows)))
    body = rows[lone:]
    if not 0 < lone < len(body) - 1 or any(filled(row) < 2 for _, row in body):
        return 0, False
    gaps = [
        after - place > 1 + sum(cell.count("\n") for cell in row)
        for (place, row), (after, _) in itertools.pairwise(rows[lone - 1 :])
    ]
    return lone, gaps[0] and not any(gaps[1:])


def are_names(row: Row, known: int) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    sentences = sum(
        len(cell.split()) > 4 or re.search(r"[!?。]|\w\.$", cell) is not None for cell in cells
    )
    numbers = sum(NUMBER.fullmatch(cell) is not None for cell in cells)
    # A survey has questions for names, and 0/1 columns may have numbers.
    return known >= 2 or (known == 1 and len(cells) > 2) or not (sentences or numbers)


def _recurs(row: Row, below: list[Row]) -> bool:
    """Whether the row's cells are values of their columns, as in a file with no header."""
    others = [other for other in below if other != row]
    cells = [(n, cell) for n, cell in enumerate(row) if cell.strip() and not cell.isdigit()]
    if known_names(row) > 1:
        return False
    for n, cell in cells:  # a rare label such as "review", beside its text
        if names.plain(cell) in names.BODY and len(cells) == 2 and len(" ".join(row).split()) > 3:
            column = Column(n, "", [other[n] for other in others if n < len(other)])
            if column.repeats and column.length < 2:
                return True
    return any(n < len(other) and other[n] == cell for other in others for n, cell in cells)
