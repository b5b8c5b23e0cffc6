"""Which columns of a table hold its text, where the user has not said."""

from textmargin import DataError, setting
from textmargin.sources import Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column, listed_names
from textmargin_plugins.readers.known_tables import is_jira


def text_columns(columns: list[Column], source: Source) -> list[Column]:
    if len(columns) == 1 and columns[0].plain not in {*names.CATEGORY, "id"}:
        return columns
    if is_jira(columns):
        return [column for column in columns if column.plain in ("summary", "description")]
    free = [c for c in columns if not (names.CATEGORY.intersection(c.words) or c.is_id)]
    exact = [column for column in free if column.plain in names.TEXT]
    free = [column for column in free if not (column.is_number or column.is_date)]
    # A reply is written after the document has been sorted, and gives its label away.
    unreplied = [column for column in free if names.REPLY.isdisjoint(column.words)]
    if any(c.is_prose and names.TITLE.isdisjoint(c.words[-1:]) for c in unreplied) or any(
        column.plain in names.BODY for column in unreplied
    ):
        free = unreplied
    # So are the comments on a ticket.
    if any(column.plain == "description" for column in free) and any(
        c.plain in names.TITLE for c in free
    ):
        free = [column for column in free if not column.plain.startswith("comment")]
    titles = [c for c in free if c.words and c.words[-1] in names.TITLE and not _is_category(c)]
    by_name = [c for c in free if c.words and c.words[-1] in names.BODY and not _is_category(c)]
    prose = [column for column in free if column.is_prose and column not in titles]
    bodies = (
        exact
        or [column for column in by_name if column.is_prose]
        or [column for column in prose if not column.is_few_values]
        or prose
        or by_name
        or [column for column in free if column.plain in names.BODY]
    )
    if chosen := titles + bodies:
        return sorted(chosen, key=lambda column: column.position)
    filled = [column for column in free if column.values]
    by_length = sorted(filled, key=lambda column: -column.length)
    if len(filled) == 1 or (filled and by_length[0].length >= 1.5 * by_length[1].length):
        return by_length[:1]
    if len(varied := [column for column in filled if not column.repeats]) == 1:
        return varied
    raise DataError(
        f"{source.name}: cannot tell which of the columns {listed_names(columns)} holds the text",
        cure=f"name it with {setting('text_column')}",
    )


def _is_category(column: Column) -> bool:
    """Such as a "subject" of "maths" or "history", which is no title."""
    return (
        bool(column.values)
        and column.length < 2.5
        and (2 * len(column.distinct) <= len(column.values))
    )
