"""What an evaluation shows, in a terminal, a notebook or a report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import column_counts
from textmargin.data.uncertainty import Quality, describe_baseline, describe_share
from textmargin.display.blocks import (
    Column,
    Facts,
    Section,
    Table,
    brief_limit,
    count_column,
    share_column,
)
from textmargin.display.formats import MISSING, percent, percent_range, with_interval
from textmargin.evaluating.against import Against, describe_lost, rival, why_incomparable
from textmargin.evaluating.structure import structure_lines
from textmargin.model.summary import largest_first

_SHARES = ("precision", "recall", "f1", "breakeven")
_SHOWN_APART = (
    "documents",
    "families",
    "accuracy",
    "calibration_error",
    "no_known_term",
    "beats_baseline",
    "trained_on",
    "hierarchical_f1",
    "passed",
)
_LISTED_CHANGES = 40
_FEW_CATEGORIES = 5
_FULL_HEADINGS = {"f1": "F1", "support": "documents"}


class Finding(NamedTuple):
    """A sentence that bears on whether to ship a model."""

    level: Literal["bad", "unsure", "good"]
    text: str


def evaluation_sections(
    figures: Mapping[str, Any], quality: Quality, outcome: Outcome, by_column: str | None
) -> dict[str, Section]:
    sections = {}
    if warnings := [finding.text for finding in alerts(figures)]:
        sections["alerts"] = Section("Warnings", warnings)
    sections["summary"] = Section("", [_summary(figures, quality, outcome)], joined=True)
    sections["categories"] = Section("Categories", [_category_table(figures, outcome)])
    averages = _measure_columns([figures["micro"], figures["macro"]])
    sections["averages"] = Section(
        "Averages",
        [Table([Column("average", ["micro", "macro"]), *averages])],
        "Micro is over all labels. In macro each category counts the same, however rare.",
    )
    if "abstention" in figures:
        table = _abstention_table(figures["abstention"])
        sections["abstention"] = Section("Answering only above a confidence", [table])
    if "by" in figures:
        sections["by"] = Section(f"By {by_column}", [_value_table(str(by_column), figures["by"])])
    if falls := figures.get("against", {}).get("worse_categories"):
        sections["worse"] = Section("Categories that got worse", [_fall_table(falls)])
    if changed := figures.get("against", {}).get("changed"):
        sections["changes"] = _change_section(changed)
    return sections


def scale_of(figures: Mapping[str, Any]) -> Sequence[str]:
    """The order of the categories, if they have one."""
    return figures.get("ordinal", {}).get("scale", ())


def alerts(figures: Mapping[str, Any], show_intervals: bool = False) -> Iterator[Finding]:
    """What a reader must know before any figure."""
    if share := figures.get("trained_on"):
        yield Finding(
            "unsure",
            f"The model was trained on about {share:.0%} of these documents, so these figures are "
            "too high. Measure on others, or see its estimate with textmargin info.",
        )
    if figures.get("against", {}).get("lost"):
        yield Finding("bad", f"Beware: {describe_lost(figures['against'])}.")
    for result in figures.get("aims", ()):
        if not result["missed"]:
            continue
        aim = describe_aim(result, show_intervals)
        if result["interval"][1] >= result["aim"]:
            yield Finding("unsure", f"The model misses its aim, though that may be chance: {aim}.")
        else:
            yield Finding("bad", f"The model misses its aim: {aim}.")


def describe_aim(result: Mapping[str, Any], show_interval: bool = False) -> str:
    category = f" for {result['category']!r}" if result["category"] else ""
    value = result["value"]
    figure = with_interval(value, result["interval"]) if show_interval else percent(value)
    return f"{result['measure']}{category} is {figure}, against an aim of {100 * result['aim']:g}%"


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _cell(value: Any) -> str:
    if value is None:
        return MISSING
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _measure_columns(rows: Sequence[Mapping[str, Any]]) -> Iterator[Column]:
    """One for each plain measure, since any evaluator may add its own."""
    keys = dict.fromkeys(key for row in rows for key in row if _is_plain(row[key]))
    for key in sorted(keys, key=lambda key: key == "support"):
        values = [row.get(key) for row in rows]
        full_heading = _FULL_HEADINGS.get(key, "")
        if key in _SHARES:
            yield share_column(key, values, full_heading)
        else:
            yield Column(key, [_cell(value) for value in values], full_heading)


def _category_table(figures: Mapping[str, Any], outcome: Outcome) -> Table:
    """A terminal has room only for the weakest of those that were true or given."""
    measures = figures["categories"]
    used = np.flatnonzero(column_counts(outcome.true_labels + outcome.given_labels))
    weakest = sorted(
        (outcome.categories[column] for column in used.tolist()),
        key=lambda name: (measures[name]["f1"], -measures[name]["support"]),
    )
    names = largest_first(measures, scale_of(figures))
    row_of = {name: row for row, name in enumerate(names)}
    # The measures of the others would be zeros that mean nothing.
    measured = set(weakest)
    rows = [measures[name] if name in measured else {"support": 0} for name in names]
    return Table(
        [Column("category, the weakest first", names, "category"), *_measure_columns(rows)],
        terminal_rows=[row_of[name] for name in weakest],
        terminal_limit=brief_limit(len(weakest)),
    )


def _abstention_table(levels: Sequence[Mapping[str, Any]]) -> Table:
    levels = [level for level in levels if level["share"]]
    columns = [
        Column("min confidence", [f"{level['min_confidence']:g}" for level in levels]),
        share_column("answered", (level["share"] for level in levels)),
        share_column("accuracy", (level["accuracy"] for level in levels)),
    ]
    return Table(columns)


def _value_table(column: str, values: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = values.values()
    columns = [
        Column(column, [value or "(blank)" for value in values]),
        count_column("documents", (row["documents"] for row in rows)),
        share_column("accuracy", (row["accuracy"] for row in rows)),
        Column("95% interval", [percent_range(row["intervals"]["accuracy"]) for row in rows]),
        share_column("baseline", (row["baseline"]["accuracy"] for row in rows)),
        share_column("micro-F1", (row["micro"]["f1"] for row in rows)),
        share_column("macro-F1", (row["macro"]["f1"] for row in rows)),
    ]
    is_below = [row["accuracy"] < row["baseline"]["accuracy"] for row in rows]
    if any(is_below):
        remarks = ["below the baseline" if below else "" for below in is_below]
        columns.append(Column("", remarks, warns=True, in_terminal=False))
    return Table(columns)


def _fall_table(falls: Mapping[str, Mapping[str, Any]]) -> Table:
    columns = [
        Column("category that got worse", list(falls), "category"),
        share_column("F1 before", (fall["before"] for fall in falls.values())),
        share_column("F1 now", (fall["after"] for fall in falls.values())),
        Column("", ["" if fall["beyond_chance"] else "may be chance" for fall in falls.values()]),
    ]
    return Table(columns, terminal_limit=brief_limit(len(falls)))


def _change_section(changed: Sequence[Mapping[str, Any]]) -> Section:
    ordered = sorted(changed, key=lambda row: ("worse", "better", "neither").index(row["change"]))
    rows = ordered[:_LISTED_CHANGES]

    def labels(key: str) -> list[str]:
        return [", ".join(row[key]) or "(none)" for row in rows]

    columns = [
        Column("id", [row["id"] for row in rows]),
        Column("change", [row["change"] for row in rows]),
        Column("labelled", labels("labels")),
        Column("before", labels("before")),
        Column("after", labels("after")),
        Column("text", [" ".join(row["text"].split())[:50] for row in rows]),
    ]
    blocks: list[str | Table] = [Table(columns)]
    if len(rows) < len(changed):
        blocks.append(f"and {len(changed) - len(rows):,} more; --json lists them all")
    return Section("Answers that differ", blocks)


def _answered(answered: Mapping[str, Any]) -> str:
    level = answered["min_confidence"]
    line = f"{answered['share']:.1%} " + (
        "by the model's own threshold" if level is None else f"at confidence {level:g} or more"
    )
    if answered["accuracy"] is not None:
        line += f", {answered['accuracy']:.1%} of them right"
    if answered.get("precision") is not None:
        line += f"; precision {with_interval(answered['precision'], answered['interval'])}"
    return line


def _scope(scope: Mapping[str, Any]) -> dict[str, str]:
    outside = f"{scope['out_of_scope_recall']:.1%} of {scope['out_of_scope_documents']:,}"
    lines = {"out-of-scope recall": f"{outside} were given no category"}
    if scope["in_scope_documents"]:
        inside = f"{scope['in_scope_accuracy']:.1%} of {scope['in_scope_documents']:,}"
        lines = {"in-scope accuracy": f"{inside} were answered rightly"} | lines
        lines["in_scope AUROC"] = f"{scope['auroc']:.3f}"
    return lines


def _against(against: Against) -> str:
    if reason := why_incomparable(against):
        return f"no verdict, since {reason}"
    better = against["better"]
    worse = against["worse"]
    p_value = against["p_value"]
    verdict = f"this model is {'better' if better > worse else 'worse'}"
    return (
        f"{better:,} documents better and {worse:,} worse than {rival(against)}, whose accuracy is "
        f"{against['accuracy']:.1%}; p = {p_value:.2g}, so "
        + (verdict if p_value <= 0.05 else "the difference may be chance")
    )


def _summary(figures: Mapping[str, Any], quality: Quality, outcome: Outcome) -> Facts:
    size = f"{figures['documents']:,}"
    if figures["families"] < figures["documents"]:
        size += f" in {figures['families']:,} families"
    lines = {
        "documents": f"{size}; the intervals are 95%",
        "accuracy": f"{describe_share(quality, 'accuracy')} have exactly the right labels",
        "micro-F1": describe_share(quality, "micro_f1"),
        "macro-F1": describe_share(quality, "macro_f1"),
        "baseline": describe_baseline(quality),
    }
    if len(figures["categories"]) > _FEW_CATEGORIES and not outcome.one_label_each:
        for title, key in (("precision", "precision_at"), ("nDCG", "ndcg_at")):
            shares = (f"{share:.1%}" for share in figures[key].values())
            lines[f"{title} at {', '.join(figures[key])}"] = ", ".join(shares)
    lines |= structure_lines(figures)
    if "calibration_error" in figures:
        lines["calibration error"] = f"{figures['calibration_error']:.3f}"
    if answered := figures.get("answered"):
        lines["answered"] = _answered(answered)
    if met := [result for result in figures.get("aims", ()) if not result["missed"]]:
        lines["aim met"] = "; ".join(map(describe_aim, met))
    if scope := figures.get("scope"):
        lines |= _scope(scope)
    if against := figures.get("against"):
        lines["against"] = _against(against)
    if unknown := figures["no_known_term"]:
        lines["no known term"] = f"{unknown:,} of the documents"
    if unseen := figures["unseen_labels"]:
        lines["unseen labels"] = f"{sum(unseen.values()):,}, counted as missed"
    if absent := ((outcome.training_support > 0) & (column_counts(outcome.true_labels) == 0)).sum():
        lines["untested"] = f"{absent:,} of the categories, which no document here has"
    for key, value in figures.items():
        if _is_plain(value) and key not in _SHOWN_APART:
            lines[key] = percent(value) if key in _SHARES else _cell(value)
    return Facts(lines)
