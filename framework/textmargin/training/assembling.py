"""From the user's data to a `Dataset`: what is labelled, named or unlabelled, and in what role."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs
import numpy as np

from textmargin.contracts.config import Config, Tuner
from textmargin.data.cells import as_weights
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.folds import Splitting, as_folds
from textmargin.data.hierarchy import Hierarchy
from textmargin.data.labels import Labels
from textmargin.errors import ConfigError, DataError, listed, note, setting, warn
from textmargin.io.categories import as_text
from textmargin.io.sampling import BYTES_PER_CHARACTER, sample_documents
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context
from textmargin.training.dataset import NAME, Dataset, relations_of
from textmargin.training.leaks import warn_of_leaks
from textmargin.training.partitions import PART_SIZE, Partitions
from textmargin.training.request import Request

# Fewer categories than this are cheap to train, and may well be one example of each.
_MANY_CATEGORIES = 20
# Further unlabelled documents add little but time and size.
MAX_UNLABELLED = 20_000
MAX_UNLABELLED_CHARACTERS = 8_000_000


def assemble(
    data: Partitions,
    request: Request,
    context: Context,
    unlabelled: Iterable[Document] | None,
    earlier: Sequence[Dataset],
) -> Dataset:
    """The documents to learn from, if they can be learnt from. `earlier` are other targets'."""
    config = request.config
    own_folds = request.own_folds
    separator = data.layout.path_separator if data.layout else None
    descriptions, parents = request.named(separator)
    _check_names(data, descriptions, config, set(parents.values()))
    data = attrs.evolve(data, labels=_settled(data.labels))
    may_use_blanks = config.labeller is not None or supports(config.learner, Tuner)
    may_use_blanks = may_use_blanks or unlabelled is not None
    if data.labels.names:
        work = "training and measuring" + (f" {request.target!r}" if request.other_targets else "")
        work += ", except as unlabelled texts" if may_use_blanks else ""
        data.labels.report_unjudged(work, needs_two=not descriptions)
    positions = np.flatnonzero(data.labels.judged)
    own = data if len(positions) == len(data) else _subset(data, positions, context)
    if config.weight_column is not None:
        cells = own.column(config.weight_column, context)
        ids = own.column(None, context)
        weights = as_weights(cells, ids, config.weight_column)
        # Shares that add up to 1 would otherwise be as a single document.
        own = attrs.evolve(own, weights=weights / min(weights[weights > 0].mean(), 1))
        if not weights.all():
            own = _subset(own, np.flatnonzero(weights), context)
            positions = positions[weights > 0]
    folds = None if own_folds is None else as_folds(own_folds, len(data))[positions]
    cells_of = functools.partial(own.column, context=context)
    splitting = Splitting.of(cells_of, lambda: cells_of(None), config.roles(), folds)
    warn_of_leaks(own, config, context)
    sizes = np.bincount(own.labels.marks.indices, minlength=len(own))
    odd = int(np.count_nonzero((sizes != 1) & ~own.labels.partly_judged))
    if data.reviewed and 0 < odd <= len(own) // 20:
        warn(
            f"{odd:,} of {len(own):,} documents have no label or several, so the model may give a "
            "text any number of labels; if each should get one, correct or clear those rows"
        )
    prints = own.fingerprints(context)
    relations = relations_of(own, prints, earlier, context)
    if descriptions:
        named = Corpus(list(itertools.starmap(as_text, descriptions.items())), list(descriptions))
        named.ids = [f"name of {name}" for name in descriptions]
        own = own.followed_by(named, context)
        positions = np.append(positions, [NAME] * len(descriptions))
        prints = np.append(prints, fingerprints(named))
        relations = relations.followed_by(len(named))
    _check_categories(own, descriptions)
    own = attrs.evolve(own, labels=_arranged(own.labels, request, separator))
    dataset = Dataset(
        own, positions, prints, relations, context, splitting, config.roles(), descriptions
    )
    if request.other_targets:
        dataset = attrs.evolve(dataset, whole=data)
    if unlabelled is None and (data.labels.judged.all() or not may_use_blanks):
        return dataset
    documents = itertools.chain(_not_labelled(data, context), unlabelled or ())
    was_named = unlabelled is not None or not data.labels.names
    return attrs.evolve(
        dataset, unlabelled=_pool(documents, dataset), unlabelled_was_named=was_named
    )


def _settled(labels: Labels) -> Labels:
    """Say what becomes of the documents that were judged for only some categories."""
    count = int(np.count_nonzero(labels.partly_judged))
    settled = labels.settled(labels.schema.single)
    if count and labels.schema.single:
        note(
            f"{count:,} documents have a blank for some category. Since the others have one label "
            "each, a yes there counts as a no for the rest"
        )
    elif count := int(np.count_nonzero(settled.partly_judged)):
        warn(
            f"{count:,} of {len(labels):,} documents have a blank for some category, so they teach "
            "only the categories that they were judged for, and are left out of measuring; if a "
            f"blank means no, pass {setting('blank_labels', 'none')}"
        )
    return settled


