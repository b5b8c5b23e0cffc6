"""A model under newer names for its categories, so that it can be measured on newer data."""

from __future__ import annotations

from collections.abc import Mapping

import attrs
import numpy as np

from textmargin.data.hierarchy import Hierarchy
from textmargin.data.label_map import RETIRED, LabelMap
from textmargin.data.labels import Schema
from textmargin.data.tree import ROOT
from textmargin.errors import DataError
from textmargin.model.pipeline import Pipeline, Renaming
from textmargin.model.scoring import Scoring


def renamed_pipeline(pipeline: Pipeline, label_map: LabelMap) -> Pipeline:
    """A merged category scores as the best of its parts, and a retired one is never given."""
    before = pipeline.schema
    label_map = label_map.for_paths(before.tree.separator if before.tree else None)
    is_done = label_map.new_names in pipeline.facts.label_maps
    if is_done or not (label_map.changes(before.names) and label_map.is_older(before.names)):
        return pipeline
    new_names = {name: label_map.new_name(name) for name in before.names}
    if not any(new_names.values()):
        raise DataError("the map retires every category of the model")
    schema, new_names = _schema(before, new_names)
    column_of = {name: column for column, name in enumerate(schema.names)}
    columns = np.array([column_of.get(new_names[name], -1) for name in before.names])
    renaming = Renaming(pipeline, columns)

    def added_up(values: np.ndarray) -> np.ndarray:
        return np.bincount(columns + 1, values, len(schema.names) + 1)[1:].astype(values.dtype)

    def by_new_name(values: Mapping[str, float]) -> dict[str, float]:
        return {new_names[name]: x for name, x in values.items() if new_names[name] != RETIRED}

    policy = pipeline.answerer.policy
    if policy is not None:
        policy = attrs.evolve(
            policy,
            recall=by_new_name(policy.recall),
            precision_at_recall=by_new_name(policy.precision_at_recall),
            offsets=None if policy.offsets is None else added_up(policy.offsets),
        )
    facts = pipeline.facts
    return attrs.evolve(
        pipeline,
        scoring=Scoring([], pipeline.scoring.documents, added_up(pipeline.scoring.label_support)),
        answerer=attrs.evolve(pipeline.answerer, schema=schema, policy=policy),
        facts=attrs.evolve(
            facts,
            support=added_up(facts.support),
            descriptions={
                new_names[name]: text
                for name, text in facts.descriptions.items()
                if new_names.get(name)
            },
            reference=None,
            label_maps=[*facts.label_maps, dict(label_map.new_names)],
        ),
        cascade=None,
        renaming=renaming,
    )


def _schema(before: Schema, new_names: dict[str, str]) -> tuple[Schema, dict[str, str]]:
    """And the new names as it spells them."""
    names = sorted(set(new_names.values()) - {RETIRED})
    order = dict.fromkeys(new_names.get(name, name) for name in before.order)
    schema = attrs.evolve(before, names=names, order=[x for x in order if x != RETIRED])
    if before.tree is None:
        return schema, new_names
    hierarchy = Hierarchy(before.tree.separator)
    if before.tree.separator is None:
        hierarchy = Hierarchy(parents=renamed_parents(parents_in(before), new_names))
    nodes, of_names, tree = hierarchy.arrange(names)
    spelt = dict(zip(names, of_names, strict=True))
    new_names = {old: spelt.get(new, RETIRED) for old, new in new_names.items()}
    return attrs.evolve(schema, names=nodes, tree=tree), new_names


def parents_in(schema: Schema) -> dict[str, str]:
    """Each category's parent, if the names are not paths."""
    if schema.tree is None or schema.tree.separator is not None:
        return {}
    pairs = zip(schema.names, schema.tree.parents, strict=True)
    return {name: schema.names[parent] for name, parent in pairs if parent != ROOT}


def renamed_parents(parents: Mapping[str, str], new_names: Mapping[str, str]) -> dict[str, str]:
    """A merged category takes the place of the highest of its parts, which makes no cycle."""
    hierarchy = Hierarchy(parents=parents)
    lineages = sorted(map(hierarchy.lineage, sorted({*parents, *parents.values()})), key=len)
    placed: dict[str, str | None] = {}
    for lineage in lineages:
        *ancestors, own = (new_names.get(name, name) for name in lineage)
        placed.setdefault(own, next((x for x in reversed(ancestors) if x != RETIRED), None))
    return {name: parent for name, parent in placed.items() if name != RETIRED and parent}
