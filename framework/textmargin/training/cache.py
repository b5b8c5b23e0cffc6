"""The training documents' features, kept so that configs that differ in little cost little."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block, Method
from textmargin.contracts.problem import Problem, VectorStore
from textmargin.data.corpus import Corpus, missing_column
from textmargin.data.labels import Labels
from textmargin.runtime.context import Context, Stored
from textmargin.training.dataset import Dataset
from textmargin.training.vectorising import Vectorised, vectorise
from textmargin.training.vocabulary import Counting, Extracted, extract_block


class FeatureCache:
    """Holds every block's counts, and the vectors of the latest config."""

    def __init__(self, data: Dataset, registry: Registry) -> None:
        self.data, self.context, self.registry = data, data.context, registry
        self._extracted: list[Extracted] = []
        self._vectorised: tuple[tuple[Block, ...], list[Vectorised]] | None = None
        self._term_weights: np.ndarray | None = None

    def subset(self, rows: np.ndarray) -> FeatureCache:
        """An empty cache for some of the documents."""
        return FeatureCache(self.data.subset(rows), self.registry)

    def for_fitting(self) -> FeatureCache:
        """One whose totals of terms count each document as often as its weight says.

        Weights often follow the labels, so totals that include held-out documents must ignore them.
        """
        if self.data.documents.weights is None:
            return self
        cache = FeatureCache(self.data, self.registry)
        cache._term_weights = np.maximum(self.data.documents.weights, 1)
        cache._extracted = [x for x in self._extracted if x.extractor.block.embedder is not None]
        return cache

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
        counting = Counting(self.data.text_counts, self._term_weights)
        self._extracted.append(
            extract_block(source, self.data.documents, counting, self.context, title)
        )
        return self._extracted[-1]

    def forget_counts(self) -> None:
        self._extracted.clear()

    def problems(self, method: Method) -> Iterator[tuple[Vectorised, Problem]]:
        """What the learner has to solve. A category on every document or on none is in none."""
        labels, weights = self.data.labels, self.data.documents.weights
        single, kernels = labels.schema.single, method.kernels
        return (
            (x, Problem(x.vectors, labels.marks[:, x.categories], kernels, single, weights))
            for x in self._groups(method.features)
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
