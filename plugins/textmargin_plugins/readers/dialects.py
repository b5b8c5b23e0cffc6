"""The separator and quoting of a delimited file. `csv.Sniffer` is misled by prose."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import DataError, setting
from textmargin.sources import MAX_DOCUMENT_SIZE, Source
from textmargin_plugins.readers.common import Oddities, take_sample, warn
from textmargin_plugins.readers.header import MAX_TITLE_ROWS, Row, known_names

SEPARATORS = "\t,;|"
_QUOTINGS: dict[str, dict[str, Any]] = {
    "double": {},
    "backslash": {"escapechar": "\\"},
    "single": {"quotechar": "'"},
    "none": {"quoting": csv.QUOTE_NONE},
}


def _reader(lines: Any, separator: str, quotes: str, padded: bool) -> Any:
    if csv.field_size_limit() < MAX_DOCUMENT_SIZE:  # the default is less than a book
        csv.field_size_limit(MAX_DOCUMENT_SIZE)
    settings = _QUOTINGS[quotes]
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True, **settings)


@attrs.frozen
class Trial:
    """The first lines, as one dialect reads them."""

    separator: str
    quotes: str
    padded: bool
    rows: list[Row]
    broken: bool
    width: int
    regularity: float
    """The share of rows that have the usual width."""
    names: int
    """How many usual names of columns the likeliest header has."""
    ambiguous: bool = False
    """Whether quotes as CSV quoting, and as text, both give a regular table."""


def _try(lines: list[str], separator: str, quotes: str, padded: bool, complete: bool) -> Trial:
    rows = []
    broken = False
    try:
        for row in _reader(lines, separator, quotes, padded):
            if any(map(str.strip, row)):
                rows.append(row)
    except csv.Error as error:
        # A sample may end inside a quoted cell.
        broken = complete or "end of data" not in str(error)
    known = [known_names(row) for row in rows[:MAX_TITLE_ROWS]]
    names = max(known, default=0)
    body = rows[known.index(names) :] if names > 1 else rows
    width, count = Counter(map(len, body)).most_common(1)[0] if body else (0, 0)
    return Trial(separator, quotes, padded, rows, broken, width, count / max(len(body), 1), names)


def best_quoting(lines: list[str], separator: str, complete: bool) -> Trial:
    """The quoting under which these lines make the most regular table."""
    mark = re.escape(separator)
    after_first_cell = re.compile(rf'(?:"[^"]*+")*+[^{mark}]*+{mark}([ "])')
    starts_of_second = [found and found[1] for found in map(after_first_cell.match, lines)]
    spaced = starts_of_second.count(" ")
    if starts_of_second[:1] == [" "]:  # the space may be left out before a quoted cell
        spaced += starts_of_second.count('"')
    padded = separator not in "\t " and spaced > 0.9 * max(len(lines), 1)

    def trial(quotes: str) -> Trial:
        return _try(lines, separator, quotes, padded, complete)

    standard = trial("double")
    text = "".join(lines)
    if '\\"' in text and (standard.broken or standard.regularity < 1):
        escaped = trial("backslash")
        if not escaped.broken and (standard.broken or escaped.regularity > standard.regularity):
            return escaped
    opening = re.compile(rf"(?:^|{mark} ?)'")
    if starts := sum(opening.search(line) is not None for line in lines):
        single = trial("single")
        better = standard.broken or single.regularity > standard.regularity
        everywhere = 2 * starts > len(lines) and single.regularity >= standard.regularity
        if not single.broken and single.width > 1 and (better or everywhere):
            return single
    if '"' not in text:
        return standard
    literal = trial("none")
    # In a TSV file, a stray quote can pair with a later one and swallow the rows between.
    swallowed = separator == "\t" and len(standard.rows) < len(literal.rows)
    if swallowed and literal.regularity == 1 and literal.width > 1:
        if standard.broken or standard.regularity < 1:
            return literal
        # Both readings are regular. Stray quotes do not stand alone, or wrap a row's first cell.
        alone = any(cell.strip("' ") == '"' for row in literal.rows for cell in row)
        wrapped = any(re.fullmatch('".*"', row[0]) for row in literal.rows)
        return attrs.evolve(standard if alone or wrapped else literal, ambiguous=True)
    tolerance = 0.9 if separator == "\t" else 1
    return literal if standard.broken and literal.regularity >= tolerance else standard


def best_dialect(lines: list[str], complete: bool, preferred: str) -> Trial:
    """The separator that finds a header, or else makes the most regular table."""
    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text or separator == preferred]
    trials = [best_quoting(lines, separator, complete) for separator in present]

    def rank(trial: Trial) -> tuple[Any, ...]:
        regular = trial.regularity if trial.width > 1 else 0
        # Prose has a space after its commas, and a table seldom has one after its separators.
        spaced = text.count(f"{trial.separator} ") > 0.5 * text.count(trial.separator)
        has_header = trial.names if trial.width > 1 or trial.names > 1 else 0
        return (
            has_header > 1,
            round(regular, 1),
            has_header,
            not spaced,
            trial.separator in ("\t", preferred),
        )

    best = max(trials, key=rank)
    usual = trials[present.index(preferred)]
    # A rare bar or semicolon in a single column of texts is no separator.
    is_one_column = usual.width == usual.regularity == 1 and not usual.broken
    return usual if best.width == 1 and is_one_column else best


def split_rows(
    lines: Iterator[str], first_line: int, dialect: Trial, settled: bool, source: Source
) -> Iterator[tuple[int, Row]]:
    """Each row with the line where it starts. Unless `settled`, the first quote decides quoting."""
    separator = dialect.separator
    start = first_line
    if not settled:
        opening = separator + '"'
        for line in lines:
            if '"' in line and (line[0] == '"' or opening in line):
                window = [line] if source.paused else [line, *take_sample(lines, len, source)]
                following = None if source.paused else next(lines, None)
                complete = following is None and not source.paused
                dialect = best_quoting(window, separator, complete)
                lines = itertools.chain(window, [following] if following else [], lines)
                break
            yield start, line.rstrip("\r\n").split(separator)
            start += 1
    if dialect.ambiguous:
        warn(
            f"{source.name}: quotes could be text, or could wrap cells with line breaks; read as "
            f"quotes={dialect.quotes}. Settle it with {setting('format', 'csv:quotes=none')} or "
            "quotes=double"
        )
    if dialect.quotes != "double":
        source.detected["quotes"] = dialect.quotes
    reader = _reader(lines, separator, dialect.quotes, dialect.padded)
    offset = start
    oddities = Oddities(source.name, "line")
    try:
        for row in reader:
            yield start, row
            end = offset + reader.line_num
            if end - start > 2 and _holds_rows(row, separator):
                oddities.note("a quoted cell seems to hold whole rows; is a quote unclosed?", start)
            start = end
    except csv.Error as error:
        if "field limit" in str(error):
            reason = f"a cell is over the limit of {MAX_DOCUMENT_SIZE // 2**20} MB"
        else:
            reason = "a quote is not closed, or the file is cut short"
        raise DataError(
            f"{source.name}, line {start}: {reason}",
            cure="if quotes are just text in this file, pass "
            f"{setting('format', 'csv:quotes=none')}",
        ) from None
    oddities.report()


def _holds_rows(row: Row, separator: str) -> bool:
    inner = max(row, key=len).split("\n")[1:-1]
    tight = re.compile(rf"{re.escape(separator)}(?![ \r]|$)")
    return bool(inner) and all(len(tight.findall(line)) == len(row) - 1 > 0 for line in inner)
