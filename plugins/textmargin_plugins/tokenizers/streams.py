"""Counting many texts at once, as streams of numbers: each distinct string is handled once."""

import collections
import itertools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Counts
from textmargin_plugins.tokenizers.splitting import CHUNK_TABLE, encode, split_chunk

T = TypeVar("T")

# Compiled code repays loading numba once this many bytes or items have been seen in all.
_SIZE_TO_LOAD_NUMBA = 8_000_000
# Once numba is loaded, it repays a call for this many.
_SIZE_TO_CALL_NUMBA = 20_000


class _CompileChoice:
    """Sizes add up, so that a long stream of small batches gets compiled code too."""

    seen = 0

    def __call__(self, size: int) -> bool:
        self.seen += size
        return size >= _SIZE_TO_CALL_NUMBA and (
            self.seen >= _SIZE_TO_LOAD_NUMBA or "numba" in sys.modules
        )


_compile_for = _CompileChoice()


@attrs.frozen(eq=False)
class Stream:
    """Texts as runs of numbers, each of which stands for a name."""

    names: Sequence[str]
    numbers: np.ndarray
    starts: np.ndarray
    """Where each text's run begins, and where the last ends."""

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and starts, in the types that compiled code takes."""
        numbers = self.numbers.astype(np.int32, copy=False).view(np.uint32)
        return numbers, self.starts.astype(np.int64, copy=False)

    def matrix(self) -> sparse.csr_array:
        """Texts by names, with an entry for each occurrence."""
        return _rows(self.numbers, self.starts, len(self.names))

    def replaced(self, table: "Stream") -> "Stream":
        """This stream, with each number replaced by the run that `table` has in that place."""
        picked = table.matrix()[self.numbers]
        return Stream(table.names, picked.indices, picked.indptr[self.starts])


def _rows(columns: np.ndarray, starts: np.ndarray, width: int) -> sparse.csr_array:
    index_type = np.int32 if len(columns) < 2**31 else np.int64
    arrays = columns.astype(index_type, copy=False), starts.astype(index_type, copy=False)
    return sparse.csr_array((np.ones(len(columns), np.float32), *arrays), (len(starts) - 1, width))


def _starts(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _numbering() -> collections.defaultdict:
    return collections.defaultdict(itertools.count().__next__)


def once(texts: Sequence[str], key: object, compute: Callable[[], T]) -> T:
    """The result of `compute`. Training texts keep it in their `memo`, for the next tokenizer."""
    memo: dict[object, T] = getattr(texts, "memo", {})
    if (__package__, key) not in memo:
        memo[__package__, key] = compute()
    return memo[__package__, key]


def chunk_stream(texts: Sequence[str]) -> Stream:
    encoded = list(map(encode, texts))
    if _compile_for(sum(map(len, encoded))):
        from textmargin_plugins.tokenizers.hashing import number_chunks

        chunks = number_chunks(encoded)
        return Stream(chunks.distinct, chunks.numbers, chunks.starts)
    number_of = _numbering()
    starts = [0]
    numbers: list[int] = []
    for text in encoded:
        numbers += map(number_of.__getitem__, text.translate(CHUNK_TABLE).split())
        starts.append(len(numbers))
    names = [chunk.decode() for chunk in number_of]
    return Stream(names, np.array(numbers, np.int32), np.array(starts))


def word_table(chunks: Sequence[str]) -> Stream:
    """The words of each of some distinct chunks. An ASCII chunk is one word."""
    is_ascii = np.fromiter(map(str.isascii, chunks), bool, len(chunks))
    words = list(itertools.compress(chunks, is_ascii.tolist()))
    pieces = [split_chunk(chunks[place]) for place in np.flatnonzero(~is_ascii).tolist()]
    sizes = np.ones(len(chunks), np.int64)
    sizes[~is_ascii] = list(map(len, pieces))

    # Only the few pieces that repeat an ASCII chunk are looked up, not every chunk.
    number_of = dict.fromkeys(itertools.chain.from_iterable(pieces), -1)
    for number in itertools.compress(itertools.count(), map(number_of.__contains__, words)):
        number_of[words[number]] = number
    new = [word for word, number in number_of.items() if number < 0]
    number_of.update(zip(new, itertools.count(len(words))))

    numbers = np.empty(sizes.sum(), np.int32)
    from_ascii = np.repeat(is_ascii, sizes)
    numbers[from_ascii] = np.arange(len(words))
    numbers[~from_ascii] = list(map(number_of.__getitem__, itertools.chain.from_iterable(pieces)))
    return Stream(words + new, numbers, _starts(sizes))


def term_table(terms: Sequence[str]) -> Stream:
    """A table from words to terms, given each word's term, which is empty if it is dropped."""
    number_of = _numbering()
    number_of[""] = -1
    numbers = np.fromiter(map(number_of.__getitem__, terms), np.int32, len(terms))
    kept = numbers >= 0
    return Stream(list(number_of)[1:], numbers[kept], _starts(kept))


