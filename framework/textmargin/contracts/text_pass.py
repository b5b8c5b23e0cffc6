"""A scorer's own way from texts to scores, which skips making the vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.features import Tokenizer, Weigher


class HashedTerms(Protocol):
    """Rare terms, which a model knows only by their hashes."""

    @property
    def hashes(self) -> np.ndarray:
        """Ascending, as their columns are."""

    @property
    def salt(self) -> int: ...

    @property
    def bits(self) -> int: ...

    @property
    def levels(self) -> int:
        """How many lengths of hash there are. The manual's page on the model file has the rule."""

    def hash(self, term: str, /) -> int: ...


@attrs.frozen(eq=False)
class TermBlock:
    """How a text becomes some consecutive columns of a scorer's vectors."""

    tokenizer: Tokenizer
    terms: Sequence[str]
    """Those of its first columns."""
    hidden: HashedTerms
    """Those of the rest."""
    width: int
    weigher: Weigher | None
    scale: float
    """The factor of its weighted values."""


class TextPass(Protocol):
    """It goes from texts to scores. Several threads may use it at once, and it must pickle."""

    def scores(self, texts: Sequence[str], /) -> np.ndarray | None:
        """Float32, and exactly what the scorer gives for these texts' vectors.

        None declines the texts, which then go the general way.
        """

    def counts(self, texts: Sequence[str], block: int, /) -> tuple[sparse.csr_array, np.ndarray]:
        """A block's term counts, and each text's number of terms, for texts that it has scored."""

    def start(self) -> None:
        """Do now any costly preparation, which it would otherwise put off by declining texts."""


@runtime_checkable
class TextPassScorer(Protocol):
    """A scorer with a quicker way from texts to the same scores."""

    def text_pass(self, blocks: Sequence[TermBlock], /) -> TextPass | None:
        """None if it has no quicker way for these blocks."""
