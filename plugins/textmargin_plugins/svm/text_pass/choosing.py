"""Whether a model can take the compiled pass, and when that repays loading numba."""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

import numpy as np
from scipy import sparse

from textmargin.protocols import TermBlock, supports
from textmargin_plugins.svm.text_pass.unfit import Unfit

if TYPE_CHECKING:
    from textmargin_plugins.svm.text_pass.running import CompiledPass

# In the time that the general path takes over a character for single words: a call to it, laying
# out a feature for the pass, and loading the pass without and with numba.
_CALL = 4000
_FEATURE = 2
_LOADING = 400_000
_LOADING_NUMBA = 8_000_000
_CHARACTER_NGRAM = 3


@runtime_checkable
class _DescribedTokenizer(Protocol):
    """As the bundled ones are. A subclass of another package has no `reader`."""

    @property
    def reader(self) -> Any:
        """Its rules for each character and word."""

    @property
    def sizes(self) -> tuple[int, int]:
        """The fewest and most words or characters in a term."""


@runtime_checkable
class _DescribedReader(Protocol):
    def character(self, character: str, /) -> tuple[str, Any]: ...

    def is_plain(self, character: str, /) -> bool: ...


@runtime_checkable
class _DescribedWeigher(Protocol):
    @property
    def formula(self) -> Any:
        """It as plain numbers."""


@runtime_checkable
class _Formula(Protocol):
    def levels(self, counts: np.ndarray, /) -> np.ndarray: ...


def is_described(block: TermBlock) -> bool:
    """Whether the compiled loops can be told what its tokenizer and its weigher do."""
    tokenizer: object = block.tokenizer
    weigher: object = block.weigher
    if not (supports(tokenizer, _DescribedTokenizer) and supports(weigher, _DescribedWeigher)):
        return False
    return supports(tokenizer.reader, _DescribedReader) and supports(weigher.formula, _Formula)


def _cost_per_character(block: TermBlock) -> int:
    tokenizer = cast(_DescribedTokenizer, block.tokenizer)
    shortest, longest = tokenizer.sizes
    return (longest - shortest + 1) * (1 if tokenizer.reader.of_words else _CHARACTER_NGRAM)


class TextPass:
    """It declines texts until the general path has spent as long on them as starting would take."""

    def __init__(
        self, blocks: Sequence[TermBlock], weights: Callable[[], Any], biases: Any
    ) -> None:
        self._blocks = blocks
        self._weights = weights
        self._biases = biases
        self._compiled: CompiledPass | None = None
        self._work = -_FEATURE * sum(block.width for block in blocks)
        self._per_character = sum(map(_cost_per_character, blocks))
        self._starting = threading.Lock()
        self._is_fit = True

    def __reduce__(self) -> tuple[Any, ...]:
        return TextPass, (self._blocks, self._weights, self._biases)

    def scores(self, texts: Sequence[str]) -> np.ndarray | None:
        compiled = self._compiled or self._start_for(texts)
        return None if compiled is None else compiled.scores(texts)

    def counts(self, texts: Sequence[str], block: int) -> tuple[sparse.csr_array, np.ndarray]:
        """For texts that `scores` has taken."""
        assert self._compiled is not None
        return self._compiled.counts(texts, block)

    def _start_for(self, texts: Sequence[str]) -> "CompiledPass | None":
        if self._is_fit:
            self._work += _CALL + self._per_character * sum(map(len, texts))
            if self._work >= (_LOADING if "numba" in sys.modules else _LOADING_NUMBA):
                self.start()
        return self._compiled

    def start(self) -> None:
        if not self._is_fit or not self._starting.acquire(blocking=False):
            return  # while one thread starts it, the others keep to the general path
        try:
            from textmargin_plugins.svm.text_pass.running import CompiledPass

            self._compiled = self._compiled or CompiledPass(
                self._blocks, self._weights(), self._biases
            )
        except Unfit:
            self._is_fit = False
        finally:
            self._starting.release()
