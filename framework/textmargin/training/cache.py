"""The training documents' features, kept so that configs that differ in little cost little."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from textmargin.components.defaults import takes_weights
from textmargin.components.registry import Registry
from textmargin.contracts.config import Block, Method
from textmargin.contracts.learning import ShortlistLearner
from textmargin.contracts.problem import Problem, VectorStore
from textmargin.data.cells import as_groups
from textmargin.data.corpus import Corpus, missing_column
from textmargin.data.families import Relations
from textmargin.data.folds import Splitting
from textmargin.data.labels import Labels
from textmargin.data.spans import Spans
from textmargin.errors import ConfigError, setting
from textmargin.model.coding import as_learnt
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Stored
from textmargin.training.dataset import Dataset, relations_of
from textmargin.training.partitions import Partitions
from textmargin.training.vectorising import Vectorised, vectorise
from textmargin.training.vocabulary import Extracted, extract_block, for_counting


class _LatestVectors(NamedTuple):
    blocks: tuple[Block, ...]
    groups: list[Vectorised]


class FeatureCache:
    """Holds every block's counts, and the vectors of the latest config."""

    def __init__(
        self,
        data: Dataset,
        registry: Registry,
        within: tuple[FeatureCache, np.ndarray] | None = None,
    ) -> None:
        """`within` is a cache of more documents whose terms it takes, and its own rows in that."""
        self._within = within
        self._probe: FeatureCache | None = None
        self.data = data
        self.context = data.context
        self.registry = registry
        self._extracted: list[Extracted] = []
        self._latest: _LatestVectors | None = None
        self._counted: Partitions | None = None
        self._term_weights: np.ndarray | None = None

    def subset(self, rows: np.ndarray) -> FeatureCache:
        """An empty cache for some of the documents."""
        return FeatureCache(self.data.subset(rows), self.registry)

    def probe(self, size: int) -> FeatureCache:
        """A cache for a sample of the texts. The targets of a model all use the first one's."""
        owner = self if self._within is None else self._within[0]
        if owner._probe is None:
            sample = self.data.subset(self.data.sample_rows(size, self.context.seed))
            # No model is made of it, and it must show all the terms that there are to count.
            relations = Relations(sample.relations.sources, Spans.none())
            owner._probe = FeatureCache(attrs.evolve(sample, relations=relations), self.registry)
        return owner._probe

    def for_fitting(self) -> FeatureCache:
        """A cache whose totals of terms count each document as often as its weight says.

        Weights often follow the labels, so totals that include held-out documents must ignore them.
        """
        if self.data.documents.weights is None:
            return self
        cache = FeatureCache(self.data, self.registry)
        cache._term_weights = np.maximum(self.data.documents.weights, 1)
        cache._extracted = [x for x in self._extracted if x.extractor.block.embedder is not None]
        return cache

    def relabelled(self, rows: np.ndarray, labels: Labels) -> FeatureCache:
        """Some of the documents under other labels, with the terms as counted for all."""
        return FeatureCache(self.data.subset(rows).relabelled(labels), self.registry, (self, rows))

    def extracted(self, block: Block) -> Extracted:
        source = block.source
        for extracted in self._extracted:
            if extracted.extractor.block == source:
                return extracted
        if self._within is not None:
            whole, rows = self._within
            if block.column is None or block.column in whole.data.documents.columns:
                self._extracted.append(whole.extracted(block).rows(rows, self.context))
                return self._extracted[-1]
        if block.column is not None and block.column not in self.data.documents.columns:
            raise missing_column(block.column)
        title = "" if block.tokenizer is None else self.registry.spec(block.tokenizer)
        text_column = None if block.tokenizer is None else block.column
        counting = self.data.counting(text_column, self._term_weights)
        documents = self.data.documents
        if block.tokenizer is not None:
            if not self._counted:
                self._counted = for_counting(documents, self.context)
            documents = self._counted
        self._extracted.append(extract_block(source, documents, counting, self.context, title))
        return self._extracted[-1]

    def forget_counts(self) -> None:
        self._extracted.clear()
        self._counted = None

    def problems(self, method: Method) -> Iterator[tuple[Vectorised, Problem]]:
        """What the learner has to solve. A category on every document or on none is in none."""
        labels = as_learnt(self.data.labels, method.learner)
        weights = self.data.documents.weights
        single = labels.schema.single
        is_partial = labels.partly_judged.any()
        if is_partial:
            _check_takes_blanks(method.learner, self.registry)

        def problems_of(group: Vectorised) -> Iterator[tuple[Vectorised, Problem]]:
            for categories in labels.judged_alike(group.categories):
                own_weights = weights
                if is_partial and not (is_judged := labels.judged_for(categories[0])).all():
                    own_weights = is_judged * (1.0 if weights is None else weights)
                targets = labels.marks[:, categories]
                problem = Problem(group.vectors, targets, method.kernels, single, own_weights)
                yield attrs.evolve(group, categories=categories), problem

        groups = self._groups(method.features, labels)
        return itertools.chain.from_iterable(map(problems_of, groups))

    def vectorised(self, blocks: tuple[Block, ...]) -> Vectorised:
        """The training vectors, for blocks that have no selector. They are not cached."""
        extracted = list(map(self.extracted, blocks))
        targets = self.data.documents.labels.marks
        return next(vectorise(blocks, extracted, targets, np.arange(1), self.context))

    def _groups(self, blocks: tuple[Block, ...], labels: Labels) -> Iterator[Vectorised]:
        documents = self.data.documents
        varied = labels.varied
        if not len(varied):
            return iter(())
        if self._latest is None or self._latest.blocks != blocks:
            self._latest = None  # frees the last vectors' kernel cache first
            if blocks:
                extracted = [self.extracted(block) for block in blocks]
                groups = vectorise(blocks, extracted, labels.marks, varied, self.context)
            else:
                texts = VectorStore(self.context.keep(_texts, None, documents.parts), 0)
                groups = iter([Vectorised(varied, [], texts)])
            if any(block.selector is not None for block in blocks):
                return groups  # there may be vectors for each category, too many to keep
            self._latest = _LatestVectors(blocks, list(groups))
        return (attrs.evolve(group, categories=varied) for group in self._latest.groups)


