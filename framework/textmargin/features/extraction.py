"""From documents to a block's raw columns: term counts, an embedding or the given vectors."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.contracts.features import (
    CountingTokenizer,
    IndexingTokenizer,
    SubwordTokenizer,
    Tokenizer,
)
from textmargin.contracts.state import State
from textmargin.data.cells import cell_text
from textmargin.data.corpus import Corpus
from textmargin.data.counts import Counts
from textmargin.data.vectors import Row, as_vectors
from textmargin.errors import DataError, PluginError
from textmargin.features.sharing import Shared
from textmargin.features.terms import HIDDEN_NAME, HiddenTerms, TermIndex
from textmargin.features.values import encode_values
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context

# One text up to this long is quicker to count in plain Python.
_SHORT_TEXT_CHARACTERS = 2000


def count_terms(tokenizer: Tokenizer, texts: Sequence[str]) -> Counts:
    """Count by the tokenizer's own fast way if it has one."""
    if supports(tokenizer, CountingTokenizer):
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
    if moved.nnz > 4 * width:
        moved = moved.tocsc().tocsr()
    moved.sum_duplicates()  # two terms can have one hash
    return moved


def row_sums(matrix: sparse.csr_array) -> np.ndarray:
    """The sum of each row. For one short text, this is several times quicker than `sum`."""
    totals = np.concatenate([[0.0], np.cumsum(matrix.data, dtype=np.float64)])
    return np.diff(totals[matrix.indptr])


def with_width(vectors: sparse.csr_array, width: int) -> sparse.csr_array:
    """Vectors padded, or cut to the columns that training saw."""
    if vectors.shape[1] > width:
        return vectors[:, :width]
    arrays = vectors.data, vectors.indices, vectors.indptr
    return sparse.csr_array(arrays, (vectors.shape[0], width))


def embed(
    block: Block, corpus: Corpus, context: Context, shared: Shared | None = None
) -> sparse.csr_array:
    """The columns of a block that has no tokenizer."""
    if block.embedder is None:
        return sparse.csr_array((0, 0)) if corpus.vectors is None else corpus.vectors
    embedder = block.embedder

    def vectors_of(texts: Sequence[str]) -> np.ndarray:
        return np.asarray(embedder.embed(texts, context))

    texts = texts_of(block, corpus)
    if shared is None:
        return as_vectors(vectors_of(texts))
    return as_vectors(shared.embeddings(block, texts, vectors_of))


def texts_of(block: Block, corpus: Corpus, joined: Sequence[str | int] = ()) -> list[str]:
    """What a block reads. `joined` are the columns that training joined into each text.

    For documents that came without the block's column, a text's first lines stand for the first
    of those columns, and the rest of it for the last.
    """
    if block.boilerplate is not None:
        return list(map(block.boilerplate.own_words, corpus.texts))
    if block.column is None:
        return corpus.texts
    if block.column in corpus.columns:
        return [x if type(x) is str else cell_text(x) for x in corpus.columns[block.column]]
    names = list(map(str, joined))
    if block.column not in names:
        return [""] * len(corpus)
    place = names.index(block.column)
    cuts = len(names) - 1
    return ["".join(text.split("\n", cuts)[place : place + 1]) for text in corpus.texts]


def cells_of(block: Block, corpus: Corpus) -> list[Any]:
    return corpus.columns.get(str(block.column), [None] * len(corpus))


def compact(vectors: sparse.csr_array, used: np.ndarray) -> sparse.csr_array:
    """The `used` columns side by side, and then one that has the length of all the others.

    That last column keeps each vector's length, on which a kernel such as RBF depends.
    """
    entries = vectors.tocoo()
    places = np.searchsorted(used, entries.col)
    is_used = np.append(used, -1)[places] == entries.col
    squares = np.square(entries.data[~is_used], dtype=np.float64)
    rest = np.sqrt(np.bincount(entries.row[~is_used], squares, vectors.shape[0]))
    coordinates = entries.row[is_used], places[is_used]
    kept = sparse.csr_array((entries.data[is_used], coordinates), (vectors.shape[0], len(used)))
    return as_vectors(sparse.hstack([kept, sparse.csr_array(rest[:, None])], format="csr"))


