"""Describing a model, for `info` and notebooks."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from textmargin.components.options import options_of
from textmargin.errors import PluginError

if TYPE_CHECKING:
    from textmargin.model.model import Model


def describe_model(model: Model) -> dict[str, Any]:
    facts, registry = model._facts, model._registry
    categories: dict[str, dict[str, Any]] = {
        name: {"support": int(support)}
        for name, support in zip(model.categories, facts.support, strict=True)
    }
    for head in model._heads:
        if hasattr(head.scorer, "details"):
            details = head.scorer.details(model._feature_names(head))
            for column, detail in zip(head.categories, details, strict=True):
                readable = {key: _readable(value, model) for key, value in detail.items()}
                categories[model.categories[column]] |= readable
    components = []
    for component in model.components():
        with contextlib.suppress(PluginError):
            entry = registry.entry_for(component)
            origin = {key: getattr(entry, key) for key in ("kind", "name", "distribution")}
            components.append(origin | {"options": options_of(component)})
    return {
        "documents": facts.documents,
        "terms": sum(extractor.width for extractor in model._extractors),
        "single_label": model.single_label,
        "calibrated": model.calibrated,
        "method": model.config.describe(registry),
        "chosen_by": facts.tuner,
        "estimate": facts.estimate,
        "components": components,
        "config": model.config.to_toml(registry),
        "categories": categories,
    }


def _readable(value: Any, model: Model) -> Any:
    """Scorers give components as themselves, and documents as arrays of training rows."""
    if isinstance(value, np.ndarray):
        examples = model._facts.examples
        if examples is None:
            return []
        return [examples["ids"][place] for place in np.searchsorted(examples["rows"], value)]
    if hasattr(value, "__attrs_attrs__"):
        return model._registry.spec(value)
    return value.item() if isinstance(value, np.generic) else value


def summary_lines(info: Mapping[str, Any]) -> list[str]:
    """The head of `info`, which `train` prints too."""
    kind = "one label each" if info["single_label"] else "any number of labels each"
    lines = {
        "data": f"{info['documents']:,} documents, {kind}; "
        f"{len(info['categories']):,} categories; {info['terms']:,} features",
        **({"chosen by": info["chosen_by"]} if info["chosen_by"] else {}),
        **info["method"],
    }
    if estimate := info["estimate"]:
        first = "accuracy" if info["single_label"] else "micro_f1"
        lines["estimate"] = (
            f"{first.replace('_f1', '-F1')} {estimate[first]:.1%}, macro-F1 "
            f"{estimate['macro_f1']:.1%}, on {estimate['documents']:,} held-out training documents"
        )
    return [f"{title + ':':<11}{line}" for title, line in lines.items()]
