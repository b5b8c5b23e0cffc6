"""Results as one self-contained HTML page. It needs the `reports` extra."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from textmargin.errors import DataError
from textmargin.reports import _curves, _mistakes, _pages

if TYPE_CHECKING:
    from textmargin.analysis.comparison import Comparison
    from textmargin.analysis.evaluation import Evaluation
    from textmargin.data.corpus import Corpus
    from textmargin.model.model import Model
    from textmargin.runtime.files import PathLike

__all__ = ["write_comparison_report", "write_evaluation_report", "write_reproduction_report"]

_CHARTED_CATEGORIES = 6


def write_evaluation_report(
    path: PathLike, model: Model, corpus: Corpus, evaluation: Evaluation
) -> None:
    """The page for `evaluation = textmargin.evaluate(model, corpus)`."""
    if len(getattr(corpus, "texts", ())) != evaluation["documents"]:
        raise DataError("a report needs the Corpus that the evaluation was made on")
    template = _pages.template("evaluation")
    micro, by_category = _curves.curves(evaluation, model._registry)
    categories = _by_support(evaluation)
    _pages.write(
        path,
        template,
        evaluation=evaluation,
        info=model.info(),
        micro=micro,
        curves=by_category,
        categories=categories,
        largest=[name for name in categories if name in by_category][:_CHARTED_CATEGORIES],
        pairs=_mistakes.confused_pairs(evaluation.outcome),
        mistakes=_mistakes.worst_mistakes(model, corpus, evaluation.outcome),
    )


def write_comparison_report(path: PathLike, comparison: Comparison) -> None:
    """The page for a result of `textmargin.compare`."""
    template, evaluations = _pages.template("comparison"), comparison.evaluations
    best = evaluations[comparison["best"]]
    _pages.write(
        path,
        template,
        comparison=comparison,
        curves=_curves.micro_curves(evaluations),
        categories={name: row for name, row in _by_support(best).items() if row["support"]},
        pairs=_mistakes.confused_pairs(best.outcome),
    )


def write_reproduction_report(
    path: PathLike, result_dict: Mapping[str, Any], evaluations: Mapping[str, Evaluation]
) -> None:
    """The page for the JSON of `textmargin reproduce`, and each method's evaluation."""
    template, results = _pages.template("reproduction"), result_dict["results"]
    ranked = sorted(results, key=lambda method: -results[method]["micro"])
    # A kernel's variants would lie on top of each other. The combined one stands for them: unlike
    # the best of them, it was chosen without the test set.
    combined = {name.removesuffix("combined") for name in results if name.endswith("-combined")}
    shown = [
        name for name in ranked if name.endswith("combined") or not name.startswith(tuple(combined))
    ]
    _pages.write(
        path,
        template,
        result=result_dict,
        best=shown[0],
        curves=_curves.micro_curves({name: evaluations[name] for name in shown}),
        bands=_curves.band_curves(result_dict.get("few_irrelevant", {}).get("bands", ())),
        categories=_by_support(evaluations[shown[0]]),
        pairs=_mistakes.confused_pairs(evaluations[shown[0]].outcome),
    )


def _by_support(evaluation: Evaluation) -> dict[str, Any]:
    return dict(sorted(evaluation["categories"].items(), key=lambda item: -item[1]["support"]))
