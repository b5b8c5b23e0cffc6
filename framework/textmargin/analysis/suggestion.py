"""Picking the unlabelled documents that are most worth a person's time."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from textmargin.errors import ConfigError, DataError, PluginError, setting, warn
from textmargin.features.extraction import count_terms, embed
from textmargin.features.values import unit_rows
from textmargin.io.categories import Categories
from textmargin.io.paths import Data, are_texts
from textmargin.io.reading import Reading, warn_of_reading
from textmargin.io.sampling import BYTES_PER_CHARACTER, sample_documents
from textmargin.io.targets import check_rereadable, labelled_by
from textmargin.model.model import Model, check_model, only_targets
from textmargin.runtime.context import Context
from textmargin.training.entry import train
from textmargin.training.request import ConfigSource, Request, one_request, requests_for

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
    target: str | None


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
    found = find_suggestions(corpus, model, n, sampler, config, registry, keywords)
    return [each.positions[place] for each, place in in_turns(found, n)]


def find_suggestions(
    data: Corpus | Data,
    model: Model | None,
    n: int,
    sampler: Spec | Sampler | None,
    config: ConfigSource,
    registry: Registry | None,
    settings: Mapping[str, Any],
    for_sheet: bool = False,
) -> list[Suggestions]:
    """For each target that has unlabelled documents."""
    if not isinstance(n, int | np.integer) or n < 1:
        raise ConfigError(f"n must be a whole number, at least 1, not {n!r}")
    models: Mapping[Any, Model] = {}
    if model is not None:
        check_model(model)
        registry, models = registry or model.pipeline.registry, model.targets
    if model is not None and model.pipeline.target is not None:
        model = only_targets(model, settings.get("targets"))
        models = model.targets or {model.pipeline.target: model}
        settings = {**settings, "targets": list(models)}
    requests = requests_for(config, settings, registry)
    if for_sheet:
        one_request(requests, "a sheet")
    picking = requests[0].registry.build("sampler", sampler or DEFAULTS["sampler"])
    found, refusals = [], []
    for request in requests:
        try:
            own = models.get(request.target, model)
            found.append(_suggestions(data, own, n, picking, request, for_sheet))
        except _AllLabelled as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def in_turns(found: Sequence[Suggestions], n: int) -> list[tuple[Suggestions, int]]:
    """Up to `n` different documents, each as a place among one target's picks."""
    picks: dict[int, tuple[Suggestions, int]] = {}
    for place in range(n):
        for each in found:
            if place < len(each.positions):
                picks.setdefault(each.positions[place], (each, place))
    return list(picks.values())[:n]


class _AllLabelled(DataError):
    pass


def _suggestions(
    data: Corpus | Data,
    model: Model | None,
    n: int,
    picking: Sampler,
    request: Request,
    keep_fields: bool,
) -> Suggestions:
    asked, named, reading = request.config, request.descriptions, request.reading
    registry, apart = request.registry, (*reading, "categories", "order")
    merged = {key: x for key, x in request.settings.items() if key not in apart}
    if isinstance(data, Corpus) and request.target in data.columns:
        data = labelled_by(data, reading.pop("label_column"), reading, registry)
    elif request.other_targets:
        check_rereadable(data)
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
    return Suggestions(
        *picked, guesses, sorted(known), source.layout, source.detected, request.target
    )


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
    scores, coding = model.scores(pool, context.jobs), model.pipeline.scoring.coding
    if coding is not None:  # an inner node that is no label is not a rare category
        scores, support = scores[:, coding.support > 0], support[coding.support > 0]
    return Choices(own, others, scores, support, model.single_label)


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
