"""The new documents for one target, under the categories that the model will have."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.cells import as_groups, as_weights
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.folds import Splitting
from textmargin.data.hierarchy import Hierarchy
from textmargin.data.label_forms import spelling_key
from textmargin.data.labels import Labels, Schema
from textmargin.data.layout import Layout
from textmargin.data.tree import nodes_on
from textmargin.errors import DataError, listed, setting
from textmargin.io.categories import as_text
from textmargin.io.sheets.categories import Named, with_notes
from textmargin.model.renaming import parents_in
from textmargin.runtime.context import Context
from textmargin.training.dataset import NAME, Dataset
from textmargin.training.partitions import Partitions
from textmargin.training.request import Request


def additions_of(data: Partitions, request: Request, context: Context) -> Dataset:
    """Those that are labelled, and then a document for each category that is newly named."""
    assert request.earlier is not None
    before = request.earlier.schema
    separator = before.tree.separator if before.tree else None
    separator = separator or (data.layout.path_separator if data.layout else None)
    if separator is not None and (paths := _whole_paths(data.labels.names, before, separator)):
        data = data.renamed(paths, context)
    descriptions, parents = request.named(separator)
    named: Named = descriptions, parents_in(before) | dict(parents)
    if data.category_notes and not request.other_targets:
        named = with_notes(named, data.category_notes)
    descriptions, parents = named
    known = [*before.names, *before.order, *descriptions, *parents.values()]
    labels = data.labels.respelt(known).settled(before.single)
    labels.report_unjudged(f"the update{target_phrase(request)}", needs_two=False)
    own, positions = _weighted(attrs.evolve(data, labels=labels), request, context)
    groups = None
    if (group_column := request.config.group_column) is not None and len(own):
        groups = as_groups(own.column(group_column, context))
    prints = own.fingerprints(context)
    relations = own.relations(prints, context)
    described = request.earlier.training.descriptions
    if new := {x: text for x, text in descriptions.items() if described.get(x) != text}:
        names = Corpus(list(itertools.starmap(as_text, new.items())), list(new))
        own = own.followed_by(names, context)
        positions = np.append(positions, [NAME] * len(new))
        prints = np.append(prints, fingerprints(names))
        relations = relations.followed_by(len(new))
    own = attrs.evolve(own, labels=_joined(own.labels, before, request, separator, parents))
    if unread := _unread_marks(own.labels, data.layout, request):
        own = attrs.evolve(own, labels=own.labels.left_open(unread))
    _check_one_each(own, context)
    return Dataset(
        own, positions, prints, relations, context, Splitting(groups), {}, {**described, **new}
    )


def target_phrase(request: Request) -> str:
    """For a message, if there are several."""
    return f" for {request.target!r}" if request.other_targets else ""


def _whole_paths(names: Sequence[str], before: Schema, separator: str) -> dict[str, str]:
    """A bare name that the model has only lower down is that category, and no new root."""
    paths = collections.defaultdict(list)
    for path in before.names:
        paths[nodes_on(path, separator)[-1].key[-1]].append(path)
    found = {}
    for name in names:
        own = paths.get(spelling_key(name), [])
        if own and all(separator in path for path in own):
            if len(own) > 1:
                raise DataError(
                    f"{name!r} could be any of {listed(list(map(repr, own)))}",
                    cure="give the whole path",
                )
            found[name] = own[0]
    return found


def _weighted(
    data: Partitions, request: Request, context: Context
) -> tuple[Partitions, np.ndarray]:
    """The documents that count, and their positions. Without the weights' column, each has 1."""
    weights = np.ones(len(data))
    positions = np.flatnonzero(data.labels.judged)
    column = request.config.weight_column
    if column in data.columns and len(positions):
        judged = data.subset(positions, context)
        cells = judged.column(column, context)
        own = as_weights(cells, judged.column(None, context), str(column))
        weights[positions] = own / min(own[own > 0].mean(), 1)
        positions = positions[own > 0]
    if not len(positions):
        return Partitions.of_corpus(Corpus([]), context), positions
    part = data if len(positions) == len(data) else data.subset(positions, context)
    return attrs.evolve(part, labels=part.labels.in_use(), weights=weights[positions]), positions


def _joined(
    labels: Labels,
    before: Schema,
    request: Request,
    separator: str | None,
    parents: Mapping[str, str],
) -> Labels:
    """With a column for every category, old or new, in the model's tree or order."""
    none = sparse.csc_array((0, len(before.names)), dtype=bool)
    labels = Labels.stacked([Labels.of(list(before.names), none, np.zeros(0)), labels])
    if separator is not None and any(separator in name for name in labels.names):
        labels = labels.in_tree(Hierarchy(separator))
    elif parents:
        labels = labels.in_tree(Hierarchy(parents=parents))
    schema = attrs.evolve(before, names=labels.names, tree=labels.schema.tree, order=[])
    marks = sparse.csc_array(schema.as_truth(labels.marks, labels.names))
    labels = attrs.evolve(labels, schema=schema, marks=marks)
    orders = [x for x in request.orders if labels.suits(x) or not request.other_targets]
    order = orders[0] if orders else before.order
    if order and not before.order:
        raise DataError(f"the model has no scale, so it takes no {setting('order')}")
    if order == before.order and order and (strays := sorted(set(labels.names) - set(order))):
        raise DataError(
            f"{listed(list(map(repr, strays)))} has no place on the model's scale",
            cure=f"give the whole new scale with {setting('order')}",
        )
    return labels.in_order(order) if order else labels


def _unread_marks(labels: Labels, layout: Layout | None, request: Request) -> list[int]:
    """A table of 0/1 columns says nothing of a category that it has no column for."""
    if layout is None or not layout.are_marks or labels.schema.single or labels.schema.tree:
        return []
    assert request.earlier is not None
    names = list(map(str, layout.label_columns))
    maps = [*request.earlier.label_maps, *filter(None, [request.label_map])]
    for label_map in maps:
        names += list(map(label_map.new_name, names))
    read = set(map(spelling_key, names))
    pairs = enumerate(labels.names)
    return [x for x, name in pairs if spelling_key(name) not in read and not labels.support[x]]


def _check_one_each(data: Partitions, context: Context) -> None:
    sizes = np.bincount(data.labels.marks.indices, minlength=len(data))
    if data.labels.schema.single and len(odd := np.flatnonzero(sizes != 1)):
        first = data.column(None, context)[odd[0]]
        raise DataError(
            f"the model gives every text one label, but {len(odd):,} of the documents have none or "
            f"several, such as {first!r}",
            cure="correct or clear those rows, or train a new model",
        )