def char_stream(texts: Sequence[str]) -> Stream:
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    distinct, numbers = _number_keys(codes.astype(np.int64))
    return Stream(list(map(chr, distinct.tolist())), numbers, _starts(list(map(len, texts))))


def _number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and each key's place among them."""
    if _compile_for(4 * len(keys)):
        from textmargin_plugins.tokenizers.hashing import number_keys

        return number_keys(keys)
    return np.unique(keys, return_inverse=True)


def ngrams(items: list[str], shortest: int, longest: int, joiner: str) -> list[str]:
    """The n-grams of one text's items, the shortest first."""
    found = list(items) if shortest == 1 else []
    grams = items
    following = [joiner + item for item in items] if joiner and longest > 1 else items
    for size in range(2, min(longest, len(items)) + 1):
        grams = list(map(operator.add, grams, following[size - 1 :]))
        if size >= shortest:
            found += grams
    return found


def count_ngrams(
    stream: Stream, shortest: int, longest: int, joiner: str
) -> list[tuple[Sequence[str], sparse.csr_array]]:
    """The n-grams of each size, and their counts.

    Each is numbered as a pair: the (n-1)-gram that starts it, and its last item.
    """
    found = []
    grams = stream
    base = max(len(stream.names), 1)
    for size in range(1, longest + 1):
        if size > 1:
            distinct, numbers = _number_keys(_extended(grams, stream, size))
            heads = np.array(grams.names, object)[distinct // base]
            tails = np.array([joiner + name for name in stream.names], object)[distinct % base]
            starts = _starts(np.maximum(np.diff(grams.starts) - 1, 0))
            grams = Stream((heads + tails).tolist(), numbers, starts)
        if size >= shortest:
            found.append((grams.names, _tallied(grams)))
    return found


def _extended(grams: Stream, items: Stream, size: int) -> np.ndarray:
    """The key of each n-gram of this size, from those of the size before."""
    base = max(len(items.names), 1)
    if _compile_for(len(grams.numbers)):
        from textmargin_plugins.tokenizers.hashing import extend

        return extend(*grams.arrays(), *items.arrays(), size - 1, base)
    lengths = np.maximum(np.diff(grams.starts) - 1, 0)
    starts = _starts(lengths)
    heads = np.arange(starts[-1]) + np.repeat(grams.starts[:-1] - starts[:-1], lengths)
    tails = np.arange(starts[-1]) + np.repeat(items.starts[:-1] - starts[:-1], lengths)
    return grams.numbers[heads] * np.int64(base) + items.numbers[tails + size - 1]


def _tallied(stream: Stream) -> sparse.csr_array:
    """Texts by names, with one entry for all the occurrences."""
    width = len(stream.names)
    if _compile_for(len(stream.numbers)) and len(stream.numbers) < 2**31:
        from textmargin_plugins.tokenizers.hashing import tally

        return sparse.csr_array(tally(*stream.arrays(), width), (len(stream.starts) - 1, width))
    # A sparse product adds up repeats in linear time; sum_duplicates would sort.
    return stream.matrix() @ _rows(np.arange(width), np.arange(width + 1), width)


def side_by_side(counted: Sequence[tuple[Sequence[str], sparse.csr_array]]) -> Counts:
    if len(counted) == 1:
        return Counts(*counted[0])
    terms, matrices = zip(*counted, strict=True)
    return Counts(list(itertools.chain(*terms)), sparse.hstack(matrices, format="csr"))
