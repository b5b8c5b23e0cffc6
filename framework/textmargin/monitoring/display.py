"""What monitoring shows, in a terminal, a notebook or a report."""

from collections.abc import Mapping, Sequence
from typing import Any

from textmargin.display.blocks import (
    BRIEF_ROWS,
    Column,
    Section,
    Table,
    brief_limit,
    count_column,
    share_column,
)
from textmargin.labelling.discovery.display import group_table

_SHOWN_HARD_CASES = 3
_STRAY_SHARE = 0.4


def period_section(periods: Sequence[Mapping[str, Any]]) -> Section:
    columns = [
        Column("period", [x["period"] for x in periods]),
        count_column("documents", (x["documents"] for x in periods)),
        share_column("accuracy", (x["estimated_accuracy"] for x in periods), "estimated accuracy"),
        share_column("doubtful", (x["doubtful"] for x in periods)),
        share_column("out of scope", (x["out_of_scope"] for x in periods)),
        Column("alarm", [", ".join(x["signs"]) for x in periods], warns=True),
    ]
    return Section("By period", [Table(columns)])


def move_sections(period: str | None, figures: Mapping[str, Any]) -> dict[str, Section]:
    when = f" in {period}" if period else ""
    sections = {}
    if moves := figures["moved_categories"]:
        sections["moved_categories"] = Section(
            f"Categories that moved{when}",
            [_move_table("category given", moves, period)],
            "The share of documents that get a category. One in bold raises the alarm alone.",
        )
    if moves := figures["moved_words"]:
        sections["moved_words"] = Section(
            f"Words that moved{when}",
            [_move_table("word", moves, period)],
            "The share of documents that have a word. One in bold raises the alarm alone.",
        )
    return sections


def _move_table(kind: str, moves: Sequence[Mapping[str, Any]], period: str | None) -> Table:
    columns = [
        Column(f"{kind} that moved", [move["name"] for move in moves], kind),
        share_column("before", (move["before"] for move in moves)),
        share_column(period or "now", (move["now"] for move in moves)),
        Column("", ["" if move["alarming"] else "may be chance" for move in moves]),
    ]
    return Table(columns, bold_rows=[row for row, move in enumerate(moves) if move["alarming"]])


def share_section(shares: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> Section:
    keys = {"share": "share", "from": "low", "to": "high", "counted": "counted", "before": "before"}
    columns = [Column("category", names)]
    for heading, key in keys.items():
        columns.append(share_column(heading, (shares[name][key] for name in names)))
    return Section(
        "How much of each category",
        [Table(columns, terminal_limit=brief_limit(len(names)))],
        "The share allows for the model's mistakes where it safely can, and the count is of its "
        "answers. The categories that moved most come first.",
    )


def topic_sections(
    topics: Sequence[Mapping[str, Any]], hard_cases: Sequence[Mapping[str, Any]]
) -> dict[str, Section]:
    sections = {"new_topics": Section("What is new", ["No new topic was found."])}
    if topics:
        sections["new_topics"] = Section(
            "What is new",
            [_topic_table(topics)],
            "Groups of texts that fit no category well and have grown, the plainest first.",
        )
    if hard_cases:
        sections["hard_cases"] = Section(
            "Hard cases",
            [group_table(hard_cases, "hard case", limit=_SHOWN_HARD_CASES)],
            "The model is unsure of these too, but nothing shows that they have grown.",
        )
    return sections


def _topic_table(topics: Sequence[Mapping[str, Any]]) -> Table:
    dates = [dates_of(topic["periods"]) for topic in topics]
    columns = [Column("when", dates)] if any(dates) else []
    return group_table(topics, "new topic", *columns, limit=BRIEF_ROWS)


def dates_of(periods: Mapping[str, int]) -> str:
    """The periods from the first to the last that has more than a stray text or two."""
    most = max(periods.values(), default=0)
    names = [name for name, count in periods.items() if count > _STRAY_SHARE * most]
    return " to ".join(dict.fromkeys(names[:1] + names[-1:]))
