"""Sections as lines of text, with nothing that a terminal would act on."""

from collections.abc import Iterable, Iterator, Sequence

from textmargin.display.blocks import Facts, Section, Table
from textmargin.display.formats import is_number, printable


def terminal_lines(sections: Iterable[Section]) -> Iterator[str]:
    for number, section in enumerate(sections):
        if number and not section.joined:
            yield ""
        if section.target:
            yield f"== {printable(section.target)} =="
        for block in section.blocks:
            if isinstance(block, Table):
                yield from _table_lines(block)
            elif isinstance(block, Facts):
                yield from _fact_lines(block)
            else:
                yield printable(block)


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of text, with numbers to the right."""
    from tabulate import tabulate

    header, *body = ([printable(cell) for cell in row] for row in (header, *rows))
    columns = zip(*body, strict=True)
    sides = ["right" if all(map(is_number, column)) else "left" for column in columns]
    # Users' labels stay as they are written: 007 is not the number 7.
    return tabulate(body, header, disable_numparse=True, colalign=sides or None)


def _fact_lines(facts: Facts) -> Iterator[str]:
    width = max(facts.least_width, *(len(label) + 2 for label in facts.lines))
    for label, line in facts.lines.items():
        yield printable(f"{label + ':':<{width}}{line}")


def _table_lines(table: Table) -> Iterator[str]:
    columns = [x for x in (*table.columns, *table.further_columns) if x.in_terminal]
    rows = range(table.n_rows) if table.terminal_rows is None else table.terminal_rows
    shown = rows[: table.terminal_limit]
    if table.as_sentences:
        names, *others = columns
        for row in shown:
            parts = (f"{column.heading} {column.cells[row]}" for column in others)
            yield printable(f"{names.cells[row]}: {'; '.join(parts)}")
    else:
        cells = ([column.cells[row] for column in columns] for row in shown)
        yield from aligned([column.heading for column in columns], cells).split("\n")
    if len(shown) < len(rows):
        yield f"and {len(rows) - len(shown):,} more; {table.whole_in} them all"
