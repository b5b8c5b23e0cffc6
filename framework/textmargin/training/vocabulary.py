"""Learning a block's columns from the training documents, part by part."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.contracts.features import DiagnosingTokenizer, FilteringTokenizer, Tokenizer
from textmargin.data.corpus import Corpus
from textmargin.data.counts import (
    Counts,
    TermStatistics,
    counted_spellings,
    merge_spellings,
)
from textmargin.data.vectors import as_vectors
from textmargin.errors import DataError
from textmargin.features.extraction import (
    Extractor,
    compact,
    count_terms,
    embed,
    move_columns,
    texts_of,
    with_width,
)
from textmargin.features.values import learn_values
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Stored
from textmargin.training.partitions import Partitions

# Vectors wider than this, and than four times their entries, keep only the columns in use.
_NARROW = 2**16


@attrs.frozen(eq=False)
class Extracted:
    """A block's raw columns for the training documents."""

    extractor: Extractor
    parts: Sequence[Stored[sparse.csr_array]]
    _statistics: Callable[[], TermStatistics]
    starts: np.ndarray
    """Where each part's rows begin."""

    @property
    def statistics(self) -> TermStatistics:
        """Ready vectors often have no use for these, so theirs are added up only when asked for."""
        return self._statistics()

    def rows(self, rows: np.ndarray, context: Context) -> Extracted:
        """For some ascending rows, with the totals of them all."""
        groups = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        triples = zip(self.parts, groups, self.starts, strict=False)
        tasks = [(part, group - start) for part, group, start in triples if len(group)]
        starts = np.cumsum([0, *(len(own) for _, own in tasks)])
        return Extracted(self.extractor, context.keep(_take, None, tasks), self._statistics, starts)

    def matrix(self, context: Context) -> sparse.csr_array:
        """In this process."""
        return as_vectors(sparse.vstack(list(context.map(_fetch, None, self.parts)), format="csr"))


def extract_block(block: Block, data: Partitions, context: Context, title: str) -> Extracted:
    """`title` names the block's tokenizer in errors."""
    if block.tokenizer is not None:
        return _extract_terms(block, block.tokenizer, data, context, title)
    if block.holds_values:
        values, knots = learn_values(data.column(block.column, context))
        extractor = Extractor(block, len(values) + len(knots), values, knots=knots)
        return _with_totals(extractor, context.keep(_extract, extractor, data.parts), data, context)
    # An embedder has its own threads and progress bar, so one process takes its parts in turn.
    embedding = context if context.is_remote else attrs.evolve(context, pool=None)
    parts = embedding.keep(_embed, block, data.parts)
    widths, entries = zip(*context.map(_size, None, parts), strict=True)
    extractor = Extractor(block, max(widths))
    if extractor.width > max(_NARROW, 4 * sum(entries)):
        used = np.unique(np.concatenate(list(context.map(_used_columns, None, parts))))
        extractor = Extractor(block, len(used) + 1, used_columns=used, given_width=max(widths))
    return _with_totals(extractor, context.keep(_renumber, extractor, parts), data, context)


def _with_totals(
    extractor: Extractor, parts: Sequence[Stored[Any]], data: Partitions, context: Context
) -> Extracted:
    @functools.cache
    def statistics() -> TermStatistics:
        totals = list(context.map(_statistics, None, tasks))
        return _add_up(totals, [np.arange(extractor.width)] * len(totals), extractor.width)

    tasks = list(zip(parts, data.part_weights(), strict=True))
    return Extracted(extractor, parts, statistics, data.starts)


def _extract_terms(
    block: Block, tokenizer: Tokenizer, data: Partitions, context: Context, title: str
) -> Extracted:
    counted = context.keep(_count, block, data.parts, "counting terms")
    totals = context.map(_totals, None, list(zip(counted, data.part_weights(), strict=True)))
    terms, places, statistics = _merge(totals, len(counted))
    spelt = context.map(_spellings, None, counted)
    spellings = dict(merge_spellings(spelt) if len(counted) > 1 else next(spelt))
    min_df = tokenizer.min_df if supports(tokenizer, FilteringTokenizer) else 1
    frequent = np.flatnonzero(statistics.document_frequency >= min_df).tolist()
    if not frequent:
        cause = (
            f"min_df={min_df} removed all {len(terms):,} terms, as none is in that many of the "
            f"{len(data):,} documents; set min_df=1"
            if terms
            else next(context.map(_why_empty, tokenizer, data.parts[:1]))
        )
        raise DataError(f"the vocabulary is empty: in tokenizer '{title}', {cause}")
    # Sorted, so that columns do not depend on the order of documents or how they were split.
    frequent.sort(key=terms.__getitem__)
    kept = np.array(frequent)
    final_column = np.full(len(terms), -1, np.int32)
    final_column[kept] = np.arange(len(kept))
    tasks = [(part, final_column[place]) for part, place in zip(counted, places, strict=True)]
    extractor = Extractor(block, len(kept), list(map(terms.__getitem__, frequent)), spellings)
    parts = context.keep(_align, len(kept), tasks)
    of_kept = statistics.take(kept)
    return Extracted(extractor, parts, lambda: of_kept, data.starts)


