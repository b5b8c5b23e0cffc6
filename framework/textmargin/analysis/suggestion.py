"""Picking the unlabelled documents that are most worth a person's time."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Unpack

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
from textmargin.data.corpus import Corpus, Document, as_corpus
from textmargin.data.counts import TermStatistics
from textmargin.data.layout import Layout
from textmargin.data.vectors import as_vectors
from textmargin.errors import ConfigError, DataError, PluginError, warn
from textmargin.features.extraction import count_terms, embed
from textmargin.features.values import unit_rows
from textmargin.io.categories import Categories
from textmargin.io.paths import Data, are_texts
from textmargin.io.reading import Reading, warn_of_reading
from textmargin.io.sampling import BYTES_PER_CHARACTER, sample_documents
from textmargin.model.model import Model, check_model
from textmargin.runtime.context import Context
from textmargin.training.entry import train
from textmargin.training.request import ConfigSource, Request

# Only names: the components come from plugins.
_TOKENIZERS = DEFAULTS["tokenizer"], "chars"
_WEIGHTING = "tfidf:sublinear=true,smooth=true"
# A larger pool is sampled down to these; embedding takes a hundred times as long as counting.
_MAX_TEXTS, _MAX_EMBEDDED, _MAX_CHARACTERS, _MAX_SCORES = 100_000, 20_000, 20_000_000, 20_000_000
_MAX_LABELLED = 20_000
# Short texts share few whole words, so runs of characters count too where they are affordable.
_SHORT_TEXT, _MAX_CHARACTERS_FOR_RUNS = 500, 3_000_000


@attrs.frozen(eq=False)
class Suggestions:
    """The picks, the most useful first, and what a sheet of them needs."""

    positions: list[int]
    documents: list[Document]
    guesses: list[list[str]]
    categories: list[str]
    layout: Layout | None
    detected: list[dict[str, Any]]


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
    arguments = sampler, categories, config, registry, settings
    return find_suggestions(corpus, model, n, *arguments).positions


def find_suggestions(
    data: Corpus | Data,
    model: Model | None,
    n: int,
    sampler: Spec | Sampler | None,
    categories: Categories | None,
    config: ConfigSource,
    registry: Registry | None,
    settings: Mapping[str, Any],
    keep_fields: bool = False,
) -> Suggestions:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ConfigError(f"n must be a whole number, at least 1, not {n!r}")
    if model is not None:
        check_model(model)
    registry = registry or (Registry.discover() if model is None else model.pipeline.registry)
    picking = registry.build("sampler", DEFAULTS["sampler"] if sampler is None else sampler)
    request = Request.of(config, {**settings, "categories": categories}, registry)
    asked, named, reading = request.config, request.descriptions, request.reading
    merged = {key: x for key, x in request.settings.items() if key not in (*reading, "categories")}
    if model is not None and (unused := merged.keys() - {"seed", *request.running}):
        warn(f"{', '.join(sorted(unused))} has no effect, since the model is given")
    used = asked if model is None else model.config
    resources = {key: merged[key] for key in ("jobs", "memory") if key in merged}
    with running(registry, seed=asked.seed, **resources) as context:
        context = attrs.evolve(context, training=True)
        source = _Source(data, reading, used, model, registry, keep_fields)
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
    known = {*named, *(model.categories if model else ())}
    known.update(labelled.respelt(known).categories)
    picked = [positions[row] for row in rows], [pool[row] for row in rows]
    return Suggestions(*picked, guesses, sorted(known), source.layout, source.detected)


class _Source:
    """The user's documents, of which only the labelled and a sample of the rest are held."""

    def __init__(
        self,
        data: Any,
        reading: Mapping[str, Any],
        config: Config,
        model: Model | None,
        registry: Registry,
        keep_fields: bool,
    ) -> None:
        self.layout: Layout | None = None if model is None else model.layout
        self.detected: list[dict[str, Any]] = []
        self._reading: Reading | None = None
        self._labelled: list[Document] = []
        if isinstance(data, Corpus) or are_texts(data):
            warn_of_reading(reading)
            self._documents: Iterable[Document] = as_corpus(data).documents()
            return
        columns = [block.column for block in config.features if block.column is not None]
        self._reading = Reading(
            data,
            wanted=[*columns, *config.roles().values()] if model is None else columns,
            remembered=self.layout,
            registry=registry,
            keep_fields=keep_fields,
            may_lack_labels=True,
            **{"blank_labels": "unlabelled", **reading},
        )
        self._documents, self.detected = self._reading.documents(), self._reading.detected

    def split(
        self, n: int, config: Config, context: Context
    ) -> tuple[list[int], list[Document], Corpus]:
        """The sample's positions and documents, and the labelled ones."""
        embeds = any(block.embedder is not None for block in config.features)
        size = max(_MAX_EMBEDDED if embeds else _MAX_TEXTS, n)
        characters = min(_MAX_CHARACTERS, context.memory // BYTES_PER_CHARACTER)
        sample = sample_documents(self._unlabelled(), size, characters, context.seed)
        if (
            self._reading
            and (own := self._reading.layout)
            and (own.label_columns or not self.layout)
        ):
            self.layout = own
        done = set(map(fingerprint_of, self._labelled))
        pairs = zip(sample.positions, sample.documents, strict=True)
        fresh = [pair for pair in pairs if fingerprint_of(pair[1]) not in done]
        if not fresh:
            raise DataError(f"there is no unlabelled text to suggest; {self._cure(sample.total)}")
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
                "the labels, name a new one with --label-column"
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
    if (
        isinstance(learner, str)
        and (spec := parse_spec(learner, "learner"))[0] == DEFAULTS["learner"]
    ):
        method["learner"] = {"name": spec[0], "seconds": 2} | spec[1]
    method.pop("labeller", None)
    # A model for picking is bound to have few labels, and nobody will rely on it.
    with warnings.catch_warnings(action="ignore"):
        data, categories = labelled if len(labelled) else None, named or None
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
    own, others = vectors[: len(pool)], vectors[len(pool) :]
    if model is None:
        return Choices(own, others)
    # A given model may have been trained on these labelled documents, on others, or on both.
    here = np.diff(labelled.targets(model.categories).indptr)
    support = np.maximum(here, model.pipeline.facts.support)
    return Choices(own, others, model.scores(pool, context.jobs), support, model.single_label)


def _similarity_vectors(
    corpus: Corpus, config: Config, registry: Registry, context: Context
) -> sparse.csr_array:
    """Not the model's own, which lack all the words that no labelled document has."""
    embedder = next((b.embedder for b in config.features if b.embedder is not None), None)
    if embedder is not None or corpus.vectors is not None:
        return embed(Block(embedder=embedder), corpus, context)
    length, blocks = sum(map(len, corpus.texts)), []
    is_short = length < min(_SHORT_TEXT * len(corpus), _MAX_CHARACTERS_FOR_RUNS)
    for spec in _TOKENIZERS[: 1 + is_short]:
        counts = count_terms(registry.build("tokenizer", spec), corpus.texts).matrix
        weigher = registry.build("weighting", _WEIGHTING).fit(TermStatistics.of(counts))
        blocks.append(weigher.transform(as_vectors(counts)))
    return as_vectors(sparse.hstack(blocks, format="csr"))


def checked_picks(sampler: Sampler, choices: Choices, n: int, context: Context) -> np.ndarray:
    rows, size = np.asarray(sampler.pick(choices, n, context)), choices.vectors.shape[0]
    is_whole = rows.shape == (n,) and rows.dtype.kind in "iu"
    if not (is_whole and len(set(rows.tolist())) == n and rows.min() >= 0 and rows.max() < size):
        raise PluginError(
            f"{type(sampler).__name__}.pick must give {n} different rows from 0 to {size - 1}"
        )
    return rows
