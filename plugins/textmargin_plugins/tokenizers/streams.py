"""Counting many texts at once, as streams of numbers: each distinct string is handled once."""

import collections
import itertools
import operator
import sys
from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Counts
from textmargin_plugins.tokenizers.splitting import CHUNK_TABLE, encode, split_chunk

# Sizes from which compiled code repays loading numba, and calling it once loaded.
_WORTH_LOADING, _WORTH_CALLING = 8_000_000, 20_000


class _CompileChoice:
    """Sizes add up, so that a long stream of small batches gets compiled code too."""

    seen = 0

    def __call__(self, size: int) -> bool:
        self.seen += size
        return size >= _WORTH_CALLING and (self.seen >= _WORTH_LOADING or "numba" in sys.modules)


_compile_for = _CompileChoice()


@attrs.frozen(eq=False)
class Stream:
    """Texts as runs of numbers, each of which stands for a name."""

    names: Sequence[str]
    numbers: np.ndarray
    starts: np.ndarray
    """Where each text's run begins, and where the last ends."""

    def matrix(self) -> sparse.csr_array:
        """Texts by names, with an entry for each occurrence."""
        return _rows(self.numbers, self.starts, len(self.names))

    def replaced(self, table: "Stream") -> "Stream":
        """With each number replaced by the run that `table` has in that place."""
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


def chunk_stream(texts: Sequence[str]) -> Stream:
    encoded = list(map(encode, texts))
    if _compile_for(sum(map(len, encoded))):
        from textmargin_plugins.tokenizers.hashing import number_chunks

        return Stream(*number_chunks(encoded))
    number_of, starts = _numbering(), [0]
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

    numbers, from_ascii = np.empty(sizes.sum(), np.int32), np.repeat(is_ascii, sizes)
    numbers[from_ascii] = np.arange(len(words))
    numbers[~from_ascii] = list(map(number_of.__getitem__, itertools.chain.from_iterable(pieces)))
    return Stream(words + new, numbers, _starts(sizes))


def term_table(terms: Sequence[str]) -> Stream:
    """From the term of each word, which is empty if the word is dropped."""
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
    """Of one text, the shortest first."""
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
    grams, places = stream, np.arange(len(stream.numbers))
    for size in range(1, longest + 1):
        if size > 1:
            lengths = np.diff(grams.starts)
            extends = np.ones(len(places), bool)
            extends[grams.starts[1:][lengths > 0] - 1] = False
            places, base = places[extends], max(len(stream.names), 1)
            keys = grams.numbers[extends] * np.int64(base) + stream.numbers[places + size - 1]
            distinct, numbers = _number_keys(keys)
            heads = map(grams.names.__getitem__, (distinct // base).tolist())
            tails = map(stream.names.__getitem__, (distinct % base).tolist())
            names = list(map(joiner.join, zip(heads, tails, strict=True)))
            grams = Stream(names, numbers, _starts(np.maximum(lengths - 1, 0)))
        if size >= shortest:
            width = len(grams.names)
            # A sparse product adds up repeats in linear time; sum_duplicates would sort.
            identity = _rows(np.arange(width), np.arange(width + 1), width)
            found.append((grams.names, grams.matrix() @ identity))
    return found


def side_by_side(counted: Sequence[tuple[Sequence[str], sparse.csr_array]]) -> Counts:
    if len(counted) == 1:
        return Counts(*counted[0])
    terms, matrices = zip(*counted, strict=True)
    return Counts(list(itertools.chain(*terms)), sparse.hstack(matrices, format="csr"))
