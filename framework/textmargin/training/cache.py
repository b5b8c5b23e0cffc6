"""The training documents' features, kept so that configs that differ in little cost little."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block, Config
from textmargin.contracts.problem import Problem, VectorStore
from textmargin.data.corpus import Corpus, missing_column
from textmargin.data.labels import Labels
from textmargin.runtime.context import Context, Stored
from textmargin.training.dataset import Dataset
from textmargin.training.vectorising import Vectorised, vectorise
from textmargin.training.vocabulary import Extracted, extract_block


class FeatureCache:
    """Holds every block's counts, and the vectors of the latest config."""

    def __init__(self, data: Dataset, registry: Registry) -> None:
        self.data, self.context, self.registry = data, data.context, registry
        self._extracted: list[Extracted] = []
        self._vectorised: tuple[tuple[Block, ...], list[Vectorised]] | None = None

    def subset(self, rows: np.ndarray) -> FeatureCache:
        """An empty cache for some of the documents."""
        return FeatureCache(self.data.subset(rows), self.registry)

    def relabelled(self, rows: np.ndarray, labels: Labels, blocks: Sequence[Block]) -> FeatureCache:
        """Some of the documents under other labels, with the blocks' terms as counted for all."""
        cache = FeatureCache(self.data.subset(rows).relabelled(labels), self.registry)
        cache._extracted = [self.extracted(block).rows(rows, self.context) for block in blocks]
        return cache

    def extracted(self, block: Block) -> Extracted:
        source = Block(block.tokenizer, block.embedder, column=block.column)
        for extracted in self._extracted:
            if extracted.extractor.block == source:
                return extracted
        if block.column is not None and block.column not in self.data.documents.columns:
            raise missing_column(block.column)
        title = "" if block.tokenizer is None else self.registry.spec(block.tokenizer)
        self._extracted.append(extract_block(source, self.data.documents, self.context, title))
        return self._extracted[-1]

    def forget_counts(self) -> None:
        self._extracted.clear()

    def problems(self, config: Config) -> Iterator[tuple[Vectorised, Problem]]:
        """What the learner has to solve. A category on every document or on none is in none."""
        documents = self.data.documents
        rest = config.kernels, self.data.labels.schema.single, documents.weights
        return (
            (group, Problem(group.vectors, documents.labels.marks[:, group.categories], *rest))
            for group in self._groups(config.features)
        )

    def vectorised(self, blocks: tuple[Block, ...]) -> Vectorised:
        """For blocks without a selector. The vectors are not kept."""
        extracted, targets = list(map(self.extracted, blocks)), self.data.documents.labels.marks
        return next(vectorise(blocks, extracted, targets, np.arange(1), self.context))

    def _groups(self, blocks: tuple[Block, ...]) -> Iterator[Vectorised]:
        documents, varied = self.data.documents, self.data.labels.varied
        if not len(varied):
            return iter(())
        if self._vectorised is None or self._vectorised[0] != blocks:
            self._vectorised = None  # frees the last vectors' kernel cache first
            if blocks:
                extracted = [self.extracted(block) for block in blocks]
                groups = vectorise(blocks, extracted, documents.labels.marks, varied, self.context)
            else:
                texts = VectorStore(self.context.keep(_texts, None, documents.parts), 0)
                groups = iter([Vectorised(varied, [], texts)])
            if any(block.selector is not None for block in blocks):
                return groups  # there may be vectors for each category, too many to keep
            self._vectorised = blocks, list(groups)
        return iter(self._vectorised[1])


def _texts(_: None, part: Stored[Corpus], __: Context) -> list[str]:
    return part.get().texts
