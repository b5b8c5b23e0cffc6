"""From the user's data to named groups, in memory that hardly grows with the data.

The data is read once, into a private file. A sample is grouped, and the rest then assigned.
"""

from __future__ import annotations

import array
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from textmargin.components.building import build_config
from textmargin.components.defaults import DEFAULTS
from textmargin.components.merging import merge_settings
from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.components.settings import Spec, TextReadSettings, whole_number
from textmargin.contracts.features import Embedder
from textmargin.contracts.unlabelled import Clusterer
from textmargin.data.boilerplate.removing import CHARACTERS_READ
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.document import Document
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, note, setting, warn
from textmargin.io.batching import batches
from textmargin.io.paths import Data, are_texts, as_inputs
from textmargin.io.reading import Reading, checked_reading
from textmargin.io.sampling import BYTES_PER_CHARACTER, sample_documents
from textmargin.io.sheets.groups import write_groups
from textmargin.io.spool import Spool
from textmargin.io.targets import warn_of_unused
from textmargin.labelling.discovery.coverage import covered, judging_model
from textmargin.labelling.discovery.grouping import LEFT_OVER, Grouping
from textmargin.labelling.discovery.naming import describe_groups, names_for
from textmargin.labelling.discovery.result import EXAMPLE_CHARACTERS, EXAMPLES, Discovery, Group
from textmargin.labelling.sheets import sheet_writer
from textmargin.model.model import Model
from textmargin.runtime.access import access_of
from textmargin.runtime.context import Context, progress
from textmargin.runtime.files import PathLike, check_output

_MOST_GROUPS = 1000
_SAMPLED_TEXTS = 10_000
_SAMPLED_CHARACTERS = 10_000_000
_BATCH = 1000
# A text that is like no other is a group by itself if its copies are this share of the documents.
_MANY_COPIES = 0.01


