"""Results as notebooks show them."""

from collections.abc import Mapping
from html import escape
from typing import Any

from textmargin.data.uncertainty import Quality, describe_baseline, describe_share
from textmargin.evaluating.structure import structure_lines
from textmargin.model.notebook import category_table, html_section, html_table

_MEASURES = ("precision", "recall", "f1", "breakeven")


def evaluation_html(evaluation: Mapping[str, Any], quality: Quality, target: str = "") -> str:
    accuracy = describe_share(quality, "accuracy")
    scale = evaluation.get("ordinal", {}).get("scale")
    averages = (
        [name, *(f"{evaluation[name][key]:.1%}" for key in _MEASURES)]
        for name in ("micro", "macro")
    )
    return html_section(
        _titled(target, f"Accuracy {accuracy} on {quality['documents']:,} documents"),
        f"<p>Baseline: {escape(describe_baseline(quality))}.</p>",
        html_table(["average", *_MEASURES], averages),
        _structure({"": evaluation}),
        category_table(evaluation["categories"], _MEASURES, scale),
    )


def comparison_html(comparison: Mapping[str, Any], target: str = "") -> str:
    header = ["learner", "accuracy", "micro-F1", "macro-F1", "training", "predicting", "p"]
    rows = (
        [
            name,
            *(f"{x:.1%}" for x in (row["accuracy"], row["micro"]["f1"], row["macro"]["f1"])),
            *(f"{row[key]:.2f} s" for key in ("train_seconds", "predict_seconds")),
            f"{row['paired_test']['p_value']:.2g}" if row["paired_test"] else "best",
        ]
        for name, row in comparison["learners"].items()
    )
    title = f"Best by micro-F1 on {comparison['documents']:,} documents: {comparison['best']}"
    tables = html_table(header, rows), _structure(comparison["learners"])
    return html_section(_titled(target, title), *tables)


def _titled(target: str, title: str) -> str:
    return f"{target}: {title}" if target else title


def _structure(results: Mapping[str, Mapping[str, Any]]) -> str:
    rows = [
        (f"{name} {measure}".strip(), line)
        for name, figures in results.items()
        for measure, line in structure_lines(figures).items()
    ]
    return html_table([], rows, "left") if rows else ""
