"""Short summaries in HTML, which notebooks show for models and results."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from textmargin.model.description import summary_lines

_LISTED_CATEGORIES = 50
_MEASURES = ("precision", "recall", "f1", "breakeven")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "right") -> str:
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


def _section(title: str, *parts: str) -> str:
    # The classes keep Jupyter from reading a label's dollar signs as mathematics.
    opening = '<div class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<p><b>{escape(title)}</b></p>{''.join(parts)}</div>"


def _categories(categories: Mapping[str, Mapping[str, Any]], measures: Sequence[str] = ()) -> str:
    largest = sorted(categories.items(), key=lambda item: -item[1]["support"])[:_LISTED_CATEGORIES]
    rows = (
        [name, f"{row['support']:,}", *(f"{row[key]:.1%}" for key in measures)]
        for name, row in largest
    )
    some = f"The {len(largest)} largest of " if len(largest) < len(categories) else ""
    table = _table(["category", "documents", *measures], rows)
    return f"<details><summary>{some}{len(categories):,} categories</summary>{table}</details>"


def model_html(info: Mapping[str, Any]) -> str:
    facts = ([part.strip() for part in line.split(":", 1)] for line in summary_lines(info))
    return _section("Model", _table([], facts, "left"), _categories(info["categories"]))


def evaluation_html(evaluation: Mapping[str, Any]) -> str:
    averages = (
        [name, *(f"{evaluation[name][key]:.1%}" for key in _MEASURES)]
        for name in ("micro", "macro")
    )
    return _section(
        f"Accuracy {evaluation['accuracy']:.1%} on {evaluation['documents']:,} documents",
        _table(["average", *_MEASURES], averages),
        _categories(evaluation["categories"], _MEASURES),
    )


def comparison_html(comparison: Mapping[str, Any]) -> str:
    header = ["learner", "accuracy", "micro-F1", "macro-F1", "training", "predicting", "p"]
    rows = (
        [
            name,
            *(f"{x:.1%}" for x in (row["accuracy"], row["micro"]["f1"], row["macro"]["f1"])),
            *(f"{row[key]:.2f} s" for key in ("train_seconds", "predict_seconds")),
            f"{row['sign_test']['p_value']:.2g}" if row["sign_test"] else "best",
        ]
        for name, row in comparison["learners"].items()
    )
    title = f"Best by micro-F1 on {comparison['documents']:,} documents: {comparison['best']}"
    return _section(title, _table(header, rows))
