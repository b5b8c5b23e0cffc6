"""What `inspect` shows of a file."""

from collections.abc import Iterator
from typing import Any

from textmargin.display.blocks import BRIEF_ROWS, Column, Section, Table, count_column, share_column
from textmargin.io.detection import describe

_LISTED_ITEMS = 10
_LISTED_RELATIVES = 4
_TEXT_CHARACTERS = 50


def inspection_sections(summary: dict[str, Any]) -> Iterator[Section]:
    yield Section("", list(_counts(summary)))
    if categories := summary["categories"]:
        columns = [
            Column("category", list(categories)),
            count_column("documents", categories.values()),
            share_column("share", (count / summary["documents"] for count in categories.values())),
        ]
        yield Section("Categories", [Table(columns)])
    if conflicts := summary["conflicts"][:BRIEF_ROWS]:
        columns = [
            Column("conflicting text", [x["text"][:_TEXT_CHARACTERS] for x in conflicts]),
            Column("id: labels", [_copies(x) for x in conflicts]),
        ]
        yield Section("Conflicts", [Table(columns), *_rest(summary["conflicts"])])
    if families := summary["related"][:BRIEF_ROWS]:
        columns = [
            Column("largest families", [x["text"][:_TEXT_CHARACTERS] for x in families]),
            count_column("documents", (len(x["ids"]) for x in families)),
            Column("ids", [_some(x["ids"], _LISTED_RELATIVES) for x in families]),
        ]
        yield Section("Families", [Table(columns), *_rest(summary["related"])])
    if not categories:
        advice = "A document's label can be a cell of its row, or its folder."
        yield Section("", [f"No labels were found. {advice}"])


def _counts(summary: dict[str, Any]) -> Iterator[str]:
    for line in dict.fromkeys(map(describe, summary["detected"])):
        yield f"read as: {line}"
    empty = summary["empty"]
    yield f"documents: {summary['documents']:,}"
    yield f"categories: {len(summary['categories']):,}"
    yield f"with no label: {summary['unlabelled']:,}{_meaning_of_no_label(summary)}"
    yield f"with several labels: {summary['multi_label']:,}"
    yield f"empty: {len(empty):,}" + (f" (id {_some(empty)})" if empty else "")
    yield f"duplicates: {summary['duplicates']:,}"
    yield f"families: {summary['families']:,}{_in_families(summary['related'])}"
    yield f"texts with conflicting labels: {len(summary['conflicts']):,}"


def _in_families(related: list[dict[str, Any]]) -> str:
    if not related:
        return ""
    size = sum(len(family["ids"]) for family in related)
    return f" ({size:,} documents are copies of another, quote it, or are in its thread)"


def _meaning_of_no_label(summary: dict[str, Any]) -> str:
    if not (summary["unlabelled"] and summary["categories"]):
        return ""
    waiting = summary["not_labelled_yet"]
    return f" ({waiting:,} not labelled yet, {summary['unlabelled'] - waiting:,} in no category)"


def _copies(conflict: dict[str, Any]) -> str:
    return _some([f"{x['id']}: {'|'.join(x['labels']) or '(none)'}" for x in conflict["documents"]])


def _rest(rows: list[Any]) -> Iterator[str]:
    if len(rows) > BRIEF_ROWS:
        yield f"and {len(rows) - BRIEF_ROWS:,} more; --json lists them all"


def _some(items: list[str], count: int = _LISTED_ITEMS) -> str:
    return ", ".join(items[:count]) + (", ..." if len(items) > count else "")
