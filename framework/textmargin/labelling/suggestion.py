"""Picking the unlabelled documents that are most worth a person's time."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Unpack

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.defaults import DEFAULTS
from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.components.settings import SharedSettings, Spec
from textmargin.components.specs import parse_spec
from textmargin.contracts.config import Block, Config
from textmargin.contracts.unlabelled import Choices, Sampler
from textmargin.data.copies import fingerprint_of
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.counts import TermStatistics
from textmargin.data.document import Document
from textmargin.data.layout import Layout
from textmargin.data.vectors import as_vectors
from textmargin.errors import ConfigError, DataError, PluginError, note, setting, warn
from textmargin.features.extraction import count_terms, embed
from textmargin.features.values import unit_rows
from textmargin.io.categories import Categories
from textmargin.io.paths import Data, are_texts
from textmargin.io.rows import as_columns
from textmargin.io.sampling import BYTES_PER_CHARACTER, sample_documents
from textmargin.io.sheets.writing import write_sheet
from textmargin.io.targets import Pass, read_again, stream_each, warn_of_unused
from textmargin.labelling.sheets import sheet_writer
from textmargin.model.model import Model, check_model
from textmargin.runtime.abilities import has_flag
from textmargin.runtime.context import Context
from textmargin.runtime.files import PathLike
from textmargin.training.entry import train
from textmargin.training.request import ConfigSource, Request, one_request, requests_for

# Only names: the components come from plugins.
_TOKENIZERS = DEFAULTS["tokenizer"], "chars"
_WEIGHTING = "tfidf:sublinear=true,smooth=true"
# A larger pool is sampled down to these; embedding takes a hundred times as long as counting.
_MAX_TEXTS = 100_000
_MAX_EMBEDDED = 20_000
_MAX_CHARACTERS = 20_000_000
_MAX_SCORES = 20_000_000
_MAX_LABELLED = 20_000
# Short texts share few whole words, so runs of characters count too where they are affordable.
_SHORT_TEXT = 500
_MAX_CHARACTERS_FOR_RUNS = 3_000_000


class Pick(NamedTuple):
    position: int
    document: Document
    guess: list[str]
    target: str | None
    """The one that it would help, if picks are made for several."""


def suggest(
    corpus: Corpus | Data,
    model: Model | None = None,
    n: int = 50,
    *,
    sampler: Spec | Sampler | None = None,
    categories: Categories | None = None,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[SharedSettings],
) -> list[int]:
    """The positions of up to `n` unlabelled documents, the most useful to label first.

    Without a `model`, a quick one is trained on the labelled documents, if there are enough; the
    other keywords are for that, as in `train`. No two picks have the same text.
    """
    keywords = {**settings, "categories": categories}
    picks = find_picks(corpus, model, n, sampler, config, registry, keywords)
    return [pick.position for pick in picks]


def find_picks(
    data: Corpus | Data,
    model: Model | None,
    n: int,
    sampler: Spec | Sampler | None,
    config: ConfigSource,
    registry: Registry | None,
    settings: Mapping[str, Any],
    sheet: PathLike | None = None,
) -> list[Pick]:
    """The targets take turns. With `sheet`, the picks' rows are written there to be filled in."""
    if not isinstance(n, int | np.integer) or n < 1:
        raise ConfigError(f"n must be a whole number, at least 1, not {n!r}")
    if model is not None:
        check_model(model)
        registry = registry or model.registry
        if model.target is not None:
            model = model.only(settings.get("targets"))
            settings = {**settings, "targets": list(model.by_target)}
    requests = [x.without_finetuner("suggest") for x in requests_for(config, settings, registry)]
    if sheet is not None:
        sheet_writer(sheet, one_request(requests, "a sheet").registry)
    picking = requests[0].registry.build("sampler", sampler or DEFAULTS["sampler"])
    found = []
    refusals = []
    models = {
        request.target: model.targets[str(request.target)] if model and model.targets else model
        for request in requests
    }
    sources: Iterator[Any]
    if isinstance(data, Corpus) or are_texts(data):
        sources = (_of_target(as_corpus(data), request) for request in requests)
    else:
        keywords = {x.target: _reading(x, models[x.target], sheet is not None) for x in requests}
        sources = stream_each(data, keywords)
    for request in requests:
        source = next(sources)
        try:
            found.append(_picks(source, models[request.target], n, picking, request, sheet))
        except _AllLabelled as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    by_position: dict[int, Pick] = {}
    for turn in itertools.zip_longest(*found):
        for pick in filter(None, turn):
            by_position.setdefault(pick.position, pick)
    return list(by_position.values())[:n]


class _AllLabelled(DataError):
    pass


