"""The pieces of the HTML that notebooks show for models and results."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

_LISTED_CATEGORIES = 50


def html_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "right"
) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        sides = ["left", *[align] * (len(cells) - 1)]
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align:{side}">{escape(str(cell))}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
        )

    body = "".join(line("td", row) for row in rows)
    return (
        f"<table><thead>{line('th', header) if header else ''}</thead><tbody>{body}</tbody></table>"
    )


def html_section(title: str, *parts: str) -> str:
    # The classes keep Jupyter from reading a label's dollar signs as mathematics.
    opening = '<div class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<p><b>{escape(title)}</b></p>{''.join(parts)}</div>"


def place_on(scale: Sequence[str] | None, name: str) -> int:
    """For sorting. The names that are not on the scale come last."""
    return [*(scale or ()), name].index(name)


def category_table(
    categories: Mapping[str, Mapping[str, Any]],
    measures: Sequence[str] = (),
    scale: Sequence[str] | None = None,
) -> str:
    largest = sorted(categories.items(), key=lambda item: -item[1]["support"])[:_LISTED_CATEGORIES]
    largest.sort(key=lambda item: place_on(scale, item[0]))
    rows = (
        [name, f"{row['support']:,}", *(f"{row[key]:.1%}" for key in measures)]
        for name, row in largest
    )
    some = f"The {len(largest)} largest of " if len(largest) < len(categories) else ""
    table = html_table(["category", "documents", *measures], rows)
    return f"<details><summary>{some}{len(categories):,} categories</summary>{table}</details>"
