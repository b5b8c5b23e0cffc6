"""Vectors by which documents are compared, fitted to a sample and with no use of labels."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block
from textmargin.contracts.features import Embedder, Tokenizer, Weigher
from textmargin.contracts.unlabelled import Points
from textmargin.data.corpus import Corpus
from textmargin.data.counts import TermStatistics
from textmargin.data.vectors import as_vectors
from textmargin.features.extraction import Extractor, count_terms, embed, move_columns
from textmargin.features.values import unit_rows
from textmargin.runtime.context import Context

# Only names: the components come from plugins.
_WORDS = "words"
_CHARACTERS = "chars"
_WEIGHTING = "tfidf:sublinear=true,smooth=true"
# Short texts share few whole words, so runs of characters count too.
_SHORT_TEXT = 300
# A term of one text alone is only noise; but among so few texts, it shows that two are unlike.
_FEW_TEXTS = 500
# The embedding's part in a dot product, beside the terms.
_EMBEDDING_SHARE = 0.7


@attrs.frozen(eq=False)
class Space:
    blocks: list[tuple[Extractor, Weigher | None]]
    embedder: Embedder | None = None
    centre: np.ndarray | None = None
    """The sample's mean embedding. It is what all the texts share, so it is taken off."""

    @classmethod
    def fit(
        cls, sample: Corpus, embedder: Embedder | None, registry: Registry, context: Context
    ) -> tuple[Space, Points]:
        if sample.vectors is not None:
            width = sample.vectors.shape[1]
            used = np.unique(sample.vectors.indices)
            given = Extractor(Block(), len(used) + 1, used_columns=used, given_width=width)
            space = cls([(given, None)])
            return space, Points(space.vectors(sample, context))
        is_short = sum(map(len, sample.texts)) < _SHORT_TEXT * len(sample)
        blocks: list[tuple[Extractor, Weigher | None]] = []
        counts = []
        for spec in (_WORDS, _CHARACTERS) if is_short else (_WORDS,):
            extractor, own = _counted(registry.build("tokenizer", spec), sample)
            weigher = registry.build("weighting", _WEIGHTING).fit(TermStatistics.of(own))
            blocks.append((extractor, weigher))
            counts.append(own)
        if embedder is None:
            space = cls(blocks)
            return space, Points(space._joined(counts, None))
        # A user tries several numbers of groups, so the sample's embeddings may be cached.
        embeddings = _embedded(embedder, sample, attrs.evolve(context, training=True))
        space = cls(blocks, embedder, embeddings.mean(axis=0))
        vectors = space._joined(counts, embeddings)
        width = vectors.shape[1]
        return space, Points(vectors, slice(width - embeddings.shape[1], width))

    def vectors(self, corpus: Corpus, context: Context) -> sparse.csr_array:
        counts = [extractor.extract(corpus, context) for extractor, _ in self.blocks]
        embeddings = None if self.embedder is None else _embedded(self.embedder, corpus, context)
        return self._joined(counts, embeddings)

    def _joined(
        self, counts: list[sparse.csr_array], embeddings: np.ndarray | None
    ) -> sparse.csr_array:
        weighted = [
            own if weigher is None else weigher.transform(own)
            for (_, weigher), own in zip(self.blocks, counts, strict=True)
        ]
        terms = unit_rows(sparse.hstack(weighted, format="csr"))
        if embeddings is None:
            return terms
        centred = unit_rows(as_vectors(embeddings - self.centre))
        parts = [terms * (1 - _EMBEDDING_SHARE) ** 0.5, centred * _EMBEDDING_SHARE**0.5]
        return as_vectors(sparse.hstack(parts, format="csr"))


def _counted(tokenizer: Tokenizer, sample: Corpus) -> tuple[Extractor, sparse.csr_array]:
    counts = count_terms(tokenizer, sample.texts)
    fewest = 1 if len(sample) < _FEW_TEXTS else 2
    kept = np.flatnonzero(np.bincount(counts.matrix.indices) >= fewest).tolist()
    kept.sort(key=counts.terms.__getitem__)
    places = np.full(len(counts.terms), -1)
    places[kept] = np.arange(len(kept))
    matrix = move_columns(counts.matrix, places, len(kept))
    terms = [counts.terms[column] for column in kept]
    return Extractor(Block(tokenizer), matrix.shape[1], terms), matrix


def _embedded(embedder: Embedder, corpus: Corpus, context: Context) -> np.ndarray:
    return unit_rows(embed(Block(embedder=embedder), corpus, context)).toarray()
