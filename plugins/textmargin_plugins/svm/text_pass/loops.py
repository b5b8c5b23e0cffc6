"""The pass's entry points, and the arrays that they work on."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.experimental import structref

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import intrinsic
from textmargin_plugins.svm.text_pass.reading import mark_odd_texts, read_characters, read_words
from textmargin_plugins.svm.text_pass.summing import (
    add_dense_rows,
    add_sparse_rows,
    collect,
    find_terms,
    tally,
    weigh,
)

DONE, ODD_TEXTS, NEW_WORDS, TOO_MANY = range(4)

BLOCK = np.dtype(
    [
        *((name, np.uint64) for name in ("seed", "salt", "hidden_bits", "levels")),
        *((name, np.int64) for name in ("reader", "shortest", "longest", "end")),
        *((name, np.float32) for name in ("k1", "k1_and_one", "b", "one_less_b", "mean_length")),
        *((name, np.float32) for name in ("length", "scale")),
        *((name, np.bool_) for name in ("of_words", "normalize")),
    ],
    align=True,
)


class Tables(NamedTuple):
    """What a model's threads share. The blocks' columns are numbered side by side."""

    blocks: np.ndarray
    word_seeds: np.ndarray
    """For each reader; 0 for one of characters."""
    is_plain: np.ndarray
    alphabets: np.ndarray
    vocabulary: np.ndarray
    levels: np.ndarray
    factors: np.ndarray
    weights: np.ndarray
    weight_starts: np.ndarray
    """Empty if the weights are dense."""
    weight_categories: np.ndarray
    biases: np.ndarray


class Scratch(NamedTuple):
    """One thread's own."""

    memory: np.ndarray
    ends: np.ndarray
    is_odd: np.ndarray
    new_words: np.ndarray
    n_new: np.ndarray
    items: np.ndarray
    checksums: np.ndarray
    starts: np.ndarray
    found: np.ndarray
    totals: np.ndarray
    marks: np.ndarray
    groups: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    values: np.ndarray
    stack: np.ndarray
    one_row: np.ndarray


@structref.register
class _HeldType(types.StructRef):
    pass


class _Held(structref.StructRefProxy):
    """Handing numba thirty arrays would take longer than scoring a text, so it holds them."""


structref.define_proxy(_Held, _HeldType, ["tables", "scratch"])


@intrinsic
def _borrowed(typing: Any, arrays: Any) -> Any:
    """The same tuple of arrays with no counts of references, whose upkeep is slow."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = arguments[0]
        for place, kind in enumerate(arrays):
            array = context.make_array(kind)(context, builder, builder.extract_value(result, place))
            array.meminfo = array.meminfo.type(None)
            result = builder.insert_value(result, array._getvalue(), place)
        return result

    return arrays(arrays), generate


@compiled
def hold(tables: Tables, scratch: Scratch) -> Any:
    """The caller must keep both alive for as long as it uses the result."""
    return _Held(_borrowed(tables), _borrowed(scratch))


@compiled
def _read(held: Any, data: bytes, n_texts: int, are_normal: bool, only: int) -> int:
    """`data` is UTF-32 with its mark. `only` is one reader, or -1."""
    tables = held.tables
    own = held.scratch
    codes = np.frombuffer(data, np.uint32)[1:]
    ends = own.ends[:n_texts]
    ends[-1] = len(codes)
    if not are_normal and mark_odd_texts(codes, ends, tables.is_plain, own.is_odd):
        return ODD_TEXTS
    status = DONE
    for reader in range(len(tables.word_seeds)):
        alphabet = tables.alphabets[reader]
        seed = tables.word_seeds[reader]
        items = own.items[reader]
        starts = own.starts[reader]
        own.n_new[reader] = 0
        if only >= 0 and reader != only:
            continue
        if not seed:
            read_characters(codes, ends, alphabet, items, starts)
            continue
        checksums = own.checksums[reader]
        new = own.new_words[reader]
        own.n_new[reader] = read_words(
            codes, ends, alphabet, seed, own.memory, items, checksums, starts, new
        )
        if own.n_new[reader]:
            status = NEW_WORDS
    return status


@compiled
def score(held: Any, data: bytes, n_texts: int, are_normal: bool, out: np.ndarray) -> int:
    status = _read(held, data, n_texts, are_normal, np.int64(-1))
    if status != DONE:
        return status
    tables = held.tables
    own = held.scratch
    unknown = np.uint64(len(tables.factors))
    for text in range(n_texts):
        for block in tables.blocks:
            items = own.items[block.reader]
            checksums = own.checksums[block.reader]
            start, end = own.starts[block.reader, text], own.starts[block.reader, text + 1]
            for size in range(block.shortest, block.longest + 1):
                n_found = find_terms(
                    block, items, checksums, start, end, size, tables.vocabulary, unknown, own.found
                )
                tally(own.found, n_found, own.totals, own.marks, own.groups)
        used = collect(own.totals, own.marks, own.groups, own.columns, own.counts)
        start = end = 0
        for number, block in enumerate(tables.blocks):
            while end < used and own.columns[end] < block.end:
                end += 1
            part = own.columns[start:end], own.counts[start:end], own.values[start:end]
            if not weigh(block, tables.levels[number], tables.factors, *part, own.stack):
                return TOO_MANY
            start = end
        columns = own.columns[:used]
        scores = out[text]
        if len(tables.weight_starts):
            rows = tables.weight_starts, tables.weight_categories, tables.weights
            add_sparse_rows(columns, own.values, *rows, scores)
        else:
            add_dense_rows(columns, own.values, tables.weights, scores)
        for category in range(len(scores)):
            scores[category] += tables.biases[category]
    return DONE


@compiled
def score_one(held: Any, data: bytes) -> int:
    return score(held, data, np.int64(1), np.bool_(False), held.scratch.one_row)


@compiled
def count(
    held: Any,
    data: bytes,
    n_texts: int,
    are_normal: bool,
    out: tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """For one block: its number, then rows' starts, columns and counts, and numbers of terms."""
    tables = held.tables
    own = held.scratch
    number, starts, columns, counts, lengths = out
    block = tables.blocks[number]
    unknown = np.uint64(len(tables.factors))
    status = _read(held, data, n_texts, are_normal, block.reader)
    if status != DONE:
        return status
    items = own.items[block.reader]
    checksums = own.checksums[block.reader]
    for text in range(n_texts):
        start, end = own.starts[block.reader, text], own.starts[block.reader, text + 1]
        for size in range(block.shortest, block.longest + 1):
            n_found = find_terms(
                block, items, checksums, start, end, size, tables.vocabulary, unknown, own.found
            )
            tally(own.found, n_found, own.totals, own.marks, own.groups)
            lengths[text] += max(end - start - size + 1, 0)
        used = starts[text]
        used += collect(own.totals, own.marks, own.groups, columns[used:], counts[used:])
        starts[text + 1] = used
    return DONE
