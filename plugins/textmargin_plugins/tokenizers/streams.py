"""Counting many texts at once, as streams of numbers: each distinct string is handled once."""

import collections
import itertools
import operator
import sys
from collections.abc import Callable, Mapping, Sequence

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


def term_table(
    chunks: Stream, terms_of: Callable[[list[str]], list[str]]
) -> tuple[Stream, Mapping[str, str]]:
    """The terms of each distinct chunk, and the commonest spelling of each changed term.

    `terms_of` gives a term for each word, or an empty string to drop it.
    """
    words: list[str] = []
    sizes = np.ones(len(chunks.names), np.int64)
    copied = 0
    plain = np.fromiter(map(str.isascii, chunks.names), bool, len(sizes))
    for place in np.flatnonzero(~plain).tolist():
        pieces = split_chunk(chunks.names[place])
        words += (*chunks.names[copied:place], *pieces)
        sizes[place], copied = len(pieces), place + 1
    words += chunks.names[copied:]

    number_of = _numbering()
    number_of[""] = -1
    terms = terms_of(words)
    numbers = np.fromiter(map(number_of.__getitem__, terms), np.int32, len(words))
    kept = numbers >= 0
    table = Stream(list(number_of)[1:], numbers[kept], _starts(kept)[_starts(sizes)])

    uses = np.repeat(np.bincount(chunks.numbers, minlength=len(sizes)), sizes)
    commonest = np.zeros(len(table.names), np.int64)
    np.maximum.at(commonest, table.numbers, (uses * len(words) + np.arange(len(words)))[kept])
    spelt = map(words.__getitem__, (commonest % max(len(words), 1)).tolist())
    return table, {t: word for t, word in zip(table.names, spelt, strict=True) if t != word}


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
    found, grams = items[:] if shortest == 1 else [], items
    following = [joiner + item for item in items] if joiner and longest > 1 else items
    for size in range(2, min(longest, len(items)) + 1):
        grams = list(map(operator.add, grams, following[size - 1 :]))
        found += grams if size >= shortest else ()
    return found


def count_ngrams(stream: Stream, shortest: int, longest: int, joiner: str) -> Counts:
    """Each n-gram is numbered as a pair: the (n-1)-gram that starts it, and its last item."""
    terms: list[str] = []
    matrices = []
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
            matrices.append(grams.matrix() @ _rows(np.arange(width), np.arange(width + 1), width))
            terms += grams.names
    return Counts(terms, sparse.hstack(matrices, format="csr"))