def discover(
    texts: Corpus | Data,
    n: int | None = None,
    *,
    preset: str | None = None,
    embedder: Spec | Embedder | None = None,
    clusterer: Spec | Clusterer | None = None,
    model: Model | None = None,
    target: str | None = None,
    output: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    memory: int | str | None = None,
    registry: Registry | None = None,
    **settings: Unpack[TextReadSettings],
) -> Discovery:
    """Propose categories for texts, or for anything that `read` takes. Labels are not used.

    With `n`, there are that many groups and every document is in one. Texts are compared by their
    terms, and by the `embedder`, or else that of the `preset` or the `model`. With a `model`, only
    the documents that it does not cover are grouped; `target` is the one that decides, by default
    the first. `output` is a sheet to write, which has the rows with their groups.
    """
    if n is not None and not (isinstance(n, int | np.integer) and 1 <= n <= _MOST_GROUPS):
        raise ConfigError(f"{setting('n')} must be from 1 to {_MOST_GROUPS:,}, not {n!r}")
    if model is not None:
        model = judging_model(model, target)
        registry = registry or model.registry
    elif target is not None:
        raise ConfigError(f"{setting('target')} names a target of {setting('model')}; give one")
    registry = registry or Registry.discover()
    clustering = registry.build("clusterer", clusterer or DEFAULTS["clusterer"])
    embedding = embedder_of(preset, embedder, model, registry)
    inputs = [*as_inputs(texts), model]
    if output is not None:
        check_output(output, inputs)
    source = source_of(texts, checked_reading(settings), model, output, registry, jobs)
    if output is not None:
        sheet_writer(output, registry)
    seed = whole_number(seed, "seed")
    spool = Spool[Document]()
    with spool, running(registry, jobs=jobs, memory=memory, seed=seed) as context:
        is_open = array.array("b")
        wanted = _spooled(source.documents(), model, spool, is_open, context)
        characters = min(_SAMPLED_CHARACTERS, context.memory // BYTES_PER_CHARACTER)
        sample = sample_documents(enumerate(wanted), _SAMPLED_TEXTS, characters, seed).documents
        _check_sample(sample, model, embedding, output)
        if n is not None and 0 < len(sample) < n:
            warn(
                f"there can be no more groups than different texts, of which {len(sample):,} were "
                f"found or fit in {setting('memory')}"
            )
            n = len(sample)
        grouping = None
        if sample:
            grouping = Grouping.fit(sample, n, clustering, embedding, registry, context)
        trained = None if model is None else model.layout or Layout()
        found = _discovery(grouping, spool, is_open, n is not None, trained, registry, context)
        found.name = source.name
        found.access = access_of(inputs)
        if output is not None:
            names = itertools.compress(found.labels, is_open)
            _write(output, zip(spool, names, strict=True), found, source, trained, registry)
    return found


def embedder_of(
    preset: str | None, embedder: Spec | Embedder | None, model: Model | None, registry: Registry
) -> Embedder | None:
    asked = merge_settings(None, {"preset": preset, "embedder": embedder}, registry)
    config = build_config(asked, registry)
    blocks = config.features
    if config.finetuner is not None:
        warn("fine-tuning needs labels, so the preset's network is used as it is")
    if preset is not None and all(block.embedder is None for block in blocks):
        warn(f"the preset {preset!r} has no effect here, since it names no embedder")
    named = next((block.embedder for block in blocks if block.embedder is not None), None)
    return model.embedder if named is None and model is not None else named


def source_of(
    data: Corpus | Data,
    settings: Mapping[str, Any],
    model: Model | None,
    output: PathLike | None,
    registry: Registry,
    jobs: int | None,
) -> Corpus | Reading:
    if isinstance(data, Corpus) or are_texts(data):
        warn_of_unused(settings, None)
        return as_corpus(data)
    return Reading(
        data,
        labelled=False,
        wanted=() if model is None else model.columns,
        remembered=None if model is None else model.layout,
        registry=registry,
        keep_fields=output is not None,
        keep_unreadable=True,
        jobs=jobs,
        **settings,
    )


def _spooled(
    documents: Iterable[Document],
    model: Model | None,
    spool: Spool[Document],
    is_open: array.array[int],
    context: Context,
) -> Iterator[Document]:
    """Those to group, which also go into the spool. `is_open` gets a mark for every document."""
    with progress("reading") as advance:
        for batch in batches(documents, _BATCH):
            marks = np.ones(len(batch), bool)
            if model is not None:
                marks = ~covered(model, batch, context.jobs)
            is_open.extend(marks.tolist())
            spool.extend(kept := list(itertools.compress(batch, marks)))
            yield from map(_trimmed, kept)
            advance(len(batch))


def _trimmed(document: Document) -> Document:
    text = document.text[:CHARACTERS_READ]
    return Document(document.id, text, vector=document.vector, thread=document.thread)


def _check_sample(
    sample: Sequence[Document],
    model: Model | None,
    embedder: Embedder | None,
    output: PathLike | None,
) -> None:
    if not sample and model is None:
        raise DataError("there is no text to group")
    if sample and sample[0].vector is not None:
        if embedder is not None:
            raise ConfigError("the data is vectors already, so it takes no embedder")
        if output is not None:
            raise DataError(f"{output} would have no text to read, since the documents are vectors")


def _discovery(
    grouping: Grouping | None,
    spool: Spool[Document],
    is_open: Sequence[int],
    must_fit: bool,
    trained: Layout | None,
    registry: Registry,
    context: Context,
) -> Discovery:
    """With `must_fit`, a document that is like no other goes to the largest group."""
    if grouping is None:
        empty = [document.id for document in spool]
        return Discovery([], empty, [None] * len(is_open), np.zeros((0, 0)))
    ids, numbers = _assigned(grouping, spool, context)
    count = grouping.means.shape[0]
    if must_fit:
        numbers[numbers == LEFT_OVER] = np.bincount(numbers[numbers != LEFT_OVER]).argmax()
    sizes = np.bincount(numbers[numbers != LEFT_OVER], minlength=count)
    order = np.argsort(-sizes, kind="stable")
    if not must_fit:
        fewest = np.where(order < grouping.proper, 2, max(_MANY_COPIES * len(numbers), 2))
        order = order[sizes[order] >= fewest]
        numbers[~np.isin(numbers, order)] = LEFT_OVER
    members = [grouping.members(group) for group in order]
    described = describe_groups([grouping.texts_by_family(rows) for rows in members], registry)
    names = names_for(described, trained)
    groups = [
        Group(
            name=title,
            size=int(sizes[group]),
            terms=own.terms,
            mixed=own.is_mixed,
            examples=_examples(grouping, rows),
            ids=ids[numbers == group].tolist(),
        )
        for group, rows, own, title in zip(order, members, described, names, strict=True)
    ]
    titles = np.full(count + 1, None)  # the last is for LEFT_OVER
    titles[order] = names
    labels = np.full(len(is_open), None)
    labels[np.array(is_open, bool)] = titles[numbers]
    likeness = (grouping.means[order] @ grouping.means[order].T).toarray()
    return Discovery(groups, ids[numbers == LEFT_OVER].tolist(), labels.tolist(), likeness)


def _assigned(
    grouping: Grouping, spool: Spool[Document], context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """The id and the group of each document."""
    ids: list[str] = []
    numbers = []
    with progress("assigning", len(spool)) as advance:
        for batch in batches(map(_trimmed, spool), _BATCH):
            ids += (str(document.id) for document in batch)
            numbers.append(grouping.assign(batch, context))
            advance(len(batch))
    return np.array(ids, object), np.concatenate(numbers)


def _examples(grouping: Grouping, rows: np.ndarray) -> list[str]:
    """The most typical texts, each from another family."""
    ranked = rows[np.argsort(-grouping.typicality[rows], kind="stable")]
    firsts = np.sort(np.unique(grouping.families[ranked], return_index=True)[1])
    texts = (grouping.own_words[row] for row in ranked[firsts[:EXAMPLES]])
    return [text[:EXAMPLE_CHARACTERS] for text in texts if text]


def _write(
    path: PathLike,
    rows: Iterable[tuple[Document, str | None]],
    found: Discovery,
    source: Corpus | Reading,
    trained: Layout | None,
    registry: Registry,
) -> None:
    inputs = source.detected if isinstance(source, Reading) else [source.detected or {}]
    names = [group["name"] for group in found.groups]
    column = write_groups(path, sheet_writer(path, registry), rows, names, trained, inputs)
    if not found.groups:
        note(f"wrote {found.documents - found.covered:,} rows to {path}, none of them in a group")
        return
    beside = "" if trained is None else " beside the model's training data"
    note(
        f"wrote {found.documents - found.covered:,} rows to {path}, with their groups in "
        f"{column!r}. Replace a name to rename its group, give two groups one name to merge them, "
        f"and clear the cells of any to leave out. Then give it to label, or to train{beside}"
    )