@attrs.frozen(eq=False, slots=False)
class Extractor:
    """Gives one block's raw columns, as training numbered them."""

    block: Block
    width: int
    terms: Sequence[str] = ()
    """The readable ones, sorted. They have the first columns, and the `hidden` ones the next."""
    spellings: Mapping[str, str] = attrs.field(factory=dict)
    used_columns: np.ndarray | None = None
    """For given vectors of which nearly all columns were empty, the others, ascending."""
    given_width: int | None = None
    """The width of such vectors."""
    knots: np.ndarray = attrs.field(factory=lambda: np.zeros(0))
    """For a column of numbers, those that have a feature each, in the last columns."""
    hidden: HiddenTerms = attrs.field(factory=HiddenTerms)

    def state(self) -> State:
        return {
            "width": self.width,
            "terms": self.terms,
            "hidden": attrs.asdict(self.hidden, recurse=False),
            "stems": list(self.spellings),
            "spellings": list(self.spellings.values()),
            "used_columns": self.used_columns,
            "given_width": self.given_width,
            "knots": self.knots.tolist(),
        }

    @classmethod
    def restore(cls, block: Block, state: State) -> Extractor:
        return cls(
            block,
            width=state["width"],
            terms=state["terms"],
            spellings=dict(zip(state["stems"], state["spellings"], strict=True)),
            used_columns=state["used_columns"],
            given_width=state["given_width"],
            knots=np.array(state["knots"], np.float64),
            hidden=HiddenTerms(**state["hidden"]),
        )

    @functools.cached_property
    def index(self) -> TermIndex:
        return TermIndex(self.terms, self.hidden)

    def extract(self, corpus: Corpus, context: Context) -> sparse.csr_array:
        return self.extract_with_lengths(corpus, context)[0].tocsr()

    def extract_with_lengths(
        self, corpus: Corpus, context: Context, shared: Shared | None = None
    ) -> tuple[sparse.csr_array | Row, np.ndarray | None]:
        """The raw columns; and for a block of terms, how many each text has, known or not."""
        block = self.block
        if block.holds_values:
            return encode_values(cells_of(block, corpus), self.index, self.knots, self.width), None
        check_input(corpus, block.tokenizer is not None or block.embedder is not None)
        if block.tokenizer is None:
            vectors = embed(block, corpus, context, shared)
            return self._in_training_columns(vectors, corpus), None
        texts = texts_of(block, corpus)
        if len(texts) == 1 and len(texts[0]) <= _SHORT_TEXT_CHARACTERS:
            return self._count_one(block.tokenizer, texts[0])
        count = functools.partial(count_terms, block.tokenizer, texts)
        counts = count() if shared is None else shared.counts(block, count)
        columns = np.array(self.index.columns(counts.terms), np.int32)
        known = move_columns(counts.matrix, columns, self.width)
        return known, row_sums(counts.matrix)

    def _count_one(self, tokenizer: Tokenizer, text: str) -> tuple[Row, np.ndarray]:
        marks = -1, self.width
        if self.index.is_busy and self._finder is not None:
            found = np.concatenate([self._finder(text), marks], dtype=np.int32)
        else:
            found = np.array([*self.index.columns(list(tokenizer.tokens(text))), *marks], np.int32)
        found.sort()
        # The last place of each run: the unknown terms' first, and not that of the end mark.
        ends = (found[1:] != found[:-1]).nonzero()[0]
        counts = (ends[1:] - ends[:-1]).astype(np.float32)
        return Row.of(found[ends[1:]], counts, self.width), np.array([len(found) - 2.0])

    @functools.cached_property
    def _finder(self) -> Callable[[str], np.ndarray] | None:
        tokenizer = self.block.tokenizer
        if len(self.hidden) or not supports(tokenizer, IndexingTokenizer):
            return None
        return tokenizer.column_finder(self.terms)

    def _in_training_columns(self, vectors: sparse.csr_array, corpus: Corpus) -> sparse.csr_array:
        width = self.given_width or self.width
        # A sparse file is only as wide as its highest index, so its width says nothing.
        if vectors.shape[1] != width and (corpus.is_dense or self.block.embedder is not None):
            what = "the vectors have" if corpus.is_dense else "the embedder gives"
            raise DataError(
                f"{what} {vectors.shape[1]:,} columns, but the model was trained on {width:,}"
            )
        vectors = with_width(vectors, width)
        return vectors if self.used_columns is None else compact(vectors, self.used_columns)

    def with_terms(self, columns: np.ndarray) -> Extractor:
        """An extractor with only the terms in these ascending columns."""
        readable, hidden = np.split(columns, [np.searchsorted(columns, len(self.terms))])
        terms = [self.terms[column] for column in readable.tolist()]
        hashes = self.hidden.hashes[hidden - len(self.terms)]
        return Extractor(
            self.block,
            len(columns),
            terms,
            spellings_in(terms, self.spellings),
            hidden=attrs.evolve(self.hidden, hashes=hashes),
        )

    def is_hidden(self, column: int) -> bool:
        return 0 <= column - len(self.terms) < len(self.hidden)

    def name(self, column: int) -> str:
        """A column as users would recognise it."""
        if self.is_hidden(column):
            return HIDDEN_NAME
        if self.block.holds_values:
            knot = column - len(self.terms) - len(self.hidden)
            value = f"about {self.knots[knot]:g}" if knot >= 0 else self.terms[column]
            return f"{self.block.column}: {value or '(missing)'}"
        if self.used_columns is not None:
            is_rest = column == len(self.used_columns)
            return "other features" if is_rest else f"feature {self.used_columns[column]}"
        if self.block.tokenizer is None:
            return f"{'feature' if self.block.embedder is None else 'embedding'} {column}"
        return " ".join(self.spellings.get(word, word) for word in self.terms[column].split(" "))


