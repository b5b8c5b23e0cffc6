"""Which columns of a table held the text and the labels."""

import attrs

from textmargin.data.labels import BlankLabels


def _columns(columns: "list[str | int] | tuple[str | int, ...]") -> tuple[str | int, ...]:
    return tuple(columns)


@attrs.frozen
class Layout:
    """A column is a name, or a number from 1 in a table without a header.

    Given back to a reader as its options, a layout reads the same file in the same way.
    """

    text_columns: tuple[str | int, ...] = attrs.field(default=(), converter=_columns)
    label_columns: tuple[str | int, ...] = attrs.field(default=(), converter=_columns)
    label_separator: str | None = None
    blank_labels: BlankLabels | None = None
    """What the user said that a blank label means, if anything."""
    level_columns: tuple[str | int, ...] = attrs.field(default=(), converter=_columns)
    """The label columns, if each is a level of a hierarchy."""
    path_separator: str | None = None
    are_marks: bool = attrs.field(default=False, eq=False)
    """Whether each label column is a category's own, and says yes or no."""
