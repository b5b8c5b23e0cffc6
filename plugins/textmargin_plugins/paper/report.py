"""The reproduction as one HTML page."""

import os
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Any

from textmargin import Evaluation
from textmargin.reports import Curve, confused_pairs, micro_curves, write_page


def write_reproduction_report(
    path: str | os.PathLike[str],
    result_dict: Mapping[str, Any],
    evaluations: Mapping[str, Evaluation],
) -> None:
    """The page for the JSON of `textmargin reproduce`, and each method's evaluation."""
    results = result_dict["results"]
    ranked = sorted(results, key=lambda method: -results[method]["micro"])
    # A kernel's variants would lie on top of each other. The combined one stands for them: unlike
    # the best of them, it was chosen without the test set.
    combined = {name.removesuffix("combined") for name in results if name.endswith("-combined")}
    shown = [
        name for name in ranked if name.endswith("combined") or not name.startswith(tuple(combined))
    ]
    categories = evaluations[shown[0]].categories
    write_page(
        path,
        resources.files(__package__) / "report.html",
        result=result_dict,
        best=shown[0],
        curves=micro_curves({name: evaluations[name] for name in shown}),
        bands=_band_curves(result_dict.get("few_irrelevant", {}).get("bands", ())),
        categories=dict(sorted(categories.items(), key=lambda item: -item[1]["support"])),
        pairs=confused_pairs(evaluations[shown[0]].outcome),
    )


def _band_curves(bands: Iterable[Mapping[str, Any]]) -> dict[str, Curve]:
    return {
        "ranks {:,}–{:,}".format(*band["ranks"]): Curve(
            band["recall"], band["precision"], band["breakeven"]
        )
        for band in bands
    }
