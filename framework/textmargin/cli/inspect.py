"""`textmargin inspect`."""

from typing import Any

from textmargin.cli import flags
from textmargin.cli.output import print_by_target, print_json, print_table, printable
from textmargin.runtime.files import check_output

_SHOWN = 10
_SHOWN_RELATIVES = 4


@flags.with_flags
def command(
    data: flags.ManyData,
    given: flags.LabelledReadingFlags,
    targets: flags.TargetColumns = None,
    json: flags.Json = False,
) -> None:
    """Show how a file is read: its categories, empty documents, duplicates and families."""
    from textmargin.inspecting.inspection import summarise
    from textmargin.io.targets import for_target, stream_each

    check_output(None, [*data, *given.files()])
    keywords = {
        name: {"optional": targets or [], **for_target(given.keywords(), name)}
        for name in targets or [""]
    }
    each = {}
    for reading, name in zip(stream_each(data, keywords), keywords, strict=True):
        summary = summarise(reading.documents())
        each[name] = {"detected": reading.detected, **summary}
    if json:
        print_json(next(iter(each.values())) | ({"targets": each} if len(each) > 1 else {}))
    else:
        print_by_target(each if len(each) > 1 else {"": each[name]}, _print_reading)


def _print_reading(summary: dict[str, Any]) -> None:
    from textmargin.io.detection import describe

    for line in dict.fromkeys(map(describe, summary["detected"])):
        print(f"read as: {printable(line)}")
    _print_summary(summary)
    if not summary["categories"]:
        print("\nNo labels were found. A document's label can be a cell of its row, or its folder.")


def _print_summary(summary: dict[str, Any]) -> None:
    total = summary["documents"]
    empty = summary["empty"]
    conflicts = summary["conflicts"]
    print(f"documents: {total:,}")
    print(f"categories: {len(summary['categories']):,}")
    print(f"with no label: {summary['unlabelled']:,}{_meaning_of_no_label(summary)}")
    print(f"with several labels: {summary['multi_label']:,}")
    print(f"empty: {len(empty):,}" + (f" (id {_some(empty)})" if empty else ""))
    print(f"duplicates: {summary['duplicates']:,}")
    print(f"families: {summary['families']:,}{_in_families(summary['related'])}")
    print(f"texts with conflicting labels: {len(conflicts):,}")
    if summary["categories"]:
        print()
        counts = summary["categories"].items()
        rows = [(name, f"{count:,}", f"{count / total:.1%}") for name, count in counts]
        print_table(("category", "documents", "share"), rows)
    if conflicts:
        print()
        print_table(("conflicting text", "id: labels"), map(_conflict_row, conflicts[:_SHOWN]))
    if conflicts[_SHOWN:]:
        print(f"and {len(conflicts) - _SHOWN:,} more; --json lists them all")
    if related := summary["related"]:
        print()
        print_table(("largest families", "documents", "ids"), map(_family_row, related[:_SHOWN]))
    if related[_SHOWN:]:
        print(f"and {len(related) - _SHOWN:,} more; --json lists them all")


def _in_families(related: list[dict[str, Any]]) -> str:
    if not related:
        return ""
    size = sum(len(family["ids"]) for family in related)
    return f" ({size:,} documents are copies of another, quote it, or are in its thread)"


def _family_row(family: dict[str, Any]) -> tuple[str, str, str]:
    return family["text"][:50], f"{len(family['ids']):,}", _some(family["ids"], _SHOWN_RELATIVES)


def _meaning_of_no_label(summary: dict[str, Any]) -> str:
    if not (summary["unlabelled"] and summary["categories"]):
        return ""
    waiting = summary["not_labelled_yet"]
    return f" ({waiting:,} not labelled yet, {summary['unlabelled'] - waiting:,} in no category)"


def _conflict_row(conflict: dict[str, Any]) -> tuple[str, str]:
    copies = [f"{d['id']}: {'|'.join(d['labels']) or '(none)'}" for d in conflict["documents"]]
    return conflict["text"][:50], _some(copies)


def _some(items: list[str], count: int = _SHOWN) -> str:
    return printable(", ".join(items[:count])) + (", ..." if len(items) > count else "")