def _check_takes_blanks(learner: object, registry: Registry) -> None:
    """A document gets the weight 0 in each category that it was not judged for."""
    if not takes_weights(learner) or supports(learner, ShortlistLearner):
        raise ConfigError(
            f"the learner '{registry.spec(learner)}' cannot learn from documents that have a blank "
            "for some category",
            cure=f"use {setting('learner', 'linear-svm')}; or if a blank means no, pass "
            + setting("blank_labels", "none"),
        )


def shared_caches(datasets: Sequence[Dataset], registry: Registry) -> list[FeatureCache]:
    """A cache for each target. Their texts are tokenised and embedded once, for all of them."""
    first = datasets[0]
    context = datasets[0].context
    if first.whole is None:
        return [FeatureCache(data, registry) for data in datasets]
    positions = np.unique(np.concatenate([data.positions for data in datasets]))
    positions = positions[(positions >= 0) & (positions < len(first.whole))]
    documents = first.whole.subset(positions, context) if len(positions) else first.documents
    prints = documents.fingerprints(context)
    relations = relations_of(documents, prints, datasets, context)
    splitting = Splitting()
    group_column = first.roles.get("group_column")
    if group_column in documents.columns:
        splitting = Splitting(groups=as_groups(documents.column(group_column, context)))
    every = Dataset(documents, positions, prints, relations, context, splitting)
    whole = FeatureCache(every, registry)
    caches = []
    for data in datasets:
        rows = np.searchsorted(positions, data.positions)
        # Named categories, or a sheet that edited a text, give a target documents of its own.
        is_part = (
            np.isin(data.positions, positions).all() and (prints[rows] == data.fingerprints).all()
        )
        caches.append(FeatureCache(data, registry, (whole, rows) if is_part else None))
    return caches


def _texts(_: None, part: Stored[Corpus], __: Context) -> list[str]:
    return part.get().texts
