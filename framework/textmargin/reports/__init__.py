"""Results as one self-contained HTML page. It needs the `reports` extra."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from textmargin.data.corpus import Corpus
from textmargin.data.uncertainty import describe_baseline
from textmargin.errors import DataError
from textmargin.evaluating.comparison import Comparison
from textmargin.evaluating.measuring import Evaluation
from textmargin.io.paths import Data
from textmargin.labelling.discovery.result import Discovery
from textmargin.model.model import Model
from textmargin.model.notebook import place_on
from textmargin.model.summary import describe_policy
from textmargin.monitoring.result import Monitoring
from textmargin.reports._curves import Curve, accuracy_by_share, curves, micro_curves
from textmargin.reports._map import group_map, nearest_groups
from textmargin.reports._mistakes import confused_pairs, worst_mistakes
from textmargin.reports._pages import write_page
from textmargin.reports._trends import trends
from textmargin.reports._verdict import HEADLINES, failed_requirements, findings, gravest
from textmargin.runtime.files import PathLike, check_kind

__all__ = [
    "Curve",
    "confused_pairs",
    "micro_curves",
    "write_comparison_report",
    "write_discovery_report",
    "write_evaluation_report",
    "write_monitoring_report",
    "write_page",
]

_CHARTED_CATEGORIES = 6
# A browser is slow to sort a longer table.
_LISTED_CATEGORIES = 2000


def write_evaluation_report(
    path: PathLike, model: Model, corpus: Corpus | Data, evaluation: Evaluation
) -> None:
    """The page for `evaluation = textmargin.evaluate(model, corpus)`, with every target."""
    is_other = isinstance(corpus, Corpus) and len(corpus.only_labelled()) != evaluation.documents
    if is_other and evaluation.target is None:
        raise DataError("a report needs the Corpus that the evaluation was made on")
    check_kind(path, "report")
    sections = {
        name: _evaluation_section(
            model.targets.get(own.target or "", model), own.corpus or corpus, own
        )
        for name, own in (evaluation.targets or {"": evaluation}).items()
    }
    first = next(iter(sections.values()))
    first["findings"] = [*failed_requirements(evaluation), *first["findings"]]
    first["level"] = gravest(first["findings"])
    write_page(
        path,
        "evaluation.html",
        model_name=_file_names(model.name),
        sections=sections,
        level=gravest([x for section in sections.values() for x in section["findings"]]),
        headlines=HEADLINES,
    )


def _evaluation_section(model: Model, corpus: Any, evaluation: Evaluation) -> dict[str, Any]:
    micro, by_category = curves(evaluation, model.registry)
    categories = _listed_categories(evaluation)
    info = model.info()
    found = findings(evaluation, _file_names(evaluation.older_name))
    return {
        "evaluation": evaluation,
        "data_name": _file_names(corpus.name),
        "info": info,
        "findings": found,
        "level": gravest(found),
        "aim": describe_policy(info["policy"]) if info["policy"] else None,
        "coverage": accuracy_by_share(evaluation.outcome),
        "micro": micro,
        "curves": by_category,
        "categories": categories,
        "largest": [name for name in categories if name in by_category][:_CHARTED_CATEGORIES],
        "pairs": confused_pairs(evaluation.outcome, _scale(evaluation)),
        "mistakes": worst_mistakes(model, corpus.only_labelled(), evaluation.outcome),
    }


def write_comparison_report(path: PathLike, comparison: Comparison) -> None:
    """The page for a result of `textmargin.compare`, with every target."""
    check_kind(path, "report")
    each = (comparison.targets or {"": comparison}).items()
    write_page(path, "comparison.html", sections={x: _comparison_section(own) for x, own in each})


def _comparison_section(comparison: Comparison) -> dict[str, Any]:
    best = comparison.evaluations[comparison.best]
    return {
        "comparison": comparison,
        "baseline": describe_baseline(best.quality()),
        "curves": micro_curves(comparison.evaluations),
        "categories": {x: row for x, row in _listed_categories(best).items() if row["support"]},
        "n_categories": sum(bool(row["support"]) for row in best["categories"].values()),
        "pairs": confused_pairs(best.outcome, _scale(best)),
    }


def write_discovery_report(path: PathLike, discovery: Discovery) -> None:
    """The page for a result of `textmargin.discover`."""
    check_kind(path, "report")
    write_page(
        path,
        "discovery.html",
        found=discovery,
        data_name=_file_names(discovery.name),
        map=group_map(discovery),
        nearest=nearest_groups(discovery),
    )


def write_monitoring_report(path: PathLike, monitoring: Monitoring) -> None:
    """The page for a result of `textmargin.monitor`, with every target."""
    check_kind(path, "report")
    each = monitoring.targets or {"": monitoring}
    write_page(
        path,
        "monitoring.html",
        whole=monitoring,
        sections={name: (own, trends(own)) for name, own in each.items()},
        model_name=_file_names(monitoring.model_name),
        data_name=_file_names(monitoring.data_name),
        listed=_LISTED_CATEGORIES,
    )


def _file_names(paths: str | None) -> str:
    """A report is handed on, and a folder may name its user or a client."""
    names = (PurePath(path).name for path in (paths or "").split(", "))
    return ", ".join(names)


def _scale(evaluation: Evaluation) -> list[str]:
    return list(evaluation.get("ordinal", {}).get("scale", ()))


def _listed_categories(evaluation: Evaluation) -> dict[str, Any]:
    """The largest first, unless they have an order of their own."""
    ordered = sorted(evaluation["categories"].items(), key=lambda item: -item[1]["support"])
    scale = _scale(evaluation)
    return dict(sorted(ordered[:_LISTED_CATEGORIES], key=lambda item: place_on(scale, item[0])))
