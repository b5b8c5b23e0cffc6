"""Describing a model, for `info` and notebooks."""

from __future__ import annotations

import contextlib
from typing import Any, TypedDict

import attrs
import numpy as np

from textmargin.components.options import options_of
from textmargin.contracts.learning import DescribedScorer
from textmargin.errors import PluginError
from textmargin.model.notebook import category_table, html_section, html_table
from textmargin.model.pipeline import Estimate, Pipeline
from textmargin.runtime.abilities import supports


class ComponentInfo(TypedDict):
    kind: str
    name: str
    distribution: str
    options: dict[str, Any]


class ColumnsInfo(TypedDict):
    text: list[str | int]
    labels: list[str | int]
    label_separator: str | None


class ModelInfo(TypedDict):
    """What `textmargin info --json` prints."""

    documents: int
    terms: int
    single_label: bool
    calibrated: bool
    columns: ColumnsInfo | None
    """What it was trained on, if that was a table."""
    method: dict[str, str]
    chosen_by: str | None
    estimate: Estimate | None
    components: list[ComponentInfo]
    config: str
    categories: dict[str, dict[str, Any]]
    """For each, its `support`, and whatever facts the learner gives."""


def describe_model(pipeline: Pipeline) -> ModelInfo:
    facts, registry, config = pipeline.facts, pipeline.registry, pipeline.config
    categories: dict[str, dict[str, Any]] = {
        name: {"support": int(support)}
        for name, support in zip(pipeline.categories, facts.support, strict=True)
    }
    for head in pipeline.heads:
        if supports(head.scorer, DescribedScorer):
            details = head.scorer.details(pipeline.feature_names(head))
            for column, detail in zip(head.categories, details, strict=True):
                readable = {key: _readable(value, pipeline) for key, value in detail.items()}
                categories[pipeline.categories[column]] |= readable
    components: list[ComponentInfo] = []
    for component in config.components():
        with contextlib.suppress(PluginError):
            entry, options = registry.entry_for(component), options_of(component)
            components.append(
                ComponentInfo(
                    kind=entry.kind,
                    name=entry.name,
                    distribution=entry.distribution,
                    options=options,
                )
            )
    columns: ColumnsInfo | None = None
    if facts.layout is not None:
        columns = {
            "text": list(facts.layout.text_columns),
            "labels": list(facts.layout.label_columns),
            "label_separator": facts.layout.label_separator,
        }
    return {
        "documents": facts.documents,
        "terms": sum(each.given_width or each.width for each in pipeline.extractors),
        "single_label": facts.label_counts.single,
        "calibrated": pipeline.calibration is not None,
        "columns": columns,
        "method": config.describe(registry),
        "chosen_by": facts.tuner,
        "estimate": facts.estimate,
        "components": components,
        "config": config.to_toml(registry),
        "categories": categories,
    }


def _readable(value: Any, pipeline: Pipeline) -> Any:
    """Scorers give components as themselves, and documents as arrays of training rows."""
    if isinstance(value, np.ndarray):
        examples = pipeline.facts.examples
        if examples is None:
            return []
        return [examples["ids"][place] for place in np.searchsorted(examples["rows"], value)]
    if attrs.has(type(value)):
        return pipeline.registry.spec(value)
    return value.item() if isinstance(value, np.generic) else value


def summary_lines(info: ModelInfo) -> list[str]:
    """The head of `info`, which `train` prints too."""
    return [f"{title + ':':<11}{line}" for title, line in _summary(info).items()]


def model_html(info: ModelInfo) -> str:
    facts = html_table([], _summary(info).items(), "left")
    return html_section("Model", facts, category_table(info["categories"]))


def _summary(info: ModelInfo) -> dict[str, str]:
    kind = "one label each" if info["single_label"] else "any number of labels each"
    features = f"{info['terms']:,} features" if info["terms"] else "raw text"
    lines = {
        "data": f"{info['documents']:,} documents, {kind}; "
        f"{len(info['categories']):,} categories; {features}"
    }
    if columns := info["columns"]:
        text, labels = (" + ".join(map(repr, x[:6])) for x in (columns["text"], columns["labels"]))
        lines["columns"] = f"text {text}" + (f", labels {labels}" if labels else "")
    if info["chosen_by"]:
        lines["chosen by"] = info["chosen_by"]
    lines |= info["method"]
    if estimate := info["estimate"]:
        first = (
            f"accuracy {estimate['accuracy']:.1%}"
            if info["single_label"]
            else f"micro-F1 {estimate['micro_f1']:.1%}"
        )
        lines["estimate"] = (
            f"{first}, macro-F1 {estimate['macro_f1']:.1%}, "
            f"on {estimate['documents']:,} held-out training documents"
        )
    return lines
