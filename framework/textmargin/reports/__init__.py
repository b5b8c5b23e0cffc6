"""Results as one self-contained HTML page. It needs the `reports` extra."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from textmargin.data.corpus import Corpus
from textmargin.errors import DataError
from textmargin.evaluating.comparison import Comparison
from textmargin.evaluating.evaluation_display import scale_of
from textmargin.evaluating.measuring import Evaluation
from textmargin.io.paths import Data, as_inputs
from textmargin.labelling.discovery.result import Discovery
from textmargin.model.model import Model
from textmargin.model.summary import largest_first, summary_sections
from textmargin.monitoring.display import dates_of
from textmargin.monitoring.result import Monitoring
from textmargin.reports._columns import category_table, f1_table, group_table
from textmargin.reports._curves import Curve, accuracy_by_share, curves, micro_curves
from textmargin.reports._map import group_map
from textmargin.reports._mistakes import confused_pairs, worst_mistakes
from textmargin.reports._pages import write_page
from textmargin.reports._trends import trends
from textmargin.reports._verdict import HEADLINES, findings, gravest, requirement_findings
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


def write_evaluation_report(
    path: PathLike, model: Model, corpus: Corpus | Data, evaluation: Evaluation
) -> None:
    """The page for `evaluation = textmargin.evaluate(model, corpus)`, with every target."""
    is_other = isinstance(corpus, Corpus) and len(corpus.only_labelled()) != evaluation.documents
    if is_other and evaluation.target is None:
        raise DataError("a report needs the Corpus that the evaluation was made on")
    check_kind(path, "report")
    targets = {
        name: _evaluation_values(
            model.targets.get(own.target or "", model), own.corpus or corpus, own
        )
        for name, own in (evaluation.targets or {"": evaluation}).items()
    }
    for name, own in targets.items():
        failed, passed = requirement_findings(evaluation, name, targets)
        own["findings"] = [*failed, *own["findings"], *passed]
        own["level"] = gravest(own["findings"])
    write_page(
        path,
        "evaluation.html",
        [model, *as_inputs(corpus), evaluation.corpus],
        model_name=_file_names(model.name),
        targets=targets,
        level=gravest([x for target in targets.values() for x in target["findings"]]),
        headlines=HEADLINES,
    )


def _evaluation_values(model: Model, corpus: Any, evaluation: Evaluation) -> dict[str, Any]:
    if evaluation.label_map is not None:
        model = model.renamed(evaluation.label_map)
    micro, by_category = curves(evaluation, model.registry)
    sections = evaluation._sections()
    scale = scale_of(evaluation)
    largest = [name for name in largest_first(evaluation.categories, scale) if name in by_category]
    info = model.info()
    found = findings(evaluation, _file_names(evaluation.older_name), model)
    return {
        "evaluation": evaluation,
        "data_name": _file_names(corpus.name),
        "sections": sections,
        "model": summary_sections(info)[0],
        "findings": found,
        "level": gravest(found),
        "coverage": accuracy_by_share(evaluation.outcome),
        "micro": micro,
        "curves": by_category,
        "category_table": category_table(sections["categories"], info, by_category),
        "largest": largest[:_CHARTED_CATEGORIES],
        "pairs": confused_pairs(evaluation.outcome, scale),
        "mistakes": worst_mistakes(model, corpus.only_labelled(), evaluation.outcome),
    }


def write_comparison_report(path: PathLike, comparison: Comparison) -> None:
    """The page for a result of `textmargin.compare`, with every target."""
    check_kind(path, "report")
    each = (comparison.targets or {"": comparison}).items()
    targets = {name: _comparison_values(own) for name, own in each}
    write_page(path, "comparison.html", [comparison], targets=targets)


def _comparison_values(comparison: Comparison) -> dict[str, Any]:
    best = comparison.evaluations[comparison.best]
    return {
        "comparison": comparison,
        "sections": comparison._sections(),
        "curves": micro_curves(comparison.evaluations),
        "f1_table": f1_table(comparison, scale_of(best)),
        "pairs": confused_pairs(best.outcome, scale_of(best)),
    }


def write_discovery_report(path: PathLike, discovery: Discovery) -> None:
    """The page for a result of `textmargin.discover`."""
    check_kind(path, "report")
    write_page(
        path,
        "discovery.html",
        [discovery],
        found=discovery,
        data_name=_file_names(discovery.name),
        map=group_map(discovery),
        groups=group_table(discovery) if discovery.groups else None,
    )


def write_monitoring_report(path: PathLike, monitoring: Monitoring) -> None:
    """The page for a result of `textmargin.monitor`, with every target."""
    check_kind(path, "report")
    each = monitoring.targets or {"": monitoring}
    write_page(
        path,
        "monitoring.html",
        [monitoring],
        whole=monitoring,
        targets=each,
        trends={name: trends(own) for name, own in each.items()},
        dates_of=dates_of,
        model_name=_file_names(monitoring.model_name),
        data_name=_file_names(monitoring.data_name),
    )


def _file_names(paths: str | None) -> str:
    """A report is handed on, and a folder may name its user or a client."""
    names = (PurePath(path).name for path in (paths or "").split(", "))
    return ", ".join(names)
