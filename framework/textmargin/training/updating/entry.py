"""The way in: `update`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, Unpack

import attrs
import numpy as np

from textmargin.components.running import running
from textmargin.components.settings import ReadSettings
from textmargin.data.corpus import Corpus
from textmargin.data.hierarchy import Hierarchy
from textmargin.data.label_map import RETIRED
from textmargin.errors import ConfigError, DataError, PluginError, listed, note, setting
from textmargin.io.label_maps import note_changes
from textmargin.io.paths import Data
from textmargin.io.reading import checked_reading
from textmargin.model.facts import Update
from textmargin.model.model import Model, check_model, pipelines_of
from textmargin.model.pipeline import Pipeline
from textmargin.runtime.context import Context
from textmargin.training.dataset import Dataset
from textmargin.training.loading import (
    access_of_inputs,
    check_maps,
    naming_target,
    read_partitions,
    reading_for,
    with_new_names,
)
from textmargin.training.request import Request, requests_for
from textmargin.training.updating.additions import additions_of, target_phrase
from textmargin.training.updating.categories import Change
from textmargin.training.updating.learning import coefficients_of
from textmargin.training.updating.target import TargetUpdate


def update(
    model: Model,
    data: Corpus | Data | None = None,
    *,
    label_map: Any = None,
    categories: Any = None,
    order: str | Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    drop_aim: bool = False,
    jobs: int | None = None,
    **reading: Unpack[ReadSettings],
) -> Model:
    """A model that has also learnt these documents and their categories. It needs no old texts.

    `label_map`, `categories` and `order` are as in `train`, and a map alone renames, merges or
    retires categories. Of several targets, all are updated unless `targets` names some. If the
    documents cannot show that the model's aim still holds, it raises `DataError`, unless
    `drop_aim` gives that up.
    """
    check_model(model)
    if data is None and label_map is None and categories is None:
        cure = f"give documents, or {setting('label_map')}"
        raise ConfigError("there is nothing to update the model with", cure=cure)
    chosen = model.only(targets)
    before = {each.target: each for each in pipelines_of(model)}
    for pipeline in pipelines_of(chosen):
        coefficients_of(pipeline)  # a refusal comes before any reading
    keywords = checked_reading(reading) | {"label_map": label_map, "categories": categories}
    keywords |= {"order": order, "targets": [x for x in chosen.by_target if x is not None] or None}
    given = {name: value for name, value in keywords.items() if value is not None}
    requests = requests_for(chosen, given, model.registry)
    version = None
    with contextlib.suppress(PluginError):
        version = model.version
    after = {}
    access = access_of_inputs(data, requests)
    with running(model.registry, jobs=jobs, seed=model.config.seed) as context:
        found = _additions(data, requests, attrs.evolve(context, training=True))
        for request, additions in zip(requests, found, strict=True):
            with naming_target(request):
                pipeline = before[request.target]
                change = _change(pipeline, request, additions)
                n_new = int(np.count_nonzero(change.is_new))
                step = Update(model=version, documents=additions.n_labelled, categories=n_new)
                work = TargetUpdate(pipeline, change, attrs.evolve(additions, access=access))
                after[request.target] = work.result(step, keeps_aim=not drop_aim)
    for name in before.keys() - after.keys():
        facts = before[name].facts
        steps = [*facts.updates, Update(model=version, documents=0, categories=0)]
        after[name] = attrs.evolve(
            before[name], facts=attrs.evolve(facts, updates=steps), name=None
        )
    return Model(*(after[name] for name in before))


def _additions(data: Any, requests: Sequence[Request], context: Context) -> list[Dataset]:
    found = []
    matched: set[str] = set()
    read = read_partitions(Corpus([]) if data is None else data, requests, _reading, context)
    for request in requests:
        with naming_target(request):
            parts, maps = with_new_names(next(read), request, context, matched)
            found.append(attrs.evolve(additions_of(parts, request, context), label_maps=maps))
    check_maps(requests, matched)
    if data is not None and not any(each.n_labelled for each in found):
        cure = f"name the labels' column with {setting('label_column')}"
        raise DataError("no document has a label", cure=cure)
    return found


def _reading(request: Request) -> dict[str, Any]:
    """The date and the weight need not be there. The group must, since privacy rests on it."""
    config = request.config
    keywords = reading_for(request, keep_fields=False)
    keywords["columns"] = [*request.feature_columns, *filter(None, [config.group_column])]
    keywords["optional"] = [*request.other_targets, *filter(None, [config.weight_column])]
    keywords["may_lack_labels"] = bool(request.other_targets)
    return keywords


def _change(pipeline: Pipeline, request: Request, additions: Dataset) -> Change:
    assert request.earlier is not None
    (renamed,) = pipelines_of(request.earlier)
    before = pipeline.schema
    after = additions.labels.schema
    places = np.arange(len(before.names)) if renamed.renaming is None else renamed.renaming.columns
    names = renamed.schema.names
    if after.tree is not None and after.tree.separator is not None:
        names = Hierarchy(after.tree.separator).arrange([*names, *after.names]).of_labels
    column_of = {name: column for column, name in enumerate(after.names)}
    columns = np.array([column_of[names[place]] if place >= 0 else -1 for place in places.tolist()])
    change = Change(before, after, columns)
    new_names = dict.fromkeys(before.names, RETIRED) | change.new_names
    note_changes({old: new for old, new in new_names.items() if old != new}, "the model")
    if added := [repr(after.names[column]) for column in np.flatnonzero(change.is_new)]:
        note(f"new categories{target_phrase(request)}: {listed(added, 10)}")
    support = change.added_up(pipeline.scoring.label_support)
    if not support.any():
        raise DataError("the map retires every category that the model has learnt")
    if after.single and np.count_nonzero(support + additions.labels.support) < 2:
        raise DataError("the model would be left with only one category")
    return change
