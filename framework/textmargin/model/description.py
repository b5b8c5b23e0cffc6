"""Describing a model, for `info` and notebooks."""

from __future__ import annotations

import contextlib
import tomllib
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import attrs
import numpy as np

from textmargin.components.options import options_of
from textmargin.contracts.learning import DescribedScorer
from textmargin.data.layout import Layout
from textmargin.data.tree import ROOT
from textmargin.errors import PluginError
from textmargin.model.facts import Estimate, Update
from textmargin.model.pipeline import Pipeline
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


class PolicyInfo(TypedDict):
    precision: float | None
    answered: float
    recall: dict[str, float]
    precision_at_recall: dict[str, float]
    documents: int
    from_training: bool


class ModelInfo(TypedDict):
    """What `textmargin info --json` prints."""

    documents: int
    """Those that the user labelled."""
    unlabelled: int
    """Those that it also learnt from, under labels that it gave them itself."""
    drafts: int
    """Those among the user's whose labels were a draft, and so measured nothing."""
    has_teacher: bool
    """Whether it was measured on a teacher's labels, so that its figures are only agreement."""
    finetuned: int | None
    """Those that its network was tuned on: 0 if that showed no gain, None with no finetuner."""
    network_share: float | None
    """About what share of texts goes to its network; None if it has none."""
    own_words: bool
    """Whether its network is given a text without what recurred in training, such as forms."""
    terms: int
    single_label: bool
    calibrated: bool
    columns: ColumnsInfo | None
    """What it was trained on, if that was a table."""
    method: dict[str, str]
    chosen_by: str | None
    estimate: Estimate | None
    no_estimate: str | None
    """Why there is none, if one was wanted."""
    weak_categories: list[str]
    """Those with fewer than two labelled documents, or a held-out F1 below one half."""
    policy: PolicyInfo | None
    """The precision or recall that its thresholds aim at, and what they gave in the sample."""
    components: list[ComponentInfo]
    stores: str | None
    """What it holds of single training documents, if anything."""
    config: str
    categories: dict[str, dict[str, Any]]
    """For each, its `support`, any `parent`, and whatever facts the learner gives."""
    order: list[str]
    """The scale of ordered categories, the lowest first; empty for others."""
    label_maps: list[dict[str, str]]
    """The renamings that it remembers, the oldest first. An empty name retires a category."""
    updates: list[Update]
    """The steps since it was trained, the oldest first."""
    targets: NotRequired[dict[str, ModelInfo]]
    """If it has several. The other keys then describe the first."""


def describe_model(pipelines: Sequence[Pipeline]) -> ModelInfo:
    import tomli_w

    info = _describe_target(pipelines[0])
    if len(pipelines) > 1:
        info["targets"] = {str(each.target): _describe_target(each) for each in pipelines}
        tables = {name: tomllib.loads(own["config"]) for name, own in info["targets"].items()}
        info["config"] = tomli_w.dumps({"targets": tables})
    return info


def label_settings(pipeline: Pipeline) -> dict[str, Any]:
    """The settings that say what its labels mean."""
    layout = pipeline.facts.layout or Layout()
    schema = pipeline.schema
    settings = {
        "blank_labels": layout.blank_labels,
        "level_columns": list(layout.level_columns),
        "path_separator": None if layout.level_columns else layout.path_separator,
        "order": list(schema.order),
    }
    return {name: value for name, value in settings.items() if value}


def _describe_target(pipeline: Pipeline) -> ModelInfo:
    import tomli_w

    facts = pipeline.facts
    registry = pipeline.registry
    config = pipeline.config
    names = pipeline.schema.names
    answerer = pipeline.answerer
    tree = answerer.schema.tree
    support = facts.support
    if tree is not None and answerer.schema.single:
        support = support @ tree.ancestry
    categories: dict[str, dict[str, Any]] = {
        name: {"support": int(count)} for name, count in zip(names, support, strict=True)
    }
    for name, parent in zip(names, tree.parents if tree else (), strict=False):
        categories[name]["parent"] = None if parent == ROOT else names[parent]
    for name, description in facts.descriptions.items():
        if description and name in categories:
            categories[name]["description"] = description
    for head in pipeline.scoring.heads:
        if supports(head.scorer, DescribedScorer):
            details = head.scorer.details(pipeline.feature_names(head))
            for column, detail in zip(head.categories, details, strict=True):
                readable = {key: _readable(value, pipeline) for key, value in detail.items()}
                categories[names[column]] |= readable
    components: list[ComponentInfo] = []
    for component in config.components():
        with contextlib.suppress(PluginError):
            entry = registry.entry_for(component)
            options = options_of(component)
            components.append(
                ComponentInfo(
                    kind=entry.kind,
                    name=entry.name,
                    distribution=entry.distribution,
                    options=options,
                )
            )
    columns: ColumnsInfo | None = None
    if facts.layout is not None and (facts.layout.text_columns or facts.layout.label_columns):
        columns = {
            "text": list(facts.layout.text_columns),
            "labels": list(facts.layout.label_columns),
            "label_separator": facts.layout.label_separator,
        }
    weak = facts.estimate.get("weak", []) if facts.estimate else []
    scarce = [name for name, own in categories.items() if own["support"] < 2]
    policy: Any = answerer.policy and {
        key: getattr(answerer.policy, key) for key in PolicyInfo.__annotations__
    }
    return {
        "documents": facts.documents,
        "unlabelled": facts.guessed,
        "drafts": facts.drafts,
        "has_teacher": facts.has_teacher,
        "finetuned": None if pipeline.tuned is None else pipeline.tuned.documents,
        "network_share": _network_share(pipeline),
        "own_words": any(block.boilerplate is not None for block in config.features),
        "terms": sum(each.given_width or each.width for each in pipeline.featurizer.extractors),
        "single_label": answerer.schema.single,
        "calibrated": answerer.calibration is not None,
        "columns": columns,
        "method": config.describe(registry),
        "chosen_by": facts.tuner,
        "estimate": facts.estimate,
        "no_estimate": facts.no_estimate,
        "weak_categories": list(dict.fromkeys([*weak, *scarce])),
        "policy": policy,
        "components": components,
        "stores": describe_stored(pipeline),
        "config": tomli_w.dumps(label_settings(pipeline)) + config.to_toml(registry),
        "categories": categories,
        "order": list(answerer.schema.order),
        "label_maps": [dict(each) for each in facts.label_maps],
        "updates": list(facts.updates),
    }


def _network_share(pipeline: Pipeline) -> float | None:
    if pipeline.cascade is not None:
        return pipeline.cascade.network_share
    has_network = any(block.embedder is not None for block in pipeline.featurizer.blocks)
    return 1.0 if has_network else None


def describe_stored(pipeline: Pipeline) -> str | None:
    examples = pipeline.facts.examples
    exemplars = pipeline.answerer.scope.exemplars
    if not pipeline.featurizer.extractors:
        return "the whole texts of training documents"
    if examples is not None:
        excerpts = ", excerpts" if any(examples["excerpts"]) else ""
        return (
            f"the vectors{excerpts}, ids and labels of {len(examples['ids']):,} training documents"
        )
    if exemplars is not None and exemplars.are_documents:
        return f"the vectors of {exemplars.starts[-1]:,} training documents"
    return None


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
