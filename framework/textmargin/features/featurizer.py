"""A model's first stage: from documents to each block's raw columns."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.contracts.state import State
from textmargin.data.corpus import Corpus
from textmargin.data.vectors import Row
from textmargin.features.extraction import Extractor, check_input, known_documents, texts_of
from textmargin.features.sharing import Shared
from textmargin.runtime.context import Context

_PREDICTION_MEMORY = 256_000_000


@attrs.define(eq=False)
class Features:
    """Some documents' raw columns for each block, and their texts, which a text kernel reads."""

    raw: Sequence[sparse.csr_array | Row]
    texts: Sequence[str]
    lengths: Sequence[np.ndarray | None] = ()
    """For each block of terms, how many each text has, unknown ones included."""
    extractors: Sequence[Extractor] = ()

    @property
    def blocks(self) -> list[sparse.csr_array]:
        return [block.tocsr() for block in self.raw]

    def known(self) -> np.ndarray:
        """Which documents have something that the model can read."""
        return known_documents(self.extractors, self.raw, self.texts)


@attrs.frozen(eq=False)
class Featurizer:
    extractors: Sequence[Extractor]
    joined: Sequence[str | int] = ()
    """The columns that training joined into each text."""

    def state(self) -> list[State]:
        return [extractor.state() for extractor in self.extractors]

    @classmethod
    def restore(
        cls, blocks: Sequence[Block], state: Sequence[State], joined: Sequence[str | int] = ()
    ) -> Featurizer:
        return cls([Extractor.restore(*pair) for pair in zip(blocks, state, strict=True)], joined)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(extractor.block for extractor in self.extractors)

    @property
    def columns(self) -> list[str]:
        """Those that it reads beside the text."""
        named = (block.column for block in self.blocks if block.column is not None)
        return list(dict.fromkeys(named))

    def extract(self, corpus: Corpus, jobs: int, shared: Shared | None = None) -> Features:
        if not self.extractors:
            check_input(corpus, takes_text=True)
        context = _predicting(jobs)
        corpus = self.with_text_columns(corpus)
        pairs = [each.extract_with_lengths(corpus, context, shared) for each in self.extractors]
        blocks = [raw for raw, _ in pairs]
        lengths = [lengths for _, lengths in pairs]
        return Features(blocks, corpus.texts, lengths, self.extractors)

    def with_text_columns(self, corpus: Corpus) -> Corpus:
        blocks = [each.block for each in self.extractors if each.block.column is not None]
        absent = [b for b in blocks if not b.holds_values and b.column not in corpus.columns]
        if absent:
            corpus = copy.copy(corpus)
            cut = {str(block.column): texts_of(block, corpus, self.joined) for block in absent}
            corpus.columns = corpus.columns | cut
        return corpus


@functools.lru_cache(8)
def _predicting(jobs: int) -> Context:
    """Making one would be a twentieth of the work for a short text."""
    return Context(jobs, _PREDICTION_MEMORY)