def spellings_in(terms: Sequence[str], spellings: Mapping[str, str]) -> dict[str, str]:
    """The spellings of only those stems that are in these terms."""
    words = set(" ".join(terms).split(" ")) if spellings else set()
    return {stem: word for stem, word in spellings.items() if stem in words}


def check_input(corpus: Corpus, takes_text: bool) -> None:
    if takes_text and corpus.vectors is not None:
        raise DataError("this model was trained on text, but the data is vectors")
    if not takes_text and corpus.vectors is None:
        raise DataError("this model was trained on vectors, but the data is text")


def known_documents(
    extractors: Sequence[Extractor], raw: Sequence[sparse.csr_array | Row], texts: Sequence[str]
) -> np.ndarray:
    """Which documents have something that the model can read."""
    known = np.zeros(len(texts), bool)
    subwords = []
    for extractor, columns in zip(extractors, raw, strict=True):
        if supports(extractor.block.tokenizer, SubwordTokenizer):
            subwords.append((extractor.block.tokenizer, extractor.index))
        elif extractor.block.embedder is None and not extractor.block.holds_values:
            known |= columns.indptr[1:] > columns.indptr[:-1]
            if np.count_nonzero(known) == len(known):
                return known
    # Embedders and text kernels have no vocabulary: they read any word.
    reads_any = not extractors or any(each.block.embedder is not None for each in extractors)
    for row in np.flatnonzero(~known).tolist():
        text = texts[row]
        if reads_any and any(map(str.isalnum, text)):
            known[row] = True
        else:
            known[row] = any(tokenizer.recognises(text, index) for tokenizer, index in subwords)
    return known
