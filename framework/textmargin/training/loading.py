"""Reading what a request names, on a running executor."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs

from textmargin.components.running import running
from textmargin.data.access import Access
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.document import Document
from textmargin.data.label_map import LabelMap
from textmargin.errors import ConfigError, DataError, setting
from textmargin.io.label_maps import (
    check_matches,
    note_changes,
    note_unlabelled,
    remembered_changes,
)
from textmargin.io.paths import are_texts, as_inputs, is_readable
from textmargin.io.reading import Reading
from textmargin.io.sheets.categories import with_notes
from textmargin.io.targets import read_again, read_each, warn_of_unused
from textmargin.runtime.access import access_of
from textmargin.runtime.context import Context
from textmargin.training.assembling import assemble
from textmargin.training.dataset import Dataset
from textmargin.training.partitions import Partitions
from textmargin.training.request import Request


@contextlib.contextmanager
def open_datasets(
    data: Any, requests: Sequence[Request], keep_fields: bool = False
) -> Iterator[list[Dataset]]:
    first = requests[0]
    components = [part for request in requests for part in request.config.components()]
    with running(
        first.registry, seed=first.config.seed, components=components, **first.running
    ) as context:
        context = attrs.evolve(context, training=True)
        datasets: list[Dataset] = []
        access = access_of_inputs(data, requests)
        read = read_partitions(data, requests, lambda x: reading_for(x, keep_fields), context)
        matched: set[str] = set()
        for request in requests:
            with naming_target(request):
                parts, maps = with_new_names(next(read), request, context, matched)
                if request is requests[-1]:
                    check_maps(requests, matched)
                dataset = _dataset(data, parts, request, context, datasets)
            datasets.append(attrs.evolve(dataset, access=access, label_maps=maps))
        for order in first.orders:
            suited = [each.labels for each in datasets if each.labels.suits(order)]
            if not any(labels.schema.order for labels in suited):
                named = setting("order", "<".join(order))
                raise DataError(f"{named} suits the labels of no target")
        yield datasets


@contextlib.contextmanager
def naming_target(request: Request) -> Iterator[None]:
    """Say which target an error is about."""
    try:
        yield
    except DataError as error:
        if not request.other_targets:
            raise
        raise DataError(f"target {request.target!r}: {error.args[0]}", cure=error.cure) from error


def access_of_inputs(data: Any, requests: Sequence[Request]) -> Access:
    inputs = as_inputs(data)
    for request in requests:
        inputs += as_inputs(request.settings.get("unlabelled"))
        inputs += as_inputs(request.settings.get("categories"))
        inputs += as_inputs(request.settings.get("label_map"))
        inputs.append(request.earlier)
    return access_of(inputs)


def with_new_names(
    parts: Partitions, request: Request, context: Context, matched: set[str]
) -> tuple[Partitions, list[LabelMap]]:
    """With the new names, and the maps to remember. The old names that it has go in `matched`."""
    earlier = request.earlier
    maps = [] if earlier is None else earlier.label_maps
    own = request.label_map
    if own is None and not maps:
        return parts, []
    names = parts.label_names(context)
    separator = parts.layout.path_separator if parts.layout else None
    changes = {}
    if earlier is not None:
        changes = remembered_changes(maps, names, earlier.categories, separator)
    if own is not None:
        changes |= own.for_paths(separator).changes(names)
        matched |= own.for_paths(separator).matched(names) | set(request.earlier_names)
        maps = maps if own in maps else [*maps, own]
    note_changes(changes, "the data")
    note_unlabelled(changes)
    return parts.renamed(changes, context) if changes else parts, maps


def check_maps(requests: Sequence[Request], matched: set[str]) -> None:
    """One map may serve several targets."""
    for request in requests:
        if request.label_map is not None:
            check_matches(request.label_map, matched, "the data")


def _dataset(
    data: Any, parts: Partitions, request: Request, context: Context, earlier: Sequence[Dataset]
) -> Dataset:
    if parts.category_notes and not request.other_targets:
        descriptions, parents = with_notes(
            (request.descriptions, request.parents), parts.category_notes
        )
        request = attrs.evolve(request, descriptions=descriptions, parents=parents)
    known = [*request.descriptions, *request.parents.values()]
    known += data.judgements.spelt_as if isinstance(data, Corpus) else ()
    if request.earlier is not None and not known:
        known = request.earlier.categories
    parts = attrs.evolve(parts, labels=parts.labels.respelt(known))
    return assemble(parts, request, context, _unlabelled(request, parts), earlier)


def read_partitions(
    data: Any,
    requests: Sequence[Request],
    reading: Callable[[Request], dict[str, Any]],
    context: Context,
) -> Iterator[Partitions]:
    """For each target in turn. `reading` gives its keywords of `Reading`."""
    if data is None or isinstance(data, Corpus):
        return (_of_corpus(data, request, context) for request in requests)
    if not is_readable(data):
        raise DataError(
            "give a path, a data frame, or textmargin.Corpus(texts, labels), to train on"
        )
    return read_each(
        data,
        {request.target: reading(request) for request in requests},
        read=lambda keywords: Partitions.of_files(data, keywords, context),
        pick=lambda parts, name, blanks: parts.for_target(name, blanks, context),
    )


def _of_corpus(data: Corpus | None, request: Request, context: Context) -> Partitions:
    if data is None and not request.descriptions:
        cure = f"give data, or name the categories with {setting('categories')}"
        raise ConfigError("there is nothing to train on", cure=cure)
    remembered = request.earlier.layout if request.earlier else None
    corpus = Corpus([]) if data is None else data
    target = request.target if len(corpus) else None
    corpus = read_again(corpus, target, request.reading, remembered, request.registry)
    if are_texts(request.settings.get("unlabelled")):
        warn_of_unused(request.reading, target)
    return Partitions.of_corpus(corpus, context)


def reading_for(request: Request, keep_fields: bool) -> dict[str, Any]:
    return request.reading | {
        "columns": [*request.feature_columns, *request.config.roles().values()],
        "optional": request.other_targets,
        "remembered": request.earlier.layout if request.earlier else None,
        "registry": request.registry,
        "labelled": True,
        "may_lack_labels": bool(request.descriptions),
        "keep_fields": keep_fields,
    }


def _unlabelled(request: Request, labelled: Partitions) -> Iterable[Document] | None:
    data = request.settings.get("unlabelled")
    reading = request.reading
    if data is None:
        return None
    if are_texts(data):
        return as_corpus(data).documents()
    # It may be another kind of file than the labelled ones, so their columns are only a hint.
    return Reading(
        data,
        labelled=False,
        wanted=request.feature_columns,
        remembered=labelled.layout or (request.earlier.layout if request.earlier else None),
        registry=request.registry,
        encoding=reading.get("encoding"),
        text_column=None if labelled.layout else reading.get("text_column"),
        format=None if len(labelled) else reading.get("format"),
    ).documents()
