"""Components that turn texts into vectors."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.state import State
from textmargin.data.counts import Counts, TermStatistics
from textmargin.runtime.context import Context


class Tokenizer(Protocol):
    """Splits a text into terms.

    If it has the attribute `min_df`, a term must be in that many training documents to be kept.
    """

    def tokens(self, text: str, /) -> Iterable[str]:
        """The terms of a text, repeats included."""


@runtime_checkable
class CountingTokenizer(Protocol):
    """A tokenizer with a faster way to the terms of many texts."""

    def count(self, texts: Sequence[str], /) -> Counts:
        """The same terms as `tokens` gives."""


@runtime_checkable
class IndexingTokenizer(Protocol):
    """A tokenizer with a faster way from one text to the columns of its terms."""

    def column_finder(self, terms: Sequence[str], /) -> Callable[[str], np.ndarray] | None:
        """A function that gives the place in `terms` of each of a text's tokens, or -1.

        They may come in any order. None means that it has no faster way for these terms.
        """


@runtime_checkable
class DiagnosingTokenizer(Protocol):
    """A tokenizer that can say why it found no term."""

    def why_empty(self, texts: Sequence[str], /) -> str:
        """The filter that left these texts without a term, as a clause for an error message."""


@runtime_checkable
class SubwordTokenizer(Protocol):
    """A tokenizer whose terms are so short that even nonsense has some in the vocabulary."""

    def recognises(self, text: str, vocabulary: Container[str], /) -> bool:
        """Whether enough of a text's terms are in the vocabulary for an answer to rest on."""


@runtime_checkable
class StemmingTokenizer(Protocol):
    """A tokenizer whose stems come from a library that may change them."""

    def changed_stems(self, spellings: Mapping[str, str], /) -> list[str]:
        """Of a model's stems, each with a word that gave it, those that it no longer gives."""


class Embedder(Protocol):
    """Turns texts into dense vectors, with nothing learnt from the training data."""

    def embed(self, texts: Sequence[str], context: Context, /) -> np.ndarray:
        """A row for each text."""


@runtime_checkable
class PinnableEmbedder(Protocol):
    """An embedder whose weights could change under the same name."""

    def pinned(self) -> Embedder:
        """A copy whose options identify its weights, for the model file."""


class Selector(Protocol):
    """Chooses the terms to keep."""

    def select(
        self, counts: sparse.csr_array, targets: sparse.csc_array, context: Context, /
    ) -> np.ndarray | list[np.ndarray]:
        """The columns to keep; or a list of them for each category, which then trains apart."""


@attrs.frozen(eq=False)
class Tally:
    """How many documents have each term, each category, and both. Tallies add up with `+`."""

    documents: int
    terms: np.ndarray
    categories: np.ndarray
    both: sparse.csr_array
    """Terms by categories."""

    @classmethod
    def of(cls, counts: sparse.csr_array, targets: sparse.csr_array | sparse.csc_array) -> Tally:
        """For the documents in the rows of two matrices."""
        present, members = (sparse.csr_array(x != 0, dtype=np.int64) for x in (counts, targets))
        both = sparse.csr_array(present.T @ members)
        return cls(counts.shape[0], present.sum(axis=0), members.sum(axis=0), both)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.documents + other.documents,
            self.terms + other.terms,
            self.categories + other.categories,
            self.both + other.both,
        )


@runtime_checkable
class TallyingSelector(Protocol):
    """A selector that needs only a `Tally`, so that on a cluster the counts stay on the workers."""

    def select_from_tally(self, tally: Tally, context: Context, /) -> np.ndarray | list[np.ndarray]:
        """The same selection as `select` makes from the documents."""


class Weigher(Protocol):
    """A fitted term weighting.

    If its attribute `takes_arrays` is true, one text may come as a stand-in that has only `data`,
    `indices`, `indptr` and `shape`. It must then return a `copy.copy` of that with new `data`.
    """

    def transform(self, counts: sparse.csr_array, /) -> sparse.csr_array:
        """Vectors of the same shape. `counts` must not be changed."""

    def state(self) -> State: ...


@runtime_checkable
class NarrowingWeigher(Protocol):
    """A weigher that can do without some terms, so that a pruned model need not list them."""

    def usage(self, width: int, /) -> np.ndarray:
        """Each term's share of a usual vector's squared length, as well as it can tell."""

    def narrow(self, columns: np.ndarray, width: int, /) -> Weigher:
        """For counts that have only these ascending columns. They should get about their values."""


@runtime_checkable
class GrowingWeigher(Protocol):
    """A weigher that can take in more documents and terms, which is what `update` needs."""

    def document_frequency(self, documents: int, /) -> np.ndarray | None:
        """For each term, how many of its `documents` had it; None if it does not know."""

    def grown(self, columns: np.ndarray, documents: int, added: TermStatistics, /) -> Weigher:
        """It was fitted to so many `documents`. Its terms have these `columns` among `added`'s."""


class Weighting(Protocol):
    """Turns term counts into vectors."""

    def fit(self, statistics: TermStatistics, /) -> Weigher: ...

    def restore(self, state: State, /) -> Weigher: ...