def _merge(
    summaries: Iterable[tuple[Sequence[str], TermStatistics]], n_parts: int
) -> tuple[Sequence[str], list[np.ndarray], TermStatistics]:
    """One vocabulary from the parts', where each part's terms are in it, and their totals."""
    if n_parts == 1:
        ((terms, statistics),) = summaries
        return terms, [np.arange(len(terms))], statistics
    column_of: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    places: list[np.ndarray] = []
    total = TermStatistics(0, np.zeros(0, np.int64), np.zeros(0))
    for terms, statistics in summaries:
        places.append(np.fromiter(map(column_of.__getitem__, terms), np.int32, len(terms)))
        so_far = np.arange(len(total.document_frequency))
        total = _add_up([total, statistics], [so_far, places[-1]], len(column_of))
    return list(column_of), places, total


def _add_up(totals: list[TermStatistics], places: list[np.ndarray], width: int) -> TermStatistics:
    whole_or_weighted = np.result_type(*(total.document_frequency for total in totals))
    document_frequency, total_frequency = np.zeros(width, whole_or_weighted), np.zeros(width)
    for total, place in zip(totals, places, strict=True):
        document_frequency[place] += total.document_frequency
        total_frequency[place] += total.total_frequency
    documents = sum(total.documents for total in totals)
    return TermStatistics(documents, document_frequency, total_frequency)


def _count(block: Block, part: Stored[Corpus], _: Context) -> Counts:
    assert block.tokenizer is not None
    texts = texts_of(block, part.get())
    counts = count_terms(block.tokenizer, texts)
    return attrs.evolve(counts, spellings=counted_spellings(counts.spellings, texts))


def _totals(
    _: None, task: tuple[Stored[Counts], np.ndarray | None], __: Context
) -> tuple[Any, TermStatistics]:
    counts = task[0].get()
    return counts.terms, TermStatistics.of(counts.matrix, task[1])


def _spellings(_: None, counts: Stored[Counts], __: Context) -> Any:
    return counts.get().spellings


def _extract(extractor: Extractor, part: Stored[Corpus], context: Context) -> sparse.csr_array:
    return extractor.extract(part.get(), context)


def _take(_: None, task: tuple[Stored[Any], np.ndarray], __: Context) -> sparse.csr_array:
    return task[0].get()[task[1]]


def _fetch(_: None, part: Stored[Any], __: Context) -> sparse.csr_array:
    return part.get()


def _align(width: int, task: tuple[Stored[Counts], np.ndarray], _: Context) -> sparse.csr_array:
    return move_columns(task[0].get().matrix, task[1], width)


def _why_empty(tokenizer: Tokenizer, part: Stored[Corpus], _: Context) -> str:
    texts = part.get().texts
    if not any(map(str.strip, texts)):
        return "there was nothing to split, as every text is empty; check --text-column"
    if supports(tokenizer, DiagnosingTokenizer):
        return tokenizer.why_empty(texts)
    return "no text gave a term"


def _embed(block: Block, part: Stored[Corpus], context: Context) -> sparse.csr_array:
    return embed(block, part.get(), context)


def _statistics(
    _: None, task: tuple[Stored[Any], np.ndarray | None], __: Context
) -> TermStatistics:
    return TermStatistics.of(task[0].get(), task[1])


def _size(_: None, part: Stored[sparse.csr_array], __: Context) -> tuple[int, int]:
    return part.get().shape[1], part.get().nnz


def _used_columns(_: None, part: Stored[sparse.csr_array], __: Context) -> np.ndarray:
    return np.unique(part.get().indices)


def _renumber(extractor: Extractor, part: Stored[sparse.csr_array], _: Context) -> sparse.csr_array:
    used = extractor.used_columns
    return with_width(part.get(), extractor.width) if used is None else compact(part.get(), used)
