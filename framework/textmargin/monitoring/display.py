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


def topic_section(topics: Sequence[Mapping[str, Any]]) -> Section:
    if not topics:
        return Section("What is new", ["No new topic was found."])
    return Section(
        "What is new",
        [group_table(topics, "possible new topic", limit=BRIEF_ROWS)],
        "Groups of texts that fit no category well, the likeliest to be new first. Some may only "
        "be hard cases of a known category, so read their examples.",
    )
