"""From documents to vectors, with what training learnt: vocabularies, selections and weights."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import TYPE_CHECKING

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.config import Block
from textmargin.contracts.problem import Counts
from textmargin.data.corpus import Corpus, as_vectors
from textmargin.errors import DataError, PluginError
from textmargin.runtime.context import Context

if TYPE_CHECKING:
    from textmargin.protocols import Tokenizer, Weigher

# Below this many terms to look up, bisecting beats building a dictionary of the vocabulary.
_FEW_TERMS = 2000


def count_terms(tokenizer: Tokenizer, texts: Sequence[str]) -> Counts:
    """Count by the tokenizer's own fast way if it has one."""
    if hasattr(tokenizer, "count"):
        return tokenizer.count(texts)
    column_of: dict[str, int] = {}
    columns: list[int] = []
    counts: list[int] = []
    starts = [0]
    for text in texts:
        tally = Counter(tokenizer.tokens(text))
        columns += [column_of.setdefault(term, len(column_of)) for term in tally]
        counts += tally.values()
        starts.append(len(columns))
    if not all(isinstance(term, str) for term in column_of):
        raise PluginError(f"{type(tokenizer).__name__}.tokens must give strings")
    arrays = np.array(counts, np.float32), np.array(columns, np.int32), np.array(starts, np.int32)
    return Counts(list(column_of), sparse.csr_array(arrays, (len(texts), len(column_of))))


def move_columns(matrix: sparse.csr_array, targets: np.ndarray, width: int) -> sparse.csr_array:
    """Put each column where `targets` says, dropping those whose target is -1."""
    columns = targets.astype(np.int32, copy=False)[matrix.indices]
    values = np.where(columns >= 0, matrix.data, 0).astype(np.float32, copy=False)
    np.maximum(columns, 0, out=columns)
    starts = matrix.indptr.astype(np.int32 if matrix.nnz < 2**31 else np.int64)
    moved = sparse.csr_array((values, columns, starts), (matrix.shape[0], max(width, 1)))
    moved.eliminate_zeros()
    # Two transpositions sort the rows in linear time.
    return moved.tocsc().tocsr() if moved.nnz > 4 * width else moved.sorted_indices()


def with_width(vectors: sparse.csr_array, width: int) -> sparse.csr_array:
    """Vectors padded, or cut to the columns that training saw."""
    if vectors.shape[1] > width:
        return vectors[:, :width]
    arrays = vectors.data, vectors.indices, vectors.indptr
    return sparse.csr_array(arrays, (vectors.shape[0], width))


def embed(block: Block, corpus: Corpus, context: Context) -> sparse.csr_array:
    """The columns of a block that has no tokenizer."""
    if block.embedder is None:
        return sparse.csr_array((0, 0)) if corpus.vectors is None else corpus.vectors
    return as_vectors(np.asarray(block.embedder.embed(corpus.texts, context)))


@attrs.frozen(eq=False, slots=False)
class Extractor:
    """Gives one block's raw columns: term counts, an embedding or the given vectors."""

    block: Block
    width: int
    terms: Sequence[str] = ()
    """Sorted."""
    spellings: Mapping[str, str] = attrs.field(factory=dict)

    def extract(self, corpus: Corpus, context: Context) -> sparse.csr_array:
        takes_text = self.block.tokenizer is not None or self.block.embedder is not None
        if takes_text and corpus.vectors is not None:
            raise DataError("this model was trained on text, but the data is vectors")
        if not takes_text and corpus.vectors is None:
            raise DataError("this model was trained on vectors, but the data is text")
        if self.block.tokenizer is None:
            return with_width(embed(self.block, corpus, context), self.width)
        counts = count_terms(self.block.tokenizer, corpus.texts)
        return move_columns(counts.matrix, self._columns(counts.terms), self.width)

    def _columns(self, terms: Sequence[str]) -> np.ndarray:
        if len(terms) > _FEW_TERMS:
            return np.fromiter(map(self._column_of.get, terms, repeat(-1)), np.int32, len(terms))
        from bisect import bisect_left

        places = [min(bisect_left(self.terms, term), self.width - 1) for term in terms]
        found = [p if self.terms[p] == term else -1 for p, term in zip(places, terms, strict=True)]
        return np.array(found, np.int32)

    @functools.cached_property
    def _column_of(self) -> dict[str, int]:
        return dict(zip(self.terms, range(self.width), strict=True))

    def name(self, column: int) -> str:
        """A column as users would recognise it."""
        if not self.terms:
            return f"{'feature' if self.block.embedder is None else 'embedding'} {column}"
        return " ".join(self.spellings.get(word, word) for word in self.terms[column].split(" "))


@attrs.frozen(eq=False)
class View:
    """How one scorer sees one block."""

    columns: np.ndarray | None
    """The selected columns, ascending; None for all."""
    weigher: Weigher | None
    scale: float

    def apply(self, raw: sparse.csr_array) -> sparse.csr_array:
        vectors = raw if self.columns is None else raw[:, self.columns]
        if self.weigher is not None:
            shape, vectors = vectors.shape, as_vectors(self.weigher.transform(vectors))
            if vectors.shape != shape:
                raise PluginError(f"{type(self.weigher).__name__}.transform changed the shape")
        return vectors if self.scale == 1 else vectors * np.float32(self.scale)


def block_scales(blocks: Sequence[Block]) -> list[float]:
    """Factors that keep unit-length blocks at unit length when joined."""
    total = math.hypot(*(block.weight for block in blocks))
    return [block.weight / total for block in blocks]


def join_blocks(views: Sequence[View], raw: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """The vectors that a scorer gets."""
    blocks = [view.apply(columns) for view, columns in zip(views, raw, strict=True)]
    return blocks[0] if len(blocks) == 1 else as_vectors(sparse.hstack(blocks, format="csr"))


class FeatureNames(Sequence[str]):
    """The name of each column of a scorer's vectors, worked out when asked for."""

    def __init__(self, extractors: Sequence[Extractor], views: Sequence[View]) -> None:
        self._pairs = list(zip(extractors, views, strict=True))
        widths = [e.width if v.columns is None else len(v.columns) for e, v in self._pairs]
        self.starts = np.cumsum([0, *widths])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, column: int) -> str:  # type: ignore[override]
        block = int(np.searchsorted(self.starts, column, side="right")) - 1
        extractor, view = self._pairs[block]
        offset = int(column - self.starts[block])
        return extractor.name(offset if view.columns is None else int(view.columns[offset]))
