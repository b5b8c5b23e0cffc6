"""An evaluation as the terminal shows it."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from textmargin.cli.output import print_table, printable
from textmargin.data.shortlist import column_counts
from textmargin.data.uncertainty import describe_baseline, describe_share
from textmargin.evaluating.against import Against, describe_lost, why_incomparable
from textmargin.evaluating.measuring import Evaluation
from textmargin.evaluating.structure import structure_lines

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
_WEAKEST = 10


def print_evaluation(evaluation: Evaluation, by: str | None) -> None:
    print(*map(printable, [*_alerts(evaluation), *_summary(evaluation)]), "", sep="\n")
    outcome = evaluation.outcome
    rows = evaluation["categories"]
    used = column_counts(outcome.true_labels + outcome.given_labels)
    names = sorted(
        itertools.compress(outcome.categories, used),
        key=lambda name: (rows[name]["f1"], -rows[name]["support"]),
    )
    shown = names if len(names) <= 2 * _WEAKEST else names[:_WEAKEST]
    _print_measures("category, the weakest first", {name: rows[name] for name in shown})
    if len(shown) < len(names):
        print(f"and {len(names) - len(shown):,} more; --report and --json have them all")
    print()
    _print_measures("average", {name: evaluation[name] for name in ("micro", "macro")})
    if "abstention" in evaluation:
        print()
        _print_abstention(evaluation["abstention"])
    if "by" in evaluation:
        print()
        _print_values(str(by), evaluation["by"])
    if changed := evaluation.get("against", {}).get("changed"):
        print()
        _print_changes(changed)


def _alerts(evaluation: Evaluation) -> Iterator[str]:
    """What a reader must know before any figure."""
    if share := evaluation.get("trained_on"):
        yield (
            f"The model was trained on about {share:.0%} of these documents, so these figures are "
            "too high. Measure on others, or see its estimate with textmargin info."
        )
    if evaluation.get("against", {}).get("lost"):
        yield f"Beware: {describe_lost(evaluation['against'])}."
    for result in evaluation.get("aims", ()):
        if result["missed"]:
            chance = ", though that may be chance" if result["interval"][1] >= result["aim"] else ""
            yield f"The model misses its aim{chance}: {_aim(result)}."


def _aim(result: Mapping[str, Any]) -> str:
    category = f" for {result['category']!r}" if result["category"] else ""
    return (
        f"{result['measure']}{category} is {result['value']:.1%}, "
        f"against an aim of {100 * result['aim']:g}%"
    )


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if key in _SHARES:
        return f"{value:.1%}"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _print_measures(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    keys = dict.fromkeys(key for row in rows.values() for key in row if _is_plain(row[key]))
    ordered = sorted(keys, key=lambda key: key == "support")
    print_table(
        [title, *ordered],
        ([name, *(_cell(key, row.get(key)) for key in ordered)] for name, row in rows.items()),
    )


def _print_abstention(levels: Iterable[Mapping[str, Any]]) -> None:
    rows = [
        [f"{level['min_confidence']:g}", f"{level['share']:.1%}", f"{level['accuracy']:.1%}"]
        for level in levels
        if level["share"]
    ]
    print_table(["min confidence", "answered", "accuracy"], rows)


def _print_values(column: str, values: Mapping[str, Mapping[str, Any]]) -> None:
    rows = (
        [
            value or "(blank)",
            f"{own['documents']:,}",
            f"{own['accuracy']:.1%}",
            "{:.1%} to {:.1%}".format(*own["intervals"]["accuracy"]),
            *(
                f"{x:.1%}"
                for x in (own["baseline"]["accuracy"], own["micro"]["f1"], own["macro"]["f1"])
            ),
        ]
        for value, own in values.items()
    )
    titles = ["documents", "accuracy", "95% interval", "baseline", "micro-F1", "macro-F1"]
    print_table([column, *titles], rows)


def _print_changes(changed: list[Mapping[str, Any]]) -> None:
    ordered = sorted(changed, key=lambda row: ("worse", "better", "neither").index(row["change"]))
    rows = (
        [
            row["id"],
            row["change"],
            *(", ".join(row[key]) or "(none)" for key in ("labels", "before", "after")),
            " ".join(row["text"].split())[:50],
        ]
        for row in ordered[:_LISTED_CHANGES]
    )
    print_table(["id", "change", "labelled", "before", "after", "text"], rows)
    if rest := ordered[_LISTED_CHANGES:]:
        print(f"and {len(rest):,} more; --json lists them all")


def _answered(answered: Mapping[str, Any]) -> str:
    level = answered["min_confidence"]
    line = f"{answered['share']:.1%} " + (
        "by the model's own threshold" if level is None else f"at confidence {level:g} or more"
    )
    if answered["accuracy"] is not None:
        line += f", {answered['accuracy']:.1%} of them right"
    if answered.get("precision") is not None:
        low, high = (100 * end for end in answered["interval"])
        line += f"; precision {answered['precision']:.1%} ({low:.1f} to {high:.1f})"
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
        f"{better:,} documents better and {worse:,} worse than the older model, whose accuracy is "
        f"{against['accuracy']:.1%}; p = {p_value:.2g}, so "
        + (verdict if p_value <= 0.05 else "the difference may be chance")
    )


def _summary(evaluation: Evaluation) -> list[str]:
    quality = evaluation.quality()
    size = f"{evaluation.documents:,}"
    if evaluation["families"] < evaluation.documents:
        size += f" in {evaluation['families']:,} families"
    lines = {
        "documents": f"{size}; the intervals are 95%",
        "accuracy": f"{describe_share(quality, 'accuracy')} have exactly the right labels",
        "micro-F1": describe_share(quality, "micro_f1"),
        "macro-F1": describe_share(quality, "macro_f1"),
        "baseline": describe_baseline(quality),
    }
    if len(evaluation.categories) > _FEW_CATEGORIES and not evaluation.outcome.one_label_each:
        for title, key in (("precision", "precision_at"), ("nDCG", "ndcg_at")):
            shares = (f"{share:.1%}" for share in evaluation[key].values())
            lines[f"{title} at {', '.join(evaluation[key])}"] = ", ".join(shares)
    lines |= structure_lines(evaluation)
    if "calibration_error" in evaluation:
        lines["calibration error"] = f"{evaluation['calibration_error']:.3f}"
    if answered := evaluation.get("answered"):
        lines["answered"] = _answered(answered)
    if met := [result for result in evaluation.get("aims", ()) if not result["missed"]]:
        lines["aim met"] = "; ".join(map(_aim, met))
    if scope := evaluation.get("scope"):
        lines |= _scope(scope)
    if against := evaluation.get("against"):
        lines["against"] = _against(against)
    if unknown := evaluation["no_known_term"]:
        lines["no known term"] = f"{unknown:,} of the documents"
    if unseen := evaluation["unseen_labels"]:
        lines["unseen labels"] = f"{sum(unseen.values()):,}, counted as missed"
    outcome = evaluation.outcome
    if absent := ((outcome.training_support > 0) & (column_counts(outcome.true_labels) == 0)).sum():
        lines["untested"] = f"{absent:,} of the categories, which no document here has"
    for key, value in evaluation.items():
        if _is_plain(value) and key not in _SHOWN_APART:
            lines[key] = _cell(key, value)
    width = max(map(len, lines)) + 2
    return [f"{title + ':':<{width}}{line}" for title, line in lines.items()]
