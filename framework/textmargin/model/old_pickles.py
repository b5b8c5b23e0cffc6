"""Opening models that a release pickled as plain objects, under the names of its private classes.

The first release pickled every model so, and later ones those that a model file cannot hold.
"""

import importlib.util
import sys
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from textmargin.components.options import saved_defaults
from textmargin.contracts.config import Method
from textmargin.data.labels import Schema
from textmargin.features.featurizer import Featurizer
from textmargin.model.answerer import Answerer
from textmargin.model.facts import Facts
from textmargin.model.pipeline import Pipeline
from textmargin.model.scope import Scope
from textmargin.model.scoring import Scoring


class Old:
    """Stands for a class that is gone, and takes whatever fields the pickle has."""


def provide_names(module: str, names: Mapping[str, Any]) -> None:
    """In today's module of that name, or else in an empty one."""
    if module not in sys.modules and importlib.util.find_spec(module) is None:
        sys.modules[module] = types.ModuleType(module)
    vars(importlib.import_module(module)).update(names)


def add_new_fields(instance: Any) -> Any:
    """Give their defaults to the fields that its class has gained since."""
    for field in attrs.fields(type(instance)) if attrs.has(type(instance)) else ():
        default: Any = saved_defaults(type(instance)).get(field.name, field.default)
        is_missing = getattr(instance, field.name, attrs.NOTHING) is attrs.NOTHING
        if is_missing and default is not attrs.NOTHING:
            if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
                default = default.factory(instance) if default.takes_self else default.factory()
            object.__setattr__(instance, field.name, default)
    return instance


def update_components(value: Any) -> None:
    """Add new fields to the attrs instances in a value, however they are nested."""
    if isinstance(value, Mapping):
        value = list(value.values())
    elif attrs.has(type(value)):
        value = attrs.astuple(add_new_fields(value), recurse=False)
    for item in value if isinstance(value, list | tuple) else ():
        update_components(item)


def up_to_date(parts: Iterable[Pipeline | Sequence[Pipeline]]) -> list[Pipeline]:
    """The arguments of `Model` in a pickle, where all targets but the first may be in a list."""
    pipelines: list[Pipeline] = []
    for part in parts:
        pipelines += [part] if isinstance(part, Pipeline) else part
    return list(map(_with_new_fields, pipelines))


def _with_new_fields(pipeline: Pipeline) -> Pipeline:
    if "heads" in vars(pipeline):
        return from_old_parts(vars(pipeline))
    for block in (*pipeline.method.features, *pipeline.featurizer.blocks):
        add_new_fields(block)
    for extractor in pipeline.featurizer.extractors:
        add_new_fields(extractor.hidden)
    add_new_fields(pipeline.answerer)
    add_new_fields(pipeline.facts)
    add_new_fields(pipeline.facts.layout)
    add_new_fields(pipeline.facts.sketch)
    add_new_fields(pipeline.facts.reference)
    return add_new_fields(pipeline)


def from_old_parts(parts: Mapping[str, Any]) -> Pipeline:
    known = dict(vars(parts["facts"]))
    scope = parts.get("scope", Scope())
    update_components([parts["config"], scope, parts.get("policy"), known.get("layout")])
    schema = Schema(parts["categories"], **vars(known.pop("label_counts")))
    scoring = Scoring(parts["heads"], known["documents"], known["support"])
    if supervision := known.pop("supervision", None):
        known |= vars(supervision)
    facts = Facts(**known)
    extractors = [add_new_fields(extractor) for extractor in parts["extractors"]]
    update_components([(extractor.block, extractor.hidden) for extractor in extractors])
    return Pipeline(
        Method(**attrs.asdict(parts["config"], recurse=False)),
        Featurizer(extractors, facts.layout.text_columns if facts.layout else ()),
        scoring,
        Answerer(schema, parts["rule"], parts["calibration"], scope, parts.get("policy")),
        facts,
        parts["registry"],
    )


provide_names("textmargin.model.pipeline", {"TrainingFacts": Old, "Supervision": Old})
provide_names("textmargin.data.labels", {"LabelCounts": Old})
