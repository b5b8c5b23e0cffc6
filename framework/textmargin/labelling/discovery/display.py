"""What groups of texts show, in a terminal, a notebook or a report."""

from collections.abc import Mapping, Sequence
from typing import Any

from textmargin.display.blocks import Column, Section, Table, count_column

_OTHER_TERMS = 3
_EXAMPLE_CHARACTERS = 60


def discovery_sections(groups: Sequence[Mapping[str, Any]], summary: str) -> dict[str, Section]:
    sections = {}
    if groups:
        other_terms = Column("other terms", [_other_terms(group) for group in groups])
        sections["groups"] = Section("Groups", [group_table(groups, "group", other_terms)])
    sections["summary"] = Section("", [f"{summary}."], joined=True)
    return sections


def group_table(
    groups: Sequence[Mapping[str, Any]], heading: str, *details: Column, limit: int | None = None
) -> Table:
    columns = [
        count_column("size", (group["size"] for group in groups), "documents"),
        Column(heading, [group["name"] for group in groups]),
        *details,
        Column("typical text", [_typical_text(group) for group in groups]),
    ]
    return Table(columns, name_column=1, terminal_limit=limit)


def _other_terms(group: Mapping[str, Any]) -> str:
    terms = [term for term in group["terms"] if term not in group["name"]]
    return ", ".join(terms[:_OTHER_TERMS])


def _typical_text(group: Mapping[str, Any]) -> str:
    text = next(iter(group["examples"]), "")
    return text if len(text) <= _EXAMPLE_CHARACTERS else text[: _EXAMPLE_CHARACTERS - 3] + "..."
