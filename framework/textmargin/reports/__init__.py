"""Results as one self-contained HTML page. It needs the `reports` extra."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from textmargin.analysis.comparison import Comparison
from textmargin.analysis.measuring import Evaluation
from textmargin.data.corpus import Corpus
from textmargin.data.uncertainty import describe_baseline
from textmargin.errors import DataError
from textmargin.model.model import Model
from textmargin.model.summary import describe_policy
from textmargin.reports._curves import Curve, accuracy_by_share, curves, micro_curves
from textmargin.reports._mistakes import confused_pairs, worst_mistakes
from textmargin.reports._pages import write_page
from textmargin.reports._verdict import HEADLINES, findings
from textmargin.runtime.files import PathLike, check_kind

__all__ = [
    "Curve",
    "confused_pairs",
    "micro_curves",
    "write_comparison_report",
    "write_evaluation_report",
    "write_page",
]

_CHARTED_CATEGORIES = 6
# A browser is slow to sort a longer table.
_LISTED_CATEGORIES = 2000


def write_evaluation_report(
    path: PathLike, model: Model, corpus: Corpus, evaluation: Evaluation
) -> None:
    """The page for `evaluation = textmargin.evaluate(model, corpus)`."""
    if isinstance(corpus, Corpus):
        corpus = corpus.only_labelled()
    if not isinstance(corpus, Corpus) or len(corpus) != evaluation.documents:
        raise DataError("a report needs the Corpus that the evaluation was made on")
    micro, by_category = curves(evaluation, model.pipeline.registry)
    categories, info = _by_support(evaluation), model.info()
    check_kind(path, "report")
    write_page(
        path,
        "evaluation.html",
        evaluation=evaluation,
        info=info,
        names={"model": _file_names(model.pipeline.name), "data": _file_names(corpus.name)},
        findings=findings(evaluation, _file_names(evaluation.older_name)),
        headlines=HEADLINES,
        aim=describe_policy(info["policy"]) if info["policy"] else None,
        coverage=accuracy_by_share(evaluation.outcome),
        micro=micro,
        curves=by_category,
        categories=categories,
        largest=[name for name in categories if name in by_category][:_CHARTED_CATEGORIES],
        pairs=confused_pairs(evaluation.outcome),
        mistakes=worst_mistakes(model, corpus, evaluation.outcome),
    )


def write_comparison_report(path: PathLike, comparison: Comparison) -> None:
    """The page for a result of `textmargin.compare`."""
    evaluations = comparison.evaluations
    best = evaluations[comparison["best"]]
    check_kind(path, "report")
    write_page(
        path,
        "comparison.html",
        comparison=comparison,
        baseline=describe_baseline(best.quality()),
        curves=micro_curves(evaluations),
        categories={name: row for name, row in _by_support(best).items() if row["support"]},
        n_categories=sum(bool(row["support"]) for row in best["categories"].values()),
        pairs=confused_pairs(best.outcome),
    )


def _file_names(paths: str | None) -> str:
    """A report is handed on, and a folder may name its user or a client."""
    names = (PurePath(path).name for path in (paths or "").split(", "))
    return ", ".join(names)


def _by_support(evaluation: Evaluation) -> dict[str, Any]:
    ordered = sorted(evaluation["categories"].items(), key=lambda item: -item[1]["support"])
    return dict(ordered[:_LISTED_CATEGORIES])