def _of_target(corpus: Corpus, request: Request) -> Corpus:
    target = request.target if request.target in corpus.columns else None
    warn_of_unused(request.reading, target)
    return read_again(corpus, target, request.reading, None, request.registry)


def _reading(request: Request, model: Model | None, keep_fields: bool) -> dict[str, Any]:
    config = request.config if model is None else model.config
    columns = [block.column for block in config.features if block.column is not None]
    return {
        "wanted": [*columns, *config.roles().values()] if model is None else columns,
        "remembered": None if model is None else model.layout,
        "registry": request.registry,
        "keep_fields": keep_fields,
        "may_lack_labels": True,
        "blank_labels": "unlabelled",
        **request.reading,
    }


def _picks(
    data: Corpus | Pass,
    model: Model | None,
    n: int,
    picking: Sampler,
    request: Request,
    sheet: PathLike | None,
) -> list[Pick]:
    asked = request.config
    named = request.descriptions
    reading = request.reading
    registry = request.registry
    apart = (*reading, "categories", "order")
    merged = {key: x for key, x in request.settings.items() if key not in apart}
    if model is not None and (unused := merged.keys() - {"seed", *request.running}):
        warn(f"{', '.join(sorted(unused))} has no effect, since the model is given")
    if "order" in request.settings:
        warn(f"{setting('order')} has no effect on which documents are suggested")
    used = asked if model is None else model.config
    resources = {key: merged[key] for key in ("jobs", "memory") if key in merged}
    with running(registry, seed=asked.seed, **resources) as context:
        context = attrs.evolve(context, training=True)
        source = _Source(data, model)
        positions, pool, labelled = source.split(n, used, context)
        if model is None and _can_train(labelled, named, used):
            model = _quick_model(labelled, named, merged, registry)
        if model is not None:
            positions = positions[: max(_MAX_SCORES // len(model.categories), n)]
            pool = pool[: len(positions)]
        candidates = Corpus.from_documents(pool)
        choices = _choices(candidates, labelled, model, used, registry, context)
        rows = checked_picks(picking, choices, min(int(n), len(pool)), context).tolist()
    if len(rows) < n:
        warn(f"there are only {len(rows):,} different unlabelled texts")
    guesses: list[list[str]] = [[] for _ in rows]
    if model is not None:
        guesses = list(map(sorted, model.classify(candidates.subset(rows)).guessed_labels))
    if sheet is not None:
        known = {*named, *(model.categories if model else ())}
        known.update(labelled.respelt(known).categories)
        documents = [pool[row] for row in rows]
        layout = _with_label_columns(source.layout, reading)
        writer = sheet_writer(sheet, registry)
        offered = sorted(known)
        is_random = has_flag(picking, "is_random")
        write_sheet(
            sheet, writer, documents, guesses, None, layout, offered, source.detected, is_random
        )
        note(
            f"wrote {len(rows):,} documents to {sheet}. Fill in their labels, then give it to "
            "update, or to train or suggest beside your other files"
        )
    target = request.target if request.other_targets else None
    return [
        Pick(positions[x], pool[x], guess, target) for x, guess in zip(rows, guesses, strict=True)
    ]


def _with_label_columns(layout: Layout | None, reading: Mapping[str, Any]) -> Layout:
    """Where the data has none yet, the sheet gets those that the user named."""
    if layout and layout.label_columns:
        return layout
    levels = as_columns(reading.get("level_columns"))
    named = levels or as_columns(reading.get("label_column"))
    return attrs.evolve(layout or Layout(), label_columns=named, level_columns=levels)


class _Source:
    """The user's documents, of which only the labelled and a sample of the rest are held."""

    def __init__(self, data: Corpus | Pass, model: Model | None) -> None:
        self.layout: Layout | None = None if model is None else model.layout
        self._reading = data if isinstance(data, Pass) else None
        self._documents = data.documents()
        self._labelled: list[Document] = []

    @property
    def detected(self) -> list[dict[str, Any]]:
        return self._reading.detected if self._reading else []

    def split(
        self, n: int, config: Config, context: Context
    ) -> tuple[list[int], list[Document], Corpus]:
        """The sample's positions and documents, and the labelled ones."""
        embeds = any(block.embedder is not None for block in config.features)
        size = max(_MAX_EMBEDDED if embeds else _MAX_TEXTS, n)
        characters = min(_MAX_CHARACTERS, context.memory // BYTES_PER_CHARACTER)
        sample = sample_documents(self._unlabelled(), size, characters, context.seed)
        found = self._reading.layout if self._reading else None
        if found and (found.label_columns or not self.layout):
            self.layout = found
        done = set(map(fingerprint_of, self._labelled))
        pairs = zip(sample.positions, sample.documents, strict=True)
        fresh = [pair for pair in pairs if fingerprint_of(pair[1]) not in done]
        if not fresh:
            raise _AllLabelled(
                f"there is no unlabelled text to suggest; {self._cure(sample.total)}"
            )
        positions, pool = map(list, zip(*fresh, strict=True))
        return positions, pool, Corpus.from_documents(self._labelled)

    def _unlabelled(self) -> Iterator[tuple[int, Document]]:
        for position, document in enumerate(self._documents):
            if document.labels or document.labelled:
                self._labelled.append(document)
            else:
                yield position, document

    def _cure(self, unlabelled: int) -> str:
        if unlabelled:
            return "each is empty, or a copy of a labelled one"
        if self._reading and self.layout and self.layout.label_columns:
            return (
                f"every row has a label in {self.layout.label_columns[0]!r}. If that column is not "
                f"the labels, name a new one with {setting('label_column')}"
            )
        return "every document has a label"


def _can_train(labelled: Corpus, named: Mapping[str, str], config: Config) -> bool:
    if named and any(block.embedder is not None for block in config.features):
        return len({*named, *labelled.categories}) > 1
    return len(set(map(frozenset, labelled.labels))) > 1


def _quick_model(
    labelled: Corpus, named: Mapping[str, str], settings: Mapping[str, Any], registry: Registry
) -> Model:
    method = {key: x for key, x in settings.items() if key not in ("precision", "recall")}
    learner = method.get("learner", None if "kernel" in method else DEFAULTS["learner"])
    if isinstance(learner, str):
        name, options = parse_spec(learner, "learner")
        if name == DEFAULTS["learner"]:
            method["learner"] = {"name": name, "seconds": 2} | options
    method.pop("labeller", None)
    # A model for picking is bound to have few labels, and nobody will rely on it.
    with warnings.catch_warnings(action="ignore"):
        data = labelled if len(labelled) else None
        categories = named or None
        return train(data, categories=categories, config=method, registry=registry, exemplars=0)


def _choices(
    pool: Corpus,
    labelled: Corpus,
    model: Model | None,
    config: Config,
    registry: Registry,
    context: Context,
) -> Choices:
    compared = labelled.subset(range(0, len(labelled), len(labelled) // _MAX_LABELLED + 1))
    both = Corpus.from_documents(
        attrs.evolve(each, columns=None) for part in (pool, compared) for each in part.documents()
    )
    vectors = unit_rows(_similarity_vectors(both, config, registry, context))
    own = vectors[: len(pool)]
    others = vectors[len(pool) :]
    if model is None:
        return Choices(own, others)
    # A given model may have been trained on these labelled documents, on others, or on both.
    here = np.diff(labelled.targets(model.categories).indptr)
    support = np.maximum(here, model.training.support)
    scores = model.scores(pool, context.jobs)
    schema = model.schema
    if schema.single and (schema.tree is not None or schema.order):
        is_label = model.training.learnt_support > 0  # an inner node is not a rare category
        scores = scores[:, is_label]
        support = support[is_label]
    return Choices(own, others, scores, support, model.single_label)


def _similarity_vectors(
    corpus: Corpus, config: Config, registry: Registry, context: Context
) -> sparse.csr_array:
    """Not the model's own, which lack all the words that no labelled document has."""
    embedder = next((b.embedder for b in config.features if b.embedder is not None), None)
    if embedder is not None or corpus.vectors is not None:
        return embed(Block(embedder=embedder), corpus, context)
    length = sum(map(len, corpus.texts))
    blocks = []
    is_short = length < min(_SHORT_TEXT * len(corpus), _MAX_CHARACTERS_FOR_RUNS)
    for spec in _TOKENIZERS[: 1 + is_short]:
        counts = count_terms(registry.build("tokenizer", spec), corpus.texts).matrix
        weigher = registry.build("weighting", _WEIGHTING).fit(TermStatistics.of(counts))
        blocks.append(weigher.transform(as_vectors(counts)))
    return as_vectors(sparse.hstack(blocks, format="csr"))


def checked_picks(sampler: Sampler, choices: Choices, n: int, context: Context) -> np.ndarray:
    rows = np.asarray(sampler.pick(choices, n, context))
    size = choices.vectors.shape[0]
    is_whole = rows.shape == (n,) and rows.dtype.kind in "iu"
    if not (is_whole and len(set(rows.tolist())) == n and rows.min() >= 0 and rows.max() < size):
        raise PluginError(
            f"{type(sampler).__name__}.pick must give {n} different rows from 0 to {size - 1}"
        )
    return rows
