"""Sections as escaped HTML that needs no style sheet and no script."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from textmargin.display.blocks import BRIEF_ROWS, Column, Facts, Section, Table

# A notebook is saved with its outputs.
_MOST_ROWS = 50


def notebook_html(sections: Iterable[Section]) -> str:
    body = "".join(_section(own, may_fold=number > 0) for number, own in enumerate(sections))
    # The classes keep Jupyter from reading a label's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _section(section: Section, may_fold: bool) -> str:
    target = f"<h3>{escape(section.target)}</h3>" if section.target else ""
    title = f"<b>{escape(section.title)}</b>"
    body = "".join(_blocks([section.note, *section.blocks] if section.note else section.blocks))
    n_rows = sum(block.n_rows for block in section.blocks if isinstance(block, Table))
    if may_fold and n_rows > BRIEF_ROWS:
        return f"{target}<details><summary>{title} ({n_rows:,} rows)</summary>{body}</details>"
    return f"{target}<p>{title}</p>{body}" if section.title else target + body


def _blocks(blocks: Iterable[str | Facts | Table]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Table):
            yield from (_table(block, columns) for columns in block.html_parts())
            if block.n_rows > _MOST_ROWS:
                yield f"<p>and {block.n_rows - _MOST_ROWS:,} more</p>"
        elif isinstance(block, Facts):
            rows = (_row("td", fact, ["left", "left"]) for fact in block.lines.items())
            yield f"<table><tbody>{''.join(rows)}</tbody></table>"
        else:
            yield f"<p>{escape(block)}</p>"


def _table(table: Table, columns: Sequence[Column]) -> str:
    sides = ["left", *("right" if column.has_figures else "left" for column in columns[1:])]
    header = _row("th", [column.full_heading or column.heading for column in columns], sides)
    body = "".join(
        _row("td", [column.cells[row] for column in columns], sides, row in table.bold_rows)
        for row in range(min(table.n_rows, _MOST_ROWS))
    )
    return f"<table><thead>{header}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Sequence[str], sides: Sequence[str], bold: bool = False) -> str:
    opening = '<tr style="font-weight:bold">' if bold else "<tr>"
    tagged = (
        f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"{opening}{''.join(tagged)}</tr>"