def _arranged(labels: Labels, request: Request, separator: str | None) -> Labels:
    """In their hierarchy or their order, if they have one."""
    if separator is not None and any(separator in name for name in labels.names):
        labels = labels.in_tree(Hierarchy(separator))
    elif "path_separator" in request.settings and not request.other_targets:
        raise DataError(
            f"no label has the separator {separator!r}: they are {listed(labels.names)}"
        )
    elif request.parents:
        labels = labels.in_tree(Hierarchy(parents=request.parents))
    orders = [order for order in request.orders if labels.suits(order) or not request.other_targets]
    if len(orders) > 1:
        raise ConfigError(f"{setting('order')} gives two scales for one target")
    return labels.in_order(orders[0]) if orders else labels


def _subset(data: Partitions, rows: np.ndarray, context: Context) -> Partitions:
    """With only the categories that these rows have."""
    if not len(rows):
        return attrs.evolve(Partitions.of_corpus(Corpus([]), context), layout=data.layout)
    part = data.subset(rows, context)
    return attrs.evolve(part, labels=part.labels.in_use())


def _not_labelled(data: Partitions, context: Context) -> Iterator[Document]:
    rows = np.flatnonzero(~data.labels.judged)
    for start in range(0, len(rows), PART_SIZE):
        yield from data.gather(rows[start : start + PART_SIZE], context).documents()


def _pool(documents: Iterable[Document], dataset: Dataset) -> Corpus:
    context = dataset.context
    columns = dataset.documents.columns
    characters = min(MAX_UNLABELLED_CHARACTERS, context.memory // BYTES_PER_CHARACTER)
    # A copy of a labelled text would carry its label into the fold that holds it out.
    labelled = set(dataset.fingerprints.tolist())
    sample = sample_documents(
        enumerate(documents), MAX_UNLABELLED, characters, context.seed, labelled
    )
    pool = Corpus.from_documents(
        Document(each.id, each.text, (), each.vector, None, False) for each in sample.documents
    )
    for name in columns:
        pool.columns[name] = [(each.columns or {}).get(name) for each in sample.documents]
    if len(pool) and (pool.vectors is None) != dataset.documents.has_text:
        raise DataError("the labelled and unlabelled documents must both be text, or both vectors")
    if len(pool) < sample.total:
        note(
            f"kept {len(pool):,} of the {sample.total:,} unlabelled documents: those that are "
            f"new and different, up to {MAX_UNLABELLED:,} or {characters:,} characters"
        )
    return pool


def _check_names(
    data: Partitions, descriptions: Mapping[str, str], config: Config, inner: set[str]
) -> None:
    if not descriptions:
        if not len(data):
            raise DataError("there are no documents to train on")
        if not data.labels.names:
            raise DataError(
                "no document has a label",
                cure=f"name the labels' column with {setting('label_column')}, or the categories "
                f"with {setting('categories')}",
            )
        return
    if not data.has_text:
        raise DataError("categories can be given by name only for text, and this data is vectors")
    known = {*descriptions, *inner}
    if strays := [name for name in data.labels.names if name not in known]:
        warn(f"these labels are not among the named categories, and are kept: {listed(strays)}")
    if any(block.embedder is not None for block in config.features):
        return
    cure = (
        f"add an embedder, such as {setting('preset', 'hybrid')} for English or "
        f"{setting('preset', 'multilingual')}"
    )
    if not data.labels.names:
        raise ConfigError(
            f"names alone say too little to learn from without embeddings: {cure}; or label "
            "some documents, which textmargin suggest picks"
        )
    if empty := [name for name in descriptions if name not in data.labels.names]:
        warn(
            f"no document is labelled {listed(empty)}, so only the words of a name or description "
            f"can find it; label some, or {cure}"
        )


def _check_categories(data: Partitions, descriptions: Mapping[str, str]) -> None:
    if data.labels.marks.nnz == len(data) * len(data.labels.names):
        what = "only one category" if len(data.labels.names) == 1 else "only one set of categories"
        raise DataError(
            f"there is {what}: every document is labelled '{', '.join(data.labels.names[:5])}'. "
            "Training needs examples of at least two categories"
        )
    singletons = np.flatnonzero(data.labels.support == 1)
    is_many = len(singletons) >= _MANY_CATEGORIES and 2 * len(singletons) > data.labels.marks.nnz
    if is_many and not descriptions:
        warn(
            f"{len(singletons):,} of the {len(data.labels.names):,} categories have only one "
            f"document, such as '{data.labels.names[singletons[0]][:40]}'. If these labels are ids "
            f"or free text, name the right column with {setting('label_column')}"
        )
