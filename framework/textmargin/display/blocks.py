"""A result is a list of sections, each of sentences, facts and tables.

All text in them is plain. Each renderer makes it safe for its own medium.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import attrs

from textmargin.display.formats import is_number, percent

# A terminal lists this many rows of a long table.
BRIEF_ROWS = 10


@attrs.frozen
class Column:
    heading: str
    cells: Sequence[str]
    full_heading: str = ""
    """For HTML, where a heading can wrap."""
    shares: Sequence[float | None] | None = None
    """The lengths of the bars that a report draws behind the cells."""
    warns: bool = False
    """Whether HTML highlights its cells."""
    in_terminal: bool = True

    @property
    def has_figures(self) -> bool:
        """Whether each cell is a number, a range, or a tally such as 3/1/0."""
        return all(is_number(part) for cell in self.cells for part in re.split(" to |/", cell))


def share_column(heading: str, shares: Iterable[float | None], full_heading: str = "") -> Column:
    values = list(shares)
    return Column(heading, [percent(share) for share in values], full_heading, values)


def count_column(heading: str, counts: Iterable[int], full_heading: str = "") -> Column:
    return Column(heading, [f"{count:,}" for count in counts], full_heading)


@attrs.frozen
class Table:
    columns: Sequence[Column]
    further_columns: Sequence[Column] = ()
    """A page is narrower than a line, so HTML gives these a second table."""
    name_column: int = 0
    """The one that names the rows, which HTML puts first."""
    bold_rows: Collection[int] = ()
    terminal_rows: Sequence[int] | None = None
    """Those that a terminal lists, in its order; by default all."""
    terminal_limit: int | None = None
    """Beyond this many rows, a terminal only says how many more there are."""
    whole_in: str = "--report and --json have"
    """Where a terminal then says that the rest are."""
    as_sentences: bool = False
    """Whether a terminal words each row as a line, since the cells are too long to align."""

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].cells)

    def html_parts(self) -> list[list[Column]]:
        """The columns of each table that HTML shows."""
        names = self.columns[self.name_column]
        others = [column for column in self.columns if column is not names]
        return [[names, *part] for part in (others, self.further_columns) if part]


def brief_limit(n_rows: int) -> int:
    """It is not worth cutting a table that is only a little too long."""
    return n_rows if n_rows <= 2 * BRIEF_ROWS else BRIEF_ROWS


@attrs.frozen
class Facts:
    """Short statements, each under its label."""

    lines: Mapping[str, str]
    least_width: int = 0
    """Of the labels in a terminal, so that several lists line up."""


@attrs.frozen
class Section:
    """A terminal shows its blocks, of which a string is a sentence. HTML adds title and note."""

    title: str
    blocks: Sequence[str | Facts | Table]
    note: str = ""
    joined: bool = False
    """Whether a terminal leaves out the blank line before it."""
    target: str = ""
    """The target whose sections start with this one."""


def by_target(targets: Mapping[str, Iterable[Section]]) -> list[Section]:
    """Each target's sections under its name, if it has one."""
    sections = []
    for name, (first, *rest) in targets.items():
        sections += [attrs.evolve(first, target=name, joined=False), *rest]
    return sections
